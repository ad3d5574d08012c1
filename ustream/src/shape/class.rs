//! Flattens a class, with its bases and its anonymous structs, into one list of members.

use super::field::{self, Scope};
use super::{Emptiness, Form, Member, Opaque, Record, Refusal, Shape, SharedFromThis, codec_of};
use metart::model::{Access, Class, ClassKey, CompositeFamily, Field, TypeKind};
use metart::standard::Adapter;
use metart::{Live, Result, Subobject, Type};

/// A field, where a complete object has it.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub owner: (Type, usize),
    pub field: &'static Field<Live>,
    pub offset: usize,
    pub is_public: bool,
}

pub(super) fn describe(ty: Type, class: &'static Class<Live>) -> Form {
    if class.key == ClassKey::Union {
        return untagged_union(ty, class);
    }
    match ty.confirm().and_then(|()| record(ty)) {
        Ok(record) => Form::Record(record),
        Err(error) => Form::refused(error.message()),
    }
}

fn untagged_union(ty: Type, class: &Class<Live>) -> Form {
    let is_bytes = |field: &Field<Live>| {
        let shape = Shape::of(field.ty.ty);
        shape.is_plain() && !field.is_storage && shape.ty.is_trivial() && !has_vtable(shape)
    };
    if class.fields.iter().all(is_bytes) {
        let mut facts = Vec::new();
        class
            .fields
            .iter()
            .for_each(|it| list_leaves(&it.name, Shape::of(it.ty.ty), 0, &mut facts));
        return Form::Bytes(facts);
    }
    refused_union(ty, class, &[])
}

/// A union that needs a `tag`, which may be among `siblings`.
pub(super) fn refused_union(ty: Type, class: &Class<Live>, siblings: &[Placed]) -> Form {
    fn name(field: &Field<Live>) -> &str {
        let first = field.ty.ty.class().and_then(|class| class.fields.first());
        first.filter(|_| field.name.is_empty()).map_or(&field.name, name)
    }
    let members: Vec<_> = class.fields.iter().map(name).collect();
    let enums = siblings.iter().filter_map(|it| match it.field.ty.ty.kind() {
        TypeKind::Enum(values) => Some((it.field.name.as_str(), values.names())),
        _ => None,
    });
    let cure = metart::suggest::union_rule(&members, &enums.collect::<Vec<_>>());
    let cause = format!("nothing tells which member of the union `{ty}` is in use");
    Form::Opaque(Opaque { emptiness: Emptiness::Never, refusal: Refusal::new(cause, &[&cure]) })
}

fn has_vtable(shape: &Shape) -> bool {
    match shape.form() {
        Form::Array { element, .. } => has_vtable(element),
        Form::Record(record) => {
            !record.vtables.is_empty() || record.members.iter().any(|it| has_vtable(it.shape))
        }
        _ => false,
    }
}

/// Says where each number in a union lies, so that a changed union is not read as the old one.
fn list_leaves(path: &str, shape: &Shape, offset: usize, facts: &mut Vec<String>) {
    match shape.form() {
        Form::Record(record) => record.members.iter().for_each(|member| {
            list_leaves(
                &format!("{path}.{}", member.name),
                member.shape,
                offset + member.offset,
                facts,
            );
        }),
        Form::Array { element, len } => {
            list_leaves(&format!("{path}[{len}]"), element, offset, facts)
        }
        Form::Bytes(inner) => {
            facts.extend(inner.iter().map(|it| format!("{path} at {offset}: {it}")))
        }
        _ => {
            let name = shape.ty.storage_scalar().map_or("number", |scalar| scalar.name());
            facts.push(format!("{name} {path} at {offset}"));
        }
    }
}

/// Lists the fields of `class` at `offset`, with those of its anonymous structs in their place.
pub(super) fn place_fields(
    class: &'static Class<Live>,
    within: Placement,
    found: &mut Vec<Placed>,
) {
    for field in &class.fields {
        let offset = within.offset + field.offset;
        let is_public = within.is_public && field.access == Access::Public;
        match field.ty.ty.class().filter(|it| field.name.is_empty() && it.key != ClassKey::Union) {
            Some(anonymous) => {
                place_fields(anonymous, Placement { offset, is_public, ..within }, found)
            }
            None => found.push(Placed { owner: within.owner, field, offset, is_public }),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub owner: (Type, usize),
    pub offset: usize,
    pub is_public: bool,
}

fn record(ty: Type) -> Result<Record> {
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
        match part.ty.class().filter(|class| class.is_dynamic() || codec_of(part.ty).is_none()) {
            Some(class) => {
                let (offset, is_public) = (part.offset, part.is_public);
                place_fields(
                    class,
                    Placement { owner: (part.ty, offset), offset, is_public },
                    &mut placed,
                );
                record.hooks.extend(class.rules.after_load.map(|entry| (offset, entry)));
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

/// Adds a base that is not taken apart: a standard class, or one with a codec.
fn add_whole_base(ty: Type, part: &Subobject, record: &mut Record) {
    if let Some(Adapter::Composite(CompositeFamily::SharedFromThis, [weak])) = part.ty.adapter() {
        if let Some(Adapter::Shared(shared)) = weak.ty.ty.adapter()
            && let Ok(target) = ty.base(shared.target().ty)
        {
            let (offset, target) = (part.offset + weak.offset, target.offset);
            record.selves.push(SharedFromThis { offset, weak: shared, target });
        }
        return;
    }
    let shape = Shape::of(part.ty);
    if !is_empty(shape) {
        let member = Member::part((ty, 0), "", part.offset, shape);
        record.members.push(Member { is_public: part.is_public, ..member });
    }
}

/// Whether it is a class with nothing in it, which may share its address with a neighbour.
pub(super) fn is_empty(shape: &Shape) -> bool {
    shape.size == 1 && matches!(shape.form(), Form::Record(record) if record.members.is_empty())
}

impl Member {
    pub fn part(owner: (Type, usize), name: &str, offset: usize, shape: &'static Shape) -> Member {
        Member {
            owner,
            name: name.to_owned(),
            was: &[],
            offset,
            shape,
            bits: None,
            is_public: true,
            is_compared: true,
            is_skipped: false,
        }
    }
}
