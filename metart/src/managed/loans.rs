//! Temporary memory that a call was given the address of, and that the library may or may not keep.
//!
//! Keeping all of it would have a loop of `write(data, size)` hoard its whole output. So a loan ends
//! once no pointer of the receiver's is seen to lead into it, and it is no longer among the recent.

use super::profile::Profile;
use super::raw::layout;
use crate::{Arg, container};
use foldhash::HashSet;
use smallvec::SmallVec;
use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

/// So many bytes of the latest loans stay in any case, for the sake of pointers that are hidden.
const RECENT_BYTES: usize = 8 << 20;

/// What the books of one loan take.
const OVERHEAD: usize = 128;

/// The memory of a value: its own bytes, and all that its strings and containers own.
pub(super) struct Extents(SmallVec<[Range<usize>; 2]>);

impl Extents {
    pub fn of(value: Arg) -> Extents {
        let start = value.address().addr();
        let mut all = SmallVec::new();
        all.push(value.literal_text().map_or(layout::extent(&value), |it| start..start + it.len()));
        let owns = |it: &Profile| it.owns_memory || it.has_strings;
        layout::descend(value, owns, &mut |_| {}, &mut |range| all.push(range));
        Extents(all)
    }

    /// Whether one of the sorted `pointers` leads into it, or just past it.
    pub fn are_reached_by(&self, pointers: &[usize]) -> bool {
        self.0.iter().any(|range| {
            let first = pointers.partition_point(|&it| it < range.start);
            pointers.get(first).is_some_and(|&it| it <= range.end)
        })
    }
}

/// The sorted values of the pointers and views in an object and in its containers.
fn all_pointers(object: Arg) -> Vec<usize> {
    let mut found = Vec::new();
    let mut visit = |part: Arg| {
        found.extend(layout::pointers(part));
        found.extend(container::contiguous(part).map(|run| run.first.addr()));
    };
    layout::descend(object, Profile::borrows, &mut visit, &mut |_| {});
    found.sort_unstable();
    found
}

pub(super) struct Loan {
    pub extents: Extents,
    /// What keeps the memory.
    pub _guest: Rc<dyn Any>,
}

impl Loan {
    fn bytes(&self) -> usize {
        OVERHEAD + self.extents.0.iter().map(Range::len).sum::<usize>()
    }
}

/// What one parameter of one object's method has been lent, oldest first.
#[derive(Default)]
pub(super) struct Loans {
    all: Vec<Loan>,
    /// Since the last sweep, and what that left.
    new_bytes: usize,
    swept_bytes: usize,
}

impl Loans {
    /// Gives back the loans that have ended.
    pub fn add(&mut self, loan: Loan, borrower: Arg) -> Vec<Loan> {
        if self.all.last().is_some_and(|last| last.extents.0 == loan.extents.0) {
            return vec![loan];
        }
        self.new_bytes += loan.bytes();
        self.all.push(loan);
        // A sweep takes as long as the loans are many, so it waits until they have doubled.
        if self.new_bytes < RECENT_BYTES.max(self.swept_bytes) {
            Vec::new()
        } else {
            self.sweep(borrower)
        }
    }

    fn sweep(&mut self, borrower: Arg) -> Vec<Loan> {
        let (pointers, total) = (all_pointers(borrower), self.swept_bytes + self.new_bytes);
        let (mut later_bytes, mut needed) = (total, HashSet::default());
        let has_ended = |loan: &mut Loan| {
            later_bytes -= loan.bytes();
            let is_needed =
                loan.extents.are_reached_by(&pointers) && needed.insert(loan.extents.0[0].start);
            later_bytes >= RECENT_BYTES && !is_needed
        };
        let ended: Vec<_> = self.all.extract_if(.., has_ended).collect();
        self.swept_bytes = total - ended.iter().map(Loan::bytes).sum::<usize>();
        self.new_bytes = 0;
        ended
    }
}
