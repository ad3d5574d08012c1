//! Takes digests of a replica's object, and compares them with those of the writers.

use super::budget::Budget;
use super::digest::LocalDigest;
use super::format::{Batch, Body, Digest};
use super::state::{State, method_name};
use foldhash::HashSet;
use metart::{Error, ErrorKind, Result};
use std::collections::VecDeque;
use std::time::Instant;

/// So many digests wait for their writers'.
const MAX_DIGESTS: usize = 64;

/// What decides when digests are compared.
#[derive(Default)]
pub struct Checks {
    pub digests: VecDeque<(u64, LocalDigest)>,
    /// The methods that have been followed by a comparison.
    pub methods: HashSet<String>,
    /// This replica has made an update since the last comparison.
    pub is_due: bool,
    pub budget: Budget,
    /// This copy is to be taken as it comes out, whatever the writers had.
    pub is_lenient: bool,
}

impl State {
    pub(super) fn take_digest(&mut self, position: u64, batch: &Batch, is_own: bool) -> Result<()> {
        const FAR_BEHIND: u64 = 256;
        for name in batch.updates.iter().filter_map(|it| method_name(&it.operation)) {
            if !self.checks.methods.contains(name) {
                self.checks.methods.insert(name.clone());
            }
        }
        self.checks.is_due = false;
        // A difference lasts, so a replica that is catching up can leave it to later digests.
        if !is_own
            && self.inbox.position > position + FAR_BEHIND
            && !self.checks.budget.has_credit()
        {
            return Ok(());
        }
        let start = Instant::now();
        // An object that cannot be read has no digest, and is replicated all the same.
        if let Ok(digest) = LocalDigest::of(&self.object()?.root) {
            match is_own {
                // The update stands even if its digest is lost.
                true => _ = self.append(Body::Digest { position, digest: digest.stored() }),
                false => self.checks.digests.push_back((position, digest)),
            }
        }
        if self.checks.digests.len() > MAX_DIGESTS {
            self.checks.digests.pop_front();
        }
        self.checks.budget.charge(start);
        Ok(())
    }

    pub(super) fn compare(&mut self, position: u64, theirs: &Digest) -> Result<()> {
        let found = self.checks.digests.iter().position(|it| it.0 == position);
        let ours = found.and_then(|at| self.checks.digests.remove(at));
        let ours = ours.filter(|_| !self.checks.is_lenient);
        let Some(difference) = ours.and_then(|it| it.1.difference(theirs)) else { return Ok(()) };
        Err(Error::new(
            ErrorKind::Diverged,
            format!(
                "this replica has diverged from the writer of record {position}, and has stopped. {difference}.\n\
                 Pass clocks and random numbers in as arguments. If a field does not matter, as a cache that a \
                 const method fills, give it `compare = false` in class.cfg. If the writer is gone, `recover` opens it."
            ),
        ))
    }
}
