//! Reads streams.

use super::{StreamHandle, object, path};
use crate::boundary::value::{metart_arg, metart_value};
use crate::boundary::{given, guard, metart_error, metart_sink, metart_text, reply};
use crate::handles::metart_type;
use metart::Mut;
use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use ustream::Reader;

/// Where a stream comes from.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ustream_input {
    pub context: *mut c_void,
    /// Returns how many bytes it gave, which is 0 at the end, or a negated `errno`. It may not throw.
    pub read:
        Option<unsafe extern "C" fn(context: *mut c_void, bytes: *mut u8, size: usize) -> isize>,
}

impl io::Read for ustream_input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        // SAFETY: C gave the function with this context.
        let count = self
            .read
            .map_or(0, |read| unsafe { read(self.context, bytes.as_mut_ptr(), bytes.len()) });
        usize::try_from(count).map_err(|_| io::Error::from_raw_os_error(-count as i32))
    }
}

/// Storage for a stream that is being read. It may be moved as bytes, and with `opaque[0]` zero it holds
/// none. See `ustream_reader_drop`.
#[repr(C)]
pub struct ustream_reader {
    pub opaque: [usize; 20],
}

// SAFETY: only `StreamHandle` writes it, and C may only zero its first word or move it.
unsafe impl StreamHandle for ustream_reader {
    type Stream = Reader<'static>;
}

/// Reads `bytes` in place, so they must outlive the reader. With `is_one_graph`, a read fails unless
/// they are exactly one graph and an intact end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_reader_of_bytes(
    bytes: metart_text,
    is_one_graph: bool,
    out: Option<&mut MaybeUninit<ustream_reader>>,
) -> *mut metart_error {
    let reader =
        |bytes| if is_one_graph { Reader::of_one(bytes) } else { Reader::from_bytes(bytes) };
    // SAFETY: C keeps the bytes until it drops the reader.
    unsafe { ustream_reader::open(out, || Ok(reader(bytes.lasting()?))) }
}

/// It takes no byte past the stream's end.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_reader_new(
    input: ustream_input,
    out: Option<&mut MaybeUninit<ustream_reader>>,
) -> *mut metart_error {
    ustream_reader::open(out, || given(input.read, "input").map(|_| Reader::new(input)))
}

#[unsafe(no_mangle)]
pub extern "C" fn ustream_reader_open(
    file: metart_text,
    out: Option<&mut MaybeUninit<ustream_reader>>,
) -> *mut metart_error {
    ustream_reader::open(out, || Reader::open(path(&file)?))
}

/// Loads the next graph, whatever its root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_read(
    reader: Option<&mut ustream_reader>,
    out: Option<&mut MaybeUninit<metart_value>>,
) -> *mut metart_error {
    // SAFETY: C guarantees that the stream is trusted.
    unsafe { reply(out, || Ok(ustream_reader::stream(reader)?.read()?.into_value().into())) }
}

/// Loads the next graph, whose root must be a `type_` or derive from it. The caller deletes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_read_as(
    reader: Option<&mut ustream_reader>,
    type_: metart_type,
    out: Option<&mut MaybeUninit<*mut c_void>>,
) -> *mut metart_error {
    // SAFETY: C guarantees that the stream is trusted.
    unsafe {
        reply(out, || Ok(ustream_reader::stream(reader)?.read_raw(given(type_, "type")?)?.cast()))
    }
}

/// Loads the next graph in place. If that fails, the target stays as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_read_into(
    reader: Option<&mut ustream_reader>,
    target: Option<&metart_arg>,
) -> *mut metart_error {
    // SAFETY: C guarantees a trusted stream, and that nothing depends on the target's old value.
    guard(|| unsafe { ustream_reader::stream(reader)?.read_into(Mut::new(object(target)?)?) })
}

/// Whether the stream's intact end comes next. A stream that just stops is an error.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_at_end(
    reader: Option<&mut ustream_reader>,
    out: Option<&mut MaybeUninit<bool>>,
) -> *mut metart_error {
    reply(out, || ustream_reader::stream(reader)?.at_end())
}

/// Sends the name of each field that the graphs so far have dropped, or else of each that they have
/// given a default value.
#[unsafe(no_mangle)]
pub extern "C" fn ustream_changes(
    reader: Option<&mut ustream_reader>,
    dropped: bool,
    sink: metart_sink,
) -> *mut metart_error {
    guard(|| {
        let changes = ustream_reader::stream(reader)?.changes();
        changes.iter().try_for_each(|change| match (change, dropped) {
            (ustream::Change::Dropped(name), true) | (ustream::Change::Defaulted(name), false) => {
                sink.send(name)
            }
            _ => Ok(()),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn ustream_reader_drop(reader: Option<&mut ustream_reader>) {
    ustream_reader::drop_stream(reader)
}
