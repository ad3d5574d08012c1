//! What a result keeps alive.

use super::life::{Content, Life, Tie};
use super::profile::{has_destructor, may_point};
use super::raw::{layout, note_new_owner};
use super::reach::has_address;
use super::rules::{CallEffects, CallHandles, Use};
use super::{Handle, Permit, collector, garbage};
use crate::{Arg, Value};
use std::rc::Rc;
use std::sync::atomic::Ordering;

#[inline]
fn lies_in(address: usize, object: &Arg) -> bool {
    has_address(object) && layout::extent(object).contains(&address)
}

#[inline]
fn points_into_text(object: &Arg, text: &Handle) -> bool {
    let is_in = |life: &Rc<Life>| {
        layout::words(object).any(|it| it.wrapping_sub(life.watch.address()) < life.size)
    };
    text.present_life().is_some_and(is_in)
}

impl Handle {
    /// A pointer or a reference that was got from this `object`, and may lead anywhere.
    #[inline]
    pub(super) fn related(&self, object: &Arg, value: Arg) -> Handle {
        match () {
            _ if !has_address(&value) => Handle::kept_by(self.permit(), value, None),
            _ if lies_in(value.address().addr(), object) => self.part(object, value),
            _ => {
                match collector::owner_at(value.address().addr()).filter(|it| it.handles.get() > 0)
                {
                    Some(life) => {
                        life.handles.set(life.handles.get() + 1);
                        Handle::kept_by(self.permit(), value, Some(life))
                    }
                    None => {
                        self.element_around(object, value).unwrap_or_else(|| self.beyond(value))
                    }
                }
            }
        }
    }

    /// Memory of its own that this value may own. Its handle notices when that is freed.
    #[inline]
    pub(super) fn beyond(&self, value: Arg) -> Handle {
        let result = Handle::borrowed(self.permit(), value);
        result.present_life().inspect(|life| self.keep_for(life));
        result
    }

    /// Memory of the library's.
    #[inline]
    pub(super) fn borrowed(permit: Permit, value: Arg) -> Handle {
        let life = has_address(&value).then(|| Life::of(&value, Content::Nothing));
        life.iter().for_each(Life::mark_escaped);
        Handle::kept_by(permit, value, life)
    }

    /// Has `life` keep whatever owns this value.
    #[inline]
    pub(super) fn keep_for(&self, life: &Life) {
        self.keeper().inspect(|keeper| life.meet(keeper, Tie::Keeps));
    }

    /// A new object. One that a pointer has brought may have had another handle for its owner.
    pub(super) fn adopted(permit: Permit, value: Value<'static>) -> Handle {
        let handle = Handle::new(permit, layout::unwrapped(permit, value));
        if handle.fixed().is_some_and(|it| handle.is_owner() && note_new_owner(it.address().addr()))
        {
            handle.mark_escaped();
        }
        handle
    }

    /// A new object that was copied or moved from this one, and may have its pointers.
    pub(super) fn passing_on(&self, copy: Handle) -> Handle {
        if (may_point(self.ty()) || may_point(copy.ty()))
            && let Some(life) = copy.life()
        {
            match has_destructor(copy.ty()) {
                true => self.present_life().inspect(|source| life.inherit(source)).map_or((), drop),
                false => self.keep_for(life),
            }
        }
        copy
    }

    /// Whether dropping it would destroy its object: it owns it, and has not handed it to an object
    /// that still points to it and could delete it.
    pub fn is_sole_owner(&self) -> bool {
        let Some(life) = self.present_life().filter(|it| it.is_handed.get()) else {
            return self.is_owner();
        };
        let may_delete = |it: Rc<Life>| {
            it.is_active() && !it.is_gone() && garbage::points_to(&it, life.region()) != Some(false)
        };
        self.is_owner() && !collector::find(life.last_holder.get().0).is_some_and(may_delete)
    }
}

impl Life {
    /// Takes on what `source` was made from, and what it keeps.
    pub(super) fn inherit(&self, source: &Life) {
        let ties = source.ties.borrow();
        self.ties
            .borrow_mut()
            .extend(ties.iter().filter(|it| it.1 <= Tie::Source).take(8).copied());
        self.is_holding.set(source.is_holding.get());
    }
}

impl CallEffects {
    /// The handle for what a call has returned.
    #[inline]
    pub fn result(&self, permit: Permit, value: Value<'static>, given: CallHandles) -> Handle {
        if !value.is_owned() && !value.has_temporaries() {
            return self.borrowed_result(permit, value.as_arg(), given);
        }
        let result =
            if self.adopts { Handle::adopted(permit, value) } else { Handle::new(permit, value) };
        self.link_result(&result, given);
        result
    }

    /// Notes what a new object that the call has returned may point to.
    #[inline]
    pub fn link_result(&self, result: &Handle, given: CallHandles) {
        if self.ignores_result() {
            return;
        }
        let Some(object) = result.fixed() else { return };
        let is_pointed_to = |it: &Handle| {
            it.arg().is_ok_and(|it| layout::words(&object).any(|word| lies_in(word, &it)))
        };
        if let ([(0, this), texts @ ..], true) = (given, self.gives_view)
            && texts.iter().all(|it| it.1.shape().is_text() && !points_into_text(&object, it.1))
            && (has_destructor(this.ty()) || !is_pointed_to(this))
        {
            return result.view(this.keeper());
        }
        let Some(life) = result.life() else { return };
        if self.sees_result || self.lists_result.load(Ordering::Relaxed) {
            life.mark_escaped();
        }
        // One with no destructor, such as an iterator, can only point into what it came from.
        let mut is_view = self.gives_view;
        for &(at, source) in given {
            let used = self.use_at(at);
            if !used.is_seen && is_pointed_to(source) {
                source.mark_escaped();
            }
            if is_view && (at == 0 || source.ty().is_class()) {
                source.keep_for(life);
                is_view = false;
            } else if self.result_points || used.bounds_result {
                tie(life, source, used);
            }
        }
    }

    /// A pointer or a reference belongs to what it lies in, and else to the first object of the call.
    #[inline]
    fn borrowed_result(&self, permit: Permit, value: Arg, given: CallHandles) -> Handle {
        if !has_address(&value) {
            return Handle::kept_by(permit, value, None);
        }
        let address = value.address().addr();
        let sources =
            given.iter().filter_map(|&(at, handle)| Some((at, handle, handle.arg().ok()?)));
        if given.len() > 1
            && let Some((_, handle, arg)) = sources.clone().find(|it| lies_in(address, &it.2))
        {
            return handle.part(&arg, value);
        }
        let first = sources.clone().find(|it| {
            it.0 == 0
                || has_destructor(it.2.ty())
                || may_point(it.2.ty())
                || lies_in(address, &it.2)
        });
        let result = first.map_or_else(
            || Handle::borrowed(permit, value),
            |(_, handle, arg)| handle.related(&arg, value),
        );
        if let Some(life) = result.present_life().filter(|it| !it.has_content()) {
            given
                .iter()
                .filter(|it| it.0 > 0)
                .for_each(|&(at, source)| tie(life, source, self.use_at(at)));
        }
        result
    }
}

/// Notes that a result may point to one of its sources.
#[inline]
fn tie(result: &Life, source: &Handle, used: Use) {
    let tie = match () {
        _ if used.bounds_result => Tie::Keeps,
        _ if used.is_handed => Tie::SourceByPointer,
        _ => Tie::Source,
    };
    used.lender(source, |life| result.meet(life, tie));
}
