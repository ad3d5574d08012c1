//! Finds a way from the root of a graph to one of its objects, through fields and containers,
//! or through the loops of a tree that hides its nodes, as a document does.
//!
//! It follows only the pointers that printing would, and uses no order that depends on an address.

use super::format::Step;
use super::path::{follow, is_same, settle};
use super::values::store_plain;
use foldhash::HashSet;
use metart::managed::{Handle, Permit, may_point};
use metart::print::{Child, Trust, children_in};
use metart::{Arg, Type, container};
use std::collections::VecDeque;
use std::rc::Rc;

/// A value that a walk has reached.
pub struct Visit<'a> {
    pub value: Arg<'a>,
    trust: Trust,
    parent: usize,
    /// How its parent leads to it.
    edge: Edge,
    /// A pointer lies between its parent and it.
    pub is_pointed_to: bool,
}

enum Edge {
    Field(String),
    Element(usize),
}

/// The values of a graph, breadth first.
pub struct Walk<'a> {
    permit: Permit,
    visits: Vec<Visit<'a>>,
    /// Of the next visit whose children are to be listed.
    next: usize,
    seen: HashSet<(usize, Type)>,
}

fn can_hold_objects(value: &Arg) -> bool {
    let ty = value.ty().flattened().0;
    (ty.is_class() && !container::is_text(value.shape())) || may_point(ty)
}

impl<'a> Walk<'a> {
    pub fn new(permit: Permit, root: Arg<'a>) -> Walk<'a> {
        let edge = Edge::Element(0);
        let visit =
            Visit { value: root, trust: Trust::Single, parent: 0, edge, is_pointed_to: false };
        let seen = HashSet::from_iter([(root.address().addr(), root.ty())]);
        Walk { permit, visits: vec![visit], next: 0, seen }
    }

    /// Gives `each` every value with its index, until that returns something. It goes on into a value
    /// only if `enters` says so.
    pub fn find<T>(
        &mut self,
        enters: impl Fn(&Visit<'a>) -> bool,
        mut each: impl FnMut(&Walk<'a>, usize, &Visit<'a>) -> Option<T>,
    ) -> Option<T> {
        while let Some(visit) = self.visits.get(self.next) {
            let (parent, first) = (self.next, self.visits.len());
            self.next += 1;
            if !enters(visit) {
                continue;
            }
            self.add_children(parent);
            let found = (first..self.visits.len()).find_map(|at| each(self, at, &self.visits[at]));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    fn add_children(&mut self, parent: usize) {
        let Visit { value, trust, is_pointed_to, .. } = self.visits[parent];
        if is_pointed_to && !self.seen.insert((value.address().addr(), value.ty())) && parent > 0 {
            return;
        }
        let permit = self.permit;
        let children =
            |count| children_in(permit, value, trust, 0..count).map_or(Vec::new(), |it| it.listed);
        let is_element = |child: &Child| child.label.starts_with('[');
        // A set may be ordered by address, and a long array of numbers holds nothing.
        if container::len(value).is_ok()
            && (container::is_map(value) == Some(false)
                || container::contiguous(value).is_some()
                    && children(1)
                        .first()
                        .is_some_and(|it| is_element(it) && !can_hold_objects(&it.value)))
        {
            return;
        }
        for (index, mut child) in children(usize::MAX).into_iter().enumerate() {
            if child.trust == Trust::Inactive
                || !child.value.ty().is_class() && !can_hold_objects(&child.value)
            {
                continue;
            }
            child.value = container::optional(child.value).flatten().unwrap_or(child.value);
            let target = child.value.shape().pointed().and_then(|_| child.target(permit));
            let edge =
                if is_element(&child) { Edge::Element(index) } else { Edge::Field(child.label) };
            let (value, is_pointed_to) = (target.unwrap_or(child.value), target.is_some());
            self.visits.push(Visit { value, trust: child.trust, parent, edge, is_pointed_to });
        }
    }

    /// The visits from the root, which is left out, to the one at `index`.
    pub fn lineage(&self, index: usize) -> Vec<&Visit<'a>> {
        let indices = std::iter::successors(Some(index), |&it| Some(self.visits[it].parent));
        let mut all: Vec<_> = indices.take_while(|&it| it > 0).map(|it| &self.visits[it]).collect();
        all.reverse();
        all
    }

    /// `None` if a key on the way cannot be stored.
    pub fn steps_to(&self, index: usize) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        for visit in self.lineage(index) {
            let holder = self.visits[visit.parent].value;
            match &visit.edge {
                // The label of a standard container that is a base class is its type.
                Edge::Field(label)
                    if holder.ty() != visit.value.ty() && label == visit.value.ty().name() =>
                {
                    steps.push(Step::Cast(label.clone()))
                }
                Edge::Field(label) => {
                    steps.extend(label.split('.').map(|it| Step::Field(it.to_owned())))
                }
                &Edge::Element(at) if container::is_map(holder) == Some(true) => {
                    let key =
                        container::nth(holder, at).and_then(|it| container::nth(it, 0)).ok()?;
                    steps.push(Step::Item(store_plain(self.permit, key)?));
                }
                &Edge::Element(at) => steps.push(Step::Element(at as u64)),
            }
        }
        Some(steps)
    }
}

fn steps_by_fields(permit: Permit, root: Arg, wanted: Arg) -> Option<Vec<Step>> {
    let is_wanted = |value: Arg| {
        let part = (value.shape().is_place() && value.ty().is_a(wanted.ty()))
            .then(|| value.cast(wanted.ty()));
        value.shape().is_place() && value.ty() == wanted.ty() && value.address() == wanted.address()
            || part.is_some_and(|it| it.is_ok_and(|it| it.address() == wanted.address()))
    };
    let with_cast = |mut steps: Vec<Step>, found: Arg| {
        steps
            .extend((found.ty() != wanted.ty()).then(|| Step::Cast(wanted.ty().name().to_owned())));
        steps
    };
    if is_wanted(root) {
        return Some(with_cast(Vec::new(), root));
    }
    Walk::new(permit, root).find(
        |_| true,
        |walk, index, visit| {
            is_wanted(visit.value).then(|| Some(with_cast(walk.steps_to(index)?, visit.value)))?
        },
    )
}

/// What tells a part from all others: its address or, for a copy such as a node's handle, its bytes.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Place(usize, Type),
    Copy(Vec<u8>, Type),
}

impl Identity {
    fn of(part: &Handle) -> Option<Identity> {
        let object = part.arg().ok()?;
        Some(match part.is_owner() {
            true => Identity::Copy(part.permit().bytes(object).unwrap_or(&[]).to_vec(), part.ty()),
            false => Identity::Place(object.address().addr(), part.ty()),
        })
    }
}

/// Gives `each` the nodes of the trees of `ty` with their steps, until that returns something. A tree
/// is an object whose loop gives more of its own class.
fn find_in_trees<T>(
    root: &Handle,
    ty: Type,
    mut each: impl FnMut(&Handle, &[Step]) -> Option<T>,
) -> Option<T> {
    ty.protocols().range.or(ty.protocols().const_range).filter(|_| ty.standard().is_none())?;
    let (object, mut waiting) = (root.arg().ok()?, VecDeque::new());
    waiting.extend(root.ty().is_a(ty).then(|| (root.clone(), Vec::new())));
    let is_tree = |visit: &Visit| visit.value.shape().is_place() && visit.value.ty().is_a(ty);
    Walk::new(root.permit(), object).find(
        |visit| !is_tree(visit),
        |walk, index, visit| {
            let steps = is_tree(visit).then(|| walk.steps_to(index))??;
            waiting.push_back((follow(root, &steps).ok()?, steps));
            None::<()>
        },
    );
    let mut seen = HashSet::default();
    while let Some((node, steps)) = waiting.pop_front() {
        if let Some(found) = each(&node, &steps) {
            return Some(found);
        }
        let children = node.iterate().into_iter().flatten().map_while(|it| settle(it.ok()?).ok());
        for (index, (child, _)) in (0..).zip(children).take_while(|it| it.1.0.ty().is_a(ty)) {
            if seen.insert(Identity::of(&child)) {
                waiting.push_back((child, [&steps[..], &[Step::Iteration(index)]].concat()));
            }
        }
    }
    None
}

/// The steps from `root` to `wanted`, if they can be found.
pub fn steps_to(root: &Handle, wanted: &Handle) -> Option<Vec<Step>> {
    let (whole, part) = (root.arg().ok()?, wanted.arg().ok()?);
    let by_fields = (!wanted.is_owner()).then(|| steps_by_fields(root.permit(), whole, part));
    by_fields.flatten().or_else(|| {
        find_in_trees(root, wanted.ty(), |node, steps| {
            is_same(wanted, node).then(|| steps.to_vec())
        })
    })
}

/// Whether [`steps_to`] would find each of them that is not gone. It takes about as long as one search.
pub fn finds_all(root: &Handle, parts: &[Rc<Handle>]) -> bool {
    let mut missing = HashSet::from_iter(parts.iter().filter_map(|it| Identity::of(it)));
    let Some(whole) = root.arg().ok().filter(|_| !missing.is_empty()) else { return true };
    Walk::new(root.permit(), whole).find(
        |_| true,
        |_, _, visit| {
            let value = visit.value.shape().is_place().then(|| visit.value.most_derived())?;
            missing.remove(&Identity::Place(value.address().addr(), value.ty()));
            missing.is_empty().then_some(())
        },
    );
    let type_of = |&(Identity::Place(_, ty) | Identity::Copy(_, ty)): &Identity| ty;
    for ty in HashSet::from_iter(missing.iter().map(type_of)) {
        find_in_trees(root, ty, |node, _| {
            missing.remove(&Identity::of(node)?);
            missing.is_empty().then_some(())
        });
    }
    missing.is_empty()
}
