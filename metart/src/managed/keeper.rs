//! Who keeps whom alive: reference counts that survive cycles and long chains.
//!
//! Invariant: keepers that keep each other are merged into one group, so no count is held up by
//! itself, and an object is destroyed before anything that it keeps.

use super::ledger::{Claim, Owned};
use super::loans::{Loan, Loans};
use crate::{Arg, Value};
use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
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

const TIES: [Tie; 3] = [Tie::Uses, Tie::Carries, Tie::Views];

/// Where memory was lent: the receiver's address, and the parameter's.
type Slot = (usize, usize);

pub(super) type Keepers = SmallVec<[Keeper; 2]>;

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
    /// For each kind of tie, by serial. A keeper is only under the strongest of its ties.
    ties: [BTreeMap<u64, Keeper>; TIES.len()],
    extras: Option<Box<Extras>>,
}

/// What few keepers have.
#[derive(Default)]
struct Extras {
    /// The objects that whoever takes or copies one of these may take over too.
    carried: HashSet<Claim>,
    texts: HashSet<Rc<[u8]>>,
    guests: Vec<Box<dyn Any>>,
    loans: HashMap<Slot, Loans>,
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

    pub fn hosting(guest: Box<dyn Any>) -> Keeper {
        let keeper = Keeper::empty();
        keeper.host(guest);
        keeper
    }

    fn with_extras<T>(&self, action: impl FnOnce(&mut Extras) -> T) -> T {
        action(self.group().0.contents.borrow_mut().extras.get_or_insert_default())
    }

    /// Keeps something that is no C++ object of ours, such as the buffer that a pointer leads into.
    pub fn host(&self, guest: Box<dyn Any>) {
        self.with_extras(|it| it.guests.push(guest));
    }

    /// The same, for as long as `borrower` may need it.
    pub fn lend(&self, slot: Slot, loan: Loan, borrower: Arg) {
        let mut loans = self.with_extras(|it| it.loans.remove(&slot)).unwrap_or_default();
        let _ended = loans.add(loan, borrower);
        self.with_extras(|it| it.loans.insert(slot, loans));
    }

    /// Ends none of its loans early, since another object may now point into them.
    pub fn keep_loans_for_good(&self) {
        self.group().0.contents.borrow_mut().extras.iter_mut().for_each(|it| it.keep_loans());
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

    /// What its group holds by this tie.
    pub fn held(&self, tie: Tie) -> Keepers {
        self.group().0.contents.borrow().ties[tie as usize].values().cloned().collect()
    }

    /// All that its group holds.
    pub fn ties(&self) -> SmallVec<[(Keeper, Tie); 4]> {
        let (group, mut all) = (self.group(), SmallVec::new());
        for (held, tie) in group.0.contents.borrow().ties.iter().zip(TIES) {
            held.values().for_each(|it| all.push((it.clone(), tie)));
        }
        all
    }

    pub fn is_view(&self) -> bool {
        !self.group().0.contents.borrow().ties[Tie::Views as usize].is_empty()
    }

    /// Holds and carries what `other` does.
    pub fn copy_ties(&self, other: &Keeper) {
        other.ties().iter().for_each(|(held, tie)| self.hold(held, *tie));
        self.carry(other.carried());
    }

    /// Whether its ties are all that it keeps, apart from up to so many objects.
    pub fn has_only_ties(&self, objects: usize) -> bool {
        let contents = self.0.contents.borrow();
        let is_bare =
            |it: &Extras| it.texts.is_empty() && it.guests.is_empty() && it.loans.is_empty();
        contents.merged_into.is_none()
            && !self.0.is_immortal
            && contents.extras.as_deref().is_none_or(is_bare)
            && contents.objects.len() <= objects
            && !contents.objects.iter().any(Owned::has_temporaries)
    }

    /// The keepers of the objects that this one views, or else itself.
    pub fn homes(&self) -> Keepers {
        let viewed = self.held(Tie::Views);
        if viewed.is_empty() { smallvec![self.clone()] } else { viewed }
    }

    /// A copy of `text` with a NUL after it, which lives as long as the group.
    pub fn intern(&self, text: &[u8]) -> Rc<[u8]> {
        let terminated = [text, &[0]].concat();
        self.with_extras(|it| {
            let kept = it.texts.get(&terminated[..]).cloned().unwrap_or_else(|| terminated.into());
            it.texts.insert(kept.clone());
            kept
        })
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
        let is_new = group.0.contents.borrow().tie_to(other).is_none();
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
        claims.into_iter().for_each(|claim| _ = self.with_extras(|it| it.carried.insert(claim)));
    }

    pub fn carries(&self) -> bool {
        self.group().0.contents.borrow().extras.as_ref().is_some_and(|it| !it.carried.is_empty())
    }

    pub fn carried(&self) -> Vec<Claim> {
        self.group().0.contents.borrow().extras.iter().flat_map(|it| &it.carried).copied().collect()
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
        let is_simple =
            !self.group().0.is_held.get() && self.group().0.contents.borrow().tie_count() == 0;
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
    fn tie_count(&self) -> usize {
        self.ties.iter().map(BTreeMap::len).sum()
    }

    fn len(&self) -> usize {
        let extras = self.extras.as_ref().map_or(0, |it| it.texts.len() + it.guests.len());
        self.objects.len() + self.tie_count() + extras
    }

    fn tie_to(&self, other: &Keeper) -> Option<Tie> {
        TIES.into_iter().find(|&tie| self.ties[tie as usize].contains_key(&other.0.serial))
    }

    fn tie(&mut self, other: Keeper, tie: Tie) {
        match self.tie_to(&other) {
            Some(known) if known >= tie => return,
            Some(weaker) => _ = self.ties[weaker as usize].remove(&other.0.serial),
            None => {}
        }
        self.ties[tie as usize].insert(other.0.serial, other);
    }

    /// Gives up the objects that it carries, and returns their keepers.
    fn release_carried(&mut self) -> Vec<Keeper> {
        self.extras.iter_mut().flat_map(|it| take(&mut it.carried)).for_each(Claim::release);
        let carried: Vec<_> = take(&mut self.ties[Tie::Carries as usize]).into_values().collect();
        carried.iter().for_each(|it| self.tie(it.clone(), Tie::Uses));
        carried
    }

    fn append(&mut self, mut other: Contents) {
        self.objects.append(&mut other.objects);
        for (held, tie) in other.ties.into_iter().zip(TIES) {
            held.into_values().for_each(|keeper| self.tie(keeper, tie));
        }
        let Some(mut theirs) = other.extras else { return };
        let ours = self.extras.get_or_insert_default();
        theirs.keep_loans();
        for text in theirs.texts {
            // The library may point to either of two equal texts.
            ours.guests.extend(ours.texts.replace(text).map(|it| Box::new(it) as Box<dyn Any>));
        }
        ours.carried.extend(theirs.carried);
        ours.guests.append(&mut theirs.guests);
    }
}

impl Extras {
    fn keep_loans(&mut self) {
        self.guests.extend(self.loans.drain().map(|it| Box::new(it.1) as Box<dyn Any>));
    }
}

/// Without recursion, since a linked list makes a chain of keepers as long as itself.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = SmallVec::<[Keeper; 4]>::new();
        let mut next = Some(take(self.contents.get_mut()));
        while let Some(mut contents) = next.take() {
            // Of objects that keep each other, the later is more likely to need the earlier.
            contents.objects.sort_by_key(|it| it.rank);
            while contents.objects.pop().is_some() {}
            pending.extend(contents.merged_into.take());
            for held in contents.ties.iter_mut().filter(|it| !it.is_empty()) {
                pending.extend(take(held).into_values());
            }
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
            holder.0.contents.borrow_mut().ties.iter_mut().for_each(|it| _ = it.remove(&key));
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
        self.steps += group.0.contents.borrow().tie_count();
        if self.steps > SEARCH_LIMIT {
            return None;
        }
        let mut found = false;
        for (held, _) in group.ties() {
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
