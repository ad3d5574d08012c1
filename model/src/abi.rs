//! The contract between generated code and the runtime.
//!
//! Invariant: generated code refers to no symbol of the runtime. An ELF note says that an image
//! holds a module, and its [`Descriptor`] is then found by [`MARK`]. Every table is initialised at
//! compile time, so a module can be used from static constructors.

use std::ffi::{c_char, c_void};

/// Changes whenever this file or the encoding of the model does. `tests/version.rs` sees to that.
pub const VERSION: u32 = 7;

/// The owner's name in a module's ELF note, whose type is [`VERSION`]. It holds no address, since
/// tools such as `patchelf` move notes and cannot mend their contents.
pub const NOTE_NAME: &str = "metart";

/// The first word of a [`Descriptor`].
pub const MARK: u64 = 0xd35c_7472_6174_656d;

/// The section of the [`Descriptor`]. Linkers put it early in the writable data, so the search is
/// short, and the loader protects it after relocation.
pub const DESCRIPTOR_SECTION: &str = ".data.rel.ro.metart";

/// The section that holds the blob, where it can be read without loading the file.
pub const BLOB_SECTION: &str = "metart_blob";

/// A weak `extern "C"` function of default visibility that every module defines. `metart.h` refers
/// to it, so that `--as-needed` keeps a library that holds nothing but meta objects.
pub const ANCHOR_SYMBOL: &str = "metart_module_anchor";

/// With the module's name appended, a weak `extern "C" void()` that does nothing. Calling it pulls
/// the module out of a static archive.
pub const KEEP_SYMBOL_PREFIX: &str = "metart_keep_";

/// The table of [`Entry`] comes in chunks of this length, so that it can be compiled in parts.
pub const CHUNK_LEN: usize = 256;

/// Runs one operation, and may throw: Rust calls it only through [`Descriptor::guard`].
///
/// - `target` points to the entry's own [`Entry::target`].
/// - `this` points to the class that declares the method, and is null where there is none.
/// - `argv[i]` points to a value of the parameter's type less its reference: to the object for a
///   `T&`, to the pointer for a `T*`. A class that is passed by value is moved from.
/// - `result` is uninitialised storage. A value is constructed there, as is a constructor's object.
///   A reference is stored as a pointer.
pub type Thunk = unsafe extern "C" fn(
    target: *const c_void,
    this: *mut c_void,
    argv: *const *mut c_void,
    result: *mut c_void,
);

/// One operation or address that the model names by its index.
#[repr(C)]
#[derive(Debug)]
pub struct Entry {
    /// Null for an entry that only holds an address, in `target[0]`.
    pub thunk: Option<Thunk>,
    /// Whatever the thunk needs: as a rule a pointer to a member function, or to a function.
    pub target: [usize; 2],
}

/// Receives an exception from inside its `catch` block. `type_info` is the thrown type's
/// `std::type_info`. `exception` is a `std::exception_ptr`, which is the object's address, and which the
/// receiver has to release. `what` is null unless that is a `std::exception` or a C string.
pub type Report = unsafe extern "C" fn(
    context: *mut c_void,
    descriptor: &'static Descriptor,
    type_info: *const c_void,
    exception: *mut c_void,
    what: *const c_char,
);

/// An operation on a `std::exception_ptr`. A module that was compiled without exceptions has none.
pub type ExceptionOperation = Option<unsafe extern "C" fn(exception: *mut c_void)>;

/// How the mangled name of a type ends that nothing throws. Each `try` block around a call into a
/// library has a handler for it first, by which a walk of the stack knows that block.
pub const GUARD_TYPE: &str = "9MetaGuardE";

/// Likewise of the `std::exception` in which `meta_throw` wraps a [`Failure`], its only field.
pub const FAILURE_TYPE: &str = "17MetaCallbackErrorE";

/// A callback's error, as a module's `meta_throw` takes it.
#[repr(C)]
pub struct Failure {
    pub release: unsafe extern "C" fn(failure: *mut Failure),
    pub what: *const c_char,
    /// If the error is a C++ exception: that, and the function that throws it again.
    pub exception: *mut c_void,
    pub rethrow: ExceptionOperation,
    /// Tells the copies of the runtime in one process apart.
    pub owner: *const c_void,
}

/// Where [`Descriptor::guard`] sends an exception. It passes this struct's address as `context`.
#[repr(C)]
pub struct Catcher {
    pub report: Report,
    /// Receives an `_Unwind_Exception` that is no C++ exception, such as a thread's cancellation.
    /// It is no longer being handled, and waits to be resumed.
    pub suspend: unsafe extern "C" fn(context: *mut c_void, exception: *mut c_void),
}

/// Code of another language, as generated code calls it.
///
/// A `std::function` holds a pointer to one. A function pointer or a vtable leads to a stub of the
/// runtime's, which calls the module's *entry function* for that signature with the callback's address
/// just below its own frame pointer.
#[repr(C)]
pub struct Callback {
    /// `argv` and `result` are as for a [`Thunk`], and `argv[-1]` is the `this` of a method. Returns
    /// what the module has to throw, or null once it has made the result.
    pub run: unsafe extern "C" fn(
        callback: *const Callback,
        argv: *const *mut u8,
        result: *mut u8,
    ) -> *mut c_void,
    /// Adds an owner, or with -1 removes one.
    pub count: unsafe extern "C" fn(callback: *const Callback, change: std::ffi::c_int),
}

/// Receives the elements of an object that has an adapter, as runs of adjacent ones.
#[repr(C)]
pub struct Listing {
    /// The latest run.
    pub first: *mut u8,
    pub count: usize,
    /// How many copies have been constructed in the memory that `allocate` gave.
    pub copied: usize,
    /// The elements can be neither listed where they lie nor copied.
    pub has_failed: bool,
    /// Called before the latest run is replaced by another.
    pub flush: unsafe extern "C" fn(listing: *mut Listing),
    /// Discards the runs so far, and gives memory for copies of so many elements, or null.
    pub allocate: unsafe extern "C" fn(listing: *mut Listing, count: usize) -> *mut u8,
}

/// The most dimensions that an array may have.
pub const MAX_RANK: usize = 32;

/// A number for each dimension of an array.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extents {
    /// It may exceed [`MAX_RANK`], and the further values are then lost.
    pub rank: usize,
    pub values: [isize; MAX_RANK],
}

/// Where the elements of an object with an [`crate::ArrayAdapter`] lie.
#[derive(Default)]
#[repr(C)]
pub struct ArrayLayout {
    pub data: *mut u8,
    /// An index into the adapter's element types.
    pub element_index: usize,
    pub shape: Extents,
    /// In bytes. With none, the array is row-major with no gaps.
    pub strides: Extents,
}

/// The first argument of each of [`Descriptor::register_guards`].
#[repr(C)]
pub struct RegisterCall<C> {
    pub function: *const c_void,
    /// Storage for a result that is returned in memory.
    pub result: std::mem::MaybeUninit<*mut c_void>,
    /// It begins with a [`Catcher`].
    pub catcher: C,
}

/// The integer and the floating-point registers that a register guard passes on.
pub const GUARDED_REGISTERS: [usize; 2] = [5, 8];

/// What a module hands to the runtime.
#[repr(C)]
#[derive(Debug)]
pub struct Descriptor {
    /// [`MARK`], then the descriptor's own address, then [`VERSION`], in every later version too.
    pub mark: u64,
    pub address: *const Descriptor,
    pub version: u32,
    pub entry_count: u32,
    pub blob: *const u8,
    pub blob_len: usize,
    /// Entry `i` is `chunks[i / CHUNK_LEN][i % CHUNK_LEN]`.
    pub chunks: *const *const Entry,
    /// Runs the entry's thunk. Returns false if it threw.
    pub guard: unsafe extern "C" fn(
        entry: *const Entry,
        this: *mut c_void,
        argv: *const *mut c_void,
        result: *mut c_void,
        catcher: *mut Catcher,
    ) -> bool,
    /// Inside a handler for what is no C++ exception, ends the handling and gives its
    /// `_Unwind_Exception`, as for [`Catcher::suspend`]. Anywhere else it gives null.
    pub uncatch: unsafe extern "C" fn() -> *mut c_void,
    pub release: ExceptionOperation,
    /// It throws, so only C++ may call it.
    pub rethrow: ExceptionOperation,
    /// `::operator new`, or `new[]` if `array`; the aligned form where `align` asks for it. Returns
    /// null instead of throwing.
    pub allocate: unsafe extern "C" fn(size: usize, align: usize, array: bool) -> *mut c_void,
    /// The matching `::operator delete`.
    pub deallocate: unsafe extern "C" fn(memory: *mut c_void, align: usize, array: bool),
    /// Each takes a [`RegisterCall`] and then the arguments of its function, which it calls in a
    /// `try` block. They are for a result in integer registers, in floating-point registers, and
    /// in memory.
    pub register_guards: [*const c_void; 3],
}

// SAFETY: a descriptor and all that it points to are constant.
unsafe impl Sync for Descriptor {}

/// Stands for the address of a map's entry whose key and value do not lie together as a pair.
pub const NO_PAIR: usize = 1;
