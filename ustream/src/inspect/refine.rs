//! Orders the elements of an unordered container by the pointers to and from them, where their own content
//! does not. This is colour refinement, which takes O(m log n) for m pointers among n objects.
//!
//! Invariant: a vertex's rank depends on the graph's shape, and on no id or address.

use super::digest::mix;
use super::{Graph, Location, Node, Parent, Target, Value};
use foldhash::HashMap;
use std::collections::VecDeque;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

/// An entry's id, or a higher number for an element of an unordered container.
type Vertex = usize;

/// Where a sequence lies.
struct Sequence {
    parent: Vertex,
    /// A hash of where in that it lies.
    path: u64,
    /// Empty unless it is unordered.
    elements: Vec<Vertex>,
}

/// A graph as coloured vertices and labelled edges.
#[derive(Default)]
struct ColouredGraph {
    colours: Vec<u64>,
    /// In both directions, each with a label of its own.
    edges: Vec<Vec<(Vertex, u64)>>,
    /// By position.
    elements: HashMap<usize, Vertex>,
    sequences: HashMap<usize, Sequence>,
    /// Pointers into sequences: from where, their label, the sequence's position and the index.
    interior: Vec<(Vertex, u64, usize, usize)>,
}

impl ColouredGraph {
    fn of(graph: &Graph, roots: &[(u32, &str)]) -> ColouredGraph {
        let count = graph.ids() as usize + 1;
        let mut coloured = ColouredGraph {
            colours: vec![0; count],
            edges: vec![Vec::new(); count],
            ..ColouredGraph::default()
        };
        for (id, node) in graph.entries() {
            coloured.add(graph, id as Vertex, node, hash(node.ty().name.as_bytes(), 0));
        }
        for &(id, name) in roots {
            coloured.paint(id as Vertex, hash(name.as_bytes(), 1));
        }
        for (from, label, position, index) in std::mem::take(&mut coloured.interior) {
            let Some(sequence) = coloured.sequences.get(&position) else { continue };
            match sequence.elements.get(index) {
                Some(&element) => coloured.add_edge(from, element, label),
                None => coloured.add_edge(
                    from,
                    sequence.parent,
                    mix(label ^ sequence.path, index as u64),
                ),
            }
        }
        coloured
    }

    fn paint(&mut self, vertex: Vertex, colour: u64) {
        self.colours[vertex] = self.colours[vertex].wrapping_add(colour);
    }

    fn add_edge(&mut self, from: Vertex, to: Vertex, label: u64) {
        self.edges[from].push((to, mix(label, 0)));
        self.edges[to].push((from, mix(label, 1)));
    }

    /// Adds a value of `vertex`. `path` is a hash of where in that it lies.
    fn add(&mut self, graph: &Graph, vertex: Vertex, node: Node, path: u64) {
        match node.value() {
            Value::Record => {
                for (key, _, node) in node.fields().filter(|it| it.1.is_compared) {
                    self.add(graph, vertex, node, hash(key.as_bytes(), path));
                }
            }
            Value::List { sequence, elements: nodes, .. } => {
                let mut elements = Vec::new();
                self.paint(vertex, mix(path, nodes.len() as u64));
                for (index, node) in nodes.enumerate() {
                    if !sequence.is_some_and(|it| it.order.is_arbitrary()) {
                        self.add(graph, vertex, node, mix(path, index as u64));
                        continue;
                    }
                    let element = self.colours.len();
                    self.colours.push(0);
                    self.edges.push(Vec::new());
                    self.elements.insert(node.position, element);
                    elements.push(element);
                    self.add_edge(vertex, element, path);
                    self.add(graph, element, node, path);
                }
                if sequence.is_some() && graph.has_locations() {
                    let sequence = Sequence { parent: vertex, path, elements };
                    self.sequences.insert(node.position, sequence);
                }
            }
            Value::Choice(_, Some((index, node))) => {
                self.add(graph, vertex, node, mix(path, index as u64))
            }
            Value::StandIn(node) => self.add(graph, vertex, node, path),
            Value::Pointer { owner, target } => {
                self.point(graph, vertex, target, path);
                if owner != target {
                    self.point(graph, vertex, owner, mix(path, 0));
                }
            }
            Value::OutOfLine(target) => self.point(graph, vertex, target, path),
            Value::Span { target, count } => {
                self.point(graph, vertex, target, mix(path, count as u64))
            }
            _ => self.paint(vertex, hash(node.bytes(), path)),
        }
    }

    fn point(&mut self, graph: &Graph, from: Vertex, id: u32, path: u64) {
        match graph.target(id) {
            Some(Target::Entry(entry, _)) => self.add_edge(from, entry as Vertex, path),
            Some(Target::Location(Location::Within { parent, steps, base })) => {
                let label = mix(hash(steps, path), base as u64);
                match parent {
                    Parent::Entry(entry) => self.add_edge(from, entry as Vertex, label),
                    Parent::Element { position, index } => {
                        self.interior.push((from, label, position, index))
                    }
                    Parent::Variable { name, .. } => self.paint(from, hash(name.as_bytes(), label)),
                }
            }
            Some(Target::Location(Location::Literal { bytes, .. })) => {
                self.paint(from, hash(bytes, path))
            }
            Some(Target::Location(Location::Function(name) | Location::StaticTarget(name))) => {
                self.paint(from, hash(name.as_bytes(), path))
            }
            _ => {}
        }
    }
}

/// The vertices in an order that is cut into cells. Nothing has told the vertices of a cell apart yet.
pub struct Partition {
    coloured: ColouredGraph,
    order: Vec<Vertex>,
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
        let coloured = ColouredGraph::of(graph, roots);
        let (count, colours) = (coloured.colours.len(), coloured.colours.clone());
        let mut partition = Partition {
            coloured,
            order: (0..count).collect(),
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
            .filter_map(|it| self.coloured.elements.get(&it.position).copied())
            .collect();
        self.refine(vertices.iter().map(|&vertex| (vertex, 0)).collect());
        let mut ranks: Vec<_> = vertices.iter().map(|&vertex| self.ranks[vertex]).collect();
        ranks.sort_unstable();
        for &rank in ranks.iter().rev() {
            self.refine(vec![(self.order[rank], 0)]);
        }
        vertices.iter().map(|&vertex| self.ranks[vertex]).collect()
    }

    /// Splits these vertices from the others, and by their marks, and then refines until nothing splits.
    fn refine(&mut self, marks: Vec<(Vertex, u64)>) {
        self.split(marks);
        while let Some(start) = self.queue.pop_front() {
            self.is_queued[start] = false;
            let mut sums = HashMap::<Vertex, u64>::default();
            for &(to, label) in
                self.order[start..self.ends[start]].iter().flat_map(|&it| &self.coloured.edges[it])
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
                    let (other, old) = (self.order[rank], self.ranks[vertex]);
                    self.order.swap(rank, old);
                    (self.ranks[other], self.ranks[vertex]) = (old, rank);
                    self.starts[vertex] = next;
                }
                next = piece.end;
                pieces.push(piece);
            }
            // Hopcroft's rule: if the whole cell has been processed, its largest piece can be skipped.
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

    /// For each vertex that is not yet told apart, the size of its connected component among those.
    fn component_sizes(&self) -> Vec<(Vertex, u64)> {
        let mut is_open: Vec<_> = self.starts.iter().map(|&it| self.ends[it] > it + 1).collect();
        let mut sizes = Vec::new();
        for first in 0..is_open.len() {
            let mut members = Vec::from_iter(std::mem::take(&mut is_open[first]).then_some(first));
            let mut next = 0;
            while let Some(&vertex) = members.get(next) {
                let neighbours = self.coloured.edges[vertex].iter().map(|it| it.0);
                members.extend(neighbours.filter(|&it| std::mem::take(&mut is_open[it])));
                next += 1;
            }
            sizes.extend(members.iter().map(|&vertex| (vertex, members.len() as u64)));
        }
        sizes
    }
}
