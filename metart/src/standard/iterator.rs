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
        // SAFETY: the pointer is a member of the object.
        let target = unsafe { pointer(object, self.layout.pointer) };
        if target.is_null() { target } else { target.wrapping_add(self.layout.value) }
    }

    /// Constructs one at a `position` of `owner`, which it [`fits`](Self::fits) and which is finished.
    /// `owner` may be `None` for a null position, or an array that is no container.
    pub unsafe fn construct(
        &self,
        place: *mut u8,
        position: *mut u8,
        owner: Option<(&Container, *mut u8)>,
    ) -> Result<()> {
        let layout = self.layout;
        let target =
            if position.is_null() { position } else { position.wrapping_sub(layout.value) };
        // SAFETY: the offsets are those of the iterator's members, and the position is the owner's.
        unsafe {
            place.write_bytes(0, self.ty.size());
            put(place, layout.pointer, target);
            let Some((container, object)) = owner else {
                return match position.is_null() || layout.walks == Walks::Array {
                    true => Ok(()),
                    false => Err(error!(Mismatch, "a `{}` must point into its container", self.ty)),
                };
            };
            let members = place.add(layout.pointer);
            match (layout.walks, self.library) {
                (Walks::Deque, StandardLibrary::Gnu) => {
                    put(members, WORD, container.deque_block(object, position));
                }
                (Walks::Deque, StandardLibrary::Llvm) => {
                    put(members.sub(WORD), 0, container.deque_block(object, position)[2]);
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
