//! Which special members a class has, by the compiler's type traits, corrected where those mislead.

use super::queries::Queries;
use super::speller::Speller;
use super::writer::CodeWriter;
use crate::ast::{Argument, Names, is_standard_class, written_arguments};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;

/// The standard templates that declare a copy whether or not their elements have one.
const CONTAINERS: &[&str] = &[
    "vector",
    "deque",
    "list",
    "forward_list",
    "set",
    "multiset",
    "map",
    "multimap",
    "unordered_set",
    "unordered_multiset",
    "unordered_map",
    "unordered_multimap",
    "stack",
    "queue",
    "priority_queue",
    "pair",
    "tuple",
    "array",
    "optional",
    "variant",
    "expected",
];

#[derive(Clone, Copy, PartialEq)]
pub enum SpecialMember {
    Default,
    Copy,
    Move,
    CopyAssign,
    MoveAssign,
    Destroy,
}

/// Bit `2 * member` says that it is there, and the next that it is trivial.
const TRAITS: &str = "template <class T, class = void> constexpr long meta_traits = 0;
template <class T> constexpr long meta_traits<T, decltype(void(sizeof(T)))> =
    __is_constructible(T) | __is_trivially_constructible(T) << 1 |
    __is_constructible(T, const T&) << 2 | __is_trivially_constructible(T, const T&) << 3 |
    __is_constructible(T, T&&) << 4 | __is_trivially_constructible(T, T&&) << 5 |
    __is_assignable(T&, const T&) << 6 | __is_trivially_assignable(T&, const T&) << 7 |
    __is_assignable(T&, T&&) << 8 | __is_trivially_assignable(T&, T&&) << 9 |
    __is_destructible(T) << 10 | __is_trivially_destructible(T) << 11 | __is_final(T) << 12 |
    1 << 13;";

/// What the compiler's type traits say of a class, if they can be had.
#[derive(Clone, Copy)]
pub struct TraitBits(i128);

impl TraitBits {
    fn bit(self, at: u8) -> bool {
        self.0 >> at & 1 == 1
    }

    pub fn has(self, member: SpecialMember) -> bool {
        self.bit(2 * member as u8)
    }

    fn is_trivial(self, member: SpecialMember) -> bool {
        self.bit(2 * member as u8 + 1)
    }

    pub fn is_known(self) -> bool {
        self.bit(13)
    }

    pub fn is_final(self) -> bool {
        self.bit(12)
    }

    pub fn can_only_be_copied(self) -> bool {
        self.has(SpecialMember::Copy) && !self.has(SpecialMember::Move)
    }
}

impl SpecialMember {
    pub fn is(self, method: Cursor) -> bool {
        match self {
            SpecialMember::Default => method.is_default_constructor(),
            SpecialMember::Copy => method.is_copy_constructor(),
            SpecialMember::Move => method.is_move_constructor(),
            SpecialMember::CopyAssign => method.is_copy_assignment(),
            SpecialMember::MoveAssign => method.is_move_assignment(),
            SpecialMember::Destroy => method.kind() == CursorKind::Destructor,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            SpecialMember::Default => "default constructor",
            SpecialMember::Copy => "copy constructor",
            SpecialMember::Move => "move constructor",
            SpecialMember::CopyAssign => "copy assignment",
            SpecialMember::MoveAssign => "move assignment",
            SpecialMember::Destroy => "destructor",
        }
    }

    /// What C++ uses where a class does not declare this.
    pub fn fallback(self) -> Option<SpecialMember> {
        match self {
            SpecialMember::Move => Some(SpecialMember::Copy),
            SpecialMember::MoveAssign => Some(SpecialMember::CopyAssign),
            _ => None,
        }
    }

    /// A constructor reads as `Calls::callable` writes it, so that the two share an entry.
    pub fn statement(self, class: &str) -> String {
        let copied = format!("*({class} const*)argv[0]");
        let moved = format!("({class}&&)*({class}*)argv[0]");
        match self {
            SpecialMember::Default => format!("::new (result) {class}();"),
            SpecialMember::Copy => format!("::new (result) {class}({copied});"),
            SpecialMember::Move => format!("::new (result) {class}({moved});"),
            SpecialMember::CopyAssign => format!("*({class}*)self = {copied};"),
            SpecialMember::MoveAssign => format!("*({class}*)self = {moved};"),
            SpecialMember::Destroy => format!("(({class}*)self)->~{class}();"),
        }
    }
}

/// A null pointer to a data member is not all zeros.
fn holds_member_pointer(ty: Type) -> bool {
    let ty = ty.leaf();
    match ty.kind() {
        TypeClass::MemberPointer => ty.pointee().is_some_and(|it| it.kind() != TypeClass::Function),
        TypeClass::Record => {
            ty.fields().iter().chain(&ty.bases()).any(|it| holds_member_pointer(it.ty()))
        }
        _ => false,
    }
}

pub struct Traits<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub names: &'a Names<'tu>,
}

impl<'tu> Traits<'_, 'tu> {
    pub fn of(&self, class: Type<'tu>) -> TraitBits {
        self.code.support("meta_traits", TRAITS);
        let spelled = self.speller.spell(class.unqualified()).ok();
        TraitBits(
            spelled
                .and_then(|class| self.queries.integer(&format!("meta_traits<{class}>")))
                .unwrap_or(0),
        )
    }

    pub fn is_trivial(&self, class: Type<'tu>, member: SpecialMember) -> bool {
        let traits = self.of(class);
        let is_trivial = match traits.is_known() {
            true => traits.is_trivial(member),
            // A class that cannot be named, such as an anonymous union, is as its members are.
            false => {
                let is_written = |it: &Cursor| {
                    it.is_virtual() || (member.is(*it) && (!it.is_defaulted() || it.is_deleted()))
                };
                let mut parts =
                    class.fields().into_iter().chain(class.bases()).map(|it| it.ty().leaf());
                !class.methods().iter().any(is_written)
                    && parts.all(|part| {
                        part.kind() != TypeClass::Record || self.is_trivial(part, member)
                    })
            }
        };
        is_trivial && !(member == SpecialMember::Default && holds_member_pointer(class))
    }

    /// Fails for a class that the traits call copyable, although a container in it holds what is
    /// not. A failed instantiation would tell as much, but slowly and in the library's words.
    pub fn check_elements_copy(&self, class: Type<'tu>) -> Attempt<()> {
        let mut seen = vec![class];
        for at in 0.. {
            let Some(&class) = seen.get(at) else { break };
            let Some(declaration) = class.declaration() else { continue };
            let parts: Vec<_> = if !is_standard_class(class) {
                let is_memberwise =
                    class.methods().iter().any(|it| it.is_copy_constructor() && it.is_defaulted());
                class
                    .bases()
                    .into_iter()
                    .chain(class.fields())
                    .filter(|_| is_memberwise)
                    .map(Cursor::ty)
                    .collect()
            } else if CONTAINERS.contains(&declaration.name().as_str()) {
                let types =
                    written_arguments(declaration).into_iter().flatten().filter_map(
                        |it| match it {
                            Argument::Type(ty) => Some(ty),
                            Argument::Text(_) => None,
                        },
                    );
                let types: Vec<_> = types.filter(|ty| ty.kind() == TypeClass::Record).collect();
                for &ty in &types {
                    let traits = self.of(ty);
                    if traits.is_known() && !traits.has(SpecialMember::Copy) {
                        return Err(format!(
                            "it holds a `{}`, which cannot be copied",
                            self.names.of(ty.unqualified())
                        ));
                    }
                }
                types
            } else {
                continue;
            };
            for part in parts.into_iter().map(Type::leaf) {
                if part.kind() == TypeClass::Record && !seen.contains(&part) {
                    seen.push(part);
                }
            }
        }
        Ok(())
    }
}
