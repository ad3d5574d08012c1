//! Values as rows that open, each with an expression that names it.

use super::value::Value;
use crate::failure::Result;
use metart::managed::Permit;
use metart::print::{Child, Style, Trust, children_in};
use metart::{Arg, Form, Klass, container};
use serde::Serialize;
use std::ops::Range;

/// More bytes than this go into no stamp.
const MAX_STAMPED: usize = 16 << 20;

/// The characters after which [`Node::brief`] cuts an object short.
const MAX_BRIEF: usize = 80;

/// A value, and an expression for it.
pub struct Node<'a> {
    pub child: Child<'a>,
    pub expression: String,
    is_private: bool,
    permit: Permit,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    expression: String,
    pub r#type: String,
    pub value: String,
    children: usize,
    is_editable: bool,
    is_private: bool,
    /// Changes with the object's bytes, where `value` may be too short to show it.
    stamp: String,
    /// Its type and that one's bases.
    classes: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Inspection {
    #[serde(flatten)]
    pub row: Row,
    pub rows: Vec<Row>,
}

/// One line for a value, which follows no pointer to an object.
pub fn summary(permit: Permit, value: Arg, values: usize) -> String {
    let follows_pointers = container::is_text(value.shape());
    let style = Style {
        depth: 2,
        items: values,
        values,
        text: 200,
        width: usize::MAX,
        follows_pointers,
        shows_addresses: false,
    };
    value.print_with(permit, style)
}

impl<'a> Node<'a> {
    pub fn root(expression: &str, value: &'a Value) -> Result<Node<'a>> {
        let (permit, value) = (value.handle.permit(), value.arg()?);
        let child =
            Child { label: expression.to_owned(), value, trust: Trust::of_result(value.shape()) };
        Ok(Node { child, expression: expression.to_owned(), is_private: false, permit })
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

    /// Some of its children, and how many there are.
    pub fn children(&self, range: Range<usize>) -> (Vec<Node<'a>>, usize) {
        let (object, is_indirect) = self.content();
        let start = range.start;
        let found = (!container::is_text(object.shape()))
            .then(|| children_in(self.permit, object, self.child.trust, range));
        let Some(found) = found.flatten() else { return (Vec::new(), 0) };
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
        let value = match object.ty().class() {
            _ if is_hidden => "<in a union>".to_owned(),
            _ if is_unknown && self.target().is_none() => format!("{:p}", own.loaded().address()),
            Some(_) if self.child.trust == Trust::Inactive => "{...}".to_owned(),
            Some(_) => summary(self.permit, object, 8)
                .trim_start_matches(object.ty().name())
                .trim_start()
                .to_owned(),
            None if children > 6 => format!("[{children}] {}", summary(self.permit, object, 8)),
            None => summary(self.permit, object, 8),
        };
        let is_whole_string = own.ty().standard().is_some() && value.ends_with('"');
        let is_raw = own.loaded().form() == Form::Pointer;
        // Only an object that has children is known to be readable.
        let digest = (children > 0).then(|| self.permit.digest(object, MAX_STAMPED));
        Row {
            name: self.child.label.clone(),
            expression: self.expression.clone(),
            r#type: self
                .target()
                .filter(|_| is_raw)
                .map_or_else(|| own.shape().to_string(), |it| format!("{}*", it.shape())),
            is_editable: !own.is_const() && (own.number().is_some() || is_whole_string),
            value,
            children,
            is_private: self.is_private,
            stamp: digest.flatten().map_or_else(String::new, |it| format!("{it:x}")),
            classes: object.ty().subobjects().iter().map(|part| part.ty.name()).collect(),
        }
    }
}
