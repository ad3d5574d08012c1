//! [`ArgInfo`]: what the search for conversions knows of an argument.

use crate::{Arg, Form, Shape, Type};

/// A shape and, unless the argument is yet to be computed, its value.
#[derive(Clone, Copy)]
pub(crate) struct ArgInfo<'g> {
    pub shape: Shape,
    pub value: Option<&'g Arg<'g>>,
}

impl<'g> ArgInfo<'g> {
    pub fn of(value: &'g Arg<'g>) -> ArgInfo<'g> {
        ArgInfo { shape: value.shape(), value: Some(value) }
    }

    pub fn shaped(shape: Shape) -> ArgInfo<'g> {
        ArgInfo { shape, value: None }
    }

    /// An arbitrary text with no NUL inside.
    pub fn text() -> ArgInfo<'g> {
        ArgInfo::shaped(Arg::from(c"").shape())
    }

    pub fn ty(&self) -> Type {
        self.shape.ty
    }

    pub fn form(&self) -> Form {
        self.shape.form
    }

    pub fn is_const(&self) -> bool {
        self.shape.is_const
    }

    pub fn items(&self) -> Option<&'g [Arg<'g>]> {
        self.value?.items()
    }
}
