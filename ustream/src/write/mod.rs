//! Writes object graphs to a stream.
//!
//! [`Writer`] owns the stream, and `walk` encodes each graph. If that is refused, `refusal` encodes
//! it once more into memory, to find the path to each refused field.
//!
//! Invariant: a graph reaches the stream complete, or not at all.

mod adapter_advice;
mod advice;
mod cache;
mod causes;
mod index;
mod refusal;
mod schema;
mod sink;
mod state;
mod targets;
// Reads live objects at their raw addresses, and fills raw memory with their bytes.
#[allow(unsafe_code)]
mod walk;

pub(crate) use refusal::encode;
pub use sink::{File, Io, Sink};
pub(crate) use state::Purpose;
pub(crate) use walk::{Root, WriteContext};

use crate::error::error;
use crate::format::frame::{self, Header, Tag};
use crate::pool::Pooled;
use metart::{Error, Result};
use sink::{MaybeCompressed, write_failed};
use std::mem::ManuallyDrop;
use std::path::Path;
use walk::StreamState;

/// A stream that is being written. One that is dropped before [`Writer::close`] reads as cut short,
/// and a file then keeps its earlier contents.
pub struct Writer<S: Sink> {
    sink: MaybeCompressed<S>,
    stream: StreamState,
    is_closed: bool,
    pub(crate) context: Pooled<WriteContext>,
}

impl Writer<File> {
    /// Writes beside `path`, and replaces it on closing.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        File::create(path.as_ref()).map(Writer::new)
    }
}

impl<S: Sink> Writer<S> {
    /// `sink` is a `&mut Vec<u8>` to append to, an [`Io`] around any `Write`, or a [`File`].
    #[inline(always)]
    pub fn new(sink: S) -> Self {
        // With nothing to drop if the next line unwinds, the sink stays in registers.
        let (sink, context) = (ManuallyDrop::new(sink), WriteContext::of_thread());
        let sink = MaybeCompressed { sink: ManuallyDrop::into_inner(sink), block: None };
        Writer { sink, stream: StreamState::default(), is_closed: false, context }
    }

    /// Like [`Writer::new`], for a stream that is compressed with LZ4.
    pub fn compressed(sink: S) -> Self {
        let mut writer = Writer::new(sink);
        writer.stream.failure = writer.sink.append(&frame::signature(true)).err().map(write_failed);
        (writer.sink.block, writer.stream.has_signature) = (Some(Vec::new()), true);
        writer
    }

    #[inline(always)]
    fn check_open(&self) -> Result<()> {
        match &self.stream.failure {
            Some(error) => Err(error.clone()),
            None if self.is_closed => Err(error!(Io, "the stream is closed")),
            None => Ok(()),
        }
    }

    #[cold]
    fn fail(&mut self, cause: std::io::Error) -> Error {
        self.stream.failure.insert(write_failed(cause)).clone()
    }

    #[inline(always)]
    pub(crate) fn write_graph(&mut self, root: Root) -> Result<()> {
        self.check_open()?;
        let is_written = self.context.save(&mut self.sink, &mut self.stream, root)?;
        if is_written { Ok(()) } else { Err(refusal::explain(root)) }
    }

    /// Passes every graph so far on to the sink's reader.
    pub fn flush(&mut self) -> Result<()> {
        self.check_open()?;
        self.sink.flush().map_err(|cause| self.fail(cause))
    }

    /// Ends the stream, and reports any failure to write it. Closing it again does nothing.
    #[inline]
    pub fn close(&mut self) -> Result<()> {
        if !self.is_closed {
            self.check_open()?;
            self.write_end().map_err(|cause| self.fail(cause))?;
            self.is_closed = true;
        }
        Ok(())
    }

    #[inline(always)]
    fn write_end(&mut self) -> std::io::Result<()> {
        if !self.stream.has_signature {
            self.sink.append(&frame::signature(false))?;
        }
        let value = self.stream.last_checksum as usize;
        self.sink.append(&Header { tag: Tag::End, value }.to_bytes())?;
        self.sink.commit()
    }
}

impl<S: Sink> Drop for Writer<S> {
    #[inline]
    fn drop(&mut self) {
        if self.sink.block.is_some() {
            // The graphs so far stay readable, as in a stream that is not compressed.
            let _ = self.flush();
        }
    }
}
