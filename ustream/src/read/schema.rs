//! A stream's schema, with the plans that have been compiled against it.
//!
//! A thread keeps the sessions of its recent streams. A stream whose schema frames are the same
//! bytes decodes and matches nothing again.

use super::build::RootCache;
use super::plan::{Change, Plans};
use crate::format::frame;
use crate::format::reader::Frames;
use crate::format::schema::Schema;
use crate::pool::move_to_front;
use metart::Result;

/// What one stream has shown so far.
#[derive(Default)]
pub struct History {
    pub schema_frames: usize,
    /// Changes in sessions that it has left.
    pub earlier_changes: Vec<Change>,
}

impl History {
    /// Makes the first session the one for a graph that brings new types, or a new stream.
    #[inline(never)]
    pub fn follow(
        &mut self,
        schemas: &mut Vec<LoadedSchema>,
        frames: &Frames,
        stream: u64,
    ) -> Result<()> {
        if self.schema_frames > 0 {
            self.earlier_changes.extend(schemas[0].changes(stream));
            self.earlier_changes.sort();
            self.earlier_changes.dedup();
        }
        if frames.is_first {
            self.schema_frames = 0;
            // One whose first frame was damaged is of no use to any stream.
            if schemas.first().is_some_and(|session| session.frames.is_empty()) {
                schemas.remove(0);
            }
            move_to_front(schemas, |session| {
                frames.schema.is_some_and(|it| session.begins_with(it))
            });
        }
        let session = &mut schemas[0];
        if let Some(frame) = frames.schema {
            session.add(self.schema_frames, frame)?;
            self.schema_frames += 1;
        }
        if session.is_stale() {
            session.stamp = metart::layout::stamp();
            session.forget_plans();
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct LoadedSchema {
    /// Each with its checksum, and with how many types there are once it is read.
    frames: Vec<(Box<[u8]>, usize)>,
    pub schema: Schema,
    pub plans: Plans,
    pub root: RootCache,
    stamp: usize,
}

impl LoadedSchema {
    #[inline]
    pub fn begins_with(&self, frame: &[u8]) -> bool {
        self.frames.first().is_some_and(|first| *first.0 == *frame)
    }

    /// How many types a stream has after its first `read` schema frames.
    #[inline]
    pub fn known(&self, read: usize) -> usize {
        read.checked_sub(1).map_or(0, |last| self.frames[last].1)
    }

    /// Takes the frame that follows the first `read`.
    fn add(&mut self, read: usize, frame: &[u8]) -> Result<()> {
        if self.frames.get(read).is_some_and(|known| read == 0 || *known.0 == *frame) {
            return Ok(());
        }
        if read < self.frames.len() {
            self.schema.types.truncate(self.known(read));
            self.frames.truncate(read);
            self.forget_plans();
        }
        self.schema.extend(frame::unsealed(frame)?)?;
        self.frames.push((frame.into(), self.schema.types.len()));
        Ok(())
    }

    fn forget_plans(&mut self) {
        (self.plans, self.root) = Default::default();
    }

    /// Whether a module or a codec has come since the plans were compiled.
    #[inline]
    pub fn is_stale(&self) -> bool {
        self.stamp != metart::layout::stamp()
    }

    /// The differences in the types that this stream's entries have led to.
    pub fn changes(&self, stream: u64) -> Vec<Change> {
        let mut work: Vec<_> =
            self.plans.all().iter().copied().filter(|plan| plan.used_by.get() == stream).collect();
        let (mut is_seen, mut changes) = (vec![false; self.plans.all().len() + 1], Vec::new());
        while let Some(plan) = work.pop() {
            if !std::mem::replace(&mut is_seen[plan.index as usize], true) {
                changes.extend(plan.body().changes.iter().cloned());
                work.extend(plan.children());
            }
        }
        changes
    }
}
