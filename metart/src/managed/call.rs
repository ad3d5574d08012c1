//! Makes a call, and notes what the library gets and gives.

use super::life::{Content, ForeignMemory, Life, Tie};
use super::parameters::decayed;
use super::raw::{Selection, note_new_owner};
use super::rules::{CallEffects, CallHandles};
use super::{Handle, Operand, Permit, garbage};
use crate::model::{Custody, TypeKind};
use crate::value::{Temporaries, Temporary};
use crate::{Arg, ErrorKind, Method, Result, SelectedPlan, Type, Value, container};
use smallvec::SmallVec;
use std::rc::Rc;
use std::sync::atomic::Ordering;

/// Calls a method on `this`, or with none a constructor or a static or free function.
pub fn call(
    permit: Permit,
    method: Method,
    this: Option<&Handle>,
    operands: &[Operand],
) -> Result<Handle> {
    Call::select(permit, method, this, operands, &[])?.run(&|run| run())
}

/// A call whose overload has been chosen, and that has not run yet.
pub struct Call<'a> {
    permit: Permit,
    selection: Selection<'a>,
    this: Option<&'a Handle>,
    operands: &'a [Operand<'a>],
}

impl<'a> Call<'a> {
    /// `names` name the last of the operands.
    #[inline]
    pub fn select(
        permit: Permit,
        method: Method,
        this: Option<&'a Handle>,
        operands: &'a [Operand<'a>],
        names: &'a [&'a str],
    ) -> Result<Call<'a>> {
        let receiver = this.map_or(Ok(Arg::VOID), Handle::arg)?;
        let selection = Selection::new(method, receiver, operands.iter().map(Operand::arg), names)?;
        Ok(Call { permit, selection, this, operands })
    }

    pub fn plan(&self) -> &SelectedPlan {
        self.selection.plan()
    }

    /// `around` is given the library's code to run once, which touches no handle.
    pub fn run(&self, around: &dyn Fn(&mut dyn FnMut())) -> Result<Handle> {
        let (rules, permit) = (CallEffects::of(self.plan()), self.permit);
        if rules.resizes && !["operator[]", "set"].contains(&self.plan().function().name.as_str()) {
            super::pin::check_unpinned(&self.selection.receiver())?;
        }
        let mut texts = SmallVec::<[_; 2]>::new();
        for (operand, at) in self.operands.iter().zip(1..).filter(|it| rules.escapes(it.1)) {
            operand.each_text(permit, &mut |text| texts.push((at, text)));
        }
        let this = self.this.filter(|_| self.plan().function().needs_object());
        let mut given = SmallVec::<[_; 4]>::from_iter(this.map(|it| (0, it)));
        for (operand, at) in self.operands.iter().zip(1..) {
            operand.each_handle(&mut |handle| given.push((at, handle)));
        }
        given.extend(texts.iter().map(|it| (it.0, &it.1)));
        rules.before_call(&given);

        let sample = rules.sample();
        let kept = (1..=self.operands.len()).find(|&at| rules.keeps_temporary(at));
        let mut outcome = Ok(Value::VOID);
        let mut enter = || around(&mut || outcome = self.selection.run(permit, kept.is_some()));
        let temporaries = match kept {
            Some(_) => {
                adopt_temporaries(permit, Temporaries::retained(enter), |ty| self.is_consumed(ty))
            }
            None => {
                enter();
                Vec::new()
            }
        };
        let mut given: SmallVec<[_; 4]> = given.into_iter().collect();
        if let Some(at) = kept {
            given.extend(temporaries.iter().map(|it| (at, it)));
            rules.before_call(&given);
        }

        let has_run = outcome.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::Exception);
        let result = outcome.map(|value| rules.result(permit, value, &given));
        if let (Some((declared, sample)), Ok(made)) = (sample, &result)
            && let Ok(object) = made.arg().and_then(|it| it.object(permit))
        {
            rules.lists_result.store(
                sample.learn(declared, &object.most_derived(), rules.is_constructor),
                Ordering::Relaxed,
            );
            rules.is_sampled.store(true, Ordering::Relaxed);
            rules.lists_result.load(Ordering::Relaxed).then(|| made.mark_escaped());
        }
        let made = result.as_ref().ok().filter(|it| it.is_owner());
        let holder = this.or(made).and_then(Handle::present_life);
        for &(at, handle) in given.iter().filter(|it| it.0 > 0) {
            let custody = if has_run { rules.uses[at].custody } else { Custody::Unknown };
            let holder = if custody == Custody::Unknown {
                holder
            } else {
                this.or(made).and_then(Handle::life)
            };
            settle(handle, holder, custody);
            unlock(handle, &given, result.as_ref().ok());
        }
        result
    }

    /// Whether a temporary of this type has served its purpose once the call returns.
    fn is_consumed(&self, ty: Type) -> bool {
        let params = || self.plan().function().params.iter().filter(|it| decayed(it.ty) == ty);
        container::smart_target(ty).is_some()
            || (params().next().is_some()
                && !params().any(|it| matches!(it.ty.kind(), TypeKind::LvalueReference(_))))
    }
}

impl ForeignMemory for Temporary {}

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
            let life =
                Life::new(extent.start, extent.len() + 1, ty, Content::Guest(Rc::new(temporary)));
            Some(Handle::kept_by(permit, Arg::VOID, Some(life)))
        }
    };
    all.into_iter().filter_map(adopt).collect()
}

/// Applies what a smart pointer has done with an argument, and what class.cfg says of it.
pub(super) fn settle(given: &Handle, holder: Option<&Rc<Life>>, custody: Custody) {
    let is_taken = given.offer.is_taken.take() || custody == Custody::Takes;
    let Some(life) = given.present_life() else { return };
    if let Some(share) = given.offer.share.get().filter(|_| life.is_object.get()) {
        life.give_up(Content::Share(share.clone()));
    }
    let keeper = || holder.and_then(|it| it.keeper().or(Some(it.clone())));
    match custody {
        _ if is_taken => {
            note_new_owner(life.watch.address());
            keeper().inspect(|keeper| life.meet(keeper, Tie::Keeps));
        }
        Custody::Borrows | Custody::Keeps => match keeper() {
            Some(keeper) => keeper.meet(life, Tie::Keeps),
            None if custody == Custody::Keeps => std::mem::forget(given.clone()),
            None => {}
        },
        _ => {}
    }
}

/// Lets the front end resize a buffer again, unless something in the call has kept a pointer to it.
fn unlock(buffer: &Handle, given: CallHandles, result: Option<&Handle>) {
    let Some(life) = buffer.present_life().filter(|it| it.ty.is_none()) else { return };
    let Content::Guest(guest) = &*life.content.borrow() else { return };
    let holders = given.iter().map(|it| it.1).chain(result).filter_map(Handle::present_life);
    let keeps = |it: &Rc<Life>| {
        it.ty.is_some() && !it.is_gone() && garbage::points_to(it, life.region()) == Some(true)
    };
    if guest.is_locked() && !{ holders }.any(keeps) {
        guest.unlock();
    }
}
