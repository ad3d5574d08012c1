//! What a lazy module leaves for later: the code of templates, and the instances that only a
//! typedef names.
//!
//! Invariant: nothing here instantiates a template.

use super::interner::Interner;
use super::table::TypeTable;
use crate::ast::{is_polymorphic, is_standard_class, written_members};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::codegen::{Queries, check_spelling};
use crate::config::{Config, Pattern};
use foldhash::HashSet;
use metart_model::templates::{DeferredKind, Stub};
use metart_model::{Access, Alias, TypeKind, enclosing};

/// The most methods of a small class, with those of the instances that it derives from.
const FEW_METHODS: usize = 64;
/// The same for a class with virtual methods, whose vtable has most of them compiled anyway.
const FEW_WITH_VTABLE: usize = 400;

/// Whether it is an instance of a class template, or a class inside one.
pub fn is_instance(ty: Type) -> bool {
    ty.kind() == TypeClass::Record && ty.declaration().and_then(Cursor::pattern).is_some()
}

fn method_count(class: Type) -> usize {
    let bases = class.bases().into_iter().map(|base| base.ty().unqualified());
    let inherited = bases.filter(|&it| is_instance(it) && !is_standard_class(it));
    class.methods().len() + inherited.map(method_count).sum::<usize>()
}

/// Whether all methods of an instance compile in about the time of one. The few methods of a class
/// that is made from a large instance, as a solver is from a matrix, are slow too.
pub fn is_small(instance: Type) -> bool {
    let mut seen = vec![instance];
    for at in 0.. {
        let Some(&class) = seen.get(at) else { break };
        let most = if is_polymorphic(class) { FEW_WITH_VTABLE } else { FEW_METHODS };
        if !is_standard_class(class) && method_count(class) > most {
            return false;
        }
        let members = class.bases().into_iter().chain(class.fields()).map(Cursor::ty);
        let members = members.filter(|_| !is_standard_class(class));
        let arguments = class.template_arguments().into_iter().flatten();
        for part in members.chain(arguments).map(|it| it.core().unqualified()) {
            if is_instance(part) && !seen.contains(&part) {
                seen.push(part);
            }
        }
    }
    true
}

/// The declaration that has the default arguments and the written types of a function's parameters.
pub fn written_version(function: Cursor) -> Cursor {
    std::iter::successors(Some(function), |it| it.pattern()).last().unwrap_or(function)
}

pub fn stub(function: Cursor) -> Stub {
    let (is_generic, written) =
        (function.kind() == CursorKind::FunctionTemplate, written_version(function));
    let (mut least, mut most, mut binds_mutable) = (0u8, 0u8, false);
    for parameter in written.declared_parameters() {
        let ty = parameter.ty().canonical();
        // A pack hides its pattern.
        let is_pack = ty.kind() == TypeClass::Other && ty.spelling().ends_with("...");
        least = least.saturating_add((!is_pack && parameter.initializer().is_none()).into());
        most = if is_pack { u8::MAX } else { most.saturating_add(1) };
        binds_mutable |= is_pack || ty.pointee().is_some_and(|it| !it.is_const());
    }
    Stub { arity: (least, most), is_generic, binds_mutable }
}

/// What a declaration's name stands for, if that can be instantiated later.
pub fn deferred_kind(declaration: Cursor) -> Option<DeferredKind> {
    use CursorKind::*;
    match declaration.kind() {
        _ if declaration.access() != Access::Public => None,
        ClassTemplate | AliasTemplate | VariableTemplate => Some(DeferredKind::Template),
        Class | Struct | Union | Enum | Enumerator | Alias | Variable => Some(DeferredKind::Plain),
        _ => None,
    }
    .filter(|_| metart_model::python::is_identifier(&declaration.name()))
}

/// The names in an instance that are neither fields nor functions.
pub fn nested_names(instance: Cursor) -> Vec<(String, DeferredKind)> {
    let mut members = written_members(instance).0;
    let is_open = |it: &&Cursor| {
        it.kind() == CursorKind::Enum && !it.is_scoped() && it.access() == Access::Public
    };
    let enumerators: Vec<_> = members.iter().filter(is_open).flat_map(|it| it.children()).collect();
    members.extend(enumerators.into_iter().filter(|it| it.kind() == CursorKind::Enumerator));
    let mut seen = HashSet::default();
    let named = members.into_iter().filter_map(|it| Some((deferred_kind(it)?, it.name())));
    named.filter(|it| seen.insert(it.1.clone())).map(|(kind, name)| (name, kind)).collect()
}

/// The typedefs of instances by which tables of `class.cfg` name their classes.
pub fn configured_aliases<'tu>(
    config: &Config,
    queries: &Queries<'_, 'tu>,
    types: &mut Interner<'_, 'tu>,
) -> Vec<Alias> {
    let text = |pattern: &Pattern| pattern.is_plain().then(|| pattern.written.text.clone());
    let members = config.fields.iter().map(|it| &it.0).chain(config.methods.iter().map(|it| &it.0));
    let owners = members.filter_map(text).map(|it| enclosing(&it).to_owned());
    let names = owners.chain(config.classes.iter().filter_map(|it| text(&it.0)));
    let alias = |name: String| {
        check_spelling(&name).ok()?;
        let ty = queries.find_type(&name).filter(|&it| is_instance(it.unqualified()))?;
        Some(Alias { name, ty: types.intern(ty) })
    };
    names.filter_map(alias).collect()
}

/// Lists each of these typedefs: with its instance if that has been described, and else as deferred.
pub fn add_aliases<'tu>(table: &mut TypeTable<'tu>, typedefs: Vec<(String, Type<'tu>)>) {
    for (name, ty) in typedefs {
        match table.id(ty).filter(|&id| table.library[id].kind != TypeKind::Incomplete) {
            Some(ty) => table.library.aliases.push(Alias { name, ty }),
            None => table.library.deferred.push((name, DeferredKind::Plain)),
        }
    }
}

/// Leaves only the names of the types that another module describes.
pub fn forget_known(table: &mut TypeTable) {
    for id in table.library.ids() {
        if table.is_known(id) {
            let def = table.def_mut(id);
            (def.kind, def.protocols) = (TypeKind::Incomplete, None);
        }
    }
}
