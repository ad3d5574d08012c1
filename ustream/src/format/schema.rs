//! What a stream says of its own types, and how to step over a value by that alone.
//!
//! Invariant: every value takes at least one byte, and a type holds by value only types with lower
//! numbers. So a count is bounded by the bytes that are left, and every walk of a type ends.

use super::wire::{self, Cursor, FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE, put_blob, put_varint};
use crate::error::{damaged, error};
use metart::Result;
use metart::model::Scalar;

pub const MAX_TYPES: usize = u16::MAX as usize;
/// How deep types may hold one another by value.
pub const MAX_DEPTH: usize = 64;

/// A scalar's code is its position here, whatever becomes of the model's own order.
const SCALARS: [Scalar; 22] = {
    use Scalar::*;
    [
        Bool,
        Char,
        SignedChar,
        UnsignedChar,
        Short,
        UnsignedShort,
        Int,
        UnsignedInt,
        Long,
        UnsignedLong,
        LongLong,
        UnsignedLongLong,
        Int128,
        UnsignedInt128,
        Wchar,
        Char8,
        Char16,
        Char32,
        Float,
        Double,
        LongDouble,
        Nullptr,
    ]
};

/// A member of a record, or an alternative of a choice.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The class that declares it.
    pub owner: String,
    /// Empty for the content of a wrapper such as `std::atomic`, and for a standard base class.
    pub name: String,
    /// The number of its type.
    pub ty: usize,
    pub is_public: bool,
    pub is_compared: bool,
}

/// What the order of a sequence's elements means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Positional,
    /// They are the characters of a string.
    Text,
    /// They are sorted by their keys.
    Sorted,
    /// They are sorted by keys that hold pointers, and so perhaps by addresses.
    ByAddress,
    Hashed,
}

impl Order {
    /// Whether equal containers may have their elements in different orders.
    pub fn is_arbitrary(self) -> bool {
        matches!(self, Order::Hashed | Order::ByAddress)
    }
}

const ORDERS: [Order; 5] =
    [Order::Positional, Order::Text, Order::Sorted, Order::ByAddress, Order::Hashed];

#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    pub element: usize,
    pub order: Order,
    /// Each element is a record of a key and a value.
    pub is_map: bool,
    /// The types of the comparator, hash and equality that have state.
    pub functors: Vec<usize>,
}

/// How a type's values are stored. Types name one another by their numbers in the stream.
#[derive(Clone, Debug, PartialEq)]
pub enum Def {
    Number(Scalar),
    Enum {
        underlying: Scalar,
        enumerators: Vec<(String, i128)>,
    },
    /// A count of ticks, each of `ratio.0 / ratio.1` seconds.
    Duration {
        count: Scalar,
        ratio: (usize, usize),
    },
    /// Bytes that mean the same to any type of which all of `facts` hold.
    Bytes {
        len: usize,
        facts: Vec<String>,
    },
    Record(Vec<Field>),
    Array {
        element: usize,
        len: usize,
    },
    Sequence(Sequence),
    Choice(Vec<Field>),
    Pointer,
    /// A view or a buffer.
    Span,
    StandIn(usize),
}

#[derive(Clone, Debug)]
pub struct StoredType {
    pub name: String,
    pub def: Def,
    /// The fewest bytes that a value takes.
    pub min_size: usize,
    /// Every value takes exactly that many bytes, and holds no pointer.
    pub is_plain: bool,
    depth: usize,
}

fn put_scalar(bytes: &mut Vec<u8>, scalar: Scalar) {
    let code = SCALARS.iter().position(|&it| it == scalar).expect("every scalar has a code");
    bytes.extend([code as u8, scalar.value_size() as u8]);
}

fn read_scalar(cursor: &mut Cursor) -> Result<Scalar> {
    let scalar = SCALARS[cursor.index(SCALARS.len())?];
    match usize::from(cursor.byte()?) {
        size if size == scalar.value_size() => Ok(scalar),
        size => Err(error!(
            Mismatch,
            "the stream comes from a platform whose `{}` has {size} bytes",
            scalar.name()
        )),
    }
}

fn put_fields<'a>(bytes: &mut Vec<u8>, mut owner: &'a str, fields: &'a [Field]) {
    put_varint(bytes, fields.len());
    for field in fields {
        let has_new_owner = std::mem::replace(&mut owner, &field.owner) != field.owner;
        let flags = [!field.is_public, !field.is_compared, has_new_owner];
        bytes.push(flags.into_iter().rev().fold(0, |all, flag| all << 1 | u8::from(flag)));
        if has_new_owner {
            put_blob(bytes, owner);
        }
        put_blob(bytes, &field.name);
        put_varint(bytes, field.ty);
    }
}

fn read_fields<'a>(
    cursor: &mut Cursor<'a>,
    mut owner: &'a str,
    below: usize,
) -> Result<Vec<Field>> {
    // An owner is written once for many fields, so its length is all that bounds their memory.
    const MAX_OWNER_LEN: usize = 256;
    cursor.list(|cursor| {
        let flags = cursor.index(8)?;
        if flags & 4 != 0 {
            owner = cursor.text()?;
        }
        let kept = (0..=MAX_OWNER_LEN).rev().find_map(|len| owner.get(..len)).unwrap_or_default();
        Ok(Field {
            owner: kept.to_owned(),
            name: cursor.text()?.to_owned(),
            ty: cursor.index(below)?,
            is_public: flags & 1 == 0,
            is_compared: flags & 2 == 0,
        })
    })
}

impl Def {
    /// Appends one type of a schema frame.
    pub fn write(&self, name: &str, bytes: &mut Vec<u8>) {
        put_blob(bytes, name);
        let mut begin = |code: u8, numbers: &[usize]| {
            bytes.push(code);
            numbers.iter().for_each(|&number| put_varint(bytes, number));
        };
        match self {
            &Def::Number(scalar) => {
                begin(0, &[]);
                put_scalar(bytes, scalar);
            }
            Def::Enum { underlying, enumerators } => {
                begin(1, &[]);
                put_scalar(bytes, *underlying);
                put_varint(bytes, enumerators.len());
                for (name, value) in enumerators {
                    put_blob(bytes, name);
                    bytes.extend(&value.to_le_bytes()[..underlying.value_size()]);
                }
            }
            &Def::Duration { count, ratio } => {
                begin(2, &[ratio.0, ratio.1]);
                put_scalar(bytes, count);
            }
            Def::Bytes { len, facts } => {
                begin(3, &[*len, facts.len()]);
                facts.iter().for_each(|fact| put_blob(bytes, fact));
            }
            Def::Record(fields) => {
                begin(4, &[]);
                put_fields(bytes, name, fields);
            }
            &Def::Array { element, len } => begin(5, &[element, len]),
            Def::Sequence(Sequence { element, order, is_map, functors }) => {
                begin(6, &[*element, *order as usize, usize::from(*is_map), functors.len()]);
                functors.iter().for_each(|&functor| put_varint(bytes, functor));
            }
            Def::Choice(alternatives) => {
                begin(7, &[]);
                put_fields(bytes, name, alternatives);
            }
            Def::Pointer => begin(8, &[]),
            Def::Span => begin(9, &[]),
            &Def::StandIn(ty) => begin(10, &[ty]),
        }
    }

    /// `number` is its own, and `total` is how many types there are with the rest of its frame.
    fn read<'a>(
        cursor: &mut Cursor<'a>,
        name: &'a str,
        number: usize,
        total: usize,
    ) -> Result<Def> {
        let positive = |cursor: &mut Cursor| {
            Some(cursor.varint()?).filter(|&it| it > 0).ok_or_else(|| damaged("a size is zero"))
        };
        Ok(match cursor.byte()? {
            0 => Def::Number(read_scalar(cursor)?),
            1 => {
                let underlying = read_scalar(cursor)?;
                let enumerators = cursor.list(|cursor| {
                    let (name, bits) = (cursor.text()?, cursor.bits(underlying.value_size())?);
                    let value = metart::Number::from_bits(underlying, bits).to_integer();
                    Ok((name.to_owned(), value.unwrap_or(bits as i128)))
                })?;
                Def::Enum { underlying, enumerators }
            }
            2 => {
                let ratio = (positive(cursor)?, positive(cursor)?);
                Def::Duration { count: read_scalar(cursor)?, ratio }
            }
            3 => Def::Bytes {
                len: positive(cursor)?,
                facts: cursor.list(|cursor| cursor.text().map(str::to_owned))?,
            },
            4 => Def::Record(read_fields(cursor, name, number)?),
            5 => Def::Array { element: cursor.index(number)?, len: positive(cursor)? },
            6 => Def::Sequence(Sequence {
                element: cursor.index(total)?,
                order: ORDERS[cursor.index(ORDERS.len())?],
                is_map: cursor.index(2)? == 1,
                functors: cursor.list(|cursor| cursor.index(total))?,
            }),
            7 => Def::Choice(read_fields(cursor, name, number)?),
            8 => Def::Pointer,
            9 => Def::Span,
            10 => Def::StandIn(cursor.index(total)?),
            _ => return Err(damaged("a type is of no known kind")),
        })
    }
}

/// The types of a stream, by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub types: Vec<StoredType>,
}

impl std::ops::Index<usize> for Schema {
    type Output = StoredType;

    #[inline]
    fn index(&self, number: usize) -> &StoredType {
        &self.types[number]
    }
}

impl Schema {
    /// Adds the types in a schema frame's payload, or none of them.
    pub fn extend(&mut self, payload: &[u8]) -> Result<()> {
        let before = self.types.len();
        self.read(Cursor(payload)).inspect_err(|_| self.types.truncate(before))
    }

    fn read(&mut self, mut cursor: Cursor) -> Result<()> {
        let total = self.types.len() + cursor.index(MAX_TYPES + 1 - self.types.len())?;
        for number in self.types.len()..total {
            let name = cursor.text()?;
            let def = Def::read(&mut cursor, name, number, total)?;
            let ty = self.measured(name, def);
            if ty.depth > MAX_DEPTH {
                return Err(damaged("types nest too deeply"));
            }
            self.types.push(ty);
        }
        if cursor.0.is_empty() { Ok(()) } else { Err(damaged("a schema has bytes to spare")) }
    }

    fn measured(&self, name: &str, def: Def) -> StoredType {
        let deepest = |fields: &[Field]| fields.iter().map(|it| self[it.ty].depth + 1).max();
        let (min_size, is_plain, depth) = match &def {
            &(Def::Number(scalar)
            | Def::Enum { underlying: scalar, .. }
            | Def::Duration { count: scalar, .. }) => (scalar.value_size(), true, None),
            &Def::Bytes { len, .. } => (len, true, None),
            Def::Record(fields) => (
                fields.iter().map(|it| self[it.ty].min_size).fold(0, usize::saturating_add).max(1),
                fields.iter().all(|it| self[it.ty].is_plain),
                deepest(fields),
            ),
            &Def::Array { element, len } => {
                let element = &self[element];
                (element.min_size.saturating_mul(len), element.is_plain, Some(element.depth + 1))
            }
            Def::Choice(alternatives) => (1, false, deepest(alternatives)),
            Def::Sequence(_) | Def::Pointer | Def::Span | Def::StandIn(_) => (1, false, None),
        };
        StoredType { name: name.to_owned(), def, min_size, is_plain, depth: depth.unwrap_or(0) }
    }

    /// Steps over a value that lies `depth` containers deep, and reports each id in it.
    pub fn skip(
        &self,
        number: usize,
        cursor: &mut Cursor,
        depth: usize,
        found: &mut impl FnMut(u32),
    ) -> Result<()> {
        let ty = &self[number];
        match &ty.def {
            Def::Record(fields) if !ty.is_plain => {
                for field in fields {
                    self.skip(field.ty, cursor, depth, found)?;
                }
            }
            &Def::Array { element, len } => self.skip_many(element, len, cursor, depth, found)?,
            Def::Pointer => <[u32; 2]>::from(cursor.pointer()?).into_iter().for_each(found),
            Def::Span => found(cursor.span()?.0),
            Def::Sequence(sequence) => match cursor.varint()? {
                OUT_OF_LINE => found(cursor.id()?),
                head => {
                    let depth = wire::deeper(depth)?;
                    if sequence.order == Order::Hashed {
                        cursor.hash_settings()?;
                    }
                    for &functor in &sequence.functors {
                        self.skip(functor, cursor, depth, found)?;
                    }
                    self.skip_many(sequence.element, head - INLINE, cursor, depth, found)?;
                }
            },
            Def::Choice(alternatives) => {
                match cursor.index(FIRST_ALTERNATIVE + alternatives.len())? {
                    OUT_OF_LINE => found(cursor.id()?),
                    INLINE => {}
                    head => {
                        self.skip(alternatives[head - FIRST_ALTERNATIVE].ty, cursor, depth, found)?
                    }
                }
            }
            &Def::StandIn(stand_in) => match cursor.index(INLINE + 1)? {
                OUT_OF_LINE => found(cursor.id()?),
                _ => self.skip(stand_in, cursor, wire::deeper(depth)?, found)?,
            },
            _ => drop(cursor.take(ty.min_size)?),
        }
        Ok(())
    }

    /// Likewise for `count` values.
    pub fn skip_many(
        &self,
        element: usize,
        count: usize,
        cursor: &mut Cursor,
        depth: usize,
        found: &mut impl FnMut(u32),
    ) -> Result<()> {
        let len = cursor.check_remaining(count, self[element].min_size)?;
        if self[element].is_plain {
            return cursor.take(len).map(drop);
        }
        (0..count).try_for_each(|_| self.skip(element, cursor, depth, found))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scalar_has_a_code() {
        assert!(Scalar::ALL.iter().all(|scalar| SCALARS.contains(scalar)));
    }

    #[test]
    fn a_type_cannot_hold_itself_by_value() {
        let mut payload = vec![1];
        Def::Array { element: 0, len: 1 }.write("Loop", &mut payload);
        let mut schema = Schema::default();
        assert!(schema.extend(&payload).is_err());
        assert!(schema.types.is_empty());
    }
}
