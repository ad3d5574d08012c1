//! Finds what the bindings name in the module that they were written for.

use crate::error::error;
use crate::model::blob::Named;
use crate::model::{self, TypeDef, TypeKind};
use crate::{Error, Live, Module, Result, Type};
use std::sync::OnceLock;

/// The value, for a binding that has no `Result` to put a failure in.
#[inline(always)]
#[track_caller]
pub fn expect<T>(result: Result<T>) -> T {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn fail(error: Error) -> ! {
        panic!("{error}")
    }
    match result {
        Ok(value) => value,
        Err(error) => fail(error),
    }
}

/// [`expect`] as a method.
pub trait OrPanic<T> {
    fn or_panic(self) -> T;
}

impl<T> OrPanic<T> for Result<T> {
    #[inline(always)]
    #[track_caller]
    fn or_panic(self) -> T {
        expect(self)
    }
}

/// The module of one file of bindings.
pub struct Bindings {
    name: &'static str,
    signature: u64,
    module: OnceLock<Module>,
}

impl Bindings {
    pub const fn new(name: &'static str, signature: u64) -> Bindings {
        Bindings { name, signature, module: OnceLock::new() }
    }

    pub(super) fn module(&self) -> Result<Module> {
        if let Some(&module) = self.module.get() {
            return Ok(module);
        }
        let (name, mut named) = (self.name, crate::modules());
        named.retain(|it| it.name() == name);
        match (named.iter().find(|it| it.signature() == self.signature), named.first()) {
            (Some(&module), _) => Ok(*self.module.get_or_init(|| module)),
            (None, Some(other)) => Err(error!(
                Module,
                "these bindings were not written for {other}: \
                 generate both from the same headers, with the same arguments"
            )),
            (None, None) => Err(crate::module::registry::unknown("module", name, Vec::new())),
        }
    }

    fn index_of(&self, ty: &str) -> Result<(Module, usize)> {
        let module = self.module()?;
        let index = module.directory().types.iter().position(|it| it.name == ty);
        Ok((module, index.ok_or_else(|| error!(Module, "{module} has no type `{ty}`"))?))
    }

    fn ty(&self, name: &str) -> Result<Type> {
        self.index_of(name).map(|(module, index)| module.types()[index])
    }

    /// A type as this very module describes it.
    fn def(&self, name: &str) -> Result<TypeDef<Live>> {
        let (module, index) = self.index_of(name)?;
        module.types()[index].confirm()?;
        module.decode(module.directory().types[index].record)
    }

    fn named(&self, name: &str) -> Result<impl Iterator<Item = Named>> {
        let names = self.module()?.directory().names.iter();
        Ok(names.filter(move |it| it.0 == name).map(|it| it.1))
    }

    /// `scope` is its class, or the name of a free function.
    pub(super) fn function(&self, scope: &str, signature: &str) -> Result<model::Function<Live>> {
        let module = self.module()?;
        let free = self.named(scope)?.find_map(|it| match it {
            Named::Functions(record) => Some(module.decode::<Vec<model::Function<Live>>>(record)),
            _ => None,
        });
        let is_it = |it: &model::Function<Live>| it.signature == signature;
        let mut found = free.transpose()?.into_iter().flatten().find(is_it);
        if found.is_none() {
            let def = self.def(scope)?;
            // What only a subclass may call comes first, since the class lists it as not callable.
            let mut all = def.derivation.map_or(Vec::new(), |it| it.constructors);
            all.extend(def.callback.map(|it| it.function));
            if let TypeKind::Class(class) = def.kind {
                all.extend(class.constructors.into_iter().chain(class.methods));
            }
            found = all.into_iter().find(is_it);
        }
        found.ok_or_else(|| error!(Module, "{module} has no `{signature}`"))
    }

    /// A global, or a static member of `class`.
    fn variable(&self, class: Option<&str>, name: &str) -> Result<model::Variable<Live>> {
        let module = self.module()?;
        let variable = match class {
            Some(class) => match self.def(class)?.kind {
                TypeKind::Class(class) => {
                    class.statics.into_iter().find(|it| it.name == name).map(Ok)
                }
                _ => None,
            },
            None => self.named(name)?.find_map(|it| match it {
                Named::Variable(record) => Some(module.decode(record)),
                _ => None,
            }),
        };
        variable.ok_or_else(|| error!(Module, "{module} has no `{name}`"))?
    }
}

/// A variable of a module, found on first use.
pub struct LazyVariable(OnceLock<model::Variable<Live>>);

impl LazyVariable {
    #[expect(clippy::new_without_default, reason = "it only initialises statics")]
    pub const fn new() -> LazyVariable {
        LazyVariable(OnceLock::new())
    }

    pub fn address(&'static self, bindings: &Bindings, class: Option<&str>, name: &str) -> *mut u8 {
        let variable = self.0.get_or_init(|| expect(bindings.variable(class, name)));
        expect(crate::value::variable_place(variable)).address()
    }
}

/// A type of a module, found on first use.
pub struct LazyType(OnceLock<Type>);

impl LazyType {
    #[expect(clippy::new_without_default, reason = "it only initialises statics")]
    pub const fn new() -> LazyType {
        LazyType(OnceLock::new())
    }

    #[inline]
    pub fn get(&self, bindings: &Bindings, name: &str) -> Type {
        *self.0.get_or_init(|| expect(bindings.ty(name)))
    }
}
