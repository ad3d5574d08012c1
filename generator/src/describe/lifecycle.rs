//! How values of each type are made, copied and destroyed.

use super::allocation::Allocators;
use super::replacement::{assign_by_replacing, replacing_constructor};
use super::table::TypeTable;
use crate::ast::{FunctionDecl, look_up};
use crate::clang::{Cursor, Type, TypeClass};
use crate::code::Attempt;
use crate::codegen::{Calls, CodeWriter, EntryTable, Mangler, SpecialMember, Speller, Traits};
use metart_model::{
    Access, Allocator, EntryId, Function, Lifecycle, NOT_HELD, Special, StandardKind, TypeId,
    TypeKind, unqualified,
};

fn is_usable(method: &Cursor) -> bool {
    method.access() == Access::Public && !method.is_deleted()
}

/// The class, then each first base that shares its address and its virtual destructor.
fn destructor_chain<'tu>(class: Type<'tu>) -> Vec<Type<'tu>> {
    let is_virtual = |class: &Type| {
        class
            .methods()
            .iter()
            .any(|it| SpecialMember::Destroy.is(*it) && it.is_virtual() && is_usable(it))
    };
    let first_base = |class: &Type<'tu>| {
        let base = class.bases().into_iter().next().filter(|base| !base.is_virtual_base())?;
        (class.declaration()?.base_offset(base) == Some(0)).then(|| base.ty().unqualified())
    };
    std::iter::successors(Some(class), first_base).take_while(is_virtual).collect()
}

/// The pass that makes the entries for special member functions.
pub struct Lifecycles<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub traits: &'a Traits<'a, 'tu>,
    pub mangler: &'a Mangler<'a, 'tu>,
    pub calls: &'a Calls<'a, 'tu>,
    pub allocators: &'a Allocators<'a, 'tu>,
}

impl<'tu> Lifecycles<'_, 'tu> {
    /// Sets the lifecycle of each type, and the vtable of each class.
    pub fn run(&self, mut table: TypeTable<'tu>) -> TypeTable<'tu> {
        let is_held = held_types(&table);
        for (id, is_held) in table.library.ids().zip(is_held) {
            table.def_mut(id).lifecycle = match &table.library[id].kind {
                TypeKind::Class(_) | TypeKind::Standard(_) => {
                    self.class_lifecycle(id, is_held, &table)
                }
                TypeKind::Void | TypeKind::Function => {
                    Lifecycle::unavailable("it is no object type")
                }
                TypeKind::Opaque => Lifecycle::unavailable("its members are not known"),
                TypeKind::Incomplete => continue,
                TypeKind::MemberPointer { is_function: false } => {
                    let null = self.entries.plain_thunk("*(long*)result = -1;");
                    let default_construct = null.map_or_else(Special::Unavailable, Special::Entry);
                    Lifecycle { default_construct, ..Lifecycle::trivial() }
                }
                _ => Lifecycle::trivial(),
            };
            if is_held && table.library.class(id).is_some_and(|it| it.is_dynamic()) {
                let symbol = self.mangler.vtable(table[id].ty);
                table.class_mut(id).vtable = symbol.and_then(|it| self.entries.address(&it).ok());
            }
        }
        for id in table.library.ids() {
            if table[id].ty.kind() == TypeClass::Array {
                let element = table.library[table.leaf(id)].lifecycle.clone();
                table.def_mut(id).lifecycle = Lifecycle { delete: None, ..element };
            }
        }
        table
    }

    fn class_lifecycle(&self, id: TypeId, is_held: bool, table: &TypeTable<'tu>) -> Lifecycle {
        let class = table[id].ty;
        // Assigning to a block of a matrix, or to a base, is a slow compile that few need.
        let deferred = table.library.class(id).and_then(|it| it.deferred.as_ref());
        let is_base = || {
            let mut classes = table.library.ids().filter_map(|it| table.library.class(it));
            classes.any(|it| it.bases.iter().any(|base| base.ty == id))
        };
        let defers_assignment = deferred.is_some_and(|it| !it.is_small)
            && (!self.traits.of(class).has(SpecialMember::Default) || is_base());
        let special = |member| match self.traits.is_trivial(class, member) {
            true => Special::Trivial,
            false if !is_held => Special::Unavailable(NOT_HELD.to_owned()),
            false
                if defers_assignment
                    && matches!(member, SpecialMember::CopyAssign | SpecialMember::MoveAssign) =>
            {
                Special::Unavailable("its assignment is a template".to_owned())
            }
            false => {
                self.special(id, member, table).map_or_else(Special::Unavailable, Special::Entry)
            }
        };
        let mut lifecycle = Lifecycle {
            default_construct: special(SpecialMember::Default),
            copy_construct: special(SpecialMember::Copy),
            move_construct: special(SpecialMember::Move),
            copy_assign: special(SpecialMember::CopyAssign),
            move_assign: special(SpecialMember::MoveAssign),
            destroy: special(SpecialMember::Destroy),
            delete: None,
            allocator: Allocator::Global,
        };
        if is_held {
            lifecycle.delete = self
                .through_root(class, |root| format!("delete ({root}*)self;"))
                .and_then(Result::ok)
                .or_else(|| self.destroying_delete(class));
            lifecycle.allocator = self.allocators.of(class);
        }
        lifecycle
    }

    /// Such an `operator delete` runs the destructor itself, so only a `delete` expression will do.
    fn destroying_delete(&self, class: Type<'tu>) -> Option<EntryId> {
        let destroys = |it: &Cursor| it.ty().canonical().spelling().contains("destroying_delete_t");
        look_up(class, "operator delete").iter().any(destroys).then_some(())?;
        self.speller
            .spell(class)
            .and_then(|it| self.entries.plain_thunk(&format!("delete ({it}*)self;")))
            .ok()
    }

    /// A virtual destructor is reached through the furthest base that has it, so that a whole
    /// hierarchy shares one entry.
    fn through_root(
        &self,
        class: Type<'tu>,
        statement: impl Fn(&str) -> String,
    ) -> Option<Attempt<EntryId>> {
        let chain = destructor_chain(class);
        let entry = |class: Type<'tu>| {
            self.speller.spell(class).and_then(|it| self.entries.plain_thunk(&statement(&it)))
        };
        Some(entry(*chain.last()?).or_else(|_| entry(class)))
    }

    fn special(
        &self,
        id: TypeId,
        member: SpecialMember,
        table: &TypeTable<'tu>,
    ) -> Attempt<EntryId> {
        let class = table[id].ty;
        let (traits, methods) = (self.traits.of(class), class.methods());
        let declared = |member: SpecialMember| {
            methods.iter().copied().filter(move |&method| member.is(method))
        };
        if let Some(fallback) =
            member.fallback().filter(|&it| declared(member).next().is_none() && traits.has(it))
        {
            return self.special(id, fallback, table);
        }
        let is_constructor =
            matches!(member, SpecialMember::Default | SpecialMember::Copy | SpecialMember::Move);
        if is_constructor && class.declaration().is_some_and(Cursor::is_abstract) {
            return Err("it is abstract".to_owned());
        }
        // The traits report no constructor for a class whose destructor is not public.
        let is_uncertain =
            !traits.is_known() || (is_constructor && !traits.has(SpecialMember::Destroy));
        if !(traits.has(member) || is_uncertain && declared(member).any(|it| is_usable(&it))) {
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
        if member == SpecialMember::Copy {
            self.traits.check_elements_copy(class)?;
        }
        if let Some(make) = replacing_constructor(id, member, table).filter(|&it| traits.has(it)) {
            if make == SpecialMember::Copy {
                self.traits.check_elements_copy(class)?;
            }
            return assign_by_replacing(&self.speller.spell(class)?, make, self.code, self.entries);
        }
        if member == SpecialMember::Destroy
            && let Some(entry) = self.through_root(class, |root| member.statement(root))
        {
            return entry;
        }
        // An assignment that the library wrote has an address, which costs the compiler nothing.
        let is_plain = |method: &Cursor| {
            let decl = FunctionDecl::of(*method, Some(class));
            let is_taken = |it: &Type| {
                it.is_reference()
                    && it.pointee().is_some_and(Type::is_const)
                        == (member == SpecialMember::CopyAssign)
            };
            !method.is_defaulted()
                && method.pattern().is_none()
                && is_usable(method)
                && decl.result().kind() != TypeClass::Record
                && decl.parameters().iter().all(is_taken)
        };
        match declared(member)
            .find(is_plain)
            .filter(|_| matches!(member, SpecialMember::CopyAssign | SpecialMember::MoveAssign))
        {
            Some(method) => self.calls.direct_entry(&FunctionDecl::of(method, Some(class))),
            None => self
                .speller
                .spell(class)
                .and_then(|class| self.entries.plain_thunk(&member.statement(&class))),
        }
    }
}

/// By id, whether the runtime may have to make or destroy one: it is the library's own, or the
/// library holds or passes one. Code for any other would cost time, and might not link.
fn held_types(table: &TypeTable) -> Vec<bool> {
    let library = &table.library;
    let is_unsupported = |id: TypeId| match &library[id].kind {
        TypeKind::Standard(it) => matches!(it.kind, StandardKind::Unsupported { .. }),
        _ => false,
    };
    let passed = |id: TypeId| match &library[id].kind {
        TypeKind::Pointer(it) | TypeKind::LvalueReference(it) | TypeKind::RvalueReference(it) => {
            let is_standard = matches!(library[it.ty].kind, TypeKind::Standard(_));
            let is_adapted = library.class(it.ty).is_some_and(|class| class.adapter.is_some());
            (is_adapted || is_standard && !is_unsupported(it.ty)).then_some(it.ty)
        }
        _ => Some(id),
    };
    let signature = |function: &Function| {
        let types = function.params.iter().map(|param| param.ty).chain([function.result.ty]);
        types.filter(|_| function.call.is_ok()).filter_map(passed).collect::<Vec<_>>()
    };
    let instances = library.instances.iter().map(|it| &it.function);
    let mut pending: Vec<_> =
        library.functions.iter().chain(instances).flat_map(signature).collect();
    pending.extend(library.variables.iter().map(|variable| variable.ty.ty));
    pending.extend(
        library
            .aliases
            .iter()
            .filter_map(|alias| passed(alias.ty))
            .filter(|&id| !is_unsupported(id)),
    );
    pending.extend(library.ids().filter(|&id| table[id].is_requested));
    for id in table.library.ids() {
        let loops = library[id].protocols.iter().flat_map(|it| [it.range, it.const_range, it.pair]);
        pending.extend(loops.flatten().filter_map(|it| passed(it.element)));
        let def = &library[id];
        let constructors = def.derivation.iter().flat_map(|it| &it.constructors);
        let callback = def.callback.iter().map(|it| &it.function);
        let virtuals = def.virtuals.iter().map(|it| &it.function);
        pending.extend(constructors.chain(callback).chain(virtuals).flat_map(signature));
        if let TypeKind::Class(class) = &library[id].kind {
            // Conversions make objects of a class that has an adapter, even for a reference parameter.
            let is_adapted =
                class.adapter.is_some() || class.array.is_some() || class.refers_to.is_some();
            pending.extend((class.is_own || class.deferred.is_some() || is_adapted).then_some(id));
            pending.extend(class.constructors.iter().chain(&class.methods).flat_map(signature));
            pending.extend(class.statics.iter().map(|variable| variable.ty.ty));
        }
    }
    pending.retain(|&id| !table.is_known(id));
    let mut is_held = vec![false; table.len()];
    while let Some(id) = pending.pop() {
        // The standard library does not export the members of its own helpers.
        let is_helper = is_unsupported(id) && unqualified(&library[id].name).starts_with('_');
        if !is_helper && !std::mem::replace(&mut is_held[id.0 as usize], true) {
            // An array takes its lifecycle from its element, even if another module has that.
            let is_array = table[id].ty.kind() == TypeClass::Array;
            pending.extend(table[id].parts.iter().filter(|&&it| is_array || !table.is_known(it)));
        }
    }
    is_held
}
