//! The operations that a conversion is made of, and what each does to a value.

use super::{Items, Plan, Temporaries, arithmetic};
use crate::error::error;
use crate::literals::pooled;
use crate::standard::Adapter;
use crate::value::{Holding, Offer};
use crate::{Arg, Error, Form, Result, Shape, Subobject, Type, container};

/// Makes a value of a standard type from an argument. The number tells which way.
pub(crate) type Maker =
    for<'a> unsafe fn(Arg<'a>, Type, usize, &mut Temporaries) -> Result<Arg<'a>>;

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
    /// From an object or an array to a pointer.
    Address,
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
    /// From a string or a string view to its text.
    Text,
    /// From a text or a string to an equal text that lasts for good.
    Pool,
    Copy(Type),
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

impl Step {
    /// What it adds to an address, if it does nothing else.
    pub(super) fn offset(&self) -> Option<usize> {
        match self {
            Step::Upcast(base) => base.fixed_offset(),
            _ => None,
        }
    }

    /// Whether the argument's own storage already holds what `steps` would make for `param`.
    pub(super) fn are_idle(steps: &[Step], param: Type) -> bool {
        let steps = match steps {
            [Step::Load, rest @ ..] if param.pointee().is_some() => rest,
            _ => steps,
        };
        steps.iter().all(|step| step.offset() == Some(0))
    }

    /// # Safety
    /// The steps were found for an argument of this shape, and its pointers are valid.
    #[inline(always)]
    pub unsafe fn run<'a>(
        steps: &[Step],
        mut value: Arg<'a>,
        temporaries: &mut Temporaries,
    ) -> Result<Arg<'a>> {
        for step in steps {
            match (step, value.number()) {
                (Step::Number(ty), Some(number)) => {
                    let bits = arithmetic::bits_for(*ty, number, value.shape.is_literal)?;
                    value = Arg::immediate(*ty, bits);
                }
                // SAFETY: passed on from the caller.
                _ => value = unsafe { step.apply(value, temporaries) }?,
            }
        }
        Ok(value)
    }

    unsafe fn apply<'a>(&self, value: Arg<'a>, temporaries: &mut Temporaries) -> Result<Arg<'a>> {
        let text = || value.literal_text().unwrap_or_default();
        // SAFETY: the caller vouches that the value is what this step was found for.
        unsafe {
            match self {
                Step::Number(ty) => Err(super::explain::no_conversion(value.shape, *ty)),
                Step::Character(ty) => Ok(Arg::immediate(*ty, arithmetic::character(text(), *ty)?)),
                Step::Load | Step::Detach => Ok(value.loaded()),
                Step::Get => Ok(container::smart_pointer(value).unwrap_or(value)),
                Step::Address => value.address_of(),
                Step::Data => Ok(container::contiguous(value).map_or(Arg::NULL, |run| {
                    Arg::pointer(run.element.ty, run.first, run.element.is_const)
                })),
                Step::Follow => value.object(),
                Step::Upcast(_) if value.address().is_null() => Ok(value),
                Step::Upcast(base) => {
                    let shape = Shape { ty: base.ty, ..value.shape };
                    let at = base.locate(value.address())?.expose_provenance();
                    Ok(Arg::new(shape, [at, value.payload[1]]))
                }
                Step::Cast(class) => value.cast(*class),
                Step::CString { character, is_binary } => {
                    if !is_binary && text().contains(&0) {
                        return Err(error!(
                            Range,
                            "the text holds a NUL, where a C string would end"
                        ));
                    }
                    let first = match value.form() {
                        Form::TerminatedText if character.size() <= 1 => value.address(),
                        _ => temporaries.hold_text(&container::encode(text(), *character)?),
                    };
                    Ok(Arg::pointer(*character, first, true))
                }
                Step::Text => {
                    let (text, _) = container::units(value).unwrap_or(Ok((&[], 1)))?;
                    Ok(match value.ty().adapter() {
                        Some(Adapter::Text(_)) => Arg::terminated_text(std::slice::from_raw_parts(
                            container::contiguous(value).map_or(c"".as_ptr().cast(), |it| it.first),
                            text.len() + 1,
                        )),
                        _ => Arg::text(text),
                    })
                }
                Step::Pool => {
                    let (text, _) = container::units(value).unwrap_or(Ok((&[], 1)))?;
                    Ok(Arg::terminated_text(pooled(text)))
                }
                Step::Copy(ty) => {
                    let object = Arg::place(*ty, value.address(), value.is_const());
                    let copy = match ty.check_copyable() {
                        Ok(()) => object.copied(),
                        Err(_) if value.shape.is_offered() && !value.is_const() => object.taken(),
                        Err(cause) if ty.check_deep_copy().is_err() => Err(cause),
                        Err(cause) => Err(error!(Unavailable, "{cause}: move it instead")),
                    };
                    Ok(temporaries.hold(copy?))
                }
                Step::Share if Offer::of(&value).is_some() => Ok(value),
                Step::GiveAway | Step::Share => give_away(value),
                Step::Construct(plan) => Ok(temporaries.hold(plan.invoke(&Arg::VOID, &[value])?)),
                Step::Convert(plan) => Ok(temporaries.hold(plan.invoke(&value, &[])?)),
                Step::Make { make, ty, way } => make(value, *ty, *way, temporaries),
                Step::List { ty, is_lasting, depth } => {
                    Items::new(temporaries, *is_lasting, *depth).build(&value, *ty)
                }
                Step::Refuse(error) => Err(error.clone()),
            }
        }
    }
}

/// # Safety
/// The second word of an owned object is null, or is as [`crate::Value::moved`] set it.
unsafe fn give_away(mut value: Arg) -> Result<Arg> {
    if let Some(offer) = Offer::of(&value) {
        if offer.share.get().is_some() || offer.is_taken.replace(true) {
            return Err(error!(Mismatch, "the callee deletes it, and it has another owner"));
        }
        value.shape.is_owned = false;
        return Ok(value);
    }
    let holding = std::ptr::with_exposed_provenance_mut::<Holding>(value.payload[1]);
    // SAFETY: passed on from the caller.
    match unsafe { holding.as_mut() }.filter(|_| value.shape.is_place()) {
        Some(holding @ Holding::Heap) => *holding = Holding::Nothing,
        Some(_) => {
            return Err(error!(Mismatch, "the callee deletes it, and it was not made by `new`"));
        }
        None => {
            return Err(error!(
                Mismatch,
                "the callee deletes it, and so would its handle: move it"
            ));
        }
    }
    value.shape.is_owned = false;
    Ok(value)
}
