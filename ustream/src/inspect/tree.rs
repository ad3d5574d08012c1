//! A graph as a tree that opens a level at a time. What a pointer leads to lies under that pointer.

use super::paths::{Context, Options, Visitor, walk_paths};
use super::{Graph, Leaf, Node, Target, Value, leaf};
use crate::format::tables::ROOT;
use foldhash::HashMap;
use std::ops::Range;

/// A longer text is cut, and says so.
const MAX_TEXT_LEN: usize = 10_000;

/// Where a value lies: in an entry, and there under the parts with these indices.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub entry: u32,
    pub route: Vec<usize>,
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

/// Less the wrappers that add nothing to a path.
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

/// The id that a value stands for, if it is a pointer or lies elsewhere.
fn link(node: Node) -> Option<u32> {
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
        _ => link(node).map(|_| ("*".to_owned(), node)).into_iter().collect(),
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
        Value::Choice(alternatives, None) if alternatives.len() == 1 => "nullopt".to_owned(),
        Value::Choice(_, None) => "nothing".to_owned(),
        value => leaf::of(node, &value).map_or_else(String::new, |it| it.to_string()),
    }
}

/// Collects the path of each place that lies inside something else.
#[derive(Default)]
struct Locations(HashMap<u32, String>);

impl Visitor<'_> for Locations {
    fn leaf(&mut self, _: &str, _: Leaf, _: Context) {}

    fn location(&mut self, id: u32, path: &str) {
        self.0.insert(id, path.to_owned());
    }
}

impl Graph<'_> {
    pub fn root_part(&self) -> Part {
        let position = Position { entry: ROOT, route: Vec::new() };
        self.part(String::new(), self.root(), position, &mut None)
    }

    /// Some parts of the value at `position`, if there is one.
    pub fn parts(&self, position: &Position, range: Range<usize>) -> Option<Vec<Part>> {
        let step =
            |node, &index: &usize| Some(children(node, index..index.saturating_add(1)).0.pop()?.1);
        let node = position.route.iter().try_fold(self.entry(position.entry)?, step)?;
        let (listed, mut locations) = (children(node, range.clone()).0, None);
        let part = |((name, node), index)| {
            let route = [&position.route[..], &[index]].concat();
            self.part(name, node, Position { entry: position.entry, route }, &mut locations)
        };
        Some(listed.into_iter().zip(range).map(part).collect())
    }

    fn part(
        &self,
        name: String,
        node: Node,
        position: Position,
        locations: &mut Option<Locations>,
    ) -> Part {
        use super::Location::*;
        let (ty, own) = (node.ty().name.clone(), unwrapped(node));
        let (value, children, position) = match link(own).map(|id| (id, self.target(id))) {
            None => (text(own), children(own, 0..0).1, position),
            Some((_, Some(Target::Entry(entry, target)))) => {
                let value = Some(text(unwrapped(target))).filter(|it| !it.is_empty());
                let value = value.unwrap_or_else(|| format!("{} #{entry}", target.ty().name));
                (value, children(target, 0..0).1, Position { entry, route: Vec::new() })
            }
            Some((_, None | Some(Target::Location(Nothing | Capacity { .. })))) => {
                ("nullptr".to_owned(), 0, position)
            }
            Some((_, Some(Target::Location(Function(name))))) => (format!("&{name}"), 0, position),
            Some((_, Some(Target::Location(StaticTarget(name))))) => {
                (format!("::{name}"), 0, position)
            }
            Some((_, Some(Target::Location(Literal { width, bytes })))) => {
                (leaf::quoted(width, bytes), 0, position)
            }
            Some((id, Some(Target::Location(Within { .. } | Refused { .. })))) => {
                let path = locations.get_or_insert_with(|| self.locations()).0.get(&id);
                (format!("&{}", path.map_or("", |it| super::shown(it))), 0, position)
            }
        };
        Part { name, ty, value, children, position }
    }

    fn locations(&self) -> Locations {
        let mut locations = Locations::default();
        let options =
            Options { shows_all: true, unfolded: Some(&Default::default()), ..Options::default() };
        walk_paths(self, &options, &mut locations);
        locations
    }
}
