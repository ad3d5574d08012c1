//! [`Operand`]: an argument, and the handles that it came from.

use super::{ForeignMemory, Handle};
use crate::{Arg, Permit, Result};
use std::rc::Rc;

/// An argument of a call, or the value of an assignment.
pub struct Operand<'a> {
    arg: Arg<'a>,
    origin: Origin<'a>,
}

/// Takes a reference to the front end's object that owns a text.
type Retain = unsafe fn(*mut ()) -> Rc<dyn ForeignMemory>;

enum Origin<'a> {
    Literal,
    /// A text in the front end's memory, with its owner.
    Lent(*mut (), Retain),
    Handle(&'a Handle),
    /// An object, and the front end's memory that it points into.
    View(&'a Handle, &'a Handle),
    /// The items, which `arg` points to, and the operands of those that are no literals.
    List(#[expect(dead_code, reason = "`arg` reads them")] Vec<Arg<'a>>, Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// A braced list.
    pub fn list(items: impl IntoIterator<Item = Operand<'a>>) -> Operand<'a> {
        let items = items.into_iter();
        let mut args = Vec::with_capacity(items.size_hint().0);
        let items = items.inspect(|it| args.push(it.arg));
        let kept = items.filter(|it| !matches!(it.origin, Origin::Literal)).collect();
        let list = Arg::list(&args);
        // SAFETY: the operand keeps `args`, whose elements do not move with the vector.
        let arg = unsafe { Arg::from_parts(list.shape(), list.payload()) };
        Operand { arg, origin: Origin::List(args, kept) }
    }

    #[must_use]
    pub fn with_list_kind(self, kind: crate::ListKind) -> Operand<'a> {
        Operand { arg: self.arg.with_list_kind(kind), ..self }
    }

    /// A text that the library may go on pointing to, with no copy made.
    ///
    /// # Safety
    /// `retain` may be called on `owner` for `'a`, and the text does not change while its result lives.
    pub unsafe fn lent(text: Arg<'a>, owner: *mut (), retain: Retain) -> Operand<'a> {
        Operand { arg: text, origin: Origin::Lent(owner, retain) }
    }

    /// Visits it or, for a list, each item that is no literal.
    fn each_leaf(&self, visit: &mut dyn FnMut(&Operand<'a>)) {
        match &self.origin {
            Origin::List(_, items) => items.iter().for_each(|item| item.each_leaf(visit)),
            _ => visit(self),
        }
    }

    /// Makes a handle for each text in it that is lent.
    pub fn each_text(&self, permit: Permit, visit: &mut dyn FnMut(Handle)) {
        self.each_leaf(&mut |it| {
            if let Origin::Lent(owner, retain) = it.origin {
                // SAFETY: `Operand::lent` requires that `retain` may be called, and keeps the text.
                visit(unsafe { Handle::lent(permit, it.arg, it.arg.payload()[1], retain(owner)) })
            }
        });
    }

    pub(super) fn each_handle(&self, visit: &mut dyn FnMut(&'a Handle)) {
        self.each_leaf(&mut |it| match it.origin {
            Origin::Handle(handle) => visit(handle),
            Origin::View(object, memory) => [object, memory].into_iter().for_each(&mut *visit),
            _ => {}
        });
    }

    pub(super) fn handle(&self) -> Option<&'a Handle> {
        if let Origin::Handle(handle) = self.origin { Some(handle) } else { None }
    }

    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        self.arg
    }

    /// The same object, whose copies may point into `memory` after it is gone.
    pub fn over(self, memory: &'a Handle) -> Operand<'a> {
        let origin = self.handle().map_or(self.origin, |object| Origin::View(object, memory));
        Operand { origin, arg: self.arg }
    }

    /// `std::move` of it.
    pub fn moved(self) -> Operand<'a> {
        Operand { arg: self.arg.moved(), ..self }
    }
}

/// A number, a text or anything else that no handle stands for.
impl<'a> From<Arg<'a>> for Operand<'a> {
    #[inline]
    fn from(arg: Arg<'a>) -> Operand<'a> {
        Operand { arg, origin: Origin::Literal }
    }
}

impl Handle {
    /// The value as an argument. Its container must not change before the operand is used.
    pub fn operand(&self) -> Result<Operand<'_>> {
        Ok(Operand { arg: self.as_argument(self.arg()?), origin: Origin::Handle(self) })
    }
}
