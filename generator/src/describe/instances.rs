//! Finds the instances of class templates and function templates that `instantiate` names.

use super::interner::Interner;
use crate::ast::FunctionDecl;
use crate::clang::{Cursor, TypeClass};
use crate::code::{Attempt, DOES_NOT_COMPILE};
use crate::codegen::{CodeWriter, Queries, Speller, check_spelling};
use crate::config::Written;
use crate::error::Error;
use metart_model::{Alias, unqualified};

/// The overloads of a function template are told apart by their number of parameters, up to this.
const MOST_PARAMETERS: usize = 6;

#[derive(Default)]
pub struct Instances<'tu> {
    /// The names that the user wrote for types, where the model has others.
    pub aliases: Vec<Alias>,
    pub functions: Vec<FunctionDecl<'tu>>,
    pub errors: Vec<Error>,
}

pub struct Instantiator<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
}

impl<'tu> Instantiator<'_, 'tu> {
    /// Types are marked as requested in the table.
    pub fn run(&self, names: &[Written], types: &mut Interner<'_, 'tu>) -> Instances<'tu> {
        let mut found = Instances::default();
        for written in names {
            let text = written.text.trim();
            if let Err(reason) = self.instantiate(text, types, &mut found) {
                let reason = reason.trim_start_matches(DOES_NOT_COMPILE);
                let error = written.error(format!("cannot instantiate `{text}`: {reason}"));
                found.errors.push(error.help(
                    "write it as C++ would outside any namespace, such as \
                     `geo::Grid<int>` or `geo::Node::as<int>`",
                ));
            }
        }
        found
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
                types.table[id].is_requested = true;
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
