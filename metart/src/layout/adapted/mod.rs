//! The layouts of classes that have an adapter, which are read and built through their own interface.
//!
//! A class with a stand-in is none of these: its adapter is a [`Codec`].

// Runs the entries that list and build elements.
#[allow(unsafe_code)]
mod elements;
// Runs the entries of smart pointers and stand-ins.
#[allow(unsafe_code)]
mod entries;
mod placement;

pub use elements::{Elements, EqualKeys, Listing, ValueBuffer};
pub(super) use entries::ModuleCodec;
pub use placement::{ElementPart, Placement};

use super::{Doubt, Layout, Pointee, Proof, Rule};
use crate::heap::{Fit, Heap};
use crate::model::{
    ChoiceAdapter, ClassAdapter, ContainerAdapter, ContainerKind, PointerAdapter, PointerKind,
};
use crate::standard::Adapter;
use crate::sync::SideTable;
use crate::{Live, Type};
use std::sync::OnceLock;

pub enum Adapted {
    Container(AdaptedContainer),
    Choice(AdaptedChoice),
    Pointer(AdaptedPointer),
}

pub struct AdaptedContainer {
    pub def: &'static ContainerAdapter<Live>,
    pub elements: Elements,
    pub state: Option<&'static Layout>,
}

pub struct AdaptedChoice {
    pub def: &'static ChoiceAdapter<Live>,
    pub alternatives: Vec<Elements>,
}

pub struct AdaptedPointer {
    pub ty: Type,
    pub def: &'static PointerAdapter<Live>,
    pub pointee: &'static Pointee,
    /// A rule says that it leads to one object, of exactly its type.
    is_single: bool,
}

impl Type {
    /// The adapter that `class.cfg` gives this class, or that ships with metagen.
    pub fn class_adapter(self) -> Option<&'static ClassAdapter<Live>> {
        self.class()?.adapter.as_ref()
    }

    /// See [`crate::model::Class::value_adapter`].
    #[inline]
    pub fn value_adapter(self) -> Option<&'static ClassAdapter<Live>> {
        self.class()?.value_adapter()
    }

    /// That adapter as calls use it, where no field's rule and no codec counts.
    pub fn adapted(self) -> Option<&'static Adapted> {
        static ADAPTED: SideTable<OnceLock<Option<Box<Adapted>>>> = SideTable::new();
        self.class_adapter()?;
        ADAPTED
            .at(self.index())
            .get_or_init(|| describe(self, Rule::Plain).map(Box::new))
            .as_deref()
    }

    /// The character type of an adapted string.
    #[inline]
    pub fn adapted_character(self) -> Option<Type> {
        let ClassAdapter::Container(it) = self.class_adapter()? else { return None };
        Some(it.elements.element).filter(|ty| it.kind == ContainerKind::String && ty.is_character())
    }

    pub fn adapted_container(self) -> Option<&'static AdaptedContainer> {
        if let Adapted::Container(container) = self.adapted()? { Some(container) } else { None }
    }

    pub fn adapted_pointer(self) -> Option<&'static AdaptedPointer> {
        if let Adapted::Pointer(pointer) = self.adapted()? { Some(pointer) } else { None }
    }

    /// The standard smart pointer that an adapted one derives from and adds no field to. It is then
    /// handled as that one is, and the two share objects.
    #[inline]
    pub fn renamed_pointer(self) -> Option<Type> {
        let ClassAdapter::Pointer(_) = self.class_adapter()? else { return None };
        let is_pointer =
            |base: &Type| matches!(base.adapter(), Some(Adapter::Shared(_) | Adapter::Unique(_)));
        let mut bases = self.class()?.bases.iter().map(|base| base.ty);
        bases.find(|base| base.size() == self.size() && is_pointer(base))
    }
}

/// `None` for a type that has no adapter, or one with a stand-in.
pub(super) fn describe(ty: Type, rule: Rule) -> Option<Adapted> {
    let elements = |access: &'static crate::model::ElementAccess<Live>, kind| {
        Elements::new(ty, access, Layout::ruled(access.element, rule), kind)
    };
    Some(match ty.class_adapter()? {
        ClassAdapter::Container(def) => Adapted::Container(AdaptedContainer {
            def,
            elements: elements(&def.elements, def.kind),
            state: def.state.map(|state| Layout::of(state.ty)),
        }),
        ClassAdapter::Choice(def) => {
            let alternatives = def.alternatives.iter();
            let alternatives = alternatives.map(|it| elements(it, ContainerKind::Sequence));
            Adapted::Choice(AdaptedChoice { def, alternatives: alternatives.collect() })
        }
        ClassAdapter::Pointer(_) if ty.renamed_pointer().is_some() => return None,
        ClassAdapter::Pointer(def) => {
            let pointee = super::field::single(def.target.ty);
            Adapted::Pointer(AdaptedPointer {
                ty,
                def,
                pointee,
                is_single: rule == Rule::One(Proof::Rule),
            })
        }
        ClassAdapter::StandIn(_) => return None,
    })
}

impl Adapted {
    /// The layouts of its state and its elements, or of its alternatives.
    pub fn parts(&self) -> Vec<&'static Layout> {
        match self {
            Adapted::Container(it) => it.state.into_iter().chain([it.elements.layout]).collect(),
            Adapted::Choice(it) => it.alternatives.iter().map(|it| it.layout).collect(),
            Adapted::Pointer(_) => Vec::new(),
        }
    }
}

impl AdaptedPointer {
    /// Fails if what it owns at `start` may be more than one object of its target's class. Unlike a
    /// `std::shared_ptr`, it keeps no record of that which can be read.
    pub fn check_target(&self, heap: &mut Heap, start: usize) -> Result<(), Doubt> {
        let layout = self.pointee.layout;
        if layout.is_polymorphic() || self.is_single {
            return Ok(());
        }
        let has_own_allocator =
            layout.ty.def().lifecycle.allocator != crate::model::Allocator::Global;
        match heap.block_at(start).filter(|_| !has_own_allocator) {
            Some(block) if heap.fit(block, layout.size, layout.ty.align()) > Fit::Loose => {
                Err(Doubt::TooLarge(block))
            }
            _ if self.def.kind == PointerKind::Shared && layout.may_be_derived() => {
                Err(Doubt::MayBeDerived)
            }
            _ => Ok(()),
        }
    }
}
