//! Loads values aside, for an adapter or a codec to make an object from.
//!
//! Values that hold no pointer are completed at once. Any others wait until the graph is whole.

use super::Loader;
use super::state::{Maker, PendingObject, Staged, Task};
use crate::error::error;
use crate::read::plan::PlanRef;
use metart::Result;
use metart::layout::{EqualKeys, Layout, ValueBuffer};
use std::ptr::null_mut;

/// How long the lists of pending work were before some values were staged. Their own task comes next.
#[derive(Clone, Copy)]
pub struct Mark {
    tasks: usize,
    defaults: usize,
    checks: usize,
    hooks: usize,
    deferred: usize,
    out_of_line: usize,
}

impl Loader<'_> {
    /// Has `load` fill new memory for `count` values. After a failure it leaves each zero or constructed.
    pub fn stage(
        &mut self,
        layout: &'static Layout,
        count: usize,
        load: impl FnOnce(&mut Self, *mut u8) -> Result<()>,
    ) -> Result<Mark> {
        let state = &mut *self.state;
        let mark = Mark {
            tasks: state.tasks.len(),
            defaults: state.defaults.len(),
            checks: state.checks.len(),
            hooks: state.hooks.len(),
            deferred: self.deferred,
            out_of_line: self.out_of_line,
        };
        let values = ValueBuffer::new(layout.ty, count)?;
        let start = values.start();
        state.tasks.push(Task::Staged(Staged { values, layout, destination: None }));
        load(self, start).map(|()| mark)
    }

    /// Stages the next `count` values of the stream.
    pub fn stage_next(&mut self, plan: PlanRef, count: usize, depth: usize) -> Result<Mark> {
        // SAFETY: `stage` gives memory for that many values of the plan's layout.
        self.stage(plan.layout, count, |loader, start| unsafe {
            loader.elements(plan, start, count, depth)
        })
    }

    fn staged(&mut self, mark: Mark) -> &mut Staged {
        match &mut self.state.tasks[mark.tasks] {
            Task::Staged(staged) => staged,
            Task::Insert { .. } => unreachable!("inner containers insert their tasks behind it"),
        }
    }

    /// Completes staged values now, and hands them over. Their `after_load` runs unless they are
    /// placeholders. They must hold no pointer into the graph.
    pub fn complete(&mut self, mark: Mark, are_placeholders: bool) -> Result<ValueBuffer> {
        if self.out_of_line != mark.out_of_line {
            let ty = self.staged(mark).layout.ty;
            return Err(error!(Range, "a `{ty}` is nested too deeply to be a key or a state"));
        }
        self.verify()?;
        // SAFETY: all work since the mark is on the staged values, whose bytes are all loaded.
        unsafe {
            for (at, defaults) in self.state.defaults.drain(mark.defaults..) {
                defaults.apply(at, &mut Vec::new())?;
            }
            self.state.checks[mark.checks..].iter().try_for_each(|check| check.run())?;
            self.run_tasks(mark.tasks + 1)?;
            if !are_placeholders {
                self.run_hooks(mark.hooks)?;
            }
            self.release_staged(mark.tasks + 1);
        }
        self.state.checks.truncate(mark.checks);
        self.state.hooks.truncate(mark.hooks);
        self.deferred = mark.deferred;
        let Some(Task::Staged(staged)) = self.state.tasks.pop() else {
            unreachable!("`stage` has pushed it, and the later ones are gone")
        };
        // SAFETY: nothing of the values is pending any more.
        Ok(unsafe { staged.into_values() })
    }

    /// Makes an object from staged values: now if they can be completed, or else when the load finishes.
    ///
    /// # Safety
    /// The destination is zeroed memory for its class, which is made from values of this type.
    pub unsafe fn build_from(&mut self, mark: Mark, destination: PendingObject) -> Result<()> {
        if self.staged(mark).layout.reachable().has_pointers || self.out_of_line != mark.out_of_line
        {
            self.staged(mark).destination = Some(destination);
            self.defer();
            return Ok(());
        }
        let values = self.complete(mark, false)?;
        // SAFETY: the values are whole, and are those that the destination takes.
        unsafe { destination.build(&values) }
    }

    /// Runs the `after_load` methods from the one at `first` on.
    ///
    /// # Safety
    /// Their objects are whole.
    pub unsafe fn run_hooks(&mut self, first: usize) -> Result<()> {
        self.state.hooks[first..].iter().rev().try_for_each(|&(object, entry)| {
            // SAFETY: the entry is a method of that object, and takes no argument.
            unsafe { entry.call(object, &[], null_mut()) }
                .map_err(|it| it.context("`after_load` failed"))
        })
    }

    /// Drops the tasks from the one at `first` on, and destroys the values that they have staged.
    ///
    /// # Safety
    /// Those tasks have run.
    pub unsafe fn release_staged(&mut self, first: usize) {
        for task in self.state.tasks.drain(first..).rev() {
            if let Task::Staged(staged) = task {
                // SAFETY: its values were whole when its object was made from them.
                drop(unsafe { staged.into_values() });
            }
        }
    }
}

impl Staged {
    /// # Safety
    /// All of its values are whole.
    unsafe fn into_values(mut self) -> ValueBuffer {
        // SAFETY: whole values are constructed, and the task that held them is gone.
        unsafe { self.values.set_constructed(self.values.addresses().len()) };
        self.values
    }
}

impl PendingObject {
    /// Constructs the object. After a failure its memory is zero again.
    ///
    /// # Safety
    /// `values` are whole, and are the stand-in or the elements of this class.
    pub unsafe fn build(&self, values: &ValueBuffer) -> Result<()> {
        // SAFETY: `at` is memory for the class, and a state is constructed where the class has one.
        unsafe {
            let built = match &self.maker {
                Maker::Codec(codec) => codec.load(values.start(), self.at).map_err(|error| {
                    error.context(format_args!("the codec for `{}` failed", self.layout.ty))
                }),
                Maker::Elements(elements, state) => elements.fill(
                    self.at,
                    values,
                    state.as_ref().map_or(null_mut(), ValueBuffer::start),
                    EqualKeys::Fail,
                ),
            };
            built.inspect_err(|_| self.at.write_bytes(0, self.layout.size))
        }
    }
}
