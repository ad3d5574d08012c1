//! Finds which dropped objects are still reachable, from a handle or from the libraries' variables.
//!
//! A dropped object stays alive if something reachable points to it. It also stays if it may own a
//! reachable block or object, since its destructor would free that.

use super::scan::{PointerGraph, Start, scan};
use super::tracked::{Link, Tracked, self_registrations};
use crate::managed::classify::has_destructor;
use foldhash::{HashMap, HashSet};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use std::cmp::Reverse;
use std::mem::replace;
use std::rc::Rc;

/// Of the dropped objects that may own one thing, only this many are kept for it, oldest first.
const MOST_OWNERS: usize = 4;

/// The nodes are the tracked objects, then one for the libraries' variables, then the heap blocks.
pub struct ObjectGraph {
    /// In the order in which they should end, if no pointer decides.
    pub objects: Vec<Rc<Tracked>>,
    pub pointers: PointerGraph,
}

impl ObjectGraph {
    pub fn scan(mut objects: Vec<Rc<Tracked>>) -> ObjectGraph {
        objects.sort_unstable_by_key(|it| (it.is_lent.get(), Reverse(it.serial)));
        objects.iter().zip(0..).for_each(|(object, node)| object.node.set(node));
        let regions: Vec<_> = objects.iter().map(|it| it.region()).collect();
        ObjectGraph { pointers: scan(&regions, Start::Everywhere, usize::MAX), objects }
    }

    pub fn is_block(&self, node: usize) -> bool {
        node > self.objects.len()
    }

    pub fn neighbours(&self, node: usize, direction: Direction) -> impl Iterator<Item = usize> {
        let graph = &self.pointers.graph;
        graph.neighbors_directed(NodeIndex::new(node), direction).map(NodeIndex::index)
    }

    /// Visits the neighbours of `start`, and those of each node for which `visit` returns `true`.
    pub fn flood(&self, start: usize, direction: Direction, mut visit: impl FnMut(usize) -> bool) {
        let mut pending = smallvec::SmallVec::<[usize; 8]>::from_slice(&[start]);
        while let Some(node) = pending.pop() {
            pending.extend(self.neighbours(node, direction).filter(|&it| visit(it)));
        }
    }

    /// The objects that this one has a wanted kind of link to.
    pub fn linked(&self, node: usize, is_wanted: impl Fn(Link) -> bool) -> Vec<usize> {
        let links = self.objects[node].links.borrow();
        let nodes = links.iter().filter(|it| is_wanted(it.1)).filter_map(|(other, _)| {
            let node = other.upgrade()?.node.get() as usize;
            (Rc::as_ptr(self.objects.get(node)?) == other.as_ptr()).then_some(node)
        });
        nodes.collect()
    }

    /// By node, whether it is reachable.
    pub fn mark(&mut self) -> Vec<bool> {
        let variables = self.objects.len();
        let mut is_marked = vec![false; self.pointers.words.len()];
        // By object, how many pointers to it lie in the variables and in their blocks.
        let (mut static_pointers, mut static_blocks) = (vec![0; variables], Vec::new());
        is_marked[variables] = true;
        self.flood(variables, Outgoing, |node| {
            static_pointers.get_mut(node).into_iter().for_each(|count| *count += 1);
            let is_new = self.is_block(node) && !replace(&mut is_marked[node], true);
            static_blocks.extend(is_new.then_some(node));
            is_new
        });
        self.add_links(&is_marked);
        let mut oldest_first: Vec<_> = (0..variables).collect();
        oldest_first.sort_unstable_by_key(|&node| self.objects[node].serial);
        let (dropped, held): (Vec<_>, Vec<_>) =
            oldest_first.into_iter().partition(|&it| self.objects[it].is_dropped());
        let owners = self.possible_owners(&dropped);

        let registrations = |node: usize| self.objects[node].ty.and_then(self_registrations);
        let in_variables = (0..variables).filter(|&node| {
            static_pointers[node] > 0 && static_pointers[node] > registrations(node).unwrap_or(0)
        });
        // A class that manages its pointers more likely shares the variables' block than owns it.
        let static_owners = static_blocks.iter().filter_map(|it| owners.get(it)).flatten();
        let static_owners = static_owners.filter(|&&it| !self.objects[it].follows_pointers());
        for root in held.into_iter().chain(in_variables).chain(static_owners.copied()) {
            let retains_dropped = self.mark_from(root, &owners, &mut is_marked);
            self.objects[root].retains_dropped.set(retains_dropped);
        }
        is_marked
    }

    /// Marks `root` and what it keeps alive. Returns whether that includes an urgent dropped object.
    fn mark_from(&self, root: usize, owners: &Owners, is_marked: &mut [bool]) -> bool {
        let mut pending = Vec::from_iter((!replace(&mut is_marked[root], true)).then_some(root));
        let mut retains_dropped = false;
        while let Some(object) = pending.pop() {
            retains_dropped |=
                self.objects[object].is_dropped() && self.objects[object].is_urgent();
            let mut kept = owners.get(&object).cloned().unwrap_or_default();
            let mut asked = HashSet::default();
            self.flood(object, Outgoing, |node| {
                if let Some(target) = self.objects.get(node) {
                    kept.extend(target.is_dropped().then_some(node));
                    return false;
                }
                let is_new = !replace(&mut is_marked[node], true);
                let owners = owners.get(&node).filter(|_| is_new).into_iter().flatten();
                kept.extend(owners.filter(|&&it| asked.insert(it) && !self.borrows(it, object)));
                is_new
            });
            pending.extend(kept.into_iter().filter(|&it| !replace(&mut is_marked[it], true)));
        }
        retains_dropped
    }

    /// Whether a block that two objects share must be the lender's: the borrower was given the
    /// lender, and not the other way round.
    fn borrows(&self, borrower: usize, lender: usize) -> bool {
        let was_given = |holder: usize, other: usize| {
            let other = Rc::as_ptr(&self.objects[other]);
            self.objects[holder].links.borrow().iter().any(|it| it.0.as_ptr() == other)
        };
        was_given(borrower, lender) && !was_given(lender, borrower)
    }

    /// Adds an edge for each [`Link::KeepsAlive`]. An object that leads to memory that could not be
    /// read may hide any pointer there, so it gets an edge for each of its links.
    fn add_links(&mut self, is_static: &[bool]) {
        let mut is_opaque = vec![false; is_static.len()];
        let mut spread = |node: usize| !is_static[node] && !replace(&mut is_opaque[node], true);
        for node in self.pointers.opaque.iter().map(|it| it.index()) {
            if spread(node) {
                self.flood(node, Incoming, &mut spread);
            }
        }
        for (node, &is_opaque) in is_opaque.iter().enumerate().take(self.objects.len()) {
            for other in self.linked(node, |link| link == Link::KeepsAlive || is_opaque) {
                self.pointers.graph.add_edge(NodeIndex::new(node), NodeIndex::new(other), u32::MAX);
            }
        }
    }

    /// A dropped object with a destructor may own the blocks that it leads to, and the objects that
    /// it was given by pointer.
    fn possible_owners(&self, dropped: &[usize]) -> Owners {
        let (mut owners, mut is_visited) =
            (Owners::default(), vec![false; self.pointers.words.len()]);
        for &owner in dropped.iter().filter(|&&it| self.objects[it].ty.is_some_and(has_destructor))
        {
            let (object, is_lent) = (&self.objects[owner], self.objects[owner].is_lent.get());
            let may_delete = |link| {
                matches!(link, Link::MadeFromPointer | Link::ReceivedPointer)
                    && object.follows_pointers()
            };
            let deletable = HashSet::from_iter(self.linked(owner, may_delete));
            self.flood(owner, Outgoing, |node| {
                let is_block = self.is_block(node);
                if (is_block && is_lent) || deletable.contains(&node) {
                    let known = owners.entry(node).or_default();
                    if known.len() < MOST_OWNERS && !known.contains(&owner) {
                        known.push(owner);
                    }
                }
                is_block
                    && (is_lent || !deletable.is_empty())
                    && !replace(&mut is_visited[node], true)
            });
        }
        owners
    }
}

/// By node: the dropped objects that may own it, and so must last as long as it is reachable.
type Owners = HashMap<usize, Vec<usize>>;
