//! Templates as objects that take their arguments in square brackets.

use crate::cpython::{self, AnyResult, Arguments};
use crate::errors::{OrRaise, raised, type_name};
use crate::invoke::{self, Manner};
use crate::{enums, results};
use metart::model::python as names;
use metart::model::templates::is_template_argument;
use metart::{Method, Module};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyString, PyTuple, PyType};

/// The C++ types for Python's own, and for NumPy's.
const BUILT_IN: &[(&str, &str)] = &[
    ("builtins.int", "int"),
    ("builtins.float", "double"),
    ("builtins.bool", "bool"),
    ("builtins.str", "std::string"),
    ("builtins.complex", "std::complex<double>"),
    ("builtins.list", "std::vector"),
    ("builtins.dict", "std::map"),
    ("builtins.set", "std::set"),
    ("builtins.tuple", "std::tuple"),
    ("numpy.int8", "signed char"),
    ("numpy.uint8", "unsigned char"),
    ("numpy.int16", "short"),
    ("numpy.uint16", "unsigned short"),
    ("numpy.int32", "int"),
    ("numpy.uint32", "unsigned int"),
    ("numpy.int64", "long"),
    ("numpy.uint64", "unsigned long"),
    ("numpy.float32", "float"),
    ("numpy.float64", "double"),
];

fn type_argument(class: &Bound<PyType>) -> PyResult<Option<String>> {
    let cpp = enums::class_or_enum(class).or_else(|| cpython::class_of(class).map(|it| it.ty()));
    let python = format!("{}.{}", class.module()?, class.qualname()?);
    let built_in = || BUILT_IN.iter().find(|it| it.0 == python).map(|it| it.1);
    Ok(cpp.map(|it| it.name()).or_else(built_in).map(str::to_owned))
}

/// One template argument, as C++ spells it.
fn argument(value: &Bound<PyAny>) -> PyResult<String> {
    let spelled = if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str()?.trim();
        if !is_template_argument(text) {
            return Err(raised!(Mismatch, "`{text}` is not one template argument"));
        }
        Some(text.to_owned())
    } else if let Some(remote) = value.getattr_opt("_metart_name_")? {
        Some(remote.extract()?)
    } else if let Some(remote) = value.getattr_opt("_metart_enum_")? {
        Some(value.extract::<i128>().map_or(remote.to_string(), |it| format!("({remote}){it}")))
    } else if let Ok(template) = value.cast::<Template>() {
        Some(template.get().name.clone())
    } else if let Some(member) = enums::argument(value) {
        Some(format!("({}){}", member.ty(), value.extract::<i128>()?))
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Some(truth.is_true().to_string())
    } else if value.is_instance_of::<PyInt>() {
        Some(value.extract::<i128>()?.to_string())
    } else if value.is_none() {
        Some("void".to_owned())
    } else if let Some(origin) = value.getattr_opt("__origin__")? {
        // As in `list[int]`.
        Some(with_arguments(&argument(&origin)?, &value.getattr("__args__")?)?)
    } else {
        value.cast::<PyType>().ok().map(type_argument).transpose()?.flatten()
    };
    spelled.ok_or_else(|| {
        let found = value.cast::<PyType>().map_or_else(|_| type_name(value), |it| it.to_string());
        let wanted = "int, float, bool, str, a C++ class, an integer, or C++ as a text";
        raised!(Mismatch, "a template argument is {wanted}, and not a `{found}`")
    })
}

/// `name<...>`, for what stands in square brackets.
pub fn with_arguments(name: &str, key: &Bound<PyAny>) -> PyResult<String> {
    let values = key.cast::<PyTuple>().map_or(std::slice::from_ref(key), |it| it.as_slice());
    let arguments = values.iter().map(argument).collect::<PyResult<Vec<_>>>()?;
    Ok(format!("{name}<{}>", arguments.join(", ")))
}

/// What square brackets have given for each key, since a loop asks again and again.
pub struct Instances(Py<PyDict>);

impl Instances {
    pub fn new(py: Python) -> Instances {
        Instances(PyDict::new(py).unbind())
    }

    pub fn get<'py>(
        &self,
        key: &Bound<'py, PyAny>,
        make: impl FnOnce() -> AnyResult<'py>,
    ) -> AnyResult<'py> {
        // Python takes `1`, `True` and an enumerator for one key, so values go by their spelling.
        let is_plain = key.is_instance_of::<PyType>() || key.is_instance_of::<PyString>();
        let spelled = (!is_plain).then(|| with_arguments("", key)).transpose()?;
        let spelled = spelled.map(|it| PyTuple::new(key.py(), [it])).transpose()?;
        let (known, key) = (self.0.bind(key.py()), spelled.as_ref().map_or(key, |it| it.as_any()));
        match known.get_item(key)? {
            Some(found) => Ok(found),
            None => make().and_then(|made| known.set_item(key, &made).map(|()| made)),
        }
    }
}

/// A template of a class, an alias or a variable. Its arguments go in square brackets.
#[pyclass(frozen, module = "metart._native")]
pub struct Template {
    module: Module,
    name: String,
    instances: Instances,
}

impl Template {
    pub fn object(py: Python<'_>, module: Module, name: String) -> AnyResult<'_> {
        Ok(Bound::new(py, Template { module, name, instances: Instances::new(py) })?.into_any())
    }
}

#[pymethods]
impl Template {
    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
        self.instances.get(key, || {
            let symbol = self.module.instantiate(&with_arguments(&self.name, key)?).or_raise()?;
            (cpython::hooks().symbol)(key.py(), symbol)
        })
    }

    /// Makes an object, whose template arguments C++ deduces.
    #[pyo3(signature = (*values))]
    fn __call__<'py>(&self, values: &Bound<'py, PyTuple>) -> AnyResult<'py> {
        let (method, arguments) =
            (Method::by_compiler(&self.name), Arguments::positional(values.as_slice()));
        results::constructed(values.py(), invoke::call(method, None, arguments, Manner::Plain)?)
    }

    fn __repr__(&self) -> String {
        format!("<C++ template {}>", self.name)
    }

    #[getter]
    fn __qualname__(&self) -> String {
        names::dotted(&self.name)
    }
}

// A method with templates among its overloads, and its object. Python's own bound methods take no
// square brackets.
// No doc comment, which would hide the `__doc__` of each method.
#[pyclass(frozen, module = "metart._native")]
pub struct BoundTemplate {
    bound: Py<PyAny>,
}

impl BoundTemplate {
    pub fn object<'py>(bound: Bound<'py, PyAny>) -> AnyResult<'py> {
        Ok(Bound::new(bound.py(), BoundTemplate { bound: bound.unbind() })?.into_any())
    }
}

#[pymethods]
impl BoundTemplate {
    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
        let (py, bound) = (key.py(), self.bound.bind(key.py()));
        let function = bound.getattr(pyo3::intern!(py, "__func__"))?.get_item(key)?;
        cpython::bind(&function, &bound.getattr(pyo3::intern!(py, "__self__"))?)
    }

    #[pyo3(signature = (*values, **keywords))]
    fn __call__<'py>(
        &self,
        values: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> AnyResult<'py> {
        self.bound.bind(values.py()).call(values, keywords)
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> AnyResult<'py> {
        self.bound.bind(name.py()).getattr(name)
    }

    #[getter]
    fn __doc__<'py>(&self, py: Python<'py>) -> AnyResult<'py> {
        self.bound.bind(py).getattr("__doc__")
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.bound.bind(py).repr()
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.bound)
    }
}
