//! What a result keeps alive.

use super::anchor::Step;
use super::custody::Holder;
use super::keeper::{Keeper, Tie};
use super::profile::{Profile, has_destructor};
use super::watch::Watch;
use super::{Handle, Operand};
use crate::standard::Adapter;
use crate::value::Holding;
use crate::{Arg, Form, Value};

fn lies_in(address: *mut u8, object: &Arg) -> bool {
    let has_extent = object.shape.is_place() || object.form() == Form::Pointer;
    has_extent && address.addr().wrapping_sub(object.address().addr()) < object.ty().size()
}

/// Whether memory outside an object of this type can depend on it.
fn reaches_out(object: &Arg) -> bool {
    object.form() == Form::Pointer
        || has_destructor(object.ty())
        || Profile::of(object.ty()).borrows()
}

impl Handle {
    /// A pointer or a reference that was got from this `object`, and may lead anywhere.
    pub(super) fn related(&self, object: &Arg, value: Arg) -> Handle {
        let is_located = value.shape.is_place() || value.form() == Form::Pointer;
        if !is_located || value.address().is_null() {
            return Handle::kept_by(value, None);
        }
        if lies_in(value.address(), object) {
            return self.part(object, value);
        }
        self.element_around(object, value).unwrap_or_else(|| {
            let is_watched = || Profile::of(object.ty()).may_own(value.ty());
            let step = match self.anchor.is_some() && has_destructor(object.ty()) {
                _ if is_watched() => Some(Step::Watched(Watch::on(value.address()))),
                true => Some(Step::Beyond(object.address())),
                false => None,
            };
            self.reached(value, step)
        })
    }

    /// A copy of this object, with what the pointers in it need.
    pub(super) fn passing_on(&self, copy: Value<'static>) -> Handle {
        let copy = Handle::new(copy);
        if Profile::of(self.ty()).borrows() {
            Holder(Some(&copy)).copy_from(self);
        }
        copy
    }
}

/// The receiver and the arguments of a call.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub this: Option<(&'a Handle, Arg<'a>)>,
    pub operands: &'a [Operand<'a>],
}

/// A `unique_ptr` that was returned stands for its object, which it would only delete.
pub(super) fn unwrapped(value: Value<'static>) -> Value<'static> {
    let Some(Adapter::Unique(unique)) = value.ty().adapter() else { return value };
    if unique.is_array() || unique.deleter().is_some() || unique.target().ty.class().is_none() {
        return value;
    }
    // SAFETY: the pointer owns its object, which `new` made, and is left null.
    unsafe {
        let Ok(object) = value.arg.object().map(Arg::most_derived) else {
            return Value::borrowed(Arg::NULL);
        };
        let mut owned = Value::owning(object.ty(), object.address(), Holding::Heap);
        owned.arg.shape.is_const = object.is_const();
        unique.exchange(value.address(), std::ptr::null_mut());
        owned
    }
}

impl Sources<'_> {
    fn each(&self, visit: &mut dyn FnMut(&Handle, &Arg)) {
        self.this.iter().for_each(|(handle, arg)| visit(handle, arg));
        self.operands.iter().for_each(|operand| operand.each_handle(visit));
    }

    pub fn result(&self, value: Value<'static>) -> Handle {
        if value.is_owned() {
            let result = Handle::new(unwrapped(value));
            self.tie_object(&result);
            return result;
        }
        let is_located = value.arg.shape.is_place() || value.form() == Form::Pointer;
        if !is_located || value.address().is_null() {
            return Handle::new(value);
        }
        let result = self.borrowed(value.arg);
        if value.has_temporaries() {
            let keeper = Keeper::owning(value);
            result.keeper().inspect(|it| keeper.hold(it, Tie::Uses));
            result.set_keeper(keeper);
        }
        result
    }

    /// A pointer or a reference belongs to what it lies in, and else to any source that may own it.
    fn borrowed(&self, value: Arg) -> Handle {
        let (mut inside, mut owners) = (None, Vec::new());
        self.each(&mut |handle, arg| {
            if inside.is_none() && lies_in(value.address(), arg) {
                inside = Some(handle.part(arg, value));
            }
        });
        if let Some(part) = inside {
            return part;
        }
        let mut first = self.this.map(|(handle, arg)| handle.related(&arg, value));
        for operand in self.operands {
            operand.each_handle(&mut |handle, arg| match first {
                _ if !reaches_out(arg) => {}
                None => first = Some(handle.related(arg, value)),
                Some(_) => owners.extend(handle.keeper()),
            });
        }
        let result = first.unwrap_or_else(|| Handle::kept_by(value, None));
        let home = result.keeper().unwrap_or_else(Keeper::immortal);
        owners.retain(|owner| !home.is_with(owner));
        if !owners.is_empty() {
            let joint = Keeper::empty();
            home.homes().iter().for_each(|it| joint.hold(it, Tie::Views));
            owners.iter().chain([&home]).for_each(|it| joint.inherit_from_view(it));
            result.set_keeper(joint);
        }
        result
    }

    /// An object of its own may still point into the sources, as an iterator does.
    fn tie_object(&self, result: &Handle) {
        let Some(object) = result.fixed().filter(|it| it.shape.is_place()) else { return };
        self.tie_pointers(result, object, || result.keeper());
    }

    /// The same for an argument that the callee may have written pointers into.
    pub fn tie_filled(&self, filled: &Handle, value: &Arg) {
        let needs = Keeper::empty();
        match filled.fixed().filter(|it| filled.is_owner() && it.shape.is_place()) {
            Some(object) => self.tie_pointers(filled, object, || Some(needs.clone())),
            // The call may have moved or freed it, so it is not read.
            None => self.each(&mut |handle, arg| {
                let source = (arg.address() != value.address()).then(|| handle.keeper());
                source.flatten().inspect(|it| needs.inherit_from_view(it));
            }),
        }
        let held = needs.held(|_| true);
        if let Some(keeper) = (!held.is_empty()).then(|| filled.keeper()).flatten() {
            held.iter().for_each(|(source, _)| keeper.hold_and_outlast(source));
            keeper.carry(needs.carried());
        }
    }

    /// Has a keeper hold the sources that the pointers in `object`, of `owner`, may lead into.
    fn tie_pointers(&self, owner: &Handle, object: Arg, keeper: impl FnOnce() -> Option<Keeper>) {
        let profile = Profile::of(object.ty());
        // SAFETY: the offsets are those of pointers in the live object, which are only compared.
        let read = |&offset: &usize| unsafe {
            object.address().add(offset).cast::<*mut u8>().read_unaligned()
        };
        let pointers = || profile.pointers.iter().map(read);
        if !profile.borrows_unseen && pointers().all(|it| it.is_null() || lies_in(it, &object)) {
            return;
        }
        let is_view = !has_destructor(object.ty());
        let Some(keeper) = keeper() else { return };
        self.each(&mut |handle, arg| {
            if std::ptr::eq(handle, owner) {
                return;
            }
            let points_inside = pointers().any(|it| lies_in(it, arg));
            // Stepping from one cursor to the next must not keep them all.
            let is_peer = handle.is_owner()
                && !points_inside
                && (arg.ty() == object.ty()
                    || !(has_destructor(arg.ty()) || profile.borrows_unseen));
            match is_peer {
                true => keeper.follow(handle, is_view),
                false => {
                    let Some(source) = handle.keeper() else { return };
                    keeper.inherit_from_view(&source);
                    source
                        .homes()
                        .iter()
                        .filter(|_| is_view)
                        .for_each(|it| keeper.hold(it, Tie::Views));
                }
            }
        });
    }
}

impl Keeper {
    /// Holds `other` or, if that only ties others together, those.
    fn inherit_from_view(&self, other: &Keeper) {
        match other.has_only_ties(0) {
            true => other.held(|_| true).iter().for_each(|(held, _)| self.hold(held, Tie::Uses)),
            false => self.hold(other, Tie::Uses),
        }
    }

    /// Takes on the ties of the object of `peer`, from which this keeper's own was made.
    fn follow(&self, peer: &Handle, is_view: bool) {
        self.inherit(peer);
        let Some(keeper) = peer.present_keeper() else { return };
        self.carry(keeper.carried());
        keeper
            .held(|tie| is_view && tie == Tie::Views)
            .iter()
            .for_each(|(it, tie)| self.hold(it, *tie));
    }
}
