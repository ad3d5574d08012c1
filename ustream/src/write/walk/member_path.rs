//! Finds the way from a value to an address inside it.

use crate::format::wire::put_varint;
use metart::Type;
use metart::layout::{Layout, LayoutKind};

/// What a route should lead to.
#[derive(Clone, Copy)]
pub struct Goal {
    pub address: usize,
    pub ty: Type,
    /// It may be the end of an array of that type.
    pub allows_end: bool,
}

/// Where a route ends.
#[derive(Clone, Copy)]
pub struct Spot {
    /// Which of the bases of the goal's type it is.
    pub base: usize,
    /// How many values of the goal's type lie there in a row.
    pub room: usize,
    /// It passes no union or variant, so it is the same in every value of the type.
    pub is_fixed: bool,
}

/// Appends the steps from the value at `at` to the goal, or else nothing.
///
/// # Safety
/// `at` is a live value of this layout.
pub unsafe fn route(
    layout: &Layout,
    at: *const u8,
    goal: Goal,
    steps: &mut Vec<u8>,
) -> Option<Spot> {
    let offset = goal.address.checked_sub(at.addr()).filter(|&it| it <= layout.size)?;
    if let Some(base) = layout.base_at(offset, goal.ty) {
        return Some(Spot { base, room: 1, is_fixed: true });
    }
    let unfixed = |spot| Spot { is_fixed: false, ..spot };
    // SAFETY: each part lies inside the value, and is in use.
    unsafe {
        match layout.kind() {
            LayoutKind::Record(record) => {
                record.stored().enumerate().find_map(|(index, member)| {
                    let is_near = offset.wrapping_sub(member.offset) <= member.layout.size;
                    (is_near && member.bits.is_none()).then_some(())?;
                    step(member.layout, index, at.add(member.offset), goal, steps)
                })
            }
            &LayoutKind::Array { element, len } => route_among(element, at, len, goal, steps),
            LayoutKind::Choice { choice, alternatives } => {
                let index = choice.index(at)?;
                step(alternatives[index], index, at.add(choice.value_offset()), goal, steps)
                    .map(unfixed)
            }
            LayoutKind::Union(union) => {
                let index = union.index(at)?;
                step(union.members[index].layout, index, at, goal, steps).map(unfixed)
            }
            _ => None,
        }
    }
}

unsafe fn step(
    layout: &Layout,
    index: usize,
    at: *const u8,
    goal: Goal,
    steps: &mut Vec<u8>,
) -> Option<Spot> {
    let before = steps.len();
    put_varint(steps, index);
    // SAFETY: passed on from the caller.
    let found = unsafe { route(layout, at, goal, steps) };
    if found.is_none() {
        steps.truncate(before);
    }
    found
}

/// Like [`Layout::route`], from `len` values in a row. The first step is an element's index.
///
/// # Safety
/// They are live values of this layout.
pub unsafe fn route_among(
    layout: &Layout,
    first: *const u8,
    len: usize,
    goal: Goal,
    steps: &mut Vec<u8>,
) -> Option<Spot> {
    let offset = goal.address.checked_sub(first.addr())?;
    let (index, is_between) = (offset / layout.size, offset.is_multiple_of(layout.size));
    if layout.ty == goal.ty {
        (is_between && index < len + usize::from(goal.allows_end)).then_some(())?;
        put_varint(steps, index);
        return Some(Spot { base: 0, room: len - index, is_fixed: true });
    }
    let before = index.checked_sub(1).filter(|_| is_between && goal.allows_end);
    let mut near = [index].into_iter().chain(before).filter(|&index| index < len);
    // SAFETY: the element is one of them.
    near.find_map(|index| unsafe {
        step(layout, index, first.add(index * layout.size), goal, steps)
    })
}
