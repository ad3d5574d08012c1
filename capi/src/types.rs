//! Describes types, classes and enums.

use crate::boundary::value::metart_arg;
use crate::boundary::{class, given, metart_error, metart_text, reply};
use crate::handles::{metart_field, metart_method, metart_module, metart_type};
use metart::Type;
use metart::model::{Access, Qualified, Source, TypeKind};
use std::mem::MaybeUninit;

#[repr(C)]
#[derive(Clone, Copy)]
pub enum metart_access {
    METART_PUBLIC,
    METART_PROTECTED,
    METART_PRIVATE,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum metart_type_kind {
    METART_VOID_TYPE,
    METART_SCALAR_TYPE,
    METART_ENUM_TYPE,
    METART_POINTER_TYPE,
    METART_REFERENCE_TYPE,
    METART_ARRAY_TYPE,
    METART_CLASS_TYPE,
    /// A class of the standard library.
    METART_STANDARD_TYPE,
    METART_OTHER_TYPE,
}

/// Where something is declared, and its doc comment.
#[repr(C)]
pub struct metart_source {
    pub file: metart_text,
    pub line: u32,
    pub doc: metart_text,
}

#[repr(C)]
pub struct metart_type_info {
    pub name: metart_text,
    pub kind: metart_type_kind,
    pub size: usize,
    pub align: usize,
    /// What a pointer or a reference leads to, an array's element, or an enum's underlying type.
    pub target: metart_type,
    pub is_target_const: bool,
    pub is_abstract: bool,
    pub is_polymorphic: bool,
    pub source: metart_source,
    pub module: metart_module,
}

#[repr(C)]
pub struct metart_base_info {
    pub type_: metart_type,
    pub access: metart_access,
    pub is_virtual: bool,
    /// In a complete object.
    pub offset: usize,
}

#[repr(C)]
pub struct metart_enumerator_info {
    pub value: metart_arg,
    pub name: metart_text,
    pub doc: metart_text,
}

impl From<Access> for metart_access {
    fn from(access: Access) -> metart_access {
        match access {
            Access::Public => metart_access::METART_PUBLIC,
            Access::Protected => metart_access::METART_PROTECTED,
            Access::Private => metart_access::METART_PRIVATE,
        }
    }
}

impl From<Option<&'static Source>> for metart_source {
    fn from(source: Option<&'static Source>) -> metart_source {
        metart_source {
            file: metart_text::new(source.map_or("", |it| &it.file)),
            line: source.map_or(0, |it| it.line),
            doc: metart_text::new(source.map_or("", |it| &it.doc)),
        }
    }
}

fn describe(ty: Type) -> metart_type_info {
    use metart_type_kind::*;
    let (kind, target) = match ty.kind() {
        TypeKind::Void => (METART_VOID_TYPE, None),
        TypeKind::Scalar(_) => (METART_SCALAR_TYPE, None),
        TypeKind::Enum(def) => {
            (METART_ENUM_TYPE, Some(Qualified::plain(Type::of_scalar(def.underlying))))
        }
        TypeKind::Pointer(to) => (METART_POINTER_TYPE, Some(*to)),
        TypeKind::LvalueReference(to) | TypeKind::RvalueReference(to) => {
            (METART_REFERENCE_TYPE, Some(*to))
        }
        TypeKind::Array { element, .. } => (METART_ARRAY_TYPE, Some(Qualified::plain(*element))),
        TypeKind::Class(_) => (METART_CLASS_TYPE, None),
        TypeKind::Standard(_) => (METART_STANDARD_TYPE, None),
        _ => (METART_OTHER_TYPE, None),
    };
    metart_type_info {
        name: metart_text::new(ty.name()),
        kind,
        size: ty.size(),
        align: ty.align(),
        target: target.map(|it| it.ty),
        is_target_const: target.is_some_and(|it| it.is_const),
        is_abstract: ty.class().is_some_and(|it| it.is_abstract),
        is_polymorphic: ty.class().is_some_and(|it| it.is_polymorphic),
        source: ty.class().map(|it| &it.source).or(ty.enumeration().map(|it| &it.source)).into(),
        module: ty.module(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_type_describe(
    type_: metart_type,
    out: Option<&mut MaybeUninit<metart_type_info>>,
) -> *mut metart_error {
    reply(out, || given(type_, "type").map(describe))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_type_pointer(
    target: metart_type,
    is_const: bool,
    out: Option<&mut MaybeUninit<metart_type>>,
) -> *mut metart_error {
    let pointer = |ty: Type| Some(Type::pointer_to(ty.const_if(is_const)));
    reply(out, || given(target, "type").map(pointer))
}

/// Whether `type_` is `base` or derives from it.
#[unsafe(no_mangle)]
pub extern "C" fn metart_type_is_a(
    type_: metart_type,
    base: metart_type,
    out: Option<&mut MaybeUninit<bool>>,
) -> *mut metart_error {
    reply(out, || Ok(given(type_, "type")?.is_a(given(base, "base")?)))
}

/// Its constructors, as one overload set.
#[unsafe(no_mangle)]
pub extern "C" fn metart_class_constructors(
    type_: metart_type,
    out: Option<&mut MaybeUninit<metart_method>>,
) -> *mut metart_error {
    reply(out, || Ok(Some(class(type_)?.constructors())))
}

/// An overload set, which may be inherited. `Base::name` does not dispatch on the object.
#[unsafe(no_mangle)]
pub extern "C" fn metart_class_method(
    type_: metart_type,
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_method>>,
) -> *mut metart_error {
    reply(out, || class(type_)?.method(name.name()?).map(Some))
}

/// A field or a static data member, which may be inherited. `Base::name` reaches a shadowed one.
#[unsafe(no_mangle)]
pub extern "C" fn metart_class_field(
    type_: metart_type,
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_field>>,
) -> *mut metart_error {
    reply(out, || class(type_)?.field(name.name()?).map(Some))
}
