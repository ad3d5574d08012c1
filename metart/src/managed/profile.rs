//! What the layout of a type says about the pointers in its values.

use crate::Type;
use crate::model::{ClassKey, SequenceFamily, Special, StandardKind, TypeKind};
use crate::sync::{Memo, leak};
use foldhash::HashSet;
use std::cell::Cell;
use std::hash::BuildHasher;

/// The largest object that is cheap enough to copy whenever it is returned by reference.
const SMALL_VALUE: usize = 128;

/// The facts of one type. Its bases, fields and elements count; what it points to does not.
#[derive(Default)]
pub(super) struct Profile {
    /// It has a raw or smart pointer, a reference, a view, or something that may hide one.
    pub points: bool,
    /// It has one that is in no class with a destructor of its own, and so is not likely to own.
    pub refers: bool,
    /// What its raw pointers and references lead to.
    pub targets: Vec<Type>,
    /// Destroying it runs code of the library's.
    pub has_written_destructor: bool,
    /// That code may follow a pointer.
    pub is_active: bool,
    has_containers: bool,
    /// Its vectors, by offset.
    pub vectors: Vec<(usize, Type)>,
    pub sequence_methods: std::sync::OnceLock<Option<(crate::Method, crate::Method)>>,
}

#[inline]
pub(super) fn has_destructor(ty: Type) -> bool {
    ty.flattened().0.def().lifecycle.destroy != Special::Trivial
}

/// Whether objects of a class are mere values: they can be copied, and point to nothing else.
pub fn is_plain_value(ty: Type) -> bool {
    ty.class().is_some_and(|it| !it.is_polymorphic)
        && ty.check_copyable().is_ok()
        && !Profile::of(ty).points
}

/// Whether a copy of an object of this class is cheap, and as good as the object for reading.
pub fn is_small_value(ty: Type) -> bool {
    let profile = Profile::of(ty);
    let is_collection = || ty.protocols().is_container() || profile.has_containers;
    ty.class().is_some_and(|it| !it.is_polymorphic)
        && ty.size() <= SMALL_VALUE
        && ty.check_copyable().and(ty.check_destructible()).is_ok()
        && !profile.refers
        && (ty.is_trivial() || !is_collection())
}

/// Whether an object of this type has any pointer or reference, raw or smart.
#[inline]
pub fn may_point(ty: Type) -> bool {
    Profile::of(ty).points
}

/// Whether the elements of this container stay where they are until they are removed.
pub(super) fn has_nodes(ty: Type) -> bool {
    use SequenceFamily::{ForwardList, List};
    matches!(
        ty.standard().map(|it| &it.kind),
        Some(
            StandardKind::Associative { .. }
                | StandardKind::Sequence { family: List | ForwardList, .. }
        )
    )
}

impl Profile {
    /// One call asks for several, so the last few are at hand without a lock.
    #[inline]
    pub fn of(ty: Type) -> &'static Profile {
        type Recent = Cell<Option<(Type, usize, &'static Profile)>>;
        static RECENT: super::raw::OneThread<[Recent; 128]> =
            super::raw::OneThread([const { Cell::new(None) }; 128]);
        let (hash, now) = (foldhash::fast::FixedState::default().hash_one(ty), crate::generation());
        let slot = &RECENT.0[hash as usize % RECENT.0.len()];
        match slot.get() {
            Some((known, then, profile)) if known == ty && then == now => profile,
            _ => {
                let profile = Profile::shared(ty);
                slot.set(Some((ty, now, profile)));
                profile
            }
        }
    }

    #[cold]
    fn shared(ty: Type) -> &'static Profile {
        static PROFILES: Memo<Type, &'static Profile> = Memo::new();
        PROFILES.get(ty, || {
            let mut profile = Profile::default();
            profile.add(ty, Some(0), false, &mut HashSet::default());
            profile.vectors.sort_by_key(|it| it.0);
            leak(profile)
        })
    }

    /// `offset` is known for what lies in the object itself. `is_managed` says that a class around it
    /// has a destructor of its own.
    fn add(
        &mut self,
        ty: Type,
        offset: Option<usize>,
        is_managed: bool,
        seen: &mut HashSet<(Type, bool)>,
    ) {
        use StandardKind as Kind;
        let at = |more: usize| offset.map(|offset| offset + more);
        let mut parts = Vec::new();
        match ty.kind() {
            TypeKind::Pointer(to) if *to.ty.kind() == TypeKind::Function => {}
            TypeKind::Pointer(to)
            | TypeKind::LvalueReference(to)
            | TypeKind::RvalueReference(to) => {
                self.targets.push(to.ty);
                self.add_pointer(is_managed);
            }
            TypeKind::Array { element, .. } => parts.push(*element),
            TypeKind::Incomplete | TypeKind::Opaque => self.add_pointer(is_managed),
            _ if offset.is_none() && !seen.insert((ty, is_managed)) => {}
            TypeKind::Class(class) => {
                let is_managed = is_managed || class.has_destructor_body;
                self.has_written_destructor |= class.has_destructor_body;
                for base in &class.bases {
                    self.add(
                        base.ty,
                        at(base.offset).filter(|_| !base.is_virtual),
                        is_managed,
                        seen,
                    );
                }
                for field in &class.fields {
                    let offset = at(field.offset).filter(|_| class.key != ClassKey::Union);
                    self.add(field.ty.ty, offset, is_managed, seen);
                    if field.is_storage {
                        self.add_pointer(is_managed);
                    }
                }
            }
            TypeKind::Standard(standard) => match &standard.kind {
                Kind::Sequence { element, .. } | Kind::Associative { element, .. } => {
                    let is_vector = matches!(
                        standard.kind,
                        Kind::Sequence { family: SequenceFamily::Vector, .. }
                    );
                    self.vectors.extend(offset.filter(|_| is_vector).map(|at| (at, ty)));
                    self.has_containers = true;
                    parts.push(*element);
                }
                Kind::Optional { value, .. } => parts.push(value.ty),
                Kind::Composite { parts: all, .. } => parts.extend(all.iter().map(|it| it.ty.ty)),
                Kind::Variant { alternatives, .. } => {
                    parts.extend(alternatives.iter().map(|it| it.ty))
                }
                Kind::View { .. }
                | Kind::Iterator { .. }
                | Kind::SharedPtr { is_weak: true, .. } => self.add_pointer(is_managed),
                Kind::UniquePtr { .. }
                | Kind::SharedPtr { .. }
                | Kind::Erased { .. }
                | Kind::Unsupported { .. } => {
                    self.has_written_destructor |= has_destructor(ty);
                    self.add_pointer(has_destructor(ty));
                }
                _ => {}
            },
            _ => {}
        }
        parts.into_iter().for_each(|part| self.add(part, None, is_managed, seen));
    }

    fn add_pointer(&mut self, is_managed: bool) {
        self.points = true;
        self.refers |= !is_managed;
        self.is_active |= is_managed;
    }
}
