//! Encodes values, by the flat steps of their layouts.
//!
//! Invariant: nothing here recurses on the data. A pointer only names its target, and a container
//! that is nested too deeply becomes an entry of its own, as if a pointer led to it.

use super::encoder::{Encoder, LiveField, RescanJob};
use super::pointers::claim_of;
use super::region::{Region, RegionKind};
use crate::format::tables::Location;
use crate::format::wire::{FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE};
use crate::memory::{WORD, bytes_at, is_zero, pointer_at, prefetch};
use crate::write::causes::NOT_CONSTRUCTED;
use crate::write::state::Purpose;
use crate::write::targets::{Target, flag};
use metart::layout::{
    Codec, Collection, Flat, FlatStep, Layout, LayoutKind, Op, ScratchObject, Union,
};
use metart::model::Repr;
use metart::standard::{Text, Vector};
use std::collections::hash_map::Entry;

/// How many containers deep one entry goes. Plain elements may lie one deeper.
const INLINE_DEPTH: usize = 8;
/// How many elements early the memory that an array's element owns is prefetched.
const ELEMENTS_AHEAD: usize = 8;
/// A shorter array is taken to be in the cache.
const MIN_PREFETCHED_LEN: usize = 64;

/// The elements of a string or a vector, as its own fields give them.
#[derive(Clone, Copy)]
struct Contiguous {
    start: *const u8,
    count: usize,
    /// In bytes.
    len: usize,
}

impl Contiguous {
    #[inline(always)]
    fn of(element: &Layout, (start, len): (*const u8, usize)) -> Contiguous {
        Contiguous { start, count: element.count_in(len), len }
    }
}

/// # Safety
/// Each unsafe method takes the address of a value whose own bytes can be read, and whose type is the
/// one that the other arguments describe. The value's strings and containers must be valid too,
/// unless `is_checking`. `depth` counts the containers around it in its entry.
impl<const RESCAN: bool> Encoder<'_, RESCAN> {
    /// Encodes a target that is marked as an entry.
    pub fn entry(&mut self, id: u32) {
        let entry = self.state.targets[id];
        assert!(entry.is(flag::WRITTEN));
        // SAFETY: an entry can be read, and `is_checking` is set unless owners alone lead to it.
        unsafe {
            if entry.is_object() {
                return self.value(entry.pointee().layout, entry.address, 0);
            }
            let count = self.state.span(id).count;
            self.out.varint(count + INLINE);
            self.array(entry.pointee().layout, entry.address, count, 1);
        }
    }

    #[inline(never)]
    pub unsafe fn value(&mut self, layout: &'static Layout, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a readable value of `layout`, which these steps were made for.
        unsafe { self.steps(layout.flat(), at, depth) }
    }

    /// [`Encoder::value`], inlined into the loops over many objects.
    #[inline(always)]
    pub unsafe fn steps(&mut self, flat: &'static Flat, object: *mut u8, depth: usize) {
        let outer = self.field;
        for (index, &FlatStep { offset, ref op }) in flat.steps.iter().enumerate() {
            let at = object.wrapping_add(offset);
            if RESCAN && matches!(self.job, Some(RescanJob::FindValues(_))) {
                let live = |(member, offset)| LiveField {
                    member,
                    address: object.wrapping_add(offset),
                    is_in_union: false,
                };
                self.field = flat.fields[index].map(live).or(outer);
                self.record_value(*op, at);
            }
            // SAFETY: `at` is the member that the step describes, and `check_elements` guards what a
            // string or a vector points to.
            unsafe {
                match *op {
                    Op::Numbers(len) => self.out.bytes(std::slice::from_raw_parts(at, len)),
                    Op::PlainText(character) => {
                        let (start, len) = Text::plain_extent(at);
                        self.dense(character, Contiguous { start, count: len, len }, || {
                            Text::plain_capacity(at)
                        });
                    }
                    Op::DenseVector(element) => {
                        let (start, len) = Vector::bytes(at);
                        let capacity = || element.count_in(Vector::capacity_bytes(at));
                        self.dense(element, Contiguous::of(element, (start, len)), capacity);
                    }
                    Op::Pointer(it) => self.pointer(pointer_at(at), it.pointee, claim_of(it)),
                    Op::Value(layout) => self.by_kind(layout, at, depth),
                    ref op => self.rare_step(op, at),
                }
            }
        }
        if RESCAN {
            self.field = outer;
        }
    }

    #[inline(never)]
    unsafe fn rare_step(&mut self, op: &Op, at: *mut u8) {
        let (heap, is_saving) =
            (&mut self.state.heap, !RESCAN && self.state.purpose == Purpose::Save);
        // SAFETY: `at` is the member that the step describes, and `check_elements` guards what a string
        // or a vector points to.
        unsafe {
            match *op {
                Op::Pointers(element, pointer) => {
                    let (start, len) = Vector::bytes(at);
                    let (count, claim) = (len / WORD, claim_of(pointer));
                    let capacity = || Vector::capacity_bytes(at) / WORD;
                    if self.check_elements(element, Contiguous { start, count, len }, capacity) {
                        self.out.varint(count + INLINE);
                        for at in (0..count).map(|index| start.add(index * WORD)) {
                            self.record_value(Op::Pointer(pointer), at);
                            self.pointer(pointer_at(at), pointer.pointee, claim);
                        }
                    }
                }
                Op::Text(text, character) => {
                    // A string of the old ABI is one pointer, and keeps its length before its characters.
                    let header = pointer_at(at).addr().wrapping_sub(3 * WORD);
                    if self.is_checking && text.size() == WORD && !heap.can_read(header, 3 * WORD) {
                        return self.refuse_value(character, NOT_CONSTRUCTED);
                    }
                    self.dense(character, Contiguous::of(character, text.extent(at)), || {
                        text.capacity(at)
                    });
                }
                Op::BitField(bits, scalar) => {
                    let value = bits.read(at, scalar.repr() == Repr::Signed);
                    self.out.bytes(&value.to_le_bytes()[..scalar.value_size()]);
                }
                Op::Zeros(len) => (0..len).for_each(|_| self.out.null()),
                Op::HiddenAddress(len, hidden) => {
                    if is_saving && hidden.holds_address(heap, at.addr(), bytes_at(at, len)) {
                        self.refuse_hidden_address();
                    }
                }
                _ => unreachable!("`steps` takes the others itself"),
            }
        }
    }

    /// Refuses a sequence, a choice or a stand-in.
    #[cold]
    pub fn refuse_value(&mut self, layout: &'static Layout, cause: &str) {
        self.out.varint(OUT_OF_LINE);
        self.refuse(layout, cause);
    }

    /// Writes elements that are stored as they lie in memory.
    #[inline(always)]
    unsafe fn dense(
        &mut self,
        element: &'static Layout,
        it: Contiguous,
        capacity: impl FnOnce() -> usize,
    ) {
        // SAFETY: the bytes are read only once `check_elements` has passed them.
        unsafe {
            if self.check_elements(element, it, capacity) {
                self.out.sequence(it.count, bytes_at(it.start, it.len));
            }
        }
    }

    /// Returns whether the elements can be read, and refuses them if not. A rescan also searches them.
    #[inline(always)]
    unsafe fn check_elements(
        &mut self,
        element: &'static Layout,
        it: Contiguous,
        capacity: impl FnOnce() -> usize,
    ) -> bool {
        let is_readable = !self.is_checking
            || it.len == 0
            || self.state.heap.can_read(it.start.addr(), it.len)
                && it.count * element.size == it.len;
        if !is_readable {
            self.refuse_value(element, NOT_CONSTRUCTED);
        } else if RESCAN {
            // SAFETY: the elements are those of a valid container, or have just been found readable.
            unsafe { self.search_array(element, it.start.cast_mut(), it.count, capacity()) };
        }
        is_readable
    }

    /// Searches the readable elements of the vector or the string whose head comes next.
    #[inline(never)]
    unsafe fn search_array(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        capacity: usize,
    ) {
        // Bytes that were never a container may claim any capacity.
        const MAX_BYTES: usize = 1 << 40;
        let capacity =
            if capacity < MAX_BYTES / element.size { capacity.max(count) } else { count };
        let position = self.out.position();
        // SAFETY: each caller has checked these elements, which it encodes next.
        let region =
            unsafe { Region::new(element, start, count, capacity, RegionKind::Array { position }) };
        // The copy of a vector that the graph points into must be able to grow as far without moving.
        if self.search(region) && capacity > count && self.state.purpose == Purpose::Save {
            let id = self.state.targets.push(Target::new(
                std::ptr::null_mut(),
                element.as_optional(),
                0,
            ));
            self.state.locate(id, Location::Capacity { position, capacity });
        }
    }

    /// Returns whether a target lies in the region, if the job is to search.
    pub fn search(&mut self, region: Region) -> bool {
        let Some(RescanJob::SearchContainers(findings)) = &mut self.job else { return false };
        !region.start().is_null() && self.state.search_region(&region, findings)
    }

    /// Writes `count` adjacent values.
    #[inline(never)]
    pub unsafe fn array(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        depth: usize,
    ) {
        let (flat, size) = (element.flat(), element.size);
        // The cache misses of a loop with one simple step overlap without help.
        let prefetches = !RESCAN && count >= MIN_PREFETCHED_LEN && flat.steps.len() > 1;
        // SAFETY: every index is less than `count`, and each offset is that of a word in an element.
        unsafe {
            if flat.is_dense {
                return self.out.bytes(bytes_at(start, count * size));
            }
            for index in 0..count {
                if prefetches && index + ELEMENTS_AHEAD < count {
                    let soon = start.add((index + ELEMENTS_AHEAD) * size);
                    flat.content_offsets.iter().for_each(|&it| prefetch(pointer_at(soon.add(it))));
                }
                self.steps(flat, start.add(index * size), depth);
            }
        }
    }

    /// Writes a value that has no step of its own.
    #[inline(never)]
    unsafe fn by_kind(&mut self, layout: &'static Layout, at: *mut u8, depth: usize) {
        // SAFETY: `at` is a readable value of this kind. A container that may be invalid is checked
        // before anything else reads it, and only the alternative in use is entered.
        unsafe {
            match layout.kind() {
                LayoutKind::Container(it) => {
                    if self.is_checking && !it.container.is_sound(&mut self.state.heap, at) {
                        return self.refuse_value(layout, NOT_CONSTRUCTED);
                    }
                    let is_innermost = || {
                        it.functors.is_empty()
                            && (it.element.flat().is_plain || it.container.open(at).len() == 0)
                    };
                    if depth < INLINE_DEPTH || is_innermost() {
                        return self.container(it, at, depth + 1);
                    }
                    self.out_of_line(layout, at);
                }
                LayoutKind::Shared { shared, element, alias } => {
                    self.shared(shared, element, alias, at)
                }
                LayoutKind::Choice { choice, alternatives } => match choice.index(at) {
                    None => self.out.varint(INLINE),
                    Some(index) => {
                        self.out.varint(FIRST_ALTERNATIVE + index);
                        self.value(alternatives[index], at.add(choice.value_offset()), depth);
                    }
                },
                &LayoutKind::Codec { codec, stand_in } if depth < INLINE_DEPTH => {
                    self.stand_in(layout, codec, stand_in, at, depth + 1)
                }
                LayoutKind::LiveArray(it) if depth < INLINE_DEPTH => match it.count(at) {
                    Some(count) => {
                        if RESCAN {
                            self.search_array(it.element, at, count, count);
                        }
                        self.out.varint(count + INLINE);
                        self.array(it.element, at, count, depth + 1);
                    }
                    None => self.refuse_value(
                        layout,
                        "its length is negative, or more than it has room for",
                    ),
                },
                LayoutKind::Codec { .. } | LayoutKind::LiveArray(_) => self.out_of_line(layout, at),
                LayoutKind::Adapted(it) => self.adapted(layout, it, at, depth),
                &LayoutKind::Array { element, len } => self.array(element, at, len, depth),
                LayoutKind::Union(union) => self.union(layout, union, at, depth),
                LayoutKind::Bits(it) => self.bits(layout, it.open(at).bytes(), it.open(at).len()),
                LayoutKind::View { view, pointee } => self.view(pointee, view.read(at)),
                LayoutKind::Iterator { cursor, pointee } => {
                    self.pointer(cursor.position(at), pointee, 0)
                }
                LayoutKind::Buffer(buffer) => self.buffer(buffer, at),
                LayoutKind::Opaque(opaque) => match opaque.content_word {
                    Some(offset) if pointer_at(at.add(offset)).is_null() => self.out.null(),
                    _ => self.refuse(layout, &opaque.cause),
                },
                _ => unreachable!("every other kind has steps of its own"),
            }
        }
    }

    /// Writes a container that is valid.
    #[inline(never)]
    unsafe fn container(&mut self, it: &'static Collection, at: *mut u8, depth: usize) {
        let (container, element, position) = (&it.container, it.element, self.out.position());
        // SAFETY: the functors and the elements of a valid container can be read.
        unsafe {
            if let Some((start, count)) = container.open(at).contiguous() {
                if RESCAN {
                    self.search_array(
                        element,
                        start,
                        count,
                        container.open(at).capacity().unwrap_or(0),
                    );
                } else if count == 1 && element.reachable().pointed.contains(element) {
                    self.state.only_elements.insert((start.addr(), element.index));
                }
                self.out.varint(count + INLINE);
                return self.array(element, start, count, depth);
            }
            let (elements, flat) = (container.open(at).elements(), element.flat());
            self.out.varint(elements.len() + INLINE);
            if let Some(options) = container.open(at).build_options() {
                self.out.varint(options.buckets);
                self.out.array(options.max_load_factor.to_le_bytes());
            }
            for &(offset, functor) in &it.functors {
                self.value(functor, at.add(offset), depth);
            }
            let node = |start, count, index| {
                Region::new(
                    element,
                    start,
                    count,
                    count,
                    RegionKind::Node { position, index, container: Some(container) },
                )
            };
            if RESCAN {
                self.search(node(container.open(at).end_position(), 0, elements.len()));
            }
            for (index, start) in elements.enumerate() {
                if RESCAN {
                    self.search(node(start, 1, index));
                }
                self.steps(flat, start, depth);
            }
        }
    }

    /// Writes the `count` bits at `data` of a `vector<bool>` or a `bitset`, as a byte each.
    #[inline(never)]
    unsafe fn bits(&mut self, layout: &'static Layout, data: *const u8, count: usize) {
        if self.is_checking && !self.state.heap.can_read(data.addr(), count.div_ceil(8)) {
            return self.refuse_value(layout, NOT_CONSTRUCTED);
        }
        // SAFETY: the container is valid, or its bytes have just been found readable.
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
        // SAFETY: the tag lies in the same readable object, and only the member that it names is read.
        unsafe {
            let tag = union.tag.read(at);
            match union.index(at) {
                Some(index) => {
                    self.out.varint(FIRST_ALTERNATIVE + index);
                    let member = &union.members[index];
                    let outer =
                        self.field.replace(LiveField { member, address: at, is_in_union: true });
                    self.value(member.layout, at, depth);
                    self.field = outer;
                }
                None if union.case(tag).is_some() || is_zero(at, layout.size) => {
                    self.out.varint(INLINE)
                }
                None => {
                    let cause = format!("its tag is {tag}, for which `cases` names no member");
                    self.refuse_value(layout, &cause);
                }
            }
        }
    }

    /// Writes the stand-in that a codec makes of the object at `at`.
    #[inline(never)]
    unsafe fn stand_in(
        &mut self,
        layout: &'static Layout,
        codec: &dyn Codec,
        stand_in: &'static Layout,
        at: *mut u8,
        depth: usize,
    ) {
        // It is kept until the graph ends, so that every pass sees the same one.
        let made = match self.state.stand_ins.entry((at.addr(), layout.index)) {
            Entry::Occupied(kept) => Ok(kept.get().1.address()),
            // SAFETY: `at` is of the codec's class, and `save` constructs a stand-in or fails.
            Entry::Vacant(free) => unsafe {
                let made = ScratchObject::new(stand_in.ty, |to| codec.save(at, to));
                made.map(|made| free.insert((layout, made)).1.address())
            },
        };
        let address = match made {
            Ok(address) => address,
            Err(error) => {
                return self.refuse_value(
                    layout,
                    &format!("the codec for `{}` failed: {error}", layout.ty),
                );
            }
        };
        self.out.varint(INLINE);
        let outer = std::mem::replace(&mut self.claim, flag::IN_STAND_IN);
        // SAFETY: `stand_ins` keeps the stand-in alive.
        unsafe { self.value(stand_in, address, depth) };
        self.claim = outer;
    }
}
