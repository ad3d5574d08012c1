//! Orders the elements of an unordered container by all that links them, where their own content
//! does not. This is colour refinement, which takes O(m log n) for m pointers among n objects.
//!
//! Invariant: a vertex's rank depends on the graph's shape, and on no id or address.

use super::digest::{is_unordered, mix};
use super::{Graph, Location, Node, Parent, Target, Value};
use foldhash::HashMap;
use std::collections::VecDeque;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

/// An entry's id, or a higher number for an element of an unordered container.
type Vertex = usize;

/// Where a sequence lies.
struct Sequence {
    parent: Vertex,
    slot: u64,
    /// Empty unless it is unordered.
    elements: Vec<Vertex>,
}

/// A graph as coloured vertices and labelled edges.
#[derive(Default)]
struct Shape {
    colours: Vec<u64>,
    /// In both directions, each with a label of its own.
    edges: Vec<Vec<(Vertex, u64)>>,
    /// By position.
    elements: HashMap<usize, Vertex>,
    sequences: HashMap<usize, Sequence>,
    /// Pointers into sequences: from where, their label, the sequence's position and the index.
    inner: Vec<(Vertex, u64, usize, usize)>,
}

impl Shape {
    fn of(graph: &Graph, roots: &[(u32, &str)]) -> Shape {
        let count = graph.ids() as usize + 1;
        let mut shape =
            Shape { colours: vec![0; count], edges: vec![Vec::new(); count], ..Shape::default() };
        for (id, node) in graph.entries() {
            shape.add(graph, id as Vertex, node, hash(node.ty().name.as_bytes(), 0));
        }
        for &(id, name) in roots {
            shape.paint(id as Vertex, hash(name.as_bytes(), 1));
        }
        for (from, label, position, index) in std::mem::take(&mut shape.inner) {
            let Some(sequence) = shape.sequences.get(&position) else { continue };
            match sequence.elements.get(index) {
                Some(&element) => shape.link(from, element, label),
                None => shape.link(from, sequence.parent, mix(label ^ sequence.slot, index as u64)),
            }
        }
        shape
    }

    fn paint(&mut self, vertex: Vertex, colour: u64) {
        self.colours[vertex] = self.colours[vertex].wrapping_add(colour);
    }

    fn link(&mut self, from: Vertex, to: Vertex, label: u64) {
        self.edges[from].push((to, mix(label, 0)));
        self.edges[to].push((from, mix(label, 1)));
    }

    /// Adds a value of `vertex`. `slot` is a hash of where in that it lies.
    fn add(&mut self, graph: &Graph, vertex: Vertex, node: Node, slot: u64) {
        match node.value() {
            Value::Record => {
                for (key, _, node) in node.fields().filter(|it| it.1.is_compared) {
                    self.add(graph, vertex, node, hash(key.as_bytes(), slot));
                }
            }
            Value::List { sequence, elements: row, .. } => {
                let mut elements = Vec::new();
                self.paint(vertex, mix(slot, row.len() as u64));
                for (index, node) in row.enumerate() {
                    if !sequence.is_some_and(|it| is_unordered(it.order)) {
                        self.add(graph, vertex, node, mix(slot, index as u64));
                        continue;
                    }
                    let element = self.colours.len();
                    self.colours.push(0);
                    self.edges.push(Vec::new());
                    self.elements.insert(node.position, element);
                    elements.push(element);
                    self.link(vertex, element, slot);
                    self.add(graph, element, node, slot);
                }
                if sequence.is_some() && graph.has_locations() {
                    let sequence = Sequence { parent: vertex, slot, elements };
                    self.sequences.insert(node.position, sequence);
                }
            }
            Value::Choice(_, Some((index, node))) => {
                self.add(graph, vertex, node, mix(slot, index as u64))
            }
            Value::StandIn(node) => self.add(graph, vertex, node, slot),
            Value::Pointer { owner, target } => {
                self.point(graph, vertex, target, slot);
                if owner != target {
                    self.point(graph, vertex, owner, mix(slot, 0));
                }
            }
            Value::OutOfLine(target) => self.point(graph, vertex, target, slot),
            Value::Span { target, count } => {
                self.point(graph, vertex, target, mix(slot, count as u64))
            }
            _ => self.paint(vertex, hash(node.bytes(), slot)),
        }
    }

    fn point(&mut self, graph: &Graph, from: Vertex, id: u32, slot: u64) {
        match graph.target(id) {
            Some(Target::Entry(entry, _)) => self.link(from, entry as Vertex, slot),
            Some(Target::Location(Location::Within { parent, route, base })) => {
                let label = mix(hash(route, slot), base as u64);
                match parent {
                    Parent::Entry(entry) => self.link(from, entry as Vertex, label),
                    Parent::Element { position, index } => {
                        self.inner.push((from, label, position, index))
                    }
                    Parent::Variable { name, .. } => self.paint(from, hash(name.as_bytes(), label)),
                }
            }
            Some(Target::Location(Location::Literal { bytes, .. })) => {
                self.paint(from, hash(bytes, slot))
            }
            Some(Target::Location(Location::Function(name) | Location::StaticTarget(name))) => {
                self.paint(from, hash(name.as_bytes(), slot))
            }
            _ => {}
        }
    }
}

/// The vertices in a row, cut into cells of those that nothing has told apart yet.
pub struct Partition {
    shape: Shape,
    row: Vec<Vertex>,
    /// By vertex: where it stands, and where its cell starts.
    ranks: Vec<usize>,
    starts: Vec<usize>,
    /// By a cell's start.
    ends: Vec<usize>,
    is_queued: Vec<bool>,
    /// The cells whose neighbours may now differ.
    queue: VecDeque<usize>,
}

impl Partition {
    pub fn new(graph: &Graph, roots: &[(u32, &str)]) -> Partition {
        let shape = Shape::of(graph, roots);
        let (count, colours) = (shape.colours.len(), shape.colours.clone());
        let mut partition = Partition {
            shape,
            row: (0..count).collect(),
            ranks: (0..count).collect(),
            starts: vec![0; count],
            ends: vec![count; count],
            is_queued: (0..count).map(|start| start == 0).collect(),
            queue: [0].into(),
        };
        partition.refine(colours.into_iter().enumerate().collect());
        // Neighbours alone do not tell a ring of three from a ring of six.
        let sizes = partition.component_sizes();
        partition.refine(sizes);
        partition
    }

    /// A different rank for each element of one container. Of those that look alike to the end, any
    /// may go first, and the rest of the graph then follows that choice.
    pub fn rank(&mut self, elements: &[Node]) -> Vec<usize> {
        let vertices: Vec<_> = elements
            .iter()
            .filter_map(|it| self.shape.elements.get(&it.position).copied())
            .collect();
        self.refine(vertices.iter().map(|&vertex| (vertex, 0)).collect());
        let mut ranks: Vec<_> = vertices.iter().map(|&vertex| self.ranks[vertex]).collect();
        ranks.sort_unstable();
        for &rank in ranks.iter().rev() {
            self.refine(vec![(self.row[rank], 0)]);
        }
        vertices.iter().map(|&vertex| self.ranks[vertex]).collect()
    }

    /// Tells these vertices from the others, and apart by their marks, then follows that through.
    fn refine(&mut self, marks: Vec<(Vertex, u64)>) {
        self.split(marks);
        while let Some(start) = self.queue.pop_front() {
            self.is_queued[start] = false;
            let mut sums = HashMap::<Vertex, u64>::default();
            for &(to, label) in
                self.row[start..self.ends[start]].iter().flat_map(|&it| &self.shape.edges[it])
            {
                let sum = sums.entry(to).or_default();
                *sum = sum.wrapping_add(label);
            }
            self.split(sums.into_iter().collect());
        }
    }

    fn split(&mut self, marks: Vec<(Vertex, u64)>) {
        let mut marks: Vec<_> =
            marks.into_iter().map(|(vertex, mark)| (self.starts[vertex], mark, vertex)).collect();
        marks.sort_unstable();
        for marked in marks.chunk_by(|a, b| a.0 == b.0) {
            // The marked go to the end, so that the work does not depend on how many are not.
            let start = marked[0].0;
            let mut next = self.ends[start] - marked.len();
            let mut pieces = Vec::from_iter((next > start).then_some(start..next));
            for alike in marked.chunk_by(|a, b| a.1 == b.1) {
                let piece = next..next + alike.len();
                for (rank, &(.., vertex)) in piece.clone().zip(alike) {
                    let (other, old) = (self.row[rank], self.ranks[vertex]);
                    self.row.swap(rank, old);
                    (self.ranks[other], self.ranks[vertex]) = (old, rank);
                    self.starts[vertex] = next;
                }
                next = piece.end;
                pieces.push(piece);
            }
            // What the whole cell has told already, its largest piece need not tell again.
            let largest = pieces.iter().max_by_key(|it| it.len()).map(|it| it.start);
            let spared = largest.filter(|_| !self.is_queued[start]);
            for piece in pieces {
                self.ends[piece.start] = piece.end;
                if Some(piece.start) != spared && !self.is_queued[piece.start] {
                    self.is_queued[piece.start] = true;
                    self.queue.push_back(piece.start);
                }
            }
        }
    }

    /// For each vertex that is not yet told apart, how many such hang together with it.
    fn component_sizes(&self) -> Vec<(Vertex, u64)> {
        let mut is_open: Vec<_> = self.starts.iter().map(|&it| self.ends[it] > it + 1).collect();
        let mut sizes = Vec::new();
        for first in 0..is_open.len() {
            let mut members = Vec::from_iter(std::mem::take(&mut is_open[first]).then_some(first));
            let mut next = 0;
            while let Some(&vertex) = members.get(next) {
                let neighbours = self.shape.edges[vertex].iter().map(|it| it.0);
                members.extend(neighbours.filter(|&it| std::mem::take(&mut is_open[it])));
                next += 1;
            }
            sizes.extend(members.iter().map(|&vertex| (vertex, members.len() as u64)));
        }
        sizes
    }
}
