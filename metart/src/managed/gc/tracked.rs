//! [`Tracked`]: the collector's record of one object, text or buffer.
//!
//! Invariant: a record is in [`ALL`] from [`Tracked::new`] until [`Tracked::end`].

use super::scan::{Region, Start, block_around, scan};
use super::watch::{Watch, each_watch, note_freed, note_new_owner};
use crate::layout::Pointers;
use crate::managed::classify::has_destructor;
use crate::managed::raw_reads::words;
use crate::model::{Allocator, PointerKind};
use crate::value::SmartPointer;
use crate::{Arg, Type, Value, container};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ptr::with_exposed_provenance;
use std::rc::{Rc, Weak};
use std::sync::atomic::Ordering::Relaxed;

/// From this size on, memory is worth a collection of its own.
const LARGE: usize = 64 << 10;
/// How many words [`Tracked::points_to`] reads.
const SEARCH_WORDS: usize = 1 << 14;

/// State that all handles share.
pub struct OneThread<T>(pub T);

// SAFETY: only handles reach it, and their `Permit` requires that one thread at a time uses any.
unsafe impl<T> Sync for OneThread<T> {}

pub static ALL: OneThread<RefCell<Vec<Rc<Tracked>>>> = OneThread(RefCell::new(Vec::new()));

/// By class: how many pointers to each new object the library's variables hold, and whether a
/// constructor, rather than a factory, has shown that.
type Registrations = Option<HashMap<Type, (usize, bool)>>;
pub static REGISTRATIONS: OneThread<RefCell<Registrations>> = OneThread(RefCell::new(None));

/// Keeps memory that the front end owns, such as a Python string or array, until it is dropped.
pub trait ForeignMemory {
    /// Whether its owner is prevented from resizing or closing it.
    fn is_locked(&self) -> bool {
        false
    }

    /// Called after a call in which nothing kept a pointer to it, so that its owner may resize it.
    fn unlock(&self) {}
}

/// Foreign memory that only needs to be kept.
pub struct Kept<T>(pub T);

impl<T> ForeignMemory for Kept<T> {}

/// The front end's half of an object of a subclass. It is dropped after the C++ half.
pub trait Peer: std::any::Any {
    /// How the front end knows its object.
    fn id(&self) -> usize;

    /// Whether the peer keeps the front end's object alive.
    fn is_parked(&self) -> bool;

    /// Whether nothing else does.
    fn is_idle(&self) -> bool;

    /// Called before the collector destroys the C++ object.
    fn finalize(&self);
}

/// What is freed when a record ends.
pub enum Content {
    /// The library owns the memory.
    Nothing,
    Object(Value<'static>),
    /// A shared or an intrusive pointer to the object.
    Share(Rc<Value<'static>>),
    Foreign(Rc<dyn ForeignMemory>),
}

/// Why one object may point to another. The "pointer" kinds may also delete the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    /// It keeps the other alive, whatever a scan finds.
    KeepsAlive,
    /// The other was an argument of the call that returned it.
    MadeFrom,
    MadeFromPointer,
    /// The other was an argument of one of its methods, or was assigned to one of its fields.
    Received,
    ReceivedPointer,
}

type Links = SmallVec<[(Weak<Tracked>, Link); 2]>;

pub struct Tracked {
    watch: Watch,
    /// Grows with each new record.
    pub serial: u64,
    pub size: usize,
    /// `None` for bytes that hold no pointer.
    pub ty: Option<Type>,
    pub content: RefCell<Content>,
    pub links: RefCell<Links>,
    /// The newest link to it, from the other end.
    last_holder: RefCell<(Weak<Tracked>, Link)>,
    /// With none left, the object is *dropped*, and the collector may destroy it.
    pub handles: Cell<u32>,
    /// During a collection: how many of those the front end can no longer reach.
    pub discounted: Cell<u32>,
    peer: RefCell<Option<Box<Rc<dyn Peer>>>>,
    /// It is an object of a subclass, whose virtual destructor tells of its end.
    is_derived: Cell<bool>,
    /// It was an argument of a callback, which has returned.
    pub was_on_loan: Cell<bool>,
    /// The library has had its address.
    pub has_escaped: Cell<bool>,
    /// Its content is a [`Content::Object`].
    pub has_object: Cell<bool>,
    /// Something else may point into memory that it owns.
    pub is_lent: Cell<bool>,
    /// The library has had a pointer through which it could delete the object.
    pub was_passed_by_pointer: Cell<bool>,
    /// A dropped object may be alive only because of this one.
    pub retains_dropped: Cell<bool>,
    /// For an object in a pool, whose deletion shows only in this pointer: its vtable pointer.
    vtable: Cell<usize>,
    /// Its node in the graph of the last collection.
    pub node: Cell<u32>,
}

/// The size of an object with all that a derived class adds to it, which no module may describe.
#[inline]
pub fn complete_size(object: &Arg) -> usize {
    let (ty, address) = (object.ty(), object.address());
    // SAFETY: a place is a live object of its type.
    if !object.shape().is_place() || unsafe { crate::itanium::dynamic_type(ty, address) }.is_exact {
        return ty.size();
    }
    block_around(address.addr()).map_or(0, |it| it.end - address.addr()).max(ty.size() + 1)
}

/// How many pointers to each object of this class the library's variables hold from its birth on.
pub fn self_registrations(ty: Type) -> Option<usize> {
    let known = REGISTRATIONS.0.borrow();
    ty.subobjects().iter().find_map(|part| known.as_ref()?.get(&part.ty).map(|it| it.0))
}

fn has_own_allocator(ty: Type) -> bool {
    matches!(ty.def().lifecycle.allocator, Allocator::Own { .. })
}

impl Tracked {
    /// A record with one handle.
    #[inline]
    pub fn new(address: usize, size: usize, ty: Option<Type>, content: Content) -> Rc<Tracked> {
        static SERIAL: OneThread<Cell<u64>> = OneThread(Cell::new(0));
        let tracked = Rc::new(Tracked {
            watch: Watch::new(address),
            serial: SERIAL.0.replace(SERIAL.0.get() + 1),
            size,
            ty,
            has_object: Cell::new(matches!(content, Content::Object(_))),
            has_escaped: Cell::new(matches!(content, Content::Foreign(_))),
            content: RefCell::new(content),
            links: RefCell::default(),
            last_holder: RefCell::new((Weak::new(), Link::KeepsAlive)),
            handles: Cell::new(1),
            discounted: Cell::new(0),
            peer: RefCell::default(),
            is_derived: Cell::new(false),
            was_on_loan: Cell::new(false),
            is_lent: Cell::new(false),
            was_passed_by_pointer: Cell::new(false),
            retains_dropped: Cell::new(false),
            vtable: Cell::new(0),
            node: Cell::new(0),
        });
        let mut all = ALL.0.borrow_mut();
        tracked.watch.index.store(all.len(), Relaxed);
        all.push(tracked.clone());
        tracked
    }

    #[inline]
    pub fn of(object: &Arg, content: Content) -> Rc<Tracked> {
        Tracked::new(object.address().addr(), object.ty().size(), Some(object.ty()), content)
    }

    /// The record that owns the object at `address`, if that address has escaped.
    #[inline]
    pub fn owner_at(address: usize) -> Option<Rc<Tracked>> {
        Tracked::find(address, |it| it.has_object.get()).filter(|it| it.is_owner())
    }

    /// A record for `address` that passes `test`, if that address has escaped.
    #[inline]
    pub fn find(address: usize, test: impl Fn(&Tracked) -> bool) -> Option<Rc<Tracked>> {
        let (all, mut found) = (ALL.0.borrow(), None);
        // Many handles may borrow one object, and each would walk past all the others.
        each_watch(address..address.saturating_add(1), 8, |watch, _| {
            let tracked = all.get(watch.index.load(Relaxed));
            found = found.or(tracked.filter(|it| test(it)));
        });
        found.cloned()
    }

    pub fn peer(&self) -> Option<Rc<dyn Peer>> {
        self.peer.borrow().as_deref().cloned()
    }

    pub fn set_peer(&self, peer: Rc<dyn Peer>) {
        self.peer.replace(Some(Box::new(peer)));
    }

    #[inline]
    pub fn take_peer(&self) -> Option<Rc<dyn Peer>> {
        self.peer.take().map(|it| *it)
    }

    /// Whether it has a peer, which has to last until the library has destroyed the object.
    pub fn awaits_library(&self) -> bool {
        self.peer.borrow().is_some()
            && !self.is_gone()
            && (!self.has_content() || self.has_other_shares())
    }

    /// Whether a collection has to read it.
    pub fn is_scanned(&self) -> bool {
        !self.is_gone() && (!self.is_dropped() || (self.has_content() && !self.awaits_library()))
    }

    pub fn mark_derived(&self) {
        self.is_derived.set(true);
        self.vtable.set(0);
    }

    /// Makes the object ours again, after the library has owned it.
    pub fn reclaim(&self) {
        self.watch.forget_new_owner();
    }

    /// Has its handles give errors from now on.
    pub fn end_loan(&self) {
        self.was_on_loan.set(true);
        self.watch.expire();
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.watch.address()
    }

    /// The same record, counted for one more handle.
    #[inline(always)]
    pub fn retain(self: &Rc<Tracked>) -> Rc<Tracked> {
        self.handles.set(self.handles.get() + 1);
        self.clone()
    }

    pub fn is_dropped(&self) -> bool {
        self.handles.get() <= self.discounted.get()
    }

    /// Call it before the library gets the address.
    #[inline(always)]
    pub fn mark_escaped(self: &Rc<Tracked>) {
        if !self.has_escaped.get() {
            self.start_watch();
        }
    }

    #[inline(never)]
    fn start_watch(self: &Rc<Tracked>) {
        self.has_escaped.set(true);
        let is_pooled =
            |ty: Type| has_own_allocator(ty) && ty.class().is_some_and(|it| it.is_polymorphic);
        if self.has_object.get() && !self.is_derived.get() && self.ty.is_some_and(is_pooled) {
            self.vtable.set(self.first_word());
        }
        super::hooks::install();
        // SAFETY: the watch stays in its `Rc`, and `has_escaped` lets it start only once.
        unsafe { self.watch.start() }
    }

    fn first_word(&self) -> usize {
        // SAFETY: it is called for a polymorphic object whose memory the watch has not seen freed.
        unsafe { with_exposed_provenance::<usize>(self.address()).read_volatile() }
    }

    /// A hash of the object's bytes, unless it has been destroyed or given up.
    pub fn digest(&self) -> Option<u64> {
        let (first, len) = (with_exposed_provenance(self.address()), self.ty.map_or(0, Type::size));
        // SAFETY: while the record has content, that keeps the object alive.
        let bytes = self.has_content().then(|| unsafe { std::slice::from_raw_parts(first, len) });
        bytes.map(xxhash_rust::xxh3::xxh3_64)
    }

    /// Whether the library has deleted the object.
    #[inline(always)]
    pub fn is_gone(&self) -> bool {
        self.watch.is_freed() || (self.vtable.get() != 0 && self.vtable.get() != self.first_word())
    }

    /// Whether the object is still ours to delete.
    #[inline(always)]
    pub fn is_owner(&self) -> bool {
        self.has_object.get() && !self.watch.has_new_owner() && !self.is_gone()
    }

    /// Whether ending it would free anything.
    pub fn has_content(&self) -> bool {
        match *self.content.borrow() {
            Content::Nothing => false,
            Content::Object(_) => self.is_owner(),
            Content::Share(_) | Content::Foreign(_) => true,
        }
    }

    /// Whether it has a share that is known not to be the last.
    pub fn has_other_shares(&self) -> bool {
        matches!(&*self.content.borrow(), Content::Share(it) if !self.is_gone() && it.as_arg().has_other_owners())
    }

    /// Whether a user could notice if it ended late: it has a destructor, a lock or much memory.
    pub fn is_urgent(&self) -> bool {
        match &*self.content.borrow() {
            _ if self.peer.borrow().is_some() => true,
            Content::Nothing => false,
            Content::Object(object) if has_destructor(object.ty()) => {
                let slice = object.ty().standard().and(container::contiguous(object.as_arg()));
                let plain = slice.filter(|it| it.element.ty.is_trivial());
                plain.is_none_or(|it| it.len * it.element.ty.size() >= LARGE)
            }
            Content::Object(_) => self.size >= LARGE,
            Content::Share(_) => true,
            Content::Foreign(memory) => self.size >= LARGE || memory.is_locked(),
        }
    }

    /// Whether its destructor may follow a pointer, or delete what one leads to.
    pub fn follows_pointers(&self) -> bool {
        self.ty.is_some_and(|ty| Pointers::of(ty).has_managed || self.size > ty.size())
    }

    pub fn region(&self) -> Region {
        let range = self.address()..self.address().saturating_add(self.size.max(1));
        let control_block = match &*self.content.borrow() {
            Content::Share(it) if self.is_dropped() => words(&it.as_arg()).nth(1),
            _ => None,
        };
        // An adapted pointer may have its two words in the other order.
        let control_block = control_block.filter(|it| !range.contains(it)).unwrap_or(0);
        Region { range, ty: self.ty, is_borrowed: !self.has_content(), control_block }
    }

    /// Whether pointers lead from it to `target`. `None` if it leads to too much to tell.
    pub fn points_to(&self, target: &Tracked) -> Option<bool> {
        let target = Region { range: target.region().range, ..Region::default() };
        let found = scan(&[self.region(), target], Start::FirstRegion, SEARCH_WORDS);
        let is_reached = found.graph.raw_edges().iter().any(|it| it.target().index() == 1);
        (is_reached || !found.is_partial).then_some(is_reached)
    }

    /// The record that has to last for this one's memory to last.
    #[inline]
    pub fn memory_owner(self: &Rc<Tracked>) -> Option<Rc<Tracked>> {
        if self.has_content() && self.ty.is_none_or(has_destructor) {
            return Some(self.clone());
        }
        self.links.borrow().iter().find(|it| it.1 == Link::KeepsAlive)?.0.upgrade()
    }

    pub fn last_holder(&self) -> Option<Rc<Tracked>> {
        self.last_holder.borrow().0.upgrade()
    }

    /// Whether it is quick to see that it links to no live object, but only to texts.
    #[inline]
    pub fn links_to_no_object(&self) -> bool {
        let links = self.links.borrow();
        links.len() <= 4 && links.iter().all(|it| it.0.upgrade().is_none_or(|it| it.ty.is_none()))
    }

    /// Notes that it may come to point to `other`, or into memory that `other` owns.
    #[inline(always)]
    pub fn link_to(self: &Rc<Tracked>, other: &Rc<Tracked>, link: Link) {
        let is_last = |it: &(Weak<_>, _)| (it.0.as_ptr(), it.1) == (Rc::as_ptr(self), link);
        if !is_last(&other.last_holder.borrow()) && !Rc::ptr_eq(self, other) {
            self.add_link(other, link);
        }
    }

    fn add_link(self: &Rc<Tracked>, other: &Rc<Tracked>, link: Link) {
        other.last_holder.replace((Rc::downgrade(self), link));
        other.is_lent.set(true);
        if link == Link::KeepsAlive {
            other.mark_escaped();
            self.retains_dropped.set(self.retains_dropped.get() || other.is_dropped());
        }
        let mut links = self.links.borrow_mut();
        // Before the list grows, it loses its repeats and the records that have ended.
        if links.len() == links.capacity() && links.spilled() {
            let mut seen = HashSet::default();
            links.retain(|it| it.0.strong_count() > 0 && seen.insert((it.0.as_ptr(), it.1)));
            links.reserve(seen.len());
        }
        links.push((Rc::downgrade(other), link));
    }

    /// For a copy of `source`: takes on what that was made from, and what it keeps alive.
    pub fn inherit_links(&self, source: &Tracked) {
        let links = source.links.borrow();
        let inherited = links.iter().filter(|it| matches!(it.1, Link::KeepsAlive | Link::MadeFrom));
        self.links.borrow_mut().extend(inherited.take(8).cloned());
        self.retains_dropped.set(source.retains_dropped.get());
    }

    /// Notes that the library has a pointer through which it may delete the object.
    #[cold]
    pub fn mark_passed_by_pointer(&self) {
        const MOST_HEADER: usize = 256;
        self.was_passed_by_pointer.set(true);
        // No hook sees an object go back to a pool, so it is left to the library.
        if let Some(ty) = self.ty.filter(|&it| has_own_allocator(it) && !self.is_derived.get())
            && block_around(self.address()).is_none_or(|it| it.len() >= ty.size() + MOST_HEADER)
        {
            note_new_owner(self.address());
        }
    }

    /// Replaces its content without freeing that: the library or a smart pointer will.
    pub fn give_up(&self, content: Content) {
        self.has_object.set(false);
        match self.content.replace(content) {
            Content::Object(mut object) => _ = object.release(),
            other => std::mem::forget(other),
        }
    }

    /// Whether the library has deleted an object that our intrusive pointer still counts on.
    fn has_stale_share(&self) -> bool {
        let is_intrusive = |it: SmartPointer| it.kind == PointerKind::Intrusive;
        matches!(&*self.content.borrow(), Content::Share(it) if self.is_gone() && SmartPointer::of(it.ty()).is_some_and(is_intrusive))
    }

    /// Frees its content. Foreign memory is returned instead, since dropping that may run any code.
    pub fn end(&self) -> Option<Rc<dyn ForeignMemory>> {
        let Some(peer) = self.take_peer() else { return self.end_content() };
        peer.finalize();
        let foreign = self.end_content();
        Some(Rc::new(Kept((foreign, peer))))
    }

    #[inline(always)]
    fn end_content(&self) -> Option<Rc<dyn ForeignMemory>> {
        if (self.has_object.get() && !self.is_owner()) || self.has_stale_share() {
            self.give_up(Content::Nothing);
        }
        self.has_object.set(false);
        let (mut all, index) = (ALL.0.borrow_mut(), self.watch.index.load(Relaxed));
        if index < all.len() {
            all.swap_remove(index);
            all.get(index).inspect(|moved| moved.watch.index.store(index, Relaxed));
            self.watch.index.store(usize::MAX, Relaxed);
        }
        drop(all);
        match self.content.replace(Content::Nothing) {
            Content::Foreign(memory) => return Some(memory),
            Content::Object(object) if self.has_escaped.get() => {
                drop(object);
                // No hook sees what a class's own `operator delete` does.
                note_freed(self.address()..self.address() + self.size);
            }
            _ => {}
        }
        None
    }
}

/// How long this thread has run. Unlike the clock, it stands still while others have the processor.
pub fn thread_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
