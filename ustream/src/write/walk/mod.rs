//! Walks a live graph and writes its frame, in three stages.
//!
//! 1. `discover` writes each object that the evidence shows, and gives every pointer an id.
//! 2. `resolve` finds the place of each id that is no such object, or refuses it.
//! 3. This file emits the tables, and ends the frame.
//!
//! Invariant: a [`Root`] is the caller's word for one object, with its containers and smart pointers.
//! Whatever a raw pointer leads to is checked before it is read. Every unsafe function here needs the
//! graph to stay as it is.

mod discover;
mod dynamic_type;
mod measure;
mod member_path;
mod output;
mod pointers;
mod prefetch;
mod region;
mod rescan;
mod resolve;
mod search;
mod values;

pub use output::Destination;

use super::schema::SchemaWriter;
use super::state::{Purpose, SaveState};
use crate::error::error;
use crate::format::frame::Header;
use crate::format::{tables, wire};
use crate::pool::{move_to_front, recycle};
use metart::layout::Layout;
use metart::{Error, Ref, Result, Type};
use output::Output;
use rescan::{LiveField, LiveValues};
use search::Search;

/// Writes values. One that `RESCAN` only counts their bytes, and gives no ids.
struct Walker<'a, const RESCAN: bool> {
    out: Output<'a>,
    state: &'a mut SaveState,
    /// A raw pointer has been followed, so the bytes at hand may never have been an object.
    is_checking: bool,
    /// What every pointer at hand claims beside its own claim.
    claim: u16,
    // These serve only when it retraces.
    search: Option<&'a mut Search>,
    values: Option<&'a mut LiveValues>,
    field: Option<LiveField>,
}

impl<'a, const RESCAN: bool> Walker<'a, RESCAN> {
    #[inline(always)]
    fn new(out: Output<'a>, state: &'a mut SaveState) -> Self {
        Walker { out, state, is_checking: false, claim: 0, search: None, values: None, field: None }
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
pub struct WriteContext {
    stamp: usize,
    last_root: Option<RootType>,
    state: SaveState,
    /// The first belongs to the open stream.
    schemas: Vec<SchemaWriter>,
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

impl WriteContext {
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
            self.state.cache = Default::default();
        }
        let layout = self.state.cache.layout(ty);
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
            let known =
                self.state.cache.complete_objects.get(&(vtable, root.layout.index)).copied();
            match known.map_or_else(|| self.state.whole(root.address, root.layout), Ok) {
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
        let checked = whole.layout.check_owned(&mut self.state.heap, whole.address.addr(), false);
        self.state.heap.refresh();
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
        self.state.end();
    }

    /// With a `lenient` purpose, refusals are written too, and the graph is kept until [`WriteContext::end`].
    #[inline(always)]
    pub fn graph(
        &mut self,
        destination: Destination,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
        let WriteContext { state, schemas, buffer, .. } = self;
        let destination = destination.shortened();
        let out = Output::new(destination, buffer, progress.last_checksum, !progress.has_signature);
        state.purpose = lenient.unwrap_or_default();
        let mut walker = Walker::<false>::new(out, state);
        let written = match walker.lone_root(roots) {
            Some(layout) => walker.finish_lone(layout, schemas, progress, roots),
            None => walker.linked_graph(schemas, progress, roots, lenient),
        };
        let written = written.map_err(|failure| walker.give_up(failure));
        if lenient.is_none() {
            walker.state.end();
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
        if layout.reachable().has_pointers || self.state.purpose == Purpose::Snapshot {
            return None;
        }
        self.out.begin(None);
        // SAFETY: it is a root.
        unsafe { self.run_layout(layout, address, 0) };
        // A refusal or a postponed container needs an id after all.
        (self.state.targets.count() == 0).then_some(layout)
    }

    #[inline(always)]
    fn finish_lone(
        &mut self,
        layout: &'static Layout,
        schemas: &mut Vec<SchemaWriter>,
        progress: &mut Progress,
        roots: &[Root],
    ) -> Result<(), Failure> {
        let sent = progress.schema_frames;
        if sent == 0 {
            move_to_front(schemas, |schema| schema.begins_with(&[layout]));
        }
        let (tables, schema) = schemas[0].describe_one(layout, sent).map_err(Failure::Clean)?;
        self.out.root_only_tables(tables);
        self.finish(progress, (roots, false), &[&tables.0[..tables.1]], schema)
    }

    #[inline(never)]
    fn linked_graph(
        &mut self,
        schemas: &mut Vec<SchemaWriter>,
        progress: &mut Progress,
        roots: &[Root],
        lenient: Option<Purpose>,
    ) -> Result<(), Failure> {
        self.settle(roots).map_err(Failure::Clean)?;
        if self.state.has_refusal && lenient.is_none() {
            return Err(Failure::Refused);
        }
        progress.has_refusal |= self.state.has_refusal;
        let SaveState { types, numbers, targets, runs, locations, tables, .. } = &mut *self.state;
        let sent = progress.schema_frames;
        if sent == 0 {
            move_to_front(schemas, |schema| schema.begins_with(types));
        }
        let schema = schemas[0].describe(types, sent, numbers).map_err(Failure::Clean)?;
        let (mut head, mut locations) = (std::mem::take(tables), std::mem::take(locations));
        let len = tables::write_head(
            &mut head,
            numbers,
            targets.count() as usize,
            &runs.bytes,
            &locations,
        );
        let parts = [&head[..], &locations, &len];
        parts.iter().for_each(|part| self.out.bytes(part));
        let finished = self.finish(progress, (roots, true), &parts, schema);
        recycle(&mut head);
        recycle(&mut locations);
        (self.state.tables, self.state.locations) = (head, locations);
        finished
    }

    /// Discovers and resolves the graph. Each further round has fewer entries, and two nearly always do.
    fn settle(&mut self, roots: &[Root]) -> Result<()> {
        self.state.cache.doubt_images();
        // SAFETY: they are roots.
        while unsafe {
            self.out.begin(None);
            self.discover(roots);
            !self.state.resolve(roots)?
        } {}
        if self.state.targets.count() > wire::MAX_ID
            || self.state.locations.len() > i32::MAX as usize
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
