//! What libclang objects to in the headers themselves, and the cure.

use super::inputs::Input;
use crate::clang::{Cursor, CursorKind, Diagnostic, Unit};
use crate::error::{Error, FileSpan};
use std::path::Path;

const ERRORS_SHOWN: usize = 5;

pub struct Errors<'tu> {
    /// In the bodies of functions, where they change no layout and no signature. Clang checks more
    /// of a template that nobody instantiates than GCC does.
    in_bodies: Vec<Diagnostic<'tu>>,
    others: Vec<Diagnostic<'tu>>,
}

impl<'tu> Errors<'tu> {
    /// Leaves out complaints about flags that only GCC knows.
    pub fn of(unit: &'tu Unit) -> Self {
        let (mut in_bodies, mut others) = (Vec::new(), unit.errors());
        others.retain(|it| {
            it.locations[0].file.is_some() || !it.message.starts_with("unknown argument")
        });
        let mut pending = vec![unit.root()];
        while let Some(cursor) = pending.pop().filter(|_| !others.is_empty()) {
            if cursor.is_function() || cursor.kind() == CursorKind::FunctionTemplate {
                let is_body = |child: &Cursor| child.is_statement() && !cursor.is_invalid();
                for (file, span) in
                    cursor.children().into_iter().filter(is_body).map(Cursor::extent)
                {
                    let is_inside = |it: &mut Diagnostic<'tu>| {
                        it.locations[0].file == file && span.contains(&it.locations[0].offset)
                    };
                    in_bodies.extend(others.extract_if(.., is_inside));
                }
            } else {
                pending.extend(cursor.children().into_iter().rev());
            }
        }
        Errors { in_bodies, others }
    }

    pub fn is_empty(&self) -> bool {
        self.in_bodies.is_empty() && self.others.is_empty()
    }

    pub fn lie_in_bodies(&self) -> bool {
        self.others.is_empty()
    }

    /// `flag_that_helps` looks for a flag with which the headers parse.
    pub fn report(
        &self,
        inputs: &[Input],
        scratch: &Path,
        flag_that_helps: impl FnOnce() -> Option<&'static str>,
    ) -> Error {
        // Those in bodies may follow from the others, or not matter at all.
        let errors = if self.lie_in_bodies() { &self.in_bodies } else { &self.others };
        let place = |error: &Diagnostic| {
            let at = error.locations[0];
            let place = FileSpan { path: at.file?.path(), span: at.offset..at.offset + 1 };
            (!place.path.starts_with(scratch)).then_some(place)
        };
        let shown =
            errors.iter().take(ERRORS_SHOWN).map(|it| Error::new(&it.message).at(place(it)));
        let rest = errors.len().checked_sub(ERRORS_SHOWN).filter(|&rest| rest > 0);
        let rest = rest.map(|rest| Error::new(format!("the headers have {rest} more errors")));
        let error = Error::gather(shown.chain(rest)).expect_err("there are errors to report");

        let error = if errors.iter().any(|error| error.message.ends_with("file not found")) {
            error.help("name its folder with -I, or install its package")
        } else if errors
            .iter()
            .any(|error| error.message.contains("UTF-") || error.message.contains("encoding"))
        {
            error.help(metart_support::text::CURE)
        } else if let Some(flag) = flag_that_helps() {
            return error.help(format!("the headers parse with {flag}: give metagen that flag"));
        } else {
            error.help("mend the header, or give metagen the -I, -D and -include flags that the compiler gets")
        };
        let first = place(&errors[0]).and_then(|place| place.path.canonicalize().ok());
        match inputs.iter().find(|it| it.folder.is_some() && Some(&it.real) == first.as_ref()) {
            Some(input) => error.help(format!(
                "or leave this header of the folder out: --exclude {}",
                shlex::try_quote(input.name()).unwrap_or_default()
            )),
            None => error,
        }
    }
}
