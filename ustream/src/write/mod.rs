//! Writes object graphs to a stream.
//!
//! Invariant: a graph reaches the stream whole, or not at all.

mod ahead;
mod catalog;
mod coverage;
mod known;
mod locate;
mod output;
mod pass;
mod plan;
mod probe;
mod sink;
mod survey;
mod targets;
mod values;

pub(crate) use pass::Root;
pub(crate) use plan::Plan;
pub(crate) use probe::Probe;
pub use sink::{File, Io, Sink};
pub(crate) use survey::Purpose;

use crate::error::{error, io};
use crate::format::frame::{self, Header, Tag};
use crate::format::{tables, wire};
use crate::inspect::{Verb, check_refusals, with_graph};
use crate::shape::Shape;
use crate::spare::{Spare, bring_forward, recycle};
use catalog::Catalog;
use metart::{Error, Ref, Result};
use output::Output;
use pass::Walker;
use sink::Packer;
use std::cell::Cell;
use std::path::Path;
use survey::Survey;

/// After this many passes, guesses give way to hints alone.
const GUESSING_PASSES: usize = 3;
/// A graph settles in five passes at most, unless it changes meanwhile.
const MAX_PASSES: usize = 16;

#[derive(Default)]
struct Workspace {
    stamp: usize,
    survey: Survey,
    /// The first belongs to the open stream.
    catalogs: Vec<Catalog>,
    buffer: Vec<u8>,
    tables: Vec<u8>,
    /// The type of the graph that `tables` are of, if that has nothing but its root.
    lone_type: Option<usize>,
    numbers: Vec<usize>,
    last_root: Option<RootType>,
    /// Whether the last graph had a refusal.
    had_refusal: bool,
}

/// What is known of a root from its static type.
#[derive(Clone, Copy)]
struct RootType {
    ty: metart::Type,
    shape: &'static Shape,
    is_polymorphic: bool,
}

thread_local! {
    static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// How far a stream has got.
#[derive(Default)]
struct Progress {
    has_signature: bool,
    schema_frames: usize,
    last_checksum: u32,
}

/// Why a graph was not written.
enum Failure {
    /// The graph's own bytes tell where and why.
    Refused,
    /// The sink is as it was.
    Clean(Error),
    /// Part of the graph may have reached the sink.
    Broken(Error),
}

fn write_failed(cause: std::io::Error) -> Error {
    io("write the stream", cause)
}

/// A stream that is being written. One that is dropped before [`Writer::close`] reads as cut short,
/// and a file then keeps its earlier contents.
pub struct Writer<S: Sink> {
    sink: S,
    /// The bytes of a compressed stream that do not fill a block yet.
    unpacked: Option<Vec<u8>>,
    progress: Progress,
    /// Why nothing more can be written.
    failure: Option<Error>,
    is_closed: bool,
    workspace: Spare<Workspace>,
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
        let workspace = Spare::take(&SPARE);
        Writer {
            sink,
            unpacked: None,
            progress: Progress::default(),
            failure: None,
            is_closed: false,
            workspace,
        }
    }

    /// Like [`Writer::new`], for a stream that is compressed with LZ4.
    pub fn compressed(sink: S) -> Self {
        let mut writer = Writer::new(sink);
        writer.failure = writer.sink.append(&frame::signature(true)).err().map(write_failed);
        (writer.unpacked, writer.progress.has_signature) = (Some(Vec::new()), true);
        writer
    }

    /// Runs `action` on the sink, or on what compresses for it.
    #[inline(always)]
    fn with_sink<T>(
        &mut self,
        action: impl FnOnce(&mut dyn Sink, &mut Progress, &mut Workspace) -> T,
    ) -> Result<T> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if self.is_closed {
            return Err(error!(Io, "the stream is closed"));
        }
        let (progress, workspace) = (&mut self.progress, &mut *self.workspace);
        let mut packer;
        let sink: &mut dyn Sink = match &mut self.unpacked {
            None => &mut self.sink,
            Some(pending) => {
                packer = Packer { sink: &mut self.sink, pending };
                &mut packer
            }
        };
        Ok(action(sink, progress, workspace))
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.failure.insert(error).clone()
    }

    /// Writes `root` and all that it leads to, as one graph. After a refusal the stream goes on.
    ///
    /// # Safety
    /// Every pointer in the graph is null or valid, and nothing changes the graph meanwhile.
    #[inline(always)]
    pub unsafe fn write(&mut self, root: Ref) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            let root = self.workspace.root(root, Purpose::Save)?;
            match self.with_sink(|sink, progress, workspace| {
                workspace.graph(sink, progress, &[root], None)
            })? {
                Ok(()) => Ok(()),
                Err(Failure::Refused) => Err(explain(root)),
                Err(Failure::Clean(error)) => Err(error),
                Err(Failure::Broken(error)) => Err(self.fail(error)),
            }
        }
    }

    /// Passes every graph so far on to the sink's reader.
    pub fn flush(&mut self) -> Result<()> {
        self.with_sink(|sink, _, _| sink.flush())?.map_err(|cause| self.fail(write_failed(cause)))
    }

    /// Ends the stream, and reports any failure to write it. Closing it again does nothing.
    #[inline]
    pub fn close(&mut self) -> Result<()> {
        if self.is_closed {
            return Ok(());
        }
        let ended = self.with_sink(|sink, progress, _| {
            if !progress.has_signature {
                sink.append(&frame::signature(false))?;
            }
            sink.append(
                &Header { tag: Tag::End, value: progress.last_checksum as usize }.to_bytes(),
            )?;
            sink.commit()
        })?;
        ended.map(|()| self.is_closed = true).map_err(|cause| self.fail(write_failed(cause)))
    }
}

impl<S: Sink> Drop for Writer<S> {
    #[inline]
    fn drop(&mut self) {
        if self.unpacked.is_some() && !self.is_closed {
            // The graphs so far stay readable, as in a stream that is not compressed.
            let _ = self.flush();
        }
    }
}

/// The error for a graph that is refused, with the path to the field.
#[cold]
unsafe fn explain(root: Root) -> Error {
    // SAFETY: passed on from the caller.
    let encoded = unsafe { encode(&[root], Purpose::Save) };
    let checked =
        encoded.and_then(|(bytes, _)| with_graph(&bytes, |it| check_refusals(it, Verb::Save)));
    checked.err().unwrap_or_else(|| {
        error!(Refused, "cannot save this `{}`: part of it is refused", root.shape.ty)
    })
}

/// An object as the root of a graph.
///
/// # Safety
/// As for [`Writer::write`].
pub(crate) unsafe fn root(object: Ref, purpose: Purpose) -> Result<Root> {
    // SAFETY: passed on from the caller.
    unsafe { Spare::take(&SPARE).root(object, purpose) }
}

/// A stream of one graph, in which whatever is refused has a place that says so, and whether
/// anything is.
///
/// # Safety
/// As for [`Writer::write`], and the roots are distinct.
pub(crate) unsafe fn encode(roots: &[Root], purpose: Purpose) -> Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    // SAFETY: passed on from the caller.
    let written = writer.with_sink(|sink, progress, workspace| unsafe {
        workspace.graph(sink, progress, roots, Some(purpose))
    })?;
    if let Err(Failure::Clean(error) | Failure::Broken(error)) = written {
        return Err(error);
    }
    let has_refusal = writer.workspace.had_refusal;
    writer.close()?;
    drop(writer);
    Ok((bytes, has_refusal))
}

impl Workspace {
    #[inline(always)]
    unsafe fn root(&mut self, object: Ref, purpose: Purpose) -> Result<Root> {
        let (ty, address) = (object.ty(), object.address());
        let last = self.last_root.filter(|it| it.ty == ty && self.stamp == crate::shape::stamp());
        let RootType { shape, is_polymorphic, .. } = last.unwrap_or_else(|| self.root_type(ty));
        if !is_polymorphic {
            return Ok(Root { address, shape });
        }
        // SAFETY: the object is live and polymorphic.
        match unsafe { self.survey.known.whole(address, shape.aim()) } {
            Ok(whole) => {
                Ok(Root { address: address.wrapping_sub(whole.offset), shape: whole.shape })
            }
            Err(_) if purpose == Purpose::Snapshot => Ok(Root { address, shape }),
            Err(refusal) => {
                Err(error!(Refused, "cannot save this `{ty}`, because {}", refusal.cause))
            }
        }
    }

    #[inline(never)]
    fn root_type(&mut self, ty: metart::Type) -> RootType {
        let stamp = crate::shape::stamp();
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            self.survey.known = Default::default();
        }
        let shape = self.survey.known.shape(ty);
        *self.last_root.insert(RootType { ty, shape, is_polymorphic: shape.is_polymorphic() })
    }

    /// With a `lenient` purpose, refusals are written too.
    #[inline(always)]
    unsafe fn graph(
        &mut self,
        sink: &mut dyn Sink,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
        let Workspace { survey, catalogs, buffer, tables, lone_type, numbers, .. } = self;
        survey.purpose = lenient.unwrap_or_default();
        let out = Output::new(sink, buffer, progress.last_checksum, !progress.has_signature);
        let mut walker = Walker { out, survey, is_tracking: false, probe: None };
        let sent = progress.schema_frames;
        let mut write = || {
            // SAFETY: the caller vouches for the graph.
            let schema = if let Some(shape) = unsafe { walker.lone_root(roots) } {
                if sent == 0 {
                    bring_forward(catalogs, |catalog| catalog.begins_with(&[shape]));
                }
                let (number, schema) =
                    catalogs[0].describe_one(shape, sent).map_err(Failure::Clean)?;
                if lone_type.replace(number) != Some(number) {
                    tables::write(tables, &[number], 1, &[], &[]);
                }
                schema
            } else {
                // SAFETY: as above.
                unsafe { walker.settle(roots, lenient.is_some()) }?;
                let Survey { types, targets, runs, places, .. } = &*walker.survey;
                if sent == 0 {
                    bring_forward(catalogs, |catalog| catalog.begins_with(types));
                }
                let schema = catalogs[0].describe(types, sent, numbers).map_err(Failure::Clean)?;
                *lone_type = None;
                tables::write(tables, numbers, targets.count() as usize, &runs.bytes, places);
                schema
            };
            self.had_refusal = walker.survey.has_refusal;
            // SAFETY: as above.
            progress.last_checksum = unsafe { walker.finish(roots, tables, schema) }?;
            progress.schema_frames += usize::from(!schema.is_empty());
            progress.has_signature = true;
            Ok(())
        };
        let mut written = write();
        if written.is_err() {
            walker.out.take_back();
            if let Some(cause) = walker.out.take_failure() {
                written = Err(Failure::Broken(write_failed(cause)));
            }
        }
        survey.end();
        if lone_type.is_none() {
            recycle(tables);
        }
        written
    }
}

impl Walker<'_> {
    /// Writes the body of a graph that is nothing but its root, with no care for identity. Returns
    /// the root's shape if it is one.
    #[inline(always)]
    unsafe fn lone_root(&mut self, roots: &[Root]) -> Option<&'static Shape> {
        let &[Root { address, shape }] = roots else { return None };
        if shape.closure().has_links {
            return None;
        }
        self.out.begin(None);
        // SAFETY: the caller vouches for the root.
        unsafe { self.run_shape(shape, address, 0) };
        // A refusal or a postponed container needs an id after all.
        (self.survey.targets.count() == 0).then_some(shape)
    }

    /// Makes passes until one is right.
    #[inline(never)]
    unsafe fn settle(&mut self, roots: &[Root], is_lenient: bool) -> Result<(), Failure> {
        let cannot = |cause| {
            Failure::Clean(error!(
                Refused,
                "cannot save this `{}`, because {cause}", roots[0].shape.ty
            ))
        };
        let mut passes = 0;
        // SAFETY: the caller vouches for the graph.
        while unsafe {
            self.out.begin(None);
            self.pass(roots);
            !self.survey.locate().map_err(Failure::Clean)?
        } {
            passes += usize::from(!self.survey.is_stale);
            self.survey.is_cautious = passes >= GUESSING_PASSES;
            if passes == MAX_PASSES {
                return Err(cannot("its objects overlap in ways that their types do not explain"));
            }
        }
        if self.survey.targets.count() > wire::MAX_ID
            || self.survey.places.len() > i32::MAX as usize
        {
            return Err(cannot("it has more objects than a graph can hold"));
        }
        if self.survey.has_refusal && !is_lenient { Err(Failure::Refused) } else { Ok(()) }
    }

    /// Ends the frame, with one more pass if the last only measured it. Returns its checksum.
    #[inline(always)]
    unsafe fn finish(
        &mut self,
        roots: &[Root],
        tables: &[u8],
        schema: &[u8],
    ) -> Result<u32, Failure> {
        let tag = if schema.is_empty() { Tag::Graph } else { Tag::GraphWithSchema };
        let header = Header { tag, value: self.out.position() + tables.len() };
        loop {
            self.out.bytes(tables);
            if self.out.position() != header.value {
                return Err(Failure::Broken(error!(
                    Io,
                    "the graph changed while it was being written"
                )));
            }
            if let Some(checksum) =
                self.out.finish(header, schema).map_err(|it| Failure::Broken(write_failed(it)))?
            {
                return Ok(checksum);
            }
            self.out.begin(Some(header));
            // SAFETY: the caller vouches for the graph.
            unsafe {
                if self.is_tracking {
                    self.pass(roots)
                } else {
                    self.run_shape(roots[0].shape, roots[0].address, 0)
                }
            }
        }
    }
}
