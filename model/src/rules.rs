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
    /// `allocate` and `free`, or with no `allocator` those of an allocator object in the same class.
    /// Sizes count elements.
    pub operators: Option<Operators<L>>,
    /// The field's real type.
    pub ty: Option<L::Type>,
    /// The field that tells which member of this union is in use.
    pub tag: Option<String>,
    pub cases: Vec<(i128, String)>,
    /// The rules that are C++. Each takes the place of the fields that the rule would name.
    pub computed: ComputedRules<L>,
    /// Earlier names.
    pub was: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ComputedRules<L: Links = Stored> {
    pub length: Option<Expression<L>>,
    pub capacity: Option<Expression<L>>,
    pub tag: Option<Expression<L>>,
    /// It gives 1 if the field holds a value, and 0 if not.
    pub when: Option<Expression<L>>,
}

/// A rule's C++, compiled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Expression<L: Links = Stored> {
    /// Stores a `long long` in `result`. `this` is the nearest class around the field that has a name.
    pub entry: L::Entry,
    /// The offset of the rule's field in that class.
    pub field_offset: usize,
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
            computed: ComputedRules { length: None, capacity: None, tag: None, when: None },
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
