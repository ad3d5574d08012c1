//! The callables: methods, free functions, `__init__` and operators.

use crate::errors::{raised, type_name};
use crate::invoke::{self, Manner};
use crate::operators::Operator;
use crate::raw::{self, Arguments, UnderGil};
use crate::recipe::Recipes;
use crate::{instance, results, scope};
use metagen::emit::pyi::names;
use metart::model::{Constant, Param, unqualified};
use metart::{Klass, Live, Method};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyType;
use std::cell::Cell;

#[derive(Clone)]
pub enum Target {
    /// Its first argument is the object, unless a static overload is meant.
    Method(Method),
    Free(Method),
    Initialiser(Klass),
    Operator(Operator),
}

// No doc comment, which would hide the `__doc__` of each function.
#[pyclass(frozen, immutable_type, module = "metart._native")]
pub struct Function {
    /// CPython calls whatever is here.
    vectorcall: UnderGil<Cell<ffi::vectorcallfunc>>,
    target: UnderGil<Target>,
    recipes: UnderGil<Recipes>,
    releases_gil: bool,
}

impl Function {
    #[expect(clippy::new_ret_no_self, reason = "it exists only as a Python object")]
    pub fn new(py: Python<'_>, target: Target) -> PyResult<Bound<'_, PyAny>> {
        Ok(Bound::new(
            py,
            Function {
                vectorcall: UnderGil(Cell::new(call_lean)),
                target: UnderGil(target),
                recipes: UnderGil(Recipes::default()),
                releases_gil: false,
            },
        )?
        .into_any())
    }

    fn overloads(&self) -> Vec<&'static metart::model::Function<Live>> {
        match &self.target.0 {
            Target::Method(method) | Target::Free(method) => method.functions().collect(),
            Target::Initialiser(class) => class.constructors().functions().collect(),
            Target::Operator(operator) => operator.overloads.clone(),
        }
    }

    fn cpp_name(&self) -> String {
        match &self.target.0 {
            Target::Method(method) | Target::Free(method) => method.qualified_name(),
            Target::Initialiser(class) => format!("{class}::__init__"),
            Target::Operator(operator) => operator.name.to_owned(),
        }
    }

    fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (method, this, arguments) = match (&self.target.0, arguments.split_first()) {
            (&Target::Method(method), Some((this, rest)))
                if instance::handle_in(this).is_some() =>
            {
                (method, Some(this), rest)
            }
            (&(Target::Method(method) | Target::Free(method)), _) => (method, None, arguments),
            (Target::Operator(operator), _) => {
                return operator.apply(py, arguments, &self.recipes.0);
            }
            (Target::Initialiser(class), Some((this, rest))) => {
                instance::initialise(this, || {
                    invoke::call(py, class.constructors(), None, rest, Manner::Plain)
                })?;
                return Ok(py.None().into_bound(py));
            }
            (Target::Initialiser(_), None) => {
                return Err(raised!(Mismatch, "`__init__` needs an object"));
            }
        };
        let manner =
            if self.releases_gil { Manner::WithoutGil } else { Manner::Learning(&self.recipes.0) };
        let result = invoke::call(py, method, this, arguments, manner);
        if !self.recipes.0.begin_lean() {
            self.vectorcall.0.set(call_by_recipe);
        }
        results::to_python(py, result?)
    }
}

/// # Safety
/// CPython has called a `vectorcall` of this object, with the GIL.
#[inline(always)]
unsafe fn function_at<'a>(object: *mut PyObject) -> &'a Function {
    // SAFETY: passed on from the caller.
    unsafe {
        Borrowed::from_ptr(Python::assume_attached(), object).cast_unchecked::<Function>().get()
    }
}

// Three ways to call, the quickest first. Only a `Function` holds them.
raw::vectorcall! {
    call_lean = |function, first, len| function_at(function).recipes.0.run_lean(first, len),
    else call_by_recipe
}
raw::vectorcall! {
    #[inline(never)]
    call_by_recipe = |function, first, len| function_at(function).recipes.0.run(first, len),
    else call_slowly
}
raw::vectorcall! {
    call_slowly = |py, function, arguments| function_at(function).call(py, arguments)
}

fn parameter(param: &Param<Live>) -> String {
    let default = match param.default.as_ref().map(|it| &it.constant) {
        None => String::new(),
        Some(Some(Constant::Null)) => "=None".to_owned(),
        Some(Some(Constant::Integer(value))) if param.ty.name() == "bool" => {
            ["=False", "=True"][usize::from(*value != 0)].to_owned()
        }
        Some(Some(Constant::Integer(value))) => format!("={value}"),
        Some(Some(Constant::Float(value))) if value.is_finite() => format!("={value:?}"),
        Some(_) => "=...".to_owned(),
    };
    format!("{}{default}", names::attribute(&param.name))
}

#[pymethods]
impl Function {
    fn __get__<'py>(
        this: Bound<'py, Self>,
        object: Option<Bound<'py, PyAny>>,
        _class: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        match object {
            Some(object) => bind(this.as_any(), &object),
            None => Ok(this.into_any()),
        }
    }

    /// Each signature, with its doc comment.
    #[getter]
    fn __doc__(&self) -> String {
        let describe = |function: &metart::model::Function<Live>| {
            let refusal = function.call.as_ref().err().filter(|_| !function.is_implicit);
            let refusal = refusal.map(|reason| format!("Cannot be called, because {reason}."));
            let notes = function.source.doc.lines().chain(refusal.as_deref());
            notes.fold(function.signature.clone(), |text, line| format!("{text}\n    {line}"))
        };
        self.overloads().into_iter().map(describe).collect::<Vec<_>>().join("\n")
    }

    #[getter]
    fn __name__(&self) -> String {
        names::attribute(unqualified(&self.cpp_name())).into_owned()
    }

    #[getter]
    fn __qualname__(&self) -> String {
        scope::dotted(&self.cpp_name())
    }

    /// What `inspect.signature` shows, where all overloads have the same parameter names.
    #[getter]
    fn __text_signature__(&self) -> Option<String> {
        let this = (!matches!(self.target.0, Target::Free(_))).then(|| "self, /".to_owned());
        let of = |function: &metart::model::Function<Live>| {
            let is_named =
                function.params.iter().all(|it| !["", "self"].contains(&it.name.as_str()));
            let listed: Vec<_> =
                this.iter().cloned().chain(function.params.iter().map(parameter)).collect();
            is_named.then(|| format!("({})", listed.join(", ")))
        };
        let mut signatures = self.overloads().into_iter().map(of);
        let first = signatures.next().filter(|_| !matches!(self.target.0, Target::Operator(_)))?;
        first.clone().filter(|_| signatures.all(|other| other == first))
    }

    fn __repr__(&self) -> String {
        format!("<C++ function {}>", self.cpp_name())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("metart._pickling")?.call_method1("reduce_named", (self.cpp_name(),))
    }
}

fn bind<'py>(
    function: &Bound<'py, PyAny>,
    object: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    unsafe extern "C" {
        fn PyMethod_New(function: *mut PyObject, object: *mut PyObject) -> *mut PyObject;
    }
    // SAFETY: it takes any two objects.
    unsafe { raw::owned(function.py(), PyMethod_New(function.as_ptr(), object.as_ptr())) }
}

/// The same C++ function or method, which lets other threads run while it does.
#[pyfunction]
fn without_gil<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if let Some(unbound) = function.getattr_opt("__func__")? {
        return bind(&without_gil(&unbound)?, &function.getattr("__self__")?);
    }
    let Ok(Target::Method(_) | Target::Free(_)) =
        function.cast::<Function>().map(|it| &it.get().target.0)
    else {
        return Err(raised!(
            Mismatch,
            "a C++ function or method is needed, not a `{}`",
            type_name(function)
        ));
    };
    let target = UnderGil(function.cast::<Function>()?.get().target.0.clone());
    Ok(Bound::new(
        function.py(),
        Function {
            vectorcall: UnderGil(Cell::new(call_lean)),
            target,
            recipes: UnderGil(Recipes::default()),
            releases_gil: true,
        },
    )?
    .into_any())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let sample = Function::new(module.py(), Target::Operator(Operator::default()))?
        .cast_into::<Function>()?;
    let offset = std::ptr::from_ref(&sample.get().vectorcall).addr() - sample.as_ptr().addr();
    let class: Bound<PyType> = sample.get_type();
    // SAFETY: each `Function` has its `vectorcall` at that offset, and `__get__` only binds an object.
    unsafe {
        let class = class.as_type_ptr();
        (*class).tp_vectorcall_offset = offset as isize;
        (*class).tp_call = Some(ffi::PyVectorcall_Call);
        raw::change_flags(
            class,
            ffi::Py_TPFLAGS_HAVE_VECTORCALL | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR,
            0,
        );
    }
    raw::add_functions!(module: without_gil)
}
