//! [`Field`]: a data member, a static one, or a global.

use crate::error::error;
use crate::literals::pooled;
use crate::model::{self, Access, Constant, Qualified, Source, Variable};
use crate::sync::leak;
use crate::value::{DataMember, PlainAccessor, PlainField};
use crate::{Arg, Form, Live, Number, Permit, Result, Subobject, Type};
use std::fmt;

enum FieldStorage {
    Member(DataMember),
    Static(&'static Variable<Live>),
}

struct Description {
    name: &'static str,
    scope: Option<Type>,
    ty: Qualified<Live>,
    access: Access,
    place: FieldStorage,
    plain: Option<PlainAccessor>,
}

/// A field, private or not. A static member or a global is one that needs no object.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Field(&'static Description);

/// Adds a field for each member, or for each member of one that is anonymous.
fn add_members(whole: Type, members: Vec<DataMember>, least: Access, found: &mut Vec<Field>) {
    for (index, member) in members.into_iter().enumerate() {
        let half = if index == 0 { "first" } else { "second" };
        let (name, access) =
            member.def().map_or((half, least), |it| (&it.name, it.access.max(least)));
        if name.is_empty() {
            add_members(whole, member.members().collect(), access, found);
            continue;
        }
        let (place, plain) = (FieldStorage::Member(member), member.plain());
        let (scope, ty) = (Some(whole), member.ty());
        found.push(Field(leak(Description { name, scope, ty, access, place, plain })));
    }
}

impl Field {
    /// The data members that `part` declares.
    pub(super) fn declared(part: &'static Subobject) -> Vec<Field> {
        let (whole, mut found) = (part.whole(), Vec::new());
        add_members(whole, DataMember::declared(part).collect(), Access::Public, &mut found);
        let statics = part.ty.class().map_or(&[][..], |class| &class.statics);
        found.extend(statics.iter().map(|variable| Field::variable(Some(whole), variable)));
        found
    }

    pub(crate) fn variable(scope: Option<Type>, variable: &'static Variable<Live>) -> Field {
        let Variable { ref name, ty, access, .. } = *variable;
        let place = FieldStorage::Static(variable);
        Field(leak(Description { name, scope, ty, access, place, plain: None }))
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

    /// Whether C++ outside its class could name it: no base on the way to it is private either.
    pub fn is_public(self) -> bool {
        self.access() == Access::Public && self.member().is_none_or(DataMember::is_in_public_base)
    }

    pub fn is_static(self) -> bool {
        matches!(self.0.place, FieldStorage::Static(_))
    }

    fn member(self) -> Option<&'static DataMember> {
        match &self.0.place {
            FieldStorage::Member(member) => Some(member),
            FieldStorage::Static(_) => None,
        }
    }

    /// In a complete object of the class that was asked.
    pub fn offset(self) -> Option<usize> {
        self.member().map(DataMember::offset)
    }

    /// All that the module says of a member that is not static.
    pub fn def(self) -> Option<&'static model::Field<Live>> {
        self.member()?.def()
    }

    /// Where it is declared, and its doc comment.
    pub fn source(self) -> Option<&'static Source> {
        match &self.0.place {
            FieldStorage::Member(member) => member.def().map(|def| &def.source),
            FieldStorage::Static(variable) => Some(&variable.source),
        }
    }

    #[inline]
    pub fn plain(self) -> Option<&'static PlainField> {
        self.0.plain.as_ref().map(PlainAccessor::field)
    }

    /// `object` as the class that was asked.
    fn owner(self, object: Arg) -> Result<Arg> {
        let owner = match self.scope() {
            _ if object.form() == Form::Void => Err(error!(Mismatch, "it needs an object")),
            Some(class) if object.ty() != class || !object.shape().is_place() => object.cast(class),
            _ => Ok(object),
        };
        owner.map_err(|cause| cause.context(format_args!("cannot reach `{self}`")))
    }

    /// Its place, or the value of a bit-field.
    fn locate<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        match &self.0.place {
            FieldStorage::Member(member) => member.within(self.owner(object)?).map(Arg::referred),
            FieldStorage::Static(variable) => crate::value::variable_place(variable),
        }
    }

    /// The field within `object`, which a static one ignores. A reference gives what it refers to.
    pub fn place<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        match self.member().is_some_and(DataMember::is_bit_field) {
            true => Err(error!(
                Mismatch,
                "`{self}` is a bit-field, which has no address: read or set its value"
            )),
            false => self.locate(object),
        }
    }

    /// The value of a number, an enum or a pointer. Any other field, in place.
    #[inline(always)]
    pub fn read<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        self.read_plain(&object).map_or_else(|| self.read_any(object), Ok)
    }

    #[inline(always)]
    pub(crate) fn read_plain<'a>(self, object: &Arg<'a>) -> Option<Arg<'a>> {
        self.0.plain.as_ref()?.read(object)
    }

    #[inline(never)]
    fn read_any<'a>(self, object: Arg<'a>) -> Result<Arg<'a>> {
        let FieldStorage::Static(Variable { constant: Some(constant), address: Err(_), .. }) =
            self.0.place
        else {
            return self.locate(object).map(Arg::loaded);
        };
        match constant {
            Constant::Integer(value) => Arg::immediate_from(self.ty(), Number::Integer(*value)),
            Constant::Float(value) => Arg::immediate_from(self.ty(), Number::Float(*value)),
            Constant::Text(text) => Ok(Arg::terminated_text(pooled(text.as_bytes()))),
            Constant::Null => Ok(Arg::NULL),
        }
    }

    /// The object that `receiver` is or points to.
    #[inline(always)]
    pub fn holder(self, permit: Permit, receiver: Arg) -> Result<Arg> {
        let is_it = receiver.shape().is_place() && Some(receiver.ty()) == self.scope();
        match is_it || self.is_static() || receiver.shape().pointed().is_none() {
            true => Ok(receiver),
            false => receiver.object(permit),
        }
    }

    /// Assigns to it in the object that `object` is or points to, converting as a call would.
    #[inline(always)]
    pub fn write(self, permit: Permit, object: Arg, value: Arg) -> Result<()> {
        match self.0.plain.as_ref().and_then(|plain| plain.write(permit, &object, &value)) {
            Some(()) => Ok(()),
            None => self.write_any(permit, object.copy_fields(), value.copy_fields()),
        }
    }

    #[inline(never)]
    fn write_any(self, permit: Permit, object: Arg, value: Arg) -> Result<()> {
        if self.is_const() {
            return Err(error!(Const, "`{self}` is const"));
        }
        let object = self.holder(permit, object)?;
        let (place, bit_field) =
            (self.locate(object)?, self.member().filter(|it| it.is_bit_field()));
        if bit_field.map_or(place.is_const(), |member| member.is_const_in(&object)) {
            return Err(error!(Const, "cannot set `{self}`: the object is const"));
        }
        self.def().inspect(|it| crate::closure::Closure::declare(&value, it.measured));
        let written = match bit_field {
            None => place.assign(permit, value),
            Some(member) => (value.assigned_number(permit, self.ty()))
                .and_then(|number| member.write_bit_field(permit, self.owner(object)?, &number)),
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
