//! The constructors of a class, and why it may have none.

use super::members::{functions_of, overrides};
use crate::call::explain::some_of;
use crate::call::{Candidate, Native};
use crate::error::error;
use crate::model::{Access, ClassKey, DefaultArgument, Param, unqualified};
use crate::value::Room;
use crate::{
    Arg, Error, Field, Form, Klass, Method, Permit, Result, Subobject, Type, Value, container,
};

/// The fields that a braced list initialises, if the class is an aggregate with no base.
fn aggregate_fields(ty: Type) -> Option<Vec<Field>> {
    let class = ty.class()?;
    let is_open = |it: &crate::model::Field<crate::Live>| {
        it.access == Access::Public
            && !it.name.is_empty()
            && !it.ty.is_const
            && it.ty.ty.referent().is_none()
    };
    let is_aggregate = class.bases.is_empty()
        && !class.is_polymorphic
        && !class.fields.is_empty()
        && class.fields.iter().all(is_open)
        && class.constructors.iter().all(|it| it.is_implicit);
    let count = if class.key == ClassKey::Union { 1 } else { usize::MAX };
    is_aggregate.then(|| Klass::listed(ty).fields().take(count).collect())
}

fn initialise<'s>(permit: Permit, room: Room<'s>, args: &[Arg]) -> Result<Value<'s>> {
    let (fields, made) = (Klass::listed(room.ty()).fields(), room.empty(permit)?);
    let mut given = fields.zip(args).filter(|(_, arg)| arg.form() != Form::Void);
    given.try_for_each(|(field, arg)| field.write(permit, made.as_arg(), *arg))?;
    Ok(made)
}

pub(super) fn constructors(ty: Type) -> Method {
    let declared = ty.class().map_or(&[][..], |class| &class.constructors);
    let name = unqualified(ty.name());
    if ty.class().is_some_and(|class| class.layout_only.is_some()) {
        return Method::new(name, Some(ty), false, Vec::new());
    }
    let mut candidates: Vec<_> = declared.iter().map(|it| Candidate::new(it, None)).collect();
    if candidates.is_empty() {
        candidates = container::constructors(ty);
    }
    if let Some(fields) = aggregate_fields(ty) {
        let param = |field: &Field| Param {
            default: Some(DefaultArgument { text: "{}".to_owned(), constant: None }),
            ..container::param(&(field.name(), field.ty()))
        };
        candidates.push(container::synthesize(
            ty,
            name,
            fields.iter().map(param).collect(),
            None,
            false,
            Native::Constructor(initialise),
        ));
    }
    Method::new(name, Some(ty), false, candidates)
}

impl Klass {
    /// The pure virtual methods that nothing in it overrides.
    pub fn pure_methods(self) -> Vec<&'static str> {
        let parts = self.ty().subobjects();
        let pure = |part: &'static Subobject| {
            let below =
                move || parts.iter().filter(move |it| it.ty != part.ty && it.contains(part));
            let declared =
                functions_of(part).iter().filter(|it| it.is_pure && it.declared_in.is_none());
            declared.filter(move |pure| {
                !below()
                    .flat_map(functions_of)
                    .any(|it| it.declared_in.is_none() && overrides(it, pure))
            })
        };
        parts.iter().flat_map(pure).map(|it| it.signature.as_str()).collect()
    }

    /// Why an abstract class has no objects.
    #[cold]
    pub(crate) fn abstract_error(self) -> Error {
        let pure = some_of(self.pure_methods().into_iter().map(|it| format!("\n  {it}")), "");
        let pure = if pure.is_empty() { "\n  its destructor" } else { &pure };
        error!(
            Unavailable,
            "`{self}` is abstract: create a class that derives from it and overrides{pure}"
        )
    }
}
