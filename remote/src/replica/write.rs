//! What a replica appends to the log: requests, locks and snapshots.
//!
//! Invariant: a replica has one request under way at a time, and learns its verdict by reading the log.

use super::apply::{self, Applied};
use super::format::{Action, Batch, Body, Record, Request, Update};
use super::ledger::Verdict;
use super::state::{Outcome, State, class_of, method_name};
use crate::wait;
use metart::managed::{Handle, with_cleared_memory};
use metart::{Error, ErrorKind, Klass, Result};
use std::time::{Duration, Instant};

pub const DEFAULT_LEASE: Duration = Duration::from_secs(5);
/// A snapshot is due after so many records, or bytes.
const SNAPSHOT_INTERVAL: (u64, usize) = (500, 1 << 20);
/// An observer holds back the trimming of at most so many records.
const MAX_HELD: u64 = 1_000_000;
/// The first call of each method is followed by a digest, unless one takes longer than this.
const CHEAP_DIGEST: Duration = Duration::from_millis(20);
/// After so many attempts that other writers have overtaken, an update takes the lock.
const OPTIMISTIC_ATTEMPTS: usize = 2;
/// What a `Part` record adds to its bytes, at most.
const PART_OVERHEAD: usize = 64;

/// Updates, as they stand at one position of the log.
#[derive(Default)]
pub struct Proposal {
    pub batch: Batch,
    /// For a conditional one, the handles of its objects.
    pub objects: Option<Vec<Handle>>,
}

fn lock_lost() -> Error {
    let message = "the lock was lost, since its holder made no update for longer than its lease: \
                   nothing is written until it is released";
    Error::new(ErrorKind::LockLost, message)
}

impl State {
    fn record(&self, body: Body) -> Record {
        Record { writer: self.writer, applied: self.vouched, body }
    }

    /// Stores a record, in parts if it is long, and returns its position. It applies nothing.
    pub fn append(&mut self, body: Body) -> Result<u64> {
        let mut record = self.record(body);
        let (mut bytes, max_len) = (record.encode()?, self.log.max_record_len());
        if bytes.len() <= max_len {
            let position = self.log.append(&bytes)?;
            if position == self.inbox.position + 1 {
                self.count_record(bytes.len());
                self.inbox.accept(record)?;
            }
            return self.check_position(position);
        }
        if let Body::Request(request) = &mut record.body {
            request.needs = Some(request.needs.unwrap_or(u64::MAX).min(request.after + 1));
            bytes = record.encode()?;
        }
        self.number += u64::from(!matches!(record.body, Body::Request(_)));
        let (parts, id, mut position) = (bytes.chunks(max_len - PART_OVERHEAD), self.number, 0);
        let count = parts.len() as u64;
        for (index, bytes) in (0..).zip(parts) {
            let part = self.record(Body::Part { id, index, count, bytes: bytes.to_vec().into() });
            position = self.log.append(&part.encode()?)?;
        }
        self.check_position(position)
    }

    /// Stops if the log ends before what this replica has read.
    fn check_position(&mut self, last: u64) -> Result<u64> {
        match last < self.inbox.position {
            true => Err(self.stop(super::format::damaged(
                "it has lost records, or was deleted and made again",
            ))),
            false => Ok(last),
        }
    }

    /// Applies all that has been acknowledged anywhere.
    pub fn catch_up(&mut self) -> Result<()> {
        let last = self.log.last()?;
        self.check_position(last)?;
        self.follow_to(last, true)?;
        self.check_lock()
    }

    /// Applies what has arrived.
    pub fn apply_arrived(&mut self, may_wait: bool) -> Result<()> {
        let last = self.log.last_known()?.max(self.inbox.position);
        self.follow_to(last, may_wait)
    }

    /// Goes past a request of its own that it has stopped waiting for.
    fn follow_to(&mut self, target: u64, may_wait: bool) -> Result<()> {
        loop {
            self.outcome = None;
            self.follow(target, may_wait)?;
            if self.outcome.is_none() {
                return Ok(());
            }
            self.log.announce(self.vouched);
        }
    }

    fn check_lock(&self) -> Result<()> {
        let is_lost = self.lock.is_some() && self.lock != self.ledger.lock.map(|it| it.position);
        if is_lost { Err(lock_lost()) } else { Ok(()) }
    }

    /// Makes the object, unless another process has by then.
    pub fn create(&mut self, class: Klass, constructor: Update) -> Result<()> {
        // A constructor that throws or crashes leaves no record.
        let made = with_cleared_memory(self.permit, || {
            apply::construct(self.permit, class, &constructor)
        })?;
        self.constructed = Some(made.clone());
        let position = self.append(Body::Create { class: class_of(class), constructor })?;
        self.follow_to(position, true)?;
        self.constructed = None;
        match super::path::is_same(&self.object()?.root, &made) && self.ledger.lock.is_none() {
            true => self.verify(),
            false => Ok(()),
        }
    }

    fn request(&mut self, action: Action, needs: Option<u64>) -> Result<Outcome> {
        self.number += 1;
        let (number, after, lock) = (self.number, self.applied(), self.lock);
        let is_update = matches!(action, Action::Apply(_));
        let followed = self
            .append(Body::Request(Request { number, after, lock, needs, action }))
            .and_then(|position| self.follow(position, true));
        self.own_objects = None;
        match (self.outcome.take(), followed) {
            (Some(outcome), followed) => {
                self.log.announce(self.vouched);
                followed.map(|()| outcome)
            }
            (None, Err(error)) if self.stopped.is_none() && is_update && !error.was_thrown() => {
                Err(error.context("the update may or may not take effect"))
            }
            (None, Err(error)) => Err(error),
            // A snapshot has taken the place of its record.
            (None, Ok(())) => {
                let last = self
                    .ledger
                    .writers
                    .get(&self.writer)
                    .filter(|it| it.number == number && it.was_applied);
                let cause = "the update has been applied, but its result is lost: this replica fell behind the log";
                Ok(Outcome {
                    verdict: if last.is_some() { Verdict::Applied } else { Verdict::Outdated },
                    position: last.map_or(0, |it| it.position),
                    applied: is_update.then(|| Err(Error::new(ErrorKind::Null, cause))),
                })
            }
        }
    }

    /// Returns once no other writer is known to hold the lock. It breaks one whose lease has run out.
    fn await_turn(&mut self) -> Result<()> {
        let mut awaited = None;
        loop {
            self.apply_arrived(true)?;
            self.check_lock()?;
            let Some(lock) = self.ledger.lock.filter(|_| self.lock.is_none()) else {
                return Ok(());
            };
            let known = awaited.filter(|it: &(u64, Instant)| it.0 == lock.position);
            let waited =
                awaited.insert(known.unwrap_or((lock.position, Instant::now()))).1.elapsed();
            let lease = Duration::from_millis(lock.lease_ms);
            if self.lock_used.elapsed() >= lease {
                let position =
                    self.append(Body::Break { lock: lock.position, idle_since: lock.last_use })?;
                self.follow_to(position, true)?;
            } else if waited > self.timeout {
                let message = "another replica holds the lock, and nothing was written";
                return Err(Error::new(ErrorKind::Timeout, message));
            } else {
                self.log.wait(wait::backoff(waited))?;
            }
        }
    }

    pub fn lock(&mut self, lease: Duration) -> Result<()> {
        // Otherwise the last holder, which hears of the release first, would always win.
        if std::mem::take(&mut self.is_lock_wanted) && self.ledger.lock.is_none() {
            wait::pause(Duration::from_millis(1))?;
        }
        while self.lock.is_none() {
            self.await_turn()?;
            let lease_ms = lease.as_millis().try_into().unwrap_or(u64::MAX);
            let outcome = self.request(Action::Lock { lease_ms }, None)?;
            self.lock = (outcome.verdict == Verdict::Applied).then_some(outcome.position);
        }
        Ok(())
    }

    /// Fails if the lock had been lost.
    pub fn unlock(&mut self) -> Result<()> {
        let released = self.check_lock().and_then(|()| self.request(Action::Unlock, None));
        self.lock = None;
        if released?.verdict == Verdict::LockLost { Err(lock_lost()) } else { Ok(()) }
    }

    fn wants_digest(&mut self, updates: &[Update]) -> bool {
        let checks = &mut self.checks;
        let mut names = updates.iter().filter_map(|it| method_name(&it.operation));
        checks.budget.has_credit()
            || checks.budget.last_cost < CHEAP_DIGEST
                && names.any(|it| !checks.methods.contains(it))
    }

    /// Stores and applies what `propose` gives. That is asked again if another writer comes between.
    /// Returns the position, and what the last update gave, or the first that failed.
    pub fn submit(
        &mut self,
        mut propose: impl FnMut(&State) -> Result<Proposal>,
    ) -> Result<(u64, Option<Result<Applied>>)> {
        let (had_lock, mut overtaken) = (self.lock.is_some(), 0);
        let mut attempt = |this: &mut State| loop {
            if overtaken >= OPTIMISTIC_ATTEMPTS {
                this.lock(DEFAULT_LEASE)?;
            }
            this.await_turn()?;
            let Proposal { mut batch, objects } = propose(this)?;
            let paths = batch.updates.iter().flat_map(|it| &it.objects);
            let needs = paths.filter_map(|it| it.base.position()).min();
            batch.is_checked |= this.wants_digest(&batch.updates);
            this.own_objects = objects;
            let outcome = this.request(Action::Apply(batch), needs)?;
            match outcome.verdict {
                Verdict::Applied => return Ok((outcome.position, outcome.applied)),
                Verdict::LockLost => return Err(lock_lost()),
                _ => overtaken += 1,
            }
        };
        let outcome = attempt(self);
        if !had_lock && self.lock.is_some() {
            // The update stands, and the lease ends a lock that could not be released.
            _ = self.unlock();
        }
        outcome
    }

    /// Has every replica compare its object with this one.
    pub fn verify(&mut self) -> Result<()> {
        let batch = || Batch { is_checked: true, ..Batch::default() };
        self.submit(|_| Ok(Proposal { batch: batch(), objects: None })).map(drop)
    }

    fn append_snapshot(&mut self, trim_limit: u64) -> Result<u64> {
        self.ledger.position = self.applied();
        self.snapshots.since = (0, 0);
        let stream = ustream::handles::dump(&self.object()?.root)?.into();
        self.snapshots.trim_limit = trim_limit.min(self.ledger.position);
        self.append(Body::Snapshot { ledger: self.ledger.clone(), stream })
    }

    /// Stores a snapshot, and trims all before it that no observer needs.
    pub fn snapshot(&mut self) -> Result<()> {
        loop {
            self.catch_up()?;
            let position = self.applied();
            let stored = self.append_snapshot(position)?;
            self.follow_to(stored, true)?;
            if self.snapshots.floor >= position {
                return Ok(());
            }
        }
    }

    /// The log is trimmed only up to the snapshot before, so a replica that is a little behind need not load one.
    pub fn snapshot_if_due(&mut self, is_harmless: impl FnOnce(&State) -> bool) {
        let (position, snapshots) = (self.applied(), &mut self.snapshots);
        let (records, bytes) = snapshots.since;
        let is_due = (records >> snapshots.failures >= SNAPSHOT_INTERVAL.0
            || bytes >> snapshots.failures >= SNAPSHOT_INTERVAL.1)
            && bytes >= snapshots.last_len / 2
            && (snapshots.last_delay == 0
                || position > snapshots.last_delay + 2 * SNAPSHOT_INTERVAL.0)
            && snapshots.budget.has_credit();
        if is_due {
            let (start, floor) = (Instant::now(), snapshots.floor);
            snapshots.since = (0, 0);
            let has_failed = !is_harmless(self) || self.append_snapshot(floor).is_err();
            self.snapshots.failures =
                if has_failed { (self.snapshots.failures + 1).min(8) } else { 0 };
            self.snapshots.budget.charge(start);
        }
    }

    /// A snapshot counts unless a later request has needed an earlier record, which a replica that
    /// started from it would lack.
    pub fn accept_snapshot(&mut self, position: u64, len: usize, is_own: bool) {
        let snapshots = &mut self.snapshots;
        (snapshots.since, snapshots.last_len) = ((0, 0), len);
        if !self.observers.is_empty() {
            self.log.hold(Some(position));
        }
        if position > snapshots.floor && snapshots.last_dependent <= position {
            snapshots.floor = position;
            snapshots.positions.push(position);
            self.object.iter_mut().for_each(|it| it.forget_results(position));
        }
        snapshots.positions.retain(|&it| it + 2 * MAX_HELD > position);
        let limit = if is_own { snapshots.trim_limit } else { 0 };
        let may_go = |&it: &u64| it <= limit && (it + MAX_HELD < position || !self.log.is_held(it));
        // The next snapshot trims what this one could not.
        if let Some(at) = snapshots.positions.iter().rposition(may_go)
            && self.log.trim(snapshots.positions[at]).is_ok()
        {
            snapshots.positions.drain(..=at);
        }
    }
}
