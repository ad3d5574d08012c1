//! `shared_ptr`, `weak_ptr`, and the control blocks that are made for them here.
//!
//! Invariant: such a block is one `malloc`: the library's counts, a pointer to a
//! [`ControlBlockType`], then the payload. The module's class for the block disposes of the payload
//! with the function that it finds there.

use super::Adapter;
use super::raw::{pointer, put, word};
use crate::abi::Thunk;
use crate::memory::{WORD, no_memory};
use crate::model::{CompositeFamily::SharedFromThis, Qualified, Special, StandardLibrary};
use crate::sync::{Memo, leak};
use crate::{Entry, Live, Result, Type};
use std::ffi::c_void;
use std::ptr::{NonNull, from_ref, null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicIsize, Ordering::AcqRel, Ordering::Relaxed};

/// How to make and dispose of the blocks that own one type. Generated code reads the first three
/// members.
#[repr(C)]
#[derive(Debug)]
pub struct ControlBlockType {
    dispose: Option<Thunk>,
    target: *const c_void,
    /// Of the payload, which `dispose` gets for `this`.
    pub(super) offset: usize,
    /// The payload is a pointer to an object that `new` made, rather than the object.
    pub(super) is_adopted: bool,
    pub(super) ty: Type,
    /// Of the whole block.
    size: usize,
    align: usize,
    library: StandardLibrary,
    make_block: &'static Entry,
}

// SAFETY: it is constant, and so is its target.
unsafe impl Sync for ControlBlockType {}

/// The size of the library's own part of a block: the vtable pointer and both counts.
pub(super) fn header_size(library: StandardLibrary) -> usize {
    match library {
        StandardLibrary::Gnu => WORD + 2 * size_of::<i32>(),
        StandardLibrary::Llvm => 3 * WORD,
    }
}

/// Deletes an adopted object. `target` is its [`Type`], and `this` is the payload that points to it.
unsafe extern "C" fn dispose_adopted(
    target: *const c_void,
    this: *mut c_void,
    _: *const *mut c_void,
    _: *mut c_void,
) {
    // SAFETY: the block's last owner has gone. A destructor's failure has nowhere to go.
    let _ = unsafe { target.cast::<Type>().read().delete(pointer(this.cast(), 0)) };
}

impl ControlBlockType {
    /// A block with one owner, the caller, and uninitialised memory at [`ControlBlock::payload`] for one object.
    #[inline]
    pub fn allocate(&'static self) -> Result<ControlBlock> {
        let mut memory = null_mut();
        // SAFETY: the alignment is a power of two, and the block's class fits before the payload.
        unsafe {
            if self.align <= align_of::<libc::max_align_t>() {
                memory = libc::malloc(self.size);
            } else {
                libc::posix_memalign(&mut memory, self.align, self.size);
            }
            let address = NonNull::new(memory.cast()).ok_or_else(|| no_memory(1, self.size))?;
            self.make_block.call(null_mut(), &[], address.as_ptr())?;
            put(address.as_ptr(), header_size(self.library), from_ref(self));
            Ok(ControlBlock { address, library: self.library })
        }
    }
}

/// A control block, which must be live for each unsafe function. libc++ counts from -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ControlBlock {
    address: NonNull<u8>,
    pub(super) library: StandardLibrary,
}

impl ControlBlock {
    /// Its identity.
    #[inline]
    pub fn address(self) -> *mut u8 {
        self.address.as_ptr()
    }

    /// Blocks with one vtable have one [`super::BlockContent`].
    #[inline]
    pub unsafe fn vtable(self) -> usize {
        // SAFETY: a block begins with its vtable pointer.
        unsafe { word(self.address(), 0) }
    }

    /// Adds to a count, and returns the result. The owners together hold one weak reference.
    #[inline(always)]
    unsafe fn add(self, is_weak: bool, change: i32) -> isize {
        let (counts, index) = (self.address().wrapping_add(WORD), usize::from(is_weak));
        // SAFETY: both counts follow the vtable pointer, and the library changes them atomically.
        unsafe {
            match self.library {
                StandardLibrary::Gnu => {
                    let count = AtomicI32::from_ptr(counts.cast::<i32>().add(index));
                    (count.fetch_add(change, AcqRel) + change) as isize
                }
                StandardLibrary::Llvm => {
                    let count = AtomicIsize::from_ptr(counts.cast::<isize>().add(index));
                    count.fetch_add(change as isize, AcqRel) + change as isize + 1
                }
            }
        }
    }

    /// How many `shared_ptr`s own it. With none, its object is gone.
    #[inline]
    pub unsafe fn use_count(self) -> usize {
        let count = self.address().wrapping_add(WORD);
        // SAFETY: the count of owners follows the vtable pointer, and is changed atomically.
        unsafe {
            match self.library {
                StandardLibrary::Gnu => AtomicI32::from_ptr(count.cast()).load(Relaxed) as usize,
                StandardLibrary::Llvm => {
                    (AtomicIsize::from_ptr(count.cast()).load(Relaxed) + 1) as usize
                }
            }
        }
    }

    /// For a block that was made here.
    #[inline]
    pub(super) unsafe fn block_type(self) -> &'static ControlBlockType {
        // SAFETY: `ControlBlockType::allocate` stored it.
        unsafe { &*pointer(self.address(), header_size(self.library)).cast() }
    }

    /// The payload of a block that was made here.
    #[inline]
    pub unsafe fn payload(self) -> *mut u8 {
        // SAFETY: the payload lies inside the block.
        unsafe { self.address().add(self.block_type().offset) }
    }

    /// Gives up the ownership that a block made here began with. The last owner destroys the payload.
    #[inline]
    pub unsafe fn release(self) {
        // SAFETY: this is what the library does with the module's class.
        unsafe {
            if self.add(false, -1) != 0 {
                return;
            }
            let block_type = self.block_type();
            if let Some(dispose) = block_type.dispose {
                dispose(block_type.target, self.payload().cast(), null(), null_mut());
            }
            if self.add(true, -1) == 0 {
                self.free();
            }
        }
    }

    /// Frees a block that was made here, whatever its counts, and destroys nothing. It is not used again.
    pub unsafe fn free(self) {
        // SAFETY: a block that was made here came from `malloc`.
        unsafe { libc::free(self.address().cast()) }
    }
}

/// A `shared_ptr` or a `weak_ptr`. Zeroed memory is an empty one.
#[derive(Clone, Copy, Debug)]
pub struct SharedPtr {
    pub(super) library: StandardLibrary,
    pub(super) target: Qualified<Live>,
    pub(super) is_array: bool,
    pub(super) is_weak: bool,
    pub(super) make_block: &'static Entry,
}

impl SharedPtr {
    /// For a `shared_ptr<T[]>`, `T`.
    pub fn target(&self) -> Qualified<Live> {
        self.target
    }

    pub fn is_array(&self) -> bool {
        self.is_array
    }

    pub fn is_weak(&self) -> bool {
        self.is_weak
    }

    /// The stored `T*`, which lies at offset 0. It need not point to what the block owns, and it
    /// dangles if the block has no owner left.
    #[inline]
    pub unsafe fn pointer(&self, object: *const u8) -> *mut u8 {
        // SAFETY: the stored pointer is its first word.
        unsafe { pointer(object, 0) }
    }

    #[inline]
    pub unsafe fn block(&self, object: *const u8) -> Option<ControlBlock> {
        // SAFETY: the block's address is the second word.
        let address = NonNull::new(unsafe { pointer(object, WORD) })?;
        Some(ControlBlock { address, library: self.library })
    }

    /// What `get()` gives, or `lock().get()`.
    pub unsafe fn get(&self, object: *const u8) -> *mut u8 {
        // SAFETY: a pointer keeps its block alive.
        unsafe {
            let is_expired =
                self.is_weak && self.block(object).is_none_or(|block| block.use_count() == 0);
            if is_expired { null_mut() } else { self.pointer(object) }
        }
    }

    /// Constructs one that stores `target` and adds itself to the block's count. Unless it is weak,
    /// the block must have an owner.
    #[inline]
    pub unsafe fn construct(&self, place: *mut u8, target: *mut u8, block: Option<ControlBlock>) {
        // SAFETY: it is these two words.
        unsafe {
            put(place, 0, [target, block.map_or(null_mut(), ControlBlock::address)]);
            if let Some(block) = block {
                block.add(self.is_weak, 1);
            }
        }
    }

    /// Like [`SharedPtr::construct`] for a `shared_ptr`, while no other thread can reach the block.
    #[inline(always)]
    pub unsafe fn construct_unshared(&self, place: *mut u8, target: *mut u8, block: ControlBlock) {
        let count = block.address().wrapping_add(WORD);
        // SAFETY: it is these two words, and the count of owners follows the block's vtable pointer.
        unsafe {
            put(place, 0, [target, block.address()]);
            match self.library {
                StandardLibrary::Gnu => *count.cast::<i32>() += 1,
                StandardLibrary::Llvm => *count.cast::<isize>() += 1,
            }
        }
    }

    /// For blocks that each hold one `ty`, as `make_shared` makes them. It is slow to find, so keep it.
    pub fn block_type(&self, ty: Type) -> Result<&'static ControlBlockType> {
        self.block_type_for(ty, false)
    }

    /// A block with one owner, the caller, and no object. Once it is released, the weak pointers that
    /// were constructed with it have expired.
    pub fn allocate_empty(&self) -> Result<ControlBlock> {
        self.block_type(Type::VOID)?.allocate()
    }

    /// Constructs one that stores `target` and takes over `whole`, a `ty` that `new` made. As in C++,
    /// a base `enable_shared_from_this` learns of it. On failure `whole` is still the caller's.
    pub unsafe fn adopt(
        &self,
        place: *mut u8,
        target: *mut u8,
        ty: Type,
        whole: *mut u8,
    ) -> Result<()> {
        // SAFETY: `whole` is a live `ty`, so its bases are live. Each such base is one `weak_ptr`.
        unsafe {
            let mut unset = Vec::new();
            for base in ty.subobjects() {
                if let Some(Adapter::Composite(SharedFromThis, [member])) = base.ty.adapter()
                    && let Some(Adapter::Shared(weak)) = member.ty.ty.adapter()
                    && let Ok(pointee) = ty.base(weak.target.ty)
                    && weak.get(base.locate(whole)?).is_null()
                {
                    unset.push((member.ty.ty, weak, base.locate(whole)?, pointee.locate(whole)?));
                }
            }
            let block = self.block_type_for(ty, true)?.allocate()?;
            put(block.payload(), 0, whole);
            self.construct(place, target, Some(block));
            for (weak_type, weak, at, pointee) in unset {
                let _ = weak_type.destroy(at);
                weak.construct(at, pointee, Some(block));
            }
            block.release();
        }
        Ok(())
    }

    fn block_type_for(&self, ty: Type, is_adopted: bool) -> Result<&'static ControlBlockType> {
        static KNOWN: Memo<(usize, Type, bool), &'static ControlBlockType> = Memo::new();
        if ty.lifecycle().delete.is_none() {
            ty.check_destructible()?;
        }
        let SharedPtr { library, make_block, .. } = *self;
        Ok(KNOWN.get((from_ref(make_block.raw()).addr(), ty, is_adopted), || {
            super::owned::note_own_class(make_block);
            let (size, align) = if is_adopted { (WORD, WORD) } else { (ty.size(), ty.align()) };
            let offset = (header_size(library) + WORD).next_multiple_of(align);
            // An object's destructor is called with no frame between, since a chain of them recurses.
            let (dispose, target) = match &ty.lifecycle().destroy {
                _ if is_adopted => (Some(dispose_adopted as Thunk), from_ref(leak(ty)).cast()),
                Special::Entry(entry) => (entry.raw().thunk, entry.raw().target.as_ptr().cast()),
                _ => (None, null()),
            };
            let size = offset + size;
            leak(ControlBlockType {
                dispose,
                target,
                offset,
                is_adopted,
                ty,
                size,
                align,
                library,
                make_block,
            })
        }))
    }
}
