//! Finds a way from the root of a graph to one of its objects, through fields and containers.
//!
//! It follows only the pointers that printing would, and uses no order that depends on an address.

use super::format::Step;
use super::values::store_plain;
use foldhash::HashSet;
use metart::managed::{Permit, may_point};
use metart::print::{Child, Trust, children_in};
use metart::{Arg, container};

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
    seen: HashSet<(usize, metart::Type)>,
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

/// The steps from `root` to `wanted`, if they can be found.
pub fn steps_to(permit: Permit, root: Arg, wanted: Arg) -> Option<Vec<Step>> {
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
