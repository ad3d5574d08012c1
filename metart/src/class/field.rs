//! [`Field`]: a data member, a static one, or a global.

use crate::error::error;
use crate::literals::pooled;
use crate::model::{self, Access, CompositeFamily, Constant, Qualified, Repr, Source, Variable};
use crate::number::{BitField, fits, read_bits, write_bits};
use crate::standard::Adapter;
use crate::sync::leak;
use crate::{Arg, Form, FromValue, Live, Number, Result, Subobject, Type, Value};
use std::fmt;

#[derive(Clone, Copy)]
enum Place {
    /// `offset` counts from `part`. A member of a `std::pair` has no `def`.
    Member {
        part: &'static Subobject,
        offset: usize,
        def: Option<&'static model::Field<Live>>,
    },
    Static(&'static Variable<Live>),
}

/// A scalar or an enum at a fixed offset in objects of `owner`, which needs no more than a copy.
#[derive(Clone, Copy)]
pub struct PlainField {
    pub owner: Type,
    pub ty: Type,
    pub offset: usize,
    pub size: usize,
    pub is_const: bool,
}

struct Description {
    name: &'static str,
    scope: Option<Type>,
    ty: Qualified<Live>,
    access: Access,
    place: Place,
    plain: Option<PlainField>,
}

/// A field, private or not. A static member or a global is one that needs no object.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Field(&'static Description);

fn members(
    whole: Type,
    part: &'static Subobject,
    ty: Type,
    start: usize,
    least: Access,
    found: &mut Vec<Field>,
) {
    for def in ty.class().map_or(&[][..], |class| &class.fields) {
        let (offset, access) = (start + def.offset, def.access.max(least));
        if def.name.is_empty() {
            members(whole, part, def.ty.ty, offset, access, found);
            continue;
        }
        let is_plain = def.bits.is_none()
            && def.ty.ty.storage_scalar().is_some_and(|it| it.repr() != Repr::Null);
        let plain = part
            .fixed_offset()
            .filter(|_| is_plain && (part.depth() == 0 || whole.confirm().is_ok()));
        let (ty, is_const) = (def.ty.ty, def.ty.is_const);
        let plain = plain.map(|base| PlainField {
            owner: whole,
            ty,
            offset: base + offset,
            size: ty.size(),
            is_const,
        });
        let place = Place::Member { part, offset, def: Some(def) };
        found.push(Field(leak(Description {
            name: &def.name,
            scope: Some(whole),
            ty: def.ty,
            access,
            place,
            plain,
        })));
    }
}

impl Field {
    /// The data members that `part` of `whole` declares.
    pub(super) fn declared(whole: Type, part: &'static Subobject) -> Vec<Field> {
        let mut found = Vec::new();
        members(whole, part, part.ty, 0, Access::Public, &mut found);
        let statics = part.ty.class().map_or(&[][..], |class| &class.statics);
        found.extend(statics.iter().map(|variable| Field::variable(Some(whole), variable)));
        if let Some(Adapter::Composite(CompositeFamily::Pair, parts)) = part.ty.adapter() {
            found.extend(["first", "second"].into_iter().zip(parts).map(|(name, it)| {
                let place = Place::Member { part, offset: it.offset, def: None };
                Field(leak(Description {
                    name,
                    scope: Some(whole),
                    ty: it.ty,
                    access: Access::Public,
                    place,
                    plain: None,
                }))
            }));
        }
        found
    }

    pub(crate) fn variable(scope: Option<Type>, variable: &'static Variable<Live>) -> Field {
        let (name, ty, access) = (&variable.name, variable.ty, variable.access);
        Field(leak(Description {
            name,
            scope,
            ty,
            access,
            place: Place::Static(variable),
            plain: None,
        }))
    }

    /// That of a global is qualified.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The class that was asked for it. A global has none.
    pub fn scope(self) -> Option<Type> {
        self.0.scope
    }

    pub fn ty(self) -> Type {
        self.0.ty.ty
    }

    pub fn is_const(self) -> bool {
        self.ty().referent().unwrap_or(self.0.ty).is_const
    }

    pub fn access(self) -> Access {
        self.0.access
    }

    pub fn is_static(self) -> bool {
        matches!(self.0.place, Place::Static(_))
    }

    /// In a complete object of the class that was asked.
    pub fn offset(self) -> Option<usize> {
        match self.0.place {
            Place::Member { part, offset, .. } => Some(part.offset + offset),
            Place::Static(_) => None,
        }
    }

    /// All that the module says of a member that is not static.
    pub fn def(self) -> Option<&'static model::Field<Live>> {
        match self.0.place {
            Place::Member { def, .. } => def,
            Place::Static(_) => None,
        }
    }

    /// Where it is declared, and its doc comment.
    pub fn source(self) -> Option<&'static Source> {
        match self.0.place {
            Place::Member { def, .. } => def.map(|def| &def.source),
            Place::Static(variable) => Some(&variable.source),
        }
    }

    #[inline]
    pub fn plain(self) -> Option<&'static PlainField> {
        self.0.plain.as_ref()
    }

    #[inline(always)]
    fn plain_in(self, object: &Arg) -> Option<(&'static PlainField, *mut u8)> {
        let plain = self.plain().filter(|it| it.owner == object.ty() && object.shape.is_place())?;
        Some((plain, object.address().wrapping_add(plain.offset)))
    }

    fn bits(self) -> Option<(BitField, bool)> {
        let is_signed = self.ty().storage_scalar()?.repr() == Repr::Signed;
        Some((self.def()?.bits?.into(), is_signed))
    }

    /// Its storage. That of a bit-field is only the byte where it begins.
    fn locate<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        let Qualified { ty, is_const, .. } = self.0.ty;
        let (part, offset, def) = match self.0.place {
            Place::Member { part, offset, def } => (part, offset, def),
            Place::Static(variable) => {
                // SAFETY: a variable lives as long as its module.
                return Ok(unsafe { Arg::place(ty, variable.locate()?, is_const) });
            }
        };
        let class = self.scope().unwrap_or(part.ty);
        let object = match object.form() {
            Form::Void => Err(error!(Mismatch, "it needs an object")),
            _ if object.ty() == class && object.shape.is_place() => Ok(object),
            _ => object.cast(class),
        };
        let object =
            object.map_err(|cause| cause.context(format_args!("cannot reach `{self}`")))?;
        class.confirm()?;
        let is_const = is_const || (object.is_const() && !def.is_some_and(|def| def.is_mutable));
        // SAFETY: the object is a live `class`, in which the field lies, and a reference is bound.
        Ok(unsafe {
            Arg::place(ty, part.locate(object.address())?.add(offset), is_const).referred()
        })
    }

    /// The field within `object`, which a static one ignores. A reference gives what it refers to.
    pub fn place<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        match self.bits() {
            Some(_) => Err(error!(
                Mismatch,
                "`{self}` is a bit-field, which has no address: read or set its value"
            )),
            None => self.locate(object),
        }
    }

    /// The value of a number, an enum or a pointer. Any other field, in place.
    #[inline(always)]
    pub fn read<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        self.read_plain(&object).map_or_else(|| self.read_any(object), Ok)
    }

    #[inline(always)]
    fn read_plain<'a>(self, object: &Arg<'a>) -> Option<Arg<'a>> {
        let (plain, at) = self.plain_in(object)?;
        // SAFETY: the field lies in the live object.
        Some(Arg::immediate(plain.ty, unsafe { read_bits(at, plain.size) }))
    }

    #[inline(never)]
    fn read_any<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        if let Place::Static(Variable { constant: Some(constant), address: Err(_), .. }) =
            self.0.place
        {
            let number = |number| Arg::immediate_from(self.ty(), number);
            return match constant {
                Constant::Integer(value) => number(Number::Integer(*value)),
                Constant::Float(value) => number(Number::Float(*value)),
                Constant::Text(text) => Ok(Arg::terminated_text(pooled(text.as_bytes()))),
                Constant::Null => Ok(Arg::NULL),
            };
        }
        let place = self.locate(object)?;
        Ok(match self.bits() {
            Some((bits, is_signed)) => {
                // SAFETY: the bits lie in the live object.
                Arg::immediate(self.ty(), unsafe { bits.read(place.address(), is_signed) } as u128)
            }
            None => place.loaded(),
        })
    }

    /// The object that `receiver` is or points to.
    ///
    /// # Safety
    /// A pointer is null or leads to a live object.
    #[inline(always)]
    pub unsafe fn holder(self, receiver: Arg) -> Result<Arg> {
        let is_it = receiver.shape.is_place() && Some(receiver.ty()) == self.scope();
        match is_it || self.is_static() || receiver.shape.pointed().is_none() {
            true => Ok(receiver),
            // SAFETY: passed on from the caller.
            false => unsafe { receiver.object() },
        }
    }

    /// Like [`Field::read`], on the object that `object` is or points to.
    ///
    /// # Safety
    /// That pointer is valid, as are those in the field if they are followed.
    #[inline(always)]
    pub unsafe fn value<'a>(self, object: impl Into<Arg<'a>>) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        self.read(unsafe { self.holder(object.into()) }?).map(Value::borrowed)
    }

    /// Its value as a number, a `String` or the like.
    ///
    /// # Safety
    /// As for [`Field::value`].
    #[inline(always)]
    pub unsafe fn get<'a, T: FromValue>(self, object: impl Into<Arg<'a>>) -> Result<T> {
        #[inline(never)]
        unsafe fn any<T: FromValue>(field: Field, object: Arg) -> Result<T> {
            // SAFETY: passed on from the caller.
            unsafe { field.value(object) }?.get()
        }
        let object = object.into();
        // SAFETY: passed on from the caller.
        unsafe {
            self.read_plain(&object)
                .map_or_else(|| any(self, object.unpacked()), |it| T::from_value(it))
        }
    }

    /// Assigns to it, converting the value as a call would.
    ///
    /// # Safety
    /// As for [`crate::Mut::set`].
    #[inline(always)]
    pub unsafe fn set<'a, 'v>(
        self,
        object: impl Into<Arg<'a>>,
        value: impl Into<Arg<'v>>,
    ) -> Result<()> {
        let (object, value) = (object.into(), value.into());
        let is_copy = |(plain, _): &(&PlainField, _)| {
            value.ty() == plain.ty
                && value.form() == Form::Immediate
                && !plain.is_const
                && !object.is_const()
        };
        // SAFETY: the field lies in the live object, and the caller vouches for the rest.
        unsafe {
            match self.plain_in(&object).filter(is_copy) {
                Some((plain, at)) => write_bits(at, plain.size, value.bits()),
                None => self.write(object.unpacked(), value.unpacked())?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn write(self, object: Arg, value: Arg) -> Result<()> {
        if self.is_const() {
            return Err(error!(Const, "`{self}` is const"));
        }
        // SAFETY: passed on from the caller.
        let place = self.locate(unsafe { self.holder(object) }?)?;
        if place.is_const() {
            return Err(error!(Const, "cannot set `{self}`: the object is const"));
        }
        // SAFETY: the field may be written, and the caller vouches for the rest.
        let written = unsafe {
            match self.bits().zip(self.ty().storage_scalar()) {
                None => place.assign(value),
                Some(((bits, is_signed), scalar)) => {
                    value.assigned_bits(self.ty()).and_then(|converted| {
                        let number = Number::from_bits(scalar, converted);
                        let fitting =
                            number.to_integer().filter(|&it| fits(it, bits.width, is_signed));
                        let fitting = fitting.ok_or_else(|| {
                            error!(Range, "{number} does not fit in {} bits", bits.width)
                        })?;
                        bits.write(place.address(), fitting);
                        Ok(())
                    })
                }
            }
        };
        written.map_err(|cause| cause.context(format_args!("cannot set `{self}`")))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scope().iter().try_for_each(|class| write!(f, "{class}::"))?;
        f.write_str(self.name())
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
