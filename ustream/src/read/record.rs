//! Compiles the plan for a record: which fields are loaded, dropped and given defaults.

use super::bind::{Binder, append};
use super::convert::Conversion;
use super::defaults;
use super::matching::match_fields;
use super::plan::{Action, Change, Mapping, Op, Part, PlanBody};
use crate::error::error;
use crate::format::schema::Field;
use metart::layout::{Layout, LayoutKind, Member, Record, has_default_constructor};
use std::rc::Rc;

fn moved(members: &[Member], offset: usize) -> impl Iterator<Item = Member> {
    members.iter().map(move |member| Member { offset: offset + member.offset, ..member.clone() })
}

impl Binder<'_> {
    pub(super) fn record(
        &mut self,
        number: usize,
        fields: &[Field],
        layout: &'static Layout,
        record: &Record,
    ) -> PlanBody {
        let mut body = PlanBody::default();
        let (vtables, hooks) = (record.vtables.iter(), record.hooks.iter());
        body.ops.extend(vtables.map(|&(offset, value)| Op::new(offset, Action::Vtable(value))));
        // Hooks run in reverse, so members and bases are ready before the class that holds them.
        body.ops.extend(hooks.map(|&(offset, entry)| Op::new(offset, Action::AfterLoad(entry))));
        if fields.is_empty() {
            body.ops.push(Op::new(0, Action::Skip(number)));
        }
        let has_constructor = has_default_constructor(layout.ty) && layout.ty.class().is_some();
        let matched = match_fields(fields, &record.members);
        let mut is_loaded = vec![false; record.members.len()];
        let mut parts = Vec::new();
        for (field, at) in fields.iter().zip(matched) {
            let Some(at) = at.filter(|&at| !record.members[at].is_skipped) else {
                body.ops.push(Op::new(0, Action::Skip(field.ty)));
                body.changes.push(Change::Dropped(format!("{}::{}", field.owner, field.name)));
                parts.push(None);
                continue;
            };
            is_loaded[at] = true;
            parts.push(self.member(field, &record.members[at], has_constructor, &mut body));
        }
        let unloaded = record.members.iter().zip(is_loaded).filter(|it| !it.1);
        let own: Vec<Member> = unloaded.map(|it| it.0.clone()).collect();
        for member in own.iter().filter(|member| !member.is_skipped) {
            let name = format!("{}::{}", member.owner.0, member.name);
            if matches!(member.layout.kind(), LayoutKind::Pointer(pointer) if pointer.is_reference)
                && !has_constructor
            {
                let error = error!(Mismatch, "the stream has nothing for the reference `{name}`");
                body.ops.push(Op::new(0, Action::Fail(error)));
            }
            body.changes.push(Change::Defaulted(name));
        }
        body.missing.extend(own.iter().cloned());
        let defaults = match has_constructor {
            true => defaults::by_constructor(layout.ty, &body.missing, &body.complete, record),
            false => defaults::without_constructor(&own, record),
        };
        body.ops.extend(defaults.into_iter().map(|op| Op { is_default: true, ..op }));
        PlanBody { mapping: Mapping::Fields(parts), ..body }
    }

    /// Adds the steps for one member. If the class has a default constructor, that gives the defaults of
    /// everything in it, so the member's own steps for those are left out.
    fn member(
        &mut self,
        field: &Field,
        member: &Member,
        has_constructor: bool,
        body: &mut PlanBody,
    ) -> Option<Part> {
        let is_declared = member.owner.0.class().is_some() && !member.name.is_empty();
        let name: Option<Rc<str>> =
            is_declared.then(|| format!("{}::{}", member.owner.0, member.name).into());
        if member.bits.is_some() {
            let stored = &self.schema[field.ty];
            let mismatch =
                || error!(Mismatch, "the stream holds a `{}` for this bit-field", stored.name);
            let conversion = Conversion::new(stored, member.layout, member.bits);
            let action = conversion.map_or_else(|| Action::Fail(mismatch()), Action::from);
            body.ops.push(Op { field: name, ..Op::new(member.offset, action) });
            return None;
        }
        let plan = self.now(field.ty, member.layout);
        let inner = plan.body();
        let has_missing = !inner.missing.is_empty();
        let ops =
            inner.ops.iter().filter(|op| !(has_constructor && has_missing && op.is_default)).map(
                |op| Op {
                    field: op.field.clone().or_else(|| name.clone()),
                    is_default: op.is_default && has_missing,
                    ..op.clone()
                },
            );
        append(&mut body.ops, member.offset, ops);
        if has_missing {
            body.missing.extend(moved(&inner.missing, member.offset));
            body.complete.extend(moved(&inner.complete, member.offset));
        } else {
            body.complete.push(member.clone());
        }
        Some(Part { offset: member.offset, plan })
    }
}
