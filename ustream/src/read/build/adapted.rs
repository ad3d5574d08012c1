//! Loads the containers, optionals and variants that have an adapter.
//!
//! Elements are staged and then moved in. Where a move would lose something, such as a pointer to an
//! element, the container gets placeholders instead, and the elements are loaded over those.

use super::Loader;
use super::state::Items;
use super::state::{Maker, PendingObject};
use super::values::Sequence;
use crate::error::{damaged, error};
use crate::format::schema::Def;
use crate::format::wire::Cursor;
use crate::memory::zero;
use crate::read::defaults::{construct_empty, data_len};
use crate::read::plan::{self, Mapping, PlanRef};
use foldhash::HashMap;
use metart::Result;
use metart::layout::{
    AdaptedChoice, AdaptedContainer, ElementPart, Elements, EqualKeys, Layout, Listing, ValueBuffer,
};
use metart::model::ContainerKind;
use std::ptr::null_mut;

/// The values that come next in the stream, and the object that they are for.
#[derive(Clone, Copy)]
struct Incoming {
    layout: &'static Layout,
    at: *mut u8,
    elements: &'static Elements,
    plan: PlanRef,
    count: usize,
    depth: usize,
}

/// What a look ahead at some values has found.
struct Preview {
    end: usize,
    /// A part of them is an entry of its own.
    has_out_of_line: bool,
}

/// Each unsafe method needs `at` to be zeroed memory for a value of the class that it is given.
impl Loader<'_> {
    /// The input can hold as many elements as the sequence has.
    #[inline(never)]
    pub unsafe fn adapted_container(
        &mut self,
        container: &'static AdaptedContainer,
        stored: &plan::Elements,
        sequence: Sequence,
        depth: usize,
    ) -> Result<()> {
        let Sequence { plan, at, position, count } = sequence;
        let (elements, layout) = (&container.elements, plan.layout);
        let incoming = Incoming { layout, at, elements, plan: stored.element, count, depth };
        // Loading the state may move `next_tracked` on.
        let is_tracked = position >= self.next_tracked;
        let state = self.container_state(container, stored, count, depth)?;
        let placement = elements.placement();
        let is_pointed_into =
            !placement.is_preferred && self.is_pointed_into(position, incoming)?;
        // SAFETY: `at` is zeroed memory for this container, and the state is its own.
        unsafe {
            if !placement.is_possible || !(placement.is_preferred || is_pointed_into) {
                return self.move_in(incoming, state);
            }
            if let Some(items) = self.load_in_place(incoming, state)?.filter(|_| is_tracked) {
                self.record_items(sequence, || items);
            }
        }
        Ok(())
    }

    /// `chosen` is the index of the alternative that comes next, with its plan.
    #[inline(never)]
    pub unsafe fn adapted_choice(
        &mut self,
        choice: &'static AdaptedChoice,
        layout: &'static Layout,
        chosen: Option<(usize, PlanRef)>,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        // SAFETY: `at` is zeroed memory for this class. The plan of an alternative that is gone only fails.
        unsafe {
            let Some((index, plan)) = chosen else { return layout.ty.default_construct(at) };
            let Some(elements) = choice.alternatives.get(index) else {
                return self.value(&plan.body().ops, at, depth);
            };
            let incoming = Incoming { layout, at, elements, plan, count: 1, depth };
            let placement = elements.placement();
            // A pointer to the value is set before any staged one is moved in.
            let must_stay = placement.is_preferred
                || (!plan.layout.flat().is_plain
                    && (plan.layout.reachable().has_pointers
                        || self.preview(plan, 1)?.has_out_of_line
                        || self.is_pointed_into(self.position(), incoming)?));
            match placement.is_possible && must_stay {
                true => self.load_in_place(incoming, None).map(drop),
                false => self.move_in(incoming, None),
            }
        }
    }

    /// The state that the stream has for a container, or else its default one.
    #[inline(always)]
    fn container_state(
        &mut self,
        container: &AdaptedContainer,
        stored: &plan::Elements,
        count: usize,
        depth: usize,
    ) -> Result<Option<ValueBuffer>> {
        if stored.functors.is_empty() {
            return container.default_state(count);
        }
        let Some(layout) = container.state else {
            // SAFETY: with no state to fill, these steps only skip input.
            return unsafe { self.value(&stored.functors, null_mut(), depth) }.map(|()| None);
        };
        if layout.reachable().has_pointers {
            return Err(error!(
                Mismatch,
                "the `state` of `{}` holds a pointer", container.elements.owner
            ));
        }
        // SAFETY: the steps were compiled for one value of this layout, for which `stage` gives memory.
        let mark = self.stage(layout, 1, |loader, at| unsafe {
            zero(at, layout.size);
            loader.value(&stored.functors, at, depth)
        })?;
        self.complete(mark, false).map(Some)
    }

    /// Looks at the next `count` values without consuming them.
    fn preview(&self, plan: PlanRef, count: usize) -> Result<Preview> {
        let (mut input, mut has_out_of_line) = (Cursor(self.input.0), false);
        self.schema.skip_many(plan.number, count, &mut input, 0, &mut |id| {
            let ty = self.state.ids.get(id as usize).map(|it| usize::from(it.ty));
            let def = ty.and_then(|ty| self.schema.types.get(ty)).map(|it| &it.def);
            has_out_of_line |= matches!(def, Some(Def::Sequence(_) | Def::StandIn(_)));
        })?;
        Ok(Preview { end: self.body.len() - input.0.len(), has_out_of_line })
    }

    /// Whether a pointer may lead into the incoming values, or into a container in them.
    #[inline(always)]
    fn is_pointed_into(&self, position: usize, incoming: Incoming) -> Result<bool> {
        let tracked = &self.state.tracked;
        if tracked.is_empty() || position > self.body.len() {
            return Ok(false);
        }
        let preview = self.preview(incoming.plan, incoming.count)?;
        let next = tracked.get(tracked.partition_point(|it| it.position < position));
        Ok(preview.has_out_of_line || next.is_some_and(|it| it.position < preview.end))
    }

    unsafe fn move_in(&mut self, incoming: Incoming, state: Option<ValueBuffer>) -> Result<()> {
        let Incoming { layout, at, elements, plan, count, depth } = incoming;
        let mark = self.stage_next(plan, count, depth)?;
        // SAFETY: `at` is zeroed memory for the class, and its elements have just been staged.
        unsafe {
            self.build_from(
                mark,
                PendingObject { at, layout, maker: Maker::Elements(elements, state) },
            )
        }
    }

    /// Gives the elements in the order of the stream, unless they had to be moved in after all.
    #[inline(always)]
    unsafe fn load_in_place(
        &mut self,
        incoming: Incoming,
        state: Option<ValueBuffer>,
    ) -> Result<Option<Items>> {
        let Incoming { layout, at, elements, plan, count, depth } = incoming;
        let state_address = state.as_ref().map_or(null_mut(), ValueBuffer::start);
        // SAFETY: `at` is zeroed memory for the class until the adapter constructs it there. All
        // placeholders are then destroyed and zeroed, before the first element is loaded over one.
        unsafe {
            let clear = |_: &metart::Error| zero(at, layout.size);
            let listing = match elements.can_resize() {
                true => elements.resize(at, count, state_address).inspect_err(clear)?,
                false => {
                    elements
                        .fill(at, &self.placeholders(incoming)?, state_address, EqualKeys::Fail)
                        .inspect_err(clear)?;
                    elements.list(at)?
                }
            };
            if listing.has_copies() {
                drop(listing);
                layout.ty.destroy(at).map(|()| zero(at, layout.size))?;
                return self.move_in(incoming, state).map(|()| None);
            }
            let items = match listing.contiguous() {
                _ if elements.has_keys() => Items::Nodes(self.find_by_keys(incoming, &listing)?),
                Some((start, len)) => Items::Contiguous(start, len),
                None => Items::Nodes(listing.addresses().collect()),
            };
            if let (&Items::Contiguous(start, _), true) = (&items, plan.layout.ty.is_trivial()) {
                return self.elements(plan, start, count, depth).map(|()| Some(items));
            }
            for part in &elements.placement().parts {
                let len = data_len(part.layout);
                for at in listing.addresses().map(|element| element.add(part.offset)) {
                    let _ = part.layout.ty.destroy(at);
                    zero(at, len);
                }
            }
            match &items {
                &Items::Contiguous(start, _) => self.elements(plan, start, count, depth)?,
                Items::Nodes(all) => {
                    all.iter().try_for_each(|&it| self.value(&plan.body().ops, it, depth))?
                }
            }
            Ok(Some(items))
        }
    }

    /// A placeholder for each incoming element, with the right key. The input stays where it is.
    fn placeholders(&mut self, incoming: Incoming) -> Result<ValueBuffer> {
        let Incoming { elements, plan, count, depth, .. } = incoming;
        let plans = match (&plan.body().mapping, elements.kind) {
            (Mapping::Fields(halves), ContainerKind::Map) => {
                halves.iter().flatten().map(|half| half.plan).collect()
            }
            _ => vec![plan],
        };
        let parts = &elements.placement().parts;
        let fits = |(part, plan): (&ElementPart, &PlanRef)| part.layout == plan.layout;
        if plans.len() != parts.len() || !parts.iter().zip(&plans).all(fits) {
            return Err(error!(Mismatch, "the stream holds no pairs for a `{}`", elements.owner));
        }
        let (input, next_tracked, size) = (self.input.0, self.next_tracked, plan.layout.size);
        // SAFETY: `stage` gives memory for `count` elements, and each part lies inside its element.
        let mark = self.stage(plan.layout, count, |loader, start| unsafe {
            zero(start, count * size);
            for element in (0..count).map(|index| start.add(index * size)) {
                for (part, &plan) in parts.iter().zip(&plans) {
                    loader.placeholder(part, plan, element.add(part.offset), depth)?;
                }
            }
            Ok(())
        })?;
        (self.input, self.next_tracked) = (Cursor(input), next_tracked);
        self.complete(mark, true)
    }

    /// The stored value itself is the best placeholder, since the container may look at it.
    unsafe fn placeholder(
        &mut self,
        part: &ElementPart,
        plan: PlanRef,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        let is_blank = part.has_blank
            && !part.is_key
            && (!part.is_self_contained || self.preview(plan, 1)?.has_out_of_line);
        // SAFETY: `at` is zeroed memory for this part.
        unsafe {
            if !is_blank {
                return self.value(&plan.body().ops, at, depth);
            }
            self.schema.skip(plan.number, &mut self.input, depth, &mut |_| {})?;
            construct_empty(part.layout, at)
        }
    }

    /// The address of each incoming element in a set or a map of placeholders.
    unsafe fn find_by_keys(
        &mut self,
        incoming: Incoming,
        listing: &Listing,
    ) -> Result<Vec<*mut u8>> {
        let lost =
            || error!(Mismatch, "a `{}` does not find a key that it was given", incoming.layout.ty);
        let all: Vec<_> = listing.addresses().collect();
        // For the first element with each key, the index of the next one with that key that is free.
        let mut next_free: HashMap<_, _> = all.iter().copied().zip(0..).collect();
        let mut is_taken = vec![false; all.len()];
        if all.len() != incoming.count {
            return Err(damaged("a container has lost elements"));
        }
        let keys = self.placeholders(incoming)?;
        let find = |key| {
            // SAFETY: the container is live, and each placeholder begins with its key.
            let first = unsafe { incoming.elements.find(incoming.at, key) }?;
            let index = first.and_then(|it| next_free.get_mut(&it)).ok_or_else(lost)?;
            let taken = is_taken.get_mut(*index).filter(|it| !**it).ok_or_else(lost)?;
            (*taken, *index) = (true, *index + 1);
            Ok(all[*index - 1])
        };
        keys.addresses().map(find).collect()
    }
}

/// The address of each listed element, or of each key and value of a map.
pub fn parts_of<'a>(
    elements: &'static Elements,
    listing: &'a Listing,
) -> impl Iterator<Item = (*mut u8, &'static ElementPart)> + 'a {
    let parts = &elements.placement().parts;
    listing
        .addresses()
        .flat_map(move |at| parts.iter().map(move |it| (at.wrapping_add(it.offset), it)))
}
