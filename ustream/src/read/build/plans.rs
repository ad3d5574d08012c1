//! Keeps the plans of one session.

use crate::read::plan::{Cast, LoadPlan};
use foldhash::HashMap;
use metart::layout::Layout;
use metart::model::Allocator;
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;

/// A plan of a [`Plans`], which outlives every use of it. Plans form cycles, and more are added
/// while others run, which rules out a plain borrow.
#[derive(Clone, Copy)]
pub struct PlanRef(NonNull<LoadPlan>);

impl std::ops::Deref for PlanRef {
    type Target = LoadPlan;

    #[inline(always)]
    fn deref(&self) -> &LoadPlan {
        // SAFETY: plans are freed only all together, between two loads, and a `PlanRef` is kept
        // only by a plan or during one load.
        unsafe { self.0.as_ref() }
    }
}

#[derive(Default)]
pub struct Plans {
    list: Vec<PlanRef>,
    /// By the stored type's number and the layout's index.
    known: HashMap<(usize, usize), PlanRef>,
    /// For each type that is pointed to, by the stored type's number.
    pub casts: Vec<Vec<Cast>>,
    cast_lists: HashMap<usize, usize>,
}

impl Plans {
    #[inline(always)]
    pub fn get(&self, index: u32) -> PlanRef {
        self.list[index as usize - 1]
    }

    pub fn all(&self) -> &[PlanRef] {
        &self.list
    }

    #[inline]
    pub fn find(&self, number: usize, layout: &Layout) -> Option<PlanRef> {
        self.known.get(&(number, layout.index)).copied()
    }

    /// A plan with no body yet.
    pub fn add(&mut self, number: usize, min_size: usize, layout: &'static Layout) -> PlanRef {
        let is_global = layout.ty.def().lifecycle.allocator == Allocator::Global;
        let plan = PlanRef(NonNull::from(Box::leak(Box::new(LoadPlan {
            index: self.list.len() as u32 + 1,
            layout,
            min_size,
            align: layout.ty.align(),
            heap: layout.ty.heap().ok().filter(|_| is_global),
            block_type: Cell::new(None),
            used_by: Cell::new(0),
            body: OnceCell::new(),
        }))));
        self.list.push(plan);
        self.known.insert((number, layout.index), plan);
        plan
    }

    /// The list in [`Plans::casts`] for pointers to this type.
    pub fn cast_list(&mut self, pointee: &Layout) -> usize {
        *self.cast_lists.entry(pointee.index).or_insert_with(|| {
            self.casts.push(Vec::new());
            self.casts.len() - 1
        })
    }
}

impl Drop for Plans {
    fn drop(&mut self) {
        // SAFETY: each was a box, and none is used again.
        self.list.iter().for_each(|plan| drop(unsafe { Box::from_raw(plan.0.as_ptr()) }));
    }
}
