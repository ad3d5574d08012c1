//! Runs a call that no cached call covers, through [`metart::managed`].

use crate::arguments::Arena;
use crate::cpython::{self, Arguments, CallCache, PERMIT};
use crate::errors::{OrRaise, exception};
use crate::object;
use metart::managed::parameters::{out_type, parameter_types};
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

#[inline(never)]
pub fn call(
    method: Method,
    this: Option<&Bound<PyAny>>,
    arguments: Arguments,
    manner: Manner,
) -> PyResult<Handle> {
    let mut names = SmallVec::<[_; 4]>::new();
    for keyword in arguments.keywords {
        names.push(keyword.to_str().map(names::unescaped)?);
    }
    let method = with_parameters(method.completed(), arguments);
    let wanted = |index| parameter_types(method, arguments.values.len(), &names, index);
    let arena = Arena::default();
    let mut operands = SmallVec::<[_; 4]>::new();
    for (index, value) in arguments.values.iter().enumerate() {
        operands.push(arena.operand(value, &|| wanted(index))?);
    }
    let handle = this.map(object::handle_of).transpose()?;
    let call = Call::select(PERMIT, method, handle, &operands, &names)
        .map_err(|error| exception(with_advice(error, &operands, wanted)))?;
    for (index, operand) in operands.iter().enumerate() {
        arena.check_writable(operand, call.plan().parameter(index).ty)?;
    }
    let result = match manner {
        Manner::WithoutGil => cpython::run_without_gil(&call),
        _ => call.run(&|run| run()),
    };
    arena.finish()?;
    let result = result.or_raise()?;
    if let Manner::Caching(cache) = manner {
        cache.insert(call.plan(), this, arguments);
    }
    let is_copied = call.plan().function().result.ty.referent().is_some_and(|it| it.is_const);
    if is_copied { result.copied_if_small().or_raise() } else { Ok(result) }
}
