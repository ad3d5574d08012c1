//! Finds the fields, elements and alternatives that lead from a value to an address inside it.

use crate::format::wire::put_varint;
use metart::Type;
use metart::layout::{Adapted, Layout, LayoutKind};

/// A search for the value of type `ty` at `address`.
pub struct PathSearch<'a> {
    pub address: usize,
    pub ty: Type,
    /// The address may be one past the end of an array of that type.
    pub allows_end: bool,
    /// A search that succeeds appends the index of each step, as a varint.
    pub steps: &'a mut Vec<u8>,
}

/// What a search has found.
#[derive(Clone, Copy)]
pub struct PathEnd {
    /// Which of the bases of the wanted type it is.
    pub base: usize,
    /// How many adjacent values of the wanted type begin there.
    pub count: usize,
    /// The path passes no union or variant, so it is the same in every value of the outer type.
    pub is_fixed: bool,
}

impl PathSearch<'_> {
    /// # Safety
    /// `at` is a readable value of this layout.
    pub unsafe fn in_value(&mut self, layout: &Layout, at: *const u8) -> Option<PathEnd> {
        let offset = self.address.checked_sub(at.addr()).filter(|&it| it <= layout.size)?;
        if let Some(base) = layout.base_at(offset, self.ty) {
            return Some(PathEnd { base, count: 1, is_fixed: true });
        }
        let varying = |end| PathEnd { is_fixed: false, ..end };
        // SAFETY: each part lies inside the value, and only the alternative in use is entered.
        unsafe {
            match layout.kind() {
                LayoutKind::Record(record) => {
                    record.stored().enumerate().find_map(|(index, member)| {
                        let is_near = offset.wrapping_sub(member.offset) <= member.layout.size;
                        (is_near && member.bits.is_none()).then_some(())?;
                        self.in_part(index, member.layout, at.add(member.offset))
                    })
                }
                &LayoutKind::Array { element, len } => self.in_array(element, at, len),
                LayoutKind::Choice { choice, alternatives } => {
                    let index = choice.index(at)?;
                    self.in_part(index, alternatives[index], at.add(choice.value_offset()))
                        .map(varying)
                }
                LayoutKind::Union(union) => {
                    let index = union.index(at)?;
                    self.in_part(index, union.members[index].layout, at).map(varying)
                }
                LayoutKind::Adapted(Adapted::Choice(choice)) => {
                    let (index, value) = choice.current(at.cast_mut()).ok()??;
                    let listing = value.list(at.cast_mut()).ok()?;
                    let start = listing.nth(0).filter(|_| value.placement().is_possible)?;
                    self.in_part(index, value.layout, start).map(varying)
                }
                _ => None,
            }
        }
    }

    /// [`PathSearch::in_value`], after one step with this index.
    unsafe fn in_part(&mut self, index: usize, layout: &Layout, at: *const u8) -> Option<PathEnd> {
        let before = self.steps.len();
        put_varint(self.steps, index);
        // SAFETY: both callers give a part of a readable value, with that part's layout.
        let found = unsafe { self.in_value(layout, at) };
        if found.is_none() {
            self.steps.truncate(before);
        }
        found
    }

    /// The first step is an element's index.
    ///
    /// # Safety
    /// `len` readable values of `element` begin at `first`.
    pub unsafe fn in_array(
        &mut self,
        element: &Layout,
        first: *const u8,
        len: usize,
    ) -> Option<PathEnd> {
        let offset = self.address.checked_sub(first.addr())?;
        let (index, is_boundary) = (offset / element.size, offset.is_multiple_of(element.size));
        if element.ty == self.ty {
            (is_boundary && index < len + usize::from(self.allows_end)).then_some(())?;
            put_varint(self.steps, index);
            return Some(PathEnd { base: 0, count: len - index, is_fixed: true });
        }
        let before = index.checked_sub(1).filter(|_| is_boundary && self.allows_end);
        let mut near = [index].into_iter().chain(before).filter(|&index| index < len);
        // SAFETY: the index is less than `len`.
        near.find_map(|index| unsafe {
            self.in_part(index, element, first.add(index * element.size))
        })
    }
}
