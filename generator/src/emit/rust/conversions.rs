//! The Rust values that stand for standard classes. The runtime's own rules convert them.

use super::types::{Kind, Types};
use metart_model::{
    ClassAdapter, CompositeFamily, ContainerKind, Scalar, SequenceFamily, Special, StandardKind,
    TypeId,
};

/// The longest tuple for which the runtime has conversions.
const LONGEST_TUPLE: usize = 6;

/// What a class is to Rust.
pub enum Shape {
    Text,
    /// A sequence, a set, or a map, whose elements are pairs.
    List(TypeId),
    Optional(TypeId),
    Tuple(Vec<TypeId>),
}

impl Types<'_> {
    pub fn shape(&self, id: TypeId) -> Option<Shape> {
        if self.kind(id) != Kind::Opaque
            || matches!(self.library[id].lifecycle.destroy, Special::Unavailable(_))
        {
            return None;
        }
        let Some(standard) = self.standard(id) else {
            return match self.library.class(id)?.value_adapter()? {
                ClassAdapter::Container(it) if it.kind == ContainerKind::String => {
                    Some(Shape::Text)
                }
                ClassAdapter::Container(it) => Some(Shape::List(it.elements.element)),
                ClassAdapter::Choice(it) if it.is_optional => {
                    Some(Shape::Optional(it.alternatives.first()?.element))
                }
                _ => None,
            };
        };
        match standard {
            StandardKind::String { .. } => Some(Shape::Text),
            StandardKind::Sequence { element, .. } | StandardKind::Associative { element, .. } => {
                Some(Shape::List(*element))
            }
            StandardKind::BitVector { .. } => self
                .library
                .ids()
                .find(|&it| self.kind(it) == Kind::Number(Scalar::Bool))
                .map(Shape::List),
            StandardKind::Optional { value, .. } => Some(Shape::Optional(value.ty)),
            StandardKind::Composite {
                family: CompositeFamily::Pair | CompositeFamily::Tuple,
                parts,
            } if (1..=LONGEST_TUPLE).contains(&parts.len()) => {
                Some(Shape::Tuple(parts.iter().map(|it| it.ty.ty).collect()))
            }
            _ => None,
        }
    }

    /// The Rust type from which a value of this type is made, or into which it is read.
    fn converted(&self, id: TypeId, is_input: bool) -> Option<String> {
        let inner = |id| self.converted(id, is_input);
        Some(match (self.kind(id), self.shape(id), is_input) {
            _ if self.borrows(id) => return None,
            (Kind::Number(Scalar::LongDouble | Scalar::Nullptr), ..) => return None,
            (Kind::Number(_) | Kind::Enum | Kind::Plain, ..) => self.spell(id, "'_"),
            (_, Some(Shape::Text), true) => "&str".to_owned(),
            (_, Some(Shape::Text), false) => "rt::String".to_owned(),
            (_, Some(Shape::List(element)), true) => format!("&[{}]", inner(element)?),
            (_, Some(Shape::List(element)), false) => format!("rt::Vec<{}>", inner(element)?),
            (_, Some(Shape::Optional(value)), _) => format!("rt::Option<{}>", inner(value)?),
            (_, Some(Shape::Tuple(parts)), _) => {
                let parts: Option<Vec<_>> = parts.into_iter().map(inner).collect();
                format!("({},)", parts?.join(", "))
            }
            (Kind::Opaque, _, true) if self.is_copyable(id) => format!("&{}", self.path(id)),
            (Kind::Opaque, _, false) if self.is_copyable(id) => self.owner(id, "'static"),
            _ => return None,
        })
    }

    pub fn input(&self, id: TypeId) -> Option<String> {
        self.converted(id, true)
    }

    pub fn output(&self, id: TypeId) -> Option<String> {
        self.converted(id, false)
    }

    /// The type of a parameter from which the standard class `id` is made, and the expression that
    /// makes it from `name`. That gives the `Result` of an owner.
    pub fn conversion(&self, id: TypeId, name: &str) -> Option<(String, String)> {
        let (shape, input, path) = (self.shape(id)?, self.input(id)?, self.path(id));
        let is_vector = matches!(
            self.standard(id),
            Some(StandardKind::Sequence { family: SequenceFamily::Vector, .. })
        );
        Some(match shape {
            Shape::Text if self.is_string(id) => (
                "impl rt::AsRef<[u8]>".to_owned(),
                format!("rt::convert_text::<{path}>({name}.as_ref())"),
            ),
            Shape::List(element) if is_vector && self.kind(element).is_number() => {
                (input, format!("rt::convert_numbers::<{path}, _>({name})"))
            }
            _ => (input, format!("rt::convert::<{path}>(&{name})")),
        })
    }
}
