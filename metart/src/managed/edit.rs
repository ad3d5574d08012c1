//! Changes to objects and containers, and what they mean for other handles.

use super::anchor::{note_growth, note_removal};
use super::custody::{Holder, Recipient, Treatment};
use super::pin::check_unpinned;
use super::profile::has_nodes;
use super::raw::layout;
use super::watch::Doomed;
use super::{Handle, Operand, Permit};
use crate::model::Custody;
use crate::standard::Adapter;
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

    /// The watched results that it would leave dangling; for a vector that grows, if that moves.
    fn doomed(self, permit: Permit, target: Arg) -> Doomed {
        let mut doomed = Doomed::default();
        match self {
            _ if !Doomed::is_needed() => {}
            _ if self.grows() => container::contiguous(target)
                .into_iter()
                .for_each(|run| doomed.add(layout::run_extent(run))),
            Edit::Erase(key) => {
                let found = match container::is_map(target) {
                    Some(_) => container::find(permit, target, key.arg()),
                    None => container::at(permit, target, key.arg()).map(Some),
                };
                if let Ok(Some(element)) = found {
                    doomed.add_object(element);
                    doomed.add_contents(element);
                }
                // The others close the gap, which frees one end.
                let ends = container::len(target)
                    .ok()
                    .filter(|_| !has_nodes(target.ty()))
                    .map(|len| [0, len.saturating_sub(1)]);
                let ends = ends
                    .into_iter()
                    .flatten()
                    .skip(usize::from(container::contiguous(target).is_some()));
                ends.flat_map(|index| container::nth(target, index))
                    .for_each(|end| doomed.add_object(end));
            }
            _ => doomed.add_contents(target),
        }
        doomed
    }
}

/// The type of a container's elements, or else its own.
fn element_type(container: Arg) -> Type {
    match container.ty().adapter() {
        Some(Adapter::Container(it)) => it.element(),
        _ => container::contiguous(container).map_or(container.ty(), |run| run.element.ty),
    }
}

impl Handle {
    /// Changes the object. What is stored lives as long as it does.
    pub fn edit(&self, edit: Edit) -> Result<()> {
        let (permit, object) = (self.permit(), self.arg()?);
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
        let is_itself = stored[0]
            .is_some_and(|it| identity(it.arg()).is_some_and(|it| Some(it) == identity(target)));
        if is_itself && !edit.grows() && !target.is_const() {
            return Ok(());
        }
        let outcome = change(permit, object, target, edit);

        let is_static = matches!(edit, Edit::Field(field, _) if field.is_static());
        let holder = Holder(Some(self).filter(|_| !is_static));
        let recipient =
            Recipient { holder: holder.0.map(Handle::ty), function: None, is_new: false };
        let slot = if edit.grows() { element_type(target) } else { target.ty() };
        for operand in stored.into_iter().flatten() {
            operand.each_handle(&mut |given, value| {
                let treatment = match outcome {
                    Ok(()) => recipient.treatment(slot, Custody::Unknown, value.shape()),
                    Err(_) => Treatment::Nothing,
                };
                holder.receive(given, value, treatment);
            });
        }
        outcome
    }

    /// Whether `self[key]` is an object already, so that setting it changes no container.
    fn assigns_in_place(&self, key: &Operand) -> Result<bool> {
        let object = self.arg()?;
        Ok(match (container::is_map(object), object.ty().adapter()) {
            (Some(true), _) => self.contains(key)?,
            (_, Some(Adapter::Bits(_))) => false,
            _ => true,
        })
    }
}

/// Makes an edit, which changes `target`, and tells whatever depends on that.
fn change(permit: Permit, object: Arg, target: Arg, edit: Edit) -> Result<()> {
    let is_stable = has_nodes(target.ty());
    if target.shape().is_place() && !(edit.grows() && is_stable) {
        check_unpinned(&target)?;
    }
    let is_counted = is_stable && (edit.grows() || matches!(edit, Edit::Erase(_)));
    let state = || match () {
        _ if is_counted => container::len(target).unwrap_or(0),
        _ if edit.grows() => container::contiguous(target).map_or(0, |run| run.first.addr()),
        _ => 0,
    };
    let (doomed, before) = (edit.doomed(permit, target), state());
    let (outcome, after) = (edit.apply(permit, object), state());
    // Of the elements that share a key, only the first is among the doomed.
    if is_counted && after + 1 >= before {
        note_growth(&target, before, after);
    } else if !edit.grows() {
        note_removal(target.ty());
    }
    let has_freed = if edit.grows() { !is_stable && after != before } else { outcome.is_ok() };
    if has_freed {
        doomed.condemn();
    }
    outcome
}
