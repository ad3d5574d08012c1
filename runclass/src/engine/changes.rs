//! What a statement has changed, in all that the variables lead to.
//!
//! It walks values as the inspector shows them, and keeps a hash of each for the next comparison.

use super::inspect::Node;
use foldhash::HashMap;
use metart::print::{Child, Style, Trust};
use metart::{Arg, Form, Number, container};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::ops::Range;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// How much is compared. An array of numbers counts by its bytes alone.
const MAX_VALUES: usize = 2_000_000;
const MAX_NUMBER_BYTES: usize = 256 << 20;

/// The object whose parts are the variables.
const VARIABLES: usize = 0;

/// An address, and the hash of a type's name.
type Identity = (usize, u64);

#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    objects: Vec<Object>,
    parts: Vec<Part>,
    indices: HashMap<Identity, usize>,
    pub is_cut: bool,
}

/// Anything that has parts: a class's object, an array or a container.
#[derive(Default, Serialize, Deserialize)]
struct Object {
    parts: Range<usize>,
    /// The elements of an array of numbers, which has no `parts`.
    #[serde(with = "serde_bytes")]
    numbers: Vec<u8>,
    changed_elements: Vec<usize>,
    /// Of its length, or of its text if it cannot be opened.
    hash: u64,
    is_changed: bool,
}

/// A field or an element.
#[derive(Serialize, Deserialize)]
struct Part {
    label: u64,
    value: u64,
    /// The object that it is or points to.
    inner: Option<usize>,
    is_changed: bool,
}

fn identity(object: Arg) -> Identity {
    (object.address().addr(), xxh3_64(object.ty().name().as_bytes()))
}

fn mix(hash: u64, number: u128) -> u64 {
    xxh3_64_with_seed(&number.to_le_bytes(), hash)
}

fn has_parts(value: Arg) -> bool {
    value.shape().is_place()
        && value.number().is_none()
        && value.loaded().form() != Form::Pointer
        && !container::is_text(value.shape())
}

/// Of a value that has no parts, or of whose parts nothing is known.
fn hash_of(node: &Node) -> u64 {
    let (value, _) = node.content();
    match value.number() {
        Some(Number::Integer(integer)) => mix(0, integer as u128),
        Some(Number::Float(real)) => mix(0, real.to_bits().into()),
        Some(Number::Huge(bits) | Number::Extended(bits)) => mix(1, bits),
        None if node.child.trust == Trust::Inactive => 0,
        // `value_of` hashes the address.
        None if value.loaded().form() == Form::Pointer && !container::is_text(value.shape()) => 0,
        None => {
            let style = Style {
                text: usize::MAX,
                follows_pointers: false,
                follows_text: true,
                ..Style::default()
            };
            xxh3_64(value.print_with(node.permit, style).as_bytes())
        }
    }
}

struct Walk<'a, 'e> {
    earlier: &'e Changes,
    now: Changes,
    /// Objects to visit, each with its index in `now` and in `earlier`.
    waiting: VecDeque<(Node<'a>, usize, Option<usize>)>,
    number_bytes: usize,
}

impl Changes {
    /// For variables that could not be read.
    pub fn unknown() -> Changes {
        Changes { is_cut: true, ..Changes::default() }
    }

    /// Compares `variables` with what they were when this was made.
    pub fn next(&self, variables: Vec<Node>) -> Changes {
        let now = Changes { objects: vec![Object::default()], ..Changes::default() };
        let mut walk = Walk { earlier: self, now, waiting: VecDeque::new(), number_bytes: 0 };
        walk.add_parts(VARIABLES, self.objects.first(), variables);
        while let Some((node, index, earlier)) = walk.waiting.pop_front() {
            walk.visit(&node, index, earlier.map(|it| &self.objects[it]));
        }
        // With nothing to compare with, nothing is known to have changed.
        if self.objects.is_empty() {
            walk.now.clear();
        }
        walk.now
    }

    /// Makes it say that nothing has changed.
    pub fn clear(&mut self) {
        self.parts.iter_mut().for_each(|part| part.is_changed = false);
        for object in &mut self.objects {
            (object.is_changed, object.changed_elements) = (false, Vec::new());
        }
    }

    /// Which of the variables have changed, by their position.
    pub fn of_variables(&self) -> impl Fn(usize) -> bool {
        self.of_parts((!self.objects.is_empty()).then_some(VARIABLES), Vec::new())
    }

    /// Which children of `object` have changed, by their position. A path back through `object`, or
    /// through those `above` it, does not count: else a parent pointer would mark everything.
    pub fn of_children(&self, object: Arg, above: &[Arg]) -> impl Fn(usize) -> bool {
        let avoided = above.iter().chain([&object]).filter_map(|&it| self.index_of(it));
        self.of_parts(self.index_of(object), avoided.collect())
    }

    pub fn is_within(&self, object: Arg) -> bool {
        self.index_of(object).is_some_and(|index| self.reaching_changes(&[])[index])
    }

    fn index_of(&self, object: Arg) -> Option<usize> {
        has_parts(object).then(|| self.indices.get(&identity(object)).copied())?
    }

    fn of_parts(&self, index: Option<usize>, avoided: Vec<usize>) -> impl Fn(usize) -> bool {
        let reaches_change = self.reaching_changes(&avoided);
        move |position| {
            let Some(object) = index.map(|it| &self.objects[it]) else { return false };
            match self.parts[object.parts.clone()].get(position) {
                Some(part) => part.is_changed || part.inner.is_some_and(|it| reaches_change[it]),
                None => object.changed_elements.binary_search(&position).is_ok(),
            }
        }
    }

    /// For each object, whether it has changed or reaches_change to one that has.
    fn reaching_changes(&self, avoided: &[usize]) -> Vec<bool> {
        let open = || self.objects.iter().zip(0..).filter(|(_, index)| !avoided.contains(index));
        let mut found: Vec<usize> = open().filter(|it| it.0.is_changed).map(|it| it.1).collect();
        let edges = open().flat_map(|(object, outer)| {
            self.parts[object.parts.clone()].iter().filter_map(move |it| Some((it.inner?, outer)))
        });
        let mut edges: Vec<(usize, usize)> = edges.collect();
        edges.sort_unstable();
        let mut reaches_change = vec![false; self.objects.len()];
        while let Some(inner) = found.pop() {
            if !std::mem::replace(&mut reaches_change[inner], true) {
                let from = &edges[edges.partition_point(|edge| edge.0 < inner)..];
                found.extend(from.iter().take_while(|edge| edge.0 == inner).map(|edge| edge.1));
            }
        }
        reaches_change
    }
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, node: &Node<'a>, index: usize, earlier: Option<&Object>) {
        let (value, _) = node.content();
        let hash = match node.parts(0..self.part_limit(value)) {
            None => hash_of(node),
            Some(found) if found.listed.len() == found.total => {
                let unnamed = |child: Child<'a>| Node::unnamed(node.permit, child);
                self.add_parts(index, earlier, found.listed.into_iter().map(unnamed).collect());
                found.total as u64
            }
            Some(found) => {
                let bytes = container::contiguous(value).and_then(|_| node.permit.bytes(value));
                let bytes = bytes.unwrap_or_default();
                if is_number_array(value) && self.number_bytes + bytes.len() <= MAX_NUMBER_BYTES {
                    self.add_numbers(index, earlier, bytes, bytes.len() / found.total);
                } else {
                    let unnamed = |child: Child<'a>| Node::unnamed(node.permit, child);
                    self.add_parts(index, earlier, found.listed.into_iter().map(unnamed).collect());
                    self.now.is_cut = true;
                }
                xxh3_64_with_seed(bytes, found.total as u64)
            }
        };
        let object = &mut self.now.objects[index];
        object.hash = hash;
        object.is_changed |= earlier.map_or(!self.earlier.is_cut, |it| it.hash != hash);
    }

    /// How many of a value's parts to walk. One container never uses up the whole limit.
    fn part_limit(&self, value: Arg) -> usize {
        let left = MAX_VALUES.saturating_sub(self.now.parts.len());
        if is_number_array(value) { 0 } else { left - left / 4 }
    }

    fn add_numbers(&mut self, index: usize, earlier: Option<&Object>, bytes: &[u8], width: usize) {
        self.number_bytes += bytes.len();
        let object = &mut self.now.objects[index];
        let before = earlier.map_or(&[][..], |it| &it.numbers);
        if before != bytes {
            let mut before = before.chunks(width.max(1));
            let elements = bytes.chunks(width.max(1)).zip(0..);
            object.changed_elements =
                elements.filter(|it| before.next() != Some(it.0)).map(|it| it.1).collect();
        }
        object.numbers = bytes.to_vec();
    }

    fn add_parts(&mut self, index: usize, earlier: Option<&Object>, nodes: Vec<Node<'a>>) {
        let before = earlier.map_or(&[][..], |it| &self.earlier.parts[it.parts.clone()]);
        let mut by_label: Option<HashMap<u64, &Part>> = None;
        let first = self.now.parts.len();
        for (position, node) in nodes.into_iter().enumerate() {
            let label = xxh3_64(node.child.label.as_bytes());
            // A map's elements and the variables move up when one goes.
            let was = before.get(position).filter(|it| it.label == label).or_else(|| {
                let all = || before.iter().map(|it| (it.label, it)).collect();
                by_label.get_or_insert_with(all).get(&label).copied()
            });
            let (value, inner) = self.value_of(node, was, index == VARIABLES);
            // What lay past the limit before may have been there all along.
            let is_changed =
                was.map_or(index == VARIABLES || !self.earlier.is_cut, |it| it.value != value);
            self.now.objects[index].is_changed |= is_changed;
            self.now.parts.push(Part { label, value, inner, is_changed });
        }
        self.now.objects[index].parts = first..self.now.parts.len();
    }

    /// A part's hash, and the object that it is or points to.
    fn value_of(
        &mut self,
        node: Node<'a>,
        was: Option<&Part>,
        is_variable: bool,
    ) -> (u64, Option<usize>) {
        let (own, (content, is_indirect)) = (node.child.value.loaded(), node.content());
        // An element's address is left out, since it has not changed when its vector reallocates.
        let address = match own.form() {
            Form::Pointer => Some(own.address()),
            _ if node.target().is_some() || is_variable && has_parts(content) => {
                Some(content.address())
            }
            _ => None,
        };
        let location = mix(is_indirect.into(), address.map_or(0, |it| it.addr() as u128));
        if !has_parts(content) {
            return (mix(location, hash_of(&node).into()), None);
        }
        let (key, next) = (identity(content), self.now.objects.len());
        let inner = *self.now.indices.entry(key).or_insert(next);
        if inner == next {
            let earlier = match address {
                Some(_) => self.earlier.indices.get(&key).copied(),
                None => was.and_then(|it| it.inner),
            };
            self.now.objects.push(Object::default());
            self.waiting.push_back((node, inner, earlier));
        }
        (location, Some(inner))
    }
}

/// Whether it holds numbers side by side.
fn is_number_array(value: Arg) -> bool {
    container::contiguous(value).is_some_and(|it| it.element.ty.storage_scalar().is_some())
}
