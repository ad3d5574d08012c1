//! What a call shows the library, and who may be left pointing to it, as far as the types decide.

use super::life::{Life, Tie};
use super::parameters::decayed;
use super::profile::{Profile, has_destructor, may_point};
use super::{Handle, collector};
use crate::model::{Custody, FunctionKind, Param, Repr, TypeKind};
use crate::sync::{MaybeStatic, SideTable};
use crate::{CallPlan, Form, Live, Shape, Type, container};
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What the callee can do with one argument, or with its receiver.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    /// It gets the address.
    pub is_seen: bool,
    /// It gets a copy of the pointers in it.
    pub is_copied: bool,
    /// It can store pointers in it.
    pub is_holder: bool,
    /// It gets a pointer through which it could delete it.
    pub is_handed: bool,
    /// It is no receiver, so the callee may keep a pointer to what it owns in a variable.
    pub is_argument: bool,
    pub custody: Custody,
    pub bounds_result: bool,
}

/// An interface may stand for a class that no module describes, with any fields.
fn can_hold(ty: Type) -> bool {
    may_point(ty)
        || ty
            .class()
            .is_some_and(|it| it.is_abstract || (it.is_polymorphic && it.fields.is_empty()))
}

impl Use {
    /// For a value of this shape that is given for a parameter, or assigned to a field, of type `to`.
    pub fn of(to: Type, shape: Shape) -> Use {
        let wanted = decayed(to);
        let given = shape.pointed().map_or(shape.ty, |it| it.ty);
        let is_itself = shape.form != Form::List && (shape.ty.is_a(wanted) || given.is_a(wanted));
        let is_reference = to != wanted && is_itself;
        // Whatever is made from it may keep its address, or that of its elements.
        let is_converted = !is_itself && may_point(wanted);
        let written =
            to.referent().filter(|_| is_itself).or(wanted.pointee()).filter(|it| !it.is_const);
        let has_address = !matches!(shape.form, Form::Immediate | Form::Null);
        Use {
            is_seen: has_address && (is_reference || is_converted || wanted.pointee().is_some()),
            is_copied: has_address && may_point(wanted),
            is_holder: has_address && written.is_some() && (can_hold(given) || may_point(shape.ty)),
            is_handed: wanted.pointee().is_some_and(|it| !it.is_const) && given.is_class(),
            is_argument: true,
            ..Use::default()
        }
    }

    /// The life whose memory the callee may be left pointing into.
    #[inline(always)]
    pub fn lender(self, handle: &Handle, lend: impl FnOnce(&Rc<Life>)) {
        match handle.present_life() {
            Some(life) if self.is_seen && (life.is_object.get() || life.has_content()) => {
                lend(life)
            }
            None if has_destructor(handle.ty()) => {}
            _ if self.is_seen || self.is_copied => handle.keeper().as_ref().map_or((), lend),
            _ => {}
        }
    }

    /// Call it before the library gets `handle`.
    #[inline(always)]
    pub fn mark_escaped(self, handle: &Handle) {
        if self.is_seen
            && let Some(life) = handle.life()
        {
            life.mark_escaped();
            life.is_lent.set(life.is_lent.get() || self.is_argument);
            if self.is_handed && !life.is_handed.get() {
                life.hand_over();
            }
        }
    }

    /// Notes that `holder` may be left pointing to `handle`.
    #[inline(always)]
    pub fn lend(self, handle: &Handle, holder: &Rc<Life>) {
        let tie = if self.is_handed { Tie::GivenByPointer } else { Tie::Given };
        self.lender(handle, |life| match holder.is_object.get() {
            true => holder.meet(life, tie),
            false => holder.keeper().as_ref().unwrap_or(holder).meet(life, tie),
        });
    }
}

/// The handles among the receiver and the arguments of a call, each with its position. The receiver
/// is at 0, and a list may have several at one position.
pub type CallHandles<'a> = &'a [(usize, &'a Handle)];

/// All that the shapes of a call decide.
pub struct CallEffects {
    /// By position.
    pub(super) uses: Vec<Use>,
    /// By position: the callee may point into a temporary that is made for it.
    temporaries: Vec<bool>,
    pub(super) is_constructor: bool,
    /// The result is a pointer that owns its object.
    pub(super) adopts: bool,
    /// The result has pointers and no destructor, as an iterator has.
    pub(super) gives_view: bool,
    /// It may point, or be pointed to.
    ties_result: bool,
    /// Something is given to a holder.
    lends: bool,
    /// The result is a pointer or a reference, or may hold one.
    pub(super) result_points: bool,
    /// The callee may leave the address of its result in the receiver or an argument.
    pub(super) sees_result: bool,
    /// The class of the object that it makes, if that could list itself in the library's variables.
    pub(super) made: Option<Type>,
    /// It has been seen to do so, or not.
    pub(super) is_sampled: AtomicBool,
    pub(super) lists_result: AtomicBool,
    /// It is a member of a standard container that may free elements.
    pub(super) resizes: bool,
}

/// Whether the callee gets the address of a temporary that is made from this argument.
fn is_temporary(param: &Param<Live>, shape: Shape, is_native: bool) -> bool {
    let wanted = decayed(param.ty);
    let object =
        shape.pointed().map(|it| it.ty).into_iter().chain(shape.is_place().then_some(shape.ty));
    match (param.ty.kind(), wanted.pointee()) {
        _ if { object }.any(|it| it.is_a(wanted)) || container::smart_target(wanted).is_some() => {
            false
        }
        (_, Some(to)) if shape.form == Form::TerminatedText => is_native || to.ty.size() > 1,
        (_, Some(_)) => matches!(shape.form, Form::Text | Form::List),
        (TypeKind::LvalueReference(_), _) => true,
        _ => may_point(wanted),
    }
}

impl CallEffects {
    #[inline]
    pub fn of(plan: &CallPlan) -> MaybeStatic<CallEffects> {
        static EFFECTS: SideTable<OnceLock<Box<CallEffects>>> = SideTable::new();
        let new = || Box::new(CallEffects::new(plan));
        match plan.index() {
            Some(index) => MaybeStatic::Static(EFFECTS.at(index).get_or_init(new)),
            None => MaybeStatic::Owned(new()),
        }
    }

    #[cold]
    fn new(plan: &CallPlan) -> CallEffects {
        let (function, (this, args)) = (plan.function(), plan.shapes());
        let (is_constructor, result) =
            (function.kind == FunctionKind::Constructor, function.result.ty);
        let receiver =
            this.pointed().filter(|_| this.form == Form::Pointer).map_or(this.ty, |it| it.ty);
        let is_copy = is_constructor
            && matches!(&function.params[..], [only] if only.ty.referent().is_some_and(|it| it.ty == result) && function.is_implicit);
        let argument = |(index, &shape): (usize, &Shape)| {
            let param = plan.parameter(index);
            let found = Use::of(if is_copy { result } else { param.ty }, shape);
            let is_handed = found.is_handed && param.custody != Custody::Borrows;
            let is_seen = found.is_seen || param.bounds_result || param.custody != Custody::Unknown;
            Use {
                custody: param.custody,
                bounds_result: param.bounds_result,
                is_handed,
                is_seen,
                ..found
            }
        };
        let mut uses = vec![Use::default()];
        uses.extend(args.iter().enumerate().map(argument));
        let is_detached = result.referent().is_some_and(|it| it.ty.storage_scalar().is_some())
            || result.pointee().and_then(|it| it.ty.scalar()).is_some_and(|it| it.is_character());
        let result_points = may_point(result);
        if function.needs_object() {
            // A mere value that is only read is none the worse for it.
            let is_read =
                function.is_const && receiver.is_trivial() && !uses.iter().any(|it| it.is_holder);
            let is_read =
                is_read && !(result_points && has_destructor(result)) && !function.bounds_result;
            let is_holder = can_hold(receiver);
            uses[0] = Use {
                is_seen: !is_read,
                is_copied: true,
                is_holder,
                bounds_result: function.bounds_result,
                ..Use::default()
            };
        }
        let has_holder = uses.iter().any(|it| it.is_holder);
        // Arithmetic on values, which has nowhere to keep them.
        let computes =
            result.is_class() || result.scalar().is_some_and(|it| it.repr() == Repr::Float);
        let is_arithmetic = computes && !result_points && !has_holder && !has_destructor(result);
        for (it, shape) in uses[1..].iter_mut().zip(args).filter(|_| is_arithmetic) {
            it.is_seen &= it.is_handed
                || it.custody != Custody::Unknown
                || !shape.ty.is_trivial()
                || !shape.is_place();
        }
        let types = [receiver].into_iter().chain(args.iter().map(|it| it.ty));
        let stores =
            uses[1..].iter().any(|it| it.is_holder) || (uses[0].is_holder && !function.is_const);
        let may_keep = stores
            || result_points
            || (!function.needs_object() && !is_constructor && !is_arithmetic);
        let temporary = |(index, &shape): (usize, &Shape)| {
            let (param, wanted) = (plan.parameter(index), decayed(plan.parameter(index).ty));
            let has_slot = || {
                types
                    .clone()
                    .chain([result])
                    .any(|it| it.is_class() && Profile::of(it).targets.contains(&wanted))
            };
            may_keep
                && is_temporary(param, shape, function.is_implicit)
                && (wanted.storage_scalar().is_none() || has_slot())
        };
        let owned =
            container::smart_target(result).or(result.pointee().filter(|_| function.returns_owned));
        let made = Some(owned.map_or(result, |it| it.ty)).filter(|&it| {
            it.class().is_some()
                && if is_constructor {
                    !(function.is_implicit && it.is_trivial())
                } else {
                    has_destructor(it)
                }
        });
        let has_own_address = is_constructor || owned.is_some() || has_destructor(result);
        let temporaries: Vec<_> =
            [false].into_iter().chain(args.iter().enumerate().map(temporary)).collect();
        let has_temporaries = temporaries.contains(&true);
        let has_sources = uses.iter().any(|it| it.is_seen || it.is_copied) || has_temporaries;
        let result_points = result_points && (!is_detached || function.returns_owned);
        let sees_result = has_own_address
            && uses.iter().zip(types).any(|(it, ty)| it.is_seen && ty.is_class() && can_hold(ty));
        CallEffects {
            ties_result: (result_points && (has_sources || !is_constructor))
                || sees_result
                || uses.iter().any(|it| it.bounds_result),
            temporaries,
            adopts: owned.is_some(),
            gives_view: result_points
                && !is_constructor
                && owned.is_none()
                && !has_destructor(result)
                && !uses.iter().any(|it| it.bounds_result),
            is_constructor,
            lends: has_holder
                && (has_temporaries
                    || uses.iter().filter(|it| it.is_seen || it.is_copied).count() > 1),
            result_points,
            sees_result,
            is_sampled: AtomicBool::new(made.is_none()),
            lists_result: AtomicBool::new(false),
            made,
            resizes: function.needs_object() && this.ty.standard().is_some() && !function.is_const,
            uses,
        }
    }

    /// Whether a front end may make the call itself, between [`CallEffects::before_call`] and [`CallEffects::result`].
    pub fn allows_direct_call(&self) -> bool {
        !self.resizes && self.uses.iter().all(|it| it.custody == Custody::Unknown)
    }

    /// Whether [`CallEffects::before_call`] does no more than [`Handle::mark_escaped`] the receiver, if so much.
    pub fn ignores_arguments(&self) -> bool {
        !self.lends && !self.uses[1..].iter().any(|it| it.is_seen)
    }

    /// Whether the callee gets the address of what is at this position, which then needs a handle.
    pub fn escapes(&self, position: usize) -> bool {
        self.uses[position].is_seen
    }

    /// Whether a temporary at this position needs a handle too.
    pub fn keeps_temporary(&self, position: usize) -> bool {
        self.temporaries[position]
    }

    /// Whether [`Handle::new`] will do for the result, if a C string or a number in it is read at once.
    #[inline]
    pub fn ignores_result(&self) -> bool {
        !self.ties_result && !self.lists_result.load(Ordering::Relaxed)
    }

    /// Notes what the library is about to get.
    #[inline(always)]
    pub fn before_call(&self, given: CallHandles) {
        given.iter().for_each(|&(at, handle)| self.use_at(at).mark_escaped(handle));
        if self.lends {
            self.lend(given, given);
        }
    }

    #[inline(always)]
    pub(super) fn use_at(&self, position: usize) -> Use {
        Use {
            is_seen: self.uses[position].is_seen | self.temporaries[position],
            ..self.uses[position]
        }
    }

    #[inline(always)]
    pub(super) fn lend(&self, holders: CallHandles, given: CallHandles) {
        for &(position, holder) in holders.iter().filter(|it| self.uses[it.0].is_holder) {
            let Some(holder) = holder.life() else { continue };
            for &(at, handle) in given.iter().filter(|it| it.0 != position) {
                self.use_at(at).lend(handle, holder);
            }
        }
    }

    /// What to compare the library's variables with after the call, the first time that it is made.
    pub(super) fn sample(&self) -> Option<(Type, collector::Sample)> {
        let made = self.made.filter(|_| !self.is_sampled.load(Ordering::Relaxed))?;
        let is_settled =
            !self.is_constructor && collector::registrations(made) == Some(0) && self.sees_result;
        (!is_settled).then(|| (made, collector::Sample::take()))
    }
}

impl Handle {
    /// Notes that the library is about to get its address.
    #[inline(always)]
    pub fn mark_escaped(&self) {
        self.life().inspect(|it| it.mark_escaped());
    }
}
