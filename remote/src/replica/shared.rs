//! [`Shared`]: what the references to one replica have in common, and who may use it when.

use super::draft::Lent;
use super::format::{Batch, Update};
use super::node::Node;
use super::search;
use super::state::State;
use super::write::Proposal;
use crate::{events, wait};
use metart::managed::Permit;
use metart::{Error, ErrorKind, Result};
use rustix::time::{ClockId, clock_gettime};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

/// One record holds at most so many updates that are not awaited.
const MAX_BATCH: usize = 4096;
/// Or about so many bytes of their arguments.
const MAX_BATCH_BYTES: usize = 256 << 10;
/// How long a replica that is being closed tries to reach its log.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Shared {
    pub permit: Permit,
    /// With no secrets.
    pub address: String,
    process: u32,
    state: RefCell<State>,
    pub generation: Cell<u32>,
    pub lent: RefCell<Lent>,
    /// The parts that are named by the updates that returned them.
    logged: RefCell<Vec<Weak<Node>>>,
    /// The thread whose turn it is, and how many times it has taken that.
    turn: Cell<(usize, usize)>,
    waiting: RefCell<VecDeque<usize>>,
    /// While there are any, no read applies updates, since it could free what another is reading.
    pub readers: Cell<usize>,
    /// When a stale reader last looked at the log.
    looked_at: Cell<i64>,
    pub lock_depth: Cell<usize>,
    pub batch_depth: Cell<usize>,
    /// The updates that are not awaited, and the size of their arguments.
    batch: RefCell<(Vec<Update>, usize)>,
}

/// A front end lets other threads run while one waits. They must not use the replica meanwhile.
pub struct Turn(pub Rc<Shared>);

#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|it| std::ptr::from_ref(it).addr())
}

/// A clock that is quick to read, and moves every few milliseconds.
#[inline]
fn tick() -> i64 {
    let now = clock_gettime(ClockId::MonotonicCoarse);
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        let (thread, depth) = self.0.turn.get();
        self.0.turn.set((thread, depth - 1));
    }
}

impl Shared {
    pub fn new(address: String, state: State) -> Rc<Shared> {
        Rc::new(Shared {
            permit: state.permit,
            address,
            process: std::process::id(),
            generation: state.generation.into(),
            state: state.into(),
            lent: RefCell::default(),
            logged: RefCell::default(),
            turn: Cell::default(),
            waiting: RefCell::default(),
            readers: Cell::default(),
            looked_at: Cell::default(),
            lock_depth: Cell::default(),
            batch_depth: Cell::default(),
            batch: RefCell::default(),
        })
    }

    #[inline]
    pub fn try_take_turn(self: &Rc<Shared>) -> Option<Turn> {
        let (thread, (owner, depth)) = (this_thread(), self.turn.get());
        let is_ours = match depth {
            0 => self.waiting.borrow().front().is_none_or(|&it| it == thread),
            _ => owner == thread,
        };
        is_ours.then(|| {
            self.turn.set((thread, depth + 1));
            Turn(self.clone())
        })
    }

    #[inline]
    pub fn take_turn(self: &Rc<Shared>) -> Result<Turn> {
        self.try_take_turn().map_or_else(|| self.await_turn(), Ok)
    }

    #[cold]
    fn await_turn(self: &Rc<Shared>) -> Result<Turn> {
        self.check_process()?;
        let (thread, start) = (this_thread(), Instant::now());
        self.waiting.borrow_mut().push_back(thread);
        let attempt = || {
            wait::pause(wait::backoff(start.elapsed())).map(|()| self.try_take_turn()).transpose()
        };
        let turn = std::iter::repeat_with(attempt).flatten().next();
        self.waiting.borrow_mut().retain(|&it| it != thread);
        turn.expect("the attempts have no end")
    }

    fn check_process(&self) -> Result<()> {
        let message = "a replica cannot be used after a fork: open another in the child process";
        if self.process == std::process::id() {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Unavailable, message))
        }
    }

    /// Looks at the state without using the log. The caller has the turn.
    pub fn inspect<T>(&self, action: impl FnOnce(&State) -> Result<T>) -> Result<T> {
        let state = self.state.try_borrow().map_err(|_| busy())?;
        state.stopped.as_ref().map_or(Ok(()), |it| Err(self.located(it)))?;
        action(&state)
    }

    fn located(&self, error: &Error) -> Error {
        error.clone().context(&self.address)
    }

    /// The caller has the turn.
    pub fn with_state<T>(&self, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.check_process()?;
        let mut state = self.state.try_borrow_mut().map_err(|_| busy())?;
        let outcome = state.stopped.clone().map_or_else(|| action(&mut state), Err);
        if self.generation.replace(state.generation) != state.generation {
            self.lent.take();
        }
        state.drop_closed_observers();
        if state.stopped.is_some() {
            self.looked_at.set(0);
            return outcome.map_err(|it| self.located(&it));
        }
        outcome
    }

    /// Applies all that has been acknowledged or, for a stale reader, now and then what has arrived.
    #[inline]
    pub fn refresh(&self, is_stale: bool) -> Result<()> {
        match is_stale {
            _ if self.readers.get() > 0 => self.inspect(|_| Ok(())),
            true if self.has_just_looked() => Ok(()),
            true => self.look(),
            false => self.flush().and_then(|()| self.with_state(State::catch_up)),
        }
    }

    #[inline]
    pub fn has_just_looked(&self) -> bool {
        self.looked_at.get() == tick()
    }

    #[cold]
    fn look(&self) -> Result<()> {
        self.with_state(|it| it.apply_arrived(false)).inspect(|()| self.looked_at.set(tick()))
    }

    /// Adds an update to those that are not awaited.
    pub fn enqueue(&self, update: Update, len: usize) -> Result<()> {
        let mut batch = self.batch.borrow_mut();
        batch.0.push(update);
        batch.1 += len;
        let is_full = batch.0.len() >= MAX_BATCH || batch.1 >= MAX_BATCH_BYTES;
        drop(batch);
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Stores and applies the updates that are not awaited. It fails with the first that fails.
    pub fn flush(&self) -> Result<()> {
        if self.batch.borrow().0.is_empty() {
            return Ok(());
        }
        let updates = Rc::<[Update]>::from(self.batch.take().0);
        let batch = || Batch { updates: updates.clone(), ..Batch::default() };
        let (_, applied) = self.with_state(|state| {
            state
                .submit(|_| Ok(Proposal { batch: batch(), objects: None }))
                .inspect(|_| self.tidy(state))
        })?;
        applied.transpose().map(drop)
    }

    pub fn note_logged(&self, node: &Rc<Node>) {
        let mut logged = self.logged.borrow_mut();
        if logged.len() == logged.capacity() {
            logged.retain(|it| it.strong_count() > 0);
            let kept = logged.len();
            logged.reserve(kept);
        }
        logged.push(Rc::downgrade(node));
    }

    /// Call it after an update. A snapshot ends the names that earlier updates gave, so it waits while
    /// a caller holds a part that has no other, such as an iterator.
    pub fn tidy(&self, state: &mut State) {
        state.snapshot_if_due(|state| {
            let nodes = Vec::from_iter(self.logged.borrow().iter().filter_map(Weak::upgrade));
            let held = Vec::from_iter(nodes.iter().filter_map(|it| it.current(state).ok()));
            state.object().is_ok_and(|it| search::finds_all(&it.root, &held))
        });
    }

    /// Leaves a digest of its last updates, for replicas that come later, and lets go of the log.
    pub fn close(&self) -> Result<()> {
        if self.check_process().is_err() || self.inspect(|_| Ok(())).is_err() {
            return Ok(());
        }
        let flushed = self.flush();
        _ = self.with_state(|state| {
            state.timeout = CLOSING_TIMEOUT;
            state.log.set_timeout(CLOSING_TIMEOUT);
            state.lock.is_some().then(|| state.unlock());
            (state.checks.is_due && state.ledger.lock.is_none()).then(|| state.verify());
            // Its own last snapshot may be among them, and then it trims the log.
            (state.number > 0).then(|| state.apply_arrived(false));
            state.observers.clear();
            state.stop(Error::new(ErrorKind::Null, "this replica is closed"));
            state.log.close();
            Ok(())
        });
        flushed
    }
}

/// A replica, for as long as one observer lasts.
pub struct Observed(pub Rc<Shared>);

impl Observed {
    /// Applies what has arrived, which queues its events. An error that stops the replica is queued too.
    pub fn refresh(&self) {
        let Some(_turn) = self.0.try_take_turn().filter(|_| self.0.readers.get() == 0) else {
            // Another thread is using it, so the next poll tries again.
            _ = wait::pause(Duration::from_millis(1));
            return events::wake();
        };
        _ = self.0.with_state(|state| {
            state.log.clear_signals();
            state.apply_arrived(true)
        });
    }
}

impl Drop for Observed {
    /// Has the state notice that the observer has ended.
    fn drop(&mut self) {
        _ = self.0.with_state(|_| Ok(()));
    }
}

fn busy() -> Error {
    Error::new(ErrorKind::Unavailable, "a replica cannot be used while it applies an update")
}

impl Drop for Shared {
    fn drop(&mut self) {
        _ = self.close();
    }
}
