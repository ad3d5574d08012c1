//! The objects nearest to some roots, and the pointers between them.

use super::inspect::Node;
use metart::managed::may_point;
use metart::{Arg, container};
use serde::Serialize;
use std::collections::{HashMap, VecDeque};

/// How many objects a graph has, unless it is asked for another number.
pub const DEFAULT_NODES: usize = 120;
const MAX_FIELDS_EACH: usize = 4;

/// For each object that the graph may have, so many parts of one object are searched for pointers.
const PARTS_PER_NODE: usize = 20;

#[derive(Default, Serialize)]
pub struct Graph {
    /// Breadth first.
    nodes: Vec<GraphNode>,
    edges: Vec<Edge>,
    /// There are further objects or pointers.
    is_cut: bool,
}

#[derive(Default, Serialize)]
struct GraphNode {
    expression: String,
    /// Of its variable, if it has one.
    name: String,
    r#type: &'static str,
    fields: Vec<String>,
    more_fields: usize,
    /// Not all of its pointers have edges.
    is_cut: bool,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    label: String,
}

type Identity = (usize, &'static str);

fn identity(object: Arg) -> Identity {
    (object.address().addr(), object.ty().name())
}

#[derive(Default)]
struct GraphBuilder<'a> {
    graph: Graph,
    /// Of the objects, and of one object's edges.
    limit: usize,
    names: HashMap<Identity, String>,
    indices: HashMap<Identity, usize>,
    /// One for each node.
    nodes: Vec<Node<'a>>,
}

/// An object that one of `variables` holds is shown by that name.
pub fn graph<'a>(roots: Vec<Node<'a>>, variables: &[Node], limit: usize) -> Graph {
    let names = variables
        .iter()
        .rev()
        .map(|it| (identity(it.content().0), it.expression.clone()))
        .collect();
    let mut builder = GraphBuilder { names, limit, ..GraphBuilder::default() };
    let mut roots = roots
        .into_iter()
        .filter(|root| root.content().0.shape().is_place() && root.content().0.ty().is_class());
    let mut next = 0;
    while next < builder.nodes.len() || roots.any(|root| builder.index_of(root) == Some(next)) {
        builder.visit(next);
        next += 1;
    }
    builder.graph
}

impl<'a> GraphBuilder<'a> {
    fn index_of(&mut self, mut node: Node<'a>) -> Option<usize> {
        let object = node.content().0;
        if let Some(&index) = self.indices.get(&identity(object)) {
            return Some(index);
        }
        if self.nodes.len() >= self.limit {
            self.graph.is_cut = true;
            return None;
        }
        let name = self.names.get(&identity(object)).cloned();
        node.expression = name.clone().unwrap_or(node.expression);
        let (expression, name) = (node.expression.clone(), name.unwrap_or_default());
        self.graph.nodes.push(GraphNode {
            expression,
            name,
            r#type: object.ty().name(),
            ..GraphNode::default()
        });
        self.indices.insert(identity(object), self.nodes.len());
        self.nodes.push(node);
        Some(self.nodes.len() - 1)
    }

    fn visit(&mut self, from: usize) {
        let mut parts_left = self.limit.saturating_mul(PARTS_PER_NODE);
        let (own, total) = self.nodes[from].children(0..parts_left);
        let mut plain: Vec<_> = own.iter().filter(|part| !is_pointer(part)).collect();
        // A text tells objects apart best, and a nested object is too long to show.
        plain.sort_by_cached_key(|part| {
            (text_in(part).is_none(), part.child.value.ty().class().is_some())
        });
        let line = |part: &&Node| {
            format!("{} = {}", part.child.label, text_in(part).unwrap_or_else(|| part.row().value))
        };
        let node = &mut self.graph.nodes[from];
        node.fields = plain.iter().take(MAX_FIELDS_EACH).map(line).collect();
        node.more_fields = plain.len() - node.fields.len() + total - own.len();

        let mut is_cut = total > own.len() && may_point(self.nodes[from].content().0.ty());
        let (mut parts, mut edges) = (VecDeque::from(own), 0);
        while let Some(part) = parts.pop_front() {
            let label = part.child.label.clone();
            if part.target().is_some() {
                let to = (edges < self.limit).then(|| self.index_of(part)).flatten();
                self.graph.edges.extend(to.map(|to| Edge { from, to, label }));
                edges += 1;
                is_cut |= to.is_none();
            } else if may_point(part.child.value.ty()) {
                let (inner, total) = part.children(0..parts_left);
                is_cut |= total > inner.len();
                parts_left -= inner.len();
                parts.extend(inner.into_iter().map(|mut inner| {
                    let dot = if inner.child.label.starts_with('[') { "" } else { "." };
                    inner.child.label = format!("{label}{dot}{}", inner.child.label);
                    inner
                }));
            }
        }
        self.graph.nodes[from].is_cut = is_cut;
        self.graph.is_cut |= is_cut;
    }
}

fn is_pointer(part: &Node) -> bool {
    let shape = part.child.value.shape();
    shape.pointed().is_some() && !container::is_text(shape)
}

/// The text that a field is or, as a library's own string class does, holds in a field.
fn text_in(part: &Node) -> Option<String> {
    let text = |it: &Node| {
        container::is_text(it.child.value.shape())
            .then(|| it.row().value)
            .filter(|it| it.starts_with('"'))
    };
    let inner = || {
        part.children(0..MAX_FIELDS_EACH).0.iter().find_map(text).map(|it| format!("{{{it}, ...}}"))
    };
    text(part).or_else(|| part.child.value.ty().class().and_then(|_| inner()))
}
