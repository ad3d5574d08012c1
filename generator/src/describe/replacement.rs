//! Assigns to a standard container by making a new one in its place.
//!
//! A container's `operator=` is the costliest code that a module would compile, and its
//! constructors and destructor are there already.

use super::table::TypeTable;
use crate::clang::Cursor;
use crate::code::{Attempt, EntryField};
use crate::codegen::{CodeWriter, EntryTable, SpecialMember, thunk_field};
use metart_model::{EntryId, StandardKind, TypeId, TypeKind};

/// The size of the thunk's buffer on the stack.
const LARGEST: usize = 1024;

/// The source may lie inside `self`, so the new value is made first.
const REPLACE: &str = "const MetaThunk* steps = *(const MetaThunk* const*)target; \
    alignas(16) char buffer[1024]; void* fresh = buffer; \
    steps[0](nullptr, nullptr, argv, fresh); \
    [&]() noexcept { steps[2](nullptr, self, nullptr, nullptr); steps[1](nullptr, nullptr, &fresh, self); }(); \
    steps[2](nullptr, fresh, nullptr, nullptr);";

/// The constructor that can replace the assignment `member`, if no program could tell the difference.
pub fn replacing_constructor(
    id: TypeId,
    member: SpecialMember,
    table: &TypeTable,
) -> Option<SpecialMember> {
    let class = table[id].ty;
    let make = match member {
        SpecialMember::CopyAssign => SpecialMember::Copy,
        SpecialMember::MoveAssign => SpecialMember::Move,
        _ => return None,
    };
    let fits = class.size()? <= LARGEST && class.align()? <= 16;
    let has_move = class.methods().iter().any(|it| it.is_move_constructor() && !it.is_deleted());
    (fits && has_move && is_plain_value(table, id)?).then_some(make)
}

/// An entry that assigns to the class `spelled`, with a new value that the constructor `make` makes.
pub fn assign_by_replacing(
    spelled: &str,
    make: SpecialMember,
    code: &CodeWriter,
    entries: &EntryTable,
) -> Attempt<EntryId> {
    let steps = [make, SpecialMember::Move, SpecialMember::Destroy]
        .map(|step| entries.plain_thunk_name(&step.statement(spelled)));
    let steps = steps.into_iter().collect::<Attempt<Vec<_>>>()?.join(", ");
    let steps = code.declare("steps", &format!("constexpr MetaThunk @[] = {{{steps}}};"))?;
    let thunk = thunk_field(&entries.thunk_name(REPLACE)?);
    entries.add(vec![
        thunk,
        EntryField::new("const MetaThunk* @", steps),
        EntryField::new("MetaSize @", "0"),
    ])
}

/// `None` if code of the library's takes part in assigning to it, or it refers to something.
/// Otherwise whether it holds a container.
fn is_plain_value(table: &TypeTable, id: TypeId) -> Option<bool> {
    let all = |parts: &mut dyn Iterator<Item = TypeId>| {
        parts.map(|part| is_plain_value(table, part)).try_fold(false, |any, part| Some(any | part?))
    };
    match &table.library[id].kind {
        TypeKind::Scalar(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) | TypeKind::Bytes => {
            Some(false)
        }
        TypeKind::Array { element, .. } => is_plain_value(table, *element),
        TypeKind::Standard(standard) => match &standard.kind {
            StandardKind::Sequence { storage, .. } | StandardKind::Associative { storage, .. } => {
                storage.upkeep.allocator.is_none().then_some(true)
            }
            StandardKind::Composite { parts, .. } => all(&mut parts.iter().map(|part| part.ty.ty)),
            StandardKind::String { .. } | StandardKind::SharedPtr { is_weak: false, .. } => {
                Some(false)
            }
            _ => None,
        },
        TypeKind::Class(class) if !class.is_dynamic() => {
            let is_special = |it: &&Cursor| {
                [
                    SpecialMember::Copy,
                    SpecialMember::Move,
                    SpecialMember::CopyAssign,
                    SpecialMember::MoveAssign,
                    SpecialMember::Destroy,
                ]
                .iter()
                .any(|member| member.is(**it))
            };
            table[id]
                .ty
                .methods()
                .iter()
                .filter(is_special)
                .all(|it| it.is_defaulted())
                .then_some(())?;
            all(&mut class
                .bases
                .iter()
                .map(|it| it.ty)
                .chain(class.fields.iter().map(|it| it.ty.ty)))
        }
        _ => None,
    }
}
