//! Runs write plans.
//!
//! Invariant: nothing here recurses on the data. A pointer only names its target, and a container
//! that lies too deep is postponed as if a pointer led to it.

use super::ahead::{Ahead, CONTENTS_AHEAD, LEAST_LEN};
use super::pass::Walker;
use crate::Codec;
use crate::format::schema::stored_size;
use crate::format::tables::Place;
use crate::format::wire::{ELSEWHERE, FIRST_ALTERNATIVE, HERE, Link};
use crate::memory::{Temporary, WORD, bytes_at, is_zero, pointer_at};
use crate::shape::{Aim, Buffer, Collection, Emptiness, Form, Length, Refusal, Shape, Union};
use crate::write::index::ASKED_LEN;
use crate::write::plan::{Action, Op, Plan};
use crate::write::survey::{Nodes, Region, Source};
use crate::write::targets::{claim, flag};
use metart::model::Repr;
use metart::standard::{Bits, SharedPtr, Text, Vector};
use std::collections::hash_map::Entry;

/// How many containers deep one entry goes. Plain elements may lie one deeper.
const INLINE_DEPTH: usize = 8;
/// A container with so many nodes is worth a note of where it is.
const LISTED_LEN: usize = 8;
/// In a row of pointers, how many lie between asking for the slot of one and reading it.
const POINTERS_AHEAD: usize = 2 * ASKED_LEN;

impl Walker<'_> {
    /// Writes the value at `object`, which lies `depth` containers deep.
    #[inline(always)]
    pub unsafe fn run(&mut self, plan: &'static Plan, object: *mut u8, depth: usize) {
        for &Op { offset, ref action } in &plan.ops {
            // SAFETY: each step reads a member of the type that it was compiled for.
            unsafe {
                let at = object.add(offset);
                match *action {
                    Action::Copy(len) => self.out.bytes(std::slice::from_raw_parts(at, len)),
                    Action::PlainText(character) => {
                        let bytes = Text::read_plain(at);
                        self.text(character, bytes.len(), bytes);
                    }
                    Action::Text(text, character) => {
                        let bytes = text.read(at);
                        self.text(character, character.count_in(bytes.len()), bytes);
                    }
                    Action::DenseVector(element) => {
                        let (start, extent) = Vector::bytes(at);
                        let count = element.count_in(extent);
                        if self.is_tracking {
                            self.cover_array(element, start, count);
                        }
                        self.out.sequence(count, bytes_at(start, extent));
                    }
                    Action::Pointers(element, aim, claim) => {
                        let (start, extent) = Vector::bytes(at);
                        self.pointers(element, (aim, claim), start, extent / WORD);
                    }
                    Action::Pointer(aim, claim) => self.pointer(pointer_at(at), aim, claim),
                    Action::BitField(bits, scalar) => {
                        let value = bits.read(at, scalar.repr() == Repr::Signed);
                        self.out.bytes(&value.to_le_bytes()[..stored_size(scalar)]);
                    }
                    Action::Filler => self.out.null(),
                    Action::Value(shape) => self.value(shape, at, depth),
                }
            }
        }
    }

    /// [`Walker::run`], where a copy of its code is not worth it.
    #[inline(never)]
    pub unsafe fn run_shape(&mut self, shape: &'static Shape, object: *mut u8, depth: usize) {
        // SAFETY: passed on from the caller.
        unsafe { self.run(shape.write_plan(), object, depth) }
    }

    #[inline(always)]
    fn pointer(&mut self, address: *mut u8, aim: &'static Aim, claim: u16) {
        if address.is_null() {
            return self.out.null();
        }
        let id = self.survey.mention(address, aim, claim);
        self.out.link(id);
    }

    #[inline(always)]
    fn text(&mut self, element: &'static Shape, count: usize, bytes: &[u8]) {
        if self.is_watching {
            self.log_text(element, count, bytes);
        }
        self.out.sequence(count, bytes);
    }

    #[inline(never)]
    fn log_text(&mut self, element: &'static Shape, count: usize, bytes: &[u8]) {
        let (start, source) = (bytes.as_ptr().cast_mut(), Source::Array(self.out.position()));
        self.survey.log_if_watched(Region { start, count, extent: bytes.len(), element, source });
    }

    /// Its head comes next.
    #[inline(never)]
    fn cover_array(&mut self, element: &'static Shape, start: *mut u8, count: usize) {
        if !start.is_null() {
            let (extent, source) = (count * element.size, Source::Array(self.out.position()));
            self.survey.cover_elements(Region { start, count, extent, element, source });
        }
    }

    /// Writes a sequence of bare pointers.
    #[inline(never)]
    unsafe fn pointers(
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

    /// Writes `count` values that lie in a row.
    #[inline(never)]
    pub unsafe fn row(
        &mut self,
        element: &'static Shape,
        start: *mut u8,
        count: usize,
        depth: usize,
    ) {
        let (plan, size) = (element.write_plan(), element.size);
        // SAFETY: the caller vouches for the values.
        unsafe {
            if plan.is_dense {
                self.out.bytes(bytes_at(start, count * size));
            } else {
                let has_contents = count >= LEAST_LEN && plan.leads.len() + plan.links.len() > 0;
                let fetched = if has_contents { count - CONTENTS_AHEAD } else { 0 };
                for index in 0..count {
                    let at = start.add(index * size);
                    if index < fetched {
                        self.survey.prefetch_contents(plan, at.add(CONTENTS_AHEAD * size));
                    }
                    self.run(plan, at, depth);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn value(&mut self, shape: &'static Shape, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a live value of this form.
        unsafe {
            match shape.form() {
                Form::Container(it) if depth < INLINE_DEPTH => self.container(it, at, depth + 1),
                Form::Shared { shared, pointee, alias } => self.shared(shared, pointee, alias, at),
                Form::Choice { choice, alternatives } => match choice.index(at) {
                    None => self.out.varint(HERE),
                    Some(index) => {
                        self.out.varint(FIRST_ALTERNATIVE + index);
                        self.run_shape(alternatives[index], at.add(choice.value_offset()), depth);
                    }
                },
                _ => self.rare_value(shape, at, depth),
            }
        }
    }

    #[inline(never)]
    unsafe fn rare_value(&mut self, shape: &'static Shape, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a live value of this form.
        unsafe {
            match shape.form() {
                Form::Container(it) if it.is_shallow(at) => self.container(it, at, depth + 1),
                &Form::Codec { codec, stand_in } if depth < INLINE_DEPTH => {
                    self.stand_in(shape, codec, stand_in, at, depth + 1);
                }
                Form::Container(_) | Form::Codec { .. } => {
                    let id = self.survey.targets.add(at, shape.aim(), flag::POSTPONED);
                    self.survey.owners.insert(id, self.survey.current);
                    self.elsewhere(id);
                }
                &Form::Array { element, len } => self.row(element, at, len, depth),
                Form::Union(union) => self.union(shape, union, at, depth),
                Form::Bits(bits) => self.bits(bits, at),
                Form::View { view, aim } => {
                    let (data, count) = view.read(at);
                    self.view(aim, data, count);
                }
                Form::Iterator { cursor, aim } => {
                    self.pointer(cursor.position(at), aim, claim::RAW)
                }
                Form::Buffer(buffer) => self.buffer(buffer, at),
                Form::Opaque(opaque) => match opaque.emptiness {
                    Emptiness::FirstWordIsZero if pointer_at(at).is_null() => self.out.null(),
                    Emptiness::Erased(erased) if erased.is_empty(at) => self.out.null(),
                    _ => self.refuse(shape.aim(), &opaque.refusal),
                },
                _ => unreachable!("a plan has steps of its own for every other form"),
            }
        }
    }

    fn elsewhere(&mut self, id: u32) {
        self.out.varint(ELSEWHERE);
        self.out.link(id);
    }

    #[cold]
    fn refuse(&mut self, aim: &'static Aim, refusal: &Refusal) {
        let id = self.survey.refused(aim, refusal);
        self.out.link(id);
    }

    #[inline(never)]
    unsafe fn container(&mut self, it: &'static Collection, at: *mut u8, depth: usize) {
        // SAFETY: the caller vouches for the container.
        unsafe {
            match it.container.contiguous(at) {
                Some((start, count)) => {
                    if self.is_tracking {
                        self.cover_array(it.element, start, count);
                    }
                    self.out.varint(count + HERE);
                    self.row(it.element, start, count, depth);
                }
                None => self.nodes(it, at, depth),
            }
        }
    }

    #[inline(never)]
    unsafe fn nodes(&mut self, it: &'static Collection, at: *mut u8, depth: usize) {
        let (container, element, position) = (&it.container, it.element, self.out.position());
        let plan = element.write_plan();
        // SAFETY: the caller vouches for the container, and so for its functors and elements.
        unsafe {
            let mut elements = container.elements(at);
            self.out.varint(elements.len() + HERE);
            if let Some(tuning) = container.tuning(at) {
                self.out.varint(tuning.buckets);
                self.out.array(tuning.max_load_factor.to_le_bytes());
            }
            for &(offset, functor) in &it.functors {
                self.run_shape(functor, at.add(offset), depth);
            }
            let nodes = Nodes { collection: it, at, position, entry: self.survey.current };
            let is_listed = self.is_tracking && elements.len() >= LISTED_LEN;
            if is_listed {
                self.survey.nodes.push(nodes);
            } else if self.is_tracking {
                self.survey.log(nodes.end(container.end_position(at), elements.len()));
            }
            let mut ahead = None;
            if elements.len() >= LEAST_LEN {
                ahead = Some(Ahead::new(elements.clone(), element.size));
            }
            for index in 0..elements.len() {
                let start = match ahead.as_mut().and_then(Ahead::next) {
                    Some((start, soon)) => {
                        self.survey.prefetch_contents(plan, soon);
                        start
                    }
                    None => elements.next().expect("it has that many"),
                };
                let node = nodes.node(start, index);
                if is_listed {
                    self.survey.cover_listed(node);
                } else if self.is_tracking {
                    self.survey.cover_elements(node);
                }
                self.run(plan, start, depth);
            }
        }
    }

    #[inline(never)]
    unsafe fn bits(&mut self, bits: &Bits, at: *mut u8) {
        // SAFETY: the caller vouches for the object, whose bytes hold that many bits.
        let (bytes, count) = unsafe {
            let (data, count) = bits.read(at);
            (bytes_at(data, count.div_ceil(8)), count)
        };
        self.out.varint(count + HERE);
        let spread = |byte: u8| std::array::from_fn::<u8, 8, _>(|bit| byte >> bit & 1);
        bytes[..count / 8].iter().for_each(|&byte| self.out.array(spread(byte)));
        bytes[count / 8..].iter().for_each(|&byte| self.out.bytes(&spread(byte)[..count % 8]));
    }

    #[inline(never)]
    unsafe fn union(
        &mut self,
        shape: &'static Shape,
        union: &'static Union,
        at: *mut u8,
        depth: usize,
    ) {
        // SAFETY: the tag says which member is live.
        unsafe {
            match union.index(at) {
                Some(index) => {
                    self.out.varint(FIRST_ALTERNATIVE + index);
                    self.run_shape(union.members[index].shape, at, depth);
                }
                None if union.case(union.tag.read(at)).is_some() || is_zero(at, shape.size) => {
                    self.out.varint(HERE)
                }
                None => {
                    let tag = union.tag.read(at);
                    let cure = format!("cases = {{ {tag} = <member> }}  # beside its other cases");
                    self.out.varint(ELSEWHERE);
                    let refusal = Refusal::new(
                        format!("its tag is {tag}, for which it has no case"),
                        &[&cure],
                    );
                    self.refuse(shape.aim(), &refusal);
                }
            }
        }
    }

    #[inline(never)]
    unsafe fn stand_in(
        &mut self,
        shape: &'static Shape,
        codec: &dyn Codec,
        stand_in: &'static Shape,
        at: *mut u8,
        depth: usize,
    ) {
        // It is kept until the graph ends, so that every pass sees the same one.
        let made = match self.survey.stand_ins.entry((at.addr(), shape.index)) {
            Entry::Occupied(kept) => Ok(kept.get().address()),
            Entry::Vacant(free) => {
                // SAFETY: the codec constructs its stand-in from a live object of its class.
                unsafe { Temporary::new(stand_in.ty, |place| codec.save(at, place)) }
                    .map(|made| free.insert(made).address())
            }
        };
        match made {
            Ok(address) => {
                self.out.varint(HERE);
                // SAFETY: the stand-in is live.
                unsafe { self.run_shape(stand_in, address, depth) };
            }
            Err(error) => {
                self.out.varint(ELSEWHERE);
                let cause = format!("the codec for `{}` failed: {error}", shape.ty);
                self.refuse(shape.aim(), &Refusal { cause, cure: String::new() });
            }
        }
    }

    fn span(&mut self, id: u32, count: usize, spare: usize) {
        self.out.link(id);
        self.out.varint(count);
        self.out.varint(spare);
    }

    #[inline(never)]
    fn view(&mut self, aim: &'static Aim, data: *mut u8, count: usize) {
        if data.is_null() {
            return self.out.null();
        }
        let id = self.survey.mention(data, aim, if count == 0 { claim::NONE } else { claim::RAW });
        let longest = &mut self.survey.extents.entry(id).or_default().0;
        *longest = count.max(*longest);
        self.span(id, count, 0);
    }

    #[inline(never)]
    unsafe fn buffer(&mut self, buffer: &'static Buffer, at: *mut u8) {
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
    unsafe fn shared(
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

impl Collection {
    /// Whether writing it leads to no other container.
    unsafe fn is_shallow(&'static self, at: *const u8) -> bool {
        // SAFETY: the caller vouches for the container.
        self.functors.is_empty()
            && (self.element.write_plan().is_plain || unsafe { self.container.len(at) } == 0)
    }
}
