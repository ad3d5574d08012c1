//! Plain data as the operands of a call.

use crate::encoding::MAX_ITEMS;
use crate::encoding::too_many_items;
use crate::error::error;
use crate::packed::Packed;
use crate::results::Produced;
use crate::value::{Array, Value, scalar_named};
use metart::managed::parameters::{is_sequence, item_types, only_out_type, pointed_to};
use metart::managed::{ArrayArgument, ArrayParameter, Handle, Operand, Permit};
use metart::model::Scalar;
use metart::{Arg, Number, Result, Type};
use std::cell::LazyCell;
use std::rc::Rc;

/// Lists the types that a value may be meant for. It is called only for a value with several readings.
pub type Wanted<'w> = &'w dyn Fn() -> Vec<Type>;

/// The objects that values refer to, or carry.
pub trait Objects<O> {
    fn object(&mut self, reference: &O) -> Result<Rc<Handle>>;
    fn load(&mut self, permit: Permit, stream: &[u8]) -> Result<Handle>;
}

/// A value in memory, which an operand can borrow.
pub enum Argument {
    Literal(Arg<'static>),
    Object(Rc<Handle>),
    Temporary(Handle),
    Out(Handle),
    /// An array's memory, and the object of an array class over it, if one is wanted.
    Lent(Packed, Handle, Option<Handle>),
    List(Vec<Argument>),
}

fn list(items: impl Iterator<Item = Arg<'static>>) -> Argument {
    Argument::List(items.map(Argument::Literal).collect())
}

impl Argument {
    pub fn new<O>(
        permit: Permit,
        value: &Value<O>,
        wanted: Wanted,
        objects: &mut dyn Objects<O>,
    ) -> Result<Argument> {
        Ok(match value {
            Value::Null => Argument::Literal(Arg::NULL),
            Value::Bool(value) => Argument::Literal((*value).into()),
            Value::Integer(value) => Argument::Literal(Arg::integer(*value)),
            Value::Real(value) => Argument::Literal(Arg::real(*value)),
            Value::Scalar { ty, bits } => {
                let scalar = scalar_named(ty)?;
                let number = Number::from_bits(scalar, *bits);
                Argument::Literal(Arg::number_as(Type::of_scalar(scalar), number)?.literal())
            }
            Value::Enum { ty, value } => match metart::get_type(ty)? {
                ty if ty.enumeration().is_none() => {
                    return Err(error!(Mismatch, "`{ty}` is no enum"));
                }
                ty => Argument::Literal(Arg::number_as(ty, Number::Integer(*value))?),
            },
            Value::Bytes(bytes) if wanted().into_iter().any(is_sequence) => {
                let (element, shape) = (Scalar::Char.name().into(), vec![bytes.len() as u64]);
                let array = Array { element, shape, bytes: bytes.clone(), is_writable: false };
                Argument::array(permit, &array, &wanted())?
            }
            Value::Text(text) | Value::Bytes(text) | Value::Path(text) => {
                Argument::Object(Handle::text(permit, text).into())
            }
            Value::List(items) | Value::Tuple(items) | Value::Set(items) | Value::Map(items) => {
                if let Some(matrix) = matrix(permit, value, wanted) {
                    return Ok(matrix);
                }
                let types =
                    LazyCell::new(|| Vec::from_iter(wanted().into_iter().flat_map(item_types)));
                let item = |item| Argument::new(permit, item, &|| types.to_vec(), objects);
                Argument::List(items.iter().map(item).collect::<Result<_>>()?)
            }
            Value::Complex(real, imaginary) => list([*real, *imaginary].into_iter().map(Arg::real)),
            Value::Duration(length) => {
                let unwanted = || error!(Mismatch, "no `std::chrono::duration` is wanted here");
                let made = Handle::duration(permit, *length, &wanted()).ok_or_else(unwanted)?;
                Argument::Temporary(made?)
            }
            Value::Array(array) => Argument::array(permit, array, &wanted())?,
            Value::Stream(stream) => Argument::Object(objects.load(permit, stream)?.into()),
            Value::Out { ty, first } => {
                let ty = ty.as_deref().map_or_else(|| only_out_type(wanted()), metart::get_type)?;
                let variable = Handle::blank(permit, ty)?;
                if let Some(first) = first.first() {
                    variable
                        .assign(&Argument::new(permit, first, &|| vec![ty], objects)?.operand()?)?;
                }
                Argument::Out(variable)
            }
            Value::Object(reference) => Argument::Object(objects.object(reference)?),
        })
    }

    /// Memory for a pointer, an object of an array class, or else a braced list.
    fn array(permit: Permit, array: &Array, types: &[Type]) -> Result<Argument> {
        let packed = Packed::new(array)?;
        let targets = || types.iter().filter_map(|&it| pointed_to(it));
        let target = targets().find(|it| packed.holds(it.ty));
        if let Some(target) = target.or_else(|| targets().find(|it| it.ty == Type::VOID)) {
            let memory = packed.lend(permit, target);
            return Ok(Argument::Lent(packed, memory, None));
        }
        let parameters = Vec::from_iter(types.iter().copied().flat_map(ArrayParameter::of));
        let takes_sequence = types.iter().any(|&it| is_sequence(it));
        if !parameters.is_empty() {
            let mut elements = parameters.iter().flat_map(|it| it.elements).copied();
            let elements = packed.array(elements.find(|&it| packed.holds(it)));
            let memory = packed.lend(permit, elements.raw().element);
            match ArrayArgument::new(permit, &elements, Some(&memory), &parameters) {
                Ok(ArrayArgument::Copy(copy)) => return Ok(Argument::Temporary(copy)),
                Ok(ArrayArgument::View(view)) => {
                    drop(elements);
                    return Ok(Argument::Lent(packed, memory, Some(view)));
                }
                Err(error) if !takes_sequence => return Err(error),
                Err(_) => {}
            }
        }
        if packed.scalar.size() == 1 && array.shape.len() == 1 && !takes_sequence {
            return Ok(Argument::Object(Handle::text(permit, &array.bytes).into()));
        }
        // Bytes are signed or not as the elements that they are meant for.
        let mut elements = types.iter().flat_map(|&it| item_types(it));
        let scalar = elements.find(|&it| packed.holds(it)).and_then(Type::scalar);
        let scalar = scalar.or((packed.scalar == Scalar::Char).then_some(Scalar::UnsignedChar));
        rows(scalar.unwrap_or(packed.scalar), &array.shape, &array.bytes)
    }

    pub fn operand(&self) -> Result<Operand<'_>> {
        Ok(match self {
            Argument::Literal(arg) => (*arg).into(),
            Argument::Object(handle) => handle.operand()?,
            Argument::Temporary(handle) => handle.operand()?.moved(),
            Argument::Out(handle) | Argument::Lent(_, handle, None) => handle.operand()?,
            Argument::Lent(_, memory, Some(view)) => view.operand()?.over(memory),
            Argument::List(items) => {
                Operand::list(items.iter().map(Argument::operand).collect::<Result<Vec<_>>>()?)
            }
        })
    }

    /// What the callee has written to it, if `value`, which it was made from, takes that back.
    pub fn written<O>(self, value: &Value<O>) -> Result<Option<Produced>> {
        Ok(match (self, value) {
            (Argument::Out(variable), _) => Some(Produced::Returned(variable)),
            (Argument::Lent(packed, _, view), Value::Array(array)) if array.is_writable => {
                let is_over = |it: Arg| it.array().is_ok_and(|it| packed.is_at(it.raw().first));
                if let Some(view) = view.filter(|it| !it.arg().is_ok_and(is_over)) {
                    return Err(error!(
                        Mismatch,
                        "the callee has replaced the memory of an array, so its result is lost: \
                         pass an array with the result's shape and element type, or a `{}`",
                        view.ty()
                    ));
                }
                let bytes = Some(packed.bytes()).filter(|it| *it != array.bytes);
                bytes.map(|it| Produced::Plain(Value::Bytes(it)))
            }
            _ => None,
        })
    }
}

/// An array as lists within lists.
fn rows(scalar: Scalar, shape: &[u64], bytes: &[u8]) -> Result<Argument> {
    let Some((&len, inner)) = shape.split_first() else {
        let mut bits = [0; 16];
        bits[..bytes.len()].copy_from_slice(bytes);
        let number = Number::from_bits(scalar, u128::from_le_bytes(bits));
        return Ok(Argument::Literal(Arg::number_as(Type::of_scalar(scalar), number)?.literal()));
    };
    if shape.iter().fold(1u64, |all, &it| all.saturating_mul(it.max(1))) > MAX_ITEMS as u64 {
        return Err(too_many_items());
    }
    let size = bytes.len().checked_div(len as usize).unwrap_or(0);
    let row = |at| rows(scalar, inner, &bytes[at * size..][..size]);
    (0..len as usize).map(row).collect::<Result<_>>().map(Argument::List)
}

/// Lists within lists of numbers, as an object of an array class, if only such a class is wanted.
fn matrix<O>(permit: Permit, value: &Value<O>, wanted: Wanted) -> Option<Argument> {
    let types = wanted();
    let parameters = types.iter().copied().flat_map(ArrayParameter::of);
    let parameters = Vec::from_iter(parameters.filter(|it| it.elements.len() == 1));
    if parameters.is_empty() || types.iter().any(|&it| is_sequence(it)) {
        return None;
    }
    let (mut shape, mut level) = (Vec::new(), vec![value]);
    while let Some(len) = level.first()?.items().map(<[_]>::len) {
        let rows = level.iter().map(|it| it.items().filter(|row| row.len() == len));
        level = rows.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        shape.push(len as u64);
    }
    let numbers = level.into_iter().map(Value::number).collect::<Option<Vec<_>>>()?;
    let is_whole = numbers.iter().all(|it| matches!(it, Number::Integer(_)));
    let scalar = if is_whole { Scalar::Long } else { Scalar::Double };
    let bits = numbers.into_iter().map(|it| Some((it.to_bits(scalar)? as u64).to_le_bytes()));
    let bytes = bits.collect::<Option<Vec<_>>>()?.into_flattened();
    let array = Array { element: scalar.name().into(), shape, bytes, is_writable: false };
    match ArrayArgument::new(permit, &Packed::new(&array).ok()?.array(None), None, &parameters) {
        Ok(ArrayArgument::Copy(made) | ArrayArgument::View(made)) => {
            Some(Argument::Temporary(made))
        }
        Err(_) => None,
    }
}
