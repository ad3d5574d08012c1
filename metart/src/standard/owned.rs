//! Learns what a control block owns, from the block's own class.

use super::raw::pointer;
use super::shared::header_size;
use super::{ControlBlock, SharedPtr};
use crate::error::error;
use crate::itanium::{TypeInfo, demangle_type, dynamic_type};
use crate::memory::WORD;
use crate::module::registry;
use crate::sync::{read, write};
use crate::{Entry, Result, Type};
use std::ptr::null_mut;
use std::sync::RwLock;

/// The vtable pointers of the modules' own classes of block.
static OWN_CLASSES: RwLock<Vec<usize>> = RwLock::new(Vec::new());

/// How far past a block's counts `allocate_shared` may put its object, after its allocator.
const MOST_ALLOCATOR_SIZE: usize = 4 * WORD;

pub(super) fn note_own_class(make_block: &Entry) {
    let mut block = [0usize; 4];
    // SAFETY: the class has at most four words. Its constructor cannot throw, and owns nothing.
    let _ = unsafe { make_block.call(null_mut(), &[], block.as_mut_ptr().cast()) };
    let mut known = write(&OWN_CLASSES);
    if !known.contains(&block[0]) {
        known.push(block[0]);
    }
}

/// What a control block will destroy.
#[derive(Clone, Copy, Debug)]
pub struct Owned {
    /// If it is polymorphic and not in place, the object may be of a derived class.
    pub ty: Type,
    /// Null if the block was given a null pointer.
    pub address: *mut u8,
    /// It lies inside the block, so it is exactly a `ty`.
    pub is_in_place: bool,
    pub is_array: bool,
}

/// How the blocks of one class hold their object. It is slow to find, so keep it by
/// [`ControlBlock::vtable`].
#[derive(Clone, Copy, Debug)]
pub enum BlockContent {
    /// The block was made here, and its [`super::ControlBlockType`] tells.
    Own,
    /// The object lies in the block.
    InPlace { ty: Type, offset: usize },
    /// The counts are followed by a pointer to the object.
    Pointer { ty: Type, is_array: bool },
}

impl BlockContent {
    /// `block` has an owner, and is of the class that this was found for.
    #[inline]
    pub unsafe fn owned(self, block: ControlBlock) -> Owned {
        let (base, header) = (block.address(), header_size(block.library));
        // SAFETY: the block's class says where its members are.
        unsafe {
            let (ty, offset, is_in_place, is_array) = match self {
                BlockContent::InPlace { ty, offset } => (ty, offset, true, false),
                BlockContent::Pointer { ty, is_array } => (ty, header, false, is_array),
                BlockContent::Own => {
                    let own = block.block_type();
                    (own.ty, own.offset, !own.is_adopted, false)
                }
            };
            let address = if is_in_place { base.add(offset) } else { pointer(base, offset) };
            Owned { ty, address, is_in_place, is_array }
        }
    }
}

impl SharedPtr {
    /// For a pointer whose block has an owner. It fails on a deleter that is not the default, and on a
    /// class that no module describes.
    pub unsafe fn ownership(&self, object: *const u8) -> Result<BlockContent> {
        // SAFETY: a live pointer keeps its block alive, and a block is polymorphic.
        let (stored, block, vtable, info) = unsafe {
            let block =
                self.block(object).ok_or_else(|| error!(Null, "the pointer owns nothing"))?;
            (self.pointer(object), block, block.vtable(), TypeInfo::of_object(block.address()))
        };
        if read(&OWN_CLASSES).contains(&vtable) {
            return Ok(BlockContent::Own);
        }
        let no_rtti = "it was made by code compiled with -fno-rtti, so what it owns is unknown";
        let name = info.ok_or_else(|| error!(Unavailable, "{no_rtti}"))?.readable_name();
        let made_with =
            |allocator| error!(Unavailable, "it was made with the allocator `{allocator}`");
        let (template, arguments) = split_template(&name);
        let (pointer, is_array) = match (crate::model::unqualified(template), &arguments[..]) {
            ("_Sp_counted_ptr_inplace" | "__shared_ptr_emplace", [owned, allocator, ..]) => {
                let ty = self.described(owned)?;
                let mut offset = header_size(block.library).next_multiple_of(ty.align());
                // The size of a custom allocator is unknown, but the stored pointer shows where it ends.
                if split_template(allocator).0 != "std::allocator" {
                    let within = |at: *mut u8| at.addr().wrapping_sub(block.address().addr());
                    let is_inside = within(stored) < offset + MOST_ALLOCATOR_SIZE + ty.size();
                    // SAFETY: the block has an owner, so a pointer into it leads to a live object.
                    let whole = is_inside.then(|| unsafe { dynamic_type(self.target.ty, stored) });
                    let whole =
                        whole.filter(|it| it.ty == ty).ok_or_else(|| made_with(allocator))?;
                    offset = within(whole.address);
                }
                return Ok(BlockContent::InPlace { ty, offset });
            }
            ("_Sp_counted_ptr", [owned, ..]) => (owned, false),
            (
                "_Sp_counted_deleter" | "_Sp_counted_base_impl" | "__shared_ptr_pointer",
                [owned, deleter, rest @ ..],
            ) => {
                let is_array = default_deleter_is_array(deleter).ok_or_else(|| {
                    error!(Unavailable, "its deleter is `{deleter}`, which may do anything")
                })?;
                match rest
                    .first()
                    .filter(|it| it.ends_with('>') && !it.starts_with("std::allocator<"))
                {
                    Some(allocator) => return Err(made_with(allocator)),
                    None => (owned, is_array),
                }
            }
            _ => Err(error!(Unavailable, "its control block is a `{name}`, which is unknown"))?,
        };
        // Without a `*`, it was given `nullptr` itself.
        let ty = pointer.strip_suffix('*').map_or(Ok(self.target.ty), |it| self.described(it))?;
        Ok(BlockContent::Pointer { ty, is_array })
    }

    /// The type that the demangler spells so.
    fn described(&self, spelling: &str) -> Result<Type> {
        let name = spelling.trim_end_matches(" volatile").trim_end_matches(" const");
        let is_it = |ty: &Type| !ty.mangled().is_empty() && demangle_type(ty.mangled()) == name;
        let mut listed = crate::modules().into_iter().flat_map(|module| module.types()).copied();
        let found = Some(self.target().ty).filter(is_it);
        let found = found.or_else(|| registry::known_type(name).ok().flatten());
        found.or_else(|| listed.find(is_it)).ok_or_else(|| {
            error!(
                Unavailable,
                "it owns a `{name}`, which has no meta object: give metagen the header that \
                 defines it, or add `--instantiate '{name}'`"
            )
        })
    }
}

/// Whether a deleter that is known to call `delete` calls `delete[]`.
fn default_deleter_is_array(deleter: &str) -> Option<bool> {
    let (template, arguments) = split_template(deleter);
    match template {
        "std::default_delete" | "std::tr1::_Sp_deleter" => {}
        _ if template.ends_with("__sp_array_delete") => return Some(true),
        _ if template.ends_with("::__shared_ptr_default_delete") => {}
        _ => return None,
    }
    Some(arguments.first()?.ends_with(']'))
}

/// `a<b>::c<d, e<f, g> >` gives `a<b>::c` and `["d", "e<f, g>"]`.
fn split_template(name: &str) -> (&str, Vec<&str>) {
    let Some(inner) = name.strip_suffix('>') else { return (name, Vec::new()) };
    let (mut arguments, mut depth, mut end) = (Vec::new(), 0, inner.len());
    for (at, character) in inner.char_indices().rev() {
        match character {
            '>' | ')' => depth += 1,
            '<' | '(' if depth > 0 => depth -= 1,
            '<' | ',' if depth == 0 => {
                arguments.insert(0, inner[at + 1..end].trim());
                end = at;
                if character == '<' {
                    break;
                }
            }
            _ => {}
        }
    }
    (&inner[..end], arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_splits_at_its_last_argument_list() {
        assert_eq!(split_template("a<b>::c<d, e<f, g> >"), ("a<b>::c", vec!["d", "e<f, g>"]));
        assert_eq!(
            split_template("p<T*, void (*)(T*, int)>"),
            ("p", vec!["T*", "void (*)(T*, int)"])
        );
        assert_eq!(split_template("Plain"), ("Plain", vec![]));
    }

    #[test]
    fn only_default_deleters_are_known() {
        let known = default_deleter_is_array;
        assert_eq!(known("std::default_delete<T>"), Some(false));
        assert_eq!(known("std::default_delete<T []>"), Some(true));
        assert_eq!(known("std::shared_ptr<B>::__shared_ptr_default_delete<B, D>"), Some(false));
        assert_eq!(known("Closer<std::default_delete<T> >"), None);
    }
}
