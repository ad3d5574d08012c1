//! Python values as arguments.

use crate::cpython::{self, Buffer, NestedNumbers, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised, type_name};
use crate::files::File;
use crate::{callables, duration, enums, object, parts};
use elsa::FrozenVec;
use metart::container::{Array, RawArray};
use metart::managed::parameters::{self, bare, is_sequence, item_types};
use metart::managed::{ArrayArgument, ArrayParameter, Handle, Operand, keys_of};
use metart::model::Keys;
use metart::{Arg, ListKind, Type, container};
use metart_remote::replica::{Reading, Reference};
use pyo3::prelude::*;
use pyo3::types::{
    PyByteArray, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple,
};
use std::cell::{Cell, LazyCell, OnceCell, RefCell};

/// The runtime's own limit on lists within lists.
const MAX_DEPTH: usize = 64;

/// From this length on, a list of numbers is worth copying straight into a vector.
const BULK: usize = 16;

/// Lists the types that a value may be meant for. It is called only for a value with several readings.
pub type Wanted<'w> = &'w dyn Fn() -> Vec<Type>;

pub fn assign(variable: &Handle, value: &Bound<PyAny>) -> PyResult<()> {
    variable.assign(&Arena::default().stored(value, variable.ty())?).or_raise()
}

/// A variable to pass for a `T&` or `T*` parameter. Read its `value` after the call.
///
/// `type` is a C++ type or its name. With none, it takes that of the first parameter it is given for.
#[pyclass(frozen, module = "metart")]
pub struct Out {
    pub variable: UnderGil<OnceCell<Handle>>,
    /// Its value until it has a type.
    pub pending: UnderGil<RefCell<Option<Py<PyAny>>>>,
}

impl Out {
    /// One that stands for a variable of the library's.
    pub fn of(py: Python<'_>, variable: Handle) -> cpython::AnyResult<'_> {
        let (variable, pending) =
            (UnderGil::new(py, variable.into()), UnderGil::new(py, None.into()));
        Ok(Bound::new(py, Out { variable, pending })?.into_any())
    }

    /// The variable, which is made for the parameter if it has no type yet.
    fn handle<'a>(&'a self, py: Python<'a>, wanted: Wanted) -> PyResult<&'a Handle> {
        if let Some(variable) = self.variable.get(py).get() {
            return Ok(variable);
        }
        let ty = parameters::only_out_type(wanted()).or_raise()?;
        let made = Handle::blank(PERMIT, ty).or_raise()?;
        let first_value = self.pending.get(py).borrow().as_ref().map(|it| it.bind(py).clone());
        first_value.map_or(Ok(()), |value| assign(&made, &value))?;
        Ok(self.variable.get(py).get_or_init(|| made))
    }
}

/// Keeps what the operands of one call borrow.
#[derive(Default)]
pub struct Arena<'py> {
    tuples: FrozenVec<Box<Bound<'py, PyTuple>>>,
    handles: FrozenVec<Box<Handle>>,
    files: RefCell<Vec<File<'py>>>,
    closures: FrozenVec<Box<metart::Closure<'py>>>,
    /// The addresses of the copies that stand in for arrays.
    copies: RefCell<Vec<*mut u8>>,
    /// The objects that were made over an array's memory, each with its elements.
    views: RefCell<Vec<(Handle, RawArray)>>,
    /// How many values around the present one are being converted.
    depth: Cell<usize>,
    /// The replicated objects among the values, which stay in place meanwhile.
    pub replicated: RefCell<Vec<(Reference, Reading)>>,
    /// Those are given as const, unless the caller sees to it that no change bypasses their log.
    pub lends_replicas: Cell<bool>,
    /// An array is given as a pointer to its elements, whatever is wanted.
    pub points_to_arrays: Cell<bool>,
}

fn array_parameters(types: &[Type]) -> Vec<ArrayParameter> {
    types.iter().copied().flat_map(ArrayParameter::of).collect()
}

/// Whether C++ itself lets a parameter take an object of `class`.
fn takes_object(param: Type, class: Type) -> bool {
    let target = |ty: Type| ty.pointee().or(container::smart_target(ty)).map_or(ty, |it| it.ty);
    let is_base = |ty: Type| class.is_a(bare(ty)) || class.is_a(target(bare(ty)));
    let converts = |def: &metart::model::Class<metart::Live>| {
        let implicit = def
            .constructors
            .iter()
            .filter(|it| !it.is_explicit && it.call.is_ok() && it.required() <= 1);
        let sources = implicit.filter_map(|it| Some(it.params.first()?.ty));
        sources.chain(def.refers_to.map(|it| it.target.ty)).any(is_base)
    };
    is_base(param) || bare(param).class().is_some_and(converts)
}

/// A dict as a map, if all of the types take that one map and each key and value is a number or a text.
fn plain_map(dict: &Bound<PyDict>, types: &[Type]) -> Option<Handle> {
    let ty = bare(*types.first()?);
    let is_only = types.iter().all(|&it| bare(it) == ty && parameters::written_type(it).is_none());
    let keys = keys_of(ty).filter(|it| is_only && !has_enum(it))?;
    let map = keys.mapped.and_then(|_| Handle::blank(PERMIT, ty).ok())?;
    for (key, value) in dict {
        let (key, value) = (cpython::plain(&key)?, cpython::plain(&value)?);
        container::set_plain(PERMIT, map.arg().ok()?, key, value)?.ok()?;
    }
    Some(map)
}

/// Whether a map's keys or values are enums, for which a bare number needs the general checks.
pub fn has_enum(keys: &Keys<metart::Live>) -> bool {
    keys.key.enumeration().or(keys.mapped.and_then(|it| it.ty.ty.enumeration())).is_some()
}

impl<'py> Arena<'py> {
    /// A value to store in a variable or an element of type `ty`. The runtime lets an assignment turn
    /// an integer into an `enum class`, but Python has the enum's own type for that.
    pub fn stored<'a>(&'a self, value: &'a Bound<'py, PyAny>, ty: Type) -> PyResult<Operand<'a>> {
        self.lends_replicas.set(true);
        let (operand, target) = (self.operand(value, &|| vec![ty])?, bare(ty));
        let is_scoped = target.enumeration().is_some_and(|it| it.is_scoped);
        if is_scoped && operand.arg().ty().scalar().is_some() && !operand.arg().is_null() {
            let cure = format!("write `{}({value})`", metart::model::python::dotted(target.name()));
            return Err(raised!(Mismatch, "a number is no `enum class {target}`: {cure}"));
        }
        Ok(operand)
    }

    /// Fails if what the callee writes through `param` would go to a copy.
    pub fn check_writable(&self, operand: &Operand, param: Type) -> PyResult<()> {
        let is_copy = self.copies.borrow().contains(&operand.arg().address());
        if is_copy && parameters::pointed_to(param).is_some_and(|it| !it.is_const) {
            let cure = "the array must be contiguous and aligned";
            return Err(raised!(Mismatch, "the callee may write to it, so {cure}"));
        }
        let written =
            is_copy.then(|| ArrayParameter::of(param).last()).flatten().filter(|it| it.must_share);
        written.map_or(Ok(()), |it| Err(it.cannot_share()).or_raise())
    }

    /// Call it once the library has run.
    pub fn finish(&self) -> PyResult<()> {
        for (view, elements) in &*self.views.borrow() {
            if !view.arg().and_then(Arg::array).is_ok_and(|it| it.raw().is_same_as(elements)) {
                let cure = format!(
                    "pass an array with the result's shape and element type, or a `{}`",
                    view.ty()
                );
                return Err(raised!(
                    Mismatch,
                    "the callee has replaced the memory of an array, so its result is lost: {cure}"
                ));
            }
        }
        self.files.borrow().iter().try_for_each(File::finish)
    }

    fn hold(&self, handle: Handle) -> PyResult<Operand<'_>> {
        self.handles.push_get(Box::new(handle)).operand().or_raise()
    }

    fn callable(&self, value: &Bound<'py, PyAny>) -> PyResult<Operand<'_>> {
        Ok(Arg::from(self.closures.push_get(Box::new(callables::closure(value)?))).into())
    }

    /// A `void*` that a callback gets back as `value` itself. `None` for what has an address of its own.
    pub fn user_data(&self, value: &Bound<'py, PyAny>) -> Option<PyResult<Operand<'_>>> {
        let has_address = value.is_none()
            || cpython::handle_in(value).is_some()
            || value.is_instance_of::<Out>()
            || Buffer::of(value).is_some();
        (!has_address).then(|| self.hold(callables::user_data(value)))
    }

    fn hold_tuple(&self, items: Bound<'py, PyTuple>) -> &[Bound<'py, PyAny>] {
        self.tuples.push_get(Box::new(items)).as_slice()
    }

    /// Converts a value that was made from the caller's.
    fn substitute(&self, value: Bound<'py, PyAny>, wanted: Wanted) -> PyResult<Operand<'_>> {
        self.operand(&self.hold_tuple(PyTuple::new(value.py(), [value])?)[0], wanted)
    }

    /// An object of an array class for `array`. `owner` lends its memory, if the callee may share that.
    fn array(
        &self,
        array: &Array,
        owner: Option<&Bound<PyAny>>,
        parameters: &[ArrayParameter],
    ) -> PyResult<Operand<'_>> {
        let memory = owner.map(|it| Buffer::memory_of(it, array.raw())).transpose()?;
        match (ArrayArgument::new(PERMIT, array, memory.as_ref(), parameters).or_raise()?, memory) {
            (ArrayArgument::View(view), Some(memory)) => {
                self.views.borrow_mut().push((view.clone(), array.raw().clone()));
                Ok(self.hold(view)?.over(self.handles.push_get(Box::new(memory))))
            }
            (ArrayArgument::View(copy) | ArrayArgument::Copy(copy), _) => {
                let operand = self.hold(copy)?.moved();
                self.copies.borrow_mut().push(operand.arg().address());
                Ok(operand)
            }
        }
    }

    fn lent_array(
        &self,
        value: &Bound<PyAny>,
        buffer: &Buffer,
        parameters: &[ArrayParameter],
    ) -> PyResult<Operand<'_>> {
        let array = buffer.array(parameters.iter().flat_map(|it| it.elements).copied());
        let array = array.ok_or_else(|| parameters[0].wrong_elements()).or_raise()?;
        self.array(&array, Some(value), parameters)
    }

    /// An object as it is, unless it is of an array class and only another such class is wanted.
    fn object<'a>(&'a self, value: &'a Bound<'py, PyAny>, wanted: Wanted) -> PyResult<Operand<'a>> {
        if let Some(part) =
            parts::find(value, &|class| wanted().into_iter().any(|it| takes_object(it, class)))?
        {
            return self.substitute(part, wanted);
        }
        let handle = object::handle_of(value)?;
        // An object with an `operator()` is a callable, where nothing else would do.
        let is_other = |&it: &Type| callables::is_callback(it) && !takes_object(it, handle.ty());
        if handle.shape().is_place()
            && value.is_callable()
            && Some(wanted()).is_some_and(|it| !it.is_empty() && it.iter().all(is_other))
        {
            return self.callable(value);
        }
        let types = handle.ty().array_class().map(|_| wanted()).unwrap_or_default();
        let parameters = array_parameters(&types);
        let is_other =
            !parameters.is_empty() && !types.iter().any(|&it| takes_object(it, handle.ty()));
        let converted =
            is_other.then(|| self.lent_array(value, &Buffer::of(value)?, &parameters).ok());
        converted.flatten().map_or_else(|| handle.operand().or_raise(), Ok)
    }

    /// A list or a tuple: the numbers of an array class that is wanted, or else a braced list.
    fn sequence(&self, value: &Bound<'py, PyAny>, wanted: Wanted) -> PyResult<Operand<'_>> {
        let types = wanted();
        let mut parameters = array_parameters(&types);
        parameters.retain(|it| it.elements.len() == 1);
        let wants_array = !parameters.is_empty() && !types.iter().any(|&it| is_sequence(it));
        match wants_array.then(|| NestedNumbers::of(value)).flatten() {
            Some(numbers) if parameters.len() >= types.len() => {
                self.array(&numbers.array(), None, &parameters)
            }
            Some(numbers) => self
                .array(&numbers.array(), None, &parameters)
                .or_else(|_| self.list(value, wanted)),
            None => self.list(value, &|| types.clone()),
        }
    }

    fn list(&self, iterable: &Bound<'py, PyAny>, wanted: Wanted) -> PyResult<Operand<'_>> {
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
        let types = LazyCell::new(|| Vec::from_iter(wanted().into_iter().flat_map(item_types)));
        let wanted = || types.to_vec();
        let mut failure = Ok(());
        // A template is to deduce the element that the list had in C++.
        let element = cpython::element_type(iterable).filter(|_| metart::templates::is_active());
        let typed = |item| Arg::number_as(element?, cpython::plain(item)?.number()?).ok();
        let convert = |item| match element.and_then(|_| typed(item)) {
            Some(number) => Some(number.literal().into()),
            None => self.operand(item, &wanted).map_err(|error| failure = Err(error)).ok(),
        };
        let list = Operand::list(self.hold_tuple(items).iter().map_while(convert));
        let is_tuple = iterable.is_instance_of::<PyTuple>();
        failure.map(|()| if is_tuple { list.with_list_kind(ListKind::Tuple) } else { list })
    }

    pub fn operand<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
    ) -> PyResult<Operand<'a>> {
        match cpython::plain(value).or_else(|| enums::argument(value)) {
            Some(arg) if arg.shape().is_text() => {
                Ok(cpython::lent_text(value).unwrap_or(arg.into()))
            }
            Some(arg) if !arg.shape().is_place() => Ok(arg.into()),
            _ if cpython::handle_in(value).is_some() => self.object(value, wanted),
            _ if self.depth.get() > MAX_DEPTH => Err(raised!(
                Mismatch,
                "an argument may be nested {MAX_DEPTH} deep, and this one is deeper"
            )),
            _ => {
                let outer = self.depth.replace(self.depth.get() + 1);
                let converted = self.convert(value, wanted);
                self.depth.set(outer);
                converted
            }
        }
    }

    fn convert<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
    ) -> PyResult<Operand<'a>> {
        let py = value.py();
        if value.is_exact_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.sequence(value, wanted)
        } else if let Some(reference) = crate::replicated::reference_in(value) {
            let reading = reference.read().or_raise()?;
            let lend = if self.lends_replicas.get() { Reference::lend } else { Reference::view };
            let handle = lend(reference, &reading).or_raise()?;
            self.replicated.borrow_mut().push((reference.clone(), reading));
            self.hold(handle)
        } else if value.is_callable() && wanted().into_iter().any(callables::is_callback) {
            self.callable(value)
        } else if value.is_instance_of::<PyInt>() {
            let too_large = |_| raised!(Range, "the number does not fit in any C++ integer");
            Ok(Arg::integer(value.extract().map_err(too_large)?).into())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Arg::real(number.value()).into())
        } else if value.is_instance_of::<PyString>() {
            let encode = py.get_type::<PyString>().getattr("encode")?;
            self.substitute(encode.call1((value, "utf-8", "surrogateescape"))?, &Vec::new)
        } else if let Some(bytes) = cpython::lent_text(value)
            && !wanted().into_iter().any(is_sequence)
        {
            Ok(bytes)
        } else if let Ok(out) = value.cast::<Out>() {
            out.get().handle(py, wanted)?.operand().or_raise()
        } else if let Ok(number) = value.cast::<PyComplex>() {
            let parts = [number.real(), number.imag()].map(|part| Arg::real(part).into());
            Ok(Operand::list(parts).with_list_kind(ListKind::Complex))
        } else if value.is_instance_of::<PyList>() {
            self.sequence(value, wanted)
        } else if let Some(buffer) = Buffer::of(value) {
            self.buffer(value, buffer, wanted)
        } else {
            self.by_protocol(value, wanted)
        }
    }

    fn buffer(
        &self,
        value: &Bound<'py, PyAny>,
        mut buffer: Buffer,
        wanted: Wanted,
    ) -> PyResult<Operand<'_>> {
        if let Some(number) = buffer.number() {
            return Ok(number.into());
        }
        let pointer = self.points_to_arrays.get().then(|| buffer.pointer_type()).flatten();
        let types = pointer.map_or_else(wanted, |it| vec![it]);
        if buffer.has_records()
            && let Some(reordered) = buffer.match_records(value, &types)?
        {
            return self.list(&reordered.call_method0("tolist")?, wanted);
        }
        if let Some(vector) = buffer.to_vector(&types).or_raise()? {
            return Ok(self.hold(vector)?.moved());
        }
        let parameters = array_parameters(&types);
        if !parameters.is_empty() && buffer.rank() > 0 && !buffer.suits_pointer(&types) {
            let made = self.lent_array(value, &buffer, &parameters);
            // As a braced list, its numbers could pass for the arguments of a constructor.
            if made.is_ok() || !types.iter().any(|&it| is_sequence(it)) {
                return made;
            }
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
                self.substitute(value.py().get_type::<PyBytes>().call1((value,))?, wanted)
            }
            None => self.by_protocol(value, wanted),
        }
    }

    fn by_protocol(&self, value: &Bound<'py, PyAny>, wanted: Wanted) -> PyResult<Operand<'_>> {
        let class = value.get_type();
        let large_dict = value.cast_exact::<PyDict>().ok().filter(|it| it.len() >= BULK);
        if let Some(map) = large_dict.and_then(|it| plain_map(it, &wanted())) {
            return Ok(self.hold(map)?.moved());
        }
        if !value.is_instance_of::<PyDict>()
            && let Some((file, stream)) = File::open(value, &wanted())?
        {
            self.files.borrow_mut().push(file);
            return self.hold(stream);
        }
        if value.is_instance_of::<PyDict>() || (class.hasattr("keys")? && class.hasattr("items")?) {
            let pairs = self.list(&value.call_method0("items")?, wanted)?;
            return Ok(pairs.with_list_kind(ListKind::Dictionary));
        }
        if class.hasattr("__iter__")? || class.hasattr("__len__")? {
            return self.list(value, wanted);
        }
        for protocol in ["__fspath__", "__index__", "__float__"] {
            if class.hasattr(protocol)? {
                return self.substitute(value.call_method0(protocol)?, wanted);
            }
        }
        if let Some(duration) = duration::convert(value, &wanted())? {
            return Ok(self.hold(duration)?.moved());
        }
        if value.is_callable() && !value.is_instance_of::<pyo3::types::PyType>() {
            return self.callable(value);
        }
        Err(raised!(Mismatch, "a Python `{}` has no C++ counterpart", type_name(value)))
    }
}
