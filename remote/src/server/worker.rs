//! A worker: the process in which the library runs, for one client or for several in turn.
//!
//! Invariant: one request runs at a time, and each runs at most once.

use super::control::{self, Limits, ToPool, ToWorker};
use super::objects::{Entry, Objects};
use super::observers::Feed;
use crate::error::error;
use crate::permissions::Permissions;
use crate::protocol::frames::{Frames, encoded};
use crate::protocol::{
    Answer, Change, Command, Fault, Reply, Request, key_of, random_name, too_large,
};
use crate::value::Value;
use crate::{description, encoding, poll};
use foldhash::HashMap;
use metart::Result;
use metart::managed::{self, Handle, Permit};
use rustix::event::{PollFd, PollFlags};
use std::hash::{BuildHasher, RandomState};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A front end's own interpreter, of which each client that asks gets one.
pub trait Console {
    fn answer(&mut self, request: &[u8]) -> ConsoleReply;
    /// Makes an object a variable. If it `is_protected`, nothing may change it.
    fn bind(&mut self, name: &str, object: Rc<Handle>, is_protected: bool);
}

pub struct ConsoleReply {
    pub bytes: Vec<u8>,
    /// The statement, if the request ran one that may have changed an object.
    pub statement: Option<String>,
}

/// It is given the client's permissions, and how many objects that may hold.
type NewConsole<'a> = &'a dyn Fn(Permissions, usize) -> Box<dyn Console>;

/// After which a search for dropped objects that was put off is made.
const MIN_IDLE_TIME: Duration = Duration::from_millis(20);

/// A client that is silent for so long loses its lock to one that waits.
const LEASE: Duration = crate::replica::DEFAULT_LEASE;

struct Client {
    frames: Frames,
    limits: Limits,
    last_number: u64,
    console: Option<Box<dyn Console>>,
    /// The published object that its console has.
    bound: Option<Entry>,
    objects: Objects,
    feed: Option<Rc<Feed>>,
    /// The request that waits for the feed.
    waiting: Option<u64>,
    /// How many locks it has asked for and not ended, whether or not it has lost them.
    locks: usize,
}

struct Worker<'a> {
    permit: Permit,
    channel: Arc<OwnedFd>,
    new_console: NewConsole<'a>,
    /// Clients that have come while a request ran.
    joined: Vec<Client>,
    last_client: u64,
    published: HashMap<String, Entry>,
    /// Feeds whose readers have yet to come, by their keys, each with the client that asked for it.
    unread: HashMap<String, (u64, Rc<Feed>)>,
    /// It is odd while the library may be running.
    activity: Arc<AtomicU64>,
    /// A search for dropped objects may have been put off.
    may_have_garbage: bool,
    /// The one client that is served, and when it last was.
    holder: Option<(u64, Instant)>,
    /// Hides addresses.
    hasher: RandomState,
}

/// Serves the clients that the pool sends on `channel`, until that closes.
pub fn work(permit: Permit, channel: OwnedFd, new_console: NewConsole) {
    managed::clear_new_blocks(permit);
    let (joined, published, unread, activity, hasher) = Default::default();
    let channel = Arc::new(channel);
    let mut worker = Worker {
        permit,
        channel,
        new_console,
        joined,
        last_client: 0,
        may_have_garbage: false,
        holder: None,
        published,
        unread,
        activity,
        hasher,
    };
    let (mut clients, mut idle_time) = (Vec::<Client>::new(), MIN_IDLE_TIME);
    loop {
        clients.append(&mut worker.joined);
        // A client that does not take its replies is not read from either.
        let reads = |it: &Client| it.frames.backlog() == 0 && !it.frames.has_frame();
        let asking = clients.iter().filter(|it| it.frames.backlog() == 0 && it.frames.has_frame());
        let next_turn = asking.map(|it| worker.wait_of(it)).min();
        let has_work = next_turn.is_some();
        let polled = clients.iter().map(|it| it.frames.interest(reads(it)));
        let mut polled =
            Vec::from_iter(polled.chain([PollFd::new(&worker.channel, PollFlags::IN)]));
        let wait = next_turn.or(worker.may_have_garbage.then_some(idle_time));
        poll::until_ready(&mut polled, wait);
        let mut events = Vec::from_iter(polled.iter().map(PollFd::revents)).into_iter();
        if !has_work
            && events.as_slice().iter().all(PollFlags::is_empty)
            && std::mem::take(&mut worker.may_have_garbage)
        {
            let start = Instant::now();
            worker.timed(|_| managed::catch_up(permit));
            idle_time = MIN_IDLE_TIME.max(start.elapsed() * 10);
        }
        if events.next_back().is_some_and(|it| !it.is_empty()) && worker.receive().is_none() {
            break;
        }
        let has_left = |client: &mut Client| {
            !worker.serve(client, events.next().unwrap_or(PollFlags::empty()))
        };
        for client in Vec::from_iter(clients.extract_if(.., has_left)) {
            worker.dismiss(client);
        }
        clients.iter_mut().for_each(Client::send_updates);
    }
    drop((clients, worker));
    managed::collect(permit);
}

/// Tells the pool when one piece of work has taken longer than `limit`.
fn watch(activity: Arc<AtomicU64>, channel: Arc<OwnedFd>, limit: Duration) {
    let (mut seen, mut since) = (0, Instant::now());
    while seen % 2 == 0 || since.elapsed() < limit {
        std::thread::sleep((limit / 8).min(Duration::from_secs(1)));
        if activity.load(Relaxed) != seen {
            (seen, since) = (activity.load(Relaxed), Instant::now());
        }
    }
    _ = control::send(channel.as_fd(), &ToPool::Overdue, None);
}

impl Client {
    fn reply(&mut self, number: u64, outcome: Result<Answer, Fault>) {
        let (last_id, limit) = (self.objects.last_id, self.limits.message);
        let mut message = encoded(&Reply { last_id, outcome });
        if message.len() > limit {
            let outcome =
                Err(too_large("the call has run, but its result", message.len(), limit).into());
            // The client then asks for the objects in it to be dropped.
            message = encoded(&Reply { last_id: 0, outcome });
        }
        self.frames.queue(number, &message);
        // A client that has gone is noticed when its socket is next read.
        _ = self.frames.flush();
    }

    fn send_updates(&mut self) {
        if let Some(feed) = self.feed.as_ref().filter(|it| it.has_news())
            && let Some(number) = self.waiting.take()
        {
            let updates = feed.take(self.limits.message / 2);
            self.reply(number, updates.map(Answer::from).map_err(Fault::from));
        }
    }
}

impl Worker<'_> {
    /// Takes one message of the pool's. It gives the answer to a question, if that is what came.
    fn receive(&mut self) -> Option<Option<Result<()>>> {
        let (permissions, limits, socket) = match control::receive(self.channel.as_fd())? {
            (ToWorker::Done(answer), _) => return Some(Some(answer.map_err(Into::into))),
            (ToWorker::Join(permissions, limits), Some(socket)) => (permissions, limits, socket),
            _ => return Some(None),
        };
        if let Some(limit) = limits.time.filter(|_| self.last_client == 0) {
            let (activity, channel) = (self.activity.clone(), self.channel.clone());
            std::thread::spawn(move || watch(activity, channel, limit));
        }
        self.last_client += 1;
        let objects = Objects::new(self.permit, self.last_client, permissions, limits.objects);
        let (frames, (console, bound, feed, waiting)) =
            (Frames::new(socket.into()), Default::default());
        self.joined.push(Client {
            frames,
            limits,
            last_number: 0,
            console,
            bound,
            objects,
            feed,
            waiting,
            locks: 0,
        });
        Some(None)
    }

    fn ask(&mut self, question: ToPool) -> Result<()> {
        _ = control::send(self.channel.as_fd(), &question, None);
        let mut answers = std::iter::from_fn(|| self.receive()).flatten();
        answers.next().unwrap_or_else(|| Err(error!(Disconnected, "the server is ending")))
    }

    fn withdraw(&mut self, key: String) {
        _ = self.ask(ToPool::Withdraw(key));
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.activity.fetch_add(1, Relaxed);
        let result = work(self);
        self.activity.fetch_add(1, Relaxed);
        result
    }

    /// How long another client's lock may yet keep this one waiting.
    fn wait_of(&self, client: &Client) -> Duration {
        let other = self.holder.filter(|it| it.0 != client.objects.client);
        other.map_or(Duration::ZERO, |it| LEASE.saturating_sub(it.1.elapsed()))
    }

    fn dismiss(&mut self, client: Client) {
        self.holder.take_if(|it| it.0 == client.objects.client);
        let unread = Vec::from_iter(self.unread.extract_if(|_, it| it.0 == client.objects.client));
        unread.into_iter().for_each(|(key, _)| self.withdraw(key));
        _ = client.frames.stream.shutdown(Shutdown::Both);
        self.timed(|worker| {
            drop(client);
            managed::collect(worker.permit);
        });
    }

    /// Runs the client's next request, if there is one, and returns whether the client is still there.
    fn serve(&mut self, client: &mut Client, events: PollFlags) -> bool {
        // What a client asked for before it left is not run, since it has been told that that failed.
        if events.intersects(PollFlags::HUP | PollFlags::ERR)
            || events.contains(PollFlags::OUT) && client.frames.flush().is_err()
            || events.contains(PollFlags::IN) && client.frames.fill().is_err()
        {
            return false;
        }
        if let Some(len) = client.frames.next_len().filter(|&it| it > client.limits.message) {
            client.frames.queue(
                0,
                &encoded(&Fault::from(too_large("a request", len, client.limits.message))),
            );
            _ = client.frames.flush();
            return false;
        }
        if client.frames.backlog() > 0 || !self.wait_of(client).is_zero() {
            return true;
        }
        let Some((number, message)) = client.frames.take() else { return true };
        if number != 0 && number <= client.last_number {
            return false;
        }
        let request = encoding::decode::<Request>(message);
        client.last_number = client.last_number.max(number);
        self.holder.take_if(|it| it.0 != client.objects.client);
        self.timed(|worker| {
            let outcome =
                request.map_err(Fault::from).and_then(|it| worker.run(client, number, it));
            if let Some(outcome) = outcome.transpose().filter(|_| number != 0) {
                client.reply(number, outcome);
            }
        });
        self.holder.iter_mut().for_each(|it| it.1 = Instant::now());
        true
    }

    fn published(&self, name: &str) -> Result<&Entry> {
        self.published.get(name).ok_or_else(|| error!(NotFound, "nothing is published as `{name}`"))
    }

    /// It gives no answer if that has to wait.
    fn run(
        &mut self,
        client: &mut Client,
        number: u64,
        request: Request,
    ) -> Result<Option<Answer>, Fault> {
        let objects = &mut client.objects;
        request.released.iter().for_each(|&id| objects.release(id));
        self.may_have_garbage |= !request.released.is_empty();
        if request.collects && objects.last_id > 0 {
            managed::collect(self.permit);
        }
        if number == 0 {
            return Ok(None);
        }
        objects.release_after(request.last_id);
        let has_lost_lock = client.locks > 0 && self.holder.is_none();
        if let Command::Lock(is_held) = request.command {
            client.locks = if is_held { client.locks + 1 } else { client.locks.saturating_sub(1) };
            self.holder =
                (client.locks > 0 && !has_lost_lock).then(|| (objects.client, Instant::now()));
        }
        if has_lost_lock {
            return Err(error!(
                LockLost,
                "this client was silent for {LEASE:?}, and another has broken its lock"
            )
            .into());
        }
        let value = match request.command {
            Command::Nothing | Command::Lock(_) => Value::Null,
            Command::Apply { target, operation } => {
                return objects.apply(target, operation).map(Some);
            }
            Command::Describe { name, is_type } => description::describe(&name, is_type)?,
            Command::Identity(id) => {
                let address = objects.get(id)?.handle.arg()?.most_derived().address();
                Value::Integer((self.hasher.hash_one(address) >> 4).into())
            }
            Command::Publish { object, name } => {
                let entry = objects.get(object)?.clone();
                self.ask(ToPool::Claim(key_of(&name)?))
                    .map_err(|it| it.context(format_args!("`{name}`")))?;
                self.published.insert(name, entry);
                Value::Null
            }
            Command::Unpublish(name) => {
                self.published(&name)?;
                self.published.remove(&name);
                self.withdraw(key_of(&name)?);
                Value::Null
            }
            Command::Lookup(name) => Value::Object(objects.add(self.published(&name)?.clone())?),
            Command::Observe(id) => {
                let (key, feed) = (
                    format!("o{}", random_name()?),
                    objects.get(id)?.whole.observe(objects.client),
                );
                self.ask(ToPool::Claim(key.clone()))?;
                self.unread.insert(key.clone(), (objects.client, feed));
                Value::Text(key.into())
            }
            Command::Updates(key) => {
                if let Some((_, feed)) = self.unread.remove(&key) {
                    client.feed = Some(feed);
                    self.withdraw(key);
                }
                client.feed.as_ref().ok_or_else(|| error!(NotFound, "the observer has ended"))?;
                client.waiting = Some(number);
                return Ok(None);
            }
            Command::Bind(name) => {
                let entry = self.published(&name)?.clone();
                self.console(client).bind(&name, entry.handle.clone(), entry.is_protected);
                client.bound = Some(entry);
                Value::Null
            }
            Command::Console(request) => {
                let ConsoleReply { bytes, statement } = self.console(client).answer(&request);
                if let Some((entry, name)) = client.bound.as_ref().zip(statement) {
                    let (kind, (number, target, args, is_local, error)) =
                        ("statement".into(), Default::default());
                    let change = Change { number, kind, name, target, args, is_local, error };
                    entry.whole.report(client.objects.client, || change);
                }
                Value::Bytes(bytes)
            }
        };
        Ok(Some(value.into()))
    }

    fn console<'c>(&self, client: &'c mut Client) -> &'c mut Box<dyn Console> {
        let new = || (self.new_console)(client.objects.permissions, client.limits.objects);
        client.console.get_or_insert_with(new)
    }
}
