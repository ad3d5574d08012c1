//! Lets the C++ that a user writes in `class.cfg` use the names of a class, whatever their access.
//!
//! The code runs outside the class, so each name that it uses is declared again ahead of it. A field
//! is reached by its offset.

use super::speller::Speller;
use super::writer::CodeWriter;
use crate::ast::{anonymous_record, look_up, written_members};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::{Attempt, literal_len};
use crate::config::words;
use metart_model::Access;

pub struct ClassScope<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub class: Type<'tu>,
}

/// How the code calls a method of the object.
#[derive(Clone, Copy, PartialEq)]
pub enum Methods {
    /// As `self.size()`, so that a bare name is a free function.
    ThroughSelf,
    /// Also as `size()`.
    ByName,
}

/// A user's code, ready to follow its declarations in the body of a function.
pub struct Bound {
    pub declarations: String,
    pub text: String,
}

/// A field, with its offset in bits from the start of the object.
type FieldAt<'tu> = (Cursor<'tu>, usize);

/// The field `name` of a class that lies at `start`, or of a base of it that is not virtual.
fn find_field<'tu>(class: Type<'tu>, start: usize, name: &str) -> Option<FieldAt<'tu>> {
    let class = Some(class.canonical()).filter(|it| it.kind() == TypeClass::Record)?;
    let own = class.fields().into_iter().find_map(|field| {
        let offset = start + field.field_offset()?;
        match anonymous_record(field) {
            Some(inner) => find_field(inner.ty(), offset, name),
            None => (field.name() == name).then_some((field, offset)),
        }
    });
    own.or_else(|| {
        let mut bases = class.bases().into_iter().filter(|base| !base.is_virtual_base());
        bases.find_map(|base| {
            find_field(base.ty(), start + class.declaration()?.base_offset(base)?, name)
        })
    })
}

/// What a class or a base declares under `name`, if that is a type, an enumerator or a static member.
fn find_member(class: Type, name: &str) -> Option<CursorKind> {
    let members = written_members(class.canonical().declaration()?).0;
    let enums = members.iter().filter(|it| it.kind() == CursorKind::Enum && !it.is_scoped());
    let all = members.iter().copied().chain(enums.flat_map(|it| it.children()));
    let own = all.filter(|it| it.name() == name).find(|it| {
        use CursorKind::{Alias, Enum, Enumerator, Variable};
        it.is_record() || matches!(it.kind(), Alias | Enum | Enumerator | Variable)
    });
    own.map(Cursor::kind)
        .or_else(|| class.bases().iter().find_map(|base| find_member(base.ty(), name)))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifier that `text` begins with, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it| !is_word_character(it)).unwrap_or(text.len()))
}

impl<'tu> ClassScope<'_, 'tu> {
    /// Declares `Self`, the class's namespaces, and each member that `code` names. The fields are those
    /// of `self`, if that is among the function's `parameters`.
    pub fn bind(&self, code: &str, parameters: &str, methods: Methods) -> Attempt<Bound> {
        let mut declarations = vec![format!("using Self = {};", self.speller.spell(self.class)?)];
        let scopes = self.class.declaration().into_iter().flat_map(Cursor::ancestors);
        for namespace in scopes.filter(|it| it.kind() == CursorKind::Namespace && !it.is_unnamed())
        {
            let scope = self.speller.scope(namespace)?;
            declarations.push(format!("using namespace {scope}{};", namespace.name()));
        }
        let has_self = words(parameters).any(|word| word == "self");
        let (mut text, mut rest) = (String::new(), code);
        while let Some(first) = rest.chars().next() {
            let (word, after) = split_word(rest);
            let is_qualified = [".", "->", "::"].iter().any(|it| text.trim_end().ends_with(it));
            if word.is_empty() || is_qualified || words(parameters).any(|it| it == word) {
                let is_literal = matches!(first, '"' | '\'');
                let len = if is_literal {
                    literal_len(rest, first)
                } else {
                    word.len().max(first.len_utf8())
                };
                text += &rest[..len];
                rest = &rest[len..];
                continue;
            }
            let mut name = word.to_owned();
            rest = after;
            let declaration = match find_field(self.class, 0, word).filter(|_| has_self) {
                Some(field) => {
                    let field = follow_private_path(field, &mut name, &mut rest);
                    self.field(&name, field, parameters.contains("const& self"))
                }
                None if methods == Methods::ByName
                    && rest.trim_start().starts_with('(')
                    && !look_up(self.class, word).is_empty() =>
                {
                    text += "self.";
                    None
                }
                None => self.member(word),
            };
            declarations.extend(declaration.filter(|it| !declarations.contains(it)));
            text += &name;
        }
        Ok(Bound { declarations: declarations.join(" ") + " ", text })
    }

    fn field(&self, name: &str, (field, bits): FieldAt<'tu>, is_const: bool) -> Option<String> {
        let declared = field.ty().canonical();
        let referent = declared.pointee().filter(|_| declared.is_reference());
        let ty = self.speller.spell(referent.unwrap_or(declared)).ok()?;
        let address = format!("((char*)__builtin_addressof(self) + {})", bits / 8);
        Some(match field.bit_width() {
            Some(width) => {
                let (len, above) = ((bits % 8 + width).div_ceil(8), 128 - bits % 8 - width);
                let wide = if declared.is_signed() { "__int128_t" } else { "__uint128_t" };
                format!(
                    "__uint128_t {name}_bits = 0; __builtin_memcpy(&{name}_bits, {address}, {len}); \
                     const auto {name} = ({ty})({wide}({name}_bits << {above}) >> {});",
                    128 - width
                )
            }
            None if referent.is_some() => format!("auto& {name} = **({ty}**){address};"),
            None if is_const => format!("const auto& {name} = *({ty}*){address};"),
            None => format!("auto& {name} = *({ty}*){address};"),
        })
    }

    /// A nested type or a constant. An explicit instantiation may name a private one.
    fn member(&self, name: &str) -> Option<String> {
        let kind = find_member(self.class, name)?;
        let member = format!("{}::{name}", self.speller.spell(self.class).ok()?);
        if !matches!(kind, CursorKind::Enumerator | CursorKind::Variable) {
            return Some(format!(
                "using {name} = {};",
                self.code.expose_type("Member", &member).ok()?
            ));
        }
        let constant = format!("::std::integral_constant<decltype({member}), {member}>");
        Some(format!(
            "constexpr auto {name} = {}::value;",
            self.code.expose_type("Constant", &constant).ok()?
        ))
    }
}

/// Takes the steps such as `.size_.width_` off `rest`, as far as the last that is not public. They
/// become part of `name`, which then stands for the field that is returned.
fn follow_private_path<'tu>(
    start: FieldAt<'tu>,
    name: &mut String,
    rest: &mut &str,
) -> FieldAt<'tu> {
    let (mut found, mut current, mut path, mut ahead) = (start, start, name.clone(), *rest);
    while let Some((word, after)) = ahead.strip_prefix('.').map(split_word)
        && let Some(inner) = find_field(current.0.ty(), current.1, word)
    {
        (current, ahead) = (inner, after);
        path += &format!("_dot_{word}");
        if inner.0.access() != Access::Public {
            (found, *rest) = (inner, after);
            name.clone_from(&path);
        }
    }
    found
}
