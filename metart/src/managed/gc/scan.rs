//! Finds what points to what, by taking every word of an object for a possible address.
//!
//! Invariant: it may report a word that is no pointer. It misses no pointer that lies in a region it
//! was given, in a library's variables or stacks, or in a heap block that those lead to.

use super::stacks::with_stacks;
use super::watch::paused;
use crate::heap::{Heap, unreported};
use crate::layout::Pointers;
use crate::model::Repr;
use crate::module::libraries::libraries;
use crate::{Arg, Type, container};
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::OnceLock;

const WORD: usize = size_of::<usize>();
/// A larger block is taken for a buffer, in which a word that leads nowhere is data or a leftover.
const SMALL_BLOCK: usize = 512;
/// How far back the start of a block is sought: from a word of a buffer, and from any other word.
const NEAR: usize = 128;
const FAR: usize = 8192;
/// Up to this many slots of a pool may pass for blocks of their own.
const MOST_FAKES: usize = 4;
/// This many addresses are checked by a system call each, before the list of all mappings is read.
const PROBES: usize = 32;

/// Tests for the front end's own memory, which a scan should not take for the library's.
pub struct FrontEndMemory {
    /// Whether it maps this address for its objects. Padding in the library's objects may hold an old
    /// pointer there. That would pass for a pointer to a pool of the library's, which keeps all that its
    /// holder was given.
    pub maps: fn(&mut Heap, usize) -> bool,
    /// Whether this heap block is one of its objects. A stack leads to those, and they to the whole program.
    pub is_object: fn(&mut Heap, Range<usize>) -> bool,
}

static FRONT_END: OnceLock<FrontEndMemory> = OnceLock::new();

pub fn set_front_end_memory(tests: FrontEndMemory) {
    FRONT_END.get_or_init(|| tests);
}

/// The memory of a tracked object.
#[derive(Default)]
pub struct Region {
    pub range: Range<usize>,
    /// The type of the object, if its words are to be read.
    pub ty: Option<Type>,
    /// The library owns it, so a pointer into it leads to its heap block and not to the region.
    pub is_borrowed: bool,
    /// The control block, if the region has the last `shared_ptr`. Any other pointer to it is weak.
    pub control_block: usize,
}

/// Region `i` is node `i`. The next node stands for the libraries' variables, and the rest for heap
/// blocks. An edge's weight is the offset of its pointer.
#[derive(Default)]
pub struct PointerGraph {
    pub graph: DiGraph<(), u32>,
    /// By node, how many words were read.
    pub words: Vec<usize>,
    /// The nodes that point into memory of unknown bounds, which could not be read.
    pub opaque: Vec<NodeIndex>,
    /// The scan reached its limit.
    pub is_partial: bool,
    /// With [`Start::Variables`], each heap address that was met.
    pub addresses: Option<Vec<usize>>,
}

/// Where a scan begins.
#[derive(PartialEq)]
pub enum Start {
    Everywhere,
    FirstRegion,
    Variables,
}

/// Where a word was found.
#[derive(Clone, Copy)]
struct Origin {
    node: NodeIndex,
    offset: u32,
    is_buffer: bool,
}

/// What the blocks before an address say about it.
#[derive(PartialEq)]
enum Enclosure {
    Block(Range<usize>),
    /// The library has no block there: the memory is free, or the runtime's own, as a callback is.
    Unused,
    Unknown,
}

#[derive(Default)]
struct Scan<'a> {
    heap: Heap,
    regions: &'a [Region],
    /// The regions that are not borrowed, sorted: start, furthest end so far, and index.
    sorted: Vec<(usize, usize, usize)>,
    images: &'a [Range<usize>],
    /// The end and the node of each block, by its start.
    blocks: BTreeMap<usize, (usize, NodeIndex)>,
    unread: Vec<(NodeIndex, Range<usize>)>,
    /// Addresses that begin no block. Most lie in one that has yet to be found.
    interior: Vec<(Origin, usize)>,
    probes: usize,
    mappings: Option<Vec<Range<usize>>>,
    words_left: usize,
    reads_stacks: bool,
    found: PointerGraph,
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

/// With whether it is the runtime's own.
fn any_block_at(heap: &mut Heap, address: usize) -> Option<(Range<usize>, bool)> {
    let may_be_block = address.is_multiple_of(WORD) && heap.may_be_block(address);
    let (block, is_own) = may_be_block.then(|| heap.any_block_at(address))??;
    Some((address..address + block.size, is_own))
}

fn block_at(heap: &mut Heap, address: usize) -> Option<Range<usize>> {
    any_block_at(heap, address).filter(|it| !it.1).map(|it| it.0)
}

/// The block that `address` lies a little way into, as it does after a header or an alignment.
pub fn block_around(address: usize) -> Option<Range<usize>> {
    let Enclosure::Block(block) = search_back(&mut Heap::new(), address, NEAR) else { return None };
    Some(block)
}

fn search_back(heap: &mut Heap, address: usize, distance: usize) -> Enclosure {
    let mut has_neighbour = false;
    for start in (address.saturating_sub(distance) / 16..=address / 16).rev().map(|it| it * 16) {
        match any_block_at(heap, start) {
            Some((block, true)) if address < block.end => return Enclosure::Unused,
            // Among so many words, one may pass for the header of a vast block.
            Some((block, _)) if address - start > NEAR && block.len() > 8 * FAR => {}
            Some((block, false)) if address <= block.end => return Enclosure::Block(block),
            Some(_) if has_neighbour => return Enclosure::Unused,
            Some(_) => has_neighbour = true,
            None => {}
        }
    }
    Enclosure::Unknown
}

/// Reads no more than about `limit` words. Each region with a type is a live object, or borrowed.
pub fn scan(regions: &[Region], start: Start, limit: usize) -> PointerGraph {
    let (read, (libraries, images)) = match start {
        Start::FirstRegion => (1, Default::default()),
        _ => (regions.len(), libraries()),
    };
    let owned = regions.iter().enumerate().filter(|it| !it.1.is_borrowed);
    let mut sorted: Vec<_> = owned.map(|(at, it)| (it.range.start, it.range.end, at)).collect();
    sorted.sort_unstable();
    (1..sorted.len()).for_each(|at| sorted[at].1 = sorted[at].1.max(sorted[at - 1].1));
    let mut scan = Scan { regions, sorted, images: &images, words_left: limit, ..Scan::default() };
    scan.found.addresses = (start == Start::Variables).then(Vec::new);
    let mut run = |stacks: &[Range<usize>]| {
        scan.reads_stacks = !stacks.is_empty();
        let variables = regions.iter().fold(scan.add_node(), |_, _| scan.add_node());
        for region in regions.iter().filter(|it| it.control_block != 0) {
            let node = scan.add_node();
            scan.blocks.insert(region.control_block, (region.control_block + WORD, node));
        }
        (0..read).for_each(|index| scan.read_region(index));
        for range in libraries.iter().flat_map(|it| &it.variables).chain(stacks).cloned() {
            scan.read(variables, range.start, range, true);
        }
        scan.finish();
    };
    match start {
        Start::Everywhere => with_stacks(|stacks| paused(|| unreported(|| run(stacks)))),
        _ => paused(|| unreported(|| run(&[]))),
    }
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

    /// Links to a block. If it is new, its first `used` bytes will be read.
    fn add_block(&mut self, from: Origin, block: Range<usize>, used: usize) {
        if let Some(&(_, node)) = self.blocks.get(&block.start) {
            return self.link(from, node);
        }
        let (node, front_end) = (self.add_node(), FRONT_END.get().filter(|_| self.reads_stacks));
        let used = if front_end.is_some_and(|it| (it.is_object)(&mut self.heap, block.clone())) {
            0
        } else {
            used
        };
        self.blocks.insert(block.start, (block.end, node));
        self.unread.push((node, block.start..block.start + used.min(block.len())));
        self.link(from, node);
    }

    /// A vector's spare capacity is left out, since it holds the elements that were removed.
    fn read_region(&mut self, index: usize) {
        let Region { ref range, ty: Some(ty), is_borrowed, .. } = self.regions[index] else {
            return;
        };
        let (node, mut next) = (NodeIndex::new(index), range.start);
        let origin = |offset: usize| Origin { node, offset: offset as u32, is_buffer: false };
        if is_borrowed {
            self.follow(origin(0), range.start, 0);
            if !self.heap.can_read(range.start, range.len()) {
                return;
            }
        }
        for &(offset, vector) in Pointers::of(ty).vectors.iter().filter(|_| !is_borrowed) {
            let at = range.start + offset;
            // SAFETY: a region that is not borrowed is a live object, which has a vector there.
            let place = unsafe { Arg::place(vector, with_exposed_provenance_mut(at), true) };
            if let Some(slice) = container::contiguous(place).filter(|_| at >= next)
                && let Some(block) = block_at(&mut self.heap, slice.first.addr())
                && !self.blocks.contains_key(&block.start)
            {
                let element = slice.element.ty;
                let is_data = element.size() < WORD
                    || element.scalar().is_some_and(|it| it.repr() == Repr::Float);
                self.read(node, range.start, next..at, false);
                let used = if is_data { 0 } else { slice.len * element.size() };
                self.add_block(origin(offset), block, used);
                next = at + vector.size();
            }
        }
        self.read(node, range.start, next..range.end, false);
    }

    /// Follows each word in `range`, which is part of the `node` that begins at `base`.
    fn read(&mut self, node: NodeIndex, base: usize, range: Range<usize>, is_buffer: bool) {
        let first = range.start.next_multiple_of(WORD);
        let count = (range.end.saturating_sub(first) / WORD).min(self.words_left);
        self.words_left -= count;
        self.found.words[node.index()] += count;
        let words = with_exposed_provenance::<usize>(first);
        // SAFETY: the range lies in a live object, a library's data or a block that the allocator
        // has confirmed, and nothing is freed during a scan.
        let word = |nth: usize| unsafe { words.add(nth).read_volatile() };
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

    /// `next` is the word after the pointer, where a `weak_ptr` has its control block.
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
        self.found.addresses.iter_mut().for_each(|all| all.push(address));
        if let Some(&(_, node)) = self.blocks.get(&address) {
            self.link(from, node);
        } else if let Some(block) = block_at(&mut self.heap, address) {
            self.add_block(from, block, usize::MAX);
        } else {
            self.interior.push((from, address));
        }
    }

    fn may_be_heap(&mut self, address: usize) -> bool {
        let is_in_arena = self.heap.is_in_arena(address, 1);
        if is_in_arena || is_among(self.images, address) {
            return is_in_arena;
        }
        self.probes += 1;
        if self.probes > PROBES {
            self.is_anonymous(address)
        } else {
            self.heap.is_address(address)
        }
    }

    fn is_anonymous(&mut self, address: usize) -> bool {
        is_among(self.mappings.get_or_insert_with(anonymous_mappings), address)
    }

    /// Reads the blocks that were found, and then resolves the interior pointers, cheapest first.
    fn finish(&mut self) {
        let mut distant = Vec::new();
        while self.words_left > 0 {
            if let Some((node, block)) = self.unread.pop() {
                self.read_block(node, block);
            } else if let Some((from, address)) = self.interior.pop() {
                if !self.resolve(from, address, NEAR) && !from.is_buffer {
                    distant.push((from, address));
                }
            } else if let Some((from, address)) = distant.pop() {
                let is_in_heap = self.heap.may_be_block(address);
                let is_harmless = self.resolve(from, address, if is_in_heap { FAR } else { 0 })
                    || (is_in_heap && self.heap.is_freed(address))
                    || !self.is_anonymous(address)
                    || FRONT_END.get().is_some_and(|it| (it.maps)(&mut self.heap, address));
                self.found.opaque.extend((!is_harmless).then_some(from.node));
            } else {
                return;
            }
        }
        self.found.is_partial = true;
    }

    /// Links to the block around an address. Returns `false` if nothing tells what lies there.
    fn resolve(&mut self, from: Origin, address: usize, distance: usize) -> bool {
        match self.blocks.range(..=address).next_back().filter(|it| address <= it.1.0) {
            Some((_, &(_, node))) => self.link(from, node),
            None => match search_back(&mut self.heap, address, distance) {
                // Blocks never overlap, so the header was a leftover.
                Enclosure::Block(block)
                    if self.blocks.range(block.clone()).nth(MOST_FAKES).is_some() =>
                {
                    return false;
                }
                Enclosure::Block(block) => self.add_block(from, block, usize::MAX),
                other => return other == Enclosure::Unused,
            },
        }
        true
    }

    /// Skips the regions that lie in the block, which are nodes of their own.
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
