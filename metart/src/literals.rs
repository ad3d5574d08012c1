//! The pool of texts that must last as a literal does: those that a stream loads, and those that a
//! `const char*` or a view is set to. Each is held once, for as long as the process.

use crate::Segment;
use crate::sync::{read, write};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::sync::{LazyLock, RwLock};

const WIDEST_CHARACTER: usize = size_of::<u32>();

#[derive(Default)]
struct Pool {
    terminated: HashMap<&'static [u8], &'static [u8]>,
    /// By where each begins.
    ends: BTreeMap<usize, usize>,
}

static POOL: LazyLock<RwLock<Pool>> = LazyLock::new(RwLock::default);

/// The lasting copy of `text`, with a NUL after it. It is aligned, and terminated, for characters
/// of any width.
pub fn pooled(text: &[u8]) -> &'static [u8] {
    let mut pool = write(&POOL);
    if let Some(known) = pool.terminated.get(text) {
        return known;
    }
    let memory = vec![0u8; text.len() + 2 * WIDEST_CHARACTER].leak();
    let skip = memory.as_ptr().addr().wrapping_neg() % WIDEST_CHARACTER;
    memory[skip..][..text.len()].copy_from_slice(text);
    let memory = &memory[skip..];
    let start = memory.as_ptr().expose_provenance();
    pool.terminated.insert(&memory[..text.len()], &memory[..=text.len()]);
    pool.ends.insert(start, start + memory.len());
    &memory[..=text.len()]
}

/// The pooled text that holds `address`, as the read-only memory that it stands for.
pub fn segment_of(address: usize) -> Option<Segment> {
    let (&start, &end) = read(&POOL).ends.range(..=address).next_back()?;
    (address < end).then_some(Segment { start, end, is_writable: false })
}

/// Whether `address` is in the program's read-only memory, or in the pool.
pub fn is_literal(address: usize) -> bool {
    segment_of(address).or_else(|| crate::segment_of(address)).is_some_and(|it| !it.is_writable)
}
