//! The records that have been read and not yet applied, and what is known of their safety.
//!
//! A replica does not run another's update until some process has survived it, since it may crash
//! the library. Later records and announcements say how far that holds.

use super::format::{Body, MAX_LEN, Record, damaged};
use foldhash::HashMap;
use metart::Result;
use std::collections::{BTreeSet, VecDeque};

/// The parts of one record so far.
struct Assembly {
    id: u64,
    count: u64,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Inbox {
    /// The last position that has been read.
    pub position: u64,
    pub pending: VecDeque<(u64, Record)>,
    /// By their writers.
    assemblies: HashMap<u64, Assembly>,
    /// How far the log itself says that a writer has applied it.
    vouched: u64,
    /// How far anything says so.
    pub safe: u64,
    /// The position and the index of each update that is left out.
    pub crashes: BTreeSet<(u64, u64)>,
    /// The position of the last record that has added to `crashes`.
    pub last_crash_report: u64,
    /// The position of the last part whose beginning was not read.
    last_orphan: u64,
}

impl Inbox {
    /// An inbox for a log whose first record follows `position`.
    pub fn after(position: u64) -> Inbox {
        Inbox { position, vouched: position, safe: position, ..Inbox::default() }
    }

    /// Takes the next record.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<()> {
        match bytes.is_empty() {
            true => self.position += 1,
            false => self.accept(Record::decode(self.position + 1, bytes)?)?,
        }
        Ok(())
    }

    /// Likewise, for one that is decoded.
    pub fn accept(&mut self, record: Record) -> Result<()> {
        self.position += 1;
        self.vouched = self.vouched.max(record.applied);
        self.safe = self.safe.max(self.vouched);
        match record.body {
            Body::Part { id, index, count, bytes } => {
                if let Some(whole) = self.add_part(record.writer, id, index, count, &bytes)? {
                    self.pending.push_back((self.position, Record::decode(self.position, &whole)?));
                }
            }
            // The log's first word on an update counts.
            Body::Crash { position, .. } if position <= self.vouched => {}
            Body::Crash { position, index } => {
                if self.crashes.insert((position, index)) {
                    self.last_crash_report = self.position;
                    self.pending.push_back((self.position, record));
                }
            }
            _ => self.pending.push_back((self.position, record)),
        }
        Ok(())
    }

    /// A writer sends each part after the one before was stored, but any may be stored again later.
    fn add_part(
        &mut self,
        writer: u64,
        id: u64,
        index: u64,
        count: u64,
        bytes: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        if index == 0 && self.assemblies.get(&writer).is_none_or(|it| it.id < id) {
            self.assemblies.insert(writer, Assembly { id, count: 0, bytes: Vec::new() });
        }
        if !self.assemblies.contains_key(&writer) {
            self.last_orphan = self.position;
        }
        let next = self.assemblies.get_mut(&writer).filter(|it| (it.id, it.count) == (id, index));
        let Some(assembly) = next else { return Ok(None) };
        if assembly.bytes.len() + bytes.len() > MAX_LEN {
            return Err(damaged(format!("record {} is too long", self.position)));
        }
        assembly.bytes.extend_from_slice(bytes);
        assembly.count += 1;
        Ok((assembly.count == count).then(|| std::mem::take(&mut assembly.bytes)))
    }

    /// The position of a snapshot that must have been accepted, whatever came before the pending records.
    pub fn surely_accepted(&self, earliest: u64) -> Option<u64> {
        let mut earliest = earliest.max(self.last_orphan);
        for (position, record) in &self.pending {
            match &record.body {
                Body::Snapshot { ledger, .. } if ledger.position >= earliest => {
                    return Some(ledger.position);
                }
                Body::Request(request) if request.needs.is_some() => {
                    earliest = earliest.max(*position)
                }
                _ => {}
            }
        }
        None
    }

    /// An announcement counts once all that its sender had read has been read here too.
    pub fn hear(&mut self, announced: u64) {
        if announced <= self.position {
            self.safe = self.safe.max(announced);
        }
    }
}
