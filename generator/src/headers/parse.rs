//! Parses the headers once, and later files on top of them.

use super::{Headers, Input, Origin, directives};
use crate::clang::{Clang, Diagnostic, Kind, Purpose, Unit};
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
}

impl<'a> Prefix<'a> {
    /// `extra` is for libclang alone. An error in a header is fatal.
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
                input.folder.is_some() && headers.find(&input.real).is_some_and(|it| it.depth > 1)
            };
            if !is_c && symbols.is_some_and(|it| declares_c_functions(&unit, &headers, it)) {
                is_c = true;
            } else if errors.is_empty() {
                drop(errors);
                let precompiled = scratch.join("headers.pch");
                unit.save(&precompiled)?;
                let mut arguments = without_forced_includes(arguments);
                arguments.extend(STRICTNESS.iter().map(Into::into));
                arguments.extend(["-include-pch".into(), precompiled.into()]);
                return Ok((Prefix { clang, scratch, arguments, directives, headers }, unit));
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

/// Whether the libraries define the headers' functions under their C names, and not their C++ ones.
fn declares_c_functions(unit: &Unit, headers: &Headers, symbols: &Symbols) -> bool {
    let (mut c, mut cpp) = (0, 0);
    for cursor in unit.root().children() {
        let is_own = || {
            let header = cursor.location().file.and_then(|file| headers.find(&file.path()));
            header.is_some_and(|header| header.origin == Origin::Own)
        };
        match cursor.kind() {
            Kind::Function if is_own() && cursor.definition().is_none() => match cursor.symbol() {
                symbol if !symbol.starts_with("_Z") => {}
                symbol if symbols.defines(&symbol) => cpp += 1,
                _ => c += usize::from(symbols.defines(&cursor.name())),
            },
            Kind::Namespace | Kind::Class | Kind::ClassTemplate if is_own() => return false,
            _ => {}
        }
    }
    c > 0 && cpp == 0
}
