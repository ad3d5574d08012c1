//! Flattens a class, with its bases and its anonymous structs, into one list of members.

use super::field::{self, Scope};
use super::{Layout, LayoutKind, Member, Record, SharedFromThis, is_adapted};
use crate::model::{Access, Class, ClassKey, CompositeFamily, Field};
use crate::standard::Adapter;
use crate::{Live, Result, Subobject, Type};

/// A field, where a complete object has it.
#[derive(Clone, Copy)]
pub(super) struct FieldAt {
    pub owner: (Type, usize),
    pub field: &'static Field<Live>,
    pub offset: usize,
    pub is_public: bool,
}

/// With `is_declared`, a base that has an adapter or a codec is flattened like any other.
pub(super) fn describe(ty: Type, class: &'static Class<Live>, is_declared: bool) -> LayoutKind {
    if class.key == ClassKey::Union {
        return super::bytes::untagged_union(ty, class);
    }
    match ty.confirm().and_then(|()| record(ty, is_declared)) {
        Ok(record) => LayoutKind::Record(record),
        Err(error) => LayoutKind::refused(error.message()),
    }
}

/// The fields of `class`, which lies at `offset` in `owner`. An anonymous struct gives its fields.
pub(super) fn fields_at(
    class: &'static Class<Live>,
    owner: (Type, usize),
    offset: usize,
    is_public: bool,
) -> Vec<FieldAt> {
    let flatten = |field: &'static Field<Live>| {
        let (offset, is_public) =
            (offset + field.offset, is_public && field.access == Access::Public);
        match field.ty.ty.class().filter(|it| field.name.is_empty() && it.key != ClassKey::Union) {
            Some(anonymous) => fields_at(anonymous, owner, offset, is_public),
            None => vec![FieldAt { owner, field, offset, is_public }],
        }
    };
    class.fields.iter().flat_map(flatten).collect()
}

fn record(ty: Type, is_declared: bool) -> Result<Record> {
    let mut record = Record { vtables: super::live::vtables(ty)?, ..Record::default() };
    let (mut placed, mut whole_bases) = (Vec::new(), Vec::<&Subobject>::new());
    for part in ty.subobjects() {
        let is_inside = |base: &&Subobject| {
            let mut inner = base.ty.subobjects().iter();
            inner.any(|it| it.ty == part.ty && base.offset + it.offset == part.offset)
        };
        if whole_bases.iter().any(is_inside) {
            continue;
        }
        let is_flat = part.ty == ty || is_declared || !is_adapted(part.ty);
        match part.ty.class().filter(|class| is_flat || class.is_dynamic()) {
            Some(class) => {
                placed.extend(fields_at(
                    class,
                    (part.ty, part.offset),
                    part.offset,
                    part.is_public,
                ));
                record.hooks.extend(class.rules.after_load.map(|entry| (part.offset, entry)));
            }
            None => {
                whole_bases.push(part);
                add_whole_base(ty, part, &mut record);
            }
        }
    }
    placed.sort_by_key(|it| it.offset);
    let scope = Scope(&placed);
    record.members.extend(placed.iter().filter_map(|it| field::member(it, &scope)));
    record.members.sort_by_key(|member| member.offset);
    Ok(record)
}

/// Adds a base that is not taken apart: a standard class, or one with an adapter or a codec.
fn add_whole_base(ty: Type, part: &Subobject, record: &mut Record) {
    if let Some(Adapter::Composite(CompositeFamily::SharedFromThis, [weak])) = part.ty.adapter() {
        if let Some(Adapter::Shared(shared)) = weak.ty.ty.adapter()
            && let Ok(target) = ty.base(shared.target().ty)
        {
            let (offset, target) = (part.offset + weak.offset, target.offset);
            record.shared_from_this.push(SharedFromThis { offset, weak: shared, target });
        }
        return;
    }
    let layout = Layout::of(part.ty);
    if !is_empty(layout) {
        let member = Member::part(ty, "", part.offset, layout);
        record.members.push(Member { is_public: part.is_public, ..member });
    }
}

/// Whether it is a class with nothing in it, which may share its address with a neighbour.
pub(super) fn is_empty(layout: &Layout) -> bool {
    layout.size == 1
        && matches!(layout.kind(), LayoutKind::Record(record) if record.members.is_empty())
}

impl Layout {
    /// A union's members, or a variant's alternatives as members with no name.
    pub fn alternatives(&'static self) -> Vec<Member> {
        match self.kind() {
            LayoutKind::Union(union) => union.members.clone(),
            _ => self.parts().into_iter().map(|it| Member::part(self.ty, "", 0, it)).collect(),
        }
    }
}

impl Member {
    /// A part of a value of type `owner` that is no field.
    pub fn part(owner: Type, name: &str, offset: usize, layout: &'static Layout) -> Member {
        Member {
            owner: (owner, 0),
            field: None,
            name: name.to_owned(),
            was: &[],
            offset,
            layout,
            bits: None,
            is_public: true,
            is_compared: true,
            is_skipped: false,
        }
    }
}
