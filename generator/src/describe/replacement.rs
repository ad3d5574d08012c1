//! Assigns to a standard container by making a new one in its place.
//!
//! A container's `operator=` is the costliest code that a module would compile, and its
//! constructors and destructor are there already.

use super::requests::thunk_cell;
use super::traits::Member;
use super::{Attempt, Builder};
use crate::clang::Type;
use crate::code::Cell;
use metart_model::{EntryId, StandardKind, TypeId, TypeKind};

/// The room that the thunk has on its stack.
const LARGEST: usize = 1024;

/// The source may lie inside `self`, so the new value is made first.
const REPLACE: &str = "const MetaThunk* steps = *(const MetaThunk* const*)target; \
    alignas(16) char room[1024]; void* fresh = room; \
    steps[0](nullptr, nullptr, argv, fresh); \
    [&]() noexcept { steps[2](nullptr, self, nullptr, nullptr); steps[1](nullptr, nullptr, &fresh, self); }(); \
    steps[2](nullptr, fresh, nullptr, nullptr);";

impl<'tu> Builder<'_, 'tu> {
    /// `None` unless `member` is an assignment that a replacement cannot be told from.
    pub(super) fn assign_by_replacing(
        &mut self,
        class: Type<'tu>,
        member: Member,
    ) -> Option<Attempt<EntryId>> {
        let make = match member {
            Member::CopyAssign => Member::Copy,
            Member::MoveAssign => Member::Move,
            _ => return None,
        };
        let fits = class.size()? <= LARGEST && class.align()? <= 16;
        let has_move =
            class.methods().iter().any(|it| it.is_move_constructor() && !it.is_deleted());
        if !fits
            || !has_move
            || !self.traits(class).has(make)
            || !self.is_plain_value(self.ids[&class])?
        {
            return None;
        }
        let mut entry = || {
            if make == Member::Copy {
                self.check_elements_copy(class)?;
            }
            let spelled = self.spell(class)?;
            let steps = [make, Member::Move, Member::Destroy]
                .map(|step| self.plain_thunk_name(&step.statement(&spelled)));
            let steps = steps.into_iter().collect::<Attempt<Vec<_>>>()?.join(", ");
            let steps =
                self.declare("steps", &format!("constexpr MetaThunk @[] = {{{steps}}};"))?;
            let thunk = thunk_cell(&self.thunk_name(REPLACE)?);
            self.entry(vec![
                thunk,
                Cell::new("const MetaThunk* @", steps),
                Cell::new("MetaSize @", "0"),
            ])
        };
        Some(entry())
    }

    /// `None` if code of the library's takes part in assigning to it, or it refers to something.
    /// Otherwise whether it holds a container.
    fn is_plain_value(&self, id: TypeId) -> Option<bool> {
        let all = |parts: &mut dyn Iterator<Item = TypeId>| {
            parts
                .map(|part| self.is_plain_value(part))
                .try_fold(false, |any, part| Some(any | part?))
        };
        match &self.library[id].kind {
            TypeKind::Scalar(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) | TypeKind::Bytes => {
                Some(false)
            }
            TypeKind::Array { element, .. } => self.is_plain_value(*element),
            TypeKind::Standard(standard) => match &standard.kind {
                StandardKind::Sequence { storage, .. }
                | StandardKind::Associative { storage, .. } => {
                    storage.upkeep.allocator.is_none().then_some(true)
                }
                StandardKind::Composite { parts, .. } => {
                    all(&mut parts.iter().map(|part| part.ty.ty))
                }
                StandardKind::String { .. } | StandardKind::SharedPtr { is_weak: false, .. } => {
                    Some(false)
                }
                _ => None,
            },
            TypeKind::Class(class) if !class.is_dynamic() => {
                let is_special = |it: &&crate::clang::Cursor| {
                    [
                        Member::Copy,
                        Member::Move,
                        Member::CopyAssign,
                        Member::MoveAssign,
                        Member::Destroy,
                    ]
                    .iter()
                    .any(|member| member.is(**it))
                };
                self.slot(id)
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
}
