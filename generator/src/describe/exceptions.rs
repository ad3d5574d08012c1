//! Finds the classes that the library may throw, so that Python can make them exception classes.
//!
//! A wrong answer costs only convenience: such a class works as any other does, and a thrown object
//! arrives whatever its class. So where there is no evidence, a name may decide.

use super::table::TypeTable;
use super::usage::Usage;
use crate::clang::{Type, TypeClass};
use crate::codegen::{EntryTable, Speller};
use crate::headers::Headers;
use crate::symbols::Symbols;
use foldhash::{HashMap, HashSet};
use metart_model::{Access, Class, Library, Special, TypeId, TypeKind, unqualified};

pub struct Exceptions<'a, 'tu> {
    pub headers: &'a Headers,
    pub symbols: Option<&'a Symbols>,
    pub usage: &'a Usage,
    pub speller: &'a Speller<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    /// What `class.cfg` says of a class.
    pub ruled: &'a HashMap<TypeId, bool>,
}

fn public_bases(class: &Class) -> impl Iterator<Item = TypeId> {
    class.bases.iter().filter(|it| it.access == Access::Public).map(|it| it.ty)
}

/// The types for which a polymorphic class needs type information: itself, and all of its bases.
fn in_polymorphic_classes(library: &Library) -> HashSet<TypeId> {
    let is_dynamic = |id: &TypeId| library.class(*id).is_some_and(Class::is_dynamic);
    let (mut pending, mut found): (Vec<_>, HashSet<_>) =
        (library.ids().filter(is_dynamic).collect(), HashSet::default());
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(library.class(id).into_iter().flat_map(|it| &it.bases).map(|it| it.ty));
        }
    }
    found
}

fn has_text(class: Type) -> bool {
    let is_text = |ty: Type| {
        let core = ty.canonical().core();
        let is_character = matches!(core.kind(), TypeClass::Scalar(it) if it.is_character());
        is_character || core.declaration().is_some_and(|it| it.name() == "basic_string")
    };
    class.fields().iter().any(|it| is_text(it.ty()))
        || class.methods().iter().filter_map(|it| it.ty().canonical().result()).any(is_text)
}

impl<'tu> Exceptions<'_, 'tu> {
    /// Sets `is_exception` and `throw` of each class. It needs their lifecycles.
    pub fn run(&self, mut table: TypeTable<'tu>) -> TypeTable<'tu> {
        let library = &table.library;
        let is_possible = |id: &TypeId| {
            let is_plain =
                library.class(*id).is_some_and(|it| it.adapter.is_none() && it.array.is_none());
            is_plain && self.ruled.get(id) != Some(&false)
        };
        let classes: Vec<_> = library.ids().filter(is_possible).collect();
        let needs_type_info = in_polymorphic_classes(library);
        let has_sign = |id: &TypeId| self.has_sign(&table, *id, needs_type_info.contains(id));
        let found =
            with_relatives(library, &classes, classes.iter().copied().filter(has_sign).collect());
        for id in classes.into_iter().filter(|it| found.contains(it)) {
            let can_copy =
                !matches!(table.library[id].lifecycle.copy_construct, Special::Unavailable(_));
            let (ty, class) = (table[id].ty, table.class_mut(id));
            class.is_exception = true;
            if can_copy
                && class.layout_only.is_none()
                && !class.is_abstract
                && class.shallow_copy.is_none()
            {
                let body = |name| format!("throw *static_cast<const {name}*>(self);");
                let entry =
                    self.speller.spell(ty).and_then(|it| self.entries.plain_thunk(&body(it)));
                class.throw = entry.ok();
            }
        }
        table
    }

    fn has_sign(&self, table: &TypeTable<'tu>, id: TypeId, needs_type_info: bool) -> bool {
        let (def, ty) = (&table.library[id], table[id].ty);
        let name = || unqualified(&def.name).to_lowercase();
        // Only a `throw`, a `catch` or a `typeid` makes type information for any other class.
        let exports_type_info =
            |it: &Symbols| !needs_type_info && it.defines(&format!("_ZTI{}", def.mangled));
        let is_own = matches!(&def.kind, TypeKind::Class(it) if it.is_own);
        self.ruled.contains_key(&id)
            || def.name == "std::exception"
            || ty.declaration().is_some_and(|it| self.usage.is_thrown(it, self.headers))
            || (is_own && self.symbols.is_some_and(exports_type_info))
            || (is_own && name().ends_with("exception"))
            || (is_own
                && ["error", "failure"].iter().any(|it| name().ends_with(it))
                && has_text(ty))
    }
}

/// Adds the classes that derive from one of `found`, and the bases that serve only such classes.
fn with_relatives(
    library: &Library,
    classes: &[TypeId],
    mut found: HashSet<TypeId>,
) -> HashSet<TypeId> {
    let bases = |id| library.class(id).into_iter().flat_map(public_bases);
    let mut derived = HashMap::<TypeId, Vec<TypeId>>::default();
    for &id in classes {
        bases(id).for_each(|base| derived.entry(base).or_default().push(id));
    }
    loop {
        let is_base_of_exceptions = |id: TypeId| {
            let Some(all) = derived.get(&id) else { return false };
            let count = |only_base: bool| {
                let counts =
                    |it: &&TypeId| found.contains(it) && (!only_base || bases(**it).count() == 1);
                all.iter().filter(counts).count()
            };
            let is_counted = library.class(id).is_some_and(|it| it.intrusive_pointer.is_some());
            // The root of a hierarchy also has classes that only the library's sources throw.
            !is_counted && (count(false) == all.len() || 2 * count(true) >= all.len())
        };
        let is_new = |&id: &TypeId| {
            !found.contains(&id)
                && (bases(id).any(|it| found.contains(&it)) || is_base_of_exceptions(id))
        };
        let new: Vec<_> = classes.iter().copied().filter(is_new).collect();
        if new.is_empty() {
            return found;
        }
        found.extend(new);
    }
}
