//! What C++ leaves open about a field or a class: what the header's code shows, and `class.cfg`'s answers.

use super::{Links, Operators, Stored};
use serde::{Deserialize, Serialize};

/// What the header's own code does with a raw pointer. [`FieldRules`] overrule it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Nothing that tells, or it is no pointer.
    #[default]
    Unknown,
    /// It uses plain `new` or `delete` on it.
    One,
    /// It uses it as an array. `sign` follows "because".
    Array { sign: String },
}

/// A `[field]` table. The generator has checked every name in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct FieldRules<L: Links = Stored> {
    pub skip: bool,
    /// `compare = false`.
    pub ignore_in_comparison: bool,
    pub single: bool,
    pub string: bool,
    /// The number of elements, as a product.
    pub length: Option<Vec<Factor>>,
    /// The pointer field that marks the end of the elements.
    pub end: Option<String>,
    /// The field that counts the allocated elements, or points past them.
    pub capacity: Option<String>,
    /// The block may have more room than `length` says.
    pub spare: bool,
    pub allocator: Option<BufferAllocator>,
    /// With no `allocator`, those of an allocator object in the same class. Sizes count elements.
    pub operators: Option<Operators<L>>,
    /// The field's real type.
    pub ty: Option<L::Type>,
    /// The field that tells which member of this union is in use.
    pub tag: Option<String>,
    pub cases: Vec<(i128, String)>,
    /// Earlier names.
    pub was: Vec<String>,
}

impl<L: Links> Default for FieldRules<L> {
    fn default() -> Self {
        FieldRules {
            skip: false,
            ignore_in_comparison: false,
            single: false,
            string: false,
            length: None,
            end: None,
            capacity: None,
            spare: false,
            allocator: None,
            operators: None,
            ty: None,
            tag: None,
            cases: Vec::new(),
            was: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Factor {
    /// An integer field of the same class or of a base, or a path into one, as in `size.width`.
    Field(String),
    Number(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferAllocator {
    NewArray,
    New,
    Malloc,
}

/// A `[class]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ClassRules<L: Links = Stored> {
    /// Earlier qualified names.
    pub was: Vec<String>,
    /// Runs on `this` once a loaded graph is whole. It takes no argument, and drops any result.
    pub after_load: Option<L::Entry>,
}

impl<L: Links> Default for ClassRules<L> {
    fn default() -> Self {
        ClassRules { was: Vec::new(), after_load: None }
    }
}
