//! Finds the memory that a live value leads to, whatever its fields are declared as.

use super::live::pointer_at;
use super::{Layout, LayoutKind, Role};
use crate::heap::{Heap, WORD};

struct Scan<'a> {
    heap: &'a mut Heap,
    enter: &'a mut dyn FnMut(usize, bool) -> bool,
    /// Values that wait to be scanned: their layout, their address and how many they are.
    typed: Vec<(&'static Layout, usize, usize)>,
    /// Memory of no known type, in which any word may be a pointer: its address and its size.
    untyped: Vec<(usize, usize)>,
    is_guess: bool,
}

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
        let typed = vec![(self, start, 1)];
        let mut scan = Scan { heap, enter, typed, untyped: Vec::new(), is_guess: false };
        while let Some((layout, start, count)) = scan.typed.pop() {
            let is_adapted =
                matches!(layout.kind(), LayoutKind::Codec { .. } | LayoutKind::Adapted(_));
            let layout = if is_adapted { Layout::declared(layout.ty) } else { layout };
            if count > 0 && !layout.flat().is_dense && scan.heap.can_read(start, layout.size) {
                scan.typed.push((layout, start + layout.size, count - 1));
                // SAFETY: its bytes have just been found readable.
                unsafe { scan.value(layout, start) };
            }
        }
        // The guesses come last, so that they never hide an address that is certain.
        scan.is_guess = true;
        while let Some((start, size)) = scan.untyped.pop() {
            for at in (start.next_multiple_of(WORD)..start + size / WORD * WORD).step_by(WORD) {
                scan.heap.read_word(at).inspect(|&word| scan.follow(word, None));
            }
        }
    }
}

impl Scan<'_> {
    /// `to` is what the pointer's type says that it leads to.
    fn follow(&mut self, address: usize, to: Option<&'static Layout>) {
        if !self.heap.is_address(address) || !(self.enter)(address, self.is_guess) {
            return;
        }
        match (self.heap.block_at(address), to.filter(|it| it.size > 0)) {
            (_, Some(to)) if to.ty.storage_scalar().is_some() => {}
            (Some(block), Some(to)) if block.size / to.size == 1 && !to.is_polymorphic() => {
                self.typed.push((to, address, 1))
            }
            (Some(block), _) => self.untyped.push((address, block.size)),
            (None, to) => self.typed.extend(to.map(|to| (to, address, 1))),
        }
    }

    /// # Safety
    /// The bytes of one such value can be read at `start`.
    unsafe fn value(&mut self, layout: &'static Layout, start: usize) {
        let at = std::ptr::with_exposed_provenance_mut::<u8>(start);
        // SAFETY: only the value's own bytes are read, and a container is walked once found sound.
        unsafe {
            match layout.kind() {
                LayoutKind::Record(record) => {
                    let members = record.stored().filter(|it| it.bits.is_none());
                    self.typed.extend(members.map(|it| (it.layout, start + it.offset, 1)));
                }
                LayoutKind::LiveArray(it) => {
                    self.typed.push((it.element, start, it.count(at).unwrap_or(0)))
                }
                &LayoutKind::Array { element, len } => self.typed.push((element, start, len)),
                LayoutKind::Choice { choice, alternatives } => {
                    let held = choice.index(at).map(|it| alternatives[it]);
                    self.typed.extend(held.map(|it| (it, start + choice.value_offset(), 1)));
                }
                LayoutKind::Union(union) => self
                    .typed
                    .extend(union.index(at).map(|it| (union.members[it].layout, start, 1))),
                LayoutKind::Container(it) if it.container.is_sound(self.heap, at) => {
                    let (element, container) = (it.element, it.container.open(at));
                    match container.contiguous() {
                        Some((first, count)) if count > 0 && (self.enter)(first.addr(), false) => {
                            self.typed.push((element, first.addr(), count))
                        }
                        Some(_) => {}
                        None => self
                            .typed
                            .extend(container.elements().map(|it| (element, it.addr(), 1))),
                    }
                }
                LayoutKind::Pointer(it) => {
                    let (to, is_one) =
                        (it.pointee.layout, matches!(it.pointee.role, Role::Object { .. }));
                    let is_typed = is_one || to.ty.storage_scalar().is_some();
                    self.follow(pointer_at(at.add(it.offset)).addr(), is_typed.then_some(to));
                }
                LayoutKind::Buffer(it) => {
                    let to = Some(it.element()).filter(|it| it.is_plain());
                    self.follow(pointer_at(at.add(it.offset)).addr(), to);
                }
                LayoutKind::Shared { shared, element, .. } if !shared.is_weak() => {
                    self.follow(shared.pointer(at).addr(), Some(element))
                }
                LayoutKind::Text { text, character } if !text.may_share() => {
                    self.follow(text.extent(at).0.addr(), Some(character))
                }
                LayoutKind::Opaque(_) | LayoutKind::Bytes(_) => {
                    self.untyped.push((start, layout.size))
                }
                _ => {}
            }
        }
    }
}
