//! Which special members a class has, by the compiler's traits and where those lie.

use super::Builder;
use super::names::{self, Argument};
use super::standard;
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};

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
pub enum Member {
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
pub struct Traits(i128);

impl Traits {
    fn bit(self, at: u8) -> bool {
        self.0 >> at & 1 == 1
    }

    pub fn has(self, member: Member) -> bool {
        self.bit(2 * member as u8)
    }

    fn is_trivial(self, member: Member) -> bool {
        self.bit(2 * member as u8 + 1)
    }

    pub fn is_known(self) -> bool {
        self.bit(13)
    }

    pub fn is_final(self) -> bool {
        self.bit(12)
    }

    pub fn can_only_be_copied(self) -> bool {
        self.has(Member::Copy) && !self.has(Member::Move)
    }
}

impl Member {
    pub fn is(self, method: Cursor) -> bool {
        match self {
            Member::Default => method.is_default_constructor(),
            Member::Copy => method.is_copy_constructor(),
            Member::Move => method.is_move_constructor(),
            Member::CopyAssign => method.is_copy_assignment(),
            Member::MoveAssign => method.is_move_assignment(),
            Member::Destroy => method.kind() == Kind::Destructor,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Member::Default => "default constructor",
            Member::Copy => "copy constructor",
            Member::Move => "move constructor",
            Member::CopyAssign => "copy assignment",
            Member::MoveAssign => "move assignment",
            Member::Destroy => "destructor",
        }
    }

    /// What C++ uses where a class does not declare this.
    pub fn fallback(self) -> Option<Member> {
        match self {
            Member::Move => Some(Member::Copy),
            Member::MoveAssign => Some(Member::CopyAssign),
            _ => None,
        }
    }

    /// A constructor reads as `callable` writes it, so that the two share an entry.
    pub fn statement(self, class: &str) -> String {
        let copied = format!("*({class} const*)argv[0]");
        let moved = format!("({class}&&)*({class}*)argv[0]");
        match self {
            Member::Default => format!("::new (result) {class}();"),
            Member::Copy => format!("::new (result) {class}({copied});"),
            Member::Move => format!("::new (result) {class}({moved});"),
            Member::CopyAssign => format!("*({class}*)self = {copied};"),
            Member::MoveAssign => format!("*({class}*)self = {moved};"),
            Member::Destroy => format!("(({class}*)self)->~{class}();"),
        }
    }
}

/// A null pointer to a data member is not all zeros.
fn holds_member_pointer(ty: Type) -> bool {
    let ty = ty.leaf();
    match ty.kind() {
        Shape::MemberPointer => ty.pointee().is_some_and(|it| it.kind() != Shape::Function),
        Shape::Record => {
            ty.fields().iter().chain(&ty.bases()).any(|it| holds_member_pointer(it.ty()))
        }
        _ => false,
    }
}

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn traits(&mut self, class: Type<'tu>) -> Traits {
        self.support("meta_traits", TRAITS);
        let spelled = self.spell(class.unqualified()).ok();
        Traits(spelled.and_then(|class| self.ask(&format!("meta_traits<{class}>"))).unwrap_or(0))
    }

    pub(super) fn is_trivial(&mut self, class: Type<'tu>, member: Member) -> bool {
        let traits = self.traits(class);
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
                    && parts
                        .all(|part| part.kind() != Shape::Record || self.is_trivial(part, member))
            }
        };
        is_trivial && !(member == Member::Default && holds_member_pointer(class))
    }

    /// Fails for a class that the traits call copyable, although a container in it holds what is
    /// not. A failed instantiation would tell as much, but slowly and in the library's words.
    pub(super) fn check_elements_copy(&mut self, class: Type<'tu>) -> super::Attempt<()> {
        let mut seen = vec![class];
        for at in 0.. {
            let Some(&class) = seen.get(at) else { break };
            let Some(declaration) = class.declaration() else { continue };
            let parts: Vec<_> = if !standard::claims(class) {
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
                    names::arguments(declaration).into_iter().flatten().filter_map(|it| match it {
                        Argument::Type(ty) => Some(ty),
                        Argument::Text(_) => None,
                    });
                let types: Vec<_> = types.filter(|ty| ty.kind() == Shape::Record).collect();
                for &ty in &types {
                    let traits = self.traits(ty);
                    if traits.is_known() && !traits.has(Member::Copy) {
                        return Err(format!(
                            "it holds a `{}`, which cannot be copied",
                            self.name(ty.unqualified())
                        ));
                    }
                }
                types
            } else {
                continue;
            };
            for part in parts.into_iter().map(Type::leaf) {
                if part.kind() == Shape::Record && !seen.contains(&part) {
                    seen.push(part);
                }
            }
        }
        Ok(())
    }
}
