//! Finds the Python objects that only C++ keeps alive, as Python's collector finds garbage: an object is
//! reachable from elsewhere if it has more references than the objects in question account for.
//!
//! Invariant: no Python code runs during a search.

use super::instance::own_handle;
use foldhash::HashMap;
use metart::managed::{Suspect, Unreachable};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::ffi::{c_int, c_void};

/// What a set of objects leads to, short of classes and modules.
pub struct Subgraph<'py> {
    py: Python<'py>,
    index: HashMap<*mut PyObject, usize>,
    objects: Vec<*mut PyObject>,
    is_reachable: Vec<bool>,
}

/// The objects that `object` refers to.
///
/// # Safety
/// It is live, and the GIL is held.
unsafe fn referents(object: *mut PyObject) -> Vec<*mut PyObject> {
    unsafe extern "C" fn visit(referent: *mut PyObject, found: *mut c_void) -> c_int {
        // SAFETY: it is the vector below.
        unsafe { (*found.cast::<Vec<_>>()).push(referent) };
        0
    }
    let mut found = Vec::<*mut PyObject>::new();
    // SAFETY: an object that the collector could track has a traversal, which only visits.
    unsafe {
        if ffi::PyObject_IS_GC(object) != 0 {
            (*ffi::Py_TYPE(object))
                .tp_traverse
                .map(|it| it(object, visit, (&raw mut found).cast()));
        }
        // These lead to the whole program, and are hardly ever garbage.
        let globals = if ffi::PyFunction_Check(object) != 0 {
            ffi::PyFunction_GetGlobals(object)
        } else {
            std::ptr::null_mut()
        };
        found.retain(|&it| {
            !it.is_null()
                && it != globals
                && ffi::PyType_Check(it) == 0
                && ffi::PyModule_Check(it) == 0
        });
    }
    found
}

impl<'py> Subgraph<'py> {
    /// Each root comes with the number of references that C++ has to it.
    ///
    /// # Safety
    /// The roots are live.
    unsafe fn new(
        py: Python<'py>,
        roots: impl Iterator<Item = (*mut PyObject, isize)>,
    ) -> Subgraph<'py> {
        let (mut index, mut objects, mut known) = (HashMap::default(), Vec::new(), Vec::new());
        let mut add = |object: *mut PyObject, references: isize, objects: &mut Vec<_>| {
            let at = *index.entry(object).or_insert_with(|| {
                objects.push(object);
                known.push(0);
                objects.len() - 1
            });
            known[at] += references;
            at
        };
        roots.for_each(|(root, references)| _ = add(root, references, &mut objects));
        let mut edges: Vec<Vec<usize>> = Vec::new();
        while let Some(&object) = objects.get(edges.len()) {
            // SAFETY: it is a root, or a live object refers to it.
            let matters = |&it: &*mut PyObject| unsafe {
                ffi::PyObject_IS_GC(it) != 0 || own_handle(&Borrowed::from_ptr(py, it)).is_some()
            };
            // SAFETY: as above.
            let next = unsafe { referents(object) }.into_iter().filter(matters);
            edges.push(next.map(|it| add(it, 1, &mut objects)).collect());
        }
        // SAFETY: each is live.
        let mut pending: Vec<_> = (0..objects.len())
            .filter(|&at| unsafe { ffi::Py_REFCNT(objects[at]) } != known[at])
            .collect();
        let mut is_reachable = vec![false; objects.len()];
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut is_reachable[at], true) {
                pending.extend(&edges[at]);
            }
        }
        Subgraph { py, index, objects, is_reachable }
    }

    /// The objects that each have one reference which does not count.
    pub fn of(
        py: Python<'py>,
        roots: &[&Py<PyAny>],
        references: impl Fn(usize) -> isize,
    ) -> Subgraph<'py> {
        // SAFETY: a `Py` keeps its object alive.
        unsafe {
            Subgraph::new(
                py,
                roots.iter().enumerate().map(|(at, it)| (it.as_ptr(), references(at))),
            )
        }
    }

    pub fn is_reachable(&self, object: *mut PyObject) -> bool {
        self.index.get(&object).is_none_or(|&at| self.is_reachable[at])
    }
}

/// The search that [`metart::managed::collect_cycles`] asks for. The id of each suspect has to be the
/// address of a live object.
pub fn search(py: Python, suspects: &mut Vec<Suspect>) -> Vec<Unreachable> {
    let object = |it: &Suspect| std::ptr::with_exposed_provenance_mut(it.id);
    // SAFETY: a peer's object is live, and so is a callable while its callback is. No code has run since.
    let graph = unsafe {
        Subgraph::new(py, suspects.iter().map(|it| (object(it), isize::from(it.is_held))))
    };
    suspects.retain(|it| !graph.is_reachable(object(it)));
    let unreachable = graph.objects.iter().zip(&graph.is_reachable).filter(|it| !it.1);
    unreachable
        .filter_map(|(&it, _)| {
            // SAFETY: each is live.
            own_handle(&*unsafe { Borrowed::from_ptr(graph.py, it) })?.unreachable()
        })
        .collect()
}
