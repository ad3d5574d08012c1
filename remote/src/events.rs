//! Events: the updates that observers have yet to get, and the one descriptor that signals them.
//!
//! There is no event loop here. A program waits on [`descriptor`] in its own, and then calls [`poll`].
//!
//! Invariant: an observer gets each update once and in order, and only inside [`poll`].

use crate::wait;
use metart::{Error, ErrorKind, Result};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, epoll, eventfd};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// A change that has been applied to an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    /// Counts the object's updates from 1. It is the same in every process.
    pub number: u64,
    /// `call`, `set`, `assign`, `set_item`, `insert`, `erase` or `clear`. It is `reload` where
    /// updates up to `number` were missed, and a snapshot was loaded in their place.
    pub kind: String,
    /// The method or the field, if there is one.
    pub name: String,
    /// The part of the object that it was applied to, such as `items[3]`. Empty for the whole.
    pub target: String,
    pub args: Vec<UpdateArgument>,
    /// It was made through the observed replica or connection.
    pub is_local: bool,
    /// What the library threw, or why it could not be applied.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UpdateArgument {
    Null,
    Bool(bool),
    Integer(i128),
    Real(f64),
    Text(Vec<u8>),
    List(Vec<UpdateArgument>),
    /// A copy of an object, as a stream.
    Stream(Vec<u8>),
    /// Anything else, in words.
    Other(String),
}

fn write_all(f: &mut fmt::Formatter<'_>, items: &[UpdateArgument]) -> fmt::Result {
    let separators = std::iter::once("").chain(std::iter::repeat(", "));
    separators.zip(items).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
}

impl fmt::Display for UpdateArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UpdateArgument::Null => f.write_str("nullptr"),
            UpdateArgument::Bool(value) => write!(f, "{value}"),
            UpdateArgument::Integer(value) => write!(f, "{value}"),
            UpdateArgument::Real(value) => write!(f, "{value:?}"),
            UpdateArgument::Text(bytes) => write!(f, "{:?}", String::from_utf8_lossy(bytes)),
            UpdateArgument::List(items) => {
                f.write_str("{").and(write_all(f, items)).and(f.write_str("}"))
            }
            UpdateArgument::Stream(_) => f.write_str("(an object)"),
            UpdateArgument::Other(text) => f.write_str(text),
        }
    }
}

/// Such as `7: call door.move(2)`.
impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Update { number, kind, name, target, args, .. } = self;
        let dot = if name.is_empty() || target.is_empty() { "" } else { "." };
        write!(f, "{number}: {kind} {target}{dot}{name}(")
            .and(write_all(f, args))
            .and(f.write_str(")"))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failed(cause: rustix::io::Errno) -> Error {
    Error::new(ErrorKind::Io, format!("cannot wait for events: {cause}"))
}

/// An epoll instance, which is readable while `wakeup` or a watched descriptor is.
struct Descriptors {
    epoll: OwnedFd,
    wakeup: OwnedFd,
}

fn descriptors() -> Result<&'static Descriptors> {
    static CURRENT: Mutex<Option<(u32, &Descriptors)>> = Mutex::new(None);
    let (mut current, process) = (locked(&CURRENT), std::process::id());
    // The child of a fork would otherwise take its parent's signals.
    if let Some((_, known)) = current.filter(|it| it.0 == process) {
        return Ok(known);
    }
    let epoll = epoll::create(epoll::CreateFlags::CLOEXEC).map_err(failed)?;
    let wakeup = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).map_err(failed)?;
    add(&epoll, wakeup.as_fd())?;
    Ok(current.insert((process, Box::leak(Box::new(Descriptors { epoll, wakeup })))).1)
}

fn add(epoll: &OwnedFd, source: BorrowedFd) -> Result<()> {
    epoll::add(epoll, source, epoll::EventData::new_u64(0), epoll::EventFlags::IN).map_err(failed)
}

/// Readable when [`poll`] may have something to deliver. It lasts as long as the process.
pub fn descriptor() -> Result<BorrowedFd<'static>> {
    Ok(descriptors()?.epoll.as_fd())
}

/// Makes [`descriptor`] readable until the next [`poll`]. Any thread may call it.
pub fn wake() {
    // It fails only if the counter is full, and then it is readable already.
    descriptors().iter().for_each(|it| _ = rustix::io::write(&it.wakeup, &1u64.to_ne_bytes()));
}

/// Makes [`descriptor`] readable whenever `source` is, until that is closed.
pub(crate) fn watch(source: BorrowedFd) -> Result<()> {
    add(&descriptors()?.epoll, source)
}

pub(crate) fn unwatch(source: BorrowedFd) {
    descriptors().iter().for_each(|it| _ = epoll::delete(&it.epoll, source));
}

thread_local! {
    /// What is sent meanwhile is delivered at once, so a signal would only cost one more [`poll`].
    static IS_REFRESHING: Cell<bool> = const { Cell::new(false) };
}

/// Queues updates for one observer, from any thread.
#[derive(Clone, Default)]
pub struct Sender(Arc<Queue>);

#[derive(Default)]
struct Queue {
    waiting: Mutex<VecDeque<Result<Update>>>,
    is_closed: AtomicBool,
}

impl Sender {
    /// An error is the last thing that the observer gets: [`poll`] returns it.
    pub fn send(&self, update: Result<Update>) {
        if self.is_closed() {
            return;
        }
        let mut waiting = locked(&self.0.waiting);
        waiting.push_back(update);
        if waiting.len() == 1 && !IS_REFRESHING.get() {
            wake();
        }
    }

    /// Whether the observer has ended.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed.load(Relaxed)
    }
}

type Callback = Box<dyn FnMut(&Update) -> Result<()>>;

struct Observer {
    sender: Sender,
    callback: RefCell<Callback>,
    refresh: Box<dyn Fn()>,
    process: u32,
}

/// An observer, which lasts until this is dropped.
#[must_use = "dropping it ends the observer"]
pub struct Subscription(Rc<Observer>);

struct Registered(ThreadId, Weak<Observer>);

// SAFETY: only the thread that made it touches the `Weak`, unless `share_between_threads` was called.
unsafe impl Send for Registered {}

static OBSERVERS: Mutex<Vec<Registered>> = Mutex::new(Vec::new());
static IS_SHARED: AtomicBool = AtomicBool::new(false);

/// Has [`poll`] serve the observers of all threads, and not only those of its own.
///
/// # Safety
/// One thread at a time uses any observer or what its callback holds, as under Python's GIL.
pub unsafe fn share_between_threads() {
    IS_SHARED.store(true, Relaxed);
}

impl Subscription {
    /// `refresh` runs at the start of each [`poll`], for a source that sends only when it is asked.
    pub fn new(
        callback: impl FnMut(&Update) -> Result<()> + 'static,
        refresh: impl Fn() + 'static,
    ) -> Subscription {
        let observer = Rc::new(Observer {
            sender: Sender::default(),
            callback: RefCell::new(Box::new(callback)),
            refresh: Box::new(refresh),
            process: std::process::id(),
        });
        locked(&OBSERVERS).push(Registered(std::thread::current().id(), Rc::downgrade(&observer)));
        Subscription(observer)
    }

    pub fn sender(&self) -> Sender {
        self.0.sender.clone()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.sender.0.is_closed.store(true, Relaxed);
    }
}

impl Observer {
    /// Delivers what was waiting when it began, so that a callback that makes updates cannot keep it busy.
    fn deliver(&self, delivered: &Cell<usize>) -> Result<()> {
        // A callback that polls does not get a later update before it has finished with this one.
        let Ok(mut callback) = self.callback.try_borrow_mut() else { return Ok(()) };
        let queue = &self.sender.0;
        let count = locked(&queue.waiting).len();
        for _ in (0..count).take_while(|_| !self.sender.is_closed()) {
            let Some(next) = locked(&queue.waiting).pop_front() else { break };
            let update = next.inspect_err(|_| queue.is_closed.store(true, Relaxed))?;
            delivered.set(delivered.get() + 1);
            callback(&update)?;
        }
        Ok(())
    }
}

fn observers() -> Vec<Rc<Observer>> {
    let (thread, process) = (std::thread::current().id(), std::process::id());
    let is_ours = |it: &Registered| it.0 == thread || IS_SHARED.load(Relaxed);
    let mut all = locked(&OBSERVERS);
    all.retain(|it| !is_ours(it) || it.1.strong_count() > 0);
    let live = all.iter().filter(|it| is_ours(it)).filter_map(|it| it.1.upgrade());
    live.filter(|it| it.process == process && !it.sender.is_closed()).collect()
}

fn deliver() -> Result<usize> {
    let (observers, delivered) = (observers(), Cell::new(0));
    _ = rustix::io::read(&descriptors()?.wakeup, &mut [0; 8]);
    let was_refreshing = IS_REFRESHING.replace(true);
    observers.iter().for_each(|it| (it.refresh)());
    IS_REFRESHING.set(was_refreshing);
    let outcome = observers.iter().try_for_each(|it| it.deliver(&delivered));
    let has_more = |it: &Rc<Observer>| !locked(&it.sender.0.waiting).is_empty();
    if outcome.is_err() || observers.iter().filter(|it| !it.sender.is_closed()).any(has_more) {
        wake();
    }
    outcome.map(|()| delivered.get())
}

/// Runs the callbacks of the updates that are waiting, and returns their number. If there are none, it
/// waits up to `timeout` for some, or for ever with `None`.
///
/// It stops at a callback's error, or at that of a source that has failed. The rest stays for the next call.
pub fn poll(timeout: Option<Duration>) -> Result<usize> {
    const INTERRUPT_INTERVAL: Duration = Duration::from_millis(200);
    let start = Instant::now();
    loop {
        let delivered = deliver()?;
        let left = timeout.map_or(Duration::MAX, |it| it.saturating_sub(start.elapsed()));
        if delivered > 0 || left.is_zero() {
            return Ok(delivered);
        }
        let (epoll, limit) = (descriptor()?, Timespec::try_from(left.min(INTERRUPT_INTERVAL)).ok());
        // A signal ends the wait early, and the loop goes on.
        wait::blocking(|| {
            _ = rustix::event::poll(&mut [PollFd::new(&epoll, PollFlags::IN)], limit.as_ref())
        });
        wait::check_interrupt()?;
    }
}
