//! [`Plan`]: all that is decided about a call before it runs.

use super::choose::{Call, Viable};
use super::convert::Condition;
use super::rank::Steps;
use super::{Candidate, Method, Native, Step, arithmetic, explain};
use crate::error::error;
use crate::literals::pooled;
use crate::model::{Callable, Constant, Custody, Function, FunctionKind, Param, Scalar, TypeKind};
use crate::{Arg, Entry, Error, Form, Live, Number, Result, Shape, Type};
use std::any::Any;
use std::sync::OnceLock;

/// Where one parameter's value comes from.
pub(super) enum Source {
    Argument {
        index: usize,
        steps: Steps,
        is_given_away: bool,
    },
    /// A default argument, as an [`Arg`]'s payload.
    Constant([usize; 2]),
    Absent,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Entry(Entry),
    Native(Native),
}

/// What becomes of the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    /// Nothing, a number, a pointer or a reference: it lands in an [`Arg`] as it is.
    Word,
    /// A const reference to a number, which may be one of the call's own arguments.
    Copied,
    /// A pointer that the caller deletes.
    Owned,
    Object,
}

/// A call that needs no conversion and whose result fits an [`Arg`]: a caller may run the entry
/// itself, on the addresses of its arguments.
#[derive(Clone, Copy)]
pub struct Shortcut {
    pub entry: Entry,
    /// From the receiver's address to `this`.
    pub this_offset: usize,
    pub result: Shape,
    /// The entry constructs the result, for which the caller finds room.
    pub makes_object: bool,
    /// The entry's target is the pointer to the member function itself.
    pub is_member_pointer: bool,
    /// How many bytes of a payload the entry writes.
    pub(super) result_size: usize,
}

/// The overload that arguments of certain shapes pick, and the way from them to its parameters.
pub struct Plan {
    this: Shape,
    args: Box<[Shape]>,
    names: Box<[String]>,
    pub(super) conditions: Box<[Condition]>,
    pub(super) shortcut: Option<Shortcut>,
    method: Method,
    pub(super) function: &'static Function<Live>,
    parameters: Vec<usize>,
    pub(super) target: Target,
    pub(super) receiver: Steps,
    pub(super) sources: Vec<Source>,
    pub(super) returns: Returns,
    pub(super) result: Shape,
    attachment: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// A plan that is kept for later calls or, if it rests on the items of a list, made for this one.
pub enum Selected {
    Kept(&'static Plan),
    Fresh(Box<Plan>),
}

impl std::ops::Deref for Selected {
    type Target = Plan;

    #[inline(always)]
    fn deref(&self) -> &Plan {
        match self {
            Selected::Kept(plan) => plan,
            Selected::Fresh(plan) => plan,
        }
    }
}

/// The shape of a call's result, given its declared type.
pub(super) fn result_shape(ty: Type) -> Shape {
    match ty.kind() {
        TypeKind::Void => Arg::VOID.shape,
        TypeKind::Scalar(Scalar::Nullptr) => Arg::NULL.shape,
        TypeKind::Scalar(_) | TypeKind::Enum(_) => Shape::new(ty, Form::Immediate, false),
        TypeKind::Pointer(to) => Shape::new(to.ty, Form::Pointer, to.is_const),
        TypeKind::LvalueReference(to) => Shape::new(to.ty, Form::Lvalue, to.is_const),
        TypeKind::RvalueReference(to) => Shape::new(to.ty, Form::Rvalue, to.is_const),
        _ => Shape::new(ty, Form::Lvalue, false),
    }
}

fn returns(function: &Function<Live>, result: Shape) -> Returns {
    match result.form {
        Form::Pointer if function.returns_owned => Returns::Owned,
        _ if !result.is_place() => Returns::Word,
        _ if function.result.ty.referent().is_none() => Returns::Object,
        _ if result.is_const && result.ty.storage_scalar().is_some() => Returns::Copied,
        _ => Returns::Word,
    }
}

fn constant(param: &Param<Live>) -> Option<[usize; 2]> {
    let number = |number: Number| match param.ty.storage_scalar() {
        Some(scalar) if scalar != Scalar::Nullptr => number.to_bits_rounding(scalar),
        _ => number.to_integer().map(|address| address as u128),
    };
    let bits = match param.default.as_ref()?.constant.as_ref()? {
        Constant::Null => 0,
        Constant::Text(text) => pooled(text.as_bytes()).as_ptr().expose_provenance() as u128,
        Constant::Integer(value) => number(Number::Integer(*value))?,
        Constant::Float(value) => number(Number::Float(*value))?,
    };
    Some([bits as usize, (bits >> 64) as usize])
}

/// The entry that can run a call in which these parameters are given, and how many it takes.
pub(super) fn entry_for(
    method: Method,
    function: &Function<Live>,
    callable: &Callable<Live>,
    given: &[usize],
) -> Result<(usize, Entry)> {
    let params = &function.params;
    let mut entries = vec![(params.len(), callable.entry)];
    if method.is_qualified() && function.is_virtual {
        let reason = if function.is_pure { "it is pure" } else { "the library does not export it" };
        entries[0].1 = callable.qualified.ok_or_else(|| explain::not_callable(function, reason))?;
    } else {
        entries.extend(&callable.shorter);
    }
    let unknown = |at: &usize| !given.contains(at) && constant(&params[*at]).is_none();
    let suits = |&(count, _): &(usize, Entry)| {
        given.iter().all(|&at| at < count) && !(0..count).any(|at| unknown(&at))
    };
    entries.into_iter().find(suits).ok_or_else(|| {
        let name = (0..params.len()).find(unknown).map_or("", |at| &params[at].name);
        let reason = format!("the default of `{name}` cannot be supplied here: give that argument");
        explain::not_callable(function, &reason)
    })
}

/// The way from a receiver to the `this` of `candidate`.
fn receiver(method: Method, candidate: &Candidate, this: Shape) -> Result<Steps> {
    let mut steps = Steps::new();
    let Some(class) = method.scope().filter(|_| candidate.function.needs_object()) else {
        return Ok(steps);
    };
    let ty = match this.pointed().filter(|_| method.follows(this)) {
        Some(target) => {
            steps.push(Step::Follow);
            target.ty
        }
        None if this.is_place() => this.ty,
        None if this.form == Form::Null => return Err(error!(Null, "the object is null")),
        None => return Err(error!(Mismatch, "a `{this}` is not a `{class}`")),
    };
    ty.confirm()?;
    match ty.base(class) {
        Ok(base) => steps.push(Step::Upcast(base)),
        Err(_) if !ty.is_a(class) && ty.class().is_some_and(|it| it.is_polymorphic) => {
            steps.push(Step::Cast(class));
        }
        Err(error) => return Err(error),
    }
    steps.extend(candidate.owner.map(Step::Upcast));
    Ok(steps)
}

/// Whether a parameter gives the length of the text before it, which may then hold NULs.
fn is_length(param: &Param<Live>) -> bool {
    let name = param.name.to_lowercase();
    let is_named =
        name == "n" || ["len", "size", "count", "bytes"].iter().any(|it| name.contains(it));
    param.ty.scalar().is_some_and(|it| is_named || (name.is_empty() && it == Scalar::UnsignedLong))
}

fn source(index: usize, arg: &Arg, param: &Param<Live>, mut steps: Steps) -> Result<Source> {
    if let Some(Step::Refuse(error)) = steps.iter().find(|it| matches!(it, Step::Refuse(_))) {
        return Err(error.clone());
    }
    if param.custody == Custody::Takes && arg.shape.is_owned {
        steps.insert(0, Step::GiveAway);
    }
    let is_given_away = steps.iter().any(|it| matches!(it, Step::GiveAway | Step::Share));
    if Step::are_idle(&steps, param.ty) {
        steps.clear();
    }
    Ok(Source::Argument { index, steps, is_given_away })
}

impl Plan {
    pub(super) fn new(method: Method, call: Call, chosen: Viable) -> Result<Plan> {
        let Viable { candidate, parameters, conversions, .. } = chosen;
        let function = candidate.function;
        candidate.check()?;
        if let ([only], true) = (&function.params[..], function.is_implicit) {
            only.ty.referent().map_or(Ok(()), |source| source.ty.check_deep_copy())?;
        }
        let (count, target) = match (candidate.native, &function.call) {
            (Some(native), _) => (function.params.len(), Target::Native(native)),
            (None, Ok(callable)) => entry_for(method, function, callable, &parameters)
                .map(|(count, entry)| (count, Target::Entry(entry)))?,
            (None, Err(reason)) => return Err(explain::not_callable(function, reason)),
        };
        let default = |param| constant(param).map_or(Source::Absent, Source::Constant);
        let mut sources: Vec<_> = function.params[..count].iter().map(default).collect();
        for (index, (mut conversion, &at)) in conversions.into_iter().zip(&parameters).enumerate() {
            if let [Step::CString { is_binary, .. }] = &mut conversion.steps[..] {
                *is_binary |= parameters.contains(&(at + 1)) && is_length(&function.params[at + 1]);
            }
            sources[at] = source(index, &call.args[index], &function.params[at], conversion.steps)
                .map_err(|cause| in_argument(function, index, cause))?;
        }
        let receiver = receiver(method, candidate, call.this.shape)
            .map_err(|cause| cause.context(format_args!("cannot call `{}`", function.signature)))?;
        let result = match method.scope().filter(|_| function.kind == FunctionKind::Constructor) {
            Some(class) => result_shape(class),
            None => result_shape(function.result.ty),
        };
        let mut plan = Plan {
            this: call.this.shape,
            args: call.args.iter().map(Arg::shape).collect(),
            names: call.names.iter().map(|&name| name.to_owned()).collect(),
            conditions: Box::default(),
            shortcut: None,
            method,
            function,
            parameters,
            target,
            receiver,
            sources,
            returns: returns(function, result),
            result,
            attachment: OnceLock::new(),
        };
        plan.shortcut = plan.find_shortcut();
        Ok(plan)
    }

    fn find_shortcut(&self) -> Option<Shortcut> {
        let Target::Entry(entry) = self.target else { return None };
        let is_as_given = |(at, source): (usize, &Source)| matches!(source, Source::Argument { index, steps, .. } if *index == at && steps.is_empty());
        let this_offset = self.receiver.iter().map(Step::offset).sum::<Option<usize>>()?;
        let makes_object = self.returns == Returns::Object;
        let is_short = (makes_object || self.returns == Returns::Word)
            && self.sources.len() <= super::run::INLINE
            && self.sources.iter().enumerate().all(is_as_given);
        let function = self.function;
        let is_direct = function.call.as_ref().is_ok_and(|it| it.is_direct && it.entry == entry);
        is_short.then(|| Shortcut {
            entry,
            this_offset,
            result: self.result,
            makes_object,
            is_member_pointer: is_direct && function.needs_object() && !function.is_variadic,
            result_size: function.result.ty.size(),
        })
    }

    #[inline(always)]
    pub(super) fn serves(&self, this: &Arg, args: &[Arg], names: &[&str]) -> bool {
        let holds = |it: &Condition| arithmetic::keeps_value(&args[it.argument], it.ty) == it.fits;
        self.args.len() == args.len()
            && self.this.same(&this.shape)
            && args.iter().zip(&self.args).all(|(arg, shape)| shape.same(&arg.shape))
            && names.len() == self.names.len()
            && names.iter().zip(&self.names).all(|(given, known)| given == known)
            && self.conditions.iter().all(holds)
    }

    /// The overload set that it was selected from.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The overload that it calls.
    #[inline]
    pub fn function(&self) -> &'static Function<Live> {
        self.function
    }

    /// The parameter that the argument at `index` goes to.
    #[inline]
    pub fn parameter(&self, index: usize) -> &'static Param<Live> {
        &self.function.params[self.parameters[index]]
    }

    /// The shapes of the receiver and of the arguments that it serves.
    pub fn shapes(&self) -> (Shape, &[Shape]) {
        (self.this, &self.args)
    }

    /// Its shortcut, if that holds whatever the arguments' values are.
    #[inline]
    pub fn shortcut(&self) -> Option<&Shortcut> {
        self.shortcut.as_ref().filter(|_| self.conditions.is_empty())
    }

    /// What a front end has worked out from this plan. It keeps one value, of the first type asked.
    pub fn attachment<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Option<&T> {
        self.attachment.get_or_init(|| Box::new(make())).downcast_ref()
    }
}

#[cold]
pub(super) fn in_argument(function: &Function<Live>, index: usize, cause: Error) -> Error {
    cause.context(format_args!("argument {} of `{}`", index + 1, function.signature))
}
