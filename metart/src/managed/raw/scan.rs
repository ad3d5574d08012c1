//! Finds what points to what, by taking every word of an object for a possible address.
//!
//! Invariant: it may see a pointer that is none, and it misses none that lies in an object that it
//! was given, in a library's variables, or in a block of the heap that those lead to.

use super::deletes;
use crate::heap::{Block, Heap, unreported};
use crate::managed::profile::Profile;
use crate::module::libraries::libraries;
use crate::{Arg, Type, container};
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeMap;
use std::ops::Range;

const WORD: usize = size_of::<usize>();
/// A larger block is taken for a buffer, whose odd words are data or leftovers.
const SMALL_BLOCK: usize = 512;
/// How far back the start of a block is sought from a word of a buffer, and from any other.
const NEAR: usize = 128;
const FAR: usize = 8192;
/// So many words are tried by a system call each, before the list of all mappings is read.
const PROBES: usize = 32;

/// Memory that a life stands for.
pub struct Region {
    pub range: Range<usize>,
    /// Of the object there, if its words are to be read.
    pub ty: Option<Type>,
    /// It is the library's, so pointers to it lead to its block, and not to the life.
    pub is_borrowed: bool,
    /// The control block of a `shared_ptr` that is its only owner. Others that have it are weak.
    pub control_block: usize,
}

/// Region `i` is node `i`, the libraries' variables follow, and then the blocks. An edge's weight is
/// the offset of its pointer.
#[derive(Default)]
pub struct Pointers {
    pub graph: DiGraph<(), u32>,
    /// By node, how many words it has.
    pub words: Vec<usize>,
    /// The nodes with a pointer into memory whose bounds nothing tells.
    pub unsure: Vec<NodeIndex>,
    /// It reached its limit.
    pub is_partial: bool,
}

/// Where a word was found.
#[derive(Clone, Copy)]
struct Origin {
    node: NodeIndex,
    offset: u32,
    is_buffer: bool,
}

struct Scan<'a> {
    heap: Heap,
    regions: &'a [Region],
    /// Those that are not borrowed, by start, each with the furthest end so far.
    sorted: Vec<(usize, usize, usize)>,
    images: &'a [Range<usize>],
    /// By start.
    blocks: BTreeMap<usize, (usize, NodeIndex)>,
    unread: Vec<(NodeIndex, Range<usize>)>,
    /// Addresses that begin no block. Most lie in one that has yet to be found.
    unplaced: Vec<(Origin, usize)>,
    probes: usize,
    mappings: Option<Vec<Range<usize>>>,
    words_left: usize,
    found: Pointers,
    seen: Option<&'a mut Vec<usize>>,
}

fn is_among(sorted: &[Range<usize>], address: usize) -> bool {
    sorted.get(sorted.partition_point(|it| it.end <= address)).is_some_and(|it| it.start <= address)
}

/// The writable memory that is no file and not the main stack, sorted.
fn anonymous_mappings() -> Vec<Range<usize>> {
    let parse = |line: &str| {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        // Valgrind maps its heap as executable too.
        let [range, "rw-p" | "rwxp", _, _, "0", ref name @ ..] = fields[..] else { return None };
        let (start, end) = range.split_once('-').filter(|_| name != ["[stack]"])?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(parse).collect()
}

fn block_at(heap: &mut Heap, address: usize) -> Option<Block> {
    (address.is_multiple_of(WORD) && heap.may_be_block(address)).then(|| heap.block_at(address))?
}

/// The block that `address` lies a little way into, as it does after a header or an alignment.
pub fn block_around(heap: &mut Heap, address: usize) -> Option<Range<usize>> {
    search_back(heap, address, NEAR).ok()
}

/// Fails with whether blocks that end before the address show it to be free memory.
fn search_back(heap: &mut Heap, address: usize, distance: usize) -> Result<Range<usize>, bool> {
    let mut neighbours = 0;
    for start in (address.saturating_sub(distance) / 16..=address / 16).rev().map(|it| it * 16) {
        match block_at(heap, start) {
            // Among so many words, one may pass for the header of a vast block.
            Some(block) if address - start > NEAR && block.size > 8 * FAR => {}
            Some(block) if address <= start + block.size => return Ok(start..start + block.size),
            Some(_) if neighbours > 0 => return Err(true),
            Some(_) => neighbours += 1,
            None => {}
        }
    }
    Err(false)
}

/// Where a scan begins.
pub enum Start<'a> {
    Everywhere,
    FirstRegion,
    /// The libraries' variables. Each address that is met is added to the list.
    Variables(&'a mut Vec<usize>),
}

/// Reads no more than about `limit` words. Each region with a type is a live object, or borrowed.
pub fn scan(regions: &[Region], start: Start, limit: usize) -> Pointers {
    let (libraries, images) = match start {
        Start::FirstRegion => Default::default(),
        _ => libraries(),
    };
    let mut sorted: Vec<_> = (regions.iter().zip(0..))
        .filter(|it| !it.0.is_borrowed)
        .map(|(region, index)| (region.range.start, region.range.end, index))
        .collect();
    sorted.sort_unstable();
    (1..sorted.len()).for_each(|at| sorted[at].1 = sorted[at].1.max(sorted[at - 1].1));
    let read = if matches!(start, Start::FirstRegion) { 1 } else { regions.len() };
    let seen = if let Start::Variables(seen) = start { Some(seen) } else { None };
    let (heap, blocks, unread, unplaced, probes, mappings, found) = Default::default();
    let mut scan = Scan {
        heap,
        regions,
        sorted,
        images: &images,
        blocks,
        unread,
        unplaced,
        probes,
        mappings,
        words_left: limit,
        found,
        seen,
    };
    let run = || {
        let variables = regions.iter().fold(scan.add_node(), |_, _| scan.add_node());
        for region in regions.iter().filter(|it| it.control_block != 0) {
            let node = scan.add_node();
            scan.blocks.insert(region.control_block, (region.control_block + WORD, node));
        }
        (0..read).for_each(|index| scan.read_region(index));
        for range in libraries.into_iter().flat_map(|it| it.variables) {
            scan.read(variables, range.start, range, true);
        }
        scan.finish();
    };
    deletes::paused(|| unreported(run));
    scan.found
}

impl Scan<'_> {
    fn add_node(&mut self) -> NodeIndex {
        self.found.words.push(0);
        self.found.graph.add_node(())
    }

    fn link(&mut self, from: Origin, to: NodeIndex) {
        if from.node != to {
            self.found.graph.add_edge(from.node, to, from.offset);
        }
    }

    fn add_block(&mut self, from: Origin, block: Range<usize>, used: Range<usize>) {
        let node = self.add_node();
        self.blocks.insert(block.start, (block.end, node));
        self.unread.push((node, used));
        self.link(from, node);
    }

    /// A vector's spare room is left out, since it holds what has been removed.
    fn read_region(&mut self, index: usize) {
        let Region { ref range, ty: Some(ty), is_borrowed, .. } = self.regions[index] else {
            return;
        };
        let origin = |offset| Origin { node: NodeIndex::new(index), offset, is_buffer: false };
        if is_borrowed {
            self.follow(origin(0), range.start, 0);
            let is_readable = self.heap.can_read(range.start, range.len());
            return self.read(
                origin(0).node,
                range.start,
                if is_readable { range.clone() } else { 0..0 },
                false,
            );
        }
        let mut next = range.start;
        for &(offset, vector) in &Profile::of(ty).vectors {
            let at = range.start + offset;
            // SAFETY: the object is live, and its profile says where its vectors are.
            let run = container::contiguous(unsafe {
                Arg::place(vector, std::ptr::with_exposed_provenance_mut(at), true)
            });
            let Some((run, block)) =
                run.and_then(|it| Some((it, block_at(&mut self.heap, it.first.addr())?)))
            else {
                continue;
            };
            let element = run.element.ty;
            let may_be_addresses = element.size() >= WORD
                && element.scalar().is_none_or(|it| it.repr() != crate::model::Repr::Float);
            let used =
                if may_be_addresses { (run.len * element.size()).min(block.size) } else { 0 };
            if at >= next && !self.blocks.contains_key(&block.start) {
                self.read(origin(0).node, range.start, next..at, false);
                self.add_block(
                    origin(offset as u32),
                    block.start..block.start + block.size,
                    block.start..block.start + used,
                );
                next = at + vector.size();
            }
        }
        self.read(origin(0).node, range.start, next..range.end, false);
    }

    fn read(&mut self, node: NodeIndex, base: usize, range: Range<usize>, is_buffer: bool) {
        let first = range.start.next_multiple_of(WORD);
        let count = (range.end.saturating_sub(first) / WORD).min(self.words_left);
        self.words_left -= count;
        self.found.words[node.index()] += count;
        // SAFETY: the caller has found the range readable, and nothing is freed during a scan.
        let word = |nth: usize| unsafe {
            std::ptr::with_exposed_provenance::<usize>(first).add(nth).read_volatile()
        };
        // The top bits of a pointer may hold a tag.
        let mask = if is_buffer { usize::MAX } else { (1 << 48) - 1 };
        for nth in 0..count {
            let address = word(nth) & mask;
            if (4096..1 << 48).contains(&address) {
                let origin = Origin { node, offset: (first - base + nth * WORD) as u32, is_buffer };
                self.follow(origin, address, if nth + 1 < count { word(nth + 1) } else { 0 });
            }
        }
    }

    /// `next` is the word after the pointer.
    fn follow(&mut self, from: Origin, address: usize, next: usize) {
        let mut is_tracked = false;
        for at in (0..self.sorted.partition_point(|it| it.0 <= address)).rev() {
            let (_, furthest, index) = self.sorted[at];
            if furthest <= address {
                break;
            }
            let Region { range, control_block, .. } = &self.regions[index];
            is_tracked |= address < range.end;
            if address < range.end && (*control_block == 0 || *control_block != next) {
                self.link(from, NodeIndex::new(index));
            }
        }
        if is_tracked || !self.may_be_heap(address) {
            return;
        }
        self.seen.iter_mut().for_each(|seen| seen.push(address));
        match self.blocks.get(&address) {
            Some(&(_, node)) => self.link(from, node),
            None => match block_at(&mut self.heap, address).map(|it| address..address + it.size) {
                Some(block) => self.add_block(from, block.clone(), block),
                None => self.unplaced.push((from, address)),
            },
        }
    }

    fn may_be_heap(&mut self, address: usize) -> bool {
        let is_in_arena = self.heap.is_in_arena(address, 1);
        if is_in_arena || is_among(self.images, address) {
            return is_in_arena;
        }
        self.probes += 1;
        if self.probes <= PROBES {
            self.heap.is_address(address)
        } else {
            self.is_anonymous(address)
        }
    }

    fn is_anonymous(&mut self, address: usize) -> bool {
        is_among(self.mappings.get_or_insert_with(anonymous_mappings), address)
    }

    fn finish(&mut self) {
        let mut distant = Vec::new();
        while self.words_left > 0 {
            if let Some((node, block)) = self.unread.pop() {
                self.read_block(node, block);
            } else if let Some((from, address)) = self.unplaced.pop() {
                let is_lost = self.place(from, address, NEAR) == Err(false);
                distant.extend((is_lost && !from.is_buffer).then_some((from, address)));
            } else if let Some((from, address)) = distant.pop() {
                let is_in_heap = self.heap.may_be_block(address);
                let is_lost =
                    self.place(from, address, if is_in_heap { FAR } else { 0 }) == Err(false);
                if is_lost
                    && !(is_in_heap && self.heap.is_freed(address))
                    && self.is_anonymous(address)
                {
                    self.found.unsure.push(from.node);
                }
            } else {
                return;
            }
        }
        self.found.is_partial = true;
    }

    /// Links to the block around an address. It fails as [`search_back`] does.
    fn place(&mut self, from: Origin, address: usize, distance: usize) -> Result<(), bool> {
        match self.blocks.range(..=address).next_back().filter(|it| address <= it.1.0) {
            Some((_, &(_, node))) => self.link(from, node),
            None => {
                let block = search_back(&mut self.heap, address, distance)?;
                self.add_block(from, block.clone(), block);
            }
        }
        Ok(())
    }

    /// The regions in it speak for themselves.
    fn read_block(&mut self, node: NodeIndex, block: Range<usize>) {
        let (mut next, is_buffer) = (block.start, block.len() > SMALL_BLOCK);
        for at in self.sorted.partition_point(|it| it.0 < block.start)..self.sorted.len() {
            let (start, end, _) = self.sorted[at];
            if start >= block.end {
                break;
            }
            self.read(node, block.start, next..start, is_buffer);
            next = next.max(end);
        }
        self.read(node, block.start, next..block.end, is_buffer);
    }
}
