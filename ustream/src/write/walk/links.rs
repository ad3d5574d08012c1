//! Writes pointers, smart pointers, views and buffers, each as the id of its target.

use super::pass::Walker;
use crate::format::tables::Place;
use crate::format::wire::{HERE, Link};
use crate::memory::{WORD, pointer_at};
use crate::shape::{Aim, Buffer, Length, Refusal, Shape};
use crate::write::index::ASKED_LEN;
use crate::write::targets::{claim, flag};
use metart::standard::SharedPtr;

/// In a row of pointers, how many lie between asking for the slot of one and reading it.
const POINTERS_AHEAD: usize = 2 * ASKED_LEN;

impl Walker<'_> {
    #[inline(always)]
    pub fn pointer(&mut self, address: *mut u8, aim: &'static Aim, claim: u16) {
        if address.is_null() {
            return self.out.null();
        }
        let id = self.survey.mention(address, aim, claim);
        self.out.link(id);
    }

    /// Writes a sequence of bare pointers.
    #[inline(never)]
    pub unsafe fn pointers(
        &mut self,
        element: &'static Shape,
        (aim, claim): (&'static Aim, u16),
        start: *mut u8,
        count: usize,
    ) {
        self.cover_array(element, start, count);
        self.out.varint(count + HERE);
        // SAFETY: the caller vouches for the pointers.
        let nth = |index: usize| unsafe { pointer_at(start.add(index * WORD)) };
        for index in 0..count {
            if index + POINTERS_AHEAD < count && self.survey.has_borrowers {
                self.survey.targets.prefetch_slot(nth(index + POINTERS_AHEAD));
            }
            self.pointer(nth(index), aim, claim);
        }
    }

    #[cold]
    pub fn refuse(&mut self, aim: &'static Aim, refusal: &Refusal) {
        let id = self.survey.refused(aim, refusal);
        self.out.link(id);
    }

    fn span(&mut self, id: u32, count: usize, spare: usize) {
        self.out.link(id);
        self.out.varint(count);
        self.out.varint(spare);
    }

    #[inline(never)]
    pub fn view(&mut self, aim: &'static Aim, data: *mut u8, count: usize) {
        if data.is_null() {
            return self.out.null();
        }
        let id = self.survey.mention(data, aim, if count == 0 { claim::NONE } else { claim::RAW });
        let longest = &mut self.survey.extents.entry(id).or_default().0;
        *longest = count.max(*longest);
        self.span(id, count, 0);
    }

    #[inline(never)]
    pub unsafe fn buffer(&mut self, buffer: &'static Buffer, at: *mut u8) {
        // SAFETY: the caller vouches for the field, and so for its siblings.
        let (data, count, room) = unsafe {
            let data = pointer_at(at.add(buffer.offset));
            if data.is_null() {
                return self.out.null();
            }
            (data, buffer.count(at), buffer.room(at))
        };
        let Some(count) = count else {
            let refusal = Refusal::skip("its length is negative, or no possible number".into());
            let id = self.survey.refused(buffer.aim, &refusal);
            return self.span(id, 0, 0);
        };
        let is_possible =
            |room: &usize| room.checked_mul(buffer.element().size).is_some_and(|it| it < 1 << 47);
        let spare = match buffer.length {
            Length::Terminated => 1,
            _ => room.filter(is_possible).map_or(0, |room| room.saturating_sub(count)),
        };
        let claim = if buffer.is_unique { claim::UNIQUE_OWNER } else { claim::SETTLED };
        let mut id = self.survey.mention(data, buffer.aim, claim);
        if *self.survey.extents.entry(id).or_insert((count, spare)) != (count, spare) {
            id = self.survey.targets.add(data, buffer.aim, claim);
            self.survey.extents.insert(id, (count, spare));
        }
        self.survey.owners.entry(id).or_insert(self.survey.current);
        self.span(id, count, spare);
    }

    #[inline(never)]
    pub unsafe fn shared(
        &mut self,
        shared: &SharedPtr,
        pointee: &'static Shape,
        alias: &'static Aim,
        at: *mut u8,
    ) {
        // SAFETY: the caller vouches for the pointer, which keeps its block alive.
        let (target, owned) = unsafe {
            let target = shared.pointer(at);
            let Some(block) = shared.block(at) else {
                return self.aliased(0, target, alias, claim::RAW);
            };
            if shared.is_weak() && block.use_count() == 0 {
                return self.expired(block.address(), alias);
            }
            match self.survey.known.ownership(shared, at, block) {
                Ok(ownership) => (target, ownership.owned(block)),
                Err(error) => return self.refuse(alias, &Refusal::skip(error.to_string())),
            }
        };
        if owned.address.is_null() {
            return self.aliased(0, target, alias, claim::RAW);
        }
        if owned.is_array || shared.is_array() {
            return self
                .refuse(alias, &Refusal::skip("it owns an array of no known length".into()));
        }
        let (mut owner_claim, mut target_claim) = (claim::SHARED_OWNER, claim::RAW);
        if shared.is_weak() {
            if self.survey.orphans.contains(&owned.address.addr())
                || self.survey.orphans.contains(&target.addr())
            {
                let cause = "no `shared_ptr` in the graph owns what it points to, so the copy's would \
                             have expired: save the `shared_ptr` that does";
                return self.refuse(alias, &Refusal::skip(cause.into()));
            }
            (owner_claim, target_claim, self.survey.has_weak) = (flag::WEAK, claim::NONE, true);
        }
        if owned.ty == pointee.ty && owned.address == target {
            return self.pointer(target, pointee.aim(), owner_claim);
        }
        let owner = self.survey.known.shape(owned.ty);
        match owner.base_at(target.addr().wrapping_sub(owned.address.addr()), pointee.ty) {
            // Raw pointers to the same base then find the same id.
            Some(0) if pointee.is_polymorphic() => self.pointer(target, pointee.aim(), owner_claim),
            Some(0) if owned.is_in_place || !owner.is_polymorphic() => {
                self.pointer(owned.address, owner.aim(), owner_claim);
            }
            _ => {
                let id = self.survey.mention(owned.address, owner.aim(), owner_claim);
                self.aliased(id, target, alias, target_claim);
            }
        }
    }

    fn aliased(&mut self, owner: u32, target: *mut u8, aim: &'static Aim, claim: u16) {
        if owner != 0 || !target.is_null() {
            self.out.array(Link { id: owner, is_aliased: true }.to_bytes());
        }
        self.pointer(target, aim, claim);
    }

    /// Expired pointers with one block stay equivalent to one another.
    fn expired(&mut self, block: *mut u8, aim: &'static Aim) {
        let (id, had) = self.survey.targets.find(block, aim, claim::NONE);
        if had.is_none() {
            self.survey.place(id, Place::Nothing);
        }
        self.out.link(id);
    }
}
