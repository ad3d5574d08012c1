//! Walks a live graph and writes its frame, in three stages.
//!
//! 1. `discover` writes each object that the evidence shows, and gives every pointer an id.
//! 2. `resolve` finds the place of each id that is no such object, or refuses it.
//! 3. This file emits the tables, and ends the frame.
//!
//! Invariant: a [`Root`] is the caller's word for one object, with its containers and smart pointers.
//! Whatever a raw pointer leads to is checked before it is read. Every unsafe function here needs the
//! graph to stay as it is.

mod ahead;
mod discover;
mod links;
mod measure;
mod output;
mod place;
mod resolve;
mod retrace;
mod route;
mod search;
mod values;
mod whole;

pub use output::Outlet;

use super::catalog::Catalog;
use super::survey::{Purpose, Survey};
use crate::error::error;
use crate::format::frame::Header;
use crate::format::{tables, wire};
use crate::spare::{bring_forward, recycle};
use metart::layout::Layout;
use metart::{Error, Ref, Result, Type};
use output::Output;
use retrace::{LiveField, LiveValues};
use search::Search;

/// Writes values. One that `RETRACES` only counts their bytes, and gives no ids.
struct Walker<'a, const RETRACES: bool> {
    out: Output<'a>,
    survey: &'a mut Survey,
    /// A raw pointer has been followed, so the bytes at hand may never have been an object.
    is_checking: bool,
    /// What every pointer at hand claims beside its own claim.
    claim: u16,
    // These serve only when it retraces.
    search: Option<&'a mut Search>,
    values: Option<&'a mut LiveValues>,
    field: Option<LiveField>,
}

impl<'a, const RETRACES: bool> Walker<'a, RETRACES> {
    #[inline(always)]
    fn new(out: Output<'a>, survey: &'a mut Survey) -> Self {
        Walker {
            out,
            survey,
            is_checking: false,
            claim: 0,
            search: None,
            values: None,
            field: None,
        }
    }
}

/// An object that a graph begins with, as its complete class.
#[derive(Clone, Copy)]
pub struct Root {
    address: *mut u8,
    layout: &'static Layout,
}

impl Root {
    pub fn layout(self) -> &'static Layout {
        self.layout
    }

    /// The same for two roots exactly if they are one object.
    pub fn key(self) -> (usize, usize) {
        (self.address.addr(), self.layout.index)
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
    layout: &'static Layout,
    /// It may be a base of another class, or have more bytes than its class says.
    needs_a_look: bool,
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
    /// `object` is live, and nothing changes its graph while the root is in use.
    #[inline(always)]
    pub unsafe fn root(&mut self, object: Ref, purpose: Purpose) -> Result<Root> {
        let (ty, address) = (object.ty(), object.address());
        let last = self.last_root.filter(|it| it.ty == ty && self.stamp == metart::layout::stamp());
        let RootType { layout, needs_a_look, .. } = last.unwrap_or_else(|| self.root_type(ty));
        let root = Root { address, layout };
        if needs_a_look { self.whole_root(root, purpose) } else { Ok(root) }
    }

    #[inline(never)]
    fn root_type(&mut self, ty: Type) -> RootType {
        let stamp = metart::layout::stamp();
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            self.survey.known = Default::default();
        }
        let layout = self.survey.known.layout(ty);
        *self.last_root.insert(RootType {
            ty,
            layout,
            needs_a_look: layout.is_polymorphic() || layout.has_trailing_array(),
        })
    }

    #[inline(never)]
    fn whole_root(&mut self, root: Root, purpose: Purpose) -> Result<Root> {
        let mut whole = root;
        if root.layout.is_polymorphic() {
            // SAFETY: a root is live, which spares asking the kernel about the stack.
            let vtable = unsafe { crate::memory::pointer_at(root.address) }.addr();
            let known = self.survey.known.wholes.get(&(vtable, root.layout.index)).copied();
            match known.map_or_else(|| self.survey.whole(root.address, root.layout), Ok) {
                Ok(found) => {
                    whole = Root {
                        address: root.address.wrapping_sub(found.offset),
                        layout: found.layout,
                    }
                }
                Err(_) if purpose == Purpose::Snapshot => {}
                Err(cause) => {
                    return Err(cannot_save(
                        root,
                        cause.as_deref().unwrap_or(values::NOT_CONSTRUCTED),
                    ));
                }
            }
        }
        let checked = whole.layout.check_owned(&mut self.survey.heap, whole.address.addr(), false);
        self.survey.heap.refresh();
        match checked {
            Err(doubt) if purpose != Purpose::Snapshot => Err(cannot_save(
                whole,
                &super::refusal::doubted(doubt, whole.layout.as_object(), Default::default()),
            )),
            _ => Ok(whole),
        }
    }

    /// Forgets the graph that was last written with a `lenient` purpose.
    pub fn end(&mut self) {
        self.survey.end();
    }

    /// With a `lenient` purpose, refusals are written too, and the graph is kept until [`Workspace::end`].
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
        survey.purpose = lenient.unwrap_or_default();
        let mut walker = Walker::<false>::new(out, survey);
        let written = match walker.lone_root(roots) {
            Some(layout) => walker.finish_lone(layout, catalogs, progress, roots),
            None => walker.linked_graph(catalogs, progress, roots, lenient),
        };
        let written = written.map_err(|failure| walker.give_up(failure));
        if lenient.is_none() {
            walker.survey.end();
        }
        written
    }
}

#[cold]
fn cannot_save(root: Root, cause: &str) -> Error {
    error!(Refused, "cannot save this `{}`, because {cause}", root.layout.ty)
}

impl Walker<'_, false> {
    /// Writes the body of a graph that is nothing but its root, with no care for identity. Returns
    /// the root's layout if it is one.
    #[inline(always)]
    fn lone_root(&mut self, roots: &[Root]) -> Option<&'static Layout> {
        let &[Root { address, layout }] = roots else { return None };
        if layout.closure().has_links || self.survey.purpose == Purpose::Snapshot {
            return None;
        }
        self.out.begin(None);
        // SAFETY: it is a root.
        unsafe { self.run_layout(layout, address, 0) };
        // A refusal or a postponed container needs an id after all.
        (self.survey.targets.count() == 0).then_some(layout)
    }

    #[inline(always)]
    fn finish_lone(
        &mut self,
        layout: &'static Layout,
        catalogs: &mut Vec<Catalog>,
        progress: &mut Progress,
        roots: &[Root],
    ) -> Result<(), Failure> {
        let sent = progress.schema_frames;
        if sent == 0 {
            bring_forward(catalogs, |catalog| catalog.begins_with(&[layout]));
        }
        let (tables, schema) = catalogs[0].describe_one(layout, sent).map_err(Failure::Clean)?;
        self.out.lone_tables(tables);
        self.finish(progress, (roots, false), &[&tables.0[..tables.1]], schema)
    }

    #[inline(never)]
    fn linked_graph(
        &mut self,
        catalogs: &mut Vec<Catalog>,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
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
        let (mut head, mut places) = (std::mem::take(tables), std::mem::take(places));
        let len =
            tables::write_head(&mut head, numbers, targets.count() as usize, &runs.bytes, &places);
        let parts = [&head[..], &places, &len];
        parts.iter().for_each(|part| self.out.bytes(part));
        let finished = self.finish(progress, (roots, true), &parts, schema);
        recycle(&mut head);
        recycle(&mut places);
        (self.survey.tables, self.survey.places) = (head, places);
        finished
    }

    /// Discovers and resolves the graph. Each further round has fewer entries, and two nearly always do.
    fn settle(&mut self, roots: &[Root]) -> Result<()> {
        self.survey.known.doubt_images();
        // SAFETY: they are roots.
        while unsafe {
            self.out.begin(None);
            self.discover(roots);
            !self.survey.resolve(roots)?
        } {}
        if self.survey.targets.count() > wire::MAX_ID
            || self.survey.places.len() > i32::MAX as usize
        {
            return Err(cannot_save(roots[0], "it has more objects than a graph can hold"));
        }
        Ok(())
    }

    /// Ends the frame, whose payload has ended in `tables`. The flag says that the graph has links.
    #[inline(always)]
    fn finish(
        &mut self,
        progress: &mut Progress,
        roots: (&[Root], bool),
        tables: &[&[u8]],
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

    /// Writes the frame that the last walk only measured. Returns its checksum.
    #[inline(never)]
    fn write_again(
        &mut self,
        header: Header,
        (roots, has_links): (&[Root], bool),
        tables: &[&[u8]],
        schema: &[u8],
    ) -> Result<u32> {
        self.out.begin(Some(header));
        // SAFETY: they are roots.
        unsafe {
            if has_links {
                self.discover(roots);
            } else {
                self.run_layout(roots[0].layout, roots[0].address, 0);
            }
        }
        tables.iter().for_each(|part| self.out.bytes(part));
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
