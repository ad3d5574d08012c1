//! Strings of every kind, to and from UTF-8.

use super::{Arg, Form, Permit, Shape, contiguous_element};
use crate::error::error;
use crate::model::{Scalar, StandardKind, TypeKind, ViewFamily};
use crate::{Result, Type};
use std::borrow::Cow;

/// The character type of a text, a string, a string view, or an array of or pointer to characters.
pub(crate) fn character_of(shape: Shape) -> Option<Type> {
    let character = match (shape.form, shape.ty.kind()) {
        (Form::Text | Form::TerminatedText | Form::Pointer, _) => shape.ty,
        _ if !shape.is_place() => return None,
        (_, TypeKind::Pointer(target)) => target.ty,
        (_, TypeKind::Array { element, .. }) => *element,
        (_, TypeKind::Class(_)) => return shape.ty.adapted_character(),
        (_, TypeKind::Standard(standard)) => match standard.kind {
            StandardKind::String { .. }
            | StandardKind::View { family: ViewFamily::StringView, .. } => {
                return contiguous_element(shape.ty).map(|it| it.ty);
            }
            _ => return None,
        },
        _ => return None,
    };
    character.is_character().then_some(character)
}

/// Whether [`text`] reads a value of this shape.
pub fn is_text(shape: Shape) -> bool {
    character_of(shape).is_some()
}

/// Code units as they lie in memory, and the size of one.
pub(crate) type Units<'a> = (&'a [u8], usize);

/// Those of any text but a C string.
pub(crate) fn stored_text(value: Arg) -> Option<Units> {
    if let Some(text) = value.literal_text() {
        return Some((text, 1));
    }
    let value = if value.ty().class().is_some() { value.collection() } else { value };
    let (width, span) = (character_of(value.shape())?.size(), value.span()?);
    Some((if value.ty().is_class() { span } else { span.up_to_nul() }.bytes(), width))
}

pub(crate) fn units(permit: Permit, value: Arg) -> Option<Result<Units>> {
    stored_text(value).map(Ok).or_else(|| {
        let width = character_of(value.shape()).filter(|_| value.ty().class().is_none())?.size();
        // An array of unknown length.
        let is_array = value.shape().is_place() && value.ty().pointee().is_none();
        let pointer = if is_array { value.decayed().ok()? } else { value };
        Some(pointer.c_string(permit).map(|it| (it.bytes(), width)))
    })
}

/// The bytes of a narrow string, or a wide one in UTF-8. `None` if the value is no string.
#[inline]
pub fn text(permit: Permit, value: Arg) -> Option<Result<Cow<[u8]>>> {
    if let Some(string) = value.as_string().filter(|it| it.width() == 1) {
        return Some(Ok(string.bytes().into()));
    }
    Some(units(permit, value)?.and_then(|(bytes, width)| recode(bytes, width, 1)))
}

impl Shape {
    /// Whether it is a literal or a `char*`, which is how C++ passes one.
    #[inline]
    pub(crate) fn is_narrow_text(&self) -> bool {
        self.is_text()
            || (self.form == Form::Pointer
                && !self.is_buffer()
                && self.ty.scalar() == Some(Scalar::Char))
    }
}

impl<'a> Arg<'a> {
    /// The bytes of a value that [`Shape::is_narrow_text`], unless it is null.
    #[inline]
    pub(crate) fn narrow_text(self, permit: Permit) -> Option<&'a [u8]> {
        let c_string = || Some(self.c_string(permit).ok()?.bytes());
        self.shape.is_narrow_text().then(|| self.literal_text().or_else(c_string))?
    }

    /// Like [`text`], but a value that is no string is an error.
    #[inline]
    pub fn to_text(self, permit: Permit) -> Result<Cow<'a, [u8]>> {
        let none = || error!(Mismatch, "the value is a `{}`, not a string", self.shape());
        text(permit, self).ok_or_else(none)?
    }
}

/// UTF-8 as units of `character`.
pub(crate) fn encode(text: &[u8], character: Type) -> Result<Cow<'_, [u8]>> {
    recode(text, 1, character.size().max(1))
}

/// Between UTF-8, UTF-16 and UTF-32, by the size of their units.
pub(crate) fn recode(bytes: &[u8], from: usize, to: usize) -> Result<Cow<'_, [u8]>> {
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
