//! Gives each type its id, and describes those that are not classes.

use super::enums::Enums;
use super::sources::SkipLog;
use super::table::TypeTable;
use crate::ast::{Names, is_local};
use crate::clang::{Type, TypeClass};
use crate::codegen::{LayoutChecks, Mangler};
use crate::target::Target;
use metart_model::{Lifecycle, Qualified, TypeDef, TypeId, TypeKind};

/// Adds types to a table. Its `depth` and `owner` describe the declaration that mentions them.
pub struct Interner<'a, 'tu> {
    pub table: &'a mut TypeTable<'tu>,
    definer: &'a TypeDefiner<'a, 'tu>,
    /// The depth of the types that it interns: see `TypeInfo::depth`.
    depth: u8,
    /// The type whose values hold or point to the types that it interns.
    owner: Option<TypeId>,
}

/// Makes the definition of a type that is interned for the first time.
pub struct TypeDefiner<'a, 'tu> {
    pub names: &'a Names<'tu>,
    pub mangler: &'a Mangler<'a, 'tu>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
    pub enums: &'a Enums<'a, 'tu>,
    pub skipped: &'a SkipLog<'a>,
    pub target: Target,
}

impl<'tu> TypeDefiner<'_, 'tu> {
    /// Its name and size. Its kind is still [`TypeKind::Incomplete`].
    fn declare(&self, ty: Type<'tu>) -> TypeDef {
        let is_sized =
            !matches!(ty.kind(), TypeClass::Void | TypeClass::Function | TypeClass::Undeduced);
        TypeDef {
            name: self.names.of(ty),
            mangled: self.mangler.by_clang(ty),
            is_local: is_local(ty),
            size: is_sized.then(|| ty.size()).flatten().unwrap_or(0),
            align: is_sized.then(|| ty.align()).flatten().unwrap_or(1),
            kind: TypeKind::Incomplete,
            lifecycle: Lifecycle::unavailable("it is incomplete"),
            protocols: None,
            callback: None,
            virtuals: Vec::new(),
            derivation: None,
        }
    }

    /// `None` for a class, whose members `records` describes later. `types` gets what it refers to.
    fn kind(&self, ty: Type<'tu>, types: &mut Interner<'_, 'tu>) -> Option<TypeKind> {
        let mut target = || types.qualified(ty.pointee().expect("it is a pointer or a reference"));
        Some(match ty.kind() {
            TypeClass::Void => TypeKind::Void,
            TypeClass::Scalar(scalar) => {
                self.checks.confirm_scalar(scalar, self.target);
                self.target.scalar(scalar).map_or(TypeKind::Bytes, TypeKind::Scalar)
            }
            TypeClass::Pointer => TypeKind::Pointer(target()),
            TypeClass::LvalueReference => TypeKind::LvalueReference(target()),
            TypeClass::RvalueReference => TypeKind::RvalueReference(target()),
            TypeClass::Array => TypeKind::Array {
                element: types.intern(ty.element().expect("it is an array")),
                len: ty.count(),
            },
            TypeClass::Enum => self.enums.describe(ty).map_or(TypeKind::Incomplete, TypeKind::Enum),
            TypeClass::Record => return None,
            TypeClass::Function => TypeKind::Function,
            TypeClass::MemberPointer => TypeKind::MemberPointer {
                is_function: ty.pointee().is_some_and(|it| it.kind() == TypeClass::Function),
            },
            TypeClass::Vector | TypeClass::Number => TypeKind::Bytes,
            TypeClass::Undeduced | TypeClass::Other => TypeKind::Opaque,
        })
    }
}

impl<'a, 'tu> Interner<'a, 'tu> {
    /// For the types that the library's interface names.
    pub fn new(table: &'a mut TypeTable<'tu>, definer: &'a TypeDefiner<'a, 'tu>) -> Self {
        Interner { table, definer, depth: 0, owner: None }
    }

    /// An interner over the same table, for types that another declaration mentions.
    pub fn at(&mut self, depth: u8, owner: Option<TypeId>) -> Interner<'_, 'tu> {
        Interner { table: self.table, definer: self.definer, depth, owner }
    }

    /// The id of `ty` without its qualifiers.
    pub fn intern(&mut self, ty: Type<'tu>) -> TypeId {
        let ty = ty.unqualified();
        let id = self.table.id(ty).unwrap_or_else(|| self.add(ty));
        if let Some(core) = self.table.id(ty.core()) {
            self.table[core].depth = self.table[core].depth.min(self.depth);
        }
        if let Some(owner) = self.owner {
            self.table[owner].parts.push(id);
            let is_inside = self.table[owner].ty.pointee().is_none();
            if is_inside && !std::mem::replace(&mut self.table[id].is_part, true) {
                // It may have been passed over.
                let is_class = ty.kind() == TypeClass::Record && self.table.is_known(id);
                if is_class && !self.table.pending.contains(&id) {
                    self.table.pending.push_back(id);
                }
            }
        }
        id
    }

    pub fn qualified(&mut self, ty: Type<'tu>) -> Qualified {
        Qualified { ty: self.intern(ty), is_const: ty.is_const(), is_volatile: ty.is_volatile() }
    }

    fn add(&mut self, ty: Type<'tu>) -> TypeId {
        let definer = self.definer;
        let id = self.table.add(ty, self.depth, definer.declare(ty));
        if definer.checks.is_disputed(ty) {
            let def = self.table.def_mut(id);
            def.size = 0;
            let reason = "the compiler and libclang disagree on its layout";
            definer.skipped.add(def.name.clone(), reason, ty.declaration());
            return id;
        }
        match definer.kind(ty, &mut self.at(self.depth, Some(id))) {
            Some(kind) => self.table.def_mut(id).kind = kind,
            None => self.table.pending.push_back(id),
        }
        id
    }
}
