//! A set of addresses, with one bit for each word of the regions that they lie in.

use super::regions::{REGION_LEN, Regions};
use crate::memory::WORD;

const REGION_WORDS: usize = REGION_LEN / WORD / 64;

#[derive(Default)]
pub struct Bitmap {
    regions: Regions,
    words: Vec<u64>,
}

impl Bitmap {
    pub fn clear(&mut self) {
        self.regions.clear();
        crate::pool::recycle(&mut self.words);
    }

    /// Returns false if it had that address, or another in the same word.
    #[inline(always)]
    pub fn insert(&mut self, address: usize) -> bool {
        let region = self.regions.get_or_add(address, || {
            self.words.extend([0; REGION_WORDS]);
            (self.words.len() / REGION_WORDS - 1) as u32
        });
        let nth = address % REGION_LEN / WORD;
        let (word, bit) =
            (&mut self.words[region as usize * REGION_WORDS + nth / 64], 1 << (nth % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}
