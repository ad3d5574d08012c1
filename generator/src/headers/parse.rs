//! Parses the headers once, and later files on top of them.

use super::style::declares_c_functions;
use super::{Headers, Input, directives};
use crate::clang::{Clang, Cursor, Diagnostic, Kind, Purpose, Unit};
use crate::compiler::Compiler;
use crate::error::{Error, Place, Result};
use crate::symbols::Symbols;
use std::ffi::OsString;
use std::path::Path;

const ERRORS_SHOWN: usize = 5;

const ARGUMENTS: &[&str] = &[
    "-Wno-everything",
    // GCC refuses it too.
    "-Werror=dynamic-exception-spec",
    "-Wno-deprecated-dynamic-exception-spec",
    "-ferror-limit=0",
    "-ftemplate-backtrace-limit=0",
    "-fno-spell-checking",
    "-fparse-all-comments",
    "-fretain-comments-from-system-headers",
    "-fpch-instantiate-templates",
];

/// What only the templates that generated code instantiates may not do, even in a system header.
const STRICTNESS: &[&str] = &[
    "-Wsystem-headers",
    "-Werror=address-of-temporary",
    "-Werror=delete-incomplete",
    "-Werror=increment-bool",
    "-Werror=pointer-arith",
    "-Werror=return-mismatch",
];

/// The headers, precompiled.
pub struct Prefix<'a> {
    clang: Clang,
    scratch: &'a Path,
    arguments: Vec<OsString>,
    /// The lines that include them.
    pub directives: String,
    pub headers: Headers,
    /// libclang refuses the bodies of some functions that the user's compiler takes, so it cannot
    /// judge the code that uses them.
    pub has_unread_bodies: bool,
}

impl<'a> Prefix<'a> {
    /// `extra` is for libclang alone. An error in a header is fatal, unless it lies in a function's
    /// body and the user's compiler sees none.
    pub fn parse(
        mut inputs: Vec<Input>,
        compiler: &Compiler,
        symbols: Option<&Symbols>,
        extra: &[OsString],
        scratch: &'a Path,
    ) -> Result<(Prefix<'a>, Unit)> {
        let clang = Clang::load()?;
        let mut arguments = compiler.arguments_for(clang);
        arguments.extend(ARGUMENTS.iter().map(Into::into).chain(extra.iter().cloned()));
        let named = inputs.clone();
        let mut is_c = compiler.flags.is_c;
        loop {
            let directives = directives(&inputs, is_c);
            let unit = parse_prefix(clang, scratch, &directives, &arguments)?;
            let headers = Headers::read(&unit, &named, compiler, clang);
            let errors = real_errors(&unit);
            // A folder's header that another includes may not be meant to be included twice, or first.
            let is_inner = |input: &Input| {
                input.folder.is_some() && headers.at(&input.real).is_some_and(|it| it.depth > 1)
            };
            if !is_c && symbols.is_some_and(|it| declares_c_functions(&unit, &headers, it)) {
                is_c = true;
            } else if errors.is_empty()
                || (lie_in_bodies(&errors, &unit) && compiles(compiler, &directives, scratch)?)
            {
                let has_unread_bodies = !errors.is_empty();
                drop(errors);
                let precompiled = scratch.join("headers.pch");
                unit.save(&precompiled)?;
                let mut arguments = without_forced_includes(arguments);
                arguments.extend(STRICTNESS.iter().map(Into::into));
                arguments.extend(["-include-pch".into(), precompiled.into()]);
                let prefix =
                    Prefix { clang, scratch, arguments, directives, headers, has_unread_bodies };
                return Ok((prefix, unit));
            } else if inputs.iter().any(is_inner) && !inputs.iter().all(is_inner) {
                inputs.retain(|input| !is_inner(input));
            } else {
                let parses = |is_c: bool, flag: &str| {
                    let arguments = [&arguments[..], &[flag.into()]].concat();
                    parse_prefix(clang, scratch, &super::directives(&inputs, is_c), &arguments)
                        .is_ok_and(|unit| real_errors(&unit).is_empty())
                };
                let error = report(&errors, scratch);
                if errors.iter().any(|error| error.message.ends_with("file not found")) {
                    return Err(error.help("name its folder with -I, or install its package"));
                }
                let standards = ["-std=c++20", "-std=c++23", "-std=c++14"];
                let cure = standards.into_iter().find(|flag| parses(is_c, flag));
                return Err(error.help(match cure.or(parses(true, "-w").then_some("-x c")) {
                    Some(flag) => format!("the headers parse with {flag}: give metagen that flag"),
                    None if inputs.iter().any(|input| input.folder.is_some()) => {
                        "give metagen the compiler's -I and -D flags, or leave a header of the \
                         folder out with --exclude '*/NAME.h'"
                            .to_owned()
                    }
                    None => "mend the header, or give metagen the -I, -D and -include flags that \
                             the compiler gets"
                        .to_owned(),
                }));
            }
        }
    }

    /// Parses `text` as if it followed the headers.
    pub fn extend(&self, text: &str, purpose: Purpose) -> Result<Unit> {
        let path = self.scratch.join("probe.cpp");
        // A unit that is still in use may have mapped the earlier file.
        let _ = std::fs::remove_file(&path);
        std::fs::write(&path, text).map_err(|cause| Error::io("write", &path, cause))?;
        Unit::parse(self.clang, &path, &self.arguments, purpose)
    }
}

fn parse_prefix(clang: Clang, scratch: &Path, text: &str, arguments: &[OsString]) -> Result<Unit> {
    let path = scratch.join("headers.hpp");
    std::fs::write(&path, text).map_err(|cause| Error::io("write", &path, cause))?;
    Unit::parse(clang, &path, arguments, Purpose::Prefix)
}

/// The precompiled header holds these already.
fn without_forced_includes(mut arguments: Vec<OsString>) -> Vec<OsString> {
    while let Some(at) = arguments.iter().position(|argument| argument == "-include") {
        arguments.drain(at..arguments.len().min(at + 2));
    }
    arguments
}

/// Less complaints about flags that only GCC knows.
fn real_errors(unit: &Unit) -> Vec<Diagnostic<'_>> {
    let mut errors = unit.errors();
    errors.retain(|it| it.trail[0].file.is_some() || !it.message.starts_with("unknown argument"));
    errors
}

/// Whether each error is in the body of a function, where it changes no layout and no signature.
/// Clang checks more of a template that nobody instantiates than GCC does.
fn lie_in_bodies(errors: &[Diagnostic], unit: &Unit) -> bool {
    let mut places: Vec<_> = errors.iter().map(|error| error.trail[0]).collect();
    let mut pending = vec![unit.root()];
    while let Some(cursor) = pending.pop() {
        if cursor.is_function() || cursor.kind() == Kind::FunctionTemplate {
            let is_body = |child: &Cursor| child.is_statement() && !cursor.is_invalid();
            for (file, span) in cursor.children().into_iter().filter(is_body).map(Cursor::extent) {
                places.retain(|at| at.file != file || !span.contains(&at.offset));
            }
        } else {
            pending.extend(cursor.children());
        }
    }
    places.is_empty()
}

fn compiles(compiler: &Compiler, directives: &str, scratch: &Path) -> Result<bool> {
    let (mut command, file) = (compiler.command(), scratch.join("headers.cpp"));
    Ok(compiler.objections(command.arg("-fsyntax-only"), directives, &file)?.is_none())
}

fn report(errors: &[Diagnostic], scratch: &Path) -> Error {
    let shown = errors.iter().take(ERRORS_SHOWN).map(|error| {
        let at = error.trail[0];
        let place = at.file.map(|file| Place { path: file.path(), span: at.offset..at.offset + 1 });
        Error::new(&error.message).at(place.filter(|place| !place.path.starts_with(scratch)))
    });
    let rest = errors.len().checked_sub(ERRORS_SHOWN).filter(|&rest| rest > 0);
    let rest = rest.map(|rest| Error::new(format!("the headers have {rest} more errors")));
    Error::gather(shown.chain(rest)).expect_err("there are errors to report")
}
