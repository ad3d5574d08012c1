//! The type of the classes: it knows each one's [`Klass`], and makes calling it quick.

use crate::errors::{OrRaise, raised};
use crate::field::Field;
use crate::invoke::{self, Manner};
use crate::raw::{self, StaticType, method_of};
use crate::recipe::Recipes;
use crate::{instance, results};
use metagen::emit::pyi::names;
use metart::{Klass, Member};
use pyo3::ffi::{self, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use std::mem::offset_of;

static CLASS: StaticType = StaticType::new();

/// Follows the type object. It is all zeros in a class that Python code derived.
#[repr(C)]
#[derive(Clone, Copy)]
struct Extra {
    class: Option<Klass>,
    recipes: Option<&'static Recipes>,
}

/// # Safety
/// `class` is an object of [`CLASS`].
#[inline(always)]
unsafe fn extra(class: *mut PyTypeObject) -> *mut Extra {
    // SAFETY: the metaclass adds an `Extra` to the size of `type`.
    unsafe { class.byte_offset(ffi::PyType_Type.tp_basicsize).cast() }
}

/// Whether the metaclass of `class` is exactly ours.
///
/// # Safety
/// `class` is a live type.
#[inline(always)]
pub unsafe fn is_made(class: *mut PyTypeObject) -> bool {
    // SAFETY: passed on from the caller.
    unsafe { ffi::Py_TYPE(class.cast()) == CLASS.as_ptr() }
}

/// The C++ class that this very type stands for.
pub fn own_class(class: &Bound<PyAny>) -> Option<Klass> {
    // SAFETY: an object whose type is the metaclass has an `Extra`.
    unsafe {
        (ffi::Py_TYPE(class.as_ptr()) == CLASS.as_ptr())
            .then(|| (*extra(class.as_ptr().cast())).class)?
    }
}

/// The C++ class that a type stands for or derives from.
pub fn class_of(class: &Bound<PyType>) -> Option<Klass> {
    class.mro().iter().find_map(|base| own_class(&base))
}

/// The Python type for `class`.
pub fn create<'py>(
    class: Klass,
    name: &str,
    bases: Bound<'py, PyTuple>,
    members: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyType>> {
    let py = members.py();
    members.set_item("__slots__", ())?;
    let made =
        py.get_type::<PyType>().call_method1("__new__", (CLASS.bind(py), name, bases, members))?;
    let made = made.cast_into::<PyType>()?;
    let ty = made.as_type_ptr();
    // SAFETY: the type is new, and its objects are bare `Instance`s. They refer to no Python object,
    // so the collector, which every class statement asks for, has nothing to do for them.
    unsafe {
        extra(ty).write(Extra { class: Some(class), recipes: Some(Box::leak(Box::default())) });
        raw::change_flags(ty, 0, ffi::Py_TPFLAGS_HAVE_GC);
        ((*ty).tp_traverse, (*ty).tp_clear) = (None, None);
        (*ty).tp_free = Some(ffi::PyObject_Free);
        (*ty).tp_dealloc = Some(instance::deallocate);
        (*ty).tp_vectorcall = Some(construct);
    }
    Ok(made)
}

// Only a type that `create` made holds these.
raw::vectorcall! {
    construct = |class, first, len| (*extra(class.cast())).recipes.and_then(|it| it.run(first, len)),
    else construct_slowly
}
raw::vectorcall! {
    construct_slowly = |py, class, arguments| {
        let Extra { class: Some(klass), recipes: Some(recipes) } = *extra(class.cast()) else {
            unreachable!("`create` has set them")
        };
        let manner = Manner::Learning(recipes);
        let made = invoke::call(py, klass.constructors(), None, arguments, manner)?;
        match made.ty().standard().and_then(|_| results::view_class(py, &made).transpose()) {
            Some(view) => instance::wrap_as(&view?, made),
            None => instance::wrap(py, class.cast(), made),
        }
    }
}

/// Refuses a Python class whose method would seem to override a virtual one.
#[pyfunction]
#[pyo3(signature = (class, _name, _bases, members, **_options))]
fn __init__(
    class: &Bound<PyType>,
    _name: &Bound<PyAny>,
    _bases: &Bound<PyAny>,
    members: &Bound<PyDict>,
    _options: Option<&Bound<PyDict>>,
) -> PyResult<()> {
    let Some(base) = class_of(class) else { return Ok(()) };
    for name in members.keys().iter().filter_map(|name| name.extract::<String>().ok()) {
        let spelt = if name == "__call__" {
            "operator()"
        } else {
            names::escaped_keyword(&name).unwrap_or(&name)
        };
        if let Ok(Some(Member::Method(method))) = base.find_member(spelt)
            && method.functions().any(|it| it.is_virtual)
        {
            return Err(raised!(
                Unavailable,
                "`{base}::{spelt}` is virtual, and C++ cannot call a Python method that overrides it"
            ));
        }
    }
    Ok(())
}

/// Assigns to a static member. Anything else that a C++ class is given must be callable, so that a
/// misspelt name is noticed.
#[pyfunction]
fn __setattr__(
    class: &Bound<PyType>,
    name: &Bound<PyString>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    let text = name.to_str()?;
    let spelt = names::escaped_keyword(text).unwrap_or(text);
    let is_python = value.is_callable()
        || value.hasattr("__get__")?
        || text.starts_with("__")
        || own_class(class).is_none();
    match class_of(class).map(|it| it.field(spelt)) {
        Some(Ok(field)) if field.is_static() || !is_python => {
            return Field::assign(field, None, value);
        }
        Some(Err(unknown)) if !is_python => return Err(unknown).or_raise(),
        _ => {}
    }
    // SAFETY: this is what `type` does with the same objects.
    let status = unsafe {
        ffi::PyType_Type.tp_setattro.map(|set| set(class.as_ptr(), name.as_ptr(), value.as_ptr()))
    };
    if status == Some(0) { Ok(()) } else { Err(PyErr::fetch(class.py())) }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    // SAFETY: a class is a `type` with an `Extra`, and is called through its own `tp_vectorcall`.
    let metaclass = unsafe {
        let size = ffi::PyType_Type.tp_basicsize as usize + size_of::<Extra>();
        let made =
            CLASS.create(module, c"metart._native.Class", &raw mut ffi::PyType_Type, size, &[])?;
        (*CLASS.as_ptr()).tp_vectorcall_offset = offset_of!(PyTypeObject, tp_vectorcall) as isize;
        raw::change_flags(CLASS.as_ptr(), ffi::Py_TPFLAGS_HAVE_VECTORCALL, 0);
        made
    };
    metaclass.setattr("__init__", method_of!(module.py(), __init__)?)?;
    metaclass.setattr("__setattr__", method_of!(module.py(), __setattr__)?)
}
