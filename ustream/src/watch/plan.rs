//! Where a class keeps its values and its pointers, for the classes that can be watched.

use crate::shape::{Form, Pointer, Role, Shape};
use foldhash::HashSet;

/// A longer array of pointers is not listed slot by slot.
const MAX_ARRAY_LEN: usize = 256;

/// A field, or a field or an element of one.
pub struct Slot {
    /// What it adds to its object's path.
    pub segment: String,
    pub offset: usize,
    pub is_public: bool,
    pub shape: &'static Shape,
    pub pointer: Option<Pointer>,
}

/// The slots of a class, in the order of an outline.
pub struct Plan {
    pub shape: &'static Shape,
    pub slots: Vec<Slot>,
    /// The indices of the slots that point.
    pub pointers: Vec<usize>,
    /// Those of the others that hold more than their own bytes.
    pub outlying: Vec<usize>,
}

impl Plan {
    /// `None` unless it is a class of the library's that has pointers, each in a field of its own.
    /// Such an object cannot lie in any of the containers that the plan takes as values.
    pub fn of(shape: &'static Shape) -> Option<Plan> {
        let Form::Record(record) = shape.form() else { return None };
        let is_named = record.stored().all(|member| !member.name.is_empty());
        if !is_named || is_standard(shape) || !shape.closure().has_links {
            return None;
        }
        let mut slots = Vec::new();
        add(
            Slot { segment: String::new(), offset: 0, is_public: true, shape, pointer: None },
            &mut slots,
        )?;
        let indices = |is_wanted: fn(&Slot) -> bool| {
            (0..slots.len()).filter(|&at| is_wanted(&slots[at])).collect()
        };
        let pointers = indices(|it| it.pointer.is_some());
        let outlying = indices(|it| it.pointer.is_none() && !it.shape.is_plain());
        Some(Plan { shape, slots, pointers, outlying })
    }
}

fn is_standard(shape: &Shape) -> bool {
    shape.ty.name().starts_with("std::")
}

fn add(slot: Slot, slots: &mut Vec<Slot>) -> Option<()> {
    let (shape, has_links) = (slot.shape, slot.shape.closure().has_links);
    let part = |segment: &str, offset, shape| Slot {
        segment: format!("{}{segment}", slot.segment),
        offset: slot.offset + offset,
        shape,
        ..slot
    };
    match shape.form() {
        Form::Record(record) if has_links || !is_standard(shape) => {
            let (is_wrapper, mut names) = (record.stored().count() == 1, HashSet::default());
            for member in record.stored() {
                let segment = match &*member.name {
                    "" if is_wrapper => String::new(),
                    // An outline has names of its own for these.
                    name if name.is_empty() || name.starts_with('(') || !names.insert(name) => {
                        return None;
                    }
                    name => format!(".{name}"),
                };
                if member.is_compared {
                    member.bits.is_none().then_some(())?;
                    let is_public = slot.is_public && member.is_public;
                    add(Slot { is_public, ..part(&segment, member.offset, member.shape) }, slots)?;
                }
            }
        }
        &Form::Array { element, len: len @ ..=MAX_ARRAY_LEN } if has_links => {
            (0..len).try_for_each(|at| {
                add(part(&format!("[{at}]"), at * element.size, element), slots)
            })?;
        }
        &Form::Pointer(pointer) if !matches!(pointer.aim.role, Role::Elements(_)) => {
            let is_public = slot.is_public && !shape.ty.name().ends_with(['*', '&']);
            slots.push(Slot { pointer: Some(pointer), is_public, ..slot });
        }
        Form::Codec { .. } => return None,
        // Its value is taken by its type alone, which knows of no rule of its field's.
        _ if !has_links && shape == Shape::of(shape.ty) => slots.push(slot),
        _ => return None,
    }
    Some(())
}
