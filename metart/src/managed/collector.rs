//! Decides when to look for the dropped objects that nothing points to any more.
//!
//! A collection reads all that the library can reach. So it runs at once while that takes a small
//! share of the program's time, and in a tight loop waits for a batch.

use super::life::{Id, Life};
use super::raw::{OneThread, Start, scan};
use super::{Permit, garbage};
use crate::Type;
use foldhash::HashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Prompt collections may take one part in so many of the time, and save up so much.
const SHARE: u32 = 10;
const ALLOWANCE: Duration = Duration::from_millis(50);
/// A batch is at least so many objects, or so many bytes of them.
const BATCH: usize = 2048;
const BATCH_BYTES: usize = 16 << 20;
/// How many words of the library's variables are searched for a new object's address.
const SAMPLE_WORDS: usize = 1 << 19;

struct Collector {
    lives: RefCell<Vec<Option<Rc<Life>>>>,
    free_slots: RefCell<Vec<u32>>,
    serial: Cell<u64>,
    /// Since the last collection: how many lives were dropped, and their bytes.
    dropped: Cell<(usize, usize)>,
    /// How many words the last collection found in use.
    live_words: Cell<usize>,
    /// How many bytes have lately been freed with each dropped object.
    usual_size: Cell<usize>,
    /// The first batches are small, since that size is not known yet.
    largest_batch: Cell<usize>,
    /// Once the clock has passed this, a prompt collection is affordable.
    paid_until: Cell<Option<Instant>>,
    is_running: Cell<bool>,
    is_wanted: Cell<bool>,
    is_overdue: Cell<bool>,
    /// By class, how often a new object's address is in the library's variables, and whether a
    /// constructor has shown that.
    registrations: RefCell<Option<HashMap<Type, (usize, bool)>>>,
}

static COLLECTOR: OneThread<Collector> = OneThread(Collector {
    lives: RefCell::new(Vec::new()),
    free_slots: RefCell::new(Vec::new()),
    serial: Cell::new(1),
    dropped: Cell::new((0, 0)),
    live_words: Cell::new(0),
    usual_size: Cell::new(0),
    largest_batch: Cell::new(16),
    paid_until: Cell::new(None),
    is_running: Cell::new(false),
    is_wanted: Cell::new(false),
    is_overdue: Cell::new(false),
    registrations: RefCell::new(None),
});

#[inline]
pub(super) fn register(make: impl FnOnce(Id) -> Rc<Life>) -> Rc<Life> {
    let (this, mut lives) = (&COLLECTOR.0, COLLECTOR.0.lives.borrow_mut());
    let slot = this.free_slots.borrow_mut().pop().unwrap_or_else(|| {
        lives.push(None);
        lives.len() as u32 - 1
    });
    let life = make(Id { serial: this.serial.replace(this.serial.get() + 1), slot });
    lives[slot as usize] = Some(life.clone());
    life
}

#[inline]
pub(super) fn unregister(id: Id) {
    let mut lives = COLLECTOR.0.lives.borrow_mut();
    if lives.get_mut(id.slot as usize).and_then(|it| it.take_if(|it| it.id == id)).is_some() {
        COLLECTOR.0.free_slots.borrow_mut().push(id.slot);
    }
}

#[inline]
pub(super) fn find(id: Id) -> Option<Rc<Life>> {
    COLLECTOR.0.lives.borrow().get(id.slot as usize)?.as_ref().filter(|it| it.id == id).cloned()
}

/// The life that owns the object at `address`, if the library has seen that.
#[inline]
pub(super) fn owner_at(address: usize) -> Option<Rc<Life>> {
    let slot = super::raw::owner_at(address).checked_sub(1)?;
    COLLECTOR
        .0
        .lives
        .borrow()
        .get(slot)?
        .clone()
        .filter(|it| it.watch.address() == address && it.is_owner())
}

/// An object that the library has seen has lost its last handle.
pub(super) fn note_dropped(size: usize, is_urgent: bool) {
    let this = &COLLECTOR.0;
    let size = size.max(this.usual_size.get());
    let (count, bytes) = (this.dropped.get().0 + 1, this.dropped.get().1 + size);
    this.dropped.set((count, bytes));
    // A batch grows with what is in use, so that each object pays a fixed price.
    let words = this.live_words.get();
    let batch = BATCH.max(words / 32).min(this.largest_batch.get());
    if count >= batch || bytes >= BATCH_BYTES.max(words * 8) {
        this.largest_batch.set(this.largest_batch.get().saturating_mul(2));
        let paid_until = this.paid_until.get();
        run();
        this.paid_until.set(paid_until);
    } else if is_urgent {
        collect_soon();
    }
}

/// Collects now, unless that has taken too much time of late.
pub(super) fn collect_soon() {
    if COLLECTOR.0.paid_until.get().is_none_or(|it| it <= Instant::now()) {
        return run();
    }
    COLLECTOR.0.is_overdue.set(true);
}

/// Collects if that has been put off, so that what follows does not depend on the clock.
pub fn catch_up(_: Permit) {
    if COLLECTOR.0.is_overdue.get() {
        run();
    }
}

/// Destroys every dropped object that the library can no longer reach.
pub fn collect(_: Permit) {
    loop {
        COLLECTOR.0.paid_until.set(None);
        run();
        if !COLLECTOR.0.is_overdue.get() || COLLECTOR.0.is_running.get() {
            return COLLECTOR.0.paid_until.set(None);
        }
    }
}

fn run() {
    let this = &COLLECTOR.0;
    this.is_wanted.set(true);
    if this.is_running.replace(true) {
        return;
    }
    while this.is_wanted.replace(false) {
        let (dropped, _) = this.dropped.take();
        this.is_overdue.set(false);
        let mut lives = this.lives.borrow_mut();
        let len = lives.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        lives.truncate(len);
        this.free_slots.borrow_mut().retain(|&slot| (slot as usize) < len);
        let all = lives.iter().flatten().cloned().collect();
        drop(lives);

        let started = Instant::now();
        let outcome = garbage::collect(all);
        this.live_words.set(outcome.live_words);
        let size = outcome.dead_words * size_of::<usize>() / dropped.max(1);
        this.usual_size.set(size.max(this.usual_size.get() / 4 * 3));
        let earliest = started.checked_sub(ALLOWANCE * SHARE).unwrap_or(started);
        let paid = this.paid_until.get().map_or(earliest, |it| it.max(earliest));
        this.paid_until.set(Some(paid + outcome.overhead * SHARE));
        if outcome.may_find_more {
            collect_soon();
        }
    }
    this.is_running.set(false);
}

/// How many pointers to an object of this class the library's variables have from its birth on.
pub(super) fn registrations(ty: Type) -> Option<usize> {
    let known = COLLECTOR.0.registrations.borrow();
    ty.subobjects().iter().find_map(|part| known.as_ref()?.get(&part.ty).map(|it| it.0))
}

/// The addresses that the library's variables lead to, if they are few enough to list.
pub(super) struct Sample(Option<Vec<usize>>);

impl Sample {
    pub fn take() -> Sample {
        let mut addresses = Vec::new();
        let is_partial = scan(&[], Start::Variables(&mut addresses), SAMPLE_WORDS).is_partial;
        Sample((!is_partial).then_some(addresses))
    }

    /// Learns from an object that was made since this was taken. A class that lists its own objects
    /// takes them off the list in its destructor, so that list must not keep them. Says whether the
    /// library keeps the object beyond that.
    pub fn learn(self, declared: Type, object: &crate::Arg, is_constructor: bool) -> bool {
        let extent = super::raw::layout::extent(object);
        let count = |it: Vec<usize>| it.iter().filter(|&it| extent.contains(it)).count();
        let gained =
            self.0.and_then(|before| Some(count(Sample::take().0?).saturating_sub(count(before))));
        let gained = gained.unwrap_or(0);
        let can_unlist = super::profile::Profile::of(object.ty()).has_written_destructor;
        let mut known = COLLECTOR.0.registrations.borrow_mut();
        let known = known.get_or_insert_default();
        // A factory may do more than a constructor, or return an object that was there before.
        let found = (if can_unlist { gained } else { 0 }, is_constructor);
        let entry = known.entry(object.ty()).or_insert(found);
        *entry = if is_constructor && !entry.1 { found } else { *entry };
        let usual = entry.0;
        known.entry(declared).or_insert((usual, false));
        gained > usual
    }
}
