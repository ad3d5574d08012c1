//! Finds types, functions and variables by their qualified names.

use crate::model::blob::{Category, Named};
use crate::module::registry;
use crate::{Result, Type};

/// The type with this name or alias, loading its module from `METART_PATH` if need be.
pub fn find_type(name: &str) -> Result<Option<Type>> {
    registry::or_load(name, || registry::known_type(name))
}

/// Like [`find_type`], but a name that no module knows is an error.
pub fn get_type(name: &str) -> Result<Type> {
    find_type(name)?.ok_or_else(|| {
        let types = crate::modules().into_iter().flat_map(|module| module.types());
        registry::unknown("type", name, types.map(|ty| ty.name()).collect())
    })
}

/// The type whose `typeid(T).name()` this is.
pub fn type_by_mangled(mangled: &str) -> Option<Type> {
    registry::by_mangled(mangled)
}

/// The class that `class.cfg` says `was` once called `name`.
pub fn renamed_class(name: &str) -> Option<Type> {
    registry::named(name).into_iter().find_map(|(module, named)| match named {
        Named::Former(id) => module.ty(id),
        _ => None,
    })
}

/// Every described class that derives from `base`, directly or not. It decodes all classes.
pub fn derived_classes(base: Type) -> Vec<Type> {
    registry::class_types().into_iter().filter(|&ty| ty != base && ty.is_a(base)).collect()
}

/// The enums that the libraries declare.
pub fn enums() -> Vec<Type> {
    crate::modules().into_iter().flat_map(|module| module.own_types(Category::Enum)).collect()
}
