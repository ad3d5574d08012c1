//! Reads arrays, views, tuples and optionals.

use super::{Arg, Form, Permit};
use crate::error::error;
use crate::model::{CompositeFamily, Part, Qualified, Scalar, StandardKind, TypeKind, Walks};
use crate::standard::Adapter;
use crate::{Live, Result, Type};
use std::marker::PhantomData;

/// Elements that are contiguous in memory.
#[derive(Clone, Copy)]
pub struct RawSlice {
    pub element: Qualified<Live>,
    /// It may be null if there are none.
    pub first: *mut u8,
    pub len: usize,
}

impl RawSlice {
    /// A pointer to the first.
    pub(crate) fn data(self) -> Arg<'static> {
        Arg::pointer(self.element.ty, self.first, self.element.is_const)
    }
}

/// A [`RawSlice`] whose elements live for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    raw: RawSlice,
    stride: usize,
    life: PhantomData<Arg<'a>>,
}

impl<'a> Span<'a> {
    /// # Safety
    /// `len` values of `ty`, whose size is `stride`, lie at `first` for `'a`.
    #[inline(always)]
    pub(super) unsafe fn new(
        ty: Type,
        is_const: bool,
        first: *mut u8,
        len: usize,
        stride: usize,
    ) -> Self {
        let element = ty.const_if(is_const);
        Span { raw: RawSlice { element, first, len }, stride, life: PhantomData }
    }

    #[inline]
    pub fn raw(&self) -> RawSlice {
        self.raw
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Arg<'a>> {
        self.elements_from(index).next()
    }

    #[inline(always)]
    pub fn elements(self) -> impl ExactSizeIterator<Item = Arg<'a>> {
        self.elements_from(0)
    }

    #[inline(always)]
    fn elements_from(self, start: usize) -> impl ExactSizeIterator<Item = Arg<'a>> {
        let RawSlice { element, first, len } = self.raw;
        // SAFETY: each index is below the length.
        (start..len).map(move |at| unsafe {
            Arg::place(element.ty, first.add(at * self.stride), element.is_const)
        })
    }

    /// The bytes of its elements, if those are numbers. Otherwise none.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        match self.raw.len * self.raw.element.ty.scalar().map_or(0, |it| it.size()) {
            0 => &[],
            // SAFETY: that many bytes lie there, with no padding among them.
            len => unsafe { std::slice::from_raw_parts(self.raw.first, len) },
        }
    }

    /// The characters before the first zero. Those after it need not be set.
    pub fn up_to_nul(self) -> Span<'a> {
        let RawSlice { element, first, len } = self.raw;
        let len = match element.ty.size() {
            _ if len == 0 => 0,
            // SAFETY: it reads no further than the slice, or than its first zero.
            1 => unsafe { libc::strnlen(first.cast(), len) },
            _ => self.elements().take_while(|it| it.loaded().bits() != 0).count(),
        };
        Span { raw: RawSlice { len, ..self.raw }, ..self }
    }
}

pub(crate) fn is_path(ty: Type) -> bool {
    ty.standard().is_some_and(|it| matches!(it.kind, StandardKind::String { is_path: true, .. }))
}

/// The element of a type whose elements are contiguous, const if they are never written.
#[inline(always)]
pub(crate) fn contiguous_element(ty: Type) -> Option<Qualified<Live>> {
    if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
        return Some(Qualified::plain(*element));
    }
    if let Some(character) = ty.adapted_character() {
        return Some(Qualified { is_const: true, ..Qualified::plain(character) });
    }
    match ty.kept_adapter()? {
        Adapter::Text(text) => Some(text.character().const_if(text.may_share() || is_path(ty))),
        Adapter::View(view) => Some(view.element()),
        Adapter::Container(it) if it.walks() == Walks::Array => {
            Some(Qualified::plain(it.element()))
        }
        Adapter::Composite(CompositeFamily::Array, [array]) => match array.ty.ty.kind() {
            TypeKind::Array { element, .. } => Some(Qualified::plain(*element)),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Arg<'a> {
    /// The value of an `int` or a `size_t` that is held by value. A negative one is past any length.
    #[inline(always)]
    pub(crate) fn small_index(&self) -> Option<usize> {
        match self.ty().scalar().filter(|_| self.form() == Form::Immediate)? {
            Scalar::Int => Some(self.payload[0] as i32 as usize),
            Scalar::Long | Scalar::UnsignedLong => Some(self.payload[0]),
            _ => None,
        }
    }

    /// The adapter of an object in memory.
    #[inline(always)]
    pub(crate) fn adapter(&self) -> Option<&'static Adapter> {
        self.ty().kept_adapter().filter(|_| self.shape.is_place())
    }

    /// The value that holds its elements: a standard base, an `array`'s array, an adaptor's
    /// container, or else itself.
    pub(crate) fn collection(self) -> Arg<'a> {
        use Adapter::{Bits, Composite, Container, Text, View};
        use CompositeFamily::{Adaptor, Array};
        let has_elements = |ty: Type| {
            ty.adapted_container().is_some()
                || matches!(
                    ty.kept_adapter(),
                    Some(
                        Text(_) | View(_) | Container(_) | Bits(_) | Composite(Array | Adaptor, _)
                    )
                )
        };
        let inner = match self.adapter() {
            Some(Composite(Array | Adaptor, _)) => parts(self).and_then(|mut parts| parts.next()),
            None if self.shape.is_place() && !has_elements(self.ty()) => {
                let mut bases = self.ty().subobjects()[1..].iter();
                let base = bases.find(|it| it.is_public && has_elements(it.ty));
                base.and_then(|base| self.cast(base.ty).ok())
            }
            _ => None,
        };
        inner.map_or(self, Arg::collection)
    }

    /// The elements of this very array, string, vector or span.
    #[inline]
    pub(crate) fn span(&self) -> Option<Span<'a>> {
        let (object, mut is_const) = (self.address(), self.is_const());
        // SAFETY: a place is a live object of its type, and so are the elements that it leads to.
        unsafe {
            let (first, len) = match (self.adapter(), self.ty().kind()) {
                (Some(Adapter::Container(_)), _) => return self.as_container()?.span(),
                (Some(Adapter::View(view)), _) => {
                    is_const = false;
                    view.read(object)
                }
                (Some(Adapter::Text(text)), _) => {
                    let (first, bytes) = text.extent(object);
                    (first.cast_mut(), bytes / text.width())
                }
                (_, TypeKind::Class(_)) => return self.as_adapted()?.span(),
                (_, TypeKind::Array { len, .. }) if self.shape.is_place() => (object, (*len)?),
                _ => return None,
            };
            let element = contiguous_element(self.ty())?;
            Some(Span::new(element.ty, is_const || element.is_const, first, len, element.ty.size()))
        }
    }

    /// The C string that this pointer leads to.
    pub(crate) fn c_string(self, _: Permit) -> Result<Span<'a>> {
        let pointer = self.loaded();
        if pointer.form() != Form::Pointer || pointer.address().is_null() {
            return Err(error!(Null, "the `{}` is null", self.shape));
        }
        let (ty, first, endless) = (pointer.ty(), pointer.address(), isize::MAX as usize);
        // SAFETY: under the permit the pointer leads to a C string, and only that much is kept.
        Ok(unsafe { Span::new(ty, pointer.is_const(), first, endless, ty.size()) }.up_to_nul())
    }

    /// Whether it is a `function`, an `any` or the like that holds nothing.
    pub(crate) fn is_empty_erased(&self) -> bool {
        let Some(&Adapter::Erased(offset)) = self.adapter() else { return false };
        // SAFETY: the live object has a word at that offset.
        unsafe { self.address().add(offset).cast::<usize>().read() == 0 }
    }

    /// Which alternative an `optional` or a `variant` holds.
    pub(crate) fn alternative(&self) -> Option<usize> {
        let Some(Adapter::Choice(choice)) = self.adapter() else {
            return Some(self.adapted_alternative()??.0);
        };
        // SAFETY: a place is a live object of its type.
        unsafe { choice.index(self.address()) }
    }

    /// Empties an `optional`.
    pub(crate) fn reset_optional(&self, _: Permit) -> Option<Result<()>> {
        let Adapter::Choice(choice) = self.adapter()? else { return None };
        // SAFETY: it is a live optional that may be written.
        let reset = |()| unsafe { choice.reset(self.address()) };
        choice.is_optional().then(|| self.check_writable().and_then(reset))
    }
}

/// The elements of an array, a string, a vector or a span.
pub fn contiguous(value: Arg) -> Option<RawSlice> {
    value.collection().span().map(|it| it.raw())
}

/// # Safety
/// `part` is a live member of `owner`.
unsafe fn member<'a>(owner: &Arg<'a>, part: &Part<Live>) -> Arg<'a> {
    // SAFETY: a live member lies at its offset, and lives as long as its owner.
    unsafe { owner.part(part.ty.ty, owner.address().add(part.offset), part.ty.is_const) }.referred()
}

/// The parts of a pair, a tuple, a complex number, a duration or the like.
pub fn parts(value: Arg) -> Option<impl ExactSizeIterator<Item = Arg>> {
    let Adapter::Composite(_, parts) = value.adapter()? else { return None };
    // SAFETY: these are the parts of its own type.
    Some(parts.iter().map(move |it| unsafe { member(&value, it) }))
}

/// What an `optional` or a `variant` holds, if anything. `None` for any other value.
pub fn optional(value: Arg) -> Option<Option<Arg>> {
    let Some(Adapter::Choice(choice)) = value.adapter() else {
        return Some(value.adapted_alternative()?.map(|held| held.1));
    };
    let part = |index| Part { ty: choice.alternatives()[index], offset: choice.value_offset() };
    // SAFETY: that alternative is the live one.
    Some(value.alternative().map(|index: usize| unsafe { member(&value, &part(index)) }))
}
