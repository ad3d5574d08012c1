//! Gets one handle from another: a field, a pointee, a cast or a copy.
//!
//! Invariant: the new handle keeps alive whatever owns its memory.

use super::classify::{has_destructor, is_small_value, may_point};
use super::effects::ArgEffects;
use super::gc::{Content, Tracked, complete_size, note_freed, note_new_owner};
use super::locator::{Locator, Relation};
use super::raw_reads::{extent, unwrap_unique};
use super::{Handle, Permit};
use crate::model::{PointerKind, TypeKind};
use crate::print::Style;
use crate::value::SmartPointer;
use crate::{Arg, Field, Form, Member, Result, Type, Value};
use std::rc::Rc;

/// Whether a value is an object in memory, or a pointer that is not null.
pub(super) fn has_address(value: &Arg) -> bool {
    value.shape().is_place() || (value.form() == Form::Pointer && !value.address().is_null())
}

#[inline]
pub(super) fn lies_in(address: usize, object: &Arg) -> bool {
    has_address(object) && extent(object).contains(&address)
}

impl Handle {
    /// A value in the library's memory. Its handle notices when that is freed.
    #[inline]
    pub(super) fn borrowed(permit: Permit, value: Arg) -> Handle {
        let tracked = has_address(&value).then(|| Tracked::of(&value, Content::Nothing));
        tracked.iter().for_each(Tracked::mark_escaped);
        Handle::kept_by(permit, value, tracked)
    }

    /// A new object that a smart or an owning pointer has brought. Any earlier owner gives it up.
    pub(super) fn adopted(permit: Permit, value: Value<'static>) -> Handle {
        let handle = Handle::new(permit, unwrap_unique(permit, value));
        let object = handle.fixed().filter(|_| handle.is_owner());
        if object.is_some_and(|it| note_new_owner(it.address().addr())) {
            handle.mark_escaped();
        }
        handle
    }

    /// Has all handles of the object give errors, since a pool has taken it back with no `free`.
    pub fn note_ended(&self) {
        self.fixed().inspect(|it| note_freed(extent(it)));
    }

    /// A value that lives as long as this one. With a `relation`, it is located again at each use.
    pub(super) fn dependent(&self, arg: Arg, relation: Option<Relation>) -> Handle {
        if !has_address(&arg) {
            return Handle::kept_by(self.permit(), arg, None);
        }
        let mut handle = Handle::kept_by(self.permit(), arg, self.track().map(Tracked::retain));
        handle.locator = relation.map(|relation| Locator::new(self, relation));
        handle
    }

    /// Something that lies in this value, which is now at `whole`, or the same memory as another type.
    pub(super) fn part(&self, whole: &Arg, part: Arg) -> Handle {
        let offset = part.address().addr().wrapping_sub(whole.address().addr());
        self.dependent(part, self.locator.is_some().then_some(Relation::Offset(offset)))
    }

    /// A value in a separate block of memory, which this value may own.
    #[inline]
    pub(super) fn owned_elsewhere(&self, value: Arg) -> Handle {
        let result = Handle::borrowed(self.permit(), value);
        result.keep_alive(self);
        result
    }

    /// A pointer or a reference that came from this value, which is now at `object`. It may lead
    /// into the object, to another handle's object, into an element, or anywhere else.
    #[inline]
    pub(super) fn related(&self, object: &Arg, value: Arg) -> Handle {
        let address = value.address().addr();
        if !has_address(&value) || lies_in(address, object) {
            return self.part(object, value);
        }
        match Tracked::owner_at(address).filter(|it| !it.is_dropped()) {
            Some(owner) => Handle::kept_by(self.permit(), value, Some(owner.retain())),
            None => self.in_element(object, value).unwrap_or_else(|| self.owned_elsewhere(value)),
        }
    }

    /// A pointer into memory that this value owns.
    pub fn pointer_within(&self, pointer: Arg<'static>) -> Handle {
        self.dependent(pointer, None)
    }

    /// The member of this name, and the object that has it. That is `None` for this very object, and
    /// else its dynamic class or what it points to.
    pub fn member(&self, name: &str) -> Result<(Option<Handle>, Member)> {
        let arg = self.arg()?;
        let (owner, member) = arg.member(self.permit(), name)?;
        Ok((self.member_owner(&arg, &owner)?, member))
    }

    /// Like [`Handle::member`], but an unknown name is no error.
    pub fn find_member(&self, name: &str) -> Result<Option<(Option<Handle>, Member)>> {
        let arg = self.arg()?;
        let Some((owner, member)) = arg.find_member(self.permit(), name)? else { return Ok(None) };
        Ok(Some((self.member_owner(&arg, &owner)?, member)))
    }

    fn member_owner(&self, arg: &Arg, owner: &Arg) -> Result<Option<Handle>> {
        let is_same = (owner.ty(), owner.address()) == (arg.ty(), arg.address());
        (!is_same || !arg.shape().is_place()).then(|| self.object()?.cast(owner.ty())).transpose()
    }

    /// A field, private or not: the value of a number or a pointer, and a view of anything else.
    pub fn field(&self, field: Field) -> Result<Handle> {
        let object = self.arg()?;
        let value = field.read(object)?;
        Ok(match field.is_static() {
            true if field.ty().pointee().is_some() => Handle::borrowed(self.permit(), value),
            true => Handle::kept_by(self.permit(), value, None),
            false if value.shape().is_place() && field.ty().referent().is_none() => {
                self.part(&object, value)
            }
            false => self.related(&object, value),
        })
    }

    /// A view of a field, even of a number or a pointer.
    pub fn field_place(&self, field: Field) -> Result<Handle> {
        let object = self.arg()?;
        let place = field.place(object)?;
        Ok(match field.is_static() {
            true => Handle::kept_by(self.permit(), place, None),
            false => self.related(&object, place),
        })
    }

    /// The object that this is or points to, through a smart pointer too, as its dynamic class.
    pub fn object(&self) -> Result<Handle> {
        let arg = self.arg()?;
        let object = arg.object(self.permit())?.most_derived();
        Ok(match SmartPointer::of(arg.ty()).filter(|_| arg.shape().is_place()) {
            Some(it) if it.kind == PointerKind::Unique => self.owned_elsewhere(object),
            Some(it) if it.is_counted() => self.shared(object, arg.copied()?.into()),
            _ if arg.form() == Form::Pointer => self.part(&arg, object),
            _ if (object.ty(), object.address()) == (arg.ty(), arg.address()) => self.clone(),
            _ if arg.shape().pointed().is_none() => self.part(&arg, object),
            _ => self.related(&arg, object),
        })
    }

    /// The object of this shared or intrusive pointer, kept by `share`, which is a copy of the pointer.
    fn shared(&self, object: Arg, share: Rc<Value<'static>>) -> Handle {
        let (address, content) = (object.address().addr(), Content::Share(share.clone()));
        let tracked = Tracked::new(address, complete_size(&object), Some(object.ty()), content);
        self.tracked().filter(|_| self.is_owner()).inspect(|source| tracked.inherit_links(source));
        if note_new_owner(address) || self.tracked().is_some_and(|it| it.has_escaped.get()) {
            tracked.mark_escaped();
        }
        let handle = Handle::kept_by(self.permit(), object, Some(tracked));
        handle.handover.share.get_or_init(|| share);
        handle
    }

    /// The same object as a `target`: up, down or across. A `void*` is cast with no check.
    pub fn cast(&self, target: Type) -> Result<Handle> {
        let arg = self.arg()?;
        let cast = match arg.form() {
            Form::Pointer if arg.ty() == Type::VOID => {
                Arg::pointer(target, arg.address(), arg.is_const()).object(self.permit())
            }
            _ if arg.shape().is_place() && arg.ty() == target => return Ok(self.clone()),
            _ => arg.cast(target),
        };
        Ok(self.part(&arg, cast?))
    }

    /// The address that this pointer holds, as a pointer to `target`.
    pub fn reinterpreted(&self, target: Type) -> Result<Handle> {
        let pointer = self.loaded()?;
        let arg = pointer.arg()?;
        Ok(pointer.part(&arg, Arg::pointer(target, arg.address(), arg.is_const())))
    }

    /// `std::as_const` of it.
    pub fn to_const(&self) -> Result<Handle> {
        let arg = self.arg()?;
        Ok(if has_address(&arg) { self.part(&arg, arg.to_const()) } else { self.clone() })
    }

    /// The value of a number or a pointer that lies in memory, or a pointer to an array's elements.
    pub fn loaded(&self) -> Result<Handle> {
        let arg = self.arg()?;
        Ok(match arg.ty().kind() {
            _ if !arg.shape().is_place() => self.clone(),
            TypeKind::Array { element, .. } => {
                self.part(&arg, Arg::pointer(*element, arg.address(), arg.is_const()))
            }
            _ => self.related(&arg, arg.loaded()),
        })
    }

    /// `&` of it.
    pub fn address_of(&self) -> Result<Handle> {
        let arg = self.arg()?;
        Ok(self.part(&arg, arg.address_of()?))
    }

    /// A new object, by the copy constructor.
    pub fn copied(&self) -> Result<Handle> {
        Ok(self.link_copy(Handle::new(self.permit(), self.arg()?.copied()?)))
    }

    /// A small value that was given by const reference, as a copy that later changes do not reach.
    pub fn copied_if_small(self) -> Result<Handle> {
        let shape = self.shape();
        let is_small = shape.is_const && shape.is_place() && is_small_value(shape.ty);
        if is_small { self.copied().map(Handle::into_const) } else { Ok(self) }
    }

    /// A new object, by the move constructor. A `unique_ptr` gives its object.
    pub fn taken(&self) -> Result<Handle> {
        self.check_resizable()?;
        Ok(self.link_copy(Handle::adopted(self.permit(), self.arg()?.taken(self.permit())?)))
    }

    /// Has an object that was copied or moved from this one keep what its pointers lead to.
    fn link_copy(&self, copy: Handle) -> Handle {
        if may_point(self.ty()) || may_point(copy.ty()) {
            if !has_destructor(copy.ty()) {
                copy.keep_alive(self);
            } else if let (Some(tracked), Some(source)) = (copy.track(), self.tracked()) {
                tracked.inherit_links(source);
            }
        }
        copy
    }

    /// A new `ty` in memory with this value, even a pointer, which keeps what it may point to.
    pub fn converted(&self, ty: Type) -> Result<Handle> {
        let made = Handle::new(self.permit(), self.arg()?.converted(self.permit(), ty)?);
        if may_point(ty) && made.track().is_some() {
            ArgEffects::of(ty, self.shape()).store(self, made.tracked());
        }
        Ok(made)
    }

    pub fn print(&self, style: Style) -> Result<String> {
        Ok(self.arg()?.print_with(self.permit(), style))
    }
}
