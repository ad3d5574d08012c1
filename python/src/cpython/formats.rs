//! How the buffer protocol writes a C++ type: a number, a complex number, an array or a plain struct.

use super::PERMIT;
use foldhash::{HashMap, HashSet};
use metart::Type;
use metart::container::{Dimensions, RawArray};
use metart::managed::{Handle, may_point};
use metart::model::{ClassKey, CompositeFamily, Qualified, Scalar, Special, TypeKind};
use metart::standard::Adapter;
use std::ffi::{CStr, CString};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The letter of the `struct` module for each scalar that has one.
pub const LETTERS: &[(&CStr, Scalar)] = &[
    (c"?", Scalar::Bool),
    (c"c", Scalar::Char),
    (c"b", Scalar::SignedChar),
    (c"B", Scalar::UnsignedChar),
    (c"h", Scalar::Short),
    (c"H", Scalar::UnsignedShort),
    (c"i", Scalar::Int),
    (c"I", Scalar::UnsignedInt),
    (c"l", Scalar::Long),
    (c"L", Scalar::UnsignedLong),
    (c"q", Scalar::LongLong),
    (c"Q", Scalar::UnsignedLongLong),
    (c"f", Scalar::Float),
    (c"d", Scalar::Double),
    (c"g", Scalar::LongDouble),
];

/// A value as an array of a buffer's items. A number or a struct has no dimensions.
#[derive(Clone)]
pub struct Format {
    pub text: CString,
    pub item: Type,
    pub shape: Dimensions,
    pub strides: Dimensions,
}

/// `None` for a type whose bytes NumPy could not read or write safely.
pub fn format_of(ty: Type) -> Option<&'static Format> {
    static KNOWN: LazyLock<Mutex<HashMap<Type, Option<&'static Format>>>> =
        LazyLock::new(Mutex::default);
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&format) = known().get(&ty) {
        return format;
    }
    let format = describe(ty).map(|it| &*Box::leak(Box::new(it)));
    *known().entry(ty).or_insert(format)
}

fn single(item: Type, text: String) -> Option<Format> {
    Some(Format {
        text: CString::new(text).ok()?,
        item,
        shape: Dimensions::new(),
        strides: Dimensions::new(),
    })
}

fn describe(ty: Type) -> Option<Format> {
    match (ty.kind(), ty.adapter()) {
        (TypeKind::Scalar(scalar), _) => {
            single(ty, LETTERS.iter().find(|it| it.1 == *scalar)?.0.to_str().ok()?.to_owned())
        }
        (TypeKind::Enum(def), _) => describe(Type::of_scalar(def.underlying)),
        (&TypeKind::Array { element, len }, _) => {
            repeated(element, &[len? as isize], &[element.size() as isize])
        }
        (_, Some(Adapter::Composite(CompositeFamily::Array, [array]))) => describe(array.ty.ty),
        (_, Some(Adapter::Composite(CompositeFamily::Complex, [real, _]))) => {
            let letter =
                format_of(real.ty.ty)?.text.to_str().ok().filter(|it| "fdg".contains(it))?;
            single(ty, format!("Z{letter}"))
        }
        (TypeKind::Class(_), _)
            if !may_point(ty) && ty.def().lifecycle.destroy == Special::Trivial =>
        {
            fixed_array(ty).or_else(|| record(ty))
        }
        _ => None,
    }
}

fn repeated(element: Type, shape: &[isize], strides: &[isize]) -> Option<Format> {
    let mut format = format_of(element)?.clone();
    format.shape.insert_from_slice(0, shape);
    format.strides.insert_from_slice(0, strides);
    Some(format)
}

/// An array class that consists of its elements and nothing else, such as a 3 by 3 matrix.
fn fixed_array(ty: Type) -> Option<Format> {
    let sample = ty.array_class().and_then(|_| Handle::blank(PERMIT, ty).ok())?;
    let object = sample.arg().ok()?;
    let array = object.array().ok()?;
    let RawArray { element, first, shape, strides } = array.raw();
    let is_whole =
        *first == object.address() && array.raw().count() * element.ty.size() == ty.size();
    repeated(element.ty, shape, strides).filter(|_| is_whole)
}

/// A struct with its fields in their places. `^` asks for native sizes and no implied padding.
fn record(ty: Type) -> Option<Format> {
    let mut fields = Vec::new();
    for part in ty.subobjects() {
        let class = part.ty.class().filter(|it| !it.is_dynamic() && it.key != ClassKey::Union)?;
        fields.extend(class.fields.iter().map(|field| (part.offset + field.offset, field)));
    }
    fields.sort_by_key(|it| it.0);
    let (mut text, mut end, mut names) = ("^T{".to_owned(), 0, HashSet::default());
    for (offset, field) in fields {
        if field.bits.is_some() || field.name.is_empty() || !names.insert(&field.name) {
            return None;
        }
        text += &"x".repeat(offset.checked_sub(end)?);
        text += &format!("{}:{}:", field_text(field.ty.ty)?, field.name);
        end = offset + field.ty.ty.size();
    }
    text += &"x".repeat(ty.size().checked_sub(end)?);
    single(ty, text + "}").filter(|_| end > 0)
}

/// A field can only be row-major, so any other matrix shows its own fields.
fn field_text(ty: Type) -> Option<String> {
    let Format { item, shape, strides, .. } = format_of(ty)?.clone();
    let array =
        RawArray { element: Qualified::plain(item), first: std::ptr::null_mut(), shape, strides };
    let format = if array.is_row_major() { format_of(ty)?.clone() } else { record(ty)? };
    let extents: Vec<_> = format.shape.iter().map(isize::to_string).collect();
    let text = format.text.to_str().ok()?;
    Some(if extents.is_empty() {
        text.to_owned()
    } else {
        format!("({}){text}", extents.join(","))
    })
}
