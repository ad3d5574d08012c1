//! A C++ file under construction, which records the fragment that each line came from.

use super::fragments::FragmentId;
use super::macros::Macros;
use std::fmt::Write;

#[derive(Default)]
pub struct SourceFile {
    pub text: String,
    owners: Vec<Option<FragmentId>>,
}

impl SourceFile {
    /// What comes before the user's headers.
    pub const PREAMBLE: &str = include_str!("preamble.inc");
    /// What every fragment may use. It belongs inside the file's own namespace.
    pub const PRELUDE: &str = include_str!("prelude.inc");

    /// Adds lines that belong to no fragment.
    pub fn add(&mut self, lines: &str) {
        self.push(None, lines);
    }

    pub fn add_for(&mut self, fragment: FragmentId, lines: &str) {
        self.push(Some(fragment), lines);
    }

    fn push(&mut self, owner: Option<FragmentId>, lines: &str) {
        for line in lines.strip_suffix('\n').unwrap_or(lines).split('\n') {
            self.text.push_str(line);
            self.text.push('\n');
            self.owners.push(owner);
        }
    }

    /// Adds `code`, and undefines around it the `macros` whose names it contains.
    pub fn add_without_macros(&mut self, code: SourceFile, macros: &Macros) {
        let (undefine, restore) = macros.guards(&code.text);
        self.add(&undefine);
        self.text.push_str(&code.text);
        self.owners.extend(code.owners);
        restore.lines().for_each(|line| self.add(line));
    }

    /// Lines count from 1.
    pub fn owner(&self, line: u32) -> Option<FragmentId> {
        *self.owners.get((line as usize).checked_sub(1)?)?
    }
}

/// A C++ literal of exactly these bytes.
pub fn string_literal(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        let digit_follows = bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
        // `?` could begin a trigraph, and `@` stands for a fragment's name.
        let _ = match byte {
            b' '..=b'~' if !b"\"\\?@".contains(&byte) => literal.write_char(byte.into()),
            _ if digit_follows => write!(literal, "\\{byte:03o}"),
            _ => write!(literal, "\\{byte:o}"),
        };
    }
    literal + "\""
}

/// The length of the string or character literal that `text` begins with.
pub fn literal_len(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let is_end = |character| {
        let is_end = !is_escaped && (character == quote || character == '\n');
        is_escaped = !is_escaped && character == '\\';
        is_end
    };
    text[1..].find(is_end).map_or(text.len(), |at| at + 2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(super::string_literal(b"a\"\n1??/\0"), r#""a\42\0121\77\77/\0""#);
    }
}
