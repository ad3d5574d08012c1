//! What metagen knows of a library, as plain data.
//!
//! Invariant: the model depends on neither libclang nor live objects. It is generic over [`Links`],
//! so that the generator's indices and the runtime's handles share one definition.

#![deny(unsafe_code)]

// Declares the C layout of a module's descriptor, which is constant.
#[allow(unsafe_code)]
pub mod abi;
mod adapter;
pub mod blob;
mod callback;
mod class;
mod function;
mod lengths;
mod names;
mod protocols;
pub mod python;
mod rules;
mod scalars;
mod standard;
pub mod suggest;
pub mod templates;
mod types;

pub use adapter::*;
pub use callback::*;
pub use class::*;
pub use function::*;
pub use lengths::*;
pub use names::*;
pub use protocols::*;
pub use rules::*;
pub use scalars::*;
pub use standard::*;
pub use types::*;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;

/// How one part of the model refers to a type, or to an entry of the module's table.
pub trait Links: Copy + Debug + PartialEq + 'static {
    type Type: Copy + Debug + PartialEq + Serialize + DeserializeOwned;
    type Entry: Copy + Debug + PartialEq + Serialize + DeserializeOwned;
}

/// Links as indices: the form that the generator builds and the blob holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stored;

impl Links for Stored {
    type Type = TypeId;
    type Entry = EntryId;
}

/// An index into [`Library::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(pub u32);

/// An index into the module's table of [`crate::abi::Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntryId(pub u32);

/// Everything that one run of metagen describes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Library {
    /// The module's name, a C identifier.
    pub name: String,
    pub version: Version,
    pub types: Vec<TypeDef>,
    pub aliases: Vec<Alias>,
    /// Free functions, under their qualified names.
    pub functions: Vec<Function>,
    /// Globals and constants outside classes, under their qualified names.
    pub variables: Vec<Variable>,
    /// As the library's compiler has it. `None` if the library uses no plain `char`.
    pub char_is_signed: Option<bool>,
    /// The names that the library's compiler gives to types that Clang mangles otherwise.
    pub other_manglings: Vec<(String, TypeId)>,
    /// Only the instances that `instantiate` names have their methods.
    pub is_lazy: bool,
    /// The calls that `instantiate` names.
    pub instances: Vec<templates::Instance>,
    /// In a lazy module, the qualified names of templates, and of typedefs of instances that it lacks.
    pub deferred: Vec<(String, templates::DeferredKind)>,
    /// Each namespace that has the names of another too, as its alias or by `using namespace`, and that other.
    pub used_namespaces: Vec<(String, String)>,
}

impl Library {
    /// The id of each type that it has now.
    pub fn ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.types.len() as u32).map(TypeId)
    }

    /// `None` for a standard class, and for a type that is no class.
    pub fn class(&self, id: TypeId) -> Option<&Class> {
        match &self[id].kind {
            TypeKind::Class(class) => Some(class),
            _ => None,
        }
    }
}

impl std::ops::Index<TypeId> for Library {
    type Output = TypeDef;

    fn index(&self, id: TypeId) -> &TypeDef {
        &self.types[id.0 as usize]
    }
}

/// A module's version. A later minor version stands in for an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl std::str::FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('.')
            .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
            .map(|(major, minor)| Version { major, minor })
            .ok_or_else(|| format!("`{text}` is no version: write major.minor, such as \"2.4\""))
    }
}

/// Another qualified name for a type: a typedef, the spelling with inline namespaces, or the text
/// given to `instantiate`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    pub name: String,
    pub ty: TypeId,
}

/// Where something is declared, and what its comment says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// As an `#include` would spell it.
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The doc comment without its markers.
    pub doc: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Public,
    Protected,
    Private,
}

impl std::fmt::Display for Access {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Access::Public => "public",
            Access::Protected => "protected",
            Access::Private => "private",
        })
    }
}

/// A value that the compiler knows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constant {
    /// Also a `bool`, a character or an enumerator.
    Integer(i128),
    Float(f64),
    /// A string literal, for a `const char*`.
    Text(String),
    Null,
}

/// The start and the end of each run of bytes that are not used.
pub fn unused_ranges(is_used: &[bool]) -> Vec<(usize, usize)> {
    let runs = is_used.chunk_by(|a, b| a == b).scan(0, |end, run| {
        *end += run.len();
        Some((run[0], *end - run.len(), *end))
    });
    runs.filter(|run| !run.0).map(|(_, start, end)| (start, end)).collect()
}
