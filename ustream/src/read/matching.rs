//! Matches a stream's classes and fields with the program's, by their names and their earlier names.

use crate::error::error;
use crate::format::schema::{Def, Field, StoredType};
use foldhash::HashMap;
use metart::layout::{Layout, LayoutKind, Member};
use metart::{Result, Type};
use std::cmp::Ordering;

/// A name less its template arguments, which may change while the class stays the same.
fn template_name(name: &str) -> String {
    let mut depth = 0usize;
    let is_outside = |&character: &char| {
        depth += usize::from(character == '<');
        let is_outside = depth == 0;
        depth -= usize::from(character == '>' && depth > 0);
        is_outside
    };
    name.chars().filter(is_outside).collect()
}

/// Whether the class that a stream calls `name` has become `ty`.
pub fn has_become(name: &str, ty: Type) -> bool {
    let earlier = ty.class().map_or(&[][..], |class| &class.rules.was);
    let is_unnamed = |name: &str| name.ends_with(')');
    let template = template_name(name);
    [ty.name()]
        .into_iter()
        .chain(earlier.iter().map(String::as_str))
        .any(|it| template_name(it) == template)
        || (is_unnamed(name) && is_unnamed(ty.name()))
        || is_nested_in_renamed(name, ty)
}

/// A nested class keeps its identity when the class around it is renamed.
fn is_nested_in_renamed(name: &str, ty: Type) -> bool {
    fn split(name: &str) -> Option<(&str, &str)> {
        let last = metart::model::unqualified(name);
        Some((name[..name.len() - last.len()].strip_suffix("::")?, last))
    }
    split(name).zip(split(ty.name())).is_some_and(|((old_scope, old), (scope, new))| {
        old == new
            && metart::find_type(scope).ok().flatten().is_some_and(|it| has_become(old_scope, it))
    })
}

/// The program's type for an entry that a pointer to `pointee` leads to.
pub fn entry_type(stored: &StoredType, pointee: Option<Type>) -> Result<Type> {
    let name = stored.name.as_str();
    if let Some(pointee) = pointee.filter(|pointee| pointee.name() == name) {
        return Ok(pointee);
    }
    let fits = |ty: &Type| pointee.is_none_or(|pointee| ty.is_a(pointee));
    let named = match (metart::renamed_class(name), metart::find_type(name)?) {
        (Some(renamed), Some(current)) if fits(&renamed) && fits(&current) => {
            Some(closer_match(stored, renamed, current)?)
        }
        (Some(renamed), _) if fits(&renamed) => Some(renamed),
        (renamed, current) => current.or(renamed),
    };
    let unknown = || {
        error!(
            NotFound,
            "the stream holds a `{name}`, and no module describes one: link or load its module, or \
             if it was renamed, set `was = \"{name}\"` under its [class] in class.cfg"
        )
    };
    let Some(pointee) = pointee else { return named.ok_or_else(unknown) };
    let is_class = matches!(stored.def, Def::Record(_) | Def::StandIn(_));
    match named {
        Some(ty) if ty.is_a(pointee) => Ok(ty),
        _ if !is_class || has_become(name, pointee) => Ok(pointee),
        Some(ty) => {
            Err(error!(Mismatch, "the stream holds a `{ty}` where a `{pointee}` is wanted"))
        }
        None => metart::derived_classes(pointee)
            .into_iter()
            .find(|it| it.name() == name)
            .ok_or_else(unknown),
    }
}

/// For a class's name that is also an earlier name of another. The fields tell which is meant.
fn closer_match(stored: &StoredType, renamed: Type, current: Type) -> Result<Type> {
    let differences = |ty: Type| match (&stored.def, Layout::of(ty).kind()) {
        (Def::Record(fields), LayoutKind::Record(record)) => {
            let matched = match_fields(fields, &record.members).into_iter().flatten().count();
            fields.len() + record.members.len() - 2 * matched
        }
        _ => usize::MAX,
    };
    match differences(renamed).cmp(&differences(current)) {
        Ordering::Less => Ok(renamed),
        Ordering::Equal if renamed != current => Err(error!(
            Mismatch,
            "the stream holds a `{current}`, which is also an earlier name of `{renamed}`, and their fields \
             do not tell which it is: load it with a module that has only one of them under that name"
        )),
        _ => Ok(current),
    }
}

/// For each stored field, the index of its member. A member of the field's own class is preferred to
/// one that has moved between a base and a derived class.
pub fn match_fields(fields: &[Field], members: &[Member]) -> Vec<Option<usize>> {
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
            union_members(&field.name).any(|old| union_members(&member.name).any(|it| it == old))
        };
        *found = (0..members.len()).find(|&at| !is_taken[at] && shares(&members[at]));
        found.iter().for_each(|&at| is_taken[at] = true);
    }
    found
}

/// For each member, whether the stream has it under an earlier name. If the stream has the present name
/// too, it is taken to be from after the renaming. The exceptions are that the present name is another
/// member's earlier one, or that no member would match the earlier name.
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
fn union_members(name: &str) -> impl Iterator<Item = &str> {
    name.strip_prefix('(').into_iter().flat_map(|names| names.trim_end_matches(')').split('|'))
}
