//! Runs a call that no cached call covers, through [`metart::managed`].

use crate::arguments::Arena;
use crate::cpython::{self, Arguments, Buffer, CallCache, PERMIT};
use crate::errors::{OrRaise, exception};
use crate::{callables, object, parts};
use metart::managed::parameters::{fitting, out_type, parameter_types};
use metart::managed::{Call, Handle, Operand};
use metart::model::python as names;
use metart::{Error, ErrorKind, Form, Method, Type};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString, PyTuple};
use smallvec::SmallVec;

/// How a function is called.
#[derive(Clone, Copy)]
pub enum Manner<'a> {
    /// It may add an entry to this cache.
    Caching(&'a CallCache),
    Plain,
    WithoutGil,
}

/// The overloads to choose from. A value with no C++ type of its own, such as a file or an `Out`, takes
/// one from a parameter, and a stub has none.
fn with_parameters(method: Method, Arguments { values, .. }: Arguments) -> Method {
    let has_type = |value: &Bound<PyAny>| {
        cpython::plain(value).is_some()
            || cpython::handle_in(value).is_some()
            || value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyString>()
            || value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyTuple>()
            || value.is_instance_of::<PyDict>()
    };
    let lacks_parameters = method.has_deferred()
        && !values.iter().all(has_type)
        && metart::managed::parameters::fitting(method, values.len()).next().is_none();
    if lacks_parameters { method.declared() } else { method }
}

/// Adds the cure to a mismatch, if some argument is a mere value where the callee writes.
#[cold]
fn with_advice(error: Error, operands: &[Operand], wanted: impl Fn(usize) -> Vec<Type>) -> Error {
    let lacks_out = |(index, operand): (usize, &Operand)| {
        let (types, shape) = (wanted(index), operand.arg().shape());
        let is_written = |&it: &Type| out_type(it).is_some_and(|it| it.class().is_none());
        !shape.is_place()
            && shape.form != Form::Pointer
            && !types.is_empty()
            && types.iter().all(is_written)
    };
    if error.kind() != ErrorKind::Mismatch
        || error.was_thrown()
        || !operands.iter().enumerate().any(lacks_out)
    {
        return error;
    }
    Error::new(
        error.kind(),
        format!("{error}\nWhere the callee writes to a parameter, pass a metart.Out."),
    )
}

/// Whether a call with `count` arguments lacks only the `void*` after a function pointer, which a Python
/// callable has no need of.
fn lacks_user_data(method: Method, count: usize) -> bool {
    let ends_so = |it: &metart::model::Function<metart::Live>| {
        let (given, last) = it.params.split_at(count);
        given.iter().any(|it| callables::takes_user_data(it.ty))
            && callables::is_void_pointer(last[0].ty)
    };
    fitting(method, count).next().is_none() && fitting(method, count + 1).any(ends_so)
}

#[inline(never)]
pub fn call(
    method: Method,
    this: Option<&Bound<PyAny>>,
    arguments: Arguments,
    manner: Manner,
) -> PyResult<Handle> {
    attempt(method, this, arguments, manner, false)
}

/// `points_to_arrays` is for a second attempt at a template, which takes no array as a container.
fn attempt(
    method: Method,
    this: Option<&Bound<PyAny>>,
    arguments: Arguments,
    manner: Manner,
    points_to_arrays: bool,
) -> PyResult<Handle> {
    let part = this
        .zip(method.scope())
        .map(|(this, scope)| parts::find(this, &|it| it.is_a(scope)))
        .transpose()?
        .flatten();
    let this = part.as_ref().or(this);
    // Python has looked for an override already, so a C++ method means C++'s own code, as with `super()`.
    let subclass = this.and_then(|it| cpython::subclass_of(it, cpython::handle_in(it)?));
    let method = with_parameters(method.completed(), arguments);
    let method = subclass.map_or(method, |it| it.base_method(method));
    let mut names = SmallVec::<[_; 4]>::new();
    for keyword in arguments.keywords {
        names.push(keyword.to_str().map(names::unescaped)?);
    }
    let (arena, has_callable) =
        (Arena::default(), arguments.values.iter().any(|it| it.is_callable()));
    arena.points_to_arrays.set(points_to_arrays);
    let count = arguments.values.len();
    let is_short = has_callable && names.is_empty() && lacks_user_data(method, count);
    let wanted = |index| parameter_types(method, count + usize::from(is_short), &names, index);
    let mut operands = SmallVec::<[_; 4]>::new();
    for (index, value) in arguments.values.iter().enumerate() {
        // It follows its function pointer, or comes just before that. Any other `void*` may be written to.
        let has_callback = |at: usize| {
            arguments.values[at].is_callable()
                && wanted(at).into_iter().any(callables::takes_user_data)
        };
        let is_user_data = || {
            let (types, near) = (wanted(index), 0..arguments.values.len().min(index + 2));
            !types.is_empty()
                && types.into_iter().all(callables::is_void_pointer)
                && near.filter(|&at| at != index).any(has_callback)
        };
        let boxed = (has_callable && is_user_data()).then(|| arena.user_data(value)).flatten();
        operands.push(boxed.unwrap_or_else(|| arena.operand(value, &|| wanted(index)))?);
    }
    operands.extend(is_short.then(|| metart::Arg::NULL.into()));
    let handle = this.map(object::handle_of).transpose()?;
    let is_array = |it: &Bound<PyAny>| {
        cpython::handle_in(it).is_none()
            && Buffer::of(it).is_some_and(|it| it.pointer_type().is_some())
    };
    let call = match Call::select(PERMIT, method, handle, &operands, &names) {
        Err(_)
            if !points_to_arrays
                && method.is_generic()
                && arguments.values.iter().any(is_array) =>
        {
            return attempt(method, this, arguments, manner, true);
        }
        call => call.map_err(|error| exception(with_advice(error, &operands, wanted)))?,
    };
    for (index, operand) in operands.iter().enumerate() {
        arena.check_writable(operand, call.plan().parameter(index).ty)?;
    }
    let result = match manner {
        Manner::WithoutGil => cpython::run_without_gil(&call),
        _ => call.run(&|run| run()),
    };
    arena.finish()?;
    let result = result.or_raise()?;
    if let (Manner::Caching(cache), false) = (manner, points_to_arrays) {
        cache.insert(call.plan(), this, arguments);
    }
    let is_copied = call.plan().function().result.ty.referent().is_some_and(|it| it.is_const);
    if is_copied { result.copied_if_small().or_raise() } else { Ok(result) }
}
