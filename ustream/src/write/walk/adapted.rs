//! Writes the classes that have an adapter, each as the standard class of its kind is written.

use super::encoder::{Encoder, RescanJob};
use super::region::{Region, RegionKind};
use crate::format::tables::ROOT;
use crate::format::wire::{FIRST_ALTERNATIVE, INLINE};
use crate::write::causes::{self, NOT_CONSTRUCTED};
use crate::write::state::{Contents, Purpose};
use crate::write::targets::flag;
use metart::Result;
use metart::layout::{
    Adapted, AdaptedChoice, AdaptedContainer, AdaptedPointer, Elements, Layout, Listing, Role,
};
use metart::model::PointerKind;
use std::collections::hash_map::Entry;
use std::rc::Rc;

/// How many containers deep an adapted one may lie in an entry. It is less than for a standard one, so
/// that its keys and its state are not written out of line: the loader needs them at once.
const INLINE_DEPTH: usize = 4;

/// Each unsafe method needs `at` to be a live value of the class that it is given.
impl<const RESCAN: bool> Encoder<'_, RESCAN> {
    #[inline(never)]
    pub unsafe fn adapted(
        &mut self,
        layout: &'static Layout,
        adapted: &'static Adapted,
        at: *mut u8,
        depth: usize,
    ) {
        // SAFETY: `at` is a live value of the class that `adapted` describes.
        let written = unsafe {
            match adapted {
                Adapted::Container(it) => self.adapted_container(layout, it, at, depth),
                Adapted::Choice(it) => self.adapted_choice(layout, it, at, depth),
                Adapted::Pointer(it) => {
                    return self
                        .adapted_pointer(it, at)
                        .unwrap_or_else(|it| self.refuse(layout, &it));
                }
            }
        };
        written.unwrap_or_else(|cause| self.refuse_value(layout, &cause));
    }

    /// Runs `write` on the contents of an object, which `read` gets from its adapter. Any that are made
    /// for the purpose are kept until the graph ends, so that every walk sees the same ones.
    #[inline(always)]
    fn with_contents(
        &mut self,
        layout: &'static Layout,
        at: *mut u8,
        read: impl FnOnce() -> Result<Contents>,
        write: impl FnOnce(&mut Self, &Contents) -> Result<(), String>,
    ) -> Result<(), String> {
        let (kept, key) = (&mut self.state.contents, (at.addr(), layout.index));
        if let Some((_, contents)) = (!kept.is_empty()).then(|| kept.get(&key).cloned()).flatten() {
            return write(self, &contents);
        }
        let contents = read().map_err(|error| failure(layout, &error))?;
        if !contents.listing.has_copies() && contents.is_state_plain {
            return write(self, &contents);
        }
        let contents = Rc::new(contents);
        kept.insert(key, (layout, contents.clone()));
        write(self, &contents)
    }

    /// An error is the cause of a refusal, and nothing has been written.
    unsafe fn adapted_container(
        &mut self,
        layout: &'static Layout,
        it: &'static AdaptedContainer,
        at: *mut u8,
        depth: usize,
    ) -> Result<(), String> {
        let is_state_plain = it.state.is_none_or(|state| state.flat().is_plain);
        // SAFETY: `at` is a live container.
        let read = || unsafe {
            Ok(Contents { listing: it.elements.list(at)?, state: it.state_of(at)?, is_state_plain })
        };
        self.with_contents(layout, at, read, |encoder, Contents { listing, state, .. }| {
            let (count, position) = (listing.count(), encoder.out.position());
            encoder.check_listing(&it.elements, listing)?;
            if it.def.detach.is_some() {
                encoder.check_sharing(&it.elements, listing, at)?;
            }
            if !is_state_plain && it.state.is_some_and(|state| state.reachable().has_pointers) {
                return Err(format!("the `state` of `{}` holds a pointer", layout.ty));
            }
            let is_shallow = is_state_plain && (count == 0 || it.elements.layout.flat().is_plain);
            if depth >= INLINE_DEPTH && !is_shallow {
                encoder.out_of_line(layout, at);
                return Ok(());
            }
            encoder.out.varint(count + INLINE);
            if it.def.is_hashed {
                encoder.out.varint(count);
                encoder.out.array(1f32.to_le_bytes());
            }
            // SAFETY: the adapter has made the state and listed the elements of a live container.
            unsafe {
                if let Some((layout, state)) = it.state.zip(state.as_ref()) {
                    encoder.value(layout, state.start(), depth + 1);
                }
                encoder.listed(&it.elements, listing, Some(position), depth + 1);
            }
            Ok(())
        })
    }

    unsafe fn adapted_choice(
        &mut self,
        layout: &'static Layout,
        it: &'static AdaptedChoice,
        at: *mut u8,
        depth: usize,
    ) -> Result<(), String> {
        // SAFETY: `at` is a live optional or variant.
        let current = unsafe { it.current(at) }.map_err(|error| failure(layout, &error))?;
        let Some((index, value)) = current else {
            if !it.def.is_optional {
                return Err("it holds none of its alternatives".to_owned());
            }
            self.out.varint(INLINE);
            return Ok(());
        };
        let read = || {
            // SAFETY: `at` is a live value that holds this alternative.
            let listing = unsafe { value.list(at) }?;
            Ok(Contents { listing, state: None, is_state_plain: true })
        };
        self.with_contents(layout, at, read, |encoder, Contents { listing, .. }| {
            encoder.check_listing(value, listing)?;
            encoder.out.varint(FIRST_ALTERNATIVE + index);
            // SAFETY: the adapter has listed the value.
            unsafe { encoder.listed(value, listing, None, depth) };
            Ok(())
        })
    }

    #[inline(always)]
    fn check_listing(&mut self, elements: &Elements, listing: &Listing) -> Result<(), String> {
        let (heap, size) = (&mut self.state.heap, elements.layout.size);
        let mut is_readable = |(start, len): (*mut u8, usize)| {
            len == 0 || heap.can_read(start.addr(), len.saturating_mul(size))
        };
        if self.is_checking && !listing.runs().all(&mut is_readable) {
            return Err(NOT_CONSTRUCTED.to_owned());
        }
        match &elements.placement().obstacle {
            Some(cause) if self.state.purpose == Purpose::Save && listing.count() > 0 => {
                Err(cause.clone())
            }
            _ => Ok(()),
        }
    }

    /// Notes the elements of a copy-on-write container. If another shares them, each copy gets its own,
    /// which is wrong for elements that may own what they point to, and for a pointer to one.
    #[inline(always)]
    fn check_sharing(
        &mut self,
        elements: &Elements,
        listing: &Listing,
        at: *mut u8,
    ) -> Result<(), String> {
        let targets = &self.state.targets;
        let matters = self.state.purpose == Purpose::Save
            && targets.count() > 0
            && targets[ROOT].pointee().layout.reachable().has_pointers;
        let Some(first) = matters.then(|| listing.addresses().next()).flatten() else {
            return Ok(());
        };
        let is_first = self.state.shared_elements.add(first.addr(), at.addr());
        match !is_first && elements.placement().may_own {
            true => Err(format!(
                "it shares its elements with another container, and only the copy constructor of \
                 `{}` can give each its own: detach one of them first",
                elements.layout.ty
            )),
            false => Ok(()),
        }
    }

    /// Writes listed elements. `position` is that of their sequence's head, if they are one.
    #[inline(always)]
    unsafe fn listed(
        &mut self,
        elements: &'static Elements,
        listing: &Listing,
        position: Option<usize>,
        depth: usize,
    ) {
        let claim = self.claim;
        self.claim |= if listing.has_copies() { flag::IN_STAND_IN } else { 0 };
        let was_sealed = self.findings().is_some_and(|findings| findings.is_sealed);
        // SAFETY: the listed elements are live.
        unsafe {
            if RESCAN {
                self.search_listed(elements, listing, position);
            }
            for (start, len) in listing.runs().filter(|run| run.1 > 0) {
                self.array(elements.layout, start, len, depth);
            }
        }
        self.claim = claim;
        if let Some(findings) = self.findings() {
            findings.is_sealed = was_sealed;
        }
    }

    /// Searches elements for targets. If the loader could not keep pointers to them, it seals the search.
    unsafe fn search_listed(
        &mut self,
        elements: &Elements,
        listing: &Listing,
        position: Option<usize>,
    ) {
        let Some(RescanJob::SearchContainers(findings)) = &mut self.job else { return };
        findings.is_sealed |=
            !elements.placement().is_possible && self.state.purpose == Purpose::Save;
        let first = listing.addresses().next();
        findings.is_sealed |=
            first.is_some_and(|it| self.state.shared_elements.is_shared(it.addr()));
        if listing.has_copies() {
            return;
        }
        for (start, _) in listing.runs().filter(|run| run.1 > 0) {
            self.state.retract_node_around(start.addr(), findings);
        }
        // The value of an optional is found through the object that holds it.
        let Some(position) = position else { return };
        // SAFETY: each region is of listed elements, which are live.
        let region =
            |start, count, kind| unsafe { Region::new(elements.layout, start, count, count, kind) };
        if let Some((start, count)) = listing.contiguous().filter(|_| !elements.has_keys()) {
            self.search(region(start, count, RegionKind::Array { position }));
            return;
        }
        for (index, start) in listing.addresses().enumerate() {
            self.search(region(start, 1, RegionKind::Node { position, index, container: None }));
        }
    }

    unsafe fn adapted_pointer(
        &mut self,
        it: &'static AdaptedPointer,
        at: *mut u8,
    ) -> Result<(), String> {
        let (layout, is_saved) = (it.pointee.layout, self.state.purpose == Purpose::Save);
        // SAFETY: `at` is a live smart pointer.
        let target = unsafe { it.get(at) }.map_err(|error| failure(Layout::of(it.ty), &error))?;
        if target.is_null() || RESCAN {
            self.pointer(target, it.pointee, 0);
            return Ok(());
        }
        if let Role::Borrowed { cause, .. } = &it.pointee.role {
            return Err(cause.clone());
        }
        if is_saved {
            // SAFETY: `at` is a live smart pointer.
            unsafe { it.check(at) }.map_err(|error| failure(Layout::of(it.ty), &error))?;
        }
        let id = match it.def.kind {
            PointerKind::Weak => self.shared_id(true, target, layout),
            _ if it.def.adopt.is_none() && is_saved => {
                return Err(format!("a `{}` cannot be made from a raw pointer", it.ty));
            }
            PointerKind::Unique => self.state.id_for(target, it.pointee, flag::UNIQUE | self.claim),
            PointerKind::Shared | PointerKind::Intrusive => self.shared_id(false, target, layout),
        };
        match (is_saved && it.def.kind != PointerKind::Weak).then(|| self.check_owner(it, target)) {
            Some(Err(cause)) => return Err(cause),
            _ => self.out.id(id),
        }
        Ok(())
    }

    /// Fails unless a load can give `target` an owner of this type, beside those that it has already.
    fn check_owner(&mut self, it: &'static AdaptedPointer, target: *mut u8) -> Result<(), String> {
        let layout = it.pointee.layout;
        let start = match layout.is_polymorphic() {
            true => {
                let vtable = self.state.heap.read_word(target.addr()).unwrap_or(0);
                self.state.complete_object(target, vtable, layout).map_or(0, |object| object.offset)
            }
            false => 0,
        };
        match self.state.owners.entry(target.addr() - start) {
            Entry::Occupied(known) if it.converts_from(known.get().ty) => Ok(()),
            Entry::Occupied(mut known) if known.get().converts_from(it.ty) => {
                known.insert(it);
                Ok(())
            }
            Entry::Occupied(known)
                if [it, known.get()].iter().all(|it| it.def.kind == PointerKind::Intrusive) =>
            {
                Ok(())
            }
            Entry::Occupied(known) => Err(format!(
                "it shares its object with a `{}`, and neither converts to the other",
                known.get().ty
            )),
            Entry::Vacant(free) => {
                free.insert(it);
                if it.def.kind == PointerKind::Shared {
                    self.state.overlaps.maybe_aliased.insert(layout);
                }
                it.check_target(&mut self.state.heap, target.addr()).map_err(|doubt| {
                    let cause = causes::of_doubt(doubt, it.pointee, 1);
                    format!("{cause}: if it is one `{}`, `single = true` says so", layout.ty)
                })
            }
        }
    }
}

#[cold]
fn failure(layout: &Layout, error: &metart::Error) -> String {
    format!("the adapter of `{}` failed: {error}", layout.ty)
}
