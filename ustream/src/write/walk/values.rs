//! Runs write plans.
//!
//! Invariant: nothing here recurses on the data. A pointer only names its target, and a container
//! that lies too deep is postponed as if a pointer led to it.

use super::ahead::{Ahead, CONTENTS_AHEAD, LEAST_LEN};
use super::pass::Walker;
use crate::Codec;
use crate::format::schema::stored_size;
use crate::format::wire::{ELSEWHERE, FIRST_ALTERNATIVE, HERE};
use crate::memory::{Temporary, WORD, bytes_at, is_zero, pointer_at};
use crate::shape::{Collection, Emptiness, Form, Refusal, Shape, Union};
use crate::write::plan::{Action, Op, Plan};
use crate::write::survey::{Nodes, Region, Source};
use crate::write::targets::{claim, flag};
use metart::model::Repr;
use metart::standard::{Bits, Text, Vector};
use std::collections::hash_map::Entry;

/// How many containers deep one entry goes. Plain elements may lie one deeper.
const INLINE_DEPTH: usize = 8;
/// A container with so many nodes is worth a note of where it is.
const LISTED_LEN: usize = 8;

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
    pub fn cover_array(&mut self, element: &'static Shape, start: *mut u8, count: usize) {
        if !start.is_null() {
            let (extent, source) = (count * element.size, Source::Array(self.out.position()));
            self.survey.cover_elements(Region { start, count, extent, element, source });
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
                // The misses of a loop with one simple step overlap by themselves.
                let has_leads = plan.ops.len() > 1 && !plan.leads.is_empty();
                let has_contents = count >= LEAST_LEN && (has_leads || !plan.links.is_empty());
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
}

impl Collection {
    /// Whether writing it leads to no other container.
    unsafe fn is_shallow(&'static self, at: *const u8) -> bool {
        // SAFETY: the caller vouches for the container.
        self.functors.is_empty()
            && (self.element.write_plan().is_plain || unsafe { self.container.len(at) } == 0)
    }
}
