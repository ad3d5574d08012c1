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
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// A longer chain of parents is cut, and its end is found by a search.
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub enum Origin {
    /// From the root, with no pointer on the way.
    Fixed(Vec<Step>),
    /// An update gave it.
    Logged(Base),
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
#[derive(Clone)]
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
        let handle = Rc::new(handle);
        if !matches!(origin, Origin::Fixed(_) | Origin::Derived { taken_after: None, .. }) {
            state.object.iter().for_each(|it| state.pooled.borrow_mut().watch(&it.root, &handle));
        }
        Rc::new(Node {
            handle: handle.into(),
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

    /// Its name by all the steps that led through copies. Those may differ each time that they are made, as
    /// a range that points to its argument does, and yet lead to the same part.
    fn retraced(&self, handle: &Handle, state: &State) -> Option<Name> {
        let link = |node: &Node| match &*node.origin.borrow() {
            Origin::Derived { parent, step, .. } => Some((parent.clone(), step.clone())),
            _ => None,
        };
        let through_copy =
            |it: &(Rc<Node>, Step)| it.0.handle.borrow().is_owner().then(|| link(&it.0))?;
        let links = Vec::from_iter(std::iter::successors(link(self), through_copy));
        let mut name = links.last().filter(|_| links.len() > 1)?.0.name(state).ok()?;
        name.path.steps.extend(links.into_iter().rev().map(|it| it.1));
        let again = state.object().ok()?.resolve(&name.path).ok()?;
        is_same(handle, &again).then_some(Name { is_fixed: false, ..name })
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
            Origin::Logged(base) => object.base(base).map(|_| base),
            _ => None,
        };
        if let Some(base) =
            logged.filter(|_| is_copy || self.alive_at.get() >= state.last_foreign_change)
        {
            return Ok(named(base, Vec::new(), is_copy));
        }
        let parent_name = OnceCell::new();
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
            let mut name = parent_name.get_or_init(|| parent.name(state).ok()).clone()?;
            name.path.steps.push(step.clone());
            Some(Name { is_fixed: false, ..name })
        };
        if let Some(name) = derived(false) {
            return Ok(name);
        }
        let leads_here =
            |steps: &Vec<Step>| follow(&object.root, steps).is_ok_and(|it| is_same(&handle, &it));
        let earlier = self.found.borrow().clone();
        let (was_found, earlier) = (earlier.is_some(), earlier.filter(leads_here));
        // A copy is found only by looping over a whole tree.
        if is_copy
            && earlier.is_none()
            && let Some(name) = derived(true).or_else(|| self.retraced(&handle, state))
        {
            return Ok(name);
        }
        let search = || search::steps_to(&object.root, &handle).filter(leads_here);
        if let Some(steps) = earlier.or_else(search) {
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
            .or_else(|| {
                (!is_copy).then(|| derived(true).or_else(|| self.retraced(&handle, state)))?
            })
            .ok_or_else(|| self.gone("the replicated object no longer leads to it"))
    }
}
