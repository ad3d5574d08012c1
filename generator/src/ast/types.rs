//! The parts of a type that libclang gives only as text, or not at all.

use super::classes::anonymous_record;
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use metart_model::RefQualifier;

/// A template argument: a type, or else a value or a template as Clang prints it.
pub enum Argument<'tu> {
    Type(Type<'tu>),
    Text(String),
}

/// A class's template arguments less those that are defaulted, if it has any.
pub fn written_arguments<'tu>(class: Cursor<'tu>) -> Option<Vec<Argument<'tu>>> {
    class.pattern().filter(|pattern| pattern.kind() == CursorKind::ClassTemplate)?;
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
pub fn declarator_of(class: Cursor) -> Option<Cursor> {
    let block = class.lexical_parent()?;
    let fields = if block.is_record() { block.ty().fields() } else { Vec::new() };
    let holds = |sibling: &Cursor| {
        matches!(sibling.kind(), CursorKind::Field | CursorKind::Variable | CursorKind::Alias)
            && sibling.ty().core() == class.ty().unqualified()
    };
    fields.into_iter().find(holds).or_else(|| block.children().into_iter().find(holds))
}

pub fn first_enumerator(declaration: Cursor) -> Option<Cursor> {
    declaration.children().into_iter().find(|child| child.kind() == CursorKind::Enumerator)
}

pub fn first_member(class: Cursor) -> Option<String> {
    class.ty().fields().into_iter().find_map(|field| match anonymous_record(field) {
        Some(inner) => first_member(inner),
        None => Some(field.name()).filter(|name| !name.is_empty()),
    })
}

pub fn class_key(declaration: Cursor) -> &'static str {
    match declaration.kind() {
        CursorKind::Class => "class",
        CursorKind::Union => "union",
        CursorKind::Enum => "enum",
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
    let suffix =
        spelling.strip_suffix(around).unwrap_or(&spelling).rsplit(')').next().unwrap_or_default();
    let words = [" const", " volatile"].into_iter().filter(|word| suffix.contains(word));
    let reference = match function.ref_qualifier() {
        RefQualifier::None => "",
        RefQualifier::Lvalue => "&",
        RefQualifier::Rvalue => "&&",
    };
    words.chain([reference]).collect()
}

/// ` const volatile`, or a part of it.
pub fn cv_qualifiers(ty: Type) -> &'static str {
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
                (class.is_unnamed() && class.kind() != CursorKind::Enum)
                    || class.ancestors().any(|scope| scope.is_function() || scope.is_unnamed())
            }
        };
        is_hidden || ty.template_arguments().into_iter().flatten().any(is_local)
    };
    match ty.kind() {
        TypeClass::Record | TypeClass::Enum => ty.declaration().is_some_and(is_local_class),
        TypeClass::Function => ty.parameters().into_iter().chain(ty.result()).any(is_local),
        TypeClass::MemberPointer => ty.member_class().into_iter().chain(ty.pointee()).any(is_local),
        _ => false,
    }
}

/// The name, if the type is written as `_Float32` or its kin. From GCC 13 on each is a type of its
/// own, but libclang sees a typedef of the C library's.
pub fn float_typedef(written: Type) -> Option<String> {
    let mut typedefs = std::iter::successors(written.typedef(), |(_, meaning)| meaning.typedef());
    typedefs.find(|(name, _)| name.starts_with("_Float")).map(|(name, _)| name)
}

/// Whether any part of the type is written as a [`float_typedef`].
pub fn mentions_float_typedef(written: Type) -> bool {
    let parts = match written.typedef() {
        Some((_, meaning)) => vec![meaning],
        None => (written.pointee().into_iter().chain(written.element()).chain(written.result()))
            .chain(written.parameters())
            .chain(written.template_arguments().into_iter().flatten())
            .collect(),
    };
    float_typedef(written).is_some() || parts.into_iter().any(mentions_float_typedef)
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_split_only_at_the_top() {
        let parts = super::split_at_commas(r"a<b, c>, ',', '\'', void (int, int)");
        assert_eq!(parts, ["a<b, c>", " ','", r" '\''", " void (int, int)"]);
    }
}
