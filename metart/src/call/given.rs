//! [`Given`]: an argument as the search for conversions sees it.

use crate::{Arg, Form, Shape, Type};

/// A shape and, unless the argument is yet to be computed, its value.
#[derive(Clone, Copy)]
pub(crate) struct Given<'g> {
    pub shape: Shape,
    pub value: Option<&'g Arg<'g>>,
}

impl<'g> Given<'g> {
    pub fn of(value: &'g Arg<'g>) -> Given<'g> {
        Given { shape: value.shape(), value: Some(value) }
    }

    pub fn shaped(shape: Shape) -> Given<'g> {
        Given { shape, value: None }
    }

    /// Some text with no NUL inside.
    pub fn text() -> Given<'g> {
        Given::shaped(Arg::from(c"").shape())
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
