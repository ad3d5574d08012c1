//! Tells whether an object could lie at an address, before anything relies on its vtable.

use crate::heap::{Heap, WORD};
use crate::itanium::DerivedClass;
use crate::{Type, segment_of};
use std::cell::Cell;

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
        thread_local! {
            /// Some vtables that have passed, each with the images' epoch and its offset.
            static PASSED: [Cell<(usize, u64, usize)>; 61] = const { [const { Cell::new((0, 0, 0)) }; 61] };
        }
        let (vtable, epoch) = (self.read_word(address)?, crate::segments_epoch());
        PASSED.with(|passed| {
            let known = &passed[vtable / WORD % passed.len()];
            match known.get() {
                (last, then, offset) if (last, then) == (vtable, epoch) && vtable != 0 => {
                    Some(offset)
                }
                _ => {
                    self.check_vtable(vtable).inspect(|&offset| known.set((vtable, epoch, offset)))
                }
            }
        })
    }

    /// Gives its offset to the top. It takes several system calls.
    fn check_vtable(&mut self, vtable: usize) -> Option<usize> {
        if let Some((_, offset)) = DerivedClass::with_vtable(vtable) {
            return Some(offset.wrapping_neg());
        }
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
