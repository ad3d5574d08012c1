//! Keeps work that no caller has asked for to a share of the time.

use std::time::{Duration, Instant};

/// In seconds. So much may be spent at once after a quiet time.
const MAX_CREDIT: f64 = 0.01;
const SHARE: f64 = 0.04;

pub struct Budget {
    credit: f64,
    as_of: Instant,
    pub last_cost: Duration,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { credit: MAX_CREDIT, as_of: Instant::now(), last_cost: Duration::ZERO }
    }
}

impl Budget {
    pub fn has_credit(&mut self) -> bool {
        let elapsed = std::mem::replace(&mut self.as_of, Instant::now()).elapsed();
        self.credit = MAX_CREDIT.min(self.credit + SHARE * elapsed.as_secs_f64());
        self.credit > 0.0
    }

    pub fn charge(&mut self, start: Instant) {
        self.last_cost = start.elapsed();
        self.credit -= self.last_cost.as_secs_f64();
    }
}
