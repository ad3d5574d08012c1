//! What the values of a type allow: copies, moves and destruction.

use super::Live;
use crate::error::error;
use crate::model::{Lifecycle, Part, Special, StandardKind, TypeKind};
use crate::{Error, Result, Type};

impl Type {
    #[inline]
    pub(crate) fn lifecycle(self) -> &'static Lifecycle<Live> {
        &self.def().lifecycle
    }

    /// The innermost element of an array and how many it holds; any other type, once.
    #[inline]
    pub fn flattened(self) -> (Type, usize) {
        let (mut leaf, mut count) = (self, 1);
        while let TypeKind::Array { element, len } = leaf.kind() {
            (leaf, count) = (*element, count * len.unwrap_or(0));
        }
        (leaf, count)
    }

    #[cold]
    pub(crate) fn cannot(self, verb: &str, reason: &str) -> Error {
        error!(Unavailable, "`{self}` cannot be {verb}, because {reason}")
    }

    /// Fails, with the reason, unless values of this type can be destroyed.
    #[inline]
    pub fn check_destructible(self) -> Result<()> {
        match &self.flattened().0.lifecycle().destroy {
            Special::Unavailable(reason) => Err(self.cannot("destroyed", reason)),
            _ => Ok(()),
        }
    }

    /// Fails, with the reason, unless a copy of a value compiles and owns what it points to.
    pub fn check_copyable(self) -> Result<()> {
        match &self.flattened().0.lifecycle().copy_construct {
            Special::Unavailable(reason) => Err(self.cannot("copied", reason)),
            _ => self.check_deep_copy(),
        }
    }

    pub(crate) fn check_deep_copy(self) -> Result<()> {
        match self.flattened().0.class().and_then(|class| class.shallow_copy.as_ref()) {
            None => Ok(()),
            Some(pointer) => Err(error!(
                Unavailable,
                "`{self}` is not copied, because the copy would share `{pointer}`, which a \
                 destructor may free: pass it by reference, or make a deep copy with ustream's `clone`"
            )),
        }
    }

    /// Whether a copy of the bytes is a copy of the value, and nothing needs destroying.
    #[inline]
    pub fn is_trivial(self) -> bool {
        let lifecycle = self.flattened().0.lifecycle();
        lifecycle.copy_construct == Special::Trivial && lifecycle.destroy == Special::Trivial
    }

    /// The size less the padding at the end, which a derived class or a neighbour may be using.
    pub fn data_size(self) -> usize {
        let end = |part: &Part<Live>| {
            Some(part.ty.ty.data_size()).filter(|&it| it > 0).map(|it| part.offset + it)
        };
        let Some(class) = self.class() else {
            return match self.standard().map(|it| &it.kind) {
                Some(StandardKind::Composite { parts, .. }) => {
                    parts.iter().filter_map(end).max().unwrap_or(0)
                }
                Some(StandardKind::Optional { flag, .. }) => flag + 1,
                Some(StandardKind::Variant { index, index_size, value, .. }) if index > value => {
                    index + index_size
                }
                _ => self.size(),
            };
        };
        let bases = class.bases.iter().map(|base| (base.offset, base.ty.data_size()));
        let fields = class.fields.iter().map(|field| {
            let bits = field.bits.map(|bits| crate::number::BitField::from(bits).len());
            (field.offset, bits.unwrap_or_else(|| field.ty.ty.data_size()))
        });
        let ends = bases.chain(fields).filter(|&(_, size)| size > 0);
        ends.map(|(offset, size)| offset + size).max().unwrap_or(0)
    }
}
