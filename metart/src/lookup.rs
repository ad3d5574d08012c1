//! Finds classes, types, functions, variables and enumerators by their qualified names.

use crate::call::Candidate;
use crate::error::error;
use crate::model::blob::{Category, Named};
use crate::model::templates::{is_template_argument, split_template};
use crate::model::{Function, Scalar, unqualified};
use crate::module::registry;
use crate::sync::{Memo, leak};
use crate::{Arg, Field, Klass, Live, Member, Method, Module, Result, Type, templates};

/// What a qualified name stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Type(Type),
    /// Free functions, or the methods of a class.
    Function(Method),
    /// A global, or a data member of a class.
    Variable(Field),
    Enumerator(Arg<'static>),
}

/// The kind of a [`Symbol`], which is known before anything is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Class,
    Enum,
    Alias,
    Function,
    Variable,
    Enumerator,
}

impl Module {
    /// Every qualified name that its library declares, other than those of methods and data members.
    pub fn names(self) -> impl Iterator<Item = (&'static str, SymbolKind)> {
        let types =
            |category, kind| self.own_types(category).map(move |ty: Type| (ty.name(), kind));
        let others = self.directory().names.iter().filter_map(|(name, named)| {
            let kind = match named {
                Named::Alias(_) => SymbolKind::Alias,
                Named::Functions(_) => SymbolKind::Function,
                Named::Variable(_) => SymbolKind::Variable,
                Named::Enumerator(_) => SymbolKind::Enumerator,
                Named::Deferred(_) => SymbolKind::Alias,
                Named::Former(_) | Named::Instances(_) => return None,
            };
            Some((name.as_ref(), kind))
        });
        types(Category::Class, SymbolKind::Class)
            .chain(types(Category::Enum, SymbolKind::Enum))
            .chain(others)
    }

    /// What a qualified name means in this very module, whatever others declare. It is decoded anew
    /// each time, so the caller keeps it.
    pub fn symbol(self, name: &str) -> Option<Symbol> {
        let own = registry::named(name).into_iter().filter(|(module, _)| *module == self);
        let listed = own.filter_map(|(_, named)| match named {
            Named::Functions(record) => {
                overload_set(name, self.decode(record).ok()?).map(Symbol::Function)
            }
            Named::Variable(record) => {
                Some(Symbol::Variable(Field::variable(None, leak(self.decode(record).ok()?))))
            }
            Named::Enumerator(id) => enumerator(self.ty(id)?, unqualified(name)),
            Named::Alias(id) => self.ty(id).map(Symbol::Type),
            Named::Former(_) | Named::Instances(_) | Named::Deferred(_) => None,
        });
        let types = self.types().iter().filter(|ty| ty.name() == name).map(|&ty| Symbol::Type(ty));
        listed.chain(types).next()
    }

    /// What a qualified name such as `Grid<int>` stands for. If this is a module that [`crate::Build`]
    /// made, and it lacks the name, that is compiled.
    pub fn instantiate(self, name: &str) -> Result<Symbol> {
        match find(name)? {
            Some(Symbol::Type(ty)) if !ty.def().lifecycle.is_held() && ty.name().ends_with('>') => {
                _ = templates::fetch_name(self, ty.name());
                return Ok(Symbol::Type(ty));
            }
            Some(Symbol::Type(ty)) if ty.complete() => return Ok(Symbol::Type(ty)),
            Some(found) => return Ok(found),
            None if !is_template_argument(name) => {
                return Err(error!(Mismatch, "`{name}` is no C++ name"));
            }
            None => {}
        }
        templates::fetch_name(self, name).map_err(|failure| failure.into_error(name))?;
        find(name)?.ok_or_else(|| error!(NotFound, "`{name}` is no type, variable or function"))
    }

    /// The other qualified names that `name` may stand for, nearest first, where a namespace in it
    /// is an alias or has a `using namespace`.
    pub fn other_names(self, name: &str) -> Vec<String> {
        /// A namespace may use one inside it, which would give ever longer names.
        const MOST: usize = 32;
        let mut found = vec![name.trim_start_matches("::").to_owned()];
        for at in 0..MOST {
            let Some(name) = found.get(at).cloned() else { break };
            for &(user, used) in &self.directory().used_namespaces {
                let other = match name.strip_prefix(user) {
                    Some(rest) if user.is_empty() => format!("{used}::{rest}"),
                    Some(rest) if rest.starts_with("::") => format!("{used}{rest}"),
                    _ => continue,
                };
                let is_inside_used = name.strip_prefix(used).is_some_and(|it| it.starts_with("::"));
                if !(is_inside_used && used.len() > user.len() || found.contains(&other)) {
                    found.push(other);
                }
            }
        }
        found.split_off(1)
    }

    /// The classes that its library declares.
    pub fn classes(self) -> impl Iterator<Item = Klass> {
        self.own_types(Category::Class).map(Klass::listed)
    }
}

/// The names of one kind in all modules, sorted, once each.
pub fn names(kind: SymbolKind) -> Vec<&'static str> {
    let all = crate::modules().into_iter().flat_map(Module::names);
    let mut names: Vec<_> = all.filter(|it| it.1 == kind).map(|it| it.0).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn once_each<T: Copy + Eq + std::hash::Hash>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    all.filter(|it| seen.insert(*it)).collect()
}

/// The classes that the libraries declare.
pub fn classes() -> Vec<Klass> {
    once_each(crate::modules().into_iter().flat_map(Module::classes))
}

/// The enums that the libraries declare.
pub fn enums() -> Vec<Type> {
    once_each(crate::modules().into_iter().flat_map(|module| module.own_types(Category::Enum)))
}

/// Looks for `name`, and then for each of its [`Module::other_names`].
fn by_any_name<T>(name: &str, look: fn(&str) -> Result<Option<T>>) -> Result<Option<T>> {
    if let Some(found) = look(name)? {
        return Ok(Some(found));
    }
    // A template hides those of other namespaces, though it has no instance yet.
    let head = name.split('<').next().unwrap_or(name);
    if registry::named(head).iter().any(|it| matches!(it.1, Named::Deferred(_))) {
        return Ok(None);
    }
    let mut others = crate::modules().into_iter().flat_map(|it| it.other_names(name));
    others.find_map(|it| look(&it).transpose()).transpose()
}

/// A type that a loaded module lists, a pointer to any type, or another spelling of a scalar.
fn loaded_type(name: &str) -> Result<Option<Type>> {
    if let Some(ty) = registry::known_type(name)? {
        return Ok(Some(ty));
    }
    if let Some(target) = name.trim_end().strip_suffix('*').map(str::trim) {
        let bare = target.strip_suffix("const").filter(|it| it.ends_with([' ', '*']));
        let bare = bare.or_else(|| target.strip_prefix("const ").filter(|it| !it.ends_with('*')));
        let pointer = |ty: Type| Type::pointer_to(ty.const_if(bare.is_some()));
        return Ok(find_type(bare.unwrap_or(target).trim())?.map(pointer));
    }
    Ok(Some(Type::of_scalar(match name.strip_prefix("std::").unwrap_or(name) {
        "int8_t" => Scalar::SignedChar,
        "uint8_t" => Scalar::UnsignedChar,
        "int16_t" | "short int" => Scalar::Short,
        "uint16_t" => Scalar::UnsignedShort,
        "int32_t" | "signed" => Scalar::Int,
        "uint32_t" | "unsigned" => Scalar::UnsignedInt,
        "int64_t" | "ptrdiff_t" | "intptr_t" | "ssize_t" | "long int" => Scalar::Long,
        "uint64_t" | "size_t" | "uintptr_t" => Scalar::UnsignedLong,
        _ => return Ok(None),
    })))
}

/// The type with this name or alias, loading its module from `METART_PATH` if need be.
pub fn find_type(name: &str) -> Result<Option<Type>> {
    registry::or_load(name, || by_any_name(name, loaded_type))
}

/// Like [`find_type`], but a name that no module knows is an error.
pub fn get_type(name: &str) -> Result<Type> {
    find_type(name)?.ok_or_else(|| {
        let types = crate::modules().into_iter().flat_map(|module| module.types());
        registry::unknown("type", name, types.map(|ty| ty.name()).collect())
    })
}

/// The class with this name or alias, loading its module from `METART_PATH` if need be.
#[inline]
pub fn get_class(name: &str) -> Result<Klass> {
    match registry::recent_type(name).map_or_else(|| find_type(name), |ty| Ok(Some(ty)))? {
        Some(ty) => Klass::of(ty),
        None => Err(registry::unknown("class", name, names(SymbolKind::Class))),
    }
}

/// The free functions of this name, from all the modules that are loaded.
pub(crate) fn loaded_function(name: &str) -> Option<Method> {
    static KNOWN: Memo<String, Option<Method>> = Memo::new();
    KNOWN.get(name.to_owned(), || {
        let decode = |(module, named): (Module, Named)| match named {
            Named::Functions(record) => module.decode::<Vec<Function<Live>>>(record).ok(),
            _ => None,
        };
        let mut functions: Vec<Function<Live>> = Vec::new();
        for function in registry::named(name).into_iter().filter_map(decode).flatten() {
            match functions.iter_mut().find(|known| known.signature == function.signature) {
                Some(known) if known.call.is_err() => *known = function,
                Some(_) => {}
                None => functions.push(function),
            }
        }
        overload_set(name, functions)
    })
}

fn overload_set(name: &str, functions: Vec<Function<Live>>) -> Option<Method> {
    let functions = leak(functions);
    let candidates = functions.iter().map(|function| Candidate::new(function, None)).collect();
    let own_name = functions.first()?.names().find(|it| *it == name.trim_start_matches("::"))?;
    Some(Method::new(own_name, None, false, candidates))
}

fn enumerator(ty: Type, name: &str) -> Option<Symbol> {
    let found = ty.enumeration()?.enumerators.iter().find(|it| it.name == name)?;
    Some(Symbol::Enumerator(Arg::immediate(ty, found.value as u128)))
}

/// A function, a variable or an enumerator that a module lists under exactly this name.
fn listed(name: &str) -> Option<Symbol> {
    static VARIABLES: Memo<String, Option<Field>> = Memo::new();
    registry::named(name).into_iter().find_map(|(module, named)| match named {
        Named::Functions(_) => loaded_function(name).map(Symbol::Function),
        Named::Enumerator(id) => enumerator(module.ty(id)?, unqualified(name)),
        Named::Variable(record) => {
            let decode = || Some(Field::variable(None, leak(module.decode(record).ok()?)));
            VARIABLES.get(name.to_owned(), decode).map(Symbol::Variable)
        }
        Named::Alias(_) | Named::Former(_) | Named::Instances(_) | Named::Deferred(_) => None,
    })
}

/// What `name` means inside a class or an enum.
fn nested(scope: Type, name: &str) -> Result<Option<Symbol>> {
    let Ok(class) = Klass::of(scope) else { return Ok(enumerator(scope, name)) };
    match class.find_member(name)? {
        Some(Member::Method(method)) => return Ok(Some(Symbol::Function(method))),
        Some(Member::Field(field)) => return Ok(Some(Symbol::Variable(field))),
        None => {}
    }
    let mut inherited = scope.subobjects().iter().map(|part| format!("{}::{name}", part.ty));
    let ty = |name: &str| registry::known_type(name).ok().flatten().map(Symbol::Type);
    Ok(inherited.find_map(|name| listed(&name).or_else(|| ty(&name))))
}

fn loaded_symbol(name: &str) -> Result<Option<Symbol>> {
    // As in C++, a function or a variable hides a class of its name.
    if let Some(found) = listed(name) {
        return Ok(Some(found));
    }
    if let Some(ty) = loaded_type(name)? {
        return Ok(Some(Symbol::Type(ty)));
    }
    if let Some(function) =
        split_template(name).and_then(|it| loaded_function(it.0)?.explicit(name))
    {
        return Ok(Some(Symbol::Function(function)));
    }
    let short = unqualified(name);
    let scope = name.strip_suffix(short).and_then(|it| it.strip_suffix("::"));
    let find_scope = |scope| registry::or_load(scope, || loaded_symbol(scope));
    match scope.filter(|it| !it.is_empty()).map(find_scope).transpose()?.flatten() {
        Some(Symbol::Type(scope)) => nested(scope, short),
        _ => Ok(None),
    }
}

/// Whatever has this qualified name, loading its module from `METART_PATH` if need be.
pub fn find(name: &str) -> Result<Option<Symbol>> {
    registry::or_load(name, || by_any_name(name, loaded_symbol))
}

fn get<T>(
    what: &str,
    name: &str,
    kind: SymbolKind,
    pick: impl Fn(Symbol) -> Option<T>,
) -> Result<T> {
    find(name)?.and_then(pick).ok_or_else(|| registry::unknown(what, name, names(kind)))
}

/// The free functions of this name, or the methods that `Class::name` names.
pub fn get_function(name: &str) -> Result<Method> {
    get("function", name, SymbolKind::Function, |found| match found {
        Symbol::Function(method) => Some(method),
        _ => None,
    })
}

/// The global of this name, or the data member that `Class::name` names.
pub fn get_variable(name: &str) -> Result<Field> {
    get("variable", name, SymbolKind::Variable, |found| match found {
        Symbol::Variable(field) => Some(field),
        _ => None,
    })
}

/// The enumerator of this qualified name, as an argument of its enum's type.
pub fn get_enumerator(name: &str) -> Result<Arg<'static>> {
    get("enumerator", name, SymbolKind::Enumerator, |found| match found {
        Symbol::Enumerator(value) => Some(value),
        _ => None,
    })
}

/// The error for a type that [`crate::type_by_mangled`] does not know.
pub fn undescribed(mangled: &str) -> crate::Error {
    let name = crate::itanium::demangle_type(mangled);
    let cure = match name.contains('<') {
        true => format!("run metagen with --instantiate '{name}'"),
        false => "give metagen the header that declares it, and link or load the output".to_owned(),
    };
    error!(NotFound, "no module describes `{name}`: {cure}")
}

/// The class that `class.cfg` says `was` once called `name`.
pub fn renamed_class(name: &str) -> Option<Type> {
    registry::named(name).into_iter().find_map(|(module, named)| match named {
        Named::Former(id) => module.ty(id),
        _ => None,
    })
}
