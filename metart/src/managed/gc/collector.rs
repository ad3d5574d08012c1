//! Decides when to collect.
//!
//! A collection reads all that the library can reach. So it runs as soon as an object is dropped
//! while that takes a small share of the program's time, and in a tight loop waits for a batch.

use super::mark::ObjectGraph;
use super::scan::{Start, scan};
use super::sweep::sweep;
use super::tracked::{ALL, Content, OneThread, REGISTRATIONS, Tracked, thread_time};
use crate::layout::Pointers;
use crate::managed::raw_reads::{extent, words};
use crate::{Arg, Permit, Type};
use foldhash::HashSet;
use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Prompt collections may take a tenth of the time, and save up this much of it.
const SHARE: u32 = 10;
const ALLOWANCE: Duration = Duration::from_millis(50);
/// A batch is at least this many objects, or this many bytes of them.
const BATCH: usize = 2048;
const BATCH_BYTES: usize = 16 << 20;
/// What a node costs a collection, in words that could be read instead.
const NODE_WORDS: usize = 32;
/// How many words of the library's variables are searched for a new object's address.
const SAMPLE_WORDS: usize = 1 << 19;

struct Collector {
    /// Since the last collection: how many objects were dropped, and their bytes.
    dropped: Cell<(usize, usize)>,
    /// How many words the last collection found in use.
    live_words: Cell<usize>,
    /// How many bytes have lately been freed with each dropped object.
    usual_size: Cell<usize>,
    /// The first batches are small, since that size is not known yet.
    largest_batch: Cell<usize>,
    /// The earliest time for the next prompt collection.
    not_before: Cell<Option<Instant>>,
    is_running: Cell<bool>,
    /// Another collection was asked for during this one.
    is_wanted: Cell<bool>,
    /// A prompt collection has been put off.
    is_overdue: Cell<bool>,
}

static COLLECTOR: OneThread<Collector> = OneThread(Collector {
    dropped: Cell::new((0, 0)),
    live_words: Cell::new(0),
    usual_size: Cell::new(0),
    largest_batch: Cell::new(16),
    not_before: Cell::new(None),
    is_running: Cell::new(false),
    is_wanted: Cell::new(false),
    is_overdue: Cell::new(false),
});

impl Tracked {
    /// One of its handles has been dropped.
    #[inline]
    pub fn release(&self) {
        self.handles.set(self.handles.get() - 1);
        if !self.is_dropped() {
            return;
        }
        if self.awaits_library() {
            return;
        }
        if self.has_escaped.get() && self.has_content() && !self.has_other_shares() {
            let is_urgent = self.retains_dropped.get() || self.is_urgent();
            return COLLECTOR.0.note_dropped(self.size, is_urgent && !self.is_held_in_field());
        }
        drop(self.end());
        if self.retains_dropped.get() {
            collect_soon();
        }
    }

    /// Its only handle is that of a peer that has become idle.
    pub fn note_idle(&self) {
        let is_urgent =
            self.retains_dropped.get() || !(self.awaits_library() || self.is_held_in_field());
        COLLECTOR.0.note_dropped(self.size, is_urgent);
    }

    /// Whether it is the first dropped object that its last holder keeps, and lies in a field of that.
    /// A collection could not free it, so building a linked list starts none.
    fn is_held_in_field(&self) -> bool {
        let Some(holder) = self.last_holder() else { return false };
        let Content::Object(object) = &*holder.content.borrow() else { return false };
        let has_field = || words(&object.as_arg()).take(64).any(|it| it == self.address());
        !holder.is_dropped()
            && holder.is_owner()
            && crate::heap::unreported(has_field)
            && !holder.retains_dropped.replace(true)
    }
}

/// Collects now, unless that has taken too much time of late.
pub fn collect_soon() {
    match COLLECTOR.0.not_before.get().is_none_or(|it| it <= Instant::now()) {
        true => COLLECTOR.0.run(),
        false => COLLECTOR.0.is_overdue.set(true),
    }
}

pub fn is_running() -> bool {
    COLLECTOR.0.is_running.get()
}

/// Collects if that has been put off, so that what follows does not depend on the clock.
pub fn catch_up(_: Permit) {
    if COLLECTOR.0.is_overdue.get() {
        COLLECTOR.0.run();
    }
}

/// Destroys every dropped object that the library can no longer reach.
pub fn collect(_: Permit) {
    let collector = &COLLECTOR.0;
    loop {
        collector.not_before.set(None);
        collector.run();
        if !collector.is_overdue.get() || collector.is_running.get() {
            return collector.not_before.set(None);
        }
    }
}

impl Collector {
    fn note_dropped(&self, size: usize, is_urgent: bool) {
        let (count, bytes) = self.dropped.get();
        let (count, bytes) = (count + 1, bytes + size.max(self.usual_size.get()));
        self.dropped.set((count, bytes));
        // A batch grows with what is in use, so that each object pays a fixed price.
        let words = self.live_words.get();
        let batch = BATCH.max(words / 32).min(self.largest_batch.get());
        if count >= batch || bytes >= BATCH_BYTES.max(words * 8) {
            self.largest_batch.set(self.largest_batch.get().saturating_mul(2));
            let not_before = self.not_before.get();
            self.run();
            self.not_before.set(not_before);
        } else if is_urgent {
            collect_soon();
        }
    }

    fn run(&self) {
        self.is_wanted.set(true);
        if !self.is_running.replace(true) {
            while self.is_wanted.replace(false) {
                self.run_once();
            }
            self.is_running.set(false);
        }
    }

    fn run_once(&self) {
        let (started, time_before, (dropped, _)) =
            (Instant::now(), thread_time(), self.dropped.take());
        self.is_overdue.set(false);
        let (mut objects, mut ranges, mut foreign) =
            (ALL.0.borrow().clone(), HashSet::default(), Vec::new());
        let is_idle = |it: &&Rc<Tracked>| {
            !it.is_dropped() && it.handles.get() == 1 && it.peer().is_some_and(|it| it.is_idle())
        };
        let idle: Vec<_> = objects.iter().filter(is_idle).cloned().collect();
        idle.iter().for_each(|it| it.discounted.set(1));
        let has_waiting_peers = objects.iter().any(|it| it.is_dropped() && it.awaits_library());
        // These need no scan: another share keeps the object, or another record the same bytes.
        for object in objects.iter().filter(|it| it.is_dropped() && !it.awaits_library()) {
            let is_shared =
                object.ty.is_none() || matches!(*object.content.borrow(), Content::Share(_));
            let is_repeat = is_shared && !ranges.insert((object.address(), object.size));
            if !object.has_content() || is_repeat || object.has_other_shares() {
                foreign.push(object.end());
            }
        }
        objects.retain(|it| it.is_scanned());

        let (mut live, mut dead, mut marked) = (objects.len() * NODE_WORDS, 0, None);
        if objects.iter().any(|it| it.is_dropped()) {
            let mut graph = ObjectGraph::scan(objects);
            let is_marked = graph.mark();
            let weight = |marked: bool| {
                let nodes = graph.pointers.words.iter().zip(&is_marked);
                nodes.filter(|it| *it.1 == marked).map(|it| it.0 + NODE_WORDS).sum()
            };
            (live, dead) = (weight(true), weight(false));
            marked = Some((graph, is_marked));
        }
        // The time that went into garbage is not charged: any collection would have spent it.
        let cost =
            (thread_time() - time_before).mul_f64((live + 1) as f64 / (live + dead + 1) as f64);
        let earliest = started.checked_sub(ALLOWANCE * SHARE).unwrap_or(started);
        let paid = self.not_before.get().map_or(earliest, |it| it.max(earliest));
        self.not_before.set(Some(paid + cost * SHARE));
        self.live_words.set(live);
        let size = dead * size_of::<usize>() / dropped.max(1);
        self.usual_size.set(size.max(self.usual_size.get() / 4 * 3));
        let has_garbage =
            marked.as_ref().is_some_and(|(graph, it)| it[..graph.objects.len()].contains(&false));
        let may_find_more = marked.is_some_and(|(graph, is_marked)| sweep(&graph, &is_marked));
        idle.iter().for_each(|it| it.discounted.set(0));
        // What has ended may have had the last other share of a peer's object, or the last reference to a peer.
        let has_freed = has_garbage || foreign.iter().any(Option::is_some);
        if may_find_more || (has_freed && (has_waiting_peers || !idle.is_empty())) {
            collect_soon();
        }
    }
}

/// The heap addresses that the library's variables led to before a call, unless there were too many.
pub struct VariablesBefore(Option<Vec<usize>>);

impl VariablesBefore {
    pub fn scan() -> VariablesBefore {
        let found = scan(&[], Start::Variables, SAMPLE_WORDS);
        VariablesBefore(found.addresses.filter(|_| !found.is_partial))
    }

    /// Learns whether the class of `object`, which the call has made, lists its objects in a variable.
    /// Its destructor then unlists them, so that list must not keep them alive.
    ///
    /// Returns whether the variables point to `object` more often than such a list explains.
    pub fn learn(self, declared: Type, object: &Arg, is_constructor: bool) -> bool {
        let count = |all: Vec<usize>| all.iter().filter(|it| extent(object).contains(it)).count();
        let gain = |before| Some(count(VariablesBefore::scan().0?).saturating_sub(count(before)));
        let gained = self.0.and_then(gain).unwrap_or(0);
        let can_unlist = Pointers::of(object.ty()).has_user_destructor;
        let found = (if can_unlist { gained } else { 0 }, is_constructor);
        let mut known = REGISTRATIONS.0.borrow_mut();
        let known = known.get_or_insert_default();
        let entry = known.entry(object.ty()).or_insert(found);
        // A factory may do more than a constructor, or return an object that was there before.
        if is_constructor && !entry.1 {
            *entry = found;
        }
        let usual = entry.0;
        known.entry(declared).or_insert((usual, false));
        gained > usual
    }
}
