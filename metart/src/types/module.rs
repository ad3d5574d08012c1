//! [`Module`]: the meta objects of one run of metagen.

use crate::abi::Descriptor;
use crate::error::error;
use crate::model::blob::{Blob, Category, Detail, Directory, Record};
use crate::model::{TypeId, Version};
use crate::sync::leak;
use crate::{Live, Result, Type};
use serde::de::DeserializeOwned;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A registered module.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Module(&'static ModuleData);

struct ModuleData {
    descriptor: &'static Descriptor,
    blob: Blob<'static>,
    path: PathBuf,
    /// By [`TypeId`]. Set as the module is registered.
    types: OnceLock<Vec<Type>>,
}

impl Module {
    pub(crate) fn new(
        descriptor: &'static Descriptor,
        blob: Blob<'static>,
        path: PathBuf,
    ) -> Module {
        Module(leak(ModuleData { descriptor, blob, path, types: OnceLock::new() }))
    }

    pub(crate) fn set_types(self, types: Vec<Type>) {
        self.0.types.get_or_init(|| types);
    }

    pub fn name(self) -> &'static str {
        self.directory().name
    }

    pub fn version(self) -> Version {
        self.directory().version
    }

    /// A hash of its layouts and its functions' types, which a client may pin.
    pub fn signature(self) -> u64 {
        self.directory().signature
    }

    /// The program or shared library that holds it.
    pub fn path(self) -> &'static Path {
        &self.0.path
    }

    /// Every type that it mentions.
    pub fn types(self) -> &'static [Type] {
        self.0.types.get().map_or(&[], Vec::as_slice)
    }

    /// The types of one category that the library itself declares. Nothing is decoded.
    pub(crate) fn own_types(self, category: Category) -> impl Iterator<Item = Type> {
        let listed = self.directory().types.iter().zip(self.types());
        listed
            .filter(move |(it, _)| it.category == category && it.detail >= Detail::Array)
            .map(|it| *it.1)
    }

    pub(crate) fn directory(self) -> &'static Directory<'static> {
        &self.0.blob.directory
    }

    pub(crate) fn descriptor(self) -> &'static Descriptor {
        self.0.descriptor
    }

    pub(crate) fn ty(self, id: TypeId) -> Option<Type> {
        self.types().get(id.0 as usize).copied()
    }

    pub(crate) fn decode<T: DeserializeOwned>(self, record: Record) -> Result<T> {
        Live::within(self, || self.0.blob.decode(record))
            .map_err(|cause| error!(Module, "{self} cannot be used: {cause}"))
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Module) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Module {}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "module `{}` ({})", self.name(), self.path().display())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
