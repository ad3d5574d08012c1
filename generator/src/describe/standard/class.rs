//! Lists the members of a standard class, through its bases and helper classes.
//!
//! Invariant: the list stops at the class's template arguments, so an element or a comparator that is
//! itself a standard class does not add its members to the list.

use super::context::Context;
use crate::ast::{anonymous_record, is_in_standard_library, template_name};
use crate::clang::{CursorKind, Type, TypeClass};
use crate::code::Attempt;
use metart_model::{Part, StandardLibrary};
use std::cell::RefCell;

/// A data member or a base, at any depth.
pub struct Subobject<'tu> {
    /// As `offsetof` takes it. A base or an anonymous member adds nothing to it.
    path: String,
    is_named: bool,
    pub ty: Type<'tu>,
    pub offset: usize,
}

impl<'tu> Subobject<'tu> {
    pub fn part(&self, cx: &mut Context<'_, 'tu>) -> Part {
        Part { ty: cx.types.qualified(self.ty), offset: self.offset }
    }

    fn has_name(&self, name: &str) -> bool {
        let outer = self.path.strip_suffix(name);
        self.is_named && outer.is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
    }
}

pub struct StandardClass<'tu> {
    pub ty: Type<'tu>,
    /// Without its template arguments.
    pub name: String,
    pub library: StandardLibrary,
    pub arguments: Vec<Option<Type<'tu>>>,
    /// Each before those inside it.
    pub members: Vec<Subobject<'tu>>,
    /// The members whose offsets the description rests on.
    used: RefCell<Vec<usize>>,
}

/// A template argument that is a type.
pub fn argument(ty: Type, index: usize) -> Attempt<Type> {
    let found = ty.unqualified().template_arguments().get(index).copied().flatten();
    found.map(Type::canonical).ok_or_else(unfamiliar)
}

/// A template argument that is a number. `true` is not zero.
pub fn value(ty: Type, index: usize) -> Attempt<i64> {
    let class = ty.unqualified().declaration();
    class.and_then(|class| class.template_value(index)).ok_or_else(unfamiliar)
}

/// Whether it is a class with no state.
pub fn is_empty(ty: Type) -> bool {
    let ty = ty.unqualified();
    ty.kind() == TypeClass::Record
        && ty.size().is_none_or(|size| size < size_of::<usize>())
        && ty.fields().is_empty()
        && ty.bases().iter().all(|base| is_empty(base.ty()))
}

pub fn unfamiliar() -> String {
    "this standard library lays it out in a way that metart does not know".to_owned()
}

/// The size and alignment of what a class holds. Interning it makes the next round
/// instantiate it, if this one has not.
pub fn measure<'tu>(ty: Type<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<(usize, usize)> {
    let id = cx.types.intern(ty);
    let measured = ty.size().filter(|&size| size > 0).zip(ty.align());
    measured.ok_or_else(|| format!("`{}` is incomplete", cx.types.table.library[id].name))
}

impl<'tu> StandardClass<'tu> {
    pub fn of(ty: Type<'tu>) -> Self {
        let arguments =
            ty.template_arguments().into_iter().map(|it| it.map(Type::canonical)).collect();
        let mut class = StandardClass {
            ty,
            name: template_name(ty),
            library: StandardLibrary::Gnu,
            arguments,
            members: Vec::new(),
            used: RefCell::default(),
        };
        // libc++ keeps its classes in `std::__1`, `std::__ndk1` or the like.
        let is_versioned = |name: &String| {
            name.starts_with("__") && name.ends_with(['1', '2']) && name != "__cxx11"
        };
        if class.namespaces().iter().any(is_versioned) {
            class.library = StandardLibrary::Llvm;
        }
        class.add_members(ty, "", 0);
        class
    }

    fn add_members(&mut self, class: Type<'tu>, path: &str, offset: usize) {
        let Some(declaration) = class.declaration() else { return };
        let bases = class.bases().into_iter().filter(|base| !base.is_virtual_base());
        let bases = bases.map(|base| (String::new(), base.ty(), declaration.base_offset(base)));
        let fields = class.fields().into_iter().map(|field| {
            let name = if anonymous_record(field).is_some() { String::new() } else { field.name() };
            (name, field.ty(), field.field_offset())
        });
        for (name, ty, bits) in bases.chain(fields) {
            let Some(offset) = bits.map(|bits| offset + bits / 8) else { continue };
            let dot = if path.is_empty() || name.is_empty() { "" } else { "." };
            let (path, ty) = (format!("{path}{dot}{name}"), ty.canonical());
            self.members.push(Subobject {
                path: path.clone(),
                is_named: !name.is_empty(),
                ty,
                offset,
            });
            let plain = ty.unqualified();
            let is_argument = self.arguments.iter().flatten().any(|it| it.unqualified() == plain);
            if plain.kind() == TypeClass::Record && !is_argument && is_in_standard_library(plain) {
                self.add_members(plain, &path, offset);
            }
        }
    }

    /// Innermost first.
    fn namespaces(&self) -> Vec<String> {
        let scopes = self.ty.declaration().into_iter().flat_map(|class| class.ancestors());
        scopes
            .filter(|scope| scope.kind() == CursorKind::Namespace)
            .map(|scope| scope.name())
            .collect()
    }

    /// The class that it is declared in, if any.
    pub fn outer_name(&self) -> Option<String> {
        let scope = self.ty.declaration()?.parent()?;
        scope.is_record().then(|| scope.name())
    }

    pub fn is_in_std(&self) -> bool {
        self.outer_name().is_none() && self.namespaces().last().is_some_and(|name| name == "std")
    }

    pub fn is_tr1(&self) -> bool {
        self.namespaces().iter().any(|name| name == "tr1")
    }

    pub fn is_gnu(&self) -> bool {
        self.library == StandardLibrary::Gnu
    }

    pub fn argument(&self, index: usize) -> Attempt<Type<'tu>> {
        self.arguments.get(index).copied().flatten().ok_or_else(unfamiliar)
    }

    /// The outermost member whose path ends in one of `names`, which `|` separates: they differ
    /// between libraries and between their versions.
    pub fn member(&self, names: &str) -> Attempt<&Subobject<'tu>> {
        let is_it = |member: &Subobject| names.split('|').any(|name| member.has_name(name));
        let found = self.members.iter().enumerate().filter(|(_, member)| is_it(member));
        let (index, member) = found
            .min_by_key(|(_, member)| member.path.matches('.').count())
            .ok_or_else(unfamiliar)?;
        self.used.borrow_mut().push(index);
        Ok(member)
    }

    pub fn offset(&self, names: &str) -> Attempt<usize> {
        self.member(names).map(|member| member.offset)
    }

    /// The offset of a member that must be a raw pointer.
    pub fn pointer(&self, names: &str) -> Attempt<usize> {
        match self.member(names)? {
            member if member.ty.unqualified().kind() == TypeClass::Pointer => Ok(member.offset),
            _ => Err("its allocator's pointers are not raw pointers".to_owned()),
        }
    }

    /// Fails unless a member lies where the runtime takes it to be.
    pub fn expect(&self, names: &str, offset: usize) -> Attempt<()> {
        if self.offset(names)? == offset { Ok(()) } else { Err(unfamiliar()) }
    }

    /// The members and bases of one type, in order.
    pub fn all_of(&self, ty: Type<'tu>) -> impl Iterator<Item = &Subobject<'tu>> {
        self.members.iter().filter(move |member| member.ty.unqualified() == ty.unqualified())
    }

    /// The members and bases that are instances of the templates `names`, in order.
    pub fn instances(&self, names: &str) -> impl Iterator<Item = &Subobject<'tu>> {
        let is_it = move |member: &&Subobject| {
            let name = template_name(member.ty);
            names.split('|').any(|it| it == name)
        };
        self.members.iter().filter(is_it)
    }

    /// Has the user's compiler confirm each offset that was asked for.
    pub fn confirm(&self, cx: &mut Context<'_, 'tu>) {
        let mut used = self.used.take();
        used.sort_unstable();
        used.dedup();
        for member in used.into_iter().map(|index| &self.members[index]) {
            cx.checks.confirm_offset(self.ty, &member.path, member.offset);
        }
    }
}
