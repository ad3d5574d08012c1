//! Lists a graph as paths and values, in an order that follows from its content alone.
//!
//! An object is named by the path of the first pointer to it, breadth first. Containers with no
//! order of their own wait until everything else has a name, and are then sorted.
//!
//! Invariant: two graphs have the same paths and leaves exactly if they are equal, ids and addresses
//! aside. The one exception is an unordered container of objects with equal contents, which point to
//! one another so regularly that `refine` cannot tell them apart although they are not interchangeable.

use super::digest::{self, Digests};
use super::labels::{Label, Labels, is_library_class, is_raw_pointer, reference, segment};
use super::refine::Partition;
use super::{Graph, Leaf, Location, Node, Nodes, Target, Value, leaf};
use crate::format::schema::{Def, Field, Sequence};
use crate::format::tables::ROOT;
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;
use std::fmt::Write;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// A longer array may be *folded*: listed as one digest for each block of this many elements.
pub const BLOCK_LEN: usize = 4096;
/// In a snapshot, which has named roots, a longer text is folded too.
const FOLD_TEXT_LEN: usize = 16 << 10;

/// One value of a [`snapshot`](crate::snapshot).
#[derive(Clone, Debug, PartialEq)]
pub struct PathValue {
    /// Such as `tree.root_.left.key`, `list.head.next{500}.value` or `world.data[0..4096]`.
    pub path: String,
    pub value: Leaf,
    /// Only public fields, and no raw pointer, lie on the way to it.
    pub is_public: bool,
}

/// Where a leaf lies.
#[derive(Clone, Copy, Default)]
pub struct Context<'g> {
    /// The entry that it is part of, and how much of the path names that.
    pub entry: u32,
    pub label_len: usize,
    /// The innermost field of a class that it is part of.
    pub field: Option<&'g Field>,
    /// Only public fields, and no raw pointer, lie on the way to it.
    pub is_public: bool,
    /// It is the digest of many values.
    pub is_block: bool,
    /// Of its value in the body.
    pub position: usize,
}

pub trait Visitor<'g> {
    fn leaf(&mut self, path: &str, leaf: Leaf, context: Context<'g>);

    /// The pointer at `path` leads to the entry `to`, or into it.
    fn pointer(&mut self, _path: &str, _context: Context<'g>, _to: u32) {}
}

impl<'g, F: FnMut(&str, Leaf, Context<'g>)> Visitor<'g> for F {
    fn leaf(&mut self, path: &str, leaf: Leaf, context: Context<'g>) {
        self(path, leaf, context);
    }
}

/// Which long arrays are folded.
#[derive(Clone, Copy, Default)]
pub enum Folding<'o> {
    #[default]
    Never,
    /// Those of plain values.
    Plain,
    /// Likewise, except for the blocks with these paths. `folds_any_type` adds other values, for two
    /// graphs that number their types alike. Blocks that differ may then still hold equal values.
    Except { unfolded: &'o HashSet<String>, folds_any_type: bool },
}

#[derive(Default)]
pub struct Options<'o> {
    /// Lists the fields with `compare = false` too.
    pub shows_all: bool,
    pub folding: Folding<'o>,
    /// Further fields to leave out.
    pub skips: Option<&'o dyn Fn(&Field) -> bool>,
    /// The entries to begin with, and their names. The default is the root, with an empty one.
    pub roots: &'o [(u32, &'o str)],
    /// Names for entries that a pointer may lead to. Of two for one entry, the first counts.
    pub names: &'o [(u32, &'o str)],
}

/// An element of a map or of an unordered container.
struct Keyed<'g> {
    index: usize,
    element: Node<'g>,
    /// The key's text, if it is a leaf, and a map's value.
    key: Option<String>,
    mapped: Option<Node<'g>>,
    /// What it is sorted by, before its key.
    digests: (u64, u64),
}

struct PathWalker<'g, 'o> {
    graph: &'g Graph<'g>,
    options: &'o Options<'o>,
    visitor: &'o mut dyn Visitor<'g>,
    path: String,
    labels: Labels<'g>,
    names: HashMap<u32, &'o str>,
    digests: Digests,
    /// Made when digests first leave a tie.
    partition: Option<Partition>,
    roots: &'o [(u32, &'o str)],
    // The work that is left. Each queue waits until those before it are empty.
    entries: VecDeque<(u32, Context<'g>)>,
    unordered: VecDeque<(String, Node<'g>, Context<'g>)>,
    /// Pointers into other values, each with its id and a span's length.
    interior: VecDeque<(String, u32, Option<usize>, Context<'g>)>,
}

/// Gives the visitor every path and leaf of a graph. Returns the paths that its ids got.
pub fn walk_paths<'g>(
    graph: &'g Graph<'g>,
    options: &Options,
    visitor: &mut dyn Visitor<'g>,
) -> Labels<'g> {
    let roots = if options.roots.is_empty() { &[(ROOT, "")] } else { options.roots };
    let mut walker = PathWalker {
        graph,
        options,
        visitor,
        path: String::new(),
        labels: Labels::new(graph),
        names: options.names.iter().rev().copied().collect(),
        digests: Digests::default(),
        partition: None,
        roots,
        entries: VecDeque::new(),
        unordered: VecDeque::new(),
        interior: VecDeque::new(),
    };
    for &(id, name) in roots {
        walker.path.replace_range(.., name);
        let context =
            Context { entry: id, label_len: name.len(), is_public: true, ..Context::default() };
        match walker.labels.label(id) {
            Some(_) => walker.pointer(id, None, context),
            None => walker.enter(id, Label::named(name), context),
        }
    }
    walker.drain();
    walker.labels
}

/// The values that lie under named roots. An entry in `names` goes by its name.
pub fn snapshot(graph: &Graph, roots: &[(u32, &str)], names: &[(u32, &str)]) -> Vec<PathValue> {
    let (options, mut values) =
        (Options { folding: Folding::Plain, roots, names, ..Options::default() }, Vec::new());
    walk_paths(graph, &options, &mut |path: &str, value, context: Context| {
        values.push(PathValue { path: path.into(), value, is_public: context.is_public });
    });
    values
}

impl Options<'_> {
    /// Every field, with long plain arrays folded.
    pub fn overview() -> Self {
        Options { shows_all: true, folding: Folding::Plain, ..Options::default() }
    }
}

impl Graph<'_> {
    /// Calls `each` with every path and its value. The order depends on no address.
    pub fn leaves(&self, mut each: impl FnMut(&str, Leaf)) {
        let options = Options { shows_all: true, ..Options::default() };
        walk_paths(self, &options, &mut |path: &str, leaf, _: Context| each(path, leaf));
    }

    /// Walks the graph to find the path of each id.
    pub(crate) fn labels(&self) -> Labels<'_> {
        walk_paths(self, &Options::overview(), &mut |_: &str, _, _: Context| {})
    }
}

impl<'g> PathWalker<'g, '_> {
    fn emit(&mut self, leaf: Leaf, context: Context<'g>) {
        let dots = usize::from(self.path.starts_with('.'));
        let context = Context { label_len: context.label_len.saturating_sub(dots), ..context };
        self.visitor.leaf(&self.path[dots..], leaf, context);
    }

    fn note(&mut self, text: impl ToString, context: Context<'g>) {
        self.emit(Leaf::Value(text.to_string()), context);
    }

    /// Runs `action` with more at the end of the path.
    fn within(&mut self, segment: std::fmt::Arguments, action: impl FnOnce(&mut Self)) {
        let len = self.path.len();
        let _ = self.path.write_fmt(segment);
        action(self);
        self.path.truncate(len);
    }

    fn drain(&mut self) {
        loop {
            if let Some((id, context)) = self.entries.pop_front() {
                self.path.replace_range(.., self.labels.label(id).unwrap_or_default());
                let context = Context { entry: id, label_len: self.path.len(), ..context };
                self.graph.entry(id).into_iter().for_each(|node| self.value(node, context));
            } else if let Some((path, node, context)) = self.unordered.pop_front() {
                self.path = path;
                self.keyed(node, context);
            } else if let Some((path, id, count, context)) = self.interior.pop_front() {
                self.path = path;
                self.interior_pointer(id, count, context);
            } else {
                return;
            }
        }
    }

    /// Names an entry, and tells its class if it has one.
    fn enter(&mut self, id: u32, label: Label, context: Context<'g>) {
        let class = self.graph.entry(id).filter(|it| matches!(it.ty().def, Def::Record(_)));
        if let Some(node) = class.filter(|it| is_library_class(&it.ty().name)) {
            self.note(&node.ty().name, context);
        }
        self.labels.set_label(id, label);
        self.entries.push_back((id, context));
    }

    /// What a value adds to the path of a pointer or a choice that holds it. That is nothing, unless
    /// one's leaf could be taken for the other's.
    fn value_suffix(node: Node) -> &'static str {
        match (&node.ty().def, node.fields().next()) {
            (Def::Pointer | Def::Choice(_) | Def::Span | Def::StandIn(_), _) => ".value",
            (_, Some(("", _, inner))) => Self::value_suffix(inner),
            _ => "",
        }
    }

    fn pointer(&mut self, id: u32, count: Option<usize>, context: Context<'g>) {
        match self.graph.target(id) {
            None => self.note("nullptr", context),
            Some(Target::Entry(entry, node)) => {
                self.visitor.pointer(&self.path, context, entry);
                if let (None, Some(&name)) = (self.labels.label(entry), self.names.get(&entry)) {
                    let path = std::mem::replace(&mut self.path, name.to_owned());
                    self.enter(entry, Label::named(name), context);
                    self.path = path;
                }
                match self.labels.label(entry) {
                    Some(label) => self.note(reference(label), context),
                    None => self.within(format_args!("{}", Self::value_suffix(node)), |it| {
                        let label = it.labels.shortened(context.entry, &it.path);
                        it.enter(entry, label, context);
                    }),
                }
            }
            Some(Target::Location(location)) => match leaf::of_location(location, count) {
                Some(leaf) => self.emit(leaf, context),
                None => self.interior.push_back((self.path.clone(), id, count, context)),
            },
        }
    }

    fn interior_pointer(&mut self, id: u32, count: Option<usize>, context: Context<'g>) {
        if let Some(parent) = self.labels.unreached_parent(id) {
            self.within(format_args!(".(holder)"), |it| it.pointer(parent, None, context));
            return self.interior.push_back((self.path.clone(), id, count, context));
        }
        let unlisted = || ("(something that is not compared)".into(), None);
        let (path, entry) = self.labels.location(id).unwrap_or_else(unlisted);
        entry.into_iter().for_each(|entry| self.visitor.pointer(&self.path, context, entry));
        let length = count.map(|count| format!(", {count} long")).unwrap_or_default();
        self.note(reference(&path) + &length, context);
    }

    fn value(&mut self, node: Node<'g>, mut context: Context<'g>) {
        let value = node.value();
        context.position = node.position;
        self.labels.note_value(node, &self.path, context.entry);
        if let Value::Text { bytes, .. } = value
            && bytes.len() > FOLD_TEXT_LEN
            && !self.options.roots.is_empty()
        {
            let digest = xxh3_128_with_seed(bytes, 0);
            return self.note(format_args!("{} bytes, digest {digest:032x}", bytes.len()), context);
        }
        if let Some(leaf) = leaf::of(node, &value) {
            return self.emit(leaf, context);
        }
        context.is_public &= !is_raw_pointer(&node.ty().name);
        match value {
            Value::Record => {
                for (key, field, node) in
                    node.fields().filter(|it| it.1.is_compared || self.options.shows_all)
                {
                    if self.options.skips.is_some_and(|skips| skips(field)) {
                        continue;
                    }
                    let named =
                        Some(field).filter(|it| is_library_class(&it.owner) && !it.name.is_empty());
                    let is_public = context.is_public && field.is_public;
                    let context = Context { field: named.or(context.field), is_public, ..context };
                    let len = self.path.len();
                    self.path.extend(segment(key, node.ty()));
                    self.value(node, context);
                    self.path.truncate(len);
                }
            }
            Value::List { .. } => self.list(node, value, context),
            Value::Choice(alternatives, None) => {
                self.note(leaf::empty_choice(alternatives), context)
            }
            Value::Choice(alternatives, Some((index, inner))) => match &alternatives[index] {
                field if !field.name.is_empty() => {
                    self.within(format_args!(".{}", field.name), |it| {
                        it.value(inner, Context { field: Some(field), ..context })
                    });
                }
                _ => {
                    if alternatives.len() > 1 {
                        self.within(format_args!(".index()"), |it| it.note(index, context));
                    }
                    let suffix = Self::value_suffix(inner);
                    self.within(format_args!("{suffix}"), |it| it.value(inner, context));
                }
            },
            Value::Pointer { owner, target } => {
                let entry = |id| {
                    if let Some(Target::Entry(id, _)) = self.graph.target(id) { id } else { id }
                };
                if entry(owner) != entry(target) {
                    if matches!(self.graph.target(owner), Some(Target::Location(Location::Nothing)))
                    {
                        return self.note("expired", context);
                    }
                    self.within(format_args!(".(owner)"), |it| it.pointer(owner, None, context));
                }
                self.pointer(target, None, context);
            }
            Value::Span { target, count } => self.pointer(target, Some(count), context),
            Value::OutOfLine(id) => self.pointer(id, None, context),
            Value::StandIn(inner) => self.value(inner, context),
            _ => unreachable!("the other values are leaves"),
        }
    }

    fn list(&mut self, node: Node<'g>, value: Value<'g>, context: Context<'g>) {
        let Value::List { sequence, functors, elements } = value else { return };
        if sequence.is_some() {
            self.within(format_args!(".size()"), |it| it.note(elements.len(), context));
        }
        for (index, &functor) in functors.iter().enumerate() {
            self.within(format_args!(".(functor {index})"), |it| it.value(functor, context));
        }
        match sequence {
            Some(it) if it.order.is_arbitrary() && !self.graph.types()[it.element].is_plain => {
                self.unordered.push_back((self.path.clone(), node, context));
            }
            Some(it) if it.is_map || it.order.is_arbitrary() => self.keyed(node, context),
            _ => self.indexed(elements, context),
        }
    }

    /// Lists elements by their indices, or by blocks.
    fn indexed(&mut self, mut elements: Nodes<'g>, context: Context<'g>) {
        let (number, folding) = (elements.number(), self.options.folding);
        let seed = match folding {
            _ if elements.len() <= BLOCK_LEN => None,
            Folding::Never => None,
            Folding::Except { folds_any_type: true, .. } => Some(number as u64),
            _ => digest::layout(self.graph, number),
        };
        let Some(seed) = seed else { return self.each(elements, 0, context) };
        for first in (0..elements.len()).step_by(BLOCK_LEN) {
            let (block, bytes) = elements.split(elements.len().min(BLOCK_LEN));
            let segment = format!("[{first}..{}]", first + block.len());
            let path = format!("{}{segment}", self.path.trim_start_matches('.'));
            let is_unfolded =
                matches!(folding, Folding::Except { unfolded, .. } if unfolded.contains(&path));
            match bytes.filter(|_| !is_unfolded).map(|bytes| xxh3_128_with_seed(bytes, seed)) {
                Some(digest) => self.within(format_args!("{segment}"), |it| {
                    it.note(
                        format_args!("digest {digest:032x}"),
                        Context { is_block: true, ..context },
                    )
                }),
                None => self.each(block, first, context),
            }
        }
    }

    fn each(&mut self, elements: Nodes<'g>, first: usize, context: Context<'g>) {
        for (index, element) in (first..).zip(elements) {
            self.within(format_args!("[{index}]"), |it| it.value(element, context));
        }
    }

    /// The elements of a map as they are, or those of an unordered container sorted by their content.
    fn in_fixed_order(&mut self, sequence: &Sequence, elements: Nodes<'g>) -> Vec<Keyed<'g>> {
        let mut items = Vec::new();
        for (index, element) in elements.enumerate() {
            let mut pair = element.fields().map(|it| it.2).filter(|_| sequence.is_map);
            let (key_node, mapped) = (pair.next().unwrap_or(element), pair.next());
            let key = leaf::of(key_node, &key_node.value()).map(|leaf| leaf.to_string());
            let paths = |id| self.labels.location(id).map(|(path, _)| xxh3_64(path.as_bytes()));
            let mut digest = |node| self.digests.of(self.graph, node, &paths);
            let digests = match &key {
                None if sequence.order.is_arbitrary() => (digest(key_node), digest(element)),
                _ => (key.as_ref().map_or(0, String::len) as u64, 0),
            };
            items.push(Keyed { index, element, key, mapped, digests });
        }
        if !sequence.order.is_arbitrary() {
            return items;
        }
        items.sort_by(|a, b| (a.digests, &a.key).cmp(&(b.digests, &b.key)));
        let is_tie = |(a, b): (&Keyed, &Keyed)| {
            a.key.is_none() && a.digests == b.digests && a.element.bytes() != b.element.bytes()
        };
        if items.iter().zip(items.iter().skip(1)).any(is_tie) {
            let partition =
                self.partition.get_or_insert_with(|| Partition::new(self.graph, self.roots));
            let ranks = partition.rank(&Vec::from_iter(items.iter().map(|it| it.element)));
            let ranks: HashMap<_, _> = items.iter().map(|it| it.index).zip(ranks).collect();
            items.sort_by_key(|it| (it.digests, it.key.is_none().then(|| ranks.get(&it.index))));
        }
        items
    }

    /// Lists a map by its keys, or an unordered container by the ranks of its elements.
    fn keyed(&mut self, node: Node<'g>, context: Context<'g>) {
        let Value::List { sequence: Some(sequence), elements, .. } = node.value() else { return };
        let (items, mut repeats) = (self.in_fixed_order(sequence, elements), 1);
        for (rank, Keyed { index, element, key, mapped, .. }) in items.iter().enumerate() {
            repeats = if rank > 0 && items[rank - 1].key == *key { repeats + 1 } else { 1 };
            let (segment, value) = match (key, mapped) {
                (Some(key), Some(mapped)) if repeats == 1 => (format!("[{key}]"), *mapped),
                (Some(key), Some(mapped)) => (format!("[{key}]#{repeats}"), *mapped),
                _ => (format!("[{rank}]"), *element),
            };
            self.labels.note_element(node, *index, &segment, key.is_some() && mapped.is_some());
            self.within(format_args!("{segment}"), |it| {
                // A value with nothing in it would not show that its key is there.
                if value.ty().min_size == 1 && matches!(&value.ty().def, Def::Record(_)) {
                    it.within(format_args!(".(key)"), |it| it.note("present", context));
                }
                it.value(value, context);
            });
        }
    }
}
