//! [`Klass`] and its members, as users see them.

mod create;
mod dispatch;
mod field;
mod members;

pub use field::Field;
pub use members::Member;

use crate::error::error;
use crate::model::blob::Category;
use crate::model::{Base, Class, Source, Special, TypeKind};
use crate::{Live, Method, Result, Type};
use std::fmt;

/// A class, a struct or a union: the library's own, or one of the standard library's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Klass(Type);

#[cold]
fn no_class(ty: Type) -> crate::Error {
    let is_listed = ty.description().listed.is_some_and(|(_, it)| it.category == Category::Class);
    // A record that cannot be decoded leaves its reason in the lifecycle.
    if let (TypeKind::Opaque, Special::Unavailable(reason), true) =
        (ty.kind(), &ty.def().lifecycle.destroy, is_listed)
    {
        return error!(Module, "`{ty}`: {reason}");
    }
    match ty.kind() {
        TypeKind::Incomplete => {
            error!(Mismatch, "`{ty}` is only declared: give metagen the header that defines it")
        }
        _ => error!(Mismatch, "`{ty}` is no class"),
    }
}

impl Klass {
    #[inline]
    pub fn of(ty: Type) -> Result<Klass> {
        if ty.is_class() { Ok(Klass(ty)) } else { Err(no_class(ty)) }
    }

    /// For a type that a module lists as a class, which need not be decoded to know it.
    pub(crate) fn listed(ty: Type) -> Klass {
        Klass(ty)
    }

    pub fn ty(self) -> Type {
        self.0
    }

    /// Fully qualified.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn size(self) -> usize {
        self.0.size()
    }

    pub fn align(self) -> usize {
        self.0.align()
    }

    /// All that the module says of it. A standard class has [`Type::standard`] instead.
    pub fn def(self) -> Option<&'static Class<Live>> {
        self.0.class()
    }

    /// Where it is declared, and its doc comment.
    pub fn source(self) -> Option<&'static Source> {
        self.def().map(|class| &class.source)
    }

    pub fn is_abstract(self) -> bool {
        self.def().is_some_and(|class| class.is_abstract)
    }

    /// Whether it is `base` or derives from it.
    pub fn is_a(self, base: Klass) -> bool {
        self.0.is_a(base.0)
    }

    /// Its direct bases, each with its access and whether it is virtual.
    pub fn bases(self) -> impl ExactSizeIterator<Item = (Klass, &'static Base<Live>)> {
        self.def().map_or(&[][..], |class| &class.bases).iter().map(|base| (Klass(base.ty), base))
    }

    /// The fields that it declares, in order, with the members of its anonymous unions.
    pub fn fields(self) -> impl Iterator<Item = Field> {
        self.0.members().declared_fields().iter().copied().filter(|field| !field.is_static())
    }

    /// The static data members that it declares.
    pub fn statics(self) -> impl Iterator<Item = Field> {
        self.0.members().declared_fields().iter().copied().filter(|field| field.is_static())
    }

    /// One for each overload that it declares.
    pub fn methods(self) -> &'static [Method] {
        self.0.members().declared_methods()
    }

    /// Its constructors, as one overload set.
    #[inline]
    pub fn constructors(self) -> Method {
        self.0.members().constructors()
    }

    /// The name of each member, inherited ones too, sorted.
    pub fn member_names(self) -> Vec<&'static str> {
        self.0.members().names()
    }

    /// What `name` means in this class, if anything. `Base::name` looks in that base alone.
    #[inline]
    pub fn find_member(self, name: &str) -> Result<Option<Member>> {
        self.0.members().find(name)
    }

    /// The overload set of this name, which may be inherited. `Base::name` gives that base's own
    /// implementations, which do not dispatch on the object.
    #[inline]
    pub fn method(self, name: &str) -> Result<Method> {
        match self.find_member(name)? {
            Some(Member::Method(method)) => Ok(method),
            Some(Member::Field(_)) => {
                Err(error!(Mismatch, "`{self}::{name}` is a field, not a method"))
            }
            None => Err(self.0.members().unknown("method", name)),
        }
    }

    /// The field or static data member of this name, private or not, which may be inherited.
    /// `Base::name` reaches a shadowed one.
    #[inline]
    pub fn field(self, name: &str) -> Result<Field> {
        match self.find_member(name)? {
            Some(Member::Field(field)) => Ok(field),
            Some(Member::Method(_)) => {
                Err(error!(Mismatch, "`{self}::{name}` is a method, not a field"))
            }
            None => Err(self.0.members().unknown("field", name)),
        }
    }
}

impl fmt::Display for Klass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Klass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
