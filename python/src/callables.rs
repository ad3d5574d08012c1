//! Python callables and user data, for as long as C++ may use them.
//!
//! A `std::function` tells when it is done with its callable. A function pointer or a `void*` does not. So
//! its Python object is kept while a scan finds the pointer, and also while the program has the object.

use crate::cpython::{self, PERMIT, Subgraph, UnderGil};
use foldhash::HashMap;
use metart::Type;
use metart::callback::{Callable, Callback, Closure, Signature, WeakCallback};
use metart::managed::{self, Handle, Suspect};
use metart::model::FunctionKind;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// How many positional arguments a callable takes. One that does not tell may take any number.
pub fn arity(callable: &Bound<PyAny>) -> PyResult<RangeInclusive<usize>> {
    const TAKES_MORE: usize = 4;
    let py = callable.py();
    if !cpython::is_bare_function(callable) {
        if let Some((function, _)) = cpython::parts_of_method(callable) {
            return arity(&function).map(without_self);
        }
        // `inspect` takes many microseconds, so the common cases avoid it.
        if cpython::is_unary_builtin(callable) {
            return Ok(1..=1);
        }
        let method = cpython::look_up(&callable.get_type(), intern!(py, "__call__"));
        if let Some(method) = method.filter(cpython::is_bare_function)
            && !callable.hasattr(intern!(py, "__wrapped__"))?
        {
            return arity(&method).map(without_self);
        }
        let (least, most): (_, Option<_>) =
            py.import("metart._callables")?.call_method1("arity", (callable,))?.extract()?;
        return Ok(least..=most.unwrap_or(usize::MAX));
    }
    let code = callable.getattr(intern!(py, "__code__"))?;
    let count: usize = code.getattr(intern!(py, "co_argcount"))?.extract()?;
    let flags: usize = code.getattr(intern!(py, "co_flags"))?.extract()?;
    let defaults =
        callable.getattr(intern!(py, "__defaults__"))?.cast::<PyTuple>().map_or(0, |it| it.len());
    Ok(count.saturating_sub(defaults)..=if flags & TAKES_MORE == 0 { count } else { usize::MAX })
}

pub fn without_self(arity: RangeInclusive<usize>) -> RangeInclusive<usize> {
    let most = if *arity.end() == usize::MAX { usize::MAX } else { arity.end().saturating_sub(1) };
    arity.start().saturating_sub(1)..=most
}

/// Whether it is a function pointer or a `std::function`.
pub fn is_callback(param: Type) -> bool {
    let ty = managed::parameters::bare(param);
    ty.pointee().map_or(ty, |it| it.ty).def().callback.is_some()
}

/// Whether it is a pointer to a function that takes a `void*`.
pub fn takes_user_data(param: Type) -> bool {
    let function = param.pointee().and_then(|it| it.ty.def().callback.as_ref());
    function.is_some_and(|it| it.function.params.iter().any(|it| is_void_pointer(it.ty)))
}

pub fn is_void_pointer(ty: Type) -> bool {
    ty.pointee().is_some_and(|it| it.ty == Type::VOID)
}

/// A Python object that C++ has a raw pointer for.
struct Pointed {
    object: Py<PyAny>,
    /// Its function, or else a token that the records of its user data share.
    target: Result<Callback, Rc<managed::Kept<()>>>,
}

impl Pointed {
    /// Whether a scan has yet to find that no pointer is left.
    fn is_pointed_to(&self) -> bool {
        self.target.as_ref().map_or_else(|it| Rc::strong_count(it) > 1, |it| it.other_owners() > 0)
    }

    /// Its own, and that of its handler.
    fn references(&self) -> isize {
        1 + isize::from(self.target.is_ok())
    }
}

/// The function, the object that it is bound to, and the signature. User data has only the first.
type Key = (usize, usize, usize);

#[derive(Default)]
struct Registry {
    pointed: RefCell<HashMap<Key, Pointed>>,
    /// Each callback of a `std::function`, with the address of its callable.
    functors: RefCell<Vec<(WeakCallback, usize)>>,
    /// The size at which `pointed` is pruned next.
    limit: Cell<usize>,
}

fn registry(py: Python<'_>) -> &Registry {
    static REGISTRY: UnderGil<std::cell::LazyCell<Registry>> =
        UnderGil::constant(std::cell::LazyCell::new(Registry::default));
    REGISTRY.get(py)
}

impl Registry {
    /// Forgets what neither C++ nor the program can reach. A method counts as reached if its object is.
    fn prune(&self, py: Python) {
        let mut pointed = self.pointed.borrow_mut();
        let unused: Vec<_> = pointed.values().filter(|it| !it.is_pointed_to()).collect();
        let graph = Subgraph::of(py, &Vec::from_iter(unused.iter().map(|it| &it.object)), |at| {
            unused[at].references()
        });
        let is_garbage = |&(_, bound_to, _): &Key, it: &mut Pointed| {
            let is_reached = graph.is_reachable(it.object.as_ptr())
                || (bound_to != 0
                    && graph.is_reachable(std::ptr::without_provenance_mut(bound_to)));
            !it.is_pointed_to() && !is_reached
        };
        let garbage: Vec<_> = pointed.extract_if(is_garbage).collect();
        self.limit.set(2 * pointed.len());
        drop(pointed);
        garbage.into_iter().for_each(|(_, it)| it.object.drop_ref(py));
    }

    fn add(&self, py: Python, key: Key, pointed: Pointed) {
        if self.pointed.borrow().len() >= self.limit.get().max(256) {
            self.prune(py);
        }
        self.pointed.borrow_mut().insert(key, pointed);
    }
}

struct PythonCallable<'py>(Bound<'py, PyAny>, RangeInclusive<usize>);

impl Callable for PythonCallable<'_> {
    fn arity(&self) -> RangeInclusive<usize> {
        self.1.clone()
    }

    fn bind(&self, signature: &'static Signature) -> metart::Result<Callback> {
        let (object, registry) = (&self.0, registry(self.0.py()));
        if signature.function().kind != FunctionKind::Free {
            let (made, mut functors) =
                (cpython::callback(object, &self.1, signature), registry.functors.borrow_mut());
            if functors.len() == functors.capacity() {
                functors.retain(|it| it.0.is_alive());
                let kept = functors.len();
                functors.reserve(kept);
            }
            functors.push((made.downgrade(), object.as_ptr().addr()));
            return Ok(made);
        }
        // A library finds the listener that it is to remove by comparing pointers.
        let parts =
            cpython::parts_of_method(object).map(|it| (it.0.as_ptr().addr(), it.1.as_ptr().addr()));
        let (function, bound_to) = parts.unwrap_or((object.as_ptr().addr(), 0));
        let key = (function, bound_to, std::ptr::from_ref(signature).addr());
        let known = registry.pointed.borrow().get(&key).and_then(|it| it.target.clone().ok());
        Ok(known.unwrap_or_else(|| {
            let made = cpython::callback(object, &self.1, signature);
            registry.add(
                object.py(),
                key,
                Pointed { object: object.clone().unbind(), target: Ok(made.clone()) },
            );
            made
        }))
    }
}

/// A callable as an argument. A function of a module is called directly.
pub fn closure<'py>(callable: &Bound<'py, PyAny>) -> PyResult<Closure<'py>> {
    Ok(match (cpython::hooks().free_function)(callable) {
        Some(function) => Closure::new(function),
        None => Closure::new(PythonCallable(callable.clone(), arity(callable)?)),
    })
}

/// A `void*` that stands for `object`, and that C++ may only hand back.
pub fn user_data(object: &Bound<PyAny>) -> Handle {
    let (registry, key) = (registry(object.py()), (object.as_ptr().addr(), 0, 0));
    let known = registry.pointed.borrow().get(&key).and_then(|it| it.target.clone().err());
    let token = known.unwrap_or_else(|| {
        let token = Rc::new(managed::Kept(()));
        registry.add(
            object.py(),
            key,
            Pointed { object: object.clone().unbind(), target: Err(token.clone()) },
        );
        token
    });
    Handle::opaque_pointer(PERMIT, object.as_ptr().cast(), token)
}

/// The Python object that a `void*` stands for, if it is [`user_data`] or an object of a subclass.
pub fn behind(py: Python<'_>, pointer: *mut u8) -> Option<Bound<'_, PyAny>> {
    let known = registry(py)
        .pointed
        .borrow()
        .get(&(pointer.addr(), 0, 0))
        .map(|it| it.object.bind(py).clone());
    known.or_else(|| cpython::peer_at(py, pointer))
}

/// Destroys what only cycles through C++ keep alive. Python's own collection should follow.
#[pyfunction]
pub fn collect_cycles(py: Python) {
    let registry = registry(py);
    cpython::release_deferred(py);
    // These keep each callable alive during the search, whatever other threads destroy.
    let functors: Vec<_> =
        registry.functors.borrow().iter().filter_map(|it| Some((it.0.upgrade()?, it.1))).collect();
    let mut suspects: Vec<_> = functors
        .iter()
        .map(|(it, id)| Suspect::behind(*id, it.address(), it.other_owners()))
        .collect();
    for it in registry.pointed.borrow().values() {
        let address = it.target.as_ref().map_or(it.object.as_ptr().cast(), Callback::address);
        // One that is not pointed to needs no evidence against it.
        let suspect =
            || Suspect::behind(it.object.as_ptr().addr(), address, usize::from(it.is_pointed_to()));
        suspects.extend((0..it.references()).map(|_| suspect()));
    }
    managed::collect_cycles(PERMIT, suspects, &mut |suspects| cpython::search(py, suspects));
    drop(functors);
    if !registry.pointed.borrow().is_empty() {
        managed::collect(PERMIT);
        registry.prune(py);
    }
}
