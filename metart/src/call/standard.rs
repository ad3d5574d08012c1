//! Conversions to arrays and standard classes, which stand in for their constructors.

use super::{ArgInfo, Conversion, ConversionSearch, ConversionStep, Rank, related};
use crate::error::error;
use crate::layout::Adapted;
use crate::model::{CompositeFamily, PointerKind, Qualified, Scalar, TypeKind, ViewFamily};
use crate::standard::{Adapter, Choice, View, is_expected};
use crate::value::{
    self, Destination, RawSlice, SmartPointer, Temporaries, check_deletable, contiguous_element,
    is_path, smart_target,
};
use crate::{Arg, Form, Live, Result, Type, Value};
use StandardConstructor as By;
use std::borrow::Cow;

/// How the new value is made from the argument.
#[derive(Clone, Copy)]
pub(crate) enum StandardConstructor {
    /// An empty smart pointer, `function` or the like.
    Null,
    /// A string, or an array of characters or bytes.
    Text,
    TextView,
    Span,
    /// This alternative of an `optional`, a `variant` or an `expected`.
    Alternative(usize),
    /// This alternative value-initialised, or an `optional` with none.
    Empty(Option<usize>),
    /// An `expected` with a copy of the error of an `unexpected`.
    Error,
    /// A class whose first part is the argument.
    Wrap,
    /// A smart pointer that shares the argument's control block.
    Alias,
    /// A smart pointer that takes over from a `unique_ptr`.
    Transfer,
    /// A smart pointer that takes over an object.
    Adopt,
    /// An intrusive pointer that becomes one more owner of an object.
    Count,
    /// A class with `refers_to`.
    Refer,
    /// A `std::function` around a closure or a function pointer.
    Function,
}

impl StandardConstructor {
    fn step(self, ty: Type) -> ConversionStep {
        ConversionStep::Make { constructor: self, ty }
    }

    fn conversion(self, ty: Type) -> Conversion {
        Conversion::new(Rank::User, ty).then(self.step(ty))
    }

    /// Makes a `ty` from `value`. Both are of the types that it was chosen for.
    pub fn run<'t>(self, ty: Type, value: Arg<'t>, kept: &'t Temporaries) -> Result<Value<'t>> {
        let (new, permit) = (Destination::heap(ty), kept.permit);
        let mismatch = || value.shape().is_not(ty);
        match self {
            By::Null => new.null(),
            By::Text | By::TextView => {
                let character = contiguous_element(ty).ok_or_else(mismatch)?.ty;
                let (bytes, width) = value::units(permit, value).ok_or_else(mismatch)??;
                let bytes = value::recode(bytes, width, character.size())?;
                let (size, terminator) = (bytes.len(), usize::from(character.is_character()));
                match (self, bytes) {
                    (By::Text, _) if !ty.is_class() && size + terminator > ty.size() => {
                        Err(error!(Range, "a text of {size} bytes does not fit in `{ty}`"))
                    }
                    (By::Text, bytes) => new.text(&bytes),
                    (_, Cow::Owned(bytes)) => new.view(permit, kept.hold_text(character, &bytes)),
                    (_, Cow::Borrowed(bytes)) => {
                        let (first, len) = (bytes.as_ptr().cast_mut(), size / character.size());
                        new.view(
                            permit,
                            RawSlice { element: Qualified::plain(character), first, len },
                        )
                    }
                }
            }
            By::Span => {
                let slice = value.buffer_run().or_else(|| value::contiguous(value));
                new.view(permit, slice.ok_or_else(mismatch)?)
            }
            By::Alternative(index) => new.choice(permit, Some(index), Some(value)),
            By::Empty(index) => new.choice(permit, index, None),
            By::Error => {
                let error =
                    value::parts(value).and_then(|mut it| it.next()).ok_or_else(mismatch)?;
                new.choice(permit, Some(0), Some(error.copied()?.as_arg()))
            }
            By::Wrap => new.parts(permit, &[value]),
            By::Alias => new.alias(permit, value),
            By::Transfer => new.transfer(permit, value),
            By::Adopt => new.adopt(permit, value),
            By::Count if value.is_null() => new.null(),
            By::Count if value.form() == Form::Pointer => new.adopt(permit, value.object(permit)?),
            By::Count => value.check_allocated().and_then(|()| new.adopt(permit, value)),
            By::Function => crate::closure::function_object(value, ty),
            By::Refer => new.referring_to(permit, value),
        }
    }
}

fn extended_if(mut conversion: Conversion, is_extension: bool) -> Conversion {
    conversion.is_extension |= is_extension;
    conversion
}

impl ConversionSearch {
    /// From anything but a list of its elements to a new `ty`.
    pub(super) fn convert_to_std_class(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        let character = value::character_of(arg.shape);
        if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
            let takes_text = element.size() == 1 || element.is_character();
            return character
                .filter(|_| takes_text && element.scalar().is_some_and(|it| it != Scalar::Bool))
                .map(|_| By::Text.conversion(ty));
        }
        let is_null = arg.form() == Form::Null;
        match ty.adapter()? {
            Adapter::Text(string) => {
                let is_explicit =
                    arg.ty().standard().is_some() && !is_path(ty) && !is_path(arg.ty());
                Some(extended_if(
                    By::Text.conversion(ty),
                    character? != string.character() || is_explicit,
                ))
            }
            Adapter::View(view) => view_conversion(arg, ty, view),
            Adapter::Choice(choice) => self.convert_to_choice(arg, ty, choice),
            Adapter::Erased(_) if is_null => Some(By::Null.conversion(ty)),
            Adapter::Erased(_) => super::callable::conversion(arg, ty),
            Adapter::Unique(_) | Adapter::Shared(_) => pointer_conversion(arg, ty),
            Adapter::Composite(family, [first, ..]) => {
                let is_extension = match family {
                    CompositeFamily::ReferenceWrapper if arg.form() == Form::Lvalue => false,
                    CompositeFamily::Atomic | CompositeFamily::Complex => false,
                    CompositeFamily::Duration | CompositeFamily::Unexpected => true,
                    _ => return None,
                };
                let inner =
                    self.without_user_conversions(|search| search.convert(arg, first.ty.ty))?;
                Some(Conversion { is_extension, ..inner.into_user(ty) }.then(By::Wrap.step(ty)))
            }
            _ => None,
        }
    }

    /// From a text to an adapted string, or from a value to an adapted optional, variant or pointer.
    pub(super) fn convert_to_adapted(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        if let Some(character) = ty.adapted_character() {
            // C++ itself converts only what the class has a constructor for.
            let is_usual = value::character_of(arg.shape)? == character && !arg.ty().is_class();
            return (arg.ty().class().is_none() || ty.class()?.layout_only.is_some())
                .then(|| extended_if(By::Text.conversion(ty), !is_usual));
        }
        if smart_target(ty).is_some() {
            return pointer_conversion(arg, ty);
        }
        let Adapted::Choice(choice) = ty.adapted()? else { return None };
        if choice.def.is_optional && arg.form() == Form::Null {
            return Some(By::Empty(None).conversion(ty));
        }
        let alternatives: Vec<_> = choice.alternatives.iter().map(|it| it.layout.ty).collect();
        self.convert_to_alternative(arg, ty, &alternatives)
    }

    /// From an object to a class that `refers_to` such objects.
    pub(super) fn convert_to_referring(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        let target = ty.class()?.refers_to?.target;
        let binds = arg.shape.is_place()
            && (target.is_const || (arg.form() == Form::Lvalue && !arg.is_const()));
        let inner = related(arg.ty(), target.ty).filter(|_| binds)?;
        Some(inner.into_user(ty).then(By::Refer.step(ty)))
    }

    fn convert_to_choice(&mut self, arg: &ArgInfo, ty: Type, choice: Choice) -> Option<Conversion> {
        let (alternatives, is_null) = (choice.alternatives(), arg.form() == Form::Null);
        if is_expected(ty) {
            let (error, value) = (alternatives[0].ty, alternatives[1].ty);
            if let Some(Adapter::Composite(CompositeFamily::Unexpected, [part])) =
                arg.ty().adapter()
                && part.ty.ty == error
                && arg.shape.is_place()
            {
                return Some(By::Error.conversion(ty));
            }
            if is_null && value.name() == "std::in_place_t" {
                return Some(By::Empty(Some(1)).conversion(ty).into_extension());
            }
            let inner = self.allowing_user_conversion(|it| it.convert(arg, value))?;
            return Some(inner.into_user(ty).then(By::Alternative(1).step(ty)));
        }
        let is_empty = |it: &Qualified<Live>| {
            matches!(it.ty.adapter(), Some(Adapter::Composite(CompositeFamily::Empty, _)))
        };
        let empty = alternatives.iter().position(is_empty).filter(|_| !choice.is_optional());
        if is_null && (choice.is_optional() || empty.is_some()) {
            return Some(By::Empty(empty).conversion(ty));
        }
        self.convert_to_alternative(arg, ty, &Vec::from_iter(alternatives.iter().map(|it| it.ty)))
    }

    /// To the choice `ty`, as the one of its alternatives that suits best.
    fn convert_to_alternative(
        &mut self,
        arg: &ArgInfo,
        ty: Type,
        alternatives: &[Type],
    ) -> Option<Conversion> {
        let convert = |search: &mut ConversionSearch| {
            let each = alternatives.iter().enumerate();
            let found = each.filter_map(|(at, &it)| Some((at, search.convert(arg, it)?))).collect();
            search.best(found)
        };
        let (index, inner) = self
            .allowing_user_conversion(|it| it.checking_lists_if(alternatives.len() > 1, convert))?;
        Some(inner.into_user(ty).then(By::Alternative(index).step(ty)))
    }
}

fn view_conversion(arg: &ArgInfo, ty: Type, view: View) -> Option<Conversion> {
    let element = view.element();
    match view.family() {
        ViewFamily::StringView => Some(extended_if(
            By::TextView.conversion(ty),
            value::character_of(arg.shape)? != element.ty,
        )),
        ViewFamily::Span if arg.shape.is_text() => (element.is_const && element.ty.size() == 1)
            .then(|| By::TextView.conversion(ty).into_extension()),
        ViewFamily::Span if arg.shape.is_buffer() => (arg.ty() == element.ty
            && (element.is_const || !arg.is_const()))
        .then(|| By::Span.conversion(ty).into_extension()),
        ViewFamily::Span if arg.shape.is_place() => {
            let from = contiguous_element(arg.ty()).filter(|from| from.ty == element.ty)?;
            let is_const = from.is_const
                || (arg.is_const() && !matches!(arg.ty().adapter(), Some(Adapter::View(_))));
            (element.is_const || !is_const).then(|| By::Span.conversion(ty))
        }
        _ => None,
    }
}

fn pointer_conversion(arg: &ArgInfo, ty: Type) -> Option<Conversion> {
    let (to, shape) = (SmartPointer::of(ty).filter(|it| !it.has_deleter)?, arg.shape);
    let may_take = (shape.form == Form::Rvalue || shape.is_implicitly_movable()) && !shape.is_const;
    let from = SmartPointer::of(shape.ty).filter(|_| shape.is_place());
    let is_weak = to.kind == PointerKind::Weak;
    let constructor = match from {
        _ if shape.form == Form::Null => return Some(By::Null.conversion(ty)),
        Some(from) if to.shares_with(from) => By::Alias,
        _ if to.is_array => return None,
        None if is_weak && shape.is_place() => By::Adopt,
        _ if is_weak => return None,
        Some(from) if may_take && to.takes_over_from(from) => By::Transfer,
        None if shape.is_owned
            && (may_take || (to.is_counted() && shape.is_implicitly_movable())) =>
        {
            By::Adopt
        }
        None if to.kind == PointerKind::Intrusive && shape.is_owned && shape.is_place() => {
            By::Adopt
        }
        None if to.kind == PointerKind::Intrusive
            && matches!(shape.form, Form::Lvalue | Form::Pointer) =>
        {
            By::Count
        }
        _ => return None,
    };
    let given = Qualified { is_const: shape.is_const, ..Qualified::plain(shape.ty) };
    let (source, target) = (from.map_or(given, |it| it.target), to.target);
    let inner = related(source.ty, target.ty).filter(|_| target.is_const || !source.is_const)?;
    let mut found = Conversion { preference: inner.weight(), ..Conversion::new(Rank::User, ty) };
    let refusals = inner.steps.into_iter().filter(|it| matches!(it, ConversionStep::Refuse(_)));
    found.steps.extend(refusals);
    if to.kind == PointerKind::Unique {
        found.steps.extend(check_deletable(ty, source.ty).err().map(ConversionStep::Refuse));
    }
    found.is_extension = from.is_none() && shape.form != Form::Pointer;
    if matches!(constructor, By::Adopt) && !is_weak {
        found = found.then(if to.is_counted() {
            ConversionStep::Share
        } else {
            ConversionStep::GiveAway
        });
    }
    Some(found.then(constructor.step(ty)))
}
