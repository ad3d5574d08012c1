//! Checks, on first use, the parts of a layout that a compiler cannot check as constants.

use super::Scratch;
use crate::bits::BitField;
use crate::error::error;
use crate::itanium::vtable_pointer;
use crate::model::TypeKind;
use crate::sync::SideTable;
use crate::{Error, Result, Type};
use std::sync::OnceLock;

fn stale(ty: Type, what: &str) -> Error {
    error!(
        Module,
        "the compiler and metagen disagree on the layout of `{ty}`, at {what}: \
         run metagen again, with the flags that the compiler gets"
    )
}

impl Type {
    /// Fails if the compiler placed a base or a bit-field of this type, or of a type that it holds by
    /// value, elsewhere than the model says. The answer is kept.
    #[inline]
    pub fn confirm(self) -> Result<()> {
        static RESULTS: SideTable<OnceLock<Result<()>>> = SideTable::new();
        RESULTS.at(self.index()).get_or_init(|| check(self)).clone()
    }
}

fn check(ty: Type) -> Result<()> {
    let class = match ty.kind() {
        TypeKind::Class(class) => class,
        TypeKind::Array { element, .. } => return element.confirm(),
        _ => return Ok(()),
    };
    for base in &class.bases {
        base.ty.confirm()?;
        if let Some(upcast) = base.upcast.filter(|_| !base.is_virtual) {
            let blank = Scratch::zeroed(ty)?;
            // SAFETY: a cast to a base that is not virtual only adds to the address.
            if unsafe { upcast.get::<*mut u8>(blank.address(), &[]) }?
                != blank.address().wrapping_add(base.offset)
            {
                return Err(stale(ty, &format!("the base `{}`", base.ty)));
            }
        }
    }
    for field in &class.fields {
        let end = field.bits.map_or(field.ty.ty.size(), |bits| BitField::from(bits).len());
        if field.ty.ty.class().is_none() && field.offset + end > ty.size() {
            return Err(stale(ty, &format!("the field `{}`", field.name)));
        }
        field.ty.ty.confirm()?;
        let Some((bits, probe)) = field.bits.and_then(|bits| Some((bits, bits.probe?))) else {
            continue;
        };
        let blank = Scratch::zeroed(ty)?;
        // SAFETY: the field lies inside the storage, and the probe reads nothing else.
        let seen: u64 = unsafe {
            BitField::from(bits).write(blank.address().add(field.offset), 1);
            probe.get(blank.address(), &[])?
        };
        // A signed field of one bit reads as -1.
        if seen != 1 && (bits.width, seen) != (1, u64::MAX) {
            return Err(stale(ty, &format!("the bit-field `{}`", field.name)));
        }
    }
    Ok(())
}

/// Where the class's vtables put each virtual base in a complete object. libclang tells that only of
/// direct ones.
pub(crate) fn virtual_bases(ty: Type) -> Result<Vec<(Type, usize)>> {
    let blank = Scratch::zeroed(ty)?;
    let (mut found, mut work) = (Vec::<(Type, usize)>::new(), vec![(ty, 0)]);
    while let Some((part, offset)) = work.pop() {
        let Some(class) = part.class().filter(|class| !class.virtual_bases.is_empty()) else {
            continue;
        };
        let at = blank.address().wrapping_add(offset);
        // SAFETY: a class with virtual bases begins with a vtable pointer, inside the object.
        unsafe { at.cast::<usize>().write(vtable_pointer(ty, offset)?) };
        for base in &class.bases {
            if !base.is_virtual {
                work.push((base.ty, offset + base.offset));
            } else if found.iter().all(|known| known.0 != base.ty) {
                let none = || error!(Unavailable, "no cast reaches the base `{}`", base.ty);
                // SAFETY: finding a virtual base reads only that vtable pointer.
                let address: *mut u8 = unsafe { base.upcast.ok_or_else(none)?.get(at, &[]) }?;
                let place = (base.ty, address.addr().wrapping_sub(blank.address().addr()));
                if place.1 > ty.size() {
                    return Err(stale(ty, &format!("the virtual base `{}`", base.ty)));
                }
                found.push(place);
                work.push(place);
            }
        }
    }
    Ok(found)
}
