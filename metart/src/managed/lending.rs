//! The arguments and the result of a callback, as handles.
//!
//! What C++ passes by reference or by pointer is *lent*: its handles give errors once the callback has
//! returned. That is, unless there is evidence that it cannot dangle: another handle has it already, or
//! it is a pointer to a block of its own, whose deletion is seen.

use super::call::{adopt_temporaries, transfer_ownership};
use super::classify::may_point;
use super::effects::ArgEffects;
use super::gc::{Link, Tracked};
use super::{Handle, Operand};
use crate::callback::{Invocation, Returned};
use crate::model::{Custody, Function, Scalar, TypeKind};
use crate::standard::Adapter;
use crate::value::Temporaries;
use crate::{Arg, Form, Live, Result, Type, container};
use smallvec::SmallVec;
use std::rc::Rc;

/// Ends the loans of one call when it is dropped.
pub struct Loans<'a, 'c> {
    call: &'a Invocation<'c>,
    lent: SmallVec<[Rc<Tracked>; 4]>,
}

/// Whether parameter `index` points to constant bytes, whose number is the next parameter.
pub fn is_measured(function: &Function<Live>, index: usize) -> bool {
    let is_bytes = |ty: Type| {
        ty == Type::VOID || ty.scalar().is_some_and(|it| it.size() == 1 && it != Scalar::Bool)
    };
    let (data, next) = (&function.params[index], function.params.get(index + 1));
    data.ty.pointee().is_some_and(|it| it.is_const && is_bytes(it.ty))
        && next.is_some_and(|it| crate::call::is_length_of(it, data))
}

impl<'a, 'c> Loans<'a, 'c> {
    pub fn new(call: &'a Invocation<'c>) -> Self {
        Loans { call, lent: SmallVec::new() }
    }

    pub fn function(&self) -> &'static Function<Live> {
        self.call.function()
    }

    /// An object by value becomes the handle's own. A pointer to a class gives the object.
    pub fn argument(&mut self, index: usize) -> Result<Handle> {
        let (permit, arg) = (self.call.permit(), self.call.arg(index)?);
        let is_pointer = arg.form() == Form::Pointer;
        let value = match arg.form() {
            // Nothing can be read through such a pointer, and the library means it to be kept.
            Form::Pointer if arg.is_null() || arg.ty().size() == 0 => {
                return Ok(Handle::kept_by(permit, arg, None));
            }
            Form::Pointer if arg.ty().is_class() => arg.object(permit)?.most_derived(),
            Form::Rvalue
                if !arg.is_const() && !matches!(arg.ty().adapter(), Some(Adapter::View(_))) =>
            {
                match arg.taken(permit) {
                    Ok(taken) => return Ok(Handle::adopted(permit, taken)),
                    Err(_) => arg,
                }
            }
            Form::Immediate | Form::Null => return Ok(Handle::kept_by(permit, arg, None)),
            _ => arg.most_derived(),
        };
        let is_related = |it: &Tracked| {
            let is_same = it.ty.is_some_and(|it| it.is_a(value.ty()) || value.ty().is_a(it));
            is_same && !it.is_dropped()
        };
        if let Some(known) =
            Tracked::find(value.address().addr(), is_related).filter(|_| value.ty().is_class())
        {
            return Ok(Handle::kept_by(permit, value, Some(known.retain())));
        }
        let handle = Handle::borrowed(permit, value);
        if !(is_pointer && value.ty().class().is_some() && value.is_own_block(false)) {
            self.lent.extend(handle.tracked().cloned());
        }
        Ok(handle)
    }

    /// Returns `value` to C++. Whatever the result points to lives as long as the library points to it.
    /// `receiver` is the object whose method this is.
    pub fn finish(&self, value: &Operand, receiver: Option<&Handle>) -> Result<Returned> {
        let (permit, ty) = (self.call.permit(), self.call.function().result.ty);
        if !may_point(ty) && ty.referent().is_none() {
            return self.call.finish(value.arg());
        }
        let (holder, mut handles) = (receiver.and_then(Handle::track), Vec::new());
        value.each_handle(&mut |handle| handles.push(handle));
        handles.iter().for_each(|it| ArgEffects::of(ty, it.shape()).store(it, holder));
        let mut outcome = None;
        let temporaries = Temporaries::retained(|| outcome = Some(self.call.finish(value.arg())));
        let is_consumed = |made: Type| made == ty || container::smart_target(made).is_some();
        let escaping = ArgEffects { escapes: true, is_argument: true, ..ArgEffects::default() };
        adopt_temporaries(permit, temporaries, is_consumed)
            .iter()
            .for_each(|it| escaping.store(it, holder));
        for handle in handles {
            transfer_ownership(handle, None, Custody::Unknown);
            // A factory's product may go where no scan can follow, and no call names its new holder.
            let is_product =
                matches!(ty.kind(), TypeKind::Pointer(to) if !to.is_const) && handle.is_owner();
            if let Some((holder, product)) = holder.zip(handle.tracked()).filter(|_| is_product) {
                holder.link_to(product, Link::KeepsAlive);
            }
        }
        outcome.expect("`retained` has run it")
    }

    /// The bytes of a parameter that [`is_measured`], unless the pointer is null or the length negative.
    pub fn measured(&self, index: usize) -> Option<&'c [u8]> {
        let (data, len) = (self.call.arg(index).ok()?, self.call.arg(index + 1).ok()?);
        let len = usize::try_from(len.number()?.to_integer()?)
            .ok()
            .filter(|&it| it < isize::MAX as usize)?;
        let bytes: Arg<'c> = Arg::buffer(Type::VOID, data.address(), len, true);
        (!data.is_null()).then(|| self.call.permit().buffer_bytes(bytes))?
    }
}

impl Drop for Loans<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        self.lent.iter().for_each(|it| it.end_loan());
    }
}
