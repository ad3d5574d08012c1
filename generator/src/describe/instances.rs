//! The class and function templates that `instantiate` names.

use super::{Attempt, Builder};
use crate::clang::{Cursor, TypeKind};
use metart::model::{Alias, unqualified};

/// The overloads of a function template are told apart by their number of parameters, up to this.
const MOST_PARAMETERS: usize = 6;

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn instantiate(&mut self) {
        for written in &self.context.config.instantiate {
            let text = written.text.trim();
            if let Err(reason) = self.instantiate_one(text) {
                let reason = reason.trim_start_matches(crate::check::DOES_NOT_COMPILE);
                let error = written.error(format!("cannot instantiate `{text}`: {reason}"));
                self.errors.push(error.help(
                    "write it as C++ would outside any namespace, such as \
                     `geo::Grid<int>` or `geo::Node::as<int>`",
                ));
            }
        }
    }

    /// Fails for text that is no name, which might otherwise spill into the code around it.
    pub(super) fn check_spelling(text: &str) -> Attempt<()> {
        let is_balanced = |open, close| text.matches(open).count() == text.matches(close).count();
        let has_stray = text.contains([';', '{', '}', '#', '@', '"', '/', '\\', '\n', '\r']);
        match !text.is_empty() && !has_stray && is_balanced('(', ')') && is_balanced('[', ']') {
            true => Ok(()),
            false => Err("it is no C++ name".to_owned()),
        }
    }

    fn instantiate_one(&mut self, text: &str) -> Attempt<()> {
        Self::check_spelling(text)?;
        let not_a_type = match self.resolve(text) {
            Err(reason) => reason,
            Ok(None) => return Ok(()),
            Ok(Some(ty)) => {
                let (ty, id) = (ty.unqualified(), self.intern(ty));
                self.requested.insert(ty);
                if self.library[id].name != text {
                    self.library.aliases.push(Alias { name: text.to_owned(), ty: id });
                }
                let spelled = self.spell(ty)?;
                return match ty.kind() {
                    TypeKind::Record => self.resolve(&format!("char[sizeof({spelled})]")).map(drop),
                    _ => Ok(()),
                };
            }
        };
        // Whichever reading got further says more.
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
                self.intern(class);
            }
            let instances = self.instances.entry(class).or_default();
            if instances.iter().all(|(known, _)| *known != function) {
                instances.push((function, unqualified(text).to_owned()));
            }
        }
        Ok(())
    }

    /// The functions that `text` names; none until libclang has been asked.
    fn overloads(&mut self, text: &str) -> Attempt<Vec<Cursor<'tu>>> {
        let not_just_one = match self.ask_declaration(&format!("&{text}")) {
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
                let pick = self.declare("pick", &pick)?;
                answers.extend(self.ask_declaration(&format!("{pick}(&{text})")));
            }
        }
        if answers.is_empty() {
            Err(not_just_one)
        } else {
            Ok(answers.into_iter().flatten().collect())
        }
    }
}
