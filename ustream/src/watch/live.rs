//! Reads the watched objects. Each method gives `None` where a snapshot would find a problem.
//!
//! Invariant: no byte is read before the heap has said that it can be.

use super::plan::{WatchPlan, WatchedField, may_be_target};
use crate::inspect::{Leaf, PathValue};
use metart::Ref;
use metart::heap::Heap;
use metart::layout::{Collection, Layout, Pointer, Role};
use metart::managed::Permit;

pub struct LiveReader {
    /// It guarantees that nothing changes the objects meanwhile.
    permit: Permit,
    heap: Heap,
}

impl LiveReader {
    pub fn new(permit: Permit) -> LiveReader {
        LiveReader { permit, heap: Heap::new() }
    }

    #[inline]
    fn bytes(&mut self, start: *const u8, len: usize) -> Option<&[u8]> {
        if len == 0 {
            return Some(&[]);
        }
        // SAFETY: they have just been found readable.
        self.heap
            .can_read(start.addr(), len)
            .then(|| unsafe { std::slice::from_raw_parts(start, len) })
    }

    /// Calls `each` with an object's own bytes, and then with those of each of its strings.
    #[inline]
    fn read(
        &mut self,
        plan: &WatchPlan,
        object: *mut u8,
        mut each: impl FnMut(&[u8]),
    ) -> Option<()> {
        each(self.bytes(object, plan.layout.size)?);
        for (offset, text) in &plan.texts {
            // SAFETY: this reads the string's own words, which lie in the object.
            let (start, len) = unsafe { text.extent(object.add(*offset)) };
            // A short string lies in the object itself.
            if start.addr().wrapping_sub(object.addr()) >= plan.layout.size {
                each(self.bytes(start, len)?);
            }
        }
        Some(())
    }

    /// Brings the copy of an object's bytes up to date, and returns whether they have changed.
    #[inline]
    pub fn update(
        &mut self,
        plan: &WatchPlan,
        object: *mut u8,
        copy: &mut Vec<u8>,
    ) -> Option<bool> {
        let mut rest = Some(&copy[..]);
        self.read(plan, object, |bytes| rest = rest.and_then(|it| it.strip_prefix(bytes)))?;
        if rest.is_some_and(<[u8]>::is_empty) {
            return Some(false);
        }
        copy.clear();
        self.read(plan, object, |bytes| copy.extend(bytes)).map(|()| true)
    }

    /// The complete object that a pointer at `at` leads to, with its class, unless it is null.
    pub fn target(
        &mut self,
        pointer: Pointer,
        at: *mut u8,
    ) -> Option<Option<(&'static Layout, *mut u8)>> {
        let address = match self.heap.read_word(at.addr() + pointer.offset)? {
            0 => return Some(None),
            address => std::ptr::with_exposed_provenance_mut(address),
        };
        matches!(pointer.pointee.role, Role::Object { .. }).then_some(())?;
        let layout = self.class_at(pointer.pointee.layout, address)?;
        let is_static = self.heap.block_at(address.addr()).is_none()
            && metart::segment_of(address.addr()).is_some();
        let is_shown = !is_static && layout.may_show(&mut self.heap, address.addr(), pointer.proof);
        (is_shown && may_be_target(layout)).then_some(Some((layout, address)))
    }

    /// The class of the complete object at `address`, unless that begins elsewhere.
    pub fn class_at(
        &mut self,
        layout: &'static Layout,
        address: *mut u8,
    ) -> Option<&'static Layout> {
        let is_live =
            self.heap.is_object(layout.ty, address.addr()) && !self.heap.is_freed(address.addr());
        // SAFETY: the object, with its vtable pointer if it has one, can be read.
        let object =
            is_live.then(|| unsafe { metart::itanium::dynamic_type(layout.ty, address) })?;
        let class = || if object.ty == layout.ty { layout } else { Layout::of(object.ty) };
        (object.is_exact && object.address == address).then(class)
    }

    /// The addresses of the elements of the container at `at`, if there are no more than `most`.
    pub fn elements(
        &mut self,
        it: &Collection,
        at: *mut u8,
        most: usize,
    ) -> Option<Option<Vec<*mut u8>>> {
        self.heap.can_read(at.addr(), it.container.ty().size()).then_some(())?;
        // SAFETY: the container's own bytes can be read, and the rest only once it is found valid.
        unsafe {
            let is_sound = it.container.is_sound(&mut self.heap, at);
            is_sound.then(|| {
                (it.container.open(at).len() <= most)
                    .then(|| it.container.open(at).elements().collect())
            })
        }
    }

    /// The values of some fields that have no pointers, each with a name and its object's address.
    pub fn values(&self, fields: &[(String, &WatchedField, *mut u8)]) -> Option<Vec<PathValue>> {
        let roots = fields.iter().map(|(name, field, object)| {
            // SAFETY: the field lies in an object that this pass has just read.
            (&name[..], unsafe { Ref::from_raw(field.layout.ty, object.add(field.offset)) })
        });
        let values = crate::handles::snapshot(self.permit, &Vec::from_iter(roots), &[]);
        values.ok().filter(|all| !all.iter().any(|it| matches!(it.value, Leaf::Unknown(_))))
    }
}
