//! [`Handle`]: a value, and whatever keeps it alive.

use super::anchor::{Anchor, Step};
use super::keeper::Keeper;
use super::ledger::Claim;
use super::{Edit, Operand};
use crate::error::error;
use crate::model::TypeKind;
use crate::standard::Adapter;
use crate::value::{Holding, Offer};
use crate::{Arg, Field, Form, Klass, Result, Shape, Type, Value, container};
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

/// What a handle is to its object.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It deletes the object itself. Most objects never need a keeper.
    Alone,
    /// The object is its keeper's own, and may have been given up since.
    Owner,
    Borrower,
}

/// A number, a pointer or an object. A clone stands for the same object.
pub struct Handle {
    /// With an anchor, its address is where the value was last found.
    arg: Cell<Arg<'static>>,
    role: Cell<Role>,
    /// With none, the value needs no memory or lives in the library's.
    keeper: Cell<Option<Keeper>>,
    pub(super) anchor: Option<Rc<Anchor>>,
    pub(super) offer: Offer,
}

impl Handle {
    /// What a new object, a number or a static variable needs no more than.
    #[inline]
    pub fn new(mut value: Value<'static>) -> Handle {
        let mut arg = value.arg;
        arg.shape.is_owned = false;
        let handle = Handle::kept_by(arg, None);
        if value.has_temporaries() || value.holding == Holding::InPlace {
            handle.role.set(if value.is_owned() { Role::Owner } else { Role::Borrower });
            handle.keeper.set(Some(Keeper::owning(value)));
        } else if value.is_owned() {
            value.holding = Holding::Nothing;
            handle.role.set(Role::Alone);
        }
        handle
    }

    /// A new, value-initialised variable of any type.
    pub fn blank(ty: Type) -> Result<Handle> {
        // SAFETY: a constructor that takes nothing is given nothing, and makes a `ty` in new room.
        Ok(Handle::new(unsafe {
            match Klass::of(ty) {
                Ok(class) => class.create(())?.into_value(),
                Err(_) => Value::build(ty, |at| ty.default_construct(at))?,
            }
        }))
    }

    /// Stands for no object: the receiver of a static variable.
    #[inline]
    pub fn void() -> Handle {
        Handle::kept_by(Arg::VOID, None)
    }

    /// A value in memory of the front end's, which lasts as long as `guest`.
    ///
    /// # Safety
    /// It does.
    pub unsafe fn lent(arg: Arg, guest: Box<dyn Any>) -> Handle {
        let keeper = Keeper::empty();
        keeper.host(guest);
        Handle::kept_by(arg, Some(keeper))
    }

    #[inline]
    pub(super) fn kept_by(arg: Arg, keeper: Option<Keeper>) -> Handle {
        let mut arg = Arg::new(arg.shape, arg.payload);
        if arg.shape.is_place() || arg.form() == Form::Pointer {
            (arg.shape.is_owned, arg.shape.is_literal, arg.payload[1]) = (false, false, 0);
        }
        let (arg, role, keeper) = (Cell::new(arg), Cell::new(Role::Borrower), Cell::new(keeper));
        Handle { arg, role, keeper, anchor: None, offer: Offer::default() }
    }

    /// The value, where it is now. It is an error if it was an element that is gone.
    #[inline]
    pub fn arg(&self) -> Result<Arg<'_>> {
        let mut arg = self.arg.get();
        if let Some(anchor) = &self.anchor {
            arg.payload[0] = anchor.locate(&arg)?.expose_provenance();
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
        let is_same = self.offered(self.arg.get()).shape.same(shape);
        is_same.then(|| self.address_if(&self.shape()))?
    }

    /// [`Handle::fixed`] as an argument, for a call that [`super::needs`] no rules.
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
        self.arg.get().shape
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

    /// Its keeper, if it has one already.
    pub(super) fn present_keeper(&self) -> Option<Keeper> {
        let keeper = self.keeper.take();
        self.keeper.set(keeper.clone());
        keeper
    }

    /// What must live for the value to live, if anything.
    pub(super) fn keeper(&self) -> Option<Keeper> {
        if self.role.get() == Role::Alone {
            self.role.set(Role::Owner);
            // SAFETY: the handle owned the object, and no longer does.
            self.keeper.set(Some(Keeper::owning(unsafe { self.owned_value() })));
        }
        self.present_keeper()
    }

    pub(super) fn set_keeper(&self, keeper: Keeper) {
        self.keeper.set(Some(keeper));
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
    pub(super) fn forget(&self) {
        self.arg.set(Arg::VOID);
    }

    /// The same memory as another type, or something that lies in it.
    pub(super) fn part(&self, from: &Arg, part: Arg) -> Handle {
        let offset = part.address().addr().wrapping_sub(from.address().addr());
        self.reached(part, self.anchor.is_some().then_some(Step::Part(offset)))
    }

    /// A value that lives as long as this one, and that `step` leads to.
    pub(super) fn reached(&self, arg: Arg, step: Option<Step>) -> Handle {
        if !arg.shape.is_place() && (arg.form() != Form::Pointer || arg.address().is_null()) {
            return Handle::kept_by(arg, None);
        }
        let mut handle = Handle::kept_by(arg, self.keeper());
        handle.anchor = step.map(|step| Anchor::new(self, step));
        handle
    }

    /// A field, private or not: the value of a number or a pointer, and a view of anything else.
    pub fn field(&self, field: Field) -> Result<Handle> {
        let object = self.arg()?;
        let value = field.read(object)?;
        Ok(match field.is_static() {
            true => Handle::kept_by(value, None),
            false if value.shape.is_place() && field.ty().referent().is_none() => {
                self.part(&object, value)
            }
            false => self.related(&object, value),
        })
    }

    /// A view of a field, even of a number or a pointer.
    pub fn field_place(&self, field: Field) -> Result<Handle> {
        let object = self.arg()?;
        let place = field.place(object)?;
        Ok(if field.is_static() {
            Handle::kept_by(place, None)
        } else {
            self.related(&object, place)
        })
    }

    /// # Safety
    /// As for [`Field::set`].
    pub unsafe fn set_field(&self, field: Field, value: &Operand) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.edit(Edit::Field(field, value)) }
    }

    /// # Safety
    /// As for [`Arg::assign`].
    pub unsafe fn assign(&self, value: &Operand) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.edit(Edit::Assign(value)) }
    }

    /// The object that this is or points to, through a smart pointer too, as its dynamic class. That
    /// of a `shared_ptr` has a share of its own.
    ///
    /// # Safety
    /// A raw pointer is null or valid.
    pub unsafe fn object(&self) -> Result<Handle> {
        let arg = self.arg()?;
        // SAFETY: passed on from the caller.
        let object = unsafe { arg.object() }?.most_derived();
        Ok(match arg.ty().adapter().filter(|_| arg.shape.is_place()) {
            Some(Adapter::Unique(_)) => {
                self.reached(object, Some(Step::Pointee(pointee_address(arg))))
            }
            Some(Adapter::Shared(shared)) if !shared.is_weak() => {
                // SAFETY: the new pointer is a copy of a live one.
                let share = Rc::new(unsafe {
                    Value::build(arg.ty(), |at| {
                        shared.construct(
                            at,
                            shared.pointer(arg.address()),
                            shared.block(arg.address()),
                        );
                        Ok(())
                    })
                }?);
                let keeper = Keeper::empty();
                keeper.host(Box::new(share.clone()));
                keeper.inherit(self);
                let handle = Handle::kept_by(object, Some(keeper));
                handle.offer.share.get_or_init(|| share);
                handle
            }
            _ if arg.form() == Form::Pointer => self.part(&arg, object),
            _ if (object.ty(), object.address()) == (arg.ty(), arg.address()) => self.clone(),
            _ if arg.shape.pointed().is_none() => self.part(&arg, object),
            _ => self.related(&arg, object),
        })
    }

    /// The same object as a `target`: up, down or across. A pointer to `void` is believed.
    ///
    /// # Safety
    /// Such a pointer leads to a `target`.
    pub unsafe fn cast(&self, target: Type) -> Result<Handle> {
        let arg = self.arg()?;
        let cast = match arg.form() {
            // SAFETY: passed on from the caller.
            Form::Pointer if arg.ty() == Type::VOID => unsafe {
                Arg::pointer(target, arg.address(), arg.is_const()).object()
            },
            _ => arg.cast(target),
        };
        Ok(self.part(&arg, cast?))
    }

    /// The value of a number or a pointer that lies in memory, or a pointer to an array's elements.
    pub fn loaded(&self) -> Result<Handle> {
        let arg = self.arg()?;
        Ok(match arg.ty().kind() {
            TypeKind::Array { element, .. } if arg.shape.is_place() => {
                self.part(&arg, Arg::pointer(*element, arg.address(), arg.is_const()))
            }
            _ => self.reached(arg.loaded(), None),
        })
    }

    /// `&` of it.
    pub fn address_of(&self) -> Result<Handle> {
        let arg = self.arg()?;
        Ok(self.part(&arg, arg.address_of()?))
    }

    /// A new object, by the copy constructor, which keeps what this one points to.
    pub fn copied(&self) -> Result<Handle> {
        Ok(self.passing_on(self.arg()?.copied()?))
    }

    /// The same, by the move constructor. A `unique_ptr` gives its object.
    pub fn taken(&self) -> Result<Handle> {
        let arg = self.arg()?;
        super::pin::check_unpinned(&arg)?;
        arg.check_writable()?;
        super::anchor::note_removal(arg.ty());
        super::watch::Doomed::condemn_contents(arg);
        Ok(self.passing_on(super::results::unwrapped(arg.taken()?)))
    }

    /// The value, for a caller that needs it to be an object in memory.
    pub(super) fn place(&self) -> Result<Arg<'_>> {
        let arg = self.arg()?;
        match arg.shape.is_place() {
            true => Ok(arg),
            false => Err(error!(Mismatch, "a `{}` is no object in memory", arg.shape)),
        }
    }
}

/// What a smart pointer points to.
pub(super) fn pointee_address(pointer: Arg) -> *mut u8 {
    container::smart_pointer(pointer).unwrap_or(Arg::NULL).address()
}

impl Clone for Handle {
    fn clone(&self) -> Handle {
        let keeper = Cell::new(self.keeper());
        let (arg, role) = (self.arg.clone(), self.role.clone());
        Handle { arg, role, keeper, anchor: self.anchor.clone(), offer: self.offer.clone() }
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
