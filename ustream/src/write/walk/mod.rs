//! Encodes one live graph as a frame, in three stages.
//!
//! 1. `discover` writes the value of each separate object, and gives every pointer an id.
//! 2. `resolve` finds where in the graph each other target lies, or refuses it.
//! 3. [`end_frame`] appends the tables, and ends the frame.
//!
//! Invariant: every target that is marked `WRITTEN` can be read until the graph is forgotten. It is a
//! [`Root`], whose maker guarantees that, or `examine` has checked its memory. Only this module sets
//! that flag, so a function here that takes ids is safe, and one that takes a raw address is not.

mod adapted;
mod discover;
mod encoder;
mod examine;
mod measure;
mod member_path;
mod output;
mod pointers;
mod region;
mod resolve;
mod root;
mod search;
mod values;

pub use measure::RefusedGraph;
pub use root::Root;

use super::schema::SchemaWriter;
use super::sink::Sink;
use super::state::{Purpose, SaveState};
use crate::format::{tables::ROOT, wire};
use crate::pool::{Pooled, move_to_front};
use encoder::Encoder;
use metart::layout::Layout;
use metart::{Error, Result};
use output::Output;
use std::cell::Cell;

/// The working memory and the caches that a thread keeps from one stream to the next.
#[derive(Default)]
pub struct WriteContext {
    state: SaveState,
    /// The first belongs to the open stream.
    schemas: Vec<SchemaWriter>,
    buffer: Vec<u8>,
}

/// What one graph of a stream leaves for the next.
#[derive(Default)]
pub struct StreamState {
    pub has_signature: bool,
    pub last_checksum: u32,
    /// Part of a graph may have reached the sink, so nothing more can be written.
    pub failure: Option<Error>,
    schema_frames: usize,
}

impl WriteContext {
    #[inline(always)]
    pub fn of_thread() -> Pooled<WriteContext> {
        thread_local!(static POOL: Cell<Option<Box<WriteContext>>> = const { Cell::new(None) });
        Pooled::take(&POOL)
    }

    /// # Safety
    /// `object` is live and valid, and nothing changes its graph while the root is in use.
    #[inline(always)]
    pub unsafe fn root(&mut self, object: metart::Ref, purpose: Purpose) -> Result<Root> {
        // SAFETY: `object` is live and valid, and its graph stays unchanged, as `Root::new` needs.
        unsafe { Root::new(object, purpose, &mut self.state) }
    }

    /// Appends a graph to a stream. Returns false, with the sink as it was, if a value is refused.
    #[inline(always)]
    pub fn save(
        &mut self,
        sink: &mut dyn Sink,
        stream: &mut StreamState,
        root: Root,
    ) -> Result<bool> {
        self.state.purpose = Purpose::Save;
        let is_written = self.write(sink, stream, &[root], false);
        self.state.end();
        is_written
    }

    /// Encodes a graph with its refused values in it, as a stream with no end. Then calls `inspect`,
    /// which may measure the live graph, with those bytes if anything was refused.
    pub fn encode(
        &mut self,
        roots: &[Root],
        purpose: Purpose,
        inspect: impl FnOnce(&[u8], RefusedGraph) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.state.purpose = purpose;
        let mut done =
            self.write(&mut &mut bytes, &mut StreamState::default(), roots, true).map(drop);
        if done.is_ok() && self.state.has_refusal {
            done = inspect(&bytes, RefusedGraph(&mut self.state));
        }
        self.state.end();
        done.map(|()| bytes)
    }

    #[inline(always)]
    fn write(
        &mut self,
        sink: &mut dyn Sink,
        stream: &mut StreamState,
        roots: &[Root],
        allows_refusals: bool,
    ) -> Result<bool> {
        let out = Output::new(sink, &mut self.buffer, stream.last_checksum, !stream.has_signature);
        let mut encoder = Encoder::new(out, &mut self.state);
        let is_written =
            write_frame(&mut encoder, &mut self.schemas, stream, roots, allows_refusals);
        if !matches!(is_written, Ok(true)) {
            encoder.out.roll_back();
            stream.failure = encoder.out.failure.take();
            stream.failure.clone().map_or(Ok(()), Err)?;
        }
        is_written
    }
}

/// Returns false if a value is refused and that is not allowed.
#[inline(always)]
fn write_frame(
    encoder: &mut Encoder<false>,
    schemas: &mut Vec<SchemaWriter>,
    stream: &mut StreamState,
    roots: &[Root],
    allows_refusals: bool,
) -> Result<bool> {
    let mut is_root_only = encoder.state.purpose != Purpose::Snapshot
        && matches!(roots, [root] if !root.layout().reachable().has_pointers);
    // A large frame for a sink that cannot take bytes back is encoded twice: to measure it, and to send it.
    loop {
        is_root_only = is_root_only && encoder.write_root_only(roots[0]);
        let is_complete = if is_root_only {
            end_frame(&mut encoder.out, schemas, stream, &[roots[0].layout()], None)?
        } else {
            discover_and_resolve(encoder, roots)?;
            let Encoder { out, state, .. } = encoder;
            if state.has_refusal && !allows_refusals {
                return Ok(false);
            }
            end_frame(out, schemas, stream, &state.types, Some(state))?
        };
        if is_complete {
            return Ok(true);
        }
    }
}

/// Stage 3: appends the tables and the new types. Returns false if the frame was only measured.
#[inline(always)]
fn end_frame(
    out: &mut Output,
    schemas: &mut Vec<SchemaWriter>,
    stream: &mut StreamState,
    types: &[&'static Layout],
    state: Option<&SaveState>,
) -> Result<bool> {
    let (sent, start) = (stream.schema_frames, out.position());
    if sent == 0 {
        move_to_front(schemas, |schema| schema.begins_with(types));
    }
    let schema = &mut schemas[0];
    let has_new_types = schema.describe(types, sent)?;
    out.varint(types.len());
    for layout in types {
        out.varint(schema.number(layout));
    }
    if let Some(state) = state.filter(|it| it.targets.count() > ROOT) {
        out.varint(state.targets.count() as usize);
        out.varint(state.runs.bytes.len());
        out.bytes(&state.runs.bytes);
        out.bytes(&state.locations);
    }
    out.array(((out.position() - start) as u32).to_le_bytes());
    let Some(checksum) = out.finish(if has_new_types { schema.frame(sent) } else { &[] })? else {
        return Ok(false);
    };
    (stream.has_signature, stream.last_checksum) = (true, checksum);
    stream.schema_frames += usize::from(has_new_types);
    Ok(true)
}

/// Repeats the first two stages until no entry is retracted. Each round has fewer entries than the
/// last, and two rounds nearly always do.
#[inline(never)]
fn discover_and_resolve(encoder: &mut Encoder<false>, roots: &[Root]) -> Result<()> {
    encoder.state.segments.invalidate();
    encoder.discover(roots);
    while !encoder.state.resolve(roots)? {
        encoder.discover(roots);
    }
    let state = &encoder.state;
    if state.targets.count() > wire::MAX_ID || state.locations.len() > i32::MAX as usize {
        return Err(roots[0].refusal("it has more objects than a graph can hold"));
    }
    Ok(())
}
