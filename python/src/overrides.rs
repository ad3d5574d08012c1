//! Finds which virtual methods a Python class overrides, and makes its objects.

use crate::callables::{arity, without_self};
use crate::cpython::{self, Arguments, UnderGil, look_up, own_class};
use crate::errors::{OrRaise, raised};
use crate::invoke::{self, Manner};
use foldhash::HashMap;
use metart::callback::{Overridable, Subclass, SubclassBuilder, virtual_methods};
use metart::model::Function;
use metart::model::python as names;
use metart::{Klass, Live, Member};
use pyo3::prelude::*;
use pyo3::types::{PyFunction, PyString, PyType};
use std::cell::{LazyCell, RefCell};

/// The index of each virtual method that is overridden, with the name of its Python method.
type Overrides<'py> = Vec<(usize, Bound<'py, PyString>)>;

#[derive(Default)]
struct Known {
    /// By Python class: its version when it was examined, its C++ base, and the outcome.
    classes: HashMap<usize, (u32, Klass, Option<Subclass>)>,
    /// Python classes with the same overrides share their vtables, which are never freed.
    subclasses: HashMap<(Klass, Vec<usize>), Subclass>,
}

static KNOWN: UnderGil<LazyCell<RefCell<Known>>> =
    UnderGil::constant(LazyCell::new(RefCell::default));

/// What a Python method has to be called, to override `function`.
pub fn python_name(function: &Function<Live>) -> String {
    let mut special =
        names::operator_methods(&function.name, function.params.len() + 1, 0).into_iter();
    match function.name.as_str() {
        "operator()" => "__call__".to_owned(),
        "operator[]" => "__getitem__".to_owned(),
        "operator bool" => "__bool__".to_owned(),
        name => special.next().map_or_else(|| names::attribute(name).into_owned(), |it| it.name),
    }
}

/// What Python code has defined under `name`, and in which class, unless a C++ class comes first.
fn defined<'py>(
    class: &Bound<'py, PyType>,
    name: &Bound<'py, PyString>,
) -> PyResult<Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
    for base in class.mro() {
        let members = base.getattr(pyo3::intern!(class.py(), "__dict__"))?;
        if members.contains(name)? {
            let is_ours = own_class(&base).is_some()
                || cpython::object_type(class.py()).is_subclass(&base)?;
            return Ok((!is_ours).then_some((members.get_item(name)?, base)));
        }
    }
    Ok(None)
}

/// The overloads among `methods`, which have one name, that `value` can be called for.
fn overridden(
    value: &Bound<PyAny>,
    bound: &Bound<PyAny>,
    methods: &[(usize, &Overridable)],
) -> PyResult<Vec<usize>> {
    let takes = if value.is_instance_of::<PyFunction>() {
        without_self(arity(value)?)
    } else {
        arity(bound)?
    };
    let fitting: Vec<_> =
        methods.iter().filter(|it| takes.contains(&it.1.function.params.len())).collect();
    let open: Vec<_> = fitting.iter().filter(|it| it.1.check().is_ok()).map(|it| it.0).collect();
    match fitting.first() {
        Some(first) if open.is_empty() => first.1.check().or_raise().map(|()| open),
        Some(_) => Ok(open),
        None => {
            let all = String::from_iter(
                methods.iter().map(|it| format!("\n  {}", it.1.function.signature)),
            );
            Err(raised!(
                Mismatch,
                "{} has to take `self` and the parameters of the virtual method that it overrides:{all}",
                value.repr()?
            ))
        }
    }
}

/// It is an error if a member of `class` would seem to override a virtual method of `base`, and cannot.
pub fn find<'py>(class: &Bound<'py, PyType>, base: Klass) -> PyResult<Overrides<'py>> {
    let py = class.py();
    let methods = match virtual_methods(base) {
        Ok(methods) if !cpython::is_exception_class(class) => methods,
        other => {
            let copied = "C++ throws a copy of an exception, which cannot call Python".to_owned();
            return refuse_overrides(
                class,
                base,
                &other.map_or_else(|it| it.to_string(), |_| copied),
            )
            .map(|()| Vec::new());
        }
    };
    let mut by_name = std::collections::BTreeMap::<_, Vec<_>>::new();
    methods
        .iter()
        .enumerate()
        .for_each(|it| by_name.entry(python_name(it.1.function)).or_default().push(it));
    let mut found = Overrides::new();
    for (name, methods) in by_name {
        let name = PyString::intern(py, &name);
        let Some((value, owner)) = defined(class, &name)? else { continue };
        let bound = class.getattr(&name)?;
        if bound.is_callable() {
            found.extend(
                overridden(&value, &bound, &methods)?.into_iter().map(|it| (it, name.clone())),
            );
        } else if owner.is_instance(&cpython::metaclass(py))? {
            return Err(raised!(
                Mismatch,
                "`{}` is virtual, so `{name}` has to be a method",
                methods[0].1.function.signature
            ));
        }
    }
    Ok(found)
}

/// The methods of a Python class that override virtual ones of `base`.
#[pyfunction(name = "overridden")]
pub fn overridden_names<'py>(
    cls: &Bound<'py, PyType>,
    base: &Bound<PyType>,
) -> PyResult<Vec<Bound<'py, PyString>>> {
    let found = own_class(base).map(|base| find(cls, base)).transpose()?;
    Ok(found.into_iter().flatten().map(|it| it.1).collect())
}

fn refuse_overrides(class: &Bound<PyType>, base: Klass, cause: &str) -> PyResult<()> {
    for name in base.member_names() {
        let Ok(Some(Member::Method(method))) = base.find_member(name) else { continue };
        for function in method.functions().filter(|it| it.is_virtual) {
            let defined = defined(class, &PyString::new(class.py(), &python_name(function)))?;
            if defined.is_some_and(|it| {
                own_class(&it.1).is_none()
                    && it.1.is_instance(&cpython::metaclass(class.py())).unwrap_or(false)
            }) {
                return Err(raised!(Unavailable, "`{base}::{name}` cannot be overridden: {cause}"));
            }
        }
    }
    Ok(())
}

/// `None` if a plain object of `base` will do.
fn subclass_for(class: &Bound<PyType>, base: Klass) -> PyResult<Option<Subclass>> {
    let (known, key) = (KNOWN.get(class.py()), class.as_ptr().addr());
    // A lookup gives the class a version.
    look_up(class, pyo3::intern!(class.py(), "__init__"));
    let version = cpython::version_of(class);
    if let Some(&(.., subclass)) = known
        .borrow()
        .classes
        .get(&key)
        .filter(|it| (it.0, it.1) == (version, base) && version != 0)
    {
        return Ok(subclass);
    }
    let overrides = find(class, base)?;
    let derivation =
        base.ty().def().derivation.as_ref().filter(|_| !cpython::is_exception_class(class));
    let is_plain = derivation
        .is_none_or(|it| it.constructors.is_empty() && base.ty().check_destructible().is_ok());
    let mut subclass = None;
    if !overrides.is_empty() || !is_plain {
        let key = (base, Vec::from_iter(overrides.iter().map(|it| it.0)));
        let shared = known.borrow().subclasses.get(&key).copied();
        let name = class.qualname()?.to_string();
        let make = || cpython::subclass(SubclassBuilder::new(base)?, &name, &overrides);
        let made = shared.map_or_else(make, Ok).or_raise()?;
        subclass = Some(*known.borrow_mut().subclasses.entry(key).or_insert(made));
    }
    known.borrow_mut().classes.insert(key, (version, base, subclass));
    Ok(subclass)
}

/// What `base.__init__` does to a new object.
pub fn initialise(object: &Bound<PyAny>, base: Klass, arguments: Arguments) -> PyResult<()> {
    let class = object.get_type();
    let is_derived = own_class(&class).is_none();
    if is_derived && crate::parts::construct(object, base.ty(), arguments)? {
        return Ok(());
    }
    let subclass = if is_derived { subclass_for(&class, base)? } else { None };
    let constructors = subclass.map_or_else(|| base.constructors(), Subclass::constructors);
    cpython::initialise(object, || invoke::call(constructors, None, arguments, Manner::Plain))?;
    if is_derived { cpython::tie(object, subclass).or_raise() } else { Ok(()) }
}

/// The C++ object, or with overrides a copy of it, in a Python class that derives from its own.
#[pyfunction]
pub fn as_subclass<'py>(
    object: &Bound<'py, PyAny>,
    cls: &Bound<'py, PyType>,
) -> cpython::AnyResult<'py> {
    let handle = crate::object::handle_of(object)?;
    let base = Klass::of(handle.ty()).or_raise()?;
    if subclass_for(cls, base)?.is_none() {
        let made = cpython::wrap_as(cls, handle.clone())?;
        return cpython::tie(&made, None).or_raise().map(|()| made);
    }
    let made = cpython::wrap_as(
        cls,
        metart::managed::Handle::constant(cpython::PERMIT, metart::Arg::VOID),
    )?;
    initialise(&made, base, Arguments::positional(std::slice::from_ref(object))).map(|()| made)
}

/// Fails if `value`, as an attribute of one object, would seem to override a virtual method.
pub fn check_attribute(object: &Bound<PyAny>, name: &str) -> PyResult<()> {
    let methods = cpython::class_of(&object.get_type()).and_then(|it| virtual_methods(it).ok());
    match methods.unwrap_or_default().iter().find(|it| it.function.name == names::unescaped(name)) {
        Some(it) => Err(raised!(
            Mismatch,
            "`{}` is virtual, and C++ calls only the methods of a class: define `{name}` there",
            it.function.signature
        )),
        None => Ok(()),
    }
}
