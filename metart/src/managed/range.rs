//! Loops over an object of the library's, or between two iterators.

use super::profile::{has_destructor, may_point};
use super::raw::{Loop, layout};
use super::{Handle, Operator};
use crate::error::error;
use crate::{Arg, Form, Result, container};

/// Elements, one at a time.
pub struct Range {
    /// The object, or the first iterator.
    whole: Handle,
    way: Way,
}

enum Way {
    /// By the next index, up to the length that it has then.
    Indexed(usize),
    Listed(std::vec::IntoIter<Handle>),
    /// By the module's own loop, with the iterator that it ends at.
    Compiled(Loop, #[expect(dead_code, reason = "it keeps what it points to")] Option<Handle>),
    /// From an iterator to a sentinel of another type, by their operators.
    Stepped {
        end: Handle,
        has_begun: bool,
    },
    /// From a pointer, by the next offset and the last.
    Row(std::iter::StepBy<std::ops::Range<usize>>),
}

impl Handle {
    /// What a range-`for` over it gives.
    pub fn range(&self) -> Result<Range> {
        let (object, protocols) = (self.arg()?, self.ty().protocols());
        let iteration = protocols.range.filter(|_| !object.is_const()).or(protocols.const_range);
        let way = match iteration {
            Some(iteration) => {
                self.mark_escaped();
                Way::Compiled(Loop::open(self.permit(), iteration, object, [])?, None)
            }
            None if container::len(object).is_ok() => Way::Listed(self.elements()?.into_iter()),
            None if protocols.is_sequence => Way::Indexed(0),
            None => {
                return Err(error!(
                    Mismatch,
                    "a `{}` has no `begin` and `end` that a loop can use",
                    object.shape()
                ));
            }
        };
        let mut range = Range { whole: self.clone(), way };
        // The body of the loop may then change the container.
        if iteration.is_some_and(|it| it.is_listable) {
            range.way = Way::Listed(range.by_ref().collect::<Result<Vec<_>>>()?.into_iter());
        }
        Ok(range)
    }
}

impl Range {
    /// From one iterator up to another, or to a sentinel. Neither is changed.
    pub fn between(begin: &Handle, end: &Handle) -> Result<Range> {
        let (first, last) = (begin.arg()?, end.arg()?);
        let pair = first.ty().protocols().pair.filter(|_| {
            first.shape().is_place() && last.shape().is_place() && first.ty() == last.ty()
        });
        let (whole, way) = match pair {
            Some(pair) => (
                begin.clone(),
                Way::Compiled(
                    Loop::open(begin.permit(), pair, Arg::VOID, [first, last])?,
                    Some(end.clone()),
                ),
            ),
            None if [first, last]
                .iter()
                .all(|it| it.form() == Form::Pointer && it.ty() == first.ty())
                && first.ty().size() > 0 =>
            {
                let len = last.address().addr().saturating_sub(first.address().addr());
                (begin.clone(), Way::Row((0..len).step_by(first.ty().size())))
            }
            None if Operator::find(
                "operator++",
                &[if first.shape().is_place() { first } else { Arg::VOID }],
            )
            .is_none()
                && !first.is_const() =>
            {
                return Err(error!(
                    Mismatch,
                    "there is no loop from a `{}` to a `{}`",
                    first.shape(),
                    last.shape()
                ));
            }
            None => (begin.copied()?, Way::Stepped { end: end.clone(), has_begun: false }),
        };
        Ok(Range { whole, way })
    }

    /// Whether two iterators differ.
    pub(super) fn is_apart(at: &Handle, end: &Handle) -> Result<bool> {
        let (permit, operands) =
            (at.permit(), || Ok::<_, crate::Error>([at.operand()?, end.operand()?]));
        if let Some(differs) = Operator::find("operator!=", &[at.arg()?, end.arg()?])
            .filter(|it| it.method.is_callable())
        {
            return differs.apply(permit, &operands()?)?.truth();
        }
        match (
            Operator::compare(permit, "!=", operands()?)?,
            layout::position(&at.arg()?).zip(layout::position(&end.arg()?)),
        ) {
            (Some(differs), _) => Ok(differs),
            (_, Some((ours, theirs))) => Ok(ours != theirs),
            _ if at.ty() == end.ty() && at.ty().protocols().pair.is_some() => {
                Ok(Range::between(at, end)?.step()?.is_some())
            }
            _ => Err(error!(Mismatch, "no `!=` takes a `{}` and a `{}`", at.shape(), end.shape())),
        }
    }

    #[inline]
    fn step(&mut self) -> Result<Option<Handle>> {
        let (whole, permit) = (&self.whole, self.whole.permit());
        let object = whole.arg()?;
        // Some iterators hold the element themselves, and overwrite it at each step.
        let element = |value: Arg, iterator: std::ops::Range<usize>| match value.shape().is_place()
        {
            true if value.ty().storage_scalar().is_some() => {
                Ok(Handle::constant(permit, layout::number(&value)))
            }
            true if value.ty().pointee().is_some() => Ok(whole.related(&object, value.loaded())),
            true if iterator.contains(&value.address().addr()) => {
                Ok(whole.derived(Handle::new(permit, value.copied()?)))
            }
            _ => Ok(whole.related(&object, value)),
        };
        match &mut self.way {
            Way::Indexed(index) => whole.array_element(std::mem::replace(index, *index + 1)),
            Way::Listed(elements) => Ok(elements.next()),
            Way::Row(offsets) => {
                let at = |offset| {
                    Arg::pointer(
                        object.ty(),
                        object.address().wrapping_add(offset),
                        object.is_const(),
                    )
                };
                offsets.next().map(|offset| element(at(offset).object(permit)?, 0..0)).transpose()
            }
            Way::Compiled(running, _) => match running.step()? {
                None => Ok(None),
                Some(value) if value.is_owned() => {
                    Ok(Some(whole.derived(Handle::adopted(permit, value))))
                }
                Some(value) => element(value.as_arg(), running.extent()).map(Some),
            },
            Way::Stepped { end, has_begun } => {
                let unary = |name| {
                    let lacking = || error!(Mismatch, "a `{}` has no `{name}`", object.shape());
                    Operator::find(name, &[object])
                        .ok_or_else(lacking)?
                        .apply(permit, &[whole.operand()?])
                };
                std::mem::replace(has_begun, true).then(|| unary("operator++")).transpose()?;
                let found = Range::is_apart(whole, end)?.then(|| unary("operator*")).transpose()?;
                found
                    .map(|it| {
                        if it.is_owner() {
                            Ok(it)
                        } else {
                            element(it.arg()?, layout::extent(&object))
                        }
                    })
                    .transpose()
            }
        }
    }
}

impl Handle {
    /// An element that a loop over this has made, which may point into it.
    #[inline]
    fn derived(&self, element: Handle) -> Handle {
        match element.shape().is_place() && may_point(element.ty()) {
            true if has_destructor(element.ty()) => {
                _ = element.life().inspect(|life| self.keep_for(life))
            }
            true => element.view(self.keeper()),
            false => {}
        }
        element
    }
}

impl Iterator for Range {
    type Item = Result<Handle>;

    #[inline]
    fn next(&mut self) -> Option<Result<Handle>> {
        let next = self.step();
        if !matches!(next, Ok(Some(_))) {
            (self.way, self.whole) = (
                Way::Listed(Vec::new().into_iter()),
                Handle::constant(self.whole.permit(), Arg::VOID),
            );
        }
        next.transpose()
    }
}
