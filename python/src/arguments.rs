//! Python values as arguments.

use crate::cpython::{self, Buffer, PERMIT};
use crate::errors::{OrRaise, raised, type_name};
use crate::files::File;
use crate::out::Out;
use crate::{duration, enums, object};
use elsa::FrozenVec;
use metart::managed::parameters::{bare, written_type};
use metart::managed::{Handle, Operand};
use metart::model::{StandardKind, TypeKind};
use metart::{Arg, Type, container};
use pyo3::prelude::*;
use pyo3::types::{
    PyByteArray, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple,
};
use std::cell::{OnceCell, RefCell};

/// The runtime's own limit on lists within lists.
const MAX_DEPTH: usize = 64;

/// From this length on, a list of numbers is worth copying straight into a vector.
const BULK: usize = 16;

/// The types that a value might be meant for. It is asked only where a value has several readings.
pub type Wanted<'w> = &'w dyn Fn() -> Vec<Type>;

/// A number, a text, `None`, an enumerator or an object that needs nothing to be made or found.
#[inline(always)]
fn plain<'a>(value: &'a Bound<PyAny>) -> Option<Arg<'a>> {
    cpython::plain(value).or_else(|| enums::argument(value))
}

pub fn assign(variable: &Handle, value: &Bound<PyAny>) -> PyResult<()> {
    variable.assign(&Arena::default().operand(value, &|| vec![variable.ty()])?).or_raise()
}

/// Keeps what the operands of one call borrow.
#[derive(Default)]
pub struct Arena<'py> {
    tuples: FrozenVec<Box<Bound<'py, PyTuple>>>,
    handles: FrozenVec<Box<Handle>>,
    files: RefCell<Vec<File<'py>>>,
    /// The addresses of the copies that stand in for arrays that are not contiguous.
    copies: RefCell<Vec<*mut u8>>,
}

/// Whether a type takes bytes one by one, and not as a text.
fn is_sequence(ty: Type) -> bool {
    matches!(
        bare(ty).standard().map(|it| &it.kind),
        Some(StandardKind::Sequence { .. } | StandardKind::Composite { .. })
    )
}

/// The types of the items of a list that is meant for `ty`.
fn item_types(ty: Type) -> Vec<Type> {
    match bare(ty).kind() {
        TypeKind::Array { element, .. } => vec![*element],
        TypeKind::Standard(standard) => match &standard.kind {
            StandardKind::Sequence { element, .. } | StandardKind::Associative { element, .. } => {
                vec![*element]
            }
            StandardKind::Composite { parts, .. } => parts.iter().map(|part| part.ty.ty).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// A dict as a map, if all of the types take that one map and each key and value plainly fits it.
fn plain_map(dict: &Bound<PyDict>, types: &[Type]) -> Option<Handle> {
    let ty = bare(*types.first()?);
    let is_only = types.iter().all(|&it| bare(it) == ty && written_type(it).is_none());
    let is_map = matches!(ty.standard()?.kind, StandardKind::Associative { .. });
    let map = (is_only && is_map).then(|| Handle::blank(PERMIT, ty).ok())??;
    for (key, value) in dict {
        container::set_plain(
            PERMIT,
            map.arg().ok()?,
            cpython::plain(&key)?,
            cpython::plain(&value)?,
        )?
        .ok()?;
    }
    Some(map)
}

impl<'py> Arena<'py> {
    pub fn operand<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
    ) -> PyResult<Operand<'a>> {
        self.convert(value, wanted, 0)
    }

    /// Fails if what the callee writes through `param` would go to a copy.
    pub fn check_writable(&self, operand: &Operand, param: Type) -> PyResult<()> {
        match self.copies.borrow().contains(&operand.arg().address())
            && cpython::pointed_to(param).is_some_and(|it| !it.is_const)
        {
            true => Err(raised!(
                Mismatch,
                "the callee may write to it, so the array must be contiguous and aligned"
            )),
            false => Ok(()),
        }
    }

    /// Call it once the library has run.
    pub fn finish(&self) -> PyResult<()> {
        self.files.borrow().iter().try_for_each(File::finish)
    }

    fn hold(&self, handle: Handle) -> PyResult<Operand<'_>> {
        self.handles.push_get(Box::new(handle)).operand().or_raise()
    }

    fn hold_tuple(&self, items: Bound<'py, PyTuple>) -> &[Bound<'py, PyAny>] {
        self.tuples.push_get(Box::new(items)).as_slice()
    }

    /// Converts a value that was made from the caller's.
    fn substitute(
        &self,
        value: Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        self.convert(&self.hold_tuple(PyTuple::new(value.py(), [value])?)[0], wanted, depth + 1)
    }

    fn list(
        &self,
        iterable: &Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        let items = match (iterable.cast_exact::<PyList>(), iterable.cast_exact::<PyTuple>()) {
            (Ok(list), _) => list.to_tuple(),
            (_, Ok(tuple)) => tuple.clone(),
            _ => iterable.py().get_type::<PyTuple>().call1((iterable,))?.cast_into()?,
        };
        if items.len() >= BULK
            && let Some(vector) =
                cpython::vector_of_numbers(items.as_slice(), &wanted()).or_raise()?
        {
            return Ok(self.hold(vector)?.moved());
        }
        let known = OnceCell::new();
        let wanted = || {
            known
                .get_or_init(|| wanted().into_iter().flat_map(item_types).collect::<Vec<_>>())
                .clone()
        };
        let mut failure = Ok(());
        let convert = |item| {
            self.convert(item, &wanted, depth + 1).map_err(|error| failure = Err(error)).ok()
        };
        let list = Operand::list(self.hold_tuple(items).iter().map_while(convert));
        failure.map(|()| list)
    }

    fn convert<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'a>> {
        match plain(value) {
            Some(arg) if arg.shape().is_text() => {
                return Ok(cpython::lent_text(value).unwrap_or(arg.into()));
            }
            Some(arg) if !arg.shape().is_place() => return Ok(arg.into()),
            _ if cpython::handle_in(value).is_some() => {
                return object::handle_of(value)?.operand().or_raise();
            }
            _ if depth > MAX_DEPTH => {
                return Err(raised!(
                    Mismatch,
                    "an argument may be nested {MAX_DEPTH} deep, and this one is deeper"
                ));
            }
            _ => {}
        }
        let py = value.py();
        if value.is_exact_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.list(value, wanted, depth)
        } else if value.is_instance_of::<PyInt>() {
            let number = value
                .extract()
                .map_err(|_| raised!(Range, "the number does not fit in any C++ integer"))?;
            Ok(Arg::integer(number).into())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Arg::real(number.value()).into())
        } else if value.is_instance_of::<PyString>() {
            let encoded = py
                .get_type::<PyString>()
                .call_method1("encode", (value, "utf-8", "surrogateescape"))?;
            self.substitute(encoded, &Vec::new, depth)
        } else if let Some(bytes) = cpython::lent_text(value)
            && !wanted().into_iter().any(is_sequence)
        {
            Ok(bytes)
        } else if let Ok(out) = value.cast::<Out>() {
            out.get().handle(py, wanted)?.operand().or_raise()
        } else if let Ok(number) = value.cast::<PyComplex>() {
            Ok(Operand::list([number.real(), number.imag()].map(|part| Arg::real(part).into())))
        } else if value.is_instance_of::<PyList>() {
            self.list(value, wanted, depth)
        } else if let Some(buffer) = Buffer::of(value) {
            self.buffer(value, buffer, wanted, depth)
        } else {
            self.by_protocol(value, wanted, depth)
        }
    }

    fn buffer(
        &self,
        value: &Bound<'py, PyAny>,
        buffer: Buffer,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        if let Some(number) = buffer.number() {
            return Ok(number.into());
        }
        let types = wanted();
        if let Some(vector) = buffer.to_vector(&types).or_raise()? {
            return Ok(self.hold(vector)?.moved());
        }
        let takes_text =
            value.is_instance_of::<PyByteArray>() && !types.iter().any(|&it| is_sequence(it));
        match buffer.lend(value, &types)? {
            Some((memory, is_copy)) => {
                let operand = self.hold(memory)?;
                self.copies.borrow_mut().extend(is_copy.then_some(operand.arg().address()));
                Ok(operand)
            }
            None if takes_text => {
                self.substitute(value.py().get_type::<PyBytes>().call1((value,))?, wanted, depth)
            }
            None => self.by_protocol(value, wanted, depth),
        }
    }

    fn by_protocol(
        &self,
        value: &Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        let class = value.get_type();
        if let Some(map) = value
            .cast_exact::<PyDict>()
            .ok()
            .filter(|it| it.len() >= BULK)
            .and_then(|it| plain_map(it, &wanted()))
        {
            return Ok(self.hold(map)?.moved());
        }
        if !value.is_instance_of::<PyDict>()
            && let Some((file, stream)) = File::open(value, &wanted())?
        {
            self.files.borrow_mut().push(file);
            return self.hold(stream);
        }
        if value.is_instance_of::<PyDict>() || (class.hasattr("keys")? && class.hasattr("items")?) {
            return self.list(&value.call_method0("items")?, wanted, depth);
        }
        if class.hasattr("__iter__")? || class.hasattr("__len__")? {
            return self.list(value, wanted, depth);
        }
        for protocol in ["__fspath__", "__index__", "__float__"] {
            if class.hasattr(protocol)? {
                return self.substitute(value.call_method0(protocol)?, wanted, depth);
            }
        }
        if let Some(duration) = duration::convert(value, &wanted())? {
            return Ok(self.hold(duration)?.moved());
        }
        let cause = if value.is_callable() { ": C++ cannot call back into Python" } else { "" };
        Err(raised!(Mismatch, "a Python `{}` has no C++ counterpart{cause}", type_name(value)))
    }
}
