//! Sorts a library's flat lists into the namespaces and classes that hold them.

use metart_model::python as names;
use metart_model::{Alias, Function, Library, TypeId, TypeKind, Variable, unqualified};
use std::collections::{BTreeMap, HashSet};

/// What a namespace or a class holds, apart from a class's own members.
#[derive(Default)]
pub struct Scope<'a> {
    /// The class or enum that it is.
    pub ty: Option<TypeId>,
    pub children: BTreeMap<&'a str, Scope<'a>>,
    pub functions: Vec<&'a Function>,
    pub variables: Vec<&'a Variable>,
    pub aliases: Vec<&'a Alias>,
}

/// The parts of a qualified name, outermost first.
pub fn parts(mut name: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while !name.is_empty() {
        found.insert(0, unqualified(name));
        name = metart_model::enclosing(name);
    }
    found
}

/// The name of a scope's class in the stub. One that Python cannot spell becomes private.
pub fn class_name(part: &str) -> String {
    if names::is_identifier(part) {
        return names::attribute(part).into_owned();
    }
    let spelt = part.replace('*', "ptr").replace('&', "ref").replace('-', "minus");
    format!("_{}", spelt.replace(|letter: char| !letter.is_alphanumeric(), "_"))
}

impl<'a> Scope<'a> {
    pub fn of(library: &'a Library) -> Scope<'a> {
        let mut global = Scope::default();
        for (def, id) in library.types.iter().zip(0..) {
            if matches!(def.kind, TypeKind::Class(_) | TypeKind::Enum(_)) {
                global.at(&parts(&def.name)).ty = Some(TypeId(id));
            }
        }
        library.functions.iter().for_each(|it| global.around(&it.name).functions.push(it));
        library.variables.iter().for_each(|it| global.around(&it.name).variables.push(it));
        library.aliases.iter().for_each(|it| global.around(&it.name).aliases.push(it));
        global
    }

    fn at(&mut self, path: &[&'a str]) -> &mut Scope<'a> {
        path.iter().fold(self, |scope, part| scope.children.entry(part).or_default())
    }

    fn around(&mut self, name: &'a str) -> &mut Scope<'a> {
        self.at(parts(name).split_last().map_or(&[], |(_, path)| path))
    }

    /// Adds the names that this scope declares.
    pub fn own_names(&self, library: &'a Library, found: &mut HashSet<&'a str>) {
        found.extend(self.children.keys());
        found.extend(self.functions.iter().map(|it| unqualified(&it.name)));
        found.extend(self.variables.iter().map(|it| unqualified(&it.name)));
        found.extend(self.aliases.iter().map(|it| unqualified(&it.name)));
        if let Some(TypeKind::Class(class)) = self.ty.map(|id| &library[id].kind) {
            found.extend(class.fields.iter().map(|it| it.name.as_str()));
            found.extend(class.methods.iter().map(|it| it.name.as_str()));
            found.extend(class.statics.iter().map(|it| it.name.as_str()));
        }
    }

    /// Adds the names declared anywhere below this scope.
    pub fn inner_names(&self, library: &'a Library, found: &mut HashSet<&'a str>) {
        for child in self.children.values() {
            child.own_names(library, found);
            child.inner_names(library, found);
        }
    }
}
