//! The workers of a server: starts them, gives them their clients, and ends them.
//!
//! Invariant: a worker lives as long as it has a client or a published object.

use super::control::{self, Limits, ToPool, ToWorker};
use crate::error::error;
use crate::permissions::Permissions;
use crate::protocol::frames::announce;
use crate::protocol::{Fault, Welcome, read_greeting};
use foldhash::HashMap;
use metart::{Error, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{Shutdown, shutdown};
use rustix::process::{Pid, Signal, kill_process_group};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// How long a worker that nobody needs may take to end its call and to run the destructors.
const EXIT_LIMIT: Duration = Duration::from_secs(10);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };

/// Makes a key known beyond this server, until the result is dropped.
pub(super) type Advertise = Box<dyn Fn(&str) -> Result<Box<dyn Send>> + Send + Sync>;

pub struct Pool {
    /// Of a process that calls [`super::work`] on its standard input.
    command: Box<dyn Fn() -> Command + Send + Sync>,
    pub(super) limits: Limits,
    modules: Vec<String>,
    pub(super) advertise: OnceLock<Advertise>,
    state: Mutex<State>,
    /// A worker has ended, or a client has left.
    has_shrunk: Condvar,
}

#[derive(Default)]
struct State {
    workers: HashMap<u64, Worker>,
    /// The worker of each published object, and what advertises it.
    keys: HashMap<String, (u64, Option<Box<dyn Send>>)>,
    clients: usize,
    last_id: u64,
}

struct Worker {
    channel: Arc<OwnedFd>,
    /// A copy of each client's socket, on which it is told if the worker dies.
    clients: HashMap<u64, Arc<UnixStream>>,
    keys: usize,
    /// When it was told to end.
    retired: Option<Instant>,
}

impl Worker {
    fn retire(&mut self) {
        _ = shutdown(&self.channel, Shutdown::Write);
        self.retired.get_or_insert_with(Instant::now);
    }

    fn retire_if_idle(&mut self) {
        if self.clients.is_empty() && self.keys == 0 {
            self.retire();
        }
    }
}

/// One of the places that [`Limits::clients`] allows, until it is dropped.
pub struct Place(Arc<Pool>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.lock().clients -= 1;
        self.0.has_shrunk.notify_all();
    }
}

/// The signal or the exit code that has ended a process, and the sentence that reports it.
pub fn describe_exit(status: Option<ExitStatus>) -> (String, String) {
    let cause = match (status.and_then(|it| it.signal()), status.and_then(|it| it.code())) {
        (Some(signal), _) => signal_hook::low_level::signal_name(signal)
            .map_or_else(|| format!("signal {signal}"), str::to_owned),
        (_, code) => format!("exit({})", code.unwrap_or(-1)),
    };
    let meaning = match cause.as_str() {
        "SIGSEGV" => " (segmentation fault)",
        "SIGABRT" => " (abort)",
        "SIGFPE" => " (arithmetic error)",
        "SIGKILL" => " (killed, perhaps for lack of memory)",
        _ => "",
    };
    let message = format!("the library crashed with {cause}{meaning}");
    (cause, message)
}

fn cannot_start(cause: std::io::Error) -> Error {
    error!(Disconnected, "the server cannot start a worker: {cause}")
}

impl Pool {
    pub fn new(
        command: impl Fn() -> Command + Send + Sync + 'static,
        modules: Vec<String>,
        limits: Limits,
    ) -> Arc<Pool> {
        let (advertise, state, has_shrunk) = Default::default();
        Arc::new(Pool { command: Box::new(command), limits, modules, advertise, state, has_shrunk })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_place(self: &Arc<Pool>) -> Result<Place> {
        // A client that has just left may not have been noticed yet.
        let (moment, most) = (Duration::from_millis(50), self.limits.clients);
        let waited =
            self.has_shrunk.wait_timeout_while(self.lock(), moment, |it| it.clients >= most);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        if state.clients >= most {
            return Err(error!(
                Denied,
                "the server has its {most} clients already (see --max-clients)"
            ));
        }
        state.clients += 1;
        Ok(Place(self.clone()))
    }

    pub(super) fn welcome(&self) -> Welcome {
        let Limits { message, lease, .. } = self.limits;
        Welcome { modules: self.modules.clone(), max_message: message, lease }
    }

    /// Answers the greeting of a client on a socket, and has a worker serve it.
    pub fn attend(self: &Arc<Pool>, client: UnixStream, greeting: &[u8], permissions: Permissions) {
        // The client sends nothing before the welcome, so its worker cannot get ahead of that.
        let join = |it| self.admit(it, read_greeting(greeting)?, permissions);
        let joined = client.try_clone().map_err(cannot_start).and_then(join);
        announce(client, &joined.map(|()| self.welcome()).map_err(Fault::from));
    }

    /// Gives the socket to the worker that has `key`, or with none to a new one.
    pub(super) fn admit(
        self: &Arc<Pool>,
        client: UnixStream,
        key: Option<&str>,
        permissions: Permissions,
    ) -> Result<()> {
        let (place, client) = (self.take_place()?, Arc::new(client));
        let started = key.is_none().then(|| self.start_worker()).transpose()?;
        let mut state = self.lock();
        state.last_id += 1;
        let (id, worker_id) = (state.last_id, started.or_else(|| Some(state.keys.get(key?)?.0)));
        let Some((worker_id, worker)) =
            worker_id.and_then(|it| Some((it, state.workers.get_mut(&it)?)))
        else {
            return Err(match key {
                Some(_) => error!(NotFound, "nothing is published under that name"),
                None => error!(Disconnected, "the server's worker has ended at its start"),
            });
        };
        worker.clients.insert(id, client.clone());
        let (channel, pool) = (worker.channel.clone(), self.clone());
        drop(state);
        // A worker that is busy takes its time, so this thread waits for it, and then for the client's end.
        let stay = move || {
            let join = ToWorker::Join(permissions, pool.limits);
            if control::send(channel.as_fd(), &join, Some(client.as_fd())).is_ok() {
                while poll(&mut [PollFd::new(&client, PollFlags::RDHUP)], None).is_err() {}
                drop(place);
                pool.leave(worker_id, id);
            }
        };
        let spawned = thread::Builder::new().spawn(stay);
        spawned.map(drop).map_err(cannot_start).inspect_err(|_| self.leave(worker_id, id))
    }

    fn leave(&self, worker: u64, client: u64) {
        if let Some(worker) = self.lock().workers.get_mut(&worker) {
            worker.clients.remove(&client);
            worker.retire_if_idle();
        }
    }

    fn start_worker(self: &Arc<Pool>) -> Result<u64> {
        let (pool, (report, started)) = (self.clone(), mpsc::channel());
        // A worker is killed when the thread that started it ends.
        let run = move || match pool.spawn() {
            Ok((id, child, channel)) => {
                _ = report.send(Ok(id));
                pool.supervise(id, child, &channel);
            }
            Err(cause) => _ = report.send(Err(cannot_start(cause))),
        };
        thread::Builder::new().spawn(run).map_err(cannot_start)?;
        started.recv().unwrap_or_else(|cause| Err(error!(Internal, "{cause}")))
    }

    fn spawn(&self) -> std::io::Result<(u64, Child, Arc<OwnedFd>)> {
        let (ours, theirs) = control::pair()?;
        // In a group of its own, it does not get the terminal's Ctrl-C.
        let child = (self.command)().stdin(theirs).process_group(0).spawn()?;
        let (mut state, channel) = (self.lock(), Arc::new(ours));
        state.last_id += 1;
        let (id, clients) = (state.last_id, HashMap::default());
        state
            .workers
            .insert(id, Worker { channel: channel.clone(), clients, keys: 0, retired: None });
        Ok((id, child, channel))
    }

    /// Answers a worker until it ends, and then tells its clients why.
    fn supervise(&self, id: u64, mut child: Child, channel: &OwnedFd) {
        let retired = || self.lock().workers.get(&id).and_then(|it| it.retired);
        let (mut is_overdue, mut closed) = (false, None);
        // A process that the library forked may hold the channel open.
        while !is_overdue && matches!(child.try_wait(), Ok(None)) {
            if closed.or_else(retired).is_some_and(|it: Instant| it.elapsed() > EXIT_LIMIT) {
                break;
            } else if closed.is_some() {
                thread::sleep(Duration::from_millis(1));
            } else if poll(&mut [PollFd::new(channel, PollFlags::IN)], Some(&TICK)) == Ok(1) {
                let answer = |outcome: Result<()>| {
                    _ = control::send(
                        channel.as_fd(),
                        &ToWorker::Done(outcome.map_err(Fault::from)),
                        None,
                    );
                };
                match control::receive(channel.as_fd()).map(|it| it.0) {
                    Some(ToPool::Claim(key)) => answer(self.claim(id, key)),
                    Some(ToPool::Withdraw(key)) => {
                        self.withdraw(id, &key);
                        answer(Ok(()));
                    }
                    Some(ToPool::Overdue) => is_overdue = true,
                    None => closed = Some(Instant::now()),
                }
            }
        }
        // Until the child has been reaped, no other process can have its group's id.
        if let Ok(None) = child.try_wait() {
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            _ = child.kill();
        }
        let (status, lost) = (child.wait().ok(), "its objects are gone");
        let reason = match self.limits.time.filter(|_| is_overdue) {
            Some(limit) => {
                let limit =
                    format!("the server's limit of {} s (see --timeout)", limit.as_secs_f64());
                error!(Timeout, "the library was stopped, since a call ran past {limit}: {lost}")
            }
            None if retired().is_some() => error!(Disconnected, "the server has ended, and {lost}"),
            None => error!(Disconnected, "{} on the server, and {lost}", describe_exit(status).1),
        };
        if retired().is_none() {
            eprintln!("a worker has ended: {reason}");
        }
        let advertised = Vec::from_iter(self.lock().keys.extract_if(|_, it| it.0 == id));
        drop(advertised);
        let mut state = self.lock();
        for client in state.workers.remove(&id).into_iter().flat_map(|it| it.clients.into_values())
        {
            _ = client.try_clone().map(|it| announce(it, &Fault::from(reason.clone())));
            _ = client.shutdown(std::net::Shutdown::Both);
        }
        self.has_shrunk.notify_all();
    }

    fn claim(&self, id: u64, key: String) -> Result<()> {
        let Limits { objects, clients, .. } = self.limits;
        let mut state = self.lock();
        let others = state.workers.iter().filter(|it| it.1.keys > 0 && *it.0 != id).count();
        if state.keys.contains_key(&key) {
            return Err(name_is_taken());
        } else if state.keys.len() >= objects || others >= clients {
            let limits = "see --max-objects and --max-clients";
            return Err(error!(
                Denied,
                "the server holds all the published objects that it may ({limits})"
            ));
        }
        let worker = state.workers.get_mut(&id).filter(|it| it.retired.is_none());
        worker.ok_or_else(|| error!(Disconnected, "the client has left"))?.keys += 1;
        state.keys.insert(key.clone(), (id, None));
        drop(state);
        let advertised = self.advertise.get().map(|advertise| advertise(&key)).transpose();
        let advertised = advertised.inspect_err(|_| self.withdraw(id, &key))?;
        self.lock().keys.insert(key, (id, advertised));
        Ok(())
    }

    fn withdraw(&self, id: u64, key: &str) {
        let mut state = self.lock();
        let advertised = state.keys.remove(key);
        if let Some(worker) = state.workers.get_mut(&id).filter(|_| advertised.is_some()) {
            worker.keys -= 1;
            worker.retire_if_idle();
        }
        // To end an advertisement waits for a greeting that may need the lock.
        drop(state);
    }

    /// Has every worker destroy its objects, and waits a moment for them.
    pub fn close(&self) {
        let mut state = self.lock();
        state.workers.values_mut().for_each(Worker::retire);
        drop(
            self.has_shrunk.wait_timeout_while(state, EXIT_LIMIT / 4, |it| !it.workers.is_empty()),
        );
    }
}

pub(super) fn name_is_taken() -> Error {
    error!(Refused, "an object is published under that name already: unpublish it first")
}
