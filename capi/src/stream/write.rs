//! Writes streams.

use super::{Stored, path, root};
use crate::boundary::value::metart_arg;
use crate::boundary::{given, guard, metart_error, metart_text};
use crate::types::metart_type;
use std::ffi::c_void;
use std::io;
use ustream::{File, Memory, Sink, Window, Writer};

/// An array of bytes, and the room behind them.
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
    /// Describes it, with room for at least `more` bytes, which can be written until the next call. It
    /// moves only if it lacks that. Returns false if there is no memory for it.
    pub window:
        unsafe extern "C" fn(context: *mut c_void, more: usize, out: *mut ustream_bytes) -> bool,
    /// Takes the first `size` bytes of the last window for its own.
    pub set_size: unsafe extern "C" fn(context: *mut c_void, size: usize),
    /// How many bytes it can hold without moving.
    pub capacity: unsafe extern "C" fn(context: *mut c_void) -> usize,
}

struct Foreign {
    context: *mut c_void,
    functions: &'static ustream_memory,
}

enum Output {
    Memory(Foreign),
    Callbacks(ustream_output),
    File(Box<File>),
}

/// Room for a stream that is being written. It may be moved as bytes, and with `opaque[0]` zero it
/// holds none. See `ustream_writer_drop`.
#[repr(C)]
pub struct ustream_writer {
    pub opaque: [usize; 20],
}

type Handle = Stored<Writer<Output>>;

#[inline]
fn outcome(code: i32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

impl Sink for Output {
    #[inline]
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Output::Memory(it) => it.append(bytes),
            // SAFETY: the caller gave a function that takes this context.
            Output::Callbacks(it) => outcome(
                it.append
                    .map_or(0, |append| unsafe { append(it.context, metart_text::lent(bytes)) }),
            ),
            Output::File(file) => file.append(bytes),
        }
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        match self {
            Output::Memory(_) => Ok(()),
            Output::Callbacks(it) => {
                // SAFETY: the caller gave a function that takes this context.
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

    fn as_draft(&mut self) -> Option<&mut File> {
        if let Output::File(file) = self { file.as_draft() } else { None }
    }
}

// SAFETY: the caller gave functions that take this context, and do as `ustream_memory` says.
unsafe impl Memory for Foreign {
    #[inline]
    fn window(&mut self, more: usize, window: &mut Window) -> bool {
        // SAFETY: as above. A window and `ustream_bytes` have one layout.
        unsafe { (self.functions.window)(self.context, more, std::ptr::from_mut(window).cast()) }
    }

    #[inline]
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: as above.
        unsafe { (self.functions.set_size)(self.context, len) }
    }

    fn capacity(&self) -> usize {
        // SAFETY: as above.
        unsafe { (self.functions.capacity)(self.context) }
    }
}

#[inline(always)]
unsafe fn open(
    out: *mut ustream_writer,
    is_compressed: bool,
    output: impl FnOnce() -> metart::Result<Output>,
) -> *mut metart_error {
    // SAFETY: passed on from the caller. Each arm builds its writer in place.
    unsafe {
        match is_compressed {
            true => Handle::fill(out, || output().map(Writer::compressed)),
            false => Handle::fill(out, || Ok(Writer::new(output()?))),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_writer_new(
    output: Option<&ustream_output>,
    is_compressed: bool,
    out: *mut ustream_writer,
) -> *mut metart_error {
    let output = || given(output.filter(|it| it.append.is_some()), "output");
    // SAFETY: passed on from the caller.
    unsafe { open(out, is_compressed, || Ok(Output::Callbacks(*output()?))) }
}

/// Appends to the memory that `context` stands for. `functions` must outlive the writer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_writer_of_memory(
    context: *mut c_void,
    functions: Option<&'static ustream_memory>,
    is_compressed: bool,
    out: *mut ustream_writer,
) -> *mut metart_error {
    let memory = || given(functions, "memory").map(|functions| Foreign { context, functions });
    // SAFETY: passed on from the caller.
    unsafe { open(out, is_compressed, || memory().map(Output::Memory)) }
}

/// Writes beside `file`, and replaces it on closing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_writer_create(
    file: metart_text,
    is_compressed: bool,
    out: *mut ustream_writer,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { open(out, is_compressed, || Ok(Output::File(Box::new(File::create(path(&file)?)?)))) }
}

/// Writes one graph, from the `type_` at `object`. After a refusal, the stream goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_write(
    writer: *mut ustream_writer,
    type_: metart_type,
    object: *const c_void,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe {
        let object = given(std::ptr::NonNull::new(object.cast_mut()), "root")?;
        Handle::get(writer)?
            .write(metart::Ref::from_raw(given(type_, "type")?, object.as_ptr().cast()))
    })
}

/// The same, from the object that a value is or points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_write_value(
    writer: *mut ustream_writer,
    value: *const metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        match root(value) {
            Ok(root) => ustream_write(writer, Some(root.ty()), root.address().cast()),
            Err(error) => guard(|| Err(error)),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_flush(writer: *mut ustream_writer) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { Handle::get(writer) }?.flush())
}

/// Ends the stream, and reports any failure to write it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_close(writer: *mut ustream_writer) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { Handle::get(writer) }?.close())
}

/// A stream that was not closed reads as cut short, and a file keeps its earlier contents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_writer_drop(writer: *mut ustream_writer) {
    // SAFETY: passed on from the caller.
    unsafe { Handle::clear(writer) }
}
