//! How each result is declared in Rust, and how it is made from what C++ returns.

use super::params::{TRY, is_size};
use super::types::{Kind, Types, reference};
use metart_model::{
    Function, Param, Qualified, Scalar, StandardKind, TypeId, ViewFamily, is_ordering, unqualified,
};

/// Where C++ puts its result.
pub enum Storage {
    None,
    /// In a Rust value of this type.
    Value(String),
    /// In a new object on the heap, of this type.
    Heap(String),
    /// In a new object of a subclass, which is made from the value of this name.
    Subclass(String),
    /// In a `std::string` on the stack, whose bytes are then copied.
    String(String),
    /// In a `std::vector` on the stack, whose elements are then copied.
    Vector(String),
}

pub struct Output {
    pub ty: String,
    pub storage: Storage,
    /// An expression over `__result`.
    pub expression: String,
    /// It fails if a text is not UTF-8.
    pub may_fail: bool,
    /// The object that a Rust reference leads to.
    pub referent: Option<TypeId>,
    /// The function has a second form, whose name ends so.
    pub twin: Option<Twin>,
    pub condition: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Twin {
    /// It gives the bytes of a text.
    Bytes,
    /// It takes `&mut self`, to give a `&mut` where C++ has one const method for both.
    Mut,
    /// It gives a `const char*` as it is, which need not end in a NUL.
    Pointer,
}

impl Twin {
    pub fn word(self) -> &'static str {
        match self {
            Twin::Bytes => "bytes",
            Twin::Mut => "mut",
            Twin::Pointer => "ptr",
        }
    }
}

pub struct Results<'a> {
    pub types: &'a Types<'a>,
    pub function: &'a Function,
    /// The class whose `impl` it goes in.
    pub class: Option<TypeId>,
    /// `'r` if it borrows anything, and otherwise `'static`.
    pub life: &'static str,
    /// It may point into a temporary, and so has to be copied.
    pub is_copied: bool,
    /// What it borrows is borrowed mutably.
    pub may_write: bool,
    pub twin: Option<Twin>,
}

fn output(ty: String, storage: Storage, expression: impl Into<String>) -> Output {
    let expression = expression.into();
    Output { ty, storage, expression, may_fail: false, referent: None, twin: None, condition: None }
}

/// Whether a result of this type can be copied out of what it points to.
pub fn can_be_copied(types: &Types, id: TypeId) -> bool {
    match (types.kind(id), types.standard(id)) {
        (Kind::Pointer(to), _) => to.is_const && types.is_char(to.ty),
        (Kind::Reference { to, .. }, _) => {
            to.is_const
                && (types.kind(to.ty).is_number()
                    || (types.shape(to.ty).is_some() && types.output(to.ty).is_some()))
        }
        _ => false,
    }
}

/// In the standard library's vocabulary these give a run of elements, and no single object or C string.
fn gives_run(function: &Function) -> bool {
    let name = unqualified(&function.name).to_lowercase();
    ["data", "begin", "end", "cbegin", "cend"].contains(&name.as_str())
}

/// Whether the characters that it gives may have a length in place of a NUL: it can write a `size_t`,
/// or it is called nothing but a pointer.
fn may_be_measured(types: &Types, function: &Function) -> bool {
    let writes_size = |it: &Param| match types.kind(it.ty) {
        Kind::Pointer(to) | Kind::Reference { to, .. } => {
            !to.is_const && types.kind(to.ty) == Kind::Number(Scalar::UnsignedLong)
        }
        _ => false,
    };
    function.params.iter().any(writes_size)
        || unqualified(&function.name).eq_ignore_ascii_case("ptr")
}

impl Results<'_> {
    pub fn output(&self) -> Output {
        let (types, function, id) = (self.types, self.function, self.function.result.ty);
        match types.kind(id) {
            Kind::Void => output("()".to_owned(), Storage::None, "__result"),
            _ if is_ordering(&types.library[id].name) => {
                let storage = Storage::Value("i8".to_owned());
                output(
                    "rt::Option<rt::cmp::Ordering>".to_owned(),
                    storage,
                    "rt::ordering(__result)",
                )
            }
            Kind::Pointer(to) => self.pointer(to),
            Kind::Reference { to, .. } => self.reference(to),
            Kind::Opaque if function.is_constructor() => self.owner(id),
            Kind::Opaque => self.object(id),
            Kind::Number(Scalar::UnsignedLong)
                if is_size(function, unqualified(&function.name)) =>
            {
                self.value("usize".to_owned())
            }
            _ => self.value(types.spell(id, self.life)),
        }
    }

    fn value(&self, ty: String) -> Output {
        output(ty.clone(), Storage::Value(ty), "__result")
    }

    fn raw(&self) -> Output {
        self.value(self.types.spell(self.function.result.ty, "'static"))
    }

    fn address(&self, id: TypeId) -> Storage {
        Storage::Value(format!("*mut {}", self.types.spell(id, self.life)))
    }

    /// A `String`, or in its twin the bytes. `bytes` is an expression for a `Vec<u8>`.
    fn text(&self, storage: Storage, bytes: &str) -> Output {
        match self.twin {
            Some(Twin::Bytes) => output("rt::Vec<u8>".to_owned(), storage, bytes),
            _ => Output {
                may_fail: true,
                twin: Some(Twin::Bytes),
                ..output("rt::String".to_owned(), storage, format!("rt::utf8({bytes}){TRY}"))
            },
        }
    }

    /// A Rust reference, which is made by `shared` or by `exclusive`.
    fn borrowed(&self, to: Qualified, shared: &str, exclusive: &str) -> Output {
        let (function, is_mutable) = (self.function, !to.is_const && self.may_write);
        // Through a `&mut` to a struct with a shorter lifetime, its pointers could be made to dangle.
        let holds_pointers = is_mutable && self.types.has_lifetime(to.ty);
        let is_self = holds_pointers && function.needs_object() && self.class == Some(to.ty);
        let target = if is_self { "Self".to_owned() } else { self.types.spell(to.ty, self.life) };
        let (ty, storage) =
            (reference(&target, is_mutable, self.life), Storage::Value(format!("*mut {target}")));
        let condition = match is_mutable && self.life == "'static" {
            true => Some("Nothing else uses the result while it is borrowed."),
            false => (holds_pointers && !is_self).then_some(
                "What the result is made to point to is valid for as long as the library uses it.",
            ),
        };
        let is_withheld =
            !to.is_const && !is_mutable && function.needs_object() && function.is_const;
        Output {
            referent: Some(to.ty),
            twin: is_withheld.then_some(Twin::Mut),
            condition: condition.map(str::to_owned),
            ..output(ty, storage, if is_mutable { exclusive } else { shared })
        }
    }

    fn pointer(&self, to: Qualified) -> Output {
        let (types, life) = (self.types, self.life);
        let optional =
            |it: Output| Output { ty: format!("rt::Option<{}>", it.ty), referent: None, ..it };
        let is_text = to.is_const && types.is_char(to.ty);
        if self.function.returns_owned && types.kind(to.ty).is_class() {
            let expression = "rt::Borrowing::from_raw(__result)";
            return optional(output(types.owner(to.ty, life), self.address(to.ty), expression));
        }
        let is_run = gives_run(self.function) || (is_text && may_be_measured(types, self.function));
        if self.function.returns_owned || is_run || self.twin == Some(Twin::Pointer) {
            return self.raw();
        }
        if is_text && self.is_copied {
            let text = self.text(self.address(to.ty), "__text.to_bytes().to_vec()");
            let expression = format!(
                "match rt::c_str(__result.cast()) {{ rt::Some(__text) => rt::Some({}), rt::None => rt::None }}",
                text.expression
            );
            return optional(Output { expression, ..text });
        }
        if is_text {
            let ty = reference("rt::CStr", false, life);
            let text = output(ty, self.address(to.ty), "rt::c_str(__result.cast())");
            return optional(Output { twin: Some(Twin::Pointer), ..text });
        }
        // With nothing to borrow from, nothing says how long the object lives.
        match types.kind(to.ty).is_class() && life != "'static" {
            true => optional(self.borrowed(to, "__result.as_ref()", "__result.as_mut()")),
            false => self.raw(),
        }
    }

    fn reference(&self, to: Qualified) -> Output {
        let (types, kind) = (self.types, self.types.kind(to.ty));
        let is_indexed = self.function.name == "operator[]" && !self.is_copied;
        let is_read = kind.is_number() && !is_indexed || matches!(kind, Kind::Pointer(_));
        if to.is_const && is_read {
            return output(types.spell(to.ty, self.life), self.address(to.ty), "__result.read()");
        }
        if types.is_raw(to.ty) || matches!(kind, Kind::Function | Kind::Elements(..)) {
            return self.raw();
        }
        match self.is_copied.then(|| self.copy(to.ty, self.address(to.ty), "&*__result")) {
            Some(Some(copy)) => copy,
            _ => self.borrowed(to, "&*__result", "&mut *__result"),
        }
    }

    /// The Rust value that stands for the standard class at `object`.
    fn copy(&self, id: TypeId, storage: Storage, object: &str) -> Option<Output> {
        if self.types.is_string(id) {
            return Some(self.text(storage, &format!("rt::string_bytes({object}).to_vec()")));
        }
        let life = if self.is_copied { "'static" } else { self.life };
        let ty = self.types.shape(id).and(self.types.borrowing_output(id, life))?;
        let may_fail = ty.contains("rt::String");
        Some(Output { may_fail, ..output(ty, storage, format!("rt::read({object}){TRY}")) })
    }

    fn owner(&self, id: TypeId) -> Output {
        output(self.types.owner(id, self.life), Storage::Heap(self.types.path(id)), "__result")
    }

    fn object(&self, id: TypeId) -> Output {
        let (types, heap) = (self.types, || Storage::Heap(self.types.path(id)));
        if types.is_string(id) {
            return self.text(Storage::String(types.path(id)), "__result");
        }
        if let Some(ty) = types.plain_vector(id).and(types.output(id)) {
            return output(ty, Storage::Vector(types.path(id)), "__result");
        }
        if let Some(class) = types.owned_class(id) {
            let ty = format!("rt::Option<{}>", types.owner(class, self.life));
            return output(ty, heap(), "rt::Borrowing::from_raw(rt::release(&mut *{ __result }))");
        }
        self.view(id)
            .or_else(|| self.copy(id, heap(), "&*__result"))
            .unwrap_or_else(|| self.owner(id))
    }

    fn view(&self, id: TypeId) -> Option<Output> {
        let types = self.types;
        let &StandardKind::View { family, element, .. } = types.standard(id)? else { return None };
        let storage = Storage::Value("rt::ViewStorage".to_owned());
        let items = format!("*rt::viewed(&__result, {})", types.view_layout(id)?);
        let is_text = family == ViewFamily::StringView && types.is_char(element.ty);
        if is_text && self.twin.is_none() {
            let text = output(
                reference("str", false, self.life),
                storage,
                format!("rt::utf8_view(&{items}){TRY}"),
            );
            return Some(Output { may_fail: true, twin: Some(Twin::Bytes), ..text });
        }
        let is_mutable = family == ViewFamily::Span
            && !element.is_const
            && self.may_write
            && !types.has_lifetime(element.ty)
            && self.life != "'static";
        let item = if is_text { "u8".to_owned() } else { types.spell(element.ty, self.life) };
        let ty = reference(&format!("[{item}]"), is_mutable, self.life);
        Some(output(ty, storage, reference(&items, is_mutable, "'_")))
    }
}
