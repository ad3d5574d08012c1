//! [`Handle`]: a value, and whatever keeps it alive.
//!
//! A handle stores its value with no Rust lifetime. Invariant: the value's memory is owned by the
//! handle, kept by its [`Tracked`] record, or the library's.

use super::classify::has_destructor;
use super::gc::{Content, ForeignMemory, Kept, Link, Tracked, complete_size};
use super::locator::{Locator, Relation};
use crate::error::error;
use crate::model::{Allocator, Special};
use crate::value::{Destination, Handover, Ownership};
use crate::{Arg, Form, Permit, Result, Shape, Type, Value};
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;
use std::rc::Rc;

/// A number, a pointer or an object. A clone stands for the same object.
pub struct Handle {
    /// With a locator, its address is where the value was first found.
    arg: Arg<'static>,
    /// With none, the value needs no memory, lies in the library's, or is owned directly.
    tracked: OnceCell<Rc<Tracked>>,
    /// The handle deletes its object itself. Most objects never need a record.
    owns_directly: Cell<bool>,
    /// What a directly owned object, such as an iterator, points into. It counts as a handle of that.
    viewed: Cell<Option<Rc<Tracked>>>,
    /// Where the memory of a directly owned object may go.
    cache: Option<&'static MemoryCache>,
    /// It was made as the owner of its object, and not as a view of it.
    is_whole: bool,
    pub(super) locator: Option<Rc<Locator>>,
    pub(super) handover: Handover,
    permit: Permit,
}

#[inline(always)]
fn intrusive_pointer(ty: Type) -> Option<Type> {
    ty.class()?.intrusive_pointer
}

/// Keeps the memory of one destroyed object, which saves the next of its type an allocation.
pub struct MemoryCache {
    ty: Type,
    destroy: Option<crate::Entry>,
    memory: Cell<Option<NonNull<u8>>>,
}

impl MemoryCache {
    /// `None` for a class that is large, counts its owners, or has its own `operator new` or `delete`.
    pub fn new(ty: Type) -> Option<&'static MemoryCache> {
        const MOST_BYTES: usize = 1024;
        let lifecycle = &ty.def().lifecycle;
        let destroy = match lifecycle.destroy {
            Special::Trivial => None,
            Special::Entry(entry) => Some(entry),
            Special::Unavailable(_) => return None,
        };
        let is_plain = lifecycle.allocator == Allocator::Global
            && intrusive_pointer(ty).is_none()
            && (lifecycle.delete.is_none() || ty.class()?.is_polymorphic);
        (is_plain && ty.size() <= MOST_BYTES)
            .then(|| crate::sync::leak(MemoryCache { ty, destroy, memory: Cell::default() }))
    }

    /// A new object.
    ///
    /// # Safety
    /// `construct` makes an object of the cache's type at the address that it is given, or fails.
    #[inline(always)]
    pub unsafe fn make(
        &'static self,
        permit: Permit,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<Handle> {
        let memory = self.memory.take().map_or_else(|| self.ty.allocate(), Ok)?.as_ptr();
        // SAFETY: the memory was allocated for the type. It holds an object unless `construct` failed.
        unsafe {
            construct(memory).inspect_err(|_| self.ty.deallocate(memory))?;
            let mut handle = Handle::kept_by(permit, Arg::place(self.ty, memory, false), None);
            (handle.owns_directly, handle.is_whole, handle.cache) = (true.into(), true, Some(self));
            Ok(handle)
        }
    }
}

impl Handle {
    /// A handle that owns `value`, if that is owned, and keeps nothing else alive.
    #[inline(always)]
    pub fn new(permit: Permit, mut value: Value<'static>) -> Handle {
        let mut handle = Handle::kept_by(permit, value.as_arg(), None);
        handle.is_whole = value.is_owned();
        if value.has_temporaries() || value.ownership() == Ownership::InPlace {
            handle.tracked = Tracked::of(&handle.arg, Content::Object(value)).into();
        } else if value.is_owned() {
            value.release();
            handle.owns_directly.set(true);
            intrusive_pointer(handle.ty()).inspect(|&pointer| handle.own_through(pointer));
        }
        handle
    }

    /// Gives a new object that counts its owners to an intrusive pointer. Otherwise the first such
    /// pointer that the library made and dropped would delete it.
    #[inline(never)]
    fn own_through(&mut self, pointer: Type) {
        let Ok(share) = Destination::heap(pointer).adopt(self.permit, self.arg).map(Rc::new) else {
            return;
        };
        self.owns_directly.set(false);
        let (address, size) = (self.arg.address().addr(), complete_size(&self.arg));
        self.tracked =
            Tracked::new(address, size, Some(self.ty()), Content::Share(share.clone())).into();
        self.handover.share = share.into();
    }

    /// A number, an enumerator, `nullptr` or, as the receiver of a static variable, nothing.
    #[inline]
    pub fn constant(permit: Permit, value: Arg<'static>) -> Handle {
        Handle::kept_by(permit, value, None)
    }

    /// A value that lies in, or points to, `size` bytes of the front end's.
    ///
    /// # Safety
    /// The bytes last as long as `memory`.
    pub unsafe fn lent(
        permit: Permit,
        arg: Arg,
        size: usize,
        memory: Rc<dyn ForeignMemory>,
    ) -> Self {
        // A pointer may lead just past the end.
        let tracked = Tracked::new(arg.address().addr(), size + 1, None, Content::Foreign(memory));
        Handle::kept_by(permit, arg, Some(tracked))
    }

    /// A `void*` that the library may only hand back. `memory` is kept while it has that.
    pub fn opaque_pointer(
        permit: Permit,
        address: *mut u8,
        memory: Rc<dyn ForeignMemory>,
    ) -> Handle {
        // SAFETY: it promises no bytes.
        unsafe { Handle::lent(permit, Arg::pointer(Type::VOID, address, false), 0, memory) }
    }

    /// Bytes that act as a string literal.
    pub fn text(permit: Permit, bytes: &[u8]) -> Handle {
        let text = Rc::new(Kept([bytes, &[0]].concat()));
        // SAFETY: the bytes are those of the vector that the handle keeps.
        unsafe { Handle::lent(permit, Arg::terminated_text(&text.0), bytes.len(), text.clone()) }
    }

    /// A copy of a text, as a new standard string of type `ty` that cannot be written.
    pub fn string(permit: Permit, ty: Type, bytes: &[u8]) -> Result<Handle> {
        Ok(Handle::new(permit, Destination::heap(ty).text(bytes)?).into_const())
    }

    /// A braced list, which keeps its items. It is gone once one of them has moved.
    pub fn list(permit: Permit, items: Rc<[Rc<Handle>]>) -> Result<Handle> {
        // SAFETY: `kept` holds each argument together with the item that it borrows from.
        let detach = |arg: Arg| unsafe { Arg::from_parts(arg.shape(), arg.payload()) };
        let args: Vec<_> = items.iter().map(|it| it.arg().map(detach)).collect::<Result<_>>()?;
        let movable = items.iter().zip(&args).filter(|it| it.0.locator.is_some());
        let movable: Vec<_> = movable.map(|(item, arg)| (item.clone(), arg.address())).collect();
        let kept = Rc::new(Kept((args, items)));
        // SAFETY: the list points to the arguments in `kept`.
        let mut list = unsafe { Handle::lent(permit, Arg::list(&kept.0.0), 0, kept.clone()) };
        list.tracked.get().inspect(|it| it.has_escaped.set(false));
        if !movable.is_empty() {
            list.locator = Some(Locator::new(&list, Relation::Items(movable)));
        }
        Ok(list)
    }

    /// A value whose memory `tracked` keeps, or else the library. `tracked` has counted the handle.
    #[inline(always)]
    pub(super) fn kept_by(permit: Permit, arg: Arg, tracked: Option<Rc<Tracked>>) -> Handle {
        let (mut shape, mut payload) = (arg.shape(), arg.payload());
        if shape.is_place() || (shape.form == Form::Pointer && !shape.is_literal) {
            (shape.is_owned, shape.is_literal, payload[1]) = (false, false, 0);
        }
        Handle {
            // SAFETY: it is the same value. `Handle::arg` gives it out only while it is not gone.
            arg: unsafe { Arg::from_parts(shape, payload) },
            tracked: tracked.map(OnceCell::from).unwrap_or_default(),
            owns_directly: Cell::new(false),
            viewed: Cell::new(None),
            cache: None,
            is_whole: false,
            locator: None,
            handover: Handover::default(),
            permit,
        }
    }

    /// The same object, which can no longer be written through this handle.
    #[inline]
    pub fn into_const(mut self) -> Handle {
        self.arg = self.arg.to_const();
        self
    }

    #[inline]
    pub fn permit(&self) -> Permit {
        self.permit
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.arg.shape()
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.shape().ty
    }

    #[inline(always)]
    fn is_gone(&self) -> bool {
        self.tracked.get().is_some_and(|it| it.is_gone())
    }

    /// The value, where it is now. It is an error if it has been deleted or removed.
    #[inline]
    pub fn arg(&self) -> Result<Arg<'_>> {
        if self.is_gone() {
            let cause = match self.tracked.get().is_some_and(|it| it.was_on_loan.get()) {
                true => "C++ lent it for one call, which has returned, so copy it during that call",
                false => "it has been deleted, or its container has changed",
            };
            return Err(error!(Null, "this `{}` is gone: {cause}", self.ty()));
        }
        let Some(locator) = &self.locator else { return Ok(self.arg) };
        let payload = [locator.locate(&self.arg)?.expose_provenance(), self.arg.payload()[1]];
        // SAFETY: the locator has found a live value of the same type there.
        Ok(unsafe { Arg::from_parts(self.shape(), payload) })
    }

    /// The value, unless it is gone or has to be located first.
    #[inline(always)]
    pub fn fixed(&self) -> Option<Arg<'_>> {
        (self.locator.is_none() && !self.is_gone()).then_some(self.arg)
    }

    /// Where the value is, if it has this shape and is not gone.
    #[inline(always)]
    pub fn address_if(&self, shape: &Shape) -> Option<*mut u8> {
        match &self.locator {
            _ if !self.shape().same(shape) || self.is_gone() => None,
            None => Some(self.arg.address()),
            Some(locator) => locator.locate(&self.arg).ok(),
        }
    }

    /// Whether a call may use it at once: it need not be located, or marked if it `escapes`.
    #[inline(always)]
    pub fn is_settled(&self, escapes: bool) -> bool {
        self.locator.is_none()
            && match self.tracked.get() {
                Some(tracked) => (tracked.has_escaped.get() || !escapes) && !tracked.is_gone(),
                None => !(escapes && self.owns_directly.get()),
            }
    }

    /// [`Handle::address_if`], for one that [`Handle::is_settled`].
    #[inline(always)]
    pub fn settled_address(&self, shape: &Shape) -> Option<*mut u8> {
        self.shape().same(shape).then(|| self.arg.address())
    }

    /// [`Handle::address_if`], for the shape that the value has as an argument.
    #[inline(always)]
    pub fn argument_if(&self, shape: &Shape) -> Option<*mut u8> {
        let is_same = self.as_argument(self.arg).shape().same(shape);
        is_same.then(|| self.address_if(&self.shape()))?
    }

    /// [`Handle::fixed`] as an argument.
    #[inline(always)]
    pub fn fixed_argument(&self) -> Option<Arg<'_>> {
        self.fixed().map(|arg| self.as_argument(arg))
    }

    /// Lets a smart pointer parameter take or share the object, if the handle owns it.
    #[inline]
    pub(super) fn as_argument<'a>(&'a self, arg: Arg<'a>) -> Arg<'a> {
        if self.is_owner() || self.handover.share.get().is_some() {
            self.handover.on(arg)
        } else {
            arg
        }
    }

    /// Whether its object is ours to destroy, once nothing points to it.
    #[inline(always)]
    pub fn is_owner(&self) -> bool {
        self.is_whole && self.tracked.get().is_none_or(|it| it.is_owner())
    }

    /// Whether dropping it would destroy its object: it owns it, and the last object that was given
    /// a pointer to it no longer has that, or could not delete it.
    pub fn is_sole_owner(&self) -> bool {
        let is_held = |tracked: &Rc<Tracked>| {
            let holder = tracked.last_holder().filter(|it| it.follows_pointers() && !it.is_gone());
            holder.is_some_and(|it| it.points_to(tracked) != Some(false))
        };
        let passed = self.tracked().filter(|it| it.was_passed_by_pointer.get());
        self.is_owner() && !passed.is_some_and(is_held)
    }

    /// Call it before the library gets the value's address.
    #[inline(always)]
    pub fn mark_escaped(&self) {
        self.track().inspect(|it| it.mark_escaped());
    }

    /// Its record, if it has needed one so far.
    #[inline(always)]
    pub(super) fn tracked(&self) -> Option<&Rc<Tracked>> {
        self.tracked.get()
    }

    /// Its record, which is made now if the handle owns its object directly.
    #[inline(always)]
    pub(super) fn track(&self) -> Option<&Rc<Tracked>> {
        self.tracked.get().or_else(|| self.owns_directly.get().then(|| self.start_tracking()))
    }

    #[inline(never)]
    fn start_tracking(&self) -> &Rc<Tracked> {
        self.owns_directly.set(false);
        let (ty, address) = (self.ty(), self.arg.address());
        // SAFETY: the handle owned this object, which `new` made, and the flag has just ended that.
        let object = Content::Object(unsafe { Value::owning(ty, address, Ownership::Heap) });
        let tracked = Tracked::new(address.addr(), complete_size(&self.arg), Some(ty), object);
        if let Some(viewed) = self.viewed.take() {
            tracked.link_to(&viewed, Link::KeepsAlive);
            tracked.retains_dropped.set(true);
            viewed.release();
        }
        self.tracked.get_or_init(|| tracked)
    }

    /// The record that has to last for this value's memory to last.
    #[inline(always)]
    pub(super) fn memory_owner(&self) -> Option<Rc<Tracked>> {
        match self.tracked.get() {
            Some(tracked) => tracked.memory_owner(),
            None if !self.owns_directly.get() => None,
            None if has_destructor(self.ty()) => Some(self.start_tracking().clone()),
            None => self.viewed.take().inspect(|it| self.viewed.set(Some(it.clone()))),
        }
    }

    /// Has this value keep the memory of `source` alive.
    #[inline]
    pub(super) fn keep_alive(&self, source: &Handle) {
        if let (Some(tracked), Some(owner)) = (self.track(), source.memory_owner()) {
            tracked.link_to(&owner, Link::KeepsAlive);
        }
    }

    /// Like [`Handle::keep_alive`] for a new object with no destructor, such as an iterator. That
    /// needs no record, unless `source` was given other objects that it might point to instead.
    #[inline(always)]
    pub(super) fn view(&self, source: &Handle) {
        let is_simple = |it: &Rc<Tracked>| it.has_escaped.get() && it.links_to_no_object();
        match source.memory_owner().filter(|it| self.owns_directly.get() && is_simple(it)) {
            Some(owner) => self.viewed.set(Some(owner.retain())),
            None => self.keep_alive(source),
        }
    }
}

impl Clone for Handle {
    fn clone(&self) -> Handle {
        let tracked = self.track().map(|it| it.retain().into()).unwrap_or_default();
        let (locator, handover) = (self.locator.clone(), self.handover.clone());
        Handle {
            tracked,
            owns_directly: false.into(),
            viewed: None.into(),
            locator,
            handover,
            ..*self
        }
    }
}

impl Drop for Handle {
    #[inline(always)]
    fn drop(&mut self) {
        if self.owns_directly.get() {
            // It has no destructor, so it may outlast what it views.
            self.viewed.get_mut().take().inspect(|it| it.release());
            let memory = self.arg.address();
            // SAFETY: the handle owns the object, which `new` made, and is not used again.
            unsafe {
                let Some(cache) = self.cache.filter(|it| it.memory.get().is_none()) else {
                    return drop(Value::owning(self.ty(), memory, Ownership::Heap));
                };
                cache.destroy.inspect(|it| _ = it.call(memory, &[], std::ptr::null_mut()));
                // The destructor may have dropped another of its class, and so filled the cache.
                cache
                    .memory
                    .replace(NonNull::new(memory))
                    .inspect(|it| cache.ty.deallocate(it.as_ptr()));
            }
        } else if let Some(tracked) = self.tracked.take() {
            // The record's own `shared_ptr` has to be the last.
            self.handover.share.take();
            tracked.release();
        }
    }
}
