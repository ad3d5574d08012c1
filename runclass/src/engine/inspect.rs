//! Values as rows that open, each with an expression that names it.

use super::value::Value;
use crate::failure::Result;
use metart::managed::Permit;
use metart::model::Scalar;
use metart::print::{Child, Children, Style, Trust, children_in};
use metart::{Arg, Form, Klass, Type, container, enclosing};
use serde::Serialize;
use std::ops::Range;

/// A longer text is changed by a statement, and not in its row.
const MAX_EDITED_TEXT: usize = 16 << 10;

/// The characters after which [`Node::brief`] cuts an object short.
const MAX_BRIEF: usize = 80;

/// A value, and an expression for it.
pub struct Node<'a> {
    pub child: Child<'a>,
    pub expression: String,
    is_private: bool,
    pub permit: Permit,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub expression: String,
    pub r#type: String,
    pub value: String,
    pub children: usize,
    pub editor: Option<Editor>,
    pub is_private: bool,
    pub is_changed: bool,
    /// Its type and that one's bases.
    pub classes: Vec<&'static str>,
}

/// How a value is changed in its row.
#[derive(Serialize)]
pub struct Editor {
    kind: EditorKind,
    /// What it begins with.
    text: String,
    choices: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum EditorKind {
    /// What is typed is the value.
    Text,
    /// Only the choices are values.
    Choice,
    Expression,
}

#[derive(Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    pub row: Row,
    pub rows: Vec<Row>,
}

/// One line for a value, which follows no pointer to an object.
pub fn summary(permit: Permit, value: Arg, values: usize) -> String {
    let style = Style {
        depth: 2,
        items: values,
        values,
        text: 200,
        width: usize::MAX,
        follows_pointers: false,
        follows_text: true,
        shows_addresses: false,
    };
    value.print_with(permit, style)
}

/// The names of the values of an enum or a `bool`, as a statement writes them.
pub fn choices(ty: Type) -> Vec<String> {
    match ty.enumeration() {
        Some(def) => {
            let scope = if def.is_scoped { ty.name() } else { enclosing(ty.name()) };
            let colons = if scope.is_empty() { "" } else { "::" };
            def.enumerators.iter().map(|it| format!("{scope}{colons}{}", it.name)).collect()
        }
        None if ty.scalar() == Some(Scalar::Bool) => vec!["true".to_owned(), "false".to_owned()],
        None => Vec::new(),
    }
}

impl<'a> Node<'a> {
    pub fn root(expression: &str, value: &'a Value) -> Result<Node<'a>> {
        let (permit, value) = (value.handle.permit(), value.arg()?);
        let child =
            Child { label: expression.to_owned(), value, trust: Trust::of_result(value.shape()) };
        Ok(Node { child, expression: expression.to_owned(), is_private: false, permit })
    }

    /// For a walk that needs no expressions.
    pub fn unnamed(permit: Permit, child: Child<'a>) -> Node<'a> {
        Node { child, expression: String::new(), is_private: false, permit }
    }

    /// What it points to, if it is a pointer that may be followed.
    pub fn target(&self) -> Option<Arg<'a>> {
        self.child.target(self.permit).filter(|_| !container::is_text(self.child.value.shape()))
    }

    /// The object whose children it shows, and whether it takes a `*` to get there.
    pub fn content(&self) -> (Arg<'a>, bool) {
        let value = self.child.value;
        let held =
            || container::optional(value).flatten().filter(|_| self.child.trust != Trust::Inactive);
        self.target().or_else(held).map_or((value, false), |inner| (inner, true))
    }

    /// Some of the fields or elements of its content. `None` if that has no such thing.
    pub fn parts(&self, range: Range<usize>) -> Option<Children<'a>> {
        let (object, _) = self.content();
        (!container::is_text(object.shape()))
            .then(|| children_in(self.permit, object, self.child.trust, range))?
    }

    /// Some of its children, and how many there are.
    pub fn children(&self, range: Range<usize>) -> (Vec<Node<'a>>, usize) {
        let (object, is_indirect) = self.content();
        let start = range.start;
        let Some(found) = self.parts(range) else { return (Vec::new(), 0) };
        let whole =
            if is_indirect { format!("(*{})", self.expression) } else { self.expression.clone() };
        let class = Klass::of(object.ty()).ok().filter(|class| class.def().is_some());
        let node = |(child, index): (Child<'a>, usize)| {
            let field = class.and_then(|class| class.field(&child.label).ok());
            let expression = match container::is_map(object) {
                _ if field.is_some() => format!(
                    "{}{}{}",
                    self.expression,
                    if is_indirect { "->" } else { "." },
                    child.label
                ),
                _ if class.is_some() => format!("static_cast<{}&>({whole})", child.label),
                Some(true) => format!("nth({whole}, {index}).second"),
                None if container::contiguous(object).is_some() => format!("{whole}[{index}]"),
                _ => format!("nth({whole}, {index})"),
            };
            let is_private = field.is_some_and(|it| it.access() != metart::model::Access::Public);
            Node { child, expression, is_private, permit: self.permit }
        };
        (found.listed.into_iter().zip(start..).map(node).collect(), found.total)
    }

    /// Like [`summary`], but it fits a line, and a pointer shows what it points to.
    pub fn brief(&self, values: usize) -> String {
        let summary = |value| summary(self.permit, value, values);
        let text = self
            .target()
            .map_or_else(|| summary(self.child.value), |it| format!("&{}", summary(it)));
        let end =
            text.char_indices().nth(MAX_BRIEF).map(|(end, _)| end).filter(|_| text.ends_with('}'));
        end.and_then(|end| text[..end].rfind(", ").or(text.find('{'))).map_or(text.clone(), |end| {
            let kept = text[..end].trim_end();
            let open = kept.matches('{').count().saturating_sub(kept.matches('}').count());
            if open == 0 {
                format!("{kept} {{...}}")
            } else {
                format!("{kept}, ...{}", "}".repeat(open))
            }
        })
    }

    pub fn row(&self) -> Row {
        let (own, (object, _), (_, children)) =
            (self.child.value, self.content(), self.children(0..0));
        let is_hidden = self.child.trust == Trust::Inactive && own.ty().standard().is_some();
        let is_unknown = self.child.trust != Trust::Single
            && own.loaded().form() == Form::Pointer
            && !own.is_null();
        let is_text =
            || container::is_text(own.shape()) && summary(self.permit, own, 8).starts_with('"');
        let value = match object.ty().class() {
            _ if is_hidden => "<in a union>".to_owned(),
            _ if is_unknown && self.child.trust != Trust::Inactive && is_text() => {
                summary(self.permit, own, 8)
            }
            _ if is_unknown && self.target().is_none() => format!("{:p}", own.loaded().address()),
            Some(_) if self.child.trust == Trust::Inactive => "{...}".to_owned(),
            Some(_) => summary(self.permit, object, 8)
                .trim_start_matches(object.ty().name())
                .trim_start()
                .to_owned(),
            None if children > 6 => format!("[{children}] {}", summary(self.permit, object, 8)),
            None => summary(self.permit, object, 8),
        };
        let is_raw = own.loaded().form() == Form::Pointer;
        Row {
            name: self.child.label.clone(),
            expression: self.expression.clone(),
            r#type: self
                .target()
                .filter(|_| is_raw)
                .map_or_else(|| own.shape().to_string(), |it| format!("{}*", it.shape())),
            editor: (!own.is_const() && !is_hidden).then(|| self.editor(&value)).flatten(),
            value,
            children,
            is_private: self.is_private,
            is_changed: false,
            classes: object.ty().subobjects().iter().map(|part| part.ty.name()).collect(),
        }
    }

    fn editor(&self, shown: &str) -> Option<Editor> {
        let own = self.child.value;
        if own.number().is_some() {
            let choices = choices(own.ty());
            let is_shown = |it: &&String| {
                it.strip_suffix(shown).is_some_and(|it| it.is_empty() || it.ends_with(':'))
            };
            let current = choices.iter().find(is_shown).cloned();
            let is_closed =
                current.is_some() && !own.ty().enumeration().is_some_and(|it| it.is_flags());
            let kind = if is_closed { EditorKind::Choice } else { EditorKind::Expression };
            return Some(Editor {
                kind,
                text: current.unwrap_or_else(|| shown.to_owned()),
                choices,
            });
        }
        let is_stored = own.shape().is_place() && own.loaded().form() != Form::Pointer;
        let bytes =
            (is_stored && shown.starts_with('"')).then(|| container::text(self.permit, own))??;
        let bytes = bytes.ok().filter(|it| it.len() <= MAX_EDITED_TEXT)?;
        // A text box would drop a line break, and mend what is no UTF-8.
        let (kind, text) =
            match str::from_utf8(&bytes).ok().filter(|it| !it.contains(char::is_control)) {
                Some(text) => (EditorKind::Text, text.to_owned()),
                None => (EditorKind::Expression, crate::syntax::quote(&bytes)),
            };
        Some(Editor { kind, text, choices: Vec::new() })
    }
}
