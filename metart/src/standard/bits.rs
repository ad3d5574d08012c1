//! `vector<bool>` and `bitset`.

use super::raw::{Members, Pool, begin_container, out_of_range};
use crate::abi::Descriptor;
use crate::error::error;
use crate::memory::WORD;
use crate::model::{StandardLibrary, Upkeep};
use crate::{Live, Result, Type};

const WORD_BITS: usize = usize::BITS as usize;

/// The offsets of a `vector<bool>`'s members. libstdc++ keeps its end as a pointer and a bit's
/// number, and its capacity as a pointer. libc++ counts bits and words.
#[derive(Clone, Copy, Debug)]
pub(super) struct BitVector {
    pub library: StandardLibrary,
    pub heap: &'static Descriptor,
    pub words: usize,
    pub end: usize,
    pub capacity: usize,
    pub upkeep: &'static Upkeep<Live>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BitStorage {
    Bitset(usize),
    Vector(BitVector),
}

/// Packed bits: bit `i` is bit `i % 8` of byte `i / 8`. A vector's bits past its length are garbage.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub(super) ty: Type,
    pub(super) storage: BitStorage,
}

impl Bits {
    /// The `N` of a `bitset<N>`.
    pub fn fixed_len(&self) -> Option<usize> {
        if let BitStorage::Bitset(len) = self.storage { Some(len) } else { None }
    }

    /// As [`super::Container::open`].
    pub unsafe fn open(&self, object: *const u8) -> RawBits<'_> {
        // SAFETY: every offset that is used with these members comes from `self.storage`.
        RawBits { class: self, members: unsafe { Members::new(object) } }
    }

    /// Constructs `len` zero bits, and returns the address of their bytes.
    pub unsafe fn construct(&self, place: *mut u8, len: usize) -> Result<*mut u8> {
        // SAFETY: zeroed memory is a valid `bitset`, and `begin_container` leaves an empty vector.
        let mut bits = unsafe {
            match self.storage {
                BitStorage::Bitset(_) => place.write_bytes(0, self.ty.size()),
                BitStorage::Vector(it) => drop(begin_container(it.upkeep, self.ty, place)?),
            }
            self.open(place)
        };
        bits.resize(len).map(|()| bits.bytes())
    }
}

/// One live `vector<bool>` or `bitset`.
pub struct RawBits<'a> {
    class: &'a Bits,
    members: Members,
}

#[expect(clippy::len_without_is_empty, reason = "no caller needs it")]
impl RawBits<'_> {
    /// The address of its bytes, which may be null if there are none.
    pub fn bytes(&self) -> *mut u8 {
        match self.class.storage {
            BitStorage::Bitset(_) => self.members.address(0),
            BitStorage::Vector(vector) => self.members.pointer(vector.words),
        }
    }

    pub fn len(&self) -> usize {
        match self.class.storage {
            BitStorage::Bitset(len) => len,
            BitStorage::Vector(BitVector { library: StandardLibrary::Gnu, end, .. }) => {
                let bytes = self.members.word(end).wrapping_sub(self.bytes().addr());
                bytes.saturating_mul(8).saturating_add(self.members.get::<u32>(end + WORD) as usize)
            }
            BitStorage::Vector(vector) => self.members.word(vector.end),
        }
    }

    fn byte(&self, index: usize) -> Result<*mut u8> {
        let byte = (index < self.len()).then(|| self.bytes().wrapping_add(index / 8));
        byte.ok_or_else(|| out_of_range(self.class.ty, index, self.len()))
    }

    pub fn get(&self, index: usize) -> Result<bool> {
        // SAFETY: `byte` has checked the index.
        Ok(unsafe { *self.byte(index)? } >> (index % 8) & 1 == 1)
    }

    pub fn set(&mut self, index: usize, bit: bool) -> Result<()> {
        let byte = self.byte(index)?;
        // SAFETY: `byte` has checked the index.
        unsafe { *byte = *byte & !(1 << (index % 8)) | u8::from(bit) << (index % 8) };
        Ok(())
    }

    pub fn insert(&mut self, index: usize, bit: bool) -> Result<()> {
        let len = self.len();
        if index > len {
            return Err(out_of_range(self.class.ty, index, len));
        }
        self.resize(len + 1)?;
        (index..len).rev().try_for_each(|at| self.set(at + 1, self.get(at)?))?;
        self.set(index, bit)
    }

    pub fn erase(&mut self, index: usize) -> Result<()> {
        let len = self.byte(index).map(|_| self.len())?;
        // A `bitset` cannot shrink, and is left as it is.
        if self.class.fixed_len().is_none() {
            (index..len - 1).try_for_each(|at| self.set(at, self.get(at + 1)?))?;
        }
        self.resize(len - 1)
    }

    /// Drops bits from the end, or adds zeros there.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        let (ty, members, old_len) = (self.class.ty, self.members, self.len());
        let vector = match self.class.storage {
            BitStorage::Vector(vector) => vector,
            _ if len == old_len => return Ok(()),
            _ => return Err(error!(Range, "`{ty}` has {old_len} bits, not {len}")),
        };
        let custom = vector.upkeep.allocator.as_ref().map(|allocator| &allocator.items);
        let pool = Pool::global(vector.heap, WORD, WORD).or_custom(custom, members);
        let (mut words, mut capacity) = (self.bytes(), members.word(vector.capacity));
        if vector.library == StandardLibrary::Gnu {
            capacity = (capacity - words.addr()) / WORD;
        }
        let (used, needed) = (old_len.div_ceil(WORD_BITS), len.div_ceil(WORD_BITS));
        // SAFETY: all that is copied or zeroed lies within `capacity` words.
        unsafe {
            if needed > capacity {
                let larger = needed.max(capacity * 2);
                let fresh = pool.allocate(larger)?;
                if !words.is_null() {
                    fresh.copy_from_nonoverlapping(words, used * WORD);
                }
                pool.free(words, capacity);
                (words, capacity) = (fresh, larger);
            }
            if len > old_len {
                (used..needed).for_each(|nth| words.cast::<usize>().add(nth).write(0));
                if let bits @ 1.. = old_len % WORD_BITS {
                    *words.cast::<usize>().add(old_len / WORD_BITS) &= (1 << bits) - 1;
                }
            }
        }
        members.set(vector.words, words);
        match vector.library {
            StandardLibrary::Gnu => {
                members.set(vector.end, words.wrapping_add(len / WORD_BITS * WORD));
                members.set(vector.end + WORD, (len % WORD_BITS) as u32);
                members.set(vector.capacity, words.wrapping_add(capacity * WORD));
            }
            StandardLibrary::Llvm => {
                members.set(vector.end, len);
                members.set(vector.capacity, capacity);
            }
        }
        Ok(())
    }
}
