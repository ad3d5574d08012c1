//! Finds the runtime's [`CachedCall`] by the Python classes of the arguments, and runs it.
//!
//! Invariant: nothing is decided here. A call that no entry covers takes the general path.

mod input;
mod output;

use super::{AnyResult, Arguments, instance};
use input::Reader;
use metart::container::smart_target;
use metart::managed::{CallEffects, CallHandles, Handle};
use metart::model::FunctionKind;
use metart::{CachedCall, CallPlan, MAX_CACHED_PARAMETERS, MaybeStatic, SelectedPlan};
use output::{Output, ReadyCall};
use pyo3::exceptions::PyBaseException;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;

/// For one function. Further combinations of classes take the general path.
const MAX_ENTRIES: usize = 16;

/// A cached call, for values of certain Python classes. It keeps the classes and the keywords alive.
struct CacheEntry {
    call: &'static CachedCall,
    /// The class of the receiver, if there is one. It is then the first value.
    receiver: Option<*mut PyTypeObject>,
    args: Vec<(*mut PyTypeObject, Reader)>,
    /// The number of values, with the receiver.
    count: usize,
    /// The names of the last values.
    keywords: Vec<*mut PyObject>,
    output: Output,
    effects: &'static CallEffects,
    receiver_escapes: bool,
    /// The lifetime rules need the handles of the arguments.
    needs_handles: bool,
    /// It takes and returns only numbers, so a smaller and quicker function can run it.
    is_numeric: bool,
    next: Cell<Option<&'static CacheEntry>>,
}

/// The cached calls of one function. Like meta objects, they last as long as the process.
#[derive(Default)]
pub struct CallCache {
    first: Cell<Option<&'static CacheEntry>>,
    /// The plans that have been tried, each with a hash of the classes of its values.
    tried: RefCell<Vec<(*const CallPlan, usize)>>,
}

impl CacheEntry {
    fn new(
        plan: &'static CallPlan,
        effects: &'static CallEffects,
        this: Option<&Bound<PyAny>>,
        Arguments { values, keywords }: Arguments,
    ) -> Option<CacheEntry> {
        let call = plan.cached_call().filter(|it| it.args().len() == values.len())?;
        if this.map_or(plan.function().needs_object(), |it| instance::handle_in(it).is_none()) {
            return None;
        }
        // Its result stays a pointer, where that of any other call becomes the object.
        if plan.function().kind == FunctionKind::Constructor
            && smart_target(call.result.ty).is_some()
        {
            return None;
        }
        let class_of = |value: &Bound<PyAny>| value.get_type().into_ptr().cast();
        let mut args = Vec::new();
        for ((value, arg), position) in values.iter().zip(call.args()).zip(1..) {
            let reader = Reader::new(value, arg, effects, position)?;
            args.push((class_of(value), reader));
        }
        let output = Python::attach(|py| Output::new(py, call, effects))?;
        let needs_handles = output.is_linked()
            || !effects.ignores_arguments()
            || args.iter().any(|it| matches!(it.1, Reader::RetainedText(_)));
        Some(CacheEntry {
            call,
            receiver: this.map(class_of),
            count: values.len() + usize::from(this.is_some()),
            keywords: keywords.iter().map(|it| it.clone().into_ptr()).collect(),
            output,
            effects,
            receiver_escapes: effects.escapes(0),
            needs_handles,
            is_numeric: matches!(output, Output::Number(_))
                && keywords.is_empty()
                && !needs_handles
                && args.iter().all(|it| it.1.is_number()),
            args,
            next: Cell::default(),
        })
    }

    /// The result, or null with an exception set. `None` if the entry does not cover the values.
    ///
    /// # Safety
    /// `values` are `self.count` live objects.
    #[inline(always)]
    unsafe fn run<const NUMERIC: bool>(
        &self,
        py: Python,
        mut values: *const *mut PyObject,
        handles: CallHandles,
    ) -> Option<*mut PyObject> {
        let mut payloads = [const { MaybeUninit::uninit() }; MAX_CACHED_PARAMETERS];
        let mut receiver = std::ptr::null_mut();
        // SAFETY: each value is checked to have its class, and its reader gives the cached shape.
        // The cached call has as many arguments as `self.args`, and no more than there are payloads.
        unsafe {
            if let Some(class) = self.receiver {
                let handle =
                    (ffi::Py_TYPE(*values) == class).then(|| instance::handle_at(*values))?;
                receiver = match NUMERIC {
                    true if handle.is_settled(self.receiver_escapes) => {
                        handle.settled_address(&self.call.receiver)?
                    }
                    true => return None,
                    false => handle.address_if(&self.call.receiver)?,
                };
                if !NUMERIC && self.receiver_escapes && handles.is_empty() {
                    handle.mark_escaped();
                }
                values = values.add(1);
            }
            self.call.with_parameters(
                #[inline(always)]
                |index: usize| {
                    let (class, reader) = self.args.get_unchecked(index);
                    let value =
                        Some(*values.add(index)).filter(|&it| ffi::Py_TYPE(it) == *class)?;
                    let retained = || handles.iter().find(|it| it.0 == index + 1).map(|it| it.1);
                    reader.read::<NUMERIC>(value, payloads.get_unchecked_mut(index), retained)
                },
                #[inline(always)]
                |argv| {
                    let ready = ReadyCall::new(py, self.call, receiver, argv);
                    match self.output {
                        Output::Number(scalar) if NUMERIC => ready.run_for_number(scalar),
                        _ if NUMERIC => unreachable!("a numeric entry returns a number"),
                        output => {
                            if !handles.is_empty() {
                                self.effects.before_call(handles);
                            }
                            ready.run(output, self.effects, handles)
                        }
                    }
                },
            )
        }
    }

    /// [`CacheEntry::run`] for an entry that `needs_handles`, under the same contract.
    #[inline(never)]
    unsafe fn run_with_handles(
        &self,
        py: Python,
        values: *const *mut PyObject,
    ) -> Option<*mut PyObject> {
        let mut handles = SmallVec::<[(usize, &Handle); 8]>::new();
        let mut texts = SmallVec::<[_; 2]>::new();
        // SAFETY: each value is checked to have its class. A text's handle lives as long as `texts`.
        unsafe {
            let first = usize::from(self.receiver.is_some());
            let of_class =
                |at, class| Some(*values.add(at)).filter(|&it| ffi::Py_TYPE(it) == class);
            if let Some(class) = self.receiver {
                handles.push((0, instance::handle_at(of_class(0, class)?)));
            }
            for (index, &(class, reader)) in self.args.iter().enumerate() {
                let value = of_class(first + index, class)?;
                match reader {
                    Reader::Object(_) => handles.push((index + 1, instance::handle_at(value))),
                    Reader::RetainedText(cache) => {
                        let text = cache.handle(&Borrowed::from_ptr(py, value))?;
                        handles.push((index + 1, &*std::rc::Rc::as_ptr(&text)));
                        texts.push(text);
                    }
                    _ => {}
                }
            }
            self.run::<false>(py, values, &handles)
        }
    }
}

impl CallCache {
    fn entries(&self) -> impl Iterator<Item = &'static CacheEntry> {
        std::iter::successors(self.first.get(), |it| it.next.get())
    }

    /// Makes the call if an entry covers it. `values` begin with the receiver, if there is one.
    ///
    /// # Safety
    /// This thread holds the GIL, and `values` are live objects: `count`, and one for each keyword.
    #[inline(always)]
    pub(super) unsafe fn run(
        &self,
        values: *const *mut PyObject,
        count: usize,
        keywords: &[*mut PyObject],
    ) -> Option<*mut PyObject> {
        for entry in self.entries() {
            if entry.count != count + keywords.len() || !entry.keywords.iter().eq(keywords) {
                continue;
            }
            // SAFETY: the GIL is held, and there are as many values as the entry takes.
            let result = unsafe {
                match entry.needs_handles {
                    true => entry.run_with_handles(Python::assume_attached(), values),
                    false => entry.run::<false>(Python::assume_attached(), values, &[]),
                }
            };
            if result.is_some() {
                return result;
            }
        }
        None
    }

    /// [`CallCache::run`], for a caller that has the values as a slice.
    pub fn call<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
    ) -> Option<AnyResult<'py>> {
        // SAFETY: a `Bound` is a pointer to a live object, and an entry gives a new reference.
        unsafe {
            self.run(values.as_ptr().cast(), values.len(), &[])
                .map(|it| Bound::from_owned_ptr_or_err(py, it))
        }
    }

    /// [`CallCache::run`] with the first entry alone, if that is numeric, under the same contract.
    #[inline(always)]
    pub(super) unsafe fn run_numeric(
        &self,
        values: *const *mut PyObject,
        count: usize,
    ) -> Option<*mut PyObject> {
        let entry = self.first.get().filter(|it| it.is_numeric && it.count == count)?;
        // SAFETY: the GIL is held, and there are as many values as the entry takes.
        unsafe { entry.run::<true>(Python::assume_attached(), values, &[]) }
    }

    /// Whether [`CallCache::run_numeric`] is worth trying.
    pub(super) fn may_be_numeric(&self) -> bool {
        self.first.get().is_none_or(|it| it.is_numeric)
    }

    /// Adds an entry, if there can be one, for a plan that these values have just selected.
    pub fn insert(&self, plan: &SelectedPlan, this: Option<&Bound<PyAny>>, arguments: Arguments) {
        let (&SelectedPlan::Static(plan), MaybeStatic::Static(effects)) =
            (plan, CallEffects::of(plan))
        else {
            return;
        };
        // A cached call reads a handle where an exception has none.
        if this.into_iter().chain(arguments.values).any(|it| it.is_instance_of::<PyBaseException>())
        {
            return;
        }
        let mix =
            |sum: usize, value: &Bound<PyAny>| sum.rotate_left(7) ^ value.get_type_ptr().addr();
        let key = (std::ptr::from_ref(plan), this.into_iter().chain(arguments.values).fold(0, mix));
        let mut tried = self.tried.borrow_mut();
        if !effects.allows_cached_call() || tried.len() >= MAX_ENTRIES || tried.contains(&key) {
            return;
        }
        tried.push(key);
        drop(tried);
        if let Some(entry) = CacheEntry::new(plan, effects, this, arguments) {
            let link = self.entries().last().map_or(&self.first, |last| &last.next);
            link.set(Some(Box::leak(Box::new(entry))));
        }
    }
}
