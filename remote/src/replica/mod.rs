//! Replicas: one object, of which each process has a real copy, and whose updates one log orders.
//!
//! Invariant: a copy changes only by applying the log's records in their order.
//!
//! Each module uses only those before it:
//!
//! | Modules | Their job |
//! |---|---|
//! | `format`, `ledger`, `inbox` | The records; which requests take effect; which are safe to run |
//! | `values`, `path`, `search` | Stored arguments as C++ values; following a path; finding one |
//! | `pools`, `apply`, `digest`, `budget` | What an update has ended; running one; comparing copies; how often to |
//! | `state`, `checks`, `write` | Following the log; noticing divergence; appending to it |
//! | `node`, `draft` | Naming a part of the object; storing the caller's arguments |
//! | `shared`, `reference` | Threads and batches; the operations that callers use |

mod apply;
mod budget;
mod checks;
mod digest;
mod draft;
mod format;
mod inbox;
mod ledger;
mod node;
mod path;
mod pools;
mod reference;
mod search;
mod shared;
mod state;
mod values;
mod write;

pub use reference::{Reading, Reference, Returned};
pub use write::DEFAULT_LEASE;

use crate::events::{self, Subscription};
use crate::{Address, log};
use digest::LocalDigest;
use draft::{Draft, Lent};
use format::{Operation, Update};
use metart::managed::{Call, Handle, Operand, Permit};
use metart::{Args, Error, ErrorKind, Klass, Method, Result};
use node::{Node, Origin};
use shared::{Observed, Shared, Turn};
use state::State;
use std::ffi::OsStr;
use std::rc::Rc;
use std::time::Duration;

/// How long an operation waits for the log, or for another replica's lock.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How to make the object, if the log does not have it yet.
pub struct Constructor<'a> {
    pub class: Klass,
    pub args: &'a [Operand<'a>],
    /// The names of the last of `args`.
    pub keywords: &'a [&'a str],
}

impl Constructor<'_> {
    fn store(&self, permit: Permit) -> Result<Update> {
        Call::select(permit, self.class.constructors(), None, self.args, self.keywords)?;
        let lent = Lent::default();
        let mut draft = Draft::new(permit, &lent, None);
        Ok(Update {
            operation: Operation::Construct,
            objects: Vec::new(),
            arguments: self
                .args
                .iter()
                .map(|it| draft.store(it.arg(), false))
                .collect::<Result<_>>()?,
            keywords: self.keywords.iter().map(|&it| it.to_owned()).collect(),
        })
    }
}

/// Opens this process's replica of the object at `address`, a path or `nats://HOST:PORT/NAME`. The first
/// process to do so makes the object from `args`.
///
/// The permit also stands for trust in whoever can write the log, since its records are calls.
pub fn open<'a>(
    permit: Permit,
    address: impl AsRef<OsStr>,
    class: Klass,
    args: impl Args<'a>,
) -> Result<Reference> {
    let args = Vec::from_iter(args.into_list().as_ref().iter().map(|&it| Operand::from(it)));
    let constructor = Constructor { class, args: &args, keywords: &[] };
    open_with(permit, &Address::parse(address)?, Some(constructor), DEFAULT_TIMEOUT)
}

/// Like [`open`]. With no constructor the object must exist, and may be of any class that is loaded.
pub fn open_with(
    permit: Permit,
    address: &Address,
    constructor: Option<Constructor>,
    timeout: Duration,
) -> Result<Reference> {
    let stored = constructor.as_ref().map(|it| it.store(permit));
    // Arguments that make no object are of no harm if it exists.
    let may_create = stored.as_ref().is_some_and(Result::is_ok);
    let log = log::open(address, may_create, timeout);
    let log = log.map_err(|error| match &stored {
        Some(Err(unfit)) if error.kind() == ErrorKind::NotFound => unfit.clone(),
        _ => error,
    })?;
    let mut state = State::new(permit, log, timeout)?;
    state.catch_up().map_err(|it| it.context(address))?;
    let class = constructor.map(|it| it.class);
    if let Some((class, stored)) = class.zip(stored).filter(|_| state.object.is_none()) {
        state.create(class, stored?)?;
    }
    if let Some(class) = class.filter(|it| it.name() != state.ledger.class.name) {
        let message =
            format!("{address} holds a `{}`, and not a `{class}`", state.ledger.class.name);
        return Err(Error::new(ErrorKind::Mismatch, message));
    }
    root(address, state)
}

/// Opens an object that has diverged, as it comes out when its updates are run here. A
/// [snapshot](Reference::snapshot) then makes that its state for all.
pub fn recover(permit: Permit, address: &Address, timeout: Duration) -> Result<Reference> {
    let mut state = State::new(permit, log::open(address, false, timeout)?, timeout)?;
    state.checks.is_lenient = true;
    state.catch_up().map_err(|it| it.context(address))?;
    state.checks.is_lenient = false;
    root(address, state)
}

fn root(address: &Address, state: State) -> Result<Reference> {
    if state.object.is_none() {
        return Err(Error::new(ErrorKind::NotFound, format!("there is no replica at {address}")));
    }
    let node = Node::new(state.object()?.root.clone(), Origin::Fixed(Vec::new()), &state);
    Ok(Reference {
        shared: Shared::new(address.to_string(), state),
        node,
        is_reader: false,
        is_stale: false,
    })
}

/// Calls a free function, or a method of the local object `this`, with arguments among which are the
/// replicated objects that were `lent`.
///
/// A function that may write to one is an update. A method that does write to one stops its replica.
pub fn call_with_parts(
    permit: Permit,
    method: Method,
    this: Option<&Handle>,
    args: &[Operand],
    keywords: &[&str],
    lent: &[Reference],
) -> Result<Returned> {
    fn guarded(call: &Call, written: &[&Reference]) -> Result<Handle> {
        let Some((first, others)) = written.split_first() else { return call.run(&|run| run()) };
        first.guard(&call.plan().function().signature, || guarded(call, others))?
    }
    let call = Call::select(permit, method, this, args, keywords)?;
    let mut written = Vec::from_iter(lent.iter().filter(|it| it.is_written_by(call.plan(), args)));
    written.dedup_by(|a, b| Rc::ptr_eq(&a.shared, &b.shared));
    let is_function =
        !call.plan().function().needs_object() && !call.plan().function().is_constructor();
    match (&written[..], lent) {
        ([only], _) if is_function => only.update_by_function(method, call.plan(), args, keywords),
        ([], [first, ..]) if is_function => first.result_of_function(call.run(&|run| run())?),
        // Its result may point into a replica.
        _ => guarded(&call, &written).map(|it| Returned {
            handle: if it.is_owner() { it } else { it.into_const() },
            reference: None,
        }),
    }
}

/// While it lasts, no other replica or thread updates the object. Dropping it releases the lock.
#[must_use = "dropping it releases the lock"]
pub struct Lock(Option<Turn>);

/// While it lasts, updates are not awaited. Dropping it stores them, and [`Batch::finish`] also reports errors.
#[must_use = "dropping it ends the batch"]
pub struct Batch(Option<Turn>);

impl Lock {
    /// Fails with [`ErrorKind::LockLost`] if another replica has broken the lock.
    pub fn release(mut self) -> Result<()> {
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        let Some(Turn(shared)) = &self.0.take() else { return Ok(()) };
        if shared.lock_depth.replace(shared.lock_depth.get() - 1) > 1 {
            return Ok(());
        }
        let flushed = shared.flush();
        flushed.and(shared.with_state(State::unlock))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.end();
    }
}

impl Batch {
    /// Returns once all of its updates are acknowledged. It fails with the first that has failed.
    pub fn finish(mut self) -> Result<()> {
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        let Some(Turn(shared)) = &self.0.take() else { return Ok(()) };
        shared.batch_depth.set(shared.batch_depth.get() - 1);
        shared.flush()
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        _ = self.end();
    }
}

/// What concerns the whole replica, whichever of its parts this is.
impl Reference {
    /// It has no secrets.
    pub fn address(&self) -> &str {
        &self.shared.address
    }

    pub fn is_used_by_another_thread(&self) -> bool {
        self.shared.try_take_turn().is_none()
    }

    /// How many updates have been applied here.
    pub fn update_count(&self) -> Result<u64> {
        let _reading = self.read()?;
        self.shared.inspect(|state| Ok(state.ledger.update_count))
    }

    /// Takes the lock, or takes it once more. Another replica that wants to write breaks it once the
    /// holder has made no update for `lease`, and the holder can then write nothing under it.
    pub fn lock(&self, lease: Duration) -> Result<Lock> {
        let (shared, turn) = (&self.shared, self.shared.take_turn()?);
        shared.flush()?;
        shared.with_state(|state| state.lock(lease))?;
        shared.lock_depth.set(shared.lock_depth.get() + 1);
        Ok(Lock(Some(turn)))
    }

    /// Collects the updates that follow into few records. They return nothing, and are applied when
    /// enough have come together, before a read, and at the end.
    pub fn batch(&self) -> Result<Batch> {
        let turn = self.shared.take_turn()?;
        self.shared.inspect(|_| Ok(()))?;
        self.shared.batch_depth.set(self.shared.batch_depth.get() + 1);
        Ok(Batch(Some(turn)))
    }

    /// Has [`events::poll`] call `callback` for each later update of the object, from any replica.
    pub fn observe(
        &self,
        callback: impl FnMut(&events::Update) -> Result<()> + 'static,
    ) -> Result<Subscription> {
        let (_reading, observed) = (self.reader().read()?, Observed(self.shared.clone()));
        let subscription = Subscription::new(callback, move || observed.refresh());
        self.shared.with_state(|state| {
            if state.observers.is_empty() {
                state.log.set_watched(true)?;
                state.log.hold(Some(state.applied()));
            }
            state.observers.push(subscription.sender());
            Ok(())
        })?;
        // An update may have come before the log was watched.
        self.shared.with_state(|state| {
            Ok((state.log.last_known()? > state.applied()).then(events::wake))
        })?;
        Ok(subscription)
    }

    /// Stores this copy's digest, with which every replica compares its own before it serves another read.
    pub fn verify(&self) -> Result<()> {
        let _turn = self.shared.take_turn()?;
        self.shared.flush().and_then(|()| self.shared.with_state(State::verify))
    }

    /// Stores a snapshot now, and trims the log. It fails if ObjectStream refuses the object.
    pub fn snapshot(&self) -> Result<()> {
        let _turn = self.shared.take_turn()?;
        self.shared.flush().and_then(|()| self.shared.with_state(State::snapshot))
    }

    /// Runs local code that is given a part of the replica and could change it. If it does, the replica stops.
    fn guard<T>(&self, what: &str, action: impl FnOnce() -> T) -> Result<T> {
        let _turn = self.shared.take_turn()?;
        let digest = || self.shared.inspect(|state| LocalDigest::of(&state.object()?.root));
        let (before, outcome) = (digest()?.stored(), action());
        let Some(difference) = digest()?.difference(&before) else { return Ok(outcome) };
        let message = format!(
            "`{what}` has changed this replica outside the log, so it has stopped. {difference}.\n\
             Open it again, and change it only through its own methods, or by free functions."
        );
        self.shared.with_state(|state| Err(state.stop(Error::new(ErrorKind::Diverged, message))))
    }

    /// Lets go of the log, after which every use is an error. Dropping the last reference does so too.
    pub fn close(&self) -> Result<()> {
        let _turn = self.shared.take_turn()?;
        self.shared.close()
    }
}
