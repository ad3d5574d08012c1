//! The callables: methods, free functions, `__init__` and operators.

use crate::arguments::Out;
use crate::cpython::{self, AnyResult, Arguments, Callable, UnderGil};
use crate::errors::{OrRaise, raised, type_name};
use crate::invoke::{self, Manner};
use crate::operators::{self, Operator, Overload};
use crate::templates::{self, BoundTemplate, Instances};
use crate::{overrides, replica_calls, replicated, results};
use metart::model::python as names;
use metart::model::{Constant, Param, unqualified};
use metart::{Form, Klass, Live, Method, Type};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

pub enum Target {
    /// Its first argument is the object, unless a static overload is meant.
    Method(Method),
    Free(Method),
    Initialiser(Klass),
    Operator(UnderGil<Operator>),
}

// No doc comment, which would hide the `__doc__` of each function.
#[pyclass(frozen, extends = Callable, immutable_type, module = "metart._native")]
pub struct Function {
    target: Target,
    releases_gil: bool,
    /// A reference to a number or a text is to come back as an `Out`.
    is_by_reference: bool,
    instances: PyOnceLock<Instances>,
}

impl Function {
    #[expect(clippy::new_ret_no_self, reason = "it exists only as a Python object")]
    pub fn new(py: Python<'_>, target: Target) -> AnyResult<'_> {
        Function::plain(target).into_object(py)
    }

    fn plain(target: Target) -> Function {
        Function {
            target,
            releases_gil: false,
            is_by_reference: false,
            instances: PyOnceLock::new(),
        }
    }

    fn into_object(self, py: Python<'_>) -> AnyResult<'_> {
        let object = PyClassInitializer::from(Callable::new(py)).add_subclass(self);
        Ok(Bound::new(py, object)?.into_any())
    }

    /// A method or, if no overload needs an object, a free function.
    pub fn of(py: Python<'_>, method: Method) -> AnyResult<'_> {
        let is_method = method.functions().any(|it| it.needs_object());
        Function::new(py, if is_method { Target::Method(method) } else { Target::Free(method) })
    }

    pub fn overloads(&self, py: Python) -> Vec<Overload> {
        match &self.target {
            Target::Method(method) | Target::Free(method) => method.functions().collect(),
            Target::Initialiser(class) => class.constructors().functions().collect(),
            Target::Operator(operator) => operator.get(py).overloads.clone(),
        }
    }

    fn cpp_name(&self, py: Python) -> String {
        match &self.target {
            Target::Method(method) | Target::Free(method) => method.qualified_name(),
            Target::Initialiser(class) => format!("{class}::__init__"),
            Target::Operator(operator) => operator.get(py).method.operator.clone(),
        }
    }
}

/// The free or static C++ function that a value is.
pub fn free_function(value: &Bound<PyAny>) -> Option<Method> {
    let Target::Free(method) = value.cast::<Function>().ok()?.get().target else { return None };
    Some(method)
}

/// Makes a call of a [`Function`] that its cache does not cover.
pub fn call<'py>(callee: &Bound<'py, PyAny>, arguments: Arguments<'_, 'py>) -> AnyResult<'py> {
    let (py, callee) = (callee.py(), callee.cast::<Function>()?);
    let (function, cache) = (callee.get(), callee.as_super().get().cache.get(py));
    if arguments.values.iter().any(|it| replicated::reference_in(it).is_some()) {
        match &function.target {
            &Target::Method(method) => return replica_calls::method(py, method, arguments),
            &Target::Free(function) => return replica_calls::call(py, function, None, arguments),
            Target::Operator(it) => return replica_calls::operator(it.get(py), arguments.values),
            Target::Initialiser(_) => {}
        }
    }
    let (method, this, arguments) = match (&function.target, arguments.split_first()) {
        (&Target::Method(method), Some((this, rest))) if cpython::handle_in(this).is_some() => {
            (method, Some(this), rest)
        }
        (&(Target::Method(method) | Target::Free(method)), _) => (method, None, arguments),
        (Target::Operator(operator), _) => {
            return operator.get(py).apply(arguments.values, cache);
        }
        (Target::Initialiser(class), Some((this, rest))) => {
            return overrides::initialise(this, *class, rest).map(|()| py.None().into_bound(py));
        }
        (Target::Initialiser(_), None) => {
            return Err(raised!(Mismatch, "`__init__` needs an object"));
        }
    };
    let manner = match function {
        Function { releases_gil: true, .. } => Manner::WithoutGil,
        Function { is_by_reference: true, .. } => Manner::Plain,
        _ => Manner::Caching(cache),
    };
    let result = invoke::call(method, this, arguments, manner)?;
    if !function.is_by_reference {
        return results::to_python(py, result);
    }
    if result.shape().form != Form::Lvalue || result.is_owner() {
        return Err(raised!(Mismatch, "`{}` gives no reference", function.cpp_name(py)));
    }
    Out::of(py, result)
}

/// Adds the special method of each operator that takes the class or the enum.
pub fn add_operators(ty: Type, members: &Bound<PyDict>) -> PyResult<()> {
    operators::of(ty).try_for_each(|operator| {
        let (py, name) = (members.py(), operator.method.name.clone());
        // Python would take the hash away for an `==` that only some template might supply.
        if name == "__eq__"
            && operator.overloads.iter().all(|it| it.is_template && !it.needs_object())
        {
            members.set_item("__hash__", cpython::object_type(py).getattr("__hash__")?)?;
        }
        members.set_item(name, Function::new(py, Target::Operator(UnderGil::new(py, operator)))?)
    })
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
    ) -> AnyResult<'py> {
        match object {
            Some(object) => {
                let is_generic = matches!(this.get().target, Target::Method(it) if it.is_generic());
                let bound = cpython::bind(this.as_any(), &object)?;
                if is_generic { BoundTemplate::object(bound) } else { Ok(bound) }
            }
            None => Ok(this.into_any()),
        }
    }

    /// The templates among its overloads, with explicit arguments.
    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
        let py = key.py();
        let (Target::Method(method) | Target::Free(method)) = self.target else {
            return Err(raised!(Mismatch, "`{}` takes no template arguments", self.cpp_name(py)));
        };
        self.instances.get_or_init(py, || Instances::new(py)).get(key, || {
            let name = templates::with_arguments(method.name(), key)?;
            // `instantiate` may have named it.
            let listed = match method.scope() {
                Some(class) => Klass::of(class).and_then(|it| it.method(&name)),
                None => metart::get_function(&name),
            };
            Function::of(py, listed.or_else(|_| method.instantiate(&name)).or_raise()?)
        })
    }

    /// Each signature, with its doc comment.
    #[getter]
    fn __doc__(&self, py: Python) -> String {
        let describe = |function: Overload| {
            let is_later = function.is_template && metart::templates::is_active();
            let refusal =
                function.call.as_ref().err().filter(|_| !function.is_implicit && !is_later);
            let refusal = refusal.map(|reason| format!("Cannot be called, because {reason}."));
            let notes = function.source.doc.lines().chain(refusal.as_deref());
            notes.fold(function.signature.clone(), |text, line| format!("{text}\n    {line}"))
        };
        self.overloads(py).into_iter().map(describe).collect::<Vec<_>>().join("\n")
    }

    #[getter]
    fn __name__(&self, py: Python) -> String {
        names::attribute(unqualified(&self.cpp_name(py))).into_owned()
    }

    #[getter]
    fn __qualname__(&self, py: Python) -> String {
        names::dotted(&self.cpp_name(py))
    }

    /// What `inspect.signature` shows, where all overloads have the same parameter names.
    #[getter]
    fn __text_signature__(&self, py: Python) -> Option<String> {
        let this = (!matches!(self.target, Target::Free(_))).then(|| "self, /".to_owned());
        let of = |function: Overload| {
            let is_named =
                function.params.iter().all(|it| !["", "self"].contains(&it.name.as_str()));
            let listed: Vec<_> =
                this.iter().cloned().chain(function.params.iter().map(parameter)).collect();
            (is_named && !function.is_template).then(|| format!("({})", listed.join(", ")))
        };
        let mut signatures = self.overloads(py).into_iter().map(of);
        let first = signatures.next().filter(|_| !matches!(self.target, Target::Operator(_)))?;
        first.clone().filter(|_| signatures.all(|other| other == first))
    }

    fn __repr__(&self, py: Python) -> String {
        format!("<C++ function {}>", self.cpp_name(py))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> AnyResult<'py> {
        py.import("metart._pickling")?.call_method1("reduce_named", (self.cpp_name(py),))
    }
}

/// The same C++ function or method, which lets other threads run while it does.
#[pyfunction]
fn without_gil<'py>(function: &Bound<'py, PyAny>) -> AnyResult<'py> {
    variant(function, |it| Function { releases_gil: true, ..it })
}

/// The same C++ function or method, whose `T&` comes back as an `Out` that can be assigned to.
#[pyfunction]
fn by_reference<'py>(function: &Bound<'py, PyAny>) -> AnyResult<'py> {
    variant(function, |it| Function { is_by_reference: true, ..it })
}

fn variant<'py>(function: &Bound<'py, PyAny>, change: fn(Function) -> Function) -> AnyResult<'py> {
    if let Some(unbound) = function.getattr_opt("__func__")? {
        return cpython::bind(&variant(&unbound, change)?, &function.getattr("__self__")?);
    }
    let target = match function.cast::<Function>().map(|it| &it.get().target) {
        Ok(&Target::Method(method)) => Target::Method(method),
        Ok(&Target::Free(method)) => Target::Free(method),
        _ => {
            let found = type_name(function);
            return Err(raised!(Mismatch, "a C++ function or method is needed, not a `{found}`"));
        }
    };
    change(Function::plain(target)).into_object(function.py())
}

/// A `void*` that stands for any object, and that a callback gets back as that object.
#[pyfunction]
fn user_data<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    cpython::wrap_as(
        &results::View::Pointer.class(object.py())?,
        crate::callables::user_data(object),
    )
}

/// The function that a function pointer leads to.
#[pyfunction]
fn pointed_function<'py>(pointer: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let arg = crate::object::arg_of(pointer)?;
    let unknown =
        || raised!(Unavailable, "no module describes the parameters of a `{}`", arg.shape());
    Function::of(pointer.py(), arg.pointed_function().ok_or_else(unknown)?.or_raise()?)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    cpython::enable_calls::<Function>(module.py())?;
    add_functions!(module: without_gil, by_reference, user_data, pointed_function)
}
