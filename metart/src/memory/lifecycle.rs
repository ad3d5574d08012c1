//! Allocates, constructs, copies and destroys values in raw memory.
//!
//! Invariant: memory comes from where the library would get it, because the library may free it.

use crate::error::error;
use crate::itanium::DerivedClass;
use crate::model::{Allocator, Operators, Part, Special, StandardKind};
use crate::types::SpecialMember::{self, *};
use crate::{Entry, Live, Result, Type};
use std::ptr::{NonNull, null_mut};

impl Type {
    /// The size less the padding at the end, which a derived class or a neighbour may be using.
    pub fn data_size(self) -> usize {
        let end = |part: &Part<Live>| {
            Some(part.ty.ty.data_size()).filter(|&it| it > 0).map(|it| part.offset + it)
        };
        let Some(class) = self.class() else {
            return match self.standard().map(|it| &it.kind) {
                Some(StandardKind::Composite { parts, .. }) => {
                    parts.iter().filter_map(end).max().unwrap_or(0)
                }
                Some(StandardKind::Optional { flag, .. }) => flag + 1,
                Some(StandardKind::Variant { index, index_size, value, .. }) if index > value => {
                    index + index_size
                }
                _ => self.size(),
            };
        };
        let bases = class.bases.iter().map(|base| (base.offset, base.ty.data_size()));
        let fields = class.fields.iter().map(|field| {
            let bits = field.bits.map(|bits| crate::bits::BitField::from(bits).len());
            (field.offset, bits.unwrap_or_else(|| field.ty.ty.data_size()))
        });
        let ends = bases.chain(fields).filter(|&(_, size)| size > 0);
        ends.map(|(offset, size)| offset + size).max().unwrap_or(0)
    }

    /// Uninitialised memory for one object, as `new T` would get it.
    #[inline]
    pub fn allocate(self) -> Result<NonNull<u8>> {
        self.allocate_bytes(self.size(), false)
    }

    /// `new T`, with `construct` for the constructor.
    ///
    /// # Safety
    /// `construct` makes an object at the address that it is given, or fails and leaves nothing there.
    #[inline]
    pub unsafe fn new_with(self, construct: impl FnOnce(*mut u8) -> Result<()>) -> Result<*mut u8> {
        // SAFETY: the size is the type's own, and `construct` is as the caller says.
        unsafe { self.new_sized(self.size(), construct) }
    }

    /// # Safety
    /// As for [`Type::new_with`], and `size` is at least that of the type.
    #[inline]
    pub(crate) unsafe fn new_sized(
        self,
        size: usize,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<*mut u8> {
        // A callback's panic fails `construct` too.
        struct Unused(Type, *mut u8, usize);
        impl Drop for Unused {
            fn drop(&mut self) {
                // SAFETY: the memory is fresh, and holds no object after a failure.
                unsafe { self.0.deallocate_bytes(self.1, self.2, false) }
            }
        }
        let memory = Unused(self, self.allocate_bytes(size, false)?.as_ptr(), size);
        construct(memory.1).map(|()| std::mem::ManuallyDrop::new(memory).1)
    }

    /// Uninitialised memory of `size` bytes from this type's `operator new`, or `new[]` if `array`.
    #[inline]
    pub fn allocate_bytes(self, mut size: usize, array: bool) -> Result<NonNull<u8>> {
        // SAFETY: allocation functions take any size, and the model's alignments are powers of two.
        let memory: *mut u8 = unsafe {
            match (self.own_operators(array), self.lifecycle().allocator) {
                (Some(own), _) => own.allocate.get(null_mut(), &[(&raw mut size).cast()])?,
                (None, Allocator::Malloc) => {
                    let align = self.align().max(align_of::<libc::max_align_t>());
                    libc::aligned_alloc(align, size.max(1).next_multiple_of(align)).cast()
                }
                // A virtual destructor would free it with the class's own operator.
                (None, Allocator::Placement) if self.lifecycle().delete.is_some() => {
                    Err(self.cannot("allocated", "its `operator new` needs more than a size"))?
                }
                (None, _) => (self.allocating_module()?.allocate)(size, self.align(), array).cast(),
            }
        };
        NonNull::new(memory)
            .ok_or_else(|| error!(OutOfMemory, "no memory for {size} bytes of `{self}`"))
    }

    /// # Safety
    /// `memory` came from [`Type::allocate`] or `new T`, and holds no live object.
    #[inline]
    pub unsafe fn deallocate(self, memory: *mut u8) {
        // SAFETY: `allocate` and `new T` both ask for this size, and for no array.
        unsafe { self.deallocate_bytes(memory, self.size(), false) }
    }

    /// # Safety
    /// `memory` came from [`Type::allocate_bytes`] with these arguments, and holds no live object.
    #[inline]
    pub unsafe fn deallocate_bytes(self, mut memory: *mut u8, mut size: usize, array: bool) {
        // SAFETY: the memory goes back to the allocator that gave it.
        unsafe {
            match (self.own_operators(array), self.lifecycle().allocator, self.allocating_module())
            {
                (Some(own), ..) => {
                    let argv = [(&raw mut memory).cast(), (&raw mut size).cast()];
                    // `operator delete` may not throw.
                    let _ = own.deallocate.call(null_mut(), &argv, null_mut());
                }
                (None, Allocator::Malloc, _) => libc::free(memory.cast()),
                (None, _, Ok(heap)) => (heap.deallocate)(memory.cast(), self.align(), array),
                (None, _, Err(_)) => {}
            }
        }
    }

    #[inline]
    fn own_operators(self, is_array: bool) -> Option<Operators<Live>> {
        match self.lifecycle().allocator {
            Allocator::Own { array, .. } if is_array => array,
            Allocator::Own { single, .. } => Some(single),
            _ => None,
        }
    }

    /// Constructs each element at `place`, from that of `source` unless it is null.
    #[inline(always)]
    unsafe fn construct(self, by: SpecialMember, place: *mut u8, source: *mut u8) -> Result<()> {
        let ((leaf, count), size) = (self.flattened(), self.size());
        // SAFETY: each offset is that of an element, and only constructed elements are destroyed.
        unsafe {
            match self.special(by)? {
                None if source.is_null() => place.write_bytes(0, size),
                None => place.copy_from_nonoverlapping(source, size),
                Some(entry) => (0..count).try_for_each(|nth| {
                    let at = |base: *mut u8, nth| base.wrapping_add(nth * leaf.size());
                    let undo =
                        |_: &_| (0..nth).rev().for_each(|it| _ = leaf.destroy(at(place, it)));
                    entry.call(null_mut(), &[at(source, nth)], at(place, nth)).inspect_err(undo)
                })?,
            }
        }
        Ok(())
    }

    /// Value-initialises an object at `place`.
    ///
    /// # Safety
    /// `place` is aligned, unused memory for this type.
    #[inline]
    pub unsafe fn default_construct(self, place: *mut u8) -> Result<()> {
        // SAFETY: `place` is unused memory, and a default constructor takes no source.
        unsafe { self.construct(DefaultConstructor, place, null_mut()) }
    }

    /// # Safety
    /// `place` is aligned, unused memory for this type, and `source` is a live one.
    pub unsafe fn copy_construct(self, place: *mut u8, source: *const u8) -> Result<()> {
        // SAFETY: `place` is unused memory, and a copy only reads its live source.
        unsafe { self.construct(CopyConstructor, place, source.cast_mut()) }
    }

    /// Moves, or copies where C++ would.
    ///
    /// # Safety
    /// As for [`Type::copy_construct`], and `source` may be written.
    pub unsafe fn move_construct(self, place: *mut u8, source: *mut u8) -> Result<()> {
        // SAFETY: `place` is unused memory, and the live source may be written.
        unsafe { self.construct(MoveConstructor, place, source) }
    }

    unsafe fn assign(self, by: SpecialMember, target: *mut u8, source: *mut u8) -> Result<()> {
        let ((leaf, count), mut result) = (self.flattened(), 0usize);
        // SAFETY: each offset is that of an element, and `operator=` returns at most a reference.
        unsafe {
            match self.special(by)? {
                None => target
                    .copy_from(source, if count == 1 { self.data_size() } else { self.size() }),
                Some(entry) => (0..count).map(|nth| nth * leaf.size()).try_for_each(|at| {
                    entry.call(target.add(at), &[source.add(at)], (&raw mut result).cast())
                })?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// Both are live objects of this type, and `target` may be written.
    pub unsafe fn copy_assign(self, target: *mut u8, source: *const u8) -> Result<()> {
        // SAFETY: both are live, and a copy only reads its source.
        unsafe { self.assign(CopyAssignment, target, source.cast_mut()) }
    }

    /// # Safety
    /// Both are live objects of this type that may be written.
    pub unsafe fn move_assign(self, target: *mut u8, source: *mut u8) -> Result<()> {
        // SAFETY: both are live, and may be written.
        unsafe { self.assign(MoveAssignment, target, source) }
    }

    /// Runs the destructor, and keeps the memory.
    ///
    /// # Safety
    /// `object` is a live object of this type that is not used again.
    #[inline]
    pub unsafe fn destroy(self, object: *mut u8) -> Result<()> {
        let (leaf, count) = self.flattened();
        let Some(entry) = self.special(Destructor)? else { return Ok(()) };
        // SAFETY: each element of the live object is destroyed once, the last one first.
        (0..count).rev().try_for_each(|nth| unsafe {
            entry.call(object.add(nth * leaf.size()), &[], null_mut())
        })
    }

    /// How C++ code may make and delete one by itself, if the plain `operator new` serves this type:
    /// the entry that ends it, if any is needed, and whether that frees the memory too.
    pub fn plain_deletion(self) -> Option<(Option<Entry>, bool)> {
        let lifecycle = self.lifecycle();
        if lifecycle.allocator != Allocator::Global
            || self.align() > align_of::<libc::max_align_t>()
        {
            return None;
        }
        match (lifecycle.delete, &lifecycle.destroy) {
            (Some(delete), _) => Some((Some(delete), true)),
            (None, Special::Entry(destroy)) => Some((Some(*destroy), false)),
            (None, Special::Trivial) => Some((None, false)),
            (None, Special::Unavailable(_)) => None,
        }
    }

    /// `delete object`, through the virtual destructor if there is one. An object whose destructor
    /// is hidden is left alone.
    ///
    /// # Safety
    /// `object` is a live object of this type, made by `new`, that is not used again.
    #[inline]
    pub unsafe fn delete(self, object: *mut u8) -> Result<()> {
        // SAFETY: `new` made the live object, so its memory goes back to this type's allocator.
        unsafe {
            if let Some(delete) = self.lifecycle().delete {
                return delete.call(object, &[], null_mut());
            }
            let derivation = self.def().derivation.as_deref();
            let has_vtable = derivation.is_some_and(|it| !it.vtables.is_empty());
            if let Some((class, whole)) = has_vtable.then(|| DerivedClass::of(object)).flatten() {
                return class.end(whole, true);
            }
            let destroyed = match derivation.filter(|_| !has_vtable).map(|it| &it.destroy) {
                // Only a subclass can have made it, and that may use the protected destructor.
                Some(Special::Entry(destroy)) => destroy.call(object, &[], null_mut()),
                _ => self.check_destructible().map(|()| self.destroy(object))?,
            };
            self.deallocate(object);
            destroyed
        }
    }
}
