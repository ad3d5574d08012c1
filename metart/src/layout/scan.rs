//! Finds the memory that a live value leads to, whatever its fields are declared as.

use super::live::pointer_at;
use super::{Layout, LayoutKind, Role};
use crate::heap::Heap;

const WORD: usize = size_of::<usize>();

/// Bytes at an address: so many values of a layout, or else words of which any may be a pointer.
type Stretch = (Option<&'static Layout>, usize, usize);

impl Layout {
    /// Calls `enter` with each address that the value at `start` leads to, and looks there too if it
    /// returns true. Where a type does not say what it holds, any word may be a pointer, and `enter`
    /// is told that what follows is a guess. Codecs and owners make no difference, and a field with
    /// `skip` is passed over.
    ///
    /// # Safety
    /// `start` is a live value of this type, and nothing changes what it leads to meanwhile.
    pub unsafe fn reach(
        &'static self,
        heap: &mut Heap,
        start: usize,
        enter: &mut dyn FnMut(usize, bool) -> bool,
    ) {
        let mut work: Vec<Stretch> = vec![(Some(self), start, 1)];
        // The guesses come last, so that they never hide an address that is certain.
        let (mut guesses, mut is_guess) = (Vec::new(), false);
        while let Some((layout, start, count)) = work.pop().or_else(|| {
            is_guess = true;
            guesses.pop()
        }) {
            if layout.is_none() && !is_guess {
                guesses.push((layout, start, count));
                continue;
            }
            let mut enter = |address| enter(address, is_guess);
            let mut follow =
                |heap: &mut Heap, work: &mut Vec<Stretch>, address, to: Option<&'static Layout>| {
                    if !heap.is_address(address) || !enter(address) {
                        return;
                    }
                    match (heap.block_at(address), to.filter(|it| it.size > 0)) {
                        (_, Some(to)) if to.ty.storage_scalar().is_some() => {}
                        (Some(block), Some(to))
                            if block.size / to.size == 1 && !to.is_polymorphic() =>
                        {
                            work.push((Some(to), address, 1))
                        }
                        (Some(block), _) => work.push((None, address, block.size / WORD)),
                        (None, Some(to)) => work.push((Some(to), address, 1)),
                        (None, None) => {}
                    }
                };
            let Some(layout) = layout.map(|it| {
                if let LayoutKind::Codec { .. } = it.kind() { Layout::declared(it.ty) } else { it }
            }) else {
                for at in (start.next_multiple_of(WORD)..start + count * WORD).step_by(WORD) {
                    heap.read_word(at)
                        .into_iter()
                        .for_each(|word| follow(heap, &mut work, word, None));
                }
                continue;
            };
            if count == 0 || layout.flat().is_dense || !heap.can_read(start, layout.size) {
                continue;
            }
            work.push((Some(layout), start + layout.size, count - 1));
            let at = std::ptr::with_exposed_provenance_mut::<u8>(start);
            // SAFETY: the value's bytes can be read, and a container is walked only once it is found sound.
            unsafe {
                match layout.kind() {
                    LayoutKind::Record(record) => {
                        let members = record.stored().filter(|it| it.bits.is_none());
                        work.extend(members.map(|it| (Some(it.layout), start + it.offset, 1)));
                    }
                    &LayoutKind::Array { element, len } => work.push((Some(element), start, len)),
                    LayoutKind::Choice { choice, alternatives } => {
                        work.extend(
                            choice.index(at).map(|it| {
                                (Some(alternatives[it]), start + choice.value_offset(), 1)
                            }),
                        );
                    }
                    LayoutKind::Union(union) => work.extend(
                        union.index(at).map(|it| (Some(union.members[it].layout), start, 1)),
                    ),
                    LayoutKind::Container(it) if it.container.is_sound(heap, at) => {
                        match it.container.contiguous(at) {
                            Some((first, count)) if count > 0 && enter(first.addr()) => {
                                work.push((Some(it.element), first.addr(), count))
                            }
                            Some(_) => {}
                            None => work.extend(
                                it.container
                                    .elements(at)
                                    .map(|element| (Some(it.element), element.addr(), 1)),
                            ),
                        }
                    }
                    LayoutKind::Pointer(it) => {
                        let is_typed = matches!(it.pointee.role, Role::Object { .. })
                            || it.pointee.layout.ty.storage_scalar().is_some();
                        follow(
                            heap,
                            &mut work,
                            pointer_at(at.add(it.offset)).addr(),
                            is_typed.then_some(it.pointee.layout),
                        );
                    }
                    LayoutKind::Buffer(it) => {
                        let to = Some(it.element()).filter(|it| it.is_plain());
                        follow(heap, &mut work, pointer_at(at.add(it.offset)).addr(), to);
                    }
                    LayoutKind::Shared { shared, element, .. } if !shared.is_weak() => {
                        follow(heap, &mut work, shared.pointer(at).addr(), Some(element))
                    }
                    LayoutKind::Text { text, character } if !text.may_share() => {
                        follow(heap, &mut work, text.extent(at).0.addr(), Some(character))
                    }
                    LayoutKind::Opaque(_) | LayoutKind::Bytes(_) => {
                        work.push((None, start, layout.size / WORD))
                    }
                    _ => {}
                }
            }
        }
    }
}
