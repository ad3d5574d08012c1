//! Builds a container around uninitialised elements, which the caller then fills in.
//!
//! Invariant: an element has its final address from the moment that it is handed out.

use super::tree::Links;
use super::{Container, Elements, RawContainer};
use crate::Result;
use crate::model::StorageKind;
use crate::standard::raw::{begin_container, put};
use std::ptr::null_mut;

/// A container's settings. A hashed one that is built with the same keeps its order too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BuildOptions {
    /// A hint, which is ignored if it is too low, or out of all proportion to the length.
    pub buckets: usize,
    pub max_load_factor: f32,
    /// The least capacity that a vector gets.
    pub capacity: usize,
}

impl BuildOptions {
    pub const DEFAULT: BuildOptions =
        BuildOptions { buckets: 0, max_load_factor: 1.0, capacity: 0 };

    pub(super) fn most_buckets(len: usize) -> usize {
        len.saturating_mul(32).saturating_add(32)
    }

    pub(super) fn least_buckets(self, len: usize) -> usize {
        let needed = (len as f64 / f64::from(self.max_load_factor)).ceil() as usize;
        needed.clamp(len.min(1), BuildOptions::most_buckets(len))
    }
}

/// Hands out the uninitialised elements of a new container. It borrows nothing and frees nothing by itself:
/// end it with [`Builder::finish`] or [`Builder::abandon`].
pub struct Builder {
    container: Container,
    object: *mut u8,
    /// The elements of an array or a deque.
    ready: Option<Elements>,
    /// The nodes of a set or a map wait in a chain until they are finished.
    first: *mut u8,
    last: *mut u8,
    next: usize,
    count: usize,
}

impl RawContainer<'_> {
    /// `None` unless it is hashed.
    pub fn build_options(&self) -> Option<BuildOptions> {
        let StorageKind::Hash(shape) = &self.storage.shape else { return None };
        Some(self.hash_options(shape))
    }
}

impl Container {
    /// Begins a container of `len` elements. Its [`functors`](Self::functors) are zeroed, and not
    /// constructed. On failure `place` owns nothing.
    #[inline(always)]
    pub unsafe fn build(
        &self,
        place: *mut u8,
        len: usize,
        options: BuildOptions,
    ) -> Result<Builder> {
        let options = if options.max_load_factor > 0.0 { options } else { BuildOptions::DEFAULT };
        let (mut ready, mut last, mut next) = (None, null_mut(), 0);
        // SAFETY: `begin_container` leaves an empty container, or zeros that each arm makes into one.
        unsafe {
            if begin_container(&self.storage.upkeep, self.ty, place)? {
                for functor in self.functors() {
                    functor.ty.ty.destroy(place.add(functor.offset))?;
                    place.add(functor.offset).write_bytes(0, functor.ty.ty.size());
                }
            }
            let (raw, release) = (self.open(place), |_: &_| self.open(place).release());
            match &self.storage.shape {
                StorageKind::Array { .. } | StorageKind::Deque(_) => {
                    if options.capacity > len {
                        raw.set_len(options.capacity).inspect_err(release)?;
                    }
                    raw.set_len(len).inspect_err(release)?;
                    ready = Some(raw.elements());
                }
                StorageKind::List(shape) => {
                    last = place.add(shape.sentinel);
                    put(last, 0, [last; 2]);
                }
                &StorageKind::ForwardList { head } => last = place.add(head),
                StorageKind::Tree(shape) => {
                    raw.tree_reset(shape);
                    next = Links::of(self.library).right;
                }
                StorageKind::Hash(shape) => {
                    raw.hash_prepare(shape, len, options).inspect_err(release)?;
                    next = shape.next;
                }
            }
        }
        Ok(Builder {
            container: *self,
            object: place,
            ready,
            first: null_mut(),
            last,
            next,
            count: 0,
        })
    }
}

/// The container must not have moved or been freed since [`Container::build`].
impl Builder {
    /// The next uninitialised element. Call it exactly as often as the length.
    #[inline(always)]
    pub unsafe fn push(&mut self) -> Result<*mut u8> {
        if let Some(ready) = &mut self.ready {
            return ready.next().ok_or_else(|| super::out_of_range(self.container.ty, 0, 0));
        }
        // SAFETY: the node is new, and `last` is the one before it or the list's start.
        unsafe {
            let container = self.container.open(self.object);
            let node = container.items().allocate(1)?;
            match container.keys {
                None => container.link_after(self.last, node),
                Some(_) if self.count == 0 => self.first = node,
                Some(_) => put(self.last, self.next, node),
            }
            (self.last, self.count) = (node, self.count + 1);
            Ok(container.value_of(node))
        }
    }

    /// The waiting nodes of a set or a map, each with `offset` added. The walk has moved past a node
    /// before it yields it, so that may then be linked or freed.
    fn waiting(&self, offset: usize) -> Elements {
        Elements::chain(
            self.first,
            self.next,
            offset,
            self.container.keys.map_or(0, |_| self.count),
        )
    }

    /// The elements that have been handed out, in that order. For an array or a deque, all.
    pub unsafe fn elements(&self) -> Elements {
        match self.container.keys {
            Some(_) => self.waiting(self.container.storage.value),
            // SAFETY: a sequence's nodes are linked at once, so it can be walked.
            None => unsafe { self.container.open(self.object) }.elements(),
        }
    }

    /// Links the elements of a set or a map, whose keys and functors must be constructed by now.
    /// Equal keys keep their order. A sequence has nothing left to do.
    ///
    /// It fails if a functor throws, or if keys that must differ are equal. The container holds every
    /// element even then, and can be destroyed or released.
    #[inline(always)]
    pub unsafe fn finish(self) -> Result<()> {
        if self.container.keys.is_none() || self.count == 0 {
            return Ok(());
        }
        // SAFETY: the container is still empty, and the nodes are from its pool.
        unsafe { self.container.open(self.object).link_all(self.waiting(0)) }
    }

    /// Like [`RawContainer::release`], for one that was not finished.
    pub unsafe fn abandon(self) {
        // SAFETY: the waiting nodes are from the container's pool, and are not linked in it.
        unsafe {
            let mut container = self.container.open(self.object);
            self.waiting(0).for_each(|node| container.items().free(node, 1));
            container.release();
        }
    }
}
