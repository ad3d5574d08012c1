//! The mangled names of types: libclang's, and the user's compiler's where the two may differ.

use super::Builder;
use super::names::{self, Argument};
use crate::clang::{Type, TypeKind};
use crate::code::Role;
use metart_model::{Scalar, TypeId};

/// Whether it is made only of what the ABI has always settled. GCC and Clang differ on `nullptr`,
/// on vectors and new number types, and on template arguments other than types and integers.
fn is_mangled_alike(ty: Type) -> bool {
    let ty = ty.core();
    match ty.kind() {
        TypeKind::Record | TypeKind::Enum => ty.declaration().is_none_or(|declaration| {
            let is_plain = |argument| match argument {
                Argument::Type(ty) => is_mangled_alike(ty),
                Argument::Text(text) => {
                    text != "nullptr"
                        && text.chars().all(|it| it.is_alphanumeric() || "_:-'".contains(it))
                }
            };
            let outer = declaration.parent().filter(|scope| scope.is_record());
            names::arguments(declaration).into_iter().flatten().all(is_plain)
                && outer.is_none_or(|class| is_mangled_alike(class.ty()))
        }),
        TypeKind::Function => ty.parameters().into_iter().chain(ty.result()).all(is_mangled_alike),
        TypeKind::MemberPointer => {
            ty.member_class().into_iter().chain(ty.pointee()).all(is_mangled_alike)
        }
        TypeKind::Scalar(Scalar::Nullptr) | TypeKind::Vector | TypeKind::Number => false,
        _ => true,
    }
}

impl<'tu> Builder<'_, 'tu> {
    /// What `typeid(T).name()` gives under Clang, read off the symbol of a function that takes a `T*`.
    pub(super) fn mangled(&mut self, ty: Type<'tu>) -> String {
        use TypeKind::*;
        let mut ask = || {
            let text = format!("using @ = {};", self.spell(ty).ok()?);
            let probe = self.question(&text, Role::MangledName).ok()??;
            let symbol = probe.symbol();
            Some(symbol.split_once(&probe.name())?.1.strip_prefix('P')?.to_owned())
        };
        let is_wanted = matches!(ty.kind(), Record | Enum | Function | MemberPointer);
        is_wanted.then(&mut ask).flatten().unwrap_or_default()
    }

    /// What it gives under the user's compiler, as far as that has been asked.
    pub(super) fn mangled_by_compiler(&mut self, ty: Type<'tu>) -> String {
        let by_clang = self.mangled(ty);
        let mut ask = || {
            let text = format!("using @ = {};", self.spell(ty).ok()?);
            let alias = self.memory.code.define("question", &text, Role::MangledName).ok()?;
            let answer = self.memory.manglings.get(&alias);
            if answer.is_none() && !self.unsure_manglings.contains(&alias) {
                self.unsure_manglings.push(alias);
            }
            answer?.clone()
        };
        let is_unsure = !by_clang.is_empty() && !is_mangled_alike(ty);
        is_unsure.then(&mut ask).flatten().unwrap_or(by_clang)
    }

    /// Lets a program that the user's compiler built find the type by its own name for it.
    pub(super) fn list_other_mangling(&mut self, id: TypeId) {
        let theirs = self.mangled_by_compiler(self.slot(id).ty);
        if theirs != self.library[id].mangled {
            self.library.other_manglings.push((theirs, id));
        }
    }
}
