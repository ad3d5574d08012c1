//! A graph as a tree that opens a level at a time. What a pointer leads to lies under that pointer.

use super::labels::{Labels, reference};
use super::{Graph, Location, Node, Target, Value, leaf};
use crate::format::tables::ROOT;
use std::cell::OnceCell;
use std::ops::Range;

/// A longer text is cut, and says so.
const MAX_TEXT_LEN: usize = 10_000;

/// Where a value lies: in an entry, and there under the parts with these indices.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub entry: u32,
    pub indices: Vec<usize>,
}

/// A field or an element.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub ty: String,
    pub value: String,
    /// How many parts it has, and where [`Graph::parts`] finds them.
    pub children: usize,
    pub position: Position,
}

/// The value inside any wrappers that add nothing to a path.
fn unwrapped(node: Node) -> Node {
    let mut fields = node.fields();
    match (node.value(), fields.next(), fields.next()) {
        (Value::StandIn(inner), ..) | (_, Some(("", _, inner)), None) => unwrapped(inner),
        (Value::Choice(alternatives, Some((index, inner))), ..)
            if alternatives[index].name.is_empty() =>
        {
            unwrapped(inner)
        }
        _ => node,
    }
}

/// The id that a value stands for, if it is a pointer or is out of line.
fn pointed_id(node: Node) -> Option<u32> {
    match node.value() {
        Value::Pointer { target, .. } | Value::Span { target, .. } | Value::OutOfLine(target) => {
            Some(target)
        }
        _ => None,
    }
}

/// Some of a value's parts with their names, and how many it has.
fn children(node: Node, range: Range<usize>) -> (Vec<(String, Node)>, usize) {
    let node = unwrapped(node);
    let all = match node.value() {
        Value::List { sequence, elements, .. } => {
            let total = elements.len();
            let is_map = sequence.is_some_and(|it| it.is_map);
            let listed = elements.enumerate().take(range.end).skip(range.start);
            return (listed.map(|(index, it)| element(index, it, is_map)).collect(), total);
        }
        Value::Record => node.fields().map(|(key, _, it)| (key.to_owned(), it)).collect(),
        Value::Choice(alternatives, Some((index, it))) => {
            vec![(alternatives[index].name.clone(), it)]
        }
        _ => pointed_id(node).map(|_| ("*".to_owned(), node)).into_iter().collect(),
    };
    let total = all.len();
    (all.into_iter().take(range.end).skip(range.start).collect(), total)
}

fn element(index: usize, node: Node, is_map: bool) -> (String, Node) {
    let mut pair = node.fields().map(|it| it.2).filter(|_| is_map);
    let key = pair.next().and_then(|key| leaf::of(key, &key.value()));
    key.zip(pair.next())
        .map_or_else(|| (format!("[{index}]"), node), |(key, it)| (format!("[{key}]"), it))
}

fn text(node: Node) -> String {
    match node.value() {
        Value::Text { width: 1, bytes } => metart::print::quoted(bytes, '"', MAX_TEXT_LEN),
        Value::List { elements, .. } => format!("[{}]", elements.len()),
        Value::Choice(alternatives, None) => leaf::empty_choice(alternatives).to_owned(),
        value => leaf::of(node, &value).map_or_else(String::new, |it| it.to_string()),
    }
}

impl Graph<'_> {
    pub fn root_part(&self) -> Part {
        let position = Position { entry: ROOT, indices: Vec::new() };
        self.part((String::new(), self.root()), position, &OnceCell::new())
    }

    /// Some parts of the value at `position`, if there is one.
    pub fn parts(&self, position: &Position, range: Range<usize>) -> Option<Vec<Part>> {
        let step =
            |node, &index: &usize| Some(children(node, index..index.saturating_add(1)).0.pop()?.1);
        let node = position.indices.iter().try_fold(self.entry(position.entry)?, step)?;
        let (listed, labels) = (children(node, range.clone()).0, OnceCell::new());
        let part = |(child, index)| {
            let indices = [&position.indices[..], &[index]].concat();
            self.part(child, Position { entry: position.entry, indices }, &labels)
        };
        Some(listed.into_iter().zip(range).map(part).collect())
    }

    /// `labels` takes a walk of the whole graph, so it is filled only for a pointer into something.
    fn part<'g>(
        &'g self,
        (name, node): (String, Node),
        mut position: Position,
        labels: &OnceCell<Labels<'g>>,
    ) -> Part {
        let (ty, node) = (node.ty().name.clone(), unwrapped(node));
        let (value, children) = match pointed_id(node).map(|id| (id, self.target(id))) {
            None => (text(node), children(node, 0..0).1),
            Some((_, Some(Target::Entry(entry, target)))) => {
                position = Position { entry, indices: Vec::new() };
                let value = Some(text(unwrapped(target))).filter(|it| !it.is_empty());
                (
                    value.unwrap_or_else(|| format!("{} #{entry}", target.ty().name)),
                    children(target, 0..0).1,
                )
            }
            Some((_, None | Some(Target::Location(Location::Nothing)))) => ("nullptr".into(), 0),
            Some((id, Some(Target::Location(location)))) => {
                let path =
                    || Some(reference(&labels.get_or_init(|| self.labels()).location(id)?.0));
                (
                    leaf::of_location(location, None)
                        .map(|it| it.to_string())
                        .or_else(path)
                        .unwrap_or_default(),
                    0,
                )
            }
        };
        Part { name, ty, value, children, position }
    }
}
