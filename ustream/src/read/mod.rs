//! Reads object graphs from a stream.
//!
//! Invariant: whatever the bytes, a load gives a whole graph or an error, leaks nothing, and leaves
//! its target as it was if it fails.

mod bind;
// Builds objects in raw memory, and frees them after a failure.
#[allow(unsafe_code)]
mod build;
mod convert;
mod plan;
mod record;
mod schema;
mod state;

pub(crate) use build::{LoadTarget, Loaded};
pub use plan::Change;

use crate::error::error;
use crate::format::reader::{Buffers, FrameReader, Input};
use crate::pool::{Pooled, recycle};
use build::Loader;
use metart::Result;
use schema::{History, LoadedSchema};
use state::LoadState;
use std::cell::Cell;
use std::io::Read;
use std::path::Path;

#[derive(Default)]
struct ReadContext {
    /// The first belongs to the open stream.
    schemas: Vec<LoadedSchema>,
    state: LoadState,
    buffers: Buffers,
    /// Counts the streams that have used it.
    stream: u64,
}

thread_local! {
    static POOL: Cell<Option<Box<ReadContext>>> = const { Cell::new(None) };
}

/// A stream that is being read. After damage, every later call fails too. After any other error,
/// the next graph can be read.
///
/// # Safety
/// A load sets private fields to whatever the stream says, and runs the library's comparators,
/// default constructors and `after_load` methods on the result. Its unsafe methods need the stream
/// to hold objects that the library can work with.
pub struct Reader<'a> {
    source: FrameReader<'a>,
    history: History,
    is_one_graph: bool,
    context: Pooled<ReadContext>,
}

impl Reader<'static> {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Input::open(path.as_ref()).map(Reader::with)
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn with(input: Input<'a>) -> Self {
        let mut context = Pooled::take(&POOL);
        context.stream += 1;
        Reader {
            source: FrameReader::new(input),
            history: History::default(),
            is_one_graph: false,
            context,
        }
    }

    /// Reads `bytes` in place. They may be several streams, one after another.
    #[inline(always)]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Reader::with(Input::Memory(bytes))
    }

    /// Like [`Reader::from_bytes`], but a read fails unless they are exactly one graph and an intact
    /// end.
    #[inline(always)]
    pub fn of_one(bytes: &'a [u8]) -> Self {
        let mut reader = Reader::from_bytes(bytes);
        reader.is_one_graph = true;
        reader
    }

    /// It takes no byte past the stream's end from `source`, and adds no buffer of its own.
    pub fn new(source: impl Read + 'a) -> Self {
        Reader::with(Input::Borrowed(Box::new(source)))
    }

    /// Whether the stream's intact end comes next. A stream that just stops is an error.
    #[inline]
    pub fn at_end(&mut self) -> Result<bool> {
        self.source.at_end()
    }

    /// The fields that the graphs so far have dropped or defaulted, each once and sorted.
    pub fn changes(&self) -> Vec<Change> {
        let session = self.context.schemas.first().filter(|_| self.history.schema_frames > 0);
        let mut changes =
            session.map_or_else(Vec::new, |session| session.changes(self.context.stream));
        changes.extend(self.history.earlier_changes.iter().cloned());
        changes.sort();
        changes.dedup();
        changes
    }

    /// [`Reader::load`], where a copy of its code is not worth it.
    #[inline(never)]
    pub(crate) fn load_apart(&mut self, target: LoadTarget) -> Result<Loaded> {
        self.load(target)
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, target: LoadTarget) -> Result<Loaded> {
        let ReadContext { schemas, state, buffers, stream } = &mut *self.context;
        let Some(frames) = self.source.next(buffers)? else {
            let which = if self.is_one_graph { "holds no graph" } else { "has no more graphs" };
            return Err(error!(Index, "the stream {which}"));
        };
        if self.is_one_graph && !self.source.at_end()? {
            let cause = "the stream holds more than one graph: read them one by one";
            return Err(self.source.abandon(error!(Mismatch, "{cause}")));
        }
        let is_settled = frames.schema.is_none() && !frames.is_first && !schemas[0].is_stale();
        let is_known = || {
            frames
                .schema
                .zip(schemas.first())
                .is_some_and(|(frame, session)| session.begins_with(frame) && !session.is_stale())
        };
        if frames.is_first && self.history.schema_frames == 0 && is_known() {
            self.history.schema_frames = 1;
        } else if !is_settled {
            self.history.follow(schemas, &frames, *stream).map_err(|it| self.source.abandon(it))?;
        }
        let session = &mut schemas[0];
        let known = session.known(self.history.schema_frames);
        let mut loader = Loader::new(&frames, &session.schema, &mut session.plans, state, *stream);
        loader.load(known, target, &mut session.root).map_err(|error| self.source.fail(error))
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        let Buffers { graph, schema } = &mut self.context.buffers;
        if graph.len() + schema.len() > 1 << 20 {
            [graph, schema].into_iter().for_each(recycle);
        }
    }
}
