//! Hands a call to the C++ compiler where a template may be the best match for it.
//!
//! Invariant: nothing here deduces. It only decides whether a compiled overload is sure to win, and
//! else asks for the call as a whole.

use super::choose::{CallArgs, Resolution, Viable};
use super::{Candidate, ConversionSearch, Method, Rank, SelectedPlan};
use crate::error::error;
use crate::model::templates::{ALL_OVERLOADS, TO_STRING, is_template_argument, split_template};
use crate::model::{Function, FunctionKind, Param, Repr, Scalar, is_operator, unqualified};
use crate::module::registry;
use crate::sync::{leak, read, write};
use crate::templates::{self, Failure, Subject, request};
use crate::{Arg, Form, Live, Module, Result, Type};
use foldhash::HashMap;
use std::sync::{LazyLock, RwLock};

type Overload = &'static Function<Live>;

/// The overload sets that have been made here, by a text that tells each from the others.
fn remembered(
    key: &str,
    make: impl FnOnce() -> Result<Method, Failure>,
) -> Result<Method, Failure> {
    static KNOWN: LazyLock<RwLock<HashMap<String, Method>>> = LazyLock::new(RwLock::default);
    if let Some(&known) = read(&KNOWN).get(key) {
        return Ok(known);
    }
    let made = make()?;
    Ok(*write(&KNOWN).entry(key.to_owned()).or_insert(made))
}

/// Whether a template may convert something to this class, or this class to something.
fn converts_by_template(ty: Type) -> bool {
    let is_open = |it: &Function<Live>| it.is_template && !it.is_explicit;
    ty.class().is_some_and(|class| {
        let conversions = class.methods.iter().filter(|it| it.kind == FunctionKind::Conversion);
        class.constructors.iter().chain(conversions).any(is_open)
    })
}

/// The call that makes a `ty` of `value`, if a template that is not explicit does.
pub(super) fn converting_constructor(value: Arg, ty: Type) -> Option<SelectedPlan> {
    (templates::is_active() && converts_by_template(ty)).then_some(())?;
    let plan = ty.members().constructors().select(&Arg::VOID, &[value], &[]).ok()?;
    (!plan.function().is_explicit).then_some(plan)
}

impl Viable {
    /// Whether it beats these templates, whatever they deduce. It does if it takes each argument as it is.
    fn beats_templates(&self, call: CallArgs, mut rivals: impl Iterator<Item = Overload>) -> bool {
        let function = self.candidate.function;
        let mut adds_const = function.needs_object() && function.is_const && !call.this.is_const();
        let mut is_exact = true;
        for ((arg, conversion), &at) in
            call.args.iter().zip(&self.conversions).zip(&self.parameters)
        {
            let param = function.params[at].ty;
            let is_string =
                arg.shape().is_text() && param.without_reference().as_narrow_string().is_some();
            is_exact &= is_string
                || (conversion.rank == Rank::Exact
                    && !conversion.is_extension
                    && !conversion.is_lossy);
            let target = param.referent().or(param.pointee());
            adds_const |=
                target.is_some_and(|it| it.is_const) && !arg.is_const() && !arg.shape().is_text();
        }
        let binds_mutable = |it: Overload| {
            it.stub.is_some_and(|it| it.binds_mutable) || (it.needs_object() && !it.is_const)
        };
        !rivals.any(|rival| !is_exact || (adds_const && binds_mutable(rival)))
    }

    /// Whether C++ itself could not have made this call.
    fn is_ours(&self, call: CallArgs) -> bool {
        self.conversions.iter().any(|it| it.is_extension)
            || call.args.iter().any(|it| it.form() == Form::List)
    }
}

impl Method {
    /// Whether it has a function template, which explicit arguments can be given to.
    pub fn is_generic(self) -> bool {
        self.functions().any(|it| it.stub.is_some_and(|it| it.is_generic))
    }

    /// The same set with explicit template arguments. `name` has those, as `as<int>` does.
    pub fn instantiate(self, name: &str) -> Result<Method> {
        let symbol = is_template_argument(unqualified(name)).then(|| self.explicit(name)).flatten();
        symbol.ok_or_else(|| error!(Mismatch, "`{self:?}` is no template that can be instantiated"))
    }

    /// Whether it has members of a class template that are neither compiled nor described.
    pub fn has_deferred(self) -> bool {
        self.functions().any(|it| it.stub.is_some_and(|it| !it.is_generic))
    }

    /// Its templates with explicit arguments. `name` is theirs with those, as in `as<int>`.
    pub(crate) fn explicit(self, name: &str) -> Option<Method> {
        (templates::is_active() && self.is_generic()).then_some(())?;
        let scope = self.scope().map(Type::name).unwrap_or_default();
        let make = || {
            let stubs = self.candidates().iter().filter(|it| it.function.is_template);
            Ok(Method::new(leak(name.to_owned()), self.scope(), false, stubs.copied().collect()))
        };
        remembered(&format!("{scope} {name}"), make).ok()
    }

    /// The same set once all methods of its class are compiled, if that class is a small instance.
    pub fn completed(self) -> Method {
        let Some(class) = self.scope().filter(|_| self.has_deferred()) else { return self };
        if let Some(&known) = self.fuller().get() {
            return known;
        }
        let stubs = self.candidates().iter().filter(|it| it.function.is_template);
        let owners = || stubs.clone().map(|it| it.owner.map_or(class, |it| it.ty));
        class.complete();
        owners().for_each(|it| _ = it.complete());
        let current = owners().all(|it| !it.is_deferred()).then(|| class.current_method(self));
        current.flatten().map_or(self, |it| *self.fuller().get_or_init(|| it))
    }

    /// The text that begins a request for a call of it.
    fn callee(self) -> String {
        match self.scope() {
            Some(class) if self.is_constructor() => class.to_string(),
            Some(class) => format!("{class}::{}", self.name()),
            None => self.name().to_owned(),
        }
    }

    fn subject(self) -> Subject<'static> {
        match self.scope() {
            Some(class) => Subject::Class(class),
            None if is_operator(self.name()) || self.name() == TO_STRING => Subject::Operands,
            None => Subject::Function(split_template(self.name()).map_or(self.name(), |it| it.0)),
        }
    }

    /// A set of this name with these functions, and with those of its own that `keeps`.
    fn with(self, functions: Vec<Function<Live>>, keeps: impl Fn(&Candidate) -> bool) -> Method {
        let owner = |function: &Function<Live>| {
            self.scope()?.subobjects().iter().find(|it| Some(it.ty) == function.declared_in)
        };
        let added = leak(functions).iter().map(|it| Candidate::new(it, owner(it)));
        let candidates = self.candidates().iter().copied().filter(keeps).chain(added);
        Method::new(self.name(), self.scope(), false, candidates.collect())
    }

    /// The functions for a request, which is compiled if no module has it.
    fn fetch(self, request: &str, types: &[Type]) -> Result<Vec<Function<Live>>, Failure> {
        let listed = || Some(templates::instances(request, |_| true)).filter(|it| !it.is_empty());
        if let Some(functions) = listed() {
            return match &functions[0].call {
                Err(reason) if functions[0].is_deleted => Err(Failure::NoMatch(reason.clone())),
                _ => Ok(functions),
            };
        }
        templates::fetch(request, self.subject(), types)?;
        listed().ok_or_else(|| Failure::NoMatch("it names no function".to_owned()))
    }

    fn declared_or_failure(self) -> Result<Method, Failure> {
        if !self.has_deferred() || self.scope().is_none() {
            return Err(Failure::NoSupplier);
        }
        let request = format!("{}({ALL_OVERLOADS})", self.callee());
        remembered(&request, || Ok(self.with(self.fetch(&request, &[])?, |it| it.native.is_some())))
    }

    /// Its overloads that are no templates, with their parameters, which a keyword or a value with no
    /// C++ type needs. They are compiled if they are stubs.
    pub fn declared(self) -> Method {
        self.declared_or_failure().unwrap_or(self)
    }

    /// The function that C++ chooses for this call, as a set of its own.
    fn chosen_by_compiler(self, call: CallArgs) -> Result<Method, (Failure, String)> {
        let this = call.this.shape().pointed().filter(|_| self.follows(call.this.shape()));
        let qualifiers =
            match (this.map_or(call.this.is_const(), |it| it.is_const), call.this.form()) {
                (true, _) => " const",
                (_, Form::Rvalue) if this.is_none() => " &&",
                _ => "",
            };
        let types: Vec<_> = call.args.iter().map(Arg::ty).filter(|it| it.is_class()).collect();
        let mut first = None;
        for request in request::for_call(&self.callee(), call.args, qualifiers) {
            match remembered(&request, || Ok(self.with(self.fetch(&request, &types)?, |_| false))) {
                Ok(instance) => return Ok(instance),
                Err(failure @ Failure::Other(_)) => return Err((failure, request)),
                Err(failure) => _ = first.get_or_insert((failure, request)),
            }
        }
        Err(first.unwrap_or((Failure::NoSupplier, String::new())))
    }

    /// Whether the compiler might choose otherwise than `resolution` has.
    fn is_open(self, call: CallArgs, resolution: &Resolution) -> bool {
        match resolution {
            Resolution::One(chosen) => {
                let rivals = self.functions().filter(|it| it.stub_takes(call.args.len()));
                !chosen.beats_templates(call, rivals)
            }
            _ if self.functions().any(|it| it.is_template) => true,
            Resolution::Ambiguous(_) => false,
            Resolution::None => {
                let takes =
                    |it: &Overload| (it.required()..=it.params.len()).contains(&call.args.len());
                self.functions().filter(takes).any(|function| {
                    let params = function.params.iter().map(|it| it.ty.without_reference());
                    let mut pairs = params.zip(call.args.iter().map(Arg::ty));
                    pairs.any(|(to, from)| {
                        !from.is_a(to) && [to, from].into_iter().any(converts_by_template)
                    })
                })
            }
        }
    }

    /// The set to choose from instead of this one, whose own overloads have led to `resolution`.
    pub(super) fn instead(self, call: CallArgs, resolution: &Resolution) -> Result<Option<Method>> {
        if !templates::is_active() || self.is_qualified() || !self.is_open(call, resolution) {
            return Ok(None);
        }
        let compiled = if let Resolution::One(chosen) = resolution { Some(chosen) } else { None };
        // Only a function that is described has names for its parameters.
        let chosen = match call.names {
            [] => self.chosen_by_compiler(call),
            _ => Err((Failure::NoSupplier, String::new())),
        };
        let (failure, request) = match chosen {
            Ok(instance) => {
                let is_same = |it: &Viable| {
                    let declared = it.candidate.function;
                    !declared.is_instance
                        && instance
                            .functions()
                            .all(|it| !it.is_instance && it.source == declared.source)
                };
                return Ok((!compiled.is_some_and(is_same)).then_some(instance));
            }
            Err((Failure::Other(error), _)) => return Err(error),
            Err(failed) => failed,
        };
        match (&failure, compiled) {
            (Failure::NoMatch(_), Some(_)) => return Ok(None),
            (_, Some(chosen)) if chosen.is_ours(call) => return Ok(None),
            (Failure::DoesNotCompile(_), _) => return Err(failure.into_error(&request)),
            _ => {}
        }
        // The runtime has conversions that C++ lacks.
        let takes = |it: &Method| it.accepts_compiled(call);
        let may_fit = |it: Overload| {
            it.stub_takes(call.args.len()) && it.stub.is_some_and(|it| !it.is_generic)
        };
        let declared =
            self.functions().any(may_fit).then(|| self.declared_or_failure().ok()).flatten();
        if let Some(declared) = declared.filter(|it| takes(it) || !call.names.is_empty()) {
            return Ok(Some(declared));
        }
        let listed = self.with_listed_instances().filter(takes);
        match (&failure, listed) {
            (Failure::NoSupplier, listed) if request.is_empty() || !self.is_lazy() => Ok(listed),
            (Failure::NoSupplier, Some(listed)) if listed.deduces_alike(self, call) => {
                Ok(Some(listed))
            }
            _ => Err(failure.into_error(&request)),
        }
    }

    /// Whether its templates come from a lazy module, which is meant to list each call of them.
    fn is_lazy(self) -> bool {
        let modules = match self.subject() {
            Subject::Class(ty) => Vec::from_iter(ty.module()),
            Subject::Function(name) => registry::named(name).into_iter().map(|it| it.0).collect(),
            Subject::Operands => crate::modules(),
        };
        self.functions().any(|it| it.is_template) && modules.into_iter().any(Module::is_lazy)
    }

    /// Whether it chooses none of `own`, but an instance that was compiled for arguments of these kinds.
    fn deduces_alike(self, own: Method, call: CallArgs) -> bool {
        let Resolution::One(chosen) = ConversionSearch::default().choose(self, call, |_| true)
        else {
            return false;
        };
        let function = chosen.candidate.function;
        let is_alike = |(arg, param): (&Arg, &Param<Live>)| {
            let (from, to) = (arg.ty(), param.ty.without_reference());
            let kind = |ty: Type| {
                ty.scalar()
                    .map(|it| (it.repr() == Repr::Float, it == Scalar::Bool, it.is_character()))
            };
            !arg.shape().is_value()
                || from.is_a(to)
                || (kind(from).is_some() && kind(from) == kind(to))
        };
        let is_listed = !own.functions().any(|it| std::ptr::eq(it, function));
        is_listed && call.args.iter().zip(&function.params).all(is_alike)
    }

    /// With the instances that `instantiate` has named for it, which then compete as overloads do.
    fn with_listed_instances(self) -> Option<Method> {
        let callee = self.callee();
        // What happens to have been compiled on demand must not change the meaning of another call.
        let is_named = |module| templates::instance_modules().all(|it| it != module);
        let make = || match templates::instances(&callee, is_named) {
            none if none.is_empty() => Err(Failure::NoSupplier),
            listed => Ok(self.with(listed, |_| true)),
        };
        remembered(&format!("{callee} {}", crate::generation()), make).ok()
    }

    /// Whether an overload that is described can take these arguments.
    pub(crate) fn accepts_described(self, this: &Arg, args: &[Arg]) -> bool {
        self.accepts_compiled(CallArgs { this, args, names: &[] })
    }

    fn accepts_compiled(self, call: CallArgs) -> bool {
        !matches!(ConversionSearch::default().choose(self, call, |_| true), Resolution::None)
    }

    /// Whether this set has an overload for the call that beats each of these templates.
    pub(crate) fn beats(self, this: &Arg, args: &[Arg], rivals: &[Overload]) -> bool {
        let call = CallArgs { this, args, names: &[] };
        match ConversionSearch::default().choose(self, call, |_| true) {
            Resolution::One(chosen) => chosen.beats_templates(call, rivals.iter().copied()),
            _ => rivals.is_empty(),
        }
    }

    /// A free function that only the compiler can resolve: an operator as an expression, or a class
    /// template whose arguments are deduced.
    pub fn by_compiler(name: &str) -> Method {
        let make = || {
            let (name, result) = (leak(name.to_owned()), Type::VOID.const_if(false));
            let call = Err("it is a template: name the call in `instantiate`".to_owned());
            let function = Function::bare(name, name.clone(), FunctionKind::Free, result, call);
            let function = leak(Function { is_template: true, ..function });
            Ok(Method::new(name, None, false, vec![Candidate::new(function, None)]))
        };
        remembered(name, make).unwrap_or_else(|_| unreachable!("making it cannot fail"))
    }

    /// The set that runs `name` on `args` as the compiler has it, and whether C++ finds a function
    /// for that. `None` if the compiler cannot be asked, and no instance fits or is meant to.
    pub(crate) fn expression(name: &str, args: &[Arg]) -> Option<(Method, bool)> {
        let (method, call) =
            (Method::by_compiler(name), CallArgs { this: &Arg::VOID, args, names: &[] });
        match method.chosen_by_compiler(call).map_err(|it| it.0) {
            Err(Failure::NoSupplier) => {
                // Running it then gives an error, where a fallback might give another answer than C++.
                let is_lazy =
                    |it: &Arg| it.ty().class().and(it.ty().module()).is_some_and(Module::is_lazy);
                let is_due = name != TO_STRING && args.iter().any(is_lazy);
                let is_listed =
                    || method.with_listed_instances().is_some_and(|it| it.accepts_compiled(call));
                (is_due || is_listed()).then_some((method, true))
            }
            Err(Failure::NoMatch(_)) => Some((method, false)),
            _ => Some((method, true)),
        }
    }

    /// The function that gives what `operator<<` prints for an instance in a lazy module, if anything does.
    pub fn printer(object: Arg) -> Option<Method> {
        Method::expression(TO_STRING, &[object]).filter(|it| it.1).map(|it| it.0)
    }
}
