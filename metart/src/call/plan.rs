//! [`CallPlan`]: everything that is decided about a call before it runs.

use super::choose::{CallArgs, Viable};
use super::length::Length;
use super::rank::ConversionSteps;
use super::{Candidate, ConversionStep, Method, Native, explain};
use crate::error::error;
use crate::invoke::Callee;
use crate::literals::pooled;
use crate::model::{Constant, Custody, Function, Param, Scalar};
use crate::value::Condition;
use crate::{Arg, CachedCall, Error, Form, Live, MaybeStatic, Number, Result, Shape};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Where one parameter's value comes from.
pub(super) enum ParamSource {
    Argument {
        index: usize,
        steps: ConversionSteps,
        is_given_away: bool,
    },
    /// The bits of a default argument.
    Default(u128),
    /// Left out of a call of a native member.
    Absent,
}

pub(super) enum CallTarget {
    Library(Callee),
    Native(Native),
}

/// The overload that arguments of certain shapes select, and how each becomes its parameter.
pub struct CallPlan {
    this: Shape,
    args: Box<[Shape]>,
    pub(super) names: Box<[String]>,
    /// Each with the index of its argument.
    pub(super) conditions: Vec<(usize, Condition)>,
    method: Method,
    function: &'static Function<Live>,
    /// The parameter of each argument.
    parameters: Vec<usize>,
    pub(super) target: CallTarget,
    pub(super) receiver: ConversionSteps,
    pub(super) sources: Vec<ParamSource>,
    pub(super) lengths: Vec<Length>,
    /// The receiver and the arguments are the parameters, as they are.
    pub(super) has_no_steps: bool,
    /// These two are set once the plan is kept for later calls.
    index: Option<usize>,
    cached: Option<CachedCall>,
}

/// A plan is kept for later calls, unless the choice depended on the items of a list.
pub type SelectedPlan = MaybeStatic<CallPlan>;

fn constant(param: &Param<Live>) -> Option<u128> {
    let number = |number: Number| match param.ty.storage_scalar() {
        Some(scalar) if scalar != Scalar::Nullptr => number.to_bits_rounding(scalar),
        _ => number.to_integer().map(|address| address as u128),
    };
    Some(match param.default.as_ref()?.constant.as_ref()? {
        Constant::Null => 0,
        Constant::Text(text) => pooled(text.as_bytes()).as_ptr().expose_provenance() as u128,
        Constant::Integer(value) => number(Number::Integer(*value))?,
        Constant::Float(value) => number(Number::Float(*value))?,
    })
}

/// The entry that can run a call in which these parameters are given.
fn callee(method: Method, candidate: &Candidate, given: &[usize]) -> Result<Callee> {
    let (function, params) = (candidate.function, &candidate.function.params);
    let class = candidate.owner.map(|it| it.ty).or(method.scope());
    let all = Callee::all(function, class, method.is_qualified());
    let all = all.map_err(|reason| explain::not_callable(function, reason))?;
    let unknown = |at: &usize| !given.contains(at) && constant(&params[*at]).is_none();
    let suits = |it: &Callee| {
        given.iter().all(|&at| at < it.count()) && !(0..it.count()).any(|at| unknown(&at))
    };
    all.into_iter().find(suits).ok_or_else(|| {
        let name = (0..params.len()).find(unknown).map_or("", |at| &params[at].name);
        let reason = format!("the default of `{name}` cannot be supplied here: give that argument");
        explain::not_callable(function, &reason)
    })
}

/// The steps from a receiver to the `this` of `candidate`.
fn receiver(method: Method, candidate: &Candidate, this: Shape) -> Result<ConversionSteps> {
    let mut steps = ConversionSteps::new();
    let Some(class) = method.scope().filter(|_| candidate.function.needs_object()) else {
        return Ok(steps);
    };
    let ty = match this.pointed().filter(|_| method.follows(this)) {
        Some(target) => {
            steps.push(ConversionStep::Follow);
            target.ty
        }
        None if this.is_place() => this.ty,
        None if this.form == Form::Null => return Err(error!(Null, "the object is null")),
        None => return Err(error!(Mismatch, "a `{this}` is not a `{class}`")),
    };
    ty.confirm()?;
    match ty.base(class) {
        Ok(base) => steps.push(ConversionStep::Upcast(base)),
        Err(_) if !ty.is_a(class) && ty.class().is_some_and(|it| it.is_polymorphic) => {
            steps.push(ConversionStep::Cast(class));
        }
        Err(error) => return Err(error),
    }
    steps.extend(candidate.owner.map(ConversionStep::Upcast));
    steps.retain(|step| !matches!(step, ConversionStep::Upcast(base) if base.depth() == 0));
    Ok(steps)
}

fn source(
    index: usize,
    arg: &Arg,
    param: &Param<Live>,
    mut steps: ConversionSteps,
) -> Result<ParamSource> {
    for step in &steps {
        if let ConversionStep::Refuse(error) = step {
            return Err(error.clone());
        }
    }
    if param.custody == Custody::Takes && arg.shape().is_owned {
        steps.insert(0, ConversionStep::GiveAway);
    }
    let is_given_away =
        steps.iter().any(|it| matches!(it, ConversionStep::GiveAway | ConversionStep::Share));
    Ok(ParamSource::Argument { index, steps, is_given_away })
}

impl CallPlan {
    pub(super) fn new(method: Method, call: CallArgs, chosen: Viable) -> Result<CallPlan> {
        let Viable { candidate, parameters, conversions, .. } = chosen;
        let function = candidate.function;
        candidate.check()?;
        if let ([only], true) = (&function.params[..], function.is_implicit) {
            only.ty.referent().map_or(Ok(()), |source| source.ty.check_deep_copy())?;
        }
        let target = match candidate.native {
            Some(native) => CallTarget::Native(native),
            None => CallTarget::Library(callee(method, candidate, &parameters)?),
        };
        let count = match &target {
            CallTarget::Library(callee) => callee.count(),
            CallTarget::Native(_) => function.params.len(),
        };
        let default = |param| constant(param).map_or(ParamSource::Absent, ParamSource::Default);
        let mut sources: Vec<_> = function.params[..count].iter().map(default).collect();
        let mut lengths = Vec::new();
        for (index, (mut conversion, &at)) in conversions.into_iter().zip(&parameters).enumerate() {
            // A container's method makes the string by itself, in place if it can.
            if let Some(Native::Method(_)) = candidate.native
                && call.args[index].shape().is_narrow_text()
                && function.params[at].ty.as_narrow_string().is_some()
            {
                conversion.steps.clear();
            }
            let next = parameters.iter().position(|&it| it == at + 1);
            let data =
                (index, call.args[index].shape(), &function.params[at], &conversion.steps[..]);
            lengths.extend(Length::of(data, next.map(|next| (next, &function.params[at + 1]))));
            sources[at] = source(index, &call.args[index], &function.params[at], conversion.steps)
                .map_err(|cause| in_argument(function, index, cause))?;
        }
        let receiver = receiver(method, candidate, call.this.shape())
            .map_err(|cause| cause.context(format_args!("cannot call `{}`", function.signature)))?;
        let is_unchanged = |(at, source): (usize, &ParamSource)| matches!(source, ParamSource::Argument { index, steps, .. } if *index == at && steps.is_empty());
        Ok(CallPlan {
            has_no_steps: receiver.is_empty()
                && lengths.is_empty()
                && sources.iter().enumerate().all(is_unchanged),
            this: call.this.shape(),
            args: call.args.iter().map(Arg::shape).collect(),
            names: call.names.iter().map(|&name| name.to_owned()).collect(),
            conditions: Vec::new(),
            method,
            function,
            parameters,
            target,
            receiver,
            sources,
            lengths,
            index: None,
            cached: None,
        })
    }

    /// Prepares it for later calls whose values meet `conditions`.
    pub(super) fn make_reusable(&mut self, conditions: Vec<(usize, Condition)>) {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.index = Some(COUNT.fetch_add(1, Ordering::Relaxed));
        self.conditions = conditions;
        self.cached = super::cache::cached_call(self);
    }

    /// Whether these arguments would select this plan again.
    #[inline(always)]
    pub(super) fn matches(&self, this: &Arg, args: &[Arg], names: &[&str]) -> bool {
        self.args.len() == args.len()
            && self.this.same(&this.shape())
            && args.iter().zip(&self.args).all(|(arg, shape)| shape.same(&arg.shape()))
            && self.names.len() == names.len()
            && self.names.iter().zip(names).all(|(known, name)| known == name)
            && self.conditions.iter().all(|&(index, condition)| condition.holds_for(&args[index]))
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

    /// The shapes of the receiver and of the arguments that it was made for.
    pub fn shapes(&self) -> (Shape, &[Shape]) {
        (self.this, &self.args)
    }

    /// The quick form of this plan, if its conversions are simple enough.
    #[inline(always)]
    pub fn cached_call(&self) -> Option<&CachedCall> {
        self.cached.as_ref()
    }

    /// Its key in a [`crate::sync::SideTable`], if it is kept.
    #[inline]
    pub(crate) fn index(&self) -> Option<usize> {
        self.index
    }
}

#[cold]
pub(super) fn in_argument(function: &Function<Live>, index: usize, cause: Error) -> Error {
    cause.context(format_args!("argument {} of `{}`", index + 1, function.signature))
}
