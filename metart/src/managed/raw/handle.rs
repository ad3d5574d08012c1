//! [`Handle`]: a value, and whatever keeps it alive.

use super::Permit;
use crate::managed::anchor::Anchor;
use crate::managed::keeper::Keeper;
use crate::managed::ledger::Claim;
use crate::value::{Holding, Offer};
use crate::{Arg, Form, Result, Shape, Type, Value};
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

/// What a handle is to its object.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It deletes the object itself, since most objects never need a keeper. Any keeper that it has
    /// holds only ties, and may be shared with the objects that it was made from.
    Alone,
    /// The object is its keeper's own, and may have been given up since.
    Owner,
    Borrower,
}

/// A number, a pointer or an object. A clone stands for the same object.
pub struct Handle {
    /// With an anchor, its address is where the value was first found.
    arg: Cell<Arg<'static>>,
    role: Cell<Role>,
    /// With none, the value needs no memory or lives in the library's.
    keeper: Cell<Option<Keeper>>,
    pub(in crate::managed) anchor: Option<Rc<Anchor>>,
    pub(in crate::managed) offer: Offer,
    permit: Permit,
}

impl Handle {
    /// What a new object, a number or a static variable needs no more than.
    #[inline]
    pub fn new(permit: Permit, mut value: Value<'static>) -> Handle {
        let handle = Handle::kept_by(permit, value.as_arg(), None);
        if value.has_temporaries() || value.holding() == Holding::InPlace {
            handle.role.set(if value.is_owned() { Role::Owner } else { Role::Borrower });
            handle.keeper.set(Some(Keeper::owning(value)));
        } else if value.is_owned() {
            value.release();
            handle.role.set(Role::Alone);
        }
        handle
    }

    /// A number, an enumerator, `nullptr` or, as the receiver of a static variable, nothing.
    #[inline]
    pub fn constant(permit: Permit, value: Arg<'static>) -> Handle {
        Handle::kept_by(permit, value, None)
    }

    /// A value in memory of the front end's, which lasts as long as `guest`.
    ///
    /// # Safety
    /// It does.
    pub unsafe fn lent(permit: Permit, arg: Arg, guest: Box<dyn Any>) -> Handle {
        Handle::kept_by(permit, arg, Some(Keeper::hosting(guest)))
    }

    /// A braced list, which keeps its items.
    pub(in crate::managed) fn listing(permit: Permit, items: Rc<[Rc<Handle>]>) -> Result<Handle> {
        // SAFETY: the guest below keeps each item.
        let detach = |arg: Arg| unsafe { Arg::from_parts(arg.shape(), arg.payload()) };
        let found = |it: &Rc<Handle>| it.arg().map(detach);
        let args: Rc<[Arg<'static>]> = items.iter().map(found).collect::<Result<_>>()?;
        // SAFETY: the guest holds the arguments, and the items that they borrow from.
        Ok(unsafe { Handle::lent(permit, Arg::list(&args), Box::new((args.clone(), items))) })
    }

    /// A value that lives as long as `keeper` or, with none, as the library has it.
    #[inline]
    pub(in crate::managed) fn kept_by(permit: Permit, arg: Arg, keeper: Option<Keeper>) -> Handle {
        let (mut shape, mut payload) = (arg.shape(), arg.payload());
        if shape.is_place() || shape.form == Form::Pointer {
            (shape.is_owned, shape.is_literal, payload[1]) = (false, false, 0);
        }
        // SAFETY: it is the same value, whose lifetime the caller has worked out.
        let arg = unsafe { Arg::from_parts(shape, payload) };
        let (arg, role, keeper) = (Cell::new(arg), Cell::new(Role::Borrower), Cell::new(keeper));
        Handle { arg, role, keeper, anchor: None, offer: Offer::default(), permit }
    }

    /// The one that it was made under.
    #[inline]
    pub fn permit(&self) -> Permit {
        self.permit
    }

    /// The value, where it is now. It is an error if it was an element that is gone.
    #[inline]
    pub fn arg(&self) -> Result<Arg<'_>> {
        let mut arg = self.arg.get();
        if let Some(anchor) = &self.anchor {
            let payload = [anchor.locate(&arg)?.expose_provenance(), arg.payload()[1]];
            // SAFETY: the anchor has found where the same value now is.
            arg = unsafe { Arg::from_parts(arg.shape(), payload) };
        }
        Ok(arg)
    }

    /// The value, unless it has to be found first.
    #[inline(always)]
    pub fn fixed(&self) -> Option<Arg<'_>> {
        self.anchor.is_none().then(|| self.arg.get())
    }

    /// Where the value is, if it has this shape and is not gone.
    #[inline(always)]
    pub fn address_if(&self, shape: &Shape) -> Option<*mut u8> {
        match &self.anchor {
            _ if !self.shape().same(shape) => None,
            None => Some(self.arg.get().address()),
            Some(anchor) => anchor.locate(&self.arg.get()).ok(),
        }
    }

    /// The same, if the value has this shape as an operand.
    #[inline(always)]
    pub fn argument_if(&self, shape: &Shape) -> Option<*mut u8> {
        let is_same = self.offered(self.arg.get()).shape().same(shape);
        is_same.then(|| self.address_if(&self.shape()))?
    }

    /// [`Handle::fixed`] as an argument, for a call that [`crate::managed::needs`] no rules.
    #[inline(always)]
    pub fn fixed_argument(&self) -> Option<Arg<'_>> {
        self.fixed().map(|arg| self.offered(arg))
    }

    #[inline]
    pub(super) fn offered<'a>(&'a self, arg: Arg<'a>) -> Arg<'a> {
        if self.is_owner() || self.offer.share.get().is_some() { self.offer.on(arg) } else { arg }
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.arg.get().shape()
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.shape().ty
    }

    /// Whether its object will be destroyed with its last handle.
    #[inline]
    pub fn is_owner(&self) -> bool {
        match self.role.get() {
            Role::Alone => true,
            Role::Owner => Claim::on(self.arg.get().address()).is_some(),
            Role::Borrower => false,
        }
    }

    fn stored_keeper(&self) -> Option<Keeper> {
        let keeper = self.keeper.take();
        self.keeper.set(keeper.clone());
        keeper
    }

    /// Its ties, if nothing but this handle knows its object.
    pub(in crate::managed) fn lone_ties(&self) -> Option<Option<Keeper>> {
        (self.role.get() == Role::Alone).then(|| self.stored_keeper())
    }

    /// Its keeper, unless it keeps nothing but its own object.
    pub(in crate::managed) fn present_keeper(&self) -> Option<Keeper> {
        self.stored_keeper().and_then(|_| self.keeper())
    }

    /// What must live for the value to live, if anything.
    pub(in crate::managed) fn keeper(&self) -> Option<Keeper> {
        if self.role.get() == Role::Alone {
            self.role.set(Role::Owner);
            // SAFETY: the handle owned the object, and no longer does.
            let own = Keeper::owning(unsafe { self.owned_value() });
            self.keeper.take().inspect(|ties| own.copy_ties(ties));
            self.keeper.set(Some(own));
        }
        self.stored_keeper()
    }

    /// For a borrower, or one that has [`Handle::lone_ties`].
    pub(in crate::managed) fn set_keeper(&self, keeper: Option<Keeper>) {
        self.keeper.set(keeper);
    }

    /// # Safety
    /// Nothing else will delete the object.
    #[inline]
    unsafe fn owned_value(&self) -> Value<'static> {
        let arg = self.arg.get();
        // SAFETY: a handle is alone only with an object that `new` made.
        unsafe { Value::owning(arg.ty(), arg.address(), Holding::Heap) }
    }

    /// Makes it stand for nothing, since its object has gone where it cannot be followed.
    pub(in crate::managed) fn forget(&self) {
        self.role.set(Role::Borrower);
        self.arg.set(Arg::VOID);
    }
}

impl Clone for Handle {
    fn clone(&self) -> Handle {
        let keeper = Cell::new(self.keeper());
        let (arg, role, anchor) = (self.arg.clone(), self.role.clone(), self.anchor.clone());
        Handle { arg, role, keeper, anchor, offer: self.offer.clone(), permit: self.permit }
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if self.role.get() == Role::Alone {
            // SAFETY: the handle owns the object, and is not used again.
            drop(unsafe { self.owned_value() });
        }
    }
}
