//! What an object can point to, from which follows what a call may keep and what its result borrows.
//!
//! Invariant: the answers rest on the types of fields alone, and never on a name.

use metart_model::{Library, Qualified, Scalar, Special, StandardKind, TypeId, TypeKind};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// A raw pointer, a reference or a view within an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub target: TypeId,
    pub is_const: bool,
    /// A destructor or a smart pointer lies between the object and it, so the object may own its target.
    pub is_managed: bool,
    /// It lies in a class whose destructor and copy constructor suggest that it owns its data.
    pub is_copied: bool,
}

/// What an object is made of, without following its raw pointers.
#[derive(Default)]
pub struct Contents {
    /// Its own type, and those of its bases, fields and elements.
    pub parts: BTreeSet<TypeId>,
    pub pointers: BTreeSet<Pointer>,
    /// It has state of unknown type: behind a `void*`, an incomplete or abstract class, or a `std::function`.
    pub has_hidden_state: bool,
}

impl Contents {
    /// The pointers that nothing in the object owns.
    pub fn borrowed(&self) -> impl Iterator<Item = &Pointer> {
        self.pointers.iter().filter(|it| !it.is_managed)
    }

    pub fn leads_elsewhere(&self) -> bool {
        self.has_hidden_state || !self.pointers.is_empty()
    }

    pub fn borrows(&self) -> bool {
        self.borrowed().next().is_some()
    }
}

/// The addresses that a function gets with an argument.
#[derive(Default)]
pub struct Lent {
    /// Each type, and whether the function may only read it.
    pub targets: Vec<(TypeId, bool)>,
    /// It is an object with an identity rather than a value, so hidden state may well keep it.
    pub is_object: bool,
    /// It is a text, of which a class that owns its characters makes a copy.
    pub is_text: bool,
}

type Cache = RefCell<HashMap<TypeId, Rc<Contents>>>;

pub struct Pointers<'a> {
    library: &'a Library,
    contents: Cache,
    reachable: Cache,
}

fn cached(cache: &Cache, id: TypeId, find: impl FnOnce() -> Contents) -> Rc<Contents> {
    let known = cache.borrow().get(&id).cloned();
    known.unwrap_or_else(|| {
        let found = Rc::new(find());
        cache.borrow_mut().insert(id, found.clone());
        found
    })
}

/// Where a part lies.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Within {
    is_managed: bool,
    /// In a class with a destructor and a copy constructor of its own, whose data are its copies.
    is_copied: bool,
    is_shared: bool,
}

impl<'a> Pointers<'a> {
    pub fn new(library: &'a Library) -> Self {
        Pointers { library, contents: Cache::default(), reachable: Cache::default() }
    }

    pub fn contents(&self, id: TypeId) -> Rc<Contents> {
        cached(&self.contents, id, || {
            let (mut found, mut seen) = (Contents::default(), HashSet::new());
            let mut pending = vec![(id, Within::default())];
            while let Some((id, within)) = pending.pop() {
                if seen.insert((id, within)) {
                    self.visit(id, within, &mut found, &mut pending);
                }
            }
            // A pointer beside a `shared_ptr` that leads to such objects has that to keep its target alive.
            let shared: HashSet<_> =
                seen.iter().filter(|it| it.1.is_shared).map(|it| it.0).collect();
            let is_kept = |it: &Pointer| {
                shared.contains(&it.target) && self.library.class(it.target).is_some()
            };
            let pointers = found
                .pointers
                .iter()
                .map(|it| Pointer { is_managed: it.is_managed || is_kept(it), ..*it });
            Contents { pointers: pointers.collect(), ..found }
        })
    }

    fn visit(
        &self,
        id: TypeId,
        mut within: Within,
        found: &mut Contents,
        pending: &mut Vec<(TypeId, Within)>,
    ) {
        use StandardKind::*;
        found.parts.insert(id);
        let mut point = |to: &Qualified| {
            if self.library[to.ty].kind != TypeKind::Function {
                let (Within { is_managed, is_copied, .. }, is_const) = (within, to.is_const);
                found.pointers.insert(Pointer { target: to.ty, is_const, is_managed, is_copied });
            }
        };
        let parts = match &self.library[id].kind {
            TypeKind::Pointer(to)
            | TypeKind::LvalueReference(to)
            | TypeKind::RvalueReference(to) => {
                return point(to);
            }
            TypeKind::Array { element, .. } => vec![*element],
            TypeKind::Class(class) => {
                let is_copied =
                    matches!(self.library[id].lifecycle.copy_construct, Special::Entry(_));
                let fields = class.fields.iter().map(|it| it.ty.ty);
                let (lent, own): (Vec<_>, Vec<_>) = fields.partition(|&it| self.is_lent_to(id, it));
                pending.extend(lent.into_iter().map(|it| (it, within)));
                within.is_managed |= class.has_destructor_body;
                within.is_copied |=
                    class.has_destructor_body && class.has_written_copy && is_copied;
                class.bases.iter().map(|it| it.ty).chain(own).collect()
            }
            TypeKind::Standard(standard) => match &standard.kind {
                View { element, .. } | Iterator { element, .. } => return point(element),
                String { character: element, .. }
                | Sequence { element, .. }
                | Associative { element, .. } => vec![*element],
                Composite { parts, .. } => parts.iter().map(|it| it.ty.ty).collect(),
                Optional { value, .. } => vec![value.ty],
                Variant { alternatives, .. } => alternatives.iter().map(|it| it.ty).collect(),
                UniquePtr { target, .. } | SharedPtr { target, .. } => {
                    within.is_managed = true;
                    within.is_shared |= matches!(standard.kind, SharedPtr { is_weak: false, .. });
                    found.has_hidden_state |= self.is_abstract(target.ty);
                    vec![target.ty]
                }
                Erased { .. } => return found.has_hidden_state = true,
                _ => return,
            },
            TypeKind::Void | TypeKind::Incomplete => return found.has_hidden_state = true,
            _ => return,
        };
        pending.extend(parts.into_iter().map(|it| (it, within)));
    }

    /// Whether a field of type `field` leads to what `class` does not own, whatever its destructor does:
    /// it is a reference, or points to a class that a constructor takes by reference.
    fn is_lent_to(&self, class: TypeId, field: TypeId) -> bool {
        let constructors = self.library.class(class).into_iter().flat_map(|it| &it.constructors);
        let mut params = constructors.flat_map(|it| &it.params).map(|it| &self.library[it.ty].kind);
        match &self.library[field].kind {
            TypeKind::LvalueReference(_) => true,
            TypeKind::Pointer(to) if to.ty != class && self.library.class(to.ty).is_some() => {
                params.any(|it| matches!(it, TypeKind::LvalueReference(it) if it.ty == to.ty))
            }
            _ => false,
        }
    }

    fn is_abstract(&self, id: TypeId) -> bool {
        self.library.class(id).is_some_and(|it| it.is_abstract)
    }

    /// The contents of an object and of all that it leads to.
    pub fn reachable(&self, id: TypeId) -> Rc<Contents> {
        cached(&self.reachable, id, || {
            let (mut all, mut seen, mut pending) = (Contents::default(), HashSet::new(), vec![id]);
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    let contents = self.contents(id);
                    all.parts.extend(&contents.parts);
                    all.pointers.extend(&contents.pointers);
                    all.has_hidden_state |= contents.has_hidden_state || self.is_abstract(id);
                    pending.extend(contents.pointers.iter().map(|it| it.target));
                }
            }
            all
        })
    }

    /// What a function gets with a parameter of this type.
    pub fn lent(&self, param: TypeId) -> Lent {
        use TypeKind::{LvalueReference, Pointer, RvalueReference};
        let mut lent = Lent::default();
        let value = match &self.library[param].kind {
            Pointer(to) | LvalueReference(to) => return self.lent_object(to.ty, to.is_const),
            RvalueReference(to) => to.ty,
            _ => param,
        };
        lent.targets.extend(self.contents(value).borrowed().map(|it| (it.target, it.is_const)));
        lent
    }

    /// What a function gets with a reference to an object.
    pub fn lent_object(&self, id: TypeId, is_const: bool) -> Lent {
        let mut targets = vec![(id, is_const)];
        let mut next = 0;
        while let Some(&(id, _)) = targets.get(next) {
            next += 1;
            let inner = match &self.library[id].kind {
                TypeKind::Class(class) => class.bases.iter().map(|it| it.ty).collect(),
                TypeKind::Array { element, .. } => vec![*element],
                TypeKind::Standard(it) => match it.kind {
                    StandardKind::String { character: element, .. }
                    | StandardKind::Sequence { element, .. } => vec![element],
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            let is_new = |it: &TypeId| !targets.contains(&(*it, is_const));
            let new: Vec<_> = inner.into_iter().filter(is_new).map(|it| (it, is_const)).collect();
            targets.extend(new);
        }
        targets.extend(self.contents(id).borrowed().map(|it| (it.target, it.is_const)));
        let def = &self.library[id];
        let has_identity = matches!(def.lifecycle.copy_construct, Special::Unavailable(_))
            || self.library.class(id).is_some_and(|it| it.is_polymorphic);
        let is_class =
            matches!(def.kind, TypeKind::Class(_) | TypeKind::Standard(_) | TypeKind::Incomplete);
        let is_changed = !is_const
            && def.lifecycle.copy_construct != Special::Trivial
            && self.library.class(id).is_some();
        Lent { targets, is_object: is_class && (has_identity || is_changed), is_text: false }
    }

    /// Whether a `holder`, or something that it leads to, has a pointer of the type of one in `lent`.
    pub fn has_room_for(&self, holder: TypeId, lent: &Lent) -> bool {
        let pointers = &self.reachable(holder).pointers;
        lent.targets.iter().any(|&(target, is_const)| {
            let first = Pointer { target, is_const, is_managed: false, is_copied: false };
            let is_text = lent.is_text
                && matches!(self.library[target].kind, TypeKind::Scalar(it) if it.is_character());
            let fitting = pointers.range(first..).take_while(|it| it.target == target);
            // Bytes are read through a pointer to any kind of byte.
            let as_bytes = pointers.iter().take_while(|_| self.is_byte(target));
            let as_bytes = as_bytes.filter(|it| it.is_const && self.is_byte(it.target));
            fitting.chain(as_bytes).any(|it| !(it.is_copied && is_text))
        })
    }

    fn is_byte(&self, id: TypeId) -> bool {
        let def = &self.library[id];
        def.size == 1 && matches!(def.kind, TypeKind::Scalar(it) if it != Scalar::Bool)
    }

    /// Whether an object leads to `element`s that are more than one field of its own.
    pub fn has_many(&self, id: TypeId, element: TypeId) -> bool {
        let members = |id| {
            let class = self.library.class(id).into_iter();
            class.flat_map(|it| {
                it.bases.iter().map(|it| it.ty).chain(it.fields.iter().map(|it| it.ty.ty))
            })
        };
        let leads_there = |it: TypeId| self.reachable(it).parts.contains(&element);
        members(id)
            .any(|it| if it == element { members(it).any(leads_there) } else { leads_there(it) })
    }

    pub fn may_keep(&self, holder: TypeId, lent: &Lent) -> bool {
        self.has_room_for(holder, lent)
            || (lent.is_object && self.reachable(holder).has_hidden_state)
    }

    /// Whether a pointer to a `target` could lead into what is lent.
    pub fn may_lead_into(&self, target: TypeId, lent: &Lent) -> bool {
        lent.targets.iter().any(|it| self.reachable(it.0).parts.contains(&target))
    }
}
