//! Writes streams.

use super::{StreamHandle, path, root};
use crate::boundary::value::metart_arg;
use crate::boundary::{given, guard, metart_error, metart_text};
use crate::handles::metart_type;
use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use ustream::{File, Memory, Sink, Window, Writer};

/// An array of bytes, and its spare capacity.
#[repr(C)]
pub struct ustream_bytes {
    pub data: *mut u8,
    pub size: usize,
    pub capacity: usize,
}

/// Where a stream goes. Each function returns 0 or an `errno`, and may not throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ustream_output {
    pub context: *mut c_void,
    pub append: Option<unsafe extern "C" fn(context: *mut c_void, bytes: metart_text) -> i32>,
    /// May be null.
    pub flush: Option<unsafe extern "C" fn(context: *mut c_void) -> i32>,
}

/// A growing array of bytes that a stream is written straight into. No function may be null, or throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ustream_memory {
    /// Describes it, with `more` spare bytes or more, which can be written until the next call. It
    /// moves only if it lacks those. Returns false if there is no memory for it.
    pub window:
        unsafe extern "C" fn(context: *mut c_void, more: usize, out: *mut ustream_bytes) -> bool,
    /// Sets its size, once the first `size` bytes of the last window are written.
    pub set_size: unsafe extern "C" fn(context: *mut c_void, size: usize),
    /// How many bytes it can hold without moving.
    pub capacity: unsafe extern "C" fn(context: *mut c_void) -> usize,
}

pub(super) struct CallersMemory {
    context: *mut c_void,
    functions: &'static ustream_memory,
}

pub(super) enum Output {
    Memory(CallersMemory),
    Callbacks(ustream_output),
    File(Box<File>),
}

/// Storage for a stream that is being written. It may be moved as bytes, and with `opaque[0]` zero it
/// holds none. See `ustream_writer_drop`.
#[repr(C)]
pub struct ustream_writer {
    pub opaque: [usize; 20],
}

// SAFETY: only `StreamHandle` writes it, and C may only zero its first word or move it.
unsafe impl StreamHandle for ustream_writer {
    type Stream = Writer<Output>;
}

#[inline]
fn outcome(code: i32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

impl Sink for Output {
    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Output::Memory(it) => it.append(bytes, 0),
            Output::Callbacks(ustream_output { context, append, .. }) => {
                // SAFETY: C gave the function with this context, and it does not keep the bytes.
                outcome(append.map_or(0, |it| unsafe { it(*context, metart_text::lent(bytes)) }))
            }
            Output::File(file) => file.append(bytes),
        }
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        match self {
            Output::Memory(_) => Ok(()),
            Output::Callbacks(it) => {
                // SAFETY: C gave the function with this context.
                outcome(it.flush.map_or(0, |flush| unsafe { flush(it.context) }))
            }
            Output::File(file) => file.flush(),
        }
    }

    #[inline]
    fn commit(&mut self) -> io::Result<()> {
        if let Output::File(file) = self { file.commit() } else { self.flush() }
    }

    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        if let Output::Memory(it) = self { Some(it) } else { None }
    }

    fn seekable_file(&mut self) -> io::Result<Option<&std::fs::File>> {
        if let Output::File(file) = self { file.seekable_file() } else { Ok(None) }
    }
}

// SAFETY: `ustream_memory` requires of C's functions what `Memory` does.
unsafe impl Memory for CallersMemory {
    #[inline]
    fn window(&mut self, more: usize, window: &mut Window) -> bool {
        // SAFETY: C gave the function with this context. A `Window` and a `ustream_bytes` have one layout.
        unsafe { (self.functions.window)(self.context, more, std::ptr::from_mut(window).cast()) }
    }

    #[inline]
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: C gave the function with this context, and `len` bytes of the window are written.
        unsafe { (self.functions.set_size)(self.context, len) }
    }

    fn capacity(&self) -> usize {
        // SAFETY: C gave the function with this context.
        unsafe { (self.functions.capacity)(self.context) }
    }
}

#[inline(always)]
fn open(
    out: Option<&mut MaybeUninit<ustream_writer>>,
    is_compressed: bool,
    output: impl FnOnce() -> metart::Result<Output>,
) -> *mut metart_error {
    // Each arm builds its writer in place.
    match is_compressed {
        true => ustream_writer::open(out, || output().map(Writer::compressed)),
        false => ustream_writer::open(out, || Ok(Writer::new(output()?))),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn ustream_writer_new(
    output: Option<&ustream_output>,
    is_compressed: bool,
    out: Option<&mut MaybeUninit<ustream_writer>>,
) -> *mut metart_error {
    let output = || given(output.filter(|it| it.append.is_some()), "output");
    open(out, is_compressed, || Ok(Output::Callbacks(*output()?)))
}

/// Appends to the memory that `context` stands for. `functions` must outlive the writer.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_writer_of_memory(
    context: *mut c_void,
    functions: Option<&'static ustream_memory>,
    is_compressed: bool,
    out: Option<&mut MaybeUninit<ustream_writer>>,
) -> *mut metart_error {
    let memory =
        || given(functions, "memory").map(|functions| CallersMemory { context, functions });
    open(out, is_compressed, || memory().map(Output::Memory))
}

/// Writes beside `file`, and replaces it on closing.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_writer_create(
    file: metart_text,
    is_compressed: bool,
    out: Option<&mut MaybeUninit<ustream_writer>>,
) -> *mut metart_error {
    open(out, is_compressed, || Ok(Output::File(Box::new(File::create(path(&file)?)?))))
}

/// Writes one graph, from the `type_` at `object`. After a refusal, the stream goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_write(
    writer: Option<&mut ustream_writer>,
    type_: metart_type,
    object: *const c_void,
) -> *mut metart_error {
    // SAFETY: C guarantees a valid `type_` at `object`, whose graph does not change during the call.
    guard(|| unsafe {
        let object = given(std::ptr::NonNull::new(object.cast_mut()), "root")?;
        ustream_writer::stream(writer)?
            .write(metart::Ref::from_raw(given(type_, "type")?, object.as_ptr().cast()))
    })
}

/// The same, from the object that a value is or points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_write_value(
    writer: Option<&mut ustream_writer>,
    value: Option<&metart_arg>,
) -> *mut metart_error {
    // SAFETY: C guarantees a valid object, whose graph does not change during the call.
    guard(|| unsafe { ustream_writer::stream(writer)?.write(root(value)?) })
}

#[unsafe(no_mangle)]
pub extern "C" fn ustream_flush(writer: Option<&mut ustream_writer>) -> *mut metart_error {
    guard(|| ustream_writer::stream(writer)?.flush())
}

/// Ends the stream, and reports any failure to write it.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_close(writer: Option<&mut ustream_writer>) -> *mut metart_error {
    guard(|| ustream_writer::stream(writer)?.close())
}

/// A stream that was not closed reads as cut short, and a file keeps its earlier contents.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_writer_drop(writer: Option<&mut ustream_writer>) {
    ustream_writer::drop_stream(writer)
}
