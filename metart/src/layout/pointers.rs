//! [`Pointers`]: the pointers that a type is declared with, whatever `class.cfg` or a codec says.
//!
//! Bases, fields and container elements count as part of a type. What it points to does not.

use crate::Type;
use crate::model::{ClassKey, SequenceFamily, Special, StandardKind, TypeKind};
use crate::sync::RefreshedTable;
use foldhash::HashSet;

const WORD: usize = size_of::<usize>();

/// A pointer is *managed* if a destructor around it could free its target: it is a smart pointer,
/// or lies in a class with a user-written destructor.
#[derive(Default)]
pub(crate) struct Pointers {
    pub has_managed: bool,
    pub has_unmanaged: bool,
    /// The types that its raw pointers and references point to.
    pub targets: Vec<Type>,
    /// The offset and the target of each raw pointer in a complete object's own bytes, but for those
    /// in arrays and variants. The target of a view or an iterator is given as `void`.
    pub inline: Vec<(usize, Type)>,
    /// The vectors that always lie in the object, sorted by offset.
    pub vectors: Vec<(usize, Type)>,
    pub has_containers: bool,
    /// Destroying it runs the library's own code.
    pub has_user_destructor: bool,
    /// It has a pointer to a function, which counts as no pointer otherwise.
    pub has_functions: bool,
}

/// Where a part lies in the type that is being examined.
#[derive(Clone, Copy)]
struct Position {
    /// `None` for an element of an array, a container or a variant.
    offset: Option<usize>,
    /// It is in no union, `optional` or virtual base.
    is_always_there: bool,
    is_managed: bool,
}

impl Position {
    fn part(self, offset: usize, is_always_there: bool) -> Position {
        let is_always_there = self.is_always_there && is_always_there;
        Position { offset: self.offset.map(|it| it + offset), is_always_there, ..self }
    }
}

impl Pointers {
    #[inline]
    pub fn of(ty: Type) -> &'static Pointers {
        static CACHE: RefreshedTable<Pointers> = RefreshedTable::new();
        CACHE.get(ty.index(), || {
            let mut found = Pointers::default();
            let whole = Position { offset: Some(0), is_always_there: true, is_managed: false };
            found.add(ty, whole, &mut HashSet::default());
            found.vectors.sort_by_key(|it| it.0);
            found
        })
    }

    /// Whether it has any pointer, or something opaque that may hide one.
    #[inline]
    pub fn any(&self) -> bool {
        self.has_managed || self.has_unmanaged
    }

    fn add(&mut self, ty: Type, at: Position, seen: &mut HashSet<(Type, bool)>) {
        let element = Position { offset: None, ..at };
        match ty.kind() {
            TypeKind::Pointer(to) if *to.ty.kind() == TypeKind::Function => {
                self.has_functions = true
            }
            TypeKind::Pointer(to)
            | TypeKind::LvalueReference(to)
            | TypeKind::RvalueReference(to) => {
                self.targets.push(to.ty);
                self.inline.extend(at.offset.map(|offset| (offset, to.ty)));
                self.add_pointer(at.is_managed);
            }
            TypeKind::Array { element: ty, .. } => self.add(*ty, element, seen),
            TypeKind::Incomplete | TypeKind::Opaque => self.add_pointer(at.is_managed),
            // A class may hold a container of itself.
            _ if at.offset.is_none() && !seen.insert((ty, at.is_managed)) => {}
            TypeKind::Class(_) => self.add_class(ty, at, seen),
            TypeKind::Standard(standard) => match &standard.kind {
                kind @ (StandardKind::Sequence { element: item, .. }
                | StandardKind::Associative { element: item, .. }) => {
                    if let StandardKind::Sequence { family: SequenceFamily::Vector, .. } = kind {
                        let offset = at.offset.filter(|_| at.is_always_there);
                        self.vectors.extend(offset.map(|offset| (offset, ty)));
                    }
                    self.has_containers = true;
                    self.add(*item, element, seen);
                }
                StandardKind::Optional { value, .. } => self.add(value.ty, at.part(0, false), seen),
                StandardKind::Composite { parts, .. } => {
                    parts.iter().for_each(|it| self.add(it.ty.ty, at.part(it.offset, true), seen));
                }
                StandardKind::Variant { alternatives, .. } => {
                    alternatives.iter().for_each(|it| self.add(it.ty, element, seen));
                }
                StandardKind::View { .. } | StandardKind::Iterator { .. } => {
                    let words = (0..ty.size()).step_by(WORD).filter_map(|it| Some(at.offset? + it));
                    self.inline.extend(words.map(|offset| (offset, Type::VOID)));
                    self.add_pointer(at.is_managed);
                }
                StandardKind::SharedPtr { is_weak: true, .. } => self.add_pointer(at.is_managed),
                StandardKind::UniquePtr { .. }
                | StandardKind::SharedPtr { .. }
                | StandardKind::Erased { .. }
                | StandardKind::Unsupported { .. } => {
                    let has_destructor = ty.def().lifecycle.destroy != Special::Trivial;
                    self.has_user_destructor |= has_destructor;
                    self.add_pointer(has_destructor);
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn add_class(&mut self, ty: Type, at: Position, seen: &mut HashSet<(Type, bool)>) {
        let has_destructor = |ty: Type| ty.class().is_some_and(|it| it.has_destructor_body);
        for part in ty.subobjects() {
            let mut at = at.part(part.offset, part.fixed_offset().is_some());
            let is_covered = part.route().iter().any(|base| has_destructor(base.ty));
            at.is_managed |= has_destructor(ty) || is_covered;
            let Some(class) = part.ty.class() else {
                self.add(part.ty, at, seen);
                continue;
            };
            self.has_user_destructor |= class.has_destructor_body;
            for field in &class.fields {
                self.add(field.ty.ty, at.part(field.offset, class.key != ClassKey::Union), seen);
                if field.is_storage {
                    self.add_pointer(at.is_managed);
                }
            }
        }
    }

    fn add_pointer(&mut self, is_managed: bool) {
        self.has_managed |= is_managed;
        self.has_unmanaged |= !is_managed;
    }
}
