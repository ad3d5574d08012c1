//! `shared_ptr`, `weak_ptr`, and the control blocks that are made for them here.
//!
//! Invariant: such a block is one `malloc`: the library's counts, a pointer to a [`ControlBlockType`], then
//! the payload. The module's class for it disposes of the payload as the block_type says.

use super::Adapter;
use super::raw::{pointer, put, word};
use crate::abi::Thunk;
use crate::memory::{WORD, no_memory};
use crate::model::{CompositeFamily, Qualified, Special, StandardLibrary};
use crate::sync::{Memo, leak};
use crate::{Entry, Live, Result, Type};
use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicIsize, Ordering};

/// What a block's payload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Payload {
    Object,
    /// A pointer to an object that `new` made.
    Adopted,
    Nothing,
}

/// How to make and dispose of the blocks that own one type. Generated code reads the first three
/// members.
#[repr(C)]
#[derive(Debug)]
pub struct ControlBlockType {
    dispose: Option<Thunk>,
    target: *const c_void,
    /// Of the payload, which `dispose` gets for `this`.
    pub(super) offset: usize,
    pub(super) payload: Payload,
    pub(super) ty: Type,
    size: usize,
    align: usize,
    library: StandardLibrary,
    make_block: &'static Entry,
}

// SAFETY: a block_type is constant, and so is its target.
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
    /// A block with one owner, the caller, and raw room at [`ControlBlock::payload`] for one object.
    #[inline]
    pub fn allocate(&'static self) -> Result<ControlBlock> {
        let bytes = self.offset + self.size;
        let mut memory = null_mut();
        // SAFETY: the alignment is a power of two, and the block's class fits before the payload.
        unsafe {
            if self.align <= align_of::<libc::max_align_t>() {
                memory = libc::malloc(bytes);
            } else {
                libc::posix_memalign(&mut memory, self.align, bytes);
            }
            let address = NonNull::new(memory.cast()).ok_or_else(|| no_memory(1, bytes))?;
            self.make_block.call(null_mut(), &[], address.as_ptr())?;
            put(address.as_ptr(), header_size(self.library), std::ptr::from_ref(self));
            Ok(ControlBlock { address, library: self.library })
        }
    }
}

/// A control block. Every function of one needs it to be live.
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

    /// Blocks with one vtable have one [`super::Ownership`].
    #[inline]
    pub unsafe fn vtable(self) -> usize {
        // SAFETY: a block begins with its vtable pointer.
        unsafe { word(self.address(), 0) }
    }

    /// Adds to a count, and returns the result. The owners together hold one weak reference.
    #[inline]
    unsafe fn add(self, is_weak: bool, change: i32) -> isize {
        let (counts, index) = (self.address().wrapping_add(WORD), usize::from(is_weak));
        // SAFETY: both counts follow the vtable pointer, and the library changes them atomically.
        let before = unsafe {
            match self.library {
                StandardLibrary::Gnu => AtomicI32::from_ptr(counts.cast::<i32>().add(index))
                    .fetch_add(change, Ordering::AcqRel)
                    as isize,
                // libc++ counts from -1.
                StandardLibrary::Llvm => {
                    1 + AtomicIsize::from_ptr(counts.cast::<isize>().add(index))
                        .fetch_add(change as isize, Ordering::AcqRel)
                }
            }
        };
        before + change as isize
    }

    /// How many `shared_ptr`s own it. With none, its object is gone.
    #[inline]
    pub unsafe fn use_count(self) -> usize {
        let count = self.address().wrapping_add(WORD);
        // SAFETY: as in `add`.
        let count = unsafe {
            match self.library {
                StandardLibrary::Gnu => {
                    AtomicI32::from_ptr(count.cast()).load(Ordering::Relaxed) as isize
                }
                StandardLibrary::Llvm => {
                    1 + AtomicIsize::from_ptr(count.cast()).load(Ordering::Relaxed)
                }
            }
        };
        count as usize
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

    /// Frees a block that was made here, whatever its counts, and destroys nothing.
    pub unsafe fn free(self) {
        // SAFETY: it came from `malloc`, and the caller knows that nothing will use it.
        unsafe { libc::free(self.address().cast()) }
    }
}

/// A `shared_ptr` or a `weak_ptr`. Zeroed room is an empty one.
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
        // SAFETY: passed on from the caller.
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

    /// For blocks that each hold one `ty`, as `make_shared` makes them. Hot code keeps it.
    pub fn block_type(&self, ty: Type) -> Result<&'static ControlBlockType> {
        self.block_type_for(ty, Payload::Object)
    }

    /// A block with one owner, the caller, and no object. Once it is released, the weak pointers that
    /// were constructed with it have expired.
    pub fn allocate_empty(&self) -> Result<ControlBlock> {
        self.block_type_for(Type::VOID, Payload::Nothing)?.allocate()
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
        let selves = ty.subobjects().iter().filter_map(|base| match base.ty.adapter()? {
            Adapter::Composite(CompositeFamily::SharedFromThis, [weak]) => Some((base, weak.ty.ty)),
            _ => None,
        });
        // SAFETY: `whole` is a live `ty`, so its bases are live. Each such base is one `weak_ptr`.
        unsafe {
            let mut unset = Vec::new();
            for (base, weak_type) in selves {
                let Some(Adapter::Shared(weak)) = weak_type.adapter() else { continue };
                let (at, Ok(pointee)) = (base.locate(whole)?, ty.base(weak.target.ty)) else {
                    continue;
                };
                if weak.get(at).is_null() {
                    unset.push((weak_type, weak, at, pointee.locate(whole)?));
                }
            }
            let block = self.block_type_for(ty, Payload::Adopted)?.allocate()?;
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

    fn block_type_for(&self, ty: Type, payload: Payload) -> Result<&'static ControlBlockType> {
        static KNOWN: Memo<(usize, Type, Payload), &'static ControlBlockType> = Memo::new();
        if payload != Payload::Nothing && ty.def().lifecycle.delete.is_none() {
            ty.check_destructible()?;
        }
        let key = (std::ptr::from_ref(self.make_block.raw()).addr(), ty, payload);
        Ok(KNOWN.get(key, || {
            super::owned::note_own_class(self.make_block);
            leak(self.new_block_type(ty, payload))
        }))
    }

    fn new_block_type(&self, ty: Type, payload: Payload) -> ControlBlockType {
        let (size, align) = match payload {
            Payload::Object => (ty.size(), ty.align()),
            Payload::Adopted | Payload::Nothing => (WORD, WORD),
        };
        let offset = (header_size(self.library) + WORD).next_multiple_of(align);
        // An object's destructor is called with no frame between, since a chain of them recurses.
        let (dispose, target) = match (payload, &ty.def().lifecycle.destroy) {
            (Payload::Object, Special::Entry(entry)) => {
                (entry.raw().thunk, entry.raw().target.as_ptr().cast())
            }
            (Payload::Adopted, _) => {
                (Some(dispose_adopted as Thunk), std::ptr::from_ref(leak(ty)).cast())
            }
            _ => (None, null()),
        };
        let (library, make_block) = (self.library, self.make_block);
        ControlBlockType { dispose, target, offset, payload, ty, size, align, library, make_block }
    }
}
