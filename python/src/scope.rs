//! Finds what a name stands for in a namespace or a class.

use crate::cpython::{self, AnyResult, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised};
use crate::function::Function;
use crate::results::{self, View};
use crate::templates::Template;
use crate::{enums, field};
use foldhash::HashMap;
use metart::managed::Handle;
use metart::model::python as names;
use metart::model::templates::DeferredKind;
use metart::model::{Repr, unqualified};
use metart::{Klass, Module, Symbol, Type, suggest};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

fn type_object(py: Python<'_>, ty: Type) -> AnyResult<'_> {
    Ok(match ty.scalar().map(|it| it.repr()) {
        Some(Repr::Bool) => py.get_type::<PyBool>().into_any(),
        Some(Repr::Float) => py.get_type::<PyFloat>().into_any(),
        Some(_) => py.get_type::<PyInt>().into_any(),
        None if ty.enumeration().is_some() => enums::type_for(py, ty)?,
        None if ty.is_class() => (cpython::hooks().class_for)(py, ty)?.bind(py).into_any(),
        None => match Klass::of(ty) {
            // Its record cannot be decoded.
            Err(error) if error.kind() == metart::ErrorKind::Module => {
                return Err(error).or_raise();
            }
            _ => View::Pointer.class(py)?.into_any(),
        },
    })
}

pub fn value_of(py: Python<'_>, symbol: Symbol) -> AnyResult<'_> {
    match symbol {
        Symbol::Type(ty) => type_object(py, ty),
        Symbol::Function(method) => Function::of(py, method),
        Symbol::Variable(field) => field::read(py, field, None),
        Symbol::Enumerator(value) => results::to_python(py, Handle::constant(PERMIT, value)),
    }
}

/// What a qualified name stands for, in any module.
#[pyfunction]
fn find<'py>(py: Python<'py>, name: &str) -> AnyResult<'py> {
    match metart::find(name).or_raise()? {
        Some(symbol) => value_of(py, symbol),
        None => type_object(py, metart::get_type(name).or_raise()?),
    }
}

/// What a qualified name stands for that a lazy module knows, and may not have described.
fn deferred(
    py: Python<'_>,
    module: Module,
    name: String,
    kind: DeferredKind,
) -> PyResult<(Bound<'_, PyAny>, bool)> {
    match kind {
        DeferredKind::Template => Ok((Template::object(py, module, name)?, true)),
        DeferredKind::Plain => with_constness(py, module.instantiate(&name).or_raise()?),
    }
}

/// Its value, and whether that may be cached: a variable may change.
fn with_constness(py: Python<'_>, symbol: Symbol) -> PyResult<(Bound<'_, PyAny>, bool)> {
    let is_constant = !matches!(symbol, Symbol::Variable(field) if !field.is_const());
    Ok((value_of(py, symbol)?, is_constant))
}

/// One namespace of one module.
#[pyclass(frozen, module = "metart._native")]
struct Scope {
    module: Module,
    name: &'static str,
    symbols: UnderGil<RefCell<HashMap<String, Symbol>>>,
}

impl Scope {
    fn new(py: Python, module: Module, name: &'static str) -> Scope {
        Scope { module, name, symbols: UnderGil::new(py, RefCell::default()) }
    }

    /// The name under which the module lists `name`, which may lie in a namespace that this one uses.
    fn qualified(&self, name: &str) -> String {
        let (name, module) = (names::unescaped(name), self.module);
        let own =
            if self.name.is_empty() { name.to_owned() } else { format!("{}::{name}", self.name) };
        let exists = |name: &String| {
            module.scope(name).is_some()
                || module.deferred(name).is_some()
                || module.symbol(name).is_some()
        };
        let others = module.other_names(&own);
        if others.is_empty() || exists(&own) {
            own
        } else {
            others.into_iter().find(exists).unwrap_or(own)
        }
    }

    fn symbol(&self, py: Python, name: &str) -> PyResult<Option<Symbol>> {
        if let Some(&known) = self.symbols.get(py).borrow().get(name) {
            return Ok(Some(known));
        }
        let qualified = self.qualified(name);
        let found = match self.module.symbol(&qualified) {
            None if !names::is_identifier(name) => metart::find(&qualified).or_raise()?,
            found => found,
        };
        self.symbols.get(py).borrow_mut().extend(found.map(|symbol| (name.to_owned(), symbol)));
        Ok(found)
    }

    fn unknown(&self, name: &str) -> PyErr {
        let anywhere =
            || suggest::hint(name, self.module.names().map(|it| it.0)).replace("::", ".");
        // Tools probe each module for names with an underscore, and nobody reads the answer.
        let near = (!name.starts_with('_')).then(|| suggest::hint(name, self.names()));
        let hint = near.map(|it| if it.is_empty() { anywhere() } else { it }).unwrap_or_default();
        raised!(NotFound, "`{}` has no `{name}`{hint}", self.dotted_name())
    }
}

#[pymethods]
impl Scope {
    #[getter]
    fn dotted_name(&self) -> String {
        format!("{}.{}", self.module.name(), names::dotted(self.name))
            .trim_end_matches('.')
            .to_owned()
    }

    #[getter]
    fn path(&self) -> &'static std::ffi::OsStr {
        self.module.path().as_os_str()
    }

    fn names(&self) -> Vec<String> {
        let short = self.module.names_visible_in(self.name).into_iter().map(unqualified);
        let attributes = short.filter(|it| names::is_identifier(it)).map(names::attribute);
        BTreeSet::from_iter(attributes).into_iter().map(String::from).collect()
    }

    /// What a name stands for, and whether that may be cached: a variable may change.
    fn find<'py>(&self, py: Python<'py>, name: &str) -> PyResult<(Bound<'py, PyAny>, bool)> {
        if let Some(symbol) = self.symbol(py, name)? {
            if let Symbol::Type(ty) = symbol {
                _ = self.module.instantiate(ty.name());
            }
            return with_constness(py, symbol);
        }
        let qualified = self.qualified(name);
        if let Some(kind) = self.module.deferred(&qualified) {
            return deferred(py, self.module, qualified, kind);
        }
        let standard = (qualified == "std" && self.module.is_lazy()).then_some("std");
        match self.module.scope(&qualified).or(standard) {
            Some(name) => Ok((Bound::new(py, Scope::new(py, self.module, name))?.into_any(), true)),
            None => Err(self.unknown(name)),
        }
    }

    fn assign(&self, name: &str, value: &Bound<PyAny>) -> PyResult<()> {
        match self.symbol(value.py(), name)? {
            Some(Symbol::Variable(field)) => field::write(field, None, value),
            Some(_) => Err(raised!(Const, "`{}` is no variable", self.qualified(name))),
            None => Err(self.unknown(name)),
        }
    }
}

/// A type or an enumerator inside a class, which is looked up when it is first used.
#[pyclass(frozen, module = "metart._native")]
pub struct Nested {
    name: String,
    /// The module that may have to compile it, and what it stands for.
    deferred: Option<(Module, DeferredKind)>,
    found: PyOnceLock<Py<PyAny>>,
}

impl Nested {
    pub fn new(name: String) -> Nested {
        Nested::deferred(name, None)
    }

    pub fn deferred(name: String, deferred: Option<(Module, DeferredKind)>) -> Nested {
        Nested { name, deferred, found: PyOnceLock::new() }
    }
}

#[pymethods]
impl Nested {
    fn __get__(
        &self,
        py: Python,
        _object: Option<&Bound<PyAny>>,
        _class: Option<&Bound<PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        if let Some(found) = self.found.get(py) {
            return Ok(found.clone_ref(py));
        }
        let (found, is_constant) = match self.deferred {
            Some((module, kind)) => deferred(py, module, self.name.clone(), kind)?,
            None => (find(py, &self.name)?, true),
        };
        _ = is_constant && self.found.set(py, found.clone().unbind()).is_ok();
        Ok(found.unbind())
    }
}

#[pyfunction]
fn load(py: Python, path: PathBuf) -> PyResult<Scope> {
    let module = PERMIT.load(&path).or_raise()?;
    metart::managed::clear_new_blocks(PERMIT);
    Ok(Scope::new(py, module, ""))
}

/// The C++ name of a class or an enum.
#[pyfunction]
fn cpp_name(class: &Bound<PyAny>) -> Option<&'static str> {
    enums::class_or_enum(class).map(Type::name)
}

/// The file of the module that describes a class or an enum.
#[pyfunction]
fn origin(class: &Bound<PyAny>) -> Option<&'static std::ffi::OsStr> {
    Some(enums::class_or_enum(class)?.module()?.path().as_os_str())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Scope>()?;
    add_functions!(module: find, load, cpp_name, origin)
}
