//! How values of each type are made, copied and destroyed.

use super::function::Site;
use super::traits::Member;
use super::{Attempt, Builder};
use crate::clang::{Cursor, Type, TypeKind as Shape};
use metart_model::{
    self as model, Access, Allocator, EntryId, Function, Lifecycle, Special, StandardKind, TypeId,
    TypeKind,
};

fn is_usable(method: &Cursor) -> bool {
    method.access() == Access::Public && !method.is_deleted()
}

/// The class, then each first base that shares its address and its virtual destructor.
fn destructor_chain<'tu>(class: Type<'tu>) -> Vec<Type<'tu>> {
    let is_virtual = |class: &Type| {
        class.methods().iter().any(|it| Member::Destroy.is(*it) && it.is_virtual() && is_usable(it))
    };
    let first_base = |class: &Type<'tu>| {
        let base = class.bases().into_iter().next().filter(|base| !base.is_virtual_base())?;
        (class.declaration()?.base_offset(base) == Some(0)).then(|| base.ty().unqualified())
    };
    std::iter::successors(Some(class), first_base).take_while(is_virtual).collect()
}

impl<'tu> Builder<'_, 'tu> {
    /// An entry for a constructor that only zeroes or copies bytes.
    pub(super) fn trivial_constructor(
        &mut self,
        class: Type<'tu>,
        constructor: Cursor,
    ) -> Option<Attempt<EntryId>> {
        let members = [Member::Default, Member::Copy, Member::Move].into_iter();
        let member =
            members.into_iter().find(|it| constructor.is_defaulted() && it.is(constructor))?;
        let body = match member {
            _ if !self.is_trivial(class, member) => return None,
            Member::Default => "__builtin_memset(result, 0, *(const MetaSize*)target);",
            _ => "__builtin_memcpy(result, argv[0], *(const MetaSize*)target);",
        };
        let size = class.size()?;
        Some(self.thunk_name(body).and_then(|thunk| self.sized_entry(&thunk, size)))
    }

    pub(super) fn lifecycles(&mut self) {
        let is_held = self.held_types();
        for id in self.library.ids() {
            let ty = self.slot(id).ty;
            let lifecycle = match &self.library[id].kind {
                TypeKind::Class(_) | TypeKind::Standard(_) => {
                    self.class_lifecycle(id, is_held[id.0 as usize])
                }
                TypeKind::Void | TypeKind::Function => {
                    Lifecycle::unavailable("it is no object type")
                }
                TypeKind::Opaque => Lifecycle::unavailable("its members are not known"),
                TypeKind::Incomplete => continue,
                TypeKind::MemberPointer { is_function: false } => {
                    let null = self
                        .plain_thunk("*(long*)result = -1;")
                        .map_or_else(Special::Unavailable, Special::Entry);
                    Lifecycle { default_construct: null, ..Lifecycle::trivial() }
                }
                _ => Lifecycle::trivial(),
            };
            self.def_mut(id).lifecycle = lifecycle;
            let is_dynamic = self.library.class(id).is_some_and(|it| it.is_dynamic());
            let symbol =
                (is_dynamic && is_held[id.0 as usize]).then(|| self.vtable_symbol(ty)).flatten();
            let vtable = symbol.and_then(|symbol| self.address(&symbol).ok());
            if let TypeKind::Class(class) = &mut self.def_mut(id).kind {
                class.vtable = vtable;
            }
        }
        for id in self
            .library
            .ids()
            .filter(|&id| self.slots[id.0 as usize].ty.kind() == Shape::Array)
            .collect::<Vec<_>>()
        {
            let leaf = self.ids[&self.slot(id).ty.leaf()];
            self.def_mut(id).lifecycle =
                Lifecycle { delete: None, ..self.library[leaf].lifecycle.clone() };
        }
    }

    /// By id, whether the runtime may have to make or destroy one: it is the library's own, or the
    /// library holds or passes one. Code for any other would cost time, and might not link.
    fn held_types(&self) -> Vec<bool> {
        let library = &self.library;
        let is_unsupported = |id: TypeId| match &library[id].kind {
            TypeKind::Standard(it) => matches!(it.kind, StandardKind::Unsupported { .. }),
            _ => false,
        };
        let passed = |id: TypeId| match &library[id].kind {
            TypeKind::Pointer(it)
            | TypeKind::LvalueReference(it)
            | TypeKind::RvalueReference(it) => {
                let is_standard = matches!(library[it.ty].kind, TypeKind::Standard(_));
                (is_standard && !is_unsupported(it.ty)).then_some(it.ty)
            }
            _ => Some(id),
        };
        let signature = |function: &Function| {
            let types = function.params.iter().map(|param| param.ty).chain([function.result.ty]);
            types.filter(|_| function.call.is_ok()).filter_map(passed).collect::<Vec<_>>()
        };
        let mut pending: Vec<_> = library.functions.iter().flat_map(signature).collect();
        pending.extend(library.variables.iter().map(|variable| variable.ty.ty));
        pending.extend(
            library
                .aliases
                .iter()
                .filter_map(|alias| passed(alias.ty))
                .filter(|&id| !is_unsupported(id)),
        );
        pending.extend(self.requested.iter().filter_map(|ty| self.ids.get(ty)));
        for id in self.library.ids() {
            let loops =
                library[id].protocols.iter().flat_map(|it| [it.range, it.const_range, it.pair]);
            pending.extend(loops.flatten().filter_map(|it| passed(it.element)));
            if let TypeKind::Class(class) = &library[id].kind {
                pending.extend(class.is_own.then_some(id));
                pending.extend(class.constructors.iter().chain(&class.methods).flat_map(signature));
                pending.extend(class.statics.iter().map(|variable| variable.ty.ty));
            }
        }
        let mut is_held = vec![false; self.slots.len()];
        while let Some(id) = pending.pop() {
            // The standard library does not export the members of its own helpers.
            let is_helper =
                is_unsupported(id) && model::unqualified(&library[id].name).starts_with('_');
            if !is_helper && !std::mem::replace(&mut is_held[id.0 as usize], true) {
                pending.extend(&self.slot(id).parts);
            }
        }
        is_held
    }

    fn class_lifecycle(&mut self, id: TypeId, is_held: bool) -> Lifecycle {
        let class = self.slot(id).ty;
        let mut special = |member| match self.is_trivial(class, member) {
            true => Special::Trivial,
            false if !is_held => Special::Unavailable(
                "the library only refers to it: name it in `instantiate`".to_owned(),
            ),
            false => self.special(class, member).map_or_else(Special::Unavailable, Special::Entry),
        };
        let mut lifecycle = Lifecycle {
            default_construct: special(Member::Default),
            copy_construct: special(Member::Copy),
            move_construct: special(Member::Move),
            copy_assign: special(Member::CopyAssign),
            move_assign: special(Member::MoveAssign),
            destroy: special(Member::Destroy),
            delete: None,
            allocator: Allocator::Global,
        };
        if is_held {
            lifecycle.delete = self
                .through_root(class, |root| format!("delete ({root}*)self;"))
                .and_then(Result::ok)
                .or_else(|| self.destroying_delete(class));
            lifecycle.allocator = self.allocator(class);
        }
        lifecycle
    }

    /// Such an `operator delete` runs the destructor itself, so only a `delete` expression will do.
    fn destroying_delete(&mut self, class: Type<'tu>) -> Option<EntryId> {
        let destroys = |it: &Cursor| it.ty().canonical().spelling().contains("destroying_delete_t");
        crate::classes::look_up(class, "operator delete").iter().any(destroys).then_some(())?;
        self.spell(class).and_then(|it| self.plain_thunk(&format!("delete ({it}*)self;"))).ok()
    }

    /// A virtual destructor is reached through the furthest base that has it, so that a whole
    /// hierarchy shares one entry.
    fn through_root(
        &mut self,
        class: Type<'tu>,
        statement: impl Fn(&str) -> String,
    ) -> Option<Attempt<EntryId>> {
        let chain = destructor_chain(class);
        let mut entry =
            |class: Type<'tu>| self.spell(class).and_then(|it| self.plain_thunk(&statement(&it)));
        Some(entry(*chain.last()?).or_else(|_| entry(class)))
    }

    fn special(&mut self, class: Type<'tu>, member: Member) -> Attempt<EntryId> {
        let (traits, methods) = (self.traits(class), class.methods());
        let declared =
            |member: Member| methods.iter().copied().filter(move |&method| member.is(method));
        if let Some(fallback) =
            member.fallback().filter(|&it| declared(member).next().is_none() && traits.has(it))
        {
            return self.special(class, fallback);
        }
        let is_constructor = matches!(member, Member::Default | Member::Copy | Member::Move);
        if is_constructor && class.declaration().is_some_and(Cursor::is_abstract) {
            return Err("it is abstract".to_owned());
        }
        // The traits deny every constructor to a class whose destructor is hidden.
        let is_doubtful = !traits.is_known() || (is_constructor && !traits.has(Member::Destroy));
        if !(traits.has(member) || is_doubtful && declared(member).any(|it| is_usable(&it))) {
            let named = [member].into_iter().chain(member.fallback());
            return Err(
                match named.into_iter().find_map(|it| Some((it.noun(), declared(it).next()?))) {
                    Some((noun, method)) if method.is_deleted() => format!("its {noun} is deleted"),
                    Some((noun, method)) if method.access() != Access::Public => {
                        format!("its {noun} is {}", method.access())
                    }
                    _ => format!("it has no usable {}", member.noun()),
                },
            );
        }
        if member == Member::Copy {
            self.check_elements_copy(class)?;
        }
        if let Some(entry) = self.assign_by_replacing(class, member) {
            return entry;
        }
        if member == Member::Destroy
            && let Some(entry) = self.through_root(class, |root| member.statement(root))
        {
            return entry;
        }
        // An assignment that the library wrote has an address, which costs the compiler nothing.
        let is_plain = |method: &Cursor| {
            let site = Site::of(*method, Some(class));
            let is_taken = |it: &Type| {
                it.is_reference()
                    && it.pointee().is_some_and(Type::is_const) == (member == Member::CopyAssign)
            };
            !method.is_defaulted()
                && method.pattern().is_none()
                && is_usable(method)
                && site.result().kind() != Shape::Record
                && site.parameters().iter().all(is_taken)
        };
        match declared(member)
            .find(is_plain)
            .filter(|_| matches!(member, Member::CopyAssign | Member::MoveAssign))
        {
            Some(method) => self.direct_entry(&Site::of(method, Some(class))),
            None => self.spell(class).and_then(|class| self.plain_thunk(&member.statement(&class))),
        }
    }
}
