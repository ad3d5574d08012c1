//! Fills arrays and standard classes from braced lists.

use super::methods::BOOL;
use crate::call::{Conversion, ConversionSearch, ItemConverter};
use crate::error::error;
use crate::model::{CompositeFamily, Part, TypeKind, ViewFamily};
use crate::standard::{Adapter, Container};
use crate::value::{Destination, Open, Temporaries, contiguous_element};
use crate::{Arg, Live, Permit, Result, Type};

/// What a list gives to a type: any number of one element, or one item for each part.
enum Slots {
    Each(Type),
    AtMost(Type, usize),
    Parts(&'static [Part<Live>]),
    /// The whole list goes to this one part.
    Within(&'static [Part<Live>]),
}

fn slots(ty: Type) -> Option<Slots> {
    use CompositeFamily::{Adaptor, Array, Complex, Pair, Tuple};
    match (ty.kind(), ty.adapter()) {
        (&TypeKind::Array { element, len }, _) => Some(Slots::AtMost(element, len?)),
        (_, Some(Adapter::Container(container))) => Some(Slots::Each(container.element())),
        (_, Some(Adapter::Bits(bits))) => {
            Some(bits.fixed_len().map_or(Slots::Each(BOOL), |len| Slots::AtMost(BOOL, len)))
        }
        (_, Some(Adapter::View(view))) => {
            let is_read = view.element().is_const || view.family() == ViewFamily::InitializerList;
            (is_read && view.family() != ViewFamily::StringView)
                .then(|| Slots::Each(view.element().ty))
        }
        (_, Some(Adapter::Composite(Array | Adaptor, parts @ [_]))) => Some(Slots::Within(parts)),
        (_, Some(Adapter::Composite(Pair | Tuple | Complex | Array, parts))) => {
            Some(Slots::Parts(parts))
        }
        _ => None,
    }
}

/// Whether `list` can fill a `ty` that is no class of the library. The caller adds the step.
pub(crate) fn list_conversion(
    search: &mut ConversionSearch,
    list: &Arg,
    ty: Type,
) -> Option<Conversion> {
    let items = list.items()?;
    match slots(ty)? {
        Slots::AtMost(_, len) if !search.fits_count(items.len() <= len) => None,
        Slots::Parts(parts) if !search.fits_count(items.len() == parts.len()) => None,
        Slots::Each(element) | Slots::AtMost(element, _) => {
            search.check_items(items, |_| element, ty)
        }
        Slots::Parts(parts) => search.check_items(items, |at| parts[at].ty.ty, ty),
        Slots::Within(parts) => Some(list_conversion(search, list, parts[0].ty.ty)?.into_user(ty)),
    }
}

/// A temporary `ty` from the items of `list`. For a pointer type, an array and a pointer to it.
pub(crate) fn build<'t>(
    converter: &mut ItemConverter<'t>,
    list: &Arg<'t>,
    ty: Type,
) -> Result<Arg<'t>> {
    let (items, temporaries) = (list.items().unwrap_or_default(), converter.temporaries);
    let slots = ty.pointee().map(|to| Slots::Each(to.ty)).or_else(|| slots(ty));
    let slots = slots.ok_or_else(|| error!(Mismatch, "a list does not convert to `{ty}`"))?;
    let miscounted =
        |len| Err(error!(Range, "`{ty}` takes {len} items, and the list has {}", items.len()));
    let mut convert = |type_of: &dyn Fn(usize) -> Type| {
        let each = |(at, item): (usize, &Arg<'t>)| {
            converter.convert(item, type_of(at)).map_err(|it| it.context(format_args!("item {at}")))
        };
        items.iter().enumerate().map(each).collect::<Result<Vec<_>>>()
    };
    let parts = match slots {
        Slots::AtMost(_, len) if items.len() > len => return miscounted(len),
        Slots::Parts(parts) if items.len() != parts.len() => return miscounted(parts.len()),
        Slots::Each(element) | Slots::AtMost(element, _) => {
            return fill(ty, element, &convert(&|_| element)?, temporaries);
        }
        Slots::Parts(parts) => convert(&|at| parts[at].ty.ty)?,
        Slots::Within(parts) => vec![build(converter, list, parts[0].ty.ty)?],
    };
    Ok(temporaries.hold(Destination::heap(ty).parts(temporaries.permit, &parts)?))
}

/// A `ty` whose elements are moved from `values`.
fn fill<'t>(
    ty: Type,
    element: Type,
    values: &[Arg],
    temporaries: &'t Temporaries,
) -> Result<Arg<'t>> {
    let (destination, permit) = (Destination::heap(ty), temporaries.permit);
    let made = temporaries.hold(match ty.adapter() {
        _ if ty.pointee().is_some() => return Ok(temporaries.hold_array(element, values)?.data()),
        Some(Adapter::View(_)) => {
            destination.view(permit, temporaries.hold_array(element, values)?)
        }
        Some(Adapter::Bits(_)) => destination.bits(values.len()),
        Some(Adapter::Container(_)) => destination.empty(permit),
        _ => destination.parts(permit, values),
    }?);
    if let Some(bits) = made.as_bits() {
        let put = |(at, it): (usize, &Arg)| bits.put(permit, at, it.loaded().bits() as u8 != 0);
        values.iter().enumerate().try_for_each(put)?;
    } else if let Some(container) = made.as_container() {
        insert_all(permit, container, values)?;
    }
    Ok(made)
}

fn insert_all(permit: Permit, container: Open<Container>, values: &[Arg]) -> Result<()> {
    let insert_pair = |pair: &Arg| {
        let (key, mapped) = (super::nth(*pair, 0)?, super::nth(*pair, 1)?);
        container.insert_key(permit, &key, Some(&mapped)).map(drop)
    };
    let insert = |at, value| container.insert(permit, at, value).map(drop);
    match container.adapter().keys() {
        Some(keys) if keys.mapped.is_some() => values.iter().try_for_each(insert_pair),
        Some(_) => {
            values.iter().try_for_each(|it| container.insert_key(permit, it, None).map(drop))
        }
        // A list finds its front at once, and only an array is slow to grow there.
        None if contiguous_element(container.adapter().ty()).is_some() => {
            values.iter().enumerate().try_for_each(|(at, it)| insert(at, it))
        }
        None => values.iter().rev().try_for_each(|it| insert(0, it)),
    }
}
