//! Makes the Python type of a C++ class, when it is first needed.

use crate::cpython::{AnyResult, Arguments, CallCache, Class, Field, UnderGil};
use crate::errors::OrRaise;
use crate::function::{self, Function, Target};
use crate::invoke::{self, Manner};
use crate::scope::Nested;
use crate::{arrays, exceptions, protocols, results};
use foldhash::HashMap;
use metart::model::python as names;
use metart::model::{Access, unqualified};
use metart::{Klass, Member, Method, Type};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

fn classes() -> MutexGuard<'static, HashMap<Type, Class>> {
    static CLASSES: LazyLock<Mutex<HashMap<Type, Class>>> = LazyLock::new(Mutex::default);
    CLASSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one Python type for a class.
#[inline]
pub fn type_for(py: Python, ty: Type) -> PyResult<Class> {
    type Recent = Cell<Option<(Type, Class)>>;
    static RECENT: UnderGil<[Recent; 64]> = UnderGil::constant([const { Cell::new(None) }; 64]);
    let slot = &RECENT.get(py)[foldhash::fast::FixedState::default().hash_one(ty) as usize % 64];
    match slot.get() {
        Some((known, class)) if known == ty => Ok(class),
        _ => shared_type(ty).inspect(|&class| slot.set(Some((ty, class)))),
    }
}

fn shared_type(ty: Type) -> PyResult<Class> {
    if let Some(&known) = classes().get(&ty) {
        return Ok(known);
    }
    // PyO3 does not know that a slot of ours holds the GIL, until it is told.
    let made = Python::attach(|py| make(py, Klass::of(ty).or_raise()?))?;
    Ok(*classes().entry(ty).or_insert(made))
}

/// What calling the type of a class gives.
pub fn construct<'py>(
    py: Python<'py>,
    class: Klass,
    cache: &CallCache,
    arguments: Arguments,
) -> AnyResult<'py> {
    let made = invoke::call(class.constructors(), None, arguments, Manner::Caching(cache))?;
    results::constructed(py, made)
}

fn make(py: Python, class: Klass) -> PyResult<Class> {
    let members = members(py, class)?;
    let public = class.bases().filter(|(_, base)| base.access == Access::Public);
    let direct: Vec<_> =
        public.map(|(base, _)| type_for(py, base.ty())).collect::<PyResult<_>>()?;
    let is_implied = |base: &Class| {
        let derives = |it: &Class| it.bind(py).mro().iter().skip(1).any(|it| it.is(base.bind(py)));
        direct.iter().any(derives)
    };
    let mut bases: Vec<_> = direct.iter().copied().filter(|base| !is_implied(base)).collect();
    let is_exception =
        exceptions::is_exception(py, class.ty()) || bases.iter().any(|it| it.is_exception(py));
    let name = unqualified(class.name());
    let create = |bases: &[Class]| {
        if !is_exception {
            let made = Class::create(class, name, bases, &members);
            return made.inspect(|it| protocols::speed_up(py, class, *it));
        }
        let bases =
            exceptions::prepare(class, bases.iter().map(|it| it.bind(py)).collect(), &members)?;
        Class::create_exception(class, name, &bases, &members)
    };
    // Python refuses bases with no consistent order, so some may be dropped. Their members stay.
    loop {
        match create(&bases) {
            Err(_) if bases.len() > 1 => bases.pop(),
            made => return made,
        };
    }
}

/// Inherited members are listed again, so that each name means what it does in C++.
fn members(py: Python<'_>, class: Klass) -> PyResult<Bound<'_, PyDict>> {
    let members = PyDict::new(py);
    members.set_item("__module__", class.ty().module().map_or("metart", |it| it.name()))?;
    members.set_item("__qualname__", names::dotted(class.name()))?;
    members.set_item("__doc__", class.source().map(|it| &it.doc).filter(|doc| !doc.is_empty()))?;
    members.set_item("__init__", Function::new(py, Target::Initialiser(class))?)?;
    if let Some(module) = class.ty().module() {
        let listed =
            module.names_in(class.name()).iter().map(|it| (it.to_string(), module.deferred(it)));
        let later =
            class.def().and_then(|it| it.deferred.as_ref()).into_iter().flat_map(|it| &it.names);
        for (name, kind) in listed.chain(later.map(|it| (format!("{class}::{}", it.0), Some(it.1))))
        {
            let attribute = names::attribute(unqualified(&name)).into_owned();
            members.set_item(attribute, Nested::deferred(name, kind.map(|it| (module, it))))?;
        }
    }
    for name in class.member_names() {
        let is_hidden = |method: Method| {
            !method.is_callable()
                && method.functions().all(|it| it.access != Access::Public && !it.is_virtual)
        };
        let member = match class.find_member(name) {
            Ok(Some(Member::Method(method))) if is_hidden(method) => continue,
            Ok(Some(Member::Method(method))) if !method.functions().any(|it| it.needs_object()) => {
                py.import("builtins")?.call_method1("staticmethod", (Function::of(py, method)?,))?
            }
            Ok(Some(Member::Method(method))) => Function::of(py, method)?,
            Ok(Some(Member::Field(field))) => Bound::new(py, Field(field))?.into_any(),
            // The name is ambiguous, and using it gives the error.
            _ => Bound::new(py, Nested::new(format!("{class}::{name}")))?.into_any(),
        };
        members.set_item(names::attribute(name), member)?;
    }
    for method in metart::callback::undescribed_methods(class) {
        members.set_item(names::attribute(method.name()), Function::of(py, method)?)?;
    }
    function::add_operators(class.ty(), &members)?;
    protocols::install(class, &members)?;
    if class.ty().array_class().is_some() {
        arrays::install(class, &members)?;
    }
    Ok(members)
}
