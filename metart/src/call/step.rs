//! The operations that a conversion is made of, and what each does to a value.

use super::{Items, Plan, arithmetic, explain};
use crate::error::error;
use crate::literals::pooled;
use crate::value::{Offer, Room, Temporaries};
use crate::{Arg, Error, Form, Result, Subobject, Type, Value, container};

/// Makes a value of a standard type from an argument. The number tells which way.
pub(crate) type Maker = for<'t> fn(Room<'t>, Arg<'t>, usize, &'t Temporaries) -> Result<Value<'t>>;

pub(crate) enum Step {
    /// To another scalar or enum, if that keeps the value.
    Number(Type),
    /// From a text to its one character.
    Character(Type),
    /// From a pointer in memory to its value.
    Load,
    /// From a smart pointer to the raw one.
    Get,
    /// From a number or a pointer in memory to a copy that the callee may write.
    Detach,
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
    /// From a text or a string to an equal text that lasts for good, or is retained.
    Pool,
    /// From an object to a const `unique_ptr` of this type, which does not delete it.
    Unowned(Type),
    Copy,
    /// The handle that owns the object stops doing so.
    GiveAway,
    /// The same for a `shared_ptr`, unless the handle has made an [`Offer`] to share the object.
    Share,
    /// A constructor on the value.
    Construct(Box<Plan>),
    /// A conversion function of the value.
    Convert(Box<Plan>),
    Make {
        make: Maker,
        ty: Type,
        way: usize,
    },
    List {
        ty: Type,
        is_lasting: bool,
        depth: usize,
    },
    /// C++ would pick this conversion, and then reject it.
    Refuse(Error),
}

/// The characters of a text, or of a string or a view of `char`.
fn narrow_text(value: Arg) -> Arg {
    match (value.as_string(), container::stored_text(value)) {
        (Some(string), _) => Arg::terminated_text(string.terminated()),
        (_, Some((bytes, _))) => Arg::text(bytes),
        _ => value,
    }
}

fn copy(value: Arg, temporaries: &Temporaries) -> Result<Value<'static>> {
    match value.ty().check_copyable() {
        Ok(()) => value.copied(),
        Err(_) if value.shape().is_offered() && !value.is_const() => {
            value.taken(temporaries.permit)
        }
        Err(cause) if value.ty().check_deep_copy().is_err() => Err(cause),
        Err(cause) => Err(error!(Unavailable, "{cause}: move it instead")),
    }
}

impl Step {
    #[inline(always)]
    pub fn run<'t>(
        steps: &[Step],
        mut value: Arg<'t>,
        temporaries: &'t Temporaries,
    ) -> Result<Arg<'t>> {
        for step in steps {
            value = match step {
                Step::Upcast(base) if base.depth() == 0 => continue,
                _ => step.apply(value, temporaries)?,
            };
        }
        Ok(value)
    }

    fn apply<'t>(&self, value: Arg<'t>, temporaries: &'t Temporaries) -> Result<Arg<'t>> {
        let (permit, text) = (temporaries.permit, || value.literal_text().unwrap_or_default());
        let hold = |made: Result<Value<'t>>| Ok(temporaries.hold(made?));
        match self {
            Step::Number(ty) => {
                let number =
                    value.number().ok_or_else(|| explain::no_conversion(value.shape(), *ty));
                Ok(Arg::immediate(
                    *ty,
                    arithmetic::bits_for(*ty, number?, value.shape().is_literal)?,
                ))
            }
            Step::Character(ty) => Ok(Arg::immediate(*ty, arithmetic::character(text(), *ty)?)),
            Step::Load | Step::Detach => Ok(value.loaded()),
            Step::Get => Ok(container::smart_pointer(value).unwrap_or(value)),
            Step::Address => value.address_of(),
            Step::Decay => value.decayed(),
            Step::Data => {
                Ok(container::contiguous(value).map_or(Arg::NULL, container::RawSlice::data))
            }
            Step::Follow => value.object(permit),
            Step::Upcast(base) => value.upcast(permit, base),
            Step::Cast(class) => value.cast(*class),
            Step::CString { is_binary: false, .. } if text().contains(&0) => {
                Err(error!(Range, "the text holds a NUL, where a C string would end"))
            }
            &Step::CString { character, .. } => Ok(match value.form() {
                Form::TerminatedText if character.size() <= 1 => {
                    Arg::pointer(character, value.address(), true)
                }
                _ => {
                    temporaries.hold_text(character, &container::encode(text(), character)?).data()
                }
            }),
            Step::Text => Ok(narrow_text(value)),
            Step::Pool => {
                let text = narrow_text(value).literal_text().unwrap_or_default();
                Ok(match Temporaries::are_retained() {
                    true => temporaries.hold_terminated(text),
                    false => Arg::terminated_text(pooled(text)),
                })
            }
            Step::Unowned(ty) => temporaries.hold_unowned(*ty, value),
            Step::Copy => hold(copy(value, temporaries)),
            Step::Share if Offer::of(&value).is_some() => Ok(value),
            Step::GiveAway | Step::Share => value.given_away(),
            Step::Construct(plan) => hold(plan.run(permit, &Arg::VOID, &[value], None)),
            Step::Convert(plan) => hold(plan.run(permit, &value, &[], None)),
            Step::Make { make, ty, way } => hold(make(Room::heap(*ty), value, *way, temporaries)),
            Step::List { ty, is_lasting, depth } => {
                Items::new(temporaries, *is_lasting, *depth).build(&value, *ty)
            }
            Step::Refuse(error) => Err(error.clone()),
        }
    }
}
