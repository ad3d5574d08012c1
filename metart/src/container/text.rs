//! Strings of every kind, to and from UTF-8.

use super::{contiguous, contiguous_element, core};
use crate::error::error;
use crate::model::{Scalar, StandardKind, TypeKind, ViewFamily};
use crate::{Arg, Form, Result, Shape, Type};
use std::borrow::Cow;

/// Whether a scalar is a unit of text, rather than a small number.
pub fn is_character(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::Char | Scalar::Wchar | Scalar::Char8 | Scalar::Char16 | Scalar::Char32)
}

pub(super) fn is_path(ty: Type) -> bool {
    ty.standard().is_some_and(|it| matches!(it.kind, StandardKind::String { is_path: true, .. }))
}

/// The character type of a text, a string, a string view, or an array of or pointer to characters.
pub(super) fn character_of(shape: Shape) -> Option<Type> {
    let character = match (shape.form, shape.ty.kind()) {
        (Form::Text | Form::TerminatedText | Form::Pointer, _) => shape.ty,
        _ if !shape.is_place() => return None,
        (_, TypeKind::Pointer(target)) => target.ty,
        (_, TypeKind::Array { element, .. }) => *element,
        (_, TypeKind::Standard(standard)) => match standard.kind {
            StandardKind::String { .. }
            | StandardKind::View { family: ViewFamily::StringView, .. } => {
                return contiguous_element(shape.ty).map(|it| it.ty);
            }
            _ => return None,
        },
        _ => return None,
    };
    character.scalar().is_some_and(is_character).then_some(character)
}

/// Whether [`text`] reads a value of this shape.
pub fn is_text(shape: Shape) -> bool {
    character_of(shape).is_some()
}

/// The code units of a text as they lie in memory, and the size of one.
///
/// # Safety
/// As for [`text`].
pub(crate) unsafe fn units<'a>(value: Arg<'a>) -> Option<Result<(&'a [u8], usize)>> {
    let value = if value.ty().class().is_some() { core(value) } else { value };
    let width = character_of(value.shape)?.size();
    if let Some(text) = value.literal_text() {
        return Some(Ok((text, 1)));
    }
    // SAFETY: a run is that many live characters, and the caller vouches that a C string ends.
    unsafe {
        let units = |first: *mut u8, len: usize| match len {
            0 => &[][..],
            _ => std::slice::from_raw_parts(first, len * width),
        };
        let up_to_nul = |first: *mut u8, most: usize| match width {
            1 => libc::strnlen(first.cast(), most),
            _ => (0..most)
                .take_while(|at| units(first.add(at * width), 1).iter().any(|&it| it != 0))
                .count(),
        };
        let (first, len) = match contiguous(value) {
            Some(run) if value.ty().standard().is_some() => (run.first, run.len),
            Some(run) => (run.first, up_to_nul(run.first, run.len)),
            None if value.is_null() => {
                return Some(Err(error!(Null, "the `{}` is null", value.shape)));
            }
            None => {
                (value.loaded().address(), up_to_nul(value.loaded().address(), isize::MAX as usize))
            }
        };
        Some(Ok((units(first, len), width)))
    }
}

/// The bytes of a narrow string, or a wide one in UTF-8. `None` if the value is no string.
///
/// # Safety
/// A pointer to characters is null or leads to a C string, and a string view is valid.
pub unsafe fn text<'a>(value: Arg<'a>) -> Option<Result<Cow<'a, [u8]>>> {
    // SAFETY: passed on from the caller.
    Some(unsafe { units(value) }?.and_then(|(bytes, width)| recode(bytes, width, 1)))
}

/// UTF-8 as units of `character`.
pub(crate) fn encode(text: &[u8], character: Type) -> Result<Cow<'_, [u8]>> {
    recode(text, 1, character.size().max(1))
}

/// Between UTF-8, UTF-16 and UTF-32, by the size of their units.
pub(super) fn recode(bytes: &[u8], from: usize, to: usize) -> Result<Cow<'_, [u8]>> {
    let decoded: Option<String> = match from {
        _ if from == to => return Ok(bytes.into()),
        1 => str::from_utf8(bytes).ok().map(Into::into),
        2 => char::decode_utf16(bytes.as_chunks().0.iter().map(|&it| u16::from_ne_bytes(it)))
            .map(Result::ok)
            .collect(),
        _ => bytes.as_chunks().0.iter().map(|&it| char::from_u32(u32::from_ne_bytes(it))).collect(),
    };
    let text = decoded.ok_or_else(|| error!(Range, "the text is not valid UTF-{}", 8 * from))?;
    Ok(Cow::Owned(match to {
        1 => text.into_bytes(),
        2 => text.encode_utf16().flat_map(u16::to_ne_bytes).collect(),
        _ => text.chars().flat_map(|it| u32::from(it).to_ne_bytes()).collect(),
    }))
}
