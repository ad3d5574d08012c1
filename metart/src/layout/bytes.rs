//! Unions of numbers, which are kept as their bytes.

use super::{Bytes, HiddenAddress, Layout, LayoutKind};
use crate::heap::WORD;
use crate::model::{Class, Field, Scalar, unused_ranges};
use crate::{Live, Type};

pub(super) fn untagged_union(ty: Type, class: &Class<Live>) -> LayoutKind {
    let is_bytes = |field: &Field<Live>| {
        let layout = Layout::of(field.ty.ty);
        layout.is_plain() && !field.is_storage && layout.ty.is_trivial() && !has_vtable(layout)
    };
    if !class.fields.iter().all(is_bytes) {
        return LayoutKind::refused(format!(
            "nothing tells which member of the union `{ty}` is in use"
        ));
    }
    let mut found = UnionFacts { facts: Vec::new(), is_storage: false };
    let mut is_used = vec![false; ty.size()];
    for field in &class.fields {
        found.add(&field.name, Layout::of(field.ty.ty), 0);
        found.add_bits(&field.name, field);
        found.is_storage |= field.is_address;
        mark_used(Layout::of(field.ty.ty), &mut is_used);
    }
    let storage = if found.is_storage { HiddenAddress::Declared } else { HiddenAddress::Possible };
    let storage = Some(storage).filter(|_| ty.align() >= WORD);
    LayoutKind::Bytes(Bytes { facts: found.facts, padding: unused_ranges(&is_used), storage })
}

fn has_vtable(layout: &Layout) -> bool {
    match layout.kind() {
        LayoutKind::Array { element, .. } => has_vtable(element),
        LayoutKind::Record(record) => {
            !record.vtables.is_empty() || record.members.iter().any(|it| has_vtable(it.layout))
        }
        _ => false,
    }
}

/// Whether an array is of the types that C++ lets other objects be constructed in.
pub(super) fn is_byte_array(layout: &Layout) -> bool {
    let LayoutKind::Array { element, .. } = layout.kind() else { return false };
    let is_char = matches!(element.ty.scalar(), Some(Scalar::Char | Scalar::UnsignedChar));
    layout.size >= WORD && (is_char || element.ty.name() == "std::byte")
}

fn mark_used(layout: &Layout, is_used: &mut [bool]) {
    match layout.kind() {
        LayoutKind::Record(record) => record.members.iter().for_each(|member| match member.bits {
            Some(bits) => is_used[member.offset..][..bits.len()].fill(true),
            None => mark_used(member.layout, &mut is_used[member.offset..]),
        }),
        LayoutKind::Array { element, .. } => {
            is_used[..layout.size].chunks_mut(element.size).for_each(|it| mark_used(element, it));
        }
        LayoutKind::Bytes(bytes) => (0..layout.size).for_each(|at| {
            is_used[at] |= !bytes.padding.iter().any(|&(start, end)| (start..end).contains(&at));
        }),
        &LayoutKind::Number(scalar) => is_used[..scalar.value_size()].fill(true),
        _ => is_used[..layout.size].fill(true),
    }
}

/// Says where each number lies and what it means, so that a changed union is not read as the old one.
struct UnionFacts {
    facts: Vec<String>,
    is_storage: bool,
}

impl UnionFacts {
    fn add_bits(&mut self, path: &str, field: &Field<Live>) {
        let fact = |bits: crate::model::Bits<Live>| {
            format!("{path} has {} bits from bit {}", bits.width, bits.shift)
        };
        self.facts.extend(field.bits.map(fact));
    }

    fn add(&mut self, path: &str, layout: &Layout, offset: usize) {
        self.is_storage |= is_byte_array(layout);
        let meanings = match layout.kind() {
            LayoutKind::Record(record) => {
                for member in &record.members {
                    let path = format!("{path}.{}", member.name);
                    self.add(&path, member.layout, offset + member.offset);
                    member.field.iter().for_each(|field| self.add_bits(&path, field));
                    self.is_storage |= member.field.is_some_and(|field| field.is_address);
                }
                return;
            }
            LayoutKind::Array { element, len } => {
                let path = format!("{path}[{len}]");
                self.facts.extend(
                    element.ty.class().map(|_| format!("{path} steps by {}", element.size)),
                );
                return self.add(&path, element, offset);
            }
            LayoutKind::Bytes(inner) => {
                self.is_storage |= inner.storage == Some(HiddenAddress::Declared);
                self.facts.extend(inner.facts.iter().map(|it| format!("{path} at {offset}: {it}")));
                self.facts.extend(
                    inner.facts.is_empty().then(|| format!("{} {path} at {offset}", layout.ty)),
                );
                return;
            }
            LayoutKind::Enum(def) => {
                def.enumerators.iter().map(|it| format!("{} = {}", it.name, it.value)).collect()
            }
            LayoutKind::Duration { count, ratio } => {
                vec![format!("{} of {}/{} s", count.name(), ratio.0, ratio.1)]
            }
            _ => Vec::new(),
        };
        let name = layout.ty.storage_scalar().map_or("number", |scalar| scalar.name());
        self.facts.push(format!("{name} {path} at {offset}"));
        self.facts.extend(meanings.iter().map(|it| format!("{path}: {it}")));
    }
}
