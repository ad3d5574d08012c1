//! One collection: which dropped objects nothing reaches, and in what order they can be destroyed.
//!
//! Invariant: an object is destroyed before all that it points to. Where a cycle forbids that, no
//! destructor runs that might follow a pointer to an object that is gone.

use super::collector;
use super::life::{Life, Tie};
use super::profile::{Profile, has_destructor};
use super::raw::{Pointers, Region, Start, layout, scan, thread_time};
use crate::Type;
use foldhash::{HashMap, HashSet};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Duration;

/// Of the dropped objects that might own one thing, so many are kept for its sake, oldest first.
const MOST_CLAIMS: usize = 4;
/// What a node costs a collection, in words that could be read instead.
const NODE_WORDS: usize = 32;
/// How far [`points_to`] looks.
const SEARCH_WORDS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Outcome {
    pub live_words: usize,
    pub dead_words: usize,
    /// The time that went into what is still in use.
    pub overhead: Duration,
    /// A destructor may have let go of something that was kept.
    pub may_find_more: bool,
}

/// Whether `holder` leads to `target`, or is too large to tell.
pub(super) fn points_to(holder: &Life, target: Region) -> Option<bool> {
    let found = scan(&[holder.region(), target], Start::FirstRegion, SEARCH_WORDS);
    let is_reached = found.graph.neighbors_directed(NodeIndex::new(1), Incoming).next().is_some();
    (is_reached || !found.is_partial).then_some(is_reached)
}

struct Collection {
    /// By node, in the order in which they should end if nothing else decides.
    lives: Vec<Rc<Life>>,
    oldest_first: Vec<usize>,
    /// By the slot of a life.
    nodes: Vec<usize>,
    pointers: Pointers,
    /// By node: the life that was first found to keep it, or the node of the variables.
    keepers: Vec<Option<usize>>,
    /// By node: the dropped lives that may own it, and so have to last as long as it is in use.
    claims: HashMap<usize, Vec<usize>>,
}

pub(super) fn collect(mut lives: Vec<Rc<Life>>) -> Outcome {
    let started = thread_time();
    let is_dropped = |it: &Life| it.handles.get() == 0;
    let mut guests = Vec::new();
    // A second share of an object, or a second guest for the same bytes, adds nothing.
    let mut ranges = HashSet::default();
    for life in lives.iter().filter(|it| is_dropped(it)) {
        let is_spare = life.ty.is_none() && !ranges.insert((life.watch.address(), life.size));
        if !life.has_content() || is_spare || life.shares().is_some_and(|it| it > 1) {
            guests.push(life.end());
        }
    }
    lives.retain(|it| !it.is_gone() && (!is_dropped(it) || it.has_content()));
    if !lives.iter().any(|it| is_dropped(it)) {
        let live_words = lives.len() * NODE_WORDS;
        return Outcome { live_words, overhead: thread_time() - started, ..Outcome::default() };
    }
    let mut collection = Collection::new(lives);
    collection.mark();

    let weights = collection.pointers.words.iter().map(|words| words + NODE_WORDS);
    let live = weights.clone().zip(&collection.keepers).filter(|it| it.1.is_some());
    let live_words: usize = live.map(|it| it.0).sum();
    let words: usize = weights.sum();
    let overhead = (thread_time() - started).mul_f64(live_words as f64 / words as f64);
    let may_find_more = collection.sweep();
    Outcome { live_words, dead_words: words - live_words, overhead, may_find_more }
}

impl Collection {
    fn new(mut lives: Vec<Rc<Life>>) -> Collection {
        lives.sort_unstable_by_key(|it| (it.is_lent.get(), Reverse(it.id)));
        let regions: Vec<_> = lives.iter().map(|it| it.region()).collect();
        let pointers = scan(&regions, Start::Everywhere, usize::MAX);
        let mut oldest_first: Vec<_> = (0..lives.len()).rev().collect();
        oldest_first.sort_by_key(|&node| lives[node].id);
        let mut nodes =
            vec![usize::MAX; lives.iter().map(|it| it.id.slot as usize + 1).max().unwrap_or(0)];
        lives.iter().zip(0..).for_each(|(life, node)| nodes[life.id.slot as usize] = node);
        let keepers = vec![None; pointers.graph.node_count()];
        Collection { lives, oldest_first, nodes, pointers, keepers, claims: HashMap::default() }
    }

    fn variables(&self) -> usize {
        self.lives.len()
    }

    fn is_dropped(&self, node: usize) -> bool {
        self.lives.get(node).is_some_and(|it| it.handles.get() == 0)
    }

    fn neighbours(
        &self,
        node: usize,
        direction: Direction,
    ) -> impl Iterator<Item = usize> + use<'_> {
        self.pointers
            .graph
            .neighbors_directed(NodeIndex::new(node), direction)
            .map(NodeIndex::index)
    }

    /// Visits the neighbours of `start`, and those of each node for which `visit` says so.
    fn flood(&self, start: usize, direction: Direction, mut visit: impl FnMut(usize) -> bool) {
        let mut pending = smallvec::SmallVec::<[usize; 8]>::from_slice(&[start]);
        while let Some(node) = pending.pop() {
            pending.extend(self.neighbours(node, direction).filter(|&it| visit(it)));
        }
    }

    /// The lives that this one is tied to in such a way.
    fn tied(&self, node: usize, is_wanted: impl Fn(Tie) -> bool) -> Vec<usize> {
        let find = |&(id, tie): &(super::life::Id, Tie)| {
            let other = *self.nodes.get(id.slot as usize).filter(|_| is_wanted(tie))?;
            (self.lives.get(other)?.id == id).then_some(other)
        };
        self.lives[node].ties.borrow().iter().filter_map(find).collect()
    }

    fn mark(&mut self) {
        let (variables, mut keepers) = (self.variables(), std::mem::take(&mut self.keepers));
        let (mut mentions, mut blocks) = (vec![0; variables], vec![variables]);
        keepers[variables] = Some(variables);
        self.flood(variables, Outgoing, |node| {
            mentions.get_mut(node).map(|count| *count += 1).is_none()
                && keepers[node].replace(variables).is_none()
                && {
                    blocks.push(node);
                    true
                }
        });
        self.add_ties(&keepers);
        self.add_claims();

        let mut borrows = HashMap::default();
        let usual = |life: &Life| life.ty.and_then(collector::registrations).unwrap_or(0);
        let is_static =
            |&node: &usize| mentions[node] > 0 && mentions[node] > usual(&self.lives[node]);
        // What any other class shares with the variables is most likely theirs.
        let owners = blocks.iter().filter_map(|it| self.claims.get(it)).flatten();
        let owners = owners.copied().filter(|&it| !self.lives[it].is_active());
        let roots = self.oldest_first.iter().copied().filter(|&it| !self.is_dropped(it));
        for root in roots.chain((0..variables).filter(is_static)).chain(owners) {
            let mut lives = Vec::from_iter(keepers[root].is_none().then_some(root));
            let mut is_holding = false;
            keepers[root].get_or_insert(root);
            while let Some(life) = lives.pop() {
                is_holding |= self.is_dropped(life) && self.lives[life].is_urgent();
                let mut claimed =
                    Vec::from_iter(self.claims.get(&life).into_iter().flatten().copied());
                self.flood(life, Outgoing, |node| {
                    if node < variables {
                        claimed.extend(self.is_dropped(node).then_some(node));
                        return false;
                    }
                    let is_new = keepers[node].is_none();
                    keepers[node].get_or_insert(life);
                    let owners = self.claims.get(&node).filter(|_| is_new).into_iter().flatten();
                    claimed.extend(owners.filter(|&&it| {
                        !*borrows.entry((it, life)).or_insert_with(|| self.borrows(it, life))
                    }));
                    is_new
                });
                claimed.retain(|&it| keepers[it].is_none() && keepers[it].replace(life).is_none());
                lives.append(&mut claimed);
            }
            self.lives[root].is_holding.set(is_holding);
        }
        self.keepers = keepers;
    }

    /// Whether what two lives share must be the lender's: only the borrower has been given the other.
    fn borrows(&self, borrower: usize, lender: usize) -> bool {
        let has = |from: usize, to: usize| {
            self.lives[from].ties.borrow().iter().any(|it| it.0 == self.lives[to].id)
        };
        has(borrower, lender) && !has(lender, borrower)
    }

    /// Adds as pointers what a life keeps in any case, and all that it has met if it may hide some.
    fn add_ties(&mut self, keepers: &[Option<usize>]) {
        let mut is_unsure = vec![false; keepers.len()];
        let mut doubt =
            |node: usize| keepers[node].is_none() && !std::mem::replace(&mut is_unsure[node], true);
        for node in self.pointers.unsure.iter().map(|it| it.index()) {
            if doubt(node) {
                self.flood(node, Incoming, &mut doubt);
            }
        }
        for (node, &is_unsure) in is_unsure.iter().enumerate().take(self.variables()) {
            for other in self.tied(node, |tie| tie == Tie::Keeps || is_unsure) {
                self.pointers.graph.add_edge(NodeIndex::new(node), NodeIndex::new(other), u32::MAX);
            }
        }
    }

    /// A dropped object may own the blocks that it leads to, and the objects that it was handed.
    fn add_claims(&mut self) {
        let (mut claims, mut is_visited) =
            (HashMap::<_, Vec<_>>::default(), vec![false; self.pointers.words.len()]);
        for &owner in self.oldest_first.iter().filter(|&&it| self.is_dropped(it)) {
            let life = &self.lives[owner];
            if !life.ty.is_some_and(has_destructor) {
                continue;
            }
            let is_handed =
                |tie| matches!(tie, Tie::SourceByPointer | Tie::GivenByPointer) && life.is_active();
            let handed = HashSet::from_iter(self.tied(owner, is_handed));
            self.flood(owner, Outgoing, |node| {
                let is_block = node > self.variables();
                if if is_block { life.is_lent.get() } else { handed.contains(&node) } {
                    let owners = claims.entry(node).or_default();
                    owners.extend(
                        (owners.len() < MOST_CLAIMS && !owners.contains(&owner)).then_some(owner),
                    );
                }
                is_block
                    && (life.is_lent.get() || !handed.is_empty())
                    && !std::mem::replace(&mut is_visited[node], true)
            });
        }
        self.claims = claims;
    }

    /// Ends what is not marked. Says whether a destructor ran while another object is waiting.
    fn sweep(&self) -> bool {
        let is_dead = |node: usize| self.keepers[node].is_none();
        let dead = || (0..self.variables()).filter(|&it| is_dead(it));
        let is_waiting = |&it: &usize| !is_dead(it) && self.is_dropped(it);
        let may_find_more = dead().any(|it| self.lives[it].is_active())
            && (0..self.variables()).filter(is_waiting).any(|it| self.lives[it].is_urgent());
        let mut guests = Vec::new();
        let has_code = |life: &Life| {
            life.is_active() || life.ty.is_some_and(|it| Profile::of(it).has_written_destructor)
        };
        if dead().any(|it| has_code(&self.lives[it])) {
            let graph = petgraph::visit::NodeFiltered(&self.pointers.graph, |it: NodeIndex| {
                is_dead(it.index())
            });
            for component in petgraph::algo::kosaraju_scc(&graph).into_iter().rev() {
                let mut lives: Vec<_> = component
                    .iter()
                    .map(|it| it.index())
                    .filter(|&it| it < self.variables())
                    .collect();
                if lives.len() > 1 {
                    lives.sort_unstable_by_key(|&it| self.lives[it].id);
                    self.break_cycle(&lives, &component.iter().map(|it| it.index()).collect());
                }
                guests.extend(lives.into_iter().filter_map(|it| self.lives[it].end()));
            }
        } else {
            guests.extend(dead().filter_map(|it| self.lives[it].end()));
        }
        may_find_more
    }

    /// The lives of a cycle that `start` leads to, or that lead to it, through blocks alone.
    fn next_lives(&self, start: usize, direction: Direction, cycle: &HashSet<usize>) -> Vec<usize> {
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        self.flood(start, direction, |node| {
            let is_new = cycle.contains(&node) && seen.insert(node);
            found.extend((is_new && node < self.variables()).then_some(node));
            is_new && node > self.variables()
        });
        found
    }

    /// The pointers of a life that stay in its cycle: the class and offset of each, and its target.
    fn fields(&self, node: usize, cycle: &HashSet<usize>) -> Vec<((Option<Type>, u32), usize)> {
        let edges = self.pointers.graph.edges(NodeIndex::new(node));
        let all = edges.map(|it| ((self.lives[node].ty, *it.weight()), it.target().index()));
        all.filter(|it| cycle.contains(&it.1)).collect()
    }

    /// Ends the lives of a cycle whose destructors may follow pointers, likeliest owner first. One that
    /// is left pointing to a destroyed object is given up, unless another of its class has been seen to
    /// ignore that pointer.
    fn break_cycle(&self, lives: &[usize], cycle: &HashSet<usize>) {
        let mut active: Vec<_> =
            lives.iter().copied().filter(|&it| self.lives[it].is_active()).collect();
        let handed: HashSet<_> =
            lives.iter().flat_map(|&it| self.tied(it, |tie| tie == Tie::GivenByPointer)).collect();
        active.sort_by_cached_key(|&node| {
            // A reference that a constructor was given is meant to outlive the object.
            let is_dependent =
                self.tied(node, |tie| tie == Tie::Source).iter().any(|it| cycle.contains(it));
            // A parent lists its children in a container, and a child has a field for its parent.
            let is_listed = self
                .neighbours(node, Incoming)
                .any(|it| it > self.variables() && cycle.contains(&it));
            let id = self.lives[node].id;
            (handed.contains(&node), is_dependent.then_some(Reverse(id)).ok_or((is_listed, id)))
        });
        let mut is_ignored = HashMap::default();
        let is_harmless = |node: usize, known: &HashMap<_, bool>| {
            !self.lives[node].is_active()
                || self.fields(node, cycle).iter().all(|it| known.get(&it.0) == Some(&true))
        };
        let (mut ended, has_content) =
            (HashSet::default(), |it: usize| self.lives[it].has_content());
        for node in active {
            if !has_content(node) || is_harmless(node, &is_ignored) {
                continue;
            }
            let state = |it: usize| has_content(it).then(|| layout::digest(&self.lives[it]));
            let mut targets = Vec::new();
            for (field, next) in self.fields(node, cycle) {
                let lives = if next < self.variables() {
                    vec![next]
                } else {
                    self.next_lives(next, Outgoing, cycle)
                };
                targets.extend(
                    lives
                        .into_iter()
                        .filter(|&it| it != node && has_content(it))
                        .map(|it| (field, it, state(it))),
                );
            }
            self.lives[node].end();
            for (field, target, before) in targets {
                *is_ignored.entry(field).or_insert(true) &= state(target) == before;
            }
            let mut gone = vec![node];
            while let Some(target) = gone.pop() {
                if !ended.insert(target) {
                    continue;
                }
                gone.extend(
                    self.next_lives(target, Outgoing, cycle)
                        .into_iter()
                        .filter(|&it| self.lives[it].is_gone()),
                );
                for holder in self.next_lives(target, Incoming, cycle) {
                    let range = self.lives[target].region().range;
                    let region = Region { range, ty: None, is_borrowed: false, control_block: 0 };
                    if has_content(holder)
                        && !is_harmless(holder, &is_ignored)
                        && points_to(&self.lives[holder], region) != Some(false)
                    {
                        self.lives[holder].give_up(super::life::Content::Nothing);
                        gone.push(holder);
                    }
                }
            }
        }
    }
}
