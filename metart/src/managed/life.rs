//! [`Life`]: one object or text that handles or the library may point to.

use super::collector;
use super::profile::{Profile, has_destructor};
use super::raw::{Region, Watch, layout, note_new_owner};
use crate::{Arg, Type, Value, container};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// From this size on, memory is worth a collection of its own.
const LARGE: usize = 64 << 10;

/// Memory of the front end's, which lasts as long as this does.
pub trait ForeignMemory {
    /// The call is over, and nothing in it was seen to keep a pointer: its owner may resize it.
    fn unlock(&self) {}

    /// Whether its owner is kept from resizing or closing it meanwhile.
    fn is_locked(&self) -> bool {
        false
    }
}

/// What ends with a life.
pub(super) enum Content {
    Nothing,
    Object(Value<'static>),
    /// A `shared_ptr` to the object.
    Share(Rc<Value<'static>>),
    Guest(Rc<dyn ForeignMemory>),
}

/// How a life came to know another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    /// It keeps the other alive, whatever is observed.
    Keeps,
    /// It was made from the other.
    Source,
    /// It was made with a pointer to the other, and may delete that.
    SourceByPointer,
    Given,
    /// It was given a pointer to the other, and may delete that.
    GivenByPointer,
}

/// Finds a life, if it has not ended.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id {
    /// Grows with time.
    pub serial: u64,
    pub slot: u32,
}

pub(super) struct Life {
    pub watch: Watch,
    pub id: Id,
    pub size: usize,
    /// `None` for bytes that hold no pointer.
    pub ty: Option<Type>,
    pub content: RefCell<Content>,
    pub ties: RefCell<SmallVec<[(Id, Tie); 2]>>,
    pub handles: Cell<u32>,
    /// The library has had its address.
    pub is_seen: Cell<bool>,
    /// It has an object of its own, which no `shared_ptr` has.
    pub is_object: Cell<bool>,
    /// Something else may point into memory that it owns.
    pub is_lent: Cell<bool>,
    /// The library has had a pointer to it that was not const.
    pub is_handed: Cell<bool>,
    /// A dropped object may be waiting for it to end.
    pub is_holding: Cell<bool>,
    /// For an object whose deletion cannot be watched, its vtable pointer.
    pub vtable: Cell<usize>,
    /// The last life that it was lent to, and how.
    pub last_holder: Cell<(Id, Tie)>,
}

impl Life {
    /// With one handle.
    #[inline]
    pub fn new(address: usize, size: usize, ty: Option<Type>, content: Content) -> Rc<Life> {
        collector::register(|id| {
            Rc::new(Life {
                watch: Watch::new(address),
                id,
                size,
                ty,
                is_object: Cell::new(matches!(content, Content::Object(_))),
                is_seen: Cell::new(matches!(content, Content::Guest(_))),
                content: RefCell::new(content),
                ties: RefCell::default(),
                handles: Cell::new(1),
                is_lent: Cell::new(false),
                is_handed: Cell::new(false),
                is_holding: Cell::new(false),
                vtable: Cell::new(0),
                last_holder: Cell::new((Id::default(), Tie::Keeps)),
            })
        })
    }

    #[inline]
    pub fn of(object: &Arg, content: Content) -> Rc<Life> {
        Life::new(object.address().addr(), object.ty().size(), Some(object.ty()), content)
    }

    /// Whether it is still ours to delete.
    #[inline(always)]
    pub fn is_owner(&self) -> bool {
        self.is_object.get() && !self.watch.has_new_owner() && !self.is_gone()
    }

    /// Whether its end would free anything.
    pub fn has_content(&self) -> bool {
        match *self.content.borrow() {
            Content::Nothing => false,
            Content::Object(_) => self.is_owner(),
            Content::Share(_) | Content::Guest(_) => true,
        }
    }

    /// How many `shared_ptr`s own its object, if it has one of them.
    pub fn shares(&self) -> Option<usize> {
        let Content::Share(share) = &*self.content.borrow() else { return None };
        Some(share.as_arg().use_count())
    }

    /// Whether anyone could tell that its end came late.
    pub fn is_urgent(&self) -> bool {
        match &*self.content.borrow() {
            Content::Nothing => false,
            Content::Object(object) if has_destructor(object.ty()) => {
                let is_plain = |it: &container::RawSlice| {
                    it.element.ty.is_trivial() && object.ty().standard().is_some()
                };
                let run = container::contiguous(object.as_arg()).filter(is_plain);
                run.is_none_or(|it| layout::run_extent(it).len() >= LARGE)
            }
            Content::Object(_) => self.size >= LARGE,
            Content::Share(_) => true,
            Content::Guest(guest) => self.size >= LARGE || guest.is_locked(),
        }
    }

    /// Whether its destructor may follow a pointer, or delete what one leads to.
    pub fn is_active(&self) -> bool {
        self.ty.is_some_and(|ty| Profile::of(ty).is_active || self.size > ty.size())
    }

    pub fn region(&self) -> Region {
        let start = self.watch.address();
        let control_block = match &*self.content.borrow() {
            Content::Share(share) if self.handles.get() == 0 => layout::control_block(share),
            _ => 0,
        };
        let range = start..start.saturating_add(self.size.max(1));
        Region { range, ty: self.ty, is_borrowed: !self.has_content(), control_block }
    }

    /// Lets go of its object, which the library or a smart pointer will delete.
    pub fn give_up(&self, content: Content) {
        self.is_object.set(false);
        match self.content.replace(content) {
            Content::Object(mut object) => _ = object.release(),
            other => std::mem::forget(other),
        }
    }

    /// The life that has to last for this one's memory to last.
    #[inline]
    pub fn keeper(self: &Rc<Life>) -> Option<Rc<Life>> {
        if self.has_content() && self.ty.is_none_or(has_destructor) {
            return Some(self.clone());
        }
        self.ties.borrow().iter().find(|it| it.1 == Tie::Keeps).and_then(|it| collector::find(it.0))
    }

    /// Whether all that it was ever given has ended, but for texts.
    #[inline]
    pub fn has_no_guests(&self) -> bool {
        let ties = self.ties.borrow();
        ties.is_empty()
            || (ties.len() <= 4
                && ties.iter().all(|it| collector::find(it.0).is_none_or(|it| it.ty.is_none())))
    }

    /// Notes that it may come to point to `other`, or into memory that `other` owns.
    #[inline(always)]
    pub fn meet(&self, other: &Rc<Life>, tie: Tie) {
        if other.last_holder.get() != (self.id, tie) && other.id != self.id {
            self.add_tie(other, tie);
        }
    }

    fn add_tie(&self, other: &Rc<Life>, tie: Tie) {
        other.last_holder.set((self.id, tie));
        other.is_lent.set(true);
        if tie == Tie::Keeps {
            other.mark_escaped();
            self.is_holding.set(self.is_holding.get() || other.handles.get() == 0);
        }
        let mut ties = self.ties.borrow_mut();
        if ties.len() == ties.capacity() && ties.spilled() {
            ties.retain(|it| collector::find(it.0).is_some());
            ties.sort_unstable();
            ties.dedup();
            let len = ties.len();
            ties.reserve(len);
        }
        ties.push((other.id, tie));
    }

    /// Notes that the library has a pointer through which it may delete the object.
    #[cold]
    pub fn hand_over(&self) {
        self.is_handed.set(true);
        if self.ty.is_some_and(|ty| !layout::is_deletion_visible(ty, self.watch.address())) {
            note_new_owner(self.watch.address());
        }
    }

    /// Destroys or lets go of what it has. A guest is left to the caller, since it may run any code.
    pub fn end(&self) -> Option<Rc<dyn ForeignMemory>> {
        if self.is_object.get() && !self.is_owner() {
            self.give_up(Content::Nothing);
        }
        self.is_object.set(false);
        collector::unregister(self.id);
        match self.content.replace(Content::Nothing) {
            Content::Guest(guest) => Some(guest),
            Content::Object(object) if self.is_seen.get() => {
                drop(object);
                // A class's own `operator delete` may tell nobody.
                super::raw::note_freed(self.watch.address()..self.watch.address() + self.size);
                None
            }
            _ => None,
        }
    }

    /// Whether it is the first thing that its last holder keeps, in a field. No collection is needed to
    /// tell that, so building a list spends no time on any.
    fn is_plainly_held(&self) -> bool {
        let is_fresh =
            |it: &Rc<Life>| it.handles.get() > 0 && it.is_owner() && !it.is_holding.get();
        let holder = collector::find(self.last_holder.get().0).filter(is_fresh);
        let has_field = |it: &Rc<Life>| match &*it.content.borrow() {
            Content::Object(object) => {
                let object = object.as_arg();
                let mut words = layout::words(&object).take(64);
                crate::heap::unreported(|| words.any(|it| it == self.watch.address()))
            }
            _ => false,
        };
        holder.filter(has_field).inspect(|it| it.is_holding.set(true)).is_some()
    }

    /// One of its handles has been dropped.
    #[inline]
    pub fn release(&self) {
        self.handles.set(self.handles.get() - 1);
        if self.handles.get() > 0 {
            return;
        }
        if self.is_seen.get() && self.has_content() && self.shares().is_none_or(|it| it == 1) {
            let is_urgent = (self.is_holding.get() || self.is_urgent()) && !self.is_plainly_held();
            return collector::note_dropped(self.size, is_urgent);
        }
        drop(self.end());
        if self.is_holding.get() {
            collector::collect_soon();
        }
    }
}
