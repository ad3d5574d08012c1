//! What a stream needs to know of a C++ type: its [`Form`], with `class.cfg`'s rules applied.
//!
//! Invariant: a shape is constant and lives as long as the process. A new module or codec makes
//! new shapes, since it may change what is known of a type.

mod class;
mod closure;
mod field;
mod form;
// Reads the fields that tell what a live union or buffer holds.
#[allow(unsafe_code)]
mod live;
mod standard;

pub use closure::{Closure, ShapeSet};
pub use field::is_character;
pub use form::*;
pub use live::terminated_len;

use crate::Codec;
use crate::write::Plan;
use foldhash::HashMap;
use metart::Type;
use metart::model::{Special, TypeKind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

/// What the raw pointers in a value lead to, as far as its field tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rule {
    /// One object, if the pointer is to a class.
    Plain,
    /// `single = true`.
    Single,
    /// `string = true`.
    Text(metart::model::BufferAllocator),
    /// Something that the graph holds, or else it is refused. `is_counted` rules out a literal.
    Unsettled { refusal: &'static Refusal, is_counted: bool },
}

pub struct Shape {
    pub ty: Type,
    pub size: usize,
    /// Counts up from zero, for tables and sets of shapes.
    pub index: usize,
    rule: Rule,
    form: OnceLock<Form>,
    aim: OnceLock<Aim>,
    has_derived: OnceLock<bool>,
    closure: OnceLock<Closure>,
    pub(crate) plan: OnceLock<Plan>,
}

impl PartialEq for Shape {
    #[inline]
    fn eq(&self, other: &Shape) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Default)]
struct Registry {
    stamp: usize,
    shapes: HashMap<(Type, Rule), &'static Shape>,
    codecs: HashMap<Type, &'static dyn Codec>,
}

static CODEC_CHANGES: AtomicUsize = AtomicUsize::new(0);

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Changes whenever [`Shape::of`] may give other answers.
#[inline]
pub fn stamp() -> usize {
    metart::generation() + CODEC_CHANGES.load(Ordering::Acquire)
}

pub fn set_codec(codec: impl Codec) {
    let (class, codec) = (codec.class(), leak(codec));
    registry().codecs.insert(class, codec);
    CODEC_CHANGES.fetch_add(1, Ordering::AcqRel);
}

fn codec_of(ty: Type) -> Option<&'static dyn Codec> {
    registry().codecs.get(&ty).copied()
}

/// Keeps a value for good, where a leak checker can see that it is meant to stay.
fn leak<T>(value: T) -> &'static T {
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let value: &'static T = Box::leak(Box::new(value));
    KEPT.lock().unwrap_or_else(PoisonError::into_inner).push(std::ptr::from_ref(value).addr());
    value
}

pub fn has_default_constructor(ty: Type) -> bool {
    !matches!(ty.flattened().0.def().lifecycle.default_construct, Special::Unavailable(_))
}

impl Shape {
    pub fn of(ty: Type) -> &'static Shape {
        Shape::ruled(ty, Rule::Plain)
    }

    fn ruled(ty: Type, rule: Rule) -> &'static Shape {
        let may_hold_pointer = ty.class().is_none() && ty.storage_scalar().is_none();
        let rule = if may_hold_pointer { rule } else { Rule::Plain };
        let (size, now) = (ty.size(), stamp());
        let mut registry = registry();
        if std::mem::replace(&mut registry.stamp, now) != now {
            registry.shapes.clear();
        }
        registry.shapes.entry((ty, rule)).or_insert_with(|| Shape::new(ty, size, rule))
    }

    fn new(ty: Type, size: usize, rule: Rule) -> &'static Shape {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        leak(Shape {
            ty,
            size,
            index: COUNT.fetch_add(1, Ordering::Relaxed),
            rule,
            form: OnceLock::new(),
            aim: OnceLock::new(),
            has_derived: OnceLock::new(),
            closure: OnceLock::new(),
            plan: OnceLock::new(),
        })
    }

    /// A shape that one field has to itself.
    fn made(ty: Type, form: Form) -> &'static Shape {
        let shape = Shape::new(ty, ty.size(), Rule::Plain);
        shape.form.get_or_init(|| form);
        shape
    }

    #[inline]
    pub fn form(&self) -> &Form {
        self.form.get_or_init(|| describe(self.ty, self.rule))
    }

    /// For pointers that may each lead to one object of this type.
    #[inline]
    pub fn aim(&'static self) -> &'static Aim {
        self.aim.get_or_init(|| Aim {
            pointee: self,
            role: Role::Object { is_polymorphic: self.is_polymorphic() },
        })
    }

    pub fn is_polymorphic(&self) -> bool {
        self.ty.class().is_some_and(|class| class.is_polymorphic)
    }

    /// Whether a pointer to this type may lead to a derived class, with no way to tell.
    #[inline]
    pub fn may_be_sliced(&self) -> bool {
        *self.has_derived.get_or_init(|| {
            self.ty.class().is_some_and(|class| !class.is_polymorphic && !class.is_final)
                && !metart::derived_classes(self.ty).is_empty()
        })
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
        if self.size.is_power_of_two() {
            len >> self.size.trailing_zeros()
        } else {
            len / self.size
        }
    }

    /// Whether its values are nothing but numbers.
    pub fn is_plain(&self) -> bool {
        match self.form() {
            Form::Number(_) | Form::Enum(_) | Form::Duration { .. } | Form::Bytes(_) => true,
            Form::Array { element, .. } => element.is_plain(),
            Form::Record(record) => record.stored().all(|member| member.shape.is_plain()),
            _ => false,
        }
    }
}

/// The offset in a complete `whole` of its `nth` subobject of type `part`.
pub fn base_offset(whole: Type, part: Type, nth: usize) -> Option<usize> {
    whole.subobjects().iter().filter(|it| it.ty == part).nth(nth).map(|it| it.offset)
}

fn describe(ty: Type, rule: Rule) -> Form {
    if let Some(codec) = codec_of(ty) {
        return Form::Codec { codec, stand_in: Shape::of(codec.stand_in()) };
    }
    match ty.kind() {
        &TypeKind::Scalar(scalar) => Form::Number(scalar),
        TypeKind::Enum(def) => Form::Enum(def),
        TypeKind::Pointer(target) => field::pointer(ty, *target, rule, false),
        TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target) => {
            field::pointer(ty, *target, rule, true)
        }
        &TypeKind::Array { element, len: Some(len @ 1..) } => {
            Form::Array { element: Shape::ruled(element, rule), len }
        }
        TypeKind::Array { .. } => Form::refused("it is an array of no known length"),
        TypeKind::Class(class) => class::describe(ty, class),
        TypeKind::Standard(_) => standard::describe(ty, rule),
        TypeKind::MemberPointer { is_function: true } => Form::Opaque(Opaque {
            emptiness: Emptiness::FirstWordIsZero,
            refusal: Refusal::skip("it points to a member function".into()),
        }),
        TypeKind::MemberPointer { is_function: false } => Form::Bytes(member_offsets(ty)),
        TypeKind::Bytes => Form::Bytes(Vec::new()),
        TypeKind::Incomplete => Form::refused(format!("the headers do not define `{ty}`")),
        TypeKind::Void | TypeKind::Function | TypeKind::Opaque => {
            Form::refused(format!("nothing is known of what a `{ty}` holds"))
        }
    }
}

/// A pointer to a data member is an offset, which holds while the fields of its class stay put.
fn member_offsets(pointer: Type) -> Vec<String> {
    let class = pointer.name().strip_suffix("::*").and_then(|name| {
        let mut starts = name.match_indices([' ', '*']).map(|(at, _)| &name[at + 1..]);
        starts.find_map(|class| metart::find_type(class).ok().flatten())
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
