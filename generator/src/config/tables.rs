//! The settings of `class.cfg`, and the patterns by which they name declarations.

use super::adapter::{AdapterTable, ShippedTable};
use super::written::{Pattern, Written};
use metart_model::{BufferAllocator, Version};

#[derive(Default)]
pub struct Config {
    pub name: Option<Written>,
    pub version: Version,
    pub only: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    pub instantiate: Vec<Written>,
    /// The calls for which C++ is known to find no function.
    pub unmatched: Vec<Written>,
    pub is_lazy: bool,
    pub fields: Vec<(Pattern, FieldTable)>,
    pub classes: Vec<(Pattern, ClassTable)>,
    pub methods: Vec<(Pattern, MethodTable)>,
    pub shipped: Vec<ShippedTable>,
}

impl Config {
    /// Adds the settings of a later file.
    pub fn extend(&mut self, later: Config) {
        self.name = later.name.or(self.name.take());
        if later.version != Version::default() {
            self.version = later.version;
        }
        self.is_lazy |= later.is_lazy;
        self.only.extend(later.only);
        self.exclude.extend(later.exclude);
        self.instantiate.extend(later.instantiate);
        self.unmatched.extend(later.unmatched);
        self.fields.extend(later.fields);
        self.classes.extend(later.classes);
        self.methods.extend(later.methods);
    }

    /// What the user wrote as C++, which generated code repeats.
    pub fn cpp_texts(&self) -> impl Iterator<Item = &str> {
        let fields = self.fields.iter().flat_map(|(_, it)| {
            let AllocationKeys { allocate, free } = &it.allocation;
            [&it.ty, &it.length, &it.capacity, &it.tag, &it.when, allocate, free]
                .into_iter()
                .flatten()
        });
        let classes = self.classes.iter().flat_map(|(_, it)| {
            it.adapter.cpp_texts().chain(&it.allocation.allocate).chain(&it.allocation.free)
        });
        let own = self.instantiate.iter().chain(fields).chain(classes);
        own.map(|written| written.text.as_str())
            .chain(self.shipped.iter().flat_map(ShippedTable::macros))
    }
}

#[derive(Default)]
pub struct FieldTable {
    pub skip: Option<bool>,
    pub compare: Option<bool>,
    pub single: Option<bool>,
    pub string: Option<bool>,
    pub length: Option<Written>,
    pub end: Option<Written>,
    pub capacity: Option<Written>,
    pub spare: Option<bool>,
    pub allocator: Option<BufferAllocator>,
    pub ty: Option<Written>,
    pub tag: Option<Written>,
    pub cases: Vec<(Written, Written)>,
    pub when: Option<Written>,
    pub allocation: AllocationKeys,
    pub was: Vec<Written>,
}

/// The C++ that calls a library's own functions for memory.
#[derive(Default)]
pub struct AllocationKeys {
    pub allocate: Option<Written>,
    pub free: Option<Written>,
}

#[derive(Default)]
pub struct ClassTable {
    pub was: Vec<Written>,
    pub after_load: Option<Written>,
    pub sequence: Option<bool>,
    pub exception: Option<bool>,
    pub allocator: Option<BufferAllocator>,
    pub allocation: AllocationKeys,
    pub adapter: AdapterTable,
}

#[derive(Default)]
pub struct MethodTable {
    pub returns_owned: Option<bool>,
    pub is_safe: Option<bool>,
    pub takes: Vec<Written>,
    pub borrows: Vec<Written>,
    pub keeps: Vec<Written>,
    pub result_borrows: Vec<Written>,
}
