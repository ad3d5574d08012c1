//! [`State`]: one copy of the object, and the log that it follows.
//!
//! Invariant: the object is what the log's records give, up to [`State::applied`], or else the state has
//! stopped and gives only its error.

use super::apply::{self, Applied, Object};
use super::budget::Budget;
use super::checks::Checks;
use super::format::{Action, Batch, Body, Class, Ledger, Operation, Record, Request, damaged};
use super::inbox::Inbox;
use super::ledger::Verdict;
use super::pools::Pooled;
use crate::events::{self, Sender};
use crate::log::Log;
use crate::system::{Child, Ending};
use crate::wait;
use foldhash::HashSet;
use metart::managed::{Handle, Permit, with_cleared_memory};
use metart::{Error, ErrorKind, Klass, Result};
use std::cell::RefCell;
use std::time::{Duration, Instant};

/// How long a replica waits for word that an update is safe, before it tries that in a child process.
const PATIENCE: Duration = Duration::from_millis(100);

/// What has become of this replica's own request.
pub struct Outcome {
    pub verdict: Verdict,
    pub position: u64,
    /// Of its last update, or of the first that failed.
    pub applied: Option<Result<Applied>>,
}

/// What decides when a snapshot is taken, and how far the log is then trimmed.
#[derive(Default)]
pub struct Snapshots {
    /// The positions of those that a replica can start from, in order.
    pub positions: Vec<u64>,
    /// The last of them.
    pub floor: u64,
    pub last_len: usize,
    /// The records and the bytes since the last one, or the last attempt.
    pub since: (u64, usize),
    pub failures: u32,
    /// The position of the last request that needed an earlier record.
    pub last_dependent: u64,
    pub last_delay: u64,
    /// How far to trim once this replica's own snapshot has been accepted.
    pub trim_limit: u64,
    pub budget: Budget,
}

pub struct State {
    pub log: Box<dyn Log>,
    pub permit: Permit,
    pub timeout: Duration,
    pub writer: u64,
    pub ledger: Ledger,
    pub inbox: Inbox,
    pub object: Option<Object>,
    pub pooled: RefCell<Pooled>,
    /// Rises when a snapshot replaces the object.
    pub generation: u32,
    pub stopped: Option<Error>,
    /// What this replica's records say in [`Record::applied`].
    pub vouched: u64,
    pub last_foreign_change: u64,
    pub snapshots: Snapshots,
    pub checks: Checks,
    pub observers: Vec<Sender>,
    /// The object that this replica has made for its own `Create` record.
    pub constructed: Option<Handle>,
    /// Of this replica's last request.
    pub number: u64,
    pub outcome: Option<Outcome>,
    /// The writer's handles for the objects of that request.
    pub own_objects: Option<Vec<Handle>>,
    /// The lock that this replica believes it holds.
    pub lock: Option<u64>,
    /// When the present lock was last seen in use, and whether another writer has asked for it.
    pub lock_used: Instant,
    pub is_lock_wanted: bool,
    /// The records up to here have been trimmed, so it needs the snapshot of this position.
    missing_snapshot: Option<u64>,
    /// The position of the record that waits for word of its safety, and since when.
    unsafe_since: Option<(u64, Instant)>,
    /// The updates that it has left out, each as a position and an index.
    left_out: HashSet<(u64, u64)>,
}

pub fn class_of(class: Klass) -> Class {
    let module = class.ty().module();
    Class {
        name: class.name().to_owned(),
        module: module.map_or(String::new(), |it| it.name().to_owned()),
        signature: module.map_or(0, |it| it.signature()),
    }
}

/// The class that a log names, if the module that has it here is the same.
fn find_class(stored: &Class) -> Result<Klass> {
    let Class { name, module, signature } = stored;
    let class = metart::get_class(name)
        .map_err(|it| it.context(format_args!("it holds a `{name}` of module `{module}`")))?;
    match class_of(class).signature {
        ours if ours == *signature => Ok(class),
        ours => Err(Error::new(
            ErrorKind::Module,
            format!(
                "it was made with module `{module}` of signature {signature:#018x}, and `{name}` has {ours:#018x} \
                 here: load a module of the same headers, or start a new log"
            ),
        )),
    }
}

pub fn method_name(operation: &Operation) -> Option<&String> {
    match operation {
        Operation::Call(name) | Operation::Function(name) | Operation::Overload { name, .. } => {
            Some(name)
        }
        _ => None,
    }
}

impl State {
    pub fn new(permit: Permit, log: Box<dyn Log>, timeout: Duration) -> Result<State> {
        let no_entropy =
            |cause| Error::new(ErrorKind::Io, format!("cannot get a random number: {cause}"));
        Ok(State {
            log,
            permit,
            timeout,
            writer: getrandom::u64().map_err(no_entropy)?,
            ledger: Ledger::default(),
            inbox: Inbox::default(),
            object: None,
            pooled: RefCell::default(),
            generation: 0,
            stopped: None,
            vouched: 0,
            last_foreign_change: 0,
            snapshots: Snapshots::default(),
            checks: Checks::default(),
            observers: Vec::new(),
            constructed: None,
            number: 0,
            outcome: None,
            own_objects: None,
            lock: None,
            lock_used: Instant::now(),
            is_lock_wanted: false,
            missing_snapshot: None,
            unsafe_since: None,
            left_out: HashSet::default(),
        })
    }

    pub fn object(&self) -> Result<&Object> {
        self.object.as_ref().ok_or_else(|| damaged("it does not begin by making an object"))
    }

    /// The position up to which all records have been applied.
    pub fn applied(&self) -> u64 {
        self.inbox.pending.front().map_or(self.inbox.position, |it| it.0 - 1)
    }

    /// From now on it gives only this error.
    pub fn stop(&mut self, error: Error) -> Error {
        self.observers.drain(..).for_each(|it| it.send(Err(error.clone())));
        self.log.hold(None);
        _ = self.log.set_watched(false);
        self.stopped.get_or_insert(error).clone()
    }

    pub fn count_record(&mut self, len: usize) {
        self.snapshots.since = (self.snapshots.since.0 + 1, self.snapshots.since.1 + len);
    }

    /// Reads further records, and returns whether there were any.
    fn read(&mut self) -> Result<bool> {
        let entries = self.log.read_after(self.inbox.position)?;
        for (position, bytes) in &entries {
            if *position > self.inbox.position + 1 {
                self.inbox = Inbox::after(position - 1);
                self.missing_snapshot = Some(position - 1);
            }
            self.count_record(bytes.len());
            self.inbox.receive(bytes).map_err(|it| self.stop(it))?;
        }
        Ok(!entries.is_empty())
    }

    /// Applies the log up to `target`, or up to this replica's own request if that comes first. Unless it
    /// `may_wait`, it also stops at an update that is not yet known to be safe.
    pub fn follow(&mut self, target: u64, may_wait: bool) -> Result<()> {
        while (self.applied() < target && self.outcome.is_none()) || self.missing_snapshot.is_some()
        {
            if let Some(position) = self.missing_snapshot {
                if !self.load_snapshot(position).map_err(|it| self.stop(it))? && !self.read()? {
                    // A store that has crashed may have forgotten how far it was trimmed.
                    let Some(later) = self.inbox.surely_accepted(position) else {
                        let first = position + 1;
                        let cause = format!("it begins at record {first}, and has no snapshot");
                        return Err(self.stop(damaged(cause)));
                    };
                    self.inbox.pending.retain(|it| it.0 > later);
                    self.missing_snapshot = Some(later);
                }
            } else if self.inbox.pending.is_empty() {
                if !self.read()? {
                    return Err(self.stop(damaged(format!("record {target} is missing"))));
                }
            } else if self.is_next_safe() {
                self.apply_next().map_err(|it| self.stop(it))?;
                wait::check_interrupt()?;
            } else if !self.read()? && !self.await_safety(may_wait)? {
                break;
            }
        }
        Ok(())
    }

    /// The next record's updates and its position, if they are another writer's and will be run.
    fn foreign_updates(&self) -> Option<(u64, &Batch)> {
        let (position, Record { writer, body: Body::Request(request), .. }) =
            self.inbox.pending.front()?
        else {
            return None;
        };
        let Action::Apply(batch) = &request.action else { return None };
        let will_run = *writer != self.writer
            && (0..batch.updates.len() as u64)
                .any(|index| !self.inbox.crashes.contains(&(*position, index)))
            && self.ledger.judge(*writer, request, self.snapshots.floor) == Verdict::Applied;
        will_run.then_some((*position, batch))
    }

    fn is_next_safe(&mut self) -> bool {
        let is_safe = |it: &State| it.applied() < it.inbox.safe || it.foreign_updates().is_none();
        is_safe(self) || {
            self.inbox.hear(self.log.announced());
            is_safe(self)
        }
    }

    /// Waits a little, or finds out whether the next record crashes. Returns false if it has done neither.
    fn await_safety(&mut self, may_wait: bool) -> Result<bool> {
        let position = self.applied() + 1;
        let known = self.unsafe_since.filter(|it| it.0 == position);
        let waited =
            self.unsafe_since.insert(known.unwrap_or((position, Instant::now()))).1.elapsed();
        match waited < PATIENCE {
            true if may_wait => self.log.wait(wait::backoff(waited)).map(|()| true),
            true => Ok(false),
            false => self.try_in_child().map(|()| true),
        }
    }

    fn try_in_child(&mut self) -> Result<()> {
        let Some((position, batch)) = self.foreign_updates() else { return Ok(()) };
        let (crashes, object) = (&self.inbox.crashes, self.object()?);
        let child = Child::start(|report| {
            for (index, update) in
                (0..).zip(batch.updates.iter()).filter(|it| !crashes.contains(&(position, it.0)))
            {
                report(index);
                _ = with_cleared_memory(self.permit, || object.apply(update, None));
            }
        });
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Io,
                format!("cannot try record {position} in a child process: {cause}"),
            )
        };
        let (mut child, start) = (child.map_err(|cause| failed(&cause))?, Instant::now());
        loop {
            match child.try_wait() {
                Some(Ending::Finished) => self.inbox.safe = position,
                Some(Ending::Crashed(index)) => {
                    let report = self.report_crash(position, index)?;
                    while self.inbox.position < report && self.read()? {}
                }
                Some(Ending::Killed) => return Err(failed(&"it was killed")),
                None if start.elapsed() > self.timeout => {
                    let message = format!("the update in record {position} is still running");
                    return Err(Error::new(ErrorKind::Timeout, message));
                }
                None => {
                    self.log.wait(wait::backoff(start.elapsed()))?;
                    self.read()?;
                    if self.applied() + 1 == position && !self.is_next_safe() {
                        continue;
                    }
                }
            }
            return Ok(());
        }
    }

    fn report_crash(&mut self, position: u64, index: u64) -> Result<u64> {
        let report = self.append(Body::Crash { position, index })?;
        self.inbox.last_crash_report = self.inbox.last_crash_report.max(report);
        Ok(report)
    }

    /// Returns false if that snapshot has not been read yet.
    fn load_snapshot(&mut self, position: u64) -> Result<bool> {
        let found = self.inbox.pending.iter().find_map(|it| match &it.1.body {
            Body::Snapshot { ledger, stream } if ledger.position == position => {
                Some((ledger, stream))
            }
            _ => None,
        });
        let Some((ledger, stream)) = found else { return Ok(false) };
        find_class(&ledger.class)?;
        let root =
            with_cleared_memory(self.permit, || ustream::handles::load(self.permit, stream))?;
        let has_missed = ledger.update_count > self.ledger.update_count;
        let (positions, last_len) = (vec![position], stream.len());
        self.snapshots = Snapshots { positions, floor: position, last_len, ..Snapshots::default() };
        self.ledger = ledger.clone();
        (self.object, self.missing_snapshot, self.own_objects) =
            (Some(Object::new(root)), None, None);
        (self.last_foreign_change, self.lock_used) = (position, Instant::now());
        self.generation += 1;
        self.checks.digests.clear();
        if has_missed {
            self.notify(|| events::Update { kind: "reload".into(), ..events::Update::default() });
        }
        Ok(true)
    }

    fn notify(&mut self, update: impl FnOnce() -> events::Update) {
        if !self.observers.is_empty() {
            let update = events::Update { number: self.ledger.update_count, ..update() };
            self.observers.iter().for_each(|it| it.send(Ok(update.clone())));
        }
    }

    pub fn drop_closed_observers(&mut self) {
        let closed = self.observers.extract_if(.., |it| it.is_closed()).count();
        if closed > 0 && self.observers.is_empty() {
            self.log.hold(None);
            _ = self.log.set_watched(false);
        }
    }

    fn apply_next(&mut self) -> Result<()> {
        let Some((position, Record { writer, body, .. })) = self.inbox.pending.pop_front() else {
            return Ok(());
        };
        let is_own = writer == self.writer;
        match body {
            Body::Create { class, constructor } if self.object.is_none() => {
                let made = || {
                    with_cleared_memory(self.permit, || {
                        apply::construct(self.permit, find_class(&class)?, &constructor)
                    })
                };
                let root = self.constructed.clone().filter(|_| is_own).map_or_else(made, Ok)?;
                (self.object, self.ledger.class) = (Some(Object::new(root)), class);
            }
            Body::Request(request) => self.apply_request(position, writer, &request)?,
            Body::Break { lock, idle_since } => self.ledger.break_lock(lock, idle_since),
            Body::Digest { position, digest } => self.compare(position, &digest)?,
            Body::Crash { position, index } if !self.left_out.contains(&(position, index)) => {
                let message = format!(
                    "the update in record {position} ran here, and crashed another replica"
                );
                return Err(Error::new(ErrorKind::Diverged, message + ": open this one again"));
            }
            Body::Snapshot { ledger, stream } => {
                self.accept_snapshot(ledger.position, stream.len(), is_own)
            }
            Body::Create { .. } | Body::Crash { .. } | Body::Part { .. } => {}
        }
        if position >= self.inbox.last_crash_report {
            self.vouched = position;
        }
        Ok(())
    }

    fn apply_request(&mut self, position: u64, writer: u64, request: &Request) -> Result<()> {
        let verdict = self.ledger.admit(position, writer, request, self.snapshots.floor);
        let is_own = writer == self.writer;
        let is_awaited = is_own && request.number == self.number && verdict != Verdict::Duplicate;
        let mut applied = None;
        self.is_lock_wanted |= verdict == Verdict::Locked && !is_own;
        if verdict == Verdict::Applied {
            self.lock_used = Instant::now();
            request.needs.inspect(|_| self.snapshots.last_dependent = position);
            if let Action::Apply(batch) = &request.action {
                let own_objects = self.own_objects.take_if(|_| is_awaited);
                applied = self.apply_batch(position, batch, is_own, own_objects.as_deref())?;
            }
        }
        if is_awaited {
            self.outcome = Some(Outcome { verdict, position, applied });
        }
        Ok(())
    }

    fn apply_batch(
        &mut self,
        position: u64,
        batch: &Batch,
        is_own: bool,
        own_objects: Option<&[Handle]>,
    ) -> Result<Option<Result<Applied>>> {
        let mut last = None::<Result<Applied>>;
        for (index, update) in (0..).zip(batch.updates.iter()) {
            let outcome = if self.inbox.crashes.contains(&(position, index)) {
                self.left_out.insert((position, index));
                Err(Error::new(
                    ErrorKind::Refused,
                    "it crashed the library in another replica, so it is left out",
                ))
            } else {
                let object = self.object()?;
                match with_cleared_memory(self.permit, || object.apply(update, own_objects)) {
                    (Err(error), _) if apply::is_local_failure(&error) && !is_own => {
                        return Err(error.context(format_args!("cannot apply record {position}")));
                    }
                    // No other replica could apply it either, and each would stop at it.
                    (Err(error), _) if apply::is_local_failure(&error) => {
                        self.left_out.insert((position, index));
                        self.report_crash(position, index)?;
                        Err(error)
                    }
                    (outcome, target) => {
                        if let (Some(object), [_]) = (&mut self.object, &batch.updates[..]) {
                            object.keep_results(
                                position,
                                outcome.as_ref().ok().map(|it| &it.result),
                                target,
                            );
                        }
                        self.pooled.borrow_mut().check(&self.object()?.root);
                        self.ledger.update_count += 1;
                        let error = || outcome.as_ref().err().map(Error::to_string);
                        self.notify(|| events::Update {
                            is_local: is_own,
                            error: error(),
                            ..apply::describe(update)
                        });
                        outcome
                    }
                }
            };
            if is_own && last.as_ref().is_none_or(Result::is_ok) {
                last = Some(outcome);
            }
        }
        if !batch.updates.is_empty() {
            self.checks.is_due |= is_own;
            self.last_foreign_change = if is_own { self.last_foreign_change } else { position };
        }
        if batch.delays_snapshot {
            self.snapshots.last_delay = position;
        }
        if batch.is_checked {
            self.take_digest(position, batch, is_own)?;
        }
        Ok(last)
    }
}
