//! Which arguments and results Rust can pass as C++ does, and in how many registers.
//!
//! Invariant: an answer is given only where x86-64 and AArch64 agree. The rest go through a thunk.

use super::types::{Kind, Types};
use metart_model::{Repr, Scalar, TypeId};

/// The largest struct that is passed in registers on both.
const SMALL: usize = 16;
/// On AArch64, a result of up to four floating-point numbers of any size is returned in registers.
const LARGEST_FLOATS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Registers {
    Integers(usize),
    /// Numbers of one type, which fill the value.
    Floats(Scalar, usize),
}

impl Types<'_> {
    pub fn registers(&self, id: TypeId) -> Option<Registers> {
        let def = &self.library[id];
        if self.kind(id) == Kind::Void {
            return Some(Registers::Integers(0));
        }
        let is_passed = !matches!(self.kind(id), Kind::Opaque | Kind::Array(..));
        let mut floats = Vec::new();
        if !is_passed || def.size > SMALL || def.align > 8 || !self.leaves(id, 0, &mut floats) {
            return None;
        }
        floats.dedup();
        match floats[..] {
            [None] => Some(Registers::Integers(def.size.div_ceil(8))),
            [Some(float)] if def.align == float.size() => {
                Some(Registers::Floats(float, def.size / float.size()))
            }
            _ => None,
        }
    }

    /// Adds the type of each floating-point number in a value, and `None` for each other word. Fails
    /// for anything whose passing has a rule of its own.
    fn leaves(&self, id: TypeId, offset: usize, found: &mut Vec<Option<Scalar>>) -> bool {
        let leaf = match self.kind(id) {
            _ if !offset.is_multiple_of(self.library[id].align.max(1)) => return false,
            Kind::Number(it) => Some(it).filter(|it| it.repr() == Repr::Float),
            Kind::Enum | Kind::Pointer(_) | Kind::Reference { .. } => None,
            Kind::Array(element, len) => return len > 0 && self.leaves(element, offset, found),
            _ => {
                let Some(class) = self.library.class(id) else { return false };
                let (before, size) = (found.len(), self.library[id].size);
                let bases = class.bases.iter().map(|it| (it.ty, it.offset));
                // A bit-field need not be aligned.
                let fields =
                    class.fields.iter().map(|it| (it.ty.ty, it.bits.map_or(it.offset, |_| 0)));
                let mut parts = bases.chain(fields);
                let is_regular = parts.clone().all(|(ty, at)| self.leaves(ty, offset + at, found));
                let is_filled = || {
                    let covers = |at, (ty, start): (TypeId, usize)| {
                        (start..start + self.library[ty].size).contains(&at)
                    };
                    (0..size).all(|at| parts.clone().any(|part| covers(at, part)))
                };
                let has_floats = found[before..].iter().any(Option::is_some);
                return is_regular && (!has_floats || is_filled()) && parts.next().is_some();
            }
        };
        found.push(leaf);
        true
    }

    /// Whether a result of this type is constructed at an address that the caller passes.
    pub fn is_returned_in_memory(&self, id: TypeId, is_aarch64: bool) -> bool {
        let def = &self.library[id];
        (self.library.class(id).is_some() || self.standard(id).is_some())
            && def.size > if is_aarch64 { LARGEST_FLOATS } else { SMALL }
            && def.align <= SMALL
    }
}
