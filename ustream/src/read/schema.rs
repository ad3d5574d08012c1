//! The schemas of a thread's recent streams, with the plans that have been compiled against each.
//!
//! A stream whose schema frames are the same bytes as an earlier one's decodes and matches nothing again.

use super::plan::{Change, Plans};
use crate::format::frame;
use crate::format::reader::Frames;
use crate::format::schema::Schema;
use crate::pool::move_to_front;
use metart::Result;

#[derive(Default)]
struct CachedSchema {
    /// Each frame's bytes, with how many types there are once it is read.
    frames: Vec<(Box<[u8]>, usize)>,
    schema: Schema,
    plans: Plans,
    /// The [`metart::layout::stamp`] that the plans were compiled under.
    stamp: usize,
}

/// What a graph is loaded with.
pub struct StreamTypes<'a> {
    pub schema: &'a Schema,
    /// How many of the schema's types this stream has described so far.
    pub count: usize,
    pub plans: &'a mut Plans,
    /// Identifies the reader, to mark the plans that it has used.
    pub reader: u64,
}

#[derive(Default)]
pub struct SchemaCache {
    /// The first is that of the open stream.
    recent: Vec<CachedSchema>,
    /// Counts the readers that have used this cache. The fields below are the last one's.
    reader: u64,
    frames_read: usize,
    /// The changes in plans that it has used, and that may be gone.
    earlier_changes: Vec<Change>,
}

impl SchemaCache {
    #[inline(always)]
    pub fn begin_reader(&mut self) {
        (self.reader, self.frames_read) = (self.reader + 1, 0);
        self.earlier_changes.clear();
    }

    /// Takes in a graph's schema frame, if it has one.
    #[inline(always)]
    pub fn types_for(&mut self, frames: &Frames) -> Result<StreamTypes<'_>> {
        let stamp = metart::layout::stamp();
        if self.frames_read > 0
            && (frames.is_first || frames.schema.is_some() || self.recent[0].stamp != stamp)
        {
            self.earlier_changes = self.changes();
        }
        if frames.is_first {
            self.frames_read = 0;
            // One whose first frame was damaged is of no use to any stream.
            if self.recent.first().is_some_and(|it| it.frames.is_empty()) {
                self.recent.remove(0);
            }
            move_to_front(&mut self.recent, |it| {
                it.frames.first().is_some_and(|first| Some(&*first.0) == frames.schema)
            });
        }
        let cached = &mut self.recent[0];
        if let Some(frame) = frames.schema {
            // The first frame has just been compared.
            let known = cached.frames.get(self.frames_read);
            if !known.is_some_and(|known| self.frames_read == 0 || *known.0 == *frame) {
                cached.add(self.frames_read, frame)?;
            }
            self.frames_read += 1;
        }
        if std::mem::replace(&mut cached.stamp, stamp) != stamp {
            cached.plans = Plans::default();
        }
        let count = cached.type_count(self.frames_read);
        Ok(StreamTypes {
            schema: &cached.schema,
            count,
            plans: &mut cached.plans,
            reader: self.reader,
        })
    }

    /// The differences in the types that the reader's entries have led to, each once and sorted.
    #[cold]
    pub fn changes(&self) -> Vec<Change> {
        let current = self.recent.first().filter(|_| self.frames_read > 0);
        let mut changes = current.map_or_else(Vec::new, |it| it.plans.changes(self.reader));
        changes.extend(self.earlier_changes.iter().cloned());
        changes.sort();
        changes.dedup();
        changes
    }
}

impl CachedSchema {
    /// How many types the first `frames` describe.
    #[inline]
    fn type_count(&self, frames: usize) -> usize {
        frames.checked_sub(1).map_or(0, |last| self.frames[last].1)
    }

    /// Replaces whatever follows the first `kept` frames.
    #[cold]
    fn add(&mut self, kept: usize, frame: &[u8]) -> Result<()> {
        if kept < self.frames.len() {
            self.schema.types.truncate(self.type_count(kept));
            self.frames.truncate(kept);
            self.plans = Plans::default();
        }
        self.schema.extend(frame::checked_payload(frame)?)?;
        self.frames.push((frame.into(), self.schema.types.len()));
        Ok(())
    }
}
