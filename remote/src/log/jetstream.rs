//! The log as a JetStream stream, for processes on any host.
//!
//! It makes no consumer, so the servers keep nothing for a reader. The stream republishes each record
//! that it has stored, and a reader fetches by position whatever it has missed.

use super::{Entry, Log};
use crate::error::error;
use crate::{NatsAddress, events, nats, wait};
use async_nats::{Client, Message, RequestErrorKind};
use base64::Engine;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::join_all;
use metart::{Error, Result};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;

const WANTED_COPIES: usize = 3;
/// Of the records that have arrived and are not read yet. Later ones are fetched when they are needed.
const MAX_BUFFERED: usize = 64 << 20;
const MAX_RECORD_LEN: usize = 512 << 10;
/// So many records, or about so many bytes, are fetched at once.
const FETCH_LIMITS: (usize, usize) = (256, 4 << 20);
/// A request with no reply is sent again after this time, and then after longer ones.
const FIRST_ATTEMPT: Duration = Duration::from_secs(1);
/// A quiet reader asks this often whether it has missed the last record.
const QUIET_INTERVAL: Duration = Duration::from_secs(2);
/// A leader that has heard from a majority this recently has not been replaced.
const LEADER_LEASE: Duration = Duration::from_millis(1500);
/// How long servers that have just started may take to form a cluster.
const STARTUP: Duration = Duration::from_secs(10);

// JetStream's `err_code`s.
const NO_SUCH_STREAM: u32 = 10059;
const NO_SUCH_MESSAGE: u32 = 10037;
const STREAM_EXISTS: u32 = 10058;
const NOT_CLUSTERED: u32 = 10074;
const TOO_FEW_SERVERS: [u32; 2] = [10005, 10023];
const TEMPORARY: [u32; 3] = [10008, 10009, 10118];

/// The parts of all replies that are of use here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    error: Option<Refusal>,
    seq: u64,
    state: StreamState,
    cluster: Cluster,
    message: StoredMessage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    err_code: u32,
    description: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StreamState {
    first_seq: u64,
    last_seq: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cluster {
    leader: String,
    replicas: Vec<Follower>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Follower {
    current: bool,
    /// Nanoseconds since the leader heard from it.
    active: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredMessage {
    data: String,
}

/// What the background task has received.
#[derive(Default)]
struct Received {
    records: BTreeMap<u64, Bytes>,
    len: usize,
    /// The records up to here have been read.
    consumed: u64,
    last: u64,
    announced: u64,
    is_watched: bool,
    /// Something has come since the last `wait`.
    has_news: bool,
}

#[derive(Default)]
struct Mailbox {
    received: Mutex<Received>,
    arrival: Condvar,
}

pub struct JetStreamLog {
    address: String,
    client: Client,
    stream: String,
    /// What the subjects `record`, `live.record` and `live.applied` begin with.
    prefix: String,
    mailbox: Arc<Mailbox>,
    listener: Option<JoinHandle<()>>,
    /// The server that has last proved to lead the stream.
    leader: Option<String>,
    /// The size of the longest record of the last fetch.
    fetched_len: usize,
    timeout: Duration,
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn post(&self, change: impl FnOnce(&mut Received)) {
        let mut received = self.lock();
        change(&mut received);
        received.has_news = true;
        received.is_watched.then(events::wake);
        self.arrival.notify_all();
    }
}

impl Received {
    fn add(&mut self, position: u64, record: Bytes) {
        self.last = self.last.max(position);
        if position > self.consumed
            && self.len < MAX_BUFFERED
            && !self.records.contains_key(&position)
        {
            self.len += record.len() + size_of::<(u64, Bytes)>();
            self.records.insert(position, record);
        }
    }

    fn take_after(&mut self, position: u64) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.consumed = position;
        while entries.len() < FETCH_LIMITS.0
            && let Some(first) =
                self.records.first_entry().filter(|it| *it.key() <= self.consumed + 1)
        {
            let (at, record) = first.remove_entry();
            self.len -= record.len() + size_of::<(u64, Bytes)>();
            if at > self.consumed {
                self.consumed = at;
                entries.push((at, record.into()));
            }
        }
        entries
    }
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// `Err` says why there is no reply, or that the request may succeed if it is sent again.
async fn ask(
    client: &Client,
    subject: &str,
    body: Bytes,
    limit: Duration,
) -> Result<Reply, String> {
    let request = async_nats::Request::new().payload(body).timeout(None);
    let reply =
        match tokio::time::timeout(limit, client.send_request(subject.to_owned(), request)).await {
            Ok(Ok(message)) => message,
            Ok(Err(cause)) if cause.kind() == RequestErrorKind::NoResponders => {
                return Err(NO_RESPONDERS.into());
            }
            Ok(Err(cause)) => return Err(cause.to_string()),
            Err(_) => return Err("no reply came".into()),
        };
    match serde_json::from_slice::<Reply>(&reply.payload).map_err(|it| it.to_string())? {
        Reply { error: Some(refusal), .. } if TEMPORARY.contains(&refusal.err_code) => {
            Err(refusal.description)
        }
        reply => Ok(reply),
    }
}

const NO_RESPONDERS: &str = "no server is in charge of it";

async fn listen(
    client: Client,
    mut live: async_nats::Subscriber,
    info: String,
    mailbox: Arc<Mailbox>,
) {
    loop {
        match tokio::time::timeout(QUIET_INTERVAL, live.next()).await {
            Ok(None) => return,
            Ok(Some(Message { headers, payload, .. })) => {
                let position = headers
                    .as_ref()
                    .and_then(|it| number(it.get("Nats-Sequence")?.as_str().as_bytes()));
                mailbox.post(|received| match position {
                    // A copy, since the payload would keep the connection's whole buffer.
                    Some(position) => received.add(position, Bytes::copy_from_slice(&payload)),
                    None => {
                        received.announced = received.announced.max(number(&payload).unwrap_or(0))
                    }
                });
            }
            Err(_) => {
                let reply =
                    ask(&client, &info, Bytes::new(), FIRST_ATTEMPT).await.unwrap_or_default();
                let is_behind = |it: MutexGuard<Received>| {
                    it.consumed.max(if it.is_watched { 0 } else { it.last }) < reply.state.last_seq
                };
                if is_behind(mailbox.lock()) {
                    mailbox
                        .post(|received| received.last = received.last.max(reply.state.last_seq));
                }
            }
        }
    }
}

impl JetStreamLog {
    pub fn open(
        address: &NatsAddress,
        may_create: bool,
        timeout: Duration,
    ) -> Result<JetStreamLog> {
        let mut log = JetStreamLog {
            address: address.to_string(),
            client: wait::blocking(|| nats::connect(address))?,
            stream: format!("metart_{}", address.name),
            prefix: format!("metart.replica.{}", address.name),
            mailbox: Arc::default(),
            listener: None,
            leader: None,
            fetched_len: MAX_RECORD_LEN / 4,
            timeout,
        };
        let subscribe = log.client.subscribe(format!("{}.live.*", log.prefix));
        let live =
            wait::blocking(|| nats::block_on(subscribe)).map_err(|cause| log.failed(cause))?;
        let listener = listen(log.client.clone(), live, log.api("INFO"), log.mailbox.clone());
        log.listener = Some(nats::spawn(listener));
        if !log.client.server_info().jetstream && log.client.server_info().cluster.is_none() {
            return Err(error!(
                Unavailable,
                "the broker at {address} has no JetStream: start it with `-js`"
            ));
        }
        match log.request(&log.api("INFO"), Bytes::new())?.error {
            None => {}
            Some(refusal) if refusal.err_code != NO_SUCH_STREAM => {
                return Err(log.failed(refusal.description));
            }
            Some(_) if may_create => log.create()?,
            Some(_) => return Err(error!(NotFound, "there is no replica at {address}")),
        }
        Ok(log)
    }

    fn api(&self, operation: &str) -> String {
        format!("$JS.API.STREAM.{operation}.{}", self.stream)
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        error!(Io, "cannot use the log {}: {cause}", self.address)
    }

    /// Sends each request until it has a reply.
    fn request_all(&self, subject: &str, bodies: &[Bytes]) -> Result<Vec<Reply>> {
        let (start, mut limit) = (Instant::now(), FIRST_ATTEMPT);
        loop {
            limit = limit
                .min(self.timeout.saturating_sub(start.elapsed()))
                .max(Duration::from_millis(50));
            let all = async {
                join_all(bodies.iter().map(|it| ask(&self.client, subject, it.clone(), limit)))
                    .await
            };
            let sent = Instant::now();
            match wait::blocking(|| nats::block_on(all)).into_iter().collect() {
                Ok(replies) => return Ok(replies),
                Err(cause) if start.elapsed() >= self.timeout => {
                    return Err(error!(
                        Timeout,
                        "the log {} cannot be reached: {cause}", self.address
                    ));
                }
                Err(_) if sent.elapsed() >= limit => limit += FIRST_ATTEMPT / 2,
                Err(_) => {}
            }
            wait::pause(Duration::from_millis(20))?;
        }
    }

    fn request(&self, subject: &str, body: Bytes) -> Result<Reply> {
        self.request_all(subject, &[body]).map(|mut replies| replies.remove(0))
    }

    fn granted(&self, subject: &str, body: Bytes) -> Result<Reply> {
        let reply = self.request(subject, body)?;
        reply.error.as_ref().map(|it| self.failed(&it.description)).map_or(Ok(reply), Err)
    }

    fn create(&self) -> Result<()> {
        let (start, prefix, mut copies) = (Instant::now(), &self.prefix, WANTED_COPIES);
        loop {
            let config = json!({
                "name": self.stream,
                "description": "The log of a metart replica",
                "subjects": [format!("{prefix}.record")],
                "republish": {"src": format!("{prefix}.record"), "dest": format!("{prefix}.live.record")},
                "storage": "file",
                "num_replicas": copies,
                "discard": "new",
                "deny_delete": true,
            });
            let Some(refusal) = self.request(&self.api("CREATE"), config.to_string().into())?.error
            else {
                return Ok(());
            };
            let servers = self.client.server_info().connect_urls.len();
            match refusal.err_code {
                STREAM_EXISTS => return Ok(()),
                NOT_CLUSTERED if copies > 1 => copies = 1,
                code if TOO_FEW_SERVERS.contains(&code) && start.elapsed() < STARTUP => {
                    wait::pause(Duration::from_millis(100))?
                }
                code if TOO_FEW_SERVERS.contains(&code) && copies > servers.max(1) => copies -= 1,
                // Another process is making it at this moment.
                _ if self.request(&self.api("INFO"), Bytes::new())?.error.is_none() => {
                    return Ok(());
                }
                _ => return Err(self.failed(refusal.description)),
            }
        }
    }

    fn note_last(&self, position: u64) -> u64 {
        let mut received = self.mailbox.lock();
        received.last = received.last.max(position);
        position
    }

    /// As many records from `first` on as the stream still has in a row.
    fn fetch(&mut self, first: u64, last: u64) -> Result<Vec<Entry>> {
        let count = (FETCH_LIMITS.1 / self.fetched_len.max(1)).clamp(1, FETCH_LIMITS.0);
        let requests = Vec::from_iter(
            (first..=last).take(count).map(|it| json!({ "seq": it }).to_string().into()),
        );
        let mut entries = Vec::new();
        for (position, reply) in (first..).zip(self.request_all(&self.api("MSG.GET"), &requests)?) {
            match reply.error {
                Some(refusal) if refusal.err_code == NO_SUCH_MESSAGE => break,
                Some(refusal) => return Err(self.failed(refusal.description)),
                None => {
                    let record = base64::prelude::BASE64_STANDARD.decode(reply.message.data);
                    entries.push((position, record.map_err(|cause| self.failed(cause))?));
                }
            }
        }
        self.fetched_len = entries.iter().map(|it| it.1.len()).max().unwrap_or(self.fetched_len);
        Ok(entries)
    }
}

impl Log for JetStreamLog {
    /// A fetched record grows by a third, as Base64.
    fn max_record_len(&self) -> usize {
        MAX_RECORD_LEN.min(self.client.max_payload() / 2)
    }

    fn append(&mut self, record: &[u8]) -> Result<u64> {
        let reply =
            self.granted(&format!("{}.record", self.prefix), Bytes::copy_from_slice(record))?;
        Ok(self.note_last(reply.seq))
    }

    /// A leader answers from its own state. That may be old if it is new, or has been cut off, and
    /// then an empty record is stored instead, which takes a majority.
    fn last(&mut self) -> Result<u64> {
        let known = self.mailbox.lock().last;
        let Reply { state, cluster, .. } = self.granted(&self.api("INFO"), Bytes::new())?;
        let is_near = |it: &&Follower| it.current && Duration::from_nanos(it.active) < LEADER_LEASE;
        let has_majority =
            2 * cluster.replicas.iter().filter(is_near).count() >= cluster.replicas.len();
        let is_proven = self.leader.as_ref() == Some(&cluster.leader) && has_majority;
        if state.last_seq >= known
            && (cluster.replicas.is_empty() && !cluster.leader.is_empty() || is_proven)
            || self.client.server_info().cluster.is_none()
        {
            return Ok(self.note_last(state.last_seq));
        }
        let position = self.append(&[])?;
        self.leader = Some(cluster.leader);
        Ok(position)
    }

    fn last_known(&mut self) -> Result<u64> {
        let received = self.mailbox.lock();
        Ok(received.last)
    }

    fn read_after(&mut self, position: u64) -> Result<Vec<Entry>> {
        let (start, mut first) = (Instant::now(), position + 1);
        loop {
            let mut received = self.mailbox.lock();
            let entries = received.take_after(position);
            let next_buffered = received.records.range(first + 1..).next().map(|it| *it.0);
            let last = next_buffered.map_or(received.last, |it| it - 1);
            if !entries.is_empty() || received.last <= position {
                return Ok(entries);
            }
            drop(received);
            let entries = self.fetch(first, last.max(first))?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            // It has been trimmed, or else a new leader has yet to catch up.
            match self.granted(&self.api("INFO"), Bytes::new())?.state.first_seq {
                kept if kept > first => first = kept,
                _ if start.elapsed() < self.timeout => wait::pause(Duration::from_millis(20))?,
                _ => {
                    return Err(error!(
                        Damaged,
                        "the log {} has lost record {first}", self.address
                    ));
                }
            }
        }
    }

    fn wait(&mut self, limit: Duration) -> Result<()> {
        let Mailbox { arrival, .. } = &*self.mailbox;
        // An arrival ends the wait, so a short limit would only cost wake-ups.
        let limit = limit.max(Duration::from_millis(2));
        wait::blocking(|| {
            let waited = arrival.wait_timeout_while(self.mailbox.lock(), limit, |it| !it.has_news);
            waited.unwrap_or_else(PoisonError::into_inner).0.has_news = false;
        });
        wait::check_interrupt()
    }

    fn announce(&mut self, position: u64) {
        let publish = self
            .client
            .publish(format!("{}.live.applied", self.prefix), position.to_string().into());
        // It waits only while the connection is cut and its queue is full.
        _ = futures_util::FutureExt::now_or_never(tokio::task::unconstrained(publish));
    }

    fn announced(&mut self) -> u64 {
        self.mailbox.lock().announced
    }

    fn set_watched(&mut self, is_watched: bool) -> Result<()> {
        self.mailbox.lock().is_watched = is_watched;
        Ok(())
    }

    fn clear_signals(&mut self) {}

    /// A reader has what it needs in its own memory.
    fn hold(&mut self, _: Option<u64>) {}

    fn is_held(&mut self, _: u64) -> bool {
        false
    }

    /// Without the filter a server rewrites the file of the remaining records in place, and one that is
    /// killed meanwhile has lost them all.
    fn trim(&mut self, position: u64) -> Result<()> {
        let request = json!({ "seq": position + 1, "filter": format!("{}.record", self.prefix) });
        self.granted(&self.api("PURGE"), request.to_string().into()).map(drop)
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    fn close(&mut self) {
        self.listener.take().inspect(|it| it.abort());
        let flush =
            async { tokio::time::timeout(Duration::from_millis(200), self.client.flush()).await };
        _ = wait::blocking(|| nats::block_on(flush));
        *self.mailbox.lock() = Received::default();
    }
}

impl Drop for JetStreamLog {
    fn drop(&mut self) {
        self.listener.take().inspect(|it| it.abort());
    }
}
