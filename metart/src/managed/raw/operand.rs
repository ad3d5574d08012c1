//! [`Operand`]: an argument, and the handles that it came from.

use super::Handle;
use crate::managed::life::ForeignMemory;
use crate::{Arg, Permit, Result};
use std::rc::Rc;

/// What a call or an assignment is given.
pub struct Operand<'a> {
    arg: Arg<'a>,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Literal,
    /// A text in the front end's memory: its owner, and how to keep that.
    Lent(*mut (), unsafe fn(*mut ()) -> Rc<dyn ForeignMemory>),
    Handle(&'a Handle),
    /// The items, which `arg` points to, and those of them that are more than literals.
    List(#[expect(dead_code, reason = "`arg` reads them")] Vec<Arg<'a>>, Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// A braced list.
    pub fn list(items: impl IntoIterator<Item = Operand<'a>>) -> Operand<'a> {
        let (items, mut kept) = (items.into_iter(), Vec::new());
        let mut args = Vec::with_capacity(items.size_hint().0);
        for item in items {
            args.push(item.arg);
            if !matches!(item.origin, Origin::Literal) {
                kept.push(item);
            }
        }
        let list = Arg::list(&args);
        // SAFETY: the operand keeps the items, which stay where they are.
        let arg = unsafe { Arg::from_parts(list.shape(), list.payload()) };
        Operand { arg, origin: Origin::List(args, kept) }
    }

    /// A text that the library may go on pointing to, with no copy made.
    ///
    /// # Safety
    /// `keep` may be called on `owner` for `'a`, and the text stays as it is while its result lives.
    pub unsafe fn lent(
        text: Arg<'a>,
        owner: *mut (),
        keep: unsafe fn(*mut ()) -> Rc<dyn ForeignMemory>,
    ) -> Operand<'a> {
        Operand { arg: text, origin: Origin::Lent(owner, keep) }
    }

    /// Makes a handle for each text in it that is lent.
    pub fn each_text(&self, permit: Permit, visit: &mut dyn FnMut(Handle)) {
        match &self.origin {
            Origin::Literal | Origin::Handle(_) => {}
            &Origin::Lent(owner, keep) => {
                // SAFETY: `lent` was given the caller's word.
                visit(unsafe { Handle::lent(permit, self.arg, self.arg.payload()[1], keep(owner)) })
            }
            Origin::List(_, items) => items.iter().for_each(|item| item.each_text(permit, visit)),
        }
    }

    /// The handle that it is, if it is one.
    pub(in crate::managed) fn handle(&self) -> Option<&Handle> {
        if let Origin::Handle(handle) = self.origin { Some(handle) } else { None }
    }

    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        self.arg
    }

    /// `std::move` of it.
    pub fn moved(self) -> Operand<'a> {
        Operand { arg: self.arg.moved(), ..self }
    }

    /// Visits each handle in it.
    pub(in crate::managed) fn each_handle(&self, visit: &mut dyn FnMut(&'a Handle)) {
        match &self.origin {
            Origin::Literal | Origin::Lent(..) => {}
            Origin::Handle(handle) => visit(handle),
            Origin::List(_, items) => items.iter().for_each(|item| item.each_handle(visit)),
        }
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
        Ok(Operand { arg: self.implicitly_movable(self.arg()?), origin: Origin::Handle(self) })
    }
}
