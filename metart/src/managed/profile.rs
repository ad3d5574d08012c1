//! What the layout of a type says about the objects that its values may point to or delete.

use super::parameters::{decayed, fitting};
use super::signs;
use crate::model::{Function, Qualified, Scalar, SequenceFamily, Special, StandardKind, TypeKind};
use crate::sync::{Memo, leak};
use crate::{Klass, Live, Member, Method, Type};
use foldhash::HashSet;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::OnceLock;

/// Past so many raw pointers, an object is taken to point anywhere.
const POINTER_LIMIT: usize = 32;

/// The facts of one type. Its bases, fields and elements count; what it points to does not.
#[derive(Default)]
pub(super) struct Profile {
    /// What its pointers, references and views lead to.
    pub targets: Vec<Qualified<Live>>,
    /// Those of them whose pointers are not among [`Profile::pointers`].
    pub unseen_targets: Vec<Qualified<Live>>,
    /// The classes that it holds by value or by smart pointer, itself too.
    owned: Vec<Type>,
    /// The numbers, enums and characters that it holds.
    scalars: Vec<Type>,
    /// It hides its state behind a pointer to an incomplete class.
    pub is_opaque: bool,
    /// The offsets of the raw pointers and references that lie in the object itself.
    pub pointers: Vec<usize>,
    /// It may point to objects that it does not own, other than through [`Profile::pointers`].
    pub borrows_unseen: bool,
    /// Its vectors of classes, with their offsets.
    pub vectors: Vec<(usize, Type)>,
    /// The containers in it whose elements are nodes.
    pub node_containers: Vec<Type>,
    /// It has a standard container or a `unique_ptr`.
    pub owns_memory: bool,
    pub has_strings: bool,
    /// It has a destructor, and a pointer to numbers that are most likely its own.
    pub has_buffer: bool,
    /// A destructor, a smart pointer or a method in it may free what it points to.
    pub may_delete: bool,
    class: Option<Klass>,
    array_methods: OnceLock<Option<(Method, Method)>>,
}

pub(super) fn has_destructor(ty: Type) -> bool {
    ty.flattened().0.def().lifecycle.destroy != Special::Trivial
}

/// Whether a pointer to this type stands for memory of any kind.
pub(super) fn is_raw(ty: Type) -> bool {
    ty == Type::VOID || ty.scalar() == Some(Scalar::UnsignedChar)
}

/// Whether objects of a class are mere values: they can be copied, and point to nothing else.
pub fn is_plain_value(ty: Type) -> bool {
    ty.class().is_some_and(|it| !it.is_polymorphic)
        && ty.check_copyable().is_ok()
        && !Profile::of(ty).borrows()
}

/// Whether an object of this type has any pointer or reference, raw or smart.
pub fn may_point(ty: Type) -> bool {
    let profile = Profile::of(ty);
    profile.borrows() || !profile.targets.is_empty()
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

/// Whether a class acts as an array: it has `size()` and `operator[]`, and finds no keys.
pub fn is_array(ty: Type) -> bool {
    Profile::of(ty).array_methods().is_some()
}

fn method(class: Klass, name: &str) -> Option<Method> {
    let Member::Method(method) = class.find_member(name).ok()?? else { return None };
    Some(method)
}

/// The method of this name, if it can be called with no argument.
pub(super) fn nullary(class: Klass, name: &str) -> Option<Method> {
    method(class, name).filter(|&it| it.is_callable() && fitting(it, 0).next().is_some())
}

impl Profile {
    /// One call asks for several, so the last few are at hand without a lock.
    #[inline]
    pub fn of(ty: Type) -> &'static Profile {
        type Recent = Cell<Option<(Type, usize, &'static Profile)>>;
        thread_local! {
            static RECENT: [Recent; 128] = const { [const { Cell::new(None) }; 128] };
        }
        let (hash, now) = (foldhash::fast::FixedState::default().hash_one(ty), crate::generation());
        RECENT.with(|recent| {
            let slot = &recent[hash as usize % recent.len()];
            let known = slot.get().filter(|it| it.0 == ty && it.1 == now);
            let found = known.unwrap_or_else(|| (ty, now, Profile::shared(ty)));
            slot.set(Some(found));
            found.2
        })
    }

    #[cold]
    fn shared(ty: Type) -> &'static Profile {
        static PROFILES: Memo<Type, &'static Profile> = Memo::new();
        PROFILES.get(ty, || {
            let mut profile = Walk::through(ty);
            let may_free = |&part: &Type| {
                let is_suspect =
                    has_freeing_method(part) || (has_destructor(ty) && !is_copied_freely(part));
                part.class().is_some() && is_suspect && !Walk::through(part).targets.is_empty()
            };
            profile.may_delete |= profile.is_opaque || profile.owned.iter().any(may_free);
            leak(Profile { class: Klass::of(ty).ok(), ..profile })
        })
    }

    /// The `size` and `operator[]` of a class that [`is_array`].
    pub fn array_methods(&self) -> Option<(Method, Method)> {
        *self.array_methods.get_or_init(|| {
            let class = self.class?;
            let is_map = ["find", "contains"].into_iter().any(|it| method(class, it).is_some());
            let takes_index =
                |&it: &Method| fitting(it, 1).any(|it| decayed(it.params[0].ty).scalar().is_some());
            let subscript = method(class, "operator[]").filter(takes_index);
            nullary(class, "size").zip(subscript).filter(|_| !is_map)
        })
    }

    /// Whether a pointer to a `ty` could lead to it, or to something that it holds.
    pub fn has_part(&self, ty: Type) -> bool {
        self.scalars.contains(&ty) || self.owned.iter().any(|part| part.is_a(ty))
    }

    /// Whether it may point to anything that it does not own.
    pub fn borrows(&self) -> bool {
        self.borrows_unseen || !self.pointers.is_empty()
    }

    /// Whether a `ty` is, or could be copied to, one of its parts.
    pub fn holds(&self, ty: Type) -> bool {
        self.owned.iter().any(|&part| ty.is_a(part))
    }

    /// Whether a `ty` may lie in memory that its containers own.
    pub fn may_own(&self, ty: Type) -> bool {
        self.owns_memory && self.owned.iter().any(|&part| part.is_a(ty) || ty.is_a(part))
    }

    /// Whether it has a place that is meant for the address of a `ty`.
    pub fn has_slot_for(&self, ty: Type, is_const: bool) -> bool {
        self.is_opaque || self.targets.iter().any(|it| (it.is_const || !is_const) && ty.is_a(it.ty))
    }

    /// The same, counting pointers to raw memory and to the parts of a `ty` too.
    pub fn may_point_into(&self, ty: Type) -> bool {
        self.has_slot_for(ty, false) || self.targets.iter().any(|it| is_raw(it.ty))
    }

    /// Whether it has a `const char*` or a string view, where it may keep a caller's text.
    pub fn has_slot_for_text(&self) -> bool {
        let is_byte = |it: Type| matches!(it.scalar(), Some(Scalar::Char | Scalar::UnsignedChar));
        self.targets.iter().any(|it| it.is_const && is_byte(it.ty))
    }
}

/// Whether the compiler copies a class member by member, and no destructor minds the shared pointers.
fn is_copied_freely(ty: Type) -> bool {
    let copies = |it: &&Function<Live>| {
        it.params.first().and_then(|param| param.ty.referent()).is_some_and(|from| from.ty == ty)
    };
    let is_memberwise =
        ty.class().is_some_and(|it| it.constructors.iter().filter(copies).all(|it| it.is_implicit));
    is_memberwise && ty.check_copyable().is_ok()
}

fn has_freeing_method(ty: Type) -> bool {
    let classes = ty.subobjects().iter().filter_map(|part| part.ty.class());
    classes.flat_map(|class| &class.methods).any(|method| signs::cleans_up(&method.name))
}

#[derive(Default)]
struct Walk {
    profile: Profile,
    /// The types that were met at no fixed offset, which may hold themselves.
    seen: HashSet<Type>,
}

impl Walk {
    fn through(ty: Type) -> Profile {
        let mut walk = Walk::default();
        walk.visit(ty, Some(0), false);
        walk.profile
    }

    /// `offset` is known for what lies in the object itself. `is_managed` says that the class around
    /// it has a destructor, so a pointer to numbers is most likely its own buffer.
    fn visit(&mut self, ty: Type, offset: Option<usize>, is_managed: bool) {
        if ty.is_class() && !self.profile.owned.contains(&ty) {
            self.profile.owned.push(ty);
        }
        if ty.storage_scalar().is_some() && !self.profile.scalars.contains(&ty) {
            self.profile.scalars.push(ty);
        }
        let at = |more: usize| offset.map(|offset| offset + more);
        match ty.kind() {
            TypeKind::Pointer(target) => {
                self.target(*target);
                let is_buffer = is_managed && !target.is_const && target.ty.scalar().is_some();
                self.profile.has_buffer |= is_buffer;
                if !is_buffer && *target.ty.kind() != TypeKind::Function {
                    self.pointer_to(*target, offset);
                }
            }
            TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target) => {
                self.target(*target);
                self.pointer_to(*target, offset);
            }
            TypeKind::Array { element, .. } => self.visit(*element, None, is_managed),
            _ if offset.is_none() && !self.seen.insert(ty) => {}
            TypeKind::Class(class) => {
                for base in &class.bases {
                    self.visit(base.ty, at(base.offset).filter(|_| !base.is_virtual), is_managed);
                }
                for field in &class.fields {
                    self.visit(field.ty.ty, at(field.offset), has_destructor(ty));
                }
            }
            TypeKind::Standard(standard) => self.standard(ty, &standard.kind, offset),
            _ => {}
        }
    }

    fn standard(&mut self, ty: Type, kind: &StandardKind<Live>, offset: Option<usize>) {
        use StandardKind as Kind;
        self.profile.owns_memory |= matches!(
            kind,
            Kind::Sequence { .. } | Kind::Associative { .. } | Kind::UniquePtr { .. }
        );
        self.profile.node_containers.extend(has_nodes(ty).then_some(ty));
        match kind {
            Kind::Sequence { family, element, .. } => {
                let is_vector = *family == SequenceFamily::Vector && element.is_class();
                self.profile.vectors.extend(offset.filter(|_| is_vector).map(|at| (at, ty)));
                self.visit(*element, None, false);
            }
            Kind::Associative { element, .. } => self.visit(*element, None, false),
            Kind::Optional { value, .. } => self.visit(value.ty, None, false),
            Kind::Composite { parts, .. } => {
                parts.iter().for_each(|part| self.visit(part.ty.ty, None, false));
            }
            Kind::Variant { alternatives, .. } => {
                alternatives.iter().for_each(|it| self.visit(it.ty, None, false));
            }
            Kind::UniquePtr { target, .. } | Kind::SharedPtr { target, .. } => {
                self.profile.may_delete = true;
                self.target(*target);
                self.visit(target.ty, None, false);
            }
            Kind::String { character, .. } => {
                self.profile.has_strings = true;
                self.visit(*character, None, false);
            }
            // Its other word is a length or an end, which does no harm.
            Kind::View { element, .. } => {
                self.target(*element);
                let words = (0..ty.size()).step_by(size_of::<usize>());
                words.for_each(|word| self.pointer_to(*element, offset.map(|at| at + word)));
            }
            Kind::Iterator { element, .. } => {
                self.target(*element);
                self.pointer(None);
            }
            Kind::Erased { .. } | Kind::Unsupported { .. } => self.pointer(None),
            _ => {}
        }
    }

    fn target(&mut self, target: Qualified<Live>) {
        let is_hidden = *target.ty.kind() == TypeKind::Incomplete;
        self.profile.is_opaque |= is_hidden;
        self.profile.borrows_unseen |= is_hidden;
        if !self.profile.targets.contains(&target) {
            self.profile.targets.push(target);
            // A `T**` is an array of slots.
            target.ty.pointee().into_iter().for_each(|inner| self.target(inner));
        }
    }

    fn pointer_to(&mut self, target: Qualified<Live>, offset: Option<usize>) {
        let known = self.profile.pointers.len();
        self.pointer(offset);
        if self.profile.pointers.len() == known && !self.profile.unseen_targets.contains(&target) {
            self.profile.unseen_targets.push(target);
        }
    }

    fn pointer(&mut self, offset: Option<usize>) {
        match offset.filter(|_| self.profile.pointers.len() < POINTER_LIMIT) {
            Some(offset) => self.profile.pointers.push(offset),
            None => self.profile.borrows_unseen = true,
        }
    }
}
