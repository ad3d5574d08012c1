//! Makes the object that a parameter of an array class takes from an array of the front end's.
//!
//! Invariant: whatever the callee may write to is the array's own memory, and never a copy.

use super::classify::is_inline_array;
use super::parameters::{bare, written_type};
use super::{Handle, Permit};
use crate::container::Array;
use crate::error::{error, some_of};
use crate::model::{Repr, Special, TypeKind};
use crate::{Error, Result, Type, Value};

/// An array class whose objects a parameter takes.
#[derive(Clone, Copy)]
pub struct ArrayParameter {
    pub class: Type,
    /// The types that its elements may have.
    pub elements: &'static [Type],
    /// The callee may write to it, or the class has no elements of its own.
    pub must_share: bool,
}

impl ArrayParameter {
    /// The parameter's own class, and the one that this refers to, as far as they are array classes.
    pub fn of(param: Type) -> impl Iterator<Item = ArrayParameter> {
        let is_written =
            matches!(param.kind(), TypeKind::LvalueReference(_)) && written_type(param).is_some();
        let referred = bare(param).class().and_then(|it| it.refers_to);
        let referred = referred.map(|it| (it.target.ty, !it.target.is_const));
        [(bare(param), is_written)].into_iter().chain(referred).filter_map(|(class, is_written)| {
            let elements = &class.array_adapter()?.elements;
            let is_view =
                matches!(class.def().lifecycle.default_construct, Special::Unavailable(_));
            Some(ArrayParameter { class, elements, must_share: is_written || is_view })
        })
    }

    /// The element type for numbers of type `source`, and how far that is from it.
    fn element_for(self, source: Type) -> Option<(Type, u8)> {
        let repr = |ty: Type| ty.scalar().map(|it| it.repr());
        match *self.elements {
            _ if self.elements.contains(&source) => Some((source, 0)),
            [only] => match (repr(source)?, repr(only)?) {
                (Repr::Float, Repr::Float) => Some((only, 1)),
                (Repr::Float, _) => None,
                (_, Repr::Float) => Some((only, 2)),
                _ => Some((only, 1)),
            },
            _ => None,
        }
    }

    /// The error for an array whose elements it cannot take.
    pub fn wrong_elements(self) -> Error {
        let types = some_of(self.elements.iter().map(|it| format!("`{it}`")), " or ");
        error!(Mismatch, "for a `{}`, the array must hold {types}", self.class)
    }

    /// The error for an array that it would have to share, and cannot.
    pub fn cannot_share(self) -> Error {
        let cure = match self.class.array_adapter().and_then(|it| it.view) {
            Some(_) => "the array must be writable, and have its element type, shape and order",
            None => {
                "pass an object of that class, or an array that is writable and has its element type and order"
            }
        };
        error!(Mismatch, "a copy will not do for this `{}`: {cure}", self.class)
    }

    /// An object over the array's memory, or else one that is ready for a copy of it.
    fn prepare(self, permit: Permit, array: &Array, may_share: bool) -> Result<Prepared> {
        let source = array.raw();
        let view = may_share.then(|| self.class.new_array_view(permit, array)).flatten();
        let (is_view, found) = (view.is_some(), self.element_for(source.element.ty));
        let (element, distance) = found.ok_or_else(|| self.wrong_elements())?;
        let object = match view {
            Some(view) => view,
            None if self.must_share => return Err(self.cannot_share()),
            None => self.class.new_array(permit, element, &source.shape)?,
        };
        let has_other_rank = object.as_arg().array()?.raw().shape.len() != source.shape.len();
        Ok(Prepared {
            object,
            is_view,
            cost: (distance, has_other_rank, !is_inline_array(self.class)),
        })
    }
}

struct Prepared {
    object: Value<'static>,
    is_view: bool,
    /// Of several overloads the least is chosen: by the elements, then the rank, then a fixed size.
    cost: (u8, bool, bool),
}

/// An object of an array class that stands for an array of the front end's.
pub enum ArrayArgument {
    Copy(Handle),
    /// Its elements are the array's own. Pass it with [`super::Operand::over`].
    View(Handle),
}

impl ArrayArgument {
    /// The object for the parameter that suits `array` best. `memory` keeps the array's elements alive,
    /// if the library may point to them.
    pub fn new(
        permit: Permit,
        array: &Array,
        memory: Option<&Handle>,
        parameters: &[ArrayParameter],
    ) -> Result<ArrayArgument> {
        let (mut best, mut failure) = (None::<Prepared>, None);
        for parameter in parameters {
            match parameter.prepare(permit, array, memory.is_some()) {
                Ok(it) if best.as_ref().is_none_or(|best| it.cost < best.cost) => best = Some(it),
                Ok(_) => {}
                Err(error) => failure = Some(error),
            }
        }
        let unwanted = || error!(Mismatch, "no overload takes an array here");
        let best = best.ok_or_else(|| failure.unwrap_or_else(unwanted))?;
        let object = Handle::new(permit, best.object);
        match memory.filter(|_| best.is_view) {
            Some(memory) => {
                object.keep_alive(memory);
                Ok(ArrayArgument::View(object))
            }
            None => {
                object.arg()?.array()?.assign(permit, array)?;
                Ok(ArrayArgument::Copy(object))
            }
        }
    }
}

impl Handle {
    /// An element of this object of an array class.
    pub fn array_element(&self, indices: &[isize]) -> Result<Handle> {
        let object = self.arg()?;
        Ok(self.related(&object, object.array()?.get(indices)?))
    }
}
