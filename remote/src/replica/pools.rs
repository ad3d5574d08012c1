//! Notices that an update has ended an object in a library's pool, where no `free` shows it.
//!
//! A caller cannot know what other processes delete, so it must not be left to read such an object, or
//! the next one in its place. The sign is the first word, over which a pool writes its list of free slots.

use super::search;
use metart::heap::Heap;
use metart::managed::{Handle, may_point};
use metart::{Klass, Type};
use std::rc::{Rc, Weak};

/// The parts behind pointers that callers hold, each with its first word.
#[derive(Default)]
pub struct Pooled(Vec<(Weak<Handle>, usize)>);

fn first_word(heap: &mut Heap, part: &Handle) -> Option<usize> {
    heap.read_word(part.fixed()?.address().addr())
}

fn may_begin_with_pointer(ty: Type) -> bool {
    let classes = ty.subobjects().iter().filter_map(|it| Klass::of(it.ty).ok());
    let mut fields = classes.flat_map(|it| it.fields()).filter(|it| !it.is_static());
    may_point(ty)
        && (ty.standard().is_some()
            || fields.any(|it| it.offset().is_none_or(|at| at < 8) && may_point(it.ty())))
}

/// Whether a part whose first word has changed to `word` is no more.
fn has_ended(heap: &mut Heap, root: &Handle, part: &Handle, word: usize) -> bool {
    part.ty().class().is_some_and(|it| it.is_polymorphic)
        || heap.is_address(word)
            && !may_begin_with_pointer(part.ty())
            && search::steps_to(root, part).is_none()
}

impl Pooled {
    pub fn watch(&mut self, root: &Handle, part: &Rc<Handle>) {
        let (Some(whole), Some(object)) = (root.fixed(), part.fixed()) else { return };
        let offset = object.address().addr().wrapping_sub(whole.address().addr());
        let may_be_pooled = object.shape().is_place()
            && !part.is_owner()
            && offset >= whole.ty().size()
            && part.ty().class().is_some()
            && part.ty().size() >= size_of::<usize>();
        if self.0.len() == self.0.capacity() {
            self.0.retain(|it| it.0.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        if may_be_pooled && let Some(word) = first_word(&mut Heap::new(), part) {
            self.0.push((Rc::downgrade(part), word));
        }
    }

    /// Call it after each update, before another can fill the slot.
    pub fn check(&mut self, root: &Handle) {
        if self.0.is_empty() {
            return;
        }
        let mut heap = Heap::new();
        self.0.retain_mut(|(part, known)| {
            let Some(part) = part.upgrade() else { return false };
            let Some(word) = first_word(&mut heap, &part) else { return false };
            if std::mem::replace(known, word) != word && has_ended(&mut heap, root, &part, word) {
                part.note_ended();
            }
            true
        });
    }
}
