//! Questions about the classes that a pass has described so far.

use super::Builder;
use metart_model::{Class, ClassKey, Field, Repr, TypeId, TypeKind};

impl Builder<'_, '_> {
    pub(super) fn class_mut(&mut self, id: TypeId) -> &mut Class {
        match &mut self.def_mut(id).kind {
            TypeKind::Class(class) => class,
            _ => unreachable!("the caller has seen that it is a class"),
        }
    }

    /// The fields that code in the class can name: its own, its bases' and its anonymous members'.
    pub(super) fn visible_fields(&self, id: TypeId) -> Vec<&Field> {
        fn within<'a>(builder: &'a Builder, id: TypeId, found: &mut Vec<&'a Field>) {
            let Some(class) = builder.library.class(id) else { return };
            for field in &class.fields {
                if field.name.is_empty() {
                    within(builder, field.ty.ty, found)
                } else {
                    found.push(field)
                }
            }
            class.bases.iter().for_each(|base| within(builder, base.ty, found));
        }
        let mut found = Vec::new();
        within(self, self.named_owner(id), &mut found);
        found
    }

    /// The class itself or, for an anonymous member, the class around it.
    pub(super) fn named_owner(&self, id: TypeId) -> TypeId {
        let anonymous = self.slot(id).ty.declaration().filter(|it| it.is_anonymous_record());
        let outer = anonymous.and_then(|it| self.ids.get(&it.parent()?.ty().unqualified()));
        outer.map_or(id, |&outer| self.named_owner(outer))
    }

    pub(super) fn is_union(&self, id: TypeId) -> bool {
        self.library.class(id).is_some_and(|class| class.key == ClassKey::Union)
    }

    pub(super) fn is_integer(&self, field: &Field) -> bool {
        matches!(self.library[field.ty.ty].kind, TypeKind::Scalar(it) if matches!(it.repr(), Repr::Signed | Repr::Unsigned))
    }
}
