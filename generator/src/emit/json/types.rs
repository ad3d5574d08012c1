//! The JSON records of classes, enums and all other types.

use metart_model::{
    self as model, ClassKey, Library, Special, StandardKind, TypeDef, TypeId, TypeKind,
};
use serde::Serialize;
use serde_json::Value;

use super::common::{Qualified, Source, integer};
use super::members::{Base, Field, Function, Variable, VirtualBase};

#[derive(Serialize)]
pub(super) struct Class<'a> {
    name: &'a str,
    key: ClassKey,
    own: bool,
    size: usize,
    align: usize,
    polymorphic: bool,
    r#abstract: bool,
    r#final: bool,
    operations: Vec<&'static str>,
    #[serde(flatten)]
    source: Source<'a>,
    bases: Vec<Base<'a>>,
    virtual_bases: Vec<VirtualBase<'a>>,
    fields: Vec<Field<'a>>,
    constructors: Vec<Function<'a>>,
    methods: Vec<Function<'a>>,
    statics: Vec<Variable<'a>>,
}

impl<'a> Class<'a> {
    pub fn of(library: &'a Library, ty: &'a TypeDef) -> Option<Self> {
        let TypeKind::Class(class) = &ty.kind else { return None };
        Some(Self {
            name: &ty.name,
            key: class.key,
            own: class.is_own,
            size: ty.size,
            align: ty.align,
            polymorphic: class.is_polymorphic,
            r#abstract: class.is_abstract,
            r#final: class.is_final,
            operations: operations(&ty.lifecycle),
            source: Source::of(&class.source),
            bases: class.bases.iter().map(|base| Base::of(library, base)).collect(),
            virtual_bases: class
                .virtual_bases
                .iter()
                .map(|b| VirtualBase::of(library, b))
                .collect(),
            fields: class.fields.iter().map(|field| Field::of(library, field)).collect(),
            constructors: Function::each(library, &class.constructors),
            methods: Function::each(library, &class.methods),
            statics: Variable::each(library, &class.statics),
        })
    }
}

fn operations(lifecycle: &model::Lifecycle) -> Vec<&'static str> {
    let all = [
        ("default_construct", &lifecycle.default_construct),
        ("copy_construct", &lifecycle.copy_construct),
        ("move_construct", &lifecycle.move_construct),
        ("copy_assign", &lifecycle.copy_assign),
        ("move_assign", &lifecycle.move_assign),
        ("destroy", &lifecycle.destroy),
    ];
    let usable = all.into_iter().filter(|(_, how)| !matches!(how, Special::Unavailable(_)));
    usable.map(|(name, _)| name).collect()
}

#[derive(Serialize)]
pub(super) struct Enum<'a> {
    name: &'a str,
    own: bool,
    scoped: bool,
    underlying: &'static str,
    #[serde(flatten)]
    source: Source<'a>,
    enumerators: Vec<Enumerator<'a>>,
}

#[derive(Serialize)]
struct Enumerator<'a> {
    name: &'a str,
    value: Value,
    doc: &'a str,
}

impl<'a> Enum<'a> {
    pub fn of(ty: &'a TypeDef) -> Option<Self> {
        let TypeKind::Enum(def) = &ty.kind else { return None };
        let enumerators = def.enumerators.iter();
        Some(Self {
            name: &ty.name,
            own: def.is_own,
            scoped: def.is_scoped,
            underlying: def.underlying.name(),
            source: Source::of(&def.source),
            enumerators: enumerators
                .map(|e| Enumerator { name: &e.name, value: integer(e.value), doc: &e.doc })
                .collect(),
        })
    }
}

#[derive(Serialize)]
pub(super) struct Type<'a> {
    #[serde(flatten)]
    kind: Kind<'a>,
    size: usize,
    align: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Kind<'a> {
    Void,
    Scalar,
    Enum,
    Class,
    Pointer { to: Qualified<'a> },
    LvalueReference { to: Qualified<'a> },
    RvalueReference { to: Qualified<'a> },
    Array { element: &'a str, length: Option<usize> },
    Standard { family: &'static str, holds: Vec<&'a str> },
    Function,
    MemberPointer,
    Bytes,
    Incomplete,
    Opaque,
}

impl<'a> Type<'a> {
    pub fn of(library: &'a Library, ty: &'a TypeDef) -> Self {
        let qualified = |to: &model::Qualified| Qualified::of(library, *to);
        let kind = match &ty.kind {
            TypeKind::Void => Kind::Void,
            TypeKind::Scalar(_) => Kind::Scalar,
            TypeKind::Enum(_) => Kind::Enum,
            TypeKind::Class(_) => Kind::Class,
            TypeKind::Pointer(to) => Kind::Pointer { to: qualified(to) },
            TypeKind::LvalueReference(to) => Kind::LvalueReference { to: qualified(to) },
            TypeKind::RvalueReference(to) => Kind::RvalueReference { to: qualified(to) },
            TypeKind::Array { element, len } => {
                Kind::Array { element: &library[*element].name, length: *len }
            }
            TypeKind::Standard(standard) => {
                let (family, holds) = contents(&standard.kind);
                Kind::Standard {
                    family,
                    holds: holds.iter().map(|&ty| &*library[ty].name).collect(),
                }
            }
            TypeKind::Function => Kind::Function,
            TypeKind::MemberPointer { .. } => Kind::MemberPointer,
            TypeKind::Bytes => Kind::Bytes,
            TypeKind::Incomplete => Kind::Incomplete,
            TypeKind::Opaque => Kind::Opaque,
        };
        Self { kind, size: ty.size, align: ty.align }
    }
}

/// A standard class's family, and the types that it holds.
fn contents(kind: &StandardKind) -> (&'static str, Vec<TypeId>) {
    use StandardKind::*;
    match kind {
        String { character, .. } => ("string", vec![*character]),
        View { element, .. } => ("view", vec![element.ty]),
        Sequence { element, .. } => ("sequence", vec![*element]),
        BitVector { .. } | Bitset { .. } => ("bits", Vec::new()),
        Associative { keys, .. } => match &keys.mapped {
            Some(mapped) => ("map", vec![keys.key, mapped.ty.ty]),
            None => ("set", vec![keys.key]),
        },
        Composite { parts, .. } => ("composite", parts.iter().map(|part| part.ty.ty).collect()),
        Optional { value, .. } => ("optional", vec![value.ty]),
        Variant { alternatives, .. } => ("variant", alternatives.iter().map(|a| a.ty).collect()),
        UniquePtr { target, .. } => ("unique_ptr", vec![target.ty]),
        SharedPtr { target, is_weak: false, .. } => ("shared_ptr", vec![target.ty]),
        SharedPtr { target, is_weak: true, .. } => ("weak_ptr", vec![target.ty]),
        _ => ("other", Vec::new()),
    }
}
