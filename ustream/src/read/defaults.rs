//! Gives the members that a stream lacks the values that a default constructor gives them.
//!
//! Values that never vary are copied from a sample. Otherwise the constructor runs at the loaded object's
//! own address, while the loaded bytes are kept aside, and the missing members are moved out of it.
//!
//! Invariant: nothing that the constructor allocates is leaked or freed twice.

use super::plan::{Action, Defaults, Op};
use crate::error::error;
use crate::memory::{WORD, bytes_at, is_zero, pointer_at};
use metart::layout::{
    Layout, LayoutKind, Member, Record, Role, ScratchObject, has_default_constructor,
};
use metart::model::Special;
use metart::{Result, Type};
use std::ops::Range;
use std::rc::Rc;

/// The steps for the `missing` members of `class`, which is `record` or a base of it.
pub fn by_constructor(
    class: Type,
    missing: &[Member],
    complete: &[Member],
    record: &Record,
) -> Vec<Op> {
    if missing.is_empty() {
        return Vec::new();
    }
    constants(class, missing).unwrap_or_else(|| {
        let (missing, complete, has_after_load) =
            (missing.into(), complete.into(), !record.hooks.is_empty());
        let defaults = Defaults::Constructor { class, missing, complete, has_after_load };
        vec![Op::new(0, Action::Defaults(Rc::new(defaults)))]
    })
}

/// The steps for the `missing` members of a class with no default constructor. A base may have one.
pub fn without_constructor(missing: &[Member], record: &Record) -> Vec<Op> {
    let (mut ops, mut done) = (Vec::new(), Vec::new());
    for member in missing {
        let (base, offset) = member.owner;
        if !has_default_constructor(base)
            || base.class().is_none_or(|it| !it.virtual_bases.is_empty())
        {
            let needs_value = member.bits.is_none() && member.layout.ty.storage_scalar().is_none();
            let empty = Action::Defaults(Rc::new(Defaults::Empty(member.layout)));
            ops.extend(needs_value.then(|| Op::new(member.offset, empty)));
        } else if !done.contains(&member.owner) {
            done.push(member.owner);
            let is_inside = |it: &&Member| {
                base.subobjects().iter().any(|part| (part.ty, offset + part.offset) == it.owner)
            };
            let is_missing = |it: &Member| {
                let is_same =
                    |other: &Member| other.offset == offset + it.offset && other.name == it.name;
                it.owner == member.owner && missing.iter().any(is_same)
            };
            let in_base = |it: &Member| Member { offset: it.offset - offset, ..it.clone() };
            let (own, others): (Vec<_>, Vec<_>) =
                record.members.iter().filter(is_inside).map(in_base).partition(is_missing);
            let steps = by_constructor(base, &own, &others, record);
            ops.extend(steps.into_iter().map(|op| Op { offset: offset + op.offset, ..op }));
        }
    }
    ops
}

/// Steps that copy the values in, if two samples agree on them and they own nothing but text.
fn constants(class: Type, missing: &[Member]) -> Option<Vec<Op>> {
    let samples = [ScratchObject::by_default(class).ok()?, ScratchObject::by_default(class).ok()?];
    let mut ops = Vec::new();
    for member in missing {
        let [first, second] = [0, 1].map(|it| samples[it].address().wrapping_add(member.offset));
        // SAFETY: both are this member of a live sample.
        let action = unsafe {
            match (member.layout.kind(), member.bits) {
                (_, Some(bits)) if bits.read(first, false) | bits.read(second, false) == 0 => {
                    continue;
                }
                (_, Some(_)) => return None,
                _ if is_zero(first, member.size()) && is_zero(second, member.size()) => continue,
                (LayoutKind::Text { text, .. }, _) if text.read(first) == text.read(second) => {
                    Action::FillText(text, text.read(first).into())
                }
                _ if member.layout.is_plain()
                    && bytes_at(first, member.size()) == bytes_at(second, member.size()) =>
                {
                    Action::Fill(bytes_at(first, data_len(member.layout)).into())
                }
                _ => return None,
            }
        };
        ops.push(Op::new(member.offset, action));
    }
    Some(ops)
}

/// A value's size, less the padding at its end, which a neighbour may be using.
pub fn data_len(layout: &Layout) -> usize {
    let vtables =
        if let LayoutKind::Record(record) = layout.kind() { &record.vtables[..] } else { &[] };
    vtables.iter().map(|it| it.0 + WORD).fold(layout.ty.data_size(), usize::max)
}

/// Makes the emptiest value of a layout.
///
/// # Safety
/// `at` is zeroed memory for it.
pub unsafe fn construct_empty(layout: &Layout, at: *mut u8) -> Result<()> {
    // SAFETY: `at` has the size of the layout, and each part lies inside it and is still zero.
    unsafe {
        match layout.kind() {
            _ if has_default_constructor(layout.ty) => {
                // A constructor may clear the padding, in which a neighbour may have been loaded.
                let used = data_len(layout);
                let rest = bytes_at(at.add(used), layout.size - used).to_vec();
                let made = layout.ty.default_construct(at);
                at.add(used).copy_from_nonoverlapping(rest.as_ptr(), rest.len());
                made
            }
            LayoutKind::Record(record) => {
                for &(offset, value) in &record.vtables {
                    at.add(offset).cast::<usize>().write(value);
                }
                let mut members = record.members.iter().filter(|member| member.bits.is_none());
                members.try_for_each(|member| construct_empty(member.layout, at.add(member.offset)))
            }
            &LayoutKind::Array { element, len } => {
                (0..len).try_for_each(|i| construct_empty(element, at.add(i * element.size)))
            }
            LayoutKind::Choice { alternatives, .. } => construct_empty(alternatives[0], at),
            _ => Ok(()),
        }
    }
}

/// Runs a value's destructor or, if that is hidden, those of its members.
///
/// # Safety
/// `at` is a live value of this layout, which is not used again.
unsafe fn destroy(layout: &Layout, at: *mut u8) {
    // SAFETY: the value is live, and so is each member, which is destroyed once.
    unsafe {
        match layout.kind() {
            LayoutKind::Record(record) if layout.ty.check_destructible().is_err() => {
                record.members.iter().for_each(|it| destroy(it.layout, at.add(it.offset)));
            }
            _ => drop(layout.ty.destroy(at)),
        }
    }
}

/// Whether a value holds a raw pointer to the heap, which only the destructor of the object around it
/// knows how to free. `object` is that object's memory.
///
/// # Safety
/// `at` is a live value of this layout.
unsafe fn holds_raw(layout: &Layout, at: *mut u8, object: &Range<usize>) -> bool {
    // SAFETY: the value is live, and so are its members, its elements and the alternative in use.
    unsafe {
        let leads_away = |offset: usize| {
            let address = pointer_at(at.add(offset)).addr();
            address != 0
                && !(object.start..=object.end).contains(&address)
                && metart::segment_of(address).is_none()
        };
        match layout.kind() {
            LayoutKind::Pointer(it)
                if it.is_unique && matches!(it.pointee.role, Role::Object { .. }) =>
            {
                false
            }
            LayoutKind::Pointer(it) => leads_away(it.offset),
            LayoutKind::Buffer(it) => !it.is_unique && leads_away(it.offset),
            LayoutKind::Record(record) => {
                let mut members = record.members.iter().filter(|member| member.bits.is_none());
                members.any(|member| holds_raw(member.layout, at.add(member.offset), object))
            }
            &LayoutKind::Array { element, len } => {
                !element.is_plain()
                    && (0..len).any(|i| holds_raw(element, at.add(i * element.size), object))
            }
            LayoutKind::Container(it) => {
                !it.element.is_plain()
                    && it
                        .container
                        .open(at)
                        .elements()
                        .any(|element| holds_raw(it.element, element, object))
            }
            LayoutKind::Choice { choice, alternatives } => choice.index(at).is_some_and(|it| {
                holds_raw(alternatives[it], at.add(choice.value_offset()), object)
            }),
            LayoutKind::Union(union) => {
                union.index(at).is_some_and(|it| !union.members[it].layout.is_plain())
            }
            _ => false,
        }
    }
}

fn has_destructor(member: &Member) -> bool {
    let ty = member.layout.ty.flattened().0;
    ty.class().is_some() && matches!(ty.def().lifecycle.destroy, Special::Entry(_))
}

impl Defaults {
    /// # Safety
    /// `at` is the loaded value that this was made for, whose missing members are zero.
    /// `aside` is a scratch buffer.
    pub unsafe fn apply(&self, at: *mut u8, aside: &mut Vec<u8>) -> Result<()> {
        // SAFETY: `at` has the size of the class. The loaded bytes are not used while they are aside, and
        // go back to their own address whatever happens.
        unsafe {
            let (class, missing, complete, has_after_load) = match self {
                Defaults::Empty(layout) => return construct_empty(layout, at),
                Defaults::Constructor { class, missing, complete, has_after_load } => {
                    (*class, missing, complete, *has_after_load)
                }
            };
            aside.clear();
            aside.extend_from_slice(bytes_at(at, class.size()));
            at.write_bytes(0, class.size());
            let made = class
                .default_construct(at)
                .and_then(|()| take_apart(class, at, missing, complete, has_after_load, aside));
            at.copy_from_nonoverlapping(aside.as_ptr(), class.size());
            made
        }
    }

    /// Destroys what [`Defaults::apply`] made, and leaves zeros.
    ///
    /// # Safety
    /// `apply` has succeeded at `at`.
    pub unsafe fn undo(&self, at: *mut u8) {
        let clear = |layout: &Layout, at: *mut u8| {
            // SAFETY: the value is live, unless it was left zero.
            unsafe {
                if !layout.is_plain() && !is_zero(at, data_len(layout)) {
                    destroy(layout, at);
                    at.write_bytes(0, data_len(layout));
                }
            }
        };
        match self {
            Defaults::Empty(layout) => clear(layout, at),
            Defaults::Constructor { missing, .. } => {
                missing.iter().for_each(|it| clear(it.layout, at.wrapping_add(it.offset)))
            }
        }
    }
}

/// Moves the `missing` members of a new object into its loaded bytes, `aside`, and destroys the rest.
///
/// # Safety
/// `at` is a default-constructed `class`, which is not used again.
unsafe fn take_apart(
    class: Type,
    at: *mut u8,
    missing: &[Member],
    complete: &[Member],
    has_after_load: bool,
    aside: &mut [u8],
) -> Result<()> {
    let range = at.addr()..at.addr() + class.size();
    // SAFETY: each member lies in the live object, and is either moved or destroyed, once.
    unsafe {
        let is_raw =
            |it: &&Member| it.bits.is_none() && holds_raw(it.layout, at.add(it.offset), &range);
        let mut keep = |member: &Member| {
            let (from, to) = (at.add(member.offset), aside[member.offset..].as_mut_ptr());
            match member.bits {
                Some(bits) => bits.write(to, bits.read(from, false)),
                None => to.copy_from_nonoverlapping(from, data_len(member.layout)),
            }
        };
        let stored_raw: Vec<_> = complete.iter().filter(is_raw).collect();
        let missing_raw = if stored_raw.is_empty() { None } else { missing.iter().find(is_raw) };
        if stored_raw.is_empty()
            || (missing_raw.is_some() && stored_raw.iter().all(|it| has_destructor(it)))
        {
            missing.iter().for_each(keep);
            let others = complete.iter().filter(|it| it.bits.is_none());
            others.for_each(|it| destroy(it.layout, at.add(it.offset)));
            return Ok(());
        }
        // Only the class's destructor knows what its raw pointers own, so it has to run.
        if let Some(member) = missing_raw.filter(|_| !has_after_load) {
            let _ = class.destroy(at);
            return Err(error!(
                Unavailable,
                "`{class}::{}` is not in the stream, and the value that the default constructor gives \
                 it cannot be kept, because that also allocates `{}`: set `after_load` under \
                 [class.\"{class}\"] in class.cfg, to a method that rebuilds it",
                member.name,
                stored_raw[0].name
            ));
        }
        for member in missing.iter().filter(|it| !is_raw(it)) {
            keep(member);
            if !member.layout.is_plain() && !member.layout.ty.is_trivial() {
                at.add(member.offset).write_bytes(0, data_len(member.layout));
                construct_empty(member.layout, at.add(member.offset))?;
            }
        }
        class.destroy(at)
    }
}
