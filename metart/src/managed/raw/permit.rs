//! [`Permit`]: the user's word for a library, given once.

use crate::managed::Edit;
use crate::print::{Child, Children, Style, Trust, children_in};
use crate::{Arg, Args, Member, Method, Module, Result, Type, Value, container};
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

/// Leave to run a library's code, and to follow its pointers, as its user asks.
#[derive(Clone, Copy)]
pub struct Permit(());

impl Permit {
    /// # Safety
    /// The modules that are loaded are sound, and what is asked of them under this permit would be
    /// defined behaviour in C++: a pointer that is followed is valid, a call keeps the library's own
    /// rules, and nothing is used after the library has freed it.
    pub const unsafe fn new() -> Permit {
        Permit(())
    }

    /// See [`crate::load`].
    pub fn load(self, path: &Path) -> Result<Module> {
        // SAFETY: the permit vouches for the module.
        unsafe { crate::load(path) }
    }

    /// See [`Arg::object`].
    #[inline]
    pub fn follow(self, value: Arg) -> Result<Arg> {
        // SAFETY: the permit vouches for the pointer.
        unsafe { value.object() }
    }

    /// See [`container::text`].
    #[inline]
    pub fn text<'a>(self, value: Arg<'a>) -> Option<Result<Cow<'a, [u8]>>> {
        // SAFETY: the permit vouches that a pointer to characters leads to a C string.
        unsafe { container::text(value) }
    }

    /// See [`Arg::print_with`].
    pub fn print(self, value: Arg, style: Style) -> String {
        // SAFETY: the permit vouches for the pointers.
        unsafe { value.print_with(style) }
    }

    /// See [`children_in`].
    pub fn children(self, value: Arg, trust: Trust, range: Range<usize>) -> Option<Children> {
        // SAFETY: the permit vouches for the pointers.
        unsafe { children_in(value, trust, range) }
    }

    /// See [`Child::target`].
    pub fn target<'a>(self, child: &Child<'a>) -> Option<Arg<'a>> {
        // SAFETY: the permit vouches for the pointer.
        unsafe { child.target() }
    }

    /// A hash of the first bytes of an object, or of the elements that it holds side by side.
    pub fn digest(self, object: Arg, limit: usize) -> Option<u64> {
        let (first, len) = match container::contiguous(object) {
            Some(run) => (run.first, run.len * run.element.ty.size()),
            None if object.shape().is_place() && object.ty().class().is_some() => {
                (object.address(), object.ty().size())
            }
            None => return None,
        };
        // SAFETY: these are the object's own bytes or, as the permit vouches, its elements'.
        let bytes = (len > 0).then(|| unsafe { std::slice::from_raw_parts(first, len.min(limit)) });
        Some(xxhash_rust::xxh3::xxh3_64(bytes.unwrap_or_default()))
    }

    pub(in crate::managed) fn member<'a>(
        self,
        value: Arg<'a>,
        name: &str,
    ) -> Result<Option<(Arg<'a>, Member)>> {
        // SAFETY: the permit vouches for the pointer.
        unsafe { value.find_member(name) }
    }

    pub(in crate::managed) fn no_member(self, value: Arg, name: &str) -> Option<crate::Error> {
        // SAFETY: the permit vouches for the pointer.
        unsafe { value.member(name) }.err()
    }

    pub(in crate::managed) fn find<'a>(self, keyed: Arg<'a>, key: Arg) -> Result<Option<Arg<'a>>> {
        // SAFETY: the permit vouches for the library's conversion and comparison.
        unsafe { container::find(keyed, key) }
    }

    pub(in crate::managed) fn at<'a>(self, container: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
        // SAFETY: the permit vouches for the library's conversion and comparison.
        unsafe { container::at(container, key) }
    }

    pub(in crate::managed) fn converted(self, value: Arg, ty: Type) -> Result<Value<'static>> {
        // SAFETY: the permit vouches for the library's conversion.
        unsafe { value.converted(ty) }
    }

    /// A call that has no bearing on any lifetime.
    #[inline]
    pub(in crate::managed) fn invoke<'a>(
        self,
        method: Method,
        this: Arg<'a>,
        args: impl Args<'a>,
    ) -> Result<Value<'a>> {
        // SAFETY: the permit vouches for the call.
        unsafe { method.invoke(this, args) }
    }

    pub(in crate::managed) fn edit(self, object: Arg, edit: Edit) -> Result<()> {
        // SAFETY: the permit vouches for the change. Handles find their elements anew.
        unsafe {
            match edit {
                Edit::Assign(value) => object.assign(value.arg()),
                Edit::Field(field, value) => field.set(object, value.arg()),
                Edit::Set(key, value) => container::set(object, key.arg(), value.arg()),
                Edit::Insert(at, value) => {
                    container::insert(object, at.arg(), value.arg()).map(drop)
                }
                Edit::Push(value) => container::push(object, value.arg()).map(drop),
                Edit::Erase(key) => container::erase(object, key.arg()).map(drop),
                Edit::Resize(len) => container::resize(object, len),
                Edit::Clear => container::clear(object),
            }
        }
    }
}
