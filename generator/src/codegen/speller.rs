//! Spells a type so that generated code may use it, even if it is private or has no name.
//!
//! Invariant: appending `*` or `&` to a spelling gives a pointer or a reference to the type, even for
//! an array or a function.

use super::writer::CodeWriter;
use crate::ast::{
    Argument, class_key, cv_qualifiers, declarator_of, first_enumerator, float_typedef,
    function_qualifiers, is_va_list, mentions_float_typedef, written_arguments,
};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;
use foldhash::HashMap;
use metart_model::{Access, Scalar};
use std::cell::RefCell;

/// A template argument that is no type. Clang prints an integer with no suffix, whatever its size.
fn spell_value(printed: &str) -> String {
    let cast = printed.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    if let Some((ty, value)) =
        cast.filter(|(_, value)| value.trim_start_matches('-').parse::<u128>().is_ok())
    {
        return format!("({ty}){}", spell_value(value));
    }
    let wide = |bits: u128| format!("(__uint128_t({}u) << 64 | {}u)", bits >> 64, bits as u64);
    match printed.parse::<i128>() {
        Ok(value) if value > u64::MAX.into() || value < i64::MIN.into() => {
            format!("__int128_t{}", wide(value as u128))
        }
        Ok(value) if value > i64::MAX.into() => format!("{value}u"),
        Ok(value) if value == i64::MIN.into() => format!("({} - 1)", value + 1),
        Ok(_) => printed.to_owned(),
        Err(_) => printed.parse().map_or_else(|_| printed.replace("'@'", "'\\100'"), wide),
    }
}

pub struct Speller<'a, 'tu> {
    code: &'a CodeWriter,
    known: RefCell<HashMap<Type<'tu>, Attempt<String>>>,
}

impl<'a, 'tu> Speller<'a, 'tu> {
    pub fn new(code: &'a CodeWriter) -> Self {
        Speller { code, known: RefCell::default() }
    }

    pub fn spell(&self, ty: Type<'tu>) -> Attempt<String> {
        let bare = ty.unqualified();
        let known = self.known.borrow().get(&bare).cloned();
        let spelling = known.unwrap_or_else(|| {
            let spelling = self.spell_unqualified(bare);
            self.known.borrow_mut().insert(bare, spelling.clone());
            spelling
        });
        Ok(spelling? + cv_qualifiers(ty))
    }

    /// A function type's parameter list, with its parentheses.
    pub fn parameters(&self, function: Type<'tu>) -> Attempt<String> {
        let list = function.parameters().into_iter().map(|parameter| self.spell(parameter));
        let mut list = list.collect::<Attempt<Vec<_>>>()?;
        list.extend(function.is_variadic().then(|| "...".to_owned()));
        Ok(format!("({}){}", list.join(", "), function_qualifiers(function)))
    }

    /// A function's result and its parameter list, as the user's compiler sees them.
    pub fn signature(&self, function: Cursor<'tu>) -> Attempt<(String, String)> {
        let (written, ty) = (function.ty(), function.ty().canonical());
        let result = ty.result().expect("it is a function");
        if !mentions_float_typedef(written) {
            return Ok((self.spell(result)?, self.parameters(ty)?));
        }
        let mut list = Vec::new();
        for (written, adjusted) in written.parameters().into_iter().zip(ty.parameters()) {
            list.push(self.spell_as_written(written, adjusted)?);
        }
        list.extend(ty.is_variadic().then(|| "...".to_owned()));
        let parameters = format!("({}){}", list.join(", "), function_qualifiers(ty));
        Ok((self.spell_as_written(written.result().unwrap_or(result), result)?, parameters))
    }

    /// Spells `ty`, and keeps a [`float_typedef`] that it is `written` with or leads to.
    fn spell_as_written(&self, written: Type<'tu>, ty: Type<'tu>) -> Attempt<String> {
        let meanings = std::iter::successors(Some(written), |it| Some(it.typedef()?.1));
        let inner = meanings.last().and_then(|it| it.pointee().or(it.element()));
        let punctuator = match ty.kind() {
            TypeClass::Pointer => "*",
            TypeClass::LvalueReference => "&",
            TypeClass::RvalueReference => "&&",
            _ => "",
        };
        let bare = match (float_typedef(written), inner.zip(ty.pointee())) {
            (Some(name), _) => name,
            (None, Some((inner, target))) if !punctuator.is_empty() => {
                self.spell_as_written(inner, target)? + punctuator
            }
            _ => return self.spell(ty),
        };
        Ok(bare + cv_qualifiers(ty))
    }

    fn spell_unqualified(&self, ty: Type<'tu>) -> Attempt<String> {
        let part =
            |part: Option<Type<'tu>>| self.spell(part.ok_or("libclang cannot read its type")?);
        let (stem, text) = match ty.kind() {
            TypeClass::Scalar(Scalar::Nullptr) => return Ok("decltype(nullptr)".to_owned()),
            TypeClass::Scalar(scalar) => return Ok(scalar.name().to_owned()),
            TypeClass::Void => return Ok("void".to_owned()),
            TypeClass::Pointer => return Ok(part(ty.pointee())? + "*"),
            TypeClass::LvalueReference => return Ok(part(ty.pointee())? + "&"),
            TypeClass::RvalueReference => return Ok(part(ty.pointee())? + "&&"),
            TypeClass::Record | TypeClass::Enum => {
                return self.spell_declared(ty.declaration().expect("it is a class or an enum"));
            }
            TypeClass::Array => {
                let len = ty.count().map(|len| len.to_string()).unwrap_or_default();
                ("Array", format!("{}[{len}]", part(ty.element())?))
            }
            // GCC loses a ref-qualifier that comes to a pointer to member through an alias.
            TypeClass::MemberPointer
                if ty.pointee().is_some_and(|it| it.kind() == TypeClass::Function) =>
            {
                let method = ty.pointee().expect("it is a pointer");
                let (result, class) = (part(method.result())?, part(ty.member_class())?);
                let noexcept = if method.is_noexcept() { " noexcept" } else { "" };
                ("Method", format!("{result} ({class}::*){}{noexcept}", self.parameters(method)?))
            }
            TypeClass::MemberPointer => {
                ("Member", format!("{} {}::*", part(ty.pointee())?, part(ty.member_class())?))
            }
            TypeClass::Function => {
                let result = part(ty.result())?;
                let noexcept = if ty.is_noexcept() { " noexcept" } else { "" };
                ("Function", format!("{result}{}{noexcept}", self.parameters(ty)?))
            }
            TypeClass::Vector => {
                let (element, size) = (part(ty.element())?, ty.size().unwrap_or_default());
                let text = format!("typedef {element} @ __attribute__((vector_size({size})));");
                return self.code.declare("Vector", &text);
            }
            TypeClass::Number => ("Number", ty.spelling()),
            TypeClass::Undeduced => return Err("its `auto` cannot be deduced".to_owned()),
            TypeClass::Other => return Err(format!("`{}` is particular to Clang", ty.spelling())),
        };
        self.alias(stem, &text)
    }

    fn alias(&self, stem: &str, spelling: &str) -> Attempt<String> {
        self.code.declare(stem, &format!("using @ = {spelling};"))
    }

    fn spell_declared(&self, declaration: Cursor<'tu>) -> Attempt<String> {
        let scope = self.scope(declaration)?;
        if declaration.is_unnamed() {
            let holder = match declaration.kind() {
                CursorKind::Enum => first_enumerator(declaration),
                _ => declarator_of(declaration).filter(|_| !declaration.is_anonymous_record()),
            };
            let holder = holder.ok_or("it involves a type that has no name")?;
            let held = match holder.kind() {
                CursorKind::Alias => format!("{scope}{}", holder.name()),
                _ => format!("decltype({scope}{})", holder.name()),
            };
            // GCC would check access in the base clause of a `::Type` written here.
            let held = self.code.expose_type("Holder", &held)?;
            return self.alias("Unnamed", &format!("MetaCore<{held}>::Type"));
        }
        let name = declaration.name();
        if is_va_list(declaration) {
            return self.alias("VaList", "MetaCore<__builtin_va_list>::Type");
        }
        let is_public = |cursor: Cursor| cursor.access() == Access::Public;
        let is_public = is_public(declaration) && declaration.pattern().is_none_or(is_public);
        let stem = name.trim_matches('_');
        let stem =
            if stem.is_ascii() && stem.starts_with(char::is_alphabetic) { stem } else { "Type" };
        let arguments = written_arguments(declaration).map(|list| self.spell_arguments(list));
        let (spelling, is_template) = match arguments.transpose()? {
            Some(arguments) => (format!("{scope}{name}<{arguments}>"), true),
            None => (format!("{scope}{name}"), false),
        };
        let first = if is_public {
            self.alias(stem, &spelling)
        } else {
            self.code.expose_type(stem, &spelling)
        };
        let first = first.or_else(|reason| match is_template && is_public {
            true => self.alias_in_namespace(stem, declaration, &spelling).or(Err(reason)),
            false => Err(reason),
        });
        first.or_else(|reason| {
            // An argument may be a private constant, and a function may hide a class, as `stat` does.
            let key = if is_template { "" } else { class_key(declaration) };
            self.code.expose_type(stem, &format!("{key} {spelling}")).or(Err(reason))
        })
    }

    /// Clang prints the arguments of an explicit specialisation as they are written in its namespace.
    fn alias_in_namespace(
        &self,
        stem: &str,
        class: Cursor<'tu>,
        spelling: &str,
    ) -> Attempt<String> {
        let mut directives = String::new();
        for namespace in
            class.ancestors().filter(|it| it.kind() == CursorKind::Namespace && !it.is_unnamed())
        {
            directives +=
                &format!("using namespace {}{}; ", self.scope(namespace)?, namespace.name());
        }
        let text = format!(
            "namespace @_in {{ {directives}using Type = {spelling}; }} using @ = @_in::Type;"
        );
        self.code.declare(stem, &text)
    }

    fn spell_arguments(&self, arguments: Vec<Argument<'tu>>) -> Attempt<String> {
        let spell = |argument| match argument {
            Argument::Type(ty) => self.spell(ty),
            Argument::Text(text) => Ok(spell_value(&text)),
        };
        Ok(arguments.into_iter().map(spell).collect::<Attempt<Vec<_>>>()?.join(", "))
    }

    /// What qualifies a declaration's name, such as `::geo::`.
    pub fn scope(&self, declaration: Cursor<'tu>) -> Attempt<String> {
        match declaration.parent() {
            None => Ok("::".to_owned()),
            Some(scope) if scope.is_function() => {
                Err("it involves a function's local class".into())
            }
            Some(scope) if scope.is_record() && !scope.is_anonymous_record() => {
                Ok(self.spell(scope.ty())? + "::")
            }
            Some(scope) if scope.kind() == CursorKind::Namespace && !scope.is_unnamed() => {
                let (outer, name) = (self.scope(scope)?, scope.name());
                let is_internal = scope.is_inline_namespace() && name.starts_with('_');
                Ok(if is_internal { outer } else { format!("{outer}{name}::") })
            }
            Some(scope) => self.scope(scope),
        }
    }
}
