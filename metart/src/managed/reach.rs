//! New handles: from nothing, and from one to what lies in it or behind it.

use super::anchor::{Anchor, Step};
use super::life::{Content, ForeignMemory, Life};
use super::profile::may_point;
use super::raw::{layout, note_new_owner};
use super::{Edit, Handle, Operand, Permit, call};
use crate::model::TypeKind;
use crate::print::Style;
use crate::standard::Adapter;
use crate::value::Destination;
use crate::{Arg, Field, Form, Klass, Member, Result, Type};
use std::rc::Rc;

/// Whether a value is an object in memory, or a pointer that is not null.
pub(super) fn has_address(value: &Arg) -> bool {
    value.shape().is_place() || (value.form() == Form::Pointer && !value.address().is_null())
}

impl ForeignMemory for Vec<u8> {}

impl Handle {
    /// A new `ty`, as `T{}` makes it.
    pub fn blank(permit: Permit, ty: Type) -> Result<Handle> {
        match Klass::of(ty) {
            Ok(class) => call(permit, class.constructors(), None, &[]),
            Err(_) => Ok(Handle::new(permit, Destination::heap(ty).empty(permit)?)),
        }
    }

    /// Bytes that act as a string literal.
    pub fn text(permit: Permit, bytes: &[u8]) -> Handle {
        let text = Rc::new([bytes, &[0]].concat());
        let life = Life::new(text.as_ptr().addr(), text.len(), None, Content::Guest(text.clone()));
        Handle::kept_by(permit, Arg::terminated_text(&text), Some(life))
    }

    /// A braced list. It is gone once one of its items has moved.
    pub fn list(permit: Permit, items: Rc<[Rc<Handle>]>) -> Result<Handle> {
        let movable = items.iter().filter(|it| it.anchor.is_some());
        let places = movable.map(|it| Ok((it.clone(), it.arg()?.address())));
        let places: Vec<_> = places.collect::<Result<_>>()?;
        let mut list = Handle::listing(permit, items)?;
        if !places.is_empty() {
            list.anchor = Some(Anchor::new(&list, Step::Items(places)));
        }
        Ok(list)
    }

    /// The same memory as another type, or something that lies in it.
    pub(super) fn part(&self, from: &Arg, part: Arg) -> Handle {
        let offset = part.address().addr().wrapping_sub(from.address().addr());
        self.reached(part, self.anchor.is_some().then_some(Step::Part(offset)))
    }

    /// A value that lives as long as this one, and that `step` leads to.
    pub(super) fn reached(&self, arg: Arg, step: Option<Step>) -> Handle {
        if !has_address(&arg) {
            return Handle::kept_by(self.permit(), arg, None);
        }
        let mut handle = Handle::kept_by(self.permit(), arg, self.shared_life());
        handle.anchor = step.map(|step| Anchor::new(self, step));
        handle
    }

    /// A pointer into memory that this value owns.
    pub fn pointer_within(&self, pointer: Arg<'static>) -> Handle {
        self.reached(pointer, None)
    }

    /// The member of this name, and the object that has it. That is `None` for this very object, and
    /// else its dynamic class or what it points to.
    pub fn member(&self, name: &str) -> Result<(Option<Handle>, Member)> {
        let arg = self.arg()?;
        self.with_owner(&arg, arg.member(self.permit(), name)?)
    }

    /// The same, if there is one.
    pub fn find_member(&self, name: &str) -> Result<Option<(Option<Handle>, Member)>> {
        let arg = self.arg()?;
        arg.find_member(self.permit(), name)?.map(|it| self.with_owner(&arg, it)).transpose()
    }

    fn with_owner(
        &self,
        arg: &Arg,
        (owner, member): (Arg, Member),
    ) -> Result<(Option<Handle>, Member)> {
        let is_itself =
            arg.shape().is_place() && (owner.ty(), owner.address()) == (arg.ty(), arg.address());
        Ok(((!is_itself).then(|| self.object()?.cast(owner.ty())).transpose()?, member))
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

    pub fn assign(&self, value: &Operand) -> Result<()> {
        self.edit(Edit::Assign(value))
    }

    /// The object that this is or points to, through a smart pointer too, as its dynamic class. That
    /// of a `shared_ptr` has a share of its own.
    pub fn object(&self) -> Result<Handle> {
        let arg = self.arg()?;
        let object = arg.object(self.permit())?.most_derived();
        Ok(match arg.adapter() {
            Some(Adapter::Unique(_)) => self.beyond(object),
            Some(Adapter::Shared(shared)) if !shared.is_weak() => {
                let share = Rc::new(arg.copied()?);
                let (address, size) = (object.address().addr(), layout::complete_size(&object));
                let life =
                    Life::new(address, size, Some(object.ty()), Content::Share(share.clone()));
                self.present_life()
                    .filter(|_| self.is_owner())
                    .inspect(|source| life.inherit(source));
                if note_new_owner(address) || self.present_life().is_some_and(|it| it.is_seen.get())
                {
                    life.mark_escaped();
                }
                let handle = Handle::kept_by(self.permit(), object, Some(life));
                handle.offer.share.get_or_init(|| share);
                handle
            }
            _ if arg.form() == Form::Pointer => self.part(&arg, object),
            _ if (object.ty(), object.address()) == (arg.ty(), arg.address()) => self.clone(),
            _ if arg.shape().pointed().is_none() => self.part(&arg, object),
            _ => self.related(&arg, object),
        })
    }

    /// The same object as a `target`: up, down or across. A pointer to `void` is believed.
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

    /// A new object, by the copy constructor, which keeps what this one points to.
    pub fn copied(&self) -> Result<Handle> {
        Ok(self.passing_on(Handle::new(self.permit(), self.arg()?.copied()?)))
    }

    /// The same, by the move constructor. A `unique_ptr` gives its object.
    pub fn taken(&self) -> Result<Handle> {
        let arg = self.arg()?;
        super::pin::check_unpinned(&arg)?;
        arg.check_writable()?;
        Ok(self.passing_on(Handle::adopted(self.permit(), arg.taken(self.permit())?)))
    }

    /// A new `ty` in memory with this value, even a pointer, which keeps what it may point to.
    pub fn converted(&self, ty: Type) -> Result<Handle> {
        let made = Handle::new(self.permit(), self.arg()?.converted(self.permit(), ty)?);
        if may_point(ty)
            && let Some(own) = made.life()
        {
            let used = super::rules::Use::of(ty, self.shape());
            used.mark_escaped(self);
            used.lend(self, own);
        }
        Ok(made)
    }

    pub fn print(&self, style: Style) -> Result<String> {
        Ok(self.arg()?.print_with(self.permit(), style))
    }
}
