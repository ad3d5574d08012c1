//! The operations that a conversion is made of, and what each does to a value.

use super::standard::StandardConstructor;
use super::{CallPlan, ItemConverter, explain};
use crate::closure::function_pointer;
use crate::error::error;
use crate::literals::pooled;
use crate::value::{Handover, Temporaries, bits_for, character_bits};
use crate::{Arg, Error, Form, Result, Subobject, Type, Value, value};

pub(crate) enum ConversionStep {
    /// To another scalar or enum, if that keeps the value.
    Number(Type),
    /// From a text to its one character.
    Character(Type),
    /// From a pointer in memory to its value.
    Load,
    /// From a smart pointer to the raw one.
    RawPointer,
    /// From a number or a pointer in memory to a copy that the callee may write.
    CopyScalar,
    /// From an object to a pointer.
    Address,
    /// From an array to a pointer to its first element.
    Decay,
    /// From a string or a vector to a pointer to its elements.
    Data,
    /// From a pointer, raw or smart, to its object.
    Follow,
    /// From an object or a pointer to its base.
    Upcast(&'static Subobject),
    /// To a class that the object's dynamic class derives from.
    Cast(Type),
    /// From a text to a pointer. Unless it `is_binary`, a NUL inside would cut it short.
    CString {
        character: Type,
        is_binary: bool,
    },
    /// From a string or a string view of `char` to its text.
    Text,
    /// From a text or a string to a copy that outlives the call.
    Pool,
    /// From an object to a const `unique_ptr` of this type, which does not delete it.
    Unowned(Type),
    /// From a closure to a pointer to a function of this type.
    FunctionPointer(Type),
    Copy,
    /// The handle that owns the object stops doing so.
    GiveAway,
    /// The same for a `shared_ptr`, unless the handle has a [`Handover`] through which to share the object.
    Share,
    /// A constructor on the value.
    Construct(Box<CallPlan>),
    /// A conversion function of the value.
    Convert(Box<CallPlan>),
    /// To a new array or object of a standard class.
    Make {
        constructor: StandardConstructor,
        ty: Type,
    },
    List {
        ty: Type,
        is_stored: bool,
        depth: usize,
    },
    /// C++ would pick this conversion, and then reject it.
    Refuse(Error),
}

/// The characters of a text, or of a string or a view of `char`.
fn narrow_text(value: Arg) -> Arg {
    match (value.as_string(), value::stored_text(value)) {
        (Some(string), _) => Arg::terminated_text(string.terminated()),
        (_, Some((bytes, _))) => Arg::text(bytes),
        _ => value,
    }
}

fn copy(value: Arg, temporaries: &Temporaries) -> Result<Value<'static>> {
    match value.ty().check_copyable() {
        Ok(()) => value.copied(),
        Err(_) if value.shape().is_implicitly_movable() && !value.is_const() => {
            value.taken(temporaries.permit)
        }
        Err(cause) if value.ty().check_deep_copy().is_err() => Err(cause),
        Err(cause) => Err(error!(Unavailable, "{cause}: move it instead")),
    }
}

impl ConversionStep {
    #[inline(always)]
    pub fn run<'t>(
        steps: &[ConversionStep],
        mut value: Arg<'t>,
        temporaries: &'t Temporaries,
    ) -> Result<Arg<'t>> {
        for step in steps {
            value = step.apply(value, temporaries)?;
        }
        Ok(value)
    }

    fn apply<'t>(&self, value: Arg<'t>, temporaries: &'t Temporaries) -> Result<Arg<'t>> {
        let (permit, text) = (temporaries.permit, || value.literal_text().unwrap_or_default());
        let hold = |made: Result<Value<'t>>| Ok(temporaries.hold(made?));
        match self {
            ConversionStep::Number(ty) => {
                let number =
                    value.number().ok_or_else(|| explain::no_conversion(value.shape(), *ty));
                Ok(Arg::immediate(*ty, bits_for(*ty, number?, value.shape().is_literal)?))
            }
            ConversionStep::Character(ty) => Ok(Arg::immediate(*ty, character_bits(text(), *ty)?)),
            ConversionStep::Load | ConversionStep::CopyScalar => Ok(value.loaded()),
            ConversionStep::RawPointer => Ok(value::smart_pointer(value).unwrap_or(value)),
            ConversionStep::Address => value.address_of(),
            ConversionStep::Decay => value.decayed(),
            ConversionStep::Data => {
                Ok(value::contiguous(value).map_or(Arg::NULL, value::RawSlice::data))
            }
            ConversionStep::Follow => value.object(permit),
            ConversionStep::Upcast(base) => value.upcast(permit, base),
            ConversionStep::Cast(class) => value.cast(*class),
            ConversionStep::CString { is_binary: false, .. } if text().contains(&0) => {
                Err(error!(Range, "the text holds a NUL, where a C string would end"))
            }
            &ConversionStep::CString { character, .. } => Ok(match value.form() {
                Form::TerminatedText if character.size() <= 1 => {
                    Arg::pointer(character, value.address(), true)
                }
                _ => temporaries.hold_text(character, &value::encode(text(), character)?).data(),
            }),
            ConversionStep::Text => Ok(narrow_text(value)),
            ConversionStep::Pool => {
                let text = narrow_text(value).literal_text().unwrap_or_default();
                Ok(match Temporaries::are_retained() {
                    true => temporaries.hold_terminated(text),
                    false => Arg::terminated_text(pooled(text)),
                })
            }
            ConversionStep::Unowned(ty) => temporaries.hold_unowned(*ty, value),
            ConversionStep::FunctionPointer(ty) => function_pointer(value, *ty, temporaries),
            ConversionStep::Copy => hold(copy(value, temporaries)),
            ConversionStep::Share if Handover::of(&value).is_some() => Ok(value),
            ConversionStep::GiveAway | ConversionStep::Share => value.given_away(),
            ConversionStep::Construct(plan) => {
                hold(plan.run_steps(permit, &Arg::VOID, &[value], None))
            }
            ConversionStep::Convert(plan) => hold(plan.run_steps(permit, &value, &[], None)),
            ConversionStep::Make { constructor, ty } => {
                hold(constructor.run(*ty, value, temporaries))
            }
            ConversionStep::List { ty, is_stored, depth } => {
                ItemConverter::new(temporaries, *is_stored, *depth).build(&value, *ty)
            }
            ConversionStep::Refuse(error) => Err(error.clone()),
        }
    }
}
