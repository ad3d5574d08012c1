//! Loops over an object, or from one iterator to another.

use super::classify::{has_destructor, may_point};
use super::entries::Loop;
use super::raw_reads::{extent, iterator_position};
use super::{Handle, Operator, call};
use crate::error::error;
use crate::{Arg, Form, Result, container};
use std::ops::Range;

/// Elements, one at a time. It ends at the first error.
pub type Elements = Box<dyn Iterator<Item = Result<Handle>>>;

/// Calls `step` until it ends or fails. It is dropped then, with the handles that it holds.
fn from_steps(step: impl FnMut() -> Result<Option<Handle>> + 'static) -> Elements {
    let mut step = Some(step);
    Box::new(std::iter::from_fn(move || {
        let next = step.as_mut()?();
        step.take_if(|_| !matches!(next, Ok(Some(_))));
        next.transpose()
    }))
}

fn from_loop(mut running: Loop) -> Elements {
    from_steps(move || {
        running.sources[0].arg()?;
        let Some(value) = running.step()? else { return Ok(None) };
        let source = &running.sources[0];
        match value.is_owned() {
            true => Ok(Some(source.link_element(Handle::adopted(source.permit(), value)))),
            false => source.referred_element(value.as_arg(), running.extent()).map(Some),
        }
    })
}

/// Whether two iterators differ, by the first way to compare them that exists.
pub(super) fn iterators_differ(at: &Handle, end: &Handle) -> Result<bool> {
    let (args, operands) = ([at.arg()?, end.arg()?], [at.operand()?, end.operand()?]);
    if let Some(differs) = Operator::find("operator!=", &args).filter(|it| it.method.is_callable())
    {
        differs.apply(at.permit(), &operands)?.truth()
    } else if let Some(differs) = Operator::compare(at.permit(), "!=", operands)? {
        Ok(differs)
    } else if let [Some(ours), Some(theirs)] = args.map(|it| iterator_position(&it)) {
        Ok(ours != theirs)
    } else if at.ty() == end.ty() && at.ty().protocols().pair.is_some() {
        Ok(at.iterate_to(end)?.next().transpose()?.is_some())
    } else {
        Err(error!(Mismatch, "no `!=` takes a `{}` and a `{}`", at.shape(), end.shape()))
    }
}

impl Handle {
    /// What a range-`for` over it gives.
    pub fn iterate(&self) -> Result<Elements> {
        self.ty().complete();
        let (object, protocols) = (self.arg()?, self.ty().protocols());
        let iteration = protocols.range.filter(|_| !object.is_const()).or(protocols.const_range);
        if let Some(iteration) = iteration {
            self.mark_escaped();
            let elements = from_loop(Loop::open(iteration, vec![self.clone()])?);
            Ok(match iteration.is_listable {
                // With all elements listed first, the body of the loop may change the container.
                true => Box::new(elements.collect::<Result<Vec<_>>>()?.into_iter().map(Ok)),
                false => elements,
            })
        } else if container::len(object).is_ok() {
            Ok(Box::new(self.elements()?.into_iter().map(Ok)))
        } else if protocols.is_sequence {
            let (sequence, mut indices) = (self.clone(), 0..);
            Ok(from_steps(move || sequence.sequence_element(indices.next().unwrap_or(usize::MAX))))
        } else if let (true, Some(begin), Some(end)) =
            (self.ty().is_deferred(), object.own_method("begin"), object.own_method("end"))
        {
            let [begin, end] = [begin, end].map(|it| call(self.permit(), it, Some(self), &[]));
            begin?.iterate_to(&end?)
        } else {
            Err(error!(
                Mismatch,
                "a `{}` has no `begin` and `end` that a loop can use",
                self.shape()
            ))
        }
    }

    /// Itself if it can advance, and else a pointer to it: a script gets a pointer as its object.
    pub fn as_iterator(&self) -> Result<Handle> {
        let can_advance = |it: crate::Klass| {
            it.def().is_none() || it.method("operator++").is_ok_and(|it| it.is_callable())
        };
        let is_iterator = !self.shape().is_place()
            || self.is_owner()
            || crate::Klass::of(self.ty()).is_ok_and(can_advance);
        if is_iterator { Ok(self.clone()) } else { self.address_of() }
    }

    /// The elements from this iterator or pointer up to `end`, which may be a sentinel. Neither changes.
    pub fn iterate_to(&self, end: &Handle) -> Result<Elements> {
        let (first, last, ty) = (self.arg()?, end.arg()?, self.ty());
        if first.shape().is_place() {
            ty.complete();
        }
        let both = |test: fn(&Arg) -> bool| ty == last.ty() && test(&first) && test(&last);
        if let Some(pair) = ty.protocols().pair.filter(|_| both(|it| it.shape().is_place())) {
            return Ok(from_loop(Loop::open(pair, vec![self.clone(), end.clone()])?));
        }
        if both(|it| it.form() == Form::Pointer) && ty.size() > 0 {
            let len = last.address().addr().saturating_sub(first.address().addr());
            let (begin, mut offsets) = (self.clone(), (0..len).step_by(ty.size()));
            return Ok(from_steps(move || {
                let (first, Some(offset)) = (begin.arg()?, offsets.next()) else { return Ok(None) };
                let pointer =
                    Arg::pointer(ty, first.address().wrapping_add(offset), first.is_const());
                begin.referred_element(pointer.object(begin.permit())?, 0..0).map(Some)
            }));
        }
        let can_advance =
            first.shape().is_place() && Operator::find("operator++", &[first]).is_some();
        if !can_advance && !first.is_const() {
            let (first, last) = (first.shape(), last.shape());
            return Err(error!(Mismatch, "there is no loop from a `{first}` to a `{last}`"));
        }
        let (at, end, mut has_begun) = (self.copied()?, end.clone(), false);
        Ok(from_steps(move || {
            if std::mem::replace(&mut has_begun, true) {
                at.apply_unary("operator++")?;
            }
            match iterators_differ(&at, &end)?.then(|| at.apply_unary("operator*")).transpose()? {
                Some(it) if !it.is_owner() => {
                    at.referred_element(it.arg()?, extent(&at.arg()?)).map(Some)
                }
                element => Ok(element),
            }
        }))
    }

    fn apply_unary(&self, name: &str) -> Result<Handle> {
        let found = Operator::find(name, &[self.arg()?]);
        let found =
            found.ok_or_else(|| error!(Mismatch, "a `{}` has no `{name}`", self.shape()))?;
        found.apply(self.permit(), &[self.operand()?])
    }

    /// The handle for an element that a loop over this has given by reference. One that lies in the
    /// `iterator` itself is copied, since the next step overwrites it.
    #[inline]
    fn referred_element(&self, value: Arg, iterator: Range<usize>) -> Result<Handle> {
        let (permit, ty, is_place) = (self.permit(), value.ty(), value.shape().is_place());
        Ok(if is_place && ty.storage_scalar().is_some() {
            Handle::constant(permit, Arg::immediate(ty, value.loaded().bits()))
        } else if is_place && ty.pointee().is_none() && iterator.contains(&value.address().addr()) {
            self.link_element(Handle::new(permit, value.copied()?))
        } else {
            self.related(&self.arg()?, value.loaded())
        })
    }

    /// Has a new object that a loop over this has made keep this alive, if it may point into it.
    #[inline]
    pub(super) fn link_element(&self, element: Handle) -> Handle {
        match element.shape().is_place() && may_point(element.ty()) {
            true if has_destructor(element.ty()) => element.keep_alive(self),
            true => element.view(self),
            false => {}
        }
        element
    }
}
