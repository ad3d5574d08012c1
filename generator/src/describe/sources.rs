//! Where each declaration is in the headers, and a list of those that had to be skipped.

use crate::ast::doc_text;
use crate::clang::Cursor;
use crate::codegen::CodeWriter;
use crate::headers::{Headers, Origin};
use metart_model::Source;
use std::cell::RefCell;

pub struct Sources<'a> {
    pub headers: &'a Headers,
    pub code: &'a CodeWriter,
}

impl Sources<'_> {
    /// A declaration's location and doc comment.
    pub fn of(&self, cursor: Cursor) -> Source {
        let Some(header) = self.headers.of(cursor) else { return Source::default() };
        let at = cursor.location();
        // Comments are slow to read, and only the last round needs them.
        let has_doc = !self.code.has_open_questions()
            && header.origin != Origin::Standard
            && !cursor.is_implicit();
        let doc = if has_doc { doc_text(&cursor.comment()) } else { String::new() };
        let bom = if header.has_bom && at.line == 1 { '\u{feff}'.len_utf8() as u32 } else { 0 };
        Source { file: header.name.clone(), line: at.line, column: at.column - bom, doc }
    }
}

/// Something that is left out, and of which the model has no trace.
#[derive(Debug)]
pub struct Skipped {
    pub what: String,
    pub reason: &'static str,
    pub source: Source,
    pub is_template: bool,
}

pub struct SkipLog<'a> {
    sources: &'a Sources<'a>,
    skipped: RefCell<Vec<Skipped>>,
}

impl<'a> SkipLog<'a> {
    pub fn new(sources: &'a Sources<'a>) -> Self {
        SkipLog { sources, skipped: RefCell::default() }
    }

    pub fn add(&self, what: String, reason: &'static str, declaration: Option<Cursor>) {
        self.push(what, reason, declaration, false);
    }

    /// For members of a template, which the report does not count as left out.
    pub fn add_template(&self, what: String, reason: &'static str, declaration: Option<Cursor>) {
        self.push(what, reason, declaration, true);
    }

    fn push(&self, what: String, reason: &'static str, at: Option<Cursor>, is_template: bool) {
        let source = at.map(|it| self.sources.of(it)).unwrap_or_default();
        self.skipped.borrow_mut().push(Skipped { what, reason, source, is_template });
    }

    pub fn take(&self) -> Vec<Skipped> {
        self.skipped.take()
    }
}
