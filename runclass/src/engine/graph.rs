//! The objects nearest to some roots, and the pointers between them.

use super::inspect::Node;
use metart::Arg;
use serde::Serialize;
use std::collections::HashMap;

const MAX_NODES: usize = 120;
const MAX_EDGES_EACH: usize = 16;
const MAX_FIELDS_EACH: usize = 4;

/// How many of an object's fields and elements, and of theirs, are searched for pointers.
const MAX_PARTS_EACH: usize = 400;

/// Of one container's elements. A class's fields are all searched.
const MAX_ELEMENTS: usize = 16;

#[derive(Default, Serialize)]
pub struct Graph {
    /// Breadth first.
    nodes: Vec<Card>,
    edges: Vec<Edge>,
    /// There are further objects.
    is_cut: bool,
}

#[derive(Serialize)]
struct Card {
    expression: String,
    /// Of its variable, if it has one.
    name: String,
    r#type: &'static str,
    fields: Vec<String>,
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
struct Builder<'a> {
    graph: Graph,
    names: HashMap<Identity, String>,
    indices: HashMap<Identity, usize>,
    /// One for each card.
    nodes: Vec<Node<'a>>,
}

/// `variables` lend their names to the objects that are met.
pub fn graph<'a>(roots: Vec<Node<'a>>, variables: &[Node]) -> Graph {
    let names = variables
        .iter()
        .rev()
        .map(|it| (identity(it.content().0), it.expression.clone()))
        .collect();
    let mut builder = Builder { names, ..Builder::default() };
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

impl<'a> Builder<'a> {
    fn index_of(&mut self, mut node: Node<'a>) -> Option<usize> {
        let object = node.content().0;
        if let Some(&index) = self.indices.get(&identity(object)) {
            return Some(index);
        }
        if self.nodes.len() == MAX_NODES {
            self.graph.is_cut = true;
            return None;
        }
        let name = self.names.get(&identity(object)).cloned();
        node.expression = name.clone().unwrap_or(node.expression);
        let (expression, name) = (node.expression.clone(), name.unwrap_or_default());
        self.graph.nodes.push(Card {
            expression,
            name,
            r#type: object.ty().name(),
            fields: Vec::new(),
        });
        self.indices.insert(identity(object), self.nodes.len());
        self.nodes.push(node);
        Some(self.nodes.len() - 1)
    }

    fn visit(&mut self, from: usize) {
        let parts_of = |node: &Node<'a>| {
            let is_class = node.content().0.ty().class().is_some();
            node.children(0..if is_class { MAX_PARTS_EACH } else { MAX_ELEMENTS }).0
        };
        let own = parts_of(&self.nodes[from]);
        let mut plain: Vec<_> =
            own.iter().filter(|part| part.child.value.shape().pointed().is_none()).collect();
        // A card has room for a number, and not for an object.
        plain.sort_by_key(|part| part.child.value.ty().class().is_some());
        let fields = plain
            .iter()
            .take(MAX_FIELDS_EACH)
            .map(|part| format!("{} = {}", part.child.label, part.row().value));
        self.graph.nodes[from].fields = fields.collect();

        let mut parts: std::collections::VecDeque<_> = own.into();
        let first_edge = self.graph.edges.len();
        for _ in 0..MAX_PARTS_EACH {
            let Some(part) = parts.pop_front() else { break };
            let label = part.child.label.clone();
            if part.target().is_none() {
                parts.extend(parts_of(&part).into_iter().map(|mut inner| {
                    let dot = if inner.child.label.starts_with('[') { "" } else { "." };
                    inner.child.label = format!("{label}{dot}{}", inner.child.label);
                    inner
                }));
            } else if self.graph.edges.len() - first_edge == MAX_EDGES_EACH {
                self.graph.is_cut = true;
            } else if let Some(to) = self.index_of(part) {
                self.graph.edges.push(Edge { from, to, label });
            }
        }
    }
}
