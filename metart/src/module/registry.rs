//! The names of all registered modules, in one table for the process.
//!
//! Invariant: no library code and no call into the dynamic loader runs under the table's lock.

use super::images;
use super::load;
use crate::error::error;
use crate::model::Scalar;
use crate::model::blob::{Blob, Category, Detail, Directory, Named, TypeListing};
use crate::sync::{advance_generation, leak, read, write};
use crate::types::Description;
use crate::{Error, Module, Result, Type, abi, suggest};
use crossbeam_utils::atomic::AtomicCell;
use foldhash::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, RwLock};

#[derive(Default)]
struct Registry {
    modules: Vec<Module>,
    /// The addresses of the images whose modules have been registered or refused.
    seen: HashSet<usize>,
    /// Why modules that the program brought in itself were refused.
    refusals: Vec<Error>,
    /// Types on whose layout those modules disagree with a registered one.
    disputed: HashMap<&'static str, Error>,
    types: HashMap<&'static str, Type>,
    mangled: HashMap<&'static str, Type>,
    names: HashMap<&'static str, Vec<(Module, Named)>>,
}

static REGISTRY: LazyLock<RwLock<Registry>> = LazyLock::new(|| {
    let builtins = Scalar::ALL.iter().map(|&scalar| Type::of_scalar(scalar)).chain([Type::VOID]);
    let types = builtins.map(|ty| (ty.name(), ty)).collect();
    RwLock::new(Registry { types, ..Registry::default() })
});
impl Registry {
    /// The listings of `directory` that contradict a registered module.
    fn disagreements<'a>(
        &self,
        directory: &Directory<'a>,
    ) -> impl Iterator<Item = (&'a str, Error)> {
        let layouts = directory.types.iter().filter(|new| !new.is_local).filter_map(|new| {
            let (module, known) = self.types.get(new.name)?.description().listed?;
            let is_complete = |it: &TypeListing| it.detail != Detail::Incomplete;
            let has_layout = |it: &TypeListing| it.category != Category::Other;
            let differs = is_complete(new) && is_complete(known) && new.layout != known.layout;
            (differs && !known.is_local && (has_layout(new) || has_layout(known))).then(|| {
                let error = error!(
                    Module,
                    "module `{}` and {module} disagree on the layout of `{}`: \
                     generate both from the same headers, with the same flags",
                    directory.name,
                    new.name
                );
                (new.name, error)
            })
        });
        let is_opposed = |module: &&Module| {
            let signs = module.directory().char_is_signed.zip(directory.char_is_signed);
            signs.is_some_and(|(known, new)| known != new)
        };
        let sign = self.modules.iter().find(is_opposed).map(|module| {
            let error = error!(
                Module,
                "module `{}` and {module} disagree on the sign of `char`: \
                 generate both with -fsigned-char, or both with -funsigned-char",
                directory.name
            );
            // The registered modules keep their `char`.
            ("", error)
        });
        layouts.chain(sign)
    }

    fn admit(&mut self, descriptor: &'static abi::Descriptor, blob: Blob<'static>, path: PathBuf) {
        let disputes: Vec<_> = self.disagreements(&blob.directory).collect();
        if let Some((_, first)) = disputes.first() {
            self.refusals.push(first.clone());
            self.disputed.extend(disputes);
            RECENT.iter().for_each(|slot| slot.store(None));
            return;
        }
        blob.directory.char_is_signed.into_iter().for_each(Scalar::set_char_is_signed);
        let module = Module::new(descriptor, blob, path);
        let listings = &module.directory().types;
        let descriptions = listings.iter().map(|listing| Description::listed(module, listing));
        let descriptions = leak(descriptions.collect::<Vec<_>>());
        self.types.reserve(listings.len());
        let mut fuller = Vec::new();
        let intern = |(listing, description): (&'static TypeListing, &'static Description)| {
            let known = self.types.get(listing.name).copied();
            let is_shared = |known: &Type| {
                !listing.is_local && known.description().listed.is_none_or(|(_, it)| !it.is_local)
            };
            let ty =
                known.filter(is_shared).unwrap_or_else(|| Type::new(listing.name, description));
            if ty.description().listed.is_some_and(|(_, it)| it.detail < listing.detail) {
                fuller.push((ty, description));
            }
            self.types.entry(listing.name).or_insert(ty);
            if !listing.mangled.is_empty() {
                self.mangled.entry(listing.mangled).or_insert(ty);
            }
            ty
        };
        let types = listings.iter().zip(descriptions).map(intern).collect();
        module.set_types(types);
        // Only now: another thread may decode such a type at once, and needs the module's table.
        fuller.into_iter().for_each(|(ty, description)| ty.set_description(description));
        for &(mangled, id) in &module.directory().other_manglings {
            self.mangled.extend(module.ty(id).map(|ty| (mangled, ty)));
        }
        for (name, named) in &module.directory().names {
            self.names.entry(name).or_default().push((module, *named));
            if module.directory().is_lazy || matches!(named, Named::Instances(_)) {
                HAS_INSTANCES.store(true, Ordering::Relaxed);
            }
        }
        self.modules.push(module);
        advance_generation();
    }

    fn ty(&self, name: &str) -> Option<Type> {
        let alias = |&(module, named): &(Module, Named)| match named {
            Named::Alias(id) => module.ty(id),
            _ => None,
        };
        self.types.get(name).copied().or_else(|| self.names.get(name)?.iter().find_map(alias))
    }
}

/// Registers the modules that have appeared in the process since the last scan.
pub(super) fn scan() {
    for image in images::module_images() {
        let is_seen = read(&REGISTRY).seen.contains(&image.address);
        let Some(modules) = (!is_seen).then(|| image.pin_modules()).flatten() else { continue };
        let (path, mut registry) = (image.path(), write(&REGISTRY));
        if !registry.seen.insert(image.address) {
            continue;
        }
        let refusal = |cause| error!(Module, "a module in {} is refused: {cause}", path.display());
        for module in modules {
            match module {
                Ok((descriptor, blob)) => registry.admit(descriptor, blob, path.clone()),
                Err(cause) => registry.refusals.push(refusal(cause)),
            }
        }
    }
}

pub(super) fn check_agreement(directory: &Directory) -> Result<()> {
    read(&REGISTRY).disagreements(directory).next().map_or(Ok(()), |(_, error)| Err(error))
}

static HAS_INSTANCES: AtomicBool = AtomicBool::new(false);

/// Whether any module is lazy, or lists a call of a template.
#[inline]
pub(crate) fn has_instances() -> bool {
    HAS_INSTANCES.load(Ordering::Relaxed)
}

pub(super) fn refusals() -> Vec<Error> {
    read(&REGISTRY).refusals.clone()
}

/// Every module in the process, linked in or loaded, in the order of registration.
pub fn modules() -> Vec<Module> {
    scan();
    read(&REGISTRY).modules.clone()
}

impl Type {
    /// A module whose global `operator new` and `operator delete` serve this type.
    #[inline]
    pub fn allocating_module(self) -> Result<&'static abi::Descriptor> {
        let module = self.module().or_else(|| find(|registry| registry.modules.first().copied()));
        module.map(Module::descriptor).ok_or_else(|| error!(Module, "no module is loaded"))
    }
}

/// Looks in the table and, failing that, looks again after a scan.
#[inline]
fn find<T>(look: impl Fn(&Registry) -> Option<T>) -> Option<T> {
    let found = look(&read(&REGISTRY));
    found.or_else(|| {
        scan();
        look(&read(&REGISTRY))
    })
}

/// Whether two names differ only in white space, or in a leading `::`.
pub(crate) fn same_spelling(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.trim_start().trim_start_matches("::").bytes().filter(|it| !it.is_ascii_whitespace())
    }
    letters(a).eq(letters(b))
}

fn is_complete(ty: &Type) -> bool {
    ty.description().listed.is_none_or(|(_, listing)| listing.detail != Detail::Incomplete)
}

/// Types that [`known_type`] has given, by a hash of their names. Reading it takes no lock.
static RECENT: [AtomicCell<Option<Type>>; 512] = [const { AtomicCell::new(None) }; 512];

#[inline(always)]
fn recent_slot(name: &str) -> &'static AtomicCell<Option<Type>> {
    &RECENT[foldhash::fast::FixedState::default().hash_one(name.as_bytes()) as usize % RECENT.len()]
}

/// What [`known_type`] gives, if it has been asked lately by the type's own name.
#[inline(always)]
pub(crate) fn recent_type(name: &str) -> Option<Type> {
    recent_slot(name).load().filter(|ty| ty.name() == name)
}

/// The complete type of that name or alias, among the modules in the process.
pub(crate) fn known_type(name: &str) -> Result<Option<Type>> {
    let checked = |registry: &Registry, ty: Type| match registry.disputed.get(ty.name()) {
        Some(dispute) => Err(dispute.clone()),
        None => Ok(ty).inspect(|&ty| recent_slot(ty.name()).store(Some(ty))),
    };
    let exact = find(|it| it.ty(name).filter(is_complete).map(|ty| checked(it, ty)));
    let respelled = || {
        let registry = read(&REGISTRY);
        let mut names = registry.types.keys().chain(registry.names.keys());
        let ty =
            registry.ty(names.find(|known| same_spelling(known, name))?).filter(is_complete)?;
        Some(checked(&registry, ty))
    };
    let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"_:".contains(&it);
    let has_one_spelling = !name.starts_with(':') && name.bytes().all(is_plain);
    if has_one_spelling { exact } else { exact.or_else(respelled) }.transpose()
}

/// Tries `look`, and again after loading a module from `METART_PATH` that declares `name`.
pub(crate) fn or_load<T>(name: &str, look: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
    match look()? {
        None if load::load_describing(name)?.is_some() => look(),
        found => Ok(found),
    }
}

/// The type whose `typeid(T).name()` this is.
pub fn by_mangled(mangled: &str) -> Option<Type> {
    find(|registry| registry.mangled.get(mangled).copied())
}

/// What each module says that a qualified name stands for, other than a type's own name.
pub(crate) fn named(name: &str) -> Vec<(Module, Named)> {
    find(|it| it.names.get(name.trim_start_matches("::")).cloned()).unwrap_or_default()
}

/// The type of that name. `describe` runs if no module lists it.
pub(super) fn intern(name: &str, describe: impl FnOnce(&str) -> Description) -> Type {
    find(|registry| registry.types.get(name).copied()).unwrap_or_else(|| {
        let name = leak(name.to_owned()).as_str();
        *write(&REGISTRY).types.entry(name).or_insert_with(|| Type::new(name, leak(describe(name))))
    })
}

/// Every class that some module describes, its library's own or not, once each.
pub(crate) fn class_types() -> Vec<Type> {
    let is_class = |module: Module, ty: &Type| {
        ty.description()
            .listed
            .is_some_and(|(its, it)| its == module && it.category == Category::Class)
    };
    let classes = |module: Module| module.types().iter().filter(move |ty| is_class(module, ty));
    modules().into_iter().flat_map(classes).copied().collect()
}

/// Every described class that derives from `base`, directly or not. It decodes all classes.
pub fn derived_classes(base: Type) -> Vec<Type> {
    class_types().into_iter().filter(|&ty| ty != base && ty.is_a(base)).collect()
}

/// The error for a name that no module knows. `what` is "class", "function" or the like.
#[cold]
pub(crate) fn unknown(what: &str, name: &str, candidates: Vec<&str>) -> Error {
    let mut message = format!("no such {what}: `{name}`{}", suggest::hint(name, candidates));
    let mut modules: Vec<_> = modules().iter().map(|module| module.name()).collect();
    // An instance has the name of its library.
    modules.dedup();
    message += &match modules.as_slice() {
        [] => "\nno module is linked in or loaded".to_owned(),
        names => format!("\nmodules searched: {}", names.join(", ")),
    };
    refusals().iter().for_each(|refusal| message += &format!("\n{refusal}"));
    message += &format!(
        "\nLink metagen's output, load its module, or put that module's folder on METART_PATH. \
         A linker drops it from a static archive unless the program calls `{}<module name>()`, \
         as METART_KEEP(<module name>) does.",
        abi::KEEP_SYMBOL_PREFIX
    );
    error!(NotFound, "{message}")
}
