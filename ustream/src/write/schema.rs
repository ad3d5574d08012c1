//! Numbers the types of a stream, and describes each one once.
//!
//! A thread keeps the catalogs of its recent streams. A stream that meets the same types in the
//! same order copies their schema frames, and describes nothing again.

use crate::error::error;
use crate::format::frame::{self, Tag};
use crate::format::schema::{Def, Field, MAX_DEPTH, MAX_TYPES, Order, Schema, Sequence};
use crate::format::tables::{self, RootOnlyTables};
use crate::format::wire::put_varint;
use foldhash::HashMap;
use metart::Result;
use metart::layout::{Layout, LayoutKind, Member};

/// One schema frame.
struct Batch {
    /// The types of the graph that it followed, less those that were described before.
    asked: Vec<&'static Layout>,
    frame: Vec<u8>,
    /// How many types there are with it.
    end: usize,
}

#[derive(Default)]
pub struct SchemaWriter {
    /// By a layout's index.
    numbers: HashMap<usize, usize>,
    batches: Vec<Batch>,
    /// By a layout's index, for the types that a graph has had alone: the number, and the tables of
    /// such a graph.
    lone: Vec<Option<(usize, RootOnlyTables)>>,
    /// What a reader makes of the frames, which proves that it can.
    schema: Schema,
}

impl SchemaWriter {
    /// Whether a stream whose first graph has these types began this catalog.
    #[inline]
    pub fn begins_with(&self, types: &[&'static Layout]) -> bool {
        self.batches.first().is_some_and(|batch| batch.asked == types)
    }

    /// Fills `numbers` for a graph's types, in a stream that holds the first `sent` frames. Returns
    /// the frame that must follow the graph, which is empty if there is none.
    #[inline]
    pub fn describe(
        &mut self,
        types: &[&'static Layout],
        sent: usize,
        numbers: &mut Vec<usize>,
    ) -> Result<&[u8]> {
        let known = sent.checked_sub(1).map_or(0, |last| self.batches[last].end);
        numbers.clear();
        numbers.extend(
            types.iter().map(|layout| self.numbers.get(&layout.index).map_or(usize::MAX, |&it| it)),
        );
        if numbers.iter().all(|&number| number < known) {
            return Ok(&[]);
        }
        let new = || types.iter().zip(&*numbers).filter(|it| *it.1 >= known).map(|it| *it.0);
        if !self.batches.get(sent).is_some_and(|batch| batch.asked.iter().copied().eq(new())) {
            self.add_batch(new().collect(), sent, known)?;
            numbers
                .iter_mut()
                .zip(types)
                .for_each(|(number, layout)| *number = self.numbers[&layout.index]);
        }
        Ok(&self.batches[sent].frame)
    }

    /// Like [`SchemaWriter::describe`] for a graph that is nothing but its root. With no frame sent, the
    /// catalog is new or [`SchemaWriter::begins_with`] this type.
    #[inline(always)]
    pub fn describe_one(
        &mut self,
        layout: &'static Layout,
        sent: usize,
    ) -> Result<(RootOnlyTables, &[u8])> {
        match self.lone.get(layout.index) {
            Some(&Some((_, tables))) if sent == 0 => Ok((tables, &self.batches[0].frame)),
            Some(&Some((number, tables))) if number < self.batches[sent - 1].end => {
                Ok((tables, &[]))
            }
            _ => self.describe_other(layout, sent),
        }
    }

    #[inline(never)]
    fn describe_other(
        &mut self,
        layout: &'static Layout,
        sent: usize,
    ) -> Result<(RootOnlyTables, &[u8])> {
        let mut numbers = Vec::new();
        let is_new = !self.describe(&[layout], sent, &mut numbers)?.is_empty();
        let tables = tables::root_only(numbers[0]);
        self.lone.resize(self.lone.len().max(layout.index + 1), None);
        self.lone[layout.index] = Some((numbers[0], tables));
        Ok((tables, if is_new { &self.batches[sent].frame } else { &[] }))
    }

    #[cold]
    fn add_batch(&mut self, asked: Vec<&'static Layout>, sent: usize, known: usize) -> Result<()> {
        self.lone.clear();
        self.batches.truncate(sent);
        self.schema.types.truncate(known);
        self.numbers.retain(|_, number| *number < known);
        let (mut work, mut new) = (asked.clone(), Vec::new());
        work.reverse();
        while let Some(layout) = work.pop() {
            self.number(layout, &mut new, &mut work);
        }
        let mut payload = Vec::new();
        put_varint(&mut payload, new.len());
        new.iter().for_each(|layout| self.def(layout).write(layout.ty.name(), &mut payload));
        if self.schema.extend(&payload).is_err() {
            self.numbers.retain(|_, number| *number < known);
            return Err(error!(
                Refused,
                "cannot save a `{}`: a stream holds at most {MAX_TYPES} types, which hold one \
                 another by value at most {MAX_DEPTH} deep",
                asked[0].ty
            ));
        }
        self.batches.push(Batch {
            asked,
            frame: frame::sealed(Tag::Schema, &payload),
            end: self.numbers.len(),
        });
        Ok(())
    }

    /// Numbers what a layout holds by value, then itself. The rest of its parts go to `work`.
    fn number(
        &mut self,
        layout: &'static Layout,
        new: &mut Vec<&'static Layout>,
        work: &mut Vec<&'static Layout>,
    ) {
        if self.numbers.contains_key(&layout.index) {
            return;
        }
        match layout.kind() {
            LayoutKind::Record(_)
            | LayoutKind::Array { .. }
            | LayoutKind::Choice { .. }
            | LayoutKind::Union(_) => {
                layout.parts().into_iter().for_each(|part| self.number(part, new, work));
            }
            _ => work.extend(layout.parts()),
        }
        self.numbers.insert(layout.index, self.numbers.len());
        new.push(layout);
    }

    fn def(&self, layout: &'static Layout) -> Def {
        let number = |layout: &Layout| self.numbers[&layout.index];
        let field = |member: &Member| Field {
            owner: member.owner.0.name().to_owned(),
            name: member.name.clone(),
            ty: number(member.layout),
            is_public: member.is_public,
            is_compared: member.is_compared,
        };
        let sequence = |element, order| {
            Def::Sequence(Sequence {
                element: number(element),
                order,
                is_map: false,
                functors: Vec::new(),
            })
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
            LayoutKind::BufferElements { element } if element.ty.is_character() => {
                sequence(element, Order::Text)
            }
            LayoutKind::BufferElements { element } => sequence(element, Order::Positional),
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
            LayoutKind::Choice { alternatives, .. } => Def::Choice(
                alternatives.iter().map(|it| field(&Member::part(layout.ty, "", 0, it))).collect(),
            ),
            LayoutKind::Union(union) => Def::Choice(union.members.iter().map(field).collect()),
            LayoutKind::Pointer(_)
            | LayoutKind::Shared { .. }
            | LayoutKind::Iterator { .. }
            | LayoutKind::Opaque(_) => Def::Pointer,
            LayoutKind::View { .. } | LayoutKind::Buffer(_) => Def::Span,
            LayoutKind::Codec { stand_in, .. } => Def::StandIn(number(stand_in)),
        }
    }
}
