//! Decides which requests take effect: locks, fencing, and records that were stored twice.
//!
//! Invariant: each decision follows from the log alone, with no clock, so all replicas make the same.

use super::format::{Action, LastRequest, Ledger, Lock, Request};

/// So many writers are remembered, to recognise a request that is stored again.
const MAX_WRITERS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Applied,
    /// A copy of a request that has had its verdict.
    Duplicate,
    /// Another writer has the lock.
    Locked,
    /// Its writer's lock has been broken.
    LockLost,
    /// What it was based on has changed.
    Outdated,
}

impl Ledger {
    /// Takes the request at `position`. Records up to `floor` are those that a snapshot has replaced.
    pub fn admit(&mut self, position: u64, writer: u64, request: &Request, floor: u64) -> Verdict {
        let verdict = self.judge(writer, request, floor);
        if verdict == Verdict::Duplicate {
            return verdict;
        }
        let was_applied = verdict == Verdict::Applied;
        self.writers.insert(writer, LastRequest { number: request.number, position, was_applied });
        if self.writers.len() > MAX_WRITERS
            && let Some((&oldest, last)) = self.writers.iter().min_by_key(|it| it.1.position)
        {
            self.forgotten = last.position;
            self.writers.remove(&oldest);
        }
        if was_applied {
            self.lock = match request.action {
                Action::Apply(_) => self.lock.map(|it| Lock { last_use: position, ..it }),
                Action::Lock { lease_ms } => Some(Lock { position, lease_ms, last_use: position }),
                Action::Unlock => None,
            };
            if matches!(&request.action, Action::Apply(batch) if !batch.updates.is_empty()) {
                self.last_change = position;
            }
        }
        verdict
    }

    /// The verdict that it would have now.
    pub fn judge(&self, writer: u64, request: &Request, floor: u64) -> Verdict {
        let is_conditional =
            matches!(&request.action, Action::Apply(batch) if batch.is_conditional);
        match (self.writers.get(&writer), request.lock, self.lock.map(|it| it.position)) {
            (Some(last), ..) if request.number <= last.number => Verdict::Duplicate,
            (None, ..) if request.after < self.forgotten => Verdict::Outdated,
            (_, None, Some(_)) => Verdict::Locked,
            (_, Some(claimed), current) if current != Some(claimed) => Verdict::LockLost,
            _ if is_conditional && self.last_change > request.after => Verdict::Outdated,
            _ if request.needs.is_some_and(|it| it <= floor) => Verdict::Outdated,
            _ => Verdict::Applied,
        }
    }

    pub fn break_lock(&mut self, lock: u64, idle_since: u64) {
        self.lock.take_if(|it| (it.position, it.last_use) == (lock, idle_since));
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;
    use crate::replica::format::{Batch, Operation, Update};

    fn update(number: u64, lock: Option<u64>) -> Request {
        let operation = Operation::Clear;
        let updates =
            vec![Update { operation, objects: vec![], arguments: vec![], keywords: vec![] }];
        let action = Action::Apply(Batch { updates: updates.into(), ..Batch::default() });
        Request { number, after: 0, lock, needs: None, action }
    }

    fn lock(number: u64) -> Request {
        Request { action: Action::Lock { lease_ms: 1 }, ..update(number, None) }
    }

    #[test]
    fn a_request_that_is_stored_twice_has_one_verdict() {
        let mut ledger = Ledger::default();
        assert_eq!(ledger.admit(1, 7, &update(1, None), 0), Applied);
        assert_eq!(ledger.admit(2, 7, &update(1, None), 0), Duplicate);
        assert_eq!(ledger.admit(3, 8, &lock(1), 0), Applied);
        assert_eq!(ledger.admit(4, 7, &update(2, None), 0), Locked);
        ledger.break_lock(3, 3);
        assert_eq!(ledger.admit(6, 7, &update(2, None), 0), Duplicate);
    }

    #[test]
    fn only_an_idle_lock_is_broken_and_its_holder_is_fenced() {
        let mut ledger = Ledger::default();
        assert_eq!(ledger.admit(1, 7, &lock(1), 0), Applied);
        assert_eq!(ledger.admit(2, 7, &update(2, Some(1)), 0), Applied);
        ledger.break_lock(1, 1);
        assert_eq!(ledger.admit(4, 8, &lock(1), 0), Locked);
        ledger.break_lock(1, 2);
        assert_eq!(ledger.admit(6, 7, &update(3, Some(1)), 0), LockLost);
        assert_eq!(ledger.admit(7, 8, &lock(2), 0), Applied);
        assert_eq!(ledger.admit(8, 7, &update(4, Some(1)), 0), LockLost);
    }

    #[test]
    fn a_forgotten_writer_cannot_repeat_an_old_request() {
        let mut ledger = Ledger::default();
        for writer in 1..=MAX_WRITERS as u64 + 1 {
            assert_eq!(ledger.admit(writer, writer, &update(1, None), 0), Applied);
        }
        assert_eq!(ledger.admit(20_000, 1, &update(1, None), 0), Outdated);
        assert_eq!(
            ledger.admit(20_001, 1, &Request { after: 20_000, ..update(2, None) }, 0),
            Applied
        );
    }
}
