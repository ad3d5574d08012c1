//! Runs a container's comparator, hash and equality.
//!
//! Invariant: a functor that throws gives a harmless answer instead, so that an algorithm always
//! leaves whole links behind. Its caller asks afterwards whether one did.

use super::Container;
use crate::error::error;
use crate::model::Lookup;
use crate::{Entry, Error, Live, Result};

pub(super) struct Functors {
    object: *mut u8,
    failure: Option<Error>,
}

impl Functors {
    pub fn of(object: *const u8) -> Functors {
        Functors { object: object.cast_mut(), failure: None }
    }

    #[inline]
    pub unsafe fn call<T: Default>(&mut self, functor: Entry, keys: &[*mut u8]) -> T {
        // SAFETY: the caller pairs the thunk with its keys and its result.
        unsafe { functor.get(self.object, keys) }.unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            T::default()
        })
    }

    /// The first failure since the last check.
    #[inline]
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Container {
    #[inline(always)]
    pub(super) fn lookup(&self) -> Result<Lookup<Live>> {
        let keys = self.keys.ok_or_else(|| error!(Mismatch, "`{}` has no keys", self.ty))?;
        keys.lookup.as_ref().copied().map_err(|reason| {
            error!(Unavailable, "the keys of `{}` cannot be compared, because {reason}", self.ty)
        })
    }

    pub(super) fn is_multi(&self) -> bool {
        self.keys.is_some_and(|keys| keys.is_multi)
    }

    #[cold]
    pub(super) fn duplicate(&self) -> Error {
        error!(Range, "two keys of a `{}` are equal", self.ty)
    }
}
