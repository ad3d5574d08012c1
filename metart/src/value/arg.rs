//! [`Arg`]: what an expression is to C++, a type and a value category with a value.

use crate::error::error;
use crate::itanium::dynamic_type;
use crate::model::{Qualified, Repr, Scalar, TypeKind};
use crate::number::{Number, read_bits};
use crate::{Live, Result, Type};
use std::fmt;
use std::marker::PhantomData;

/// How an [`Arg`] holds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    /// No value: the result of a `void` function.
    Void,
    /// A scalar or an enum, held by value.
    Immediate,
    /// A pointer to the type, held by value. It may be null.
    Pointer,
    /// `nullptr`.
    Null,
    /// An object that has an address.
    Lvalue,
    /// An object that may be moved from.
    Rvalue,
    /// Bytes that stand for a string literal.
    Text,
    /// The same, with a NUL after them, so that a `const char*` needs no copy.
    TerminatedText,
    /// A braced list of further arguments.
    List,
}

/// All of an [`Arg`] that takes part in the choice of an overload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Shape {
    pub ty: Type,
    pub form: Form,
    /// Of the object, or of what the pointer points to.
    pub is_const: bool,
    /// It comes from a language with one kind of integer, one kind of real, and no `std::move`.
    pub is_literal: bool,
    /// A handle will delete the object, so no callee may.
    pub is_owned: bool,
}

impl Shape {
    #[inline]
    pub const fn new(ty: Type, form: Form, is_const: bool) -> Shape {
        Shape { ty, form, is_const, is_literal: false, is_owned: false }
    }

    /// Equality, in two comparisons.
    #[inline(always)]
    pub(crate) fn same(&self, other: &Shape) -> bool {
        let flags = |it: &Shape| {
            u32::from_ne_bytes([
                it.form as u8,
                it.is_const.into(),
                it.is_literal.into(),
                it.is_owned.into(),
            ])
        };
        (self.ty == other.ty) & (flags(self) == flags(other))
    }

    /// Whether the value is an object in memory.
    #[inline]
    pub fn is_place(&self) -> bool {
        matches!(self.form, Form::Lvalue | Form::Rvalue)
    }

    /// Whether it is an object, a number or an enum, rather than a pointer, a text or a list.
    #[inline]
    pub fn is_value(&self) -> bool {
        self.is_place() || self.form == Form::Immediate
    }

    /// See [`crate::Value::offered`].
    pub fn is_offered(&self) -> bool {
        self.is_literal && self.form == Form::Lvalue
    }

    /// What it leads to, if it is a pointer, raw or smart.
    pub fn pointed(&self) -> Option<Qualified<Live>> {
        match self.form {
            Form::Pointer => {
                Some(Qualified { is_const: self.is_const, ..Qualified::plain(self.ty) })
            }
            Form::Lvalue | Form::Rvalue => {
                self.ty.pointee().or_else(|| crate::container::smart_target(self.ty))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Text | Form::TerminatedText)
    }
}

/// The type as an error message gives it.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let constness = if self.is_const { "const " } else { "" };
        match self.form {
            Form::Void => f.write_str("void"),
            Form::Null => f.write_str("nullptr"),
            Form::Text | Form::TerminatedText => f.write_str("const char*"),
            Form::List => f.write_str("{...}"),
            Form::Pointer => write!(f, "{constness}{}*", self.ty),
            Form::Immediate | Form::Lvalue | Form::Rvalue => write!(f, "{constness}{}", self.ty),
        }
    }
}

/// An argument, a receiver or any other value that is borrowed for `'a`.
///
/// Numbers, strings, views and objects convert to it with `into()`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Arg<'a> {
    /// The value's bits, or an address and a length.
    pub(crate) payload: [usize; 2],
    pub(crate) shape: Shape,
    life: PhantomData<(&'a (), *mut u8)>,
}

impl<'a> Arg<'a> {
    /// What to give as the receiver of a static or free function.
    pub const VOID: Arg<'static> = Arg::new(Shape::new(Type::VOID, Form::Void, false), [0; 2]);
    pub const NULL: Arg<'static> = Arg::new(Shape::new(Type::VOID, Form::Null, false), [0; 2]);

    #[inline]
    pub(crate) const fn new(shape: Shape, payload: [usize; 2]) -> Arg<'a> {
        Arg { payload, shape, life: PhantomData }
    }

    /// See [`crate::Value::unpacked`].
    #[inline(always)]
    pub(crate) fn unpacked(&self) -> Arg<'a> {
        let Shape { ty, form, is_const, is_literal, is_owned } = self.shape;
        Arg::new(
            Shape { ty, form, is_const, is_literal, is_owned },
            [self.payload[0], self.payload[1]],
        )
    }

    /// A value that is yet to be written, or of which only the shape matters.
    #[inline(always)]
    pub(crate) const fn unknown(shape: Shape) -> Arg<'a> {
        Arg::new(shape, [0; 2])
    }

    /// # Safety
    /// They are not used after `'a`.
    pub(crate) unsafe fn detach_all<'list>(args: &'list [Arg<'a>]) -> &'list [Arg<'static>] {
        // SAFETY: only the lifetime changes.
        unsafe { std::mem::transmute(args) }
    }

    /// The constant `ty` with this value, which need not be one of an enum's enumerators.
    pub(crate) fn immediate_from(ty: Type, number: Number) -> Result<Arg<'a>> {
        let storage = ty.storage_scalar().map_or(ty, Type::of_scalar);
        Ok(Arg::immediate(ty, crate::call::bits_for(storage, number, true)?))
    }

    /// A scalar or an enum with these bits.
    #[inline]
    pub(crate) fn immediate(ty: Type, bits: u128) -> Arg<'a> {
        Arg::new(Shape::new(ty, Form::Immediate, false), [bits as usize, (bits >> 64) as usize])
    }

    /// The scalar or enum `ty` with this value, if it holds it.
    pub fn number_as(ty: Type, number: Number) -> Result<Arg<'a>> {
        Ok(Arg::immediate(ty, crate::call::bits_for(ty, number, false)?))
    }

    /// An integer that has no C++ type of its own. It takes that of a C++ literal, and where that
    /// leaves a call ambiguous, the integer type that holds it.
    #[inline]
    pub fn integer(value: i128) -> Arg<'a> {
        let scalar = if i32::try_from(value).is_ok() {
            Scalar::Int
        } else if i64::try_from(value).is_ok() {
            Scalar::Long
        } else if u64::try_from(value).is_ok() {
            Scalar::UnsignedLong
        } else {
            Scalar::Int128
        };
        Arg::immediate(Type::of_scalar(scalar), value as u128).literal()
    }

    /// A real number that has no C++ type of its own: a `double` that may round to a `float`.
    #[inline]
    pub fn real(value: f64) -> Arg<'a> {
        Arg::from(value).literal()
    }

    #[inline]
    fn literal(mut self) -> Arg<'a> {
        self.shape.is_literal = true;
        self
    }

    /// Bytes that act as a string literal, and may hold NULs.
    #[inline]
    pub fn text(bytes: &'a [u8]) -> Arg<'a> {
        let shape = Shape::new(Type::of_scalar(Scalar::Char), Form::Text, true);
        Arg::new(shape, [bytes.as_ptr().expose_provenance(), bytes.len()])
    }

    /// Like [`Arg::text`] on all but the last byte. If that is a NUL, a `const char*` parameter gets
    /// this very buffer.
    #[inline]
    pub fn terminated_text(bytes: &'a [u8]) -> Arg<'a> {
        let Some((0, text)) = bytes.split_last() else { return Arg::text(bytes) };
        let mut arg = Arg::text(text);
        arg.payload[0] = bytes.as_ptr().expose_provenance();
        arg.shape.form = Form::TerminatedText;
        arg
    }

    /// A braced list: the elements of a container, the pairs of a map, or a constructor's arguments.
    pub fn list(items: &'a [Arg<'a>]) -> Arg<'a> {
        let payload = [items.as_ptr().expose_provenance(), items.len()];
        Arg::new(Shape::new(Type::VOID, Form::List, false), payload)
    }

    /// The object at `address`.
    ///
    /// # Safety
    /// It is a live `ty` for `'a`, and may be written unless `is_const`.
    #[inline]
    pub unsafe fn place(ty: Type, address: *mut u8, is_const: bool) -> Arg<'a> {
        Arg::new(Shape::new(ty, Form::Lvalue, is_const), [address.expose_provenance(), 0])
    }

    /// A pointer to a `ty`. Nothing safe follows it.
    #[inline]
    pub fn pointer(ty: Type, address: *mut u8, is_const: bool) -> Arg<'a> {
        Arg::new(Shape::new(ty, Form::Pointer, is_const), [address.expose_provenance(), 0])
    }

    /// `std::move` of it.
    pub fn moved(mut self) -> Arg<'a> {
        if self.shape.form == Form::Lvalue {
            self.shape.form = Form::Rvalue;
        }
        self
    }

    /// `std::as_const` of it.
    pub fn to_const(mut self) -> Arg<'a> {
        self.shape.is_const |= self.shape.is_place() || self.shape.form == Form::Pointer;
        self
    }

    /// `&` of an object.
    pub fn address_of(self) -> Result<Arg<'a>> {
        match self.shape.is_place() {
            true => {
                let shape = Shape { form: Form::Pointer, is_literal: false, ..self.shape };
                Ok(Arg::new(shape, self.payload))
            }
            false => Err(error!(Mismatch, "a temporary `{}` has no address", self.shape)),
        }
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Its type or, for a pointer, the type that it points to.
    #[inline]
    pub fn ty(&self) -> Type {
        self.shape.ty
    }

    #[inline]
    pub fn form(&self) -> Form {
        self.shape.form
    }

    #[inline]
    pub fn is_const(&self) -> bool {
        self.shape.is_const
    }

    /// The address of an object or a text, or the value of a pointer.
    #[inline]
    pub fn address(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.payload[0])
    }

    /// Where the bytes of the value lie: in the object, or in this very `Arg`.
    #[inline]
    pub(crate) fn storage(&self) -> *mut u8 {
        match self.shape.is_place() {
            true => self.address(),
            false => self.payload.as_ptr().cast_mut().cast(),
        }
    }

    #[inline]
    pub(crate) fn bits(&self) -> u128 {
        self.payload[0] as u128 | (self.payload[1] as u128) << 64
    }

    /// The value of a scalar, an enum or a pointer that lies in memory. Anything else is unchanged.
    #[inline]
    pub fn loaded(self) -> Arg<'a> {
        if !self.shape.is_place() {
            return self;
        }
        let ty = self.ty();
        // SAFETY: a place is a live object of its type.
        let read = |len| unsafe { read_bits(self.address(), len) };
        if let Some(scalar) = ty.storage_scalar() {
            return match scalar.repr() {
                Repr::Null => Arg::NULL,
                _ => Arg::immediate(ty, read(scalar.size())),
            };
        }
        ty.pointee().map_or(self, |target| {
            let shape = Shape::new(target.ty, Form::Pointer, target.is_const);
            Arg::new(shape, [read(size_of::<usize>()) as usize, 0])
        })
    }

    /// The value of a scalar or an enum.
    #[inline]
    pub fn number(&self) -> Option<Number> {
        let scalar = self.shape.is_value().then(|| self.ty().storage_scalar())??;
        // SAFETY: the storage holds a value of the type.
        Some(unsafe { Number::read(scalar, self.storage()) })
    }

    /// Whether it is `nullptr` or a null pointer.
    pub fn is_null(&self) -> bool {
        let value = self.loaded();
        matches!(value.form(), Form::Null | Form::Pointer) && value.address().is_null()
    }

    /// The bytes of an [`Arg::text`].
    pub(crate) fn literal_text(&self) -> Option<&'a [u8]> {
        // SAFETY: the payload of a text comes from a slice that lives for `'a`.
        self.shape.is_text().then(|| unsafe { slice(self.address(), self.payload[1]) })
    }

    /// The items of an [`Arg::list`].
    pub fn items(&self) -> Option<&'a [Arg<'a>]> {
        // SAFETY: the payload of a list comes from a slice that lives for `'a`.
        (self.form() == Form::List)
            .then(|| unsafe { slice(self.address().cast(), self.payload[1]) })
    }

    /// The object that this is or points to, through a smart pointer too, with its static type.
    ///
    /// # Safety
    /// A pointer is null or leads to an object that lives for `'a`.
    pub unsafe fn object(self) -> Result<Arg<'a>> {
        let value = if self.ty().pointee().is_some() { self.loaded() } else { self };
        let value = crate::container::smart_pointer(value).unwrap_or(value);
        match value.form() {
            Form::Lvalue | Form::Rvalue => Ok(value),
            Form::Pointer | Form::Null if value.address().is_null() => {
                Err(error!(Null, "the `{}` is null", self.shape))
            }
            Form::Pointer if !matches!(value.ty().kind(), TypeKind::Void | TypeKind::Function) => {
                // SAFETY: the caller vouches for the pointer.
                Ok(unsafe { Arg::place(value.ty(), value.address(), value.is_const()) })
            }
            _ => Err(error!(Mismatch, "a `{}` is no object, and points to none", self.shape)),
        }
    }

    /// The same object as its dynamic class or, if no module describes that, as the nearest base
    /// that one does. Anything but an object is unchanged.
    #[inline]
    pub fn most_derived(mut self) -> Arg<'a> {
        if self.shape.is_place() {
            // SAFETY: a place is a live object of its type.
            let dynamic = unsafe { dynamic_type(self.ty(), self.address()) };
            self.shape.ty = dynamic.ty;
            self.payload[0] = dynamic.address.expose_provenance();
        }
        self
    }

    /// Another object that lives as long as this one, such as a field or an element.
    ///
    /// # Safety
    /// As for [`Arg::place`].
    #[inline]
    pub(crate) unsafe fn part(&self, ty: Type, address: *mut u8, is_const: bool) -> Arg<'a> {
        // SAFETY: passed on from the caller.
        unsafe { Arg::place(ty, address, self.is_const() || is_const) }
    }

    /// What a reference in memory refers to. Anything else is unchanged.
    ///
    /// # Safety
    /// The reference is bound to an object that lives for `'a`.
    pub(crate) unsafe fn referred(self) -> Arg<'a> {
        // SAFETY: a reference is kept as a pointer, and the caller vouches for it.
        self.ty().referent().map_or(self, |to| unsafe {
            Arg::place(to.ty, self.address().cast::<*mut u8>().read_unaligned(), to.is_const)
        })
    }

    /// The same object as a `target`: a base, or else whatever its dynamic class derives from.
    pub fn cast(self, target: Type) -> Result<Arg<'a>> {
        if !self.shape.is_place() {
            return Err(error!(Mismatch, "a `{}` is no object, so it cannot be cast", self.shape));
        }
        let from = if self.ty().is_a(target) { self } else { self.most_derived() };
        let mut parts = from.ty().subobjects().iter().filter(|part| part.ty == target);
        // SAFETY: `from` is a live object, and each part is one of its own.
        unsafe {
            // As `dynamic_cast` does, prefer the one that this object is a base of.
            let around = parts.find_map(|part| {
                let at = part.locate(from.address()).ok()?;
                (!self.ty().is_a(target) && target.holds(at, self.ty(), self.address()))
                    .then_some(at)
            });
            let at = around.map_or_else(|| from.ty().base(target)?.locate(from.address()), Ok)?;
            Ok(self.part(target, at, false))
        }
    }

    /// Whether the object's dynamic class is `class` or derives from it.
    pub fn is_a(self, class: Type) -> bool {
        self.most_derived().ty().is_a(class)
    }
}

/// C callers may give null for an empty slice.
unsafe fn slice<'a, T>(first: *const T, len: usize) -> &'a [T] {
    // SAFETY: passed on from the caller.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, len) } }
}
