//! What a result keeps alive.

use super::anchor::Step;
use super::custody::Holder;
use super::keeper::{Keeper, Tie};
use super::profile::{Profile, has_destructor};
use super::raw::layout;
use super::reach::has_address;
use super::watch::Watch;
use super::{Handle, Operand, Permit};
use crate::{Arg, Form, Result, Value};

fn lies_in(address: usize, object: &Arg) -> bool {
    has_address(object) && layout::extent(object).contains(&address)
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
        if !has_address(&value) {
            return Handle::kept_by(self.permit(), value, None);
        }
        if lies_in(value.address().addr(), object) {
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

    /// What one of its methods has returned, in a call that [`super::Needs::Receiver`].
    pub fn result(&self, value: Value<'static>) -> Result<Handle> {
        let this = Some((self, self.arg()?));
        Ok(Sources { permit: self.permit(), this, operands: &[] }.result(value))
    }

    /// The same for a pointer or a reference to an object, which it gives as its dynamic class.
    #[inline]
    pub fn result_object(&self, result: Arg) -> Result<Handle> {
        Ok(self.related(&self.arg()?, result.object(self.permit())?.most_derived()))
    }

    /// A copy of this object, with what the pointers in it need.
    pub(super) fn passing_on(&self, copy: Value<'static>) -> Handle {
        let copy = Handle::new(self.permit(), copy);
        if Profile::of(self.ty()).borrows() {
            Holder(Some(&copy)).copy_from(self);
        }
        copy
    }
}

/// Whether an object may point to anything but itself.
fn points_out(object: Arg) -> bool {
    Profile::of(object.ty()).borrows_unseen
        || layout::pointers(object).any(|it| it != 0 && !lies_in(it, &object))
}

/// Whether `object` needs what its `source`, which is `arg`, needs, but not that source itself.
/// Stepping from one cursor to the next must not keep them all.
fn is_peer(source: &Handle, arg: &Arg, object: Arg) -> bool {
    let is_mere_cursor = || !has_destructor(arg.ty()) && !Profile::of(object.ty()).borrows_unseen;
    source.is_owner()
        && (arg.ty() == object.ty() || is_mere_cursor())
        && !layout::pointers(object).any(|it| lies_in(it, arg))
}

/// The receiver and the arguments of a call.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub permit: Permit,
    pub this: Option<(&'a Handle, Arg<'a>)>,
    pub operands: &'a [Operand<'a>],
}

impl Sources<'_> {
    fn each(&self, visit: &mut dyn FnMut(&Handle, &Arg)) {
        self.this.iter().for_each(|(handle, arg)| visit(handle, arg));
        self.operands.iter().for_each(|operand| operand.each_handle(visit));
    }

    pub fn result(&self, value: Value<'static>) -> Handle {
        if value.is_owned() {
            let result = Handle::new(self.permit, layout::unwrapped(self.permit, value));
            self.tie_object(&result);
            return result;
        }
        if !has_address(&value.as_arg()) {
            return Handle::new(self.permit, value);
        }
        let result = self.borrowed(value.as_arg());
        if value.has_temporaries() {
            let keeper = Keeper::owning(value);
            result.keeper().inspect(|it| keeper.hold(it, Tie::Uses));
            result.set_keeper(Some(keeper));
        }
        result
    }

    /// A pointer or a reference belongs to what it lies in, and else to any source that may own it.
    fn borrowed(&self, value: Arg) -> Handle {
        let (mut inside, mut owners) = (None, Vec::new());
        self.each(&mut |handle, arg| {
            if inside.is_none() && lies_in(value.address().addr(), arg) {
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
        let result = first.unwrap_or_else(|| Handle::kept_by(self.permit, value, None));
        if owners.is_empty() {
            return result;
        }
        let home = result.keeper().unwrap_or_else(Keeper::immortal);
        owners.retain(|owner| !home.is_with(owner));
        if !owners.is_empty() {
            let joint = Keeper::empty();
            home.homes().iter().for_each(|it| joint.hold(it, Tie::Views));
            owners.iter().chain([&home]).for_each(|it| joint.inherit_from_view(it));
            result.set_keeper(Some(joint));
        }
        result
    }

    /// An object of its own may still point into the sources, as an iterator does.
    fn tie_object(&self, result: &Handle) {
        let Some(object) = result.fixed().filter(|it| it.shape().is_place()) else { return };
        if !points_out(object) {
            return;
        }
        if result.lone_ties().is_none() {
            return result.keeper().iter().for_each(|it| self.tie_pointers(result, object, it));
        }
        let ties = self.shared_ties(object).unwrap_or_else(|| {
            Some(Keeper::empty()).inspect(|it| self.tie_pointers(result, object, it))
        });
        result.set_keeper(ties);
    }

    /// The receiver's own ties, if those are just what `object` needs.
    fn shared_ties(&self, object: Arg) -> Option<Option<Keeper>> {
        let (this, arg) = self.this.filter(|_| self.operands.iter().all(Operand::is_literal))?;
        let suits = |ties: &Keeper| !has_destructor(object.ty()) || !ties.is_view();
        this.lone_ties().filter(|ties| is_peer(this, &arg, object) && ties.iter().all(suits))
    }

    /// The same for an argument that the callee may have written pointers into.
    pub fn tie_filled(&self, filled: &Handle, value: &Arg) {
        let needs = Keeper::empty();
        match filled.fixed().filter(|it| filled.is_owner() && it.shape().is_place()) {
            Some(object) if points_out(object) => self.tie_pointers(filled, object, &needs),
            Some(_) => {}
            // The call may have moved or freed it, so it is not read.
            None => self.each(&mut |handle, arg| {
                let source = (arg.address() != value.address()).then(|| handle.keeper());
                source.flatten().inspect(|it| needs.inherit_from_view(it));
            }),
        }
        let held = needs.ties();
        if let Some(keeper) = (!held.is_empty()).then(|| filled.keeper()).flatten() {
            held.iter().for_each(|(source, _)| keeper.hold_and_outlast(source));
            keeper.carry(needs.carried());
        }
    }

    /// Has a keeper hold the sources that the pointers in `object`, of `owner`, may lead into.
    fn tie_pointers(&self, owner: &Handle, object: Arg, keeper: &Keeper) {
        let is_view = !has_destructor(object.ty());
        self.each(&mut |handle, arg| match () {
            _ if std::ptr::eq(handle, owner) => {}
            _ if is_peer(handle, arg, object) => keeper.follow(handle, is_view),
            _ => {
                let Some(source) = handle.keeper() else { return };
                keeper.inherit_from_view(&source);
                source
                    .homes()
                    .iter()
                    .filter(|_| is_view)
                    .for_each(|it| keeper.hold(it, Tie::Views));
            }
        });
    }
}

impl Keeper {
    /// Holds `other` or, if that only ties others together, those.
    fn inherit_from_view(&self, other: &Keeper) {
        match other.has_only_ties(0) {
            true => other.ties().iter().for_each(|(held, _)| self.hold(held, Tie::Uses)),
            false => self.hold(other, Tie::Uses),
        }
    }

    /// Takes on the ties of the object of `peer`, from which this keeper's own was made.
    fn follow(&self, peer: &Handle, is_view: bool) {
        self.inherit(peer);
        let Some(keeper) = peer.present_keeper() else { return };
        self.carry(keeper.carried());
        keeper.held(Tie::Views).iter().filter(|_| is_view).for_each(|it| self.hold(it, Tie::Views));
    }
}
