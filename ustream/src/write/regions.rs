//! Gives a number to each region of the address space that a graph touches.

pub const REGION_LEN: usize = 1 << 16;

const LEAST_SLOTS: usize = 16;
/// No region has this key.
const VACANT: (usize, u32) = (usize::MAX, 0);

/// An open-addressed table, because it is asked several times for each object of a graph. A heap's
/// regions follow one another, and those never collide under a Fibonacci hash at this load.
pub struct Regions {
    slots: Box<[(usize, u32)]>,
    /// Takes a hash to its slot.
    shift: u32,
    len: usize,
}

impl Default for Regions {
    fn default() -> Regions {
        Regions::with_slots(LEAST_SLOTS)
    }
}

impl Regions {
    fn with_slots(count: usize) -> Regions {
        Regions { slots: vec![VACANT; count].into(), shift: usize::BITS - count.ilog2(), len: 0 }
    }

    #[inline]
    pub fn clear(&mut self) {
        // Clearing takes time by the size, which small graphs must not pay for a large one.
        if self.slots.len() > (32 * self.len).max(4 * LEAST_SLOTS) {
            *self = Regions::default();
        } else if self.len > 0 {
            self.slots.fill(VACANT);
            self.len = 0;
        }
    }

    /// The slot that holds the key, or else the one that would.
    #[inline(always)]
    fn search(&self, key: usize) -> Result<usize, usize> {
        let mut at = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift;
        loop {
            match self.slots[at].0 {
                found if found == key => return Ok(at),
                usize::MAX => return Err(at),
                _ => at = (at + 1) & (self.slots.len() - 1),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, address: usize) -> Option<u32> {
        self.search(address / REGION_LEN).ok().map(|at| self.slots[at].1)
    }

    #[inline(always)]
    pub fn get_or_add(&mut self, address: usize, number: impl FnOnce() -> u32) -> u32 {
        self.get(address).unwrap_or_else(|| {
            let number = number();
            self.set(address, number);
            number
        })
    }

    /// Returns whether the region had a number.
    #[cold]
    pub fn set(&mut self, address: usize, number: u32) -> bool {
        if 3 * self.len >= self.slots.len() {
            let old = std::mem::replace(self, Regions::with_slots(2 * self.slots.len()));
            for &(key, number) in old.slots.iter().filter(|&&slot| slot != VACANT) {
                self.set(key * REGION_LEN, number);
            }
        }
        let found = self.search(address / REGION_LEN);
        let (Ok(at) | Err(at)) = found;
        self.slots[at] = (address / REGION_LEN, number);
        self.len += usize::from(found.is_err());
        found.is_ok()
    }
}
