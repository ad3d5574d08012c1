//! [`Method`]: an overload set, and the plans that its calls have needed so far.

use super::choose::{CallArgs, Resolution};
use super::{CallPlan, ConversionSearch, SelectedPlan, explain};
use crate::model::{Function, FunctionKind};
use crate::sync::leak;
use crate::value::Destination;
use crate::{Arg, Binding, Live, Permit, Result, Shape, Subobject, Type, Value};
use std::fmt;
use std::sync::OnceLock;

pub(crate) type Construct = for<'s> fn(Permit, Destination<'s>, &[Arg]) -> Result<Value<'s>>;

/// A member that the runtime itself supplies. It gets the object, or room for one, and an argument
/// for each parameter, which is [`Arg::VOID`] where the caller gave none.
#[derive(Clone, Copy)]
pub(crate) enum Native {
    Method(for<'a> fn(Permit, Arg<'a>, &[Arg]) -> Result<Arg<'a>>),
    Constructor(Construct),
}

/// One overload.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub function: &'static Function<Live>,
    /// Where `this` points, within the class that was asked.
    pub owner: Option<&'static Subobject>,
    pub native: Option<Native>,
}

impl Candidate {
    pub fn new(function: &'static Function<Live>, owner: Option<&'static Subobject>) -> Candidate {
        Candidate { function, owner, native: None }
    }

    /// Of two candidates with equal conversions, the lower tier wins.
    pub(super) fn tier(&self) -> impl Ord {
        let function = self.function;
        (function.is_instance, function.declared_in.is_some(), self.native.is_some())
    }

    pub(super) fn check(&self) -> Result<()> {
        match &self.function.call {
            Err(reason) if self.native.is_none() => {
                Err(explain::not_callable(self.function, reason))
            }
            _ => Ok(()),
        }
    }
}

/// A list that threads append to and read without a lock.
#[derive(Default)]
struct Chain(OnceLock<Box<(CallPlan, Chain)>>);

struct Overloads {
    /// As it was asked for.
    name: &'static str,
    scope: Option<Type>,
    /// Virtual functions do not dispatch.
    is_qualified: bool,
    candidates: Vec<Candidate>,
    plans: Chain,
    singles: OnceLock<Vec<Method>>,
    raw: OnceLock<Box<Result<Binding>>>,
}

/// The methods, constructors or free functions of one name. A call picks one by its arguments.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Method(&'static Overloads);

impl Method {
    pub(crate) fn new(
        name: &'static str,
        scope: Option<Type>,
        is_qualified: bool,
        candidates: Vec<Candidate>,
    ) -> Method {
        let (plans, singles, raw) = Default::default();
        Method(leak(Overloads { name, scope, is_qualified, candidates, plans, singles, raw }))
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The name with its class.
    pub fn qualified_name(self) -> String {
        match self.scope() {
            Some(class) if self.is_constructor() => class.to_string(),
            Some(class) if !self.is_qualified() => format!("{class}::{}", self.name()),
            _ => self.name().to_owned(),
        }
    }

    /// The class that was asked for it. A free function has none.
    pub fn scope(self) -> Option<Type> {
        self.0.scope
    }

    fn is_constructor(self) -> bool {
        self.functions().all(|it| it.kind == FunctionKind::Constructor)
    }

    pub(crate) fn is_qualified(self) -> bool {
        self.0.is_qualified
    }

    pub(crate) fn candidates(self) -> &'static [Candidate] {
        &self.0.candidates
    }

    /// The description of each overload: parameters, result, access, doc and source place.
    pub fn functions(self) -> impl ExactSizeIterator<Item = &'static Function<Live>> + Clone {
        self.candidates().iter().map(|candidate| candidate.function)
    }

    /// Each overload as a set of its own.
    pub fn overloads(self) -> &'static [Method] {
        self.0.singles.get_or_init(|| match self.candidates() {
            [_] => vec![self],
            several => {
                let single =
                    |&it| Method::new(self.name(), self.scope(), self.is_qualified(), vec![it]);
                several.iter().map(single).collect()
            }
        })
    }

    /// Its signatures, one to a line.
    pub fn signature(self) -> String {
        self.functions().map(|it| it.signature.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// Fails, with the reason, unless some overload can be called.
    pub fn check_callable(self) -> Result<()> {
        self.candidates().first().filter(|_| !self.is_callable()).map_or(Ok(()), Candidate::check)
    }

    pub fn is_callable(self) -> bool {
        let can_run = |it: &Candidate| it.native.is_some() || it.function.call.is_ok();
        self.candidates().is_empty() || self.candidates().iter().any(can_run)
    }

    pub(crate) fn raw_binding(
        self,
        make: impl FnOnce() -> Result<Binding>,
    ) -> Result<&'static Binding> {
        (**self.0.raw.get_or_init(|| Box::new(make()))).as_ref().map_err(Clone::clone)
    }

    /// Whether a receiver of this shape is a pointer to the object, rather than the object.
    pub(super) fn follows(self, this: Shape) -> bool {
        this.pointed().is_some()
            && !(this.is_place() && self.scope().is_some_and(|class| this.ty.is_a(class)))
    }

    /// The overload that these arguments pick, and how to call it. `names` name the last of `args`.
    /// Nothing of the library runs.
    #[inline(always)]
    pub fn select(self, this: &Arg, args: &[Arg], names: &[&str]) -> Result<SelectedPlan> {
        match self.kept(this, args, names) {
            Some(plan) => Ok(SelectedPlan::Cached(plan)),
            None => self.resolve(CallArgs { this, args, names }),
        }
    }

    #[inline(always)]
    pub(crate) fn kept(
        self,
        this: &Arg,
        args: &[Arg],
        names: &[&str],
    ) -> Option<&'static CallPlan> {
        let mut chain = &self.0.plans;
        loop {
            let (plan, rest) = &**chain.0.get()?;
            if plan.serves(this, args, names) {
                return Some(plan);
            }
            chain = rest;
        }
    }

    #[inline(never)]
    fn resolve(self, call: CallArgs) -> Result<SelectedPlan> {
        let is_abstract = |ty: &Type| ty.class().is_some_and(|it| it.is_abstract);
        if let Some(class) = self.scope().filter(is_abstract).filter(|_| self.is_constructor()) {
            return Err(explain::abstract_class(class));
        }
        let mut search =
            ConversionSearch { defers_list_checks: true, ..ConversionSearch::default() };
        let chosen = search.choose(self, call, |_| true).or_explain(self, call)?;
        let plan = CallPlan::new(self, call, chosen)?.resting_on(search.conditions);
        if search.depends_on_items {
            return Ok(SelectedPlan::SingleUse(Box::new(plan)));
        }
        let (mut link, mut chain) = (Some(Box::new((plan, Chain::default()))), &self.0.plans);
        loop {
            let (last, rest) = &**chain.0.get_or_init(|| link.take().expect("taken once"));
            if link.is_none() {
                return Ok(SelectedPlan::Cached(last));
            }
            chain = rest;
        }
    }

    /// Whether some overload can take these arguments, though the call may still be refused.
    pub fn accepts(self, this: &Arg, args: &[Arg]) -> bool {
        let call = CallArgs { this, args, names: &[] };
        self.kept(this, args, &[]).is_some()
            || !matches!(ConversionSearch::default().choose(self, call, |_| true), Resolution::None)
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.qualified_name())
    }
}
