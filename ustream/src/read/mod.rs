//! Reads object graphs from a stream.
//!
//! `schema` keeps the stream's types. `bind` compiles each, with the C++ type that `matching` pairs it
//! with, into a `plan`. `build` runs the plans over a graph's bytes.
//!
//! Invariant: whatever the bytes, a load gives a complete graph or an error, leaks nothing, and leaves
//! its target as it was if it fails.

mod bind;
// Builds objects in raw memory, and frees them after a failure.
#[allow(unsafe_code)]
mod build;
mod convert;
// Runs default constructors, and moves members out of the results.
#[allow(unsafe_code)]
mod defaults;
mod matching;
mod plan;
mod record;
mod schema;

pub(crate) use build::{LoadTarget, Loaded, own_root};
pub use plan::Change;

use crate::error::error;
use crate::format::reader::{Buffers, FrameReader};
use crate::pool::{Pooled, shrink};
use build::LoadState;
use metart::Result;
use schema::SchemaCache;
use std::cell::Cell;
use std::io::Read;
use std::path::Path;

/// The working memory and the caches that a thread keeps from one stream to the next.
#[derive(Default)]
struct ReadContext {
    schemas: SchemaCache,
    state: LoadState,
    buffers: Buffers,
}

/// A stream that is being read. After damage, every later call fails too. After any other error,
/// the next graph can be read.
///
/// # Safety
/// A load sets private fields to whatever the stream says, and runs the library's comparators,
/// default constructors and `after_load` methods on the result. Its unsafe methods need a *trusted*
/// stream: one that holds objects that the library can work with.
pub struct Reader<'a> {
    frames: FrameReader<'a>,
    is_one_graph: bool,
    context: Pooled<ReadContext>,
}

impl Reader<'static> {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Reader::with(FrameReader::open(path.as_ref())?, false))
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn with(frames: FrameReader<'a>, is_one_graph: bool) -> Self {
        thread_local!(static POOL: Cell<Option<Box<ReadContext>>> = const { Cell::new(None) });
        let mut context = Pooled::take(&POOL);
        context.schemas.begin_reader();
        Reader { frames, is_one_graph, context }
    }

    /// Reads `bytes` in place. They may be several streams, one after another.
    #[inline(always)]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Reader::with(FrameReader::from_bytes(bytes), false)
    }

    /// Like [`Reader::from_bytes`], but a read fails unless they are exactly one graph and an intact end.
    #[inline(always)]
    pub fn of_one(bytes: &'a [u8]) -> Self {
        Reader::with(FrameReader::from_bytes(bytes), true)
    }

    /// It takes no byte past the stream's end from `source`, and adds no buffer of its own.
    pub fn new(source: impl Read + 'a) -> Self {
        Reader::with(FrameReader::new(source, true), false)
    }

    /// Whether the stream's intact end comes next. A stream that just stops is an error.
    #[inline]
    pub fn at_end(&mut self) -> Result<bool> {
        self.frames.at_end()
    }

    /// The fields that the graphs so far have dropped or defaulted, each once and sorted.
    pub fn changes(&self) -> Vec<Change> {
        self.context.schemas.changes()
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, target: LoadTarget) -> Result<Loaded> {
        let ReadContext { schemas, state, buffers } = &mut *self.context;
        let Some(frames) = self.frames.next(buffers)? else {
            let which = if self.is_one_graph { "holds no graph" } else { "has no more graphs" };
            return Err(error!(Index, "the stream {which}"));
        };
        if self.is_one_graph && !self.frames.at_end()? {
            let cause = "the stream holds more than one graph: read them one by one";
            return Err(self.frames.fail(error!(Mismatch, "{cause}")));
        }
        let types = schemas.types_for(&frames).map_err(|error| self.frames.fail(error))?;
        build::load(&frames, types, state, target)
            .map_err(|error| self.frames.fail_if_damaged(error))
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        shrink(&mut self.context.buffers.graph);
        shrink(&mut self.context.buffers.schema);
    }
}
