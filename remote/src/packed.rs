//! The numbers of an [`Array`] in memory that the library can use.

use crate::error::error;
use crate::value::{Array, scalar_named};
use metart::container::{self, Dimensions, RawArray};
use metart::managed::parameters::are_stored_alike;
use metart::managed::{Handle, Kept, Permit};
use metart::model::abi::MAX_RANK;
use metart::model::{Qualified, Scalar};
use metart::{Arg, Result, Type};
use std::cell::Cell;
use std::rc::Rc;

pub struct Packed {
    /// Aligned for any number. The library may write to it.
    memory: Rc<Kept<Vec<Cell<u128>>>>,
    len: usize,
    shape: Dimensions,
    is_const: bool,
    pub scalar: Scalar,
}

impl Packed {
    pub fn new(array: &Array) -> Result<Packed> {
        let (scalar, len) = (scalar_named(&array.element)?, array.bytes.len());
        let size =
            array.shape.iter().try_fold(scalar.size() as u64, |all, &it| all.checked_mul(it));
        // An empty array could otherwise claim any number of rows.
        let is_valid = size == Some(len as u64)
            && (1..=MAX_RANK).contains(&array.shape.len())
            && array.shape.iter().all(|&it| it <= len.max(1 << 16) as u64)
            && scalar != Scalar::Nullptr
            && (scalar != Scalar::Bool || array.bytes.iter().all(|&it| it <= 1));
        if !is_valid {
            return Err(error!(Mismatch, "these bytes are no array of `{}`", array.element));
        }
        let word = |bytes: &[u8]| {
            let mut word = [0; 16];
            word[..bytes.len()].copy_from_slice(bytes);
            Cell::new(u128::from_le_bytes(word))
        };
        // The last word ends a text that has no NUL of its own.
        let words = array.bytes.chunks(16).map(word).chain([Cell::new(0)]);
        let shape = array.shape.iter().map(|&it| it as isize).collect();
        let (memory, is_const) = (Rc::new(Kept(words.collect())), !array.is_writable);
        Ok(Packed { memory, len, shape, is_const, scalar })
    }

    fn first(&self) -> *mut u8 {
        self.memory.0.as_ptr().cast_mut().cast()
    }

    pub fn is_at(&self, address: *mut u8) -> bool {
        self.len == 0 || self.first() == address
    }

    /// Its elements as `ty`, or else as their own type.
    pub fn array(&self, ty: Option<Type>) -> container::Array<'_> {
        let ty = ty.filter(|&it| self.holds(it)).unwrap_or(Type::of_scalar(self.scalar));
        let raw = RawArray::packed(ty.const_if(self.is_const), self.first(), self.shape.clone());
        // SAFETY: `new` has checked that the memory holds a valid number for each element.
        unsafe { container::Array::new(raw) }
    }

    /// Whether its numbers are values of `ty`.
    pub fn holds(&self, ty: Type) -> bool {
        ty.scalar().is_some_and(|it| are_stored_alike(self.scalar, it))
    }

    /// A pointer to its memory, which the handle keeps.
    pub fn lend(&self, permit: Permit, target: Qualified<metart::Live>) -> Handle {
        let pointer = Arg::buffer(target.ty, self.first(), self.len, self.is_const);
        // SAFETY: the bytes are those of the vector that the handle keeps, in cells.
        unsafe { Handle::lent(permit, pointer, self.len, self.memory.clone()) }
    }

    /// Its bytes as they are now.
    pub fn bytes(&self) -> Vec<u8> {
        self.memory.0.iter().flat_map(|it| it.get().to_le_bytes()).take(self.len).collect()
    }
}
