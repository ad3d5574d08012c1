//! Formats comments and declarations for display.

/// A comment without its markers and its indentation.
pub fn doc_text(comment: &str) -> String {
    let mut lines = Vec::new();
    let mut in_block = false;
    for line in comment.lines() {
        let mut text = line.trim();
        if let Some(rest) = text.strip_prefix("/*").filter(|_| !in_block) {
            (text, in_block) = (rest, true);
        } else if in_block && !text.starts_with('*') {
            text = line.trim_end();
        }
        let is_block = in_block;
        if let Some(rest) = text.strip_suffix("*/").filter(|_| in_block) {
            (text, in_block) = (rest.trim_end_matches('*'), false);
        }
        let bare = text.trim_start_matches(if is_block { '*' } else { '/' });
        let bare = bare.strip_prefix('!').unwrap_or(bare);
        let bare =
            bare.strip_prefix('<').filter(|_| bare.len() < line.trim().len()).unwrap_or(bare);
        let is_rule = bare.trim().len() > 3 && bare.trim().chars().all(|it| "-=*/#".contains(it));
        lines.push(if is_rule { "" } else { bare.trim_end() });
    }
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines.iter().skip(1).filter(|line| !line.is_empty()).map(indent).min();
    let unindented = lines.iter().map(|line| &line[indent(line).min(common.unwrap_or(0))..]);
    unindented.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Moves `*` and `&` from the name to the type: `const T &key` becomes `const T& key`.
pub fn tidy_declaration(printed: &str) -> String {
    let mut tidy = String::with_capacity(printed.len());
    let mut rest = printed;
    while let Some(at) = rest.find(" *").into_iter().chain(rest.find(" &")).min() {
        let after = rest[at + 1..].trim_start_matches(['*', '&']);
        tidy += &rest[..at];
        tidy += &rest[at + 1..rest.len() - after.len()];
        if after.starts_with(|next: char| next.is_alphanumeric() || next == '_') {
            tidy.push(' ');
        }
        rest = after;
    }
    tidy + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_go_and_layout_stays() {
        assert_eq!(doc_text("/// One.\r\n///   Two."), "One.\nTwo.");
        assert_eq!(doc_text("/** One.\n * Two:\n *   three\n */"), "One.\nTwo:\n  three");
        assert_eq!(doc_text("/*! One\n\t\ttwo */"), "One\ntwo");
        assert_eq!(doc_text("///< After."), "After.");
        assert_eq!(doc_text("//--------\n// One."), "One.");
    }

    #[test]
    fn stars_and_ampersands_join_the_type() {
        assert_eq!(tidy_declaration("const char *const *list"), "const char* const* list");
        assert_eq!(tidy_declaration("void (*f)(int &&)"), "void (*f)(int&&)");
    }
}
