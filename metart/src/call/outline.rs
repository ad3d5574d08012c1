//! [`Outline`]: a plan that is simple enough for a front end to fill its parameters by itself.

use super::plan::{Returns, Source, Target};
use super::temporaries::each_pointer;
use super::{Plan, Step};
use crate::model::{Repr, Scalar};
use crate::number::read_bits;
use crate::standard::{Adapter, Text};
use crate::{Arg, Entry, Form, Result, Shape, Type, Value};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

/// From an argument to its parameter. For a value that a way does not cover, ask the plan.
#[derive(Clone)]
pub enum Way {
    /// An integer in this range becomes this scalar.
    Integer(RangeInclusive<i64>, Scalar),
    /// A `double` that is zero, or a normal number as a `float`, becomes this scalar.
    Real(Scalar),
    /// Any `double` stays one.
    Double,
    Null,
    /// The object itself, at this offset.
    Object(usize),
    /// A pointer to the object, at this offset.
    Address(usize),
    /// A pointer to a terminated text that holds no other NUL.
    CString,
    /// A temporary string of this type, which the caller makes and destroys.
    String(Type, Text),
}

#[derive(Clone)]
pub enum Filling {
    /// A default argument.
    Constant([usize; 2]),
    Argument(usize, Way),
}

/// What a plan does with arguments of its shapes.
pub struct Outline {
    pub entry: Entry,
    /// From the receiver's address to `this`.
    pub this_offset: usize,
    pub parameters: Vec<Filling>,
    pub result: Shape,
    /// The entry constructs the result, for which the caller finds room.
    pub makes_object: bool,
    result_size: usize,
}

/// The integers that a scalar holds for certain.
fn integers(scalar: Scalar) -> Option<RangeInclusive<i64>> {
    let unused = 64 - 8 * scalar.size().min(8) as u32;
    Some(match scalar.repr() {
        Repr::Bool => 0..=1,
        _ if scalar.size() > 8 => return None,
        Repr::Signed => i64::MIN >> unused..=i64::MAX >> unused,
        Repr::Unsigned => 0..=(u64::MAX >> unused.max(1)) as i64,
        Repr::Float => -(1 << f32::MANTISSA_DIGITS)..=1 << f32::MANTISSA_DIGITS,
        Repr::Null => return None,
    })
}

fn offset(steps: &[Step]) -> Option<usize> {
    steps.iter().map(Step::offset).sum()
}

impl Plan {
    /// `tested` are the other types that the choice of the overload needed the number to fit.
    fn number_way(from: Type, to: Type, tested: &[Type]) -> Option<Way> {
        let (source, target) =
            (from.storage_scalar()?, if from == to { to.storage_scalar() } else { to.scalar() }?);
        let mut all = tested.iter().map(|it| it.scalar()).chain([Some(source), Some(target)]);
        match source {
            Scalar::Double if from == to && tested.is_empty() => Some(Way::Double),
            Scalar::Double => all
                .all(|it| matches!(it, Some(Scalar::Float | Scalar::Double)))
                .then_some(Way::Real(target)),
            _ if source.repr() == Repr::Float => None,
            _ => {
                let common = all.try_fold(i64::MIN..=i64::MAX, |known, scalar| {
                    let range = integers(scalar?)?;
                    Some(*known.start().max(range.start())..=*known.end().min(range.end()))
                });
                Some(Way::Integer(common?, target))
            }
        }
    }

    fn way(&self, index: usize, steps: &[Step]) -> Option<Way> {
        let shape = self.shapes().1[index];
        let conditions = self.conditions.iter().filter(|it| it.argument == index);
        let tested: Vec<_> =
            conditions.map(|it| it.fits.then_some(it.ty)).collect::<Option<_>>()?;
        let is_plain_text = tested.iter().all(|it| it.pointee().is_some());
        match (shape.form, steps) {
            // A smaller value would have had another shape.
            (Form::Immediate, _)
                if shape.is_literal
                    && !matches!(shape.ty.scalar(), Some(Scalar::Int | Scalar::Double)) =>
            {
                None
            }
            (Form::Immediate, []) => Plan::number_way(shape.ty, shape.ty, &tested),
            (Form::Immediate, [Step::Number(to)]) => Plan::number_way(shape.ty, *to, &tested),
            (Form::Null, []) => Some(Way::Null),
            (Form::Lvalue, _) if shape.ty.class().is_none() || !tested.is_empty() => None,
            (Form::Lvalue, [Step::Address, rest @ ..]) => offset(rest).map(Way::Address),
            (Form::Lvalue, _) => offset(steps).map(Way::Object),
            (Form::TerminatedText, [Step::CString { character, .. }]) => {
                (character.size() == 1 && is_plain_text).then_some(Way::CString)
            }
            (Form::TerminatedText, [Step::Make { ty, .. }]) if tested.is_empty() => {
                match ty.adapter() {
                    Some(Adapter::Text(text)) if text.width() == 1 && !text.may_share() => {
                        Some(Way::String(*ty, text))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Its outline, if it has one.
    pub fn outline(&self) -> Option<Outline> {
        let Target::Entry(entry) = self.target else { return None };
        let fill = |source: &Source| match source {
            Source::Constant(payload) => Some(Filling::Constant(*payload)),
            Source::Argument { index, steps, .. } => {
                Some(Filling::Argument(*index, self.way(*index, steps)?))
            }
            Source::Absent => None,
        };
        let parameters: Vec<_> = self.sources.iter().map(fill).collect::<Option<_>>()?;
        let makes_object = self.returns == Returns::Object;
        let mut may_point = false;
        if makes_object {
            each_pointer(self.result.ty, 0, &mut |_| may_point = true);
        }
        // Whether a result points into a temporary is for the plan to find out.
        let has_temporary =
            parameters.iter().any(|it| matches!(it, Filling::Argument(_, Way::String(..))));
        let is_simple = self.returns != Returns::Owned && !(may_point && has_temporary);
        let (result, result_size) = (self.result, self.function.result.ty.size());
        is_simple.then_some(Outline {
            entry,
            this_offset: offset(&self.receiver)?,
            parameters,
            result,
            makes_object,
            result_size,
        })
    }
}

impl Outline {
    /// Makes the call. A result that is no object of its own may point into the parameters.
    ///
    /// # Safety
    /// As for [`Plan::invoke`], and `argv` points to parameters that were filled as the outline says.
    #[inline(always)]
    pub unsafe fn invoke(&self, receiver: *mut u8, argv: &[*mut u8]) -> Result<Value<'static>> {
        let this = receiver.wrapping_add(self.this_offset);
        let mut result = MaybeUninit::<u128>::uninit();
        // SAFETY: passed on from the caller.
        unsafe {
            if self.makes_object {
                return Value::build(self.result.ty, |at| self.entry.call(this, argv, at));
            }
            self.entry.call(this, argv, result.as_mut_ptr().cast())?;
            let bits = read_bits(result.as_ptr().cast(), self.result_size);
            Ok(Value::borrowed(Arg::new(self.result, [bits as usize, (bits >> 64) as usize])))
        }
    }
}
