//! The iterators of containers.
//!
//! An iterator's *position* is the address of the element that it points to. That of an `end()` is
//! where an element would be, and is what [`super::RawContainer::end_position`] gives.

use super::Container;
use super::raw::{DEBUG_VERSION, debug_end, pointer, put};
use crate::error::error;
use crate::memory::WORD;
use crate::model::{DebugIterator, IteratorLayout, Qualified, StandardLibrary, Walks};
use crate::{Live, Result, Type};
use std::ptr::null_mut;

/// An iterator. Zeroed memory is one that points nowhere.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub(super) ty: Type,
    pub(super) library: StandardLibrary,
    pub(super) element: Qualified<Live>,
    pub(super) layout: &'static IteratorLayout,
}

impl Cursor {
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
                (_, Some(debug)) if self.ends_in_null() => debug_end(pointer(object, debug.offset)),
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
            let owner = owner.map(|(container, object, index)| (container.open(object), index));
            let is_null = position.is_null()
                || self.ends_in_null()
                    && owner.as_ref().is_some_and(|it| it.0.end_position() == position);
            if !is_null {
                put(place, layout.pointer, position.wrapping_sub(layout.value));
            }
            let Some((container, index)) = owner else {
                return match position.is_null() || layout.walks == Walks::Array {
                    true => Ok(()),
                    false => Err(error!(Mismatch, "a `{}` must point into its container", self.ty)),
                };
            };
            let members = place.add(layout.pointer);
            match (layout.walks, self.library) {
                (Walks::Deque, StandardLibrary::Gnu) => {
                    put(members, WORD, container.deque_bounds(index));
                }
                (Walks::Deque, StandardLibrary::Llvm) => {
                    put(members.sub(WORD), 0, container.deque_bounds(index)[2]);
                }
                (Walks::Buckets, _) => put(members, WORD, container.bucket_of(position)?),
                _ => {}
            }
            if let Some((debug, list)) = layout.debug.zip(container.debug_list()) {
                register(debug, place, list);
            }
        }
        Ok(())
    }
}

/// Adds an iterator to its container's `list`, as `_GLIBCXX_DEBUG` would.
unsafe fn register(debug: DebugIterator, iterator: *mut u8, list: *mut u8) {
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
