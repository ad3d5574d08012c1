//! [`Outline`]: a call that is simple enough to be made with no steps, here or by a front end.

use super::callee::Returns;
use super::{Callee, INLINE};
use crate::bits::read_bits;
use crate::call::{Condition, ConversionStep, ParamSource};
use crate::model::{Repr, Scalar};
use crate::standard::{Adapter, Text};
use crate::value::each_pointer;
use crate::{Arg, Entry, Form, Permit, Result, Shape, Type, Value};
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
    /// Any other number becomes this type, if that keeps its value.
    Number(Type),
    Null,
    /// The object itself, at this offset.
    Object(usize),
    /// A pointer to the object, at this offset.
    Address(usize),
    /// A pointer, moved by this offset unless it is null.
    Pointer(usize),
    /// A pointer to a terminated text that holds no other NUL.
    CString,
    /// The same, to a terminated copy that the caller makes.
    CopiedCString,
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
#[derive(Clone)]
pub struct Outline {
    pub entry: Entry,
    /// From the receiver's address to `this`.
    pub this_offset: usize,
    pub parameters: Vec<Filling>,
    /// Bit `i` is set if parameter `i` takes the storage of argument `i`, whatever its value.
    pub as_given: u32,
    pub result: Shape,
    /// The entry constructs the result, for which the caller finds room.
    pub makes_object: bool,
    /// The result may point into a parameter that the caller has filled.
    pub result_may_borrow: bool,
    /// The entry's target is the pointer to the member function itself.
    pub is_member_pointer: bool,
    /// Once the plan's conditions hold, each parameter takes the storage of its argument.
    pub(super) is_idle: bool,
    /// The ways cover only values for which the plan's conditions hold.
    pub(crate) implies_conditions: bool,
    /// How many bytes of a payload the entry writes.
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

/// `tested` are the other types that the choice of the overload needed the number to fit.
fn number_way(from: Shape, to: Type, tested: &[Type]) -> Option<Way> {
    let source = from.ty.storage_scalar()?;
    let target = if from.ty == to { to.storage_scalar() } else { to.scalar() }?;
    let mut all = tested.iter().map(|it| it.scalar()).chain([Some(source), Some(target)]);
    match source {
        Scalar::Double if from.ty == to && tested.is_empty() => Some(Way::Double),
        Scalar::Double if from.is_literal => all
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

/// What `steps` add to the address of a `from`, and the type that lies there, if they do no more.
fn climb(from: Type, steps: &[ConversionStep]) -> Option<(usize, Type)> {
    steps.iter().try_fold((0, from), |(offset, ty), step| match step {
        ConversionStep::Upcast(base) if base.whole() == ty => {
            Some((offset + base.fixed_offset()?, base.ty))
        }
        _ => None,
    })
}

/// How `steps` take an argument to a parameter whose storage holds a `to`.
fn way(shape: Shape, steps: &[ConversionStep], to: Type, tested: &[Type]) -> Option<Way> {
    let (is_pointer, is_number) = (to.pointee().is_some(), to.storage_scalar().is_some());
    let number = || number_way(shape, to, tested).unwrap_or(Way::Number(to));
    let offset = |from, steps| Some(climb(from, steps).filter(|_| is_pointer)?.0);
    let is_c_string = shape.pointed().is_some_and(|it| it.ty.scalar() == Some(Scalar::Char));
    match (shape.form, steps) {
        (Form::Immediate, []) => shape.is_stored_as(to).then(number),
        (_, [ConversionStep::Number(ty)]) => {
            (shape.is_value() && is_number && *ty == to).then(number)
        }
        (Form::Null, []) => shape.is_stored_as(to).then_some(Way::Null),
        (_, [ConversionStep::CString { character, is_binary }]) if is_pointer => match shape.form {
            Form::TerminatedText => (character.size() == 1).then_some(Way::CString),
            Form::Text if character.size() == 1 && !is_binary => Some(Way::CopiedCString),
            _ => None,
        },
        (_, [ConversionStep::Make { ty, .. }]) if *ty == to && (shape.is_text() || is_c_string) => {
            match ty.adapter().filter(|_| shape.ty.standard().is_none())? {
                Adapter::Text(text) if text.width() == 1 && !text.may_share() => {
                    Some(Way::String(to, text))
                }
                _ => None,
            }
        }
        (Form::Pointer, _) => offset(shape.ty, steps).map(Way::Pointer),
        _ if !shape.is_place() => None,
        (_, [ConversionStep::Load, rest @ ..]) => {
            offset(shape.ty.pointee()?.ty, rest).map(Way::Pointer)
        }
        (_, [ConversionStep::Address, rest @ ..]) => offset(shape.ty, rest).map(Way::Address),
        _ => {
            let (offset, ty) = climb(shape.ty, steps)?;
            Shape { ty, ..shape }.is_stored_as(to).then_some(Way::Object(offset))
        }
    }
}

impl Way {
    /// Whether it covers only values for which `condition` holds.
    fn implies(&self, condition: &Condition) -> bool {
        match self {
            Way::Integer(..) | Way::Real(_) => condition.fits,
            Way::CString | Way::CopiedCString => condition.fits && condition.ty.pointee().is_some(),
            _ => false,
        }
    }

    fn makes_temporary(&self) -> bool {
        matches!(self, Way::String(..) | Way::CopiedCString)
    }
}

/// Whether it is a literal that would have had another shape, had its value been smaller.
fn is_wide_literal(shape: Shape) -> bool {
    let is_usual = matches!(shape.ty.scalar(), Some(Scalar::Int | Scalar::Double));
    shape.is_literal && shape.form == Form::Immediate && !is_usual
}

/// Whether a pointer to a `ty` could lead into a temporary string, or into its characters.
fn could_be_in_text(ty: Type) -> bool {
    ty == Type::VOID || ty.scalar().is_some_and(|it| it.size() == 1) || ty.standard().is_some()
}

impl Outline {
    /// For a receiver and arguments of these shapes, if the steps are simple enough.
    pub(crate) fn new(
        callee: &Callee,
        (this, receiver): (Shape, &[ConversionStep]),
        (args, sources): (&[Shape], &[ParamSource]),
        conditions: &[Condition],
    ) -> Option<Outline> {
        let (this_offset, class) = climb(this.ty, receiver)?;
        let is_received = callee.class.is_none_or(|it| this.is_place() && it == class);
        let is_simple = is_received && callee.returns != Returns::Owned;
        if !is_simple || sources.len() != callee.count() || sources.len() > INLINE {
            return None;
        }
        let (mut parameters, mut idle, mut as_given) = (Vec::new(), 0u32, 0);
        let (mut implies_conditions, mut has_temporary) = (true, false);
        for (at, (source, param)) in sources.iter().zip(callee.params).enumerate() {
            let to = param.ty.without_reference();
            parameters.push(match *source {
                ParamSource::Constant(bits) if to == param.ty && !to.is_class() => {
                    Filling::Constant([bits as usize, (bits >> 64) as usize])
                }
                ParamSource::Argument { index, ref steps, .. } => {
                    let own = || conditions.iter().filter(|it| it.argument == index);
                    let tested: Vec<_> = own().filter(|it| it.fits).map(|it| it.ty).collect();
                    let way = way(args[index], steps, to, &tested)?;
                    let stays = steps.is_empty() || matches!(way, Way::Object(0) | Way::Pointer(0));
                    idle |= u32::from(stays && index == at) << at;
                    as_given |= idle & u32::from(own().next().is_none()) << at;
                    implies_conditions &=
                        own().all(|it| way.implies(it)) && !is_wide_literal(args[index]);
                    has_temporary |= way.makes_temporary();
                    Filling::Argument(index, way)
                }
                _ => return None,
            });
        }
        let (result, makes_object) = (callee.result, callee.returns == Returns::Object);
        let mut may_point = result.form != Form::Immediate && result.form != Form::Void;
        may_point &= !makes_object && could_be_in_text(result.ty);
        if makes_object {
            each_pointer(result.ty, 0, &mut |_, to| may_point |= could_be_in_text(to));
        }
        let result_may_borrow = callee.returns == Returns::Copied || (may_point && has_temporary);
        // Whether an object points into a temporary is for the plan to find out.
        (!(makes_object && may_point && has_temporary)).then(|| Outline {
            entry: callee.entry,
            this_offset,
            is_idle: idle.count_ones() as usize == parameters.len() && !result_may_borrow,
            parameters,
            as_given,
            result,
            makes_object,
            result_may_borrow,
            is_member_pointer: callee.is_direct() && callee.class.is_some(),
            implies_conditions,
            result_size: callee.function.result.ty.size(),
        })
    }

    /// Makes the call. A result that is no object of its own may point into the parameters.
    ///
    /// # Safety
    /// As for [`crate::CallPlan::invoke`], and `argv` points to parameters that were filled as the
    /// outline says.
    #[inline(always)]
    pub unsafe fn invoke(&self, receiver: *mut u8, argv: &[*mut u8]) -> Result<Value<'static>> {
        let this = receiver.wrapping_add(self.this_offset);
        let mut result = MaybeUninit::<u128>::uninit();
        // SAFETY: passed on from the caller.
        unsafe {
            if self.makes_object {
                let object = self.make(this, argv)?;
                return Ok(Value::owning(self.result.ty, object, crate::value::Ownership::Heap));
            }
            self.entry.call(this, argv, result.as_mut_ptr().cast())?;
            // A read that is wider than the write would wait for it.
            let bits = read_bits(result.as_ptr().cast(), self.result_size);
            let result = Arg::from_parts(self.result, [bits as usize, (bits >> 64) as usize]);
            Ok(Value::borrowed(Permit::new(), result))
        }
    }

    #[inline(never)]
    unsafe fn make(&self, this: *mut u8, argv: &[*mut u8]) -> Result<*mut u8> {
        // SAFETY: passed on from the caller, and the entry constructs its result.
        unsafe { self.result.ty.new_with(|at| self.entry.call(this, argv, at)) }
    }
}
