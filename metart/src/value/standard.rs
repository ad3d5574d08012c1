//! What lies in an array, or in a standard class that is read without a walk.

use super::{Arg, Form, Permit};
use crate::error::error;
use crate::model::{CompositeFamily, Part, Qualified, StandardKind, TypeKind, Walks};
use crate::standard::Adapter;
use crate::{Live, Result, Type};
use std::marker::PhantomData;

/// Elements that lie side by side.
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
pub(crate) struct Span<'a>(RawSlice, PhantomData<Arg<'a>>);

impl<'a> Span<'a> {
    #[inline]
    pub fn run(self) -> RawSlice {
        self.0
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<Arg<'a>> {
        self.elements_from(index).next()
    }

    pub fn elements(self) -> impl ExactSizeIterator<Item = Arg<'a>> {
        self.elements_from(0)
    }

    #[inline(always)]
    fn elements_from(self, start: usize) -> impl ExactSizeIterator<Item = Arg<'a>> {
        let (RawSlice { element, first, len }, stride) = (self.0, self.0.element.ty.size());
        // SAFETY: each element is one of the run's.
        (start..len).map(move |at| unsafe {
            Arg::place(element.ty, first.add(at * stride), element.is_const)
        })
    }

    /// The bytes of its elements, if those are numbers. Otherwise none.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self.0.len * self.0.element.ty.scalar().map_or(0, |it| it.size()) {
            0 => &[],
            // SAFETY: that many bytes lie there, with no padding among them.
            len => unsafe { std::slice::from_raw_parts(self.0.first, len) },
        }
    }

    /// The characters before the first zero. Those after it need not be set.
    pub fn up_to_nul(self) -> Span<'a> {
        let RawSlice { element, first, len } = self.0;
        let len = match element.ty.size() {
            _ if len == 0 => 0,
            // SAFETY: it reads no further than the run, or than its first zero.
            1 => unsafe { libc::strnlen(first.cast(), len) },
            _ => (0..len)
                .take_while(|&at| self.get(at).is_some_and(|it| it.loaded().bits() != 0))
                .count(),
        };
        Span(RawSlice { len, ..self.0 }, PhantomData)
    }
}

pub(crate) fn is_path(ty: Type) -> bool {
    ty.standard().is_some_and(|it| matches!(it.kind, StandardKind::String { is_path: true, .. }))
}

/// The element of a type whose elements lie side by side, const if they are never written.
#[inline(always)]
pub(crate) fn contiguous_element(ty: Type) -> Option<Qualified<Live>> {
    if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
        return Some(Qualified::plain(*element));
    }
    match ty.kept_adapter()? {
        Adapter::Text(text) => Some(Qualified {
            is_const: text.may_share() || is_path(ty),
            ..Qualified::plain(text.character())
        }),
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
    /// The adapter of an object in memory.
    #[inline]
    pub(crate) fn adapter(&self) -> Option<&'static Adapter> {
        self.ty().kept_adapter().filter(|_| self.shape.is_place())
    }

    /// The elements of this very array, string, vector or span.
    #[inline(always)]
    pub(crate) fn span(&self) -> Option<Span<'a>> {
        let mut element = contiguous_element(self.ty()).filter(|_| self.shape.is_place())?;
        let (object, adapter) = (self.address(), self.adapter());
        element.is_const |= self.is_const() && !matches!(adapter, Some(Adapter::View(_)));
        // SAFETY: a place is a live object of its type.
        let (first, len) = unsafe {
            match (adapter, self.ty().kind()) {
                (Some(Adapter::Container(container)), _) => container.contiguous(object)?,
                (Some(Adapter::View(view)), _) => view.read(object),
                (Some(Adapter::Text(text)), _) => {
                    let (first, bytes) = text.extent(object);
                    (first.cast_mut(), bytes / text.width())
                }
                (_, TypeKind::Array { len, .. }) => (object, (*len)?),
                _ => return None,
            }
        };
        Some(Span(RawSlice { element, first, len }, PhantomData))
    }

    /// The C string that this pointer leads to.
    pub(crate) fn c_string(self, _: Permit) -> Result<Span<'a>> {
        let pointer = self.loaded();
        if pointer.form() != Form::Pointer || pointer.address().is_null() {
            return Err(error!(Null, "the `{}` is null", self.shape));
        }
        let element = Qualified { is_const: pointer.is_const(), ..Qualified::plain(pointer.ty()) };
        // The permit vouches that a zero comes before this length.
        let endless = RawSlice { element, first: pointer.address(), len: isize::MAX as usize };
        Ok(Span(endless, PhantomData).up_to_nul())
    }

    /// Whether it is a `function`, an `any` or the like that holds nothing.
    pub(crate) fn is_empty_erased(&self) -> bool {
        // SAFETY: a place is a live object of its type.
        matches!(self.adapter(), Some(Adapter::Erased(it)) if unsafe { it.is_empty(self.address()) })
    }

    /// How many `shared_ptr`s own what this smart pointer leads to.
    pub(crate) fn use_count(&self) -> usize {
        let Some(Adapter::Shared(shared)) = self.adapter() else { return 0 };
        // SAFETY: a live pointer keeps its block alive.
        unsafe { shared.block(self.address()).map_or(0, |block| block.use_count()) }
    }

    /// Which alternative an `optional` or a `variant` holds.
    pub(crate) fn alternative(&self) -> Option<usize> {
        let Adapter::Choice(choice) = self.adapter()? else { return None };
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

/// # Safety
/// `part` is a live member of `owner`.
unsafe fn member<'a>(owner: &Arg<'a>, part: &Part<Live>) -> Arg<'a> {
    // SAFETY: passed on from the caller.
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
    let Adapter::Choice(choice) = value.adapter()? else { return None };
    let part = |index| Part { ty: choice.alternatives()[index], offset: choice.value_offset() };
    // SAFETY: that alternative is the live one.
    Some(value.alternative().map(|index: usize| unsafe { member(&value, &part(index)) }))
}

/// What a smart pointer of this type points to.
#[inline]
pub fn smart_target(ty: Type) -> Option<Qualified<Live>> {
    match ty.kept_adapter()? {
        Adapter::Unique(pointer) => Some(pointer.target()),
        Adapter::Shared(pointer) => Some(pointer.target()),
        _ => None,
    }
}

/// The raw pointer in a smart one. That of an expired `weak_ptr` is null.
#[inline]
pub fn smart_pointer(value: Arg) -> Option<Arg> {
    // SAFETY: a place is a live object of its type.
    let (target, address) = unsafe {
        match value.adapter()? {
            Adapter::Unique(pointer) => (pointer.target(), pointer.get(value.address())),
            Adapter::Shared(pointer) => (pointer.target(), pointer.get(value.address())),
            _ => return None,
        }
    };
    Some(Arg::pointer(target.ty, address, target.is_const))
}
