//! The quickest way to call: from Python's objects straight to the parameters.
//!
//! A recipe is the runtime's [`Outline`] of a call, tied to the Python classes of its arguments.
//! Invariant: it decides nothing. Whatever it does not cover goes to the runtime again.

mod finish;
mod load;

use super::{AnyResult, Arguments, instance};
use finish::{Call, Finish};
use load::{Load, Slot};
use metart::managed::{CallEffects, Handle};
use metart::{CallPlan, Filling, Outline, SelectedPlan, Shape};
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

const MAX_PARAMETERS: usize = 10;
/// For one function. Further kinds of call are left to the runtime.
const MAX_RECIPES: usize = 16;

struct Input {
    /// The recipe keeps it alive.
    class: *mut PyTypeObject,
    load: Load,
    /// The parameter that it goes to.
    param: usize,
}

struct Recipe {
    /// The class and the shape of the receiver, which is then the first value.
    receiver: Option<(*mut PyTypeObject, Shape)>,
    count: usize,
    /// The names of the last values. The recipe keeps them alive.
    keywords: Vec<*mut PyObject>,
    inputs: Vec<Input>,
    /// The other parameters, and their values.
    defaults: Vec<(usize, [usize; 2])>,
    rules: &'static CallEffects,
    sees_receiver: bool,
    /// The lifetime rules need more than the receiver.
    is_followed: bool,
    /// It takes and gives nothing but numbers, which code with no other call in it does quicker.
    is_lean: bool,
    finish: Finish,
    outline: Outline,
    next: Link,
}

type Link = Cell<Option<&'static Recipe>>;

/// The recipes of one function. Like meta objects, they live for good.
#[derive(Default)]
pub struct Recipes {
    first: Link,
    /// The plans that have been tried, each with a hash of the classes of its values.
    tried: RefCell<Vec<(*const CallPlan, usize)>>,
}

impl Recipe {
    fn new(
        plan: &'static CallPlan,
        this: Option<&Bound<PyAny>>,
        arguments: Arguments,
    ) -> Option<Recipe> {
        let outline = plan.outline().filter(|it| it.parameters.len() <= MAX_PARAMETERS)?;
        let ((receiver, shapes), rules, values) =
            (plan.shapes(), CallEffects::of(plan), arguments.values);
        let class_of = |value: &Bound<PyAny>| value.get_type().into_ptr().cast();
        let (mut inputs, mut defaults) = (Vec::new(), Vec::new());
        for (param, filling) in outline.parameters.iter().enumerate() {
            match *filling {
                Filling::Constant(payload) => defaults.push((param, payload)),
                Filling::Argument(at, ref way) => {
                    let (value, ty) = (values.get(at)?, plan.parameter(at).ty);
                    let load = Load::of(
                        way,
                        shapes[at],
                        ty,
                        rules.escapes(at + 1),
                        rules.keeps_temporary(at + 1),
                    );
                    inputs.push((
                        at,
                        Input {
                            load: load.filter(|it| it.accepts(value))?,
                            class: class_of(value),
                            param,
                        },
                    ));
                }
            }
        }
        inputs.sort_by_key(|it| it.0);
        let inputs: Vec<_> = inputs.into_iter().map(|it| it.1).collect();
        let has_receiver = this.is_some_and(|it| instance::handle_in(it).is_some());
        let is_whole = inputs.len() == values.len()
            && has_receiver == this.is_some()
            && (has_receiver || !plan.function().needs_object());
        let finish = Python::attach(|py| Finish::of(py, &outline, rules)).filter(|_| is_whole)?;
        let has_kept = inputs.iter().any(|it| matches!(it.load, Load::Kept(_)));
        let is_followed = finish.is_tied() || has_kept || !rules.ignores_arguments();
        Some(Recipe {
            receiver: this.map(|this| (class_of(this), receiver)),
            count: values.len() + usize::from(this.is_some()),
            keywords: arguments.keywords.iter().map(|it| it.clone().into_ptr()).collect(),
            is_lean: matches!(finish, Finish::Number(_))
                && defaults.is_empty()
                && arguments.keywords.is_empty()
                && !is_followed
                && inputs.iter().all(|it| it.load.is_number()),
            sees_receiver: rules.escapes(0),
            is_followed,
            rules,
            inputs,
            defaults,
            finish,
            outline,
            next: Link::default(),
        })
    }

    /// The result, or null with an exception set. `None` if the recipe does not cover the values.
    ///
    /// # Safety
    /// This thread holds the GIL, and `values` are `self.count` live objects.
    #[inline(always)]
    unsafe fn run<const LEAN: bool, const FOLLOWED: bool>(
        &self,
        mut values: *const *mut PyObject,
    ) -> Option<*mut PyObject> {
        let mut slots = MaybeUninit::<[Slot; MAX_PARAMETERS]>::uninit();
        let mut argv = MaybeUninit::<[*mut u8; MAX_PARAMETERS]>::uninit();
        let (slots, argv) =
            (slots.as_mut_ptr().cast::<Slot>(), argv.as_mut_ptr().cast::<*mut u8>());
        let mut call = Call {
            outline: &self.outline,
            rules: self.rules,
            given: &[],
            address: std::ptr::null_mut(),
            argv: &[],
        };
        let mut texts = SmallVec::<[Rc<Handle>; 2]>::new();
        let mut given = [MaybeUninit::<(usize, &Handle)>::uninit(); MAX_PARAMETERS + 1];
        let mut count = 0;
        // SAFETY: each value is checked to have its class, and the arrays have room for all parameters.
        // A kept text's handle lives as long as `texts`.
        unsafe {
            let mut give = |position, handle| {
                given.get_unchecked_mut(count).write((position, handle));
                count += 1;
            };
            if let Some((class, shape)) = &self.receiver {
                let handle =
                    (ffi::Py_TYPE(*values) == *class).then(|| instance::handle_at(*values));
                let handle = handle.filter(|it| !LEAN || it.is_settled(self.sees_receiver))?;
                call.address =
                    if LEAN { handle.settled_address(shape) } else { handle.address_if(shape) }?;
                if FOLLOWED {
                    give(0, handle);
                } else if !LEAN && self.sees_receiver {
                    handle.mark_escaped();
                }
                values = values.add(1);
            }
            let mut deferred = 0;
            for (at, input) in self.inputs.iter().enumerate() {
                let value = Some(*values.add(at)).filter(|&it| ffi::Py_TYPE(it) == input.class)?;
                let slot = slots.add(at);
                argv.add(if LEAN { at } else { input.param }).write(match input.load {
                    Load::Kept(kept) if FOLLOWED => {
                        let text =
                            kept.handle(&Borrowed::from_ptr(Python::assume_attached(), value))?;
                        give(at + 1, &*Rc::as_ptr(&text));
                        let address = Load::pass_kept(&text, slot)?;
                        texts.push(text);
                        address
                    }
                    _ => input.load.apply::<LEAN>(value, slot, || deferred |= 1 << at)?,
                });
                if FOLLOWED && matches!(input.load, Load::Object { .. }) {
                    give(at + 1, instance::handle_at(value));
                }
            }
            let defaults = if LEAN { &[] } else { &self.defaults[..] };
            for (&(param, default), at) in defaults.iter().zip(self.inputs.len()..) {
                slots.add(at).cast::<[usize; 2]>().write(default);
                argv.add(param).write(slots.add(at).cast());
            }
            call.argv = std::slice::from_raw_parts(argv, self.inputs.len() + defaults.len());
            if FOLLOWED {
                call.given = std::slice::from_raw_parts(given.as_ptr().cast(), count);
                self.rules.before_call(call.given);
            }
            match self.finish {
                Finish::Number(scalar) if LEAN => Some(call.for_number(scalar)),
                _ if LEAN => None,
                finish if deferred == 0 => Some(finish.run(call)),
                _ => Some(self.run_with_strings(call, deferred)),
            }
        }
    }

    /// # Safety
    /// As for [`Recipe::run`].
    #[inline(never)]
    unsafe fn run_followed(&self, values: *const *mut PyObject) -> Option<*mut PyObject> {
        // SAFETY: passed on from the caller.
        unsafe { self.run::<false, true>(values) }
    }

    /// Makes the strings whose bits are set in `deferred`, for the length of the call.
    #[inline(never)]
    unsafe fn run_with_strings(&self, call: Call, deferred: u32) -> *mut PyObject {
        let at = deferred.trailing_zeros() as usize;
        // SAFETY: passed on from `run`. Such a slot holds the bytes of its text, and has room for the
        // string.
        unsafe {
            let Some(&Input { load: Load::String(kind), param, .. }) = self.inputs.get(at) else {
                return self.finish.run(call);
            };
            let slot = call.argv[param];
            if let Err(error) = kind.text.construct(slot, slot.cast::<&[u8]>().read()) {
                return finish::raise(error);
            }
            let result = self.run_with_strings(call, deferred & (deferred - 1));
            _ = kind.ty.destroy(slot);
            result
        }
    }
}

impl Recipes {
    /// Makes the call if a recipe covers it. `values` begin with the receiver, if there is one.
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
        let mut recipe = self.first.get()?;
        loop {
            let fits = recipe.count == count + keywords.len()
                && recipe.keywords.len() == keywords.len()
                && recipe.keywords.iter().zip(keywords).all(|(ours, theirs)| ours == theirs);
            // SAFETY: passed on from the caller.
            let outcome = fits.then(|| unsafe {
                if recipe.is_followed {
                    recipe.run_followed(values)
                } else {
                    recipe.run::<false, false>(values)
                }
            });
            if let Some(Some(result)) = outcome {
                return Some(result);
            }
            recipe = recipe.next.get()?;
        }
    }

    /// The same, for a caller that has the values in hand.
    pub fn call<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
    ) -> Option<AnyResult<'py>> {
        // SAFETY: a `Bound` is a pointer to a live object, and a recipe gives a new reference.
        unsafe {
            self.run(values.as_ptr().cast(), values.len(), &[])
                .map(|it| Bound::from_owned_ptr_or_err(py, it))
        }
    }

    /// Like [`Recipes::run`], with the first recipe alone, and only if it is lean.
    ///
    /// # Safety
    /// As for [`Recipes::run`].
    #[inline(always)]
    pub(super) unsafe fn run_lean(
        &self,
        values: *const *mut PyObject,
        count: usize,
    ) -> Option<*mut PyObject> {
        // SAFETY: passed on from the caller.
        unsafe {
            self.first
                .get()
                .filter(|it| it.is_lean && it.count == count)?
                .run::<true, false>(values)
        }
    }

    /// Whether [`Recipes::run_lean`] is worth trying.
    pub(super) fn begin_lean(&self) -> bool {
        self.first.get().is_none_or(|it| it.is_lean)
    }

    /// Adds the recipe, if there can be one, for a plan that these values have just selected.
    pub fn learn(&self, plan: &SelectedPlan, this: Option<&Bound<PyAny>>, arguments: Arguments) {
        let &SelectedPlan::Cached(plan) = plan else { return };
        if !CallEffects::of(plan).allows_direct_call() {
            return;
        }
        let values = arguments.values;
        let mix =
            |sum: usize, value: &Bound<PyAny>| sum.rotate_left(7) ^ value.get_type_ptr().addr();
        let key = (std::ptr::from_ref(plan), this.into_iter().chain(values).fold(0, mix));
        let mut tried = self.tried.borrow_mut();
        if tried.len() >= MAX_RECIPES || tried.contains(&key) {
            return;
        }
        tried.push(key);
        drop(tried);
        if let Some(recipe) = Recipe::new(plan, this, arguments) {
            let chain = std::iter::successors(Some(&self.first), |it| Some(&it.get()?.next));
            chain.last().inspect(|last| last.set(Some(Box::leak(Box::new(recipe)))));
        }
    }
}
