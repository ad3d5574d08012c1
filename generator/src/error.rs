//! What goes wrong, with the place, the cause and the cure.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every problem that one run found. It displays as the `metagen` command prints it.
#[derive(Clone)]
pub struct Error(Vec<Problem>);

#[derive(Clone)]
struct Problem {
    message: String,
    place: Option<FileSpan>,
    help: Vec<String>,
    /// For a text of `instantiate` that C++ refuses: an exit code, and the compiler's first error.
    refusal: Option<(u8, String)>,
}

/// Some bytes of a file.
#[derive(Clone, Debug)]
pub(crate) struct FileSpan {
    pub path: PathBuf,
    pub span: Range<usize>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error(vec![Problem {
            message: message.into(),
            place: None,
            help: Vec::new(),
            refusal: None,
        }])
    }

    pub(crate) fn io(verb: &str, path: &Path, cause: impl fmt::Display) -> Error {
        Error::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Points the last problem at its source.
    pub(crate) fn at(mut self, place: impl Into<Option<FileSpan>>) -> Error {
        if let Some(last) = self.0.last_mut() {
            last.place = place.into();
        }
        self
    }

    /// Adds a cure to the last problem.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Error {
        if let Some(last) = self.0.last_mut() {
            last.help.push(help.into());
        }
        self
    }

    /// Marks the last problem as one that the same request would always have.
    pub(crate) fn refusing(mut self, code: u8, reason: &str) -> Error {
        if let Some(last) = self.0.last_mut() {
            last.refusal = Some((code, reason.to_owned()));
        }
        self
    }

    pub(crate) fn refusal(&self) -> Option<(u8, String)> {
        self.0.iter().find_map(|problem| problem.refusal.clone())
    }

    /// Fails with all of `errors`, if there are any.
    pub(crate) fn gather(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let problems: Vec<_> = errors.into_iter().flat_map(|error| error.0).collect();
        if problems.is_empty() { Ok(()) } else { Err(Error(problems)) }
    }

    pub(crate) fn render(&self, renderer: &Renderer) -> String {
        self.0.iter().map(|problem| problem.render(renderer)).collect::<Vec<_>>().join("\n\n")
    }
}

impl Problem {
    fn render(&self, renderer: &Renderer) -> String {
        let excerpt = self.place.as_ref().and_then(FileSpan::excerpt);
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some((path, text, span)) = &excerpt {
            let mark = AnnotationKind::Primary.span(span.clone());
            group = group.element(Snippet::source(text).path(path).annotation(mark));
        }
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(help)))])
    }
}

impl FileSpan {
    /// The file's name and text, and the span within that text.
    fn excerpt(&self) -> Option<(String, String, Range<usize>)> {
        let bytes = std::fs::read(&self.path).ok()?;
        let offset = |at| Some(String::from_utf8_lossy(bytes.get(..at)?).len());
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let span = offset(self.span.start)?..offset(self.span.end)?;
        text.get(span.clone())?;
        let here = std::env::current_dir().unwrap_or_default();
        let path = self.path.strip_prefix(here).unwrap_or(&self.path);
        Some((path.display().to_string(), text, span))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// The same as `Display`, so that `unwrap` in a build script reads well.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
