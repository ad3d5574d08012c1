//! Classes, structs and unions: their layout and their members.

use super::{
    Access, AdapterHint, ArrayAdapter, ClassAdapter, ClassRules, Constant, ContainerKind,
    FieldRules, Function, Links, Qualified, ReferenceAdapter, Source, Stored, Target,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Class<L: Links = Stored> {
    pub key: ClassKey,
    /// Declared by the library itself. Any other class is described only as far as fields and bases
    /// need it.
    pub is_own: bool,
    /// Its constructors and methods are not described. Holds what the user can do about that.
    pub layout_only: Option<String>,
    /// It is an instance in a lazy module, and its constructors and methods are stubs.
    pub deferred: Option<super::templates::Deferred>,
    /// It declares or inherits a virtual function.
    pub is_polymorphic: bool,
    pub is_abstract: bool,
    pub is_final: bool,
    /// It, or a base or a field, has a destructor with a body, a raw pointer, and a copy constructor
    /// that the compiler wrote. Holds the path to that pointer, such as `Buffer::data_`.
    pub shallow_copy: Option<String>,
    /// It has a destructor that was written, and that is not seen to be empty.
    pub has_destructor_body: bool,
    /// It has a copy or a move constructor that was written, which may do more than copy or move.
    pub has_written_copy: bool,
    /// The library may throw it, or something that derives from it.
    pub is_exception: bool,
    /// Throws a copy of `this`, for an exception class that can be copied.
    pub throw: Option<L::Entry>,
    /// The direct bases, in order.
    pub bases: Vec<Base<L>>,
    /// Every virtual base, direct or not.
    pub virtual_bases: Vec<VirtualBase<L>>,
    /// In order. An anonymous union or struct is one field with an empty name.
    pub fields: Vec<Field<L>>,
    /// Implicit and inherited constructors too.
    pub constructors: Vec<Function<L>>,
    /// All that it declares or republishes by `using`, callable or not, less the destructor.
    pub methods: Vec<Function<L>>,
    pub statics: Vec<Variable<L>>,
    /// The address of `_ZTV<class>`, for a class that has one that can be linked.
    pub vtable: Option<L::Entry>,
    pub rules: ClassRules<L>,
    pub adapter: Option<ClassAdapter<L>>,
    pub adapter_hint: Option<AdapterHint>,
    pub array: Option<ArrayAdapter<L>>,
    pub refers_to: Option<ReferenceAdapter<L>>,
    /// An intrusive pointer that can own its objects, which then count their owners.
    pub intrusive_pointer: Option<L::Type>,
    pub source: Source,
}

impl<L: Links> Class<L> {
    /// Whether its objects begin with a vtable pointer.
    pub fn is_dynamic(&self) -> bool {
        self.is_polymorphic || !self.virtual_bases.is_empty()
    }

    /// Its adapter, if a script loses nothing by getting a list, a text or the like in its place. That
    /// rules out a class with methods of its own, an array class, and a sequence with a state.
    pub fn value_adapter(&self) -> Option<&ClassAdapter<L>> {
        let is_plain = |adapter: &&ClassAdapter<L>| match adapter {
            ClassAdapter::Container(it) => it.kind != ContainerKind::Sequence || it.state.is_none(),
            other => matches!(other, ClassAdapter::Choice(_)),
        };
        self.adapter
            .as_ref()
            .filter(is_plain)
            .filter(|_| self.layout_only.is_some() && self.array.is_none())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassKey {
    Class,
    Struct,
    Union,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Base<L: Links = Stored> {
    /// A class or a standard type.
    pub ty: L::Type,
    pub access: Access,
    pub is_virtual: bool,
    /// For a virtual base, true only in a complete object of the deriving class.
    pub offset: usize,
    /// Stores `(Base*)this` in `result`. It finds a virtual base in any object, and lets the runtime
    /// confirm the offset of any other.
    pub upcast: Option<L::Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct VirtualBase<L: Links = Stored> {
    pub ty: L::Type,
    /// In a complete object.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Field<L: Links = Stored> {
    pub name: String,
    pub ty: Qualified<L>,
    pub access: Access,
    pub is_mutable: bool,
    /// In bytes. For a bit-field, the byte that holds its lowest bit.
    pub offset: usize,
    /// Unnamed bit-fields are padding, and are left out.
    pub bits: Option<Bits<L>>,
    /// What the header shows that a raw pointer, or each of an array of them, leads to.
    pub target: Target,
    /// Bytes that look like room for objects: `aligned_storage`, or a buffer with `alignas`.
    pub is_storage: bool,
    /// Its type is spelled with `uintptr_t` or `intptr_t`.
    pub is_address: bool,
    pub measured: crate::Measured,
    pub rules: FieldRules<L>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Bits<L: Links = Stored> {
    /// From 0 to 7.
    pub shift: u8,
    pub width: u8,
    /// Reads the field of `this` into a `uint64_t`, so that the runtime can confirm its place.
    pub probe: Option<L::Entry>,
}

/// A global, a static data member, or a macro that is a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Variable<L: Links = Stored> {
    pub name: String,
    /// Less its reference.
    pub ty: Qualified<L>,
    pub access: Access,
    pub constant: Option<Constant>,
    /// An entry that holds the address or, if it has a thunk, returns it. Otherwise the reason.
    pub address: Result<L::Entry, String>,
    pub source: Source,
}
