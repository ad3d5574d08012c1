//! Encodes pointers, smart pointers, views and buffers, each as the id of its target.

use super::encoder::Encoder;
use crate::format::tables::Location;
use crate::format::wire::{OUT_OF_LINE, StoredPointer};
use crate::memory::{WORD, pointer_at};
use crate::write::causes::{HIDDEN_ADDRESS, NOT_CONSTRUCTED};
use crate::write::state::SpanInfo;
use crate::write::targets::{Target, flag};
use metart::layout::{Buffer, Layout, Length, Pointee, Pointer, Proof};
use metart::standard::{Owned, SharedPtr};

/// A rescan only counts bytes, and every id takes four.
const ANY_ID: u32 = 1;

/// What a pointer's type and rules say of its target, as flags.
#[inline(always)]
pub fn claim_of(pointer: &Pointer) -> u16 {
    let proof = match pointer.proof {
        Proof::Header => flag::BY_HEADER,
        Proof::Rule => flag::BY_RULE,
        Proof::None | Proof::Owner => 0,
    };
    proof | if pointer.is_unique { flag::UNIQUE } else { 0 }
}

impl<const RESCAN: bool> Encoder<'_, RESCAN> {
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
        self.out.id(id);
    }

    /// Writes an id that stands for a refusal. `cause` follows "because".
    #[cold]
    pub fn refuse(&mut self, layout: &'static Layout, cause: &str) {
        let id = if RESCAN { ANY_ID } else { self.state.refused_id(layout.as_optional(), cause) };
        self.out.id(id);
    }

    /// Refuses the number or the bytes that come next. They have no id, so their position is kept.
    #[cold]
    pub fn refuse_hidden_address(&mut self) {
        self.state.refused_id(Layout::of(metart::Type::VOID).as_optional(), HIDDEN_ADDRESS);
        self.state.hidden_addresses.push(self.out.position());
    }

    /// Makes a container or a stand-in that is nested too deeply a new entry, and writes its id.
    pub fn out_of_line(&mut self, layout: &'static Layout, at: *mut u8) {
        self.out.varint(OUT_OF_LINE);
        if let Some(findings) = self.findings().filter(|findings| findings.is_sealed) {
            findings.sealed.insert(at.addr());
        }
        let mut id = ANY_ID;
        if !RESCAN {
            let state = &mut *self.state;
            id = state.targets.push(Target::new(
                at,
                layout.as_object(),
                flag::OUT_OF_LINE | self.claim,
            ));
            state
                .spans
                .insert(id, SpanInfo { owner: state.current_object(), ..SpanInfo::default() });
        }
        self.out.id(id);
    }

    /// What follows the id of a view or a buffer.
    fn lengths(&mut self, count: usize, spare: usize) {
        self.out.varint(count);
        self.out.varint(spare);
    }

    #[inline(never)]
    pub fn view(&mut self, pointee: &'static Pointee, (data, count): (*mut u8, usize)) {
        if data.is_null() {
            return self.out.null();
        }
        let id =
            self.id_for(data, if count == 0 { pointee.layout.as_optional() } else { pointee }, 0);
        if !RESCAN {
            let longest = &mut self.state.spans.entry(id).or_default().count;
            *longest = count.max(*longest);
        }
        self.out.id(id);
        self.lengths(count, 0);
    }

    /// # Safety
    /// `at` is this buffer's field in a readable object.
    #[inline(never)]
    pub unsafe fn buffer(&mut self, buffer: &'static Buffer, at: *mut u8) {
        let (owner, heap) = (self.state.current_object(), &mut self.state.heap);
        let is_terminated = matches!(buffer.length, Length::Terminated);
        // SAFETY: the pointer and the fields that count its elements lie in the same readable object.
        let (data, lengths) = unsafe {
            let data = pointer_at(at.add(buffer.offset));
            if data.is_null() {
                return self.out.null();
            }
            (data, buffer.count(heap, at).map(|count| (count, buffer.spare(heap, at, count))))
        };
        let Some((count, spare)) = lengths else {
            let cause = match is_terminated {
                true => "it leads to no text that ends in a zero",
                false => "its length is negative, or no possible number",
            };
            self.refuse(buffer.element(), cause);
            return self.lengths(0, 0);
        };
        let claim = if buffer.is_unique { flag::UNIQUE } else { 0 };
        let mut id = self.id_for(data, buffer.pointee, claim);
        if !RESCAN {
            let stated_spare = if buffer.capacity.is_some() { spare } else { is_terminated.into() };
            let span = SpanInfo { count, stated_spare, spare, owner };
            let known = *self.state.spans.entry(id).or_insert(span);
            if (known.count, known.spare) != (count, spare) {
                id = self.state.targets.add(data, buffer.pointee, claim | self.claim);
                self.state.spans.insert(id, span);
            }
        }
        self.out.id(id);
        self.lengths(count, spare);
    }

    /// Writes a `shared_ptr` or a `weak_ptr` to `element`. `alias` is the pointee of an aliasing one.
    ///
    /// # Safety
    /// `at` is a readable smart pointer of this kind, which is valid unless `is_checking`.
    #[inline(never)]
    pub unsafe fn shared(
        &mut self,
        shared: &SharedPtr,
        element: &'static Layout,
        alias: &'static Pointee,
        at: *mut u8,
    ) {
        /// A vtable pointer, the counts, and the object or a pointer to it.
        const MIN_BLOCK_SIZE: usize = 3 * WORD;
        // SAFETY: a valid pointer keeps its control block alive. The block of any other is checked to
        // be readable, and is asked what it owns only if it has a known or a valid vtable.
        let (target, owned) = unsafe {
            let target = shared.pointer(at);
            let Some(block) = shared.block(at) else { return self.aliased(0, target, alias) };
            let (start, heap) = (block.address().addr(), &mut self.state.heap);
            if self.is_checking
                && !(start.is_multiple_of(WORD) && heap.can_read(start, MIN_BLOCK_SIZE))
            {
                return self.refuse(element, NOT_CONSTRUCTED);
            }
            if shared.is_weak() && block.use_count() == 0 {
                return self.expired(block.address(), alias);
            }
            let block_contents = &mut self.state.cache.block_contents;
            let content = match block_contents.get(&block.vtable()) {
                Some(known) => known,
                None if !heap.has_vtable(start) => return self.refuse(element, NOT_CONSTRUCTED),
                None => match shared.ownership(at) {
                    Ok(found) => block_contents.entry(block.vtable()).or_insert(found),
                    Err(error) => return self.refuse(element, &error.to_string()),
                },
            };
            (target, content.owned(block))
        };
        let Owned { address, ty, is_array, is_in_place } = owned;
        if address.is_null() {
            return self.aliased(0, target, alias);
        }
        if is_array || shared.is_array() {
            return self.refuse(element, "it owns an array of no known length");
        }
        let owner = if ty == element.ty { element } else { self.state.cache.layout(ty) };
        let id = match owner.base_at(target.addr().wrapping_sub(address.addr()), element.ty) {
            // Raw pointers to the same base then find the same id.
            Some(0) if element.is_polymorphic() => {
                self.shared_id(shared.is_weak(), target, element)
            }
            Some(0) if is_in_place || !owner.is_polymorphic() => {
                self.shared_id(shared.is_weak(), address, owner)
            }
            _ => {
                let id = self.shared_id(shared.is_weak(), address, owner);
                let alias = if shared.is_weak() { element.as_optional() } else { alias };
                return self.aliased(id, target, alias);
            }
        };
        self.out.id(id);
    }

    /// The id of the object that a `shared_ptr` owns, or that a `weak_ptr` observes.
    #[inline(always)]
    pub fn shared_id(&mut self, is_weak: bool, address: *mut u8, layout: &'static Layout) -> u32 {
        if !is_weak {
            return self.id_for(address, layout.as_object(), flag::SHARED);
        }
        let targets = &self.state.targets;
        let owned =
            targets.find(address, layout.as_object()).filter(|&id| targets[id].is(flag::SHARED));
        owned.unwrap_or_else(|| self.id_for(address, layout.as_weak(), 0))
    }

    /// Writes the id of a smart pointer's owner, which is 0 for none, and then its target.
    fn aliased(&mut self, owner: u32, target: *mut u8, pointee: &'static Pointee) {
        if owner != 0 || !target.is_null() {
            self.out.array(StoredPointer { id: owner, is_aliased: true }.to_bytes());
        }
        self.pointer(target, pointee, 0);
    }

    /// Expired pointers with one control block get one id, so that their copies stay equivalent.
    fn expired(&mut self, block: *mut u8, pointee: &'static Pointee) {
        let id = self.id_for(block, pointee, 0);
        if !RESCAN && !self.state.targets[id].is(flag::LOCATED) {
            self.state.locate(id, Location::Nothing);
        }
        self.out.id(id);
    }
}
