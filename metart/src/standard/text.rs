//! Strings and paths.
//!
//! The two layouts that are used in place are fixed by their libraries' ABIs:
//! - libstdc++: data, length, then either the capacity or 16 bytes that data points to.
//! - libc++: allocated characters plus one as a flag, length, data; or twice the length in the first
//!   byte, then the characters.

use super::raw::{Pool, pointer, put, word};
use crate::abi::Descriptor;
use crate::memory::{Scratch, WORD, copy};
use crate::model::{StandardLibrary, StringLayout};
use crate::{Entry, Live, Result, Type};
use std::ptr::null_mut;

const GNU_LOCAL: usize = 2 * WORD;
const GNU_LOCAL_BYTES: usize = 16;
const LLVM_BYTES: usize = 3 * WORD;

#[derive(Clone, Copy, Debug)]
enum TextLayout {
    Gnu,
    Llvm,
    Thunks { read: &'static Entry, make: &'static Entry },
}

/// A string or a path. Its content passes as bytes, whatever the width of its characters.
#[derive(Clone, Copy, Debug)]
pub struct Text {
    ty: Type,
    character: Type,
    /// A character has `1 << shift` bytes.
    shift: u32,
    layout: TextLayout,
    heap: &'static Descriptor,
}

impl Type {
    /// Its adapter, if it is a string or a path whose characters are bytes.
    #[inline]
    pub(crate) fn as_narrow_string(self) -> Option<&'static Text> {
        let super::Adapter::Text(text) = self.kept_adapter()? else { return None };
        (text.width() == 1).then_some(text)
    }
}

impl Text {
    pub(super) fn new(
        ty: Type,
        library: StandardLibrary,
        heap: &'static Descriptor,
        character: Type,
        layout: &'static StringLayout<Live>,
    ) -> Text {
        let layout = match (layout, library) {
            (StringLayout::Thunks { read, make }, _) => TextLayout::Thunks { read, make },
            (StringLayout::InPlace, StandardLibrary::Gnu) => TextLayout::Gnu,
            (StringLayout::InPlace, StandardLibrary::Llvm) => TextLayout::Llvm,
        };
        Text { ty, character, shift: character.size().trailing_zeros(), layout, heap }
    }

    pub fn character(&self) -> Type {
        self.character
    }

    /// The size of a character.
    #[inline]
    pub fn width(&self) -> usize {
        1 << self.shift
    }

    /// Whether equal strings may share their characters, as under the old libstdc++ ABI.
    pub fn may_share(&self) -> bool {
        matches!(self.layout, TextLayout::Thunks { .. })
    }

    /// The offset of the word that points to the characters of a long one, which are worth prefetching.
    pub fn prefetch_offset(&self) -> usize {
        if matches!(self.layout, TextLayout::Llvm) { 2 * WORD } else { 0 }
    }

    /// Whether it begins with the address of its characters and their number, each of one byte. Then
    /// [`Text::plain_extent`] is the fast path to them.
    pub fn is_plain(&self) -> bool {
        matches!(self.layout, TextLayout::Gnu) && self.shift == 0
    }

    #[inline(always)]
    pub unsafe fn plain_extent(object: *const u8) -> (*const u8, usize) {
        // SAFETY: those are its first two words.
        unsafe { (pointer(object, 0), word(object, WORD)) }
    }

    /// [`Text::read`] for one that [`Text::is_plain`].
    #[inline(always)]
    pub unsafe fn read_plain<'a>(object: *const u8) -> &'a [u8] {
        // SAFETY: a string's data is never null.
        unsafe {
            let (data, len) = Text::plain_extent(object);
            std::slice::from_raw_parts(data, len)
        }
    }

    /// [`Text::capacity`] for one that [`Text::is_plain`].
    #[inline(always)]
    pub unsafe fn plain_capacity(object: *const u8) -> usize {
        // SAFETY: its third word is its capacity, unless its characters lie there.
        unsafe {
            let is_local = word(object, 0) == object.addr() + GNU_LOCAL;
            if is_local { 0 } else { word(object, GNU_LOCAL) }
        }
    }

    /// The size of the string object itself.
    pub fn size(&self) -> usize {
        self.ty.size()
    }

    /// The characters, which last until the string changes. A zero follows them.
    #[inline]
    pub unsafe fn read<'a>(&self, object: *const u8) -> &'a [u8] {
        // SAFETY: a string's data is never null.
        unsafe {
            let (data, len) = self.extent(object);
            std::slice::from_raw_parts(data, len)
        }
    }

    /// The address of the characters and their size in bytes, from the string's own bytes alone.
    #[inline]
    pub unsafe fn extent(&self, object: *const u8) -> (*const u8, usize) {
        // SAFETY: the module has confirmed the layout.
        unsafe {
            let (data, len) = match self.layout {
                TextLayout::Gnu => (pointer(object, 0).cast_const(), word(object, WORD)),
                TextLayout::Llvm if *object & 1 == 0 => {
                    (object.add(self.width()), *object as usize / 2)
                }
                TextLayout::Llvm => (pointer(object, 2 * WORD).cast_const(), word(object, WORD)),
                TextLayout::Thunks { read, .. } => read_by_thunk(read, object),
            };
            (data, len.saturating_mul(self.width()))
        }
    }

    /// How many characters its memory on the heap can hold. 0 if it has none, or does not tell.
    pub unsafe fn capacity(&self, object: *const u8) -> usize {
        // SAFETY: the module has confirmed the layout.
        unsafe {
            match self.layout {
                TextLayout::Gnu => Text::plain_capacity(object),
                TextLayout::Llvm if *object & 1 == 1 => word(object, 0).saturating_sub(2),
                _ => 0,
            }
        }
    }

    /// Like [`Text::construct`], and reserves `capacity` characters where its layout is known.
    pub unsafe fn construct_reserved(
        &self,
        place: *mut u8,
        bytes: &[u8],
        capacity: usize,
    ) -> Result<()> {
        let (len, mut padded) = (bytes.len() >> self.shift, bytes.to_vec());
        padded.resize(bytes.len().max(capacity << self.shift), 0);
        // SAFETY: a string on the heap keeps its length in its second word, in both layouts.
        unsafe {
            self.construct(place, &padded)?;
            if self.capacity(place) > 0 {
                put(place, WORD, len);
                return Ok(());
            }
            self.ty.destroy(place)?;
            self.construct(place, bytes)
        }
    }

    /// [`Text::construct`] for one that [`Text::is_plain`], which the compiler can then simplify.
    #[inline(always)]
    pub unsafe fn construct_plain(&self, place: *mut u8, bytes: &[u8]) -> Result<()> {
        // SAFETY: a plain string has just this layout and width.
        unsafe { Text { layout: TextLayout::Gnu, shift: 0, ..*self }.construct(place, bytes) }
    }

    /// Constructs a string of whole characters. `bytes` need not be aligned.
    #[inline(always)]
    pub unsafe fn construct(&self, place: *mut u8, bytes: &[u8]) -> Result<()> {
        let (len, width) = (bytes.len() >> self.shift, self.width());
        // SAFETY: the module has confirmed the layout. Each arm leaves space at `data` for the
        // characters, and has zeroed the one after them.
        unsafe {
            let data = match self.layout {
                TextLayout::Gnu if bytes.len() + width <= GNU_LOCAL_BYTES => {
                    let data = place.add(GNU_LOCAL);
                    put(place, 0, [data.expose_provenance(), len, 0, 0]);
                    data
                }
                TextLayout::Gnu => {
                    let data = self.allocate(len, len + 1)?;
                    put(place, 0, [data.expose_provenance(), len, len, 0]);
                    data
                }
                TextLayout::Llvm if bytes.len() + 2 * width <= LLVM_BYTES => {
                    put(place, 0, [len * 2, 0, 0]);
                    place.add(width)
                }
                TextLayout::Llvm => {
                    let capacity = (len + 1).next_multiple_of(8);
                    let data = self.allocate(len, capacity)?;
                    put(place, 0, [capacity | 1, len, data.expose_provenance()]);
                    data
                }
                TextLayout::Thunks { make, .. } => return self.make_by_thunk(make, place, bytes),
            };
            copy(bytes.as_ptr(), data, len << self.shift);
        }
        Ok(())
    }

    /// Memory for `capacity` characters, with a zero at `len`.
    #[inline(always)]
    unsafe fn allocate(&self, len: usize, capacity: usize) -> Result<*mut u8> {
        let width = self.width();
        let data = Pool::global(self.heap, width, width).allocate(capacity)?;
        // SAFETY: `len` is less than the capacity.
        (0..width).for_each(|byte| unsafe { put(data, len * width + byte, 0u8) });
        Ok(data)
    }

    #[inline(never)]
    unsafe fn make_by_thunk(&self, make: &Entry, place: *mut u8, bytes: &[u8]) -> Result<()> {
        let aligned = Scratch::new(bytes.len(), self.width())?;
        let mut len = bytes.len() >> self.shift;
        // SAFETY: the scratch is as large as the bytes, and the thunk takes these arguments.
        unsafe {
            aligned.address().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            make.call(null_mut(), &[aligned.address(), (&raw mut len).cast()], place)
        }
    }

    /// Runs its destructor, with no call into the module where its layout is known.
    #[inline(always)]
    pub unsafe fn destroy(&self, object: *mut u8) {
        // SAFETY: a string with a capacity has its characters from the module's `operator new`.
        unsafe {
            match self.layout {
                TextLayout::Gnu if Text::plain_capacity(object) == 0 => {}
                TextLayout::Gnu => (self.heap.deallocate)(pointer(object, 0).cast(), 1, false),
                _ => _ = self.ty.destroy(object),
            }
        }
    }

    /// Replaces the content.
    pub unsafe fn assign(&self, object: *mut u8, bytes: &[u8]) -> Result<()> {
        let fresh = Scratch::zeroed(self.ty)?;
        // SAFETY: the scratch is memory for a string, which is destroyed once it has been moved from.
        unsafe {
            self.construct(fresh.address(), bytes)?;
            self.ty.move_assign(object, fresh.address()).and(self.ty.destroy(fresh.address()))
        }
    }
}

#[inline(never)]
unsafe fn read_by_thunk(read: &Entry, object: *const u8) -> (*const u8, usize) {
    // SAFETY: the thunk stores an address and a length. It cannot throw.
    let found = unsafe { read.get::<[usize; 2]>(object.cast_mut(), &[]) };
    found.map_or((object, 0), |[data, len]| (std::ptr::with_exposed_provenance(data), len))
}
