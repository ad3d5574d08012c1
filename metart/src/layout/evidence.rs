//! Decides whether a pointer may be followed, from rules, from C++ itself and from the allocator.
//!
//! Invariant: no identifier's spelling counts. Where the allocator's answer could differ from one
//! run to the next, the type alone decides.

use super::{Allocation, HiddenAddress, Layout, LayoutKind, Pointee};
use crate::heap::{Block, Family, Fit, Heap, WORD};
use crate::model::{Access, Allocator, BufferAllocator, Special, TypeKind};
use crate::{Static, Type};
use std::sync::OnceLock;

/// Two objects of a smaller type may fit in the block that glibc gives for one.
const LEAST_MEASURABLE: usize = 3 * WORD;

/// The evidence that a pointer leads to one object, apart from the allocator's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Proof {
    None,
    /// It is a reference, or the header uses plain `new` or `delete` on it.
    Header,
    /// `single` or `type`.
    Rule,
    /// A smart pointer with the default deleter.
    Owner,
}

/// Why a pointer is not followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// It is not aligned for its type, or leads to no memory.
    Wild,
    Freed,
    /// It leads into the program's own image.
    Static,
    /// It leads to the stack, or into the middle of a block.
    NoBlock,
    /// The allocator cannot be asked.
    UnknownAllocator,
    TooSmall(Block),
    TooLarge(Block),
    /// The block was not made as the copy's would be.
    OtherFamily(Block),
    /// `new[]` would have left the number of elements before them.
    NoCookie,
    /// Its type is too small for the allocator to tell one from several.
    Unmeasurable(Block),
    /// Its class is not polymorphic, and has derived classes.
    MayBeDerived,
    /// Its class ends in an array of one element, which may run on.
    TrailingArray,
    /// Its class's `operator new` cannot be called.
    Placement,
}

/// What a type alone says about the pointers to it.
pub(super) struct PointeeTraits {
    align: usize,
    is_measurable: bool,
    /// Finding out decodes every class, so it waits until a raw pointer needs it.
    may_be_derived: OnceLock<bool>,
    has_trailing_array: bool,
    /// Its objects point to one another, so a pointer to one seldom leads to an array.
    is_linked: bool,
    /// `None` if the class has its own `operator new`.
    family: Option<Family>,
    needs_placement_new: bool,
}

impl PointeeTraits {
    fn of(layout: &'static Layout) -> PointeeTraits {
        let (ty, allocator) = (layout.ty, layout.ty.def().lifecycle.allocator);
        let pointed = &layout.reachable().pointed;
        // `aligned_alloc` may leave twice as much to spare.
        let least = if ty.align() > 2 * WORD { 2 * LEAST_MEASURABLE } else { LEAST_MEASURABLE };
        PointeeTraits {
            align: ty.align().max(1),
            // An array of a class with a destructor begins with a cookie, and not with the block.
            is_measurable: layout.size >= least
                || (layout.is_polymorphic() && has_destructor(ty))
                || is_list_node(layout),
            may_be_derived: OnceLock::new(),
            has_trailing_array: has_trailing_array(layout),
            is_linked: layout.is_polymorphic()
                || ty.subobjects().iter().any(|base| pointed.contains(Layout::of(base.ty))),
            family: match allocator {
                Allocator::Global => Some(Family::New),
                Allocator::Malloc => Some(Family::Malloc),
                Allocator::Own { .. } | Allocator::Placement => None,
            },
            needs_placement_new: allocator == Allocator::Placement,
        }
    }
}

fn has_destructor(ty: Type) -> bool {
    ty.flattened().0.def().lifecycle.destroy != Special::Trivial
}

/// Two words, one of them a link to its own class. An enum or a protected member beside that marks
/// a base, whose hidden derived class the allocator could not tell from it.
fn is_list_node(layout: &Layout) -> bool {
    let LayoutKind::Record(record) = layout.kind() else { return false };
    let fields = || record.members.iter().filter_map(|member| member.field);
    let leads_to = |ty: Type| ty.flattened().0.pointee().map(|it| it.ty);
    layout.size == 2 * WORD
        && fields().any(|field| leads_to(field.ty.ty) == Some(layout.ty))
        && fields().all(|field| {
            let is_function =
                leads_to(field.ty.ty).is_some_and(|it| matches!(it.kind(), TypeKind::Function));
            field.ty.ty.enumeration().is_none() && !is_function && field.access != Access::Protected
        })
}

fn has_trailing_array(layout: &Layout) -> bool {
    let LayoutKind::Record(record) = layout.kind() else { return false };
    let last = record.members.last().filter(|it| it.field.is_some_and(|it| it.rules.ty.is_none()));
    last.is_some_and(|member| match member.layout.ty.kind() {
        TypeKind::Array { len, .. } => record.members.len() > 1 && len.is_none_or(|len| len <= 1),
        _ => has_trailing_array(member.layout),
    })
}

impl Layout {
    #[inline]
    fn traits(&'static self) -> &'static PointeeTraits {
        self.traits.get_or_init(|| PointeeTraits::of(self))
    }

    /// Whether an object of this complete class lies at `start`, and can be copied as one that is
    /// allocated by itself. `is_base` says that the pointer's own type is only a base of it.
    ///
    /// Returns whether the allocator confirms it. If not, it may still be part of something else.
    #[inline(always)]
    pub fn check_object(
        &'static self,
        heap: &mut Heap,
        start: usize,
        proof: Proof,
        is_base: bool,
    ) -> Result<bool, Doubt> {
        // A pointer to a base cannot step through an array.
        let (traits, proof) =
            (self.traits(), if is_base { proof.max(Proof::Header) } else { proof });
        let is_usual = !(traits.has_trailing_array | traits.needs_placement_new)
            && (proof > Proof::None || (traits.is_measurable && !self.may_be_derived()))
            && start & (traits.align - 1) == 0
            && heap.is_plain_block(start, self.size);
        if is_usual { Ok(true) } else { self.check_allocated(heap, start, proof, traits.family) }
    }

    #[inline(never)]
    fn check_allocated(
        &'static self,
        heap: &mut Heap,
        start: usize,
        proof: Proof,
        family: Option<Family>,
    ) -> Result<bool, Doubt> {
        let traits = self.traits();
        if !start.is_multiple_of(traits.align) {
            return Err(Doubt::Wild);
        }
        let block = heap.block_at(start);
        let fit = block.map(|block| heap.fit(block, self.size, traits.align));
        let fits = match fit {
            Some(Fit::Exact) => true,
            Some(Fit::Cleared) => {
                self.size >= LEAST_MEASURABLE
                    || family == Some(Family::Malloc)
                    || proof > Proof::None
            }
            Some(Fit::Loose) => proof >= Proof::Rule,
            _ => false,
        };
        match block {
            Some(block) if fit == Some(Fit::TooSmall) => return Err(Doubt::TooSmall(block)),
            Some(_) if !fits && traits.has_trailing_array => return Err(Doubt::TrailingArray),
            // A class's own allocator may add to its blocks, or cut them up.
            Some(block) if !fits && (family.is_some() || proof == Proof::None) => {
                return Err(Doubt::TooLarge(block));
            }
            Some(_) => {}
            None if heap.is_freed(start) => return Err(Doubt::Freed),
            None if !heap.can_read(start, self.size) => return Err(Doubt::Wild),
            None if is_static(heap, start) => return Err(Doubt::Static),
            None if proof >= Proof::Rule || (proof == Proof::Header && family.is_none()) => {}
            None if is_heap_visible(self.ty, heap) => return Err(Doubt::NoBlock),
            None if proof == Proof::None => return Err(Doubt::UnknownAllocator),
            None => {}
        }
        match block {
            _ if traits.needs_placement_new => Err(Doubt::Placement),
            _ if traits.has_trailing_array => Err(Doubt::TrailingArray),
            _ if proof == Proof::None && self.may_be_derived() => Err(Doubt::MayBeDerived),
            Some(block) if !traits.is_measurable && proof == Proof::None => {
                Err(Doubt::Unmeasurable(block))
            }
            Some(block) if block.family.zip(family).is_some_and(|(a, b)| a != b) => {
                Err(Doubt::OtherFamily(block))
            }
            _ => Ok(fits),
        }
    }

    #[inline(always)]
    pub(super) fn may_be_derived(&'static self) -> bool {
        *self.traits().may_be_derived.get_or_init(|| {
            self.ty.class().is_some_and(|class| !class.is_polymorphic && !class.is_final)
                && !crate::module::registry::derived_classes(self.ty).is_empty()
        })
    }

    pub fn has_trailing_array(&'static self) -> bool {
        self.traits().has_trailing_array
    }

    /// For an object that a smart pointer owns, or that the caller says is a single one. `needs_new` says
    /// that its copy gets its memory from the class's `operator new`.
    #[inline(always)]
    pub fn check_owned(
        &'static self,
        heap: &mut Heap,
        start: usize,
        needs_new: bool,
    ) -> Result<(), Doubt> {
        match self.traits() {
            PointeeTraits { has_trailing_array: true, .. } if heap.block_at(start).is_some() => {
                Err(Doubt::TrailingArray)
            }
            PointeeTraits { needs_placement_new: true, .. } if needs_new => Err(Doubt::Placement),
            _ => Ok(()),
        }
    }

    /// Whether one object at `start` is worth showing. No copy is made, so less proof is needed.
    pub fn may_show(&'static self, heap: &mut Heap, start: usize, proof: Proof) -> bool {
        let traits = self.traits();
        let is_sure = proof > Proof::None || traits.is_linked;
        start.is_multiple_of(traits.align)
            && match heap.block_at(start).map(|block| heap.fit(block, self.size, traits.align)) {
                Some(Fit::TooSmall) => false,
                Some(fit) => is_sure || fit <= Fit::Cleared,
                None => is_sure && heap.can_read(start, self.size) && !heap.is_freed(start),
            }
    }
}

fn is_static(heap: &Heap, start: usize) -> bool {
    !heap.is_in_arena(start, 1) && crate::segment_of(start).is_some()
}

/// Whether the allocator knows the blocks of `operator new`, which a program may have replaced.
#[cold]
fn is_heap_visible(ty: Type, heap: &mut Heap) -> bool {
    static IS_VISIBLE: OnceLock<bool> = OnceLock::new();
    *IS_VISIBLE
        .get_or_init(|| super::live::with_new_block(ty, |start| heap.block_at(start).is_some()))
}

impl Allocation {
    pub fn element(&self) -> &'static Layout {
        let LayoutKind::BufferElements { element } = self.elements.kind() else {
            unreachable!("`elements` is always of this kind")
        };
        element
    }

    /// The bytes before the elements, in which `new[]` keeps their number for `delete[]`.
    pub fn cookie(&self) -> usize {
        let is_array = self.allocator == BufferAllocator::NewArray && self.operators.is_none();
        if is_array { self.element().array_cookie() } else { 0 }
    }

    /// Whether the element's own `operator new` serves.
    pub fn is_own(&self) -> bool {
        match (self.element().ty.def().lifecycle.allocator, self.allocator) {
            (Allocator::Own { array, .. }, BufferAllocator::NewArray) => array.is_some(),
            (Allocator::Own { .. }, BufferAllocator::New) => true,
            _ => false,
        }
    }

    /// `None` if the library has an allocator of its own for it.
    fn family(&self) -> Option<Family> {
        (self.operators.is_none() && !self.is_own()).then_some(match self.allocator {
            BufferAllocator::NewArray => Family::NewArray,
            BufferAllocator::New => Family::New,
            BufferAllocator::Malloc => Family::Malloc,
        })
    }

    /// Whether a block is the one that so many elements would get.
    pub fn fit(&self, heap: &mut Heap, block: Block, capacity: usize) -> Fit {
        let element = self.element();
        let size = capacity.saturating_mul(element.size).saturating_add(self.cookie());
        // `malloc(0)` gives one byte where sizes are exact.
        let is_empty = capacity == 0 && block.size == 1;
        heap.fit(block, size, element.ty.align()).min(if is_empty {
            Fit::Exact
        } else {
            Fit::TooLarge
        })
    }

    /// Whether `start` is a block for so many elements that this allocator could free.
    ///
    /// Returns whether the allocator confirms it. If not, they may still be part of something else.
    pub fn check(&self, heap: &mut Heap, start: usize, capacity: usize) -> Result<bool, Doubt> {
        let (element, cookie, family) = (self.element(), self.cookie(), self.family());
        if let Some(proof) = self.single {
            let proof = proof.min(Proof::Rule);
            return match element.check_allocated(heap, start, proof, family)? {
                false if family.is_some() && heap.is_known() => Err(Doubt::NoBlock),
                is_confirmed => Ok(is_confirmed),
            };
        }
        let first = start.wrapping_sub(cookie);
        let Some(block) = heap.block_at(first) else {
            let is_aligned = start.is_multiple_of(element.ty.align());
            return Err(match () {
                () if cookie > 0 && heap.block_at(start).is_some() => Doubt::NoCookie,
                () if heap.is_freed(first) => Doubt::Freed,
                () if !is_aligned || !heap.can_read(start, capacity * element.size) => Doubt::Wild,
                () if is_static(heap, start) => Doubt::Static,
                () if family.is_none() || !is_heap_visible(element.ty, heap) => return Ok(false),
                () => Doubt::NoBlock,
            });
        };
        match self.fit(heap, block, capacity) {
            Fit::TooSmall => Err(Doubt::TooSmall(block)),
            _ if block.family.zip(family).is_some_and(|(a, b)| a != b) => {
                Err(Doubt::OtherFamily(block))
            }
            Fit::TooLarge if !self.may_be_larger && family.is_some() => Err(Doubt::TooLarge(block)),
            _ => Ok(true),
        }
    }
}

impl Layout {
    /// The size of the cookie that `new[]` puts before an array of these, as section 2.7 of the
    /// Itanium C++ ABI has it.
    pub fn array_cookie(&self) -> usize {
        let allocator = self.ty.flattened().0.def().lifecycle.allocator;
        let is_sized = matches!(allocator, Allocator::Own { is_array_sized: true, .. });
        if is_sized || has_destructor(self.ty) { self.ty.align().max(WORD) } else { 0 }
    }
}

impl Pointee {
    /// The static pointer of a module that leads to `address`. A const one comes first.
    #[inline(always)]
    pub fn static_pointer_to(&self, heap: &mut Heap, address: usize) -> Option<&'static Static> {
        self.statics().iter().copied().find(|it| heap.read_word(it.address) == Some(address))
    }

    /// The static pointers that may lead to an object of its type.
    #[inline(always)]
    pub fn statics(&self) -> &[&'static Static] {
        self.statics.get_or_init(|| crate::static_pointers(self.layout.ty))
    }
}

impl HiddenAddress {
    /// Whether these bytes, which lie at `start`, hold an address.
    #[inline]
    pub fn holds_address(self, heap: &mut Heap, start: usize, bytes: &[u8]) -> bool {
        /// The bits above an address, where a tag may be kept.
        const TAG: usize = 0xffff << 48;
        let words = bytes.as_chunks::<WORD>().0;
        let words = match self {
            HiddenAddress::PossibleText => &words[..text_words(bytes).min(words.len())],
            _ => words,
        };
        words.iter().map(|word| usize::from_ne_bytes(*word)).any(|word| match self {
            HiddenAddress::Declared => heap.is_address(word & !TAG),
            // A program that is not position-independent has its heap among ordinary numbers.
            _ if word & TAG != 0 || word <= u32::MAX as usize => false,
            _ => (start..=start + bytes.len()).contains(&word) || heap.block_at(word).is_some(),
        })
    }
}

/// How many words of a `char` array count. What follows the end of a text may be anything.
fn text_words(bytes: &[u8]) -> usize {
    match bytes.iter().position(|&byte| byte < b' ' && !b"\t\n\r\x1b".contains(&byte)) {
        Some(end) if bytes[end] == 0 => end.div_ceil(WORD),
        _ => usize::MAX,
    }
}
