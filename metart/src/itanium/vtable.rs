//! Finds the vtable pointers of a class, so that an object can be made without a constructor.
//!
//! A vtable group holds one table for each vtable pointer in the object. Each table's address
//! point follows two words: the distance back to the whole object, and the `type_info`.

use super::TypeInfo;
use crate::error::error;
use crate::heap::{Heap, WORD};
use crate::module::registry::by_mangled;
use crate::module::segment_of;
use crate::{Result, Type};

/// The words from the start of the class's vtable group to the end of the segment that holds it.
fn group(ty: Type) -> Option<&'static [usize]> {
    let start = ty.class()?.vtable?.address();
    let len = (segment_of(start.addr())?.end - start.addr()) / WORD;
    // SAFETY: these words are mapped and aligned. Callers stop at the last address point, so they
    // read only the constant group.
    Some(unsafe { std::slice::from_raw_parts(start.cast(), len) })
}

/// The index of the first address point. Offsets of virtual bases come before it.
fn primary_index(ty: Type, group: &[usize]) -> Option<usize> {
    if ty.class()?.virtual_bases.is_empty() {
        return Some(2);
    }
    // In a program at a low address, a `type_info` may look like an offset in a large class.
    let is_offset = |word: usize| (word as isize).unsigned_abs() <= ty.size();
    let at = group.iter().position(|&word| !is_offset(word) || is_type_info_of(ty, word))?;
    is_type_info_of(ty, group[at]).then_some(at + 1)
}

/// Without RTTI the word may be a function instead, so nothing is read that is not mapped.
fn is_type_info_of(ty: Type, word: usize) -> bool {
    let mut heap = Heap::new();
    let name = segment_of(word).and_then(|_| heap.read_word(word + WORD));
    // SAFETY: it lies in a loaded image, and its name has just been found to be readable text.
    let info = |_| unsafe { TypeInfo::new(std::ptr::with_exposed_provenance(word)) };
    let mangled =
        name.and_then(|name| heap.text_len(name, 1)).and_then(info).map(TypeInfo::mangled);
    mangled.is_some_and(|it| it == ty.mangled() || by_mangled(it) == Some(ty))
}

/// The vtable pointer at the start of a complete object of the class.
pub(crate) fn primary_address_point(ty: Type) -> Option<usize> {
    let group = group(ty)?;
    Some(group.as_ptr().wrapping_add(primary_index(ty, group)?).addr())
}

/// The vtable pointer at `offset` in a complete object of the class.
pub(crate) fn vtable_pointer(ty: Type, offset: usize) -> Result<usize> {
    let missing = |cause: &str| {
        error!(Unavailable, "`{ty}` cannot be made without its constructor, because {cause}")
    };
    let group = group(ty).ok_or_else(|| missing("the library does not export its vtable"))?;
    let primary = primary_index(ty, group)
        .ok_or_else(|| missing("it has virtual bases and was compiled without RTTI"))?;
    let marker = [offset.wrapping_neg(), group[primary - 1]];
    let at = group[primary - 2..].windows(2).position(|pair| pair == marker);
    let at = at.ok_or_else(|| missing("its vtable does not match its header"))?;
    Ok(group.as_ptr().wrapping_add(primary + at).expose_provenance())
}
