//! The tables at the end of a graph, which tell what each id stands for.
//!
//! An id is an *entry*, whose value is in the graph's body, or a *location*, which says where else a
//! pointer leads: into an entry, to a static variable, a function and so on.

use super::wire::{Cursor, MAX_ID, put_blob, put_varint};
use crate::error::damaged;
use metart::Result;

pub const ROOT: u32 = 1;

/// The value that a location lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parent<'a> {
    Entry(u32),
    /// An element of the sequence whose head is at this position of the body, or its end.
    Element {
        position: usize,
        index: usize,
    },
    /// A static variable, with its type's position in the graph's list of types.
    Variable {
        name: &'a str,
        ty: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location<'a> {
    /// What an expired `weak_ptr` or an empty view leads to.
    Nothing,
    /// `steps` are varints, each the index of a field, an element or an alternative. If the value that
    /// they lead to has the pointer's type as a base more than once, `base` tells which is meant.
    Within {
        parent: Parent<'a>,
        steps: &'a [u8],
        base: usize,
    },
    Function(&'a str),
    /// Characters of `width` bytes, less the zero that ends them.
    Literal {
        width: usize,
        bytes: &'a [u8],
    },
    /// A value that cannot be saved, with the cause. It occurs only in the bytes that are encoded for
    /// an error message or a snapshot, never in a stream.
    Refused(&'a str),
    /// What the const static pointer with this name leads to.
    StaticTarget(&'a str),
    /// No pointer leads here. It gives the capacity of the sequence whose head is at this position.
    Capacity {
        position: usize,
        capacity: usize,
    },
}

impl<'a> Location<'a> {
    pub fn write(&self, id: u32, bytes: &mut Vec<u8>) {
        use Location::*;
        let mut put = |code: u8, numbers: &[usize], blob: Option<&[u8]>| {
            put_varint(bytes, id as usize);
            bytes.push(code);
            numbers.iter().for_each(|&number| put_varint(bytes, number));
            blob.into_iter().for_each(|blob| put_blob(bytes, blob));
        };
        match *self {
            Nothing => put(0, &[], None),
            Within { parent: Parent::Entry(id), .. } => put(1, &[id as usize], None),
            Within { parent: Parent::Element { position, index }, .. } => {
                put(2, &[position, index], None)
            }
            Within { parent: Parent::Variable { name, ty }, .. } => {
                put(3, &[], Some(name.as_bytes()));
                put_varint(bytes, ty);
            }
            Function(name) => put(4, &[], Some(name.as_bytes())),
            Literal { width, bytes } => put(5, &[width], Some(bytes)),
            Refused(cause) => put(6, &[], Some(cause.as_bytes())),
            StaticTarget(name) => put(7, &[], Some(name.as_bytes())),
            Capacity { position, capacity } => put(8, &[position, capacity], None),
        }
        if let Within { steps, base, .. } = *self {
            put_blob(bytes, steps);
            put_varint(bytes, base);
        }
    }

    /// Reads what follows a location's id.
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Location<'a>> {
        let within = |parent, cursor: &mut Cursor<'a>| {
            Ok(Location::Within { parent, steps: cursor.blob()?, base: cursor.varint()? })
        };
        match cursor.byte()? {
            0 => Ok(Location::Nothing),
            1 => within(Parent::Entry(read_id(cursor)?), cursor),
            2 => within(
                Parent::Element { position: cursor.varint()?, index: cursor.varint()? },
                cursor,
            ),
            3 => within(Parent::Variable { name: cursor.text()?, ty: cursor.varint()? }, cursor),
            4 => cursor.text().map(Location::Function),
            5 => match (usize::from(cursor.byte()?), cursor.blob()?) {
                (width @ (1 | 2 | 4), bytes) if bytes.len() % width == 0 => {
                    Ok(Location::Literal { width, bytes })
                }
                _ => Err(damaged("a literal is not whole characters")),
            },
            6 => cursor.text().map(Location::Refused),
            7 => cursor.text().map(Location::StaticTarget),
            8 => Ok(Location::Capacity { position: cursor.varint()?, capacity: cursor.varint()? }),
            _ => Err(damaged("a location is of no known kind")),
        }
    }

    /// If it is a whole entry or a base of one: that entry, and which such base.
    pub fn as_entry(&self) -> Option<(u32, usize)> {
        match *self {
            Location::Within { parent: Parent::Entry(id), steps: [], base } => Some((id, base)),
            _ => None,
        }
    }
}

fn read_id(cursor: &mut Cursor) -> Result<u32> {
    cursor.index(MAX_ID as usize + 1).map(|id| id as u32)
}

/// Entries that follow one another in the body, with ids that count up and one type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub first: u32,
    pub count: u32,
    /// A position in the graph's list of types.
    pub ty: usize,
}

impl Run {
    pub const ROOT: Run = Run { first: ROOT, count: 1, ty: 0 };
    pub fn ids(self) -> std::ops::Range<u32> {
        self.first..self.first + self.count
    }
}

/// Writes the entries that follow the root.
#[derive(Default)]
pub struct RunWriter {
    pub bytes: Vec<u8>,
    open: Run,
    /// How far past the root's id the last run that was written ends.
    expected: u32,
}

impl RunWriter {
    pub fn restart(&mut self) {
        self.bytes.clear();
        (self.open, self.expected) = (Run::default(), 0);
    }

    #[inline(always)]
    pub fn push(&mut self, id: u32, ty: usize) {
        if id != self.open.first + self.open.count || ty != self.open.ty {
            self.close();
            self.open = Run { first: id, count: 0, ty };
        }
        self.open.count += 1;
    }

    #[inline]
    pub fn close(&mut self) {
        let Run { first, count, ty } = std::mem::take(&mut self.open);
        if count == 0 {
            return;
        }
        let (jumps, repeats) = (first != self.expected + ROOT + 1, count > 1);
        put_varint(&mut self.bytes, ty << 2 | usize::from(jumps) << 1 | usize::from(repeats));
        if jumps {
            put_varint(&mut self.bytes, first as usize);
        }
        if repeats {
            put_varint(&mut self.bytes, count as usize);
        }
        self.expected = first + count - (ROOT + 1);
    }
}

/// Reads the runs that follow a graph's root.
#[derive(Clone)]
pub struct Runs<'a> {
    cursor: Cursor<'a>,
    expected: u32,
    type_count: usize,
}

impl<'a> Runs<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], type_count: usize) -> Runs<'a> {
        Runs { cursor: Cursor(bytes), expected: ROOT + 1, type_count }
    }

    #[inline(always)]
    fn read(&mut self) -> Result<Run> {
        let head = self.cursor.index(self.type_count << 2)?;
        let first = if head & 2 != 0 { read_id(&mut self.cursor)? } else { self.expected };
        let count = if head & 1 != 0 { read_id(&mut self.cursor)? } else { 1 };
        if first <= ROOT || first > MAX_ID {
            return Err(damaged("an entry's id is out of range"));
        }
        let run = Run { first, count, ty: head >> 2 };
        self.expected = run.first + run.count;
        Ok(run)
    }
}

impl Iterator for Runs<'_> {
    type Item = Result<Run>;

    #[inline(always)]
    fn next(&mut self) -> Option<Result<Run>> {
        (!self.cursor.0.is_empty()).then(|| self.read())
    }
}

/// A graph's payload, split into its parts.
pub struct Tables<'a> {
    pub body: &'a [u8],
    /// The highest id. Each one up to it is defined once.
    pub ids: usize,
    pub runs: Runs<'a>,
    pub locations: &'a [u8],
}

impl<'a> Tables<'a> {
    /// Fills `types` with the graph's list, whose numbers must be less than `known`.
    #[inline(always)]
    pub fn read(payload: &'a [u8], known: usize, types: &mut Vec<usize>) -> Result<Tables<'a>> {
        let missing = || damaged("a graph has no tables");
        let (rest, len) = payload.split_last_chunk().ok_or_else(missing)?;
        let start =
            rest.len().checked_sub(u32::from_le_bytes(*len) as usize).ok_or_else(missing)?;
        let (body, mut cursor) = (&rest[..start], Cursor(&rest[start..]));
        types.clear();
        for _ in 0..cursor.varint()? {
            types.push(cursor.index(known)?);
        }
        if types.is_empty() {
            return Err(missing());
        }
        let (ids, runs) = match cursor.0 {
            [] => (ROOT as usize, &[][..]),
            _ => (cursor.index(payload.len().min(MAX_ID as usize + 1))?, cursor.blob()?),
        };
        let runs = Runs::new(runs, types.len());
        Ok(Tables { body, ids, runs, locations: cursor.0 })
    }

    /// Whether the tables end after the list of types.
    #[inline(always)]
    pub fn is_root_only(&self) -> bool {
        self.ids == ROOT as usize && self.runs.cursor.0.is_empty() && self.locations.is_empty()
    }

    /// Calls `each` with a location's id, the offset in [`Tables::locations`] of what follows that
    /// id, and the location.
    pub fn each_location(
        &self,
        mut each: impl FnMut(u32, usize, Location<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = Cursor(self.locations);
        while !cursor.0.is_empty() {
            let id = read_id(&mut cursor)?;
            each(id, self.locations.len() - cursor.0.len(), Location::read(&mut cursor)?)?;
        }
        Ok(())
    }
}

#[cold]
pub fn bad_id() -> metart::Error {
    damaged("an id is defined twice, or not at all")
}
