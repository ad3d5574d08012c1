//! How Rust holds each C++ type, and how it spells that.

use super::names::Names;
use super::pointers::Pointers;
use metart_model::{
    Access, ClassAdapter, CompositeFamily, Constant, Function, Library, PointerKind, Qualified,
    Repr, Scalar, Special, StandardKind, TypeId, TypeKind,
};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Void,
    Number(Scalar),
    Enum,
    /// A `#[repr(C)]` struct.
    Plain,
    /// A class that Rust only refers to.
    Opaque,
    Pointer(Qualified),
    Reference {
        to: Qualified,
        is_rvalue: bool,
    },
    /// An array, or a `std::array`, whose elements Rust can hold.
    Array(TypeId, usize),
    /// Any other array. A pointer to it is spelled as one to its first element.
    Elements(TypeId, Option<usize>),
    Function,
}

impl Kind {
    /// Whether Rust holds one by value.
    pub fn is_value(self) -> bool {
        use Kind::*;
        matches!(self, Number(_) | Enum | Plain | Pointer(_) | Array(..))
    }

    pub fn is_number(self) -> bool {
        matches!(self, Kind::Number(_) | Kind::Enum)
    }

    pub fn is_class(self) -> bool {
        matches!(self, Kind::Plain | Kind::Opaque)
    }
}

pub struct Types<'a> {
    pub library: &'a Library,
    pub names: Names,
    pub pointers: Pointers<'a>,
    /// The types of the parameters, the results, the fields and the bases.
    held_by_value: HashSet<TypeId>,
    kinds: RefCell<HashMap<TypeId, Kind>>,
    /// The types that have been spelled, and so need a definition.
    used: RefCell<BTreeSet<TypeId>>,
}

impl<'a> Types<'a> {
    pub fn new(library: &'a Library) -> Self {
        let (names, pointers) = (Names::new(library), Pointers::new(library));
        let classes = || library.ids().filter_map(|id| library.class(id));
        let functions = classes().flat_map(|it| &it.methods).chain(&library.functions);
        let held_by_value = functions
            .flat_map(|it| it.params.iter().map(|it| it.ty).chain([it.result.ty]))
            .chain(classes().flat_map(|it| &it.fields).map(|it| it.ty.ty))
            .chain(classes().flat_map(|it| &it.bases).map(|it| it.ty))
            .collect();
        let (kinds, used) = Default::default();
        Types { library, names, pointers, held_by_value, kinds, used }
    }

    pub fn take_used(&self) -> BTreeSet<TypeId> {
        self.used.take()
    }

    pub fn kind(&self, id: TypeId) -> Kind {
        let known = self.kinds.borrow().get(&id).copied();
        known.unwrap_or_else(|| {
            let kind = self.classify(id);
            self.kinds.borrow_mut().insert(id, kind);
            kind
        })
    }

    fn classify(&self, id: TypeId) -> Kind {
        match &self.library[id].kind {
            TypeKind::Void => Kind::Void,
            TypeKind::Function => Kind::Function,
            TypeKind::Scalar(scalar) => Kind::Number(*scalar),
            TypeKind::Enum(_) => Kind::Enum,
            TypeKind::Pointer(to) => Kind::Pointer(*to),
            &TypeKind::LvalueReference(to) => Kind::Reference { to, is_rvalue: false },
            &TypeKind::RvalueReference(to) => Kind::Reference { to, is_rvalue: true },
            &TypeKind::Array { element, len } => match len {
                Some(len) if self.kind(element).is_value() => Kind::Array(element, len),
                _ => Kind::Elements(element, len),
            },
            TypeKind::Standard(it) => match &it.kind {
                StandardKind::Composite { family: CompositeFamily::Array, parts } => {
                    let array = parts.first().map(|it| self.kind(it.ty.ty));
                    array.filter(|it| it.is_value()).unwrap_or(Kind::Opaque)
                }
                _ => Kind::Opaque,
            },
            TypeKind::Bytes | TypeKind::MemberPointer { .. } => Kind::Plain,
            TypeKind::Class(_) if self.is_trivially_copyable(id) && !self.is_node(id) => {
                Kind::Plain
            }
            TypeKind::Class(_) | TypeKind::Incomplete | TypeKind::Opaque => Kind::Opaque,
        }
    }

    /// A class with a `mutable` field does not count: Rust assumes that nothing changes behind a `&`.
    fn is_trivially_copyable(&self, id: TypeId) -> bool {
        let def = &self.library[id];
        let life = &def.lifecycle;
        let is_ordinary = |part: &TypeId| {
            self.library.class(*part).is_none_or(|class| {
                !class.is_dynamic()
                    && !class.has_written_copy
                    && class.fields.iter().all(|it| !it.is_mutable)
            })
        };
        def.size > 0
            && (life.copy_construct == Special::Trivial && life.destroy == Special::Trivial)
            && [&life.move_construct, &life.copy_assign, &life.move_assign]
                .iter()
                .all(|it| !matches!(it, Special::Entry(_)))
            && self.pointers.contents(id).parts.iter().all(is_ordinary)
    }

    /// Whether it is a node of the library's own structures, which copying would break: it holds
    /// pointers and shows no field, only the library constructs one, and nothing holds one by value.
    fn is_node(&self, id: TypeId) -> bool {
        let Some(class) = self.library.class(id) else { return false };
        let is_copy = |it: &Function| {
            matches!(&it.params[..], [only] if matches!(&self.library[only.ty].kind,
                TypeKind::LvalueReference(to) | TypeKind::RvalueReference(to) if to.ty == id))
        };
        !self.held_by_value.contains(&id)
            && self.borrows(id)
            && matches!(self.library[id].lifecycle.default_construct, Special::Unavailable(_))
            && class.fields.iter().all(|it| it.access != Access::Public)
            && class.constructors.iter().all(|it| it.access != Access::Public || is_copy(it))
    }

    /// Whether it is, or is an array of, a struct that holds pointers. Such a struct has a lifetime.
    pub fn has_lifetime(&self, id: TypeId) -> bool {
        match self.kind(id) {
            Kind::Array(element, _) => self.has_lifetime(element),
            kind => kind == Kind::Plain && self.borrows(id),
        }
    }

    /// Whether it holds a pointer that it does not own.
    pub fn borrows(&self, id: TypeId) -> bool {
        self.pointers.contents(id).borrows()
    }

    /// Whether safe code could put any address in one.
    pub fn is_raw(&self, id: TypeId) -> bool {
        match self.kind(id) {
            Kind::Array(element, _) | Kind::Elements(element, _) => self.is_raw(element),
            kind => matches!(kind, Kind::Pointer(_) | Kind::Reference { .. }),
        }
    }

    pub fn is_copyable(&self, id: TypeId) -> bool {
        let life = &self.library[id].lifecycle;
        [&life.copy_construct, &life.destroy]
            .iter()
            .all(|it| !matches!(it, Special::Unavailable(_)))
            && self.library.class(id).is_none_or(|it| it.shallow_copy.is_none())
            && self.library[id].size > 0
    }

    pub fn standard(&self, id: TypeId) -> Option<&'a StandardKind> {
        match &self.library[id].kind {
            TypeKind::Standard(it) => Some(&it.kind),
            _ => None,
        }
    }

    pub fn is_char(&self, id: TypeId) -> bool {
        self.kind(id) == Kind::Number(Scalar::Char)
    }

    /// Whether it is a `std::string`, which the bindings make and read on the stack.
    pub fn is_string(&self, id: TypeId) -> bool {
        matches!(self.standard(id), Some(StandardKind::String { character, is_path: false, .. })
            if self.is_char(*character) && self.library[id].size <= 32)
    }

    /// The class that a smart pointer to one object points to, and the pointer's kind.
    pub fn smart_pointer(&self, id: TypeId) -> Option<(Qualified, PointerKind)> {
        let found =
            match (self.standard(id), self.library.class(id).and_then(|it| it.adapter.as_ref())) {
                (Some(&StandardKind::UniquePtr { target, is_array: false, .. }), _) => {
                    (target, PointerKind::Unique)
                }
                (Some(&StandardKind::SharedPtr { target, is_array: false, is_weak, .. }), _) => {
                    (target, if is_weak { PointerKind::Weak } else { PointerKind::Shared })
                }
                (_, Some(ClassAdapter::Pointer(it))) => (it.target, it.kind),
                _ => return None,
            };
        Some(found).filter(|it| !matches!(self.kind(it.0.ty), Kind::Void | Kind::Elements(..)))
    }

    /// The class of a `std::unique_ptr` that `delete`s it, which Rust holds as its own kind of owner.
    pub fn owned_class(&self, id: TypeId) -> Option<TypeId> {
        let StandardKind::UniquePtr { target, is_array: false, deleter: None, .. } =
            self.standard(id)?
        else {
            return None;
        };
        Some(target.ty).filter(|&it| self.library.class(it).is_some() && !target.is_const)
    }

    pub fn number(&self, scalar: Scalar) -> String {
        let bits = 8 * scalar.size();
        match (scalar, scalar.repr()) {
            (Scalar::LongDouble, _) => "rt::LongDouble".to_owned(),
            (Scalar::Char, _) if self.library.char_is_signed == Some(false) => "u8".to_owned(),
            (Scalar::Char, _) => "i8".to_owned(),
            (_, Repr::Bool) => "bool".to_owned(),
            (_, Repr::Null) => "*const rt::c_void".to_owned(),
            (_, Repr::Signed) => format!("i{bits}"),
            (_, Repr::Unsigned) => format!("u{bits}"),
            (_, Repr::Float) => format!("f{bits}"),
        }
    }

    /// The path of a class or an enum, with no lifetime.
    pub fn path(&self, id: TypeId) -> String {
        self.used.borrow_mut().insert(id);
        self.names.of(id).to_string()
    }

    /// The type as it lies in memory. `life` is for structs that hold pointers.
    pub fn spell(&self, id: TypeId, life: &str) -> String {
        match self.kind(id) {
            Kind::Void | Kind::Function => "rt::c_void".to_owned(),
            Kind::Number(scalar) => self.number(scalar),
            Kind::Plain if self.borrows(id) => format!("{}<{life}>", self.path(id)),
            Kind::Enum | Kind::Plain | Kind::Opaque => self.path(id),
            Kind::Pointer(to) if self.passable_function(to.ty).is_some() => {
                self.function_pointer(to.ty)
            }
            Kind::Pointer(to) | Kind::Reference { to, .. } => {
                let is_const = to.is_const || self.kind(to.ty) == Kind::Function;
                format!("*{} {}", if is_const { "const" } else { "mut" }, self.spell(to.ty, life))
            }
            Kind::Array(element, len) => format!("[{}; {len}]", self.spell(element, life)),
            Kind::Elements(element, _) => self.spell(element, life),
        }
    }

    /// What a function type stands for, if Rust passes its arguments as C++ does.
    fn passable_function(&self, id: TypeId) -> Option<&'a Function> {
        let function = &self.library[id].callback.as_deref()?.function;
        let mut all = function.params.iter().map(|it| it.ty).chain([function.result.ty]);
        (self.kind(id) == Kind::Function
            && !function.is_variadic
            && all.all(|it| self.registers(it).is_some()))
        .then_some(function)
    }

    fn function_pointer(&self, id: TypeId) -> String {
        let spelled = self.passable_function(id).map(|function| {
            let params: Vec<_> =
                function.params.iter().map(|it| self.spell(it.ty, "'static")).collect();
            match self.kind(function.result.ty) {
                Kind::Void => format!("({})", params.join(", ")),
                _ => format!(
                    "({}) -> {}",
                    params.join(", "),
                    self.spell(function.result.ty, "'static")
                ),
            }
        });
        format!("rt::Option<unsafe extern \"C\" fn{}>", spelled.unwrap_or_default())
    }

    /// `&'life T` or `&'life mut T`.
    pub fn reference(&self, id: TypeId, is_mutable: bool, life: &str) -> String {
        reference(&self.spell(id, life), is_mutable, life)
    }

    /// The owner of an object that borrows for `life`.
    pub fn owner(&self, id: TypeId, life: &str) -> String {
        match life {
            "'static" => format!("rt::Owned<{}>", self.spell(id, life)),
            _ => format!("rt::Borrowing<{life}, {}>", self.spell(id, life)),
        }
    }

    /// An expression of this type, or of its size for a pointer.
    pub fn literal(&self, id: TypeId, constant: &Constant) -> Option<String> {
        match (&self.library[id].kind, constant) {
            (TypeKind::Enum(def), _) => Some(format!(
                "{}({})",
                self.path(id),
                self.number_literal(def.underlying, constant)?
            )),
            (TypeKind::Pointer(_) | TypeKind::Scalar(Scalar::Nullptr), _) => match constant {
                Constant::Null => Some("0usize".to_owned()),
                Constant::Integer(address) => Some(format!("{}usize", *address as u64)),
                Constant::Text(text) => {
                    Some(format!("b\"{}\\0\".as_ptr()", text.as_bytes().escape_ascii()))
                }
                Constant::Float(_) => None,
            },
            (TypeKind::Scalar(scalar), _) => self.number_literal(*scalar, constant),
            _ => None,
        }
    }

    pub fn number_literal(&self, scalar: Scalar, constant: &Constant) -> Option<String> {
        let ty = self.number(scalar);
        Some(match (scalar.repr(), constant) {
            _ if scalar == Scalar::LongDouble => return None,
            (Repr::Bool, Constant::Integer(value)) => (*value != 0).to_string(),
            (Repr::Float, Constant::Integer(value)) => format!("{value}{ty}"),
            (Repr::Float, Constant::Float(value)) if value.is_finite() => format!("{value:?}{ty}"),
            (Repr::Float, Constant::Float(value)) if value.is_nan() => format!("{ty}::NAN"),
            (Repr::Float, Constant::Float(value)) => {
                format!("{ty}::{}INFINITY", if *value < 0.0 { "NEG_" } else { "" })
            }
            (_, &Constant::Integer(value)) => {
                let unused = 128 - 8 * scalar.size() as u32;
                match ty.starts_with('i') {
                    true => format!("{}{ty}", value << unused >> unused),
                    false => format!("{}{ty}", (value as u128) << unused >> unused),
                }
            }
            _ => return None,
        })
    }
}

/// A reference to the type that is spelled `target`.
pub fn reference(target: &str, is_mutable: bool, life: &str) -> String {
    let life = if life == "'_" { String::new() } else { format!("{life} ") };
    format!("&{life}{}{target}", if is_mutable { "mut " } else { "" })
}
