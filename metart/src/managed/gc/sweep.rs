//! Destroys the objects that were not marked.
//!
//! Invariant: an object is destroyed before all that it points to. Where a cycle forbids that, no
//! destructor runs that might follow a pointer to an object that is gone.

use super::mark::ObjectGraph;
use super::tracked::{Content, Link, Tracked};
use crate::Type;
use crate::layout::Pointers;
use foldhash::{HashMap, HashSet};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeRef, NodeFiltered};
use std::cmp::Reverse;
use std::rc::Rc;

/// Returns whether a destructor may have released a dropped object that was marked.
pub fn sweep(graph: &ObjectGraph, is_marked: &[bool]) -> bool {
    let objects = |marked| graph.objects.iter().zip(is_marked).filter(move |it| *it.1 == marked);
    let dead = || objects(false).map(|it| it.0);
    let may_find_more = dead().any(|it| it.follows_pointers())
        && objects(true).any(|it| it.0.is_dropped() && it.0.is_urgent());
    let runs_code = |it: &Rc<Tracked>| {
        it.follows_pointers() || it.ty.is_some_and(|ty| Pointers::of(ty).has_user_destructor)
    };
    // Dropping foreign memory may run the front end's code, so that waits until all have ended.
    let mut foreign = Vec::new();
    if dead().any(runs_code) {
        let garbage = NodeFiltered(&graph.pointers.graph, |it: NodeIndex| !is_marked[it.index()]);
        for component in petgraph::algo::kosaraju_scc(&garbage).into_iter().rev() {
            let nodes = component.iter().map(|it| it.index());
            let mut objects: Vec<_> = nodes.clone().filter(|&it| !graph.is_block(it)).collect();
            if objects.len() > 1 {
                objects.sort_unstable_by_key(|&it| graph.objects[it].serial);
                Cycle { graph, nodes: nodes.collect(), is_unused: HashMap::default() }
                    .end(&objects);
            }
            foreign.extend(objects.into_iter().filter_map(|it| graph.objects[it].end()));
        }
    } else {
        foreign.extend(dead().filter_map(|it| it.end()));
    }
    may_find_more
}

/// A pointer field: its class and its offset.
type PointerField = (Option<Type>, u32);

/// Dead objects and blocks that all lead to one another.
struct Cycle<'a> {
    graph: &'a ObjectGraph,
    nodes: HashSet<usize>,
    /// Whether each destructor so far has left the targets of this field unchanged.
    is_unused: HashMap<PointerField, bool>,
}

impl Cycle<'_> {
    /// The objects of the cycle that `start` leads to, or that lead to it, through blocks alone.
    fn next_objects(&self, start: usize, direction: Direction) -> Vec<usize> {
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        self.graph.flood(start, direction, |node| {
            let is_new = self.nodes.contains(&node) && seen.insert(node);
            found.extend((is_new && !self.graph.is_block(node)).then_some(node));
            is_new && self.graph.is_block(node)
        });
        found
    }

    /// The pointers of an object that stay in the cycle, each with its target.
    fn fields(&self, node: usize) -> impl Iterator<Item = (PointerField, usize)> {
        let ty = self.graph.objects[node].ty;
        let edges = self.graph.pointers.graph.edges(NodeIndex::new(node));
        let all = edges.map(move |it| ((ty, *it.weight()), it.target().index()));
        all.filter(|it| self.nodes.contains(&it.1))
    }

    /// Whether its destructor has yet to run, and may follow a pointer into the cycle.
    fn is_dangerous(&self, node: usize) -> bool {
        let object = &self.graph.objects[node];
        object.has_content()
            && object.follows_pointers()
            && self.fields(node).any(|it| self.is_unused.get(&it.0) != Some(&true))
    }

    /// Ends the dangerous objects, likeliest owner first.
    fn end(mut self, objects: &[usize]) {
        let graph = self.graph;
        let received = |&node: &usize| graph.linked(node, |it| it == Link::ReceivedPointer);
        let given_away: HashSet<_> = objects.iter().flat_map(received).collect();
        let mut order = objects.to_vec();
        order.sort_by_cached_key(|&node| {
            let is_in_cycle = |it: &usize| self.nodes.contains(it);
            // A reference that a constructor was given is meant to outlive the object.
            let is_dependent =
                graph.linked(node, |it| it == Link::MadeFrom).iter().any(is_in_cycle);
            // A parent lists its children in a container, and a child has a field for its parent.
            let is_listed =
                graph.neighbours(node, Incoming).any(|it| graph.is_block(it) && is_in_cycle(&it));
            let age = graph.objects[node].serial;
            let newest_first = is_dependent.then_some(Reverse(age));
            (given_away.contains(&node), !is_dependent, newest_first, is_listed, age)
        });
        let mut ended = HashSet::default();
        for node in order {
            if self.is_dangerous(node) {
                self.end_and_observe(node);
                self.leak_holders(node, &mut ended);
            }
        }
    }

    /// Ends an object, and notes through which of its fields the destructor changed anything.
    fn end_and_observe(&mut self, node: usize) {
        let (objects, mut before) = (&self.graph.objects, Vec::new());
        for (field, next) in self.fields(node) {
            let is_block = self.graph.is_block(next);
            let targets = if is_block { self.next_objects(next, Outgoing) } else { vec![next] };
            let others = targets.into_iter().filter(|&it| it != node);
            before.extend(others.filter_map(|it| Some((field, it, objects[it].digest()?))));
        }
        objects[node].end();
        for (field, target, digest) in before {
            *self.is_unused.entry(field).or_insert(true) &=
                objects[target].digest() == Some(digest);
        }
    }

    /// Gives up each dangerous object that still points to `node`, or to what was deleted with it.
    fn leak_holders(&self, node: usize, ended: &mut HashSet<usize>) {
        let (objects, mut gone) = (&self.graph.objects, vec![node]);
        while let Some(target) = gone.pop() {
            if !ended.insert(target) {
                continue;
            }
            let next = self.next_objects(target, Outgoing);
            gone.extend(next.into_iter().filter(|&it| objects[it].is_gone()));
            for holder in self.next_objects(target, Incoming) {
                if self.is_dangerous(holder)
                    && objects[holder].points_to(&objects[target]) != Some(false)
                {
                    objects[holder].give_up(Content::Nothing);
                    gone.push(holder);
                }
            }
        }
    }
}
