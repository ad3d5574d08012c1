//! The settings of `class.cfg`, and the patterns by which they name declarations.

use crate::error::{Error, FileSpan};
use metart_model::{BufferAllocator, Version, without_template_arguments};
use std::path::Path;
use wildmatch::WildMatch;

#[derive(Default)]
pub struct Config {
    pub name: Option<Written>,
    pub version: Version,
    pub only: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    pub instantiate: Vec<Written>,
    pub fields: Vec<(Pattern, FieldTable)>,
    pub classes: Vec<(Pattern, ClassTable)>,
    pub methods: Vec<(Pattern, MethodTable)>,
}

impl Config {
    /// What the user wrote as C++, which generated code repeats.
    pub fn cpp_texts(&self) -> impl Iterator<Item = &str> {
        let types = self.fields.iter().filter_map(|(_, table)| table.ty.as_ref());
        self.instantiate.iter().chain(types).map(|written| written.text.as_str())
    }
}

#[derive(Default)]
pub struct FieldTable {
    pub skip: Option<bool>,
    pub compare: Option<bool>,
    pub single: Option<bool>,
    pub string: Option<bool>,
    pub length: Option<Written>,
    pub end: Option<Written>,
    pub capacity: Option<Written>,
    pub spare: Option<bool>,
    pub allocator: Option<BufferAllocator>,
    pub ty: Option<Written>,
    pub tag: Option<Written>,
    pub cases: Vec<(Written, Written)>,
    pub was: Vec<Written>,
}

#[derive(Default)]
pub struct ClassTable {
    pub was: Vec<Written>,
    pub after_load: Option<Written>,
    pub sequence: Option<bool>,
    pub allocator: Option<BufferAllocator>,
}

#[derive(Default)]
pub struct MethodTable {
    pub returns_owned: Option<bool>,
    pub takes: Vec<Written>,
    pub borrows: Vec<Written>,
    pub keeps: Vec<Written>,
    pub result_borrows: Vec<Written>,
}

/// Text from the file, or from the command line.
#[derive(Clone, Debug)]
pub struct Written {
    pub text: String,
    pub(super) place: Option<FileSpan>,
}

impl Written {
    pub fn argument(text: &str) -> Written {
        Written { text: text.to_owned(), place: None }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place.clone())
    }
}

/// A qualified name in which `*` stands for anything, and white space for nothing.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub written: Written,
    matcher: WildMatch,
}

fn without_spaces(name: &str) -> String {
    name.split_whitespace().collect()
}

impl Pattern {
    pub fn new(written: Written) -> Pattern {
        let matcher = WildMatch::new(without_spaces(&written.text).trim_start_matches("::"));
        Pattern { written, matcher }
    }

    /// A template's name matches each of its instantiations.
    pub fn matches(&self, name: &str) -> bool {
        let matches = |name: &str| match name.contains(' ') {
            true => self.matcher.matches(&without_spaces(name)),
            false => self.matcher.matches(name),
        };
        matches(name) || (name.contains('<') && matches(&without_template_arguments(name)))
    }

    /// Whether it names a header, whole or from any folder on, rather than a declaration.
    pub fn matches_path(&self, path: &Path) -> bool {
        let path = without_spaces(&path.to_string_lossy());
        let mut suffixes = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        self.is_path()
            && (self.matcher.matches(&path) || suffixes.any(|it| self.matcher.matches(it)))
    }

    pub fn is_path(&self) -> bool {
        self.written.text.contains(['/', '.']) && !self.written.text.contains("operator")
    }
}
