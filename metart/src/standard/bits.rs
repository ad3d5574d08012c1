//! `vector<bool>` and `bitset`.

use super::memory::{Pool, WORD, begin_container, pointer, put, word};
use crate::abi::Descriptor;
use crate::error::error;
use crate::model::{StandardLibrary, Upkeep};
use crate::{Live, Result, Type};

const WORD_BITS: usize = usize::BITS as usize;

#[derive(Clone, Copy, Debug)]
struct BitVector {
    library: StandardLibrary,
    heap: &'static Descriptor,
    words: usize,
    end: usize,
    capacity: usize,
    upkeep: &'static Upkeep<Live>,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Set(usize),
    Vector(BitVector),
}

/// Packed bits: bit `i` is bit `i % 8` of byte `i / 8`. A vector's bits past its length are noise.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    ty: Type,
    form: Form,
}

impl Bits {
    pub(super) fn set(ty: Type, bits: usize) -> Bits {
        Bits { ty, form: Form::Set(bits) }
    }

    pub(super) fn vector(
        ty: Type,
        library: StandardLibrary,
        heap: &'static Descriptor,
        [words, end, capacity]: [usize; 3],
        upkeep: &'static Upkeep<Live>,
    ) -> Bits {
        Bits { ty, form: Form::Vector(BitVector { library, heap, words, end, capacity, upkeep }) }
    }

    /// The `N` of a `bitset<N>`.
    pub fn fixed_len(&self) -> Option<usize> {
        match self.form {
            Form::Set(bits) => Some(bits),
            Form::Vector(_) => None,
        }
    }

    /// The address of the bytes, which may be null if there are none, and the number of bits.
    pub unsafe fn read(&self, object: *const u8) -> (*mut u8, usize) {
        match self.form {
            Form::Set(bits) => (object.cast_mut(), bits),
            // SAFETY: the offsets are those of the object's members.
            Form::Vector(vector) => unsafe { (pointer(object, vector.words), vector.len(object)) },
        }
    }

    /// Constructs `len` zero bits, and returns the address of their bytes.
    pub unsafe fn construct(&self, place: *mut u8, len: usize) -> Result<*mut u8> {
        // SAFETY: zeroed room is an empty value of either kind.
        unsafe {
            match self.form {
                Form::Set(_) => place.write_bytes(0, self.ty.size()),
                Form::Vector(vector) => drop(begin_container(&vector.upkeep, self.ty, place)?),
            }
            self.resize(place, len)?;
            Ok(self.read(place).0)
        }
    }

    /// Drops bits from the end, or adds zeros there.
    pub unsafe fn resize(&self, object: *mut u8, len: usize) -> Result<()> {
        match self.form {
            Form::Set(bits) if bits == len => Ok(()),
            Form::Set(bits) => Err(error!(Range, "`{}` has {bits} bits, not {len}", self.ty)),
            // SAFETY: passed on from the caller.
            Form::Vector(vector) => unsafe { vector.resize(object, len) },
        }
    }

    pub unsafe fn get(&self, object: *const u8, index: usize) -> Result<bool> {
        // SAFETY: the byte lies within the length.
        unsafe { Ok(*self.byte(object, index)? >> (index % 8) & 1 == 1) }
    }

    pub unsafe fn put(&self, object: *mut u8, index: usize, bit: bool) -> Result<()> {
        // SAFETY: the byte lies within the length.
        unsafe {
            let byte = self.byte(object, index)?;
            *byte = *byte & !(1 << (index % 8)) | u8::from(bit) << (index % 8);
        }
        Ok(())
    }

    pub unsafe fn insert(&self, object: *mut u8, index: usize, bit: bool) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            let len = self.read(object).1;
            if index > len {
                return Err(super::container::out_of_range(self.ty, index, len));
            }
            self.resize(object, len + 1)?;
            (index..len)
                .rev()
                .try_for_each(|at| self.put(object, at + 1, self.get(object, at)?))?;
            self.put(object, index, bit)
        }
    }

    pub unsafe fn erase(&self, object: *mut u8, index: usize) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            self.byte(object, index)?;
            let len = self.read(object).1;
            let last = self.get(object, len - 1)?;
            self.resize(object, len - 1)?;
            let next = |at| if at + 2 == len { Ok(last) } else { self.get(object, at + 1) };
            (index..len - 1).try_for_each(|at| self.put(object, at, next(at)?))
        }
    }

    unsafe fn byte(&self, object: *const u8, index: usize) -> Result<*mut u8> {
        // SAFETY: passed on from the caller.
        let (bytes, len) = unsafe { self.read(object) };
        if index >= len {
            return Err(super::container::out_of_range(self.ty, index, len));
        }
        Ok(bytes.wrapping_add(index / 8))
    }
}

/// libstdc++ keeps its end as a pointer and a bit's number, and its capacity as a pointer. libc++
/// counts bits and words.
impl BitVector {
    unsafe fn len(&self, object: *const u8) -> usize {
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            match self.library {
                StandardLibrary::Gnu => {
                    let bytes = word(object, self.end).wrapping_sub(word(object, self.words));
                    let rest = *object.add(self.end + WORD).cast::<u32>() as usize;
                    bytes.saturating_mul(8).saturating_add(rest)
                }
                StandardLibrary::Llvm => word(object, self.end),
            }
        }
    }

    unsafe fn resize(&self, object: *mut u8, len: usize) -> Result<()> {
        let custom = self.upkeep.allocator.as_ref().map(|allocator| &allocator.items);
        let pool = Pool { heap: self.heap, custom, size: WORD, align: WORD };
        // SAFETY: the offsets are those of the object's members, and all that is copied or zeroed
        // lies within `room` words.
        unsafe {
            let (mut words, old_len) = (pointer(object, self.words), self.len(object));
            let mut room = match self.library {
                StandardLibrary::Gnu => (word(object, self.capacity) - words.addr()) / WORD,
                StandardLibrary::Llvm => word(object, self.capacity),
            };
            let (used, needed) = (old_len.div_ceil(WORD_BITS), len.div_ceil(WORD_BITS));
            if needed > room {
                let larger = needed.max(room * 2);
                let fresh = pool.allocate(object, larger)?;
                if !words.is_null() {
                    fresh.copy_from_nonoverlapping(words, used * WORD);
                }
                pool.free(object, words, room);
                (words, room) = (fresh, larger);
            }
            if len > old_len {
                match needed - used {
                    1 => put(words, used * WORD, 0usize),
                    more => words.add(used * WORD).write_bytes(0, more * WORD),
                }
                if let bits @ 1.. = old_len % WORD_BITS {
                    *words.cast::<usize>().add(old_len / WORD_BITS) &= (1 << bits) - 1;
                }
            }
            put(object, self.words, words);
            match self.library {
                StandardLibrary::Gnu => {
                    put(object, self.end, words.wrapping_add(len / WORD_BITS * WORD));
                    put(object, self.end + WORD, (len % WORD_BITS) as u32);
                    put(object, self.capacity, words.wrapping_add(room * WORD));
                }
                StandardLibrary::Llvm => {
                    put(object, self.end, len);
                    put(object, self.capacity, room);
                }
            }
        }
        Ok(())
    }
}
