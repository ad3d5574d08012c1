//! The tables at the end of a graph, which tell what each id stands for.
//!
//! An id is an *entry*, whose value is in the body, or a *place* inside something else.

use super::wire::{Cursor, MAX_ID, put_blob, put_varint};
use crate::error::damaged;
use metart::Result;

pub const ROOT: u32 = 1;

/// What a place lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parent<'a> {
    Entry(u32),
    /// An element of the sequence whose head is at this position of the body, or its end.
    Element {
        position: usize,
        index: usize,
    },
    /// A static variable, with its type's place in the graph's list.
    Variable {
        name: &'a str,
        ty: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location<'a> {
    /// What an expired `weak_ptr` or an empty view leads to.
    Nothing,
    /// `route` is varints, each the index of a field, an element or an alternative. `base` tells
    /// which one is meant where the value there has the pointer's type as a base more than once.
    Within {
        parent: Parent<'a>,
        route: &'a [u8],
        base: usize,
    },
    Function(&'a str),
    /// Characters of `width` bytes, less the zero that ends them.
    Literal {
        width: usize,
        bytes: &'a [u8],
    },
    /// What cannot be saved. No stream holds one: only the bytes behind an error or a snapshot do.
    Refused(&'a str),
    /// What the const static pointer with this name leads to.
    StaticTarget(&'a str),
    /// No link leads here. The sequence whose head is at this position has room for so many elements.
    Capacity {
        position: usize,
        capacity: usize,
    },
}

impl<'a> Location<'a> {
    pub fn write(&self, id: u32, bytes: &mut Vec<u8>) {
        put_varint(bytes, id as usize);
        match *self {
            Location::Nothing => bytes.push(0),
            Location::Within { parent, route, base } => {
                match parent {
                    Parent::Entry(id) => {
                        bytes.push(1);
                        put_varint(bytes, id as usize);
                    }
                    Parent::Element { position, index } => {
                        bytes.push(2);
                        put_varint(bytes, position);
                        put_varint(bytes, index);
                    }
                    Parent::Variable { name, ty } => {
                        bytes.push(3);
                        put_blob(bytes, name);
                        put_varint(bytes, ty);
                    }
                }
                put_blob(bytes, route);
                put_varint(bytes, base);
            }
            Location::Function(name) => {
                bytes.push(4);
                put_blob(bytes, name);
            }
            Location::Literal { width, bytes: text } => {
                bytes.extend([5, width as u8]);
                put_blob(bytes, text);
            }
            Location::Refused(cause) => {
                bytes.push(6);
                put_blob(bytes, cause);
            }
            Location::StaticTarget(name) => {
                bytes.push(7);
                put_blob(bytes, name);
            }
            Location::Capacity { position, capacity } => {
                bytes.push(8);
                put_varint(bytes, position);
                put_varint(bytes, capacity);
            }
        }
    }

    /// Reads what follows a place's id.
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Location<'a>> {
        let parent = match cursor.byte()? {
            0 => return Ok(Location::Nothing),
            1 => Parent::Entry(read_id(cursor)?),
            2 => Parent::Element { position: cursor.varint()?, index: cursor.varint()? },
            3 => Parent::Variable { name: cursor.text()?, ty: cursor.varint()? },
            4 => return Ok(Location::Function(cursor.text()?)),
            5 => {
                return match (usize::from(cursor.byte()?), cursor.blob()?) {
                    (width @ (1 | 2 | 4), bytes) if bytes.len() % width == 0 => {
                        Ok(Location::Literal { width, bytes })
                    }
                    _ => Err(damaged("a literal is not whole characters")),
                };
            }
            6 => return Ok(Location::Refused(cursor.text()?)),
            7 => return Ok(Location::StaticTarget(cursor.text()?)),
            8 => {
                return Ok(Location::Capacity {
                    position: cursor.varint()?,
                    capacity: cursor.varint()?,
                });
            }
            _ => return Err(damaged("a place is of no known kind")),
        };
        Ok(Location::Within { parent, route: cursor.blob()?, base: cursor.varint()? })
    }

    /// The entry that this is, or is a base of, and which such base.
    pub fn as_entry(&self) -> Option<(u32, usize)> {
        match *self {
            Location::Within { parent: Parent::Entry(id), route: [], base } => Some((id, base)),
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
    /// A place in the graph's list of types.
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
    /// The id that follows the last run that was written, less that which follows the root.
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
    pub fn read(&mut self) -> Result<Option<Run>> {
        if self.cursor.0.is_empty() {
            return Ok(None);
        }
        let head = self.cursor.index(self.type_count << 2)?;
        let first = if head & 2 != 0 { read_id(&mut self.cursor)? } else { self.expected };
        let count = if head & 1 != 0 { read_id(&mut self.cursor)? } else { 1 };
        if first <= ROOT || first > MAX_ID {
            return Err(damaged("an entry's id is out of range"));
        }
        let run = Run { first, count, ty: head >> 2 };
        self.expected = run.first + run.count;
        Ok(Some(run))
    }
}

/// Makes `bytes` the part of the tables before `locations`, and returns their length, which follows
/// those. `types` are numbers in the stream, the root's first.
#[inline]
pub fn write_head(
    bytes: &mut Vec<u8>,
    types: &[usize],
    ids: usize,
    runs: &[u8],
    locations: &[u8],
) -> [u8; 4] {
    bytes.clear();
    put_varint(bytes, types.len());
    types.iter().for_each(|&number| put_varint(bytes, number));
    if ids > ROOT as usize {
        put_varint(bytes, ids);
        put_blob(bytes, runs);
    }
    ((bytes.len() + locations.len()) as u32).to_le_bytes()
}

/// The tables of a graph that is nothing but its root, and how many of these bytes they take.
pub type RootOnlyTables = ([u8; 8], usize);

pub fn root_only(number: usize) -> RootOnlyTables {
    let mut bytes = Vec::new();
    let len = write_head(&mut bytes, &[number], ROOT as usize, &[], &[]);
    bytes.extend(len);
    (std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)), bytes.len())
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

    /// Calls `each` with a place's id, the offset in [`Tables::locations`] of what follows that, and
    /// the place.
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
