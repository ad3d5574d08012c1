//! Writes pointers, smart pointers, views and buffers, each as the id of its target.

use super::Walker;
use super::values::NOT_CONSTRUCTED;
use crate::format::tables::Location;
use crate::format::wire::{INLINE, StoredPointer};
use crate::memory::{WORD, pointer_at};
use crate::write::state::SpanInfo;
use crate::write::targets::flag;
use metart::layout::{Buffer, Layout, Length, Op, Pointee, Pointer, Proof};
use metart::standard::SharedPtr;

/// In a row of pointers, how many lie between asking for the slot of one and reading it.
pub const POINTERS_AHEAD: usize = 16;
/// When the graph is retraced only the length of a link counts.
const ANY_ID: u32 = 1;

#[inline(always)]
pub fn claim_of(pointer: &Pointer) -> u16 {
    let proof = match pointer.proof {
        Proof::Header => flag::BY_HEADER,
        Proof::Rule => flag::BY_RULE,
        Proof::None | Proof::Owner => 0,
    };
    proof | if pointer.is_unique { flag::UNIQUE } else { 0 }
}

impl<const RESCAN: bool> Walker<'_, RESCAN> {
    #[inline(always)]
    fn id_for(&mut self, address: *mut u8, pointee: &'static Pointee, claim: u16) -> u32 {
        if RESCAN { ANY_ID } else { self.state.id_for(address, pointee, claim | self.claim) }
    }

    #[inline(always)]
    pub fn pointer(&mut self, address: *mut u8, pointee: &'static Pointee, claim: u16) {
        if address.is_null() {
            return self.out.null();
        }
        let id = self.id_for(address, pointee, claim);
        self.out.link(id);
    }

    /// Writes a sequence of bare pointers.
    #[inline(never)]
    pub unsafe fn pointers(&mut self, pointer: &'static Pointer, start: *mut u8, count: usize) {
        self.out.varint(count + INLINE);
        let claim = claim_of(pointer);
        // SAFETY: the caller has found the row readable.
        let nth = |index: usize| unsafe { pointer_at(start.add(index * WORD)) };
        for index in 0..count {
            if index + POINTERS_AHEAD < count && !RESCAN && !self.state.targets.defers() {
                self.state.targets.prefetch_slot(nth(index + POINTERS_AHEAD));
            }
            self.note(Op::Pointer(pointer), start.wrapping_add(index * WORD));
            self.pointer(nth(index), pointer.pointee, claim);
        }
    }

    #[cold]
    fn refused(&mut self, layout: &'static Layout, cause: &str) -> u32 {
        if RESCAN { ANY_ID } else { self.state.refused(layout.as_optional(), cause) }
    }

    /// Writes a link to a refusal. `cause` follows "because".
    #[cold]
    pub fn refuse(&mut self, layout: &'static Layout, cause: &str) {
        let id = self.refused(layout, cause);
        self.out.link(id);
    }

    /// Refuses the number or the bytes that come next, which have no link to say so.
    #[cold]
    pub fn refuse_hidden_address(&mut self) {
        if !RESCAN {
            self.refused(Layout::of(metart::Type::VOID), crate::write::refusal::HIDDEN_ADDRESS);
            self.state.hidden_addresses.push(self.out.position());
        }
    }

    /// Gives a container that lies too deep an entry of its own.
    pub fn postpone(&mut self, layout: &'static Layout, at: *mut u8) {
        let mut id = ANY_ID;
        if !RESCAN {
            id = self.state.targets.add_unindexed(
                at,
                layout.as_object(),
                flag::OUT_OF_LINE | self.claim,
            );
            self.state
                .spans
                .insert(id, SpanInfo { owner: self.state.current_object(), ..SpanInfo::default() });
        }
        self.out.link(id);
    }

    fn span(&mut self, id: u32, count: usize, spare: usize) {
        self.out.link(id);
        self.out.varint(count);
        self.out.varint(spare);
    }

    #[inline(never)]
    pub fn view(&mut self, pointee: &'static Pointee, data: *mut u8, count: usize) {
        if data.is_null() {
            return self.out.null();
        }
        let id =
            self.id_for(data, if count == 0 { pointee.layout.as_optional() } else { pointee }, 0);
        if !RESCAN {
            let longest = &mut self.state.spans.entry(id).or_default().count;
            *longest = count.max(*longest);
        }
        self.span(id, count, 0);
    }

    #[inline(never)]
    pub unsafe fn buffer(&mut self, buffer: &'static Buffer, at: *mut u8) {
        let (owner, heap) = (self.state.current_object(), &mut self.state.heap);
        // SAFETY: the field's object can be read, and so can its siblings.
        let (data, span) = unsafe {
            let data = pointer_at(at.add(buffer.offset));
            if data.is_null() {
                return self.out.null();
            }
            let span = buffer.count(heap, at).map(|count| {
                let spare = buffer.spare(heap, at, count);
                let is_terminated = matches!(buffer.length, Length::Terminated);
                let stated_spare =
                    if buffer.capacity.is_some() { spare } else { is_terminated.into() };
                SpanInfo { count, stated_spare, spare, owner }
            });
            (data, span)
        };
        let Some(span) = span else {
            let cause = match buffer.length {
                Length::Terminated => "it leads to no text that ends in a zero",
                _ => "its length is negative, or no possible number",
            };
            let id = self.refused(buffer.element(), cause);
            return self.span(id, 0, 0);
        };
        let claim = if buffer.is_unique { flag::UNIQUE } else { 0 };
        let mut id = self.id_for(data, buffer.pointee, claim);
        if !RESCAN {
            let known = *self.state.spans.entry(id).or_insert(span);
            if (known.count, known.spare) != (span.count, span.spare) {
                id = self.state.targets.add(data, buffer.pointee, claim | self.claim);
                self.state.spans.insert(id, span);
            }
        }
        self.span(id, span.count, span.spare);
    }

    /// Writes the elements of a buffer that is an entry.
    pub unsafe fn buffer_entry(&mut self, id: u32) {
        let (entry, count) = (self.state.targets[id], self.state.span(id).count);
        self.out.varint(count + INLINE);
        // SAFETY: the caller has found the elements readable.
        unsafe { self.array(entry.pointee().layout, entry.address, count, 1) };
    }

    #[inline(never)]
    pub unsafe fn shared(
        &mut self,
        shared: &SharedPtr,
        element: &'static Layout,
        alias: &'static Pointee,
        at: *mut u8,
    ) {
        /// Its vtable pointer, its counts, and what it owns or the start of that.
        const LEAST_BLOCK: usize = 3 * WORD;
        // SAFETY: the pointer keeps its block alive, and one that may be no pointer is checked first.
        let (target, owned) = unsafe {
            let target = shared.pointer(at);
            let Some(block) = shared.block(at) else { return self.aliased(0, target, alias) };
            let start = block.address().addr();
            if self.is_checking
                && !(start.is_multiple_of(WORD) && self.state.heap.can_read(start, LEAST_BLOCK))
            {
                return self.refuse(element, NOT_CONSTRUCTED);
            }
            if shared.is_weak() && block.use_count() == 0 {
                return self.expired(block.address(), alias);
            }
            let Some(ownership) = self.state.cache.ownerships.get(&block.vtable()) else {
                return match self.state.learn_ownership(shared, at, block) {
                    Ok(()) => self.shared(shared, element, alias, at),
                    Err(cause) => self.refuse(element, &cause),
                };
            };
            (target, ownership.owned(block))
        };
        if owned.address.is_null() {
            return self.aliased(0, target, alias);
        }
        if owned.is_array || shared.is_array() {
            return self.refuse(element, "it owns an array of no known length");
        }
        let owner =
            if owned.ty == element.ty { element } else { self.state.cache.layout(owned.ty) };
        let id = match owner.base_at(target.addr().wrapping_sub(owned.address.addr()), element.ty) {
            // Raw pointers to the same base then find the same id.
            Some(0) if element.is_polymorphic() => self.share(shared, target, element),
            Some(0) if owned.is_in_place || !owner.is_polymorphic() => {
                self.share(shared, owned.address, owner)
            }
            _ => {
                let id = self.share(shared, owned.address, owner);
                return self.aliased(
                    id,
                    target,
                    if shared.is_weak() { element.as_optional() } else { alias },
                );
            }
        };
        self.out.link(id);
    }

    /// The id of what a `shared_ptr` or a `weak_ptr` has a share of.
    #[inline(always)]
    fn share(&mut self, shared: &SharedPtr, address: *mut u8, layout: &'static Layout) -> u32 {
        if !shared.is_weak() {
            return self.id_for(address, layout.as_object(), flag::SHARED);
        }
        let targets = &self.state.targets;
        let owned =
            targets.find(address, layout.as_object()).filter(|&id| targets[id].is(flag::SHARED));
        owned.unwrap_or_else(|| self.id_for(address, layout.as_weak(), 0))
    }

    fn aliased(&mut self, owner: u32, target: *mut u8, pointee: &'static Pointee) {
        if owner != 0 || !target.is_null() {
            self.out.array(StoredPointer { id: owner, is_aliased: true }.to_bytes());
        }
        self.pointer(target, pointee, 0);
    }

    /// Expired pointers with one block stay equivalent to one another.
    fn expired(&mut self, block: *mut u8, pointee: &'static Pointee) {
        let id = self.id_for(block, pointee, 0);
        if !RESCAN && !self.state.targets[id].is(flag::LOCATED) {
            self.state.place(id, Location::Nothing);
        }
        self.out.link(id);
    }
}
