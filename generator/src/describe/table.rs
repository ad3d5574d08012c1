//! The model under construction, beside what libclang knows of each of its types.

use crate::clang::Type;
use foldhash::{HashMap, HashSet};
use metart_model::{Class, Library, TypeDef, TypeId, TypeKind};
use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

/// What passes know of a type beside its [`TypeDef`].
pub struct TypeInfo<'tu> {
    pub ty: Type<'tu>,
    /// The number of instantiations and non-public members between it and the library's interface.
    pub depth: u8,
    /// The types that its values hold or point to.
    pub parts: Vec<TypeId>,
    /// `instantiate` names it, or a class that derives from it.
    pub is_requested: bool,
    /// It is a base, a field or an element of another type, whose description needs its layout.
    pub is_part: bool,
}

/// Invariant: `library.types` and `infos` have the same length, and a [`TypeId`] indexes both.
#[derive(Default)]
pub struct TypeTable<'tu> {
    pub library: Library,
    /// Classes that have an id and no description yet.
    pub pending: VecDeque<TypeId>,
    /// The names of the types that another module in the process is sure to describe.
    pub known: HashSet<String>,
    infos: Vec<TypeInfo<'tu>>,
    ids: HashMap<Type<'tu>, TypeId>,
}

impl<'tu> Index<TypeId> for TypeTable<'tu> {
    type Output = TypeInfo<'tu>;

    fn index(&self, id: TypeId) -> &TypeInfo<'tu> {
        &self.infos[id.0 as usize]
    }
}

impl IndexMut<TypeId> for TypeTable<'_> {
    fn index_mut(&mut self, id: TypeId) -> &mut Self::Output {
        &mut self.infos[id.0 as usize]
    }
}

impl<'tu> TypeTable<'tu> {
    pub fn add(&mut self, ty: Type<'tu>, depth: u8, def: TypeDef) -> TypeId {
        let id = TypeId(self.infos.len() as u32);
        self.ids.insert(ty, id);
        self.infos.push(TypeInfo {
            ty,
            depth,
            parts: Vec::new(),
            is_requested: false,
            is_part: false,
        });
        self.library.types.push(def);
        id
    }

    pub fn len(&self) -> usize {
        self.infos.len()
    }

    /// Whether this module may leave a type to another.
    pub fn is_known(&self, id: TypeId) -> bool {
        !self[id].is_requested && self.known.contains(&self.library[id].name)
    }

    /// The id of a type without qualifiers, if it has one.
    pub fn id(&self, ty: Type<'tu>) -> Option<TypeId> {
        self.ids.get(&ty).copied()
    }

    /// The element of an array of any rank, or else the type itself.
    pub fn leaf(&self, id: TypeId) -> TypeId {
        self.ids[&self[id].ty.leaf()]
    }

    pub fn def_mut(&mut self, id: TypeId) -> &mut TypeDef {
        &mut self.library.types[id.0 as usize]
    }

    /// The class that has this one as an anonymous member.
    pub fn anonymous_parent(&self, id: TypeId) -> Option<TypeId> {
        let anonymous = self[id].ty.declaration().filter(|it| it.is_anonymous_record())?;
        self.id(anonymous.parent()?.ty().unqualified())
    }

    /// The class itself or, for an anonymous member, the nearest class around it that has a name.
    pub fn named_owner(&self, id: TypeId) -> TypeId {
        self.anonymous_parent(id).map_or(id, |outer| self.named_owner(outer))
    }

    /// The offset of field `at` of a class in the class's [`named_owner`](Self::named_owner).
    pub fn offset_in_named_owner(&self, id: TypeId, at: usize) -> usize {
        let fields = |id| self.library.class(id).map_or(&[][..], |class| &class.fields);
        let around = self.anonymous_parent(id).and_then(|outer| {
            let at = fields(outer).iter().position(|field| field.ty.ty == id)?;
            Some(self.offset_in_named_owner(outer, at))
        });
        around.unwrap_or(0) + fields(id)[at].offset
    }

    pub fn class_mut(&mut self, id: TypeId) -> &mut Class {
        match &mut self.def_mut(id).kind {
            TypeKind::Class(class) => class,
            _ => unreachable!("the caller has seen that it is a class"),
        }
    }
}
