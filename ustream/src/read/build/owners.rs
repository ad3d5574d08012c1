//! Loads the smart pointers that have an adapter.
//!
//! Each is null until the graph is whole. One owner is then made for each object, and every pointer to
//! the object is copied from that.

use super::Loader;
use super::pointers::owns_a_part;
use super::state::{PendingOwner, flag};
use crate::error::error;
use crate::memory::bytes_at;
use metart::layout::{Adapted, AdaptedPointer, Layout, LayoutKind, ScratchObject, base_offset};
use metart::managed::{Handle, Permit};
use metart::model::PointerKind;
use metart::{Result, Value};

impl Loader<'_> {
    /// # Safety
    /// `at` is zeroed memory for a smart pointer of this class.
    #[inline(never)]
    pub unsafe fn adapted_pointer(
        &mut self,
        pointer: &'static AdaptedPointer,
        casts: usize,
        at: *mut u8,
    ) -> Result<()> {
        let (pointee, id) = (pointer.pointee.layout, self.input.pointer()?.1);
        // SAFETY: `at` is memory for one.
        unsafe { pointer.ty.default_construct(at) }?;
        let entry = match pointer.def.kind {
            _ if id == 0 => return Ok(()),
            PointerKind::Weak => match self.entry_of(id)? {
                Some((entry, _)) => entry,
                None => return Ok(()),
            },
            kind => {
                let entry =
                    self.cast(id, pointee, casts)?.ok_or_else(|| owns_a_part(pointee.ty))?;
                if self.id_state(entry.id)?.plan == 0 {
                    self.allocate(entry.id, entry.plan)?;
                }
                if kind == PointerKind::Unique || !self.id_state(entry.id)?.is(flag::ADOPTED) {
                    self.take_ownership(entry.id, pointee)?;
                }
                self.state.ids[entry.id as usize].flags |=
                    if kind == PointerKind::Unique { 0 } else { flag::ADOPTED };
                entry.id
            }
        };
        self.defer().owners_to_make.push(PendingOwner { entry, at, pointer });
        Ok(())
    }

    /// # Safety
    /// Every entry that has memory is loaded.
    pub unsafe fn make_owners(&mut self) -> Result<()> {
        let mut pending = std::mem::take(&mut self.state.owners_to_make);
        pending.sort_by_key(|it| it.entry);
        for group in pending.chunk_by(|a, b| a.entry == b.entry) {
            // With weak pointers alone, the object is outside the graph or gone.
            if group.iter().any(|it| it.pointer.def.kind != PointerKind::Weak) {
                let entry = self.id_state(group[0].entry)?;
                let layout = self.plans.get(entry.plan).layout;
                // SAFETY: a strong pointer has allocated the entry as `new` would, and has claimed it.
                unsafe { own(layout, entry.address, group) }?;
            }
        }
        Ok(())
    }
}

/// The pointer itself or, for a weak one, the one that locking it gives.
fn strong(pointer: &'static AdaptedPointer) -> &'static AdaptedPointer {
    let locked = pointer.def.sources.first().filter(|_| pointer.def.kind == PointerKind::Weak);
    match locked.map(|source| Layout::of(source.0).kind()) {
        Some(LayoutKind::Adapted(Adapted::Pointer(locked))) => locked,
        _ => pointer,
    }
}

/// Makes each of `pointers`, which are null, lead to `object`.
unsafe fn own(layout: &'static Layout, object: *mut u8, pointers: &[PendingOwner]) -> Result<()> {
    let adopt = |pointer: &AdaptedPointer, at| {
        let (ty, pointee) = (layout.ty, pointer.pointee.layout.ty);
        let offset = base_offset(ty, pointee, 0).ok_or_else(|| {
            error!(Mismatch, "the stream holds a `{ty}` where a `{pointee}` is wanted")
        })?;
        // SAFETY: `at` is memory for the pointer, and the object is a live one of its own.
        unsafe { pointer.adopt(at, object.add(offset)) }
    };
    let most_derived = pointers.iter().map(|it| strong(it.pointer));
    let first = most_derived.reduce(|best, it| if best.converts_from(it.ty) { it } else { best });
    let Some(first) = first else { return Ok(()) };
    // SAFETY: each pointer is destroyed, and then constructed again at once. The object is live.
    unsafe {
        if let ([only], PointerKind::Unique) = (pointers, first.def.kind) {
            return only.pointer.ty.destroy(only.at).and_then(|()| adopt(only.pointer, only.at));
        }
        let before = bytes_at(object, layout.size).to_vec();
        let owner = ScratchObject::new(first.ty, |at| adopt(first, at))?;
        reset_count(layout, object, before.as_ptr());
        let made = pointers.iter().try_for_each(|&PendingOwner { at, pointer, .. }| {
            pointer.ty.destroy(at)?;
            match pointer.def.kind == PointerKind::Intrusive {
                true => adopt(pointer, at),
                false => pointer.share(at, first.ty, owner.address()),
            }
        });
        // The failed load frees the object, so its last owner must not.
        made.inspect_err(|_| std::mem::forget(owner))
    }
}

/// A handle for the root of a graph that has just been loaded. If that counts its owners, then the
/// handle is the only one.
pub fn own_root(permit: Permit, root: Value<'static>) -> Handle {
    let (ty, object) = (root.ty(), root.address());
    if ty.class().is_none_or(|it| it.intrusive_pointer.is_none()) || !root.is_owned() {
        return Handle::new(permit, root);
    }
    // SAFETY: the root is a live `ty`, which first its value and then the handle keeps.
    unsafe {
        let before = bytes_at(object, ty.size()).to_vec();
        let handle = Handle::new(permit, root);
        reset_count(Layout::of(ty), object, before.as_ptr());
        handle
    }
}

/// An object may count its own owners, and the stream has the count of the original, with those that
/// were outside the graph. The count is the field that the first owner has raised: this leaves only that rise.
unsafe fn reset_count(layout: &Layout, now: *mut u8, before: *const u8) {
    let LayoutKind::Record(record) = layout.kind() else { return };
    for member in &record.members {
        // SAFETY: the member lies in the object, and in the copy of its bytes.
        unsafe {
            let (now, before) = (now.add(member.offset), before.add(member.offset));
            if bytes_at(now, member.size()) == bytes_at(before, member.size()) {
                continue;
            }
            let Some(field) = member.as_integer() else {
                reset_count(member.layout, now, before);
                continue;
            };
            let (old, new) = (field.read(before), field.read(now));
            // Bits below the unit of the count are flags.
            if new > old {
                field.write(now, new - old + old.rem_euclid(new - old));
            }
        }
    }
}
