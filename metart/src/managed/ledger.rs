//! Which objects the keepers still own.
//!
//! The books go by address, so that an object can be given up through any pointer to it.

use crate::Value;
use crate::sync::{read, write};
use foldhash::HashMap;
use std::sync::{LazyLock, RwLock};

/// The serial of the owner of each address.
static OWNERS: LazyLock<RwLock<HashMap<usize, u64>>> = LazyLock::new(RwLock::default);

/// One owner's right to delete an object. A later object at the same address has another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    address: usize,
    serial: u64,
}

impl Claim {
    /// The claim on the complete object at `address`, if there is one.
    pub fn on(address: *mut u8) -> Option<Claim> {
        let address = address.addr();
        read(&OWNERS).get(&address).map(|&serial| Claim { address, serial })
    }

    pub fn release(self) {
        self.end();
    }

    /// Says whether it still held.
    fn end(self) -> bool {
        let mut owners = write(&OWNERS);
        owners.get(&self.address) == Some(&self.serial) && owners.remove(&self.address).is_some()
    }
}

/// A value whose object is deleted with it, unless its claim has been released.
pub(super) struct Owned {
    value: Value<'static>,
    claim: Claim,
    /// Of objects that keep each other, the highest is destroyed first.
    pub rank: i64,
}

impl Owned {
    pub fn new(value: Value<'static>, serial: u64) -> Owned {
        let claim = Claim { address: value.address().addr(), serial };
        if value.is_owned() {
            write(&OWNERS).insert(claim.address, serial);
        }
        Owned { value, claim, rank: serial as i64 }
    }

    pub fn has_temporaries(&self) -> bool {
        self.value.has_temporaries()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if self.value.is_owned() && !self.claim.end() {
            self.value.release();
        }
    }
}
