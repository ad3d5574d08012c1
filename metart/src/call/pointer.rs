//! Conversions to a raw pointer.

use super::convert::related;
use super::rank::qualifiers;
use super::{ArgInfo, Conversion, ConversionSearch, ConversionStep, Rank};
use crate::model::{Qualified, Scalar, TypeKind};
use crate::value::contiguous_element;
use crate::{Form, Live, Type, value};

/// Equality that does not depend on how two modules spell a pointer. `may_add` lets `to` be more
/// const at the next level, as from `char**` to `const char* const*`.
pub(crate) fn is_same(from: Type, to: Type, may_add: bool) -> bool {
    from == to
        || from.pointee().zip(to.pointee()).is_some_and(|(from, to)| {
            (from.is_const == to.is_const || (may_add && to.is_const))
                && is_same(from.ty, to.ty, may_add && to.is_const)
        })
}

/// From a pointer to `from` to a pointer to `to`.
fn between(from: Qualified<Live>, to: Qualified<Live>) -> Option<Conversion> {
    let mut found = match from.ty.kind() {
        _ if from.is_const && !to.is_const => return None,
        _ if is_same(from.ty, to.ty, to.is_const) => Conversion::new(Rank::Exact, to.ty),
        TypeKind::Function => return None,
        _ if to.ty == Type::VOID => Conversion::new(Rank::Conversion, to.ty),
        _ => related(from.ty, to.ty)?,
    };
    found.added_qualifiers = qualifiers(to).saturating_sub(qualifiers(from));
    Some(found)
}

fn from_text(arg: &ArgInfo, ty: Type, to: Qualified<Live>) -> Option<Conversion> {
    let found = |rank, is_binary| {
        Conversion::new(rank, to.ty).then(ConversionStep::CString { character: to.ty, is_binary })
    };
    match to.ty.scalar() {
        _ if !to.is_const => None,
        Some(Scalar::Char) => Some(found(Rank::Exact, false).checked(arg, ty)),
        Some(Scalar::SignedChar | Scalar::UnsignedChar) => {
            Some(found(Rank::Exact, true).into_extension())
        }
        Some(scalar) if scalar.is_character() => {
            Some(found(Rank::Promotion, false).checked(arg, ty).into_extension())
        }
        _ => (to.ty == Type::VOID).then(|| found(Rank::Conversion, true).into_extension()),
    }
}

impl ConversionSearch {
    /// To the pointer type `ty`, which points to `to`.
    pub(super) fn point(
        &mut self,
        arg: &ArgInfo,
        ty: Type,
        to: Qualified<Live>,
    ) -> Option<Conversion> {
        let shape = arg.shape;
        let inside = |ty: Type| ty.const_if(shape.is_const);
        match shape.form {
            Form::Null => Some(Conversion::new(Rank::Conversion, to.ty)),
            Form::Text | Form::TerminatedText => from_text(arg, ty, to),
            Form::Pointer => between(inside(shape.ty), to),
            Form::List if to.is_const && to.ty.size() > 0 => {
                let found = self.check_items(arg.items()?, |_| to.ty, ty)?;
                Some(found.then(self.list_step(ty)).into_extension())
            }
            Form::Lvalue | Form::Rvalue => {
                // A number is not meant as a `void*`, and a temporary is not meant as a pointer.
                let is_intended = (to.ty != Type::VOID || shape.ty.is_class())
                    && (shape.form == Form::Lvalue || shape.is_owned);
                let address = || {
                    let found = between(inside(shape.ty), to).filter(|_| is_intended)?;
                    Some(found.after(ConversionStep::Address).into_extension())
                };
                if let TypeKind::Array { element, .. } = shape.ty.kind() {
                    let first = between(inside(*element), to);
                    return first.map(|it| it.after(ConversionStep::Decay)).or_else(address);
                }
                let held = || {
                    let found = between(shape.pointed()?, to)?;
                    Some(match shape.ty.pointee() {
                        Some(_) => found.after(ConversionStep::Load),
                        None => found.after(ConversionStep::RawPointer).into_extension(),
                    })
                };
                let data = || {
                    let is_string = value::is_text(shape) && to.ty.scalar() == Some(Scalar::Char);
                    if is_string && to.is_const && contiguous_element(shape.ty)?.ty == to.ty {
                        let text = from_text(&ArgInfo::text(), ty, to)?;
                        return Some(
                            Conversion { check: None, ..text }
                                .after(ConversionStep::Text)
                                .into_extension(),
                        );
                    }
                    let element =
                        contiguous_element(shape.ty).filter(|_| shape.ty.class().is_none())?;
                    let element =
                        Qualified { is_const: element.is_const || shape.is_const, ..element };
                    let found = between(element, to).filter(|it| it.steps.is_empty())?;
                    Some(found.then(ConversionStep::Data).into_extension())
                };
                held().or_else(data).or_else(address)
            }
            _ => None,
        }
    }
}
