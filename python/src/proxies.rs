//! The connection behind the proxies of `metart._remote`, which makes their classes.

use crate::cpython::AnyResult;
use crate::errors::{OrRaise, exception, raised};
use crate::events;
use crate::plain::{self, References};
use metart::Error;
use metart_remote::{
    Address, Kind, Operation, Options, Proxy, Remote, Response, Thrown, Value, wait,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

/// One object on a server, or else the server's modules.
#[pyclass(frozen, module = "metart._native")]
struct Target {
    remote: Remote,
    proxy: Option<Proxy>,
}

/// A `metart._remote.Session`.
struct Session<'a, 'py>(&'a Bound<'py, PyAny>);

impl References<Proxy> for Session<'_, '_> {
    fn to_plain(&self, value: &Bound<PyAny>) -> PyResult<Option<Value<Proxy>>> {
        let (py, class) = (value.py(), value.get_type());
        if let Some(ty) = class.getattr_opt(intern!(py, "_metart_enum_"))? {
            return Ok(Some(Value::Enum { ty: ty.extract()?, value: value.extract()? }));
        } else if !class.hasattr(intern!(py, "_metart_target_"))? {
            return Ok(None);
        }
        let target = value.getattr(intern!(py, "_metart_target_"))?.cast_into::<Target>()?;
        Ok(target.get().proxy.clone().map(Value::Object))
    }

    fn object<'py>(&self, py: Python<'py>, proxy: Proxy) -> AnyResult<'py> {
        let kind = match proxy.kind() {
            Kind::Object => intern!(py, "object"),
            Kind::Sequence => intern!(py, "sequence"),
            Kind::Map => intern!(py, "map"),
            Kind::Set => intern!(py, "set"),
            Kind::Pointer => intern!(py, "pointer"),
        };
        let (ty, remote) = (proxy.type_name().to_owned(), proxy.remote().clone());
        let target = Target { remote, proxy: Some(proxy) };
        self.0.as_unbound().bind(py).call_method1(intern!(py, "wrap"), (target, ty, kind))
    }

    fn enumerator<'py>(&self, py: Python<'py>, ty: &str, value: i128) -> AnyResult<'py> {
        self.0.as_unbound().bind(py).call_method1(intern!(py, "enumerator"), (ty, value))
    }
}

impl<'py> Session<'_, 'py> {
    /// Lets other threads run while the server is waited for.
    fn wait<T: Send>(&self, request: impl FnOnce() -> metart::Result<T> + Send) -> PyResult<T> {
        self.0.py().detach(request).map_err(|error| self.raised(error))
    }

    fn value(
        &self,
        request: impl FnOnce() -> metart::Result<Value<Proxy>> + Send,
    ) -> AnyResult<'py> {
        plain::to_python(self.0.py(), self.wait(request)?, self)
    }

    fn raised(&self, error: Error) -> PyErr {
        let Some(thrown) = error.exception() else { return exception(error) };
        let make = || {
            let value = error.downcast_ref::<Thrown>().map_or(Value::Null, |it| it.0.clone());
            if let Value::Object(proxy) = &value {
                self.0.call_method1("note_thrown", (proxy.type_name(),))?;
            }
            let value = plain::to_python(self.0.py(), value, self)?;
            self.0.call_method1("caught", (&thrown.type_name, &thrown.bases, &thrown.what, value))
        };
        make().map_or_else(|failure| failure, PyErr::from_value)
    }
}

fn timeout(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    let wrong = || raised!(Range, "a timeout is a number of seconds above 0, or `None`");
    let convert =
        |it| Duration::try_from_secs_f64(it).ok().filter(|it| !it.is_zero()).ok_or_else(wrong);
    seconds.filter(|&it| it != f64::INFINITY).map(convert).transpose()
}

/// An operation by the name that `metart._remote` has for it.
fn operation(
    verb: &str,
    name: String,
    arguments: metart_remote::Arguments<Proxy>,
) -> Option<Operation<Proxy>> {
    use Operation::*;
    match verb {
        "call" => return Some(Call { name, arguments }),
        "construct" => return Some(Construct { class: name, arguments }),
        "operator" | "reflected" => {
            return Some(Operator { name, others: arguments, is_reflected: verb != "operator" });
        }
        _ => {}
    }
    let mut values = arguments.values.into_iter();
    let mut next = || values.next();
    Some(match verb {
        "get" => Get { name },
        "set" => Set { name, value: next()? },
        "item" => Item { key: next()? },
        "set_item" => SetItem { key: next()?, value: next()? },
        "insert" => Insert { value: next()?, index: next().and_then(|it| it.get().ok()) },
        "erase" => Erase { key: next()? },
        "take" => Take { key: next()? },
        "clear" => Clear,
        "assign" => Assign { value: next()? },
        "len" => Len,
        "contains" => Contains { key: next()? },
        "elements" => Elements,
        "range" => Range { end: next()? },
        "truth" => Truth,
        "text" => Text,
        "print" => Print,
        "hash" => Hash,
        "array" => Array,
        "dump" => Dump,
        "copy" | "deepcopy" => Copy { is_deep: verb != "copy" },
        "equal" => Equal { other: next()? },
        "cast" => Cast { class: name },
        "load" => Load { value: Value::Stream(next()?.into_bytes().ok()?) },
        _ => return None,
    })
}

impl Target {
    fn proxy(&self) -> PyResult<&Proxy> {
        self.proxy
            .as_ref()
            .ok_or_else(|| raised!(Mismatch, "a remote object is needed, not its server"))
    }
}

#[pymethods]
impl Target {
    #[new]
    fn connect(py: Python, address: OsString, seconds: Option<f64>) -> PyResult<Target> {
        let options = Options {
            timeout: timeout(seconds)?,
            interrupt: Some(Arc::new(wait::check_interrupt)),
        };
        let remote = py.detach(|| Remote::connect(Address::parse(address)?, options)).or_raise()?;
        Ok(Target { remote, proxy: None })
    }

    #[pyo3(signature = (session, verb, name, values, keywords = None))]
    fn apply<'py>(
        &self,
        session: &Bound<'py, PyAny>,
        verb: &str,
        name: String,
        values: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> AnyResult<'py> {
        let (py, session) = (session.py(), Session(session));
        let operation = operation(verb, name, plain::arguments(values, keywords, &session)?);
        let operation =
            operation.ok_or_else(|| raised!(Mismatch, "`{verb}` takes other values"))?;
        let Response { value, written } = session.wait(|| match &self.proxy {
            Some(proxy) => proxy.apply(operation),
            None => self.remote.apply(operation),
        })?;
        for (at, written) in written {
            let argument =
                values.iter().chain(keywords.into_iter().flat_map(|it| it.values())).nth(at);
            let written = plain::to_python(py, written, &session)?;
            argument.map_or(Ok(()), |it| plain::write_back(&it, &written))?;
        }
        plain::to_python(py, value, &session)
    }

    fn describe<'py>(
        &self,
        session: &Bound<'py, PyAny>,
        name: &str,
        is_type: bool,
    ) -> AnyResult<'py> {
        Session(session).value(|| self.remote.describe(name, is_type))
    }

    fn lookup<'py>(&self, session: &Bound<'py, PyAny>, name: &str) -> AnyResult<'py> {
        Session(session).value(|| self.remote.lookup(name).map(Value::Object))
    }

    fn publish(&self, py: Python, name: &str) -> PyResult<()> {
        let proxy = self.proxy()?;
        py.detach(|| proxy.publish(name)).or_raise()
    }

    fn unpublish(&self, py: Python, name: &str) -> PyResult<()> {
        py.detach(|| self.remote.unpublish(name)).or_raise()
    }

    fn observe(&self, callback: &Bound<PyAny>) -> PyResult<events::Observer> {
        let proxy = self.proxy()?;
        events::observer(callback, |it| proxy.observe(it))
    }

    fn lock(&self, py: Python, is_held: bool) -> PyResult<()> {
        let proxy = self.proxy()?;
        py.detach(|| if is_held { proxy.lock() } else { proxy.unlock() }).or_raise()
    }

    fn identity(&self, py: Python) -> PyResult<u64> {
        let proxy = self.proxy()?;
        py.detach(|| proxy.identity()).or_raise()
    }

    fn set_timeout(&self, seconds: Option<f64>) -> PyResult<()> {
        timeout(seconds).map(|it| self.remote.set_timeout(it))
    }

    fn close(&self, py: Python) {
        py.detach(|| self.remote.close());
    }

    #[getter]
    fn address(&self) -> String {
        self.remote.address().to_string()
    }

    #[getter]
    fn type_name(&self) -> PyResult<&str> {
        self.proxy().map(Proxy::type_name)
    }
}

#[pyfunction]
fn with_arguments(name: &str, key: &Bound<PyAny>) -> PyResult<String> {
    crate::templates::with_arguments(name, key)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Target>()?;
    add_functions!(module: with_arguments)
}
