//! Carries the frames of clients over NATS to their workers, and back.
//!
//! Invariant: a request that comes twice reaches the worker once, and gets the same reply again.

use super::pool::{Pool, name_is_taken};
use crate::address::NatsAddress;
use crate::error::error;
use crate::permissions::Permissions;
use crate::protocol::frames::{Frames, encoded};
use crate::protocol::packets::{Part, ToClient, ToServer, greeting_subject};
use crate::protocol::{Fault, random_name, read_greeting, too_large};
use crate::{encoding, nats};
use async_nats::connection::State;
use async_nats::{Client, RequestErrorKind, Subject, Subscriber};
use foldhash::HashMap;
use futures_util::StreamExt;
use metart::{Error, Result};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use tokio::io::Interest;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::MissedTickBehavior;

/// A client sends one packet at a time, but for notices and repeats, which may be dropped.
const QUEUED_PACKETS: usize = 256;
const CHECKS_IN_A_LEASE: u32 = 8;

type Packet = (ToServer, Option<Subject>);

struct Relay {
    broker: Client,
    name: String,
    /// Of the subjects of this server's sessions.
    prefix: String,
    pool: Weak<Pool>,
    permissions: Permissions,
    sessions: Mutex<HashMap<String, mpsc::Sender<Packet>>>,
}

/// The subscription for a published object. Once it is dropped, the name can be taken again.
struct Advertisement(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Drop for Advertisement {
    fn drop(&mut self) {
        if let Some((stop, task)) = self.0.take() {
            drop(stop);
            _ = nats::block_on(async { tokio::time::timeout(Duration::from_secs(5), task).await });
        }
    }
}

fn unreachable(cause: impl std::fmt::Display) -> Error {
    error!(Disconnected, "the server cannot use its broker: {cause}")
}

/// Serves clients over NATS in the background. Servers that share a name split the clients.
pub fn listen(pool: &Arc<Pool>, address: &NatsAddress, permissions: Permissions) -> Result<()> {
    let (broker, name) = (nats::connect(address)?, address.name.clone());
    let prefix = format!("metart.{name}.session.{}", random_name()?);
    let (sessions, weak) = (Mutex::default(), Arc::downgrade(pool));
    let relay = Arc::new(Relay { broker, name, prefix, pool: weak, permissions, sessions });
    nats::block_on(async {
        let packets =
            relay.broker.subscribe(format!("{}.*", relay.prefix)).await.map_err(unreachable)?;
        let greetings =
            relay.broker.queue_subscribe(greeting_subject(&relay.name, None), "servers".into());
        nats::spawn(
            relay
                .clone()
                .greet(greetings.await.map_err(unreachable)?, std::future::pending::<()>()),
        );
        nats::spawn(relay.clone().route(packets));
        // An answer shows that the broker has the subscriptions, and lets us use their subjects.
        let echo = relay
            .broker
            .request(format!("{}.ready", relay.prefix), encoded(&ToServer::Close).into());
        echo.await.map(drop).map_err(|cause| {
            error!(
                Denied,
                "the broker does not let this user serve `metart.{}.>`: {cause}", relay.name
            )
        })
    })?;
    pool.advertise
        .get_or_init(|| Box::new(move |key| nats::block_on(relay.clone().advertise(key))));
    Ok(())
}

impl Relay {
    fn sessions(&self) -> MutexGuard<'_, HashMap<String, mpsc::Sender<Packet>>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The client asks again if this is lost.
    async fn send(&self, to: Option<Subject>, packet: &ToClient) {
        if let Some(to) = to {
            _ = self.broker.publish(to, encoded(packet).into()).await;
        }
    }

    /// Takes the greetings for a published object, unless another server does.
    async fn advertise(self: Arc<Self>, key: &str) -> Result<Box<dyn Send>> {
        let subject = greeting_subject(&self.name, Some(key));
        match self.broker.request(subject.clone(), "".into()).await {
            Ok(_) => return Err(name_is_taken()),
            Err(cause) if cause.kind() != RequestErrorKind::NoResponders => {
                return Err(unreachable(cause));
            }
            Err(_) => {}
        }
        let greetings = self.broker.subscribe(subject).await.map_err(unreachable)?;
        let (stop, stopped) = oneshot::channel();
        Ok(Box::new(Advertisement(Some((stop, nats::spawn(self.greet(greetings, stopped)))))))
    }

    async fn greet(self: Arc<Self>, mut greetings: Subscriber, end: impl Future<Output: Send>) {
        let mut end = std::pin::pin!(end);
        let mut messages = greetings.by_ref().take_until(&mut end);
        while let Some(message) = messages.next().await {
            let (relay, to) = (self.clone(), message.reply.clone());
            // Starting a process takes too long for this thread.
            let opened = tokio::task::spawn_blocking(move || relay.open(&message.payload)).await;
            let opened = opened.unwrap_or_else(|cause| Err(error!(Internal, "{cause}")));
            self.send(to, &opened.unwrap_or_else(|it| ToClient::Ended(it.into()))).await;
        }
        _ = greetings.unsubscribe().await;
    }

    fn open(self: Arc<Self>, greeting: &[u8]) -> Result<ToClient> {
        let key = read_greeting(greeting)?;
        let pool =
            self.pool.upgrade().ok_or_else(|| error!(Disconnected, "the server is ending"))?;
        let failed = |cause| error!(Disconnected, "the server cannot take a client: {cause}");
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        let ours = ours.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(ours));
        let worker = Frames::new(ours.map_err(failed)?);
        let (subject, welcome) = (format!("{}.{}", self.prefix, random_name()?), pool.welcome());
        pool.admit(theirs, key, self.permissions)?;
        let (sender, packets) = mpsc::channel(QUEUED_PACKETS);
        self.sessions().insert(subject.clone(), sender);
        let (exchange, max_message) = (Exchange::default(), welcome.max_message);
        let session = Session { relay: self.clone(), worker, max_message, exchange, ended: None };
        let own = subject.clone();
        nats::spawn(async move {
            session.run(packets, welcome.lease).await;
            self.sessions().remove(&own);
        });
        Ok(ToClient::Session(subject, encoded(&pool.welcome())))
    }

    async fn route(self: Arc<Self>, mut packets: Subscriber) {
        while let Some(message) = packets.next().await {
            let Ok(packet) = encoding::decode(&message.payload) else { continue };
            let session = self.sessions().get(message.subject.as_str()).cloned();
            if let Some(session) = session {
                _ = session.try_send((packet, message.reply));
            } else {
                let cause =
                    "the server has freed this client's objects, since it was silent for too long";
                let fault = error!(Disconnected, "{cause} (see --lease)").into();
                self.send(message.reply, &ToClient::Ended(fault)).await;
            }
        }
    }
}

/// A client's latest request.
#[derive(Default)]
struct Exchange {
    number: u64,
    /// Its parts so far, until the worker has it.
    request: Vec<u8>,
    is_forwarded: bool,
    reply: Option<Vec<u8>>,
    reply_to: Option<Subject>,
}

struct Session {
    relay: Arc<Relay>,
    worker: Frames<tokio::net::UnixStream>,
    max_message: usize,
    exchange: Exchange,
    /// Why the worker has gone.
    ended: Option<Fault>,
}

impl Session {
    /// Dropping the worker's socket at the end frees the client's objects.
    async fn run(mut self, mut packets: mpsc::Receiver<Packet>, lease: Duration) {
        let mut checks = tokio::time::interval(lease / CHECKS_IN_A_LEASE);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (broker, mut silent_checks, mut connects) = (self.relay.broker.clone(), 0, 0);
        while silent_checks <= CHECKS_IN_A_LEASE {
            let (is_open, has_backlog) = (self.ended.is_none(), self.worker.backlog() > 0);
            tokio::select! {
                Some((packet, to)) = packets.recv() => {
                    silent_checks = 0;
                    if matches!(packet, ToServer::Close) {
                        return self.relay.send(to, &ToClient::Received).await;
                    }
                    self.take(packet, to).await;
                }
                Ok(()) = self.ready(Interest::READABLE), if is_open => self.read().await,
                Ok(()) = self.ready(Interest::WRITABLE), if is_open && has_backlog => {
                    if self.worker.flush().is_err() {
                        self.read().await;
                    }
                }
                _ = checks.tick() => {
                    // Time in which we could not have heard the client does not count against it.
                    let now = broker.statistics().connects.load(Relaxed);
                    let could_hear = std::mem::replace(&mut connects, now) == now
                        && broker.connection_state() == State::Connected;
                    silent_checks = if could_hear { silent_checks + 1 } else { 0 };
                }
            }
        }
    }

    /// Waits for a change of the worker's socket. The caller then reads or writes all that it can.
    async fn ready(&self, interest: Interest) -> std::io::Result<()> {
        self.worker.stream.ready(interest).await?;
        _ = self
            .worker
            .stream
            .try_io(interest, || Err::<(), _>(std::io::ErrorKind::WouldBlock.into()));
        Ok(())
    }

    fn forward(&mut self, number: u64, message: &[u8]) {
        self.worker.queue(number, message);
        // A worker that has gone is noticed when its socket is read.
        _ = self.worker.flush();
    }

    async fn take(&mut self, packet: ToServer, to: Option<Subject>) {
        let has_room = self.worker.backlog() <= self.max_message;
        let answer = match packet {
            ToServer::Request(_) if self.ended.is_some() => self.ended.clone().map(ToClient::Ended),
            ToServer::Request(part) if part.len > self.max_message => {
                Some(ToClient::Ended(too_large("a request", part.len, self.max_message).into()))
            }
            ToServer::Request(part) if has_room => return self.assemble(part, to).await,
            ToServer::Fetch { number, offset } if number == self.exchange.number => {
                self.part(offset)
            }
            ToServer::Notice(message) if has_room && message.len() <= self.max_message => {
                return self.forward(0, &message);
            }
            _ => None,
        };
        if let Some(answer) = answer {
            self.relay.send(to, &answer).await;
        }
    }

    fn part(&self, offset: usize) -> Option<ToClient> {
        let (reply, max_payload) = (self.exchange.reply.as_ref()?, self.relay.broker.max_payload());
        Some(ToClient::Reply(Part::of(self.exchange.number, reply, offset, max_payload)))
    }

    async fn assemble(&mut self, part: Part, to: Option<Subject>) {
        if part.number < self.exchange.number || part.number == 0 {
            return;
        }
        // The client waits there no longer, and an answer lets its NATS library forget that.
        self.relay.send(self.exchange.reply_to.take(), &ToClient::Received).await;
        if part.number > self.exchange.number {
            self.exchange = Exchange { number: part.number, ..Exchange::default() };
        }
        let (exchange, end) = (&mut self.exchange, part.offset.saturating_add(part.bytes.len()));
        if !exchange.is_forwarded && part.offset == exchange.request.len() && end <= part.len {
            exchange.request.extend(part.bytes);
            if end == part.len {
                exchange.is_forwarded = true;
                let request = std::mem::take(&mut exchange.request);
                self.forward(part.number, &request);
            }
        }
        match self.part(0) {
            _ if end < part.len => self.relay.send(to, &ToClient::Received).await,
            Some(reply) => self.relay.send(to, &reply).await,
            None => self.exchange.reply_to = to,
        }
    }

    /// Takes all that the worker has sent.
    async fn read(&mut self) {
        let frames = &mut self.worker;
        let is_closed = std::iter::repeat_with(|| frames.fill()).find(|it| !matches!(it, Ok(true)));
        while let Some((number, message)) = frames.take() {
            if number == 0 {
                self.ended = encoding::decode(message).ok();
            } else if number == self.exchange.number {
                self.exchange.reply = Some(message.to_vec());
            }
        }
        if is_closed.is_some_and(|it| it.is_err()) {
            self.ended.get_or_insert_with(|| {
                error!(Disconnected, "the server has lost the objects").into()
            });
        }
        if let Some(answer) = self.part(0).or_else(|| self.ended.clone().map(ToClient::Ended)) {
            self.relay.send(self.exchange.reply_to.take(), &answer).await;
        }
    }
}
