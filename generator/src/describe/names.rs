//! The name by which modules and streams know a type.
//!
//! Invariant: a name depends on neither the standard library in use nor a line or a path.

use super::Builder;
use crate::clang::{Cursor, Kind, Type, TypeKind};
use foldhash::{HashMap, HashSet};
use metart_model::RefQualifier;

const STRING_PREFIXES: &[(&str, &str)] =
    &[("char", ""), ("wchar_t", "w"), ("char8_t", "u8"), ("char16_t", "u16"), ("char32_t", "u32")];

#[derive(Default)]
pub struct Names<'tu> {
    of_declared: HashMap<Type<'tu>, String>,
    taken: HashSet<String>,
}

/// A template argument: a type, or else a value or a template as Clang prints it.
pub enum Argument<'tu> {
    Type(Type<'tu>),
    Text(String),
}

/// A class's template arguments less those that are defaulted, if it has any.
pub fn arguments<'tu>(class: Cursor<'tu>) -> Option<Vec<Argument<'tu>>> {
    class.pattern().filter(|pattern| pattern.kind() == Kind::ClassTemplate)?;
    let shown = class.display_name();
    let list = shown.split_once('<')?.1.strip_suffix('>')?;
    let mut types = class.ty().canonical().template_arguments().into_iter();
    let argument = |text: &str| match types.next().flatten() {
        Some(ty) => Argument::Type(ty.canonical()),
        None => Argument::Text(text.trim().replace("(anonymous namespace)::", "")),
    };
    Some(split_at_commas(list).into_iter().map(argument).collect())
}

fn split_at_commas(list: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    let mut characters = list.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if list[..at].ends_with('-') => {}
            '>' | ')' | ']' | '}' => depth -= 1,
            '\'' if list[at + 1..].starts_with('\\') => drop(characters.nth(2)),
            '\'' => drop(characters.nth(1)),
            ',' if depth == 0 => {
                parts.push(&list[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.extend(Some(&list[start..]).filter(|rest| !rest.is_empty()));
    parts
}

/// The field, variable or typedef that an unnamed class is declared with.
pub fn holder(class: Cursor) -> Option<Cursor> {
    let block = class.lexical_parent()?;
    let fields = if block.is_record() { block.ty().fields() } else { Vec::new() };
    let holds = |sibling: &Cursor| {
        matches!(sibling.kind(), Kind::Field | Kind::Variable | Kind::Alias)
            && sibling.ty().core() == class.ty().unqualified()
    };
    fields.into_iter().find(holds).or_else(|| block.children().into_iter().find(holds))
}

pub fn first_enumerator(declaration: Cursor) -> Option<Cursor> {
    declaration.children().into_iter().find(|child| child.kind() == Kind::Enumerator)
}

fn first_member(class: Cursor) -> Option<String> {
    class.ty().fields().into_iter().find_map(|field| {
        match crate::classes::anonymous_record(field) {
            Some(inner) => first_member(inner),
            None => Some(field.name()).filter(|name| !name.is_empty()),
        }
    })
}

pub fn key_word(declaration: Cursor) -> &'static str {
    match declaration.kind() {
        Kind::Class => "class",
        Kind::Union => "union",
        Kind::Enum => "enum",
        _ => "struct",
    }
}

/// What follows the parameters of a function type, such as ` const&`.
pub fn function_qualifiers(function: Type) -> String {
    let spelling = function.spelling();
    // A result such as a function pointer is printed around the parameters.
    let result = function.result().map(Type::spelling).unwrap_or_default();
    let around =
        result.find(')').filter(|_| result.ends_with([')', ']'])).map_or("", |at| &result[at..]);
    let tail =
        spelling.strip_suffix(around).unwrap_or(&spelling).rsplit(')').next().unwrap_or_default();
    let words = [" const", " volatile"].into_iter().filter(|word| tail.contains(word));
    let reference = match function.ref_qualifier() {
        RefQualifier::None => "",
        RefQualifier::Lvalue => "&",
        RefQualifier::Rvalue => "&&",
    };
    words.chain([reference]).collect()
}

/// ` const volatile`, or a part of it.
pub fn qualifiers(ty: Type) -> &'static str {
    match (ty.is_const(), ty.is_volatile()) {
        (false, false) => "",
        (true, false) => " const",
        (false, true) => " volatile",
        (true, true) => " const volatile",
    }
}

/// Whether the type's name means nothing outside one translation unit.
pub fn is_local(ty: Type) -> bool {
    let ty = ty.core();
    let is_local_class = |class: Cursor| {
        let is_hidden = match class.parent() {
            Some(scope) if scope.is_record() => is_local(scope.ty()),
            _ => {
                (class.is_unnamed() && class.kind() != Kind::Enum)
                    || class.ancestors().any(|scope| scope.is_function() || scope.is_unnamed())
            }
        };
        is_hidden || ty.template_arguments().into_iter().flatten().any(is_local)
    };
    match ty.kind() {
        TypeKind::Record | TypeKind::Enum => ty.declaration().is_some_and(is_local_class),
        TypeKind::Function => ty.parameters().into_iter().chain(ty.result()).any(is_local),
        TypeKind::MemberPointer => ty.member_class().into_iter().chain(ty.pointee()).any(is_local),
        _ => false,
    }
}

impl<'tu> Builder<'_, 'tu> {
    pub fn name(&mut self, ty: Type<'tu>) -> String {
        self.name_around(ty.canonical(), qualifiers(ty), String::new())
    }

    /// `inner` is the part of the declarator that binds more tightly than `ty`.
    fn name_around(&mut self, ty: Type<'tu>, qualifiers: &str, inner: String) -> String {
        let sign = match ty.kind() {
            TypeKind::Pointer => "*".to_owned(),
            TypeKind::LvalueReference => "&".to_owned(),
            TypeKind::RvalueReference => "&&".to_owned(),
            TypeKind::MemberPointer => {
                format!(" {}::*", ty.member_class().map(|it| self.name(it)).unwrap_or_default())
            }
            TypeKind::Array => {
                let len = ty.count().map(|len| len.to_string()).unwrap_or_default();
                let element = ty.element().expect("it is an array");
                return self.name_around(element, qualifiers, format!("{inner}[{len}]"));
            }
            TypeKind::Function => {
                let mut list: Vec<_> =
                    ty.parameters().into_iter().map(|it| self.name(it)).collect();
                list.extend(ty.is_variadic().then(|| "...".to_owned()));
                let noexcept = if ty.is_noexcept() { " noexcept" } else { "" };
                let inner =
                    format!("{inner}({}){}{noexcept}", list.join(", "), function_qualifiers(ty));
                let result = ty.result().expect("it is a function");
                return self.name_around(result, self::qualifiers(result), inner);
            }
            kind => {
                let base = match kind {
                    TypeKind::Scalar(scalar) => {
                        // Only a `long double` under -mlong-double-128 has none.
                        self.context
                            .target
                            .scalar(scalar)
                            .map_or("__float128", |it| it.name())
                            .to_owned()
                    }
                    TypeKind::Record | TypeKind::Enum => self.declared_name(ty.unqualified()),
                    _ => ty.unqualified().spelling(),
                };
                let space = if qualifiers.is_empty() { "" } else { " " };
                return format!("{}{space}{base}{inner}", qualifiers.trim_start());
            }
        };
        let target = ty.pointee().expect("it is a pointer or a reference");
        let inner = match target.kind() {
            TypeKind::Array | TypeKind::Function => {
                format!("({}{qualifiers}{inner})", sign.trim_start())
            }
            _ => format!("{sign}{qualifiers}{inner}"),
        };
        self.name_around(target, self::qualifiers(target), inner)
    }

    fn declared_name(&mut self, ty: Type<'tu>) -> String {
        if let Some(known) = self.names.of_declared.get(&ty) {
            return known.clone();
        }
        let declaration = ty.declaration().expect("it is a class or an enum");
        let plain = self.scope_name(declaration) + &self.unqualified_name(declaration);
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
            if self.names.taken.insert(name.clone()) {
                break;
            }
            name = format!("{plain}({number})");
        }
        self.names.of_declared.insert(ty, name.clone());
        name
    }

    fn unqualified_name(&mut self, declaration: Cursor<'tu>) -> String {
        let key = key_word(declaration);
        if declaration.is_unnamed() {
            let mark = match declaration.kind() {
                Kind::Enum => {
                    first_enumerator(declaration).map(|it| format!("(enum of {})", it.name()))
                }
                _ if declaration.is_anonymous_record() => {
                    first_member(declaration).map(|member| format!("({key} of {member})"))
                }
                _ => holder(declaration).map(|holder| format!("(type of {})", holder.name())),
            };
            return mark.unwrap_or_else(|| format!("(unnamed {key})"));
        }
        let Some(arguments) = arguments(declaration) else { return declaration.name() };
        let name = |argument| match argument {
            Argument::Type(ty) => self.name(ty),
            Argument::Text(text) => text,
        };
        let arguments: Vec<_> = arguments.into_iter().map(name).collect();
        format!("{}<{}>", declaration.name(), arguments.join(", "))
    }

    /// What qualifies a declaration's name, such as `geo::Shape::`.
    pub(super) fn scope_name(&mut self, declaration: Cursor<'tu>) -> String {
        match declaration.parent() {
            None => String::new(),
            Some(scope) if scope.is_record() && !scope.is_anonymous_record() => {
                self.name(scope.ty()) + "::"
            }
            Some(scope) if scope.is_function() => {
                format!("{}{}()::", self.scope_name(scope), scope.name())
            }
            Some(scope)
                if scope.kind() == Kind::Namespace
                    && !scope.is_unnamed()
                    && !scope.is_inline_namespace() =>
            {
                format!("{}{}::", self.scope_name(scope), scope.name())
            }
            Some(scope) => self.scope_name(scope),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_split_only_at_the_top() {
        let parts = super::split_at_commas(r"a<b, c>, ',', '\'', void (int, int)");
        assert_eq!(parts, ["a<b, c>", " ','", r" '\''", " void (int, int)"]);
    }
}
