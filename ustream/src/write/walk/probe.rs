//! Tells whether an object can be read at all, for snapshots of graphs that may hold wild pointers.
//!
//! Invariant: memory is touched only once the kernel has said that it can be read.

use crate::memory::{WORD, pointer_at};
use crate::shape::{Aim, Collection, Form, Length, Role, Shape};
use metart::itanium::dynamic_type;

/// Anything longer is taken for noise.
const MAX_LEN: usize = 1 << 34;

#[derive(Default)]
pub struct Probe(metart::heap::Heap);

impl Probe {
    fn can_read(&mut self, start: *const u8, len: usize) -> bool {
        len < MAX_LEN && self.0.can_read(start.addr(), len)
    }

    /// Whether the `count` values that a pointer with this aim leads to can be walked.
    pub fn accepts(&mut self, aim: &'static Aim, mut address: *mut u8, count: usize) -> bool {
        let mut shape = aim.pointee;
        if !address.addr().is_multiple_of(shape.ty.align()) {
            return false;
        }
        if matches!(aim.role, Role::Object { is_polymorphic: true }) {
            if !self.0.has_vtable(address.addr()) {
                return false;
            }
            // SAFETY: it has a vtable pointer.
            let found = unsafe { dynamic_type(shape.ty, address) };
            (shape, address) = (Shape::of(found.ty), found.address);
        }
        let mut work = vec![(shape, address, count)];
        while let Some((shape, start, count)) = work.pop() {
            if !self.can_read(start, count.saturating_mul(shape.size)) {
                return false;
            }
            let mut values = (0..count).map(|index| start.wrapping_add(index * shape.size));
            // SAFETY: the values can be read.
            let accepts = |at| unsafe { self.accepts_value(shape, at, &mut work) };
            if !shape.is_plain() && !values.all(accepts) {
                return false;
            }
        }
        true
    }

    /// Whether each word of a standard object that is large enough to be a pointer can be followed.
    unsafe fn has_sound_words(&mut self, at: *const u8, words: usize) -> bool {
        (0..words).all(|index| {
            // SAFETY: the caller vouches that the words can be read.
            let word = unsafe { pointer_at(at.add(index * WORD)) };
            word.addr() < MAX_LEN
                || self.can_read(word.wrapping_sub(1), 1)
                || self.can_read(word, 1)
        })
    }

    /// Checks what a value leads to by itself, and adds its parts to `work`.
    unsafe fn accepts_value(
        &mut self,
        shape: &'static Shape,
        at: *mut u8,
        work: &mut Vec<(&'static Shape, *mut u8, usize)>,
    ) -> bool {
        // SAFETY: the value's own bytes can be read, and each pointer is checked before it is followed.
        unsafe {
            match shape.form() {
                Form::Record(record) => {
                    let members = record.stored().filter(|member| member.bits.is_none());
                    work.extend(members.map(|member| (member.shape, at.add(member.offset), 1)));
                }
                &Form::Array { element, len } => work.push((element, at, len)),
                Form::Choice { choice, alternatives } => {
                    work.extend(
                        choice
                            .index(at)
                            .map(|it| (alternatives[it], at.add(choice.value_offset()), 1)),
                    );
                }
                Form::Union(union) => {
                    work.extend(union.index(at).map(|it| (union.members[it].shape, at, 1)))
                }
                Form::Text { text, .. } => {
                    let (start, len) = text.extent(at);
                    return self.can_read(start, len);
                }
                Form::Bits(bits) if bits.fixed_len().is_none() => {
                    return self.has_sound_words(at, 1) && {
                        let (start, len) = bits.read(at);
                        self.can_read(start, len / 8)
                    };
                }
                Form::Container(it) => return self.accepts_container(it, at, work),
                Form::Shared { shared, .. } => {
                    return shared
                        .block(at)
                        .is_none_or(|block| self.0.has_vtable(block.address().addr()));
                }
                Form::Buffer(buffer) if matches!(buffer.length, Length::Terminated) => {
                    let text = pointer_at(at.add(buffer.offset));
                    return text.is_null() || self.can_read(text, 1);
                }
                _ => {}
            }
        }
        true
    }

    unsafe fn accepts_container(
        &mut self,
        it: &'static Collection,
        at: *mut u8,
        work: &mut Vec<(&'static Shape, *mut u8, usize)>,
    ) -> bool {
        // SAFETY: the container's own bytes can be read. Its first words, past a comparator's, are
        // pointers and counts in both libraries; if they are sound, so its nodes are taken to be.
        unsafe {
            let words = (it.container.ty().size() / WORD).min(4);
            let skipped =
                usize::from(it.container.keys().is_some() && !it.container.is_hashed()) * 2;
            if !self.has_sound_words(at.add(skipped * WORD), words.saturating_sub(skipped)) {
                return false;
            }
            if it.container.vector().is_some() && pointer_at(at.add(WORD)) < pointer_at(at) {
                return false;
            }
            match it.container.contiguous(at) {
                Some((start, count)) => work.push((it.element, start, count)),
                None if it.container.len(at) >= MAX_LEN => return false,
                None => {
                    work.extend(it.container.elements(at).map(|element| (it.element, element, 1)))
                }
            }
        }
        true
    }
}
