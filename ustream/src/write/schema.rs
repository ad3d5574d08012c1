//! Numbers the types of a stream, and describes each one once, in schema frames.
//!
//! A thread keeps the frames of its recent streams. A stream that meets the same types in the same
//! order copies them, and describes nothing again.

use crate::error::error;
use crate::format::frame::{self, Tag};
use crate::format::schema::{Def, Field, MAX_DEPTH, MAX_TYPES, Order, Schema, Sequence};
use crate::format::wire::put_varint;
use metart::Result;
use metart::layout::{Adapted, Layout, LayoutKind, LiveArray, Member};
use metart::model::ContainerKind;

const UNNUMBERED: u32 = u32::MAX;

struct SchemaFrame {
    /// The types that the graph before it was the first to list.
    new_types: Vec<&'static Layout>,
    bytes: Vec<u8>,
    /// How many types the stream has with it.
    type_count: usize,
}

#[derive(Default)]
pub struct SchemaWriter {
    /// By a layout's index.
    numbers: Vec<u32>,
    frames: Vec<SchemaFrame>,
    /// The frames as a reader decodes them, which checks the format's limits.
    decoded: Schema,
}

impl SchemaWriter {
    /// Whether it was begun by a stream whose first graph had these types.
    #[inline]
    pub fn begins_with(&self, types: &[&'static Layout]) -> bool {
        self.frames.first().is_some_and(|frame| frame.new_types == types)
    }

    /// A type's number in the stream, once it is described.
    #[inline(always)]
    pub fn number(&self, layout: &Layout) -> usize {
        self.numbers.get(layout.index).map_or(UNNUMBERED, |&it| it) as usize
    }

    #[inline(always)]
    pub fn frame(&self, index: usize) -> &[u8] {
        &self.frames[index].bytes
    }

    /// Numbers a graph's types, in a stream that holds the first `sent` frames. Returns whether the
    /// next frame must follow the graph.
    #[inline(always)]
    pub fn describe(&mut self, types: &[&'static Layout], sent: usize) -> Result<bool> {
        let known = sent.checked_sub(1).map_or(0, |last| self.frames[last].type_count);
        let new = || types.iter().copied().filter(|layout| self.number(layout) >= known);
        if new().next().is_none() {
            return Ok(false);
        }
        if !self.frames.get(sent).is_some_and(|frame| frame.new_types.iter().copied().eq(new())) {
            self.add_frame(new().collect(), sent, known)?;
        }
        Ok(true)
    }

    /// Replaces whatever follows the first `sent` frames, which have `known` types.
    #[cold]
    fn add_frame(
        &mut self,
        new_types: Vec<&'static Layout>,
        sent: usize,
        known: usize,
    ) -> Result<()> {
        self.frames.truncate(sent);
        self.decoded.types.truncate(known);
        self.numbers.iter_mut().filter(|it| **it as usize >= known).for_each(|it| *it = UNNUMBERED);
        let (mut work, mut added) = (Vec::from_iter(new_types.iter().rev().copied()), Vec::new());
        while let Some(layout) = work.pop() {
            self.add_type(layout, &mut added, &mut work);
        }
        let mut payload = Vec::new();
        put_varint(&mut payload, added.len());
        added.iter().for_each(|layout| self.def(layout).write(layout.ty.name(), &mut payload));
        self.decoded.extend(&payload).map_err(|_| {
            error!(
                Refused,
                "cannot save a `{}`: a stream holds at most {MAX_TYPES} types, which hold one \
                 another by value at most {MAX_DEPTH} deep",
                new_types[0].ty
            )
        })?;
        let bytes = frame::encode(Tag::Schema, &payload);
        self.frames.push(SchemaFrame { new_types, bytes, type_count: known + added.len() });
        Ok(())
    }

    /// Numbers what a layout holds by value, then itself. The rest of its parts go to `work`.
    fn add_type(
        &mut self,
        layout: &'static Layout,
        added: &mut Vec<&'static Layout>,
        work: &mut Vec<&'static Layout>,
    ) {
        use LayoutKind::{Array, Choice, Record, Union};
        if self.number(layout) != UNNUMBERED as usize {
            return;
        }
        match layout.kind() {
            Record(_)
            | Array { .. }
            | Choice { .. }
            | Union(_)
            | LayoutKind::Adapted(Adapted::Choice(_)) => {
                layout.parts().into_iter().for_each(|part| self.add_type(part, added, work));
            }
            _ => work.extend(layout.parts()),
        }
        self.numbers.resize(self.numbers.len().max(layout.index + 1), UNNUMBERED);
        self.numbers[layout.index] = (self.decoded.types.len() + added.len()) as u32;
        added.push(layout);
    }

    fn def(&self, layout: &'static Layout) -> Def {
        let number = |layout: &Layout| self.number(layout);
        let field = |member: &Member| Field {
            owner: member.owner.0.name().to_owned(),
            name: member.name.clone(),
            ty: number(member.layout),
            is_public: member.is_public,
            is_compared: member.is_compared,
        };
        let sequence = |element, order| {
            let element = number(element);
            Def::Sequence(Sequence { element, order, is_map: false, functors: Vec::new() })
        };
        match layout.kind() {
            &LayoutKind::Number(scalar) => Def::Number(scalar),
            LayoutKind::Enum(def) => Def::Enum {
                underlying: def.underlying,
                enumerators: def.enumerators.iter().map(|it| (it.name.clone(), it.value)).collect(),
            },
            &LayoutKind::Duration { count, ratio } => Def::Duration { count, ratio },
            LayoutKind::Bytes(bytes) => Def::Bytes { len: layout.size, facts: bytes.facts.clone() },
            LayoutKind::Record(record) => Def::Record(record.stored().map(field).collect()),
            LayoutKind::Lock => Def::Record(Vec::new()),
            &LayoutKind::Array { element, len } => Def::Array { element: number(element), len },
            LayoutKind::Text { character, .. } => sequence(character, Order::Text),
            LayoutKind::Bits(_) => sequence(layout.parts()[0], Order::Positional),
            LayoutKind::BufferElements { element }
            | LayoutKind::LiveArray(LiveArray { element, .. })
                if element.ty.is_character() =>
            {
                sequence(element, Order::Text)
            }
            LayoutKind::BufferElements { element }
            | LayoutKind::LiveArray(LiveArray { element, .. }) => {
                sequence(element, Order::Positional)
            }
            LayoutKind::Container(it) => Def::Sequence(Sequence {
                element: number(it.element),
                order: match it.container.keys() {
                    None => Order::Positional,
                    Some(_) if it.container.is_hashed() => Order::Hashed,
                    Some(keys) if Layout::of(keys.key).reachable().has_pointers => Order::ByAddress,
                    Some(_) => Order::Sorted,
                },
                is_map: it.container.keys().is_some_and(|keys| keys.mapped.is_some()),
                functors: it.functors.iter().map(|functor| number(functor.1)).collect(),
            }),
            LayoutKind::Adapted(Adapted::Container(it)) => Def::Sequence(Sequence {
                element: number(it.elements.layout),
                order: match it.def.kind {
                    ContainerKind::String if it.elements.layout.ty.is_character() => Order::Text,
                    ContainerKind::String | ContainerKind::Sequence => Order::Positional,
                    _ if it.def.is_hashed => Order::Hashed,
                    _ if it.elements.own_keys_have_pointers() => Order::ByAddress,
                    _ => Order::Sorted,
                },
                is_map: it.def.kind == ContainerKind::Map,
                functors: it.state.iter().map(|state| number(state)).collect(),
            }),
            LayoutKind::Choice { .. }
            | LayoutKind::Union(_)
            | LayoutKind::Adapted(Adapted::Choice(_)) => {
                Def::Choice(layout.alternatives().iter().map(field).collect())
            }
            LayoutKind::Pointer(_)
            | LayoutKind::Shared { .. }
            | LayoutKind::Adapted(Adapted::Pointer(_))
            | LayoutKind::Iterator { .. }
            | LayoutKind::Opaque(_) => Def::Pointer,
            LayoutKind::View { .. } | LayoutKind::Buffer(_) => Def::Span,
            LayoutKind::Codec { stand_in, .. } => Def::StandIn(number(stand_in)),
        }
    }
}
