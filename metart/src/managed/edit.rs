//! Assigns to objects and edits containers, and records what has been stored in them.

use super::call::{adopt_temporaries, transfer_ownership};
use super::classify::{has_nodes, may_point};
use super::effects::ArgEffects;
use super::gc::collect_soon;
use super::pin::check_unpinned;
use super::{Handle, Operand, Permit};
use crate::model::Custody;
use crate::standard::Adapter;
use crate::value::Temporaries;
use crate::{Arg, Field, Result, Type, container};

/// A change to the object of a [`Handle`]. Keys are indices, but for a set or a map.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Assign(&'a Operand<'a>),
    Field(Field, &'a Operand<'a>),
    /// A key and its new value. A map gains the key if it lacks it.
    Set(&'a Operand<'a>, &'a Operand<'a>),
    /// A value, before an index.
    Insert(&'a Operand<'a>, &'a Operand<'a>),
    /// To the end of a sequence, or into a set.
    Push(&'a Operand<'a>),
    Erase(&'a Operand<'a>),
    /// Drops elements from the end of a sequence, or adds value-initialised ones there.
    Resize(usize),
    Clear,
}

impl Edit<'_> {
    fn grows(self) -> bool {
        matches!(self, Edit::Set(..) | Edit::Insert(..) | Edit::Push(_))
    }

    fn apply(self, permit: Permit, object: Arg) -> Result<()> {
        match self {
            Edit::Assign(value) => object.assign(permit, value.arg()),
            Edit::Field(field, value) => field.write(permit, object, value.arg()),
            Edit::Set(key, value) => container::set(permit, object, key.arg(), value.arg()),
            Edit::Insert(at, value) => {
                container::insert(permit, object, at.arg(), value.arg()).map(drop)
            }
            Edit::Push(value) => container::push(permit, object, value.arg()).map(drop),
            Edit::Erase(key) => container::erase(permit, object, key.arg()).map(drop),
            Edit::Resize(len) => container::resize(permit, object, len),
            Edit::Clear => container::clear(permit, object),
        }
    }
}

/// The type of a container's elements, or else its own.
fn element_type(container: Arg) -> Type {
    if let Some(adapted) = container.ty().adapted_container() {
        return adapted.def.elements.element;
    }
    match container.ty().adapter() {
        Some(Adapter::Container(it)) => it.element(),
        _ => container::contiguous(container).map_or(container.ty(), |run| run.element.ty),
    }
}

impl Handle {
    pub fn assign(&self, value: &Operand) -> Result<()> {
        self.edit(Edit::Assign(value))
    }

    /// Changes the object. What is stored lives as long as it does.
    pub fn edit(&self, edit: Edit) -> Result<()> {
        let (permit, object) = (self.permit(), self.arg()?);
        if let Edit::Set(key, value) = edit
            && let Some(outcome) = container::set_plain(permit, object, key.arg(), value.arg())
        {
            return outcome;
        }
        let (target, stored) = match edit {
            Edit::Field(field, _) if field.ty().storage_scalar().is_some() => {
                return edit.apply(permit, object);
            }
            Edit::Set(key, value) if self.assigns_in_place(key)? => {
                return self.at(key)?.assign(value);
            }
            Edit::Field(field, value) => {
                (field.place(object).unwrap_or(Arg::VOID), [Some(value), None])
            }
            Edit::Assign(value) | Edit::Push(value) | Edit::Insert(_, value) => {
                (object, [Some(value), None])
            }
            Edit::Set(key, value) => (object, [Some(key), Some(value)]),
            Edit::Erase(_) | Edit::Resize(_) | Edit::Clear => (object, [None, None]),
        };
        let identity = |it: Arg| it.shape().is_place().then(|| (it.ty(), it.address()));
        // As in `owner.field += items`, which Python ends by assigning the field to itself.
        let source = stored[0].and_then(|it| identity(it.arg()));
        if source.is_some() && source == identity(target) && !edit.grows() && !target.is_const() {
            return Ok(());
        }
        if target.shape().is_place() && !(edit.grows() && has_nodes(target.ty())) {
            check_unpinned(&target)?;
        }
        let stored_type = if edit.grows() { element_type(target) } else { target.ty() };
        if !may_point(stored_type) {
            return edit.apply(permit, object);
        }
        let is_static = matches!(edit, Edit::Field(field, _) if field.is_static());
        let (holder, mut handles) = (self.track().filter(|_| !is_static), Vec::new());
        stored.iter().flatten().for_each(|it| it.each_handle(&mut |handle| handles.push(handle)));
        holder.inspect(|it| it.mark_escaped());
        handles.iter().for_each(|it| ArgEffects::of(stored_type, it.shape()).store(it, holder));

        let mut outcome = Ok(());
        let temporaries = Temporaries::retained(|| outcome = edit.apply(permit, object));
        let is_consumed = |ty: Type| ty == stored_type || container::smart_target(ty).is_some();
        let escaping = ArgEffects { escapes: true, is_argument: true, ..ArgEffects::default() };
        for temporary in adopt_temporaries(permit, temporaries, is_consumed) {
            escaping.store(&temporary, holder);
        }
        handles
            .iter()
            .for_each(|it| transfer_ownership(it, holder.and(Some(self)), Custody::Unknown));
        // The old value may have been the last pointer to a dropped object.
        if holder.is_none_or(|it| it.retains_dropped.get()) {
            collect_soon();
        }
        outcome
    }

    /// Whether `self[key]` is an object already, so that setting it changes no container.
    fn assigns_in_place(&self, key: &Operand) -> Result<bool> {
        let object = self.arg()?;
        Ok(match (container::is_map(object), object.ty().adapter()) {
            (Some(true), _) => container::find(self.permit(), object, key.arg())?.is_some(),
            (_, Some(Adapter::Bits(_))) => false,
            _ => true,
        })
    }
}
