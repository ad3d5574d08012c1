//! Runs an adapter's entries for state, alternatives, smart pointers and stand-ins.

use super::{AdaptedChoice, AdaptedContainer, AdaptedPointer, Elements, ValueBuffer};
use crate::error::error;
use crate::layout::{Codec, ScratchObject};
use crate::model::{
    ClassAdapter, PointerAdapter, PointerKind, StandInAdapter, without_template_arguments,
};
use crate::{Live, Result, Type};
use std::ptr::null_mut;

impl AdaptedContainer {
    /// What it holds beyond its elements, if its adapter names anything.
    ///
    /// # Safety
    /// `object` is a live value of the class.
    pub unsafe fn state_of(&self, object: *mut u8) -> Result<Option<ValueBuffer>> {
        let Some(state) = self.def.state else { return Ok(None) };
        // SAFETY: the entry takes a live object, and constructs the state.
        unsafe { ValueBuffer::of_one(state.ty, |at| state.get.call(object, &[], at)) }.map(Some)
    }

    /// The state of a container of which only the `count` elements are known.
    pub fn default_state(&self, mut count: usize) -> Result<Option<ValueBuffer>> {
        let Some(state) = self.def.state else { return Ok(None) };
        let entry = state.default.ok_or_else(|| {
            let ty = self.elements.owner;
            error!(Unavailable, "elements alone make no `{ty}`: give its adapter a `default_state`")
        })?;
        let argv = [(&raw mut count).cast()];
        // SAFETY: the entry takes a count, and constructs the state.
        unsafe { ValueBuffer::of_one(state.ty, |at| entry.call(null_mut(), &argv, at)) }.map(Some)
    }
}

impl AdaptedChoice {
    /// The alternative that it holds, with its index.
    ///
    /// # Safety
    /// `object` is a live value of the class.
    pub unsafe fn current(&self, object: *mut u8) -> Result<Option<(usize, &Elements)>> {
        // SAFETY: the entry takes a live object, and stores a `size_t`.
        let index: usize = unsafe { self.def.index.get(object, &[]) }?;
        Ok(self.alternatives.get(index).map(|it| (index, it)))
    }
}

fn pointer_adapter(ty: Type) -> Option<&'static PointerAdapter<Live>> {
    if let ClassAdapter::Pointer(def) = ty.class_adapter()? { Some(def) } else { None }
}

impl AdaptedPointer {
    /// # Safety
    /// `object` is a live value of the class.
    #[inline]
    pub unsafe fn get(&self, object: *mut u8) -> Result<*mut u8> {
        // SAFETY: the entry takes a live object, and stores a pointer.
        unsafe { self.def.get.get(object, &[]) }
    }

    /// Fails if the adapter says that a load could not make an owner like this one.
    ///
    /// # Safety
    /// `object` is a live value of the class.
    #[inline]
    pub unsafe fn check(&self, object: *mut u8) -> Result<()> {
        let entry = self.def.check.filter(|_| !self.is_single);
        // SAFETY: the entry takes a live object.
        entry.map_or(Ok(()), |it| unsafe { it.call(object, &[], null_mut()) })
    }

    /// Constructs a pointer at `at` that owns `target`.
    ///
    /// # Safety
    /// `at` is memory for a value of the class. `target` is a live object that `new` has made, and
    /// that has no other owner unless the pointer is intrusive.
    pub unsafe fn adopt(&self, at: *mut u8, mut target: *mut u8) -> Result<()> {
        let none = || error!(Unavailable, "a `{}` cannot be made from a raw pointer", self.ty);
        // SAFETY: the entry takes a raw pointer, and constructs the smart one.
        unsafe {
            self.def.adopt.ok_or_else(none)?.call(null_mut(), &[(&raw mut target).cast()], at)
        }
    }

    /// Whether a pointer of type `source` converts to this one.
    pub fn converts_from(&self, source: Type) -> bool {
        converts(source, self.ty)
    }

    /// Constructs a pointer at `at` that shares the object of the one at `from`, or takes it from a unique one.
    ///
    /// # Safety
    /// `at` is memory for a value of the class, and `from` is a live `source`.
    pub unsafe fn share(&self, at: *mut u8, source: Type, from: *mut u8) -> Result<()> {
        // SAFETY: the same conditions.
        unsafe { convert(self.ty, at, source, from) }
    }

    /// Whether [`AdaptedPointer::alias`] takes a pointer of type `source`.
    pub fn can_alias(&self, source: Type) -> bool {
        let template = |ty: Type| without_template_arguments(ty.name());
        self.def.alias.is_some()
            && source.size() == self.ty.size()
            && template(source) == template(self.ty)
    }

    /// Constructs a pointer to `target` at `at`, which shares the ownership of the one at `owner`.
    ///
    /// # Safety
    /// `at` is memory for a value of the class, and `owner` is a live pointer that it
    /// [`can_alias`](Self::can_alias). `target` lives as long as the owner's object.
    pub unsafe fn alias(&self, at: *mut u8, owner: *mut u8, mut target: *mut u8) -> Result<()> {
        let none = || error!(Unavailable, "the adapter of `{}` has no `alias`", self.ty);
        // SAFETY: the entry takes such an owner and a raw pointer, and constructs the smart one.
        unsafe {
            self.def.alias.ok_or_else(none)?.call(
                null_mut(),
                &[owner, (&raw mut target).cast()],
                at,
            )
        }
    }
}

fn converts(source: Type, to: Type) -> bool {
    let mut sources = pointer_adapter(to).into_iter().flat_map(|def| &def.sources);
    source == to || sources.any(|it| converts(source, it.0))
}

/// Constructs a `to` at `at` from the `source` at `from`, through the pointers between the two.
unsafe fn convert(to: Type, at: *mut u8, source: Type, from: *mut u8) -> Result<()> {
    if source == to {
        let is_unique = pointer_adapter(to).is_some_and(|it| it.kind == PointerKind::Unique);
        // SAFETY: `from` is a live value of this type, and `at` is memory for another.
        return unsafe {
            if is_unique { to.move_construct(at, from) } else { to.copy_construct(at, from) }
        };
    }
    let mut sources = pointer_adapter(to).into_iter().flat_map(|def| &def.sources);
    let none = || error!(Mismatch, "a `{source}` does not convert to a `{to}`");
    let &(nearer, entry) = sources.find(|it| converts(source, it.0)).ok_or_else(none)?;
    // SAFETY: the entry constructs a `to` from a live `nearer`, which `convert` has made.
    unsafe {
        let between = ScratchObject::new(nearer, |place| convert(nearer, place, source, from))?;
        entry.call(null_mut(), &[between.address()], at)
    }
}

/// The stand-in that a module has for a class.
pub(in crate::layout) struct ModuleCodec(Type, &'static StandInAdapter<Live>);

impl ModuleCodec {
    pub fn of(ty: Type) -> Option<ModuleCodec> {
        let ClassAdapter::StandIn(def) = ty.class_adapter()? else { return None };
        Some(ModuleCodec(ty, def))
    }
}

// SAFETY: each entry constructs its result unless it throws, and then leaves nothing there.
unsafe impl Codec for ModuleCodec {
    fn class(&self) -> Type {
        self.0
    }

    fn stand_in(&self) -> Type {
        self.1.stand_in
    }

    unsafe fn save(&self, object: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: the entry only reads the live object, and `place` is memory for a stand-in.
        unsafe { self.1.save.call(object.cast_mut(), &[], place) }
    }

    unsafe fn load(&self, stand_in: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: the entry only reads the live stand-in, and `place` is memory for an object.
        unsafe { self.1.load.call(null_mut(), &[stand_in.cast_mut()], place) }
    }
}
