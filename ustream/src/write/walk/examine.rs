//! Decides whether a target is a separate object or buffer, which can be written as an entry.
//!
//! The rules of evidence are in `metart::layout`. This adds the dynamic class, static pointers and the
//! purpose of the save.

use crate::write::cache::CompleteObject;
use crate::write::causes::{self, Rejection};
use crate::write::state::{Purpose, SaveState};
use crate::write::targets::{Target, flag};
use metart::itanium::{TypeInfo, dynamic_type};
use metart::layout::{Allocation, Doubt, Layout, Proof, Role};

impl SaveState {
    /// The complete object at a target, which can be read, and whether the allocator confirms it.
    /// A smart pointer is believed without a check unless `is_checking`.
    #[inline(always)]
    pub fn examine_object(
        &mut self,
        target: Target,
        is_checking: bool,
    ) -> Result<(CompleteObject, bool), Rejection> {
        let (pointee, proof, address) = (target.pointee(), target.proof(), target.address.addr());
        let mut object = CompleteObject { pointee, offset: 0, base: 0 };
        if let Role::Object { is_polymorphic: true } = pointee.role {
            let vtable = self.heap.read_word(address).ok_or_else(|| self.no_object(address))?;
            object = self.complete_object(target.address, vtable, pointee.layout)?;
        }
        let (layout, heap) = (object.pointee.layout, &mut self.heap);
        let start = address.wrapping_sub(object.offset);
        if proof == Proof::Owner {
            if is_checking
                && !(start & (layout.ty.align() - 1) == 0 && heap.can_read(start, layout.size))
            {
                return Err(Doubt::Wild.into());
            }
            if self.purpose != Purpose::Snapshot {
                layout.check_owned(heap, start, target.is(flag::UNIQUE))?;
            }
            return Ok((object, true));
        }
        if self.purpose == Purpose::Snapshot {
            let is_shown =
                self.segments.find(start).is_none() && layout.may_show(heap, start, proof);
            return if is_shown { Ok((object, false)) } else { Err(Doubt::NoBlock.into()) };
        }
        match pointee.static_pointer_to(heap, address) {
            Some(found) if found.is_const || proof < Proof::Rule => Err(Rejection::Static(found)),
            _ => Ok((object, layout.check_object(heap, start, proof, layout != pointee.layout)?)),
        }
    }

    /// Succeeds if a buffer's elements can be read, and tells whether the allocator confirms them.
    pub fn examine_buffer(&mut self, id: u32, allocation: &Allocation) -> Result<bool, Rejection> {
        let (target, span) = (self.targets[id], self.span(id));
        let (start, element) = (target.address.addr(), target.pointee().layout);
        if self.segments.find_constant(start).is_some() {
            return Err(Doubt::Static.into());
        }
        if self.purpose == Purpose::Snapshot {
            let is_readable = start.is_multiple_of(element.ty.align())
                && self.heap.can_read(start, span.count * element.size)
                && !self.heap.is_freed(start);
            return if is_readable { Ok(false) } else { Err(Doubt::Wild.into()) };
        }
        match target.pointee().static_pointer_to(&mut self.heap, start) {
            Some(found) if found.is_const => Err(Rejection::Static(found)),
            _ => Ok(allocation.check(&mut self.heap, start, span.count + span.spare)?),
        }
    }

    /// Why `target`, whose id is `id`, cannot be an entry, for the error message.
    #[cold]
    pub fn rejection(&mut self, id: u32, target: Target) -> Option<Rejection> {
        match &target.pointee().role {
            Role::Elements(allocation) => self.examine_buffer(id, allocation).err(),
            _ => self.examine_object(target, true).err(),
        }
    }

    #[cold]
    fn no_object(&mut self, address: usize) -> Rejection {
        if self.heap.is_freed(address) { Doubt::Freed.into() } else { Doubt::Wild.into() }
    }

    /// The complete object around the polymorphic `base` at `address`, whose first word is `vtable`.
    #[inline(always)]
    pub fn complete_object(
        &mut self,
        address: *mut u8,
        vtable: usize,
        base: &'static Layout,
    ) -> Result<CompleteObject, Rejection> {
        match self.cache.complete_objects.get(&(vtable, base.index)) {
            Some(&known) => Ok(known),
            None => self.learn_class(address, vtable, base),
        }
    }

    #[cold]
    fn learn_class(
        &mut self,
        address: *mut u8,
        vtable: usize,
        base: &'static Layout,
    ) -> Result<CompleteObject, Rejection> {
        if !self.heap.has_vtable(address.addr()) {
            return Err(self.no_object(address.addr()));
        }
        // SAFETY: `has_vtable` has just found a vtable there, with valid type information.
        let (found, info) =
            unsafe { (dynamic_type(base.ty, address), TypeInfo::of_object(address)) };
        if metart::itanium::is_subclass_vtable(vtable) {
            return Err(Rejection::UnknownClass(causes::SUBCLASS.into()));
        } else if !found.is_exact {
            let cause = causes::unknown_class(info.map(TypeInfo::readable_name), base.ty);
            return Err(Rejection::UnknownClass(cause.into()));
        }
        let (layout, offset) =
            (Layout::of(found.ty), address.addr().wrapping_sub(found.address.addr()));
        let nth = layout.base_at(offset, base.ty).ok_or_else(|| self.no_object(address.addr()))?;
        let object = CompleteObject { pointee: layout.as_object(), offset, base: nth };
        self.cache.complete_objects.insert((vtable, base.index), object);
        Ok(object)
    }
}
