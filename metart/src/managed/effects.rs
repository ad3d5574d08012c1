//! [`CallEffects`]: which addresses a call gives the library, and what may be left pointing to them.
//!
//! Invariant: it depends on the types of the call alone, so it is worked out once for each plan.

use super::Handle;
use super::classify::{has_destructor, may_point};
use super::gc::{Link, Tracked};
use crate::layout::Pointers;
use crate::model::{Custody, Function, FunctionKind, Param, Repr, TypeKind};
use crate::standard::Adapter;
use crate::sync::{MaybeStatic, SideTable};
use crate::{CallPlan, Form, Live, Shape, Type, container};
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What the callee can do with one argument, or with its receiver.
#[derive(Clone, Copy, Default)]
pub(super) struct ArgEffects {
    /// It gets the address.
    pub escapes: bool,
    /// It gets a copy of the pointers in it.
    pub is_copied: bool,
    /// It can store pointers in it.
    pub is_holder: bool,
    /// It gets a pointer through which it could delete it.
    pub is_deletable: bool,
    /// It is no receiver, so the callee may keep a pointer to what it owns in a variable.
    pub is_argument: bool,
    /// It may keep a pointer into a temporary that is made from it.
    pub keeps_temporary: bool,
    pub custody: Custody,
    /// A rule or an attribute says that it must outlive the result.
    pub bounds_result: bool,
}

/// An interface may stand for a class that no module describes, with any fields.
fn can_hold_pointers(ty: Type) -> bool {
    let class = ty.class();
    may_point(ty)
        || class.is_some_and(|it| it.is_abstract || (it.is_polymorphic && it.fields.is_empty()))
}

impl ArgEffects {
    /// For a value of this shape that is passed to a parameter, or assigned to a field, of type `to`.
    pub fn of(to: Type, shape: Shape) -> ArgEffects {
        let wanted = to.without_reference();
        let given = shape.pointed().map_or(shape.ty, |it| it.ty);
        let is_itself = shape.form != Form::List && (shape.ty.is_a(wanted) || given.is_a(wanted));
        // Whatever it is converted to may keep its address, or that of its elements.
        let gives_address = if is_itself { to != wanted } else { may_point(wanted) };
        let target = to.referent().filter(|_| is_itself).or(wanted.pointee());
        let has_address = !matches!(shape.form, Form::Immediate | Form::Null);
        let is_writable = has_address && target.is_some_and(|it| !it.is_const);
        ArgEffects {
            escapes: has_address && (gives_address || wanted.pointee().is_some()),
            is_copied: has_address && may_point(wanted),
            is_holder: is_writable && (can_hold_pointers(given) || may_point(shape.ty)),
            is_deletable: wanted.pointee().is_some_and(|it| !it.is_const) && given.is_class(),
            is_argument: true,
            ..ArgEffects::default()
        }
    }

    #[inline(always)]
    pub fn may_escape(&self) -> bool {
        self.escapes | self.keeps_temporary
    }

    /// Links `holder` to the record whose memory the callee may be left pointing into.
    #[inline(always)]
    pub fn link(&self, holder: &Rc<Tracked>, handle: &Handle, link: Link) {
        match handle.tracked() {
            Some(it) if self.may_escape() && (it.has_object.get() || it.has_content()) => {
                holder.link_to(it, link);
            }
            None if has_destructor(handle.ty()) => {}
            _ if self.may_escape() || self.is_copied => {
                handle.memory_owner().inspect(|owner| holder.link_to(owner, link));
            }
            _ => {}
        }
    }

    /// Call it before the library gets `handle`.
    #[inline(always)]
    fn mark_escaped(&self, handle: &Handle) {
        if self.may_escape()
            && let Some(tracked) = handle.track()
        {
            tracked.mark_escaped();
            tracked.is_lent.set(tracked.is_lent.get() || self.is_argument);
            if self.is_deletable && !tracked.was_passed_by_pointer.get() {
                tracked.mark_passed_by_pointer();
            }
        }
    }

    /// Notes that `holder`, or whatever owns its memory, may be left pointing to `handle`.
    #[inline(always)]
    fn lend(&self, handle: &Handle, holder: &Rc<Tracked>) {
        let link = if self.is_deletable { Link::ReceivedPointer } else { Link::Received };
        let owner = if holder.has_object.get() { None } else { holder.memory_owner() };
        self.link(owner.as_ref().unwrap_or(holder), handle, link);
    }

    /// Notes that `handle` is about to be stored in `holder`, or with none in a static variable.
    pub fn store(&self, handle: &Handle, holder: Option<&Rc<Tracked>>) {
        self.mark_escaped(handle);
        holder.inspect(|holder| self.lend(handle, holder));
    }
}

/// The handles among the receiver and the arguments of a call, each with its position. The receiver
/// is at 0, and a list may have several at one position.
pub type CallHandles<'a> = &'a [(usize, &'a Handle)];

pub struct CallEffects {
    /// By position, the receiver first.
    pub(super) args: Vec<ArgEffects>,
    /// One of them may be left pointing to another.
    links_arguments: bool,
    /// The result may point to one of them, or be pointed to.
    links_result: bool,
    /// The result is a pointer that owns its object.
    pub(super) result_owns: bool,
    /// The result has pointers and no destructor, as an iterator has.
    pub(super) result_is_view: bool,
    /// The result is a pointer or a reference to an object, or may hold one.
    pub(super) result_points: bool,
    /// The callee may leave the address of its result in the receiver or an argument.
    pub(super) result_escapes: bool,
    /// The class of the object that it makes, if that could list itself in the library's variables.
    pub(super) new_class: Option<Type>,
    /// The first call has shown whether the variables keep its result.
    pub(super) is_sampled: AtomicBool,
    pub(super) variables_keep_result: AtomicBool,
    /// It is a method of a standard container or an array class that may free or move elements.
    pub(super) resizes: bool,
}

/// Whether the callee gets the address of a temporary that is made from this argument.
fn needs_temporary(param: &Param<Live>, shape: Shape, is_native: bool) -> bool {
    let wanted = param.ty.without_reference();
    let is_itself = shape.pointed().is_some_and(|it| it.ty.is_a(wanted))
        || (shape.is_place() && shape.ty.is_a(wanted));
    match (param.ty.kind(), wanted.pointee()) {
        _ if is_itself || container::smart_target(wanted).is_some() => false,
        (_, Some(to)) if shape.form == Form::TerminatedText => is_native || to.ty.size() > 1,
        (_, Some(_)) => matches!(shape.form, Form::Text | Form::List),
        (TypeKind::LvalueReference(_), _) => true,
        _ => may_point(wanted),
    }
}

/// Whether it is a method of a standard container or an array class that can free or move elements.
/// One that returns an element cannot, and bits have no address. Nor can an array's method that gives
/// a part of it, or that takes nothing but elements and so learns no other size.
fn resizes(function: &Function<Live>, container: Type) -> bool {
    let writes = function.needs_object() && !function.is_const && !function.bounds_result;
    match container.array_class().and_then(Type::array_adapter).filter(|_| writes) {
        Some(array) => {
            let is_element = |ty: Type| array.elements.contains(&ty.without_reference());
            let gives_part =
                is_element(function.result.ty) || function.result.ty.array_class().is_some();
            !(gives_part || function.params.iter().all(|it| is_element(it.ty)))
        }
        None => writes && container.adapter().is_some_and(|it| !matches!(it, Adapter::Bits(_))),
    }
}

/// The effects on the receiver, whose class is `receiver`, and on each argument.
fn arg_effects(plan: &CallPlan, receiver: Type) -> Vec<ArgEffects> {
    let (function, (_, shapes)) = (plan.function(), plan.shapes());
    let (result, is_constructor) = (function.result.ty, function.kind == FunctionKind::Constructor);
    let is_implicit_copy = is_constructor
        && function.is_implicit
        && matches!(&function.params[..], [it] if it.ty.referent().is_some_and(|it| it.ty == result));
    let mut args = vec![ArgEffects::default()];
    for (index, &shape) in shapes.iter().enumerate() {
        let &Param { ty, custody, bounds_result, .. } = plan.parameter(index);
        let mut arg = ArgEffects::of(if is_implicit_copy { result } else { ty }, shape);
        arg.escapes |= bounds_result || custody != Custody::Unknown;
        arg.is_deletable &= custody != Custody::Borrows;
        args.push(ArgEffects { custody, bounds_result, ..arg });
    }
    let stores_in_argument = args.iter().any(|it| it.is_holder);
    if function.needs_object() {
        // A const method of a trivial class has nowhere to keep `this`, but in its result.
        let may_keep_this = (may_point(result) && has_destructor(result)) || function.bounds_result;
        let only_reads = function.is_const && receiver.is_trivial() && !stores_in_argument;
        args[0].escapes = may_keep_this || !only_reads;
        (args[0].is_copied, args[0].is_holder) = (true, can_hold_pointers(receiver));
        args[0].bounds_result = function.bounds_result;
    }
    // Arithmetic on values, such as a dot product, has nowhere to keep its operands.
    let is_arithmetic = !stores_in_argument
        && !args[0].is_holder
        && (result.is_class() || result.scalar().is_some_and(|it| it.repr() == Repr::Float))
        && !may_point(result)
        && !has_destructor(result);
    let may_keep = stores_in_argument
        || (args[0].is_holder && !function.is_const)
        || may_point(result)
        || (!function.needs_object() && !is_constructor && !is_arithmetic);
    let classes =
        shapes.iter().map(|it| it.ty).chain([receiver, result]).filter(|it| it.is_class());
    for (index, (arg, &shape)) in args[1..].iter_mut().zip(shapes).enumerate() {
        let (param, wanted) = (plan.parameter(index), plan.parameter(index).ty.without_reference());
        if is_arithmetic && shape.is_place() && shape.ty.is_trivial() {
            arg.escapes &= arg.is_deletable || arg.custody != Custody::Unknown;
        }
        // A temporary number is kept only if some class has a pointer of that very type.
        let has_field = || classes.clone().any(|it| Pointers::of(it).targets.contains(&wanted));
        arg.keeps_temporary = may_keep
            && needs_temporary(param, shape, function.is_implicit)
            && (wanted.storage_scalar().is_none() || has_field());
        // A `std::function` keeps its own callable. A function pointer may be stored anywhere.
        arg.keeps_temporary |= shape.ty.arity().is_some() && wanted.def().callback.is_none();
    }
    args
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
        let (function, (this, shapes)) = (plan.function(), plan.shapes());
        let (result, is_constructor) =
            (function.result.ty, function.kind == FunctionKind::Constructor);
        let receiver =
            this.pointed().filter(|_| this.form == Form::Pointer).map_or(this.ty, |it| it.ty);
        let args = arg_effects(plan, receiver);
        let any = |test: fn(&ArgEffects) -> bool| args.iter().any(test);
        let sources = args.iter().filter(|it| it.escapes || it.is_copied).count();
        let (has_temporaries, is_bounded) =
            (any(|it| it.keeps_temporary), any(|it| it.bounds_result));

        let owned =
            container::smart_target(result).or(result.pointee().filter(|_| function.returns_owned));
        // The front end reads a number or a C string at once, and keeps no pointer to it.
        let is_read_at_once = result.referent().is_some_and(|it| it.ty.storage_scalar().is_some())
            || result.pointee().is_some_and(|it| it.ty.is_character());
        let result_points = may_point(result) && (!is_read_at_once || function.returns_owned);
        let has_identity = is_constructor || owned.is_some() || has_destructor(result);
        let types = [receiver].into_iter().chain(shapes.iter().map(|it| it.ty));
        let result_escapes = has_identity
            && args
                .iter()
                .zip(types)
                .any(|(it, ty)| it.escapes && ty.is_class() && can_hold_pointers(ty));
        let runs_code = |ty: Type| match is_constructor {
            true => !(function.is_implicit && ty.is_trivial()),
            false => has_destructor(ty),
        };
        let made = owned.map_or(result, |it| it.ty);
        CallEffects {
            links_arguments: any(|it| it.is_holder) && (has_temporaries || sources > 1),
            links_result: (result_points && (sources > 0 || has_temporaries || !is_constructor))
                || result_escapes
                || is_bounded,
            result_owns: owned.is_some(),
            result_is_view: result_points && !has_identity && !is_bounded,
            result_points,
            result_escapes,
            new_class: (made.class().is_some() && runs_code(made)).then_some(made),
            is_sampled: AtomicBool::new(false),
            variables_keep_result: AtomicBool::new(false),
            resizes: resizes(function, this.ty),
            args,
        }
    }

    /// Whether a front end may make the call itself, between [`CallEffects::before_call`] and
    /// [`CallEffects::result`].
    pub fn allows_cached_call(&self) -> bool {
        !self.resizes && self.args.iter().all(|it| it.custody == Custody::Unknown)
    }

    /// Whether [`CallEffects::before_call`] does no more than mark the receiver as escaped.
    pub fn ignores_arguments(&self) -> bool {
        !self.links_arguments && !self.args[1..].iter().any(|it| it.escapes)
    }

    /// Whether the callee gets the address of what is at this position, which then needs a handle.
    pub fn escapes(&self, position: usize) -> bool {
        self.args[position].escapes
    }

    /// Whether a temporary at this position needs a handle too.
    pub fn keeps_temporary(&self, position: usize) -> bool {
        self.args[position].keeps_temporary
    }

    /// Whether [`Handle::new`] will do for the result, if a C string or a number in it is read at once.
    #[inline]
    pub fn ignores_result(&self) -> bool {
        !self.links_result && !self.variables_keep_result.load(Ordering::Relaxed)
    }

    /// Notes what the library is about to get.
    #[inline(always)]
    pub fn before_call(&self, handles: CallHandles) {
        handles.iter().for_each(|&(at, handle)| self.args[at].mark_escaped(handle));
        if !self.links_arguments {
            return;
        }
        for &(position, holder) in handles.iter().filter(|it| self.args[it.0].is_holder) {
            let Some(holder) = holder.track() else { continue };
            for &(at, handle) in handles.iter().filter(|it| it.0 != position) {
                self.args[at].lend(handle, holder);
            }
        }
    }
}
