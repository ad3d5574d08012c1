//! [`Shape`]: a type and a value category.

use crate::error::error;
use crate::model::{Qualified, Scalar};
use crate::{Error, Live, Type};
use std::fmt;

/// How an [`super::Arg`] holds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    /// No value: the result of a `void` function.
    Void,
    /// A scalar or an enum, held by value.
    Immediate,
    /// A pointer to the type, held by value. It may be null.
    Pointer,
    /// `nullptr`.
    Null,
    /// An object that has an address.
    Lvalue,
    /// An object that may be moved from.
    Rvalue,
    /// Bytes that act as a string literal.
    Text,
    /// The same, with a NUL after them, so that a `const char*` needs no copy.
    TerminatedText,
    /// A braced list of further arguments.
    List,
}

/// All of an [`super::Arg`] that takes part in the choice of an overload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Shape {
    pub ty: Type,
    pub form: Form,
    /// Of the object, or of what the pointer points to.
    pub is_const: bool,
    /// It comes from a language such as Python. A number may then take any type that holds it, and
    /// an object may be moved from where it cannot be copied.
    pub is_literal: bool,
    /// A handle will delete the object, so no callee may.
    pub is_owned: bool,
}

impl Shape {
    #[inline]
    pub const fn new(ty: Type, form: Form, is_const: bool) -> Shape {
        Shape { ty, form, is_const, is_literal: false, is_owned: false }
    }

    /// Equality, in two comparisons.
    #[inline(always)]
    pub(crate) fn same(&self, other: &Shape) -> bool {
        let flags = |it: &Shape| {
            u32::from_ne_bytes([
                it.form as u8,
                it.is_const.into(),
                it.is_literal.into(),
                it.is_owned.into(),
            ])
        };
        (self.ty == other.ty) & (flags(self) == flags(other))
    }

    /// Whether the value is an object in memory.
    #[inline]
    pub fn is_place(&self) -> bool {
        matches!(self.form, Form::Lvalue | Form::Rvalue)
    }

    /// Whether it is an object, a number or an enum, rather than a pointer, a text or a list.
    #[inline]
    pub fn is_value(&self) -> bool {
        self.is_place() || self.form == Form::Immediate
    }

    /// See [`crate::Value::implicitly_movable`].
    pub fn is_implicitly_movable(&self) -> bool {
        self.is_literal && self.form == Form::Lvalue
    }

    /// See [`crate::Arg::buffer`].
    #[inline]
    pub fn is_buffer(&self) -> bool {
        self.is_literal && self.form == Form::Pointer
    }

    /// What it leads to, if it is a pointer, raw or smart.
    #[inline]
    pub fn pointed(&self) -> Option<Qualified<Live>> {
        match self.form {
            Form::Pointer => Some(self.ty.const_if(self.is_const)),
            Form::Lvalue | Form::Rvalue => {
                self.ty.pointee().or_else(|| super::smart_target(self.ty))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Text | Form::TerminatedText)
    }

    /// Whether the storage of such a value holds a `ty`. What a pointer leads to does not count.
    #[inline]
    pub(crate) fn is_stored_as(&self, ty: Type) -> bool {
        match self.form {
            Form::Lvalue | Form::Rvalue => {
                self.ty == ty || (self.ty.pointee().is_some() && ty.pointee().is_some())
            }
            Form::Immediate => self.ty == ty && ty.storage_scalar().is_some(),
            Form::Pointer => ty.pointee().is_some(),
            Form::Null => ty.pointee().is_some() || ty.scalar() == Some(Scalar::Nullptr),
            Form::Void | Form::Text | Form::TerminatedText | Form::List => false,
        }
    }

    /// The error for a value that should have been converted before it came here.
    #[cold]
    pub(crate) fn is_not(self, ty: Type) -> Error {
        error!(Internal, "a `{self}` stands where a `{ty}` is needed")
    }
}

/// The type as an error message gives it.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let constness = if self.is_const { "const " } else { "" };
        match self.form {
            Form::Void => f.write_str("void"),
            Form::Null => f.write_str("nullptr"),
            Form::Text | Form::TerminatedText => f.write_str("const char*"),
            Form::List => f.write_str("{...}"),
            Form::Pointer if self.ty.arity().is_some() => self.ty.fmt(f),
            Form::Pointer => write!(f, "{constness}{}*", self.ty),
            Form::Immediate | Form::Lvalue | Form::Rvalue => write!(f, "{constness}{}", self.ty),
        }
    }
}
