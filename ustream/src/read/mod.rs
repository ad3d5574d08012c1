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
mod session;
mod site;

pub(crate) use build::{Loaded, Order};
pub use plan::Change;

use crate::error::error;
use crate::format::source::{Buffers, Input, Source};
use crate::spare::{Spare, recycle};
use build::Loader;
use metart::Result;
use session::{History, Session};
use site::Site;
use std::cell::Cell;
use std::io::Read;
use std::path::Path;

#[derive(Default)]
struct Workspace {
    /// The first belongs to the open stream.
    sessions: Vec<Session>,
    site: Site,
    buffers: Buffers,
    /// Counts the streams that have used it.
    stream: u64,
}

thread_local! {
    static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// A stream that is being read. After damage, every later call fails too. After any other error,
/// the next graph can be read.
///
/// # Safety
/// A load sets private fields to whatever the stream says, and runs the library's comparators,
/// default constructors and `after_load` methods on the result. Its unsafe methods need the stream
/// to hold objects that the library can work with.
pub struct Reader<'a> {
    source: Source<'a>,
    history: History,
    is_one_graph: bool,
    workspace: Spare<Workspace>,
}

impl Reader<'static> {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Input::open(path.as_ref()).map(Reader::with)
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn with(input: Input<'a>) -> Self {
        let mut workspace = Spare::take(&SPARE);
        workspace.stream += 1;
        Reader {
            source: Source::new(input),
            history: History::default(),
            is_one_graph: false,
            workspace,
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
        let session = self.workspace.sessions.first().filter(|_| self.history.schema_frames > 0);
        let mut changes =
            session.map_or_else(Vec::new, |session| session.changes(self.workspace.stream));
        changes.extend(self.history.earlier_changes.iter().cloned());
        changes.sort();
        changes.dedup();
        changes
    }

    /// [`Reader::load`], where a copy of its code is not worth it.
    #[inline(never)]
    pub(crate) fn load_apart(&mut self, order: Order) -> Result<Loaded> {
        self.load(order)
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, order: Order) -> Result<Loaded> {
        let Workspace { sessions, site, buffers, stream } = &mut *self.workspace;
        let Some(frames) = self.source.next(buffers)? else {
            let which = if self.is_one_graph { "holds no graph" } else { "has no more graphs" };
            return Err(error!(Index, "the stream {which}"));
        };
        if self.is_one_graph && !self.source.at_end()? {
            let cause = "the stream holds more than one graph: read them one by one";
            return Err(self.source.abandon(error!(Mismatch, "{cause}")));
        }
        let is_settled = frames.schema.is_none() && !frames.is_first && !sessions[0].is_stale();
        let is_known = || {
            frames
                .schema
                .zip(sessions.first())
                .is_some_and(|(frame, session)| session.begins_with(frame) && !session.is_stale())
        };
        if frames.is_first && self.history.schema_frames == 0 && is_known() {
            self.history.schema_frames = 1;
        } else if !is_settled {
            self.history
                .follow(sessions, &frames, *stream)
                .map_err(|it| self.source.abandon(it))?;
        }
        let session = &mut sessions[0];
        let known = session.known(self.history.schema_frames);
        let mut loader = Loader::new(&frames, &session.schema, &mut session.plans, site, *stream);
        loader.load(known, order, &mut session.root).map_err(|error| self.source.fail(error))
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        let Buffers { graph, schema } = &mut self.workspace.buffers;
        if graph.len() + schema.len() > 1 << 20 {
            [graph, schema].into_iter().for_each(recycle);
        }
    }
}
