//! Finds the complete object behind a pointer to a base, and what a control block owns.

use crate::shape::{Aim, Refusal, Shape};
use crate::write::known::{Known, Whole};
use metart::Type;
use metart::itanium::{TypeInfo, dynamic_type};
use metart::standard::{Block, Ownership, SharedPtr};

impl Known {
    /// # Safety
    /// `address` is a live object of the aim's polymorphic class.
    #[inline(always)]
    pub unsafe fn whole(
        &mut self,
        address: *mut u8,
        aim: &'static Aim,
    ) -> Result<Whole, Box<Refusal>> {
        // SAFETY: a polymorphic object begins with its vtable pointer.
        let key = (unsafe { crate::memory::pointer_at(address) }.addr(), aim.pointee.index);
        match self.wholes.get(&key) {
            Some(&whole) => Ok(whole),
            // SAFETY: passed on from the caller.
            None => unsafe { find_whole(address, aim.pointee.ty) }
                .inspect(|&it| _ = self.wholes.insert(key, it)),
        }
    }

    /// # Safety
    /// `object` is a live smart pointer of this kind, and `block` is its block, which has an owner.
    #[inline(always)]
    pub unsafe fn ownership(
        &mut self,
        shared: &SharedPtr,
        object: *const u8,
        block: Block,
    ) -> metart::Result<Ownership> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.ownerships.get(&block.vtable()) {
                Some(&ownership) => Ok(ownership),
                None => shared
                    .ownership(object)
                    .inspect(|&it| _ = self.ownerships.insert(block.vtable(), it)),
            }
        }
    }
}

#[cold]
unsafe fn find_whole(address: *mut u8, pointee: Type) -> Result<Whole, Box<Refusal>> {
    // SAFETY: the caller vouches for the object.
    let found = unsafe { dynamic_type(pointee, address) };
    if !found.is_exact {
        // SAFETY: as above.
        let name = unsafe { TypeInfo::of_object(address) }.map(TypeInfo::readable_name);
        return Err(Box::new(Refusal::skip(match name {
            Some(name) => format!(
                "it is a `{name}`, which has no meta object: give metagen the header that defines it, \
                 or add `--instantiate '{name}'`"
            ),
            None => format!("it is of an unknown class that derives from `{pointee}`"),
        })));
    }
    let (shape, offset) = (Shape::of(found.ty), address.addr() - found.address.addr());
    Ok(Whole { shape, offset, is_first: shape.base_at(offset, pointee) == Some(0) })
}
