//! A parameter that gives the length of the text or the array before it.
//!
//! A header tells that only by names. A likely length lets a text hold NULs. A length is checked
//! against what it measures only if its name can hardly mean anything else, since `fontSize` and
//! `maxLength` follow texts too.

use super::ConversionStep;
use crate::error::error;
use crate::model::{self, Param, Scalar, measures};
use crate::{Arg, Live, Number, Result, Shape, Type, value};

pub(super) fn is_likely_length(param: &Param<Live>) -> bool {
    let is_unnamed_size = param.name.is_empty() && param.ty.scalar() == Some(Scalar::UnsignedLong);
    param.ty.is_integer() && (model::is_likely_length(&param.name) || is_unnamed_size)
}

/// Whether `length` can hardly be anything but the length of `data`, which it follows.
pub(crate) fn is_length_of(length: &Param<Live>, data: &Param<Live>) -> bool {
    is_likely_length(length) && (length.name.is_empty() || measures(&length.name, &data.name))
}

/// An argument that may not exceed what another holds.
pub(super) struct Length {
    /// The argument that an error is reported for.
    pub argument: usize,
    /// The length, if the pointer was declared as an array.
    fixed: Option<usize>,
    data: usize,
    element: Type,
    is_in_bytes: bool,
}

impl Length {
    /// If `steps` take the argument `data` to a pointer whose length is known, what may not exceed that:
    /// the declared length, and the parameter after it if that measures it.
    pub fn of(
        (data, shape, pointer, steps): (usize, Shape, &Param<Live>, &[ConversionStep]),
        next: Option<(usize, &Param<Live>)>,
    ) -> Vec<Length> {
        let is_known = |it: &ConversionStep| {
            matches!(
                it,
                ConversionStep::CString { .. } | ConversionStep::Data | ConversionStep::List { .. }
            )
        };
        let Some(element) =
            pointer.ty.pointee().filter(|_| shape.is_buffer() || steps.iter().any(is_known))
        else {
            return Vec::new();
        };
        let declared = Length {
            argument: data,
            fixed: pointer.extent,
            data,
            element: element.ty,
            is_in_bytes: false,
        };
        let next = next.filter(|(_, it)| it.ty.is_integer() && measures(&it.name, &pointer.name));
        let measured = next.map(|(argument, length)| {
            let name = length.name.to_lowercase();
            let is_in_bytes =
                element.ty == Type::VOID || name.contains("bytes") || name.contains("size");
            Length { argument, fixed: None, is_in_bytes, ..declared }
        });
        // A text may well be shorter than the array that was declared for it.
        measured
            .into_iter()
            .chain((declared.fixed.is_some() && !shape.is_text()).then_some(declared))
            .collect()
    }

    /// How many items the data has, and how many bytes can be read from it.
    fn extent(&self, data: &Arg) -> Option<(usize, usize)> {
        let width = self.element.size().max(1);
        if let Some(text) = data.literal_text() {
            let bytes = value::encode(text, self.element).ok()?.len();
            return Some((bytes / width, bytes + width));
        }
        let Some(slice) = data.buffer_run().or_else(|| value::contiguous(*data)) else {
            return data.items().map(|items| (items.len(), items.len() * width));
        };
        let terminator = usize::from(data.as_string().is_some());
        Some((slice.len, (slice.len + terminator) * slice.element.ty.size()))
    }

    pub fn check(&self, args: &[Arg]) -> Result<()> {
        let Some((items, bytes)) = self.extent(&args[self.data]) else { return Ok(()) };
        let most = if self.is_in_bytes { bytes } else { bytes / self.element.size().max(1) };
        // Libraries take a negative length, or all ones, to mean "up to the NUL".
        let is_mark = |it: i128| it == u32::MAX.into() || it == u64::MAX.into();
        let given = || args[self.argument].number().and_then(Number::to_integer);
        match self.fixed.map(|it| it as i128).or_else(given) {
            Some(length) if length > most as i128 && !is_mark(length) => Err(error!(
                Range,
                "the length {length} is more than the {items} that argument {} holds",
                self.data + 1
            )),
            _ => Ok(()),
        }
    }
}
