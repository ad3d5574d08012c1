//! Keeps an object of a Python subclass alive for as long as C++ may use it. See [`managed::peer`].
//!
//! Its finalizer parks it when the last reference goes. Python's own collector must not take it for
//! garbage before that, since it would close the files among its attributes. So it is not tracked, and
//! [`super::reachability`] finds its cycles instead.
//!
//! Invariant: while a C++ object's state is not zero, it leads to a live Python object.

use super::PERMIT;
use super::instance::handle_at;
use super::reentry::{self, Exposed};
use metart::callback::{Subclass, replace_state};
use metart::managed::{self, Handle, Peer};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

/// A state is the negated address, which no scan follows into Python's heap.
#[inline(always)]
pub(super) fn object_of(state: usize) -> *mut PyObject {
    std::ptr::with_exposed_provenance_mut(state.wrapping_neg())
}

struct PythonPeer {
    object: *mut PyObject,
    /// If its C++ object has our vtables.
    derived: Option<(Subclass, Exposed)>,
    is_parked: Cell<bool>,
    /// The references that its finalizer has, while that is running.
    borrowed: Cell<isize>,
}

impl Peer for PythonPeer {
    fn id(&self) -> usize {
        self.object.expose_provenance()
    }

    fn is_parked(&self) -> bool {
        self.is_parked.get()
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the object lives as long as its peer, which is used under the GIL.
        self.is_parked.get() && unsafe { ffi::Py_REFCNT(self.object) } == 1 + self.borrowed.get()
    }

    fn finalize(&self) {
        // SAFETY: the object is live, and its record has no peer any more, so `finalizer` only calls `__del__`.
        // CPython runs a finalizer once for a class that it can track, and parking has used that up.
        unsafe {
            match self.is_parked.get() {
                true if ffi::PyObject_IS_GC(self.object) != 0 => call_del(self.object),
                true => {}
                false => ffi::PyObject_CallFinalizer(self.object),
            }
        }
    }
}

impl Drop for PythonPeer {
    fn drop(&mut self) {
        // SAFETY: the object is live or is being deallocated, and the GIL is held.
        unsafe {
            if let Some(object) = self.derived.as_ref().and(handle_at(self.object).fixed()) {
                replace_state(PERMIT, object, 0);
            }
            let is_live = ffi::Py_REFCNT(self.object) > 0;
            if is_live
                && ffi::PyObject_IS_GC(self.object) != 0
                && ffi::PyObject_GC_IsTracked(self.object) == 0
            {
                ffi::PyObject_GC_Track(self.object.cast());
            }
            if self.is_parked.get() {
                ffi::Py_DECREF(self.object);
            }
        }
    }
}

fn python_peer(peer: Rc<dyn Peer>) -> Option<Rc<PythonPeer>> {
    (peer as Rc<dyn Any>).downcast().ok()
}

/// Calls the `__del__` of the object's class, if that has one.
///
/// # Safety
/// The object is live, and the GIL is held.
unsafe fn call_del(object: *mut PyObject) {
    Python::attach(|py| {
        // SAFETY: it is live.
        let object = unsafe { Bound::from_borrowed_ptr(py, object) };
        let current = PyErr::take(py);
        let method = super::handlers::look_up(&object.get_type(), pyo3::intern!(py, "__del__"));
        if let Some(Err(error)) = method.as_ref().map(|it| it.call1((&object,))) {
            error.write_unraisable(py, method.as_ref());
        }
        current.into_iter().for_each(|it| it.restore(py));
    })
}

unsafe extern "C" fn finalizer(object: *mut PyObject) {
    // SAFETY: CPython calls it with the GIL and a reference, for a class that `tie` was given an object of.
    unsafe {
        let handle = handle_at(object);
        let Some(peer) = handle
            .peer()
            .and_then(python_peer)
            .filter(|it| it.object == object && !it.is_parked.get())
        else {
            return call_del(object);
        };
        if !handle.may_outlive_handle() {
            call_del(object);
            return drop(handle.take_peer());
        }
        ffi::Py_INCREF(object);
        peer.is_parked.set(true);
        peer.borrowed.set(ffi::Py_REFCNT(object) - 1);
        let parked = Rc::downgrade(&peer);
        drop(peer);
        handle.note_parked();
        parked.upgrade().inspect(|it| it.borrowed.set(0));
    }
}

/// Unties an object that is being deallocated with no finalizer run, as after a change of its class.
///
/// # Safety
/// It is an `Instance`.
#[inline]
pub(super) unsafe fn untie(object: *mut PyObject) {
    // SAFETY: an `Instance` has a handle.
    let handle = unsafe { handle_at(object) };
    if handle.peer().is_some_and(|it| it.id() == object.addr()) {
        handle.take_peer();
    }
}

/// Called once C++, or the collector, has destroyed the C++ half.
pub(super) unsafe fn dispose(state: usize, object: *mut u8) {
    managed::peer::note_destroyed(object);
    if state == 0 {
        return;
    }
    if !reentry::holds_gil() {
        return reentry::schedule_cleanup();
    }
    reentry::enter(|_| {
        // SAFETY: a state leads to a live `Instance`.
        let handle = unsafe { handle_at(object_of(state)) };
        let peer = handle.take_peer().filter(|it| it.is_parked());
        peer.inspect(|it| it.finalize());
    });
}

/// Ties an object of a Python subclass to its C++ object, which `subclass` has just made, if given.
pub fn tie(object: &Bound<PyAny>, subclass: Option<Subclass>) -> metart::Result<()> {
    let Some(handle) =
        super::instance::own_handle(object).filter(|it| it.is_owner() || it.shape().is_place())
    else {
        return Ok(());
    };
    let (py, object) = (object.py(), object.as_ptr());
    let derived = subclass.filter(|it| it.has_state()).map(|it| (it, Exposed::new(py)));
    let peer = PythonPeer { object, derived, is_parked: Cell::new(false), borrowed: Cell::new(0) };
    if handle.set_peer(Rc::new(peer)) {
        // SAFETY: the class is a Python subclass of ours, whose finalizer only calls `__del__`, as ours does too.
        unsafe {
            (*ffi::Py_TYPE(object)).tp_finalize = Some(finalizer);
            if ffi::PyObject_IS_GC(object) != 0 {
                ffi::PyObject_GC_UnTrack(object.cast());
            }
        }
        subclass
            .map_or(Ok(()), |it| handle.attach(it, object.expose_provenance().wrapping_neg()))?;
    }
    Ok(())
}

/// The subclass whose vtables this object's C++ half has.
#[inline]
pub fn subclass_of(object: &Bound<PyAny>, handle: &Handle) -> Option<Subclass> {
    let peer = python_peer(handle.peer()?).filter(|it| it.object == object.as_ptr())?;
    peer.derived.as_ref().map(|it| it.0)
}

/// The object of a Python subclass that `handle` stands for, or else the handle again.
pub(super) fn existing(py: Python<'_>, handle: Handle) -> Result<Bound<'_, PyAny>, Handle> {
    let Some(peer) = handle.peer_object().and_then(python_peer) else { return Err(handle) };
    // SAFETY: the object of a peer is a live `Instance`.
    unsafe {
        let object = Bound::from_borrowed_ptr(py, peer.object);
        handle_at(peer.object).absorb(handle);
        Ok(whole(object))
    }
}

/// The object that a part belongs to, as `metart._parts` has it, or else the object itself.
fn whole(object: Bound<'_, PyAny>) -> Bound<'_, PyAny> {
    let name = pyo3::intern!(object.py(), "whole object");
    let is_part = super::handlers::look_up(&object.get_type(), name).is_some();
    is_part.then(|| object.getattr(name).ok()).flatten().unwrap_or(object)
}

/// The object of a Python subclass that lies at `address`.
pub fn at_address(py: Python<'_>, address: *mut u8) -> Option<Bound<'_, PyAny>> {
    let peer = managed::peer::at_address(address).and_then(python_peer)?;
    // SAFETY: the object of a peer is live.
    Some(whole(unsafe { Bound::from_borrowed_ptr(py, peer.object) }))
}
