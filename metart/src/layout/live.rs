//! What only a live value can tell: a union's member, a buffer's length, a hidden vtable.

use super::{Buffer, Capacity, Layout, Length, LiveArray, SiblingField, Union};
use crate::heap::{Fit, Heap};
use crate::itanium::vtable_pointer;
use crate::memory::{Scratch, virtual_bases};
use crate::model::{BufferAllocator, Class, Repr};
use crate::{Number, Result, Type};
use std::collections::BTreeSet;

/// # Safety
/// A pointer lies at `at`, aligned or not.
#[inline(always)]
pub(super) unsafe fn pointer_at(at: *const u8) -> *mut u8 {
    // SAFETY: a pointer lies there, and the read needs no alignment.
    unsafe { at.cast::<*mut u8>().read_unaligned() }
}

// SAFETY: a layout's raw addresses are those of vtables and thunks, which are constant.
unsafe impl Sync for Layout {}

impl SiblingField {
    /// # Safety
    /// `from` is the field that this was counted from, in a live object.
    pub unsafe fn read(self, from: *const u8) -> i128 {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            if let Some(entry) = self.expression {
                // One that throws gives no possible length, and no tag that has a case.
                return entry.get::<i64>(at.cast_mut(), &[]).map_or(i128::MIN, i128::from);
            }
            match self.bits {
                Some(bits) => bits.read(at, self.scalar.repr() == Repr::Signed),
                None => Number::read(self.scalar, at).to_integer().unwrap_or(-1),
            }
        }
    }

    /// # Safety
    /// As for [`SiblingField::read`], the object may be written, and this is no expression.
    pub unsafe fn write(self, from: *mut u8, value: i128) {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            match self.bits {
                Some(bits) => bits.write(at, value),
                None => crate::bits::write_bits(at, self.scalar.size(), value as u128),
            }
        }
    }
}

/// # Safety
/// `at` is the field that the factors were counted from, in a live object.
unsafe fn product(constant: usize, factors: &[SiblingField], at: *const u8) -> Option<usize> {
    // SAFETY: each factor lies in the same object as `at`.
    factors
        .iter()
        .try_fold(constant, |all, it| all.checked_mul(unsafe { it.read(at) }.try_into().ok()?))
}

impl LiveArray {
    /// How many elements are in use, unless the fields say more than it has.
    ///
    /// # Safety
    /// `at` is such an array in a live object.
    pub unsafe fn count(&self, at: *const u8) -> Option<usize> {
        // SAFETY: the factors were counted from this array.
        unsafe { product(self.constant, &self.factors, at) }.filter(|&count| count <= self.capacity)
    }
}

impl Union {
    /// # Safety
    /// `at` is such a union in a live object.
    pub unsafe fn index(&self, at: *const u8) -> Option<usize> {
        // SAFETY: the tag is a sibling of this union, in the same live object.
        self.case(unsafe { self.tag.read(at) })?
    }
}

impl Buffer {
    /// How many elements lie between `data` and the pointer at `end`.
    unsafe fn distance(&self, data: *const u8, end: *const u8) -> Option<usize> {
        // SAFETY: `end` is a pointer field of the live object.
        let bytes = unsafe { pointer_at(end) }.addr().checked_sub(data.addr())?;
        bytes.is_multiple_of(self.element().size).then(|| bytes / self.element().size)
    }

    /// How many elements its fields say that it has, unless that is no possible number.
    ///
    /// # Safety
    /// `at` is such a field in a live object, and is not null.
    pub unsafe fn count(&self, heap: &mut Heap, at: *const u8) -> Option<usize> {
        let size = self.element().size;
        // SAFETY: the siblings lie in the same object.
        let count = unsafe {
            let data = pointer_at(at.add(self.offset));
            match &self.length {
                Length::Product { constant, factors } => product(*constant, factors, at),
                &Length::End(distance) => self.distance(data, at.offset(distance)),
                Length::Terminated => heap.text_len(data.expose_provenance(), size),
            }
        };
        count.filter(|count| count.checked_mul(size).is_some_and(|bytes| bytes < 1 << 47))
    }

    /// How many elements its fields give for its capacity.
    ///
    /// # Safety
    /// As for [`Buffer::count`].
    pub unsafe fn stated_capacity(&self, at: *const u8) -> Option<usize> {
        // SAFETY: the siblings lie in the same object.
        unsafe {
            match self.capacity? {
                Capacity::Count(sibling) => sibling.read(at).try_into().ok(),
                Capacity::End(end) => {
                    self.distance(pointer_at(at.add(self.offset)), at.offset(end))
                }
            }
        }
    }

    /// How many more elements than `count` the copy must hold. Without a `capacity` the block
    /// tells: a smaller copy would overflow when the library adds to it.
    ///
    /// # Safety
    /// As for [`Buffer::count`].
    pub unsafe fn spare(&self, heap: &mut Heap, at: *const u8, count: usize) -> usize {
        let (allocation, size) = (&self.allocation, self.element().size);
        let least = count + usize::from(matches!(self.length, Length::Terminated));
        let is_possible = |capacity: &usize| {
            *capacity >= least && capacity.checked_mul(size).is_some_and(|it| it < 1 << 47)
        };
        // SAFETY: the pointer and its siblings lie in the same object.
        let (data, stated) =
            unsafe { (pointer_at(at.add(self.offset)).addr(), self.stated_capacity(at)) };
        let block = match (self.capacity, allocation.single) {
            (None, None) => heap.block_at(data.wrapping_sub(allocation.cookie())),
            _ => None,
        };
        let Some(block) = block else { return stated.filter(is_possible).unwrap_or(least) - count };
        let most = block.size.saturating_sub(allocation.cookie()) / size;
        let constructed = (allocation.cookie() > 0)
            .then(|| heap.read_word(data - size_of::<usize>()))
            .flatten()
            .map(|count| count / self.element().ty.flattened().1);
        // SAFETY: the siblings lie in the same object.
        let counts =
            self.integers.iter().filter_map(|it| usize::try_from(unsafe { it.read(at) }).ok());
        // SAFETY: the element lies in the block.
        let is_zero = |at| unsafe { std::ptr::with_exposed_provenance::<u8>(at).read() } == 0;
        let has_terminator = self.element().ty.is_character()
            && count < most
            && allocation.allocator != BufferAllocator::New
            && (allocation.fit(heap, block, count) == Fit::Exact
                || (data + count * size..data + (count + 1) * size).all(is_zero));
        let counts = counts.chain(has_terminator.then_some(count + 1)).chain([least]);
        let mut fits = |capacity: &usize| {
            is_possible(capacity)
                && (Fit::Exact..=Fit::Loose).contains(&allocation.fit(heap, block, *capacity))
        };
        let capacity = match constructed {
            Some(capacity) => Some(capacity).filter(|it| fits(it)),
            None => counts.filter(|it| fits(it)).max(),
        };
        let capacity =
            capacity.unwrap_or(if allocation.may_be_larger { most.max(least) } else { least });
        capacity - count
    }
}

/// A value that is destroyed with this.
pub struct ScratchObject(Scratch, Type);

impl ScratchObject {
    /// # Safety
    /// If `construct` succeeds, it has made a `ty` at the address that it was given.
    pub unsafe fn new(ty: Type, construct: impl FnOnce(*mut u8) -> Result<()>) -> Result<Self> {
        let memory = Scratch::zeroed(ty)?;
        construct(memory.address())?;
        Ok(ScratchObject(memory, ty))
    }

    /// What the default constructor makes of zeroed memory.
    pub fn by_default(ty: Type) -> Result<ScratchObject> {
        // SAFETY: the memory is new, and of this type's size.
        unsafe { ScratchObject::new(ty, |place| ty.default_construct(place)) }
    }

    pub fn address(&self) -> *mut u8 {
        self.0.address()
    }
}

impl Drop for ScratchObject {
    fn drop(&mut self) {
        // SAFETY: the value was constructed in `new`. A destructor's failure has nowhere to go.
        let _ = unsafe { self.1.destroy(self.address()) };
    }
}

/// Runs `test` on a fresh block from the global `operator new` of the module that `ty` is from.
pub(super) fn with_new_block(ty: Type, test: impl FnOnce(usize) -> bool) -> bool {
    const SIZE: usize = 40;
    let Ok(module) = ty.allocating_module() else { return false };
    // SAFETY: the block is written within its size, and freed once by the operator that matches.
    unsafe {
        let block = (module.allocate)(SIZE, 1, false).cast::<u8>();
        !block.is_null() && {
            block.write_bytes(0, SIZE);
            let outcome = test(block.expose_provenance());
            (module.deallocate)(block.cast(), 1, false);
            outcome
        }
    }
}

/// The offset and the value of each vtable pointer of a complete `ty`, less those of its fields.
pub(super) fn vtables(ty: Type) -> Result<Vec<(usize, usize)>> {
    virtual_bases(ty)?;
    let dynamic = ty.subobjects().iter().filter(|it| it.ty.class().is_some_and(Class::is_dynamic));
    let offsets = BTreeSet::from_iter(dynamic.map(|part| part.offset));
    let exported = offsets.iter().map(|&offset| Ok((offset, vtable_pointer(ty, offset)?)));
    let hidden = match exported.collect() {
        Err(error) if ty.class().is_some_and(|it| it.virtual_bases.is_empty()) => error,
        found => return found,
    };
    // A library that hides a vtable still shows it in each object that it constructs.
    let sample = ScratchObject::by_default(ty).map_err(|_| hidden)?;
    // SAFETY: a dynamic subobject begins with its vtable pointer.
    let value = |offset| unsafe { pointer_at(sample.address().add(offset)) }.expose_provenance();
    Ok(offsets.into_iter().map(|offset| (offset, value(offset))).collect())
}
