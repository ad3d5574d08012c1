//! Plain data as bytes: bincode's standard form, which is little-endian with variable integers.
//!
//! Invariant: no bytes make the decoder recurse or allocate past the limits here.

use crate::error::error;
use metart::Result;
use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

/// Of lists within lists. It is the runtime's own limit.
pub const MAX_DEPTH: usize = 64;
/// Of the items of all lists in one message. The numbers of an array do not count.
pub const MAX_ITEMS: usize = 10_000_000;
/// What the lengths in a message may claim in all.
const MAX_BYTES: usize = 1 << 31;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static ITEMS: Cell<usize> = const { Cell::new(0) };
}

/// Appends to `bytes`.
pub fn encode(data: &impl Serialize, bytes: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(data, bytes, bincode::config::standard())
        .expect("plain data has an encoding, and a vector takes it");
}

/// For bytes that hold one value, and nothing after it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ITEMS.set(0);
    let config = bincode::config::standard().with_limit::<MAX_BYTES>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((data, len)) if len == bytes.len() => Ok(data),
        Ok(_) => Err(error!(Damaged, "a message goes on after its end")),
        Err(bincode::error::DecodeError::OtherString(cause)) => Err(error!(Damaged, "{cause}")),
        Err(cause) => Err(error!(Damaged, "a message cannot be decoded: {cause}")),
    }
}

pub fn too_deep() -> metart::Error {
    error!(Mismatch, "a value may be nested {MAX_DEPTH} deep, and this one is deeper")
}

pub fn too_many_items() -> metart::Error {
    error!(Range, "the lists of a message may hold {MAX_ITEMS} items, and these hold more")
}

/// Decodes a list within the limits, for serde's `deserialize_with`.
pub(crate) fn limited<'de, D, T>(source: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    struct Items<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            ITEMS.set(ITEMS.get().saturating_add(items.size_hint().unwrap_or(0)));
            if ITEMS.get() > MAX_ITEMS {
                return Err(A::Error::custom(too_many_items()));
            }
            std::iter::from_fn(|| items.next_element().transpose()).collect()
        }
    }

    // The list of the arguments is one level itself.
    if DEPTH.get() > MAX_DEPTH + 1 {
        return Err(D::Error::custom(too_deep()));
    }
    let outer = DEPTH.replace(DEPTH.get() + 1);
    let items = source.deserialize_seq(Items(PhantomData));
    DEPTH.set(outer);
    items
}
