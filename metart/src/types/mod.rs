//! [`Type`]: the handle through which everything else reaches the model.
//!
//! Invariant: a name has one handle in the process, whichever modules describe it, and its
//! description is decoded on first use.

mod abilities;
mod hierarchy;
mod live;

pub use hierarchy::Subobject;
pub use live::Live;

use crate::class::Members;
use crate::itanium::{self, VtablePointer};
use crate::model::blob::TypeListing;
use crate::model::{self, Lifecycle, Qualified, Scalar, TypeDef, TypeKind};
use crate::standard::Adapter;
use crate::sync::leak;
use crate::{Module, Result};
use crossbeam_utils::atomic::AtomicCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

/// Any C++ type. It is a pointer to a constant: cheap to copy, compare and hash.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Type(&'static Slot);

pub(crate) struct Slot {
    name: &'static str,
    /// The fullest description so far. None for `void` and the scalars until they are first used.
    origin: AtomicCell<Option<&'static Origin>>,
}

/// One module's description of a type.
pub(crate) struct Origin {
    pub listed: Option<(Module, &'static TypeListing<'static>)>,
    decoded: OnceLock<Box<Decoded>>,
}

/// A description, and what has been worked out from it.
pub(crate) struct Decoded {
    def: TypeDef<Live>,
    pub confirmed: OnceLock<Result<()>>,
    subobjects: OnceLock<Vec<Subobject>>,
    vtable_pointers: OnceLock<Result<Vec<VtablePointer>>>,
    members: AtomicCell<Option<&'static Members>>,
    pub adapter: OnceLock<Option<Adapter>>,
}

impl Origin {
    pub fn listed(module: Module, listing: &'static TypeListing<'static>) -> Origin {
        Origin { listed: Some((module, listing)), decoded: OnceLock::new() }
    }

    fn made(name: &str, size: usize, kind: TypeKind<Live>) -> &'static Origin {
        let def =
            TypeDef { size, align: size.max(1), ..bare_def(name, kind, Lifecycle::trivial()) };
        leak(Origin { listed: None, decoded: OnceLock::from(Decoded::new(def)) })
    }
}

fn bare_def(name: &str, kind: TypeKind<Live>, lifecycle: Lifecycle<Live>) -> TypeDef<Live> {
    let (name, mangled) = (name.to_owned(), String::new());
    TypeDef { name, mangled, is_local: false, size: 0, align: 1, kind, lifecycle, protocols: None }
}

impl Decoded {
    fn new(def: TypeDef<Live>) -> Box<Decoded> {
        Box::new(Decoded {
            def,
            confirmed: OnceLock::new(),
            subobjects: OnceLock::new(),
            vtable_pointers: OnceLock::new(),
            members: AtomicCell::new(None),
            adapter: OnceLock::new(),
        })
    }
}

impl Slot {
    pub const fn new(name: &'static str) -> Slot {
        Slot { name, origin: AtomicCell::new(None) }
    }
}

static VOID: Slot = Slot::new("void");
static SCALARS: [Slot; Scalar::ALL.len()] = {
    let mut slots = [const { Slot::new("") }; Scalar::ALL.len()];
    let mut i = 0;
    while i < slots.len() {
        slots[i].name = Scalar::ALL[i].name();
        i += 1;
    }
    slots
};

impl Type {
    pub const VOID: Type = Type(&VOID);

    pub const fn of_scalar(scalar: Scalar) -> Type {
        Type(&SCALARS[scalar as usize])
    }

    pub(crate) fn new(name: &'static str, origin: &'static Origin) -> Type {
        let ty = Type(leak(Slot::new(name)));
        ty.set_origin(origin);
        ty
    }

    /// The type `target*`, whether or not a module lists it.
    pub fn pointer_to(target: Qualified<Live>) -> Type {
        let name = match (target.is_const, target.ty.pointee()) {
            (false, _) => format!("{}*", target.ty),
            (true, None) => format!("const {}*", target.ty),
            (true, Some(_)) => format!("{} const*", target.ty),
        };
        crate::module::registry::intern(&name, |name| {
            Type::new(name, Origin::made(name, size_of::<usize>(), TypeKind::Pointer(target)))
        })
    }

    /// The type `element[len]`, whether or not a module lists it. The element is no array.
    pub fn array_of(element: Type, len: usize) -> Result<Type> {
        let name = format!("{element}[{len}]");
        let size = element.size().checked_mul(len).filter(|size| (1..1 << 40).contains(size));
        let size = size.ok_or_else(|| crate::error::error!(Range, "there can be no `{name}`"))?;
        Ok(crate::module::registry::intern(&name, |name| {
            let kind = TypeKind::Array { element, len: Some(len) };
            let def = bare_def(name, kind, element.def().lifecycle.clone());
            let decoded = Decoded::new(TypeDef { size, align: element.align(), ..def });
            Type::new(name, leak(Origin { listed: None, decoded: OnceLock::from(decoded) }))
        }))
    }

    pub(crate) fn set_origin(self, origin: &'static Origin) {
        self.0.origin.store(Some(origin));
    }

    #[inline]
    pub(crate) fn origin(self) -> &'static Origin {
        self.0.origin.load().unwrap_or_else(|| self.builtin())
    }

    #[cold]
    fn builtin(self) -> &'static Origin {
        static ORIGINS: OnceLock<Vec<&Origin>> = OnceLock::new();
        let origins = ORIGINS.get_or_init(|| {
            let scalar = |&it: &Scalar| Origin::made(it.name(), it.size(), TypeKind::Scalar(it));
            let void = Origin::made(VOID.name, 0, TypeKind::Void);
            Scalar::ALL.iter().map(scalar).chain([void]).collect()
        });
        let origin = origins[self.scalar().map_or(Scalar::ALL.len(), |scalar| scalar as usize)];
        self.set_origin(origin);
        origin
    }

    #[inline]
    pub(crate) fn decoded(self) -> &'static Decoded {
        let origin = self.origin();
        origin.decoded.get_or_init(|| {
            let (module, listing) = origin.listed.expect("a type with no module is made decoded");
            Decoded::new(module.decode(listing.record).unwrap_or_else(|error| {
                bare_def(self.name(), TypeKind::Opaque, Lifecycle::unavailable(error.message()))
            }))
        })
    }

    #[inline(always)]
    pub(crate) fn members(self) -> &'static Members {
        self.known_members().unwrap_or_else(|| self.fresh_members())
    }

    #[inline(always)]
    fn known_members(self) -> Option<&'static Members> {
        self.decoded().members.load()
    }

    /// Its members, listed again if a newer module may have described a base more fully.
    #[inline(never)]
    pub(crate) fn fresh_members(self) -> &'static Members {
        self.known_members().filter(|it| it.generation == crate::generation()).unwrap_or_else(
            || {
                let members = Members::new(self);
                self.decoded().members.store(Some(members));
                members
            },
        )
    }

    /// The whole description.
    #[inline]
    pub fn def(self) -> &'static TypeDef<Live> {
        &self.decoded().def
    }

    /// See [`TypeDef::name`].
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// See [`TypeDef::mangled`].
    pub fn mangled(self) -> &'static str {
        self.origin().listed.map_or("", |(_, listing)| listing.mangled)
    }

    /// The module whose description is in use.
    pub fn module(self) -> Option<Module> {
        self.origin().listed.map(|(module, _)| module)
    }

    #[inline]
    pub fn kind(self) -> &'static TypeKind<Live> {
        &self.def().kind
    }

    #[inline]
    pub fn size(self) -> usize {
        self.def().size
    }

    #[inline]
    pub fn align(self) -> usize {
        self.def().align
    }

    /// Which arithmetic type this is. It reads no memory.
    #[inline]
    pub fn scalar(self) -> Option<Scalar> {
        let distance = std::ptr::from_ref(self.0).addr().wrapping_sub(SCALARS.as_ptr().addr());
        Scalar::ALL.get(distance / size_of::<Slot>()).copied()
    }

    /// Whether it is a unit of text, such as `char`, rather than a small number.
    #[inline]
    pub fn is_character(self) -> bool {
        self.scalar().is_some_and(Scalar::is_character)
    }

    /// The scalar that holds this type's values: itself, or an enum's underlying type.
    #[inline]
    pub fn storage_scalar(self) -> Option<Scalar> {
        self.scalar().or_else(|| self.enumeration().map(|def| def.underlying))
    }

    #[inline]
    pub fn class(self) -> Option<&'static model::Class<Live>> {
        match self.kind() {
            TypeKind::Class(class) => Some(class),
            _ => None,
        }
    }

    #[inline]
    pub fn enumeration(self) -> Option<&'static model::Enum> {
        match self.kind() {
            TypeKind::Enum(def) => Some(def),
            _ => None,
        }
    }

    #[inline]
    pub fn standard(self) -> Option<&'static model::Standard<Live>> {
        match self.kind() {
            TypeKind::Standard(def) => Some(def),
            _ => None,
        }
    }

    #[inline]
    pub fn protocols(self) -> &'static model::Protocols<Live> {
        self.def().protocols.as_deref().unwrap_or(&model::Protocols::NONE)
    }

    /// What a raw pointer points to.
    #[inline]
    pub fn pointee(self) -> Option<Qualified<Live>> {
        match self.kind() {
            TypeKind::Pointer(target) => Some(*target),
            _ => None,
        }
    }

    /// What a reference of either kind refers to.
    #[inline]
    pub fn referent(self) -> Option<Qualified<Live>> {
        match self.kind() {
            TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target) => Some(*target),
            _ => None,
        }
    }

    /// The vtable pointers that a constructor would set in a complete object, less those of its
    /// fields. Zeroed storage, these and its members make a whole object.
    pub fn vtable_pointers(self) -> Result<&'static [VtablePointer]> {
        let found = self.decoded().vtable_pointers.get_or_init(|| {
            crate::memory::virtual_bases(self).and_then(|_| itanium::vtable_pointers(self))
        });
        found.as_deref().map_err(Clone::clone)
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Type) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
