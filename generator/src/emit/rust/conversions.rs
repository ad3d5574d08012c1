//! The Rust values that stand for standard classes. The runtime's own rules convert them.

use super::types::{Kind, Types};
use metart_model::{
    ClassAdapter, CompositeFamily, ContainerKind, Scalar, Special, StandardKind, TypeId,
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

    /// The element of the usual vector, if Rust holds that by value. Such a vector is made on the stack.
    pub fn plain_vector(&self, id: TypeId) -> Option<TypeId> {
        let StandardKind::Sequence { element, storage, .. } = self.standard(id)? else {
            return None;
        };
        let is_plain = self.kind(*element).is_value() && self.input(id).is_some();
        (is_plain && storage.is_vector() && self.library[id].size == 24).then_some(*element)
    }

    /// The layout of a view that a slice stands for, as an expression.
    pub fn view_layout(&self, id: TypeId) -> Option<String> {
        let StandardKind::View { element, layout, .. } = self.standard(id)? else { return None };
        let is_slice = self.kind(element.ty).is_value()
            && !self.is_raw(element.ty)
            && self.library[id].size <= 16;
        is_slice.then(|| {
            format!("rt::Slice {{ data: {}, extent: rt::{:?} }}", layout.data, layout.extent)
        })
    }

    /// Whether it is such a view, and is passed as two words.
    pub fn is_passed_view(&self, id: TypeId) -> bool {
        self.view_layout(id).is_some() && self.library[id].size == 16 && !self.views_pointers(id)
    }

    pub fn views_pointers(&self, id: TypeId) -> bool {
        matches!(self.standard(id), Some(StandardKind::View { element, .. }) if self.borrows(element.ty))
    }

    /// The Rust type from which a value of this type is made, or into which it is read.
    fn converted(&self, id: TypeId, is_input: bool, life: &str) -> Option<String> {
        let inner = |id| self.converted(id, is_input, life);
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
            (Kind::Opaque, _, false) if self.is_copyable(id) => self.owner(id, life),
            _ => return None,
        })
    }

    pub fn input(&self, id: TypeId) -> Option<String> {
        self.converted(id, true, "'static")
    }

    pub fn output(&self, id: TypeId) -> Option<String> {
        self.borrowing_output(id, "'static")
    }

    /// Likewise, where the objects in it borrow for `life`.
    pub fn borrowing_output(&self, id: TypeId, life: &str) -> Option<String> {
        self.converted(id, false, life)
    }

    /// The type of a parameter from which the standard class `id` is made, and the expression that
    /// makes it from `name`. That gives the `Result` of an owner.
    pub fn conversion(&self, id: TypeId, name: &str) -> Option<(String, String)> {
        let (shape, input, path) = (self.shape(id)?, self.input(id)?, self.path(id));
        Some(match shape {
            Shape::Text if self.is_string(id) => (
                "impl rt::AsRef<[u8]>".to_owned(),
                format!("rt::convert_text::<{path}>({name}.as_ref())"),
            ),
            _ => (input, format!("rt::convert::<{path}>(&{name})")),
        })
    }
}
