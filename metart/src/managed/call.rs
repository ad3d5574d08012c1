//! Makes a call, and records what the library gets and returns.

use super::effects::{CallEffects, CallHandles};
use super::gc::{
    Content, Kept, Link, Tracked, VariablesBefore, note_new_owner, self_registrations,
};
use super::pin::check_unpinned;
use super::{Handle, Operand, Permit};
use crate::model::{Custody, FunctionKind, TypeKind};
use crate::value::{Temporaries, Temporary};
use crate::{Arg, Klass, Method, Result, SelectedPlan, Type, Value, container};
use smallvec::SmallVec;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

/// Calls a method on `this`, or with none a constructor or a static or free function.
pub fn call(
    permit: Permit,
    method: Method,
    this: Option<&Handle>,
    args: &[Operand],
) -> Result<Handle> {
    Call::select(permit, method, this, args, &[])?.run(&|run| run())
}

impl Handle {
    /// A new `ty`, as `T{}` makes it.
    pub fn blank(permit: Permit, ty: Type) -> Result<Handle> {
        match Klass::of(ty) {
            Ok(class) => call(permit, class.constructors(), None, &[]),
            Err(_) => Ok(Handle::new(permit, crate::value::Destination::heap(ty).empty(permit)?)),
        }
    }
}

/// A call whose overload has been chosen, and that has not run yet.
pub struct Call<'a> {
    permit: Permit,
    plan: SelectedPlan,
    receiver: Arg<'a>,
    args: SmallVec<[Arg<'a>; 4]>,
    this: Option<&'a Handle>,
    operands: &'a [Operand<'a>],
}

impl<'a> Call<'a> {
    /// `names` are the keywords of the last operands.
    #[inline]
    pub fn select(
        permit: Permit,
        method: Method,
        this: Option<&'a Handle>,
        operands: &'a [Operand<'a>],
        names: &'a [&'a str],
    ) -> Result<Call<'a>> {
        let receiver = this.map_or(Ok(Arg::VOID), Handle::arg)?;
        let args: SmallVec<_> = operands.iter().map(Operand::arg).collect();
        let plan = method.select(&receiver, &args, names)?;
        Ok(Call { permit, plan, receiver, args, this, operands })
    }

    pub fn plan(&self) -> &SelectedPlan {
        &self.plan
    }

    /// `around` must run the closure that it is given once. That closure touches no handle, but for
    /// those of its callbacks, which take the front end's lock themselves.
    pub fn run(&self, around: &dyn Fn(&mut dyn FnMut())) -> Result<Handle> {
        let (effects, permit) = (CallEffects::of(&self.plan), self.permit);
        if effects.resizes {
            check_unpinned(&self.receiver)?;
        }
        let mut texts = SmallVec::<[_; 2]>::new();
        let temporaries;
        let this = self.this.filter(|_| self.plan.function().needs_object());
        let mut handles = SmallVec::<[_; 4]>::from_iter(this.map(|it| (0, it)));
        for (operand, at) in self.operands.iter().zip(1..) {
            operand.each_handle(&mut |handle| handles.push((at, handle)));
            if effects.escapes(at) {
                operand.each_text(permit, &mut |text| texts.push((at, text)));
            }
        }
        handles.extend(texts.iter().map(|it| (it.0, &it.1)));
        effects.before_call(&handles);

        let sample = self.class_to_sample(&effects).map(|class| (class, VariablesBefore::scan()));
        let kept = effects.args.iter().position(|it| it.keeps_temporary);
        let mut outcome = Ok(Value::VOID);
        let mut enter = || around(&mut || outcome = self.enter(kept.is_some()));
        if let Some(at) = kept {
            let retained = Temporaries::retained(enter);
            temporaries = adopt_temporaries(permit, retained, |ty| self.is_consumed(ty));
            handles.extend(temporaries.iter().map(|it| (at, it)));
            effects.before_call(&handles);
        } else {
            enter();
        }

        let has_run = outcome.as_ref().err().is_none_or(|it| it.was_thrown());
        let result = outcome.map(|value| effects.result(permit, value, &handles));
        if let (Some((class, before)), Ok(made)) = (sample, &result)
            && let Ok(object) = made.arg().and_then(|it| it.object(permit))
        {
            effects.is_sampled.store(true, Relaxed);
            if before.learn(class, &object.most_derived(), self.is_constructor()) {
                effects.variables_keep_result.store(true, Relaxed);
                made.mark_escaped();
            }
        }
        let holder = this.or(result.as_ref().ok().filter(|it| it.is_owner()));
        for &(at, handle) in handles.iter().filter(|it| it.0 > 0) {
            let custody = if has_run { effects.args[at].custody } else { Custody::Unknown };
            transfer_ownership(handle, holder, custody);
            unlock_buffer(handle, &handles, result.as_ref().ok());
        }
        result
    }

    /// Only the general path makes its temporaries where they can be retained.
    fn enter(&self, retains_temporaries: bool) -> Result<Value<'static>> {
        // SAFETY: these very arguments selected the plan, and the permit allows the call. `run` gives
        // the result a handle that keeps whatever it points into.
        unsafe {
            let result = match retains_temporaries {
                true => self.plan.run_steps(self.permit, &self.receiver, &self.args, None),
                false => self.plan.run(self.permit, &self.receiver, &self.args),
            };
            result.map(|it| it.detach())
        }
    }

    fn is_constructor(&self) -> bool {
        self.plan.function().kind == FunctionKind::Constructor
    }

    /// The class of the result, if this call has to show whether the library's variables keep that.
    fn class_to_sample(&self, effects: &CallEffects) -> Option<Type> {
        let class = effects.new_class.filter(|_| !effects.is_sampled.load(Relaxed))?;
        let is_known = effects.result_escapes && self_registrations(class) == Some(0);
        (self.is_constructor() || !is_known).then_some(class)
    }

    /// Whether nothing can point to a temporary of this type once the call returns.
    fn is_consumed(&self, ty: Type) -> bool {
        let params =
            || self.plan.function().params.iter().filter(|it| it.ty.without_reference() == ty);
        let is_by_reference =
            params().any(|it| matches!(it.ty.kind(), TypeKind::LvalueReference(_)));
        container::smart_target(ty).is_some() || (params().next().is_some() && !is_by_reference)
    }
}

/// Gives each temporary that may still be pointed to a handle, and destroys the others.
pub(super) fn adopt_temporaries(
    permit: Permit,
    all: Vec<Temporary>,
    is_consumed: impl Fn(Type) -> bool,
) -> Vec<Handle> {
    let adopt = |temporary| match temporary {
        Temporary::Object(object) if is_consumed(object.ty()) || !object.is_owned() => None,
        Temporary::Object(object) => Some(Handle::new(permit, object)),
        Temporary::Unowned(_) => None,
        _ => {
            let (extent, ty) = temporary.extent();
            let content = Content::Foreign(Rc::new(Kept(temporary)));
            let tracked = Tracked::new(extent.start, extent.len() + 1, ty, content);
            Some(Handle::kept_by(permit, Arg::VOID, Some(tracked)))
        }
    };
    all.into_iter().filter_map(adopt).collect()
}

/// Records that a smart pointer has taken or shared an argument, and applies its rule in class.cfg.
pub(super) fn transfer_ownership(argument: &Handle, holder: Option<&Handle>, custody: Custody) {
    let is_taken = argument.handover.is_taken.take() || custody == Custody::Takes;
    let Some(tracked) = argument.tracked() else { return };
    if let Some(share) = argument.handover.share.get().filter(|_| tracked.has_object.get()) {
        tracked.give_up(Content::Share(share.clone()));
    }
    if !is_taken && !matches!(custody, Custody::Borrows | Custody::Keeps) {
        return;
    }
    if is_taken {
        note_new_owner(tracked.address());
    }
    match holder.and_then(Handle::track).map(|it| it.memory_owner().unwrap_or(it.clone())) {
        Some(owner) if is_taken => tracked.link_to(&owner, Link::KeepsAlive),
        Some(owner) => owner.link_to(tracked, Link::KeepsAlive),
        None if !is_taken && custody == Custody::Keeps => std::mem::forget(argument.clone()),
        None => {}
    }
}

/// Lets the front end resize a buffer again, unless something in the call has kept a pointer to it.
fn unlock_buffer(buffer: &Handle, handles: CallHandles, result: Option<&Handle>) {
    let Some(buffer) = buffer.tracked().filter(|it| it.ty.is_none()) else { return };
    let Content::Foreign(memory) = &*buffer.content.borrow() else { return };
    let holders = handles.iter().map(|it| it.1).chain(result).filter_map(Handle::tracked);
    let mut objects = holders.filter(|it| it.ty.is_some() && !it.is_gone());
    if memory.is_locked() && !objects.any(|it| it.points_to(buffer) == Some(true)) {
        memory.unlock();
    }
}
