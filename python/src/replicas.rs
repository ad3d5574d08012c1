//! The operations on replicas that `metart._replicas` and `metart._replicated` are built from.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, Field, Forward, PERMIT, Replicated, UnderGil};
use crate::errors::{OrRaise, raised, type_name};
use crate::events::{self, Observer, duration};
use crate::function::Function;
use crate::replica_calls::{self, proxy, to_python};
use crate::replicated::reference_in;
use crate::views::value_type;
use crate::{operators, results};
use metart::managed::parameters::bare;
use metart::managed::{Operand, unique_key};
use metart::model::TypeKind;
use metart::{Form, Shape, Type, container};
use metart_remote::Address;
use metart_remote::replica::{self, Constructor, Reference};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use std::cell::RefCell;
use std::path::PathBuf;

fn reference_of<'a>(value: &'a Bound<PyAny>) -> PyResult<&'a Reference> {
    let needed = "a replica is needed, from `metart.replica`";
    reference_in(value)
        .ok_or_else(|| raised!(Mismatch, "{needed}, and not a `{}`", type_name(value)))
}

fn proxy_of(py: Python<'_>, reference: Reference) -> AnyResult<'_> {
    let handle = reference.hold().and_then(|it| reference.view(&it)).or_raise()?;
    let local = if handle.ty().class().is_some() {
        cpython::instance(py, handle)
    } else {
        results::to_view(py, handle)
    };
    proxy(local?.get_type().as_any(), reference)
}

#[pyfunction]
fn replica_open<'py>(
    address: PathBuf,
    cls: Option<&Bound<'py, PyType>>,
    args: &Bound<'py, PyTuple>,
    keywords: &Bound<'py, PyDict>,
    timeout: f64,
) -> AnyResult<'py> {
    let (py, address, timeout) =
        (args.py(), Address::parse(address).or_raise()?, duration(timeout)?);
    let Some(cls) = cls else {
        return proxy_of(py, replica::open_with(PERMIT, &address, None, timeout).or_raise()?);
    };
    let unfit = || {
        raised!(
            Mismatch,
            "{cls} is no class of a C++ library, so other processes could not make it"
        )
    };
    let class = cpython::own_class(cls).ok_or_else(unfit)?;
    let names = keywords
        .keys()
        .iter()
        .map(|it| it.cast_into::<PyString>())
        .collect::<Result<Vec<_>, _>>()?;
    let values = Vec::from_iter(args.iter().chain(keywords.values()));
    let arguments = Arguments { values: &values, keywords: &names };
    replica_calls::with_operands(class.constructors(), arguments, |_, args, keywords| {
        let constructor = Constructor { class, args, keywords };
        proxy_of(py, replica::open_with(PERMIT, &address, Some(constructor), timeout).or_raise()?)
    })
}

#[pyfunction]
fn replica_recover(py: Python<'_>, address: PathBuf, timeout: f64) -> AnyResult<'_> {
    let address = Address::parse(address).or_raise()?;
    proxy_of(py, replica::recover(PERMIT, &address, duration(timeout)?).or_raise()?)
}

#[pyfunction]
fn replica_reader<'py>(object: &Bound<'py, PyAny>, is_stale: bool) -> AnyResult<'py> {
    let reference = reference_of(object)?;
    // A stale reader begins with all that has been acknowledged.
    drop(reference.reader().read().or_raise()?);
    proxy_of(object.py(), if is_stale { reference.stale_reader() } else { reference.reader() })
}

fn may_be_callback(parameter: Type) -> bool {
    let ty = bare(parameter).pointee().map_or(bare(parameter), |it| it.ty);
    *ty.kind() == TypeKind::Function
        || ty.name().starts_with("std::function<")
        || ty.class().is_some_and(|it| it.is_polymorphic)
}

/// Whether every overload is const, and gives nothing that could lead into its object.
#[pyfunction]
fn replica_only_reads(function: &Bound<PyAny>) -> bool {
    let only_reads = |it: operators::Overload| {
        let result = it.result.ty.without_reference();
        let is_text =
            container::is_text(Shape::new(result, Form::Lvalue, true)) && result.class().is_none();
        it.is_const
            && !it.is_template
            && !it.params.iter().any(|it| may_be_callback(it.ty))
            && (result.storage_scalar().is_some() || result == Type::VOID || is_text)
    };
    function
        .cast::<Function>()
        .is_ok_and(|it| it.get().overloads(function.py()).into_iter().all(only_reads))
}

/// Calls `action` with the local object, as const.
#[pyfunction]
fn replica_read<'py>(object: &Bound<'py, PyAny>, action: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let _reading = reference_of(object)?.read().or_raise()?;
    action.call1((replica_calls::local(object)?,))
}

#[pyfunction]
fn replica_get<'py>(field: &Bound<'py, Field>, object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, field) = (field.py(), field.get().0);
    match field.is_static() {
        true => crate::field::read(py, field, None),
        false => to_python(py, reference_of(object)?.field(field).or_raise()?),
    }
}

#[pyfunction]
fn replica_set(field: &Bound<Field>, object: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let field = field.get().0;
    reference_of(object)?.set_field(field, &Arena::default().stored(value, field.ty())?).or_raise()
}

/// A multimap or a multiset is indexed by position, like a sequence.
#[pyfunction]
fn replica_item<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let reference = reference_of(object)?;
    let has_keys =
        reference.hold().and_then(|it| Ok(container::is_map(reference.view(&it)?.arg()?)));
    let element = match has_keys.or_raise()?.is_some() && unique_key(reference.ty()).is_none() {
        true => reference.nth(key.extract()?),
        false => reference.at(&Arena::default().operand(key, &Vec::new)?),
    };
    to_python(object.py(), element.or_raise()?)
}

#[pyfunction]
fn replica_elements<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let reference = reference_of(object)?;
    let _reading = reference.read().or_raise()?;
    replica_calls::to_list(object.py(), reference.elements().or_raise()?)
}

#[pyfunction]
fn replica_entries<'py>(map: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    replica_calls::entries(map.py(), reference_of(map)?)
}

#[pyfunction]
fn replica_pointee<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    to_python(object.py(), reference_of(object)?.pointee().or_raise()?)
}

/// Gives `action` a value for an element of the container.
fn with_element(
    container: &Bound<PyAny>,
    value: &Bound<PyAny>,
    action: impl FnOnce(&Reference, &Operand) -> metart::Result<()>,
) -> PyResult<()> {
    let reference = reference_of(container)?;
    let local = reference.hold().and_then(|it| reference.view(&it)).or_raise()?;
    action(reference, &Arena::default().stored(value, value_type(&local))?).or_raise()
}

#[pyfunction]
fn replica_set_item(
    object: &Bound<PyAny>,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    let arena = Arena::default();
    let key = arena.stored(key, Type::VOID)?;
    with_element(object, value, |reference, value| reference.set_item(&key, value))
}

#[pyfunction]
fn replica_insert(
    object: &Bound<PyAny>,
    index: Option<usize>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    with_element(object, value, |reference, value| reference.insert(index, value))
}

#[pyfunction]
fn replica_assign(object: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let reference = reference_of(object)?;
    reference.assign(&Arena::default().stored(value, reference.ty())?).or_raise()
}

#[pyfunction]
fn replica_erase(object: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<()> {
    reference_of(object)?.erase(&Arena::default().operand(key, &Vec::new)?).or_raise()
}

#[pyfunction]
fn replica_take<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let taken = reference_of(object)?.take(&Arena::default().operand(key, &Vec::new)?);
    to_python(object.py(), taken.or_raise()?)
}

#[pyfunction]
fn replica_clear(object: &Bound<PyAny>) -> PyResult<()> {
    reference_of(object)?.clear().or_raise()
}

type End = Box<dyn FnOnce() -> metart::Result<()>>;

/// A lock or a batch, until its `end`.
#[pyclass(frozen, module = "metart._native")]
struct Block(UnderGil<RefCell<Option<End>>>);

impl Block {
    fn new(py: Python, end: impl FnOnce() -> metart::Result<()> + 'static) -> Block {
        Block(UnderGil::new(py, RefCell::new(Some(Box::new(end)))))
    }
}

#[pymethods]
impl Block {
    fn end(&self, py: Python) -> PyResult<()> {
        self.0.get(py).take().map_or(Ok(()), |end| end().or_raise())
    }
}

#[pyfunction]
fn replica_lock(object: &Bound<PyAny>, lease: f64) -> PyResult<Block> {
    let lock = reference_of(object)?.lock(duration(lease)?).or_raise()?;
    Ok(Block::new(object.py(), || lock.release()))
}

#[pyfunction]
fn replica_batch(object: &Bound<PyAny>) -> PyResult<Block> {
    let batch = reference_of(object)?.batch().or_raise()?;
    Ok(Block::new(object.py(), || batch.finish()))
}

#[pyfunction]
fn replica_observe(object: &Bound<PyAny>, callback: &Bound<PyAny>) -> PyResult<Observer> {
    let reference = reference_of(object)?;
    events::observer(callback, |callback| reference.observe(callback))
}

#[pyfunction]
fn replica_verify(object: &Bound<PyAny>) -> PyResult<()> {
    reference_of(object)?.verify().or_raise()
}

#[pyfunction]
fn replica_snapshot(object: &Bound<PyAny>) -> PyResult<()> {
    reference_of(object)?.snapshot().or_raise()
}

#[pyfunction]
fn replica_close(object: &Bound<PyAny>) -> PyResult<()> {
    reference_of(object)?.close().or_raise()
}

/// At exit, another thread may never give up its turn.
#[pyfunction]
fn replica_close_if_idle(object: &Bound<PyAny>) -> PyResult<()> {
    let reference = reference_of(object)?;
    if reference.is_used_by_another_thread() { Ok(()) } else { reference.close().or_raise() }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    cpython::enable_forwarding(module.py())?;
    module.add_class::<Replicated>()?;
    module.add_class::<Forward>()?;
    module.add_class::<Field>()?;
    module.add_class::<Function>()?;
    module.add_class::<Block>()?;
    add_functions!(
        module: replica_open, replica_recover, replica_reader, replica_only_reads, replica_read, replica_get, replica_set,
        replica_item, replica_elements, replica_entries, replica_pointee, replica_set_item, replica_insert,
        replica_assign, replica_erase, replica_take, replica_clear, replica_lock, replica_batch,
        replica_observe, replica_verify, replica_snapshot, replica_close, replica_close_if_idle,
    )
}
