//! Who keeps whom alive: reference counts that survive cycles and long chains.
//!
//! Invariant: keepers that keep each other are merged into one group, so no count is held up by
//! itself, and an object is destroyed before anything that it keeps.

use super::ledger::{Claim, Owned};
use crate::Value;
use foldhash::{HashMap, HashSet};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::{ManuallyDrop, take};
use std::rc::Rc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

/// How many ties are searched for a cycle. A larger cycle is never freed.
const SEARCH_LIMIT: usize = 1000;

/// Why one keeper holds another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    /// It may point to it.
    Uses,
    /// It points to it, and whoever takes or copies this object may take that one over too.
    Carries,
    /// It is a mere view of it, so what is handed to this is handed to that.
    Views,
}

/// Where memory was last passed: the receiver's address, the parameter's, and whether the call threw.
pub(super) type Slot = (usize, usize, bool);

/// A share in some objects, and in all that they keep.
#[derive(Clone)]
pub(super) struct Keeper(Rc<Node>);

struct Node {
    /// Grows with time.
    serial: u64,
    /// Some other keeper may hold it, so it can be part of a cycle.
    is_held: Cell<bool>,
    is_immortal: bool,
    contents: RefCell<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The group that took over all of the rest.
    merged_into: Option<Keeper>,
    objects: Vec<Owned>,
    ties: BTreeMap<u64, (Keeper, Tie)>,
    /// Whether any tie is more than [`Tie::Uses`].
    has_strong_ties: bool,
    /// The objects that whoever takes or copies one of these may take over too.
    carried: HashSet<Claim>,
    texts: HashSet<Box<[u8]>>,
    guests: Vec<Box<dyn Any>>,
    /// Guests that stay until the next one comes for their slot.
    latest: HashMap<Slot, Box<dyn Any>>,
}

impl Keeper {
    pub fn empty() -> Keeper {
        Keeper::with(false)
    }

    fn with(is_immortal: bool) -> Keeper {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT.fetch_add(1, Ordering::Relaxed);
        let (is_held, contents) = Default::default();
        Keeper(Rc::new(Node { serial, is_held, is_immortal, contents }))
    }

    pub fn owning(object: Value<'static>) -> Keeper {
        let keeper = Keeper::empty();
        keeper.0.contents.borrow_mut().objects = vec![Owned::new(object, keeper.0.serial)];
        keeper
    }

    /// Keeps something that is no C++ object of ours, such as the buffer that a pointer leads into.
    pub fn host(&self, guest: Box<dyn Any>) {
        self.group().0.contents.borrow_mut().guests.push(guest);
    }

    /// The same, in place of the last guest of this slot.
    pub fn host_latest(&self, slot: Slot, guest: Box<dyn Any>) {
        let _previous = self.group().0.contents.borrow_mut().latest.insert(slot, guest);
    }

    /// Lets no later guest replace those it has, since another object may now point to them.
    pub fn keep_latest_for_good(&self) {
        let group = self.group();
        let contents = &mut *group.0.contents.borrow_mut();
        contents.guests.extend(take(&mut contents.latest).into_values());
    }

    /// Stands for the library itself, which outlives everything.
    pub fn immortal() -> Keeper {
        thread_local! {
            static IMMORTAL: ManuallyDrop<Keeper> = ManuallyDrop::new(Keeper::with(true));
        }
        IMMORTAL.with(|keeper| Keeper::clone(keeper))
    }

    /// Whether the two are in one group.
    pub fn is_with(&self, other: &Keeper) -> bool {
        self.group().is(&other.group())
    }

    fn is(&self, other: &Keeper) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    fn group(&self) -> Keeper {
        let next = |keeper: &Keeper| keeper.0.contents.borrow().merged_into.clone();
        let Some(mut group) = next(self) else { return self.clone() };
        while let Some(further) = next(&group) {
            group = further;
        }
        self.0.contents.borrow_mut().merged_into = Some(group.clone());
        group
    }

    /// What its group holds by ties that `wanted` accepts.
    pub fn held(&self, wanted: impl Fn(Tie) -> bool) -> Vec<(Keeper, Tie)> {
        let group = self.group();
        let contents = group.0.contents.borrow();
        if !contents.has_strong_ties && !wanted(Tie::Uses) {
            return Vec::new();
        }
        contents.ties.values().filter(|(_, tie)| wanted(*tie)).cloned().collect()
    }

    /// Whether its ties are all that it keeps, apart from up to so many objects.
    pub fn has_only_ties(&self, objects: usize) -> bool {
        let contents = self.0.contents.borrow();
        contents.merged_into.is_none()
            && !self.0.is_immortal
            && contents.texts.is_empty()
            && contents.guests.is_empty()
            && contents.latest.is_empty()
            && contents.objects.len() <= objects
            && !contents.objects.iter().any(Owned::has_temporaries)
    }

    /// The keepers of the objects that this one views, or else itself.
    pub fn homes(&self) -> Vec<Keeper> {
        let viewed = self.held(|tie| tie == Tie::Views);
        if viewed.is_empty() {
            vec![self.clone()]
        } else {
            viewed.into_iter().map(|it| it.0).collect()
        }
    }

    /// A copy of `text` with a NUL after it, which lives as long as the group.
    pub fn intern(&self, text: &[u8]) -> *const [u8] {
        let group = self.group();
        let texts = &mut group.0.contents.borrow_mut().texts;
        let copy: Box<[u8]> = [text, &[0]].concat().into();
        if !texts.contains(&copy) {
            texts.insert(copy.clone());
        }
        texts.get(&copy).map_or(&[0][..], |kept| &**kept)
    }

    /// Keeps `other` alive for as long as this.
    pub fn hold(&self, other: &Keeper, tie: Tie) {
        self.hold_or_merge(other, tie, |_| {});
    }

    /// The same, but if `other` keeps this already, their objects end in the order that they had.
    pub fn hold_and_outlast(&self, other: &Keeper) {
        self.hold_or_merge(other, Tie::Uses, |members| {
            members.iter().rev().skip(1).chain([self]).for_each(Keeper::end_last);
        });
    }

    /// Has its objects destroyed after all others of any group that they join.
    fn end_last(&self) {
        static LOWEST: AtomicI64 = AtomicI64::new(-1);
        let group = self.group();
        let objects = &mut group.0.contents.borrow_mut().objects;
        if objects.len() <= SEARCH_LIMIT {
            objects.sort_by_key(|it| it.rank);
            objects
                .iter_mut()
                .rev()
                .for_each(|it| it.rank = LOWEST.fetch_sub(1, Ordering::Relaxed));
        }
    }

    /// `before_merging` gets the other groups of a cycle, each after those that it holds.
    fn hold_or_merge(&self, other: &Keeper, tie: Tie, before_merging: impl FnOnce(&[Keeper])) {
        let (group, target) = (self.group(), other.group());
        if group.is(&target) {
            return;
        }
        let is_new = !group.0.contents.borrow().ties.contains_key(&other.0.serial);
        if is_new && group.0.is_held.get() {
            let members = Search::cycle(&target, &group);
            if !members.is_empty() {
                before_merging(&members);
                return group.absorb(members);
            }
        }
        target.0.is_held.set(true);
        group.0.contents.borrow_mut().tie(other.clone(), tie);
    }

    /// Notes that its objects carry these.
    pub fn carry(&self, claims: impl IntoIterator<Item = Claim>) {
        self.group().0.contents.borrow_mut().carried.extend(claims);
    }

    pub fn carried(&self) -> Vec<Claim> {
        self.group().0.contents.borrow().carried.iter().copied().collect()
    }

    /// Leaves all that its objects carry to `taker`, which may delete them.
    pub fn give_up_carried(&self, taker: &Keeper) {
        let mut pending = self.group().0.contents.borrow_mut().release_carried();
        while let Some(carried) = pending.pop() {
            pending.append(&mut carried.group().0.contents.borrow_mut().release_carried());
            carried.join(taker);
        }
    }

    /// Makes one group of the two, and of whatever lies between them.
    pub fn join(&self, other: &Keeper) {
        let is_simple = !self.group().0.is_held.get() && self.held(|_| true).is_empty();
        if is_simple && !self.is_with(other) {
            return other.group().absorb(vec![self.group()]);
        }
        self.hold(other, Tie::Uses);
        other.hold(self, Tie::Uses);
    }

    /// Merges other groups with this one, into whichever has the most.
    fn absorb(&self, mut members: Vec<Keeper>) {
        members.push(self.clone());
        let weight = |it: &Keeper| (it.0.is_immortal, it.0.contents.borrow().len());
        let Some(group) = members.iter().max_by_key(|it| weight(it)).cloned() else { return };
        for member in members.iter().filter(|member| !member.is(&group)) {
            let merged_into = Some(group.clone());
            let moved = member.0.contents.replace(Contents { merged_into, ..Contents::default() });
            group.0.is_held.set(group.0.is_held.get() || member.0.is_held.get());
            group.0.contents.borrow_mut().append(moved);
        }
    }
}

impl Contents {
    fn len(&self) -> usize {
        self.objects.len() + self.ties.len() + self.texts.len()
    }

    fn tie(&mut self, other: Keeper, tie: Tie) {
        self.has_strong_ties |= tie != Tie::Uses;
        let known = self.ties.entry(other.0.serial).or_insert((other, tie));
        known.1 = known.1.max(tie);
    }

    /// Gives up the objects that it carries, and returns their keepers.
    fn release_carried(&mut self) -> Vec<Keeper> {
        take(&mut self.carried).into_iter().for_each(Claim::release);
        if !self.has_strong_ties {
            return Vec::new();
        }
        let carried = self.ties.values_mut().filter(|it| it.1 == Tie::Carries);
        let demote = |(keeper, tie): &mut (Keeper, Tie)| {
            *tie = Tie::Uses;
            keeper.clone()
        };
        carried.map(demote).collect()
    }

    fn append(&mut self, mut other: Contents) {
        self.objects.append(&mut other.objects);
        other.ties.into_values().for_each(|(keeper, tie)| self.tie(keeper, tie));
        for text in other.texts {
            // The library may point to either of two equal texts.
            match self.texts.contains(&text) {
                true => self.guests.push(Box::new(text)),
                false => drop(self.texts.insert(text)),
            }
        }
        self.carried.extend(other.carried);
        self.guests.append(&mut other.guests);
        self.guests.extend(other.latest.into_values());
    }
}

/// Without recursion, since a linked list makes a chain of keepers as long as itself.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = Vec::new();
        let mut next = Some(take(self.contents.get_mut()));
        while let Some(mut contents) = next.take() {
            // Of objects that keep each other, the later is more likely to need the earlier.
            contents.objects.sort_by_key(|it| it.rank);
            while contents.objects.pop().is_some() {}
            pending.extend(contents.merged_into.take());
            pending.extend(take(&mut contents.ties).into_values().map(|it| it.0));
            while let (None, Some(keeper)) = (&next, pending.last()) {
                next = (Rc::strong_count(&keeper.0) == 1).then(|| keeper.0.contents.take());
                pending.pop();
            }
        }
    }
}

/// A walk over the ties, in search of the ways back to one group.
struct Search<'a> {
    goal: &'a Keeper,
    leads_back: HashMap<u64, bool>,
    members: Vec<Keeper>,
    /// The ties among the members, each as its holder and its key.
    inner_ties: Vec<(Keeper, u64)>,
    steps: usize,
}

impl Search<'_> {
    /// The groups that lie on a way from `start` to `goal`, freed of their ties among themselves.
    fn cycle(start: &Keeper, goal: &Keeper) -> Vec<Keeper> {
        let (leads_back, members, inner_ties, steps) = Default::default();
        let mut search = Search { goal, leads_back, members, inner_ties, steps };
        if search.visit(start).is_none() {
            return Vec::new();
        }
        for (holder, key) in search.inner_ties {
            holder.0.contents.borrow_mut().ties.remove(&key);
        }
        search.members
    }

    /// Whether the goal can be reached from `group`; `None` once the limit is passed.
    fn visit(&mut self, group: &Keeper) -> Option<bool> {
        if group.is(self.goal) {
            return Some(true);
        }
        if let Some(&known) = self.leads_back.get(&group.0.serial) {
            return Some(known);
        }
        self.leads_back.insert(group.0.serial, false);
        self.steps += group.0.contents.borrow().ties.len();
        if self.steps > SEARCH_LIMIT {
            return None;
        }
        let mut found = false;
        for (held, _) in group.held(|_| true) {
            if self.visit(&held.group())? {
                found = true;
                self.inner_ties.push((group.clone(), held.0.serial));
            }
        }
        self.leads_back.insert(group.0.serial, found);
        self.members.extend(found.then(|| group.clone()));
        Some(found)
    }
}
