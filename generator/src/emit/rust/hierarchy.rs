//! How a class reaches its bases in Rust: one by `Deref`, and the others by methods of its own.

use super::types::{Kind, Types};
use metart_model::{Access, TypeId};

/// A base, direct or not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ancestor {
    pub id: TypeId,
    /// From the last virtual base on the way to it, or else from the class.
    offset: usize,
    virtual_base: Option<TypeId>,
    pub is_public: bool,
}

impl Ancestor {
    pub fn fixed_offset(&self) -> Option<usize> {
        self.virtual_base.is_none().then_some(self.offset)
    }
}

impl Types<'_> {
    /// The bases that it has only one of, nearest first.
    pub fn ancestors(&self, id: TypeId) -> Vec<Ancestor> {
        let mut all = vec![Ancestor { id, offset: 0, virtual_base: None, is_public: true }];
        let mut next = 0;
        while let Some(&outer) = all.get(next) {
            next += 1;
            for base in self.library.class(outer.id).iter().flat_map(|it| &it.bases) {
                let (offset, virtual_base) = match base.is_virtual {
                    true => (0, Some(base.ty)),
                    false => (outer.offset + base.offset, outer.virtual_base),
                };
                let is_public = outer.is_public && base.access == Access::Public;
                let found = Ancestor { id: base.ty, offset, virtual_base, is_public };
                match all.iter_mut().find(|it| Ancestor { is_public, ..**it } == found) {
                    Some(known) => known.is_public |= is_public,
                    None => all.push(found),
                }
            }
        }
        let is_alone = |it: &&Ancestor| all.iter().filter(|other| other.id == it.id).count() == 1;
        all[1..].iter().filter(is_alone).filter(|it| self.kind(it.id).is_class()).copied().collect()
    }

    /// The end of its last field. A derived class may keep its own fields in the padding after that.
    fn data_size(&self, id: TypeId) -> usize {
        let Some(class) = self.library.class(id) else { return self.library[id].size };
        let bases = class.bases.iter().map(|it| (it.offset, self.data_size(it.ty)));
        let fields = class
            .fields
            .iter()
            .map(|it| (it.offset, it.bits.map_or(self.library[it.ty.ty].size, |_| 1)));
        bases.chain(fields).filter(|it| it.1 > 0).map(|(at, size)| at + size).max().unwrap_or(0)
    }

    /// Whether a `&mut` to it as a base is sound. Rust writes a struct whole, with its padding.
    pub fn is_writable_base(&self, base: TypeId) -> bool {
        self.kind(base) == Kind::Opaque || self.data_size(base) == self.library[base].size
    }

    /// The base that it dereferences to: the first public one that has any data, or else any method.
    pub fn deref_base(&self, id: TypeId) -> Option<Ancestor> {
        let class = self.library.class(id)?;
        let mut direct = self.ancestors(id);
        // `Deref` cannot say that the lifetime of an opaque class's base is that of the borrow.
        direct.retain(|it| {
            it.is_public
                && class.bases.iter().any(|base| base.ty == it.id)
                && (self.has_lifetime(id) || !self.has_lifetime(it.id))
        });
        let is_empty = |it: &Ancestor| {
            self.data_size(it.id) == 0
                && self.library.class(it.id).is_some_and(|it| !it.is_dynamic())
        };
        direct.into_iter().min_by_key(is_empty)
    }

    /// The public bases that `DerefMut` does not lead to. The class repeats their members.
    pub fn repeated_bases(&self, id: TypeId) -> Vec<Ancestor> {
        let through = self.deref_base(id).map(|it| it.id).filter(|&it| self.is_writable_base(it));
        let reached: Vec<_> = through.iter().flat_map(|&it| self.ancestors(it)).collect();
        let mut all = self.ancestors(id);
        all.retain(|base| {
            base.is_public
                && Some(base.id) != through
                && !reached.iter().any(|it| it.id == base.id && it.is_public)
        });
        all
    }

    /// The address of the `base` of `self`, which is a `class`.
    pub fn base_address(&self, class: TypeId, base: TypeId, is_mutable: bool) -> Option<String> {
        let this = if is_mutable { "rt::address_mut(self)" } else { "rt::address(self)" };
        if class == base {
            return Some(this.to_owned());
        }
        Some(match self.ancestors(class).iter().find(|it| it.id == base)?.fixed_offset() {
            Some(0) => this.to_owned(),
            Some(offset) => format!("{this}.add({offset})"),
            None => format!(
                "rt::virtual_base::<Self, {}>({this}.cast()).cast::<u8>()",
                self.spell(base, "'_")
            ),
        })
    }
}
