//! Describes types, classes and enums.

use crate::boundary::{answer, answer_list, given, metart_error, metart_text};
use crate::field::metart_field;
use crate::method::metart_method;
use crate::module::metart_module;
use crate::value::metart_arg;
use metart::model::{Access, Qualified, Source, TypeKind};
use metart::{Arg, Klass, Number, Result, Type};

/// cbindgen:ignore
pub type metart_type = Option<Type>;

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

#[inline]
pub fn class(handle: metart_type) -> Result<Klass> {
    Klass::of(given(handle, "class")?)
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
pub unsafe extern "C" fn metart_type_describe(
    type_: metart_type,
    out: *mut metart_type_info,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || given(type_, "type").map(describe)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_type_pointer(
    target: metart_type,
    is_const: bool,
    out: *mut metart_type,
) -> *mut metart_error {
    let pointer = |ty| Some(Type::pointer_to(Qualified { is_const, ..Qualified::plain(ty) }));
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || given(target, "type").map(pointer)) }
}

/// Whether `type_` is `base` or derives from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_type_is_a(
    type_: metart_type,
    base: metart_type,
    out: *mut bool,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(given(type_, "type")?.is_a(given(base, "base")?))) }
}

/// A type that is no enum has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_type_enumerators(
    type_: metart_type,
    out: *mut metart_enumerator_info,
    count: *mut usize,
) -> *mut metart_error {
    let list = || {
        let ty = given(type_, "type")?;
        let describe = |it: &'static metart::model::Enumerator| {
            let value = Arg::number_as(ty, Number::Integer(it.value))?.into();
            Ok(metart_enumerator_info {
                value,
                name: metart_text::new(&it.name),
                doc: metart_text::new(&it.doc),
            })
        };
        ty.enumeration()
            .into_iter()
            .flat_map(|def| &def.enumerators)
            .map(describe)
            .collect::<Result<Vec<_>>>()
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, list) }
}

/// Its direct bases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_bases(
    type_: metart_type,
    out: *mut metart_base_info,
    count: *mut usize,
) -> *mut metart_error {
    let list = || {
        Ok(class(type_)?.bases().map(|(_, base)| metart_base_info {
            type_: Some(base.ty),
            access: base.access.into(),
            is_virtual: base.is_virtual,
            offset: base.offset,
        }))
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, list) }
}

/// The fields that it declares, or its static data members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_fields(
    type_: metart_type,
    statics: bool,
    out: *mut metart_field,
    count: *mut usize,
) -> *mut metart_error {
    let list = |class: Klass| {
        class.fields().chain(class.statics()).filter(move |it| it.is_static() == statics).map(Some)
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, || class(type_).map(list)) }
}

/// One for each overload that it declares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_methods(
    type_: metart_type,
    out: *mut metart_method,
    count: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, || Ok(class(type_)?.methods().iter().copied().map(Some))) }
}

/// Its constructors, as one overload set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_constructors(
    type_: metart_type,
    out: *mut metart_method,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(Some(class(type_)?.constructors()))) }
}

/// An overload set, which may be inherited. `Base::name` does not dispatch on the object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_method(
    type_: metart_type,
    name: metart_text,
    out: *mut metart_method,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || class(type_)?.method(name.name()?).map(Some)) }
}

/// A field or a static data member, which may be inherited. `Base::name` reaches a shadowed one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_field(
    type_: metart_type,
    name: metart_text,
    out: *mut metart_field,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || class(type_)?.field(name.name()?).map(Some)) }
}
