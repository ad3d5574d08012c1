//! Writes a graph as JSON: a flat table of objects, so that no chain of them nests.

use crate::inspect::labels::Labels;
use crate::inspect::leaf::{enumerator_name, hex, narrowed, viewed};
use crate::inspect::{Graph, Location, Node, Target, Value};
use metart::Number;
use metart::model::{Repr, Scalar};
use serde_json::to_writer;
use std::io::{Result, Write};

const BEGINNING: &str = "{\"graphs\": [";

struct Json<'a, W> {
    graph: &'a Graph<'a>,
    /// Only a graph with locations needs them.
    labels: Option<Labels<'a>>,
    out: &'a mut W,
}

/// Ends the document, after `count` graphs.
pub fn end(count: usize, out: &mut impl Write) -> Result<()> {
    writeln!(out, "{}]}}", if count == 0 { BEGINNING } else { "\n" })
}

pub fn write(number: usize, graph: &Graph, out: &mut impl Write) -> Result<()> {
    writeln!(out, "{}", if number == 1 { BEGINNING } else { "," })?;
    let mut json = Json { graph, labels: graph.has_locations().then(|| graph.labels()), out };
    json.raw("{\"root\": \"1\", \"objects\": {")?;
    for (id, node) in graph.entries() {
        json.raw(if id == 1 { "\n  \"" } else { ",\n  \"" })?;
        to_writer(&mut json.out, &id)?;
        json.raw("\": {\"type\": ")?;
        json.string(&node.ty().name)?;
        json.raw(", \"value\": ")?;
        json.value(node)?;
        json.raw("}")?;
    }
    json.raw("\n}}")
}

impl<W: Write> Json<'_, W> {
    fn raw(&mut self, text: &str) -> Result<()> {
        self.out.write_all(text.as_bytes())
    }

    fn string(&mut self, text: &str) -> Result<()> {
        Ok(to_writer(&mut self.out, text)?)
    }

    /// An object with one key.
    fn tagged(&mut self, key: &str, value: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.raw("{")?;
        self.string(key)?;
        self.raw(": ")?;
        value(self)?;
        self.raw("}")
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.tagged("$bytes", |json| json.string(&hex(bytes)))
    }

    fn text(&mut self, width: usize, bytes: &[u8]) -> Result<()> {
        match narrowed(width, bytes).as_deref().map(str::from_utf8) {
            Some(Ok(text)) => self.string(text),
            _ => self.bytes(bytes),
        }
    }

    fn number(&mut self, scalar: Scalar, number: Number) -> Result<()> {
        Ok(match number {
            Number::Integer(value) if scalar.repr() == Repr::Bool => {
                to_writer(&mut self.out, &(value != 0))
            }
            Number::Integer(value) => to_writer(&mut self.out, &value),
            Number::Huge(value) => to_writer(&mut self.out, &value),
            Number::Float(value) if value.is_finite() && scalar == Scalar::Float => {
                to_writer(&mut self.out, &(value as f32))
            }
            Number::Float(value) if value.is_finite() => to_writer(&mut self.out, &value),
            // JSON has no infinity, and its readers would round a `long double`.
            _ => to_writer(&mut self.out, &number.to_string()),
        }?)
    }

    fn list<'g>(&mut self, nodes: impl Iterator<Item = Node<'g>>) -> Result<()> {
        self.raw("[")?;
        for (index, node) in nodes.enumerate() {
            self.raw(if index == 0 { "" } else { ", " })?;
            self.value(node)?;
        }
        self.raw("]")
    }

    fn pointer(&mut self, id: u32, count: Option<usize>) -> Result<()> {
        let location = match self.graph.target(id) {
            Some(Target::Entry(id, _)) => return write!(self.out, "{{\"$ref\": \"{id}\"}}"),
            Some(Target::Location(location)) => location,
            None => Location::Nothing,
        };
        match location {
            Location::Function(name) | Location::StaticTarget(name) => {
                self.tagged("$function", |json| json.string(name))
            }
            Location::Literal { width, bytes } => self.text(width, viewed(width, bytes, count)),
            Location::Within { .. } => self.tagged("$path", |json| {
                let found = json.labels.as_ref().and_then(|labels| labels.location(id));
                to_writer(&mut json.out, &found.as_ref().map(|it| it.0.trim_start_matches('.')))?;
                count.map_or(Ok(()), |count| write!(json.out, ", \"$length\": {count}"))
            }),
            _ => self.raw("null"),
        }
    }

    fn value(&mut self, node: Node) -> Result<()> {
        match node.value() {
            Value::Number(scalar, number) => self.number(scalar, number),
            Value::Enumerator { value, names } => match enumerator_name(value, names) {
                Some(name) => self.string(name),
                None => self.number(Scalar::Int128, Number::Integer(value)),
            },
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::Text { width, bytes } => self.text(width, bytes),
            Value::Record => {
                if let Some(("", _, content)) = node.fields().next() {
                    return self.value(content);
                }
                self.raw("{")?;
                for (index, (key, _, field)) in node.fields().enumerate() {
                    self.raw(if index == 0 { "" } else { ", " })?;
                    self.string(key)?;
                    self.raw(": ")?;
                    self.value(field)?;
                }
                self.raw("}")
            }
            Value::List { functors, elements, .. } if functors.is_empty() => self.list(elements),
            Value::List { functors, elements, .. } => self.tagged("$functors", |json| {
                json.list(functors.into_iter())?;
                json.raw(", \"$elements\": ")?;
                json.list(elements)
            }),
            Value::Choice(_, None) => self.raw("null"),
            Value::Choice([only], Some((_, inner))) if only.name.is_empty() => self.value(inner),
            Value::Choice(alternatives, Some((index, inner))) => {
                match alternatives[index].name.as_str() {
                    "" => self.tagged(&index.to_string(), |json| json.value(inner)),
                    name => self.tagged(name, |json| json.value(inner)),
                }
            }
            Value::Pointer { owner, target } if owner == target => self.pointer(target, None),
            Value::Pointer { owner, target } => self.tagged("$owner", |json| {
                json.pointer(owner, None)?;
                json.raw(", \"$target\": ")?;
                json.pointer(target, None)
            }),
            Value::Span { target, count } => self.pointer(target, Some(count)),
            Value::OutOfLine(id) => self.pointer(id, None),
            Value::StandIn(inner) => self.value(inner),
        }
    }
}
