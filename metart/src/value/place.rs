//! Operations on objects in memory: dereferencing, casting, copying and assigning.

use super::{Arg, Destination, Form, Permit, Shape, Value, smart_pointer};
use crate::error::error;
use crate::itanium::dynamic_type;
use crate::model::TypeKind;
use crate::{Result, Subobject, Type};

impl<'a> Arg<'a> {
    #[inline]
    pub(crate) fn check_place(&self) -> Result<()> {
        match self.shape.is_place() {
            true => Ok(()),
            false => Err(error!(Mismatch, "a temporary `{}` is no object in memory", self.shape)),
        }
    }

    /// Fails unless this is an object that may be written.
    #[inline]
    pub fn check_writable(&self) -> Result<()> {
        self.check_place()?;
        match self.is_const() {
            true => Err(error!(Const, "this `{}` is const", self.ty())),
            false => Ok(()),
        }
    }

    /// The object that this is or points to, through a smart pointer too, with its static type.
    #[inline(always)]
    pub fn object(self, permit: Permit) -> Result<Arg<'a>> {
        let is_object = self.shape.is_place() && self.shape.pointed().is_none();
        if is_object { Ok(self) } else { self.copy_fields().pointed_object(permit) }
    }

    fn pointed_object(self, _: Permit) -> Result<Arg<'a>> {
        let value = if self.ty().pointee().is_some() { self.loaded() } else { self };
        let value = smart_pointer(value).unwrap_or(value);
        match value.form() {
            Form::Lvalue | Form::Rvalue => Ok(value),
            Form::Pointer | Form::Null if value.address().is_null() => {
                Err(error!(Null, "the `{}` is null", self.shape))
            }
            Form::Pointer if !matches!(value.ty().kind(), TypeKind::Void | TypeKind::Function) => {
                // SAFETY: the pointer is not null, and under the permit it is valid.
                Ok(unsafe { Arg::place(value.ty(), value.address(), value.is_const()) })
            }
            _ => Err(error!(Mismatch, "a `{}` is no object, and points to none", self.shape)),
        }
    }

    /// The same object as its dynamic class or, if no module describes that, as the nearest base
    /// that one does. Anything but an object is unchanged.
    #[inline]
    pub fn most_derived(mut self) -> Arg<'a> {
        if self.shape.is_place() {
            // SAFETY: a place is a live object of its type.
            let dynamic = unsafe { dynamic_type(self.ty(), self.address()) };
            self.shape.ty = dynamic.ty;
            self.payload[0] = dynamic.address.expose_provenance();
        }
        self
    }

    /// Another object that lives as long as this one, such as a field or an element.
    ///
    /// # Safety
    /// As for [`Arg::place`].
    #[inline]
    pub(crate) unsafe fn part(&self, ty: Type, address: *mut u8, is_const: bool) -> Arg<'a> {
        // SAFETY: the part is a live `ty` for as long as this object, and inherits its constness.
        unsafe { Arg::place(ty, address, self.is_const() || is_const) }
    }

    /// What a reference in memory refers to. Anything else is unchanged.
    pub(crate) fn referred(self) -> Arg<'a> {
        let target = self.ty().referent().filter(|_| self.shape.is_place());
        // SAFETY: a reference is kept as a pointer, and is bound.
        target.map_or(self, |to| unsafe {
            Arg::place(to.ty, self.address().cast::<*mut u8>().read_unaligned(), to.is_const)
        })
    }

    /// One of its own subobjects, with the same value category and owner.
    #[inline]
    pub(crate) fn base(self, part: &Subobject) -> Result<Arg<'a>> {
        self.check_place()?;
        if self.ty() != part.whole() {
            return Err(self.shape.is_not(part.whole()));
        }
        // SAFETY: this is a live object of the class that has that part.
        let at = unsafe { part.locate(self.address()) }?.expose_provenance();
        Ok(Arg::new(Shape { ty: part.ty, ..self.shape }, [at, self.payload[1]]))
    }

    /// Like [`Arg::base`], also for a pointer, which may be null.
    #[inline]
    pub(crate) fn upcast(self, permit: Permit, part: &Subobject) -> Result<Arg<'a>> {
        let address = match self.form() {
            Form::Pointer if self.address().is_null() || part.depth() == 0 => self.address(),
            Form::Pointer => self.object(permit)?.base(part)?.address(),
            _ => return self.base(part),
        };
        Ok(Arg::pointer(part.ty, address, self.is_const()))
    }

    /// The same object as a `target`: a base, or else whatever its dynamic class derives from.
    pub fn cast(self, target: Type) -> Result<Arg<'a>> {
        if !self.shape.is_place() {
            return Err(error!(Mismatch, "a `{}` is no object, so it cannot be cast", self.shape));
        }
        let is_upward = self.ty().is_a(target);
        let from = if is_upward { self } else { self.most_derived() };
        // SAFETY: each `outer` is a live `target`.
        let holds_self =
            |outer: &Arg| unsafe { target.holds(outer.address(), self.ty(), self.address()) };
        // As `dynamic_cast` does, prefer the one that this object is a base of.
        let parts = from.ty().subobjects().iter().filter(|part| !is_upward && part.ty == target);
        let around = parts.flat_map(|part| from.base(part)).find(holds_self);
        let found = around.map_or_else(|| from.base(from.ty().base(target)?), Ok)?;
        Ok(Arg::new(Shape::new(target, Form::Lvalue, self.is_const()), [found.payload[0], 0]))
    }

    /// Whether the object's dynamic class is `class` or derives from it.
    pub fn is_a(self, class: Type) -> bool {
        self.most_derived().ty().is_a(class)
    }

    /// A new object, by the copy constructor of this one's type.
    pub fn copied(self) -> Result<Value<'static>> {
        self.check_place()?;
        Destination::heap(self.ty()).copy_of(&self)
    }

    /// A new object, by the move constructor of this one's type.
    pub fn taken(self, permit: Permit) -> Result<Value<'static>> {
        self.check_writable()?;
        Destination::heap(self.ty()).moved_from(permit, &self)
    }

    /// Assigns a value of this object's own type to it.
    #[inline]
    pub(crate) fn overwrite(self, _: Permit, source: &Arg, may_move: bool) -> Result<()> {
        self.check_writable()?;
        let (ty, target) = (self.ty(), self.address());
        let source = source.storage_of(ty)?;
        // SAFETY: both are live values of the type, and the permit allows the change.
        unsafe {
            match ty.storage_scalar() {
                Some(scalar) => target.copy_from(source, scalar.size()),
                None if may_move => ty.move_assign(target, source)?,
                None => ty.copy_assign(target, source)?,
            }
        }
        Ok(())
    }
}
