//! Lists a graph as paths and values, in an order that follows from its content alone.
//!
//! An object is named by the path of the first pointer to it, breadth first. Containers with no
//! order of their own wait until everything else has a name, and are then sorted.
//!
//! Invariant: two graphs have the same outline exactly if they are equal, ids and addresses aside.
//! The one exception is an unordered container of objects of equal content, linked so regularly that
//! `refine` cannot tell them apart although they are not interchangeable.

use super::digest::{self, Digests, is_unordered};
use super::labels::{Label, Labels, segment};
use super::refine::Partition;
use super::{Graph, Leaf, Location, Node, Nodes, Target, Value, leaf};
use crate::format::schema::{Def, Field, Sequence};
use crate::format::tables::ROOT;
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;
use std::fmt::Write;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// A longer row of plain values may be folded into blocks.
pub(crate) const FOLD_LEN: usize = BLOCK_LEN;
const BLOCK_LEN: usize = 4096;
/// In a snapshot, which has named roots, a longer text is folded too.
const FOLD_TEXT_LEN: usize = 16 << 10;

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

    /// The pointer at `path`, with this `id`, leads to the entry `to` or into it.
    fn link(&mut self, _path: &str, _context: Context<'g>, _id: u32, _to: u32) {}

    /// The place `id` has this path.
    fn location(&mut self, _id: u32, _path: &str) {}
}

impl<'g, F: FnMut(&str, Leaf, Context<'g>)> Visitor<'g> for F {
    fn leaf(&mut self, path: &str, leaf: Leaf, context: Context<'g>) {
        self(path, leaf, context);
    }
}

#[derive(Default)]
pub struct Options<'o> {
    /// Lists the fields with `compare = false` too.
    pub shows_all: bool,
    /// The paths of the blocks that are listed value by value. `None` for all.
    pub unfolded: Option<&'o HashSet<String>>,
    /// Folds rows that are not plain too. Blocks that differ may then still hold equal values.
    pub folds_any: bool,
    /// The entries to begin with, and their names. The default is the root, with an empty one.
    pub roots: &'o [(u32, &'o str)],
    /// Names for entries that a pointer may lead to.
    pub names: &'o [(u32, &'o str)],
}

/// An element of a keyed container: its digests, its key's text, its index, itself and what it maps to.
type Item<'g> = ((u64, u64), Option<String>, usize, Node<'g>, Option<Node<'g>>);

struct PathWalker<'g, 'o> {
    graph: &'g Graph<'g>,
    options: &'o Options<'o>,
    visitor: &'o mut dyn Visitor<'g>,
    path: String,
    names: Labels<'g>,
    given: HashMap<u32, &'o str>,
    digests: Digests,
    /// Made when digests first leave a tie.
    partition: Option<Partition>,
    roots: &'o [(u32, &'o str)],
    entries: VecDeque<(u32, Context<'g>)>,
    unordered: VecDeque<(String, Node<'g>, Context<'g>)>,
    /// Pointers to places, each with its id and a span's length, which wait for every name.
    inner: VecDeque<(String, u32, Option<usize>, Context<'g>)>,
}

pub fn walk_paths<'g>(graph: &'g Graph<'g>, options: &Options, visitor: &mut dyn Visitor<'g>) {
    let roots = if options.roots.is_empty() { &[(ROOT, "")] } else { options.roots };
    let mut walker = PathWalker {
        graph,
        options,
        visitor,
        path: String::new(),
        names: Labels::new(graph),
        given: options.names.iter().copied().collect(),
        digests: Digests::default(),
        partition: None,
        roots,
        entries: VecDeque::new(),
        unordered: VecDeque::new(),
        inner: VecDeque::new(),
    };
    for &(id, name) in roots {
        walker.path.replace_range(.., name);
        let context =
            Context { entry: id, label_len: name.len(), is_public: true, ..Context::default() };
        if walker.names.label(id).is_some() {
            walker.pointer(id, None, context);
        } else {
            walker.enter(id, Label::given(name), context);
        }
    }
    walker.drain();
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
                self.path.replace_range(.., self.names.label(id).unwrap_or_default());
                let context = Context { entry: id, label_len: self.path.len(), ..context };
                self.graph.entry(id).into_iter().for_each(|node| self.value(node, context));
            } else if let Some((path, node, context)) = self.unordered.pop_front() {
                self.path = path;
                if let Value::List { sequence: Some(sequence), elements, .. } = node.value() {
                    self.keyed(node, sequence, elements, context);
                }
            } else if let Some((path, id, count, context)) = self.inner.pop_front() {
                self.path = path;
                self.inner_pointer(id, count, context);
            } else {
                return;
            }
        }
    }

    /// Names an entry, and tells its class if it has one.
    fn enter(&mut self, id: u32, label: Label, context: Context<'g>) {
        let class = self.graph.entry(id).filter(|it| matches!(it.ty().def, Def::Record(_)));
        if let Some(node) = class.filter(|it| !it.ty().name.starts_with("std::")) {
            self.note(&node.ty().name, context);
        }
        self.names.set_label(id, label);
        self.entries.push_back((id, context));
    }

    /// Whether a leaf of this value could be taken for that of a pointer or a choice that holds it.
    fn needs_own_path(node: Node) -> bool {
        matches!(node.ty().def, Def::Pointer | Def::Choice(_) | Def::Span | Def::StandIn(_))
            || node
                .fields()
                .next()
                .is_some_and(|(key, _, inner)| key.is_empty() && Self::needs_own_path(inner))
    }

    fn pointer(&mut self, id: u32, count: Option<usize>, context: Context<'g>) {
        match self.graph.target(id) {
            None => self.note("nullptr", context),
            Some(Target::Entry(entry, node)) => {
                self.visitor.link(&self.path, context, id, entry);
                if let (None, Some(&name)) = (self.names.label(entry), self.given.get(&entry)) {
                    let path = std::mem::replace(&mut self.path, name.to_owned());
                    self.enter(entry, Label::given(name), context);
                    self.path = path;
                }
                match self.names.label(entry) {
                    Some(label) => self.note(Labels::reference(label), context),
                    None => {
                        let suffix = if Self::needs_own_path(node) { ".value" } else { "" };
                        self.within(format_args!("{suffix}"), |it| {
                            let label = it.names.shortened(context.entry, &it.path);
                            it.enter(entry, label, context);
                        });
                    }
                }
            }
            Some(Target::Location(Location::Nothing | Location::Capacity { .. })) => {
                self.note(if count.is_some() { "nullptr" } else { "expired" }, context)
            }
            Some(Target::Location(Location::StaticTarget(name))) => {
                self.note(format_args!("::{name}"), context)
            }
            Some(Target::Location(Location::Function(name))) => {
                self.note(format_args!("&{name}"), context)
            }
            Some(Target::Location(Location::Literal { width, bytes })) => {
                let len =
                    count.map_or(bytes.len(), |count| count.saturating_mul(width).min(bytes.len()));
                self.note(leaf::quoted(width, &bytes[..len]), context);
            }
            Some(Target::Location(Location::Refused(cause))) => {
                self.emit(Leaf::Unknown(cause.into()), context)
            }
            Some(Target::Location(Location::Within { .. })) => {
                self.inner.push_back((self.path.clone(), id, count, context))
            }
        }
    }

    fn inner_pointer(&mut self, id: u32, count: Option<usize>, context: Context<'g>) {
        if let Some(parent) = self.names.unreached_parent(id) {
            self.within(format_args!(".(holder)"), |it| it.pointer(parent, None, context));
            return self.inner.push_back((self.path.clone(), id, count, context));
        }
        let (path, entry) = self
            .names
            .location(id)
            .unwrap_or_else(|| ("(something that is not compared)".into(), None));
        self.visitor.location(id, path.trim_start_matches('.'));
        entry.into_iter().for_each(|entry| self.visitor.link(&self.path, context, id, entry));
        let length = count.map(|count| format!(", {count} long")).unwrap_or_default();
        self.note(Labels::reference(&path) + &length, context);
    }

    fn value(&mut self, node: Node<'g>, mut context: Context<'g>) {
        let value = node.value();
        context.position = node.position;
        self.names.pass(node, &self.path, context.entry);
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
        context.is_public &= !node.ty().name.ends_with(['*', '&']);
        match value {
            Value::Record => {
                for (key, field, node) in
                    node.fields().filter(|it| it.1.is_compared || self.options.shows_all)
                {
                    let named = Some(field)
                        .filter(|it| !it.owner.starts_with("std::") && !it.name.is_empty());
                    let context = Context {
                        field: named.or(context.field),
                        is_public: context.is_public && field.is_public,
                        ..context
                    };
                    let len = self.path.len();
                    self.path.extend(segment(key, node.ty()));
                    self.value(node, context);
                    self.path.truncate(len);
                }
            }
            Value::List { sequence, functors, elements } => {
                self.list(node, sequence, &functors, elements, context)
            }
            Value::Choice(alternatives, None) => {
                self.note(if alternatives.len() == 1 { "nullopt" } else { "nothing" }, context)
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
                    let suffix = if Self::needs_own_path(inner) { ".value" } else { "" };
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

    fn list(
        &mut self,
        node: Node<'g>,
        sequence: Option<&'g Sequence>,
        functors: &[Node<'g>],
        elements: Nodes<'g>,
        context: Context<'g>,
    ) {
        if sequence.is_some() {
            self.within(format_args!(".size()"), |it| it.note(elements.len(), context));
        }
        for (index, &functor) in functors.iter().enumerate() {
            self.within(format_args!(".(functor {index})"), |it| it.value(functor, context));
        }
        match sequence {
            Some(it) if is_unordered(it.order) && !self.graph.types()[it.element].is_plain => {
                self.unordered.push_back((self.path.clone(), node, context));
            }
            Some(it) if it.is_map || is_unordered(it.order) => {
                self.keyed(node, it, elements, context)
            }
            _ => self.indexed(elements, context),
        }
    }

    fn indexed(&mut self, mut elements: Nodes<'g>, context: Context<'g>) {
        let folding = self.options.unfolded.filter(|_| elements.len() > FOLD_LEN);
        let layout = |number| match self.options.folds_any && !self.graph.has_locations() {
            true => Some(digest::structure(self.graph, number)),
            false => digest::layout(self.graph, number),
        };
        let Some((unfolded, layout)) =
            folding.and_then(|it| Some((it, layout(elements.number())?)))
        else {
            return self.each(elements, 0, context);
        };
        let mut first = 0;
        while elements.len() > 0 {
            let (block, bytes) = elements.split(elements.len().min(BLOCK_LEN));
            let (end, mut is_folded) = (first + block.len(), false);
            self.within(format_args!("[{first}..{end}]"), |it| {
                let path = it.path.trim_start_matches('.');
                let Some(bytes) = bytes.filter(|_| !unfolded.contains(path)) else { return };
                let digest = xxh3_128_with_seed(bytes, layout);
                it.note(
                    format_args!("digest {digest:032x}"),
                    Context { is_block: true, ..context },
                );
                is_folded = true;
            });
            if !is_folded {
                self.each(block, first, context);
            }
            first = end;
        }
    }

    fn each(&mut self, elements: Nodes<'g>, first: usize, context: Context<'g>) {
        for (index, element) in (first..).zip(elements) {
            self.within(format_args!("[{index}]"), |it| it.value(element, context));
        }
    }

    /// Lists a map by its keys, or an unordered container in a fixed order.
    fn keyed(
        &mut self,
        node: Node<'g>,
        sequence: &Sequence,
        elements: Nodes<'g>,
        context: Context<'g>,
    ) {
        let mut items = Vec::new();
        for (index, element) in elements.enumerate() {
            let mut pair = element.fields().map(|it| it.2).filter(|_| sequence.is_map);
            let (key, mapped) = (pair.next().unwrap_or(element), pair.next());
            let text = leaf::of(key, &key.value()).map(|leaf| leaf.to_string());
            let paths = |id| self.names.location(id).map(|(path, _)| xxh3_64(path.as_bytes()));
            let order = match &text {
                _ if !is_unordered(sequence.order) => (0, 0),
                Some(text) => (text.len() as u64, 0),
                None => (
                    self.digests.of(self.graph, key, &paths),
                    self.digests.of(self.graph, element, &paths),
                ),
            };
            items.push((order, text, index, element, mapped));
        }
        if is_unordered(sequence.order) {
            items.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
            let is_tie =
                |(a, b): (&Item, &Item)| a.1.is_none() && a.0 == b.0 && a.3.bytes() != b.3.bytes();
            if items.iter().zip(items.iter().skip(1)).any(is_tie) {
                let partition =
                    self.partition.get_or_insert_with(|| Partition::new(self.graph, self.roots));
                let ranks = partition.rank(&items.iter().map(|it| it.3).collect::<Vec<_>>());
                let ranks: HashMap<_, _> = items.iter().map(|it| it.2).zip(ranks).collect();
                items.sort_by_key(|it| (it.0, it.1.is_none().then(|| ranks.get(&it.2))));
            }
        }
        let mut repeats = 1;
        for (rank, (_, text, index, element, mapped)) in items.iter().enumerate() {
            repeats = if rank > 0 && items[rank - 1].1 == *text { repeats + 1 } else { 1 };
            let (segment, value) = match (text, mapped) {
                (Some(key), Some(mapped)) if repeats == 1 => (format!("[{key}]"), *mapped),
                (Some(key), Some(mapped)) => (format!("[{key}]#{repeats}"), *mapped),
                _ => (format!("[{rank}]"), *element),
            };
            self.names.pass_element(node, *index, &segment, text.is_some() && mapped.is_some());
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
