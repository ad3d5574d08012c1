//! Matches a stored record's fields with a class's members.

use super::bind::{Binder, append, has_become};
use super::build::defaults;
use super::convert::conversion;
use super::plan::{Action, Body, Change, Job, Op, Part};
use crate::error::error;
use crate::format::schema::Field;
use foldhash::HashMap;
use metart::layout::{Layout, LayoutKind, Member, Record, has_default_constructor};
use std::rc::Rc;

/// For each field, its member. One of the same class comes first; then one that has moved between
/// base and derived; then the same for earlier names.
pub(super) fn matches(fields: &[Field], members: &[Member]) -> Vec<Option<usize>> {
    let mut found = vec![None; fields.len()];
    let mut is_taken = vec![false; members.len()];
    let (mut by_name, mut by_earlier_name) =
        <(HashMap<&str, Vec<usize>>, HashMap<&str, Vec<usize>>)>::default();
    for (at, member) in members.iter().enumerate() {
        by_name.entry(&member.name).or_default().push(at);
        member.was.iter().for_each(|name| by_earlier_name.entry(name).or_default().push(at));
    }
    let is_renamed = renamed(fields, members);
    by_earlier_name.values_mut().for_each(|list| list.retain(|&at| is_renamed[at]));
    by_name.values_mut().for_each(|list| list.retain(|&at| !is_renamed[at]));
    for (names, needs_owner) in
        [(&by_earlier_name, true), (&by_name, true), (&by_name, false), (&by_earlier_name, false)]
    {
        for (field, found) in fields.iter().zip(&mut found).filter(|it| it.1.is_none()) {
            let suits = |&at: &usize| {
                let owner = members[at].owner.0;
                !is_taken[at]
                    && (!needs_owner
                        || owner.name() == field.owner
                        || has_become(&field.owner, owner))
            };
            *found =
                names.get(field.name.as_str()).and_then(|list| list.iter().copied().find(suits));
            found.iter().for_each(|&at| is_taken[at] = true);
        }
    }
    for (field, found) in fields.iter().zip(&mut found).filter(|it| it.1.is_none()) {
        let shares = |member: &Member| {
            anonymous(&field.name).any(|old| anonymous(&member.name).any(|it| it == old))
        };
        *found = (0..members.len()).find(|&at| !is_taken[at] && shares(&members[at]));
        found.iter().for_each(|&at| is_taken[at] = true);
    }
    found
}

/// For each member, whether the stream has it under an earlier name. A stream that has its present
/// name too is from after the renaming, unless that field is another member's, or the earlier one
/// would be left over.
fn renamed(fields: &[Field], members: &[Member]) -> Vec<bool> {
    let has = |name: &String| fields.iter().any(|field| field.name == *name);
    let mut is_renamed = vec![false; members.len()];
    loop {
        let others = |wanted: bool| {
            members.iter().zip(&is_renamed).filter(move |it| *it.1 == wanted).map(|it| it.0)
        };
        let is_taken = |name: &String| others(true).any(|it| it.was.contains(name));
        let is_left_over =
            |name: &String| !is_taken(name) && !others(false).any(|it| it.name == *name);
        let next = (0..members.len()).find(|&at| {
            let (member, mut earlier) = (&members[at], members[at].was.iter().filter(|it| has(it)));
            !is_renamed[at]
                && earlier
                    .any(|name| !has(&member.name) || is_taken(&member.name) || is_left_over(name))
        });
        match next {
            Some(at) => is_renamed[at] = true,
            None => return is_renamed,
        }
    }
}

/// The members that the name of an anonymous union lists. It stays the same union while one remains.
fn anonymous(name: &str) -> impl Iterator<Item = &str> {
    name.strip_prefix('(').into_iter().flat_map(|names| names.trim_end_matches(')').split('|'))
}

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
    ) -> Body {
        let mut body = Body::default();
        body.ops.extend(
            record.vtables.iter().map(|&(offset, value)| Op::new(offset, Action::Vtable(value))),
        );
        // They run in reverse, so members and bases are ready before the class that holds them.
        body.ops.extend(
            record.hooks.iter().map(|&(offset, entry)| Op::new(offset, Action::AfterLoad(entry))),
        );
        if fields.is_empty() {
            body.ops.push(Op::new(0, Action::Skip(number)));
        }
        let is_host = has_default_constructor(layout.ty) && layout.ty.class().is_some();
        let matched = matches(fields, &record.members);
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
            parts.push(self.member(field, &record.members[at], is_host, &mut body));
        }
        let unloaded = record.members.iter().zip(is_loaded).filter(|it| !it.1);
        let own: Vec<Member> = unloaded.map(|it| it.0.clone()).collect();
        for member in own.iter().filter(|member| !member.is_skipped) {
            let name = format!("{}::{}", member.owner.0, member.name);
            if matches!(member.layout.kind(), LayoutKind::Pointer(pointer) if pointer.is_reference)
                && !is_host
            {
                let error = error!(Mismatch, "the stream has nothing for the reference `{name}`");
                body.ops.push(Op::new(0, Action::Fail(error)));
            }
            body.changes.push(Change::Defaulted(name));
        }
        body.lacking.extend(own.iter().cloned());
        let defaults = match is_host {
            true => defaults::by_constructor(
                layout.ty,
                &body.lacking,
                &body.whole,
                !record.hooks.is_empty(),
            ),
            false => defaults::without_constructor(&own, record),
        };
        body.ops.extend(defaults.into_iter().map(|op| Op { is_default: true, ..op }));
        Body { job: Job::Fields(parts), ..body }
    }

    /// Adds the steps for one member. A class that `is_host` gives the defaults of all that it holds.
    fn member(
        &mut self,
        field: &Field,
        member: &Member,
        is_host: bool,
        body: &mut Body,
    ) -> Option<Part> {
        let is_users = member.owner.0.class().is_some() && !member.name.is_empty();
        let name: Option<Rc<str>> =
            is_users.then(|| format!("{}::{}", member.owner.0, member.name).into());
        if member.bits.is_some() {
            let stored = &self.schema[field.ty];
            let action = conversion(stored, member.layout, member.bits).unwrap_or_else(|| {
                Action::Fail(error!(
                    Mismatch,
                    "the stream holds a `{}` for this bit-field", stored.name
                ))
            });
            body.ops.push(Op { field: name, ..Op::new(member.offset, action) });
            return None;
        }
        let plan = self.now(field.ty, member.layout);
        let inner = plan.body();
        let is_absorbed = !inner.lacking.is_empty();
        let ops =
            inner.ops.iter().filter(|op| !(is_host && is_absorbed && op.is_default)).map(|op| Op {
                field: op.field.clone().or_else(|| name.clone()),
                is_default: op.is_default && is_absorbed,
                ..op.clone()
            });
        append(&mut body.ops, member.offset, ops);
        if is_absorbed {
            body.lacking.extend(moved(&inner.lacking, member.offset));
            body.whole.extend(moved(&inner.whole, member.offset));
        } else {
            body.whole.push(member.clone());
        }
        Some(Part { offset: member.offset, plan })
    }
}
