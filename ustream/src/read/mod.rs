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

use crate::error::{error, io};
use crate::format::source::{Buffers, Input, Source};
use crate::spare::{Spare, bring_forward, recycle};
use build::Loader;
use metart::Result;
use session::Session;
use site::Site;
use std::cell::Cell;
use std::io::{BufReader, Read};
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

pub(crate) fn open_file(path: &Path) -> Result<Input<'static>> {
    match std::fs::File::open(path) {
        Ok(file) => Ok(Input::Whole(Box::new(BufReader::with_capacity(1 << 16, file)))),
        Err(cause) => Err(io(format_args!("read {}", path.display()), cause)),
    }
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
    schema_frames: usize,
    /// Changes in sessions that this stream has left.
    earlier_changes: Vec<Change>,
    workspace: Spare<Workspace>,
}

impl Reader<'static> {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        open_file(path.as_ref()).map(Reader::with)
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn with(input: Input<'a>) -> Self {
        let mut workspace = Spare::take(&SPARE);
        workspace.stream += 1;
        Reader {
            source: Source::new(input),
            schema_frames: 0,
            earlier_changes: Vec::new(),
            workspace,
        }
    }

    /// Reads `bytes` in place. They may be several streams, one after another.
    #[inline(always)]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Reader::with(Input::Memory(bytes))
    }

    /// Like [`Reader::from_bytes`], but fails unless they are exactly one graph and an intact end.
    #[inline]
    pub fn of_one(bytes: &'a [u8]) -> Result<Self> {
        let (mut source, mut buffers) = (Source::new(Input::Memory(bytes)), Buffers::default());
        if source.next(&mut buffers)?.is_none() {
            return Err(error!(Index, "the stream holds no graph"));
        }
        if !source.at_end(&mut buffers)? {
            return Err(error!(
                Mismatch,
                "the stream holds more than one graph: read them one by one"
            ));
        }
        Ok(Reader::from_bytes(bytes))
    }

    /// It takes no byte past the stream's end from `source`, and adds no buffer of its own.
    pub fn new(source: impl Read + 'a) -> Self {
        Reader::with(Input::Borrowed(Box::new(source)))
    }

    /// Whether the stream's intact end comes next. A stream that just stops is an error.
    #[inline]
    pub fn at_end(&mut self) -> Result<bool> {
        self.source.at_end(&mut self.workspace.buffers)
    }

    /// The fields that the graphs so far have dropped or defaulted, each once and sorted.
    pub fn changes(&self) -> Vec<Change> {
        let session = self.workspace.sessions.first().filter(|_| self.schema_frames > 0);
        let mut changes =
            session.map_or_else(Vec::new, |session| session.changes(self.workspace.stream));
        changes.extend(self.earlier_changes.iter().cloned());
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
        let frames = self
            .source
            .next(buffers)?
            .ok_or_else(|| error!(Index, "the stream has no more graphs"))?;
        if self.schema_frames > 0
            && (frames.is_first || frames.schema.is_some() || sessions[0].is_stale())
        {
            self.earlier_changes.extend(sessions[0].changes(*stream));
            self.earlier_changes.sort();
            self.earlier_changes.dedup();
        }
        if frames.is_first {
            self.schema_frames = 0;
            // One whose first frame was damaged is of no use to any stream.
            if sessions.first().is_some_and(|session| !session.has_schema()) {
                sessions.remove(0);
            }
            bring_forward(sessions, |session| {
                frames.schema.is_some_and(|frame| session.begins_with(frame))
            });
        }
        if let Some(frame) = frames.schema {
            sessions[0]
                .add(self.schema_frames, frame)
                .map_err(|error| self.source.abandon(error))?;
            self.schema_frames += 1;
        }
        let session = &mut sessions[0];
        if session.is_stale() {
            session.renew();
        }
        let known = session.known(self.schema_frames);
        let mut loader = Loader::new(&frames, &session.schema, &mut session.plans, site, *stream);
        loader.load(known, order, &mut session.root).map_err(|error| self.source.fail(error))
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        let Buffers { graph, schema } = &mut self.workspace.buffers;
        for buffer in [graph, schema].into_iter().filter(|buffer| buffer.len() > 1 << 20) {
            recycle(buffer);
        }
    }
}
