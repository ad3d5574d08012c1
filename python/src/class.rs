//! Makes the Python type of a C++ class, when it is first needed.

use crate::errors::OrRaise;
use crate::field::Field;
use crate::function::{Function, Target};
use crate::instance::{self, OBJECT};
use crate::scope::{self, Nested};
use crate::{metaclass, operators, protocols};
use foldhash::HashMap;
use metagen::emit::pyi::names;
use metart::managed::Handle;
use metart::model::{Access, unqualified};
use metart::{Klass, Member, Method, Type};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

fn classes() -> MutexGuard<'static, HashMap<Type, Py<PyType>>> {
    static CLASSES: LazyLock<Mutex<HashMap<Type, Py<PyType>>>> = LazyLock::new(Mutex::default);
    CLASSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one Python type for a class.
pub fn type_for(py: Python<'_>, ty: Type) -> PyResult<Bound<'_, PyType>> {
    if let Some(known) = classes().get(&ty) {
        return Ok(known.bind(py).clone());
    }
    let made = Python::attach(|py| make(py, Klass::of(ty).or_raise()?).map(Bound::unbind))?;
    Ok(classes().entry(ty).or_insert(made).bind(py).clone())
}

/// An object of the class that `handle` has.
pub fn instance(py: Python<'_>, handle: Handle) -> PyResult<Bound<'_, PyAny>> {
    let class = type_for(py, handle.ty())?;
    // SAFETY: `make` has made the class.
    unsafe { crate::raw::owned(py, instance::allocate(class.as_type_ptr(), handle)) }
}

/// The `__module__` and the `__qualname__` of a type.
pub fn dotted_names(ty: Type) -> (&'static str, String) {
    (ty.module().map_or("metart", |module| module.name()), scope::dotted(ty.name()))
}

fn make(py: Python<'_>, class: Klass) -> PyResult<Bound<'_, PyType>> {
    let members = members(py, class)?;
    let public = class.bases().filter(|(_, base)| base.access == Access::Public);
    let direct: Vec<_> =
        public.map(|(base, _)| type_for(py, base.ty())).collect::<PyResult<_>>()?;
    let is_implied = |base: &Bound<PyType>| {
        direct.iter().any(|it| !it.is(base) && it.is_subclass(base).unwrap_or(false))
    };
    let mut bases: Vec<_> = direct.iter().filter(|base| !is_implied(base)).cloned().collect();
    if bases.is_empty() {
        bases.push(OBJECT.bind(py));
    }
    // Python wants one order of all bases, which C++ does not. The members are there in any case.
    loop {
        match metaclass::create(
            class,
            unqualified(class.name()),
            PyTuple::new(py, &bases)?,
            &members,
        ) {
            Err(_) if bases.len() > 1 => bases.pop(),
            made => return made,
        };
    }
}

/// A method, or for one that needs no object a `staticmethod`.
pub fn callable(py: Python<'_>, method: Method) -> PyResult<Bound<'_, PyAny>> {
    match method.functions().any(|it| it.needs_object()) {
        true => Function::new(py, Target::Method(method)),
        false => py
            .import("builtins")?
            .call_method1("staticmethod", (Function::new(py, Target::Free(method))?,)),
    }
}

/// Inherited members are listed again, so that each name means what it does in C++.
fn members(py: Python<'_>, class: Klass) -> PyResult<Bound<'_, PyDict>> {
    let members = PyDict::new(py);
    let (module, qualified_name) = dotted_names(class.ty());
    members.set_item("__module__", module)?;
    members.set_item("__qualname__", qualified_name)?;
    members.set_item("__doc__", class.source().map(|it| &it.doc).filter(|doc| !doc.is_empty()))?;
    members.set_item("__init__", Function::new(py, Target::Initialiser(class))?)?;
    for name in
        class.ty().module().map_or(&[][..], |module| scope::declared_in(module, class.name()))
    {
        members.set_item(names::attribute(unqualified(name)), Nested::new(name.to_string()))?;
    }
    for name in class.member_names() {
        let is_hidden = |method: Method| {
            !method.is_callable() && method.functions().all(|it| it.access != Access::Public)
        };
        let member = match class.find_member(name) {
            Ok(Some(Member::Method(method))) if is_hidden(method) => continue,
            Ok(Some(Member::Method(method))) => callable(py, method)?,
            Ok(Some(Member::Field(field))) => Bound::new(py, Field(field))?.into_any(),
            // Using it then says why it is ambiguous.
            _ => Bound::new(py, Nested::new(format!("{class}::{name}")))?.into_any(),
        };
        members.set_item(names::attribute(name), member)?;
    }
    operators::install(class, &members)?;
    protocols::install(class, &members)?;
    Ok(members)
}
