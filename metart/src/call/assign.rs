//! Conversions and assignments of whole values, by the rules of a call.

use super::convert::{is_unique_pointer, would_dangle};
use super::{ArgInfo, Conversion, ConversionSearch, ConversionStep, explain};
use crate::error::error;
use crate::model::{Qualified, Special};
use crate::value::{Destination, Temporaries};
use crate::{Arg, Form, Live, Permit, Result, Type, Value};

impl<'a> Arg<'a> {
    /// This value as a `ty`, by the conversion that has been found for it, if any.
    fn through(
        self,
        found: Option<Conversion>,
        ty: Type,
        temporaries: &'a Temporaries,
    ) -> Result<Arg<'a>> {
        let found = found.ok_or_else(|| explain::no_conversion(self.shape(), ty))?;
        ConversionStep::run(&found.steps, self, temporaries)
    }

    /// This value as a `ty` that may be moved from, in the commonest cases, which need no search.
    #[inline]
    pub(super) fn convert_without_search(
        self,
        ty: Type,
        temporaries: &'a Temporaries,
    ) -> Option<Result<Arg<'a>>> {
        let is_movable = self.form() == Form::Rvalue && !self.is_const();
        if self.ty() == ty && (is_movable || self.form() == Form::Immediate) {
            return Some(Ok(self));
        }
        let text = ty.as_narrow_string().and_then(|_| self.narrow_text(temporaries.permit))?;
        Some(Destination::heap(ty).text(text).map(|made| temporaries.hold(made)))
    }

    /// This value as a `ty` that may be moved from, and stored.
    #[inline]
    pub(crate) fn stored_as(self, ty: Type, temporaries: &'a Temporaries) -> Result<Arg<'a>> {
        self.convert_without_search(ty, temporaries).unwrap_or_else(|| {
            // A variable has no overloads, so here even an `enum class` can only mean one thing by a number.
            if let Some(number) = self.number()
                && self.ty().is_integer()
                && ty.enumeration().is_some()
            {
                return Ok(Arg::immediate(ty, crate::value::bits_for(ty, number, false)?));
            }
            let found = ConversionSearch::for_storing().convert(&ArgInfo::of(&self), ty);
            if found.is_none()
                && let Some(plan) = super::instance::converting_constructor(self, ty)
            {
                let made = plan.run_steps(temporaries.permit, &Arg::VOID, &[self], None)?;
                return Ok(temporaries.hold(made));
            }
            self.through(found, ty, temporaries)
        })
    }

    /// The value of the scalar or enum `ty` that an assignment of this one would store.
    #[inline]
    pub(crate) fn assigned_number(self, permit: Permit, ty: Type) -> Result<Arg<'static>> {
        let bits = self.stored_as(ty, &Temporaries::new(permit))?.loaded().bits();
        Ok(Arg::immediate(ty, bits))
    }

    /// A new `ty` in memory with this value, converted as an argument would be.
    pub fn converted(self, permit: Permit, ty: Type) -> Result<Value<'static>> {
        let made = Temporaries::scope::<'a>(permit, |scope| {
            Destination::heap(ty).moved_from(permit, &self.stored_as(ty, &scope.temporaries)?)
        });
        made?.into_owned()
    }

    /// The address that a `target*` would get for this value, also by a cast down or across.
    #[inline]
    pub fn pointer_as(self, permit: Permit, target: Qualified<Live>) -> Result<*mut u8> {
        let is_it = self.ty() == target.ty
            && (self.form() == Form::Pointer
                || (self.form() == Form::Lvalue && self.ty().is_class()));
        match is_it && (target.is_const || !self.is_const()) {
            true => Ok(self.address()),
            false => self.converted_pointer(permit, target),
        }
    }

    fn converted_pointer(self, permit: Permit, target: Qualified<Live>) -> Result<*mut u8> {
        let (ty, temporaries) = (Type::pointer_to(target), Temporaries::new(permit));
        let leads_to_class = self.shape().pointed().is_some_and(|it| it.ty.is_class());
        let pointer = match ConversionSearch::for_storing().convert(&ArgInfo::of(&self), ty) {
            None if self.is_null() && leads_to_class => Arg::NULL,
            None if target.ty.is_class() => self.object(permit)?.cast(target.ty)?,
            found => self.through(found, ty, &temporaries)?.loaded(),
        };
        match () {
            _ if !temporaries.is_empty() => Err(explain::no_conversion(self.shape(), ty)),
            _ if pointer.is_const() && !target.is_const => {
                Err(error!(Const, "this `{}` is const", target.ty))
            }
            _ => Ok(pointer.address()),
        }
    }

    /// Assigns `value` to this object. A text that it would go on pointing to is pooled.
    #[inline]
    pub fn assign(self, permit: Permit, value: Arg) -> Result<()> {
        self.check_writable()?;
        match self.ty().storage_scalar() {
            Some(_) => self.overwrite(permit, &value.assigned_number(permit, self.ty())?, false),
            None => self.assign_object(permit, value),
        }
    }

    fn assign_object(self, permit: Permit, value: Arg) -> Result<()> {
        let (ty, temporaries) = (self.ty(), &Temporaries::new(permit));
        let value = match would_dangle(value.shape(), ty) {
            true => ConversionStep::run(&[ConversionStep::Pool], value, temporaries)?,
            false => value,
        };
        let own = ty.class().and_then(|_| ty.members().own_method("operator="));
        // A deferred instance has its copy assignment compiled already.
        let has_copy = !matches!(ty.def().lifecycle.copy_assign, Special::Unavailable(_));
        let own = own.filter(|_| !(ty.is_deferred() && has_copy && value.ty() == ty));
        let refusal = match own.map(|method| (method, method.select(&self, &[value], &[]))) {
            Some((_, Ok(plan))) if !plan.function().is_implicit => {
                return plan.run_steps(permit, &self, &[value], None).map(drop);
            }
            Some((method, Err(error))) if method.functions().any(|it| it.is_template) => {
                Some(error)
            }
            _ => None,
        };
        let source = Qualified { is_const: true, ..Qualified::plain(ty) };
        // A `unique_ptr` takes over the object that it is given, which a const one cannot.
        let takes_over = value.ty() != ty && is_unique_pointer(ty);
        let found = ConversionSearch::for_storing().bind(&ArgInfo::of(&value), source, takes_over);
        if let (None, Some(refusal)) = (&found, refusal) {
            return Err(refusal);
        }
        let value = value.through(found, ty, temporaries)?;
        let is_only_movable = value.shape().is_implicitly_movable() && ty.check_copyable().is_err();
        let may_move = (value.form() == Form::Rvalue || is_only_movable) && !value.is_const();
        self.overwrite(permit, &value, may_move)?;
        temporaries.leave_in(&self);
        Ok(())
    }
}
