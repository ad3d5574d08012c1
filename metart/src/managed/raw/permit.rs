//! What a [`Permit`] lets a front end do.

use crate::managed::Edit;
use crate::print::{Child, Children, Style, Trust, children_in};
use crate::{Arg, Args, Member, Method, Permit, Result, Type, Value, container};
use std::borrow::Cow;
use std::ops::Range;

impl Permit {
    /// See [`Arg::object`].
    #[inline]
    pub fn follow(self, value: Arg) -> Result<Arg> {
        value.object(self)
    }

    /// See [`container::text`].
    #[inline]
    pub fn text<'a>(self, value: Arg<'a>) -> Option<Result<Cow<'a, [u8]>>> {
        container::text(self, value)
    }

    /// See [`Arg::print_with`].
    pub fn print(self, value: Arg, style: Style) -> String {
        value.print_with(self, style)
    }

    /// See [`children_in`].
    pub fn children(self, value: Arg, trust: Trust, range: Range<usize>) -> Option<Children> {
        children_in(self, value, trust, range)
    }

    /// See [`Child::target`].
    pub fn target<'a>(self, child: &Child<'a>) -> Option<Arg<'a>> {
        child.target(self)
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
        value.find_member(self, name)
    }

    pub(in crate::managed) fn no_member(self, value: Arg, name: &str) -> Option<crate::Error> {
        value.member(self, name).err()
    }

    pub(in crate::managed) fn find<'a>(self, keyed: Arg<'a>, key: Arg) -> Result<Option<Arg<'a>>> {
        container::find(self, keyed, key)
    }

    pub(in crate::managed) fn at<'a>(self, container: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
        container::at(self, container, key)
    }

    pub(in crate::managed) fn converted(self, value: Arg, ty: Type) -> Result<Value<'static>> {
        value.converted(self, ty)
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
        match edit {
            Edit::Assign(value) => object.assign(self, value.arg()),
            Edit::Field(field, value) => field.write(self, object, value.arg()),
            Edit::Set(key, value) => container::set(self, object, key.arg(), value.arg()),
            Edit::Insert(at, value) => {
                container::insert(self, object, at.arg(), value.arg()).map(drop)
            }
            Edit::Push(value) => container::push(self, object, value.arg()).map(drop),
            Edit::Erase(key) => container::erase(self, object, key.arg()).map(drop),
            Edit::Resize(len) => container::resize(self, object, len),
            Edit::Clear => container::clear(self, object),
        }
    }
}
