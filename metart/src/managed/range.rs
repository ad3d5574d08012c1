//! Walks an object of the library's that has `begin()` and `end()`, or acts as an array.

use super::profile::nullary;
use super::raw::layout::{self, Position};
use super::{Handle, Operator, call};
use crate::error::error;
use crate::standard::Adapter;
use crate::{Arg, Klass, Result, Type, container};

/// Whether [`Handle::range`] has a way to walk an object of this class.
pub fn is_range(class: Klass) -> bool {
    let has = |name| nullary(class, name).is_some();
    let is_standard = class.ty().subobjects().iter().any(|it| it.ty.standard().is_some());
    (has("begin") && has("end")) || (is_standard && has("size")) || super::is_array(class.ty())
}

/// The elements of an object, one at a time.
pub struct Range {
    whole: Handle,
    way: Way,
}

enum Way {
    /// By the next index, up to the length that it has then.
    Indexed(usize),
    Listed(std::vec::IntoIter<Handle>),
    Stepped(Box<Stepper>),
    Ended,
}

/// The library's own iterator.
struct Stepper {
    at: Handle,
    end: End,
    advance: Operator,
    read: Operator,
    has_begun: bool,
}

enum End {
    /// An iterator, a comparison with it, and what that gives while there are more elements.
    Iterator(Handle, Operator, bool),
    /// So many are left.
    Count(usize),
}

impl Handle {
    pub fn range(&self) -> Result<Range> {
        let way = match () {
            _ if container::len(self.arg()?).is_ok() => Way::Listed(self.elements()?.into_iter()),
            _ if super::is_array(self.ty()) => Way::Indexed(0),
            _ => self.between(self.call_nullary("begin")?, self.call_nullary("end")?)?,
        };
        Ok(Range { whole: self.clone(), way })
    }

    fn call_nullary(&self, name: &str) -> Result<Handle> {
        call(self.permit(), Klass::of(self.ty())?.method(name)?, Some(self), &[])
    }

    fn between(&self, begin: Handle, end: Handle) -> Result<Way> {
        let Some((first, last)) = layout::position(begin.arg()?).zip(layout::position(end.arg()?))
        else {
            return Ok(Way::Stepped(Box::new(Stepper::new(self, begin, end)?)));
        };
        let elements = match first.is_in_row || first.address == last.address {
            true => self.row(&first, &last),
            false => self.walked_member(&first, &last),
        };
        Ok(Way::Listed(elements?.into_iter()))
    }

    fn row(&self, first: &Position, last: &Position) -> Result<Vec<Handle>> {
        let (object, element) = (self.arg()?, first.element);
        let addresses = first.address.addr()..last.address.addr();
        let each = |at| {
            let pointer = Arg::pointer(element.ty, first.address.with_addr(at), element.is_const);
            Ok(self.related(&object, pointer.object(self.permit())?))
        };
        addresses.step_by(element.ty.size().max(1)).map(each).collect()
    }

    /// The elements from `first` to `last` of the container, among this object's fields, that has them.
    fn walked_member(&self, first: &Position, last: &Position) -> Result<Vec<Handle>> {
        let class = Klass::of(self.ty())?;
        let fields = class.member_names().into_iter().filter_map(|name| class.field(name).ok());
        for field in fields.filter(|it| matches!(it.ty().adapter(), Some(Adapter::Container(_)))) {
            let member = self.field(field)?;
            let member = if first.element.is_const { member.to_const()? } else { member };
            let is_at =
                |it: &Handle, at: &Position| it.arg().is_ok_and(|it| it.address() == at.address);
            let elements = member.elements()?.into_iter().skip_while(|it| !is_at(it, first));
            let found: Vec<_> = elements.take_while(|it| !is_at(it, last)).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Err(unwalkable(self.ty(), "belong to none of its own fields"))
    }
}

fn unwalkable(ty: Type, reason: &str) -> crate::Error {
    error!(Unavailable, "a `{ty}` cannot be walked, because its iterators {reason}")
}

impl Stepper {
    fn new(whole: &Handle, at: Handle, end: Handle) -> Result<Stepper> {
        let pair = [at.arg()?, end.arg()?];
        let lacking =
            |name| unwalkable(whole.ty(), &format!("have no `{name}` that can be called"));
        let find =
            |name, operands| Operator::find(name, operands).filter(|it| it.method.is_callable());
        let unary = |name| find(name, &pair[..1]).ok_or_else(|| lacking(name));
        let (advance, read) = (unary("operator++")?, unary("operator*")?);
        let comparisons = [("operator!=", true), ("operator==", false)];
        let comparison = comparisons.into_iter().find_map(|it| Some((find(it.0, &pair)?, it.1)));
        // A comparison that is a template may never have been instantiated.
        let end = match (comparison, nullary(Klass::of(whole.ty())?, "size")) {
            (Some((operator, has_more)), _) => End::Iterator(end, operator, has_more),
            (_, Some(size)) => End::Count(whole.permit().invoke(size, whole.arg()?, ())?.get()?),
            _ => return Err(lacking("operator!=")),
        };
        Ok(Stepper { at, end, advance, read, has_begun: false })
    }

    fn next(&mut self) -> Result<Option<Handle>> {
        let (permit, at) = (self.at.permit(), self.at.arg()?);
        if std::mem::replace(&mut self.has_begun, true) {
            self.advance.run(permit, &[at])?;
        }
        let has_more = match &mut self.end {
            End::Iterator(end, comparison, has_more) => {
                comparison.run(permit, &[at, end.arg()?])?.get::<bool>()? == *has_more
            }
            End::Count(left) => std::mem::replace(left, left.saturating_sub(1)) > 0,
        };
        if !has_more {
            return Ok(None);
        }
        let element = self.read.apply(permit, &[self.at.operand()?])?;
        // Some iterators hold the element themselves, and overwrite it at each step.
        let value = element.arg()?;
        match value.shape().is_place() && layout::extent(&at).contains(&value.address().addr()) {
            true => element.copied().map(Some),
            false => Ok(Some(element)),
        }
    }
}

impl Iterator for Range {
    type Item = Result<Handle>;

    fn next(&mut self) -> Option<Result<Handle>> {
        let next = match &mut self.way {
            Way::Indexed(index) => self.whole.array_element(std::mem::replace(index, *index + 1)),
            Way::Listed(elements) => Ok(elements.next()),
            Way::Stepped(stepper) => stepper.next(),
            Way::Ended => Ok(None),
        };
        if !matches!(next, Ok(Some(_))) {
            self.way = Way::Ended;
        }
        next.transpose()
    }
}
