//! [`Handle`]: a value, and whatever keeps it alive.

use super::Permit;
use crate::error::error;
use crate::managed::anchor::Anchor;
use crate::managed::life::{Content, ForeignMemory, Life, Tie};
use crate::managed::profile::has_destructor;
use crate::model::{Allocator, Special};
use crate::value::{Handover, Ownership};
use crate::{Arg, Form, Result, Shape, Type, Value};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// A number, a pointer or an object. A clone stands for the same object.
pub struct Handle {
    /// With an anchor, its address is where the value was first found.
    arg: Arg<'static>,
    /// With none, the value needs no memory, lives in the library's, or is alone.
    life: OnceCell<Rc<Life>>,
    /// It deletes the object itself, since most objects never need a life.
    is_alone: Cell<bool>,
    /// What a view that is alone points into. It counts among the handles of that.
    viewed: Cell<Option<Rc<Life>>>,
    /// Where its memory may go when it is alone.
    spare: Option<&'static MemoryCache>,
    /// It is the whole object of its life, and no view of it.
    is_whole: bool,
    pub(in crate::managed) anchor: Option<Rc<Anchor>>,
    pub(in crate::managed) offer: Handover,
    permit: Permit,
}

/// The memory of the last object that one constructor made, which saves the next an allocation.
pub struct MemoryCache {
    ty: Type,
    destroy: Option<crate::Entry>,
    memory: Cell<*mut u8>,
}

impl MemoryCache {
    /// `None` for a class that is large, or that could tell.
    pub fn new(ty: Type) -> Option<&'static MemoryCache> {
        const MOST_BYTES: usize = 1024;
        let lifecycle = &ty.def().lifecycle;
        let destroy = match lifecycle.destroy {
            Special::Trivial => None,
            Special::Entry(entry) => Some(entry),
            Special::Unavailable(_) => return None,
        };
        let is_plain = lifecycle.allocator == Allocator::Global
            && (lifecycle.delete.is_none() || ty.class()?.is_polymorphic);
        (is_plain && ty.size() <= MOST_BYTES)
            .then(|| crate::sync::leak(MemoryCache { ty, destroy, memory: Cell::default() }))
    }

    /// A new object.
    ///
    /// # Safety
    /// As for [`Type::new_with`].
    #[inline(always)]
    pub unsafe fn make(
        &'static self,
        permit: Permit,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<Handle> {
        let memory = std::ptr::NonNull::new(self.memory.take())
            .map_or_else(|| self.ty.allocate(), Ok)?
            .as_ptr();
        // SAFETY: the memory is room for the type, and holds no object after a failure.
        unsafe {
            construct(memory).inspect_err(|_| self.ty.deallocate(memory))?;
            let mut handle = Handle::kept_by(permit, Arg::place(self.ty, memory, false), None);
            (handle.is_alone, handle.is_whole, handle.spare) = (Cell::new(true), true, Some(self));
            Ok(handle)
        }
    }
}

impl Life {
    /// The library is about to get its address.
    #[inline(always)]
    pub(in crate::managed) fn mark_escaped(self: &Rc<Life>) {
        if !self.is_seen.get() {
            self.start_watch();
        }
    }

    #[inline(never)]
    fn start_watch(self: &Rc<Life>) {
        self.is_seen.set(true);
        let has_own_heap = |ty: Type| {
            matches!(ty.def().lifecycle.allocator, Allocator::Own { .. })
                && ty.class().is_some_and(|it| it.is_polymorphic)
        };
        if self.is_object.get() && self.ty.is_some_and(has_own_heap) {
            self.vtable.set(self.first_word());
        }
        if self.is_object.get() {
            self.watch.owner.store(self.id.slot as usize + 1, std::sync::atomic::Ordering::Relaxed);
        }
        // SAFETY: the watch stays in its `Rc`, and the flag lets it start only once.
        unsafe { self.watch.start() }
    }

    fn first_word(&self) -> usize {
        // SAFETY: the object began with a vtable pointer, and its memory has not been freed.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.watch.address()).read_volatile() }
    }

    /// Whether the library has deleted the object.
    #[inline(always)]
    pub(in crate::managed) fn is_gone(&self) -> bool {
        self.watch.is_freed() || (self.vtable.get() != 0 && self.vtable.get() != self.first_word())
    }
}

impl Handle {
    /// What a new object, a number or a static variable needs no more than.
    #[inline(always)]
    pub fn new(permit: Permit, mut value: Value<'static>) -> Handle {
        let mut handle = Handle::kept_by(permit, value.as_arg(), None);
        handle.is_whole = value.is_owned();
        if value.has_temporaries() || value.ownership() == Ownership::InPlace {
            handle.life = Life::of(&handle.arg, Content::Object(value)).into();
        } else if value.is_owned() {
            value.release();
            handle.is_alone.set(true);
        }
        handle
    }

    /// A number, an enumerator, `nullptr` or, as the receiver of a static variable, nothing.
    #[inline]
    pub fn constant(permit: Permit, value: Arg<'static>) -> Handle {
        Handle::kept_by(permit, value, None)
    }

    /// A value that lies in, or points to, `size` bytes of the front end's.
    ///
    /// # Safety
    /// They last as long as `guest`.
    pub unsafe fn lent(
        permit: Permit,
        arg: Arg,
        size: usize,
        guest: Rc<dyn ForeignMemory>,
    ) -> Handle {
        // A pointer may lead just past the end.
        let life = Life::new(arg.address().addr(), size + 1, None, Content::Guest(guest));
        Handle::kept_by(permit, arg, Some(life))
    }

    /// A copy of a text, as a new standard string of type `ty` that cannot be written.
    pub fn string(permit: Permit, ty: Type, bytes: &[u8]) -> Result<Handle> {
        Ok(Handle::new(permit, crate::value::Destination::heap(ty).text(bytes)?).into_const())
    }

    /// A braced list, which keeps its items.
    pub(in crate::managed) fn listing(permit: Permit, items: Rc<[Rc<Handle>]>) -> Result<Handle> {
        struct Items(
            Vec<Arg<'static>>,
            #[expect(dead_code, reason = "they keep the values")] Rc<[Rc<Handle>]>,
        );
        impl ForeignMemory for Items {}
        // SAFETY: the guest below keeps each item.
        let detach = |arg: Arg| unsafe { Arg::from_parts(arg.shape(), arg.payload()) };
        let args = items.iter().map(|it| it.arg().map(detach)).collect::<Result<_>>()?;
        let items = Rc::new(Items(args, items));
        // SAFETY: the guest holds the arguments, and the items that they borrow from.
        let list = unsafe { Handle::lent(permit, Arg::list(&items.0), 0, items.clone()) };
        list.life.get().inspect(|life| life.is_seen.set(false));
        Ok(list)
    }

    /// A value that lives as long as `life`, one of whose handles it becomes; or as the library has it.
    #[inline(always)]
    pub(in crate::managed) fn kept_by(permit: Permit, arg: Arg, life: Option<Rc<Life>>) -> Handle {
        let (mut shape, mut payload) = (arg.shape(), arg.payload());
        if shape.is_place() || (shape.form == Form::Pointer && !shape.is_literal) {
            (shape.is_owned, shape.is_literal, payload[1]) = (false, false, 0);
        }
        // SAFETY: it is the same value, whose lifetime the caller has worked out.
        let arg = unsafe { Arg::from_parts(shape, payload) };
        let (life, is_alone) = (life.map(OnceCell::from).unwrap_or_default(), Cell::new(false));
        Handle {
            arg,
            life,
            is_alone,
            is_whole: false,
            spare: None,
            viewed: Cell::new(None),
            anchor: None,
            offer: Handover::default(),
            permit,
        }
    }

    /// The same object, which can no longer be written through it.
    #[inline]
    pub fn into_const(mut self) -> Handle {
        self.arg = self.arg.to_const();
        self
    }

    /// The one that it was made under.
    #[inline]
    pub fn permit(&self) -> Permit {
        self.permit
    }

    #[inline(always)]
    fn is_gone(&self) -> bool {
        self.life.get().is_some_and(|it| it.is_gone())
    }

    /// The value, where it is now. It is an error if it has been deleted or removed.
    #[inline]
    pub fn arg(&self) -> Result<Arg<'_>> {
        let mut arg = self.arg;
        if self.is_gone() {
            return Err(error!(
                Null,
                "this `{}` is gone: it has been deleted, or its container has changed",
                arg.ty()
            ));
        }
        if let Some(anchor) = &self.anchor {
            let payload = [anchor.locate(&arg)?.expose_provenance(), arg.payload()[1]];
            // SAFETY: the anchor has found where the same value now is.
            arg = unsafe { Arg::from_parts(arg.shape(), payload) };
        }
        Ok(arg)
    }

    /// The value, unless it has to be found first or is gone.
    #[inline(always)]
    pub fn fixed(&self) -> Option<Arg<'_>> {
        (self.anchor.is_none() && !self.is_gone()).then_some(self.arg)
    }

    /// Where the value is, if it has this shape and is not gone.
    #[inline(always)]
    pub fn address_if(&self, shape: &Shape) -> Option<*mut u8> {
        match &self.anchor {
            _ if !self.shape().same(shape) || self.is_gone() => None,
            None => Some(self.arg.address()),
            Some(anchor) => anchor.locate(&self.arg).ok(),
        }
    }

    /// Whether it needs neither to be found nor, if `is_seen`, to be exposed.
    #[inline(always)]
    pub fn is_settled(&self, is_seen: bool) -> bool {
        self.anchor.is_none()
            && match self.life.get() {
                Some(life) => (life.is_seen.get() || !is_seen) && !life.is_gone(),
                None => !(is_seen && self.is_alone.get()),
            }
    }

    /// [`Handle::address_if`], for one that [`Handle::is_settled`].
    #[inline(always)]
    pub fn settled_address(&self, shape: &Shape) -> Option<*mut u8> {
        self.shape().same(shape).then(|| self.arg.address())
    }

    /// The same, if the value has this shape as an operand.
    #[inline(always)]
    pub fn argument_if(&self, shape: &Shape) -> Option<*mut u8> {
        let is_same = self.implicitly_movable(self.arg).shape().same(shape);
        is_same.then(|| self.address_if(&self.shape()))?
    }

    /// [`Handle::fixed`] as an argument.
    #[inline(always)]
    pub fn fixed_argument(&self) -> Option<Arg<'_>> {
        self.fixed().map(|arg| self.implicitly_movable(arg))
    }

    #[inline]
    pub(super) fn implicitly_movable<'a>(&'a self, arg: Arg<'a>) -> Arg<'a> {
        if self.is_owner() || self.offer.share.get().is_some() { self.offer.on(arg) } else { arg }
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.arg.shape()
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.shape().ty
    }

    /// Whether its object is ours to destroy, once nothing points to it.
    #[inline(always)]
    pub fn is_owner(&self) -> bool {
        self.is_whole && self.life.get().is_none_or(|it| it.is_owner())
    }

    /// Its life, unless it has not needed one.
    #[inline(always)]
    pub(in crate::managed) fn present_life(&self) -> Option<&Rc<Life>> {
        self.life.get()
    }

    /// What has to live for the value to live, if anything.
    #[inline(always)]
    pub(in crate::managed) fn life(&self) -> Option<&Rc<Life>> {
        self.life.get().or_else(|| self.is_alone.get().then(|| self.make_life()))
    }

    #[inline(never)]
    fn make_life(&self) -> &Rc<Life> {
        self.is_alone.set(false);
        // SAFETY: the handle owned the object, and no longer does.
        let (object, size) =
            unsafe { (self.owned_value(), super::layout::complete_size(&self.arg)) };
        let life = self.life.get_or_init(|| {
            Life::new(object.address().addr(), size, Some(object.ty()), Content::Object(object))
        });
        if let Some(viewed) = self.viewed.take() {
            life.meet(&viewed, Tie::Keeps);
            life.is_holding.set(true);
            viewed.release();
        }
        life
    }

    /// The life that has to last for this value's memory to last.
    #[inline(always)]
    pub(in crate::managed) fn keeper(&self) -> Option<Rc<Life>> {
        match self.life.get() {
            Some(life) => life.keeper(),
            None if !self.is_alone.get() => None,
            None if has_destructor(self.ty()) => Some(self.make_life().clone()),
            None => self.viewed.take().inspect(|it| self.viewed.set(Some(it.clone()))),
        }
    }

    /// Has this new object, which has no destructor, keep what it points into. It needs no life of its
    /// own for that, unless its keeper has been given objects that it might point to instead.
    #[inline(always)]
    pub(in crate::managed) fn view(&self, keeper: Option<Rc<Life>>) {
        match keeper {
            Some(keeper)
                if self.is_alone.get() && keeper.is_seen.get() && keeper.has_no_guests() =>
            {
                keeper.handles.set(keeper.handles.get() + 1);
                self.viewed.set(Some(keeper));
            }
            keeper => {
                _ = self.life().zip(keeper).inspect(|(life, keeper)| life.meet(keeper, Tie::Keeps))
            }
        }
    }

    /// Its life, for one more handle.
    #[inline]
    pub(in crate::managed) fn shared_life(&self) -> Option<Rc<Life>> {
        self.life().inspect(|it| it.handles.set(it.handles.get() + 1)).cloned()
    }

    /// # Safety
    /// Nothing else will delete the object.
    #[inline]
    unsafe fn owned_value(&self) -> Value<'static> {
        // SAFETY: a handle is alone only with an object that `new` made.
        unsafe { Value::owning(self.arg.ty(), self.arg.address(), Ownership::Heap) }
    }
}

impl Clone for Handle {
    fn clone(&self) -> Handle {
        let life = self.shared_life().map(OnceCell::from).unwrap_or_default();
        let (anchor, offer) = (self.anchor.clone(), self.offer.clone());
        Handle { life, is_alone: Cell::new(false), viewed: Cell::new(None), anchor, offer, ..*self }
    }
}

impl Drop for Handle {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_alone.get() {
            // It has no destructor, so it may outlast what it views.
            self.viewed.get_mut().take().inspect(|it| it.release());
            // SAFETY: the handle owns the object, and is not used again.
            unsafe {
                let Some(spare) = self.spare.filter(|it| it.memory.get().is_null()) else {
                    return drop(self.owned_value());
                };
                let memory = self.arg.address();
                spare.destroy.inspect(|it| _ = it.call(memory, &[], std::ptr::null_mut()));
                // The destructor may have dropped another of its class.
                std::ptr::NonNull::new(spare.memory.replace(memory))
                    .inspect(|it| spare.ty.deallocate(it.as_ptr()));
            }
        } else if let Some(life) = self.life.take() {
            // The life's own share of a `shared_ptr` has to be the last.
            self.offer.share.take();
            life.release();
        }
    }
}
