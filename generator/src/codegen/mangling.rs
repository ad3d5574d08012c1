//! The mangled names of types: libclang's, and the user's compiler's where the two may differ.

use super::queries::Queries;
use super::speller::Speller;
use super::writer::CodeWriter;
use crate::ast::{Argument, is_local, key_function, written_arguments};
use crate::clang::{Type, TypeClass};
use crate::code::{FragmentId, FragmentKind};
use crate::symbols::Symbols;
use foldhash::HashMap;
use metart_model::Scalar;
use std::cell::RefCell;

/// Whether it is made only of types that all compilers mangle alike. GCC and Clang differ on `nullptr`,
/// on vectors and new number types, and on template arguments other than types and integers.
fn is_mangled_alike(ty: Type) -> bool {
    let ty = ty.core();
    match ty.kind() {
        TypeClass::Record | TypeClass::Enum => ty.declaration().is_none_or(|declaration| {
            let is_plain = |argument| match argument {
                Argument::Type(ty) => is_mangled_alike(ty),
                Argument::Text(text) => {
                    text != "nullptr"
                        && text.chars().all(|it| it.is_alphanumeric() || "_:-'".contains(it))
                }
            };
            let outer = declaration.parent().filter(|scope| scope.is_record());
            written_arguments(declaration).into_iter().flatten().all(is_plain)
                && outer.is_none_or(|class| is_mangled_alike(class.ty()))
        }),
        TypeClass::Function => ty.parameters().into_iter().chain(ty.result()).all(is_mangled_alike),
        TypeClass::MemberPointer => {
            ty.member_class().into_iter().chain(ty.pointee()).all(is_mangled_alike)
        }
        TypeClass::Scalar(Scalar::Nullptr) | TypeClass::Vector | TypeClass::Number => false,
        _ => true,
    }
}

/// By the alias of a type, the mangled name that the user's compiler gives it, if it accepts the alias.
pub type Manglings = HashMap<FragmentId, Option<String>>;

pub struct Mangler<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub symbols: Option<&'a Symbols>,
    /// The compiler's answers so far.
    pub known: &'a Manglings,
    /// The aliases that it has yet to be asked about.
    pub unknown: RefCell<Vec<FragmentId>>,
}

impl<'tu> Mangler<'_, 'tu> {
    /// What `typeid(T).name()` gives under Clang, read off the symbol of a function that takes a `T*`.
    pub fn by_clang(&self, ty: Type<'tu>) -> String {
        use TypeClass::*;
        let mut ask = || {
            let text = format!("using @ = {};", self.speller.spell(ty).ok()?);
            let probe = self.queries.ask(&text, FragmentKind::MangledName).ok()??;
            let symbol = probe.symbol();
            Some(symbol.split_once(&probe.name())?.1.strip_prefix('P')?.to_owned())
        };
        let is_wanted = matches!(ty.kind(), Record | Enum | Function | MemberPointer);
        is_wanted.then(&mut ask).flatten().unwrap_or_default()
    }

    /// What it gives under the user's compiler, as far as that has been asked.
    pub fn by_compiler(&self, ty: Type<'tu>) -> String {
        let by_clang = self.by_clang(ty);
        let mut ask = || {
            let text = format!("using @ = {};", self.speller.spell(ty).ok()?);
            let alias = self.code.define("question", &text, FragmentKind::MangledName).ok()?;
            let (answer, mut unknown) = (self.known.get(&alias), self.unknown.borrow_mut());
            if answer.is_none() && !unknown.contains(&alias) {
                unknown.push(alias);
            }
            answer?.clone()
        };
        let is_unsure = !by_clang.is_empty() && !is_mangled_alike(ty);
        is_unsure.then(&mut ask).flatten().unwrap_or(by_clang)
    }

    /// The address of the class's vtable, unless that is known to be missing.
    pub fn vtable(&self, class: Type<'tu>) -> Option<String> {
        let symbol = format!("_ZTV{}", Some(self.by_compiler(class)).filter(|it| !it.is_empty())?);
        let is_missing = self.symbols.is_some_and(|symbols| !symbols.defines(&symbol));
        if is_missing && key_function(class).is_some_and(|key| key.definition().is_none()) {
            return None;
        }
        // A class of one translation unit has no table that another could define.
        if is_local(class) {
            return None;
        }
        // With no key function it is emitted wherever a constructor is, which may be nowhere. And
        // unlike an `asm` label, a `weakref` does not clash with the vtable's definition under LTO.
        // Without `used`, GCC's LTO loses it when the table that refers to it is in another partition.
        self.code
            .declare(
                "vtable",
                &format!("static char @ __attribute__((weakref(\"{symbol}\"), used));"),
            )
            .map(|name| format!("&{name}"))
            .ok()
    }
}
