//! Objects of array classes, such as matrices and images: where their elements lie, and new ones.
//!
//! Invariant: an object that an adapter has made is described again and compared with what was asked
//! for, so an adapter that cannot give a shape or a stride leads to a refusal.

use super::{Arg, Destination, Permit, Value};
use crate::error::error;
use crate::model::abi::{ArrayLayout, Extents, MAX_RANK};
use crate::model::{ArrayAdapter, Qualified};
use crate::{Live, Result, Type};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::ptr::null_mut;

/// A number for each dimension of an array.
pub type Dimensions = SmallVec<[isize; 4]>;

/// Elements that lie at a fixed distance from each other in each dimension.
#[derive(Clone)]
pub struct RawArray {
    pub element: Qualified<Live>,
    /// It may be null if there are none.
    pub first: *mut u8,
    pub shape: Dimensions,
    /// In bytes.
    pub strides: Dimensions,
}

/// A shape as NumPy writes it.
pub fn shape_text(shape: &[isize]) -> String {
    let extents: Vec<_> = shape.iter().map(isize::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}

fn is_same_shape(a: &[isize], b: &[isize]) -> bool {
    let is_long = |extent: &&isize| **extent != 1;
    a.iter().filter(is_long).eq(b.iter().filter(is_long))
}

impl RawArray {
    /// A row-major array with no gaps.
    pub fn packed(element: Qualified<Live>, first: *mut u8, shape: Dimensions) -> RawArray {
        let size = element.ty.size() as isize;
        let strides = (1..=shape.len()).map(|at| size * shape[at..].iter().product::<isize>());
        RawArray { element, first, strides: strides.collect(), shape }
    }

    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.shape.iter().product::<isize>() as usize
    }

    /// The extent and the stride of each dimension that has more than one element.
    fn long_dimensions(&self) -> impl DoubleEndedIterator<Item = (isize, isize)> + Clone {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|it| it.0 != 1)
    }

    /// Whether both have the same elements in the same order, provided that they begin at one address.
    fn has_layout_of(&self, other: &RawArray) -> bool {
        is_same_shape(&self.shape, &other.shape)
            && (self.count() == 0 || self.long_dimensions().eq(other.long_dimensions()))
    }

    /// Whether both are the same elements.
    pub fn is_same_as(&self, other: &RawArray) -> bool {
        self.element.ty == other.element.ty
            && self.has_layout_of(other)
            && (self.first == other.first || self.count() == 0)
    }

    /// Whether it has no gaps, and its last index varies fastest.
    pub fn is_row_major(&self) -> bool {
        self.has_layout_of(&RawArray::packed(self.element, self.first, self.shape.clone()))
    }

    /// The same with its dimensions in reverse order.
    pub fn transposed(mut self) -> RawArray {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The addresses from its lowest byte to its highest.
    pub fn extent(&self) -> std::ops::Range<usize> {
        if self.count() == 0 {
            return self.first.addr()..self.first.addr();
        }
        let reaches = self.long_dimensions().map(|(extent, stride)| (extent - 1) * stride);
        let low: isize = reaches.clone().filter(|&it| it < 0).sum();
        let high: isize = reaches.filter(|&it| it > 0).sum();
        let first = self.first.addr();
        first.wrapping_add_signed(low)..first.wrapping_add_signed(high) + self.element.ty.size()
    }

    /// The address of each element, in row-major order.
    pub fn addresses(&self) -> impl Iterator<Item = *mut u8> + use<> {
        let dimensions: SmallVec<[_; 4]> = self.long_dimensions().rev().collect();
        let (mut indices, mut next) = (Dimensions::from_elem(0, dimensions.len()), self.first);
        (0..self.count()).map(move |_| {
            let current = next;
            for (index, &(extent, stride)) in indices.iter_mut().zip(&dimensions) {
                *index += 1;
                next = next.wrapping_offset(stride);
                if *index < extent {
                    break;
                }
                (*index, next) = (0, next.wrapping_offset(-extent * stride));
            }
            current
        })
    }
}

/// A [`RawArray`] whose elements live for `'a`. They need not be aligned if they are numbers.
pub struct Array<'a> {
    raw: RawArray,
    life: PhantomData<Arg<'a>>,
}

impl<'a> Array<'a> {
    /// # Safety
    /// Each element is a live value for `'a`, and may be written unless it is const.
    pub unsafe fn new(raw: RawArray) -> Array<'a> {
        Array { raw, life: PhantomData }
    }

    pub fn raw(&self) -> &RawArray {
        &self.raw
    }

    fn element_at(&self, address: *mut u8) -> Arg<'a> {
        // SAFETY: both callers give the address of an element.
        unsafe { Arg::place(self.raw.element.ty, address, self.raw.element.is_const) }
    }

    /// The element at these indices, one for each dimension. A negative index counts from the end.
    pub fn get(&self, indices: &[isize]) -> Result<Arg<'a>> {
        let RawArray { first, shape, strides, .. } = &self.raw;
        let offset = |((&index, &extent), stride): ((&isize, &isize), &isize)| {
            let index = if index < 0 { index + extent } else { index };
            (0..extent).contains(&index).then(|| index * stride)
        };
        let offset: Option<isize> = indices.iter().zip(shape).zip(strides).map(offset).sum();
        let outside = || {
            let (index, shape) = (shape_text(indices), shape_text(shape));
            error!(Index, "the index {index} is outside an array of the shape {shape}")
        };
        let offset = offset.filter(|_| indices.len() == shape.len()).ok_or_else(outside)?;
        Ok(self.element_at(first.wrapping_offset(offset)))
    }

    /// In row-major order.
    pub fn elements(&self) -> impl Iterator<Item = Arg<'a>> {
        self.raw.addresses().map(|at| self.element_at(at))
    }

    /// Assigns each element of another array, which has as many. A number is converted if it fits.
    pub fn assign(&self, permit: Permit, source: &Array) -> Result<()> {
        let (to, from) = (&self.raw, &source.raw);
        let (ty, size) = (to.element.ty, to.element.ty.size());
        if to.element.is_const || to.count() != from.count() {
            return Err(error!(Internal, "an array cannot be assigned to this one"));
        }
        if ty != from.element.ty || !ty.is_trivial() {
            let mut pairs = self.elements().zip(source.elements());
            return pairs.try_for_each(|(to, from)| match (ty.scalar(), from.number()) {
                (Some(_), Some(number)) => to.overwrite(
                    permit,
                    &Arg::immediate(ty, super::bits_for(ty, number, true)?),
                    false,
                ),
                _ => to.overwrite(permit, &from, false),
            });
        }
        let has_no_gaps =
            to.extent().len() == to.count() * size && to.extent().start == to.first.addr();
        let pairs = to.addresses().zip(from.addresses());
        // SAFETY: both have live elements of this one trivial type, and the target may be written.
        unsafe {
            match size {
                _ if to.count() == 0 => {}
                _ if has_no_gaps && to.has_layout_of(from) => {
                    to.first.copy_from(from.first, to.count() * size)
                }
                // A constant size makes each copy one instruction.
                4 => pairs.for_each(|(to, from)| to.copy_from(from, 4)),
                8 => pairs.for_each(|(to, from)| to.copy_from(from, 8)),
                _ => pairs.for_each(|(to, from)| to.copy_from(from, size)),
            }
        }
        Ok(())
    }
}

impl Type {
    /// The adapter that makes this very class an array.
    #[inline]
    pub fn array_adapter(self) -> Option<&'static ArrayAdapter<Live>> {
        self.class()?.array.as_ref()
    }

    /// This class, or else its nearest public base, if that has an array adapter.
    pub fn array_class(self) -> Option<Type> {
        let parts = self.class().map(|_| self.subobjects())?.iter();
        parts.filter(|it| it.is_public).map(|it| it.ty).find(|it| it.array_adapter().is_some())
    }
}

fn to_extents(values: &[isize]) -> Result<Extents> {
    let mut extents = Extents { rank: values.len(), ..Extents::default() };
    extents.values.get_mut(..values.len()).ok_or_else(too_many_dimensions)?.copy_from_slice(values);
    Ok(extents)
}

fn from_extents(extents: &Extents) -> Result<Dimensions> {
    extents.values.get(..extents.rank).map(Dimensions::from_slice).ok_or_else(too_many_dimensions)
}

fn too_many_dimensions() -> crate::Error {
    error!(Range, "an array may have {MAX_RANK} dimensions, and this one has more")
}

impl<'a> Arg<'a> {
    /// The elements of an object of an array class.
    pub fn array(self) -> Result<Array<'a>> {
        let class = self.ty().array_class().and_then(|it| Some((it, it.array_adapter()?)));
        let (class, def) =
            class.ok_or_else(|| error!(Mismatch, "a `{}` is no array", self.shape()))?;
        let (object, mut layout) = (self.cast(class)?, ArrayLayout::default());
        // SAFETY: the entry takes a live object of its class, and fills a layout in.
        unsafe { def.describe.call(object.address(), &[(&raw mut layout).cast()], null_mut()) }?;
        let unknown = || {
            error!(Unavailable, "the adapter of `{class}` does not list the type of these elements")
        };
        let ty = *def.elements.get(layout.element_index).ok_or_else(unknown)?;
        let element =
            Qualified { is_const: def.is_const || self.is_const(), ..Qualified::plain(ty) };
        let mut raw = RawArray::packed(element, layout.data, from_extents(&layout.shape)?);
        if layout.strides.rank > 0 {
            raw.strides = from_extents(&layout.strides)?;
        }
        if raw.strides.len() != raw.shape.len()
            || raw.shape.iter().any(|&extent| extent < 0)
            || (raw.first.is_null() && raw.count() > 0)
        {
            let (shape, strides) = (shape_text(&raw.shape), shape_text(&raw.strides));
            return Err(error!(
                Unavailable,
                "this `{class}` is no valid array: it has the shape {shape} and the strides {strides} at {:p}",
                raw.first
            ));
        }
        // SAFETY: the adapter says where the object's elements are, and they live as long as it does.
        Ok(unsafe { Array::new(raw) })
    }
}

impl Destination<'_> {
    /// The adapter of its class, and a layout that asks for these elements.
    fn array_request(
        &self,
        element: Type,
        shape: &[isize],
    ) -> Result<(&'static ArrayAdapter<Live>, ArrayLayout)> {
        let def = self.ty().array_adapter().ok_or_else(|| self.misuse())?;
        let element_index =
            def.elements.iter().position(|&it| it == element).ok_or_else(|| self.misuse())?;
        Ok((
            def,
            ArrayLayout { element_index, shape: to_extents(shape)?, ..ArrayLayout::default() },
        ))
    }
}

impl Type {
    /// A new object of this array class, with elements of its own that are yet to be assigned.
    /// Dimensions of one element may come or go.
    pub fn new_array(
        self,
        permit: Permit,
        element: Type,
        shape: &[isize],
    ) -> Result<Value<'static>> {
        let destination = Destination::heap(self);
        let (def, mut layout) = destination.array_request(element, shape)?;
        let made = destination.empty(permit)?;
        // SAFETY: the entry takes a live object of its class, and a layout.
        let reshape = |entry: crate::Entry| unsafe {
            entry.call(made.address(), &[(&raw mut layout).cast()], null_mut())
        };
        let fits = def.reshape.map_or(Ok(()), reshape).is_ok() && {
            let RawArray { element: got, shape: got_shape, .. } = made.as_arg().array()?.raw;
            got == Qualified::plain(element) && is_same_shape(&got_shape, shape)
        };
        let misfit = || {
            error!(
                Mismatch,
                "a `{self}` cannot hold an array of `{element}` with the shape {}",
                shape_text(shape)
            )
        };
        fits.then_some(made).ok_or_else(misfit)
    }

    /// A new object of this array class that has the very elements of `array`, if it can. The permit
    /// is the caller's word that they outlive it.
    pub fn new_array_view(self, _: Permit, array: &Array) -> Option<Value<'static>> {
        let (raw, destination) = (&array.raw, Destination::heap(self));
        let (def, layout) = destination.array_request(raw.element.ty, &raw.shape).ok()?;
        let align = raw.element.ty.align();
        let is_aligned = raw.first.addr().is_multiple_of(align)
            && raw.long_dimensions().all(|it| it.1.unsigned_abs().is_multiple_of(align));
        let view = def.view.filter(|_| is_aligned && (def.is_const || !raw.element.is_const))?;
        let mut layout =
            ArrayLayout { data: raw.first, strides: to_extents(&raw.strides).ok()?, ..layout };
        // SAFETY: the entry takes a layout, and constructs an object of its class.
        let made = unsafe {
            destination.build(|at| view.call(null_mut(), &[(&raw mut layout).cast()], at))
        }
        .ok()?;
        let is_same = made.as_arg().array().is_ok_and(|it| it.raw.is_same_as(raw));
        is_same.then_some(made)
    }
}

impl<'s> Destination<'s> {
    /// An object of a class with `refers_to`, which refers to `target`.
    pub fn referring_to(self, _: Permit, target: Arg) -> Result<Value<'s>> {
        let def = self.ty().class().and_then(|it| it.refers_to).ok_or_else(|| self.misuse())?;
        let target = target.storage_of(def.target.ty)?;
        // SAFETY: the entry takes a live target, whose type `storage_of` has checked.
        unsafe { self.build(|at| def.construct.call(null_mut(), &[target], at)) }
    }
}
