//! [`Method`]: an overload set, and the plans that its calls have needed so far.

use super::choose::CallArgs;
use super::{CallPlan, ConversionSearch, SelectedPlan, explain};
use crate::error::error;
use crate::model::{Access, Function};
use crate::sync::leak;
use crate::value::Destination;
use crate::{Arg, Binding, Form, Live, Permit, Result, Shape, Subobject, Type, Value, templates};
use std::fmt;
use std::sync::OnceLock;

pub(crate) type Construct = for<'s> fn(Permit, Destination<'s>, &[Arg]) -> Result<Value<'s>>;

/// A member that the runtime itself supplies. It gets the object, or where to make one, and an argument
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

/// A list that threads append to and read without a lock. It takes two words while it is empty,
/// as it stays for most methods.
#[derive(Default)]
struct PlanList(OnceLock<Box<(CallPlan, PlanList)>>);

impl Iterator for &'static PlanList {
    type Item = &'static CallPlan;

    #[inline(always)]
    fn next(&mut self) -> Option<&'static CallPlan> {
        let (plan, rest) = &**self.0.get()?;
        *self = rest;
        Some(plan)
    }
}

struct Overloads {
    /// As it was asked for.
    name: &'static str,
    scope: Option<Type>,
    /// Virtual functions do not dispatch.
    is_qualified: bool,
    /// They are constructors, and make the base of an object of a subclass.
    is_for_subclass: bool,
    candidates: Vec<Candidate>,
    plans: PlanList,
    singles: OnceLock<Vec<Method>>,
    raw: OnceLock<Box<Result<Binding>>>,
    /// The same set with real functions in place of its stubs.
    fuller: OnceLock<Method>,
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
        let (plans, singles, raw, fuller) = Default::default();
        let is_for_subclass = false;
        Method(leak(Overloads {
            name,
            scope,
            is_qualified,
            is_for_subclass,
            candidates,
            plans,
            singles,
            raw,
            fuller,
        }))
    }

    /// Constructors of `class`, as a class that derives from it calls them.
    pub(crate) fn for_subclass(
        name: &'static str,
        class: Type,
        candidates: Vec<Candidate>,
    ) -> Method {
        let ((plans, singles, raw, fuller), scope) = (Default::default(), Some(class));
        Method(leak(Overloads {
            name,
            scope,
            is_qualified: false,
            is_for_subclass: true,
            candidates,
            plans,
            singles,
            raw,
            fuller,
        }))
    }

    pub(super) fn is_for_subclass(self) -> bool {
        self.0.is_for_subclass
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

    pub(super) fn fuller(self) -> &'static OnceLock<Method> {
        &self.0.fuller
    }

    pub(crate) fn is_constructor(self) -> bool {
        self.functions().all(Function::is_constructor)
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
        let can_run = |it: &Candidate| {
            let is_open = it.function.is_template && it.function.access == Access::Public;
            it.native.is_some() || it.function.call.is_ok() || (is_open && templates::is_active())
        };
        self.candidates().is_empty() || self.candidates().iter().any(can_run)
    }

    /// The overload of a set that has only one.
    pub(crate) fn only_overload(self) -> Result<&'static Candidate> {
        match self.candidates() {
            [only] => Ok(only),
            _ => Err(error!(
                Mismatch,
                "a raw call has no types to choose by: take one of the overloads of `{self:?}`:{}",
                explain::signatures(self.functions())
            )),
        }
    }

    /// The binding of its [`Method::only_overload`].
    pub(crate) fn raw_binding(self) -> Result<&'static Binding> {
        let bind = || Box::new(self.only_overload().and_then(|it| self.bind_candidate(it)));
        (**self.0.raw.get_or_init(bind)).as_ref().map_err(Clone::clone)
    }

    /// What C sees as its handle.
    pub(crate) fn address(self) -> *const std::ffi::c_void {
        std::ptr::from_ref(self.0).cast()
    }

    /// Whether a receiver of this shape is a pointer to the object, rather than the object.
    pub(super) fn follows(self, this: Shape) -> bool {
        this.pointed().is_some()
            && !(this.is_place() && self.scope().is_some_and(|class| this.ty.is_a(class)))
    }

    /// The overload that these arguments pick, and how to call it. `names` are the keywords of the last of `args`.
    /// Nothing of the library runs.
    #[inline(always)]
    pub fn select(self, this: &Arg, args: &[Arg], names: &[&str]) -> Result<SelectedPlan> {
        for plan in self.plans() {
            if plan.matches(this, args, names) {
                return Ok(SelectedPlan::Static(plan));
            }
        }
        self.resolve(CallArgs { this, args, names })
    }

    /// The plans that earlier calls have selected.
    #[inline(always)]
    pub(super) fn plans(self) -> impl Iterator<Item = &'static CallPlan> {
        &self.0.plans
    }

    #[inline(never)]
    fn resolve(self, call: CallArgs) -> Result<SelectedPlan> {
        let fuller = self.completed();
        if fuller != self {
            return fuller.select(call.this, call.args, call.names);
        }
        let is_abstract = |ty: &Type| ty.class().is_some_and(|it| it.is_abstract);
        if let Some(class) = self
            .scope()
            .filter(is_abstract)
            .filter(|_| self.is_constructor() && !self.is_for_subclass())
        {
            return Err(explain::abstract_class(class));
        }
        let new_search =
            || ConversionSearch { defers_list_checks: true, ..ConversionSearch::default() };
        let (mut method, mut search) = (self, new_search());
        let mut resolution = search.choose(self, call, |_| true);
        if let Some(instance) = self.instead(call, &resolution)? {
            (method, search) = (instance, new_search());
            resolution = search.choose(instance, call, |_| true);
        }
        let mut plan = CallPlan::new(method, call, resolution.or_explain(method, call)?)?;
        // The items of a list decide what a template deduces.
        let has_list = || call.args.iter().any(|it| it.form() == Form::List);
        let may_deduce = || method != self || self.functions().any(|it| it.is_template);
        if search.depends_on_items || (templates::is_active() && has_list() && may_deduce()) {
            return Ok(SelectedPlan::Owned(Box::new(plan)));
        }
        plan.make_reusable(search.conditions);
        let (mut node, mut list) = (Some(Box::new((plan, PlanList::default()))), &self.0.plans);
        loop {
            let (last, rest) = &**list.0.get_or_init(|| node.take().expect("taken once"));
            if node.is_none() {
                return Ok(SelectedPlan::Static(last));
            }
            list = rest;
        }
    }

    /// Whether some overload can take these arguments, though the call may still be refused.
    pub fn accepts(self, this: &Arg, args: &[Arg]) -> bool {
        self.plans().any(|plan| plan.matches(this, args, &[])) || self.accepts_described(this, args)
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
