//! The model as the one constant that a module carries, and the only user of bincode.
//!
//! A blob is [`MAGIC`], the ABI version and its own length as little-endian `u32`s, a [`Directory`],
//! then records. Invariant: finding a name decodes no record, so a large module opens at once.

use super::{ClassRules, FieldRules, Function, Library, TypeDef, TypeId, TypeKind, Version};
use crate::abi;
use crate::templates::Instance;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Write;
use xxhash_rust::xxh3::xxh3_64;

pub const MAGIC: &[u8; 8] = b"\x7fmetart\0";
const HEADER_LEN: usize = 16;
/// Far above any real module: 5,000 classes take a few megabytes.
const SIZE_LIMIT: usize = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error(
        "its metadata has version {0}, and this runtime reads version {v}: \
         run the metagen of this release again",
        v = abi::VERSION
    )]
    Version(u32),
    #[error("its metadata is damaged ({0}): run metagen again")]
    Damaged(String),
}

/// The offset of a record, from the end of the directory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Record(u32);

#[derive(Debug, Serialize, Deserialize)]
pub struct Directory<'a> {
    pub name: &'a str,
    pub version: Version,
    /// A hash of the layouts and the functions' types. Docs and source places do not count.
    pub signature: u64,
    /// By [`TypeId`].
    pub types: Vec<TypeListing<'a>>,
    /// See [`Library`].
    pub char_is_signed: Option<bool>,
    pub is_lazy: bool,
    pub other_manglings: Vec<(&'a str, TypeId)>,
    pub used_namespaces: Vec<(&'a str, &'a str)>,
    pub names: Vec<(std::borrow::Cow<'a, str>, Named)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TypeListing<'a> {
    pub name: &'a str,
    pub mangled: &'a str,
    pub is_local: bool,
    pub category: Category,
    pub detail: Detail,
    /// Equal in two modules that agree on the layout.
    pub layout: u64,
    /// Its [`TypeDef`].
    pub record: Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Category {
    Class,
    Enum,
    Standard,
    Other,
}

/// How much a module says of a type. Where two describe it, the runtime uses the fuller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Detail {
    Incomplete,
    Layout,
    /// Its layout and its special members.
    Held,
    /// Its layout and an array adapter, with which a script can make and use one.
    Array,
    /// Those, and stubs for its methods.
    Deferred,
    Own,
    /// `class.cfg` has rules for it too.
    Configured,
}

/// What a qualified name outside the table of types stands for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Named {
    Alias(TypeId),
    /// A `Vec` of [`Function`].
    Functions(Record),
    /// A [`super::Variable`].
    Variable(Record),
    /// An enumerator of this unscoped enum.
    Enumerator(TypeId),
    /// An earlier name of this class.
    Former(TypeId),
    /// A `Vec` of [`Function`]: the instances for this request, or for all requests to this callee.
    Instances(Record),
    Deferred(super::templates::DeferredKind),
}

/// A blob whose directory has been read.
#[derive(Debug)]
pub struct Blob<'a> {
    pub directory: Directory<'a>,
    /// In bytes, with the header.
    pub len: usize,
    records: &'a [u8],
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<SIZE_LIMIT>()
}

fn damaged(cause: impl ToString) -> BlobError {
    BlobError::Damaged(cause.to_string())
}

impl<'a> Blob<'a> {
    /// Reads the blob that `bytes` begins with.
    pub fn open(bytes: &'a [u8]) -> Result<Self, BlobError> {
        let header = bytes.first_chunk::<HEADER_LEN>().filter(|header| header.starts_with(MAGIC));
        let header = header.ok_or_else(|| damaged("no header"))?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| header[at + i]));
        if word(8) != abi::VERSION {
            return Err(BlobError::Version(word(8)));
        }
        let body = bytes.get(HEADER_LEN..word(12) as usize).ok_or_else(|| damaged("cut short"))?;
        let (directory, used) =
            bincode::serde::borrow_decode_from_slice(body, config()).map_err(damaged)?;
        Ok(Blob { directory, len: word(12) as usize, records: &body[used..] })
    }

    pub fn decode<T: DeserializeOwned>(&self, record: Record) -> Result<T, BlobError> {
        let bytes = self.records.get(record.0 as usize..).ok_or_else(|| damaged("cut short"))?;
        Ok(bincode::serde::decode_from_slice(bytes, config()).map_err(damaged)?.0)
    }
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) -> Record {
    let record = Record(bytes.len() as u32);
    bincode::serde::encode_into_std_write(value, bytes, config())
        .expect("the model is plain data, and a vector takes any write");
    record
}

/// The blob for `library`.
pub fn encode(library: &Library) -> Vec<u8> {
    let mut records = Vec::new();
    let mut types = Vec::new();
    let mut names = Vec::new();
    for (id, ty) in (0..).map(TypeId).zip(&library.types) {
        types.push(TypeListing {
            name: &ty.name,
            mangled: &ty.mangled,
            is_local: ty.is_local,
            category: category(ty),
            detail: detail(ty),
            layout: xxh3_64(layout_text(library, ty).as_bytes()),
            record: append(&mut records, ty),
        });
        match &ty.kind {
            TypeKind::Enum(def) if !def.is_scoped && !ty.name.starts_with("std::") => {
                let scope = &ty.name[..ty.name.len() - super::unqualified(&ty.name).len()];
                let qualified = def.enumerators.iter().map(|e| format!("{scope}{}", e.name));
                names.extend(qualified.map(|name| (name.into(), Named::Enumerator(id))));
            }
            TypeKind::Class(class) => {
                names.extend(class.rules.was.iter().map(|name| (name.into(), Named::Former(id))));
            }
            _ => {}
        }
    }
    names.extend(library.aliases.iter().map(|a| (a.name.as_str().into(), Named::Alias(a.ty))));
    let mut overloads = BTreeMap::<&str, Vec<&Function>>::new();
    for function in &library.functions {
        function.names().for_each(|name| overloads.entry(name).or_default().push(function));
    }
    for (name, functions) in overloads {
        names.push((name.into(), Named::Functions(append(&mut records, &functions))));
    }
    let mut instances = BTreeMap::<&str, Vec<&Function>>::new();
    for Instance { request, callee, function } in &library.instances {
        [request, callee].iter().for_each(|name| instances.entry(name).or_default().push(function));
    }
    for (name, functions) in instances {
        names.push((name.into(), Named::Instances(append(&mut records, &functions))));
    }
    names.extend(library.deferred.iter().map(|(name, kind)| (name.into(), Named::Deferred(*kind))));
    for variable in &library.variables {
        let record = append(&mut records, variable);
        names.push((variable.name.as_str().into(), Named::Variable(record)));
    }

    let (name, version, signature) = (library.name.as_str(), library.version, signature(library));
    let mut bytes = [MAGIC.as_slice(), &abi::VERSION.to_le_bytes(), &[0; 4]].concat();
    let (char_is_signed, is_lazy) = (library.char_is_signed, library.is_lazy);
    let other_manglings = library.other_manglings.iter().map(|(name, id)| (&**name, *id)).collect();
    append(
        &mut bytes,
        &Directory {
            name,
            version,
            signature,
            types,
            char_is_signed,
            is_lazy,
            other_manglings,
            used_namespaces: library.used_namespaces.iter().map(|it| (&*it.0, &*it.1)).collect(),
            names,
        },
    );
    bytes.extend(records);
    let len = bytes.len() as u32;
    bytes[12..HEADER_LEN].copy_from_slice(&len.to_le_bytes());
    bytes
}

fn category(ty: &TypeDef) -> Category {
    match ty.kind {
        TypeKind::Class(_) => Category::Class,
        TypeKind::Enum(_) => Category::Enum,
        TypeKind::Standard(_) => Category::Standard,
        _ => Category::Other,
    }
}

fn detail(ty: &TypeDef) -> Detail {
    match &ty.kind {
        TypeKind::Incomplete => Detail::Incomplete,
        TypeKind::Class(class) if class.deferred.is_some() => Detail::Deferred,
        TypeKind::Class(class)
            if class.rules != ClassRules::default()
                || class.fields.iter().any(|field| field.rules != FieldRules::default()) =>
        {
            Detail::Configured
        }
        TypeKind::Class(class) if class.is_own => Detail::Own,
        TypeKind::Class(class) if class.array.is_some() => Detail::Array,
        TypeKind::Enum(def) if def.is_own => Detail::Own,
        // Only a module whose functions use a stream or an iterator has the code for it.
        TypeKind::Standard(_) if ty.protocols.is_some() => Detail::Own,
        TypeKind::Class(_) | TypeKind::Standard(_) if ty.lifecycle.is_held() => Detail::Held,
        _ => Detail::Layout,
    }
}

fn layout_text(library: &Library, ty: &TypeDef) -> String {
    let mut text = format!("{} {} {}", ty.mangled, ty.size, ty.align);
    if let TypeKind::Class(class) = &ty.kind {
        for base in &class.bases {
            let _ = write!(text, ";{} {} {}", library[base.ty].name, base.is_virtual, base.offset);
        }
        for field in &class.fields {
            let (name, offset) = (&library[field.ty.ty].name, field.offset);
            let bits = field.bits.map(|bits| (bits.shift, bits.width));
            let _ = write!(text, ";{name} {} {offset} {bits:?}", field.name);
        }
    }
    text
}

/// What [`Directory::signature`] holds for `library`.
pub fn signature(library: &Library) -> u64 {
    let function_text = |scope: &str, f: &Function| {
        let params: Vec<_> = f.params.iter().map(|param| &library[param.ty].name).collect();
        let qualifiers = (f.kind, f.is_const, f.is_virtual, f.ref_qualifier);
        format!("{} {scope}::{} {params:?} {qualifiers:?}", library[f.result.ty].name, f.name)
    };
    let mut lines: Vec<_> = library.functions.iter().map(|f| function_text("", f)).collect();
    lines.extend(library.instances.iter().map(|it| function_text(&it.callee, &it.function)));
    for ty in &library.types {
        match &ty.kind {
            TypeKind::Class(class) => {
                lines.push(format!("{} {}", ty.name, layout_text(library, ty)));
                let functions = class.constructors.iter().chain(&class.methods);
                lines.extend(functions.map(|function| function_text(&ty.name, function)));
            }
            TypeKind::Enum(def) => {
                let values = def.enumerators.iter();
                lines.extend(values.map(|e| format!("{}::{} {}", ty.name, e.name, e.value)));
            }
            _ => {}
        }
    }
    lines.sort_unstable();
    xxh3_64(lines.join("\n").as_bytes())
}
