//! Writes object graphs to a stream.
//!
//! Invariant: a graph reaches the stream whole, or not at all.

mod advice;
mod bitmap;
mod cache;
mod index;
mod refusal;
mod regions;
mod schema;
mod sink;
mod state;
mod targets;
// Reads live objects at their raw addresses, and fills raw memory with their bytes.
#[allow(unsafe_code)]
mod walk;

pub use sink::{File, Io, Sink};
pub(crate) use state::Purpose;
pub(crate) use walk::Root;

use crate::error::{error, io};
use crate::format::frame::{self, Header, Tag};
use crate::inspect::with_graph;
use crate::pool::Pooled;
use metart::{Error, Result};
use sink::Packer;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::path::Path;
use walk::{Destination, Failure, Progress, WriteContext};

thread_local! {
    static POOL: Cell<Option<Box<WriteContext>>> = const { Cell::new(None) };
}

#[cold]
fn write_failed(cause: std::io::Error) -> Error {
    io("write the stream", cause)
}

enum State {
    Open,
    Closed,
    /// With why nothing more can be written.
    Failed(Error),
}

/// A stream that is being written. One that is dropped before [`Writer::close`] reads as cut short,
/// and a file then keeps its earlier contents.
pub struct Writer<S: Sink> {
    sink: S,
    /// The bytes of a compressed stream that do not fill a block yet.
    unpacked: Option<Vec<u8>>,
    progress: Progress,
    state: State,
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
        // With nothing to drop if this unwinds, the sink never needs an address of its own.
        let sink = ManuallyDrop::new(sink);
        let (context, sink) = (Pooled::take(&POOL), ManuallyDrop::into_inner(sink));
        Writer { sink, unpacked: None, progress: Progress::default(), state: State::Open, context }
    }

    /// Like [`Writer::new`], for a stream that is compressed with LZ4.
    pub fn compressed(sink: S) -> Self {
        let mut writer = Writer::new(sink);
        if let Err(cause) = writer.sink.append(&frame::signature(true)) {
            writer.fail(write_failed(cause));
        }
        (writer.unpacked, writer.progress.has_signature) = (Some(Vec::new()), true);
        writer
    }

    #[inline(always)]
    fn check_open(&self) -> Result<()> {
        #[cold]
        fn shut(state: &State) -> Error {
            if let State::Failed(error) = state {
                error.clone()
            } else {
                error!(Io, "the stream is closed")
            }
        }
        if matches!(self.state, State::Open) { Ok(()) } else { Err(shut(&self.state)) }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.state = State::Failed(error.clone());
        error
    }

    /// With a `lenient` purpose, refusals are written too.
    #[inline(always)]
    pub(crate) fn write_graph(&mut self, roots: &[Root], lenient: Option<Purpose>) -> Result<()> {
        self.check_open()?;
        let mut packer;
        let destination = match &mut self.unpacked {
            Some(pending) => {
                packer = Packer { sink: &mut self.sink, pending };
                Destination::Stream(&mut packer)
            }
            None if self.sink.as_memory().is_none() => Destination::Stream(&mut self.sink),
            None => Destination::Memory(self.sink.as_memory().expect("a sink stays of one kind")),
        };
        match self.context.graph(destination, &mut self.progress, roots, lenient) {
            Ok(()) => Ok(()),
            Err(Failure::Refused) => Err(explain(roots[0])),
            Err(Failure::Clean(error)) => Err(error),
            Err(Failure::Broken(error)) => Err(self.fail(error)),
        }
    }

    /// Passes every graph so far on to the sink's reader.
    pub fn flush(&mut self) -> Result<()> {
        self.check_open()?;
        match &mut self.unpacked {
            Some(pending) => Packer { sink: &mut self.sink, pending }.flush(),
            None => self.sink.flush(),
        }
        .map_err(|cause| self.fail(write_failed(cause)))
    }

    /// Ends the stream, and reports any failure to write it. Closing it again does nothing.
    #[inline]
    pub fn close(&mut self) -> Result<()> {
        #[inline(always)]
        fn end(sink: &mut impl Sink, progress: &Progress) -> std::io::Result<()> {
            if !progress.has_signature {
                sink.append(&frame::signature(false))?;
            }
            let value = progress.last_checksum as usize;
            sink.append(&Header { tag: Tag::End, value }.to_bytes())?;
            sink.commit()
        }
        if matches!(self.state, State::Closed) {
            return Ok(());
        }
        self.check_open()?;
        match &mut self.unpacked {
            Some(pending) => end(&mut Packer { sink: &mut self.sink, pending }, &self.progress),
            None => end(&mut self.sink, &self.progress),
        }
        .map_err(|cause| self.fail(write_failed(cause)))?;
        self.state = State::Closed;
        Ok(())
    }
}

impl<S: Sink> Drop for Writer<S> {
    #[inline]
    fn drop(&mut self) {
        if self.unpacked.is_some() && matches!(self.state, State::Open) {
            // The graphs so far stay readable, as in a stream that is not compressed.
            let _ = self.flush();
        }
    }
}

/// The error for a graph that is refused, with the path to the field.
#[cold]
fn explain(root: Root) -> Error {
    let checked = encode(&[root], Purpose::Save);
    checked.err().unwrap_or_else(|| {
        error!(Refused, "cannot save this `{}`: part of it is refused", root.layout().ty)
    })
}

/// The thread's workspace, for making roots.
pub(crate) fn context() -> Pooled<WriteContext> {
    Pooled::take(&POOL)
}

/// A stream of one graph, whose roots are distinct. Only in a snapshot may it hold a refusal that counts.
pub(crate) fn encode(roots: &[Root], purpose: Purpose) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    let written = writer.write_graph(roots, Some(purpose)).and_then(|()| writer.close());
    let has_refusal = writer.progress.has_refusal && purpose != Purpose::Snapshot;
    let (bytes_so_far, context) = (&*writer.sink, &mut *writer.context);
    let checked = written.and_then(|()| match has_refusal {
        true => with_graph(bytes_so_far, |graph| refusal::check(context, roots, graph, purpose)),
        false => Ok(()),
    });
    writer.context.end();
    drop(writer);
    checked.map(|()| bytes)
}
