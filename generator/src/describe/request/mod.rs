//! The texts of `instantiate` that are calls, such as `geo::Vec<int>(int, int)`.
//!
//! Invariant: C++ deduces and chooses. An entry is the call itself, and libclang is only asked which
//! function that turned out to be.

mod readings;
mod syntax;
mod thunk;

pub use syntax::Request;

use super::function::Functions;
use super::interner::Interner;
use super::lazy::is_instance;
use super::selection::Selection;
use crate::ast::{FunctionDecl, look_up};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::{Attempt, DOES_NOT_COMPILE};
use crate::codegen::{CodeWriter, EntryTable, Queries, Speller};
use metart_model::templates::{Instance, TO_STRING, split_template};
use metart_model::{Access, Function, enclosing, is_operator, unqualified};
use readings::{Argument, LITERAL, Reading};

/// Why a request cannot be compiled.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// C++ has chosen a function, and the error lies in that.
    pub has_match: bool,
    pub reason: String,
}

/// An error before any function is chosen.
impl From<String> for Refusal {
    fn from(reason: String) -> Refusal {
        Refusal { has_match: false, reason: reason.trim_start_matches(DOES_NOT_COMPILE).to_owned() }
    }
}

/// What a request calls.
#[derive(Clone)]
enum Callee<'tu> {
    Constructor(Type<'tu>),
    /// A class, and the name of its method.
    Member(Type<'tu>, String),
    Free(String),
    /// An expression with this symbol, so that a member and a free function compete.
    Operator(String),
}

impl<'tu> Callee<'tu> {
    fn class(&self) -> Option<Type<'tu>> {
        match self {
            Callee::Constructor(class) | Callee::Member(class, _) => Some(*class),
            Callee::Free(_) | Callee::Operator(_) => None,
        }
    }
}

/// One way to write a call, and the function that C++ chooses for it.
struct Chosen<'tu> {
    function: Cursor<'tu>,
    /// Whether it is written in the second of a callee's two ways: with braces, or unqualified.
    is_alternative: bool,
    readings: Vec<Reading>,
    result: Type<'tu>,
}

pub struct Requests<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub functions: &'a Functions<'a, 'tu>,
    pub selection: &'a Selection<'a>,
    /// The module is for a process that is about to make the call.
    pub is_beside: bool,
}

impl<'tu> Requests<'_, 'tu> {
    /// The functions for a request; none until libclang has answered every question about it.
    pub fn describe(
        &self,
        request: &Request,
        types: &mut Interner<'_, 'tu>,
    ) -> Result<Vec<Instance>, Refusal> {
        let callee = self.callee(request.callee);
        let arguments = request.arguments.iter().flatten().map(|it| Argument::parse(it, self));
        let arguments: Vec<_> = arguments.collect::<Attempt<_>>()?;
        let (Some(callee), Some(arguments)) = (callee, Option::<Vec<_>>::from_iter(arguments))
        else {
            return Ok(Vec::new());
        };
        let names = self.functions.names;
        if self.is_beside {
            // The caller has these objects, so their classes are described already.
            let objects = arguments.iter().filter_map(Argument::object).chain(callee.class());
            types.table.known.extend(objects.map(|it| names.of(it)));
        }
        let key = match &callee {
            Callee::Constructor(class) => names.of(*class),
            Callee::Member(class, name) => format!("{}::{name}", names.of(*class)),
            Callee::Free(_) | Callee::Operator(_) => request.callee.to_owned(),
        };
        let functions = match (&request.arguments, &arguments[..]) {
            (None, _) => self.overloads(&callee, types)?,
            (_, [Argument::Value(ty)]) if request.callee == TO_STRING => {
                Vec::from_iter(self.printer(*ty, types)?)
            }
            _ => Vec::from_iter(self.instance(&callee, request, &arguments, types)?),
        };
        let instance =
            |function| Instance { request: request.text.to_owned(), callee: key.clone(), function };
        Ok(functions.into_iter().map(instance).collect())
    }

    /// A script has no literals and no `std::move`, so a function that does not compile is tried with those.
    fn instance(
        &self,
        callee: &Callee<'tu>,
        request: &Request,
        arguments: &[Argument<'tu>],
        types: &mut Interner<'_, 'tu>,
    ) -> Result<Option<Function>, Refusal> {
        let mut describe = |chosen: Option<Chosen<'tu>>| {
            chosen.map_or(Ok(None), |it| self.function(callee, request, &it, types))
        };
        describe(self.choose(callee, request, arguments)?).or_else(|refusal| {
            let retry = |readings: Attempt<_>| {
                describe(self.attempt(callee, request, false, readings.ok()?).ok()?).ok()
            };
            readings::for_body(arguments, self).into_iter().find_map(retry).ok_or(refusal)
        })
    }

    fn callee(&self, text: &str) -> Option<Callee<'tu>> {
        let (scope, name) = (enclosing(text), unqualified(text));
        if scope.is_empty() && is_operator(name) {
            return Some(Callee::Operator(name["operator".len()..].trim().to_owned()));
        }
        // `None` until libclang has been asked.
        let class = |text: &str| match text.is_empty() || is_operator(unqualified(text)) {
            true => Some(None),
            false => self.queries.resolve_type(text).map_or(Some(None), |answer| {
                answer.map(|it| Some(it.unqualified()).filter(|it| it.kind() == TypeClass::Record))
            }),
        };
        let (whole, owner) = (class(text), class(scope));
        let is_named_after = |it: Type| it.declaration().is_some_and(|it| it.name() == name);
        Some(match (whole?, owner?) {
            (_, Some(class)) if is_named_after(class) => Callee::Constructor(class),
            (Some(class), _) => Callee::Constructor(class),
            (_, Some(class)) => Callee::Member(class, name.to_owned()),
            _ => Callee::Free(text.to_owned()),
        })
    }

    /// Tries the arguments as they are written, and only then each other way to read them.
    fn choose(
        &self,
        callee: &Callee<'tu>,
        request: &Request,
        arguments: &[Argument<'tu>],
    ) -> Attempt<Option<Chosen<'tu>>> {
        let mut all = readings::all(arguments, self)?.into_iter();
        let plain = all.next().unwrap_or_default();
        let first_error = match self.attempt(callee, request, false, plain.clone()) {
            Ok(chosen) => return Ok(chosen),
            Err(reason) => reason,
        };
        let has_alternative = matches!(callee, Callee::Constructor(_) | Callee::Free(_));
        let others: Vec<_> = all.collect();
        let alternatives = [plain].into_iter().chain(others.clone()).filter(|_| has_alternative);
        let attempts = others.into_iter().map(|it| (false, it));
        let attempts = attempts.chain(alternatives.map(|it| (true, it)));
        // All are asked in one round.
        let answers: Vec<_> =
            attempts.map(|it| self.attempt(callee, request, it.0, it.1)).collect();
        answers.into_iter().find(Result::is_ok).unwrap_or(Err(first_error))
    }

    fn attempt(
        &self,
        callee: &Callee<'tu>,
        request: &Request,
        is_alternative: bool,
        readings: Vec<Reading>,
    ) -> Attempt<Option<Chosen<'tu>>> {
        let arguments: Vec<_> = readings.iter().map(|it| it.expression("nullptr")).collect();
        let call = self.call(callee, request, is_alternative, "nullptr", &arguments)?;
        let parameters = readings.iter().map(|it| self.queries.resolve_type(&it.parameter));
        let parameters: Attempt<Vec<_>> = parameters.collect();
        let Some((function, result)) = self.queries.call(&call)? else { return Ok(None) };
        parameters?;
        let is_meant = |function: &Cursor<'tu>| match callee {
            Callee::Operator(_) => {
                // Between smart pointers, the standard library's own would compare the addresses.
                let is_on_addresses =
                    readings.iter().any(|it| it.is_address && it.parameter != LITERAL)
                        && self.functions.names.scope(*function).starts_with("std::");
                is_operator(&function.name())
                    && function.kind() != CursorKind::Conversion
                    && !is_on_addresses
            }
            // Braces would prefer an `initializer_list`, so they only initialise an aggregate.
            Callee::Constructor(_) => !is_alternative,
            // Unqualified, it finds a hidden friend, and must find nothing of another namespace.
            Callee::Free(name) if is_alternative => {
                let found = self.functions.names.scope(*function) + &function.name();
                found == split_template(name).map_or(name.as_str(), |it| it.0)
            }
            _ => true,
        };
        let function = match callee {
            Callee::Constructor(class) if is_alternative => {
                let is_aggregate = !class.methods().iter().any(is_written_constructor);
                class.declaration().filter(|_| is_aggregate)
            }
            _ => function.filter(is_meant),
        };
        let function = function.ok_or("no function of the library takes these arguments")?;
        let chosen = Chosen { function, is_alternative, readings, result };
        chosen.check_pointers(callee)?;
        Ok(Some(chosen))
    }

    /// The call, on the object that `this` points to.
    fn call(
        &self,
        callee: &Callee<'tu>,
        request: &Request,
        is_alternative: bool,
        this: &str,
        arguments: &[String],
    ) -> Attempt<String> {
        let list = arguments.join(", ");
        Ok(match (callee, arguments) {
            (Callee::Constructor(class), _) => {
                let list = if is_alternative { format!("{{{list}}}") } else { format!("({list})") };
                format!("::new ((void*){this}) {}{list}", self.speller.spell(*class)?)
            }
            (Callee::Member(class, name), _) => {
                let (class, qualifiers) = (self.speller.spell(*class)?, request.qualifiers);
                let reference = if qualifiers.ends_with('&') { "" } else { "&" };
                format!("(({class} {qualifiers}{reference})*({class}*){this}).{name}({list})")
            }
            (Callee::Free(name), _) if is_alternative => format!("{}({list})", unqualified(name)),
            (Callee::Free(name), _) => format!("::{}({list})", name.trim_start_matches("::")),
            (Callee::Operator(symbol), [operand]) => format!("({symbol} {operand})"),
            (Callee::Operator(symbol), [operand, _]) if ["++", "--"].contains(&&**symbol) => {
                format!("({operand} {symbol})")
            }
            (Callee::Operator(symbol), [left, right]) => format!("({left} {symbol} {right})"),
            (Callee::Operator(_), _) => return Err("an operator has one operand or two".to_owned()),
        })
    }

    /// Each public overload that is no template, with the parameters that it is declared with.
    fn overloads(
        &self,
        callee: &Callee<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Attempt<Vec<Function>> {
        let class = callee.class().ok_or("it is no member of a class")?;
        types.intern(class);
        let size = format!("char[sizeof({})]", self.speller.spell(class)?);
        if self.queries.resolve_type(&size)?.is_none() {
            return Ok(Vec::new());
        }
        let mut found = match callee {
            Callee::Member(_, name) => look_up(class, name),
            _ => class.methods().into_iter().filter(is_written_constructor).collect(),
        };
        found.retain(|it| it.access() == Access::Public && !it.is_deleted());
        if found.is_empty() {
            return Err("it has only templates of that name".to_owned());
        }
        let describe = |it| self.functions.describe(&FunctionDecl::of(it, Some(class)), types);
        Ok(found.into_iter().map(describe).collect())
    }

    /// A script is about to use the result, so a small instance gets its methods in the same module.
    fn request_result(&self, result: Type<'tu>, types: &mut Interner<'_, 'tu>) {
        let (class, id) = (result.core().unqualified(), types.intern(result.core()));
        let name = &types.table.library[id].name;
        let is_own = class.declaration().is_some_and(|it| self.selection.is_own(it, name));
        if is_instance(class) && is_own && !types.table.is_known(id) {
            types.table[id].is_requested = true;
        }
    }
}

fn is_written_constructor(method: &Cursor) -> bool {
    method.kind() == CursorKind::Constructor && !method.is_implicit()
}
