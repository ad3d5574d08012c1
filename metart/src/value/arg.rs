//! [`Arg`]: what an expression is to C++, a type and a value category with a value.

use super::{Form, Shape};
use crate::bits::read_bits;
use crate::error::error;
use crate::model::{Repr, Scalar, TypeKind};
use crate::number::Number;
use crate::{Result, Type};
use std::marker::PhantomData;

/// An argument, a receiver or any other value that is borrowed for `'a`.
///
/// Numbers, strings, views and objects convert to it with `into()`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Arg<'a> {
    /// The value's bits, or an address and a length.
    pub(super) payload: [usize; 2],
    pub(super) shape: Shape,
    life: PhantomData<(&'a (), *mut u8)>,
}

impl<'a> Arg<'a> {
    /// What to give as the receiver of a static or free function.
    pub const VOID: Arg<'static> = Arg::new(Shape::new(Type::VOID, Form::Void, false), [0; 2]);
    pub const NULL: Arg<'static> = Arg::new(Shape::new(Type::VOID, Form::Null, false), [0; 2]);

    #[inline]
    pub(super) const fn new(shape: Shape, payload: [usize; 2]) -> Arg<'a> {
        Arg { payload, shape, life: PhantomData }
    }

    /// See [`crate::Value::copy_fields`].
    #[inline(always)]
    pub(crate) fn copy_fields(&self) -> Arg<'a> {
        let Shape { ty, form, is_const, is_literal, is_owned } = self.shape;
        Arg::new(
            Shape { ty, form, is_const, is_literal, is_owned },
            [self.payload[0], self.payload[1]],
        )
    }

    /// # Safety
    /// The payload is what [`Form`] says of such a shape, and stays so for `'a`.
    #[inline(always)]
    pub(crate) const unsafe fn from_parts(shape: Shape, payload: [usize; 2]) -> Arg<'a> {
        Arg::new(shape, payload)
    }

    #[inline(always)]
    pub(crate) fn payload(&self) -> [usize; 2] {
        self.payload
    }

    /// The scalar, enum or pointer `ty` with these bits.
    #[inline]
    pub(crate) fn of_bits(ty: Type, bits: u128) -> Arg<'a> {
        match ty.pointee() {
            Some(to) => Arg::new(Shape::new(to.ty, Form::Pointer, to.is_const), [bits as usize, 0]),
            None => Arg::immediate(ty, bits),
        }
    }

    /// The constant `ty` with this value, which need not be one of an enum's enumerators.
    pub(crate) fn immediate_from(ty: Type, number: Number) -> Result<Arg<'a>> {
        let storage = ty.storage_scalar().map_or(ty, Type::of_scalar);
        Ok(Arg::immediate(ty, super::bits_for(storage, number, true)?))
    }

    /// A scalar or an enum with these bits.
    #[inline]
    pub(crate) fn immediate(ty: Type, bits: u128) -> Arg<'a> {
        Arg::new(Shape::new(ty, Form::Immediate, false), [bits as usize, (bits >> 64) as usize])
    }

    /// The scalar or enum `ty` with this value, if it holds it.
    pub fn number_as(ty: Type, number: Number) -> Result<Arg<'a>> {
        let is_held =
            ty.enumeration().zip(number.to_integer()).is_some_and(|(def, it)| def.holds(it));
        match is_held {
            true => Arg::immediate_from(ty, number),
            false => Ok(Arg::immediate(ty, super::bits_for(ty, number, false)?)),
        }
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

    /// The same number, which may round or take another type where C++ finds a call ambiguous.
    #[inline]
    pub fn literal(mut self) -> Arg<'a> {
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
    /// the same buffer.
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

    /// The same list, as one that a script has written in this way.
    #[must_use]
    pub fn with_list_kind(mut self, kind: ListKind) -> Arg<'a> {
        if let Some(items) = self.items() {
            self.payload[1] = items.len() | (kind as usize) << LIST_KIND_SHIFT;
        }
        self
    }

    pub fn list_kind(&self) -> Option<ListKind> {
        use ListKind::*;
        let all = [Sequence, Tuple, Dictionary, Complex];
        (self.form() == Form::List).then(|| all[self.payload[1] >> LIST_KIND_SHIFT])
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

    /// A pointer to the first of so many bytes, against which a length is checked.
    pub fn buffer(ty: Type, address: *mut u8, bytes: usize, is_const: bool) -> Arg<'a> {
        let mut buffer = Arg::pointer(ty, address, is_const).literal();
        buffer.payload[1] = bytes;
        buffer
    }

    /// The elements of an [`Arg::buffer`]. Those of a `void*` are its bytes.
    pub(crate) fn buffer_run(&self) -> Option<super::RawSlice> {
        let ty =
            if self.ty() == Type::VOID { Type::of_scalar(Scalar::UnsignedChar) } else { self.ty() };
        self.shape.is_buffer().then(|| super::RawSlice {
            element: ty.const_if(self.is_const()),
            first: self.address(),
            len: self.payload[1] / ty.size().max(1),
        })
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
        if !self.shape.is_place() {
            return Err(error!(Mismatch, "a temporary `{}` has no address", self.shape));
        }
        Ok(Arg::new(Shape { form: Form::Pointer, is_literal: false, ..self.shape }, self.payload))
    }

    /// `&` of an object, or of an array's first element.
    pub(crate) fn decayed(self) -> Result<Arg<'a>> {
        let mut pointer = self.address_of()?;
        if let TypeKind::Array { element, .. } = self.ty().kind() {
            pointer.shape.ty = *element;
        }
        Ok(pointer)
    }

    #[inline(always)]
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

    /// Where the bytes of the value lie: in the object, or in this `Arg` itself.
    #[inline]
    pub fn storage(&self) -> *mut u8 {
        match self.shape.is_place() {
            true => self.address(),
            false => self.payload.as_ptr().cast_mut().cast(),
        }
    }

    /// Its [`storage`](Arg::storage), which has to hold a `ty`.
    #[inline]
    pub(crate) fn storage_of(&self, ty: Type) -> Result<*mut u8> {
        if self.shape.is_stored_as(ty) { Ok(self.storage()) } else { Err(self.shape.is_not(ty)) }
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
        ty.pointee().map_or(self, |_| Arg::of_bits(ty, read(size_of::<usize>())))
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
    #[inline]
    pub(crate) fn literal_text(&self) -> Option<&'a [u8]> {
        // SAFETY: the payload of a text comes from a slice that lives for `'a`.
        self.shape.is_text().then(|| unsafe { slice(self.address(), self.payload[1]) })
    }

    /// The items of an [`Arg::list`].
    pub fn items(&self) -> Option<&'a [Arg<'a>]> {
        let len = self.payload[1] & ((1 << LIST_KIND_SHIFT) - 1);
        // SAFETY: the payload of a list comes from a slice that lives for `'a`.
        (self.form() == Form::List).then(|| unsafe { slice(self.address().cast(), len) })
    }
}

/// What a list was in the script. That matters only to a template, which deduces a type from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Sequence,
    Tuple,
    /// Its items are pairs of a key and a value.
    Dictionary,
    /// Its items are a real and an imaginary part.
    Complex,
}

/// A list's kind lies in the top bits of its length.
const LIST_KIND_SHIFT: u32 = usize::BITS - 2;

/// C callers may give null for an empty slice.
unsafe fn slice<'a, T>(first: *const T, len: usize) -> &'a [T] {
    // SAFETY: a payload that is not empty has the address and the length of a live slice.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, len) } }
}
