//! Writes values, by the flat steps of their layouts.
//!
//! Invariant: nothing here recurses on the data. A pointer only names its target, and a container
//! that lies too deep is postponed as if a pointer led to it.

use super::Walker;
use super::pointers::claim_of;
use super::prefetch::{Ahead, CONTENTS_AHEAD, LEAST_LEN};
use super::region::RegionKind;
use super::rescan::LiveField;
use crate::format::wire::{FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE};
use crate::memory::{WORD, bytes_at, is_zero, pointer_at};
use crate::write::state::Purpose;
use crate::write::targets::flag;
use metart::layout::{
    Codec, Collection, Emptiness, Flat, FlatStep, Layout, LayoutKind, Op, ScratchObject, Union,
};
use metart::model::Repr;
use metart::standard::{Bits, Text, Vector};
use std::collections::hash_map::Entry;

/// How many containers deep one entry goes. Plain elements may lie one deeper.
const INLINE_DEPTH: usize = 8;

pub const NOT_CONSTRUCTED: &str = "it was never constructed, or has been destroyed";

/// Every unsafe method needs the bytes of its value to be readable. What they lead to is checked
/// first, unless the caller has vouched for the value.
impl<const RESCAN: bool> Walker<'_, RESCAN> {
    /// Writes the value at `object`, which lies `depth` containers deep.
    #[inline(always)]
    pub unsafe fn run(&mut self, flat: &'static Flat, object: *mut u8, depth: usize) {
        let outer = self.field;
        for (index, &FlatStep { offset, ref op }) in flat.steps.iter().enumerate() {
            let at = object.wrapping_add(offset);
            if RESCAN && self.values.is_some() {
                let live = |(member, offset)| LiveField {
                    member,
                    address: object.wrapping_add(offset),
                    is_in_union: false,
                };
                self.field = flat.fields[index].map(live).or(outer);
                self.note(*op, at);
            }
            // SAFETY: each step reads a member of the type that it was made for.
            unsafe {
                match *op {
                    Op::Numbers(len) => self.out.bytes(std::slice::from_raw_parts(at, len)),
                    Op::PlainText(character) if RESCAN => self.checked_text(
                        character,
                        Text::plain_extent(at),
                        Text::plain_capacity(at),
                    ),
                    Op::PlainText(character) => {
                        let (start, len) = Text::plain_extent(at);
                        if self.is_sound(character, start, len) {
                            self.out.sequence(len, bytes_at(start, len));
                        }
                    }
                    Op::DenseVector(element) => {
                        let (start, extent) = Vector::bytes(at);
                        if self.is_sound(element, start, extent) {
                            let count = element.count_in(extent);
                            if RESCAN {
                                self.search_array(
                                    element,
                                    start,
                                    count,
                                    element.count_in(Vector::capacity_bytes(at)),
                                );
                            }
                            self.out.sequence(count, bytes_at(start, extent));
                        }
                    }
                    Op::Pointers(element, pointer) => {
                        let (start, extent) = Vector::bytes(at);
                        if self.is_sound(element, start, extent) {
                            if RESCAN {
                                self.search_array(
                                    element,
                                    start,
                                    extent / WORD,
                                    Vector::capacity_bytes(at) / WORD,
                                );
                            }
                            self.pointers(pointer, start, extent / WORD);
                        }
                    }
                    Op::Pointer(pointer) => {
                        self.pointer(pointer_at(at), pointer.pointee, claim_of(pointer))
                    }
                    Op::Value(layout) => self.value(layout, at, depth),
                    ref op => self.rare_step(op, at),
                }
            }
        }
        if RESCAN {
            self.field = outer;
        }
    }

    /// [`Walker::run`], where a copy of its code is not worth it.
    #[inline(never)]
    pub unsafe fn run_layout(&mut self, layout: &'static Layout, object: *mut u8, depth: usize) {
        // SAFETY: the caller has found the value readable.
        unsafe { self.run(layout.flat(), object, depth) }
    }

    #[inline(never)]
    unsafe fn rare_step(&mut self, op: &Op, at: *mut u8) {
        // SAFETY: `at` is the member that the step was made for.
        unsafe {
            match *op {
                // A string of the old ABI keeps its length before its characters.
                Op::Text(text, character)
                    if self.is_checking
                        && text.size() == WORD
                        && !self
                            .state
                            .heap
                            .can_read(pointer_at(at).addr().wrapping_sub(3 * WORD), 3 * WORD) =>
                {
                    self.refuse_value(character, NOT_CONSTRUCTED);
                }
                Op::Text(text, character) => {
                    self.checked_text(character, text.extent(at), text.capacity(at))
                }
                Op::BitField(bits, scalar) => {
                    let value = bits.read(at, scalar.repr() == Repr::Signed);
                    self.out.bytes(&value.to_le_bytes()[..scalar.value_size()]);
                }
                Op::Zeros(len) => (0..len).for_each(|_| self.out.null()),
                Op::HiddenAddress(len, storage) => {
                    let state = &mut *self.state;
                    if !RESCAN
                        && state.purpose == Purpose::Save
                        && storage.holds_address(&mut state.heap, at.addr(), bytes_at(at, len))
                    {
                        self.refuse_hidden_address();
                    }
                }
                _ => unreachable!("`run` takes the other steps itself"),
            }
        }
    }

    /// Whether the elements of a string or a vector can be read. If not, it is refused.
    #[inline(always)]
    fn is_sound(&mut self, element: &'static Layout, start: *const u8, len: usize) -> bool {
        let is_sound = !self.is_checking
            || len == 0
            || self.state.heap.can_read(start.addr(), len)
                && element.count_in(len) * element.size == len;
        if !is_sound {
            self.refuse_value(element, NOT_CONSTRUCTED);
        }
        is_sound
    }

    /// Refuses a sequence, a choice or a stand-in.
    #[cold]
    fn refuse_value(&mut self, layout: &'static Layout, cause: &str) {
        self.out.varint(OUT_OF_LINE);
        self.refuse(layout, cause);
    }

    unsafe fn checked_text(
        &mut self,
        character: &'static Layout,
        (start, len): (*const u8, usize),
        capacity: usize,
    ) {
        if self.is_sound(character, start, len) {
            // SAFETY: the characters can be read.
            unsafe {
                if RESCAN {
                    self.search_array(
                        character,
                        start.cast_mut(),
                        character.count_in(len),
                        capacity,
                    );
                }
                self.out.sequence(character.count_in(len), bytes_at(start, len));
            }
        }
    }

    /// Writes `count` values that lie in a row.
    #[inline(never)]
    pub unsafe fn array(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        depth: usize,
    ) {
        let (flat, size) = (element.flat(), element.size);
        // SAFETY: the caller has found the row readable.
        unsafe {
            if flat.is_dense {
                self.out.bytes(bytes_at(start, count * size));
            } else {
                // The misses of a loop with one simple step overlap by themselves.
                let has_owned = flat.steps.len() > 1 && !flat.content_offsets.is_empty();
                let has_contents = count >= LEAST_LEN
                    && !RESCAN
                    && (has_owned || !flat.pointer_offsets.is_empty());
                let fetched = if has_contents { count - CONTENTS_AHEAD } else { 0 };
                for index in 0..count {
                    let at = start.add(index * size);
                    if index < fetched {
                        self.state.prefetch_contents(flat, at.add(CONTENTS_AHEAD * size));
                    }
                    self.run(flat, at, depth);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn value(&mut self, layout: &'static Layout, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a live value of this form.
        unsafe {
            match layout.kind() {
                LayoutKind::Container(it)
                    if self.is_checking && !it.container.is_sound(&mut self.state.heap, at) =>
                {
                    self.refuse_value(layout, NOT_CONSTRUCTED)
                }
                LayoutKind::Container(it) if depth < INLINE_DEPTH => {
                    self.container(it, at, depth + 1)
                }
                LayoutKind::Shared { shared, element, alias } => {
                    self.shared(shared, element, alias, at)
                }
                LayoutKind::Choice { choice, alternatives } => match choice.index(at) {
                    None => self.out.varint(INLINE),
                    Some(index) => {
                        self.out.varint(FIRST_ALTERNATIVE + index);
                        self.run_layout(alternatives[index], at.add(choice.value_offset()), depth);
                    }
                },
                _ => self.rare_value(layout, at, depth),
            }
        }
    }

    #[inline(never)]
    unsafe fn rare_value(&mut self, layout: &'static Layout, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a live value of this form.
        unsafe {
            match layout.kind() {
                LayoutKind::Container(it) if is_shallow(it, at) => {
                    self.container(it, at, depth + 1)
                }
                &LayoutKind::Codec { codec, stand_in } if depth < INLINE_DEPTH => {
                    self.stand_in(layout, codec, stand_in, at, depth + 1);
                }
                LayoutKind::Container(_) | LayoutKind::Codec { .. } => {
                    self.out.varint(OUT_OF_LINE);
                    self.postpone(layout, at);
                }
                &LayoutKind::Array { element, len } => self.array(element, at, len, depth),
                LayoutKind::Union(union) => self.union(layout, union, at, depth),
                LayoutKind::Bits(bits) => self.bits(layout, bits, at),
                LayoutKind::View { view, pointee } => {
                    let (data, count) = view.read(at);
                    self.view(pointee, data, count);
                }
                LayoutKind::Iterator { cursor, pointee } => {
                    self.pointer(cursor.position(at), pointee, 0)
                }
                LayoutKind::Buffer(buffer) => self.buffer(buffer, at),
                LayoutKind::Opaque(opaque) => match opaque.emptiness {
                    Emptiness::FirstWordIsZero if pointer_at(at).is_null() => self.out.null(),
                    Emptiness::Erased(erased) if erased.is_empty(at) => self.out.null(),
                    _ => self.refuse(layout, &opaque.cause),
                },
                _ => unreachable!("a layout has steps of its own for every other form"),
            }
        }
    }

    #[inline(never)]
    unsafe fn container(&mut self, it: &'static Collection, at: *mut u8, depth: usize) {
        // SAFETY: the caller vouches for the container.
        unsafe {
            match it.container.open(at).contiguous() {
                Some((start, count)) => {
                    if RESCAN {
                        self.search_array(
                            it.element,
                            start,
                            count,
                            it.container.open(at).capacity().unwrap_or(0),
                        );
                    } else if count == 1 && it.element.reachable().pointed.contains(it.element) {
                        self.state.lone_elements.insert((start.addr(), it.element.index));
                    }
                    self.out.varint(count + INLINE);
                    self.array(it.element, start, count, depth);
                }
                None => self.nodes(it, at, depth),
            }
        }
    }

    #[inline(never)]
    unsafe fn nodes(&mut self, it: &'static Collection, at: *mut u8, depth: usize) {
        let (container, element, position) = (&it.container, it.element, self.out.position());
        let flat = element.flat();
        // SAFETY: the caller vouches for the container, and so for its functors and elements.
        unsafe {
            let mut elements = container.open(at).elements();
            self.out.varint(elements.len() + INLINE);
            if let Some(tuning) = container.open(at).build_options() {
                self.out.varint(tuning.buckets);
                self.out.array(tuning.max_load_factor.to_le_bytes());
            }
            for &(offset, functor) in &it.functors {
                self.run_layout(functor, at.add(offset), depth);
            }
            let node = |index| RegionKind::Node { position, index, container };
            if RESCAN {
                self.search_node(
                    element,
                    container.open(at).end_position(),
                    0,
                    node(elements.len()),
                );
            }
            let mut ahead = None;
            if elements.len() >= LEAST_LEN {
                ahead = Some(Ahead::new(elements.clone(), element.size));
            }
            for index in 0..elements.len() {
                let start = match ahead.as_mut().and_then(Ahead::next) {
                    Some((start, soon)) => {
                        self.state.prefetch_contents(flat, soon);
                        if RESCAN {
                            self.state.targets.prefetch_slot(soon);
                        }
                        start
                    }
                    None => elements.next().expect("it has that many"),
                };
                if RESCAN {
                    self.search_node(element, start, 1, node(index));
                }
                self.run(flat, start, depth);
            }
        }
    }

    #[inline(never)]
    unsafe fn bits(&mut self, layout: &'static Layout, bits: &Bits, at: *mut u8) {
        // SAFETY: the object can be read.
        let (data, count) = unsafe { (bits.open(at).bytes(), bits.open(at).len()) };
        if self.is_checking && !self.state.heap.can_read(data.addr(), count.div_ceil(8)) {
            return self.refuse_value(layout, NOT_CONSTRUCTED);
        }
        // SAFETY: its bytes hold that many bits.
        let bytes = unsafe { bytes_at(data, count.div_ceil(8)) };
        self.out.varint(count + INLINE);
        let spread = |byte: u8| std::array::from_fn::<u8, 8, _>(|bit| byte >> bit & 1);
        bytes[..count / 8].iter().for_each(|&byte| self.out.array(spread(byte)));
        bytes[count / 8..].iter().for_each(|&byte| self.out.bytes(&spread(byte)[..count % 8]));
    }

    #[inline(never)]
    unsafe fn union(
        &mut self,
        layout: &'static Layout,
        union: &'static Union,
        at: *mut u8,
        depth: usize,
    ) {
        // SAFETY: the tag says which member is live.
        unsafe {
            match union.index(at) {
                Some(index) => {
                    self.out.varint(FIRST_ALTERNATIVE + index);
                    let member = &union.members[index];
                    let outer =
                        self.field.replace(LiveField { member, address: at, is_in_union: true });
                    self.run_layout(member.layout, at, depth);
                    self.field = outer;
                }
                None if union.case(union.tag.read(at)).is_some() || is_zero(at, layout.size) => {
                    self.out.varint(INLINE)
                }
                None => {
                    let tag = union.tag.read(at);
                    let cause = format!("its tag is {tag}, for which `cases` names no member");
                    self.refuse_value(layout, &cause);
                }
            }
        }
    }

    #[inline(never)]
    unsafe fn stand_in(
        &mut self,
        layout: &'static Layout,
        codec: &dyn Codec,
        stand_in: &'static Layout,
        at: *mut u8,
        depth: usize,
    ) {
        // It is kept until the graph ends, so that every walk sees the same one.
        let made = match self.state.stand_ins.entry((at.addr(), layout.index)) {
            Entry::Occupied(kept) => Ok(kept.get().1.address()),
            Entry::Vacant(free) => {
                // SAFETY: the codec constructs its stand-in from a live object of its class.
                unsafe { ScratchObject::new(stand_in.ty, |place| codec.save(at, place)) }
                    .map(|made| free.insert((layout, made)).1.address())
            }
        };
        match made {
            Ok(address) => {
                self.out.varint(INLINE);
                let outer = std::mem::replace(&mut self.claim, flag::IN_STAND_IN);
                // SAFETY: the stand-in is live.
                unsafe { self.run_layout(stand_in, address, depth) };
                self.claim = outer;
            }
            Err(error) => {
                self.refuse_value(
                    layout,
                    &format!("the codec for `{}` failed: {error}", layout.ty),
                );
            }
        }
    }
}

/// Whether writing a container leads to no other.
unsafe fn is_shallow(it: &'static Collection, at: *const u8) -> bool {
    // SAFETY: the caller has found the container sound.
    it.functors.is_empty()
        && (it.element.flat().is_plain || unsafe { it.container.open(at).len() } == 0)
}
