//! Makes arrays and standard classes out of arguments, as their constructors would.

use super::text::{character_of, recode, units};
use super::{RawSlice, contiguous, smart_target};
use crate::call::{ArgInfo, Conversion, ConversionSearch, ConversionStep, Maker, Rank, related};
use crate::error::error;
use crate::model::{CompositeFamily, Qualified, Scalar, TypeKind, ViewFamily};
use crate::standard::{Adapter, Choice, View};
use crate::value::{Destination, Temporaries, contiguous_element, is_path};
use crate::{Arg, Form, Live, Permit, Result, Type, Value};
use std::borrow::Cow;

fn by(make: Maker, ty: Type, way: usize) -> ConversionStep {
    ConversionStep::Make { make, ty, way }
}

fn only(make: Maker, ty: Type) -> Conversion {
    Conversion::new(Rank::User, ty).then(by(make, ty, 0))
}

fn extended_if(mut conversion: Conversion, is_extension: bool) -> Conversion {
    conversion.is_extension |= is_extension;
    conversion
}

/// From anything but a list of its elements to a new `ty`.
pub(crate) fn conversion(
    search: &mut ConversionSearch,
    arg: &ArgInfo,
    ty: Type,
) -> Option<Conversion> {
    let character = character_of(arg.shape);
    if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
        let takes_text = element.size() == 1 || element.is_character();
        return character
            .filter(|_| takes_text && element.scalar().is_some_and(|it| it != Scalar::Bool))
            .map(|_| only(text, ty));
    }
    let is_null = arg.form() == Form::Null;
    match ty.adapter()? {
        Adapter::Text(string) => {
            let is_explicit = arg.ty().standard().is_some() && !is_path(ty) && !is_path(arg.ty());
            Some(extended_if(only(text, ty), character? != string.character() || is_explicit))
        }
        Adapter::View(view) => view_conversion(arg, ty, view, character),
        Adapter::Choice(choice) => choice_conversion(search, arg, ty, choice),
        Adapter::Unique(pointer) if pointer.deleter().is_some() => None,
        Adapter::Unique(_) | Adapter::Shared(_) | Adapter::Erased(_) if is_null => {
            Some(only(null, ty))
        }
        Adapter::Unique(_) | Adapter::Shared(_) => pointer_conversion(arg, ty),
        Adapter::Composite(family, [first, ..]) => {
            let is_extension = match family {
                CompositeFamily::ReferenceWrapper if arg.form() == Form::Lvalue => false,
                CompositeFamily::Atomic | CompositeFamily::Complex => false,
                CompositeFamily::Duration | CompositeFamily::Unexpected => true,
                _ => return None,
            };
            let inner = search.standard_only(|search| search.convert(arg, first.ty.ty))?;
            Some(Conversion { is_extension, ..inner.into_user(ty) }.then(by(first_part, ty, 0)))
        }
        _ => None,
    }
}

fn view_conversion(
    arg: &ArgInfo,
    ty: Type,
    view: View,
    character: Option<Type>,
) -> Option<Conversion> {
    let element = view.element();
    match view.family() {
        ViewFamily::StringView => Some(extended_if(only(text_view, ty), character? != element.ty)),
        ViewFamily::Span if arg.shape.is_text() => {
            (element.is_const && element.ty.size() == 1).then(|| only(text_view, ty).extended())
        }
        ViewFamily::Span if arg.shape.is_buffer() => (arg.ty() == element.ty
            && (element.is_const || !arg.is_const()))
        .then(|| only(span, ty).extended()),
        ViewFamily::Span if arg.shape.is_place() => {
            let from = contiguous_element(arg.ty()).filter(|from| from.ty == element.ty)?;
            let is_const = from.is_const
                || (arg.is_const() && !matches!(arg.ty().adapter(), Some(Adapter::View(_))));
            (element.is_const || !is_const).then(|| only(span, ty))
        }
        _ => None,
    }
}

fn choice_conversion(
    search: &mut ConversionSearch,
    arg: &ArgInfo,
    ty: Type,
    choice: Choice,
) -> Option<Conversion> {
    let alternatives = choice.alternatives();
    if super::is_expected(ty) {
        let is_error = matches!(arg.ty().adapter(), Some(Adapter::Composite(CompositeFamily::Unexpected, [it])) if it.ty.ty == alternatives[0].ty);
        return match arg.form() {
            Form::Lvalue | Form::Rvalue if is_error => Some(only(failed, ty)),
            Form::Null if alternatives[1].ty.name() == "std::in_place_t" => {
                Some(Conversion::new(Rank::User, ty).then(by(vacant, ty, 1)).extended())
            }
            _ => Some(
                search
                    .allowing_user_conversion(|it| it.convert(arg, alternatives[1].ty))?
                    .into_user(ty)
                    .then(by(chosen, ty, 1)),
            ),
        };
    }
    if arg.form() == Form::Null {
        let is_empty = |it: &Qualified<Live>| {
            matches!(it.ty.adapter(), Some(Adapter::Composite(CompositeFamily::Empty, _)))
        };
        let way =
            if choice.is_optional() { Some(0) } else { alternatives.iter().position(is_empty) };
        if let Some(way) = way {
            return Some(Conversion::new(Rank::User, ty).then(by(vacant, ty, way)));
        }
    }
    let convert = |search: &mut ConversionSearch| {
        let found = alternatives.iter().enumerate();
        let found =
            found.filter_map(|(way, it)| Some((way, search.convert(arg, it.ty)?))).collect();
        search.best(found)
    };
    let (way, inner) = search.allowing_user_conversion(|search| {
        search.checking_lists_if(alternatives.len() > 1, convert)
    })?;
    Some(inner.into_user(ty).then(by(chosen, ty, way)))
}

fn pointer_conversion(arg: &ArgInfo, ty: Type) -> Option<Conversion> {
    let (to, shape) = (smart_target(ty)?, arg.shape);
    let may_take = (shape.form == Form::Rvalue || shape.is_implicitly_movable()) && !shape.is_const;
    let from = smart_target(shape.ty).filter(|_| shape.is_place());
    let (make, takes_object): (Maker, _) =
        match (shape.ty.adapter().filter(|_| from.is_some()), ty.adapter()?) {
            (Some(Adapter::Shared(from)), Adapter::Shared(to))
                if !from.is_weak() || to.is_weak() =>
            {
                (aliased, false)
            }
            (None, Adapter::Shared(to)) if to.is_weak() && !to.is_array() && shape.is_place() => {
                (adopted, false)
            }
            (_, Adapter::Shared(to)) if to.is_weak() || to.is_array() => return None,
            (_, Adapter::Unique(to)) if to.is_array() => return None,
            (Some(Adapter::Unique(from)), _)
                if may_take && from.deleter().is_none() && !from.is_array() =>
            {
                (transferred, false)
            }
            (None, _) if may_take && shape.is_owned => (adopted, true),
            (None, Adapter::Shared(_)) if shape.is_implicitly_movable() && shape.is_owned => {
                (adopted, true)
            }
            _ => return None,
        };
    let from = from.unwrap_or(Qualified { is_const: shape.is_const, ..Qualified::plain(shape.ty) });
    let inner = related(from.ty, to.ty).filter(|_| to.is_const || !from.is_const)?;
    let mut found = Conversion { preference: inner.weight(), ..Conversion::new(Rank::User, ty) };
    found
        .steps
        .extend(inner.steps.into_iter().filter(|it| matches!(it, ConversionStep::Refuse(_))));
    // A `unique_ptr<Base>` would run the wrong destructor.
    if matches!(ty.adapter()?, Adapter::Unique(_))
        && from.ty != to.ty
        && to.ty.def().lifecycle.delete.is_none()
    {
        found = found.then(ConversionStep::Refuse(error!(
            Mismatch,
            "`{}` has no virtual destructor, so a `{ty}` cannot own a `{}`", to.ty, from.ty
        )));
    }
    found.is_extension = matches!(ty.adapter()?, Adapter::Shared(to) if to.is_weak())
        && smart_target(shape.ty).is_none();
    if takes_object {
        let is_shared = matches!(ty.adapter()?, Adapter::Shared(_));
        found = found
            .then(if is_shared { ConversionStep::Share } else { ConversionStep::GiveAway })
            .extended();
    }
    Some(found.then(by(make, ty, 0)))
}

// Each maker gets the argument and the type that `conversion` chose it for.

fn null<'t>(destination: Destination<'t>, _: Arg, _: usize, _: &Temporaries) -> Result<Value<'t>> {
    destination.null()
}

/// The characters of `value`, as units of the elements of `ty`.
fn characters<'t>(permit: Permit, value: Arg<'t>, ty: Type) -> Result<(Cow<'t, [u8]>, Type)> {
    let found = units(permit, value).zip(contiguous_element(ty));
    let (text, element) = found.ok_or_else(|| value.shape().is_not(ty))?;
    let (bytes, width) = text?;
    Ok((recode(bytes, width, element.ty.size())?, element.ty))
}

/// A string, or an array of characters or bytes.
fn text<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    let (ty, (bytes, element)) =
        (destination.ty(), characters(kept.permit, value, destination.ty())?);
    let terminator = usize::from(element.is_character());
    if ty.standard().is_none() && bytes.len() + terminator > ty.size() {
        return Err(error!(Range, "a text of {} bytes does not fit in `{ty}`", bytes.len()));
    }
    destination.text(&bytes)
}

fn text_view<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    let run = match characters(kept.permit, value, destination.ty())? {
        (Cow::Owned(bytes), character) => kept.hold_text(character, &bytes),
        (Cow::Borrowed(bytes), character) => RawSlice {
            element: Qualified::plain(character),
            first: bytes.as_ptr().cast_mut(),
            len: bytes.len() / character.size(),
        },
    };
    destination.view(kept.permit, run)
}

fn span<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    let run = value
        .buffer_run()
        .or_else(|| contiguous(value))
        .ok_or_else(|| value.shape().is_not(destination.ty()))?;
    destination.view(kept.permit, run)
}

/// Alternative `way`, from the value.
fn chosen<'t>(
    destination: Destination<'t>,
    value: Arg,
    way: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    destination.choice(kept.permit, Some(way), Some(value))
}

/// An `expected` with a copy of the error of an `unexpected`.
fn failed<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    let error = super::parts(value)
        .and_then(|mut it| it.next())
        .ok_or_else(|| value.shape().is_not(destination.ty()))?;
    destination.choice(kept.permit, Some(0), Some(error.copied()?.as_arg()))
}

/// An empty `optional`, or a `variant` whose alternative `way` is empty.
fn vacant<'t>(
    destination: Destination<'t>,
    _: Arg,
    way: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    let is_optional =
        matches!(destination.ty().adapter(), Some(Adapter::Choice(it)) if it.is_optional());
    destination.choice(kept.permit, (!is_optional).then_some(way), None)
}

fn first_part<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    destination.parts(kept.permit, &[value])
}

fn aliased<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    destination.alias(kept.permit, value)
}

fn transferred<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    destination.transfer(kept.permit, value)
}

fn adopted<'t>(
    destination: Destination<'t>,
    value: Arg,
    _: usize,
    kept: &Temporaries,
) -> Result<Value<'t>> {
    destination.adopt(kept.permit, value)
}
