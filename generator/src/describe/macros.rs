//! Finds the macros of the library's own headers that are constants.
//!
//! Invariant: the user's compiler expands each macro, so its value is the one that the library was
//! built with. libclang only evaluates that expansion.

use crate::ast::constant;
use crate::clang::{Purpose, TypeClass};
use crate::code::{SourceFile, literal_len};
use crate::compiler::Compiler;
use crate::config::Pattern;
use crate::error::Result;
use crate::headers::{Header, Origin, ParsedHeaders};
use foldhash::{HashMap, HashSet};
use metart_model::{Constant, Scalar, Source};
use std::path::Path;

/// Macros whose values depend on where or when they are used.
const VARYING: &[&str] = &[
    "__BASE_FILE__",
    "__COUNTER__",
    "__DATE__",
    "__FILE__",
    "__FILE_NAME__",
    "__INCLUDE_LEVEL__",
    "__LINE__",
    "__TIME__",
    "__TIMESTAMP__",
];

pub struct MacroConstant {
    pub name: String,
    pub value: Constant,
    /// C++ for its type. It is the same text for all constants of one type.
    pub type_spelling: String,
    pub source: Source,
}

/// A macro with no parameters, and the text that it stands for.
struct Definition {
    name: String,
    text: String,
    source: Source,
}

/// `exclude` may name headers to leave out.
pub fn macro_constants(
    parsed: &ParsedHeaders,
    compiler: &Compiler,
    exclude: &[Pattern],
    scratch: &Path,
) -> Result<Vec<MacroConstant>> {
    let is_wanted = |header: &&Header| {
        header.origin == Origin::Own && !exclude.iter().any(|it| it.matches_path(&header.real))
    };
    let mut macros = own_macros(parsed.headers.all.iter().filter(is_wanted), &parsed.macro_listing);
    if !macros.is_empty() {
        expand(&mut macros, &parsed.macro_listing, compiler, scratch)?;
    }
    macros.retain(|it| may_be_constant(&it.text));
    if macros.is_empty() { Ok(Vec::new()) } else { evaluate(macros, parsed) }
}

/// The name and the rest of a line that defines a macro with no parameters.
fn split_definition(line: &str) -> Option<(&str, &str)> {
    let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?;
    let definition = directive.trim_start().strip_prefix("define")?.trim_start();
    let (name, text) = definition.split_once([' ', '\t', '\\'])?;
    (!name.contains('(')).then_some((name, text.trim()))
}

/// The macros of the compiler's `listing` that one of `headers` defines, in the order of the headers.
fn own_macros<'a>(headers: impl Iterator<Item = &'a Header>, listing: &str) -> Vec<Definition> {
    let defined = listing.lines().filter_map(split_definition);
    let mut unseen: HashMap<_, _> =
        defined.filter(|(name, text)| !name.starts_with('_') && !text.is_empty()).collect();
    let mut found = Vec::new();
    for header in headers {
        let contents = std::fs::read(&header.real).unwrap_or_default();
        for (line, number) in String::from_utf8_lossy(&contents).lines().zip(1..) {
            let Some((name, text)) =
                split_definition(line).and_then(|it| unseen.remove_entry(it.0))
            else {
                continue;
            };
            let source =
                Source { file: header.name.clone(), line: number, column: 1, ..Source::default() };
            found.push(Definition { name: name.to_owned(), text: text.to_owned(), source });
        }
    }
    found
}

/// Replaces each text by its full expansion, or by nothing if that fails.
fn expand(
    macros: &mut [Definition],
    listing: &str,
    compiler: &Compiler,
    scratch: &Path,
) -> Result<()> {
    let mut text = listing.to_owned();
    text.extend(VARYING.iter().map(|name| format!("#undef {name}\n")));
    // An argument is expanded by itself, so an open bracket in one macro cannot swallow the next.
    text += "#define METART_EXPANDED(...) __VA_ARGS__\n";
    for (index, Definition { name, .. }) in macros.iter().enumerate() {
        text += &format!("metart_macro {index} METART_EXPANDED({name}) metart_end\n");
    }
    let (mut command, file) = (compiler.command(), scratch.join("constants.cpp"));
    let output = compiler.compile(command.args(["-E", "-P"]), &text, &file)?.stdout;
    // An expansion that is not UTF-8 would lose bytes.
    let lines = output.split(|&byte| byte == b'\n').flat_map(str::from_utf8);
    let expansions = lines.filter_map(|line| {
        let line = line.trim().strip_prefix("metart_macro ")?.strip_suffix("metart_end")?;
        let (index, text) = line.split_once(' ')?;
        Some((index.parse().ok()?, text.trim()))
    });
    let expansions: HashMap<usize, _> = expansions.collect();
    for (index, definition) in macros.iter_mut().enumerate() {
        expansions.get(&index).copied().unwrap_or_default().clone_into(&mut definition.text);
    }
    Ok(())
}

/// Whether an expansion is the same everywhere, and cannot break the code around it.
fn may_be_constant(text: &str) -> bool {
    let (mut closers, mut rest) = (Vec::new(), text);
    let mut follows_digit = false;
    while let Some(character) = rest.chars().next() {
        let mut len = character.len_utf8();
        match character {
            // In `1'000` it separates digits.
            '\'' if follows_digit => {}
            '"' | '\'' => len = literal_len(rest, character),
            '(' => closers.push(')'),
            '[' => closers.push(']'),
            '{' => closers.push('}'),
            ')' | ']' | '}' if closers.pop() != Some(character) => return false,
            ';' | '#' | '@' | '\\' => return false,
            _ => {}
        }
        follows_digit = character.is_ascii_hexdigit();
        rest = &rest[len..];
    }
    !text.is_empty() && closers.is_empty() && !VARYING.iter().any(|name| text.contains(name))
}

/// A string literal less the brackets around it, through which libclang does not evaluate it.
fn bare(text: &str) -> &str {
    let inner = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).map(str::trim);
    inner.filter(|it| it.starts_with('"') && it.ends_with('"')).unwrap_or(text)
}

/// Those of `macros` whose expansions are constant expressions.
fn evaluate(macros: Vec<Definition>, parsed: &ParsedHeaders) -> Result<Vec<MacroConstant>> {
    let mut declarations = SourceFile::default();
    for (index, Definition { text, .. }) in macros.iter().enumerate() {
        declarations.add(&format!("constexpr auto metart_macro_{index} = {};", bare(text)));
    }
    let mut source = SourceFile::default();
    source.add_without_macros(declarations, &parsed.macros);
    let unit = parsed.extend(&source.text, Purpose::MainFile)?;
    let errors = unit.errors().into_iter().flat_map(|it| it.locations);
    let file = unit.main_file();
    let faulty: HashSet<_> = errors.filter(|at| at.file == file).map(|at| at.line).collect();

    let (mut constants, mut spellings) = (Vec::new(), HashMap::default());
    for cursor in unit.root().children() {
        let index = cursor.name().strip_prefix("metart_macro_").and_then(|it| it.parse().ok());
        let Some(Definition { name, text, source }) = index.and_then(|it: usize| macros.get(it))
        else {
            continue;
        };
        let ty = cursor.ty().canonical().unqualified();
        // A `Constant` would round it.
        let is_long_double = ty.kind() == TypeClass::Scalar(Scalar::LongDouble);
        if faulty.contains(&cursor.location().line) || is_long_double {
            continue;
        }
        let Some(value) = constant(cursor, ty) else { continue };
        let spelling = spellings.entry(ty).or_insert_with(|| match value {
            Constant::Text(_) => "const char*".to_owned(),
            _ => format!("decltype({text})"),
        });
        let (name, source) = (name.clone(), source.clone());
        constants.push(MacroConstant { name, value, type_spelling: spelling.clone(), source });
    }
    Ok(constants)
}
