//! The texts and the patterns of `class.cfg`, each with its place in the file.

use crate::error::{Error, FileSpan};
use metart_model::without_template_arguments;
use std::path::Path;
use wildmatch::WildMatch;

/// Text from the file, or from the command line.
#[derive(Clone, Debug)]
pub struct Written {
    pub text: String,
    pub(super) place: Option<FileSpan>,
    pub(super) is_shipped: bool,
}

impl Written {
    pub fn argument(text: &str) -> Written {
        Written { text: text.to_owned(), place: None, is_shipped: false }
    }

    /// Whether it is from a file in `adapters/`.
    pub fn is_shipped(&self) -> bool {
        self.is_shipped
    }

    /// The text as part of generated code, where `@` stands for a name. A comment or a directive
    /// at either end needs a line of its own.
    pub fn cpp(&self) -> String {
        let edge = if self.text.contains("//") || self.text.contains('#') { "\n" } else { "" };
        format!("{edge}{}{edge}", self.text.replace('@', "\\100"))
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

    /// Whether it is a qualified name and nothing more.
    pub fn is_plain(&self) -> bool {
        !self.written.text.contains(['*', '?', '<', ' ']) && !self.written.text.starts_with(':')
    }

    pub fn is_path(&self) -> bool {
        self.written.text.contains(['/', '.']) && !self.written.text.contains("operator")
    }
}

/// The identifiers of some C++, among other words.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}
