//! The iterators of containers.
//!
//! An iterator's *position* is the address of the element that it points to. That of an `end()` is
//! where an element would be, and is what [`Container::end_position`] gives.

use super::Container;
use super::memory::{DEBUG_VERSION, WORD, pointer, put};
use crate::error::error;
use crate::model::{DebugIterator, IteratorLayout, Qualified, StandardLibrary, Walks};
use crate::{Live, Result, Type};
use std::ptr::null_mut;

/// An iterator. Zeroed room is one that points nowhere.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    ty: Type,
    library: StandardLibrary,
    element: Qualified<Live>,
    layout: &'static IteratorLayout,
}

impl Cursor {
    pub(super) fn new(
        ty: Type,
        library: StandardLibrary,
        element: Qualified<Live>,
        layout: &'static IteratorLayout,
    ) -> Cursor {
        Cursor { ty, library, element, layout }
    }

    pub fn element(&self) -> Qualified<Live> {
        self.element
    }

    /// With [`Walks::Array`], it can point into any array, as a pointer can.
    pub fn walks(&self) -> Walks {
        self.layout.walks
    }

    /// Whether it can point into this container.
    pub fn fits(&self, container: &Container) -> bool {
        container.element() == self.element.ty && container.walks() == self.layout.walks
    }

    /// It reads nothing but the iterator, which may dangle. Null stands for one that points nowhere,
    /// and for the end of a hashed container, a `forward_list` or some empty containers.
    #[inline]
    pub unsafe fn position(&self, object: *const u8) -> *mut u8 {
        // SAFETY: both pointers are members of the object.
        unsafe {
            match (pointer(object, self.layout.pointer), self.layout.debug) {
                (target, _) if !target.is_null() => target.wrapping_add(self.layout.value),
                (_, Some(debug)) if self.ends_in_null() => {
                    checked_end(pointer(object, debug.offset))
                }
                (null, _) => null,
            }
        }
    }

    fn ends_in_null(&self) -> bool {
        matches!(self.layout.walks, Walks::ForwardList | Walks::Hash)
    }

    /// Constructs one at a `position` of `owner`, which it [`fits`](Self::fits) and which is finished.
    /// With it comes the position's index. It may be `None` for a null position, or an array that is no container.
    pub unsafe fn construct(
        &self,
        place: *mut u8,
        position: *mut u8,
        owner: Option<(&Container, *mut u8, usize)>,
    ) -> Result<()> {
        let layout = self.layout;
        // SAFETY: the offsets are those of the iterator's members, and the position is the owner's.
        unsafe {
            place.write_bytes(0, self.ty.size());
            let is_null = position.is_null()
                || self.ends_in_null()
                    && owner.is_some_and(|(it, at, _)| it.end_position(at) == position);
            if !is_null {
                put(place, layout.pointer, position.wrapping_sub(layout.value));
            }
            let Some((container, object, index)) = owner else {
                return match position.is_null() || layout.walks == Walks::Array {
                    true => Ok(()),
                    false => Err(error!(Mismatch, "a `{}` must point into its container", self.ty)),
                };
            };
            let members = place.add(layout.pointer);
            match (layout.walks, self.library) {
                (Walks::Deque, StandardLibrary::Gnu) => {
                    put(members, WORD, container.deque_block(object, index));
                }
                (Walks::Deque, StandardLibrary::Llvm) => {
                    put(members.sub(WORD), 0, container.deque_block(object, index)[2]);
                }
                (Walks::Buckets, _) => put(members, WORD, container.bucket_of(object, position)?),
                _ => {}
            }
            if let Some((debug, list)) = layout.debug.zip(container.debug_list()) {
                enlist(debug, place, object.add(list));
            }
        }
        Ok(())
    }
}

/// Under `_GLIBCXX_DEBUG` even a null `end()` belongs to one container, that of this `list` of
/// iterators. An odd address within the list stands for it, since nothing else lies there.
pub(super) fn checked_end(list: *mut u8) -> *mut u8 {
    if list.is_null() { list } else { list.wrapping_add(1) }
}

/// Adds an iterator to its container's `list`, as `_GLIBCXX_DEBUG` would.
unsafe fn enlist(debug: DebugIterator, iterator: *mut u8, list: *mut u8) {
    const VERSION: usize = WORD;
    const PRIOR: usize = 2 * WORD;
    const NEXT: usize = 3 * WORD;
    let head = usize::from(debug.is_const) * WORD;
    // SAFETY: the list begins with the first iterator of each kind. An iterator's part of it begins
    // with the list's address.
    unsafe {
        let (links, first) = (iterator.add(debug.offset), pointer(list, head));
        put(links, 0, list);
        put(links, VERSION, *list.add(DEBUG_VERSION).cast::<u32>());
        put(links, PRIOR, null_mut::<u8>());
        put(links, NEXT, first);
        if !first.is_null() {
            put(first, PRIOR, links);
        }
        put(list, head, links);
    }
}
