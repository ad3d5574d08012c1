//! These run under glibc. The stream tests run under the other allocators.

use super::*;

const SIZES: [usize; 8] = [8, 24, 32, 40, 100, 200, 1500, 300_000];

struct Random(usize);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % limit
    }
}

fn allocate(size: usize) -> usize {
    // SAFETY: the bytes are the block's own.
    unsafe {
        let block = libc::malloc(size).cast::<u8>();
        block.write_bytes(0x5a, size.min(64));
        std::hint::black_box(block).expose_provenance()
    }
}

fn free(address: usize) {
    // SAFETY: each test frees what it has allocated, once.
    unsafe { libc::free(pointer(address)) }
}

#[test]
fn each_live_block_of_a_fragmented_heap_is_found_and_fits() {
    let (mut random, mut live) = (Random(1), Vec::new());
    for _ in 0..30_000 {
        let size = SIZES[random.below(SIZES.len() - 1) + usize::from(random.below(500) == 0)];
        live.push((allocate(size), size));
        if random.below(5) < 2 {
            free(live.swap_remove(random.below(live.len())).0);
        }
    }
    let mut heap = Heap::new();
    for &(start, size) in &live {
        let block = heap.block_at(start).expect("it is live");
        assert_eq!(heap.fit(block, size, 8), Fit::Exact, "{size} in {block:?}");
        assert_eq!(heap.block_at(start + WORD), None);
    }
    live.into_iter().for_each(|it| free(it.0));
}

#[test]
fn a_freed_block_is_not_live_wherever_it_waits() {
    for size in SIZES {
        let mut heap = Heap::new();
        let blocks: Vec<_> = (0..60).map(|_| allocate(size)).collect();
        let (kept, freed): (Vec<_>, Vec<_>) = (0..60).partition(|at| at % 6 == 0);
        freed.iter().for_each(|&at| free(blocks[at]));
        for &at in &freed {
            assert_eq!(heap.block_at(blocks[at]), None, "block {at} of {size} bytes");
        }
        assert!(kept.iter().all(|&at| heap.block_at(blocks[at]).is_some()));
        kept.iter().for_each(|&at| free(blocks[at]));
    }
}

#[global_allocator]
static MARKED: MarkedAllocator = MarkedAllocator;

#[test]
fn the_runtime_s_own_blocks_are_not_the_program_s() {
    let (mut heap, own) = (Heap::new(), Box::new([1u8; 40]));
    assert_eq!(heap.block_at(own.as_ptr().expose_provenance()), None);
}

#[test]
fn no_slot_of_a_pool_passes_for_a_block() {
    let (pool, mut random) = (allocate(48 * 2000), Random(2));
    for at in (pool..pool + 48 * 2000).step_by(WORD) {
        let value =
            if random.below(2) == 0 { random.below(128) } else { pool + 48 * random.below(2000) };
        // SAFETY: the word lies in the pool.
        unsafe { pointer::<usize>(at).write(value) };
    }
    let mut heap = Heap::new();
    assert_eq!((1..2000).filter(|slot| heap.block_at(pool + 48 * slot).is_some()).count(), 0);
    free(pool);
}

#[test]
fn any_number_may_be_asked_about() {
    let (mut heap, mut random, here) = (Heap::new(), Random(3), [0usize; 4]);
    let wild = [0, 16, 0x4141_4141_4141_4140, usize::MAX - 15, ADDRESS_LIMIT - 16];
    assert!(wild.iter().all(|&it| heap.block_at(it).is_none() && !heap.can_read(it, 8)));
    assert!(heap.can_read(here.as_ptr().addr(), 32) && heap.is_address(here.as_ptr().addr()));
    assert!((0..2000).all(|_| heap.block_at(random.below(1 << 30) << 17).is_none()));
}

#[test]
fn a_text_ends_within_its_block() {
    let (mut heap, start) = (Heap::new(), allocate(24));
    assert_eq!(heap.text_len(c"four".as_ptr().expose_provenance(), 1), Some(4));
    let size = heap.block_at(start).expect("it is live").size;
    // SAFETY: the bytes are the block's own.
    unsafe { pointer::<u8>(start).write_bytes(1, size) };
    assert_eq!(heap.text_len(start, 1), None);
    free(start);
}
