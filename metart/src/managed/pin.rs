//! Keeps a container from moving its elements while an array of the front end shares them.

use super::Handle;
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
    if read(&PINNED).range(start..start + ty.size()).next().is_none() || ty.is_trivial() {
        return Ok(());
    }
    Err(error!(
        Pinned,
        "this `{ty}` cannot be resized or replaced while an array shares its memory: drop that array first"
    ))
}
