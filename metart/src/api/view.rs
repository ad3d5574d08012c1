//! Borrowed objects: [`Ref`] to read, and [`Mut`] to write too.

use super::{FromValue, Object};
use crate::error::error;
use crate::{Arg, Args, Form, Klass, Permit, Result, Type, Value, container};
use std::fmt;

/// An object that something else owns for `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct View<'a, const MUTABLE: bool>(pub(super) Arg<'a>);

/// A const view: it calls only const methods, and cannot write.
pub type Ref<'a> = View<'a, false>;

/// A view that may write. Like a `&Cell`, it can be copied.
pub type Mut<'a> = View<'a, true>;

impl crate::Error {
    /// The object that the library threw, as the nearest type that a module describes.
    pub fn thrown(&self) -> Option<Ref<'_>> {
        View::new(self.thrown_value()?).ok()
    }
}

impl<'a, const MUTABLE: bool> View<'a, MUTABLE> {
    /// A view of the object that `arg` is. A const object has no [`Mut`].
    pub fn new(arg: Arg<'a>) -> Result<Self> {
        if MUTABLE { arg.check_writable() } else { arg.check_place() }?;
        // SAFETY: `arg` is such a place.
        Ok(unsafe { View::from_raw(arg.ty(), arg.address()) })
    }

    /// A view of an object made elsewhere, as exactly `ty`. See also [`View::most_derived`].
    ///
    /// # Safety
    /// `address` is a live `ty` for `'a`, and may be written if this is a [`Mut`].
    #[inline]
    pub unsafe fn from_raw(ty: Type, address: *mut u8) -> Self {
        // SAFETY: the object is live for `'a`, and the view is const unless it may be written.
        View(unsafe { Arg::place(ty, address, !MUTABLE) })
    }

    #[inline]
    pub fn ty(self) -> Type {
        self.0.ty()
    }

    #[inline]
    pub fn address(self) -> *mut u8 {
        self.0.address()
    }

    /// The same object as its dynamic class or, if no module describes that, as the nearest base
    /// that one does.
    pub fn most_derived(self) -> Self {
        View(self.0.most_derived())
    }

    /// Its dynamic class.
    pub fn klass(self) -> Result<Klass> {
        Klass::of(self.0.most_derived().ty())
    }

    pub fn is_a(self, class: Klass) -> bool {
        self.0.is_a(class.ty())
    }

    /// Casts up, down or across.
    pub fn cast(self, class: Klass) -> Result<Self> {
        self.0.cast(class.ty()).map(View)
    }

    /// A view of a field, private or not. `Base::name` reaches a shadowed one.
    pub fn field(self, name: &str) -> Result<Self> {
        View::new(self.0.field_named(name)?.place(self.0)?)
    }

    /// The value of a field. A pointer is not followed, so a `const char*` is no `String` here.
    pub fn get<T: FromValue>(self, name: &str) -> Result<T> {
        read(self.0.field_named(name)?.read(self.0)?)
    }

    /// The object itself, as a number, a `String` or the like.
    pub fn value<T: FromValue>(self) -> Result<T> {
        read(self.0)
    }

    /// What this pointer or smart pointer points to, as its dynamic class.
    ///
    /// # Safety
    /// It is null or points to an object that lives for `'a`.
    pub unsafe fn follow(self) -> Result<Self> {
        View::new(self.0.object(permit!())?.most_derived())
    }

    /// The number of elements in a container, an array or a string.
    #[expect(clippy::len_without_is_empty, reason = "it can fail")]
    pub fn len(self) -> Result<usize> {
        container::len(self.0)
    }

    /// The element at an index, or a map's value for a key.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`]: the key is converted, and the library compares it.
    #[inline(always)]
    pub unsafe fn at<'k>(self, key: impl Into<Arg<'k>>) -> Result<Value<'a>> {
        let permit = permit!();
        container::at(permit, self.0, key.into()).map(|it| Value::borrowed(permit, it))
    }

    /// The elements of a container or an array. Those of a map are pairs.
    ///
    /// # Safety
    /// The container does not change meanwhile, and elements that are pointers are valid.
    #[inline]
    pub unsafe fn elements(self) -> Result<impl Iterator<Item = Value<'a>>> {
        let permit = permit!();
        Ok(container::elements(self.0)?.map(move |it| Value::borrowed(permit, it)))
    }

    /// A copy, by the class's copy constructor.
    pub fn copy(self) -> Result<Object> {
        self.0.copied().map(Object)
    }

    /// Calls a method by name. `Base::name` calls that base's own implementation.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    #[inline(always)]
    pub unsafe fn call(self, name: &str, args: impl Args<'a>) -> Result<Value<'a>> {
        self.0.call_by_name(permit!(), name, args.into_list().as_ref())
    }
}

impl Value<'_> {
    #[inline(always)]
    fn permit(&self) -> Permit {
        // SAFETY: a value that holds a pointer can only be made under a permit, which covers it.
        unsafe { Permit::new() }
    }

    /// The value as a number, a `String`, a `Vec` or an `Option`, if nothing is lost.
    #[inline(always)]
    pub fn get<T: FromValue>(&self) -> Result<T> {
        T::from_value(self.permit(), self.as_arg())
    }

    fn view<const MUTABLE: bool>(&self) -> Result<View<'_, MUTABLE>> {
        View::new(self.as_arg().object(self.permit())?.most_derived())
    }

    /// The object that it is or points to, as its dynamic class.
    pub fn as_ref(&self) -> Result<Ref<'_>> {
        self.view()
    }

    /// The same for writing, which a const result refuses.
    pub fn as_mut(&mut self) -> Result<Mut<'_>> {
        self.view()
    }

    /// Calls a method of the object that it is or points to.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    pub unsafe fn call<'b>(&'b mut self, name: &str, args: impl Args<'b>) -> Result<Value<'b>> {
        self.as_arg().call_by_name(permit!(), name, args.into_list().as_ref())
    }
}

/// Reads a value without following a raw pointer.
fn read<T: FromValue>(value: Arg) -> Result<T> {
    if value.form() != Form::Immediate && container::holds_raw_pointer(value) {
        let shape = value.shape();
        return Err(error!(Mismatch, "reading a `{shape}` follows a pointer: use `Field::get`"));
    }
    // SAFETY: there is no pointer to follow.
    T::from_value(unsafe { Permit::new() }, value)
}

impl Mut<'_> {
    /// Assigns to a field, private or not, converting the value as a call would.
    ///
    /// # Safety
    /// The class's invariants still hold afterwards, and no other view depends on the old value.
    pub unsafe fn set<'v>(self, name: &str, value: impl Into<Arg<'v>>) -> Result<()> {
        self.0.field_named(name)?.write(permit!(), self.0, value.into())
    }

    /// Assigns to the object itself.
    ///
    /// # Safety
    /// As for [`Mut::set`].
    pub unsafe fn assign<'v>(self, value: impl Into<Arg<'v>>) -> Result<()> {
        self.0.assign(permit!(), value.into())
    }
}

impl<'a, const MUTABLE: bool> From<View<'a, MUTABLE>> for Arg<'a> {
    #[inline]
    fn from(view: View<'a, MUTABLE>) -> Self {
        view.0
    }
}

impl<const MUTABLE: bool> fmt::Debug for View<'_, MUTABLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Arg::from(*self).fmt(f)
    }
}
