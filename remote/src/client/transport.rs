//! How a client's frames reach a worker: on a Unix socket, or through a broker.

use crate::error::error;
use metart::{Error, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Fails if the user wants a wait to end, as after Ctrl-C.
pub type Interrupt = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// How long one request may be waited for.
pub struct Deadline<'a> {
    start: Instant,
    timeout: Option<Duration>,
    interrupt: Option<&'a Interrupt>,
}

impl<'a> Deadline<'a> {
    pub fn new(timeout: Option<Duration>, interrupt: Option<&'a Interrupt>) -> Self {
        Deadline { start: Instant::now(), timeout, interrupt }
    }

    /// How long to wait before asking again. It fails once the time is up.
    pub fn next_wait(&self) -> Result<Duration> {
        const TICK: Duration = Duration::from_millis(50);
        let waited = self.start.elapsed();
        if let Some(interrupt) = self.interrupt.filter(|_| waited >= TICK) {
            interrupt()?;
        }
        match self.timeout.map(|it| (it, it.saturating_sub(waited))) {
            Some((timeout, Duration::ZERO)) => Err(error!(
                Timeout,
                "the server has not answered in {} s. What was asked may still run, but only once",
                timeout.as_secs_f64()
            )),
            left => Ok(left.map_or(TICK, |it| it.1.min(TICK))),
        }
    }
}

pub enum Failure {
    /// Only this request has failed.
    Passing(Error),
    /// The worker and its objects are out of reach for good.
    Lasting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Passing(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        let (Failure::Passing(error) | Failure::Lasting(error)) = failure;
        error
    }
}

pub trait Transport: Send {
    /// Sends a request, and waits for its reply.
    fn exchange(
        &mut self,
        number: u64,
        request: &[u8],
        deadline: &Deadline,
    ) -> Result<Vec<u8>, Failure>;

    /// Sends a frame 0 with no wait, and returns whether it is sure to arrive.
    fn notify(&mut self, message: &[u8]) -> bool;

    /// Has the server free the objects.
    fn close(self: Box<Self>);
}
