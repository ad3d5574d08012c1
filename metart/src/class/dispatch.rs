//! Finds a member by its name, starting from a value rather than a class.

use crate::{Arg, Error, Field, Klass, Member, Method, Permit, Result};

impl<'a> Arg<'a> {
    /// The member in this object's own type or, failing that, in its dynamic class.
    pub(crate) fn own_member(self, name: &str) -> Result<Option<(Arg<'a>, Member)>> {
        let find = |object: Arg<'a>| match object.shape().is_place() && object.ty().is_class() {
            true => Ok(object.ty().members().find(name)?.map(|member| (object, member))),
            false => Ok(None),
        };
        match find(self) {
            Ok(None) => find(self.most_derived()),
            Err(error) if error.kind() == crate::ErrorKind::NotFound => find(self.most_derived()),
            found => found,
        }
    }

    #[cold]
    fn unknown_member(self, what: &str, name: &str) -> Error {
        let class = Klass::of(self.most_derived().ty());
        class.map_or_else(|cause| cause, |class| class.ty().members().unknown(what, name))
    }

    /// The member of this name, and the object that has it: this one, or what it points to.
    pub fn find_member(self, permit: Permit, name: &str) -> Result<Option<(Arg<'a>, Member)>> {
        match self.own_member(name)? {
            None if self.shape().pointed().is_some() => self.object(permit)?.own_member(name),
            found => Ok(found),
        }
    }

    /// Like [`Arg::find_member`], but an unknown name is an error.
    #[inline]
    pub fn member(self, permit: Permit, name: &str) -> Result<(Arg<'a>, Member)> {
        if let Some(member) = self.listed_member(name) {
            return Ok((self, member));
        }
        let unknown = || Err(self.object(permit)?.unknown_member("member", name));
        self.find_member(permit, name)?.map_or_else(unknown, Ok)
    }

    /// Like [`Arg::member`], for a method.
    pub(crate) fn method_named(self, permit: Permit, name: &str) -> Result<(Arg<'a>, Method)> {
        if self.form() == crate::Form::Pointer
            && let Ok(object) = self.object(permit)
            && let Some(method) = object.own_method(name)
        {
            return Ok((object, method));
        }
        match self.find_member(permit, name)? {
            Some((object, Member::Method(method))) => Ok((object, method)),
            Some((object, Member::Field(_))) => Ok((object, Klass::of(object.ty())?.method(name)?)),
            None => Err(self.object(permit)?.unknown_member("method", name)),
        }
    }

    /// The field of this name in this object itself.
    #[inline]
    pub fn field_named(self, name: &str) -> Result<Field> {
        match self.listed_member(name) {
            Some(Member::Field(field)) => Ok(field),
            _ => self.search_field(name),
        }
    }

    fn search_field(self, name: &str) -> Result<Field> {
        match self.own_member(name)? {
            Some((_, Member::Field(field))) => Ok(field),
            Some((object, Member::Method(_))) => Klass::of(object.ty())?.field(name),
            None => Err(self.unknown_member("field", name)),
        }
    }

    /// The method of this name in the object's static type, with no further search.
    #[inline(always)]
    pub fn own_method(&self, name: &str) -> Option<Method> {
        let Member::Method(method) = self.listed_member(name)? else { return None };
        Some(method)
    }

    #[inline(always)]
    fn listed_member(&self, name: &str) -> Option<Member> {
        if self.shape().is_place() { self.ty().members().get(name) } else { None }
    }
}
