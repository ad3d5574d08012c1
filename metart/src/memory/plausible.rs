//! Tells whether an object could lie at an address, before anything relies on its vtable.

use super::heap::Heap;
use crate::{Type, segment_of};

const WORD: usize = size_of::<usize>();

impl Heap {
    /// Whether a `ty` could lie at `address`.
    pub fn is_object(&mut self, ty: Type, address: usize) -> bool {
        ty.size() > 0
            && address.is_multiple_of(ty.align().max(1))
            && self.can_read(address, ty.size())
            && (!ty.class().is_some_and(|class| class.is_dynamic()) || self.has_vtable(address))
    }

    /// Whether a vtable pointer lies at `address`, and another where that says the whole object begins.
    pub fn has_vtable(&mut self, address: usize) -> bool {
        self.offset_to_top(address).is_some_and(|offset| {
            offset == 0 || self.offset_to_top(address.wrapping_add(offset)) == Some(0)
        })
    }

    fn offset_to_top(&mut self, address: usize) -> Option<usize> {
        let vtable = self.read_word(address)?;
        segment_of(vtable.wrapping_sub(2 * WORD))?;
        let (offset, info) = (self.constant(vtable - 2 * WORD)?, self.constant(vtable - WORD)?);
        // Code that is compiled without RTTI leaves the second word null.
        (offset as isize <= 0 && (info == 0 || self.is_class_info(info))).then_some(offset)
    }

    /// A word of a program's image. A sanitizer may have poisoned it, if it is no vtable's.
    fn constant(&mut self, address: usize) -> Option<usize> {
        segment_of(address).and_then(|_| self.read_word(address))
    }

    /// A `type_info` has a name, and is itself polymorphic, with a `type_info` that has one.
    fn is_class_info(&mut self, info: usize) -> bool {
        let own = self.constant(info).and_then(|vtable| self.constant(vtable.wrapping_sub(WORD)));
        let mut has_name = |info: usize| {
            let name = self.constant(info.wrapping_add(WORD));
            name.and_then(|name| self.text_len(name, 1)).is_some_and(|len| len > 0)
        };
        own.is_some_and(&mut has_name) && has_name(info)
    }
}
