//! The virtual methods that a subclass can override.

use super::Signature;
use crate::error::error;
use crate::itanium::slot_of;
use crate::model::{Derivation, Function, Overrider, TypeDef, VirtualMethod};
use crate::sync::{SideTable, leak};
use crate::{Entry, Klass, Live, Result, Type};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

/// One virtual method of a class, as its final overrider declares it.
#[derive(Clone, Copy)]
pub struct Overridable {
    pub function: &'static Function<Live>,
    pub(super) declared: &'static VirtualMethod<Live>,
    pub(super) overrider: &'static Overrider<Live>,
}

impl Overridable {
    /// The class that declares it.
    pub fn class(&self) -> Type {
        self.overrider.class
    }

    /// Fails, with the reason, if it cannot be overridden.
    pub fn check(&self) -> Result<()> {
        self.entry_function().map(drop)
    }

    pub(super) fn entry_function(&self) -> Result<Entry> {
        let refusal = |reason| {
            error!(
                Unavailable,
                "`{}` cannot be overridden, because {reason}", self.function.signature
            )
        };
        self.declared.enter.as_ref().copied().map_err(refusal)
    }
}

pub(super) fn derivation(class: Klass) -> Result<Option<&'static Derivation<Live>>> {
    let (ty, def) = (class.ty(), class.def());
    let reason = match def {
        _ if ty.def().derivation.is_some() => return Ok(ty.def().derivation.as_deref()),
        Some(def) if def.is_final => "it is final".to_owned(),
        Some(def) if !def.is_polymorphic => return Ok(None),
        _ => crate::call::explain::layout_only(ty).unwrap_or_else(|| match def {
            Some(_) => {
                "its destructor is private, or no cast leads to one of its virtual bases".to_owned()
            }
            None => "it is a class of the standard library".to_owned(),
        }),
    };
    Err(error!(Unavailable, "no class can derive from `{class}`, because {reason}"))
}

/// The virtual methods of `base`, as the module of `class` lists them. Another module's description of
/// the base may be the one in use, and have none.
fn declared_by(base: Type, class: Type) -> Result<&'static [VirtualMethod<Live>]> {
    let own = class.module().filter(|_| base.def().virtuals.is_empty());
    let listing = own
        .and_then(|it| Some((it, it.directory().types.iter().find(|it| it.name == base.name())?)));
    let Some((module, listing)) = listing else { return Ok(&base.def().virtuals) };
    Ok(&leak(module.decode::<TypeDef<Live>>(listing.record)?).virtuals)
}

/// libclang has laid the vtable out, and the user's compiler has made the pointers to members.
fn confirm(method: &Overridable) -> Result<()> {
    let described = method.class().class().into_iter().flat_map(|it| &it.methods);
    let same = described
        .filter(|it| it.is_virtual && it.declared_in.is_none())
        .find(|it| it.overrides(method.function));
    match same.and_then(|it| it.call.as_ref().ok()).filter(|it| it.is_direct) {
        Some(call) if slot_of(call.entry.raw().target) != method.declared.slot => Err(error!(
            Module,
            "the compiler and libclang disagree on the vtable of `{}`, at `{}`: run metagen with the library's own flags",
            method.class(),
            method.function.signature
        )),
        _ => Ok(()),
    }
}

fn list(class: Klass) -> Result<Vec<Overridable>> {
    let describe = |overrider: &'static Overrider<Live>| {
        let declared = declared_by(overrider.class, class.ty())?.get(overrider.index);
        let declared = declared.ok_or_else(|| {
            error!(Module, "two modules disagree on the virtual methods of `{}`", overrider.class)
        })?;
        let method = Overridable { function: &declared.function, declared, overrider };
        confirm(&method).map(|()| method)
    };
    derivation(class)?.into_iter().flat_map(|it| &it.overriders).map(describe).collect()
}

/// Every virtual method of the class but its destructor, whatever its access. It is an error if
/// nothing can derive from the class.
pub fn virtual_methods(class: Klass) -> Result<&'static [Overridable]> {
    static LISTS: SideTable<OnceLock<Result<Vec<Overridable>>>> = SideTable::new();
    LISTS.at(class.ty().index()).get_or_init(|| list(class)).as_deref().map_err(Clone::clone)
}

/// Of `named`, which index `methods`, those that a callable can override, each with the parameters that
/// it would get. `types` are those of its own parameters, where they are known.
pub(super) fn suiting(
    methods: &[Overridable],
    named: &[usize],
    arity: &RangeInclusive<usize>,
    types: &[Option<Type>],
) -> Vec<(usize, Vec<usize>)> {
    let takes = |&at: &usize| Some((at, Signature::passed(methods[at].function, arity)?));
    let all: Vec<_> = named.iter().filter_map(takes).collect();
    let core =
        |ty: Type| ty.without_reference().pointee().map_or(ty.without_reference(), |it| it.ty);
    let those = |fits: fn(Type, Type) -> bool| {
        let suits = |(at, passed): &&(usize, Vec<usize>)| {
            let declared = passed.iter().map(|&it| methods[*at].function.params[it].ty);
            declared.zip(types).all(|(it, own)| own.is_none_or(|own| fits(core(it), core(own))))
        };
        all.iter().filter(suits).cloned().collect::<Vec<_>>()
    };
    let exact = those(|declared, own| declared == own);
    match exact.is_empty() && all.len() > 1 {
        true => those(|declared, own| {
            declared.is_a(own) || (declared.class().is_none() && own.class().is_none())
        }),
        false if exact.is_empty() => all,
        false => exact,
    }
}
