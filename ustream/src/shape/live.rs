//! What only a live value can tell: a union's member, a buffer's length, a hidden vtable.

use super::{Bound, Buffer, Length, Shape, Sibling, Union};
use crate::memory::{Temporary, pointer_at};
use metart::model::{Class, Repr};
use metart::{Number, Result, Type};

// SAFETY: a shape's raw addresses are those of vtables and thunks, which are constant.
unsafe impl Sync for Shape {}

impl Sibling {
    /// # Safety
    /// `from` is the field that this was counted from, in a live object.
    pub unsafe fn read(self, from: *const u8) -> i128 {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            match self.bits {
                Some(bits) => bits.read(at, self.scalar.repr() == Repr::Signed),
                None => Number::read(self.scalar, at).to_integer().unwrap_or(-1),
            }
        }
    }

    /// # Safety
    /// As for [`Sibling::read`], and the object may be written.
    pub unsafe fn write(self, from: *mut u8, value: i128) {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            match self.bits {
                Some(bits) => bits.write(at, value),
                None => metart::number::write_bits(at, self.scalar.size(), value as u128),
            }
        }
    }
}

impl Union {
    /// # Safety
    /// `at` is such a union in a live object.
    pub unsafe fn index(&self, at: *const u8) -> Option<usize> {
        // SAFETY: passed on from the caller.
        self.case(unsafe { self.tag.read(at) })?
    }
}

impl Buffer {
    /// How many elements lie between `data` and the pointer at `end`.
    unsafe fn distance(&self, data: *const u8, end: *const u8) -> Option<usize> {
        // SAFETY: the caller names a pointer field.
        let bytes = unsafe { pointer_at(end) }.addr().checked_sub(data.addr())?;
        bytes.is_multiple_of(self.element().size).then(|| bytes / self.element().size)
    }

    /// How many elements its fields say that it has, unless that is no possible number.
    ///
    /// # Safety
    /// `at` is such a field in a live object, and is not null.
    pub unsafe fn count(&self, at: *const u8) -> Option<usize> {
        let size = self.element().size;
        // SAFETY: the siblings lie in the same object, and a terminated buffer has its zero.
        let count = unsafe {
            let data = pointer_at(at.add(self.offset));
            match &self.length {
                Length::Product { constant, factors } => factors
                    .iter()
                    .try_fold(*constant, |all, it| all.checked_mul(it.read(at).try_into().ok()?)),
                &Length::End(distance) => self.distance(data, at.offset(distance)),
                Length::Terminated => Some(terminated_len(data, size)),
            }
        };
        count.filter(|count| count.checked_mul(size).is_some_and(|bytes| bytes < 1 << 47))
    }

    /// How many elements its fields say that it has room for.
    ///
    /// # Safety
    /// As for [`Buffer::count`].
    pub unsafe fn room(&self, at: *const u8) -> Option<usize> {
        // SAFETY: the siblings lie in the same object.
        unsafe {
            match self.capacity? {
                Bound::Count(sibling) => sibling.read(at).try_into().ok(),
                Bound::End(end) => self.distance(pointer_at(at.add(self.offset)), at.offset(end)),
            }
        }
    }
}

/// How many characters of `width` bytes come before the first that is zero.
///
/// # Safety
/// There is such a zero.
pub unsafe fn terminated_len(text: *const u8, width: usize) -> usize {
    // SAFETY: the search stops at the zero.
    unsafe {
        match width {
            1 => std::ffi::CStr::from_ptr(text.cast()).count_bytes(),
            _ => (0..).take_while(|i| !crate::memory::is_zero(text.add(i * width), width)).count(),
        }
    }
}

/// The offset and the value of each vtable pointer of a complete `ty`.
pub(super) fn vtables(ty: Type) -> Result<Vec<(usize, usize)>> {
    let hidden = match ty.vtable_pointers() {
        Ok(pointers) => return Ok(pointers.iter().map(|it| (it.offset, it.value)).collect()),
        Err(error) if ty.class().is_some_and(|it| it.virtual_bases.is_empty()) => error,
        Err(error) => return Err(error),
    };
    // A library that hides a vtable still shows it in each object that it constructs.
    let sample = Temporary::by_default(ty).map_err(|_| hidden)?;
    let dynamic = ty.subobjects().iter().filter(|it| it.ty.class().is_some_and(Class::is_dynamic));
    // SAFETY: a dynamic subobject begins with its vtable pointer.
    let value = |offset| unsafe { pointer_at(sample.address().add(offset)) }.expose_provenance();
    Ok(dynamic.map(|part| (part.offset, value(part.offset))).collect())
}
