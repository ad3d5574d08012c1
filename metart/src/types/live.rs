//! Turns a record's indices into handles while it is decoded, so that the model is defined once.

use crate::model::{EntryId, Links, TypeId};
use crate::{Entry, Module, Type};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::cell::Cell;

/// Links as handles: the form of the model that the runtime shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Live;

impl Links for Live {
    type Type = Type;
    type Entry = Entry;
}

thread_local! {
    /// serde's derived code passes no context, so the module being decoded waits here.
    static DECODING: Cell<Option<Module>> = const { Cell::new(None) };
}

impl Live {
    /// Runs `decode` with indices standing for the types and entries of `module`.
    pub(crate) fn within<T>(module: Module, decode: impl FnOnce() -> T) -> T {
        let outer = DECODING.replace(Some(module));
        let decoded = decode();
        DECODING.set(outer);
        decoded
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        let id = TypeId::deserialize(deserializer)?;
        DECODING
            .get()
            .and_then(|module| module.ty(id))
            .ok_or_else(|| D::Error::custom("no such type"))
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Entry, D::Error> {
        let id = EntryId::deserialize(deserializer)?;
        let entry =
            DECODING.get().and_then(|module| Entry::new(module.descriptor(), id.0 as usize));
        entry.ok_or_else(|| D::Error::custom("no such entry"))
    }
}

/// As its name.
impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// As `true`: an address means nothing outside this process.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(true)
    }
}
