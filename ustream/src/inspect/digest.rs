//! Hashes of what values hold, which put the elements of an unordered container in an order that
//! depends neither on addresses nor on a standard library.

use super::{Graph, Location, Node, Target, Value};
use crate::format::schema::Def;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

/// Through how many pointers a digest looks.
const REACH: usize = 3;

pub fn mix(a: u64, b: u64) -> u64 {
    hash(&b.to_le_bytes(), a)
}

/// A hash of how a plain type is stored. `None` unless two values are equal exactly if their bytes are.
/// RunClass's logs hold digests that are seeded with it.
pub fn layout(graph: &Graph, number: usize) -> Option<u64> {
    let ty = Some(&graph.types()[number]).filter(|ty| ty.is_plain)?;
    let named = hash(ty.name.as_bytes(), ty.min_size as u64);
    match &ty.def {
        Def::Record(fields) => fields.iter().try_fold(named, |all, field| {
            field.is_compared.then_some(())?;
            Some(mix(hash(field.name.as_bytes(), all), layout(graph, field.ty)?))
        }),
        Def::Array { element, .. } => Some(mix(named, layout(graph, *element)?)),
        Def::Enum { enumerators, .. } => Some(
            enumerators.iter().fold(named, |all, it| mix(hash(it.0.as_bytes(), all), it.1 as u64)),
        ),
        _ => Some(named),
    }
}

#[derive(Default)]
pub struct Digests {
    /// By an entry's id and the reach that was left.
    contents: HashMap<(u32, usize), u64>,
}

/// The hash of the path to an id's target, if the walk has come to it.
type Paths<'p> = &'p dyn Fn(u32) -> Option<u64>;

impl Digests {
    pub fn of(&mut self, graph: &Graph, node: Node, paths: Paths) -> u64 {
        self.value(graph, node, REACH, paths)
    }

    fn value(&mut self, graph: &Graph, node: Node, reach: usize, paths: Paths) -> u64 {
        match node.value() {
            Value::Record => {
                let compared = node.fields().filter(|(_, field, _)| field.is_compared);
                let named = compared.map(|(key, _, node)| {
                    hash(key.as_bytes(), self.value(graph, node, reach, paths))
                });
                named.fold(0, u64::wrapping_add)
            }
            Value::List { sequence, elements, .. } => {
                let is_unordered = sequence.is_some_and(|it| it.order.is_arbitrary());
                let join = if is_unordered { u64::wrapping_add } else { mix };
                elements.fold(1, |all, node| join(all, self.value(graph, node, reach, paths)))
            }
            Value::Choice(_, Some((index, node))) => {
                mix(index as u64, self.value(graph, node, reach, paths))
            }
            Value::StandIn(node) => self.value(graph, node, reach, paths),
            Value::Pointer { target, .. } | Value::OutOfLine(target) => {
                self.target(graph, target, reach, paths)
            }
            Value::Span { target, count } => {
                mix(count as u64, self.target(graph, target, reach, paths))
            }
            _ => hash(node.bytes(), 0),
        }
    }

    fn target(&mut self, graph: &Graph, id: u32, reach: usize, paths: Paths) -> u64 {
        match (paths(id), graph.target(id)) {
            (Some(path), _) => path,
            (_, Some(Target::Entry(id, node))) if reach > 0 => {
                if let Some(&known) = self.contents.get(&(id, reach)) {
                    return known;
                }
                let content =
                    hash(node.ty().name.as_bytes(), self.value(graph, node, reach - 1, &|_| None));
                *self.contents.entry((id, reach)).or_insert(content)
            }
            (_, Some(Target::Location(Location::Literal { bytes, .. }))) => hash(bytes, 1),
            (_, Some(Target::Location(Location::Within { steps, .. }))) => hash(steps, 1),
            (_, found) => found.is_some().into(),
        }
    }
}
