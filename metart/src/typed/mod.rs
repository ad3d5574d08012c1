//! What the Rust bindings that metagen writes are made of. `docs/rust.md` is their manual.
//!
//! Invariant: the bindings choose no overload and hold no address. They name each function by its
//! signature, and find it in their module on first use.

mod class;
mod closures;
mod containers;
mod convert;
mod function;
mod loops;
mod module;
mod operators;
mod owned;
mod slices;
mod subclass;
mod text;

pub use class::{ConstPointer, CppType, Inherits, MutPointer, OpaqueClass, detach};
pub use closures::Valid;
pub use convert::{LongDouble, ToArg};
pub use loops::Iter;
pub use owned::{
    Borrowing, CopyConstruct, DefaultConstruct, Owned, SelfContained, VirtualDestructor,
};
pub use subclass::{This, ThisMut};
pub use text::CText;

/// For generated code alone. It changes with each release.
#[doc(hidden)]
pub mod support {
    pub use super::class::*;
    pub use super::closures::*;
    pub use super::containers::*;
    pub use super::convert::*;
    pub use super::function::*;
    pub use super::loops::*;
    pub use super::module::*;
    pub use super::operators::*;
    pub use super::owned::*;
    pub use super::slices::*;
    pub use super::subclass::*;
    pub use super::text::*;
    pub use crate::Result;
    pub use crate::callback::Returned;
    pub use crate::model::{Extent::*, Slice};
    pub use crate::{
        typed_class as class, typed_enum as enumeration, typed_inherits as inherits,
        typed_string as string, typed_vector as vector,
    };
    // A library may have types of any of these names.
    pub use std::clone::Clone;
    pub use std::convert::{AsMut, AsRef, From, Into};
    pub use std::default::Default;
    pub use std::ffi::{CStr, c_char, c_void};
    pub use std::iter::{IntoIterator, Iterator};
    pub use std::marker::{Copy, Send, Sized};
    pub use std::mem::{MaybeUninit, offset_of};
    pub use std::option::Option::{self, None, Some};
    pub use std::result::Result::Ok;
    pub use std::{boxed::Box, cmp, fmt, hash, ops, ptr, slice, string::String, vec::Vec};
}
