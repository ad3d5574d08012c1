//! Keeps a container from moving its elements while an array of the front end shares them.

use super::Handle;
use super::classify::is_inline_array;
use crate::container::RawArray;
use crate::error::error;
use crate::sync::{read, write};
use crate::{Arg, Result};
use std::collections::BTreeMap;
use std::sync::RwLock;

/// How many pins hold the object at each address.
static PINNED: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

/// While it lives, no handle can resize or replace its container, or one that holds it.
pub struct Pin {
    _container: Handle,
    addresses: Vec<usize>,
}

impl Handle {
    /// Fails if this container is const or pinned.
    pub fn check_resizable(&self) -> Result<()> {
        let container = self.arg()?;
        container.check_writable().and_then(|()| check_unpinned(&container))
    }

    /// The elements of this object of an array class, and what keeps them in place. If a copy of the
    /// object shares and owns them, then that does, and the object stays free to change.
    pub fn pin_array(&self) -> Result<(RawArray, Pin)> {
        let array = self.arg()?.array()?.raw().clone();
        let can_share = self.ty().array_adapter().is_some_and(|it| it.view.is_some());
        let has_same = |copy: &Handle| {
            copy.arg().and_then(Arg::array).is_ok_and(|it| it.raw().is_same_as(&array))
        };
        let pin = match can_share.then(|| self.copied().ok()).flatten().filter(has_same) {
            Some(copy) => Pin { _container: copy, addresses: Vec::new() },
            None => self.pin()?,
        };
        Ok((array, pin))
    }

    pub fn pin(&self) -> Result<Pin> {
        let holders = std::iter::successors(Some(self), |it| Some(&it.locator.as_ref()?.parent));
        let addresses: Vec<_> =
            holders.map(|it| Ok(it.arg()?.address().addr())).collect::<Result<_>>()?;
        let mut pinned = write(&PINNED);
        addresses.iter().for_each(|&address| *pinned.entry(address).or_default() += 1);
        Ok(Pin { _container: self.clone(), addresses })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let mut pinned = write(&PINNED);
        for address in &self.addresses {
            match pinned.get_mut(address) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = pinned.remove(address),
            }
        }
    }
}

/// Fails if a change to `object` could free memory that a [`Pin`] protects.
pub(super) fn check_unpinned(object: &Arg) -> Result<()> {
    let (start, ty) = (object.address().addr(), object.ty());
    if read(&PINNED).range(start..start + ty.size()).next().is_none()
        || ty.is_trivial()
        || is_inline_array(ty)
    {
        return Ok(());
    }
    Err(error!(
        Pinned,
        "this `{ty}` cannot be resized or replaced while an array shares its memory: drop that array first"
    ))
}
