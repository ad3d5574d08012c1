//! Numbers and bit-fields in memory.

use crate::Number;
use crate::model::{Bits, Links, Scalar};

impl Number {
    /// # Safety
    /// `at` points to `scalar.size()` readable bytes, aligned or not.
    #[inline]
    pub unsafe fn read(scalar: Scalar, at: *const u8) -> Number {
        // SAFETY: that many bytes can be read, and no scalar has more than 16.
        Number::from_bits(scalar, unsafe { read_bits(at, scalar.size()) })
    }
}

/// # Safety
/// `at` points to `len` readable bytes, at most 16.
#[inline(always)]
pub unsafe fn read_bits(at: *const u8, len: usize) -> u128 {
    let mut bytes = [0; 16];
    // SAFETY: each arm reads `len` bytes. The common sizes spare a call to `memcpy`.
    unsafe {
        match len {
            4 => return at.cast::<u32>().read_unaligned().into(),
            8 => return at.cast::<u64>().read_unaligned().into(),
            1 => return at.read().into(),
            _ => bytes.as_mut_ptr().copy_from_nonoverlapping(at, len),
        }
    }
    u128::from_le_bytes(bytes)
}

/// # Safety
/// `at` points to `len` writable bytes, at most 16.
#[inline(always)]
pub unsafe fn write_bits(at: *mut u8, len: usize, bits: u128) {
    // SAFETY: each arm writes `len` bytes. The common sizes spare a call to `memcpy`.
    unsafe {
        match len {
            1 => at.write(bits as u8),
            4 => at.cast::<u32>().write_unaligned(bits as u32),
            8 => at.cast::<u64>().write_unaligned(bits as u64),
            _ => at.copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), len),
        }
    }
}

/// The position of a bit-field, counted from the byte that holds its lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    shift: u32,
    pub width: u32,
}

impl<L: Links> From<Bits<L>> for BitField {
    fn from(bits: Bits<L>) -> BitField {
        let shift = u32::from(bits.shift);
        BitField { shift, width: u32::from(bits.width).clamp(1, 128 - shift) }
    }
}

impl BitField {
    /// How many bytes it touches.
    #[expect(clippy::len_without_is_empty, reason = "a bit-field has at least one bit")]
    pub fn len(self) -> usize {
        (self.shift + self.width).div_ceil(8) as usize
    }

    /// # Safety
    /// `at` points to [`BitField::len`] readable bytes.
    pub unsafe fn read(self, at: *const u8, is_signed: bool) -> i128 {
        // SAFETY: `len` bytes can be read, and a bit-field touches at most 16.
        let top = unsafe { read_bits(at, self.len()) } << (128 - self.shift - self.width);
        if is_signed {
            top as i128 >> (128 - self.width)
        } else {
            (top >> (128 - self.width)) as i128
        }
    }

    /// Stores the low bits of `value`, and keeps the neighbours.
    ///
    /// # Safety
    /// `at` points to [`BitField::len`] writable bytes.
    pub unsafe fn write(self, at: *mut u8, value: i128) {
        let mask = u128::MAX >> (128 - self.width) << self.shift;
        // SAFETY: `len` bytes can be read and written, and a bit-field touches at most 16.
        unsafe {
            let bits = read_bits(at, self.len()) & !mask | (value as u128) << self.shift & mask;
            write_bits(at, self.len(), bits);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bit_field_keeps_its_neighbours() {
        let field = BitField { shift: 5, width: 7 };
        let mut bytes = [0xff; 2];
        // SAFETY: the field touches two bytes.
        let read = unsafe {
            field.write(bytes.as_mut_ptr(), -64);
            (field.read(bytes.as_ptr(), true), field.read(bytes.as_ptr(), false))
        };
        assert_eq!((read, bytes), ((-64, 64), [0x1f, 0xf8]));
    }
}
