//! Commands: lines such as `describe b2World`, which are no C++.

use super::lexer::is_word_character;
use super::tree::Name;
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Classes,
    Search,
    Describe,
    Objects,
    Show,
    Save,
    Load,
    Reset,
    Rebuild,
    Record,
    Help,
    Quit,
}

impl Verb {
    /// The verb of a line, if that is a command.
    pub fn of(line: &str) -> Option<Verb> {
        Command::parse(line).map(|command| command.verb)
    }

    /// Each with its word, what follows that, and what it does.
    pub const ALL: &[(Verb, &str, &str, &str)] = &[
        (Verb::Classes, "classes", "[TEXT]", "list the classes, or those with TEXT in their names"),
        (Verb::Search, "search", "TEXT", "find classes, members, functions and constants"),
        (Verb::Describe, "describe", "NAME", "a class, enum, function, member or variable"),
        (Verb::Objects, "objects", "", "list the variables"),
        (Verb::Show, "show", "VALUE", "print a value at length"),
        (Verb::Save, "save", "VALUE FILE", "write an object graph with ObjectStream"),
        (Verb::Load, "load", "NAME FILE", "read one into a variable"),
        (Verb::Reset, "reset", "", "delete every variable"),
        (Verb::Rebuild, "rebuild", "", "run the statements so far again, in a fresh worker"),
        (Verb::Record, "record", "FILE", "write a log of the statements so far"),
        (Verb::Help, "help", "", "this text"),
        (Verb::Quit, "quit", "", "leave"),
    ];

    fn named(word: &str) -> Option<Verb> {
        let word = match word {
            "exit" => "quit",
            "print" => "show",
            word => word,
        };
        Verb::ALL.iter().find(|it| it.1 == word).map(|it| it.0)
    }

    /// As in `save VALUE FILE`.
    pub fn usage(self) -> String {
        let found = Verb::ALL.iter().find(|it| it.0 == self);
        found.map_or_else(String::new, |it| format!("{} {}", it.1, it.2).trim_end().to_owned())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub verb: Verb,
    /// The rest of the line, less its comment.
    pub rest: Name,
}

impl Command {
    /// The command that `line` is. A line such as `load = 5` or `save(x)` is a statement, unless a
    /// colon leads it.
    pub fn parse(line: &str) -> Option<Command> {
        let text = line.trim_start();
        let (is_marked, text) = text.strip_prefix(':').map_or((false, text), |rest| (true, rest));
        let (word, after) =
            text.split_at(text.find(|it| !is_word_character(it)).unwrap_or(text.len()));
        let verb = Verb::named(word)?;
        let start = line.len() - after.trim_start().len();
        let rest = without_comment(&line[start..]).trim_end().trim_end_matches(';');
        let is_path = verb == Verb::Record && rest.starts_with(['.', '/', '~']);
        let is_operand = rest.starts_with(|it| is_word_character(it) || "\"*:".contains(it));
        let is_apart = after.starts_with(char::is_whitespace);
        let is_command =
            rest.is_empty() || is_apart && !rest.starts_with("*=") && (is_operand || is_path);
        let rest = Name { text: rest.to_owned(), span: Span { start, end: start + rest.len() } };
        (is_marked || is_command).then_some(Command { verb, rest })
    }

    /// The file that ends the command, in quotes or not, and the text before it.
    pub fn split_file(&self) -> Option<(&str, &str)> {
        let text = self.rest.text.as_str();
        let (before, file) = match text.strip_suffix('"') {
            Some(quoted) => quoted.rsplit_once('"')?,
            None => text.rsplit_once(char::is_whitespace).unwrap_or(("", text)),
        };
        (!file.is_empty()).then_some((before.trim_end(), file))
    }
}

fn without_comment(text: &str) -> &str {
    let mut is_quoted = false;
    let mut follows_space = true;
    for (at, character) in text.char_indices() {
        if follows_space && !is_quoted && (character == '#' || text[at..].starts_with("//")) {
            return &text[..at];
        }
        is_quoted ^= character == '"';
        follows_space = character.is_whitespace();
    }
    text
}
