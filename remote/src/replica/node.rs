//! [`Node`]: a part of the local object, and how to name it so that other replicas find theirs.
//!
//! A part that fields, indices and keys lead to has a path that always holds. One behind a pointer has
//! an identity instead, and gets a path anew for each update, which is then conditional.

use super::format::{Base, Path, Step};
use super::path::{follow, is_same};
use super::search;
use super::state::State;
use metart::heap::Heap;
use metart::managed::Handle;
use metart::{Error, ErrorKind, Result};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A longer chain of parents is cut, and its end is found by a search.
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub enum Origin {
    /// From the root, with no pointer on the way.
    Fixed(Vec<Step>),
    /// An update gave it. A copy, such as an iterator, holds a share of the count that delays snapshots.
    Logged(Base, #[expect(dead_code, reason = "it is only counted")] Option<Rc<()>>),
    Derived {
        parent: Rc<Node>,
        step: Step,
        /// The last update before the step was taken. `None` if the step holds at any time.
        taken_after: Option<u64>,
    },
    Unknown,
}

pub struct Node {
    pub handle: RefCell<Rc<Handle>>,
    /// Of the object that the handle lies in.
    pub generation: Cell<u32>,
    pub origin: RefCell<Origin>,
    depth: usize,
    /// A position at which it was a part of the object.
    alive_at: Cell<u64>,
    /// What the last search gave.
    found: RefCell<Option<Vec<Step>>>,
}

/// A node's path at one position of the log.
pub struct Name {
    pub path: Path,
    pub is_fixed: bool,
    /// No path from the root would do.
    pub is_hidden: bool,
}

impl Node {
    pub fn new(handle: Handle, origin: Origin, state: &State) -> Rc<Node> {
        let depth = if let Origin::Derived { parent, .. } = &origin { parent.depth + 1 } else { 0 };
        let (origin, depth) =
            if depth > MAX_DEPTH { (Origin::Unknown, 0) } else { (origin, depth) };
        Rc::new(Node {
            handle: RefCell::new(Rc::new(handle)),
            generation: state.generation.into(),
            origin: origin.into(),
            depth,
            alive_at: state.applied().into(),
            found: RefCell::default(),
        })
    }

    /// What `step` has just given. It `is_within` this one if no pointer or call led to it.
    pub fn child(
        self: &Rc<Node>,
        handle: Handle,
        step: Option<Step>,
        is_within: bool,
        state: &State,
    ) -> Rc<Node> {
        let origin = match (step, &*self.origin.borrow()) {
            (None, _) => Origin::Unknown,
            (Some(step), Origin::Fixed(steps)) if is_within => {
                Origin::Fixed([&steps[..], &[step]].concat())
            }
            (Some(step), _) => {
                let taken_after = (!is_within).then_some(state.ledger.last_change);
                Origin::Derived { parent: self.clone(), step, taken_after }
            }
        };
        Node::new(handle, origin, state)
    }

    pub fn fixed_path(&self) -> Option<Path> {
        let Origin::Fixed(steps) = &*self.origin.borrow() else { return None };
        Some(Path { base: Base::Root, steps: steps.clone() })
    }

    /// Its handle, which is found again if a snapshot has replaced the object.
    pub fn current(&self, state: &State) -> Result<Rc<Handle>> {
        if self.generation.get() != state.generation {
            let path = self.fixed_path().ok_or_else(|| {
                self.gone("the replica fell behind the log and loaded a snapshot")
            })?;
            self.handle.replace(Rc::new(state.object()?.resolve(&path)?));
            self.generation.set(state.generation);
        }
        Ok(self.handle.borrow().clone())
    }

    fn gone(&self, cause: &str) -> Error {
        let ty = self.handle.borrow().ty();
        Error::new(
            ErrorKind::Null,
            format!("this `{ty}` is gone: {cause}, so take it from the replica again"),
        )
    }

    pub fn name(&self, state: &State) -> Result<Name> {
        if let Some(path) = self.fixed_path() {
            return Ok(Name { path, is_fixed: true, is_hidden: false });
        }
        let (handle, object, origin) =
            (self.current(state)?, state.object()?, self.origin.borrow());
        let (wanted, is_copy) = (handle.arg()?, handle.is_owner());
        let named = |base, steps, is_hidden| Name {
            path: Path { base, steps },
            is_fixed: false,
            is_hidden,
        };
        let logged = match *origin {
            Origin::Logged(base, _) => object.base(base).map(|_| base),
            _ => None,
        };
        if let Some(base) =
            logged.filter(|_| is_copy || self.alive_at.get() >= state.last_foreign_change)
        {
            return Ok(named(base, Vec::new(), is_copy));
        }
        // Running a method again is the last resort, since its arguments may no longer be valid.
        let derived = |may_call: bool| {
            let Origin::Derived { parent, step, taken_after } = &*origin else { return None };
            let holds = taken_after.is_none_or(|it| it == state.ledger.last_change);
            if !holds {
                (may_call == matches!(step, Step::Call { .. } | Step::Iteration(_)))
                    .then_some(())?;
                let again =
                    follow(&*parent.current(state).ok()?, std::slice::from_ref(step)).ok()?;
                is_same(&handle, &again).then_some(())?;
            }
            let mut name = parent.name(state).ok()?;
            name.path.steps.push(step.clone());
            Some(Name { is_fixed: false, ..name })
        };
        if let Some(name) = derived(false) {
            return Ok(name);
        }
        let leads_here =
            |steps: &Vec<Step>| follow(&object.root, steps).is_ok_and(|it| is_same(&handle, &it));
        let search =
            || search::steps_to(state.permit, object.root.arg().ok()?, wanted).filter(leads_here);
        let earlier = self.found.borrow().clone();
        let was_found = earlier.is_some();
        if let Some(steps) = earlier.filter(leads_here).or_else(|| (!is_copy).then(search)?) {
            self.found.replace(Some(steps.clone()));
            self.alive_at.set(state.applied());
            return Ok(logged.map_or_else(
                || named(Base::Root, steps, false),
                |it| named(it, Vec::new(), false),
            ));
        }
        // The end of an object in a pool shows only in that nothing points to it any more.
        let has_ended = was_found && Heap::new().block_at(wanted.address().addr()).is_none();
        let hidden = logged.filter(|_| !has_ended).map(|base| named(base, Vec::new(), true));
        hidden
            .or_else(|| derived(true))
            .ok_or_else(|| self.gone("the replicated object no longer leads to it"))
    }
}
