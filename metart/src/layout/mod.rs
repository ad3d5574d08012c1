//! What a value of a C++ type holds and where, with `class.cfg`'s rules applied: its [`LayoutKind`].
//!
//! Streams, printing and lifetimes all ask here where a type's pointers are, which member of a
//! union is live, and whether a pointer may be followed.
//!
//! Invariant: a layout is constant and lives as long as the process. A new module or codec makes
//! new layouts, since it may change what is known of a type.

mod adapted;
mod bytes;
mod class;
mod reachable;
// The contract of a user's codec.
#[allow(unsafe_code)]
mod codec;
mod evidence;
mod field;
mod flat;
mod kind;
// Reads the fields that tell what a live union or buffer holds.
#[allow(unsafe_code)]
mod live;
mod pointers;
// Follows the pointers of live values, through memory that is known to be readable.
#[allow(unsafe_code)]
mod scan;
mod standard;

pub use adapted::*;
pub use codec::{Codec, register_codec};
pub use evidence::{Doubt, Proof};
pub use flat::{Flat, FlatStep, Op};
pub use kind::*;
pub use live::ScratchObject;
pub(crate) use pointers::Pointers;
pub use reachable::{LayoutSet, Reachable};

use crate::Type;
use crate::model::{BufferAllocator, Special, TypeKind};
use crate::module::registry;
use crate::sync::leak;
use evidence::PointeeTraits;
use foldhash::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

/// What a field says of the pointers and numbers in its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rule {
    Plain,
    /// Its pointers each lead to one object.
    One(Proof),
    /// `string = true`.
    Text(BufferAllocator),
    /// The header uses its pointers as arrays, for this reason.
    Array(&'static str),
    /// Its integers are declared to hold addresses.
    Address,
    /// It is the class as it is declared, whatever adapter or codec it or a base has.
    Declared,
}

pub struct Layout {
    pub ty: Type,
    pub size: usize,
    /// Counts up from zero, for tables and sets of layouts.
    pub index: usize,
    rule: Rule,
    kind: OnceLock<LayoutKind>,
    pointees: [OnceLock<Pointee>; 3],
    traits: OnceLock<PointeeTraits>,
    reachable: OnceLock<Reachable>,
    flat: OnceLock<Flat>,
}

impl PartialEq for Layout {
    #[inline]
    fn eq(&self, other: &Layout) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Default)]
struct Cache {
    stamp: usize,
    layouts: HashMap<(Type, Rule), &'static Layout>,
    codecs: HashMap<Type, &'static dyn Codec>,
}

static CODEC_CHANGES: AtomicUsize = AtomicUsize::new(0);
static IGNORES_ADAPTERS: AtomicBool = AtomicBool::new(false);

fn cache() -> MutexGuard<'static, Cache> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Changes whenever [`Layout::of`] may give other answers.
#[inline]
pub fn stamp() -> usize {
    crate::generation() + CODEC_CHANGES.load(Ordering::Acquire)
}

fn set_codec(codec: impl Codec) {
    let (class, codec) = (codec.class(), leak(codec));
    cache().codecs.insert(class, codec);
    CODEC_CHANGES.fetch_add(1, Ordering::AcqRel);
}

/// From now on a class that has an adapter is laid out by its fields. Calls still use the adapter.
pub fn ignore_adapters() {
    IGNORES_ADAPTERS.store(true, Ordering::Release);
    CODEC_CHANGES.fetch_add(1, Ordering::AcqRel);
}

fn uses_adapter(ty: Type) -> bool {
    ty.class_adapter().is_some() && !IGNORES_ADAPTERS.load(Ordering::Acquire)
}

fn codec_of(ty: Type) -> Option<&'static dyn Codec> {
    let mut cache = cache();
    match cache.codecs.get(&ty) {
        Some(&codec) => Some(codec),
        None if !uses_adapter(ty) => None,
        None => ModuleCodec::of(ty).map(|codec| *cache.codecs.entry(ty).or_insert(leak(codec))),
    }
}

/// Whether an adapter or a codec takes the place of its fields.
fn is_adapted(ty: Type) -> bool {
    uses_adapter(ty) || codec_of(ty).is_some()
}

pub fn has_default_constructor(ty: Type) -> bool {
    !matches!(ty.flattened().0.def().lifecycle.default_construct, Special::Unavailable(_))
}

impl Layout {
    pub fn of(ty: Type) -> &'static Layout {
        Layout::ruled(ty, Rule::Plain)
    }

    /// Like [`Layout::of`], but a class shows its own fields in spite of any adapter or codec.
    pub fn declared(ty: Type) -> &'static Layout {
        Layout::ruled(
            ty,
            if ty.subobjects().iter().any(|it| is_adapted(it.ty)) {
                Rule::Declared
            } else {
                Rule::Plain
            },
        )
    }

    fn ruled(ty: Type, rule: Rule) -> &'static Layout {
        let applies = match (rule, ty.storage_scalar()) {
            (Rule::Declared, _) => true,
            (Rule::Address, Some(_)) => ty.scalar().is_some() && ty.size() == size_of::<usize>(),
            (_, scalar) => (ty.class().is_none() || uses_adapter(ty)) && scalar.is_none(),
        };
        let rule = if applies { rule } else { Rule::Plain };
        let (size, now) = (ty.size(), stamp());
        let mut cache = cache();
        if std::mem::replace(&mut cache.stamp, now) != now {
            cache.layouts.clear();
        }
        cache.layouts.entry((ty, rule)).or_insert_with(|| Layout::new(ty, size, rule))
    }

    fn new(ty: Type, size: usize, rule: Rule) -> &'static Layout {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let index = COUNT.fetch_add(1, Ordering::Relaxed);
        let (kind, pointees, traits, reachable, flat) = Default::default();
        leak(Layout { ty, size, index, rule, kind, pointees, traits, reachable, flat })
    }

    /// A layout that one field has to itself.
    fn made(ty: Type, kind: LayoutKind) -> &'static Layout {
        let layout = Layout::new(ty, ty.size(), Rule::Plain);
        layout.kind.get_or_init(|| kind);
        layout
    }

    #[inline]
    pub fn kind(&self) -> &LayoutKind {
        self.kind.get_or_init(|| describe(self.ty, self.rule))
    }

    /// For pointers that may each lead to one object of this type.
    #[inline]
    pub fn as_object(&'static self) -> &'static Pointee {
        let role = || Role::Object { is_polymorphic: self.is_polymorphic() };
        self.pointees[0].get_or_init(|| Pointee::new(self, role()))
    }

    /// For a `weak_ptr` to one.
    pub fn as_weak(&'static self) -> &'static Pointee {
        self.pointees[1].get_or_init(|| Pointee::new(self, Role::Weak))
    }

    /// For a pointer to one that may as well be null.
    pub fn as_optional(&'static self) -> &'static Pointee {
        self.pointees[2].get_or_init(|| Pointee::new(self, Role::Optional))
    }

    pub fn is_polymorphic(&self) -> bool {
        self.ty.class().is_some_and(|class| class.is_polymorphic)
    }

    /// Which of its subobjects of type `part` lies at `offset`.
    #[inline]
    pub fn base_at(&self, offset: usize, part: Type) -> Option<usize> {
        if self.ty == part {
            return (offset == 0).then_some(0);
        }
        self.ty.subobjects().iter().filter(|it| it.ty == part).position(|it| it.offset == offset)
    }

    /// How many of its values take `len` bytes.
    #[inline(always)]
    pub fn count_in(&self, len: usize) -> usize {
        crate::memory::count_in(len, self.size)
    }

    /// Whether its values are nothing but numbers.
    pub fn is_plain(&self) -> bool {
        match self.kind() {
            LayoutKind::Number(_)
            | LayoutKind::Enum(_)
            | LayoutKind::Duration { .. }
            | LayoutKind::Bytes(_) => true,
            LayoutKind::Array { element, .. } => element.is_plain(),
            LayoutKind::Record(record) => record.stored().all(|member| member.layout.is_plain()),
            _ => false,
        }
    }
}

/// The offset in a complete `whole` of its `nth` subobject of type `part`.
pub fn base_offset(whole: Type, part: Type, nth: usize) -> Option<usize> {
    whole.subobjects().iter().filter(|it| it.ty == part).nth(nth).map(|it| it.offset)
}

fn describe(ty: Type, rule: Rule) -> LayoutKind {
    if let Some(codec) = codec_of(ty).filter(|_| rule != Rule::Declared) {
        return LayoutKind::Codec { codec, stand_in: Layout::of(codec.stand_in()) };
    }
    let is_declared = rule == Rule::Declared;
    let has_adapter = !is_declared && uses_adapter(ty);
    if let Some(adapted) = has_adapter.then(|| adapted::describe(ty, rule)).flatten() {
        return LayoutKind::Adapted(adapted);
    }
    let rule = if is_declared { Rule::Plain } else { rule };
    match ty.kind() {
        &TypeKind::Scalar(scalar) => LayoutKind::Number(scalar),
        TypeKind::Enum(def) => LayoutKind::Enum(def),
        TypeKind::Pointer(target) => field::pointer(ty, *target, rule, false),
        TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target) => {
            field::pointer(ty, *target, rule, true)
        }
        &TypeKind::Array { element, len: Some(len @ 1..) } => {
            LayoutKind::Array { element: Layout::ruled(element, rule), len }
        }
        TypeKind::Array { .. } => LayoutKind::refused("it is an array of no known length"),
        TypeKind::Class(class) => class::describe(ty, class, is_declared),
        TypeKind::Standard(_) => standard::describe(ty, rule),
        TypeKind::MemberPointer { is_function: true } => LayoutKind::Opaque(Opaque {
            content_word: Some(0),
            cause: "it points to a member function".into(),
        }),
        TypeKind::MemberPointer { is_function: false } => {
            LayoutKind::Bytes(Bytes { facts: member_offsets(ty), ..Bytes::default() })
        }
        TypeKind::Bytes => LayoutKind::Bytes(Bytes::default()),
        TypeKind::Incomplete => LayoutKind::refused(format!("the headers do not define `{ty}`")),
        TypeKind::Void | TypeKind::Function | TypeKind::Opaque => {
            LayoutKind::refused(format!("nothing is known of what a `{ty}` holds"))
        }
    }
}

/// A pointer to a data member is an offset, which holds while the fields of its class stay put.
fn member_offsets(pointer: Type) -> Vec<String> {
    let class = pointer.name().strip_suffix("::*").and_then(|name| {
        let mut starts = name.match_indices([' ', '*']).map(|(at, _)| &name[at + 1..]);
        starts.find_map(|class| {
            registry::or_load(class, || registry::known_type(class)).ok().flatten()
        })
    });
    let parts = class.map_or(&[][..], Type::subobjects).iter();
    let fields = parts.flat_map(|part| {
        let fields = part.ty.class().map_or(&[][..], |class| &class.fields);
        fields.iter().map(move |field| format!("{} at {}", field.name, part.offset + field.offset))
    });
    fields.collect()
}

/// Whether a pointer to `pointee` can hold the function that a module knows by this name, which
/// ends in its parameters.
pub fn is_function_for(name: &str, pointee: Type) -> bool {
    let squeezed = |text: &str| text.replace(' ', "").replace("(void)", "()");
    let parameters = name.find('(').map(|at| squeezed(&name[at..]));
    matches!(pointee.kind(), TypeKind::Function)
        && parameters
            .is_some_and(|it| squeezed(pointee.name()).trim_end_matches("noexcept").ends_with(&it))
}
