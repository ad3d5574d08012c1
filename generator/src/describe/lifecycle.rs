//! How values of each type are made, copied and destroyed.

use super::function::Site;
use super::{Attempt, Builder};
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};
use metart::model::{
    Access, Allocator, EntryId, Function, Lifecycle, Special, StandardKind, TypeId, TypeKind,
};

#[derive(Clone, Copy, PartialEq)]
enum Member {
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

    fn has(self, member: Member) -> bool {
        self.bit(2 * member as u8)
    }

    fn is_trivial(self, member: Member) -> bool {
        self.bit(2 * member as u8 + 1)
    }

    fn is_known(self) -> bool {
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
    fn is(self, method: Cursor) -> bool {
        match self {
            Member::Default => method.is_default_constructor(),
            Member::Copy => method.is_copy_constructor(),
            Member::Move => method.is_move_constructor(),
            Member::CopyAssign => method.is_copy_assignment(),
            Member::MoveAssign => method.is_move_assignment(),
            Member::Destroy => method.kind() == Kind::Destructor,
        }
    }

    fn noun(self) -> &'static str {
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
    fn fallback(self) -> Option<Member> {
        match self {
            Member::Move => Some(Member::Copy),
            Member::MoveAssign => Some(Member::CopyAssign),
            _ => None,
        }
    }

    /// A constructor reads as [`Builder::callable`] writes it, so that the two share an entry.
    fn statement(self, class: &str) -> String {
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

fn is_usable(method: &Cursor) -> bool {
    method.access() == Access::Public && !method.is_deleted()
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

/// The class, then each first base that shares its address and its virtual destructor.
fn destructor_chain<'tu>(class: Type<'tu>) -> Vec<Type<'tu>> {
    let is_virtual = |class: &Type| {
        class.methods().iter().any(|it| Member::Destroy.is(*it) && it.is_virtual() && is_usable(it))
    };
    let first_base = |class: &Type<'tu>| {
        let base = class.bases().into_iter().next().filter(|base| !base.is_virtual_base())?;
        (class.declaration()?.base_offset(base) == Some(0)).then(|| base.ty().unqualified())
    };
    std::iter::successors(Some(class), first_base).take_while(is_virtual).collect()
}

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn traits(&mut self, class: Type<'tu>) -> Traits {
        self.support("meta_traits", TRAITS);
        let spelled = self.spell(class.unqualified()).ok();
        Traits(spelled.and_then(|class| self.ask(&format!("meta_traits<{class}>"))).unwrap_or(0))
    }

    /// An entry for a constructor that only zeroes or copies bytes.
    pub(super) fn trivial_constructor(
        &mut self,
        class: Type<'tu>,
        constructor: Cursor,
    ) -> Option<Attempt<EntryId>> {
        let members = [Member::Default, Member::Copy, Member::Move].into_iter();
        let member =
            members.into_iter().find(|it| constructor.is_defaulted() && it.is(constructor))?;
        let body = match member {
            _ if !self.is_trivial(class, member) => return None,
            Member::Default => "__builtin_memset(result, 0, *(const MetaSize*)target);",
            _ => "__builtin_memcpy(result, argv[0], *(const MetaSize*)target);",
        };
        let size = class.size()?;
        Some(self.thunk_name(body).and_then(|thunk| self.sized_entry(&thunk, size)))
    }

    pub(super) fn is_trivially_destructible(&mut self, class: Type<'tu>) -> bool {
        self.is_trivial(class, Member::Destroy)
    }

    fn is_trivial(&mut self, class: Type<'tu>, member: Member) -> bool {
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

    pub(super) fn lifecycles(&mut self) {
        let is_held = self.held_types();
        for id in self.type_ids() {
            let ty = self.slot(id).ty;
            let lifecycle = match &self.library[id].kind {
                TypeKind::Class(_) | TypeKind::Standard(_) => {
                    self.class_lifecycle(id, is_held[id.0 as usize])
                }
                TypeKind::Void | TypeKind::Function => {
                    Lifecycle::unavailable("it is no object type")
                }
                TypeKind::Opaque => Lifecycle::unavailable("its members are not known"),
                TypeKind::Incomplete => continue,
                TypeKind::MemberPointer { is_function: false } => {
                    let null = self
                        .thunk("*(long*)result = -1;")
                        .map_or_else(Special::Unavailable, Special::Entry);
                    Lifecycle { default_construct: null, ..Lifecycle::trivial() }
                }
                _ => Lifecycle::trivial(),
            };
            self.def_mut(id).lifecycle = lifecycle;
            let is_dynamic =
                matches!(&self.library[id].kind, TypeKind::Class(it) if it.is_dynamic());
            let symbol =
                (is_dynamic && is_held[id.0 as usize]).then(|| self.vtable_symbol(ty)).flatten();
            let vtable = symbol.and_then(|symbol| self.address(&symbol).ok());
            if let TypeKind::Class(class) = &mut self.def_mut(id).kind {
                class.vtable = vtable;
            }
        }
        for id in self
            .type_ids()
            .filter(|&id| self.slots[id.0 as usize].ty.kind() == Shape::Array)
            .collect::<Vec<_>>()
        {
            let leaf = self.ids[&self.slot(id).ty.leaf()];
            self.def_mut(id).lifecycle =
                Lifecycle { delete: None, ..self.library[leaf].lifecycle.clone() };
        }
    }

    /// By id, whether the runtime may have to make or destroy one: it is the library's own, or the
    /// library holds or passes one. Code for any other would cost time, and might not link.
    fn held_types(&self) -> Vec<bool> {
        let library = &self.library;
        let passed = |id: TypeId| match &library[id].kind {
            TypeKind::Pointer(it)
            | TypeKind::LvalueReference(it)
            | TypeKind::RvalueReference(it) => match &library[it.ty].kind {
                TypeKind::Standard(standard)
                    if !matches!(standard.kind, StandardKind::Unsupported { .. }) =>
                {
                    Some(it.ty)
                }
                _ => None,
            },
            _ => Some(id),
        };
        let signature = |function: &Function| {
            let types = function.params.iter().map(|param| param.ty).chain([function.result.ty]);
            types.filter(|_| function.call.is_ok()).filter_map(passed).collect::<Vec<_>>()
        };
        let mut pending: Vec<_> = library.functions.iter().flat_map(signature).collect();
        pending.extend(library.variables.iter().map(|variable| variable.ty.ty));
        pending.extend(library.aliases.iter().filter_map(|alias| passed(alias.ty)));
        pending.extend(self.requested.iter().map(|ty| self.ids[ty]));
        for id in self.type_ids() {
            if let TypeKind::Class(class) = &library[id].kind {
                pending.extend(class.is_own.then_some(id));
                pending.extend(class.constructors.iter().chain(&class.methods).flat_map(signature));
                pending.extend(class.statics.iter().map(|variable| variable.ty.ty));
            }
        }
        let mut is_held = vec![false; self.slots.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_held[id.0 as usize], true) {
                pending.extend(&self.slot(id).parts);
            }
        }
        is_held
    }

    fn class_lifecycle(&mut self, id: TypeId, is_held: bool) -> Lifecycle {
        let class = self.slot(id).ty;
        let mut special = |member| match self.is_trivial(class, member) {
            true => Special::Trivial,
            false if !is_held => Special::Unavailable(
                "the library only refers to it: name it in `instantiate`".to_owned(),
            ),
            false => self.special(class, member).map_or_else(Special::Unavailable, Special::Entry),
        };
        let mut lifecycle = Lifecycle {
            default_construct: special(Member::Default),
            copy_construct: special(Member::Copy),
            move_construct: special(Member::Move),
            copy_assign: special(Member::CopyAssign),
            move_assign: special(Member::MoveAssign),
            destroy: special(Member::Destroy),
            delete: None,
            allocator: Allocator::Global,
        };
        if is_held {
            lifecycle.delete = self
                .through_root(class, |root| format!("delete ({root}*)self;"))
                .and_then(Result::ok);
            lifecycle.allocator = self.allocator(class);
        }
        lifecycle
    }

    /// A virtual destructor is reached through the furthest base that has it, so that a whole
    /// hierarchy shares one entry.
    fn through_root(
        &mut self,
        class: Type<'tu>,
        statement: impl Fn(&str) -> String,
    ) -> Option<Attempt<EntryId>> {
        let chain = destructor_chain(class);
        let mut entry =
            |class: Type<'tu>| self.spell(class).and_then(|it| self.thunk(&statement(&it)));
        Some(entry(*chain.last()?).or_else(|_| entry(class)))
    }

    fn special(&mut self, class: Type<'tu>, member: Member) -> Attempt<EntryId> {
        let (traits, methods) = (self.traits(class), class.methods());
        let declared =
            |member: Member| methods.iter().copied().filter(move |&method| member.is(method));
        if let Some(fallback) =
            member.fallback().filter(|&it| declared(member).next().is_none() && traits.has(it))
        {
            return self.special(class, fallback);
        }
        let is_constructor = matches!(member, Member::Default | Member::Copy | Member::Move);
        if is_constructor && class.declaration().is_some_and(Cursor::is_abstract) {
            return Err("it is abstract".to_owned());
        }
        // The traits deny every constructor to a class whose destructor is hidden.
        let is_doubtful = !traits.is_known() || (is_constructor && !traits.has(Member::Destroy));
        if !(traits.has(member) || is_doubtful && declared(member).any(|it| is_usable(&it))) {
            let named = [member].into_iter().chain(member.fallback());
            return Err(
                match named.into_iter().find_map(|it| Some((it.noun(), declared(it).next()?))) {
                    Some((noun, method)) if method.is_deleted() => format!("its {noun} is deleted"),
                    Some((noun, method)) if method.access() != Access::Public => {
                        format!("its {noun} is {}", method.access())
                    }
                    _ => format!("it has no usable {}", member.noun()),
                },
            );
        }
        if member == Member::Destroy
            && let Some(entry) = self.through_root(class, |root| member.statement(root))
        {
            return entry;
        }
        // An assignment that the library wrote has an address, which costs the compiler nothing.
        let is_plain = |method: &Cursor| {
            let site = Site::of(*method, Some(class));
            let is_taken = |it: &Type| {
                it.is_reference()
                    && it.pointee().is_some_and(Type::is_const) == (member == Member::CopyAssign)
            };
            !method.is_defaulted()
                && method.pattern().is_none()
                && is_usable(method)
                && site.result().kind() != Shape::Record
                && site.parameters().iter().all(is_taken)
        };
        match declared(member)
            .find(is_plain)
            .filter(|_| matches!(member, Member::CopyAssign | Member::MoveAssign))
        {
            Some(method) => self.direct_entry(&Site::of(method, Some(class))),
            None => self.spell(class).and_then(|class| self.thunk(&member.statement(&class))),
        }
    }
}
