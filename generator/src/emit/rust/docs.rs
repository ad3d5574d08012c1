//! A library's comments as rustdoc.
//!
//! Invariant: a comment stays text. Nothing in it becomes a link, HTML or a doctest.

use std::fmt::Write;

/// Doxygen's commands that only mark what follows, each with what takes its place.
const COMMANDS: [(&str, &str); 9] = [
    ("brief", ""),
    ("details", ""),
    ("returns", "\nReturns"),
    ("return", "\nReturns"),
    ("warning", "\n**Warning:**"),
    ("note", "\n**Note:**"),
    ("see", "\nSee"),
    ("throws", "\nThrows"),
    ("throw", "\nThrows"),
];

fn is_shown(character: &char) -> bool {
    // rustc refuses those that change the direction of the text.
    let is_directional = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !is_directional && (!character.is_control() || *character == '\t')
}

/// `text` as a span of code.
pub fn code(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("`{}`", String::from_iter(line.chars().filter(is_shown)).replace('`', "'"))
}

fn escaped_word(word: &str) -> String {
    if word.contains("://") || word.contains("www.") {
        return code(word);
    }
    let mut escaped = String::new();
    for character in word.chars() {
        escaped.extend("\\`*[]<>~#|&".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}

pub fn prose(line: &str) -> String {
    let has_spans = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let pieces: Vec<_> = if has_spans { line.split('`').collect() } else { vec![line] };
    let piece = |(at, piece): (usize, &str)| match at % 2 {
        0 => piece.split(' ').map(escaped_word).collect::<Vec<_>>().join(" "),
        _ => format!("`{piece}`"),
    };
    pieces.into_iter().enumerate().map(piece).collect()
}

fn markdown(comment: &str) -> String {
    let (mut text, mut is_code) = (String::new(), false);
    for line in comment.lines() {
        let line = String::from_iter(line.chars().filter(is_shown)).replace('\t', "    ");
        let words: Vec<_> = line.split_whitespace().collect();
        let first = words.first().copied().unwrap_or_default();
        let command = first.strip_prefix(['@', '\\']).unwrap_or_default();
        let command = command.split(['[', '{']).next().unwrap_or_default();
        let rest = |skipped: usize| prose(&words[skipped.min(words.len())..].join(" "));
        let is_fence = ["code", "endcode", "verbatim", "endverbatim"].contains(&command)
            || first.starts_with("```")
            || first.starts_with("~~~");
        text += &match COMMANDS.iter().find(|it| it.0 == command) {
            _ if is_fence => {
                is_code = !is_code;
                if is_code { "\n```text" } else { "```" }.to_owned()
            }
            _ if is_code => line,
            _ if command == "param" && words.len() > 1 => {
                format!("- {}: {}", code(words[1]), rest(2))
            }
            Some((_, replacement)) => {
                format!("{replacement} {}", rest(1)).trim_matches(' ').to_owned()
            }
            None => rest(0),
        };
        text.push('\n');
    }
    text + if is_code { "```" } else { "" }
}

/// The doc comment of an item: the library's own, then `notes`, which are Markdown already.
pub fn comment(library_comment: &str, notes: &[String]) -> String {
    let own = markdown(library_comment);
    let paragraphs = [own.trim()].into_iter().chain(notes.iter().map(String::as_str));
    let text = paragraphs.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n");
    text.lines().fold(String::new(), |mut all, line| {
        _ = writeln!(all, "{}", format!("/// {line}").trim_end());
        all
    })
}

/// The attribute by which a search for the C++ name finds the item.
pub fn alias(cpp_name: &str, rust_name: &str) -> String {
    let is_legal =
        |it: char| !"\"'\\".contains(it) && is_shown(&it) && (it == ' ' || !it.is_whitespace());
    match cpp_name != rust_name && !cpp_name.is_empty() && cpp_name.chars().all(is_legal) {
        true => format!("#[doc(alias = \"{}\")]\n", cpp_name.trim()),
        false => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::markdown;

    #[test]
    fn a_comment_stays_text() {
        assert_eq!(
            markdown("a[0] <b> `c<d>` http://e.f"),
            "a\\[0\\] \\<b\\> `c<d>` `http://e.f`\n"
        );
        assert_eq!(markdown("Use:\n\n      f();"), "Use:\n\nf();\n");
        assert_eq!(markdown("@code\n  f<int>();"), "\n```text\n  f<int>();\n```");
        assert_eq!(markdown("@param[in] x its *x"), "- `x`: its \\*x\n");
    }
}
