//! The name by which modules and streams know a type.
//!
//! Invariant: a name depends on neither the standard library in use nor a line or a path.

use super::types::{
    Argument, class_key, cv_qualifiers, declarator_of, first_enumerator, first_member,
    function_qualifiers, written_arguments,
};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::target::Target;
use foldhash::{HashMap, HashSet};
use std::cell::RefCell;

const STRING_PREFIXES: &[(&str, &str)] =
    &[("char", ""), ("wchar_t", "w"), ("char8_t", "u8"), ("char16_t", "u16"), ("char32_t", "u32")];

pub struct Names<'tu> {
    target: Target,
    /// The name of each class and enum so far.
    declared: RefCell<HashMap<Type<'tu>, String>>,
    taken: RefCell<HashSet<String>>,
}

impl<'tu> Names<'tu> {
    pub fn new(target: Target) -> Self {
        Names { target, declared: RefCell::default(), taken: RefCell::default() }
    }

    pub fn of(&self, ty: Type<'tu>) -> String {
        self.name_around(ty.canonical(), cv_qualifiers(ty), String::new())
    }

    /// `inner` is the part of the declarator that binds more tightly than `ty`.
    fn name_around(&self, ty: Type<'tu>, qualifiers: &str, inner: String) -> String {
        let punctuator = match ty.kind() {
            TypeClass::Pointer => "*".to_owned(),
            TypeClass::LvalueReference => "&".to_owned(),
            TypeClass::RvalueReference => "&&".to_owned(),
            TypeClass::MemberPointer => {
                format!(" {}::*", ty.member_class().map(|it| self.of(it)).unwrap_or_default())
            }
            TypeClass::Array => {
                let len = ty.count().map(|len| len.to_string()).unwrap_or_default();
                let element = ty.element().expect("it is an array");
                return self.name_around(element, qualifiers, format!("{inner}[{len}]"));
            }
            TypeClass::Function => {
                let mut list: Vec<_> = ty.parameters().into_iter().map(|it| self.of(it)).collect();
                list.extend(ty.is_variadic().then(|| "...".to_owned()));
                let noexcept = if ty.is_noexcept() { " noexcept" } else { "" };
                let inner =
                    format!("{inner}({}){}{noexcept}", list.join(", "), function_qualifiers(ty));
                let result = ty.result().expect("it is a function");
                return self.name_around(result, cv_qualifiers(result), inner);
            }
            kind => {
                let base = match kind {
                    TypeClass::Scalar(scalar) => {
                        // Only a `long double` under -mlong-double-128 has none.
                        self.target.scalar(scalar).map_or("__float128", |it| it.name()).to_owned()
                    }
                    TypeClass::Record | TypeClass::Enum => self.declared_name(ty.unqualified()),
                    _ => ty.unqualified().spelling(),
                };
                let space = if qualifiers.is_empty() { "" } else { " " };
                return format!("{}{space}{base}{inner}", qualifiers.trim_start());
            }
        };
        let target = ty.pointee().expect("it is a pointer or a reference");
        let inner = match target.kind() {
            TypeClass::Array | TypeClass::Function => {
                format!("({}{qualifiers}{inner})", punctuator.trim_start())
            }
            _ => format!("{punctuator}{qualifiers}{inner}"),
        };
        self.name_around(target, cv_qualifiers(target), inner)
    }

    fn declared_name(&self, ty: Type<'tu>) -> String {
        if let Some(known) = self.declared.borrow().get(&ty) {
            return known.clone();
        }
        let declaration = ty.declaration().expect("it is a class or an enum");
        let plain = self.scope(declaration) + &self.unqualified_name(declaration);
        let string = |(character, prefix): &(&str, &str)| {
            let family =
                plain.strip_prefix("std::basic_")?.strip_suffix('>')?.strip_suffix(character)?;
            let family =
                family.strip_suffix('<').filter(|it| ["string", "string_view"].contains(it))?;
            Some(format!("std::{prefix}{family}"))
        };
        let plain = STRING_PREFIXES.iter().find_map(string).unwrap_or(plain);
        // Two inline namespaces, or two functions, may each have a class of one name.
        let mut name = plain.clone();
        for number in 2.. {
            if self.taken.borrow_mut().insert(name.clone()) {
                break;
            }
            name = format!("{plain}({number})");
        }
        self.declared.borrow_mut().insert(ty, name.clone());
        name
    }

    fn unqualified_name(&self, declaration: Cursor<'tu>) -> String {
        let key = class_key(declaration);
        if declaration.is_unnamed() {
            let mark = match declaration.kind() {
                CursorKind::Enum => {
                    first_enumerator(declaration).map(|it| format!("(enum of {})", it.name()))
                }
                _ if declaration.is_anonymous_record() => {
                    first_member(declaration).map(|member| format!("({key} of {member})"))
                }
                _ => {
                    declarator_of(declaration).map(|holder| format!("(type of {})", holder.name()))
                }
            };
            return mark.unwrap_or_else(|| format!("(unnamed {key})"));
        }
        let Some(arguments) = written_arguments(declaration) else { return declaration.name() };
        let name = |argument| match argument {
            Argument::Type(ty) => self.of(ty),
            Argument::Text(text) => text,
        };
        let arguments: Vec<_> = arguments.into_iter().map(name).collect();
        format!("{}<{}>", declaration.name(), arguments.join(", "))
    }

    /// What qualifies a declaration's name, such as `geo::Shape::`.
    pub fn scope(&self, declaration: Cursor<'tu>) -> String {
        match declaration.parent() {
            None => String::new(),
            Some(scope) if scope.is_record() && !scope.is_anonymous_record() => {
                self.of(scope.ty()) + "::"
            }
            Some(scope) if scope.is_function() => {
                format!("{}{}()::", self.scope(scope), scope.name())
            }
            Some(scope)
                if scope.kind() == CursorKind::Namespace
                    && !scope.is_unnamed()
                    && !scope.is_inline_namespace() =>
            {
                format!("{}{}::", self.scope(scope), scope.name())
            }
            Some(scope) => self.scope(scope),
        }
    }
}
