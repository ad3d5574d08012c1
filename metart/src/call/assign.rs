//! Copies, moves and assignments of whole values, with the conversions of a call.

use super::{Search, Step, Temporaries, explain};
use crate::error::error;
use crate::model::Qualified;
use crate::number::write_bits;
use crate::standard::Adapter;
use crate::{Arg, Form, Live, Result, Type, Value};

impl<'a> Arg<'a> {
    fn check_place(&self) -> Result<()> {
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

    /// A new object, by the copy constructor of this one's type.
    pub fn copied(self) -> Result<Value<'static>> {
        self.check_place()?;
        let ty = self.ty();
        // SAFETY: a place is a live object, and the new storage is for its type.
        unsafe { Value::build(ty, |at| ty.copy_construct(at, self.address())) }
    }

    /// A new object, by the move constructor of this one's type.
    pub fn taken(self) -> Result<Value<'static>> {
        self.check_writable()?;
        let ty = self.ty();
        // SAFETY: as above, and the object may be written.
        unsafe { Value::build(ty, |at| ty.move_construct(at, self.address())) }
    }

    /// A new `ty` in memory with this value, converted as an argument would be.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    pub unsafe fn converted(self, ty: Type) -> Result<Value<'static>> {
        let conversion = Search::lasting().convert(&self, ty);
        let conversion = conversion.ok_or_else(|| explain::no_conversion(self.shape, ty))?;
        let mut temporaries = Temporaries::default();
        // SAFETY: the steps give a `ty` that may be moved from.
        unsafe {
            let value = Step::run(&conversion.steps, self, &mut temporaries)?;
            let mut made = Value::build(ty, |at| ty.move_construct(at, value.storage()))?;
            temporaries.leave_to(&mut made);
            Ok(made)
        }
    }

    /// The address that a `target*` would get for this value, also by a cast down or across.
    ///
    /// # Safety
    /// A pointer is null or leads to a live object.
    pub unsafe fn pointer_as(self, target: Qualified<Live>) -> Result<*mut u8> {
        let ty = Type::pointer_to(target);
        let mut temporaries = Temporaries::default();
        // SAFETY: passed on from the caller.
        let pointer = unsafe {
            match Search::lasting().convert(&self, ty) {
                Some(conversion) => Step::run(&conversion.steps, self, &mut temporaries)?.loaded(),
                None if self.is_null()
                    && self.shape.pointed().is_some_and(|it| it.ty.is_class()) =>
                {
                    Arg::NULL
                }
                None if target.ty.is_class() => self.object()?.cast(target.ty)?,
                None => return Err(explain::no_conversion(self.shape, ty)),
            }
        };
        match () {
            _ if !temporaries.is_empty() => Err(explain::no_conversion(self.shape, ty)),
            _ if pointer.is_const() && !target.is_const => {
                Err(error!(Const, "this `{}` is const", target.ty))
            }
            _ => Ok(pointer.address()),
        }
    }

    /// The bits of the scalar or enum `ty` that an assignment of this value would store.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    pub(crate) unsafe fn assigned_bits(self, ty: Type) -> Result<u128> {
        let conversion = Search::lasting().convert(&self, ty);
        let conversion = conversion.ok_or_else(|| explain::no_conversion(self.shape, ty))?;
        // SAFETY: passed on from the caller.
        unsafe {
            Step::run(&conversion.steps, self, &mut Temporaries::default())
                .map(|it| it.loaded().bits())
        }
    }

    /// Assigns `value` to this object. A text that it would go on pointing to is pooled.
    ///
    /// # Safety
    /// As for [`crate::Mut::set`].
    #[inline]
    pub unsafe fn assign(self, value: Arg) -> Result<()> {
        self.check_writable()?;
        let ty = self.ty();
        // SAFETY: the object is live and may be written, and the caller vouches for the rest.
        unsafe {
            let Some(scalar) = ty.storage_scalar() else { return self.assign_object(value) };
            let is_same = value.ty() == ty && value.form() == Form::Immediate;
            let bits = if is_same { value.bits() } else { value.assigned_bits(ty)? };
            write_bits(self.address(), scalar.size(), bits);
        }
        Ok(())
    }

    unsafe fn assign_object(self, value: Arg) -> Result<()> {
        let ty = self.ty();
        let mut temporaries = Temporaries::default();
        let value = match super::convert::would_dangle(value.shape, ty) {
            // SAFETY: the value is a text or a string.
            true => unsafe { Step::run(&[Step::Pool], value, &mut temporaries) }?,
            false => value,
        };
        let own = ty.class().and_then(|_| ty.members().own_method("operator="));
        let own = own.and_then(|method| method.select(&self, &[value], &[]).ok());
        // SAFETY: the object is live and may be written, and the steps give a value of its type.
        unsafe {
            if let Some(plan) = own.filter(|plan| !plan.function().is_implicit) {
                return plan.invoke(&self, &[value]).map(drop);
            }
            let source = Qualified { is_const: true, ..Qualified::plain(ty) };
            // A `unique_ptr` takes over the object that it is given, which a const one cannot.
            let takes_over = value.ty() != ty && matches!(ty.adapter(), Some(Adapter::Unique(_)));
            let conversion = Search::lasting().bind(&value, source, takes_over);
            let conversion = conversion.ok_or_else(|| explain::no_conversion(value.shape, ty))?;
            let value = Step::run(&conversion.steps, value, &mut temporaries)?;
            let is_only_movable = value.shape.is_offered() && ty.check_copyable().is_err();
            match (value.form() == Form::Rvalue || is_only_movable) && !value.is_const() {
                true => ty.move_assign(self.address(), value.storage()),
                false => ty.copy_assign(self.address(), value.storage()),
            }?;
        }
        temporaries.leave_in(&self);
        Ok(())
    }
}
