//! The constructors of a class.

use crate::call::{Candidate, Native};
use crate::model::{Access, ClassKey, DefaultArgument, Param, Special, unqualified};
use crate::value::Destination;
use crate::{Arg, Field, Form, Klass, Method, Permit, Result, Type, Value, container};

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

fn initialise<'s>(permit: Permit, destination: Destination<'s>, args: &[Arg]) -> Result<Value<'s>> {
    let (fields, made) = (Klass::listed(destination.ty()).fields(), destination.empty(permit)?);
    let mut given = fields.zip(args).filter(|(_, arg)| arg.form() != Form::Void);
    given.try_for_each(|(field, arg)| field.write(permit, made.as_arg(), *arg))?;
    Ok(made)
}

pub(super) fn constructors(ty: Type) -> Method {
    let declared = ty.class().map_or(&[][..], |class| &class.constructors);
    let name = unqualified(ty.name());
    if let Some(class) = ty.class().filter(|class| class.layout_only.is_some()) {
        // An adapter is enough for an empty object, and for one from whatever converts to it.
        let is_adapted = class.adapter.is_some() || class.array.is_some();
        let supplied = if is_adapted { container::constructors(ty) } else { Vec::new() };
        return Method::new(name, Some(ty), false, supplied);
    }
    let mut candidates: Vec<_> = declared.iter().map(|it| Candidate::new(it, None)).collect();
    // The special members of a deferred instance are compiled, and so is its adapter.
    let has_default = !matches!(ty.def().lifecycle.default_construct, Special::Unavailable(_));
    if candidates.is_empty() || (ty.is_deferred() && has_default) {
        candidates.extend(container::constructors(ty));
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
