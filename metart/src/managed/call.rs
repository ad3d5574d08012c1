//! Calls, with the lifetime rules applied to their arguments and their result.

use super::custody::{Holder, Recipient, Treatment};
use super::keeper::{Keeper, Tie};
use super::profile::{Profile, is_raw};
use super::results::Sources;
use super::{Handle, Operand, signs};
use crate::model::FunctionKind;
use crate::{Arg, ErrorKind, Form, Method, Plan, Result, Shape, Type, Value, container};
use smallvec::SmallVec;

/// Who may store the arguments of a call.
#[derive(Clone, Copy, PartialEq)]
enum Storer {
    Receiver,
    Result,
    /// The first argument, which a function of a C library takes in place of a receiver.
    FirstArgument,
    Library,
}

/// Who needs a text after the call.
#[derive(Clone, Copy, PartialEq)]
enum TextUser {
    Nobody,
    Storer,
    /// The storer, until it is given the next. A loop of `write(data, size)` must not keep them all.
    StorerForNow,
    Result,
}

/// How much of the rules a call needs. A front end may run a plan itself if that is little.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// None, if a result that is a C string or a reference to a number is read at once.
    Nothing,
    /// Only [`result_of`].
    Receiver,
    Rules,
}

/// All that the shapes of a call decide.
struct Rules {
    storer: Storer,
    recipient: Recipient,
    arguments: Vec<(Treatment, TextUser)>,
    /// The arguments that may come back pointing into the receiver, or into the others.
    filled: Vec<usize>,
    /// It is a member of a standard container that may free elements.
    resizes: bool,
    needs: Needs,
}

fn decayed(ty: Type) -> Type {
    ty.referent().map_or(ty, |it| it.ty)
}

/// The class of the object that a parameter or a result is, points to or refers to.
fn class_of(ty: Type) -> Option<(Type, bool)> {
    let target = ty.referent().or(ty.pointee()).or(container::smart_target(ty));
    let (ty, is_const) = target.map_or((ty, false), |it| (it.ty, it.is_const));
    ty.class().map(|_| (ty, is_const))
}

fn is_text_pointer(ty: Type) -> bool {
    ty.pointee().and_then(|it| it.ty.scalar()).is_some_and(container::is_character)
}

/// Whether a parameter that is given a text gets its address rather than a copy.
fn borrows_text(param: Type) -> bool {
    let param = decayed(param);
    param.pointee().is_some() || (param.is_trivial() && Profile::of(param).has_slot_for_text())
}

fn storer(plan: &Plan) -> (Storer, Option<Type>) {
    let (function, (this, args)) = (plan.function(), plan.shapes());
    let could_store = |holder: Type, among: &[Shape]| {
        among.iter().any(|it| {
            it.ty.is_class() && it.ty != holder && Profile::of(holder).has_slot_for(it.ty, false)
        })
    };
    let first = args.first().filter(|it| it.is_place() && plan.parameter(0).ty.class().is_none());
    let first = first.and_then(|_| class_of(plan.parameter(0).ty)).filter(|it| !it.1);
    match (first, class_of(function.result.ty)) {
        _ if function.kind == FunctionKind::Constructor => (Storer::Result, plan.method().scope()),
        _ if function.needs_object() => (Storer::Receiver, Some(this.ty)),
        (Some((first, _)), _) if could_store(first, &args[1..]) => {
            (Storer::FirstArgument, Some(first))
        }
        (_, Some((made, _)))
            if could_store(made, args) && function.result.ty.referent().is_none() =>
        {
            (Storer::Result, Some(made))
        }
        _ => (Storer::Library, None),
    }
}

impl Rules {
    #[inline]
    fn of(plan: &Plan) -> &Rules {
        plan.attachment(|| Rules::new(plan)).expect("only this module attaches to plans")
    }

    #[cold]
    fn new(plan: &Plan) -> Rules {
        let (function, (this, args)) = (plan.function(), plan.shapes());
        let (storer, holder) = storer(plan);
        let recipient =
            Recipient { holder, function: Some(function), is_new: storer == Storer::Result };
        let result = function.result.ty;
        let stores_text = !function.is_const
            && holder.map_or(signs::keeps(&function.name), |it| {
                Profile::of(it).has_slot_for_text()
                    || (recipient.is_new && Profile::of(it).is_opaque)
            });
        let returns_text = is_text_pointer(result)
            || (result.is_class() && Profile::of(result).has_slot_for_text());
        let raw_holder = holder.map(Profile::of);
        let raw_user =
            match raw_holder.filter(|it| !function.is_const && it.may_point_into(Type::VOID)) {
                None if result.is_class() && Profile::of(result).may_point_into(Type::VOID) => {
                    TextUser::Result
                }
                None => TextUser::Nobody,
                Some(_) if recipient.is_new || signs::refers(&function.name) => TextUser::Storer,
                Some(it) if !it.is_opaque && it.borrows_unseen && signs::keeps(&function.name) => {
                    TextUser::Storer
                }
                Some(_) => TextUser::StorerForNow,
            };
        let rule = |(index, &shape): (usize, &Shape)| {
            let param = plan.parameter(index);
            let user = match shape.is_text() && borrows_text(param.ty) {
                true if stores_text => TextUser::Storer,
                true if returns_text => TextUser::Result,
                true if param.ty.pointee().is_some_and(|it| is_raw(it.ty)) => raw_user,
                _ => TextUser::Nobody,
            };
            match (storer, index) {
                (Storer::FirstArgument, 0) if !signs::frees(&function.name) => {
                    (Treatment::Nothing, user)
                }
                _ => (recipient.treatment(param.ty, param.custody, shape), user),
            }
        };
        let arguments: Vec<_> = args.iter().enumerate().map(rule).collect();
        let has_others = storer == Storer::Receiver || recipient.is_new || args.len() > 1;
        let is_filled = |&index: &usize| {
            has_others && recipient.fills(plan.parameter(index).ty, args[index], arguments[index].0)
        };
        let filled: Vec<_> = (0..args.len()).filter(is_filled).collect();
        let is_access = ["operator[]", "set"].contains(&function.name.as_str());
        let resizes = storer == Storer::Receiver
            && this.ty.standard().is_some()
            && !function.is_const
            && !is_access;

        let is_untouched = |(index, shape): (usize, &Shape)| {
            let param = plan.parameter(index).ty;
            let may_be_adopted = shape.is_owned
                && !shape.ty.is_a(param.pointee().map_or(decayed(param), |it| it.ty));
            let (treatment, user) = arguments[index];
            treatment == Treatment::Nothing
                && matches!(user, TextUser::Nobody | TextUser::Result)
                && shape.form != Form::List
                && !may_be_adopted
        };
        let is_detached = function.kind == FunctionKind::Constructor
            || is_text_pointer(result) && !function.returns_owned
            || result.referent().is_some_and(|it| it.ty.storage_scalar().is_some())
            || (result.pointee().or(result.referent()).is_none()
                && container::smart_target(result).is_none()
                && !Profile::of(result).borrows());
        let has_sources = args.iter().zip(&arguments).any(|(shape, rule)| {
            shape.is_place() || shape.form == Form::Pointer || rule.1 != TextUser::Nobody
        });
        let needs = match !resizes && filled.is_empty() && args.iter().enumerate().all(is_untouched)
        {
            true if is_detached => Needs::Nothing,
            true if storer == Storer::Receiver && !has_sources => Needs::Receiver,
            _ => Needs::Rules,
        };
        Rules { storer, recipient, arguments, filled, resizes, needs }
    }
}

#[inline]
pub fn needs(plan: &Plan) -> Needs {
    Rules::of(plan).needs
}

/// The handle for what a method of `this` has returned, in a call that [`Needs::Receiver`].
pub fn result_of(this: &Handle, value: Value<'static>) -> Result<Handle> {
    Ok(Sources { this: Some((this, this.arg()?)), operands: &[] }.result(value))
}

/// The same for a pointer or a reference to an object, which it gives as its dynamic class.
///
/// # Safety
/// The pointer is valid.
#[inline]
pub unsafe fn object_of(this: &Handle, result: Arg) -> Result<Handle> {
    // SAFETY: passed on from the caller.
    let object = unsafe { Arg::place(result.ty(), result.address(), result.is_const()) };
    Ok(this.related(&this.arg()?, object.most_derived()))
}

/// Calls a method on `this`, or with none a constructor or a static or free function. `names` name
/// the last of the operands.
///
/// # Safety
/// As for [`Method::invoke`], less what the rules of this module see to.
pub unsafe fn call(
    method: Method,
    this: Option<&Handle>,
    operands: &[Operand],
    names: &[&str],
) -> Result<Handle> {
    let args: SmallVec<[Arg; 8]> = operands.iter().map(Operand::arg).collect();
    let plan = method.select(&this.map_or(Ok(Arg::VOID), Handle::arg)?, &args, names)?;
    // SAFETY: passed on from the caller.
    unsafe { call_selected(&plan, this, operands, &|run| run()) }
}

/// Like [`call`], with the plan that these very operands select. `around` runs what it is given
/// once: the library's code, which touches no handle.
///
/// # Safety
/// As for [`call`].
pub unsafe fn call_selected(
    plan: &Plan,
    this: Option<&Handle>,
    operands: &[Operand],
    around: &dyn Fn(&mut dyn FnMut()),
) -> Result<Handle> {
    let rules = Rules::of(plan);
    let receiver = this.map_or(Ok(Arg::VOID), Handle::arg)?;
    let this = this.filter(|_| rules.storer == Storer::Receiver);
    if rules.resizes {
        super::pin::check_unpinned(&receiver)?;
        super::anchor::note_removal(receiver.ty());
        if ["clear", "reset", "operator="].contains(&plan.function().name.as_str()) {
            super::watch::Doomed::condemn_contents(receiver);
        }
    }
    let mut first = None;
    if rules.storer == Storer::FirstArgument {
        operands[0].each_handle(&mut |handle, _| first = Some(handle.clone()));
    }
    let mut texts = None;
    let lend = |(operand, &(_, user)): (_, &(_, TextUser))| {
        let arg = Operand::arg(operand);
        let Some(text) = arg.literal_text().filter(|_| user != TextUser::Nobody) else {
            return arg;
        };
        let kept = match (user, rules.storer) {
            (TextUser::StorerForNow, _) if Operand::guest(operand).is_some() => return arg,
            (TextUser::Result, _) | (_, Storer::Result) => {
                texts.get_or_insert_with(Keeper::empty).intern(text)
            }
            _ => Holder(this.or(first.as_ref())).homes()[0].intern(text),
        };
        // SAFETY: the keeper outlives the call, and never moves or drops a text before its end.
        Arg::terminated_text(unsafe { &*kept })
    };
    let args: SmallVec<[Arg; 8]> = operands.iter().zip(&rules.arguments).map(lend).collect();

    let mut outcome = Ok(Value::VOID);
    // SAFETY: the caller vouches for the call, and the handle keeps what the result points into.
    around(&mut || outcome = unsafe { plan.invoke(&receiver, &args).map(|it| it.detach()) });

    let has_run = outcome.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::Exception);
    let sources = Sources { this: this.map(|it| (it, receiver)), operands };
    let is_constructor = plan.function().kind == FunctionKind::Constructor;
    let result = outcome
        .map(|value| if is_constructor { Handle::new(value) } else { sources.result(value) });
    let made = result.as_ref().ok().filter(|_| rules.storer == Storer::Result);
    let holder = Holder(this.or(first.as_ref()).or(made));
    for (index, (operand, &(treatment, user))) in operands.iter().zip(&rules.arguments).enumerate()
    {
        let param = plan.parameter(index);
        if let Some(guest) = operand.guest().filter(|_| has_run && user == TextUser::StorerForNow) {
            let object = if this.is_some() { receiver } else { args[0] };
            let slot = (object.address().addr(), std::ptr::from_ref(param).addr(), result.is_err());
            holder.homes()[0].host_latest(slot, Box::new(guest.clone()));
        }
        operand.each_handle(&mut |given, value| {
            let treatment = match operand.arg().form() {
                Form::List => rules.recipient.treatment(param.ty, param.custody, value.shape),
                _ => treatment,
            };
            let is_unmade = rules.storer == Storer::Result && made.is_none();
            let applies = has_run && (!is_unmade || treatment == Treatment::GiveUp);
            holder.receive(given, value, if applies { treatment } else { Treatment::Nothing });
        });
    }
    for &index in rules.filled.iter().filter(|_| has_run) {
        let this = sources.this.or(made.and_then(|it| Some((it, it.fixed()?))));
        let sources = Sources { this, operands };
        operands[index].each_handle(&mut |given, value| sources.tie_filled(given, value));
    }
    if let (Some(texts), Ok(result)) = (texts, &result) {
        result.keeper().inspect(|it| match result.is_owner() {
            true => it.hold(&texts, Tie::Uses),
            false => texts.hold(it, Tie::Uses),
        });
        if !result.is_owner() {
            result.set_keeper(texts);
        }
    }
    result
}
