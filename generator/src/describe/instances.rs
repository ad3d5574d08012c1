//! Finds the instances of class templates and function templates that `instantiate` names.

use super::interner::Interner;
use super::lazy::is_instance;
use super::request::{Refusal, Request, Requests};
use super::variable::Variables;
use crate::ast::FunctionDecl;
use crate::clang::{Cursor, CursorKind, TypeClass};
use crate::code::Attempt;
use crate::codegen::{CodeWriter, Queries, Speller, check_spelling};
use crate::config::{Config, words};
use crate::error::Error;
use metart_model::templates::{self, Instance, standard_header};
use metart_model::{Alias, Constant, Function, FunctionKind, Repr, Variable, unqualified};

/// The overloads of a function template are told apart by their number of parameters, up to this.
const MOST_PARAMETERS: usize = 6;

#[derive(Default)]
pub struct Instances<'tu> {
    /// The names that the user wrote for types, where the model has others.
    pub aliases: Vec<Alias>,
    pub functions: Vec<FunctionDecl<'tu>>,
    pub calls: Vec<Instance>,
    pub variables: Vec<Variable>,
    pub errors: Vec<Error>,
}

pub struct Instantiator<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub requests: &'a Requests<'a, 'tu>,
    pub variables: &'a Variables<'a, 'tu>,
}

impl<'tu> Instantiator<'_, 'tu> {
    /// Types are marked as requested in the table.
    pub fn run(&self, config: &Config, types: &mut Interner<'_, 'tu>) -> Instances<'tu> {
        let mut found = Instances::default();
        for written in &config.instantiate {
            let text = written.text.trim();
            for (at, _) in text.match_indices("std::") {
                let header = words(&text[at..]).nth(1).and_then(standard_header);
                header.inspect(|it| self.code.include(&format!("<{it}>")));
            }
            let outcome = match Request::parse(text) {
                Some(request) => self.call(&request, types).map(|it| found.calls.extend(it)),
                None => self.instantiate(text, types, &mut found).map_err(Refusal::from),
            };
            if let Err(Refusal { has_match, reason }) = outcome {
                let error = written.error(format!("cannot instantiate `{text}`: {reason}"));
                let code =
                    if has_match { templates::DOES_NOT_COMPILE } else { templates::NO_MATCH };
                let error = error.refusing(code, &reason);
                found.errors.push(error.help(
                    "write it as C++ would outside any namespace, such as \
                     `geo::Grid<int>`, `geo::Node::as<int>` or `geo::Grid<int>(int, int)`",
                ));
            }
        }
        let unmatched = config.unmatched.iter();
        found.calls.extend(unmatched.filter_map(|it| self.unmatched(it.text.trim(), types)));
        found
    }

    /// A deleted function under the request's text, which tells the runtime that C++ has none for it.
    fn unmatched(&self, request: &str, types: &mut Interner<'_, 'tu>) -> Option<Instance> {
        let result = types.qualified(self.queries.find_type("void")?);
        let call = Err("C++ finds no function for it".to_owned());
        let function = Function::bare("", request.to_owned(), FunctionKind::Free, result, call);
        let function = Function { is_deleted: true, ..function };
        Some(Instance { request: request.to_owned(), callee: request.to_owned(), function })
    }

    fn call(
        &self,
        request: &Request,
        types: &mut Interner<'_, 'tu>,
    ) -> Result<Vec<Instance>, Refusal> {
        check_spelling(&request.callee.replace("operator/", "operator"))?;
        self.requests.describe(request, types)
    }

    /// A static member or an enumerator of an instance, or an instance of a variable template.
    fn variable(&self, text: &str, cursor: Cursor<'tu>, types: &mut Interner<'_, 'tu>) -> Variable {
        let mut variable = self.variables.describe(cursor, text.to_owned(), types);
        variable.ty.is_const |= cursor.kind() == CursorKind::Enumerator;
        // An instance's initialiser is not instantiated until its value is needed.
        let ty = types.table[variable.ty.ty].ty;
        let is_integer = ty.kind() == TypeClass::Enum
            || matches!(ty.kind(), TypeClass::Scalar(it) if it.repr() != Repr::Float);
        if variable.ty.is_const && is_integer && variable.constant.is_none() {
            variable.constant =
                self.queries.integer(&format!("(long long){text}")).map(Constant::Integer);
        }
        variable
    }

    fn instantiate(
        &self,
        text: &str,
        types: &mut Interner<'_, 'tu>,
        found: &mut Instances<'tu>,
    ) -> Attempt<()> {
        check_spelling(text)?;
        let not_a_type = match self.queries.resolve_type(text) {
            Err(reason) => reason,
            Ok(None) => return Ok(()),
            Ok(Some(ty)) => {
                let (ty, id) = (ty.unqualified(), types.intern(ty));
                types.table[id].is_requested |= is_instance(ty) || !types.table.is_known(id);
                if types.table.library[id].name != text {
                    found.aliases.push(Alias { name: text.to_owned(), ty: id });
                }
                let spelled = self.speller.spell(ty)?;
                return match ty.kind() {
                    TypeClass::Record => {
                        self.queries.resolve_type(&format!("char[sizeof({spelled})]")).map(drop)
                    }
                    _ => Ok(()),
                };
            }
        };
        let is_value = |it: &Cursor| {
            matches!(
                it.kind(),
                CursorKind::Variable | CursorKind::VariableTemplate | CursorKind::Enumerator
            )
        };
        match self.queries.declaration(&format!("({text})")) {
            Ok(Some(value)) if is_value(&value) => {
                let variable = self.variable(text, value, types);
                found.variables.push(variable);
                return Ok(());
            }
            Ok(None) if self.code.has_open_questions() => return Ok(()),
            _ => {}
        }
        // It is neither a type nor a function. Report the attempt that got further.
        let functions = self.overloads(text).map_err(|reason| {
            if reason.contains("expected") || reason.contains("does not refer to a value") {
                not_a_type
            } else {
                reason
            }
        })?;
        for function in functions.into_iter().filter(|function| function.is_function()) {
            let class =
                function.parent().filter(|scope| scope.is_record()).map(|it| it.ty().unqualified());
            if let Some(class) = class {
                types.intern(class);
            }
            if found.functions.iter().all(|known| known.cursor != function) {
                let instance = Some(unqualified(text).to_owned());
                found
                    .functions
                    .push(FunctionDecl { instance, ..FunctionDecl::of(function, class) });
            }
        }
        Ok(())
    }

    /// The functions that `text` names; none until libclang has been asked.
    fn overloads(&self, text: &str) -> Attempt<Vec<Cursor<'tu>>> {
        let not_just_one = match self.queries.declaration(&format!("&{text}")) {
            Ok(found) => return Ok(found.into_iter().collect()),
            Err(reason) => reason,
        };
        let mut answers = Vec::new();
        for count in 0..=MOST_PARAMETERS {
            let types: Vec<_> = (0..count).map(|at| format!("A{at}")).collect();
            let declared: String = types.iter().map(|name| format!(", class {name}")).collect();
            for (class, qualifiers) in
                [("", ""), ("C::", ""), ("C::", " const"), ("C::", "&"), ("C::", " const&")]
            {
                let pointer = format!("R ({class}*)({}){qualifiers}", types.join(", "));
                let pick =
                    format!("template <class R, class C = void{declared}> void @({pointer});");
                let pick = self.code.declare("pick", &pick)?;
                answers.extend(self.queries.declaration(&format!("{pick}(&{text})")));
            }
        }
        if answers.is_empty() {
            Err(not_just_one)
        } else {
            Ok(answers.into_iter().flatten().collect())
        }
    }
}
