//! What a name stands for, as plain data, for a client that has no module.

use crate::error::error;
use crate::operation::{deferred, is_instance, symbol};
use crate::value::Value;
use metart::managed::parameters::fitting;
use metart::managed::{Operator, conversions, is_plain_value};
use metart::model::templates::DeferredKind;
use metart::model::{Access, Repr, python, unqualified};
use metart::{Arg, Klass, Member, Method, Number, Result, Symbol, Type, suggest};
use std::collections::BTreeSet;

fn text<O>(text: impl AsRef<str>) -> Value<O> {
    Value::Text(text.as_ref().into())
}

fn texts<O>(all: impl IntoIterator<Item = impl AsRef<str>>) -> Value<O> {
    Value::List(all.into_iter().map(text).collect())
}

fn map<O>(entries: impl IntoIterator<Item = (impl AsRef<str>, Value<O>)>) -> Value<O> {
    Value::Map(
        entries.into_iter().map(|(key, value)| Value::Tuple(vec![text(key), value])).collect(),
    )
}

/// The names that lie directly in a namespace or a class.
fn names_in(scope: &str) -> BTreeSet<&'static str> {
    let all = metart::modules().into_iter().flat_map(|module| module.names_in(scope));
    all.map(|name| unqualified(name)).filter(|name| python::is_identifier(name)).collect()
}

/// A map whose `kind` is `namespace`, `class`, `enum`, `number`, `function`, `template` or `value`.
pub fn describe<O>(name: &str, is_type: bool) -> Result<Value<O>> {
    let symbol = match is_type {
        true => Some(Symbol::Type(metart::get_type(name)?)),
        false if name.is_empty() => None,
        false if deferred(name).is_some_and(|it| it.1 == DeferredKind::Template) => {
            return Ok(map([("kind", text("template"))]));
        }
        false => symbol(name)?,
    };
    let is_namespace = || {
        name.is_empty()
            || !names_in(name).is_empty()
            || name == "std" && metart::templates::is_active()
    };
    let (kind, mut facts) = match symbol {
        Some(Symbol::Type(ty)) => {
            _ = ty.module().map(|it| it.instantiate(ty.name()));
            of_type(ty)?
        }
        Some(Symbol::Function(function)) => ("function", vec![("doc", doc(function))]),
        Some(Symbol::Variable(_) | Symbol::Enumerator(_)) => ("value", Vec::new()),
        None if is_namespace() => ("namespace", vec![("names", texts(names_in(name)))]),
        None => {
            let scope = metart::enclosing(name);
            let class = metart::find_type(scope).ok().flatten().and_then(|it| Klass::of(it).ok());
            let members = class.map_or_else(Vec::new, Klass::member_names);
            let hint = suggest::hint(unqualified(name), names_in(scope).into_iter().chain(members));
            return Err(error!(NotFound, "the server has no `{name}`{hint}"));
        }
    };
    facts.push(("kind", text(kind)));
    Ok(map(facts))
}

fn doc<O>(method: Method) -> Value<O> {
    let lines = method.functions().flat_map(|it| {
        let notes = it.source.doc.lines().map(|line| format!("    {line}"));
        std::iter::once(it.signature.clone()).chain(notes)
    });
    text(Vec::from_iter(lines).join("\n"))
}

type Facts<O> = Vec<(&'static str, Value<O>)>;

fn of_type<O>(ty: Type) -> Result<(&'static str, Facts<O>)> {
    let (kind, mut facts) = match (ty.enumeration(), ty.scalar()) {
        (Some(def), _) => {
            let members = def.enumerators.iter().map(|it| (&it.name, Value::Integer(it.value)));
            let member = Arg::number_as(ty, Number::Integer(0))?;
            let has = |symbol: &&str| {
                let others = [&[member][..], &[member, member], &[member, Arg::integer(0)]];
                others.iter().any(|it| Operator::find(&format!("operator{symbol}"), it).is_some())
            };
            let operators = texts("+ - * / % & | ^ ~ << >>".split(' ').filter(has));
            (
                "enum",
                vec![
                    ("members", map(members)),
                    ("operators", operators),
                    ("doc", text(&def.source.doc)),
                ],
            )
        }
        (_, Some(scalar)) => {
            ("number", vec![("is_real", Value::Bool(scalar.repr() == Repr::Float))])
        }
        _ => ("class", of_class(Klass::of(ty)?)),
    };
    facts.push(("name", text(ty.name())));
    facts.push(("module", text(ty.module().map_or("metart", |it| it.name()))));
    Ok((kind, facts))
}

fn of_class<O>(class: Klass) -> Facts<O> {
    let (mut methods, mut functions, mut fields, mut statics) = (vec![], vec![], vec![], vec![]);
    for name in class.member_names() {
        match class.find_member(name) {
            Ok(Some(Member::Method(method)))
                if method.functions().all(|it| it.access != Access::Public) => {}
            Ok(Some(Member::Method(method))) if method.functions().any(|it| it.needs_object()) => {
                methods.push((name, doc(method)));
            }
            Ok(Some(Member::Method(method))) => functions.push((name, doc(method))),
            Ok(Some(Member::Field(field))) if field.is_static() => statics.push(name),
            // An ambiguous name gives its error when it is read.
            _ => fields.push(name),
        }
    }
    let generic = class
        .member_names()
        .into_iter()
        .filter(|it| class.method(it).is_ok_and(Method::is_generic));
    let (ty, protocols) = (class.ty(), class.ty().protocols());
    let has = |name| {
        class.method(name).is_ok_and(|it| it.is_callable() && fitting(it, 0).next().is_some())
    };
    let mut specials =
        Vec::from_iter(python::protocol_methods(protocols).filter(|&it| it != "__bool__"));
    let has_truth = protocols.truth.is_some() || has("operator bool") || has("operator!");
    specials.extend(has_truth.then_some("__bool__"));
    // The loops and the `operator<<` of an instance are compiled when they are first used.
    let may_loop = ty.is_deferred()
        && ty.array_class().is_none()
        && ["begin", "end"].iter().all(|it| class.method(it).is_ok());
    specials.extend(may_loop.then_some("__iter__"));
    specials.extend(is_instance(ty).then_some("__str__"));
    specials.extend(ty.adapted_character().map(|_| "__str__"));
    specials.extend(ty.array_class().map(|_| "__array__"));
    let converted = ["__int__", "__float__", "__str__"].into_iter();
    let converted = converted.map(|it| (it, conversions(class, it))).filter(|it| !it.1.is_empty());
    let converted =
        converted.map(|(special, all)| (special, texts(all.into_iter().map(Method::name))));
    let public = class.bases().filter(|it| it.1.access == Access::Public && it.0.def().is_some());
    vec![
        ("doc", text(class.source().map_or("", |it| &it.doc))),
        ("bases", texts(public.map(|it| it.0.name()))),
        ("ancestors", texts(ty.subobjects().iter().map(|it| it.ty.name()))),
        ("methods", map(methods)),
        ("functions", map(functions)),
        ("generic", texts(generic)),
        ("fields", texts(fields)),
        ("statics", texts(statics)),
        ("nested", texts(names_in(class.name()))),
        ("specials", texts(specials)),
        ("conversions", map(converted)),
        ("is_derived_container", Value::Bool(protocols.is_derived_container)),
        ("is_sequence", Value::Bool(protocols.is_sequence)),
        ("is_value", Value::Bool(is_plain_value(ty))),
        ("is_exception", Value::Bool(class.def().is_some_and(|it| it.is_exception))),
    ]
}
