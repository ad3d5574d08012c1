//! Measures the live values behind a graph's refusals, for the advice.

use super::discover::Rejection;
use super::pointers::claim_of;
use super::rescan::{LiveField, LiveValue, LiveValues};
use super::{Walker, WriteContext};
use crate::memory::{WORD, bytes_at, pointer_at};
use crate::write::advice::{Array, Measured, Pointed};
use crate::write::state::SaveState;
use crate::write::targets::{Target, flag};
use metart::Type;
use metart::heap::{Fit, Heap};
use metart::layout::{HiddenAddress, Layout, LayoutKind, Op, Pointee, Role, SiblingField};
use metart::model::{Repr, Scalar};

/// How many fields deep the integers are that a `length` may be made of.
const MOST_DEPTH: usize = 3;

impl WriteContext {
    /// The positions in the body of the numbers and bytes that hold an address.
    pub fn hidden_addresses(&self) -> &[usize] {
        &self.state.hidden_addresses
    }

    /// What lies at these positions in the body of the graph that was last written.
    pub fn measure(&mut self, _: &[super::Root], positions: &[usize]) -> Vec<Option<Measured>> {
        let mut values: LiveValues = positions.iter().map(|&position| (position, None)).collect();
        // SAFETY: the roots are still in use, so their graph is unchanged.
        unsafe {
            Walker::rescan(&mut self.state, None, Some(&mut values), |_| true);
            positions.iter().map(|position| self.state.measure(values[position]?)).collect()
        }
    }
}

impl SaveState {
    unsafe fn measure(&mut self, value: LiveValue) -> Option<Measured> {
        let field = value.field?;
        let (pointee, offset, claim) = match value.op {
            Op::Pointer(pointer) => (Some(pointer.pointee), 0, claim_of(pointer)),
            Op::Value(layout) => match layout.kind() {
                LayoutKind::Buffer(buffer) => (Some(buffer.pointee), buffer.offset, 0),
                _ => (None, 0, 0),
            },
            _ => (None, 0, 0),
        };
        // SAFETY: the walk has just read the same pointer, and its siblings lie in the same object.
        let pointed = pointee.and_then(|pointee| unsafe {
            let address = pointer_at(value.address.add(offset));
            let is_field = matches!(
                field.member.layout.kind(),
                LayoutKind::Pointer(_) | LayoutKind::Buffer(_)
            );
            self.measure_target(
                Target::new(address, pointee, claim),
                Some(field).filter(|it| is_field && !it.is_in_union),
            )
        });
        Some(Measured { member: field.member, pointed })
    }

    /// `field` is the pointer itself, if it is a field with siblings.
    unsafe fn measure_target(
        &mut self,
        target: Target,
        field: Option<LiveField>,
    ) -> Option<Pointed> {
        let (pointee, address): (&Pointee, _) = (target.pointee(), target.address.addr());
        let id = self.targets.find(target.address, pointee)?;
        let rejection = match &pointee.role {
            _ if self.targets[id].is(flag::WRONG_TYPE) => return None,
            Role::Object { .. } => Some(self.examine_object(target, true).err()?),
            Role::Elements(allocation) => Some(self.examine_buffer(id, allocation).err()?),
            _ => None,
        };
        let doubt = match rejection {
            Some(Rejection::Doubt(doubt)) => Some(doubt),
            Some(_) => return None,
            None => None,
        };
        let is_void = pointee.layout.ty == Type::VOID;
        let element = if is_void {
            Layout::of(Type::of_scalar(Scalar::UnsignedChar))
        } else {
            pointee.layout
        };
        let mut pointed = Pointed {
            element,
            is_void,
            doubt,
            array: None,
            integers: Vec::new(),
            pointers: Vec::new(),
        };
        if element.size > 0 && !matches!(element.kind(), LayoutKind::Opaque(_)) {
            pointed.array = measure_array(&mut self.heap, element, address);
        }
        if let Some(field) = field {
            let (owner, offset) = field.member.owner;
            let start = field.address.wrapping_sub(field.member.offset).wrapping_add(offset);
            // SAFETY: a class with no virtual base lies there whole.
            unsafe {
                if owner.class().is_some_and(|class| class.virtual_bases.is_empty()) {
                    list_siblings(
                        Layout::declared(owner),
                        start,
                        "",
                        (&field.member.name, address),
                        &mut pointed,
                    );
                }
            }
        }
        Some(pointed)
    }
}

/// The block whose elements begin at `address`, with or without a cookie before them.
fn measure_array(heap: &mut Heap, element: &'static Layout, address: usize) -> Option<Array> {
    let (align, size) = (element.ty.align(), element.size);
    let (block, cookie) = [0, element.array_cookie()]
        .into_iter()
        .find_map(|cookie| Some((heap.block_at(address.wrapping_sub(cookie))?, cookie)))?;
    let most = block.size.checked_sub(cookie)? / size;
    let constructed = (cookie > 0).then(|| heap.read_word(address - WORD)).flatten();
    let constructed = constructed.map(|it| it / element.ty.flattened().1);
    let fits = |count: usize| {
        heap.fit(block, count.saturating_mul(size).saturating_add(cookie), align) == Fit::Exact
    };
    let counts = match constructed {
        Some(count) => Some(count..=count).filter(|_| count <= most)?,
        // The least that fits, found by halving the distance to it.
        None => {
            (0..usize::BITS).rev().fold(most, |least, bit| {
                least.checked_sub(1 << bit).filter(|&it| it > 0 && fits(it)).unwrap_or(least)
            })..=most
        }
    };
    let is_whole = fits(*counts.end());
    // SAFETY: the bytes lie in the block.
    let bytes =
        unsafe { bytes_at(std::ptr::with_exposed_provenance(address), *counts.start() * size) };
    let text_len = heap.text_len(address, size).filter(|_| element.ty.is_character());
    let is_bytes = size == 1 && element.is_plain();
    let storage =
        if text_len.is_some() { HiddenAddress::PossibleText } else { HiddenAddress::Possible };
    Some(Array {
        counts,
        is_whole,
        has_cookie: cookie > 0,
        family: block.family,
        is_exact: heap.is_exact(),
        is_least: block.size <= 3 * WORD && !heap.is_exact(),
        holds_address: is_bytes && storage.holds_address(heap, address, bytes),
        text_len,
    })
}

/// Lists the integers of a class and of its members, and its own pointers that lead into the block.
unsafe fn list_siblings(
    layout: &Layout,
    start: *mut u8,
    path: &str,
    (name, address): (&str, usize),
    pointed: &mut Pointed,
) {
    let LayoutKind::Record(record) = layout.kind() else { return };
    for member in record.members.iter().filter(|it| it.field.is_some_and(|it| !it.name.is_empty()))
    {
        let (at, ty) = (start.wrapping_add(member.offset), member.layout.ty);
        let full = format!("{path}{}", member.name);
        // SAFETY: the member lies in the object.
        unsafe {
            match (ty.scalar(), ty.pointee()) {
                (Some(scalar), _) if matches!(scalar.repr(), Repr::Signed | Repr::Unsigned) => {
                    let value = SiblingField { distance: 0, scalar, bits: member.bits }.read(at);
                    pointed.integers.extend(usize::try_from(value).ok().map(|value| (full, value)));
                }
                (_, Some(to))
                    if path.is_empty() && member.name != name && to.ty == pointed.element.ty =>
                {
                    let bytes = pointer_at(at).addr().checked_sub(address);
                    pointed
                        .pointers
                        .extend(bytes.map(|bytes| (full, bytes / pointed.element.size.max(1))));
                }
                _ if ty.class().is_some() && path.matches('.').count() + 1 < MOST_DEPTH => {
                    list_siblings(
                        Layout::declared(ty),
                        at,
                        &(full + "."),
                        (name, address),
                        pointed,
                    );
                }
                _ => {}
            }
        }
    }
}
