//! Lists the elements of an object that has an adapter, and makes such an object out of elements.

use super::Placement;
use crate::error::error;
use crate::layout::Layout;
use crate::memory::Scratch;
use crate::model::{ContainerKind, ElementAccess, abi};
use crate::{Live, Result, Type};
use std::ptr::null_mut;
use std::sync::OnceLock;

/// The elements of a container, or one alternative of an optional or a variant.
pub struct Elements {
    pub owner: Type,
    pub layout: &'static Layout,
    pub kind: ContainerKind,
    pub(super) access: &'static ElementAccess<Live>,
    pub(super) placement: OnceLock<Placement>,
}

/// What it means when a set or a map keeps fewer elements than it was given.
#[derive(Clone, Copy, PartialEq)]
pub enum EqualKeys {
    Fail,
    Merge,
}

/// Memory for adjacent values of one type. It destroys those that are known to be constructed.
pub struct ValueBuffer {
    memory: Scratch,
    ty: Type,
    len: usize,
    constructed: usize,
}

impl ValueBuffer {
    /// The memory is not initialised.
    pub fn new(ty: Type, len: usize) -> Result<ValueBuffer> {
        let memory = Scratch::new(ty.size().saturating_mul(len), ty.align())?;
        Ok(ValueBuffer { memory, ty, len, constructed: 0 })
    }

    /// # Safety
    /// If `construct` succeeds, it has made a `ty` at the address that it was given.
    pub(super) unsafe fn of_one(
        ty: Type,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<Self> {
        let mut buffer = ValueBuffer::new(ty, 1)?;
        construct(buffer.start())?;
        buffer.constructed = 1;
        Ok(buffer)
    }

    pub fn start(&self) -> *mut u8 {
        self.memory.address()
    }

    /// The address of each value.
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = *mut u8> + use<> {
        let (start, size) = (self.start(), self.ty.size());
        (0..self.len).map(move |index| start.wrapping_add(index * size))
    }

    /// # Safety
    /// The first `count` values are constructed, and nothing else destroys them.
    pub unsafe fn set_constructed(&mut self, count: usize) {
        self.constructed = count;
    }
}

impl Drop for ValueBuffer {
    fn drop(&mut self) {
        if self.constructed > 0 && !self.ty.is_trivial() {
            // SAFETY: these values are constructed. A destructor's failure has nowhere to go.
            self.addresses()
                .take(self.constructed)
                .for_each(|at| drop(unsafe { self.ty.destroy(at) }));
        }
    }
}

/// Where the elements of one object lie, in its order. It owns the copies of any that have no address.
#[repr(C)]
pub struct Listing {
    raw: abi::Listing,
    element: Type,
    /// The runs before the latest.
    earlier: Vec<(*mut u8, usize)>,
    copies: Option<ValueBuffer>,
}

unsafe extern "C" fn flush(raw: *mut abi::Listing) {
    // SAFETY: generated code passes back the pointer that it got, which is to a whole `Listing`.
    let listing = unsafe { &mut *raw.cast::<Listing>() };
    listing.earlier.push((listing.raw.first, listing.raw.count));
}

unsafe extern "C" fn allocate(raw: *mut abi::Listing, count: usize) -> *mut u8 {
    // SAFETY: generated code passes back the pointer that it got, which is to a whole `Listing`.
    let listing = unsafe { &mut *raw.cast::<Listing>() };
    listing.earlier.clear();
    listing.copies = ValueBuffer::new(listing.element, count).ok();
    let start = listing.copies.as_ref().map_or(null_mut(), ValueBuffer::start);
    (listing.raw.first, listing.raw.count, listing.raw.has_failed) =
        (start, count, start.is_null());
    start
}

impl Listing {
    #[inline]
    fn new(element: Type) -> Listing {
        let raw = abi::Listing {
            first: null_mut(),
            count: 0,
            copied: 0,
            has_failed: false,
            flush,
            allocate,
        };
        Listing { raw, element, earlier: Vec::new(), copies: None }
    }

    /// The start and the length of each run of adjacent elements.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (*mut u8, usize)> + Clone {
        self.earlier.iter().copied().chain([(self.raw.first, self.raw.count)])
    }

    /// The start and the length of the only run, if all elements are adjacent.
    #[inline]
    pub fn contiguous(&self) -> Option<(*mut u8, usize)> {
        self.earlier.is_empty().then_some((self.raw.first, self.raw.count))
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.runs().map(|run| run.1).sum()
    }

    pub fn addresses(&self) -> impl Iterator<Item = *mut u8> + Clone {
        let size = self.element.size();
        self.runs()
            .flat_map(move |(start, len)| (0..len).map(move |it| start.wrapping_add(it * size)))
    }

    pub fn nth(&self, mut index: usize) -> Option<*mut u8> {
        self.runs().find_map(|(start, len)| {
            let found = (index < len).then(|| start.wrapping_add(index * self.element.size()));
            index = index.wrapping_sub(len);
            found
        })
    }

    /// Whether the elements are copies, because the object has none with an address.
    #[inline]
    pub fn has_copies(&self) -> bool {
        self.copies.is_some()
    }
}

impl Drop for Listing {
    #[inline]
    fn drop(&mut self) {
        if let Some(copies) = &mut self.copies {
            // Generated code counts each copy once it has constructed it.
            copies.constructed = self.raw.copied;
        }
    }
}

impl Elements {
    pub(super) fn new(
        owner: Type,
        access: &'static ElementAccess<Live>,
        layout: &'static Layout,
        kind: ContainerKind,
    ) -> Elements {
        Elements { owner, layout, kind, access, placement: OnceLock::new() }
    }

    pub fn has_keys(&self) -> bool {
        matches!(self.kind, ContainerKind::Set | ContainerKind::Map)
    }

    #[inline]
    pub fn can_resize(&self) -> bool {
        self.access.resize.is_some()
    }

    /// # Safety
    /// `object` is a live value of the class. If that is an optional or a variant, it holds this
    /// alternative.
    #[inline]
    pub unsafe fn list(&self, object: *mut u8) -> Result<Listing> {
        let mut listing = Listing::new(self.layout.ty);
        // SAFETY: the entry takes a live object and a listing.
        unsafe { self.access.list.call(object, &[(&raw mut listing).cast()], null_mut()) }?;
        if listing.raw.has_failed { Err(self.unlisted()) } else { Ok(listing) }
    }

    /// Constructs an object at `at`, by moving from `elements`. After an error there is none.
    ///
    /// # Safety
    /// `at` is memory for a value of the class. The elements are constructed, and so is `state` if
    /// the class has one.
    pub unsafe fn fill(
        &self,
        at: *mut u8,
        elements: &ValueBuffer,
        state: *mut u8,
        equal_keys: EqualKeys,
    ) -> Result<()> {
        let mut count = elements.len;
        // SAFETY: the arguments are those that `ElementAccess::fill` lists. Each element that `resize`
        // has made is live, and can be assigned to.
        unsafe {
            if let Some(fill) = self.access.fill {
                fill.call(null_mut(), &[(&raw mut count).cast(), state, elements.start()], at)?;
                let may_merge = equal_keys == EqualKeys::Merge && self.has_keys();
                return self.check_count(at, if may_merge { count } else { elements.len }, count);
            }
            let listing = self.resize(at, count, state)?;
            let mut moves = listing.addresses().zip(elements.addresses());
            let moved = moves.try_for_each(|(to, from)| elements.ty.move_assign(to, from));
            moved.inspect_err(|_| drop(self.owner.destroy(at)))
        }
    }

    /// Constructs an object at `at` with `count` elements of any value, and lists them where they lie.
    /// After an error there is none.
    ///
    /// # Safety
    /// `at` is memory for a value of the class, and `state` is constructed if the class has one.
    #[inline]
    pub unsafe fn resize(&self, at: *mut u8, mut count: usize, state: *mut u8) -> Result<Listing> {
        let none = || error!(Unavailable, "a `{}` cannot be resized", self.owner);
        let mut listing = Listing::new(self.layout.ty);
        let argv = [(&raw mut count).cast(), state, (&raw mut listing).cast()];
        // SAFETY: the arguments are those that `ElementAccess::resize` lists.
        unsafe {
            self.access.resize.ok_or_else(none)?.call(null_mut(), &argv, at)?;
            let has_places = !listing.raw.has_failed && !listing.has_copies();
            self.check_count(at, count, if has_places { listing.count() } else { 0 })?;
        }
        Ok(listing)
    }

    /// Adds an element that is moved from `parts`.
    ///
    /// # Safety
    /// `object` is a live container of the class, and `state` its state. `parts` are live values of the
    /// [`Elements::part_types`].
    pub unsafe fn add(&self, object: *mut u8, parts: &[*mut u8], state: *mut u8) -> Result<()> {
        let none = || error!(Unavailable, "a `{}` cannot grow: assign a whole one", self.owner);
        let mut count = 1usize;
        let argv = [&[(&raw mut count).cast(), state], parts].concat();
        // SAFETY: the arguments are those that `ElementAccess::add` lists.
        unsafe { self.access.add.ok_or_else(none)?.call(object, &argv, null_mut()) }
    }

    /// The first element that has the key at `key`.
    ///
    /// # Safety
    /// `object` is a live set or map of the class, and `key` a live value of its key type.
    pub unsafe fn find(&self, object: *mut u8, key: *mut u8) -> Result<Option<*mut u8>> {
        let none = || error!(Unavailable, "the adapter of `{}` has no `find`", self.owner);
        // SAFETY: the entry takes these, and stores a pointer.
        let found: *mut u8 = unsafe { self.access.find.ok_or_else(none)?.get(object, &[key]) }?;
        if found.addr() == abi::NO_PAIR {
            return Err(error!(
                Unavailable,
                "the entries of `{}` are not laid out as pairs, so none can be looked up",
                self.owner
            ));
        }
        Ok((!found.is_null()).then_some(found))
    }

    /// Destroys the new object at `at` unless it has as many elements as it was given.
    #[inline]
    unsafe fn check_count(&self, at: *mut u8, wanted: usize, found: usize) -> Result<()> {
        if wanted == found {
            return Ok(());
        }
        // SAFETY: an entry has just constructed it.
        let _ = unsafe { self.owner.destroy(at) };
        let cause = match self.has_keys() {
            true => "some of their keys are equal",
            false => "if it has a capacity, name that as its adapter's `state`",
        };
        Err(error!(
            Range,
            "a `{}` that is given {wanted} elements keeps {found}: {cause}", self.owner
        ))
    }

    #[cold]
    fn unlisted(&self) -> crate::Error {
        error!(
            Unavailable,
            "the elements of `{}` have no lasting address: have its adapter's `value` give copies",
            self.owner
        )
    }
}
