//! [`Type`]: the handle through which everything else reaches the model.
//!
//! Invariant: a name has one handle in the process, whichever modules describe it, and its
//! description is decoded on first use.

mod abilities;
// Trusted that a descriptor's table has as many entries as it says.
#[allow(unsafe_code)]
mod entry;
mod live;
mod module;

pub(crate) use abilities::SpecialMember;
pub use entry::Entry;
pub use live::Live;
pub use module::Module;

use crate::model::blob::TypeListing;
use crate::model::{self, Lifecycle, Qualified, Repr, Scalar, TypeDef, TypeKind};
use crate::sync::leak;
use crossbeam_utils::atomic::AtomicCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Any C++ type. It is a pointer to a constant: cheap to copy, compare and hash.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Type(&'static NamedType);

struct NamedType {
    name: &'static str,
    /// The fullest so far. `void` and the scalars have none until they are first used.
    description: AtomicCell<Option<&'static Description>>,
}

/// One description of a type. Several modules may each have one.
pub(crate) struct Description {
    /// `None` for a built-in type, and for one that the runtime has made.
    pub listed: Option<(Module, &'static TypeListing<'static>)>,
    index: usize,
    decoded: OnceLock<Box<TypeDef<Live>>>,
}

impl Description {
    pub fn listed(module: Module, listing: &'static TypeListing<'static>) -> Description {
        Description {
            listed: Some((module, listing)),
            index: next_index(),
            decoded: OnceLock::new(),
        }
    }

    pub fn unlisted(
        name: &str,
        size: usize,
        align: usize,
        kind: TypeKind<Live>,
        lifecycle: Lifecycle<Live>,
    ) -> Description {
        let def = Box::new(TypeDef { size, align, ..bare_def(name, kind, lifecycle) });
        Description { listed: None, index: next_index(), decoded: def.into() }
    }
}

fn next_index() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

fn bare_def(name: &str, kind: TypeKind<Live>, lifecycle: Lifecycle<Live>) -> TypeDef<Live> {
    let (name, mangled) = (name.to_owned(), String::new());
    TypeDef {
        name,
        mangled,
        is_local: false,
        size: 0,
        align: 1,
        kind,
        lifecycle,
        protocols: None,
        callback: None,
        virtuals: Vec::new(),
        derivation: None,
    }
}

impl NamedType {
    const fn new(name: &'static str) -> NamedType {
        NamedType { name, description: AtomicCell::new(None) }
    }
}

static VOID: NamedType = NamedType::new("void");
static SCALARS: [NamedType; Scalar::ALL.len()] = {
    let mut types = [const { NamedType::new("") }; Scalar::ALL.len()];
    let mut i = 0;
    while i < types.len() {
        types[i].name = Scalar::ALL[i].name();
        i += 1;
    }
    types
};

impl Type {
    pub const VOID: Type = Type(&VOID);

    pub const fn of_scalar(scalar: Scalar) -> Type {
        Type(&SCALARS[scalar as usize])
    }

    pub(crate) fn new(name: &'static str, description: &'static Description) -> Type {
        Type(leak(NamedType { name, description: AtomicCell::new(Some(description)) }))
    }

    pub(crate) fn set_description(self, description: &'static Description) {
        self.0.description.store(Some(description));
    }

    #[inline]
    pub(crate) fn description(self) -> &'static Description {
        self.0.description.load().unwrap_or_else(|| self.describe_builtin())
    }

    #[cold]
    fn describe_builtin(self) -> &'static Description {
        static BUILTINS: OnceLock<Vec<Description>> = OnceLock::new();
        let builtins = BUILTINS.get_or_init(|| {
            let describe = |name, size: usize, kind| {
                Description::unlisted(name, size, size.max(1), kind, Lifecycle::trivial())
            };
            let scalar = |&it: &Scalar| describe(it.name(), it.size(), TypeKind::Scalar(it));
            Scalar::ALL.iter().map(scalar).chain([describe(VOID.name, 0, TypeKind::Void)]).collect()
        });
        let description = &builtins[self.scalar().map_or(Scalar::ALL.len(), |it| it as usize)];
        self.set_description(description);
        description
    }

    /// Its key in a [`crate::sync::SideTable`]. It changes when a module describes the type more fully.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.description().index
    }

    /// The whole description.
    #[inline]
    pub fn def(self) -> &'static TypeDef<Live> {
        let description = self.description();
        description.decoded.get_or_init(|| {
            let (module, listing) = description.listed.expect("an unlisted type starts decoded");
            Box::new(module.decode(listing.record).unwrap_or_else(|error| {
                bare_def(self.name(), TypeKind::Opaque, Lifecycle::unavailable(error.message()))
            }))
        })
    }

    /// See [`TypeDef::name`].
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// See [`TypeDef::mangled`].
    pub fn mangled(self) -> &'static str {
        self.description().listed.map_or("", |(_, listing)| listing.mangled)
    }

    /// The module whose description is in use.
    pub fn module(self) -> Option<Module> {
        self.description().listed.map(|(module, _)| module)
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
        Scalar::ALL.get(distance / size_of::<NamedType>()).copied()
    }

    /// Whether it is a unit of text, such as `char`, rather than a small number.
    #[inline]
    pub fn is_character(self) -> bool {
        self.scalar().is_some_and(Scalar::is_character)
    }

    /// Whether it is a signed or an unsigned integer type. A character is one, and `bool` is not.
    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(|it| matches!(it.repr(), Repr::Signed | Repr::Unsigned))
    }

    #[inline]
    pub fn const_if(self, is_const: bool) -> Qualified<Live> {
        Qualified { is_const, ..Qualified::plain(self) }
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

    /// The type itself or, for a reference, what it refers to.
    #[inline]
    pub fn without_reference(self) -> Type {
        self.referent().map_or(self, |it| it.ty)
    }

    /// Whether it has a [`crate::Klass`].
    #[inline]
    pub fn is_class(self) -> bool {
        matches!(self.kind(), TypeKind::Class(_) | TypeKind::Standard(_))
    }

    /// Whether this is `base` or derives from it, by any access.
    pub fn is_a(self, base: Type) -> bool {
        self == base || self.class().is_some_and(|it| it.bases.iter().any(|it| it.ty.is_a(base)))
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
