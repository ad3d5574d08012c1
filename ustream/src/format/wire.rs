//! The smallest parts of the format: integers, names, stored pointers and heads.
//!
//! A *head* is the varint that a sequence, a choice or a stand-in begins with.

use crate::error::damaged;
use metart::Result;

/// The head of a sequence, a choice or a stand-in whose value is the entry with the id that follows.
pub const OUT_OF_LINE: usize = 0;
/// The head of a stand-in that follows, of a choice that holds nothing, and of an empty sequence.
pub const INLINE: usize = 1;
/// The head of a choice's first alternative.
pub const FIRST_ALTERNATIVE: usize = 2;

/// How deep sequences and stand-ins may lie within one entry.
pub const MAX_NESTING: usize = 12;
/// The highest id that a stored pointer can hold.
pub const MAX_ID: u32 = u32::MAX >> 2;
const MAX_VARINT_LEN: usize = 10;

/// A pointer as a stream holds it: the id of its target, or 0 for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredPointer {
    pub id: u32,
    /// The target is only the owner, and a second stored pointer tells where it leads.
    pub is_aliased: bool,
}

impl StoredPointer {
    #[inline(always)]
    pub fn from_bytes(bytes: [u8; 4]) -> StoredPointer {
        let word = u32::from_le_bytes(bytes);
        StoredPointer { id: word >> 2, is_aliased: word & 2 != 0 }
    }

    /// Not for null, which is one zero byte.
    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 4] {
        (self.id << 2 | u32::from(self.is_aliased) << 1 | 1).to_le_bytes()
    }
}

/// Calls `each` with the bytes of a varint.
#[inline(always)]
pub fn varint_bytes(mut value: usize, mut each: impl FnMut(u8)) {
    while value >= 0x80 {
        each(value as u8 | 0x80);
        value >>= 7;
    }
    each(value as u8);
}

#[inline]
pub fn put_varint(bytes: &mut Vec<u8>, value: usize) {
    varint_bytes(value, |byte| bytes.push(byte));
}

pub fn put_blob(bytes: &mut Vec<u8>, blob: impl AsRef<[u8]>) {
    put_varint(bytes, blob.as_ref().len());
    bytes.extend_from_slice(blob.as_ref());
}

/// The bytes that are yet to be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor<'a>(pub &'a [u8]);

#[cold]
fn overrun() -> metart::Error {
    damaged("a value runs past the end of its frame")
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(len).ok_or_else(overrun)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(overrun)?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    /// A little-endian number of at most 16 bytes.
    #[inline]
    pub fn bits(&mut self, len: usize) -> Result<u128> {
        let mut bytes = [0; 16];
        match *self.take(len)? {
            [a, b, c, d] => return Ok(u32::from_le_bytes([a, b, c, d]).into()),
            ref taken => bytes[..len].copy_from_slice(taken),
        }
        Ok(u128::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<usize> {
        match self.byte()? {
            small @ ..0x80 => Ok(small.into()),
            first => self.long_varint(first),
        }
    }

    #[inline(never)]
    fn long_varint(&mut self, first: u8) -> Result<usize> {
        let mut value = usize::from(first & 0x7f);
        for (index, &byte) in self.0.iter().take(MAX_VARINT_LEN - 1).enumerate() {
            value |= usize::from(byte & 0x7f) << (7 * (index + 1));
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                let fits = index + 2 < MAX_VARINT_LEN || byte <= 1;
                return if fits { Ok(value) } else { Err(damaged("a number is too large")) };
            }
        }
        Err(if self.0.len() < MAX_VARINT_LEN { overrun() } else { damaged("a number is too long") })
    }

    /// A varint that is less than `limit`.
    #[inline(always)]
    pub fn index(&mut self, limit: usize) -> Result<usize> {
        Some(self.varint()?).filter(|&it| it < limit).ok_or_else(|| damaged("an index is too high"))
    }

    /// Fails unless the rest can hold `count` values of at least `min_size` bytes each.
    #[inline(always)]
    pub fn check_remaining(&self, count: usize, min_size: usize) -> Result<usize> {
        count.checked_mul(min_size).filter(|&len| len <= self.0.len()).ok_or_else(overrun)
    }

    /// A count, then as many items, each of at least one byte.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.varint()?).map(|_| item(self)).collect()
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let len = self.varint()?;
        self.take(len)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.blob()?).map_err(|_| damaged("a name is not UTF-8"))
    }

    #[inline(always)]
    pub fn stored_pointer(&mut self) -> Result<StoredPointer> {
        if let [0, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok(StoredPointer { id: 0, is_aliased: false });
        }
        match self.array()? {
            bytes if bytes[0] & 1 == 1 => Ok(StoredPointer::from_bytes(bytes)),
            _ => Err(damaged("a pointer is malformed")),
        }
    }

    /// The id of a pointer that cannot be aliased.
    #[inline(always)]
    pub fn id(&mut self) -> Result<u32> {
        match self.stored_pointer()? {
            StoredPointer { id, is_aliased: false } => Ok(id),
            _ => Err(damaged("a pointer has an owner where none can be")),
        }
    }

    /// The ids of a pointer's owner and of its target, which are the same unless it is aliased.
    #[inline(always)]
    pub fn pointer(&mut self) -> Result<(u32, u32)> {
        let StoredPointer { id, is_aliased } = self.stored_pointer()?;
        Ok((id, if is_aliased { self.id()? } else { id }))
    }

    /// A view or a buffer: its target, how many elements it has, and how many more it has room for.
    pub fn span(&mut self) -> Result<(u32, usize, usize)> {
        match self.id()? {
            0 => Ok((0, 0, 0)),
            id => Ok((id, self.varint()?, self.varint()?)),
        }
    }

    /// A hashed container's number of buckets and its greatest load factor.
    pub fn hash_settings(&mut self) -> Result<(usize, f32)> {
        Ok((self.varint()?, f32::from_le_bytes(self.array()?)))
    }
}

/// The depth of what a sequence or a stand-in at `depth` holds.
#[inline(always)]
pub fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(damaged("containers nest too deeply")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_come_back_at_every_length() {
        for value in (0..64).flat_map(|bit| [(1usize << bit) - 1, 1 << bit]).chain([usize::MAX]) {
            let mut bytes = Vec::new();
            put_varint(&mut bytes, value);
            assert_eq!(Cursor(&bytes).varint(), Ok(value));
            assert!(Cursor(&bytes[..bytes.len() - 1]).varint().is_err());
        }
        assert!(Cursor(&[0xff; 11]).varint().is_err());
    }
}
