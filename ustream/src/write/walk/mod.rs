//! Walks a live graph, in as many passes as it takes, and writes its frame.
//!
//! Invariant: a [`Root`] is the proof that a graph can be read. Every unsafe function here needs
//! the graph of the roots at hand to be live and to stay as it is.

mod ahead;
mod links;
mod locate;
mod output;
mod pass;
mod probe;
mod route;
mod search;
mod values;
mod whole;

pub use output::Outlet;
pub use probe::Probe;

use super::catalog::Catalog;
use super::survey::{Purpose, Survey};
use crate::error::error;
use crate::format::frame::Header;
use crate::format::{tables, wire};
use crate::shape::Shape;
use crate::spare::{bring_forward, recycle};
use metart::{Error, Ref, Result, Type};
use output::Output;
use pass::Walker;

/// After this many passes, guesses give way to hints alone.
const GUESSING_PASSES: usize = 3;
/// A graph settles in five passes at most, unless it changes meanwhile.
const MAX_PASSES: usize = 16;

/// An object that a graph begins with, as its complete class.
#[derive(Clone, Copy)]
pub struct Root {
    address: *mut u8,
    shape: &'static Shape,
}

impl Root {
    pub fn shape(self) -> &'static Shape {
        self.shape
    }

    /// The same for two roots exactly if they are one object.
    pub fn key(self) -> (usize, usize) {
        (self.address.addr(), self.shape.index)
    }
}

/// What a thread keeps from one graph to the next.
#[derive(Default)]
pub struct Workspace {
    stamp: usize,
    last_root: Option<RootType>,
    survey: Survey,
    /// The first belongs to the open stream.
    catalogs: Vec<Catalog>,
    buffer: Vec<u8>,
}

/// What is known of a root from its static type.
#[derive(Clone, Copy)]
struct RootType {
    ty: Type,
    shape: &'static Shape,
    is_polymorphic: bool,
}

/// How far a stream has got.
#[derive(Default)]
pub struct Progress {
    pub has_signature: bool,
    pub last_checksum: u32,
    /// A graph was written with what it refuses.
    pub has_refusal: bool,
    schema_frames: usize,
}

/// Why a graph was not written.
pub enum Failure {
    /// The graph's own bytes tell where and why.
    Refused,
    /// The sink is as it was.
    Clean(Error),
    /// Part of the graph may have reached the sink.
    Broken(Error),
}

impl Workspace {
    /// # Safety
    /// While the root is in use, every pointer in its graph is null or valid, and nothing changes
    /// the graph. For a snapshot, a pointer may also be one that [`Probe`] rejects.
    #[inline(always)]
    pub unsafe fn root(&mut self, object: Ref, purpose: Purpose) -> Result<Root> {
        let (ty, address) = (object.ty(), object.address());
        let last = self.last_root.filter(|it| it.ty == ty && self.stamp == crate::shape::stamp());
        let RootType { shape, is_polymorphic, .. } = last.unwrap_or_else(|| self.root_type(ty));
        let root = Root { address, shape };
        if is_polymorphic { self.whole_root(root, purpose) } else { Ok(root) }
    }

    #[inline(never)]
    fn root_type(&mut self, ty: Type) -> RootType {
        let stamp = crate::shape::stamp();
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            self.survey.known = Default::default();
        }
        let shape = self.survey.known.shape(ty);
        *self.last_root.insert(RootType { ty, shape, is_polymorphic: shape.is_polymorphic() })
    }

    #[inline(never)]
    fn whole_root(&mut self, root: Root, purpose: Purpose) -> Result<Root> {
        let Root { address, shape } = root;
        // SAFETY: the object is live and polymorphic.
        match unsafe { self.survey.known.whole(address, shape.aim()) } {
            Ok(whole) => {
                Ok(Root { address: address.wrapping_sub(whole.offset), shape: whole.shape })
            }
            Err(_) if purpose == Purpose::Snapshot => Ok(root),
            Err(refusal) => Err(cannot_save(root, &refusal.cause)),
        }
    }

    /// With a `lenient` purpose, refusals are written too.
    #[inline(always)]
    pub fn graph(
        &mut self,
        outlet: Outlet,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
        let Workspace { survey, catalogs, buffer, .. } = self;
        let outlet = outlet.shortened();
        let out = Output::new(outlet, buffer, progress.last_checksum, !progress.has_signature);
        let mut walker =
            Walker { out, survey, is_tracking: false, is_watching: false, probe: None };
        let written = match walker.lone_root(roots) {
            Some(shape) => walker.finish_lone(shape, catalogs, progress, roots),
            None => walker.linked_graph(catalogs, progress, roots, lenient),
        };
        let written = written.map_err(|failure| walker.give_up(failure));
        walker.survey.end();
        written
    }
}

#[cold]
fn cannot_save(root: Root, cause: &str) -> Error {
    error!(Refused, "cannot save this `{}`, because {cause}", root.shape.ty)
}

impl Walker<'_> {
    /// Writes the body of a graph that is nothing but its root, with no care for identity. Returns
    /// the root's shape if it is one.
    #[inline(always)]
    fn lone_root(&mut self, roots: &[Root]) -> Option<&'static Shape> {
        let &[Root { address, shape }] = roots else { return None };
        if shape.closure().has_links {
            return None;
        }
        self.out.begin(None);
        // SAFETY: it is a root.
        unsafe { self.run_shape(shape, address, 0) };
        // A refusal or a postponed container needs an id after all.
        (self.survey.targets.count() == 0).then_some(shape)
    }

    #[inline(always)]
    fn finish_lone(
        &mut self,
        shape: &'static Shape,
        catalogs: &mut Vec<Catalog>,
        progress: &mut Progress,
        roots: &[Root],
    ) -> Result<(), Failure> {
        let sent = progress.schema_frames;
        if sent == 0 {
            bring_forward(catalogs, |catalog| catalog.begins_with(&[shape]));
        }
        let (tables, schema) = catalogs[0].describe_one(shape, sent).map_err(Failure::Clean)?;
        self.out.lone_tables(tables);
        self.finish(progress, roots, &tables.0[..tables.1], schema)
    }

    #[inline(never)]
    fn linked_graph(
        &mut self,
        catalogs: &mut Vec<Catalog>,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
        self.survey.purpose = lenient.unwrap_or_default();
        self.settle(roots).map_err(Failure::Clean)?;
        if self.survey.has_refusal && lenient.is_none() {
            return Err(Failure::Refused);
        }
        progress.has_refusal |= self.survey.has_refusal;
        let Survey { types, numbers, targets, runs, places, tables, .. } = &mut *self.survey;
        let sent = progress.schema_frames;
        if sent == 0 {
            bring_forward(catalogs, |catalog| catalog.begins_with(types));
        }
        let schema = catalogs[0].describe(types, sent, numbers).map_err(Failure::Clean)?;
        let mut tables = std::mem::take(tables);
        tables::write(&mut tables, numbers, targets.count() as usize, &runs.bytes, places);
        self.out.bytes(&tables);
        let finished = self.finish(progress, roots, &tables, schema);
        recycle(&mut tables);
        self.survey.tables = tables;
        finished
    }

    /// Makes passes until one is right.
    fn settle(&mut self, roots: &[Root]) -> Result<()> {
        let mut passes = 0;
        // SAFETY: they are roots.
        while unsafe {
            self.out.begin(None);
            self.pass(roots);
            !self.survey.locate()?
        } {
            passes += usize::from(!self.survey.is_stale);
            self.survey.is_cautious = passes >= GUESSING_PASSES;
            if passes == MAX_PASSES {
                let cause = "its objects overlap in ways that their types do not explain";
                return Err(cannot_save(roots[0], cause));
            }
        }
        if self.survey.targets.count() > wire::MAX_ID
            || self.survey.places.len() > i32::MAX as usize
        {
            return Err(cannot_save(roots[0], "it has more objects than a graph can hold"));
        }
        Ok(())
    }

    /// Ends the frame, whose payload has ended in `tables`.
    #[inline(always)]
    fn finish(
        &mut self,
        progress: &mut Progress,
        roots: &[Root],
        tables: &[u8],
        schema: &[u8],
    ) -> Result<(), Failure> {
        let header = self.out.header(schema);
        progress.last_checksum = match self.out.finish(header, schema).map_err(Failure::Broken)? {
            Some(checksum) => checksum,
            None => self.write_again(header, roots, tables, schema).map_err(Failure::Broken)?,
        };
        progress.schema_frames += usize::from(!schema.is_empty());
        progress.has_signature = true;
        Ok(())
    }

    /// Writes the frame that the last pass only measured. Returns its checksum.
    #[inline(never)]
    fn write_again(
        &mut self,
        header: Header,
        roots: &[Root],
        tables: &[u8],
        schema: &[u8],
    ) -> Result<u32> {
        self.out.begin(Some(header));
        // SAFETY: they are roots.
        unsafe {
            if self.is_tracking {
                self.pass(roots);
            } else {
                self.run_shape(roots[0].shape, roots[0].address, 0);
            }
        }
        self.out.bytes(tables);
        let changed = || error!(Io, "the graph changed while it was being written");
        if self.out.header(schema) != header {
            return Err(changed());
        }
        self.out.finish(header, schema)?.ok_or_else(changed)
    }

    #[cold]
    fn give_up(&mut self, failure: Failure) -> Failure {
        self.out.take_back();
        self.out.take_failure().map_or(failure, Failure::Broken)
    }
}
