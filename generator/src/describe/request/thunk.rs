//! The description and the entry of a call whose function C++ has chosen.

use super::readings::{LITERAL, Reading};
use super::{Callee, Chosen, Refusal, Request, Requests};
use crate::ast::{FunctionDecl, is_standard_class};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;
use crate::describe::callbacks::callable;
use crate::describe::interner::Interner;
use crate::describe::lazy::written_version;
use metart_model::templates::{TO_STRING, split_template};
use metart_model::{Function, FunctionKind, Param, unqualified};

fn in_body(reason: String) -> Refusal {
    Refusal { has_match: true, ..reason.into() }
}

/// Whether a value has a reference in it, or a pointer that no destructor could free.
fn borrows(ty: Type) -> bool {
    let is_destructor = |it: &Cursor| it.kind() == CursorKind::Destructor && !it.is_defaulted();
    let holds = |class: Type| {
        let is_view = !class.methods().iter().any(is_destructor);
        let mut members = class.fields().into_iter().chain(class.bases()).map(Cursor::ty);
        members.any(|it| it.canonical().is_reference() || (is_view && borrows(it)))
    };
    match ty.leaf().kind() {
        TypeClass::Pointer => true,
        TypeClass::Record => !is_standard_class(ty.leaf()) && holds(ty.leaf()),
        _ => false,
    }
}

fn derives(class: Type, base: Type) -> bool {
    class == base
        || (class.kind() == TypeClass::Record
            && class.bases().iter().any(|it| derives(it.ty().unqualified(), base)))
}

impl<'tu> Chosen<'tu> {
    /// How many arguments come before the function's first parameter: an operator's own object.
    fn skipped(&self, callee: &Callee) -> usize {
        let is_member = self.function.kind() == CursorKind::Method;
        (matches!(callee, Callee::Operator(_)) && is_member).into()
    }

    /// An object passes for its address only where the function asks for a pointer. A template that
    /// takes anything would compare or add the addresses instead. That does for a text, unless the
    /// result may refer to the pointer, which ends with the call.
    pub(super) fn check_pointers(&self, callee: &Callee) -> Attempt<()> {
        let is_explicit = matches!(callee, Callee::Member(_, name) | Callee::Free(name)
            if split_template(name).is_some());
        let is_deduced = !is_explicit
            && self.function.pattern().is_some_and(|it| it.kind() == CursorKind::FunctionTemplate);
        let written = written_version(self.function).declared_parameters();
        let takes_anything = |at: usize| {
            let Some(at) = at.checked_sub(self.skipped(callee)) else { return false };
            let ty = written.get(at).or(written.last()).map(|it| it.ty().canonical());
            let name = ty.map(|it| it.without_reference().unqualified().spelling());
            name.is_some_and(|it| {
                it.trim_start_matches("const ").starts_with("type-parameter-") && !it.contains('*')
            })
        };
        let may_refer = self.result.is_reference() || borrows(self.result);
        let is_address = |it: &Reading| it.is_address && (may_refer || it.parameter != LITERAL);
        let mut addresses = self.readings.iter().enumerate().filter(|it| is_address(it.1));
        match is_deduced && addresses.any(|it| takes_anything(it.0)) {
            true => Err("it takes no pointer".to_owned()),
            false => Ok(()),
        }
    }
}

impl<'tu> Requests<'_, 'tu> {
    /// An entry's parameter, and its reading. It has the function's own type where the runtime can
    /// convert to that, so that a number is checked and a temporary outlives the call.
    fn parameter(
        &self,
        reading: &Reading,
        declared: Option<Type<'tu>>,
    ) -> Attempt<Option<(Type<'tu>, Reading)>> {
        let Some(given) = self.queries.resolve_type(&reading.parameter)? else { return Ok(None) };
        let bare = |ty: Type<'tu>| ty.without_reference().unqualified();
        let is_number = |ty: Type<'tu>| matches!(bare(ty).kind(), TypeClass::Scalar(_));
        let is_const_reference =
            |ty: Type| ty.kind() == TypeClass::LvalueReference && ty.without_reference().is_const();
        Ok(Some(match declared {
            Some(to) if *reading == Reading::untyped() => {
                (to, Reading::value(&self.speller.spell(to.without_reference())?))
            }
            Some(to) if is_number(to) && is_number(given) && !given.is_reference() => {
                (to, Reading::value(&self.speller.spell(bare(to))?))
            }
            Some(to) if is_const_reference(to) && bare(to) == bare(given) => (to, reading.clone()),
            _ => (given, reading.clone()),
        }))
    }

    /// `None` until libclang has been asked.
    pub(super) fn function(
        &self,
        callee: &Callee<'tu>,
        request: &Request,
        chosen: &Chosen<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Result<Option<Function>, Refusal> {
        let cursor = chosen.function;
        let declared = cursor.is_function().then(|| cursor.ty().canonical().parameters());
        let declared = |at: usize| declared.as_ref()?.get(at.checked_sub(chosen.skipped(callee))?);
        let parameters = chosen.readings.iter().enumerate();
        let parameters = parameters.map(|(at, it)| self.parameter(it, declared(at).copied()));
        let Some(parameters) =
            Option::<Vec<_>>::from_iter(parameters.collect::<Attempt<Vec<_>>>()?)
        else {
            return Ok(None);
        };
        let bare = |ty: Type<'tu>| ty.without_reference().unqualified();
        // What C++ converts an argument to is gone when the entry returns.
        let may_be_temporary = parameters.iter().enumerate().any(|(at, (given, _))| {
            declared(at).is_some_and(|&it| bare(it) == bare(chosen.result))
                && !derives(bare(*given), bare(chosen.result))
        });
        let result = match callee {
            Callee::Constructor(class) => *class,
            _ if may_be_temporary && chosen.result.without_reference().is_const() => {
                bare(chosen.result)
            }
            _ => chosen.result.unqualified(),
        };
        let kind = match callee {
            Callee::Constructor(_) => FunctionKind::Constructor,
            Callee::Member(..) if cursor.is_static() => FunctionKind::Static,
            Callee::Member(..) => FunctionKind::Method,
            Callee::Free(_) | Callee::Operator(_) => FunctionKind::Free,
        };
        let arguments = parameters.iter().enumerate();
        let arguments: Vec<_> =
            arguments.map(|(at, it)| it.1.expression(&format!("argv[{at}]"))).collect();
        let this = if kind == FunctionKind::Constructor { "result" } else { "self" };
        let call = match callee {
            Callee::Member(class, name) if kind == FunctionKind::Static => {
                format!("{}::{name}({})", self.speller.spell(*class)?, arguments.join(", "))
            }
            _ => self.call(callee, request, chosen.is_alternative, this, &arguments)?,
        };
        let body = match kind {
            FunctionKind::Constructor => format!("{call};"),
            _ => self.functions.calls.store_result(result, &call).map_err(in_body)?,
        };

        if let Callee::Member(class, _) = callee {
            types.intern(*class);
        }
        self.request_result(result, types);
        // An expression template points to its operands.
        let bounds_result = result.kind() == TypeClass::Record && borrows(result);
        let written = if cursor.is_function() { cursor.arguments() } else { Vec::new() };
        let param = |(at, (ty, _)): (usize, &(Type<'tu>, Reading))| {
            let written = at.checked_sub(chosen.skipped(callee)).and_then(|at| written.get(at));
            let is_bound = written.is_some_and(|it| it.has_attribute("lifetimebound"));
            Param {
                bounds_result: is_bound || (bounds_result && bare(*ty).kind() == TypeClass::Record),
                ..Param::named(&written.map(|it| it.name()).unwrap_or_default(), types.intern(*ty))
            }
        };
        let params = parameters.iter().enumerate().map(param).collect();
        let name = match callee {
            Callee::Constructor(class) => class.declaration().map(Cursor::name).unwrap_or_default(),
            Callee::Member(..) => unqualified(request.callee).to_owned(),
            _ => request.callee.to_owned(),
        };
        let is_method = kind == FunctionKind::Method;
        let qualifiers = is_method.then(|| FunctionDecl::of(cursor, None).qualifiers());
        let entry = self.entries.thunk(&body).map_err(in_body)?;
        Ok(Some(Function {
            is_const: qualifiers.is_some_and(|it| it.contains("const")),
            is_explicit: cursor.is_function() && cursor.is_explicit(),
            is_instance: cursor
                .pattern()
                .is_some_and(|it| it.kind() == CursorKind::FunctionTemplate),
            bounds_result: bounds_result && is_method,
            source: self.functions.sources.of(cursor),
            params,
            ..Function::bare(
                &name,
                request.text.to_owned(),
                kind,
                types.qualified(result),
                Ok(callable(entry)),
            )
        }))
    }

    /// The function that gives what `operator<<` prints.
    pub(super) fn printer(
        &self,
        parameter: Type<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Result<Option<Function>, Refusal> {
        self.code.include("<sstream>");
        self.code.support("MetaFile", include_str!("../protocols/file.inc"));
        let class = self.speller.spell(parameter.without_reference())?;
        let test = format!("MetaFile::is_printable(({class}*)nullptr, 0)");
        let (is_printable, string) =
            (self.queries.integer(&test), self.queries.find_type("::std::string"));
        if self.code.has_open_questions() {
            return Ok(None);
        }
        let (Some(1), Some(string)) = (is_printable, string) else {
            return Err("no `operator<<` takes it".to_owned().into());
        };
        let body = format!(
            "::std::ostringstream text; operator<<((::std::ostream&)text, *({class}*)argv[0]); \
             ::new (result) ::std::string(text.str());"
        );
        let call = Ok(callable(self.entries.thunk(&body).map_err(in_body)?));
        let params = vec![Param::named("value", types.intern(parameter))];
        let (signature, result) = (TO_STRING.to_owned(), types.qualified(string));
        Ok(Some(Function {
            params,
            ..Function::bare(TO_STRING, signature, FunctionKind::Free, result, call)
        }))
    }
}
