//! A client's connection to one worker.
//!
//! Invariant: one request is under way at a time, and none is ever made a second time.

use super::transport::{Deadline, Failure, Transport};
use crate::encoding;
use crate::error::error;
use crate::protocol::frames::encoded;
use crate::protocol::{Answer, Command, Fault, Reply, Request, Welcome, too_large};
use metart::{Error, Result};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many dropped objects a request carries, which keeps it under any limit.
const MAX_RELEASED: usize = 4096;

static COLLECTIONS: AtomicU64 = AtomicU64::new(0);

/// Has each worker search for the objects that this process has dropped, before its next request.
pub fn collect() {
    COLLECTIONS.fetch_add(1, Relaxed);
}

pub struct Link {
    pub welcome: Welcome,
    state: Mutex<State>,
    is_free: Condvar,
    /// A forked child shares the socket, and must not speak on it.
    process: u32,
}

struct State {
    /// A request takes it, so that dropping a proxy never waits for one.
    transport: Option<Box<dyn Transport>>,
    lost: Option<Error>,
    /// Dropped objects of which the worker may not know.
    released: Vec<u64>,
    last_number: u64,
    last_id: u64,
    collections: u64,
    waiting: usize,
}

impl Link {
    pub fn new(transport: Box<dyn Transport>, welcome: Welcome) -> Link {
        let (transport, released) = (Some(transport), Vec::new());
        let state = State {
            transport,
            lost: None,
            released,
            last_number: 0,
            last_id: 0,
            collections: 0,
            waiting: 0,
        };
        Link { welcome, state: state.into(), is_free: Condvar::new(), process: std::process::id() }
    }

    /// `None` in a forked child.
    fn lock(&self) -> Option<MutexGuard<'_, State>> {
        (self.process == std::process::id())
            .then(|| self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn is_lost(&self) -> bool {
        self.lock().is_none_or(|it| it.lost.is_some())
    }

    /// The outer error is that of the connection, and the inner one that of the command.
    pub fn request(&self, command: Command, deadline: &Deadline) -> Result<Result<Answer, Fault>> {
        let forked = || {
            error!(Disconnected, "this object belongs to the process that this one was forked from")
        };
        let mut state = self.lock().ok_or_else(forked)?;
        let mut transport = loop {
            state.lost.clone().map_or(Ok(()), Err)?;
            if let Some(transport) = state.transport.take() {
                break transport;
            }
            drop(state);
            let wait = deadline.next_wait()?;
            state = self.lock().ok_or_else(forked)?;
            state.waiting += 1;
            let waited = self
                .is_free
                .wait_timeout_while(state, wait, |it| it.transport.is_none() && it.lost.is_none());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.waiting -= 1;
        };
        state.last_number += 1;
        let (number, last_id) = (state.last_number, state.last_id);
        let count = state.released.len().min(MAX_RELEASED.min(self.welcome.max_message / 64));
        let collections = COLLECTIONS.load(Relaxed);
        let collects = std::mem::replace(&mut state.collections, collections) != collections;
        let request = Request {
            released: state.released.drain(..count).collect(),
            last_id,
            collects,
            command,
        };
        drop(state);

        let (message, limit) = (encoded(&request), self.welcome.max_message);
        let reply = match message.len() {
            len if len > limit => Err(too_large("this request", len, limit).into()),
            _ => transport.exchange(number, &message, deadline),
        };
        let reply = reply.and_then(|it| Ok(encoding::decode::<Reply>(&it)?));

        let mut state = self.lock().ok_or_else(forked)?;
        match &reply {
            Ok(reply) => state.last_id = state.last_id.max(reply.last_id),
            Err(Failure::Passing(_)) => state.released.extend(request.released),
            Err(Failure::Lasting(error)) => _ = state.lost.get_or_insert_with(|| error.clone()),
        }
        if state.waiting > 0 {
            self.is_free.notify_all();
        }
        if state.lost.is_some() {
            drop(state);
            transport.close();
        } else {
            state.transport = Some(transport);
        }
        Ok(reply?.outcome)
    }

    /// Tells the worker at once if that needs no wait, and else with the next request.
    pub fn release(&self, id: u64) {
        let Some(mut state) = self.lock().filter(|it| it.lost.is_none()) else { return };
        let notice = encoded(&Request {
            released: vec![id],
            last_id: 0,
            collects: false,
            command: Command::Nothing,
        });
        if !state.transport.as_mut().is_some_and(|it| it.notify(&notice)) {
            state.released.push(id);
        }
    }

    pub fn close(&self) {
        let transport = self.lock().and_then(|mut state| {
            state
                .lost
                .get_or_insert_with(|| error!(Disconnected, "the connection has been closed"));
            state.transport.take()
        });
        transport.into_iter().for_each(|it| it.close());
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
        // In a forked child, the thread behind a broker's connection does not exist.
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        std::mem::forget(state.transport.take());
    }
}
