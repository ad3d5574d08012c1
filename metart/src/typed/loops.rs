//! A C++ range-`for` as a Rust iterator.

use super::class::CppType;
use super::module::expect;
use crate::{Entry, Result};
use std::marker::PhantomData;
use std::ops::DerefMut;
use std::ptr::null_mut;

/// An iterator over a C++ range. It panics if the range's own iterators throw.
pub struct Iter<'a, Item> {
    state: Loop,
    next: unsafe fn(&mut Loop) -> Result<Option<Item>>,
    /// A range that was given by value, and that the iterators may point into.
    _range: Option<Box<dyn Kept + 'a>>,
    life: PhantomData<&'a ()>,
}

trait Kept {}
impl<T> Kept for T {}

/// A pair of C++ iterators, which generated code advances.
pub struct Loop {
    state: *mut u8,
    size: usize,
    step: Entry,
    has_ended: bool,
}

impl Loop {
    /// Stores the next element at `result`, as a function would return it. At the end it gives `false`.
    ///
    /// # Safety
    /// `result` has room for that.
    unsafe fn step(&mut self, result: *mut u8) -> Result<bool> {
        let mut has_more = false;
        if !self.has_ended {
            // SAFETY: the loop is live, and not past its end.
            unsafe { self.step.call(self.state, &[(&raw mut has_more).cast()], result) }?;
        }
        self.has_ended = !has_more;
        Ok(has_more)
    }

    /// # Safety
    /// `E` is the element, or a pointer for a reference.
    pub unsafe fn next_value<E>(&mut self) -> Result<Option<E>> {
        let mut element = std::mem::MaybeUninit::<E>::zeroed();
        // SAFETY: a step that gives `true` has stored the element.
        unsafe { Ok(self.step(element.as_mut_ptr().cast())?.then(|| element.assume_init())) }
    }

    /// An element that lasts beyond the next step.
    ///
    /// # Safety
    /// The iterators give a reference to an `E`.
    pub unsafe fn next_reference<E>(&mut self) -> Result<Option<*mut E>> {
        // SAFETY: a reference is stored as a pointer.
        let element = unsafe { self.next_value::<*mut E>() }?;
        let is_inside = |it: *mut E| it.addr().wrapping_sub(self.state.addr()) < self.size;
        assert!(!element.is_some_and(is_inside), "the element lies in its iterator: use `begin`");
        Ok(element)
    }

    /// # Safety
    /// The iterators give an `E` by value, and what it points to lives for `'a`.
    pub unsafe fn next_object<'a, E: CppType>(
        &mut self,
    ) -> Result<Option<super::Borrowing<'a, E>>> {
        let ty = E::cpp_type();
        let memory = ty.allocate()?.as_ptr();
        // SAFETY: the memory is for an `E`, and holds one only after a step that gives `true`.
        unsafe {
            let has_more = self.step(memory);
            if !matches!(has_more, Ok(true)) {
                ty.deallocate(memory);
            }
            Ok(has_more?.then(|| super::Borrowing::from_raw(memory.cast())).flatten())
        }
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        // SAFETY: with no result the entry deletes the loop, which is not used again.
        _ = unsafe { self.step.call(self.state, &[], null_mut()) };
    }
}

impl<'a, Item> Iter<'a, Item> {
    /// # Safety
    /// `range` lives for `'a`, and may be written if `is_mutable`. `next` suits its elements.
    #[doc(hidden)]
    pub unsafe fn over<T: CppType>(
        range: *mut T,
        is_mutable: bool,
        next: unsafe fn(&mut Loop) -> Result<Option<Item>>,
    ) -> Self {
        let protocols = T::cpp_type().protocols();
        let iteration = protocols.range.filter(|_| is_mutable).or(protocols.const_range);
        let iteration = iteration.expect("the bindings say that it is a range");
        // SAFETY: the entry reads the range, and stores the loop's address and size.
        let [state, size] =
            expect(unsafe { iteration.open.get::<[*mut u8; 2]>(range.cast(), &[]) });
        let state = Loop { state, size: size.addr(), step: iteration.step, has_ended: false };
        Iter { state, next, _range: None, life: PhantomData }
    }

    /// # Safety
    /// `next` suits its elements, and gives none that points into `range` itself.
    #[doc(hidden)]
    pub unsafe fn consuming<T: CppType>(
        mut range: impl DerefMut<Target = T> + 'a,
        next: unsafe fn(&mut Loop) -> Result<Option<Item>>,
    ) -> Self {
        // SAFETY: the iterator keeps the range, which lies on the heap.
        let iter = unsafe { Iter::over(&raw mut *range, false, next) };
        Iter { _range: Some(Box::new(range)), ..iter }
    }
}

/// A class whose elements outlive it, so that a loop may consume its owner.
pub trait Consumable<'a>: CppType + 'a {
    type Item;

    /// # Safety
    /// The loop is over an object of this class.
    unsafe fn next(state: &mut Loop) -> Result<Option<Self::Item>>;
}

impl<'a, T: Consumable<'a>> IntoIterator for super::Borrowing<'a, T> {
    type Item = T::Item;
    type IntoIter = Iter<'a, T::Item>;

    fn into_iter(self) -> Self::IntoIter {
        // SAFETY: the function is the class's own.
        unsafe { Iter::consuming(self, T::next) }
    }
}

impl<Item> Iterator for Iter<'_, Item> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        // SAFETY: the function was given for this loop.
        expect(unsafe { (self.next)(&mut self.state) })
    }
}
