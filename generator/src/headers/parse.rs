//! Parses the headers once, and later files on top of them.

use super::errors::Errors;
use super::inputs::{self, Input, directives};
use super::origin::{Header, Headers};
use super::style::declares_c_functions;
use crate::clang::{Clang, Purpose, Unit};
use crate::code::Macros;
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::symbols::Symbols;
use crate::target::macro_definitions;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;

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
pub struct ParsedHeaders<'a> {
    clang: Clang,
    scratch: &'a Path,
    arguments: Vec<OsString>,
    /// The lines that include them.
    pub directives: String,
    pub headers: Headers,
    pub macros: Macros,
    /// What the user's compiler prints for `-dM -E` of the headers.
    pub macro_listing: String,
    /// libclang refuses the bodies of some functions that the user's compiler takes, so it cannot
    /// judge the code that uses them.
    pub has_unread_bodies: bool,
    /// How a file with questions is parsed. Only a whole module needs the headers' declarations listed.
    pub question_purpose: Purpose,
}

/// What a later run needs in order to use the precompiled headers.
#[derive(Serialize, Deserialize)]
pub struct SavedHeaders {
    arguments: Vec<OsString>,
    directives: String,
    headers: Vec<Header>,
    macros: String,
    has_unread_bodies: bool,
}

impl<'a> ParsedHeaders<'a> {
    /// `extra` is for libclang alone. An error in a header is fatal, unless it lies in a function's
    /// body and the user's compiler sees none.
    pub fn parse(
        mut inputs: Vec<Input>,
        compiler: &Compiler,
        symbols: Option<&Symbols>,
        extra: &[OsString],
        scratch: &'a Path,
    ) -> Result<(ParsedHeaders<'a>, Unit)> {
        let clang = Clang::load()?;
        let mut arguments = compiler.arguments_for(clang);
        arguments.extend(ARGUMENTS.iter().map(Into::into).chain(extra.iter().cloned()));
        let named = inputs.clone();
        let mut is_c = compiler.flags.is_c;
        loop {
            let directives = directives(&inputs, is_c);
            let (unit, macros) = std::thread::scope(|scope| {
                let macros = scope.spawn(|| macros_after(compiler, &directives, scratch));
                let unit = parse_headers(clang, scratch, &directives, &arguments);
                (unit, macros.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            let (unit, macro_listing) = (unit?, macros?);
            let headers = Headers::read(&unit, &named, compiler, clang);
            let errors = Errors::of(&unit);
            // A folder's header that another includes may not be meant to be included twice, or first.
            let is_inner = |input: &Input| {
                input.folder.is_some() && headers.at(&input.real).is_some_and(|it| it.depth > 1)
            };
            if !is_c && symbols.is_some_and(|it| declares_c_functions(&unit, &headers, it)) {
                is_c = true;
            } else if errors.is_empty()
                || (errors.lie_in_bodies() && compiler.accepts(&directives, scratch)?)
            {
                let has_unread_bodies = !errors.is_empty();
                drop(errors);
                let precompiled = scratch.join("headers.pch");
                unit.save(&precompiled)?;
                let mut arguments = without_forced_includes(arguments);
                arguments.extend(STRICTNESS.iter().map(Into::into));
                arguments.extend(["-include-pch".into(), precompiled.into()]);
                let parsed = ParsedHeaders {
                    clang,
                    scratch,
                    arguments,
                    directives,
                    headers,
                    macros: Macros::new(macro_definitions(&macro_listing).map(|it| it.0)),
                    macro_listing,
                    has_unread_bodies,
                    question_purpose: Purpose::Whole,
                };
                return Ok((parsed, unit));
            } else if inputs.iter().any(is_inner) && !inputs.iter().all(is_inner) {
                inputs.retain(|input| !is_inner(input));
            } else {
                let parses = |is_c: bool, flag: &str| {
                    let arguments = [&arguments[..], &[flag.into()]].concat();
                    parse_headers(clang, scratch, &inputs::directives(&inputs, is_c), &arguments)
                        .is_ok_and(|unit| Errors::of(&unit).is_empty())
                };
                let flag_that_helps = || {
                    let standards = ["-std=c++20", "-std=c++23", "-std=c++14"];
                    let standard = standards.into_iter().find(|flag| parses(is_c, flag));
                    standard.or_else(|| parses(true, "-w").then_some("-x c"))
                };
                return Err(errors.report(&inputs, scratch, flag_that_helps));
            }
        }
    }

    pub fn to_saved(&self) -> SavedHeaders {
        SavedHeaders {
            arguments: self.arguments.clone(),
            directives: self.directives.clone(),
            headers: self.headers.all.clone(),
            macros: Vec::from_iter(macro_definitions(&self.macro_listing).map(|it| it.0)).join(" "),
            has_unread_bodies: self.has_unread_bodies,
        }
    }

    pub fn from_saved(saved: SavedHeaders, scratch: &'a Path) -> Result<ParsedHeaders<'a>> {
        let SavedHeaders { mut arguments, directives, headers, macros, has_unread_bodies } = saved;
        // The cache has compared the headers' contents, and libclang would compare their times.
        arguments.extend(["-Xclang", "-fno-validate-pch"].map(Into::into));
        Ok(ParsedHeaders {
            clang: Clang::load()?,
            scratch,
            arguments,
            directives,
            headers: Headers::from_list(headers),
            macros: Macros::new(macros.split(' ')),
            macro_listing: String::new(),
            has_unread_bodies,
            question_purpose: Purpose::MainFile,
        })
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

fn parse_headers(clang: Clang, scratch: &Path, text: &str, arguments: &[OsString]) -> Result<Unit> {
    let path = scratch.join("headers.hpp");
    std::fs::write(&path, text).map_err(|cause| Error::io("write", &path, cause))?;
    Unit::parse(clang, &path, arguments, Purpose::Precompile)
}

/// The precompiled header holds these already.
fn without_forced_includes(mut arguments: Vec<OsString>) -> Vec<OsString> {
    while let Some(at) = arguments.iter().position(|argument| argument == "-include") {
        arguments.drain(at..arguments.len().min(at + 2));
    }
    arguments
}

/// If the headers have errors, libclang reports them.
fn macros_after(compiler: &Compiler, directives: &str, scratch: &Path) -> Result<String> {
    let (mut command, file) = (compiler.command(), scratch.join("macros.cpp"));
    let listing = compiler.compile(command.args(["-dM", "-E"]), directives, &file)?.stdout;
    Ok(String::from_utf8_lossy(&listing).into_owned())
}
