//! A stream's graphs, decoded by the stream's own schema.
//!
//! Invariant: a [`Graph`] has been checked from end to end, so reading its values cannot fail.

use crate::error::damaged;
use crate::format::frame;
use crate::format::reader::{Buffers, FrameReader};
use crate::format::schema::{Def, Field, Order, Schema, Sequence, StoredType};
use crate::format::tables::{Location, Parent, ROOT, Run, Tables, bad_id};
use crate::format::wire::{Cursor, FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE};
use foldhash::HashMap;
use metart::model::Scalar;
use metart::{Number, Result};
use std::path::Path;

/// Reads any stream, with no module.
pub struct Graphs<'a> {
    frames: FrameReader<'a>,
    buffers: Buffers,
    schema: Schema,
    /// By type: a name for each field that no other field of it has.
    keys: Vec<Vec<String>>,
}

impl<'a> Graphs<'a> {
    fn with(frames: FrameReader<'a>) -> Self {
        let (buffers, schema, keys) = Default::default();
        Graphs { frames, buffers, schema, keys }
    }

    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FrameReader::open(path.as_ref()).map(Graphs::with)
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Graphs::with(FrameReader::from_bytes(bytes))
    }

    /// `source` holds streams and nothing else.
    pub fn new(source: impl std::io::Read + 'a) -> Self {
        Graphs::with(FrameReader::new(source, false))
    }

    /// The next graph, or `None` at the stream's intact end.
    pub fn read(&mut self) -> Result<Option<Graph<'_>>> {
        let Some(frames) = self.frames.next(&mut self.buffers)? else { return Ok(None) };
        let (schema, keys) = (&mut self.schema, &mut self.keys);
        if frames.is_first {
            schema.types.clear();
            keys.clear();
        }
        let read = frame::check(
            frame::checksum(frames.previous_checksum, frames.payload),
            frames.checksum,
        )
        .and_then(|()| {
            frames.schema.map_or(Ok(()), |it| schema.extend(frame::checked_payload(it)?))
        })
        .and_then(|()| {
            keys.extend(schema.types[keys.len()..].iter().map(|ty| field_keys(schema, ty)));
            Graph::new(schema, keys, frames.payload)
        });
        read.map(Some).map_err(|error| self.frames.fail(error))
    }
}

/// Runs `action` on the one graph that this crate has just encoded.
pub fn with_graph<T>(bytes: &[u8], action: impl FnOnce(&Graph) -> Result<T>) -> Result<T> {
    action(&Graphs::from_bytes(bytes).read()?.expect("it was encoded with one graph"))
}

fn field_keys(schema: &Schema, ty: &StoredType) -> Vec<String> {
    let Def::Record(fields) = &ty.def else { return Vec::new() };
    let (mut uses, mut repeats) = <(HashMap<&str, usize>, HashMap<String, usize>)>::default();
    fields.iter().for_each(|field| *uses.entry(&field.name).or_default() += 1);
    let key = |field: &Field| {
        let key = match (field.name.as_str(), uses[field.name.as_str()]) {
            ("", _) if fields.len() > 1 => format!("({:.80})", schema[field.ty].name),
            (name, 1) => return name.to_owned(),
            (name, _) => format!("{}::{name}", field.owner),
        };
        let count = repeats.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { key } else { format!("{key}#{count}") }
    };
    fields.iter().map(key).collect()
}

#[derive(Clone, Copy)]
enum IdDef {
    Undefined,
    /// With its type's number and its position in the body.
    Entry(u32, usize),
    /// With its offset in the table of locations.
    Location(usize),
}

/// What an id stands for.
#[derive(Clone, Copy)]
pub enum Target<'g> {
    /// An object, a buffer's elements, or a container that was nested too deeply to be written inline.
    Entry(u32, Node<'g>),
    Location(Location<'g>),
}

/// One root, and all that it leads to.
pub struct Graph<'a> {
    schema: &'a Schema,
    keys: &'a [Vec<String>],
    pub(super) payload: &'a [u8],
    body: &'a [u8],
    locations: &'a [u8],
    types: Vec<usize>,
    ids: Vec<IdDef>,
}

impl<'a> Graph<'a> {
    fn new(schema: &'a Schema, keys: &'a [Vec<String>], payload: &'a [u8]) -> Result<Self> {
        let mut types = Vec::new();
        let tables = Tables::read(payload, schema.types.len(), &mut types)?;
        let mut ids = vec![IdDef::Undefined; tables.ids + 1];
        let mut define = |id: u32, id_def| match ids.get_mut(id as usize) {
            Some(free @ IdDef::Undefined) if id != 0 => {
                *free = id_def;
                Ok(())
            }
            _ => Err(bad_id()),
        };
        let (mut cursor, mut highest) = (Cursor(tables.body), 0);
        for run in [Ok(Run::ROOT)].into_iter().chain(tables.runs.clone()) {
            let run = run?;
            for id in run.ids() {
                define(id, IdDef::Entry(types[run.ty] as u32, tables.body.len() - cursor.0.len()))?;
                schema.skip(types[run.ty], &mut cursor, 0, &mut |id| highest = highest.max(id))?;
            }
        }
        tables.each_location(|id, offset, _| define(id, IdDef::Location(offset)))?;
        if !cursor.0.is_empty() {
            return Err(damaged("a graph has bytes to spare"));
        }
        if highest as usize > tables.ids || ids[1..].iter().any(|it| matches!(it, IdDef::Undefined))
        {
            return Err(bad_id());
        }
        let Tables { body, locations, .. } = tables;
        let graph = Graph { schema, keys, payload, body, locations, types, ids };
        let exists = |parent| match parent {
            Parent::Entry(id) => graph.entry(id).is_some(),
            Parent::Variable { ty, .. } => ty < graph.types.len(),
            Parent::Element { .. } => true,
        };
        tables.each_location(|_, _, location| match location {
            Location::Within { parent, .. } if !exists(parent) => Err(bad_id()),
            _ => Ok(()),
        })?;
        Ok(graph)
    }

    /// The types of the stream so far, by their numbers.
    pub fn types(&self) -> &'a [StoredType] {
        &self.schema.types
    }

    /// A name for each field of a record that no other field of it has.
    pub(super) fn keys(&self, number: usize) -> &'a [String] {
        &self.keys[number]
    }

    /// The number of the type at this position in the graph's own list.
    pub(super) fn listed_type(&self, position: usize) -> usize {
        self.types[position]
    }

    /// The highest id.
    pub fn ids(&self) -> u32 {
        self.ids.len() as u32 - 1
    }

    /// Whether each number that both streams have is the same type in both.
    pub(super) fn has_same_types(&self, other: &Graph) -> bool {
        self.types().iter().zip(other.types()).all(|(a, b)| a.name == b.name && a.def == b.def)
    }

    pub fn has_locations(&self) -> bool {
        !self.locations.is_empty()
    }

    pub fn root(&self) -> Node<'_> {
        self.entry(ROOT).expect("the root is the first entry")
    }

    pub fn entry(&self, id: u32) -> Option<Node<'_>> {
        match *self.ids.get(id as usize)? {
            IdDef::Entry(ty, position) => Some(Node { graph: self, number: ty as usize, position }),
            _ => None,
        }
    }

    /// Every entry, by its id.
    pub fn entries(&self) -> impl Iterator<Item = (u32, Node<'_>)> {
        (ROOT..=self.ids()).filter_map(|id| Some((id, self.entry(id)?)))
    }

    /// The position and the id of each entry, in the order of the body.
    pub(super) fn positions(&self) -> Vec<(usize, u32)> {
        let mut all: Vec<_> = self.entries().map(|(id, node)| (node.position, id)).collect();
        all.sort_unstable();
        all
    }

    /// `None` for the null id. A pointer to a base of an entry leads to that entry.
    pub fn target(&self, id: u32) -> Option<Target<'_>> {
        let id = match *self.ids.get(id as usize)? {
            IdDef::Location(offset) => {
                match Location::read(&mut Cursor(&self.locations[offset..])).ok()? {
                    Location::Within { parent: Parent::Entry(entry), steps: [], base: 0 } => entry,
                    location => return Some(Target::Location(location)),
                }
            }
            _ => id,
        };
        Some(Target::Entry(id, self.entry(id)?))
    }
}

/// A value in a graph.
#[derive(Clone, Copy)]
pub struct Node<'g> {
    graph: &'g Graph<'g>,
    /// Of its type.
    pub number: usize,
    /// In the graph's body.
    pub position: usize,
}

/// Values that follow one another.
#[derive(Clone)]
pub struct Nodes<'g> {
    next: Node<'g>,
    left: usize,
}

pub enum Value<'g> {
    /// Also the count of a duration.
    Number(Scalar, Number),
    Enumerator {
        value: i128,
        names: &'g [(String, i128)],
    },
    Bytes(&'g [u8]),
    /// A string, or an array of `char`, whose characters have `width` bytes.
    Text {
        width: usize,
        bytes: &'g [u8],
    },
    /// See [`Node::fields`].
    Record,
    /// An array has no `sequence`.
    List {
        sequence: Option<&'g Sequence>,
        functors: Vec<Node<'g>>,
        elements: Nodes<'g>,
    },
    /// An `optional`, a `variant` or a union, with the index of what it holds.
    Choice(&'g [Field], Option<(usize, Node<'g>)>),
    /// The two ids are the same, unless a `shared_ptr` is aliased.
    Pointer {
        owner: u32,
        target: u32,
    },
    Span {
        target: u32,
        count: usize,
    },
    /// The value is the entry with this id, or is refused.
    OutOfLine(u32),
    StandIn(Node<'g>),
}

impl<'g> Node<'g> {
    pub fn ty(self) -> &'g StoredType {
        &self.graph.schema[self.number]
    }

    fn cursor(self) -> Cursor<'g> {
        Cursor(&self.graph.body[self.position..])
    }

    fn at(self, number: usize, cursor: Cursor) -> Node<'g> {
        Node { number, position: self.graph.body.len() - cursor.0.len(), ..self }
    }

    /// The position after it.
    fn end(self) -> usize {
        if self.ty().is_plain {
            return self.position + self.ty().min_size;
        }
        let mut cursor = self.cursor();
        let _ = self.graph.schema.skip(self.number, &mut cursor, 0, &mut |_| {});
        self.at(0, cursor).position
    }

    pub fn bytes(self) -> &'g [u8] {
        &self.graph.body[self.position..self.end()]
    }

    /// A record's fields, each with a name that no other has. That of a wrapper's content is empty.
    pub fn fields(self) -> impl Iterator<Item = (&'g str, &'g Field, Node<'g>)> {
        let fields = if let Def::Record(fields) = &self.ty().def { &fields[..] } else { &[] };
        let mut last: Option<Node> = None;
        fields.iter().zip(self.graph.keys(self.number)).map(move |(field, key)| {
            let position = last.map_or(self.position, Node::end);
            (key.as_str(), field, *last.insert(Node { number: field.ty, position, ..self }))
        })
    }

    pub fn value(self) -> Value<'g> {
        self.read().expect("the graph has been checked")
    }

    fn read(self) -> Result<Value<'g>> {
        let mut cursor = self.cursor();
        let has_head = matches!(self.ty().def, Def::Sequence(_) | Def::Choice(_) | Def::StandIn(_));
        let head = if has_head { cursor.varint()? } else { INLINE };
        if head == OUT_OF_LINE {
            return cursor.id().map(Value::OutOfLine);
        }
        let mut number =
            |it: Scalar| cursor.bits(it.value_size()).map(|bits| Number::from_bits(it, bits));
        Ok(match &self.ty().def {
            &(Def::Number(scalar) | Def::Duration { count: scalar, .. }) => {
                Value::Number(scalar, number(scalar)?)
            }
            Def::Enum { underlying, enumerators } => Value::Enumerator {
                value: number(*underlying)?.to_integer().unwrap_or(-1),
                names: enumerators,
            },
            Def::Bytes { .. } => Value::Bytes(self.bytes()),
            Def::Record(_) => Value::Record,
            &Def::Array { element, .. }
                if self.graph.schema[element].def == Def::Number(Scalar::Char) =>
            {
                let len =
                    self.bytes().iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
                Value::Text { width: 1, bytes: &self.bytes()[..len] }
            }
            &Def::Array { element, len } => Value::List {
                sequence: None,
                functors: Vec::new(),
                elements: Nodes { next: self.at(element, cursor), left: len },
            },
            Def::Sequence(sequence) => self.sequence(sequence, head - INLINE, cursor)?,
            Def::Choice(alternatives) => {
                let chosen = head.checked_sub(FIRST_ALTERNATIVE);
                Value::Choice(
                    alternatives,
                    chosen.map(|it| (it, self.at(alternatives[it].ty, cursor))),
                )
            }
            Def::Pointer => {
                cursor.pointer().map(|(owner, target)| Value::Pointer { owner, target })?
            }
            Def::Span => cursor.span().map(|(target, count, _)| Value::Span { target, count })?,
            &Def::StandIn(stand_in) => Value::StandIn(self.at(stand_in, cursor)),
        })
    }

    fn sequence(
        self,
        sequence: &'g Sequence,
        count: usize,
        mut cursor: Cursor<'g>,
    ) -> Result<Value<'g>> {
        let StoredType { ref def, min_size: width, .. } = self.graph.schema[sequence.element];
        let is_character = matches!((def, width), (Def::Number(_), 1 | 2 | 4));
        if sequence.order == Order::Text && is_character && sequence.functors.is_empty() {
            return Ok(Value::Text { width, bytes: cursor.take(count * width)? });
        }
        if sequence.order == Order::Hashed {
            cursor.hash_settings()?;
        }
        let mut functors = Vec::new();
        for &functor in &sequence.functors {
            functors.push(self.at(functor, cursor));
            self.graph.schema.skip(functor, &mut cursor, 0, &mut |_| {})?;
        }
        let elements = Nodes { next: self.at(sequence.element, cursor), left: count };
        Ok(Value::List { sequence: Some(sequence), functors, elements })
    }
}

impl<'g> Nodes<'g> {
    /// The number of their type.
    pub fn number(&self) -> usize {
        self.next.number
    }

    /// Takes the first `count` values, with their bytes unless a pointer in those is set.
    pub(super) fn split(&mut self, count: usize) -> (Nodes<'g>, Option<&'g [u8]>) {
        let (first, mut cursor, mut has_id) = (self.next, self.next.cursor(), false);
        let _ = first
            .graph
            .schema
            .skip_many(first.number, count, &mut cursor, 0, &mut |id| has_id |= id != 0);
        (self.next, self.left) = (first.at(first.number, cursor), self.left - count);
        let bytes = &first.graph.body[first.position..self.next.position];
        (Nodes { next: first, left: count }, (!has_id).then_some(bytes))
    }
}

impl<'g> Iterator for Nodes<'g> {
    type Item = Node<'g>;

    fn next(&mut self) -> Option<Node<'g>> {
        self.left = self.left.checked_sub(1)?;
        let node = self.next;
        if self.left > 0 {
            self.next.position = node.end();
        }
        Some(node)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Nodes<'_> {}
