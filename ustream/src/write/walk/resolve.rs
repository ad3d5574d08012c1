//! Stage 2: gives each waiting target its location, or refuses it.
//!
//! An entry may turn out to lie inside something that was found later, as the only element of a
//! vector does. It is then retracted, and the graph is discovered once more.

use super::encoder::{RescanJob, rescan};
use super::member_path::PathSearch;
use super::root::Root;
use super::search::Findings;
use crate::format::tables::{Location, Parent, ROOT};
use crate::format::wire::Cursor;
use crate::memory::bytes_at;
use crate::write::causes::{self, Rejection};
use crate::write::state::{Purpose, SaveState};
use crate::write::targets::flag;
use metart::layout::{Layout, LayoutSet, Role, is_function_for};
use metart::{Result, Segment, Static};

impl SaveState {
    /// Completes the table of locations. Returns false if the graph must be discovered again instead.
    pub fn resolve(&mut self, roots: &[Root]) -> Result<bool> {
        let (in_entries, in_containers) = self.where_entries_may_lie(roots[0].layout());
        if !(in_entries || in_containers || self.has_waiting()) {
            return Ok(true);
        }
        let mut findings = Findings::default();
        self.each_waiting(|state, id| state.locate_if_static(id, roots));
        self.search_entries(&mut findings, in_entries);
        let goes_on = |state: &SaveState| in_containers || state.has_waiting();
        if goes_on(self) {
            rescan(self, RescanJob::SearchContainers(&mut findings), goes_on);
        }
        self.search_codec_objects(&mut findings);
        if let Some(outer) = findings.around_root {
            return Err(
                roots[0].refusal(&causes::root_inside(self.targets[outer].pointee().layout.ty))
            );
        }
        if findings.has_retracted {
            return Ok(false);
        }
        self.locate_weak_and_ends(&findings);
        self.each_waiting(SaveState::resolve_outside);
        Ok(true)
    }

    /// Whether an entry could lie in another entry, and whether in a container, judged by types alone.
    fn where_entries_may_lie(&self, root: &'static Layout) -> (bool, bool) {
        let risks = &self.overlaps;
        if !risks.has_unowned && !risks.has_shared && !self.has_waiting() {
            return (false, false);
        }
        let (mut in_entries, mut in_containers) = (risks.has_unconfirmed, risks.has_unconfirmed);
        let checks_root = self.purpose == Purpose::Save && (risks.has_unowned || risks.has_shared);
        let may_hold =
            |set: &LayoutSet| set.intersects(&risks.unowned) || (checks_root && set.contains(root));
        in_entries |= risks.has_unowned && self.stand_ins.len() + self.contents.len() > 0;
        for layout in &self.types {
            let reachable = layout.reachable();
            in_entries |= checks_root && *layout != root && layout.ty.is_a(root.ty);
            in_entries |= checks_root && reachable.embedded.contains(root);
            in_entries |= self.heap.is_dense() && may_hold(&reachable.embedded);
            in_entries |= reachable.embedded.intersects(&risks.maybe_aliased);
            in_containers |= may_hold(&reachable.contained)
                || reachable.contained.intersects(&risks.maybe_aliased)
                || (risks.has_unowned
                    && (reachable.has_byte_vector || reachable.has_adapted_container));
        }
        (in_entries, in_containers)
    }

    fn is_waiting(&self, id: u32) -> bool {
        !self.targets[id].is(flag::WRITTEN | flag::LOCATED)
    }

    fn each_waiting(&mut self, mut action: impl FnMut(&mut Self, u32)) {
        for id in ROOT..=if self.has_waiting() { self.targets.count() } else { 0 } {
            if self.is_waiting(id) {
                action(self, id);
            }
        }
    }

    /// Locates a static variable, a function or a string literal. A root may be static itself.
    fn locate_if_static(&mut self, id: u32, roots: &[Root]) {
        let target = self.targets[id];
        let (address, pointee) = (target.address.addr(), target.pointee());
        if target.is(flag::OWNED)
            || matches!(pointee.role, Role::Weak | Role::Optional | Role::Iterator(_))
        {
            return;
        }
        let segment = match pointee.layout.ty.is_character() {
            true => self.segments.find_constant(address),
            false => self.segments.find(address),
        };
        let is_in = |root: &Root| address.wrapping_sub(root.address().addr()) <= root.layout().size;
        if let Some(segment) = segment.filter(|_| !roots.iter().any(is_in)) {
            self.locate_named(id).or_else(|| self.locate_literal(id, segment));
        }
    }

    /// Locates a target in a variable or a function that a module knows by name.
    fn locate_named(&mut self, id: u32) -> Option<()> {
        let (target, span) = (self.targets[id], self.span(id));
        let (address, wanted) = (target.address.addr(), target.pointee().layout.ty);
        let Static { name, ty, address: start, .. } =
            self.segments.find(address).and_then(|_| metart::static_at(address))?;
        let Some(ty) = *ty else {
            return is_function_for(name, wanted)
                .then(|| self.locate(id, Location::Function(name)));
        };
        let (layout, steps) = (Layout::of(ty), &mut Vec::new());
        let ty = if wanted == metart::Type::VOID { ty } else { wanted };
        let mut search = PathSearch { address, ty, allows_end: false, steps };
        // SAFETY: the module gives the variable's address and type, and a static variable is always live.
        let end = unsafe { search.in_value(layout, target.address.with_addr(*start)) };
        let base = end.filter(|it| it.count >= span.count + span.stated_spare)?.base;
        let parent = Parent::Variable { name, ty: self.type_position(layout) };
        self.locate(id, Location::Within { parent, steps, base });
        Some(())
    }

    /// Stores the text at a target in the mapped `segment`, if that is read-only.
    fn locate_literal(&mut self, id: u32, segment: Segment) -> Option<()> {
        let (target, span) = (self.targets[id], self.spans.get(&id));
        let (address, character) = (target.address.addr(), target.pointee().layout);
        let may_be_literal = match target.pointee().role {
            Role::Borrowed { may_be_literal, .. } => may_be_literal,
            Role::Elements(_) => character.ty.is_character() && self.span(id).stated_spare <= 1,
            _ => false,
        };
        (may_be_literal && !segment.is_writable).then_some(())?;
        // A view says how long it is, and any other literal ends in a zero.
        let len =
            span.map(|it| it.count).or_else(|| self.heap.text_len(address, character.size))?;
        (len <= (segment.end - address) / character.size).then_some(())?;
        // SAFETY: the characters have just been found to lie in the segment.
        let bytes = unsafe { bytes_at(target.address, len * character.size) };
        self.locate(id, Location::Literal { width: character.size, bytes });
        Some(())
    }

    /// Applies the findings that had to wait for the end of the search.
    fn locate_weak_and_ends(&mut self, findings: &Findings) {
        for &(id, entry, base) in &findings.weak {
            match self.targets[entry].is(flag::SHARED) || self.purpose != Purpose::Save {
                _ if !self.is_waiting(id) => {}
                true => self.locate(
                    id,
                    Location::Within { parent: Parent::Entry(entry), steps: &[], base },
                ),
                false => self.refuse(id, causes::NO_SHARED_OWNER),
            }
        }
        let mut ends = Cursor(&findings.past_the_end);
        while let Ok((id, Ok(location))) =
            ends.varint().map(|id| (id as u32, Location::read(&mut ends)))
        {
            let target = self.targets[id];
            if self.is_waiting(id)
                && !target.is(flag::OWNED)
                && !matches!(target.pointee().role, Role::Weak)
            {
                self.locate(id, location);
            }
        }
    }

    /// For a target that the graph does not hold. Most are refused.
    #[cold]
    fn resolve_outside(&mut self, id: u32) {
        let (target, span) = (self.targets[id], self.span(id));
        let (pointee, is_snapshot) = (target.pointee(), self.purpose == Purpose::Snapshot);
        let rejection = match &pointee.role {
            Role::Weak | Role::Optional => return self.locate(id, Location::Nothing),
            Role::Iterator(_) => {
                return self.refuse(id, "it points into no container that the graph holds");
            }
            Role::Borrowed { cause, .. } => {
                let found = pointee.static_pointer_to(&mut self.heap, target.address.addr());
                match found
                    .filter(|it| it.is_const && !self.spans.contains_key(&id) && !is_snapshot)
                {
                    Some(found) => Some(Rejection::Static(found)),
                    None => return self.refuse(id, cause),
                }
            }
            _ if target.is(flag::WRONG_TYPE) => None,
            _ => self.rejection(id, target),
        };
        let cause = match rejection {
            Some(Rejection::Static(found)) if found.is_const && !target.is(flag::OWNED) => {
                return self.locate(id, Location::StaticTarget(&found.name));
            }
            Some(Rejection::Static(found)) => causes::known_to_static(found),
            Some(Rejection::UnknownClass(cause)) => cause.into(),
            Some(Rejection::Doubt(_)) if is_snapshot => {
                "nothing shows one live object there".into()
            }
            Some(Rejection::Doubt(doubt)) => {
                causes::of_doubt(doubt, pointee, span.count + span.spare)
            }
            None => causes::wrong_type(pointee.layout.ty),
        };
        self.refuse(id, &cause);
    }
}
