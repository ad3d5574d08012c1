//! Puts a header's words into Markdown.
//!
//! Invariant: they stay text. Nothing in them starts a tag, a link, a heading or a table cell.

use std::fmt::Write;

/// A comment as paragraphs.
pub fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| prose(&lines.join(" "))).collect()
}

/// Words on one line.
pub fn prose(text: &str) -> String {
    let text = one_line(text);
    let list_number = text.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let starts_list = at == list_number && "-+=.)".contains(character);
        if starts_list || "\\`*_[]<>&|#~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A code span.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    match text.split(|c| c != '`').map(str::len).max() {
        None | Some(0) => format!("`{text}`"),
        Some(longest) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

/// A code span in a table, where a bar ends the cell even between backticks.
pub fn code_cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// A link target that differs for each name.
pub fn anchor(name: &str) -> String {
    let mut anchor = String::new();
    for character in name.replace("::", "\0").chars() {
        match character {
            '\0' => anchor.push('.'),
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => anchor.push(character),
            _ => drop(write!(anchor, "-{:x}-", u32::from(character))),
        }
    }
    anchor
}

/// A table, from a header such as `["Name", "Size:"]`, where a colon aligns a column to the right.
pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let titles = header.map(|title| title.trim_end_matches(':').to_owned());
    let rules = header.map(|title| if title.ends_with(':') { "--:" } else { "---" }.to_owned());
    let lines = [titles, rules].into_iter().chain(rows);
    lines.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n")
}

fn one_line(text: &str) -> String {
    text.split(['\n', '\r']).map(str::trim).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_comment_stays_text() {
        assert_eq!(prose("<b>[x](y)</b> a|b"), r"\<b\>\[x\](y)\</b\> a\|b");
        assert_eq!(paragraphs("# one\n  two\n\n1. three"), [r"\# one two", r"1\. three"]);
    }

    #[test]
    fn code_may_hold_backticks_and_bars() {
        assert_eq!(code("f(char c = '`')"), "`` f(char c = '`') ``");
        assert_eq!(code_cell("operator|"), r"`operator\|`");
    }
}
