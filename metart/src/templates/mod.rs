//! Gets the template instances that a lazy module lacks, from whatever can supply them.
//!
//! Invariant: only a library that [`crate::Build`] has opened has a supplier, and only a call or
//! [`Module::instantiate`] asks it. So a plain load and a stream never start a compiler.

pub(crate) mod request;

use crate::error::error;
use crate::model::Function;
use crate::model::blob::Named;
use crate::model::templates::{DeferredKind, UNTYPED, standard_header};
use crate::module::registry;
use crate::sync::{read, write};
use crate::{Error, Live, Module, Type};
use foldhash::HashMap;
use std::cell::Cell;
use std::sync::RwLock;

/// Why a request has no instance.
#[derive(Clone)]
pub(crate) enum Failure {
    /// Nothing in this process could compile it.
    NoSupplier,
    /// C++ finds no such function or type. It holds the compiler's first error.
    NoMatch(String),
    /// The function that C++ chooses has an error for these types.
    DoesNotCompile(String),
    /// The compiler could not be asked.
    Other(Error),
}

impl Failure {
    pub fn into_error(self, request: &str) -> Error {
        match self {
            Failure::NoSupplier => {
                error!(Unavailable, "`{request}` is not compiled: name it in `instantiate`")
            }
            Failure::NoMatch(said)
                if request.split(['(', ' ', ',', ')']).any(|it| it == UNTYPED) =>
            {
                error!(
                    Mismatch,
                    "cannot instantiate `{request}`: {said}; C++ deduces nothing from a callable, \
                 so give explicit template arguments, or make it a `std::function` first"
                )
            }
            Failure::NoMatch(said) | Failure::DoesNotCompile(said) => {
                error!(Mismatch, "cannot instantiate `{request}`: {said}")
            }
            Failure::Other(error) => error,
        }
    }
}

/// Loads the module for a request. The flag says whether it may start a compiler.
pub(crate) type Supplier = Box<dyn Fn(&str, bool) -> Result<Module, Failure> + Send + Sync>;

/// A lazy module that can be extended.
struct Library {
    module: Module,
    supplier: Supplier,
    instances: boxcar::Vec<Module>,
    /// The requests that have been loaded, or that C++ refuses.
    outcomes: RwLock<HashMap<String, Result<(), Failure>>>,
}

static LIBRARIES: boxcar::Vec<Library> = boxcar::Vec::new();

thread_local! {
    static MAY_COMPILE: Cell<bool> = const { Cell::new(true) };
}

impl Library {
    fn modules(&self) -> impl Iterator<Item = Module> {
        std::iter::once(self.module).chain(self.instances.iter().map(|it| *it.1))
    }

    fn describes(&self, ty: Type) -> bool {
        self.modules().any(|it| ty.module() == Some(it) || it.types().contains(&ty))
    }

    fn fetch(&self, request: &str) -> Result<(), Failure> {
        if let Some(known) = read(&self.outcomes).get(request) {
            return known.clone();
        }
        let outcome = (self.supplier)(request, MAY_COMPILE.get());
        let outcome = outcome.map(|module| _ = self.instances.push(module));
        if !matches!(outcome, Err(Failure::Other(_))) {
            write(&self.outcomes).insert(request.to_owned(), outcome.clone());
        }
        outcome
    }
}

fn libraries() -> impl Iterator<Item = &'static Library> {
    LIBRARIES.iter().map(|it| it.1)
}

pub(crate) fn add_supplier(module: Module, supplier: Supplier) {
    let (instances, outcomes) = Default::default();
    LIBRARIES.push(Library { module, supplier, instances, outcomes });
}

/// The lazy modules that can be extended, in the order in which they were built.
pub fn extensible() -> impl Iterator<Item = Module> {
    libraries().map(|it| it.module)
}

/// The modules that have been compiled for those, and loaded.
pub fn instance_modules() -> impl Iterator<Item = Module> {
    libraries().flat_map(|it| it.modules().skip(1))
}

/// Whether any call can have an instance: one that a module holds, or one that can be compiled.
#[inline]
pub fn is_active() -> bool {
    !LIBRARIES.is_empty() || registry::has_instances()
}

/// Runs `work`, in which this thread uses only the instances that are compiled already.
pub fn without_compiler<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            MAY_COMPILE.set(self.0);
        }
    }
    let _restore = Restore(MAY_COMPILE.replace(false));
    work()
}

/// Whose headers must declare what a request calls.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Class(Type),
    Function(&'a str),
    /// An operator, which belongs to any of its operands.
    Operands,
}

/// Loads the module for `request`, from the library that has `subject` and most of `types`.
pub(crate) fn fetch(request: &str, subject: Subject, types: &[Type]) -> Result<(), Failure> {
    let has_subject = |library: &&Library| match subject {
        Subject::Class(ty) => library.describes(ty),
        Subject::Function(name)
            if name.strip_prefix("std::").and_then(standard_header).is_some() =>
        {
            true
        }
        Subject::Function(name) => {
            registry::named(name).iter().any(|it| library.modules().any(|own| own == it.0))
        }
        Subject::Operands => types.iter().any(|&it| it.class().is_some() && library.describes(it)),
    };
    let count = |library: &&Library| types.iter().filter(|&&it| library.describes(it)).count();
    libraries().filter(has_subject).max_by_key(count).ok_or(Failure::NoSupplier)?.fetch(request)
}

/// Loads the module for a name, from the library that `module` belongs to.
pub(crate) fn fetch_name(module: Module, name: &str) -> Result<(), Failure> {
    let library = libraries().find(|it| it.modules().any(|own| own == module));
    library.ok_or(Failure::NoSupplier)?.fetch(name)
}

/// The functions that the loaded modules list for a request, or for any request to a callee. `admits`
/// says which modules count.
pub(crate) fn instances(name: &str, admits: impl Fn(Module) -> bool) -> Vec<Function<Live>> {
    let decode = |(module, named): (Module, Named)| match named {
        Named::Instances(record) if admits(module) => {
            module.decode::<Vec<Function<Live>>>(record).ok()
        }
        _ => None,
    };
    let mut functions: Vec<Function<Live>> = Vec::new();
    for function in registry::named(name).into_iter().filter_map(decode).flatten() {
        if functions.iter().all(|known| known.signature != function.signature) {
            functions.push(function);
        }
    }
    functions
}

impl Module {
    /// Whether it leaves templates for later.
    pub fn is_lazy(self) -> bool {
        self.directory().is_lazy
    }

    /// What a qualified name stands for, if [`Module::instantiate`] may have to compile it.
    pub fn deferred(self, name: &str) -> Option<DeferredKind> {
        let listed = registry::named(name).into_iter().find_map(|(module, named)| match named {
            Named::Deferred(kind) if module == self => Some(kind),
            _ => None,
        });
        let standard = name.strip_prefix("std::").and_then(standard_header);
        let unlisted = match standard {
            Some("string" | "string_view") => Some(DeferredKind::Plain),
            Some(_) => Some(DeferredKind::Template),
            None => name.contains('<').then_some(DeferredKind::Plain),
        };
        listed.or_else(|| unlisted.filter(|_| self.is_lazy()))
    }
}

impl Type {
    /// Whether it is an instance whose methods are stubs.
    pub fn is_deferred(self) -> bool {
        self.class().is_some_and(|it| it.deferred.is_some())
    }

    /// Has all methods of a small instance compiled, if they can be. Returns whether that has happened now.
    pub fn complete(self) -> bool {
        let deferred = self.class().and_then(|it| it.deferred.as_ref());
        deferred.is_some_and(|it| it.is_small)
            && fetch(self.name(), Subject::Class(self), &[]).is_ok()
            && !self.is_deferred()
    }
}
