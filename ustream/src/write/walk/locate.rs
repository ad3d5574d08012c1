//! After a pass, decides what each target that is no entry stands for, and whether an entry should
//! not have been one.

use super::route::Goal;
use super::search::{Candidate, Fit, Search};
use crate::error::error;
use crate::format::tables::{Holder, Place};
use crate::memory::bytes_at;
use crate::shape::{Refusal, Role, Shape, is_character, terminated_len};
use crate::write::survey::{Hint, Purpose, Survey};
use crate::write::targets::flag;
use metart::{Result, Segment};
use std::sync::LazyLock;

/// Every unsafe method needs the graph of the last pass to be live and unchanged.
impl Survey {
    /// Completes the table of places. Returns false if there must be another pass instead.
    #[inline]
    pub unsafe fn locate(&mut self) -> Result<bool> {
        if self.settled == self.targets.count()
            && self.clashes.is_empty()
            && !self.has_weak
            && !self.is_stale
        {
            return Ok(true);
        }
        // SAFETY: passed on from the caller.
        Ok(!self.is_stale && unsafe { self.locate_all() }?)
    }

    #[inline(never)]
    unsafe fn locate_all(&mut self) -> Result<bool> {
        // SAFETY: passed on from the caller.
        unsafe {
            let search = self.search();
            if self.revise(&search)? {
                return Ok(false);
            }
            let conflicts = self.merge_claims(&search);
            if self.find_orphans(&search) {
                return Ok(false);
            }
            for (id, refusal) in &conflicts {
                self.refuse(*id, refusal);
            }
            search.candidates.iter().for_each(|candidate| self.settle(candidate, &search));
        }
        Ok(true)
    }

    /// Adds hints and watches for what the pass got wrong or could not tell. Returns whether it did.
    fn revise(&mut self, search: &Search) -> Result<bool> {
        let is_written = |it: &&Candidate| self.targets[it.id].is(flag::WRITTEN);
        let has_swallowed =
            search.candidates.iter().filter(is_written).any(|it| it.fit == Fit::Exact);
        let (mut hints, mut needs_watch) = (Vec::new(), false);
        for candidate in &search.candidates {
            let (id, target) = (candidate.id, self.targets[candidate.id]);
            let is_written = target.is(flag::WRITTEN);
            let is_watched = self.watch.has(candidate.address);
            let is_static = candidate.fit < Fit::End
                && self.constant(candidate.address).is_some()
                && !self.covered.has(candidate.address);
            match candidate.fit {
                Fit::Exact if target.is(flag::ROOT) => {
                    return Err(self.root_inside(candidate));
                }
                Fit::Exact if is_written => hints.push((self.key(id), self.inside(candidate))),
                Fit::Exact | Fit::End => {}
                _ if is_static || (target.is(flag::WEAK) && !target.is(flag::NEEDED)) => {}
                _ if !is_watched => needs_watch = true,
                Fit::Misplaced if is_written && !has_swallowed => match target.is(flag::ROOT) {
                    true => return Err(self.root_inside(candidate)),
                    false => hints.push((self.key(id), self.inside(candidate))),
                },
                Fit::Nowhere if target.is(flag::GUESSED) => hints.push((self.key(id), Hint::Alone)),
                _ => {}
            }
        }
        if hints.is_empty() && !needs_watch {
            return Ok(false);
        }
        for candidate in &search.candidates {
            self.watch.add(candidate.address, 1);
            // Other hints change the order of the pass, and with it the guesses.
            if !hints.is_empty()
                && candidate.fit >= Fit::End
                && self.targets[candidate.id].is(flag::GUESSED)
            {
                self.hints.insert(self.key(candidate.id), self.inside(candidate));
            }
        }
        self.hints.extend(hints);
        Ok(true)
    }

    /// The object that a candidate lies in, or in a container or a buffer of.
    fn outer_object(&self, candidate: &Candidate) -> u32 {
        let owners =
            std::iter::successors(Some(candidate.entry), |id| self.owners.get(id).copied());
        owners.last().unwrap_or(candidate.entry)
    }

    fn inside(&self, candidate: &Candidate) -> Hint {
        let (address, aim) = self.targets[self.outer_object(candidate)].key();
        Hint::Inside(address, aim)
    }

    /// The memory of the program, or the loaded literal, that holds `address`.
    fn constant(&mut self, address: usize) -> Option<Segment> {
        self.known.segment(address).or_else(|| metart::literals::segment_of(address))
    }

    #[cold]
    fn root_inside(&mut self, root: &Candidate) -> metart::Error {
        // SAFETY: the graph is that of the last pass.
        let [root, owner] =
            [root.id, self.outer_object(root)].map(|id| unsafe { self.entry_region(id) });
        let [root, owner] =
            [root, owner].map(|region| region.map_or("", |it| it.element.ty.name()));
        error!(
            Refused,
            "cannot save this `{root}`, because it lies inside a `{owner}` that it leads to, so the \
             caller could not delete the copy: save that owner instead"
        )
    }

    /// Gives each entry the claims on its other names. Returns those that it cannot take.
    fn merge_claims(&mut self, search: &Search) -> Vec<(u32, Refusal)> {
        let mut conflicts = Vec::new();
        for candidate in search.candidates.iter().filter(|it| it.fit >= Fit::End) {
            let target = self.targets[candidate.id];
            let claim = target.flags & (flag::OWNED | flag::FIRM);
            if matches!(target.aim().role, Role::Borrowed { .. }) && target.is(flag::OWNED) {
                conflicts.push((candidate.id, self.refusal_for(candidate)));
            } else if candidate.whole == 0 && target.is(flag::OWNED) {
                let cause = "what it owns lies inside another object of the graph";
                conflicts.push((candidate.id, Refusal::skip(cause.into())));
            } else if candidate.whole != 0 && matches!(target.aim().role, Role::Object { .. }) {
                match self.conflict(self.targets[candidate.whole].flags, claim) {
                    Some(refusal) => conflicts.push((candidate.id, refusal)),
                    None => self.targets[candidate.whole].flags |= claim,
                }
            }
        }
        conflicts
    }

    /// Notes the entries that only weak pointers share. Returns whether there are any.
    fn find_orphans(&mut self, search: &Search) -> bool {
        if !self.has_weak || self.purpose != Purpose::Save {
            return false;
        }
        let aliases =
            search.candidates.iter().filter(|it| it.whole != 0).map(|it| (it.id, it.whole));
        let mut has_new = false;
        for (id, entry) in (1..=self.targets.count()).map(|id| (id, id)).chain(aliases) {
            let (target, entry) = (self.targets[id], self.targets[entry]);
            if target.is(flag::WEAK) && entry.is(flag::WRITTEN) && !entry.is(flag::SHARED) {
                has_new |= self.orphans.insert(target.address.addr());
            }
        }
        has_new
    }

    unsafe fn settle(&mut self, candidate: &Candidate, search: &Search) {
        let (id, target) = (candidate.id, self.targets[candidate.id]);
        if target.is(flag::WRITTEN | flag::PLACED) {
            return;
        }
        let end = (candidate.address, target.aim().pointee.index);
        if candidate.fit == Fit::End
            && target.is(flag::GUESSED)
            && self.ends.get(&end) == Some(&true)
            && is_heap_dense()
        {
            let cause = "it may point past the end of a container, or to an object that the allocator \
                         put right behind that";
            return self.refuse(
                id,
                &Refusal::new(cause.into(), &["single = true  # it points to one object"]),
            );
        }
        // A pointer that may lead to an array is not settled by a guess that it leads to one object.
        let rests_on_guess = matches!(target.aim().role, Role::Borrowed { .. })
            && candidate.whole != 0
            && !self.targets[candidate.whole].is(flag::FIRM)
            && self.purpose != Purpose::Snapshot;
        let is_lost_weak =
            target.is(flag::WEAK) && !target.is(flag::NEEDED) && candidate.whole == 0;
        if candidate.fit >= Fit::End && !rests_on_guess && !is_lost_weak {
            self.places.extend_from_slice(search.place(candidate));
            return;
        }
        if !target.is(flag::NEEDED) {
            return self.place(id, Place::Nothing);
        }
        let segment = self.constant(candidate.address).filter(|_| !target.is(flag::OWNED));
        // SAFETY: the address lies in a mapped image.
        if !segment.is_some_and(|segment| unsafe { self.place_static(id, segment) }) {
            let refusal = self.refusal_for(candidate);
            self.refuse(id, &refusal);
        }
    }

    unsafe fn place_static(&mut self, id: u32, segment: Segment) -> bool {
        let ((address, aim), (count, spare)) = (self.targets[id].key(), self.extent(id));
        let (pointee, mut steps) = (aim.pointee, Vec::new());
        match metart::segment_of(address.addr()).and_then(|_| metart::static_at(address.addr())) {
            Some(metart::Static { name, ty: Some(ty), address: start }) => {
                let (shape, start) = (Shape::of(*ty), address.with_addr(*start));
                let ty = if pointee.ty == metart::Type::VOID { *ty } else { pointee.ty };
                let goal = Goal { address: address.addr(), ty, allows_end: false };
                // SAFETY: a static variable is live.
                let spot = unsafe { shape.route(start, goal, &mut steps) };
                if let Some(spot) = spot.filter(|spot| spot.room >= count + spare) {
                    let ty = self.type_place(shape).unwrap_or_else(|| self.add_type(shape));
                    let holder = Holder::Variable { name, ty };
                    self.place(id, Place::Within { holder, route: &steps, base: spot.base });
                    return true;
                }
            }
            Some(function) if crate::shape::is_function_for(&function.name, pointee.ty) => {
                self.place(id, Place::Function(&function.name));
                return true;
            }
            _ => {}
        }
        let may_be_literal = match aim.role {
            Role::Borrowed { may_be_literal, .. } => may_be_literal,
            Role::Elements(_) => is_character(pointee.ty) && spare <= 1,
            _ => false,
        };
        if !may_be_literal
            || segment.is_writable
            || count > (segment.end - address.addr()) / pointee.size
        {
            return false;
        }
        // SAFETY: a view says how long it is, and any other literal ends in a zero.
        let bytes = unsafe {
            let len = if self.extents.contains_key(&id) {
                count
            } else {
                terminated_len(address, pointee.size)
            };
            bytes_at(address, len * pointee.size)
        };
        self.place(id, Place::Literal { width: pointee.size, bytes });
        true
    }

    #[cold]
    fn refusal_for(&mut self, candidate: &Candidate) -> Refusal {
        let aim = self.targets[candidate.id].aim();
        let pointee = aim.pointee.ty;
        match &aim.role {
            Role::Borrowed { refusal, .. } => refusal.clone(),
            Role::Iterator(_) => {
                Refusal::skip("it points into no container that the graph holds".into())
            }
            _ if self.known.segment(candidate.address).is_some()
                && candidate.fit == Fit::Nowhere =>
            {
                Refusal::skip(format!(
                    "it points to a static `{pointee}` that no module knows by name: give metagen a \
                     header that declares it"
                ))
            }
            _ if candidate.fit == Fit::Misplaced => Refusal::skip(format!(
                "it points into memory of the graph that is not declared to hold so many `{pointee}`, \
                 such as bytes used as storage: give that field a `type`, or its class a codec. If this \
                 field has a `type`, that is not what it points to"
            )),
            _ => Refusal::new(
                format!(
                    "`{pointee}` is not polymorphic and has derived classes, so its real class is unknown"
                ),
                &["single = true  # it is exactly that class", "type = \"T*\"  # it is always a T"],
            ),
        }
    }
}

/// Whether `malloc` puts blocks of one size end to end, as jemalloc does and glibc does not.
fn is_heap_dense() -> bool {
    const LEN: usize = 64;
    static IS_DENSE: LazyLock<bool> = LazyLock::new(|| {
        let blocks: Vec<_> = (0..LEN).map(|_| std::hint::black_box(Box::new([0u8; LEN]))).collect();
        let mut starts: Vec<_> = blocks.iter().map(|block| block.as_ptr().addr()).collect();
        starts.sort_unstable();
        starts.windows(2).any(|pair| pair[1] - pair[0] == LEN)
    });
    *IS_DENSE
}
