//! Builds a container around raw elements, with no constructor of theirs.
//!
//! Invariant: an element has its final address from the moment that it is handed out.

use super::edit::Keyed;
use super::tree::Links;
use super::{Container, Elements};
use crate::Result;
use crate::model::Shape;
use crate::standard::memory::{begin_container, put, word};
use std::ptr::null_mut;

/// A container's settings. A hashed one that is built with the same keeps its order too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BuildOptions {
    /// A wish, which is ignored if it is too few, or out of all proportion to the length.
    pub buckets: usize,
    pub max_load_factor: f32,
    /// A vector gets room for at least so many elements.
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

/// Hands out the raw elements of a new container. It borrows nothing and frees nothing by itself:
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

impl Container {
    /// `None` unless it is hashed.
    pub unsafe fn build_options(&self, object: *const u8) -> Option<BuildOptions> {
        let Shape::Hash(shape) = &self.storage.shape else { return None };
        // SAFETY: passed on from the caller.
        Some(unsafe { self.hash_options(shape, object) })
    }

    /// Begins a container of `len` elements. Its [`functors`](Self::functors) are zeroed and raw. On
    /// failure `place` owns nothing.
    #[inline(always)]
    pub unsafe fn build(
        &self,
        place: *mut u8,
        len: usize,
        mut options: BuildOptions,
    ) -> Result<Builder> {
        if options.max_load_factor.is_nan() || options.max_load_factor <= 0.0 {
            options = BuildOptions::DEFAULT;
        }
        let (first, last) = (null_mut(), null_mut());
        let mut builder = Builder {
            container: *self,
            object: place,
            ready: None,
            first,
            last,
            next: 0,
            count: 0,
        };
        // SAFETY: `begin` leaves either an empty container, or zeros that each arm makes into one.
        unsafe {
            if begin_container(&self.storage.upkeep, self.ty, place)? {
                for functor in self.functors() {
                    functor.ty.ty.destroy(place.add(functor.offset))?;
                    place.add(functor.offset).write_bytes(0, functor.ty.ty.size());
                }
            }
            match &self.storage.shape {
                Shape::Array { .. } | Shape::Deque(_) => {
                    if options.capacity > len {
                        self.set_len(place, options.capacity)
                            .inspect_err(|_| self.release(place))?;
                    }
                    self.set_len(place, len).inspect_err(|_| self.release(place))?;
                    builder.ready = Some(self.elements(place));
                }
                Shape::List(shape) => {
                    builder.last = place.add(shape.sentinel);
                    put(builder.last, 0, [builder.last; 2]);
                }
                &Shape::ForwardList { head } => builder.last = place.add(head),
                Shape::Tree(shape) => {
                    self.tree_reset(shape, place);
                    builder.next = Links::of(self.library).right;
                }
                Shape::Hash(shape) => {
                    self.hash_prepare(shape, place, len, options)
                        .inspect_err(|_| self.release(place))?;
                    builder.next = shape.next;
                }
            }
        }
        Ok(builder)
    }

    /// Frees the memory of a container, and destroys no element. It is left empty, and needs no
    /// destructor but those of its functors.
    pub unsafe fn release(&self, object: *mut u8) {
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.storage.shape {
                &Shape::Array { slice, capacity } => self.array_release(slice, capacity, object),
                Shape::Deque(shape) => self.deque_release(shape, object),
                Shape::List(_) | Shape::ForwardList { .. } => {
                    let start = self.node_before(object, 0, 0);
                    for _ in 0..self.len(object) {
                        self.items().free(object, self.unlink_after(object, start), 1);
                    }
                }
                Shape::Tree(shape) => self.tree_release(shape, object),
                Shape::Hash(shape) if word(object, shape.bucket_count) == 0 => {}
                Shape::Hash(shape) => self.hash_release(shape, object),
            }
        }
    }
}

impl Builder {
    /// The next raw element. Call it exactly as often as the length.
    #[inline(always)]
    pub unsafe fn push(&mut self) -> Result<*mut u8> {
        let container = &self.container;
        if let Some(ready) = &mut self.ready {
            return ready.next().ok_or_else(|| super::out_of_range(container.ty, 0, 0));
        }
        // SAFETY: the node is new, and `last` is the one before it or the list's start.
        unsafe {
            let node = container.items().allocate(self.object, 1)?;
            match container.keys {
                None => container.link_after(self.object, self.last, node),
                Some(_) if self.count == 0 => self.first = node,
                Some(_) => put(self.last, self.next, node),
            }
            self.last = node;
            self.count += 1;
            Ok(container.value_of(node))
        }
    }

    /// The elements that have been handed out, in that order. For an array or a deque, all.
    pub unsafe fn elements(&self) -> Elements {
        match self.container.keys {
            Some(_) => {
                Elements::chain(self.first, self.next, self.container.storage.value, self.count)
            }
            // SAFETY: a sequence's elements are linked at once.
            None => unsafe { self.container.elements(self.object) },
        }
    }

    /// Puts the elements of a set or a map in their places, so its keys and functors must be whole.
    /// Equal keys keep their order. A sequence has nothing left to do.
    ///
    /// It fails if a functor throws, or if keys that must differ are equal. The container holds every
    /// element even then, and can be destroyed or released.
    #[inline(always)]
    pub unsafe fn finish(self) -> Result<()> {
        if self.container.keys.is_none() || self.count == 0 {
            return Ok(());
        }
        // The chain has left each node before that is linked.
        let nodes = Elements::chain(self.first, self.next, 0, self.count);
        // SAFETY: the container is empty, and the nodes are its own.
        unsafe {
            match self.container.keyed(self.object)? {
                Keyed::Tree(mut tree) => tree.link_all(nodes),
                Keyed::Table(mut table) => table.link_all(nodes),
            }
        }
    }

    /// Like [`Container::release`], for one that was not finished.
    pub unsafe fn abandon(self) {
        let container = &self.container;
        // SAFETY: the nodes that wait are the container's own, and the chain has left each before it
        // is freed.
        unsafe {
            if container.keys.is_some() {
                for node in Elements::chain(self.first, self.next, 0, self.count) {
                    container.items().free(self.object, node, 1);
                }
            }
            container.release(self.object);
        }
    }
}
