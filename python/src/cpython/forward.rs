//! [`Replicated`], and the quick way to call its const methods.

use super::slots::{change_flags, vectorcall};
use super::{AnyResult, Arguments, Callable, UnderGil, bind, instance};
use crate::errors::OrRaise;
use elsa::FrozenVec;
use metart_remote::replica::{Reading, Reference};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::cell::Cell;
use std::mem::MaybeUninit;

/// A call with more values takes the general path.
const MAX_VALUES: usize = 8;

struct Parts {
    reference: Reference,
    /// The local object as const, once for each time that a snapshot has replaced it.
    locals: FrozenVec<Box<Py<PyAny>>>,
    /// The last of them, and the replica's generation then.
    latest: Cell<Option<(u32, *mut PyObject)>>,
}

/// The base of every replicated object, and of whatever is reached from one.
#[pyclass(frozen, subclass, weakref, module = "metart._native")]
pub struct Replicated(UnderGil<Parts>);

#[pymethods]
impl Replicated {
    /// The same object, in a derived class.
    #[new]
    fn of(original: &Bound<Replicated>) -> Replicated {
        Replicated::new(original.py(), original.get().reference(original.py()).clone())
    }
}

impl Replicated {
    pub fn new(py: Python, reference: Reference) -> Replicated {
        Replicated(UnderGil::new(
            py,
            Parts { reference, locals: FrozenVec::new(), latest: Cell::new(None) },
        ))
    }

    pub fn reference<'a>(&'a self, py: Python<'a>) -> &'a Reference {
        &self.0.get(py).reference
    }

    /// The local object, as const.
    pub fn local<'a, 'py: 'a>(
        &'a self,
        py: Python<'py>,
        reading: &Reading,
    ) -> PyResult<&'a Bound<'py, PyAny>> {
        let Parts { reference, locals, latest } = self.0.get(py);
        if latest.get().is_none_or(|it| it.0 != reference.generation()) {
            let handle = reference.view(reading).or_raise()?;
            let made = match handle.ty().is_class() {
                true => instance(py, handle)?,
                false => super::wrap_as(&super::object_type(py), handle)?,
            };
            latest.set(Some((reference.generation(), made.as_ptr())));
            locals.push(Box::new(made.unbind()));
        }
        Ok(locals.last().expect("one has been made").bind(py))
    }
}

/// A method of a replicated object whose overloads are all const, and give numbers or texts.
#[pyclass(frozen, immutable_type, module = "metart._native")]
pub struct Forward {
    vectorcall: ffi::vectorcallfunc,
    function: Py<Callable>,
    /// The class of the objects that it is a method of.
    class: Py<pyo3::types::PyType>,
}

#[pymethods]
impl Forward {
    #[new]
    fn new(function: Py<Callable>, owner: Bound<pyo3::types::PyType>) -> PyResult<Forward> {
        match owner.is_subclass_of::<Replicated>()? {
            true => Ok(Forward { vectorcall: call_locally, function, class: owner.unbind() }),
            false => Err(pyo3::exceptions::PyTypeError::new_err(
                "a class of replicated objects is needed",
            )),
        }
    }

    fn __get__<'py>(
        this: Bound<'py, Self>,
        object: Option<Bound<'py, PyAny>>,
        _class: Option<Bound<'py, PyAny>>,
    ) -> AnyResult<'py> {
        object.map_or_else(|| Ok(this.clone().into_any()), |it| bind(this.as_any(), &it))
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, pyo3::types::PyString>) -> AnyResult<'py> {
        self.function.bind(name.py()).getattr(name)
    }
}

/// Runs a cached call on the local object, if there is one and the replica can be read.
///
/// # Safety
/// CPython has called a [`Forward`] with the GIL, `count` live values, and no keywords.
#[inline(always)]
unsafe fn run_cached(
    callee: *mut PyObject,
    values: *const *mut PyObject,
    count: usize,
) -> Option<*mut PyObject> {
    // SAFETY: the first value is checked to be a `Replicated`, which keeps its local object alive.
    unsafe {
        let py = Python::assume_attached();
        let forward = Borrowed::from_ptr(py, callee).cast_unchecked::<Forward>().get();
        let is_fit = (1..=MAX_VALUES).contains(&count)
            && ffi::Py_TYPE(*values).cast() == forward.class.as_ptr();
        let parts = Borrowed::from_ptr(py, is_fit.then(|| *values)?)
            .cast_unchecked::<Replicated>()
            .get()
            .0
            .get(py);
        let _reading = parts.reference.read_at_once()?;
        let mut local = [MaybeUninit::<*mut PyObject>::uninit(); MAX_VALUES];
        local[0].write(parts.latest.get().filter(|it| it.0 == parts.reference.generation())?.1);
        (1..count).for_each(|at| _ = local[at].write(*values.add(at)));
        let (cache, local) = (forward.function.get().cache.get(py), local.as_ptr().cast());
        cache.run_numeric(local, count).or_else(|| cache.run(local, count, &[]))
    }
}

fn call<'py>(callee: &Bound<'py, PyAny>, arguments: Arguments<'_, 'py>) -> AnyResult<'py> {
    let (py, mut values) = (callee.py(), arguments.values.to_vec());
    let function = callee.cast::<Forward>()?.get().function.bind(py).as_any();
    let is_replicated = |it: &Bound<PyAny>| it.is_instance_of::<Replicated>();
    let this = arguments.split_first().filter(|it| !it.1.values.iter().any(is_replicated));
    let mut _reading = None;
    if let Some(this) = this.and_then(|it| it.0.cast::<Replicated>().ok()) {
        let reading = _reading.insert(this.get().reference(py).read().or_raise()?);
        values[0] = this.get().local(py, reading)?.clone();
    }
    let cached = arguments
        .keywords
        .is_empty()
        .then(|| function.cast::<Callable>().ok()?.get().cache.get(py).call(py, &values));
    cached.flatten().unwrap_or_else(|| {
        (super::hooks().call)(function, Arguments { values: &values, ..arguments })
    })
}

vectorcall! {
    call_locally = |callee, first, len, names| names.is_empty().then(|| run_cached(callee, first, len)).flatten(),
    else call_slowly
}
vectorcall! {
    call_slowly = |py, callee, arguments| call(&Borrowed::from_ptr(py, callee), arguments)
}

/// Has CPython call a [`Forward`] directly, and as a method without binding it first.
pub fn enable_forwarding(py: Python) -> PyResult<()> {
    let sample = Bound::new(
        py,
        Forward::new(Py::new(py, Callable::new(py))?, py.get_type::<Replicated>())?,
    )?;
    let offset = std::ptr::from_ref(&sample.get().vectorcall).addr() - sample.as_ptr().addr();
    let class = py.get_type::<Forward>().as_type_ptr();
    // SAFETY: each `Forward` has its `vectorcall` at that offset.
    unsafe {
        (*class).tp_vectorcall_offset = offset as isize;
        (*class).tp_call = Some(ffi::PyVectorcall_Call);
        change_flags(class, ffi::Py_TPFLAGS_HAVE_VECTORCALL | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR, 0);
    }
    Ok(())
}

/// Has `poll` serve observers whichever thread has made them.
pub fn share_observers(_: Python) {
    // SAFETY: every observer is made, run and dropped under the GIL.
    unsafe { metart_remote::events::share_between_threads() }
}
