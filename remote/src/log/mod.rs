//! An ordered, stored list of records that several processes append to: SQLite or JetStream.
//!
//! Invariant: positions count from 1 with no gap, and a position never gets other bytes. A log knows
//! nothing of what records mean.

mod jetstream;
mod sqlite;

use crate::Address;
use metart::Result;
use std::time::Duration;

/// A record and its position. An empty record means nothing, and the log may add some of its own.
pub type Entry = (u64, Vec<u8>);

pub trait Log {
    /// The most bytes that a record may have.
    fn max_record_len(&self) -> usize;

    /// Stores a record, and returns its position. After a lost reply it is sent again, so it may
    /// stand at other positions too. After an error it may or may not have been stored.
    fn append(&mut self, record: &[u8]) -> Result<u64>;

    /// A position that no `append` which has returned, in any process, lies beyond.
    fn last(&mut self) -> Result<u64>;

    /// The last position that is known without asking another host.
    fn last_known(&mut self) -> Result<u64>;

    /// Some consecutive records that follow `position`. They begin later if those have been trimmed.
    /// There are none only if `position` is the last known.
    fn read_after(&mut self, position: u64) -> Result<Vec<Entry>>;

    /// Waits for a record or an announcement, at most for about `limit`. It may return early.
    fn wait(&mut self, limit: Duration) -> Result<()>;

    /// Tells the other processes a position. It is not stored safely, and may not reach them.
    fn announce(&mut self, position: u64);

    /// The highest position that has been announced.
    fn announced(&mut self) -> u64;

    /// Whether records and announcements of other processes wake [`crate::events::descriptor`].
    fn set_watched(&mut self, is_watched: bool) -> Result<()>;

    /// Forgets the signals that have made that descriptor readable.
    fn clear_signals(&mut self);

    /// Asks that the records after `position` be kept for this process, or with `None` for nothing.
    fn hold(&mut self, position: Option<u64>);

    /// Whether another process holds a record up to `position`.
    fn is_held(&mut self, position: u64) -> bool;

    /// Deletes the records up to `position`, which must not be the last. After a crash of the store, any
    /// number of the latest of them may be back.
    fn trim(&mut self, position: u64) -> Result<()>;

    /// How long an operation tries before it fails.
    fn set_timeout(&mut self, timeout: Duration);

    /// Lets go of the file or the subscription. Nothing uses the log afterwards.
    fn close(&mut self);
}

/// Opens the log at an address. If there is none, it makes one or else fails.
pub fn open(address: &Address, may_create: bool, timeout: Duration) -> Result<Box<dyn Log>> {
    Ok(match address {
        Address::Path(path) => Box::new(sqlite::SqliteLog::open(path, may_create, timeout)?),
        Address::Nats(address) => {
            Box::new(jetstream::JetStreamLog::open(address, may_create, timeout)?)
        }
    })
}
