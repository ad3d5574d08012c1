//! Failures, as a compiler would show them.

use crate::failure::Failure;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::io::IsTerminal;

/// A statement, and where it came from.
pub struct Origin<'a> {
    pub statement: &'a str,
    /// The file and the line; none at the prompt.
    pub location: Option<(&'a str, usize)>,
}

pub fn error(failure: &Failure) {
    print(Group::with_title(Level::ERROR.primary_title(&failure.message)));
}

/// Shows the statement, with its faulty word underlined.
pub fn error_in(failure: &Failure, origin: &Origin, help: Option<&str>) {
    let Origin { statement, location } = *origin;
    let whole = statement.len() - statement.trim_start().len()..statement.len();
    let span = failure.span.map(|span| span.start..span.end);
    let span = span.filter(|span| statement.get(span.clone()).is_some()).unwrap_or(whole);
    let snippet = Snippet::source(statement).annotation(AnnotationKind::Primary.span(span));
    let (first, more) = failure.message.split_once('\n').unwrap_or((&failure.message, ""));
    let (title, snippet) = match location {
        Some((file, line)) => {
            (format!("line {line}: {first}"), snippet.path(file).line_start(line))
        }
        None => (first.to_owned(), snippet),
    };
    let more = (!more.is_empty()).then(|| Level::NOTE.no_name().message(more));
    let notes = more.into_iter().chain(help.map(|help| Level::HELP.message(help)));
    print(Level::ERROR.primary_title(title).element(snippet).elements(notes));
}

pub fn has_colour(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

fn print(group: Group) {
    let renderer =
        if has_colour(std::io::stderr()) { Renderer::styled() } else { Renderer::plain() };
    eprintln!("{}", renderer.render(&[group]));
}
