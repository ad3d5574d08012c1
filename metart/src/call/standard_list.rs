//! Conversions from braced lists to arrays and standard classes.

use super::{Conversion, ConversionSearch, ItemConverter};
use crate::error::error;
use crate::model::{CompositeFamily, Part, Scalar, TypeKind, ViewFamily};
use crate::standard::Adapter;
use crate::value::{ContainerObject, Destination, Temporaries, parts};
use crate::{Arg, Live, Permit, Result, Type};

const BOOL: Type = Type::of_scalar(Scalar::Bool);

/// The items that a type takes: any number of one element, or one item for each part.
enum Items {
    Each(Type),
    AtMost(Type, usize),
    Parts(&'static [Part<Live>]),
    /// The whole list goes to this one part.
    Within(&'static [Part<Live>]),
}

fn items_of(ty: Type) -> Option<Items> {
    use CompositeFamily::{Adaptor, Array, Complex, Pair, Tuple};
    match (ty.kind(), ty.adapter()) {
        (&TypeKind::Array { element, len }, _) => Some(Items::AtMost(element, len?)),
        (_, Some(Adapter::Container(container))) => Some(Items::Each(container.element())),
        (_, Some(Adapter::Bits(bits))) => {
            Some(bits.fixed_len().map_or(Items::Each(BOOL), |len| Items::AtMost(BOOL, len)))
        }
        (_, Some(Adapter::View(view))) => {
            let is_read = view.element().is_const || view.family() == ViewFamily::InitializerList;
            (is_read && view.family() != ViewFamily::StringView)
                .then(|| Items::Each(view.element().ty))
        }
        (_, Some(Adapter::Composite(Array | Adaptor, parts @ [_]))) => Some(Items::Within(parts)),
        (_, Some(Adapter::Composite(Pair | Tuple | Complex | Array, parts))) => {
            Some(Items::Parts(parts))
        }
        _ => adapted_element(ty).map(Items::Each),
    }
}

/// The element of an adapted container that elements alone can make.
pub(super) fn adapted_element(ty: Type) -> Option<Type> {
    let def = ty.adapted_container()?.def;
    let needs_nothing_else = def.state.is_none_or(|state| state.default.is_some());
    (needs_nothing_else && def.elements.is_movable).then_some(def.elements.element)
}

impl ConversionSearch {
    /// Whether `list` can fill a `ty` that is no class of the library. The caller adds the step.
    pub(super) fn list_to_standard(&mut self, list: &Arg, ty: Type) -> Option<Conversion> {
        let items = list.items()?;
        match items_of(ty)? {
            Items::AtMost(_, len) if !self.fits_count(items.len() <= len) => None,
            Items::Parts(parts) if !self.fits_count(items.len() == parts.len()) => None,
            Items::Each(element) | Items::AtMost(element, _) => {
                self.check_items(items, |_| element, ty)
            }
            Items::Parts(parts) => self.check_items(items, |at| parts[at].ty.ty, ty),
            Items::Within(parts) => {
                Some(self.list_to_standard(list, parts[0].ty.ty)?.into_user(ty))
            }
        }
    }
}

impl<'t> ItemConverter<'t> {
    /// A temporary `ty` from the items of `list`. For a pointer type, an array and a pointer to it.
    pub(super) fn build_standard(&mut self, list: &Arg<'t>, ty: Type) -> Result<Arg<'t>> {
        let (items, temporaries) = (list.items().unwrap_or_default(), self.temporaries);
        let wanted = ty.pointee().map(|to| Items::Each(to.ty)).or_else(|| items_of(ty));
        let wanted = wanted.ok_or_else(|| error!(Mismatch, "a list does not convert to `{ty}`"))?;
        let miscounted =
            |len| Err(error!(Range, "`{ty}` takes {len} items, and the list has {}", items.len()));
        let mut convert = |type_of: &dyn Fn(usize) -> Type| {
            let each = |(at, item): (usize, &Arg<'t>)| {
                self.convert(item, type_of(at)).map_err(|it| it.context(format_args!("item {at}")))
            };
            items.iter().enumerate().map(each).collect::<Result<Vec<_>>>()
        };
        let parts = match wanted {
            Items::AtMost(_, len) if items.len() > len => return miscounted(len),
            Items::Parts(parts) if items.len() != parts.len() => return miscounted(parts.len()),
            Items::Each(element) | Items::AtMost(element, _) => {
                return fill(ty, element, &convert(&|_| element)?, temporaries);
            }
            Items::Parts(parts) => convert(&|at| parts[at].ty.ty)?,
            Items::Within(parts) => vec![self.build_standard(list, parts[0].ty.ty)?],
        };
        Ok(temporaries.hold(Destination::heap(ty).parts(temporaries.permit, &parts)?))
    }
}

/// A `ty` whose elements are moved from `values`.
fn fill<'t>(
    ty: Type,
    element: Type,
    values: &[Arg],
    temporaries: &'t Temporaries,
) -> Result<Arg<'t>> {
    let (new, permit) = (Destination::heap(ty), temporaries.permit);
    let made = temporaries.hold(match ty.adapter() {
        _ if ty.pointee().is_some() => return Ok(temporaries.hold_array(element, values)?.data()),
        Some(Adapter::View(_)) => new.view(permit, temporaries.hold_array(element, values)?),
        Some(Adapter::Bits(_)) => new.bits(values.len()),
        Some(Adapter::Container(_)) => new.empty(permit),
        None if ty.class().is_some() => new.adapted_container(permit, values),
        _ => new.parts(permit, values),
    }?);
    if let Some(mut bits) = made.as_bits() {
        for (at, value) in values.iter().enumerate() {
            bits.edit(permit)?.set(at, value.loaded().bits() as u8 != 0)?;
        }
    } else if let Some(container) = made.as_container() {
        insert_all(permit, container, values)?;
    }
    Ok(made)
}

fn insert_all(permit: Permit, mut container: ContainerObject, values: &[Arg]) -> Result<()> {
    let is_array = container.contiguous().is_some();
    for (at, value) in values.iter().enumerate() {
        match container.keys().map(|keys| keys.mapped) {
            Some(Some(_)) => {
                let pair = parts(*value).and_then(|mut it| it.next().zip(it.next()));
                let (key, mapped) =
                    pair.ok_or_else(|| value.shape().is_not(container.element()))?;
                container.insert_key(permit, &key, Some(&mapped))?.0
            }
            Some(None) => container.insert_key(permit, value, None)?.0,
            None if is_array => container.insert(permit, at, value)?,
            // Backwards, since a list finds its front at once.
            None => container.insert(permit, 0, &values[values.len() - 1 - at])?,
        };
    }
    Ok(())
}
