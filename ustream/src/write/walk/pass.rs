//! One pass over a graph: takes each target in turn, and decides whether it is an entry.
//!
//! Invariant: what the graph surely holds goes before what raw pointers lead to, so that a pointer
//! past the end of a container is known for that before it could be followed.

use super::Root;
use super::ahead::{BATCH, STEP};
use super::output::Output;
use super::probe::Probe;
use crate::format::tables::ROOT;
use crate::shape::{Aim, Refusal, Role, Shape};
use crate::write::survey::{Hint, Purpose, Region, Source, Survey};
use crate::write::targets::{Target, Targets, claim, flag};
use std::collections::VecDeque;

/// Every unsafe method needs the graph to be live and to stay as it is.
pub struct Walker<'a> {
    pub out: Output<'a>,
    pub survey: &'a mut Survey,
    /// The graph has pointers, so its memory is recorded.
    pub is_tracking: bool,
    /// Some of its containers must be logged.
    pub is_watching: bool,
    pub probe: Option<Box<Probe>>,
}

#[inline(always)]
fn pop(queue: &mut VecDeque<u32>, targets: &Targets) -> Option<u32> {
    if queue.len().is_multiple_of(BATCH as usize) {
        let soon = queue.iter().skip(STEP as usize).take(BATCH as usize);
        soon.for_each(|&id| targets[id].prefetch());
    }
    queue.pop_front()
}

impl Walker<'_> {
    /// Writes the body, and records the graph's memory. The roots are distinct, and get the first ids.
    #[inline(never)]
    pub unsafe fn pass(&mut self, roots: &[Root]) {
        (self.is_tracking, self.is_watching) = (true, !self.survey.watch.is_empty());
        self.survey.begin_pass();
        self.survey.known.doubt_images();
        // Hints name a target by its address, which two ids must then not share.
        self.survey.has_borrowers = self.is_watching || roots.len() > 1;
        for root in roots {
            self.survey.mention(root.address, root.shape.aim(), claim::SETTLED | flag::ROOT);
        }
        // SAFETY: the caller vouches for the roots.
        unsafe {
            (ROOT..).zip(roots).for_each(|(id, root)| self.object(id, root.address, root.shape));
            self.drain(ROOT + roots.len() as u32);
        }
        self.survey.runs.close();
    }

    #[inline(never)]
    unsafe fn drain(&mut self, mut next: u32) {
        while !self.survey.is_stale {
            let survey = &mut *self.survey;
            let id = if let Some(id) = survey.woken.pop() {
                id
            } else if let Some(&target) = survey.targets.get(next) {
                if next.is_multiple_of(BATCH) {
                    // SAFETY: passed on from the caller.
                    unsafe { survey.look_ahead(next) };
                }
                next += 1;
                if survey.is_late(next - 1, target) {
                    survey.targets[next - 1].flags |= flag::WAITING;
                    survey.late.push_back(next - 1);
                    continue;
                }
                next - 1
            } else if let Some(id) = pop(&mut survey.late, &survey.targets) {
                if survey.embedded.contains(survey.targets[id].aim().pointee) {
                    survey.last.push_back(id);
                    continue;
                }
                id
            } else if let Some(id) = pop(&mut survey.last, &survey.targets) {
                id
            } else {
                return;
            };
            // SAFETY: passed on from the caller.
            unsafe { self.visit(id) };
        }
    }

    #[inline(always)]
    unsafe fn visit(&mut self, id: u32) {
        let target = self.survey.targets[id];
        let (address, aim) = target.key();
        if target.is(flag::WRITTEN | flag::PLACED) {
            return;
        }
        // SAFETY: a target that is needed and lies in nothing else is taken to be live.
        unsafe {
            match aim.role {
                _ if target.is(flag::POSTPONED) => {
                    self.begin_entry(id, aim.pointee);
                    self.run(aim.pointee.write_plan(), address, 0);
                }
                Role::Object { is_polymorphic }
                    if target.is(flag::NEEDED)
                        && (is_polymorphic
                            || target.is(flag::FIRM)
                            || !aim.pointee.may_be_sliced())
                        && self.stands_alone(id, aim.pointee.size) =>
                {
                    if self.survey.purpose == Purpose::Snapshot && !self.is_sound(id, 1) {
                        return;
                    }
                    if is_polymorphic {
                        self.polymorphic_object(id, target.key());
                    } else {
                        self.object(id, address, aim.pointee);
                    }
                }
                Role::Elements(run) => self.elements_of_buffer(id, run),
                _ => self.survey.targets[id].flags |= flag::WAITING,
            }
        }
    }

    /// Whether the target, of at least `size` bytes, seems to be no part of anything else.
    #[inline(always)]
    fn stands_alone(&mut self, id: u32, size: usize) -> bool {
        let survey = &mut *self.survey;
        let target = survey.targets[id];
        let address = target.address.addr();
        if survey.known.segment(address).is_some() {
            return false;
        }
        let hint = if survey.hints.is_empty() { None } else { survey.take_hint(id) };
        let is_inside = if let Some(is_inside) = hint {
            is_inside
        } else {
            let may_be_end = !survey.ends.is_empty() && !target.is(flag::FIRM);
            // Only a target that fills its first grain can be sure that no neighbour covered it.
            let fills_grain = address.is_multiple_of(8) && size >= 8 && !survey.is_cautious;
            (may_be_end && survey.ends.contains_key(&(address, target.aim().pointee.index)))
                || (fills_grain && survey.covered.has(address))
        };
        if is_inside {
            survey.targets[id].flags |= flag::GUESSED;
        }
        !is_inside
    }

    /// Refuses a target whose `count` values cannot be read.
    #[cold]
    fn is_sound(&mut self, id: u32, count: usize) -> bool {
        let (address, aim) = self.survey.targets[id].key();
        let is_sound = self.probe.get_or_insert_default().accepts(aim, address, count);
        if !is_sound {
            self.survey.refuse(id, &Refusal::skip("it is uninitialised or dangles".into()));
        }
        is_sound
    }

    #[inline(always)]
    unsafe fn polymorphic_object(&mut self, id: u32, (address, aim): (*mut u8, &'static Aim)) {
        // SAFETY: the caller vouches for the object.
        unsafe {
            match self.survey.known.whole(address, aim) {
                Ok(whole) if whole.is_first => {
                    self.object(id, address.sub(whole.offset), whole.shape)
                }
                // An entry's id stands for the first base of a type, so this one needs a place.
                Ok(whole) => {
                    self.survey.targets[id].flags |= flag::WAITING;
                    self.survey.mention(address.sub(whole.offset), whole.shape.aim(), claim::RAW);
                }
                Err(refusal) => self.survey.refuse(id, &refusal),
            }
        }
    }

    #[inline(always)]
    unsafe fn object(&mut self, id: u32, start: *mut u8, shape: &'static Shape) {
        self.begin_entry(id, shape);
        let source = Source::Object(id);
        self.survey.cover(&Region { start, count: 1, extent: shape.size, element: shape, source });
        // SAFETY: the caller vouches for the object.
        unsafe { self.run(shape.write_plan(), start, 0) };
    }

    #[inline(never)]
    unsafe fn elements_of_buffer(&mut self, id: u32, run: &'static Shape) {
        let region = self.survey.buffer_region(id);
        if metart::literals::segment_of(region.start.addr()).is_some()
            || !self.stands_alone(id, region.extent)
        {
            self.survey.targets[id].flags |= flag::WAITING;
        } else if self.survey.purpose != Purpose::Snapshot || self.is_sound(id, region.count) {
            self.begin_entry(id, run);
            self.survey.cover(&region);
            self.out.varint(region.count + crate::format::wire::HERE);
            // SAFETY: the buffer's fields say how many elements it has.
            unsafe { self.row(region.element, region.start, region.count, 1) };
        }
    }

    #[inline(always)]
    fn begin_entry(&mut self, id: u32, shape: &'static Shape) {
        let survey = &mut *self.survey;
        let place = survey.type_place(shape).unwrap_or_else(|| survey.meet(shape));
        if id != ROOT {
            survey.runs.push(id, place);
        }
        survey.targets[id].flags = survey.targets[id].flags & !flag::GUESSED | flag::WRITTEN;
        survey.settled += 1;
        survey.current = id;
    }
}

impl Survey {
    /// Whether a target may lie past the end of something that is yet to be found.
    #[inline(always)]
    pub fn is_late(&self, id: u32, target: Target) -> bool {
        let Role::Object { is_polymorphic } = target.aim().role else { return false };
        !target.is(flag::OWNED | flag::APART)
            && (self.embedded.contains(target.aim().pointee)
                || (!is_polymorphic && id < self.last_holder))
    }

    /// Lists the type of an entry, and learns what its objects may hold and point to.
    #[inline(never)]
    fn meet(&mut self, shape: &'static Shape) -> usize {
        let closure = shape.closure();
        self.is_stale |= closure.pointed.meets(&self.embedded, &self.pointed);
        self.has_borrowers |= closure.has_borrowers;
        self.pointed.add_all(&closure.pointed);
        self.embedded.add_all(&closure.embedded);
        self.add_type(shape)
    }

    /// Whether the target is known to lie inside an object, which then gets an id too.
    #[cold]
    fn take_hint(&mut self, id: u32) -> Option<bool> {
        let Hint::Inside(address, aim) = *self.hints.get(&self.key(id))? else {
            return Some(false);
        };
        self.mention(address, aim, claim::RAW);
        Some(true)
    }

    pub fn buffer_region(&self, id: u32) -> Region {
        let ((address, aim), (count, spare)) = (self.targets[id].key(), self.extent(id));
        let extent = (count + spare) * aim.pointee.size;
        Region { start: address, count, extent, element: aim.pointee, source: Source::Buffer(id) }
    }
}
