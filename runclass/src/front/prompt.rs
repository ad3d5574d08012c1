//! The prompt: line editing, history, completion and signature hints.

use super::console::Console;
use super::report::{self, Origin};
use crate::failure::{Failure, Result};
use crate::protocol::{Completion, Query, ResultFormat};
use crate::session::Setup;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{CompletionType, Config, Context, Editor, Helper};
use signal_hook::consts::SIGINT;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

const HISTORY_LINES: usize = 5000;

/// How many overloads a hint shows.
const HINTED_SIGNATURES: usize = 4;

type LineEditor<'a> = Editor<Assistant<'a>, FileHistory>;

pub fn run(setup: Setup, record: Option<&Path>) -> Result<u8> {
    let interrupt = setup.interrupt.clone();
    signal_hook::flag::register(SIGINT, interrupt.clone())
        .map_err(|cause| Failure::cannot("handle Ctrl-C", cause))?;
    let console = RefCell::new(Console::start(setup.pinned(), record, ResultFormat::Echo)?);
    let conversation = converse(&console);
    interrupt.store(false, Ordering::Relaxed);
    console.into_inner().finish()?;
    conversation.map(|()| 0).map_err(|cause| Failure::cannot("read the terminal", cause))
}

fn converse(console: &RefCell<Console>) -> rustyline::Result<()> {
    let config = Config::builder().completion_type(CompletionType::List);
    let mut editor = LineEditor::with_config(config.max_history_size(HISTORY_LINES)?.build())?;
    editor.set_helper(Some(Assistant(console)));
    // History is a convenience: a home folder that cannot be written must not stop the prompt.
    let history = history_file();
    _ = history.as_ref().map(|file| editor.load_history(file));

    let names: Vec<_> = console.borrow().session.modules.iter().map(|it| it.name.clone()).collect();
    let server = console.borrow().session.setup.server.clone();
    let place = server.map_or_else(String::new, |it| format!(" at {}", it.address));
    println!("RunClass on {}{place}. Try `classes` or `help`; Tab completes.", names.join(", "));
    loop {
        let text = match editor.readline(">>> ") {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error),
        };
        editor.add_history_entry(&text)?;
        _ = history.as_ref().map(|file| editor.append_history(file));
        // Pasted text may hold several lines. They stop at the first error.
        for statement in text.lines() {
            console.borrow().session.setup.interrupt.store(false, Ordering::Relaxed);
            let outcome = console.borrow_mut().run(statement);
            match outcome {
                Ok(ControlFlow::Continue(())) => continue,
                Ok(ControlFlow::Break(())) => return Ok(()),
                Err(failure) => {
                    report::error_in(&failure, &Origin { statement, location: None }, None);
                    if failure.lost_objects() && console.borrow().session.can_rebuild() {
                        offer_rebuild(&mut editor, console);
                    }
                    break;
                }
            }
        }
    }
}

fn offer_rebuild(editor: &mut LineEditor, console: &RefCell<Console>) {
    let assistant = editor.helper_mut().map(|it| Assistant(it.0));
    editor.set_helper(None);
    let question = "The objects are gone. Rebuild them from the statements so far? [Y/n] ";
    // Any other reply is a statement that was typed ahead, and must not be taken for "no".
    let is_wanted = loop {
        match editor.readline(question).map(|it| it.trim().to_lowercase()).as_deref() {
            Ok("" | "y" | "yes" | "rebuild") => break true,
            Ok("n" | "no") | Err(_) => break false,
            Ok(_) => {}
        }
    };
    editor.set_helper(assistant);
    if is_wanted {
        let mut console = console.borrow_mut();
        console.session.setup.interrupt.store(false, Ordering::Relaxed);
        if let Err(failure) = console.run("rebuild") {
            report::error(&failure);
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("metart");
    std::fs::create_dir_all(&folder).ok()?;
    Some(folder.join("runclass-history"))
}

struct Assistant<'a>(&'a RefCell<Console>);

impl Assistant<'_> {
    fn ask(&self, line: &str) -> Completion {
        self.0
            .borrow_mut()
            .session
            .query(Query::Complete { line: line.to_owned() })
            .unwrap_or_default()
    }
}

impl Completer for Assistant<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let completion = self.ask(&line[..at]);
        Ok((at - completion.word.len(), completion.candidates))
    }
}

/// Text under the line, which no key inserts.
struct Signatures(String);

impl Hint for Signatures {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant<'_> {
    type Hint = Signatures;

    fn hint(&self, line: &str, at: usize, _: &Context) -> Option<Signatures> {
        let line = line.get(..at).filter(|line| line.contains('('))?;
        let signatures = self.ask(line).signatures;
        let mut text: String =
            signatures.iter().take(HINTED_SIGNATURES).map(|it| format!("\n    {it}")).collect();
        if signatures.len() > HINTED_SIGNATURES {
            text += &format!("\n    and {} more", signatures.len() - HINTED_SIGNATURES);
        }
        (!text.is_empty()).then_some(Signatures(text))
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        match report::has_colour(std::io::stdout()) {
            true => format!("\x1b[2m{hint}\x1b[0m").into(),
            false => hint.into(),
        }
    }
}

impl Validator for Assistant<'_> {}

impl Helper for Assistant<'_> {}
