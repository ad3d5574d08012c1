//! The second stage: gives each target that is no entry its place, or refuses it.
//!
//! An entry may turn out to lie inside something that was found later, as the only element of a
//! vector does. It is then retracted, and the graph is discovered once more.

use super::discover::Rejection;
use super::member_path::{Goal, route};
use super::search::Search;
use super::{Root, Walker};
use crate::error::error;
use crate::format::tables::{Location, Parent, ROOT};
use crate::format::wire::Cursor;
use crate::memory::bytes_at;
use crate::write::refusal;
use crate::write::state::{Purpose, SaveState};
use crate::write::targets::flag;
use metart::layout::{Layout, LayoutSet, Role, is_function_for};
use metart::{Result, Segment, Static};

/// Every unsafe method needs the graph that was last discovered to be unchanged.
impl SaveState {
    /// Completes the table of places. Returns false if the graph must be discovered again instead.
    #[inline]
    pub unsafe fn resolve(&mut self, roots: &[Root]) -> Result<bool> {
        let is_plain = !self.overlaps.has_followed && !self.overlaps.has_shared;
        // SAFETY: the caller has just discovered the graph.
        if is_plain && !self.has_waiting() { Ok(true) } else { unsafe { self.resolve_all(roots) } }
    }

    #[inline(never)]
    unsafe fn resolve_all(&mut self, roots: &[Root]) -> Result<bool> {
        let (in_entries, in_containers) = self.where_entries_may_lie(roots[0].layout);
        if !(in_entries || in_containers || self.has_waiting()) {
            return Ok(true);
        }
        let mut search = Search::default();
        self.targets.index_all();
        // SAFETY: each region is the memory of an entry or of a container in one.
        unsafe {
            self.place_constants(roots);
            self.search_entries(&mut search, in_entries);
            if in_containers || self.has_waiting() {
                let goes_on = |state: &SaveState| in_containers || state.has_waiting();
                Walker::rescan(self, Some(&mut search), None, goes_on);
            }
            self.search_codecs(&mut search);
        }
        if let Some(holder) = search.root_holder {
            let (root, holder) = (roots[0].layout.ty, self.targets[holder].pointee().layout.ty);
            return Err(error!(
                Refused,
                "cannot save this `{root}`, because it lies inside a `{holder}` that it leads to, so \
                 the caller could not delete the copy: save that owner instead"
            ));
        }
        if !search.has_retracted {
            self.settle_the_rest(&search);
        }
        Ok(!search.has_retracted)
    }

    /// Whether an entry may lie in another one, and whether in a container. The types alone tell.
    fn where_entries_may_lie(&self, root: &'static Layout) -> (bool, bool) {
        let overlaps = &self.overlaps;
        let (mut in_entries, mut in_containers) = (overlaps.may_overlap, overlaps.may_overlap);
        let has_root =
            self.purpose == Purpose::Save && (overlaps.has_followed || overlaps.has_shared);
        let may_hold = |set: &LayoutSet| {
            set.intersects(&overlaps.followed) || (has_root && set.contains(root))
        };
        for layout in &self.types {
            let closure = layout.reachable();
            in_entries |= has_root && *layout != root && layout.ty.is_a(root.ty);
            in_entries |= (has_root && closure.embedded.contains(root))
                || (self.heap.is_dense() && may_hold(&closure.embedded))
                || (overlaps.has_followed && !self.stand_ins.is_empty());
            in_containers |=
                may_hold(&closure.contained) || (overlaps.has_followed && closure.has_byte_vector);
        }
        (in_entries, in_containers)
    }

    fn waiting(&self) -> impl Iterator<Item = u32> + use<> {
        if self.has_waiting() { ROOT..self.targets.count() + 1 } else { 0..0 }
    }

    fn is_waiting(&self, id: u32) -> bool {
        !self.targets[id].is(flag::WRITTEN | flag::LOCATED)
    }

    /// The memory of the program, or the loaded literal, that holds `address`.
    pub fn constant(&mut self, address: usize) -> Option<Segment> {
        self.cache.segment(address).or_else(|| metart::literals::segment_of(address))
    }

    /// Places the static variables, functions and literals. A root may be static itself.
    unsafe fn place_constants(&mut self, roots: &[Root]) {
        for id in self.waiting() {
            let target = self.targets[id];
            let (address, pointee) = (target.address.addr(), target.pointee());
            let may_be_literal = pointee.layout.ty.is_character();
            if !self.is_waiting(id)
                || target.is(flag::OWNED)
                || matches!(pointee.role, Role::Weak | Role::Optional | Role::Iterator(_))
            {
                continue;
            }
            let segment =
                if may_be_literal { self.constant(address) } else { self.cache.segment(address) };
            let in_root =
                |root: &Root| address.wrapping_sub(root.address.addr()) <= root.layout.size;
            if let Some(segment) = segment.filter(|_| !roots.iter().any(in_root)) {
                // SAFETY: the address lies in a mapped image.
                unsafe { self.place_constant(id, segment) };
            }
        }
    }

    unsafe fn place_constant(&mut self, id: u32, segment: Segment) {
        let (target, span) = (self.targets[id], self.span(id));
        let (address, pointee, mut steps) = (target.address, target.pointee().layout, Vec::new());
        match self.cache.segment(address.addr()).and_then(|_| metart::static_at(address.addr())) {
            Some(Static { name, ty: Some(ty), address: start, .. }) => {
                let (layout, start) = (Layout::of(*ty), address.with_addr(*start));
                let ty = if pointee.ty == metart::Type::VOID { *ty } else { pointee.ty };
                let goal = Goal { address: address.addr(), ty, allows_end: false };
                // SAFETY: a static variable is live.
                let spot = unsafe { route(layout, start, goal, &mut steps) };
                if let Some(spot) = spot.filter(|spot| spot.room >= span.count + span.stated_spare)
                {
                    let holder = Parent::Variable { name, ty: self.type_place(layout) };
                    return self.place(
                        id,
                        Location::Within { parent: holder, route: &steps, base: spot.base },
                    );
                }
            }
            Some(function) if is_function_for(&function.name, pointee.ty) => {
                return self.place(id, Location::Function(&function.name));
            }
            _ => {}
        }
        let may_be_literal = match target.pointee().role {
            Role::Borrowed { may_be_literal, .. } => may_be_literal,
            Role::Elements(_) => pointee.ty.is_character() && span.stated_spare <= 1,
            _ => false,
        };
        if may_be_literal && !segment.is_writable {
            // A view says how long it is, and any other literal ends in a zero.
            let len = self
                .spans
                .get(&id)
                .map(|span| span.count)
                .or_else(|| self.heap.text_len(address.addr(), pointee.size));
            if let Some(len) =
                len.filter(|&len| len <= (segment.end - address.addr()) / pointee.size)
            {
                // SAFETY: the characters lie in the segment.
                let bytes = unsafe { bytes_at(address, len * pointee.size) };
                self.place(id, Location::Literal { width: pointee.size, bytes });
            }
        }
    }

    fn settle_the_rest(&mut self, search: &Search) {
        for &(id, entry, base) in &search.weak {
            if !self.is_waiting(id) {
                continue;
            }
            match self.targets[entry].is(flag::SHARED) || self.purpose != Purpose::Save {
                true => self
                    .place(id, Location::Within { parent: Parent::Entry(entry), route: &[], base }),
                false => self.refuse(id, refusal::NO_SHARED_OWNER),
            }
        }
        let mut ends = Cursor(&search.ends);
        while let Ok((id, Ok(place))) =
            ends.varint().map(|id| (id as u32, Location::read(&mut ends)))
        {
            if self.is_waiting(id)
                && !self.targets[id].is(flag::OWNED)
                && !matches!(self.targets[id].pointee().role, Role::Weak)
            {
                self.place(id, place);
            }
        }
        for id in self.waiting() {
            if self.is_waiting(id) {
                self.settle_outside(id);
            }
        }
    }

    /// For a target that the graph does not hold.
    #[cold]
    fn settle_outside(&mut self, id: u32) {
        let target = self.targets[id];
        let (pointee, ty) = (target.pointee(), target.pointee().layout.ty);
        let rejection = match &pointee.role {
            Role::Weak | Role::Optional => return self.place(id, Location::Nothing),
            Role::Iterator(_) => {
                return self.refuse(id, "it points into no container that the graph holds");
            }
            Role::Borrowed { cause, .. } => {
                match pointee.static_pointer_to(&mut self.heap, target.address.addr()) {
                    Some(found)
                        if found.is_const
                            && !self.spans.contains_key(&id)
                            && self.purpose != Purpose::Snapshot =>
                    {
                        Some(Rejection::Static(found))
                    }
                    _ => return self.refuse(id, cause),
                }
            }
            _ if target.is(flag::WRONG_TYPE) => None,
            Role::Object { .. } => self.examine_object(target, true).err(),
            Role::Elements(allocation) => self.examine_buffer(id, allocation).err(),
        };
        match rejection {
            Some(Rejection::Static(found)) if found.is_const && !target.is(flag::OWNED) => {
                self.place(id, Location::StaticTarget(&found.name))
            }
            Some(Rejection::Static(found)) => self.refuse(id, &refusal::known_to_static(found)),
            Some(Rejection::Class(cause)) => self.refuse(id, &cause),
            Some(Rejection::Doubt(_)) if self.purpose == Purpose::Snapshot => {
                self.refuse(id, "nothing shows one live object there")
            }
            Some(Rejection::Doubt(doubt)) => {
                self.refuse(id, &refusal::doubted(doubt, pointee, self.span(id)))
            }
            None => self.refuse(id, &refusal::misplaced(ty)),
        }
    }
}
