//! What becomes of an object that is handed to the library.

use super::Handle;
use super::keeper::{Keeper, Keepers, Tie};
use super::ledger::Claim;
use super::parameters::decayed;
use super::profile::{Profile, has_destructor, is_raw};
use super::raw::layout;
use super::signs;
use crate::model::{Custody, Function, Qualified, TypeKind};
use crate::{Arg, Form, Live, Shape, Type};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Treatment {
    Nothing,
    /// The holder may copy the pointers in it.
    Copy,
    /// It lives as long as the holder.
    Keep,
    /// The same, and it is given up as soon as the holder is in hands that could delete it.
    Carry,
    GiveUp,
}

/// Whether a holder may go on pointing into what it gets by reference, and how that would show.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retention {
    Never,
    /// One of its own pointers then leads into the argument.
    Seen,
    /// The same, or to memory that the argument may own, whose bounds nothing tells.
    SeenOrBuffer,
    /// It may keep the pointer in a container.
    Unseen,
}

/// How a callee gets an object.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Value,
    Reference { is_const: bool },
    Pointer { is_const: bool },
}

/// Who gets an object: a function with what it is called on, or a field with its object.
#[derive(Clone, Copy)]
pub(super) struct Recipient {
    /// The object that could store it.
    pub holder: Option<Type>,
    pub function: Option<&'static Function<Live>>,
    /// The holder is being made.
    pub is_new: bool,
}

/// The object that an argument is or points to, if it is one.
fn object_type(shape: Shape) -> Option<Type> {
    match shape.form {
        Form::Pointer => Some(shape.ty),
        _ => shape.is_place().then(|| shape.ty.pointee().map_or(shape.ty, |it| it.ty)),
    }
}

/// `None` if a `ty` that is given for `param` is converted to something that cannot point to it.
fn passing(param: Type, ty: Type, is_pointer: bool) -> Option<Passing> {
    let wanted = decayed(param);
    match param.kind() {
        TypeKind::LvalueReference(to) if ty.is_a(to.ty) => {
            Some(Passing::Reference { is_const: to.is_const })
        }
        _ if wanted.pointee().is_some() => {
            wanted.pointee().map(|to| Passing::Pointer { is_const: to.is_const })
        }
        _ if ty.is_a(wanted) || (Profile::of(wanted).holds(ty) && !is_pointer) => {
            Some(Passing::Value)
        }
        _ => {
            let profile = Profile::of(wanted);
            match profile.has_slot_for(ty, false) {
                true => Some(Passing::Pointer { is_const: profile.has_slot_for(ty, true) }),
                // A view, such as a span, leads into what it was made from.
                false => profile.borrows().then_some(Passing::Pointer { is_const: true }),
            }
        }
    }
}

/// The type of an argument that the callee can write pointers into.
fn filled_type(param: Type, shape: Shape) -> Option<Type> {
    let written = param.referent().or(param.pointee()).filter(|it| !it.is_const)?;
    let is_given = |&ty: &Type| ty.is_a(written.ty) && Profile::of(ty).borrows();
    [Some(shape.ty), object_type(shape)].into_iter().flatten().find(is_given)
}

impl Recipient {
    fn name(self) -> &'static str {
        self.function.filter(|_| !self.is_new).map_or("", |it| &it.name)
    }

    /// Whether it can store anything in the holder.
    fn may_store(self) -> bool {
        self.function.is_none_or(|it| !it.is_const)
    }

    /// Whether an argument may come back pointing into the holder, or into the other arguments.
    pub fn fills(self, param: Type, shape: Shape, treatment: Treatment) -> bool {
        // An object that is handed over to be stored must not put off the end of its holder.
        let is_handed_over = |ty: Type| match treatment {
            Treatment::GiveUp => true,
            Treatment::Keep | Treatment::Carry if signs::keeps(self.name()) => true,
            _ => self.is_new && ty.class().is_some(),
        };
        filled_type(param, shape).is_some_and(|ty| !is_handed_over(ty))
    }

    pub fn retention(self, param: Type) -> Retention {
        let (TypeKind::LvalueReference(given), Some(holder)) = (param.kind(), self.holder) else {
            return Retention::Never;
        };
        // The holder may be gone afterwards.
        if !self.may_store() || signs::frees(self.name()) || given.ty.pointee().is_some() {
            return Retention::Never;
        }
        let (argument, slots) = (Profile::of(given.ty), Profile::of(holder));
        let fits = |slot: &Qualified<Live>| slot.is_const || !given.is_const;
        let is_for_part = |slot: &Qualified<Live>| {
            fits(slot) && (argument.has_part(slot.ty) || (slot.is_const && is_raw(slot.ty)))
        };
        // A copy of its own kind has pointers of the same types, to memory of its own.
        let is_peer = holder.is_a(given.ty) || given.ty.is_a(holder);
        let is_for_buffer = |slot: &Qualified<Live>| {
            slot.is_const && has_destructor(given.ty) && argument.has_slot_for(slot.ty, false)
        };
        match () {
            _ if is_peer && slots.targets.iter().any(is_for_part) => Retention::Seen,
            _ if is_peer => Retention::Never,
            _ if slots.unseen_targets.iter().any(|it| it.is_const && is_for_part(it)) => {
                Retention::Unseen
            }
            _ if !argument.is_opaque && slots.targets.iter().any(is_for_buffer) => {
                Retention::SeenOrBuffer
            }
            _ if slots.targets.iter().any(is_for_part) => Retention::Seen,
            _ => Retention::Never,
        }
    }

    /// The rule for an argument of this shape, given for a parameter or a field of type `param`.
    pub fn treatment(self, param: Type, custody: Custody, shape: Shape) -> Treatment {
        if self.function.is_some()
            && filled_type(param, shape).is_some_and(|it| it.class().is_none())
        {
            return Treatment::Nothing;
        }
        let Some(ty) = object_type(shape) else { return Treatment::Nothing };
        let holder = self.holder.map(Profile::of).filter(|_| self.may_store());
        let is_free = self.holder.is_none();
        let has_slot = |is_const| holder.is_some_and(|it| it.has_slot_for(ty, is_const));
        let copied = match holder {
            Some(holder) if holder.borrows() && Profile::of(ty).borrows() => Treatment::Copy,
            None if is_free && signs::keeps(self.name()) && Profile::of(ty).borrows() => {
                Treatment::Copy
            }
            _ => Treatment::Nothing,
        };
        match passing(param, ty, shape.pointed().is_some()) {
            _ if custody == Custody::Takes => Treatment::GiveUp,
            None => Treatment::Nothing,
            Some(Passing::Pointer { is_const }) if ty.class().is_some() => {
                self.for_pointer(ty, is_const, custody, copied)
            }
            Some(Passing::Pointer { .. }) => {
                let is_stored = match holder {
                    Some(holder) => {
                        self.is_new || self.function.is_none() || holder.may_point_into(ty)
                    }
                    None => is_free && signs::keeps(self.name()),
                };
                if is_stored { Treatment::Keep } else { Treatment::Nothing }
            }
            // A copy or an assignment would otherwise keep every earlier value alive.
            Some(Passing::Reference { is_const: true })
                if self.holder.is_some_and(|it| ty.is_a(it)) =>
            {
                copied
            }
            Some(Passing::Reference { is_const })
                if has_slot(is_const) && (ty.is_class() || !is_const) =>
            {
                let is_plain_value = is_const && !self.is_new && !has_destructor(ty);
                match is_plain_value && holder.is_some_and(|it| it.is_opaque) {
                    true => copied,
                    false => Treatment::Keep,
                }
            }
            Some(_) => copied,
        }
    }

    fn for_pointer(
        self,
        ty: Type,
        is_const: bool,
        custody: Custody,
        copied: Treatment,
    ) -> Treatment {
        let Some(holder) = self.holder.map(Profile::of) else {
            let returns_nothing = self.function.is_none_or(|it| it.result.ty == Type::VOID);
            return match custody {
                Custody::Unknown if signs::frees(self.name()) => Treatment::GiveUp,
                Custody::Unknown if self.function.is_none() => Treatment::GiveUp,
                Custody::Unknown if !is_const && returns_nothing && has_destructor(ty) => {
                    Treatment::GiveUp
                }
                Custody::Unknown if signs::keeps(self.name()) => Treatment::GiveUp,
                _ if signs::keeps(self.name()) => Treatment::Keep,
                _ => copied,
            };
        };
        match custody {
            Custody::Unknown if signs::frees(self.name()) => Treatment::GiveUp,
            // Such as a struct to fill in, whose end nobody can observe.
            _ if !self.may_store() && !has_destructor(ty) && !holder.has_slot_for(ty, is_const) => {
                Treatment::Nothing
            }
            _ if !self.may_store() || custody == Custody::Borrows => Treatment::Keep,
            _ if is_const && holder.may_delete && holder.has_slot_for(ty, true) => {
                Treatment::GiveUp
            }
            _ if is_const => Treatment::Keep,
            _ if !holder.may_delete && holder.may_point_into(ty) => Treatment::Carry,
            _ => Treatment::GiveUp,
        }
    }
}

/// The object that is handed something, or with none the library itself.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a>(pub Option<&'a Handle>);

impl<'a> Holder<'a> {
    /// Where things must be kept for the holder's sake.
    pub fn homes(self) -> Keepers {
        let keeper = self.0.and_then(Handle::keeper);
        keeper.map_or_else(|| smallvec![Keeper::immortal()], |it| it.homes())
    }

    /// The object that it is or points to.
    pub fn object(self) -> Option<Arg<'a>> {
        self.0.and_then(|it| it.arg().ok()?.object(it.permit()).ok())
    }

    /// The sorted values of the pointers that lie in that object itself.
    pub fn pointers(self) -> SmallVec<[usize; 8]> {
        let mut found: SmallVec<_> = self.object().into_iter().flat_map(layout::pointers).collect();
        found.sort_unstable();
        found
    }

    /// Whether nothing but a handle decides when the holder, and so what it points to, is deleted.
    fn is_passive(self) -> bool {
        let is_view = |it: &Handle| it.present_keeper().is_some_and(|it| it.is_view());
        self.0.is_some_and(|it| it.is_owner() && !is_view(it) && !Profile::of(it.ty()).may_delete)
    }

    /// Applies a rule to an argument that the library has been given, as `value`.
    pub fn receive(self, given: &Handle, value: &Arg, mut treatment: Treatment) {
        let is_taken = given.offer.is_taken.take();
        if is_taken {
            treatment = Treatment::GiveUp;
        } else if let Some(share) = given.offer.share.get() {
            if given.is_owner() {
                given.keeper().inspect(|keeper| keeper.host(Box::new(share.clone())));
                claim_on(given, value).into_iter().for_each(Claim::release);
            }
            if matches!(treatment, Treatment::Carry | Treatment::GiveUp) {
                treatment = Treatment::Keep;
            }
        }
        match treatment {
            Treatment::Nothing => {}
            Treatment::Copy => self.copy_from(given),
            Treatment::Keep => self.keep(given, Tie::Uses),
            Treatment::Carry if self.is_passive() => {
                self.keep(given, Tie::Carries);
                self.homes()[0].carry(claim_on(given, value));
            }
            Treatment::Carry | Treatment::GiveUp => self.take_over(given, value),
        }
        if is_taken && !self.0.is_some_and(|it| Profile::of(it.ty()).may_point_into(given.ty())) {
            given.forget();
        }
    }

    fn keep(self, given: &Handle, tie: Tie) {
        if let Some(keeper) = given.keeper() {
            self.homes().iter().for_each(|home| home.hold(&keeper, tie));
            if tie == Tie::Uses && given.ty().is_trivial() && keeper.carries() && !self.is_passive()
            {
                keeper.give_up_carried(&self.homes()[0]);
            }
        }
    }

    fn take_over(self, given: &Handle, value: &Arg) {
        let (keeper, homes, was_owner) = (given.keeper(), self.homes(), given.is_owner());
        let claim = claim_on(given, value);
        claim.into_iter().for_each(Claim::release);
        for home in &homes {
            match &keeper {
                Some(keeper) if was_owner => keeper.join(home),
                Some(keeper) => home.hold(keeper, Tie::Uses),
                None => {}
            }
        }
        if let (Some(keeper), Some(_)) = (&keeper, claim) {
            keeper.give_up_carried(&homes[0]);
        }
        // It may have changed hands, so its own handle keeps the new ones alive too.
        if !was_owner && !keeper.as_ref().is_some_and(|it| it.is_with(&homes[0])) {
            let joint = Keeper::empty();
            let old = keeper.unwrap_or_else(Keeper::immortal);
            let old = if old.has_only_ties(0) { old.homes() } else { smallvec![old] };
            old.iter().for_each(|it| joint.hold(it, Tie::Views));
            homes.iter().for_each(|home| joint.hold(home, Tie::Uses));
            given.set_keeper(Some(joint));
        }
    }

    /// Keeps what the pointers in `given` lead to, of which the holder may now have copies.
    pub fn copy_from(self, given: &Handle) {
        if given.is_owner() && given.present_keeper().is_none() {
            return;
        }
        let is_stored_whole = self.0.is_none_or(|it| Profile::of(it.ty()).holds(given.ty()));
        let is_borrowed = !given.is_owner() && given.offer.share.get().is_none();
        let Some(keeper) =
            given.keeper().filter(|it| is_stored_whole || !(is_borrowed || it.is_view()))
        else {
            return;
        };
        for home in self.homes() {
            home.inherit(given);
            match self.is_passive() {
                true => home.carry(keeper.carried()),
                false => keeper.give_up_carried(&home),
            }
        }
    }
}

impl Keeper {
    /// Keeps whatever the object of `source` may point to, but where it can, not that object.
    pub(super) fn inherit(&self, source: &Handle) {
        let is_owner = source.is_owner();
        match if is_owner { source.present_keeper() } else { source.keeper() } {
            Some(keeper) if is_owner && keeper.has_only_ties(1) => {
                keeper.ties().iter().for_each(|(held, tie)| {
                    self.hold(held, if *tie == Tie::Views { Tie::Uses } else { *tie })
                });
            }
            Some(keeper) => {
                keeper.keep_loans_for_good();
                self.hold(&keeper, Tie::Uses);
            }
            None => {}
        }
    }
}

/// The claim on the object that `value` is or points to, if a keeper owns it.
fn claim_on(given: &Handle, value: &Arg) -> Option<Claim> {
    // The object is not read, and may have been freed by the call.
    Claim::on(value.object(given.permit()).ok()?.address())
}
