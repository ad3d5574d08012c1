//! Which lifetime rules a call needs, as far as the shapes of its arguments decide.

use super::custody::{Recipient, Retention, Treatment};
use super::parameters::decayed;
use super::profile::{Profile, is_raw};
use super::signs;
use crate::model::{Function, FunctionKind};
use crate::{Form, Live, Plan, Shape, Type, container};

/// Who may store the arguments of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storer {
    Receiver,
    Result,
    /// The first argument, which a function of a C library takes in place of a receiver.
    FirstArgument,
    Library,
}

/// Who needs a text after the call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextUser {
    Nobody,
    Storer,
    /// The storer, for as long as [`super::loans`] sees fit.
    Borrower,
    Result,
}

/// How much of the rules a call needs. A front end may run a plan itself if that is little.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// None, if a result that is a C string or a reference to a number is read at once.
    Nothing,
    /// Only [`super::Handle::result`].
    Receiver,
    Rules,
}

/// What becomes of one argument.
pub(super) struct Rule {
    pub treatment: Treatment,
    pub text_user: TextUser,
    pub retention: Retention,
    /// The callee may point into the temporary that it becomes, which must so outlive the call.
    pub needs_storage: bool,
}

/// All that the shapes of a call decide.
pub(super) struct Rules {
    pub storer: Storer,
    pub recipient: Recipient,
    pub arguments: Vec<Rule>,
    /// The arguments that may come back pointing into the receiver, or into the others.
    pub filled: Vec<usize>,
    /// It is a member of a standard container that may free elements.
    pub resizes: bool,
    /// What is kept depends on where the storer's pointers lead afterwards.
    pub watches_pointers: bool,
    /// Only the result needs any rule.
    pub leaves_arguments: bool,
    needs: Needs,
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

/// Who needs a text that is given for `param`.
fn text_user(recipient: Recipient, function: &Function<Live>, param: Type) -> TextUser {
    let (holder, result) = (recipient.holder.map(Profile::of), function.result.ty);
    let made = result.is_class().then(|| Profile::of(result));
    let stores_text = !function.is_const
        && holder.map_or(signs::keeps(&function.name), |it| {
            it.has_slot_for_text() || (recipient.is_new && it.is_opaque)
        });
    match holder.filter(|it| !function.is_const && it.may_point_into(Type::VOID)) {
        _ if !borrows_text(param) => TextUser::Nobody,
        _ if stores_text => TextUser::Storer,
        _ if is_text_pointer(result) || made.is_some_and(Profile::has_slot_for_text) => {
            TextUser::Result
        }
        _ if !param.pointee().is_some_and(|it| is_raw(it.ty)) => TextUser::Nobody,
        None if made.is_some_and(|it| it.may_point_into(Type::VOID)) => TextUser::Result,
        None => TextUser::Nobody,
        Some(_) if recipient.is_new || signs::refers(&function.name) => TextUser::Storer,
        Some(_) => TextUser::Borrower,
    }
}

/// Whether a result of this type can point nowhere.
fn is_self_contained(result: Type) -> bool {
    result.pointee().or(result.referent()).is_none()
        && container::smart_target(result).is_none()
        && !Profile::of(result).borrows()
}

impl Rule {
    fn new(plan: &Plan, index: usize, storer: Storer, recipient: Recipient) -> Rule {
        let (function, shape, param) =
            (plan.function(), plan.shapes().1[index], plan.parameter(index));
        let is_holder = (storer, index) == (Storer::FirstArgument, 0);
        let treatment = match is_holder && !signs::frees(&function.name) {
            true => Treatment::Nothing,
            false => recipient.treatment(param.ty, param.custody, shape),
        };
        let text_user = match shape.is_text() {
            true => text_user(recipient, function, param.ty),
            false => TextUser::Nobody,
        };
        let object =
            shape.pointed().map(|it| it.ty).into_iter().chain(shape.is_place().then_some(shape.ty));
        let is_temporary = !{ object }.any(|it| it.is_a(decayed(param.ty)));
        // The runtime itself sees to a temporary that a new object, or another result, points into.
        let result = function.result.ty;
        let returns_holder =
            result.referent().zip(recipient.holder).is_some_and(|it| it.1.is_a(it.0.ty));
        let can_store = !recipient.is_new
            && text_user == TextUser::Nobody
            && !shape.is_owned
            && (is_self_contained(result) || returns_holder);
        let retention = match is_holder || (is_temporary && !can_store) {
            true => Retention::Never,
            false => recipient.retention(param.ty),
        };
        let needs_storage = is_temporary && retention != Retention::Never;
        Rule { treatment, text_user, retention, needs_storage }
    }

    /// Whether the call cannot change who keeps an argument of this shape, given for `param`.
    fn leaves(&self, shape: &Shape, param: Type) -> bool {
        let may_be_adopted =
            shape.is_owned && !shape.ty.is_a(param.pointee().map_or(decayed(param), |it| it.ty));
        self.treatment == Treatment::Nothing
            && self.retention == Retention::Never
            && matches!(self.text_user, TextUser::Nobody | TextUser::Result)
            && shape.form != Form::List
            && !may_be_adopted
    }
}

impl Rules {
    #[inline]
    pub fn of(plan: &Plan) -> &Rules {
        plan.attachment(|| Rules::new(plan)).expect("only this module attaches to plans")
    }

    #[cold]
    fn new(plan: &Plan) -> Rules {
        let (function, (this, args)) = (plan.function(), plan.shapes());
        let (storer, holder) = storer(plan);
        let recipient =
            Recipient { holder, function: Some(function), is_new: storer == Storer::Result };
        let arguments: Vec<_> =
            (0..args.len()).map(|index| Rule::new(plan, index, storer, recipient)).collect();
        let has_others = storer == Storer::Receiver || recipient.is_new || args.len() > 1;
        let is_filled = |&index: &usize| {
            let treatment = arguments[index].treatment;
            has_others && recipient.fills(plan.parameter(index).ty, args[index], treatment)
        };
        let filled: Vec<_> = (0..args.len()).filter(is_filled).collect();
        let resizes = storer == Storer::Receiver
            && this.ty.standard().is_some()
            && !function.is_const
            && !["operator[]", "set"].contains(&function.name.as_str());

        let is_left =
            |index: usize| arguments[index].leaves(&args[index], plan.parameter(index).ty);
        let is_simple = !resizes && filled.is_empty() && (0..args.len()).all(is_left);
        let result = function.result.ty;
        let is_detached = function.kind == FunctionKind::Constructor
            || is_text_pointer(result) && !function.returns_owned
            || result.referent().is_some_and(|it| it.ty.storage_scalar().is_some())
            || is_self_contained(result);
        let has_texts = arguments.iter().any(|it| it.text_user != TextUser::Nobody);
        let has_sources =
            has_texts || args.iter().any(|it| it.is_place() || it.form == Form::Pointer);
        let needs = match is_simple {
            true if is_detached => Needs::Nothing,
            true if storer == Storer::Receiver && !has_sources => Needs::Receiver,
            _ => Needs::Rules,
        };
        let watches_pointers = arguments.iter().any(|it| it.retention != Retention::Never);
        let leaves_arguments = is_simple && !has_texts;
        Rules {
            storer,
            recipient,
            arguments,
            filled,
            resizes,
            watches_pointers,
            leaves_arguments,
            needs,
        }
    }
}

#[inline]
pub fn needs(plan: &Plan) -> Needs {
    Rules::of(plan).needs
}
