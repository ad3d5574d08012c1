//! Measures the live values behind a graph's refusals, for the advice in the error message.

use super::encoder::{LiveField, LiveValue, RescanJob, rescan};
use super::pointers::claim_of;
use crate::memory::{WORD, bytes_at, pointer_at};
use crate::write::advice::{ArrayBlock, RefusedPointer, RefusedValue, is_pointer_field};
use crate::write::causes::Rejection;
use crate::write::state::SaveState;
use crate::write::targets::{Target, flag};
use metart::Type;
use metart::heap::{Fit, Heap};
use metart::layout::{HiddenAddress, Layout, LayoutKind, Op, Role, SiblingField};
use metart::model::{Repr, Scalar};

/// How many fields deep the integers may lie that a `length` rule is made of.
const MAX_DEPTH: usize = 3;

/// A graph that has just been encoded with refusals in it, and is still unchanged.
pub struct RefusedGraph<'a>(pub(super) &'a mut SaveState);

impl RefusedGraph<'_> {
    /// The positions in the body of the numbers and bytes that hold an address.
    pub fn hidden_addresses(&self) -> &[usize] {
        &self.0.hidden_addresses
    }

    /// What lies at each of these positions in the body.
    pub fn measure(&mut self, positions: &[usize]) -> Vec<Option<RefusedValue>> {
        let mut values = positions.iter().map(|&position| (position, None)).collect();
        rescan(self.0, RescanJob::FindValues(&mut values), |_| true);
        let measure = |position| {
            let value: LiveValue = values[position]?;
            Some(RefusedValue { member: value.field?.member, pointer: self.pointer(value) })
        };
        positions.iter().map(measure).collect()
    }

    /// `None` unless the value is a pointer that a rule for its field could settle.
    fn pointer(&mut self, value: LiveValue) -> Option<RefusedPointer> {
        let (pointee, offset, claim) = match value.op {
            Op::Pointer(pointer) => (pointer.pointee, 0, claim_of(pointer)),
            Op::Value(layout) => match layout.kind() {
                LayoutKind::Buffer(buffer) => (buffer.pointee, buffer.offset, 0),
                _ => return None,
            },
            _ => return None,
        };
        // SAFETY: the rescan has just read the same pointer.
        let address = unsafe { pointer_at(value.address.add(offset)) };
        let id = self.0.targets.find(address, pointee)?;
        let doubt = match pointee.role {
            _ if self.0.targets[id].is(flag::WRONG_TYPE) => return None,
            Role::Object { .. } | Role::Elements(_) => {
                match self.0.rejection(id, Target::new(address, pointee, claim))? {
                    Rejection::Doubt(doubt) => Some(doubt),
                    _ => return None,
                }
            }
            _ => None,
        };
        let is_void = pointee.layout.ty == Type::VOID;
        let element = if is_void {
            Layout::of(Type::of_scalar(Scalar::UnsignedChar))
        } else {
            pointee.layout
        };
        let has_size = element.size > 0 && !matches!(element.kind(), LayoutKind::Opaque(_));
        let block =
            has_size.then(|| measure_block(&mut self.0.heap, element, address.addr())).flatten();
        let (integers, pointers) = Default::default();
        let mut found = RefusedPointer { element, is_void, doubt, block, integers, pointers };

        let LiveField { member, address: field, is_in_union } = value.field?;
        let (class, class_offset) = member.owner;
        if is_pointer_field(member)
            && !is_in_union
            && class.class().is_some_and(|it| it.virtual_bases.is_empty())
        {
            let start = field.wrapping_sub(member.offset).wrapping_add(class_offset);
            // SAFETY: the class that declares the field has no virtual base, so all of it lies there.
            unsafe { list_siblings(class, start, "", (&member.name, address.addr()), &mut found) };
        }
        Some(found)
    }
}

/// The block whose elements begin at `address`, with or without an array cookie before them.
fn measure_block(heap: &mut Heap, element: &'static Layout, address: usize) -> Option<ArrayBlock> {
    let (align, size) = (element.ty.align(), element.size);
    let (block, cookie) = [0, element.array_cookie()]
        .into_iter()
        .find_map(|cookie| Some((heap.block_at(address.wrapping_sub(cookie))?, cookie)))?;
    let most = block.size.checked_sub(cookie)? / size;
    let constructed = (cookie > 0).then(|| heap.read_word(address - WORD)).flatten();
    let fits = |count: usize| {
        heap.fit(block, count.saturating_mul(size).saturating_add(cookie), align) == Fit::Exact
    };
    // A binary search for the smallest count that would get this block.
    let lower = |least: usize, bit: u32| {
        least.checked_sub(1 << bit).filter(|&it| it > 0 && fits(it)).unwrap_or(least)
    };
    let counts = match constructed.map(|it| it / element.ty.flattened().1) {
        Some(count) => Some(count..=count).filter(|_| count <= most)?,
        None => (0..usize::BITS).rev().fold(most, lower)..=most,
    };
    let is_filled = fits(*counts.end());
    // SAFETY: the bytes lie in the block, which the allocator reports as live.
    let bytes =
        unsafe { bytes_at(std::ptr::with_exposed_provenance(address), *counts.start() * size) };
    let text_len = heap.text_len(address, size).filter(|_| element.ty.is_character());
    let hidden =
        if text_len.is_some() { HiddenAddress::PossibleText } else { HiddenAddress::Possible };
    Some(ArrayBlock {
        counts,
        is_filled,
        has_cookie: cookie > 0,
        family: block.family,
        is_exact: heap.is_exact(),
        is_smallest: block.size <= 3 * WORD && !heap.is_exact(),
        holds_address: size == 1
            && element.is_plain()
            && hidden.holds_address(heap, address, bytes),
        text_len,
    })
}

/// Lists the integers of a class and of its members, and its pointers that are like the refused one,
/// whose name and value are given. `path` leads to the class.
///
/// # Safety
/// `start` is a readable object of that class.
unsafe fn list_siblings(
    class: Type,
    start: *mut u8,
    path: &str,
    (name, address): (&str, usize),
    found: &mut RefusedPointer,
) {
    let LayoutKind::Record(record) = Layout::declared(class).kind() else { return };
    for member in record.members.iter().filter(|it| it.field.is_some_and(|it| !it.name.is_empty()))
    {
        let (at, ty) = (start.wrapping_add(member.offset), member.layout.ty);
        let (full, size) = (format!("{path}{}", member.name), found.element.size.max(1));
        // SAFETY: the member lies in the object, and is read as its own type.
        unsafe {
            match (ty.scalar(), ty.pointee()) {
                (Some(scalar), _) if matches!(scalar.repr(), Repr::Signed | Repr::Unsigned) => {
                    let value =
                        SiblingField { distance: 0, scalar, bits: member.bits, expression: None }
                            .read(at);
                    found.integers.extend(usize::try_from(value).ok().map(|value| (full, value)));
                }
                (_, Some(to))
                    if path.is_empty() && member.name != name && to.ty == found.element.ty =>
                {
                    let bytes = pointer_at(at).addr().checked_sub(address);
                    found.pointers.extend(bytes.map(|bytes| (full, bytes / size)));
                }
                _ if ty.class().is_some() && path.matches('.').count() + 1 < MAX_DEPTH => {
                    list_siblings(ty, at, &(full + "."), (name, address), found);
                }
                _ => {}
            }
        }
    }
}
