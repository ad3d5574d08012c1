//! Gives the members that a stream lacks the values that a default constructor gives them.
//!
//! Values that never vary are copied from a sample. Otherwise the constructor runs at the object's
//! own address once it is loaded, while the loaded bytes wait aside.
//!
//! Invariant: nothing that the constructor allocates is leaked or freed twice.

use crate::error::error;
use crate::memory::{bytes_at, is_zero, pointer_at};
use crate::read::plan::{Action, Op};
use metart::layout::{
    Layout, LayoutKind, Member, Record, Role, ScratchObject, has_default_constructor,
};
use metart::model::Special;
use metart::{Result, Type};
use std::ops::Range;
use std::rc::Rc;

pub enum Defaults {
    Constructor {
        host: Type,
        lacking: Vec<Member>,
        /// The largest members that the stream has all of.
        whole: Vec<Member>,
        has_after_load: bool,
    },
    /// A value that no constructor of an owner gives.
    Blank(&'static Layout),
}

/// The steps for the members that `host` lacks.
pub fn by_constructor(
    host: Type,
    lacking: &[Member],
    whole: &[Member],
    has_after_load: bool,
) -> Vec<Op> {
    if lacking.is_empty() {
        return Vec::new();
    }
    constants(host, lacking).unwrap_or_else(|| {
        let defaults = Defaults::Constructor {
            host,
            lacking: lacking.into(),
            whole: whole.into(),
            has_after_load,
        };
        vec![Op::new(0, Action::Defaults(Rc::new(defaults)))]
    })
}

/// The steps for the members that a class with no default constructor lacks. A base may have one.
pub fn without_constructor(lacking: &[Member], record: &Record) -> Vec<Op> {
    let mut ops = Vec::new();
    let mut done = Vec::new();
    for member in lacking {
        let (base, offset) = member.owner;
        let is_host = has_default_constructor(base)
            && base.class().is_some_and(|it| it.virtual_bases.is_empty());
        let is_inside = |it: &&Member| {
            base.subobjects().iter().any(|part| (part.ty, offset + part.offset) == it.owner)
        };
        if !is_host {
            if member.bits.is_none() && member.layout.ty.storage_scalar().is_none() {
                ops.push(Op::new(
                    member.offset,
                    Action::Defaults(Rc::new(Defaults::Blank(member.layout))),
                ));
            }
        } else if !done.contains(&member.owner) {
            done.push(member.owner);
            let within = |it: &Member| Member { offset: it.offset - offset, ..it.clone() };
            let is_own = |it: &&Member| {
                it.owner == member.owner
                    && lacking.iter().any(|lack| (lack.offset, &lack.name) == (it.offset, &it.name))
            };
            let (own, others): (Vec<&Member>, Vec<&Member>) =
                record.members.iter().filter(is_inside).partition(is_own);
            let [own, others] =
                [own, others].map(|it| it.into_iter().map(within).collect::<Vec<_>>());
            let steps = by_constructor(base, &own, &others, !record.hooks.is_empty());
            ops.extend(steps.into_iter().map(|op| Op { offset: offset + op.offset, ..op }));
        }
    }
    ops
}

/// Steps that copy the values in, if two samples agree on them and they own nothing but text.
fn constants(host: Type, lacking: &[Member]) -> Option<Vec<Op>> {
    let samples = [ScratchObject::by_default(host).ok()?, ScratchObject::by_default(host).ok()?];
    let mut ops = Vec::new();
    for member in lacking {
        let [first, second] = [0, 1].map(|it| samples[it].address().wrapping_add(member.offset));
        // SAFETY: both are this member of a live sample.
        let action = unsafe {
            match (member.layout.kind(), member.bits) {
                (_, Some(bits))
                    if bits.read(first, false) == 0 && bits.read(second, false) == 0 =>
                {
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
    vtables.iter().map(|it| it.0 + size_of::<usize>()).fold(layout.ty.data_size(), usize::max)
}

/// Makes the emptiest value of a layout in zeroed room.
pub unsafe fn blank(layout: &Layout, at: *mut u8) -> Result<()> {
    // SAFETY: the caller vouches for the room, and each part lies inside it.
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
                record
                    .vtables
                    .iter()
                    .for_each(|&(offset, value)| at.add(offset).cast::<usize>().write(value));
                let mut members = record.members.iter().filter(|member| member.bits.is_none());
                members.try_for_each(|member| blank(member.layout, at.add(member.offset)))
            }
            &LayoutKind::Array { element, len } => {
                (0..len).try_for_each(|i| blank(element, at.add(i * element.size)))
            }
            LayoutKind::Choice { alternatives, .. } => blank(alternatives[0], at),
            _ => Ok(()),
        }
    }
}

/// Runs a value's destructor or, if that is hidden, those of its members.
unsafe fn destroy(layout: &Layout, at: *mut u8) {
    // SAFETY: the caller vouches for the value, and each part lies inside it.
    unsafe {
        match layout.kind() {
            LayoutKind::Record(record) if layout.ty.check_destructible().is_err() => {
                record
                    .members
                    .iter()
                    .for_each(|member| destroy(member.layout, at.add(member.offset)));
            }
            _ => drop(layout.ty.destroy(at)),
        }
    }
}

/// Whether a value holds a pointer to the heap that only its host's destructor can be trusted with.
unsafe fn holds_raw(layout: &Layout, at: *mut u8, host: &Range<usize>) -> bool {
    // SAFETY: the caller vouches for the value, and each part lies inside it.
    unsafe {
        let leads_away = |offset: usize| {
            let address = pointer_at(at.add(offset)).addr();
            address != 0
                && !(host.start..=host.end).contains(&address)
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
                members.any(|member| holds_raw(member.layout, at.add(member.offset), host))
            }
            &LayoutKind::Array { element, len } => {
                !element.is_plain()
                    && (0..len).any(|i| holds_raw(element, at.add(i * element.size), host))
            }
            LayoutKind::Container(it) => {
                !it.element.is_plain()
                    && it
                        .container
                        .open(at)
                        .elements()
                        .any(|element| holds_raw(it.element, element, host))
            }
            LayoutKind::Choice { choice, alternatives } => choice
                .index(at)
                .is_some_and(|it| holds_raw(alternatives[it], at.add(choice.value_offset()), host)),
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
    /// `at` is the loaded value that this was made for, whose lacking members are zero. `aside` is
    /// working room.
    pub unsafe fn apply(&self, at: *mut u8, aside: &mut Vec<u8>) -> Result<()> {
        // SAFETY: the loaded bytes go back to the address that they came from, whatever happens.
        unsafe {
            let (host, lacking, whole, has_after_load) = match self {
                Defaults::Blank(layout) => return blank(layout, at),
                Defaults::Constructor { host, lacking, whole, has_after_load } => {
                    (*host, lacking, whole, *has_after_load)
                }
            };
            aside.clear();
            aside.extend_from_slice(bytes_at(at, host.size()));
            at.write_bytes(0, host.size());
            let made = host
                .default_construct(at)
                .and_then(|()| take_apart(host, at, lacking, whole, has_after_load, aside));
            at.copy_from_nonoverlapping(aside.as_ptr(), host.size());
            made
        }
    }

    /// Destroys what [`Defaults::apply`] made, and leaves zeros.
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
            Defaults::Blank(layout) => clear(layout, at),
            Defaults::Constructor { lacking, .. } => {
                lacking.iter().for_each(|it| clear(it.layout, at.wrapping_add(it.offset)))
            }
        }
    }
}

/// Moves the lacking members of a newly constructed host into `aside`, and destroys the rest.
unsafe fn take_apart(
    host: Type,
    at: *mut u8,
    lacking: &[Member],
    whole: &[Member],
    has_after_load: bool,
    aside: &mut [u8],
) -> Result<()> {
    let range = at.addr()..at.addr() + host.size();
    // SAFETY: each member lies in the live host, and is either moved or destroyed, once.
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
        let stored_raw: Vec<_> = whole.iter().filter(is_raw).collect();
        let lacking_raw = if stored_raw.is_empty() { None } else { lacking.iter().find(is_raw) };
        if stored_raw.is_empty()
            || (lacking_raw.is_some() && stored_raw.iter().all(|it| has_destructor(it)))
        {
            lacking.iter().for_each(keep);
            whole
                .iter()
                .filter(|it| it.bits.is_none())
                .for_each(|it| destroy(it.layout, at.add(it.offset)));
            return Ok(());
        }
        // Only the host's destructor knows what its raw pointers own, so it has to run.
        if let Some(member) = lacking_raw.filter(|_| !has_after_load) {
            let _ = host.destroy(at);
            return Err(error!(
                Unavailable,
                "`{host}::{}` is not in the stream, and the value that the default constructor gives \
                 it cannot be kept, because that also allocates `{}`: set `after_load` under \
                 [class.\"{host}\"] in class.cfg, to a method that rebuilds it",
                member.name,
                stored_raw[0].name
            ));
        }
        for member in lacking.iter().filter(|it| !is_raw(it)) {
            keep(member);
            if !member.layout.is_plain() && !member.layout.ty.is_trivial() {
                at.add(member.offset).write_bytes(0, data_len(member.layout));
                blank(member.layout, at.add(member.offset))?;
            }
        }
        host.destroy(at)
    }
}
