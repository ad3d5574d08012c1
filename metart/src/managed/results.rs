//! Makes the handle for a call's result, and links it to the arguments that it may point to.

use super::access::{has_address, lies_in};
use super::classify::{has_destructor, may_point};
use super::effects::{CallEffects, CallHandles};
use super::gc::{Link, Tracked};
use super::raw_reads::words;
use super::{Handle, Permit};
use crate::{Arg, Value};
use std::rc::Rc;
use std::sync::atomic::Ordering;

impl CallEffects {
    #[inline]
    pub fn result(&self, permit: Permit, value: Value<'static>, handles: CallHandles) -> Handle {
        if !value.is_owned() && !value.has_temporaries() {
            return self.borrowed_result(permit, value.as_arg(), handles);
        }
        let result = if self.result_owns {
            Handle::adopted(permit, value)
        } else {
            Handle::new(permit, value)
        };
        self.link_result(&result, handles);
        result
    }

    /// Notes what a new object that the call has returned may point to.
    #[inline]
    pub fn link_result(&self, result: &Handle, handles: CallHandles) {
        let Some(object) = result.fixed().filter(|_| !self.ignores_result()) else { return };
        let is_pointed_to =
            |it: &Handle| it.arg().is_ok_and(|it| words(&object).any(|word| lies_in(word, &it)));
        let is_unused_text = |text: &Handle| {
            let is_in =
                |it: &Rc<Tracked>| words(&object).any(|at| at.wrapping_sub(it.address()) < it.size);
            text.shape().is_text() && !text.tracked().is_some_and(is_in)
        };
        // The common case, as in `node.child("name")`: a view of the receiver alone.
        if let ([(0, this), texts @ ..], true) = (handles, self.result_is_view)
            && texts.iter().all(|it| is_unused_text(it.1))
            && (has_destructor(this.ty()) || !is_pointed_to(this))
        {
            return result.view(this);
        }
        let Some(tracked) = result.track() else { return };
        if self.result_escapes || self.variables_keep_result.load(Ordering::Relaxed) {
            tracked.mark_escaped();
        }
        // A view keeps the first object of the call alive, whatever a scan finds.
        let mut needs_owner = self.result_is_view;
        for &(at, source) in handles {
            if !self.args[at].may_escape() && is_pointed_to(source) {
                source.mark_escaped();
            }
            if needs_owner && (at == 0 || source.ty().is_class()) {
                result.keep_alive(source);
                needs_owner = false;
            } else if self.result_points || self.args[at].bounds_result {
                self.link_source(tracked, at, source);
            }
        }
    }

    /// A pointer or a reference belongs to what it lies in, and else to the first object of the call.
    #[inline]
    fn borrowed_result(&self, permit: Permit, value: Arg, handles: CallHandles) -> Handle {
        if !has_address(&value) {
            return Handle::kept_by(permit, value, None);
        }
        let holds_result = |arg: &Arg| lies_in(value.address().addr(), arg);
        let mut sources = handles.iter().filter_map(|&(at, it)| Some((at, it, it.arg().ok()?)));
        if handles.len() > 1
            && let Some((_, handle, arg)) = sources.clone().find(|it| holds_result(&it.2))
        {
            return handle.part(&arg, value);
        }
        let may_own =
            |arg: &Arg| has_destructor(arg.ty()) || may_point(arg.ty()) || holds_result(arg);
        let result = match sources.find(|it| it.0 == 0 || may_own(&it.2)) {
            Some((_, handle, arg)) => handle.related(&arg, value),
            None => Handle::borrowed(permit, value),
        };
        if let Some(tracked) = result.tracked().filter(|it| !it.has_content()) {
            let arguments = handles.iter().filter(|it| it.0 > 0);
            arguments.for_each(|&(at, source)| self.link_source(tracked, at, source));
        }
        result
    }

    /// Notes that the result may point to `source`, which is at this position.
    #[inline]
    fn link_source(&self, result: &Rc<Tracked>, position: usize, source: &Handle) {
        let arg = &self.args[position];
        let link = if arg.is_deletable { Link::MadeFromPointer } else { Link::MadeFrom };
        arg.link(result, source, if arg.bounds_result { Link::KeepsAlive } else { link });
    }
}
