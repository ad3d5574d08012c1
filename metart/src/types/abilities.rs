//! What the values of a type allow: copies, moves and destruction.

use super::{Entry, Live};
use crate::error::error;
use crate::model::{Lifecycle, Special, TypeKind};
use crate::{Error, Result, Type};

#[derive(Clone, Copy)]
pub(crate) enum SpecialMember {
    DefaultConstructor,
    CopyConstructor,
    MoveConstructor,
    CopyAssignment,
    MoveAssignment,
    Destructor,
}

impl Type {
    #[inline]
    pub(crate) fn lifecycle(self) -> &'static Lifecycle<Live> {
        &self.def().lifecycle
    }

    /// The innermost element of an array and how many it holds; any other type, once.
    #[inline]
    pub fn flattened(self) -> (Type, usize) {
        let (mut leaf, mut count) = (self, 1);
        while let TypeKind::Array { element, len } = leaf.kind() {
            (leaf, count) = (*element, count * len.unwrap_or(0));
        }
        (leaf, count)
    }

    #[cold]
    pub(crate) fn cannot(self, verb: &str, reason: &str) -> Error {
        error!(Unavailable, "`{self}` cannot be {verb}, because {reason}")
    }

    /// The code of a special member of the type, or of its innermost element. `None` if it is trivial.
    #[inline(always)]
    pub(crate) fn special(self, member: SpecialMember) -> Result<Option<&'static Entry>> {
        use SpecialMember::*;
        let lifecycle = self.flattened().0.lifecycle();
        let (special, verb) = match member {
            DefaultConstructor => (&lifecycle.default_construct, "made without arguments"),
            CopyConstructor => (&lifecycle.copy_construct, "copied"),
            MoveConstructor => (&lifecycle.move_construct, "moved"),
            CopyAssignment => (&lifecycle.copy_assign, "assigned"),
            MoveAssignment => (&lifecycle.move_assign, "assigned"),
            Destructor => (&lifecycle.destroy, "destroyed"),
        };
        let entry = match special {
            Special::Unavailable(reason) => return Err(self.cannot(verb, reason)),
            Special::Entry(entry) => Some(entry),
            Special::Trivial => None,
        };
        if !matches!(member, DefaultConstructor | Destructor) {
            self.check_deep_copy()?;
        }
        Ok(entry)
    }

    /// Fails, with the reason, unless values of this type can be destroyed.
    #[inline]
    pub fn check_destructible(self) -> Result<()> {
        self.special(SpecialMember::Destructor).map(drop)
    }

    /// Fails, with the reason, unless a copy of a value compiles and owns what it points to.
    pub fn check_copyable(self) -> Result<()> {
        self.special(SpecialMember::CopyConstructor).map(drop)
    }

    /// Fails before anything has changed, where a move and the destruction of its source would fail.
    pub(crate) fn check_movable(self) -> Result<()> {
        self.special(SpecialMember::MoveConstructor).and_then(|_| self.check_destructible())
    }

    pub(crate) fn check_deep_copy(self) -> Result<()> {
        match self.flattened().0.class().and_then(|class| class.shallow_copy.as_ref()) {
            None => Ok(()),
            Some(pointer) => Err(error!(
                Unavailable,
                "`{self}` is not copied, because the copy would share `{pointer}`, which a \
                 destructor may free: pass it by reference, or make a deep copy with ustream's `clone`"
            )),
        }
    }

    /// Whether a copy of the bytes is a copy of the value, and nothing needs destroying.
    #[inline]
    pub fn is_trivial(self) -> bool {
        let lifecycle = self.flattened().0.lifecycle();
        lifecycle.copy_construct == Special::Trivial && lifecycle.destroy == Special::Trivial
    }
}
