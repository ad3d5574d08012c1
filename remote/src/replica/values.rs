//! Makes the arguments that a record holds into C++ values again.

use super::format::{Argument, Link, Passing, damaged};
use super::path::settle;
use metart::managed::{Edit, Handle, Operand, Permit, may_point};
use metart::{Arg, Error, ErrorKind, Number, Result, container};
use smallvec::SmallVec;

/// A number, an enum, a text or `nullptr` as it is stored. A value in memory counts as a constant.
pub fn store_constant(permit: Permit, value: Arg) -> Option<Argument> {
    let (ty, is_literal) = (value.ty(), value.shape().is_literal && !value.shape().is_place());
    let Some((number, scalar)) = value.number().zip(ty.storage_scalar()) else {
        let is_text = !value.shape().is_buffer() && !value.is_null();
        let text = is_text.then(|| container::text(permit, value)).flatten();
        return match text {
            Some(text) => Some(Argument::Text(text.ok()?.into_owned().into())),
            None => value.is_null().then_some(Argument::Null),
        };
    };
    Some(match number {
        Number::Integer(it) if is_literal && Arg::integer(it).ty() == ty => Argument::Integer(it),
        Number::Float(it) if is_literal && Arg::real(it).ty() == ty => Argument::Real(it),
        _ => match number.to_bits(scalar) {
            Some(bits) => Argument::Number { ty: ty.name().to_owned(), bits, is_literal },
            None => Argument::Null,
        },
    })
}

/// A value that points to nothing, such as a map's key.
pub fn store_plain(permit: Permit, value: Arg) -> Option<Argument> {
    store_constant(permit, value).or_else(|| {
        let is_plain = value.shape().is_place() && !may_point(value.ty());
        let stream = is_plain.then(|| ustream::handles::dump_value(permit, value))?.ok()?;
        Some(Argument::Copy {
            passing: Passing::ConstLvalue,
            stream: stream.into(),
            links: Vec::new(),
        })
    })
}

pub fn number(ty: &str, bits: u128) -> Result<Arg<'static>> {
    let ty = metart::get_type(ty)?;
    let scalar = ty.storage_scalar().ok_or_else(|| damaged(format!("`{ty}` is no number")))?;
    Arg::number_as(ty, Number::from_bits(scalar, bits))
}

enum Loaded {
    Constant(Arg<'static>),
    Handle(Handle),
    Moved(Handle),
    List(Vec<Loaded>),
}

/// The values of one call's arguments.
pub struct Arguments(SmallVec<[Loaded; 2]>);

fn object(objects: &[Handle], index: u64) -> Result<&Handle> {
    objects.get(index as usize).ok_or_else(|| damaged("an argument names no object"))
}

fn passed(handle: Handle, passing: Passing) -> Result<Loaded> {
    Ok(Loaded::Handle(match passing {
        Passing::Lvalue => handle,
        Passing::ConstLvalue => handle.to_const()?,
        Passing::Rvalue => return Ok(Loaded::Moved(handle)),
        Passing::Pointer => handle.address_of()?,
        Passing::ConstPointer => handle.to_const()?.address_of()?,
    }))
}

/// Assigns to the field of `object` that these names lead to.
pub fn set_nested(object: &Handle, fields: &[String], value: &Operand) -> Result<()> {
    let (last, outer) = fields.split_last().ok_or_else(|| damaged("a link names no field"))?;
    let field = |from: Handle, name: &String| {
        settle(from.field(from.arg()?.field_named(name)?)?).map(|it| it.0)
    };
    let holder = outer.iter().try_fold(object.clone(), field)?;
    holder.edit(Edit::Field(holder.arg()?.field_named(last)?, value))
}

impl Loaded {
    fn new(permit: Permit, argument: &Argument, objects: &[Handle]) -> Result<Loaded> {
        Ok(match argument {
            Argument::Null => Loaded::Constant(Arg::NULL),
            &Argument::Integer(value) => Loaded::Constant(Arg::integer(value)),
            &Argument::Real(value) => Loaded::Constant(Arg::real(value)),
            Argument::Number { ty, bits, is_literal } => Loaded::Constant(
                number(ty, *bits).map(|it| if *is_literal { it.literal() } else { it })?,
            ),
            Argument::Text(bytes) => Loaded::Handle(Handle::text(permit, bytes)),
            Argument::List(items) => Loaded::List(
                items.iter().map(|it| Loaded::new(permit, it, objects)).collect::<Result<_>>()?,
            ),
            Argument::Buffer { ty, is_const, bytes } => Loaded::Handle(crate::system::buffer(
                permit,
                metart::get_type(ty)?,
                bytes,
                *is_const,
            )),
            Argument::Copy { passing, stream, links } => {
                let copy = ustream::handles::load(permit, stream).map_err(|cause| {
                    Error::new(ErrorKind::Module, format!("cannot load an argument: {cause}"))
                })?;
                for Link { fields, index } in links {
                    set_nested(&copy, fields, &object(objects, *index)?.operand()?)?;
                }
                passed(copy, *passing)?
            }
            Argument::Object { passing, index } => {
                passed(object(objects, *index)?.clone(), *passing)?
            }
        })
    }

    fn operand(&self) -> Result<Operand<'_>> {
        Ok(match self {
            Loaded::Constant(value) => (*value).into(),
            Loaded::Handle(handle) => handle.operand()?,
            Loaded::Moved(handle) => handle.operand()?.moved(),
            Loaded::List(items) => {
                Operand::list(items.iter().map(Loaded::operand).collect::<Result<Vec<_>>>()?)
            }
        })
    }
}

impl Arguments {
    /// `objects` are those that the arguments may name.
    pub fn load(permit: Permit, arguments: &[Argument], objects: &[Handle]) -> Result<Arguments> {
        arguments
            .iter()
            .map(|it| Loaded::new(permit, it, objects))
            .collect::<Result<_>>()
            .map(Arguments)
    }

    pub fn operands(&self) -> Result<SmallVec<[Operand<'_>; 2]>> {
        self.0.iter().map(Loaded::operand).collect()
    }

    /// The object or the buffer that was made for an argument.
    pub fn handle(&self, index: usize) -> Option<&Handle> {
        if let Some(Loaded::Handle(handle)) = self.0.get(index) { Some(handle) } else { None }
    }
}
