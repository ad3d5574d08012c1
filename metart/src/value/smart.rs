//! Smart pointers, standard or adapted: what they point to, and each way to make one.

use super::{Arg, Destination, Handover, Permit, Value};
use crate::error::error;
use crate::heap::{Fit, Heap};
use crate::itanium::dynamic_type;
use crate::layout::AdaptedPointer;
use crate::model::{ClassAdapter, PointerKind, Qualified};
use crate::standard::Adapter;
use crate::{Error, Live, Result, Type};

/// What conversions and lifetimes need to know of a smart pointer's class.
#[derive(Clone, Copy)]
pub struct SmartPointer {
    pub kind: PointerKind,
    pub target: Qualified<Live>,
    pub is_array: bool,
    /// It is a `unique_ptr` that frees its object otherwise than by `delete`.
    pub has_deleter: bool,
    ty: Type,
}

/// The adapter of a standard smart pointer, or of one that a class only renames.
#[inline]
fn standard(ty: Type) -> Option<&'static Adapter> {
    ty.kept_adapter().or_else(|| ty.renamed_pointer()?.kept_adapter())
}

impl SmartPointer {
    #[inline]
    pub fn of(ty: Type) -> Option<SmartPointer> {
        let new =
            |kind, target| SmartPointer { kind, target, is_array: false, has_deleter: false, ty };
        match (standard(ty), ty.class_adapter()) {
            (Some(Adapter::Unique(it)), _) => Some(SmartPointer {
                is_array: it.is_array(),
                has_deleter: it.deleter().is_some(),
                ..new(PointerKind::Unique, it.target())
            }),
            (Some(Adapter::Shared(it)), _) => {
                let kind = if it.is_weak() { PointerKind::Weak } else { PointerKind::Shared };
                Some(SmartPointer { is_array: it.is_array(), ..new(kind, it.target()) })
            }
            (_, Some(ClassAdapter::Pointer(it))) => Some(new(it.kind, it.target)),
            _ => None,
        }
    }

    /// Whether a copy of it is one more owner of its object.
    pub fn is_counted(self) -> bool {
        matches!(self.kind, PointerKind::Shared | PointerKind::Intrusive)
    }

    /// Whether [`Destination::alias`] makes one from a `source`, provided that the targets are related.
    pub(crate) fn shares_with(self, source: SmartPointer) -> bool {
        let is_weak = self.kind == PointerKind::Weak;
        match (standard(self.ty), self.ty.adapted_pointer()) {
            (Some(Adapter::Shared(_)), _) => {
                matches!(standard(source.ty), Some(Adapter::Shared(it)) if is_weak || !it.is_weak())
            }
            _ if self.kind == PointerKind::Intrusive => source.kind == PointerKind::Intrusive,
            (_, Some(to)) => self.kind != PointerKind::Unique && to.converts_from(source.ty),
            _ => false,
        }
    }

    /// Whether [`Destination::transfer`] makes one from a `source`, provided that the targets are related.
    pub(crate) fn takes_over_from(self, source: SmartPointer) -> bool {
        let is_convertible =
            self.ty.adapted_pointer().is_some_and(|it| it.converts_from(source.ty));
        source.kind == PointerKind::Unique
            && (is_convertible
                || (standard(source.ty).is_some() && !source.has_deleter && !source.is_array))
    }
}

/// What a smart pointer of this type points to.
#[inline]
pub fn smart_target(ty: Type) -> Option<Qualified<Live>> {
    SmartPointer::of(ty).map(|it| it.target)
}

/// The raw pointer in a smart one. That of an expired weak pointer is null.
#[inline]
pub fn smart_pointer(value: Arg) -> Option<Arg> {
    let (ty, object) = (value.ty(), value.address());
    let target = smart_target(ty).filter(|_| value.shape().is_place())?;
    // SAFETY: a place is a live object of its type.
    let address = unsafe {
        match standard(ty) {
            Some(Adapter::Unique(pointer)) => pointer.get(object),
            Some(Adapter::Shared(pointer)) => pointer.get(object),
            // Some throw where they are null.
            _ => ty.adapted_pointer()?.get(object).unwrap_or_default(),
        }
    };
    Some(Arg::pointer(target.ty, address, target.is_const))
}

impl Arg<'_> {
    /// How many owners the object of this standard or adapted shared pointer has, if its class tells.
    pub(crate) fn use_count(&self) -> Option<usize> {
        let (ty, pointer) = (self.ty(), self.address());
        self.check_place().ok()?;
        // SAFETY: a place is a live object of its type, and a live pointer keeps its block alive.
        unsafe {
            match standard(ty) {
                Some(Adapter::Shared(it)) => {
                    Some(it.block(pointer).map_or(0, |block| block.use_count()))
                }
                _ => {
                    ty.adapted_pointer()?.def.use_count?.get(pointer, &[]).ok().filter(|&it| it > 0)
                }
            }
        }
    }

    /// Whether this shared or intrusive pointer is known not to be the only owner of its object.
    pub(crate) fn has_other_owners(&self) -> bool {
        match SmartPointer::of(self.ty()).map(|it| it.kind) {
            Some(PointerKind::Intrusive) => self.lowest_byte_of_count().is_some_and(|it| it > 1),
            _ => self.use_count().is_some_and(|it| it > 1),
        }
    }

    /// The one byte of an intrusive pointer's object that a copy of the pointer increases.
    fn lowest_byte_of_count(&self) -> Option<u8> {
        let object = smart_pointer(*self).filter(|it| !it.is_null())?;
        // SAFETY: the pointer keeps its object alive. Some of its bytes may never have been set.
        let byte = |at| unsafe { object.address().add(at).read_volatile() };
        let before: Vec<_> = (0..object.ty().size()).map(byte).collect();
        let _copy = self.copied().ok()?;
        let mut changed = before.into_iter().enumerate().filter(|&(at, old)| byte(at) != old);
        let (at, old) = changed.next()?;
        (changed.next().is_none() && byte(at).checked_sub(old) == Some(1)).then_some(old)
    }

    /// Whether this object begins a heap block: one that it fills, or with `may_be_larger` any, if its
    /// class is not described.
    pub(crate) fn is_own_block(self, may_be_larger: bool) -> bool {
        let mut heap = Heap::new();
        // SAFETY: a place is a live object of its type.
        let whole =
            self.shape().is_place().then(|| unsafe { dynamic_type(self.ty(), self.address()) });
        whole.is_some_and(|whole| {
            heap.block_at(whole.address.addr()).is_some_and(|block| {
                (may_be_larger && !whole.is_exact)
                    || heap.fit(block, whole.ty.size(), whole.ty.align()) <= Fit::Loose
            })
        })
    }

    /// Fails if the allocator shows that this object is no block of its own, which `delete` could free.
    pub(crate) fn check_allocated(self) -> Result<()> {
        self.check_place()?;
        if self.is_own_block(true) || !Heap::new().is_known() {
            return Ok(());
        }
        Err(error!(
            Mismatch,
            "a smart pointer would delete this `{}`, and `new` has not made it",
            self.most_derived().ty()
        ))
    }
}

#[cold]
fn other_owner(owner: Type, wanted: Type) -> Error {
    error!(Mismatch, "a `{owner}` owns the object, and cannot share it with a `{wanted}`")
}

/// The address of the base of `object` that a smart pointer of type `pointer` would hold.
fn target_in(object: Arg, pointer: Type) -> Result<*mut u8> {
    let target = smart_target(pointer).ok_or_else(|| object.shape().is_not(pointer))?;
    Ok(object.cast(target.ty)?.address())
}

impl<'s> Destination<'s> {
    /// A shared, intrusive or weak pointer to the object of `source`, with the same owners.
    pub fn alias(self, permit: Permit, source: Arg) -> Result<Value<'s>> {
        let (Some(to), Some(pointer)) = (smart_target(self.ty()), smart_pointer(source)) else {
            return Err(self.misuse());
        };
        let target = pointer.upcast(permit, pointer.ty().base(to.ty)?)?.address();
        // SAFETY: `target` is null, or the right base of the object of the live `source`.
        unsafe { self.share(source, target) }
    }

    /// A pointer to `target` with the owners of `owner`.
    ///
    /// # Safety
    /// `owner` is a live smart pointer, and `target` is null or a part of its object that has the
    /// new pointer's target type.
    unsafe fn share(self, owner: Arg, target: *mut u8) -> Result<Value<'s>> {
        let (ty, source, from) = (self.ty(), owner.ty(), owner.address());
        let is_intrusive =
            |ty| SmartPointer::of(ty).is_some_and(|it| it.kind == PointerKind::Intrusive);
        // SAFETY: each adapter is that of its object's type. A strong pointer is made only from another.
        unsafe {
            match (standard(ty), standard(source), ty.adapted_pointer()) {
                (Some(Adapter::Shared(to)), Some(Adapter::Shared(it)), _)
                    if to.is_weak() || !it.is_weak() =>
                {
                    self.fill(|at| {
                        to.construct(at, target, it.block(from));
                        Ok(())
                    })
                }
                (.., Some(to)) if is_intrusive(ty) && is_intrusive(source) => {
                    match target.is_null() {
                        true => self.null(),
                        false => self.build(|at| to.adopt(at, target)),
                    }
                }
                (.., Some(to)) if to.converts_from(source) => {
                    self.build(|at| to.share(at, source, from))
                }
                (.., Some(to)) if to.can_alias(source) => {
                    self.build(|at| to.alias(at, from, target))
                }
                (.., Some(AdaptedPointer { def, .. })) if def.kind == PointerKind::Weak => {
                    let strong = def.sources.first().ok_or_else(|| other_owner(source, ty))?.0;
                    let strong = Destination::heap(strong).share(owner, target)?;
                    self.share(strong.as_arg(), target)
                }
                _ => Err(other_owner(source, ty)),
            }
        }
    }

    /// A smart pointer that takes over the object of the unique pointer `source`.
    pub fn transfer(self, permit: Permit, source: Arg) -> Result<Value<'s>> {
        source.check_writable()?;
        let Some(Adapter::Unique(from)) = standard(source.ty()) else {
            let to = self.ty().adapted_pointer().ok_or_else(|| self.misuse())?;
            // SAFETY: the source is live, and may be moved from.
            return unsafe { self.build(|at| to.share(at, source.ty(), source.address())) };
        };
        let Ok(object) = source.object(permit) else { return self.null() };
        let made = self.adopt(permit, object)?;
        // SAFETY: the source may be written, and its object has a new owner.
        unsafe { from.exchange(source.address(), std::ptr::null_mut()) };
        Ok(made)
    }

    /// A smart pointer that takes over `object`, which `new` made, or that shares it with its
    /// [`Handover`]. The permit is the caller's word that nothing else deletes it.
    pub fn adopt(self, _: Permit, object: Arg) -> Result<Value<'s>> {
        let ty = self.ty();
        let kind = SmartPointer::of(ty).ok_or_else(|| self.misuse())?.kind;
        let handover = Handover::of(&object).filter(|_| kind != PointerKind::Unique);
        if kind == PointerKind::Weak && handover.is_none_or(|it| it.share.get().is_none()) {
            return Err(error!(
                Mismatch,
                "a `{ty}` needs an object that a `shared_ptr` owns: give it to one first"
            ));
        }
        let first;
        let owner = match (handover.map(|it| &it.share), first_owner_type(ty, object)) {
            (None, first_type) if first_type == ty => return self.first_owner(object),
            (None, first_type) => {
                first = Destination::heap(first_type).first_owner(object)?;
                &first
            }
            (Some(share), first_type) => match share.get() {
                Some(owner) => owner,
                None => {
                    let first = Destination::heap(first_type).first_owner(object)?;
                    &**share.get_or_init(|| first.into())
                }
            },
        };
        // SAFETY: the owner is a smart pointer to the object that the target is a base of.
        unsafe { self.share(owner.as_arg(), target_in(object, ty)?) }
    }

    /// The pointer that takes over an object that `new` made.
    fn first_owner(self, object: Arg) -> Result<Value<'s>> {
        let (ty, whole, target) = (self.ty(), object.most_derived(), target_in(object, self.ty())?);
        // SAFETY: each adapter is the type's own, and `target` is the right base of the live `whole`.
        unsafe {
            match (standard(ty), ty.adapted_pointer()) {
                (Some(Adapter::Unique(unique)), _) if unique.deleter().is_none() => {
                    self.fill(|at| {
                        unique.exchange(at, target);
                        Ok(())
                    })
                }
                (Some(Adapter::Shared(shared)), _) => {
                    self.fill(|at| shared.adopt(at, target, whole.ty(), whole.address()))
                }
                (_, Some(to)) => {
                    check_deletable(ty, whole.ty())?;
                    self.build(|at| to.adopt(at, target))
                }
                _ => Err(self.misuse()),
            }
        }
    }
}

/// Fails if a `pointer`, which deletes its object as its target type, would run the wrong destructor.
pub(crate) fn check_deletable(pointer: Type, class: Type) -> Result<()> {
    match smart_target(pointer).map(|it| it.ty) {
        Some(base) if base != class && base.def().lifecycle.delete.is_none() => Err(error!(
            Mismatch,
            "`{base}` has no virtual destructor, so a `{pointer}` cannot own a `{class}`"
        )),
        _ => Ok(()),
    }
}

/// The pointer that should take `object` over for a `ty`. An adapted shared pointer learns the destructor,
/// and any `enable_shared_from_this`, from the class that it is given, so the most derived is best.
fn first_owner_type(ty: Type, object: Arg) -> Type {
    let class = object.most_derived().ty();
    let fits = |source: &Type| {
        let def = source.adapted_pointer().map(|it| it.def);
        def.is_some_and(|it| {
            it.kind == PointerKind::Shared && it.adopt.is_some() && class.is_a(it.target.ty)
        })
    };
    let nearer = |ty: &Type| ty.adapted_pointer()?.def.sources.iter().map(|it| it.0).find(fits);
    std::iter::successors(Some(ty), nearer).last().unwrap_or(ty)
}
