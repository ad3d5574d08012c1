//! The function slots of a class's vtables, by the rules of the Itanium C++ ABI.
//!
//! The runtime confirms them against the pointers to members that the user's compiler makes.

use super::classes::{is_polymorphic, virtual_bases};
use crate::clang::{Cursor, CursorKind, Type};
use foldhash::HashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// What a class itself contributes.
pub struct ClassVtable<'tu> {
    /// The virtual methods that it declares, less the destructor, each with its slot.
    pub methods: Vec<(Cursor<'tu>, usize)>,
    /// By slot of its primary vtable, the latest declaration. A destructor stands twice.
    pub slots: Vec<Cursor<'tu>>,
    /// The base whose vtable it extends, and whether that is virtual.
    primary: Option<(Type<'tu>, bool)>,
    /// The index in `methods` of the one that is, or that overrides, each method.
    overriding: HashMap<Cursor<'tu>, usize>,
}

/// A class or one of its bases that has a vtable pointer.
pub struct DynamicPart<'tu> {
    pub ty: Type<'tu>,
    /// The last virtual base on the way to it, from which `offset` counts.
    pub virtual_base: Option<Type<'tu>>,
    pub offset: usize,
    /// It shares its vtable with the class that derives from it.
    pub is_primary: bool,
    /// The indices of itself and of all its bases.
    holds: Vec<usize>,
}

#[derive(Default)]
pub struct Vtables<'tu>(RefCell<HashMap<Type<'tu>, Rc<ClassVtable<'tu>>>>);

fn is_dynamic(class: Type) -> bool {
    is_polymorphic(class) || !virtual_bases(class).is_empty()
}

fn base_type(base: Cursor) -> Type {
    base.ty().unqualified()
}

/// How many vtable pointers it has outside its virtual bases, unless it has data there too.
fn bare_pointers(class: Type) -> Option<usize> {
    class.fields().is_empty().then_some(())?;
    let bases = class.bases().into_iter().filter(|it| !it.is_virtual_base());
    let inherited = bases.map(|it| bare_pointers(base_type(it))).sum::<Option<usize>>()?;
    Some(inherited.max(is_dynamic(class).into()))
}

/// Each base at any depth, in inheritance graph order.
fn all_bases(class: Type) -> Vec<Cursor> {
    let with_own = |base| [vec![base], all_bases(base_type(base))].concat();
    class.bases().into_iter().flat_map(with_own).collect()
}

/// Whether a `base` lies at the start of every `class`.
fn begins_with<'tu>(class: Type<'tu>, base: Type<'tu>) -> bool {
    let leads_there = |it: Cursor<'tu>| {
        let offset = class.declaration().and_then(|class| class.base_offset(it));
        !it.is_virtual_base() && offset == Some(0) && begins_with(base_type(it), base)
    };
    class == base || class.bases().into_iter().any(leads_there)
}

/// The class that a method returns a pointer or a reference to.
pub fn result_target(method: Cursor) -> Option<Type> {
    Some(method.ty().canonical().result()?.pointee()?.unqualified())
}

fn all_overridden(method: Cursor) -> Vec<Cursor> {
    let with_own = |it| [vec![Cursor::canonical(it)], all_overridden(it)].concat();
    method.overridden().into_iter().flat_map(with_own).collect()
}

impl<'tu> Vtables<'tu> {
    pub fn of(&self, class: Type<'tu>) -> Rc<ClassVtable<'tu>> {
        let known = self.0.borrow().get(&class).cloned();
        known.unwrap_or_else(|| {
            let made = Rc::new(self.lay_out(class));
            self.0.borrow_mut().insert(class, made.clone());
            made
        })
    }

    fn primary(&self, class: Type<'tu>) -> Option<(Type<'tu>, bool)> {
        let plain = class.bases().into_iter().filter(|it| !it.is_virtual_base());
        if let Some(first) = plain.map(base_type).find(|&it| is_dynamic(it)) {
            return Some((first, false));
        }
        let all = all_bases(class);
        let shared = all.iter().filter(|it| it.is_virtual_base()).map(|&it| base_type(it));
        let nearly_empty: Vec<_> = shared.filter(|&it| bare_pointers(it) == Some(1)).collect();
        let is_taken =
            |base| all.iter().any(|&it| self.of(base_type(it)).primary == Some((base, true)));
        let free = nearly_empty.iter().find(|&&it| !is_taken(it));
        free.or(nearly_empty.first()).map(|&it| (it, true))
    }

    fn lay_out(&self, class: Type<'tu>) -> ClassVtable<'tu> {
        let primary = self.primary(class);
        let mut slots = primary.map(|it| self.of(it.0).slots.clone()).unwrap_or_default();
        let (mut methods, mut overriding) = (Vec::new(), HashMap::default());
        let mut declared: Vec<_> =
            class.methods().into_iter().filter(|it| it.is_virtual()).collect();
        declared.sort_by_key(|it| it.is_implicit());
        for method in declared.into_iter().map(Cursor::canonical) {
            if method.kind() == CursorKind::Destructor {
                let is_new = slots.iter().all(|it| it.kind() != CursorKind::Destructor);
                slots.extend(is_new.then_some([method; 2]).into_iter().flatten());
                continue;
            }
            let overridden = all_overridden(method);
            // A covariant result that has to be adjusted needs a slot of its own.
            let shares = |&at: &usize| {
                let results = result_target(method).zip(result_target(slots[at]));
                results.is_none_or(|(ours, its)| begins_with(ours, its))
            };
            let nearest = slots.iter().rposition(|it| overridden.contains(it));
            let slot = nearest.filter(shares).unwrap_or(slots.len());
            slots.resize(slots.len().max(slot + 1), method);
            slots[slot] = method;
            overriding.extend(overridden.into_iter().chain([method]).map(|it| (it, methods.len())));
            methods.push((method, slot));
        }
        ClassVtable { methods, slots, primary, overriding }
    }

    /// The class first, if it has a vtable pointer at all. A virtual base stands once.
    pub fn parts(&self, class: Type<'tu>) -> Vec<DynamicPart<'tu>> {
        let mut parts = Vec::new();
        if is_dynamic(class) {
            let whole = DynamicPart {
                ty: class,
                virtual_base: None,
                offset: 0,
                is_primary: false,
                holds: Vec::new(),
            };
            self.add_part(whole, &mut parts);
        }
        parts
    }

    fn add_part(&self, part: DynamicPart<'tu>, parts: &mut Vec<DynamicPart<'tu>>) -> usize {
        let DynamicPart { ty, virtual_base, offset, .. } = part;
        let is_same = |it: &DynamicPart<'tu>| {
            (it.ty, it.virtual_base, it.offset) == (ty, virtual_base, offset)
        };
        if let Some(known) = parts.iter().position(is_same) {
            return known;
        }
        let index = parts.len();
        parts.push(DynamicPart { holds: vec![index], ..part });
        for base in ty.bases().into_iter().filter(|&it| is_dynamic(base_type(it))) {
            let within = ty.declaration().and_then(|it| it.base_offset(base)).unwrap_or(0) / 8;
            let (virtual_base, offset) = match base.is_virtual_base() {
                true => (Some(base_type(base)), 0),
                false => (virtual_base, offset + within),
            };
            let is_primary =
                !base.is_virtual_base() && self.of(ty).primary == Some((base_type(base), false));
            let part = DynamicPart {
                ty: base_type(base),
                virtual_base,
                offset,
                is_primary,
                holds: Vec::new(),
            };
            let added = self.add_part(part, parts);
            let inner = parts[added].holds.clone();
            parts[index].holds.extend(inner);
        }
        index
    }

    /// The part, and the index among its methods, of what a call through `slot` of part `at` runs.
    pub fn final_overrider(
        &self,
        parts: &[DynamicPart<'tu>],
        mut at: usize,
        slot: usize,
    ) -> Option<(usize, usize)> {
        let method = self.of(parts[at].ty).slots[slot];
        let declaring = method.parent()?.ty().unqualified();
        while parts[at].ty != declaring {
            let (ty, is_virtual) = self.of(parts[at].ty).primary?;
            let wanted =
                if is_virtual { (Some(ty), 0) } else { (parts[at].virtual_base, parts[at].offset) };
            at = parts
                .iter()
                .position(|it| it.ty == ty && (it.virtual_base, it.offset) == wanted)?;
        }
        let around = parts.iter().enumerate().filter(|it| it.1.holds.contains(&at));
        let candidates =
            around.filter_map(|(at, it)| Some((at, *self.of(it.ty).overriding.get(&method)?)));
        candidates.max_by_key(|it| parts[it.0].holds.len())
    }
}
