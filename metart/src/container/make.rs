//! Makes arrays and standard classes out of arguments, as their constructors would.

use super::text::{character_of, is_path, recode};
use super::{contiguous, contiguous_element, smart_pointer, smart_target, units};
use crate::call::{Conversion, Items, Maker, Rank, Search, Step, Temporaries, related};
use crate::error::error;
use crate::model::{CompositeFamily, Part, Qualified, Scalar, TypeKind, ViewFamily};
use crate::standard::{Adapter, Choice, View};
use crate::value::Offer;
use crate::{Arg, Form, Live, Result, Type, Value};

const BOOL: Type = Type::of_scalar(Scalar::Bool);

fn by(make: Maker, ty: Type, way: usize) -> Step {
    Step::Make { make, ty, way }
}

fn only(make: Maker, ty: Type) -> Conversion {
    Conversion::new(Rank::User, ty).then(by(make, ty, 0))
}

fn extended_if(mut conversion: Conversion, is_extension: bool) -> Conversion {
    conversion.is_extension |= is_extension;
    conversion
}

/// From anything but a list of its elements to a new `ty`.
pub(crate) fn conversion(search: &mut Search, arg: &Arg, ty: Type) -> Option<Conversion> {
    let character = character_of(arg.shape);
    if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
        let takes_text = element.size() == 1 || element.scalar().is_some_and(super::is_character);
        return character
            .filter(|_| takes_text && element.scalar().is_some())
            .map(|_| only(characters, ty));
    }
    let is_null = arg.form() == Form::Null;
    match ty.adapter()? {
        Adapter::Text(text) => {
            let is_explicit = arg.ty().standard().is_some() && !is_path(ty) && !is_path(arg.ty());
            Some(extended_if(only(string, ty), character? != text.character() || is_explicit))
        }
        Adapter::View(view) => view_conversion(arg, ty, view, character),
        Adapter::Choice(choice) => choice_conversion(search, arg, ty, choice),
        Adapter::Unique(pointer) if pointer.deleter().is_some() => None,
        Adapter::Unique(_) | Adapter::Shared(_) | Adapter::Erased(_) if is_null => {
            Some(only(zeroed, ty))
        }
        Adapter::Unique(_) | Adapter::Shared(_) => pointer_conversion(arg, ty),
        Adapter::Composite(family, [first, ..]) => {
            let is_extension = match family {
                CompositeFamily::ReferenceWrapper if arg.form() == Form::Lvalue => false,
                CompositeFamily::Atomic | CompositeFamily::Complex => false,
                CompositeFamily::Duration => true,
                _ => return None,
            };
            let inner = search.standard_only(|search| search.convert(arg, first.ty.ty))?;
            Some(Conversion { is_extension, ..inner.into_user(ty) }.then(by(first_part, ty, 0)))
        }
        _ => None,
    }
}

fn view_conversion(arg: &Arg, ty: Type, view: View, character: Option<Type>) -> Option<Conversion> {
    let element = view.element();
    match view.family() {
        ViewFamily::StringView => Some(extended_if(only(text_view, ty), character? != element.ty)),
        ViewFamily::Span if arg.shape.is_text() => {
            (element.is_const && element.ty.size() == 1).then(|| only(text_view, ty).extended())
        }
        ViewFamily::Span if arg.shape.is_place() => {
            let from = contiguous_element(arg.ty()).filter(|from| from.ty == element.ty)?;
            let is_const = from.is_const
                || (arg.is_const() && !matches!(arg.ty().adapter(), Some(Adapter::View(_))));
            (element.is_const || !is_const).then(|| only(span, ty))
        }
        _ => None,
    }
}

fn choice_conversion(
    search: &mut Search,
    arg: &Arg,
    ty: Type,
    choice: Choice,
) -> Option<Conversion> {
    let alternatives = choice.alternatives();
    if arg.form() == Form::Null {
        let is_empty = |it: &Qualified<Live>| {
            matches!(it.ty.adapter(), Some(Adapter::Composite(CompositeFamily::Empty, _)))
        };
        let way = if choice.is_optional() {
            Some(usize::MAX)
        } else {
            alternatives.iter().position(is_empty)
        };
        if let Some(way) = way {
            return Some(Conversion::new(Rank::User, ty).then(by(chosen, ty, way)));
        }
    }
    let convert = |search: &mut Search| {
        let found = alternatives.iter().enumerate();
        let found =
            found.filter_map(|(way, it)| Some((way, search.convert(arg, it.ty)?))).collect();
        search.best(found)
    };
    let (way, inner) =
        search.afresh(|search| search.closely_if(alternatives.len() > 1, convert))?;
    Some(inner.into_user(ty).then(by(chosen, ty, way)))
}

fn pointer_conversion(arg: &Arg, ty: Type) -> Option<Conversion> {
    let (to, shape) = (smart_target(ty)?, arg.shape);
    let may_take = (shape.form == Form::Rvalue || shape.is_offered()) && !shape.is_const;
    let from = smart_target(shape.ty).filter(|_| shape.is_place());
    let (make, takes_object): (Maker, _) =
        match (shape.ty.adapter().filter(|_| from.is_some()), ty.adapter()?) {
            (Some(Adapter::Shared(from)), Adapter::Shared(to))
                if !from.is_weak() || to.is_weak() =>
            {
                (aliased, false)
            }
            (_, Adapter::Shared(to)) if to.is_weak() || to.is_array() => return None,
            (_, Adapter::Unique(to)) if to.is_array() => return None,
            (Some(Adapter::Unique(from)), _)
                if may_take && from.deleter().is_none() && !from.is_array() =>
            {
                (transferred, false)
            }
            (None, _) if may_take && shape.is_owned => (adopted, true),
            (None, Adapter::Shared(_)) if shape.is_offered() && shape.is_owned => (adopted, true),
            _ => return None,
        };
    let from = from.unwrap_or(Qualified { is_const: shape.is_const, ..Qualified::plain(shape.ty) });
    let inner = related(from.ty, to.ty).filter(|_| to.is_const || !from.is_const)?;
    let mut found = Conversion { preference: inner.weight(), ..Conversion::new(Rank::User, ty) };
    found.steps.extend(inner.steps.into_iter().filter(|it| matches!(it, Step::Refuse(_))));
    // A `unique_ptr<Base>` would run the wrong destructor.
    if matches!(ty.adapter()?, Adapter::Unique(_))
        && from.ty != to.ty
        && to.ty.def().lifecycle.delete.is_none()
    {
        found = found.then(Step::Refuse(error!(
            Mismatch,
            "`{}` has no virtual destructor, so a `{ty}` cannot own a `{}`", to.ty, from.ty
        )));
    }
    if takes_object {
        let is_shared = matches!(ty.adapter()?, Adapter::Shared(_));
        found = found.then(if is_shared { Step::Share } else { Step::GiveAway }).extended();
    }
    Some(found.then(by(make, ty, 0)))
}

/// A temporary `ty`, which `fill` makes out of zeroed room.
unsafe fn filled<'a>(
    ty: Type,
    temporaries: &mut Temporaries,
    fill: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Arg<'a>> {
    // SAFETY: the room is that of a `ty`, and the caller vouches that `fill` makes one.
    let made = unsafe {
        Value::build(ty, |at| {
            at.write_bytes(0, ty.size());
            fill(at)
        })
    };
    Ok(temporaries.hold(made?))
}

/// Each [`Maker`] gets the argument and the type that [`conversion`] chose it for.
macro_rules! makers {
    ($(fn $name:ident($value:pat, $ty:pat, $way:pat, $temporaries:ident) $body:block)*) => {$(
        unsafe fn $name<'a>($value: Arg<'a>, $ty: Type, $way: usize, $temporaries: &mut Temporaries) -> Result<Arg<'a>> {
            // SAFETY: `conversion` has checked the types, and the caller vouches for the value.
            unsafe { $body }
        }
    )*};
}

makers! {
    fn zeroed(_, ty, _, temporaries) {
        filled(ty, temporaries, |_| Ok(()))
    }

    fn characters(value, ty, _, temporaries) {
        let (Some(text), Some(element)) = (units(value), contiguous_element(ty)) else { unreachable!() };
        let (bytes, width) = text?;
        let bytes = recode(bytes, width, element.ty.size())?;
        let is_string = element.ty.scalar().is_some_and(super::is_character);
        if bytes.len() + usize::from(is_string) > ty.size() {
            return Err(error!(Range, "a text of {} bytes does not fit in `{ty}`", bytes.len()));
        }
        filled(ty, temporaries, |at| {
            at.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(())
        })
    }

    fn string(value, ty, _, temporaries) {
        let (Some(text), Some(Adapter::Text(string))) = (units(value), ty.adapter()) else { unreachable!() };
        let (bytes, width) = text?;
        let bytes = recode(bytes, width, string.width())?;
        filled(ty, temporaries, |at| string.construct(at, &bytes))
    }

    fn text_view(value, ty, _, temporaries) {
        let (Some(text), Some(Adapter::View(view))) = (units(value), ty.adapter()) else { unreachable!() };
        let ((bytes, width), wanted) = (text?, view.element().ty.size());
        let bytes = recode(bytes, width, wanted)?;
        let first = if width == wanted { bytes.as_ptr() } else { temporaries.hold_text(&bytes) };
        filled(ty, temporaries, |at| view.construct(at, first, bytes.len() / wanted))
    }

    fn span(value, ty, _, temporaries) {
        let (Some(run), Some(Adapter::View(view))) = (contiguous(value), ty.adapter()) else { unreachable!() };
        filled(ty, temporaries, |at| view.construct(at, run.first, run.len))
    }

    fn chosen(value, ty, way, temporaries) {
        let Some(Adapter::Choice(choice)) = ty.adapter() else { unreachable!() };
        let held = choice.alternatives().get(way);
        filled(ty, temporaries, |at| {
            if let Some(held) = held.filter(|it| value.form() != Form::Null || it.ty.standard().is_none()) {
                held.ty.move_construct(at.add(choice.value_offset()), value.storage())?;
            }
            choice.select(at, held.map(|_| way));
            Ok(())
        })
    }

    fn first_part(value, ty, _, temporaries) {
        let Some(Adapter::Composite(_, parts)) = ty.adapter() else { unreachable!() };
        filled(ty, temporaries, |at| place_parts(at, parts, &[value]))
    }

    fn aliased(value, ty, _, temporaries) {
        let (Some(Adapter::Shared(from)), Some(Adapter::Shared(to))) = (value.ty().adapter(), ty.adapter()) else {
            unreachable!()
        };
        let target = upcast(smart_pointer(value).unwrap_or(Arg::NULL), to.target().ty)?;
        filled(ty, temporaries, |at| {
            to.construct(at, target, from.block(value.address()));
            Ok(())
        })
    }

    fn transferred(value, ty, way, temporaries) {
        let Some(Adapter::Unique(from)) = value.ty().adapter() else { unreachable!() };
        let Ok(object) = value.object() else { return zeroed(value, ty, way, temporaries) };
        let made = adopted(object, ty, way, temporaries)?;
        from.exchange(value.address(), std::ptr::null_mut());
        Ok(made)
    }

    fn adopted(value, ty, _, temporaries) {
        let whole = value.most_derived();
        let target = upcast(value.address_of()?, smart_target(ty).map_or(ty, |it| it.ty))?;
        filled(ty, temporaries, |at| match ty.adapter() {
            Some(Adapter::Shared(shared)) => {
                let Some(offer) = Offer::of(&value) else {
                    return shared.adopt(at, target, whole.ty(), whole.address());
                };
                if offer.share.get().is_none() {
                    let first = Value::build(ty, |at| shared.adopt(at, target, whole.ty(), whole.address()))?;
                    offer.share.get_or_init(|| first.into());
                }
                shared.construct(at, target, offer.share.get().and_then(|it| shared.block(it.address())));
                Ok(())
            }
            Some(Adapter::Unique(unique)) => {
                unique.exchange(at, target);
                Ok(())
            }
            _ => unreachable!(),
        })
    }
}

/// # Safety
/// `pointer` is null, or points to a live object that has the base `to`.
unsafe fn upcast(pointer: Arg, to: Type) -> Result<*mut u8> {
    match pointer.address().is_null() {
        true => Ok(pointer.address()),
        // SAFETY: passed on from the caller.
        false => unsafe { pointer.ty().base(to)?.locate(pointer.address()) },
    }
}

/// Moves `values` into `parts` at `place`, and value-initialises the rest. A failure leaves nothing.
///
/// # Safety
/// `place` is room for the parts, and each value has its part's type and may be moved from.
pub(super) unsafe fn place_parts(
    place: *mut u8,
    parts: &[Part<Live>],
    values: &[Arg],
) -> Result<()> {
    for (done, &Part { ty: Qualified { ty, .. }, offset }) in parts.iter().enumerate() {
        // SAFETY: passed on from the caller. A reference is kept as a pointer.
        unsafe {
            let at = place.add(offset);
            let made = match values.get(done) {
                Some(value) if ty.referent().is_some() && value.shape.is_place() => {
                    at.cast::<*mut u8>().write(value.address());
                    Ok(())
                }
                _ if ty.referent().is_some() => {
                    Err(error!(Mismatch, "a `{ty}` needs an object to refer to"))
                }
                // An empty class shares its address with a neighbour.
                _ if ty.is_trivial() && ty.data_size() == 0 => Ok(()),
                Some(value) => ty.move_construct(at, value.storage()),
                None => ty.default_construct(at),
            };
            if made.is_err() {
                parts[..done]
                    .iter()
                    .rev()
                    .for_each(|it| _ = it.ty.ty.destroy(place.add(it.offset)));
                return made;
            }
        }
    }
    Ok(())
}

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
pub(crate) fn list_conversion(search: &mut Search, list: &Arg, ty: Type) -> Option<Conversion> {
    let items = list.items()?;
    match slots(ty)? {
        Slots::AtMost(_, len) if !search.fits_count(items.len() <= len) => None,
        Slots::Parts(parts) if !search.fits_count(items.len() == parts.len()) => None,
        Slots::Each(element) | Slots::AtMost(element, _) => search.by_items(items, |_| element, ty),
        Slots::Parts(parts) => search.by_items(items, |at| parts[at].ty.ty, ty),
        Slots::Within(parts) => Some(list_conversion(search, list, parts[0].ty.ty)?.into_user(ty)),
    }
}

/// A temporary `ty` from the items of `list`. For a pointer type, an array and a pointer to it.
///
/// # Safety
/// As for [`crate::Method::invoke`].
pub(crate) unsafe fn build<'a>(converter: &mut Items, list: &Arg<'a>, ty: Type) -> Result<Arg<'a>> {
    let items = list.items().unwrap_or_default();
    let slots = ty.pointee().map(|to| Slots::Each(to.ty)).or_else(|| slots(ty));
    let slots = slots.ok_or_else(|| error!(Mismatch, "a list does not convert to `{ty}`"))?;
    let miscounted =
        |len| error!(Range, "`{ty}` takes {len} items, and the list has {}", items.len());
    // SAFETY: each value is converted to the type of the room that it is moved to.
    unsafe {
        let mut convert = |type_of: &dyn Fn(usize) -> Type| {
            let each = |(at, item): (usize, &Arg<'a>)| {
                converter
                    .convert(item, type_of(at))
                    .map_err(|it| it.context(format_args!("item {at}")))
            };
            items.iter().enumerate().map(each).collect::<Result<Vec<_>>>()
        };
        let (element, values) = match slots {
            Slots::AtMost(_, len) if items.len() > len => return Err(miscounted(len)),
            Slots::Parts(parts) if items.len() != parts.len() => {
                return Err(miscounted(parts.len()));
            }
            Slots::Parts(parts) => {
                let values = convert(&|at| parts[at].ty.ty)?;
                return filled(ty, converter.temporaries, |at| place_parts(at, parts, &values));
            }
            Slots::Within(parts) => {
                let inner = build(converter, list, parts[0].ty.ty)?;
                return filled(ty, converter.temporaries, |at| place_parts(at, parts, &[inner]));
            }
            Slots::Each(element) | Slots::AtMost(element, _) => (element, convert(&|_| element)?),
        };
        fill(ty, element, &values, converter.temporaries)
    }
}

/// # Safety
/// Each value is an `element` that may be moved from, and `ty` has room for them all.
unsafe fn fill<'a>(
    ty: Type,
    element: Type,
    values: &[Arg],
    temporaries: &mut Temporaries,
) -> Result<Arg<'a>> {
    // SAFETY: passed on from the caller.
    unsafe {
        match (ty.kind(), ty.adapter()) {
            (TypeKind::Pointer(_), _) => {
                Ok(Arg::pointer(element, temporaries.hold_array(element, values)?, true))
            }
            (_, Some(Adapter::View(view))) => {
                let first = temporaries.hold_array(element, values)?;
                filled(ty, temporaries, |at| view.construct(at, first, values.len()))
            }
            (_, Some(Adapter::Bits(bits))) => filled(ty, temporaries, |at| {
                bits.construct(at, bits.fixed_len().unwrap_or(values.len()))?;
                values
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, it)| bits.put(at, index, *it.storage() != 0))
            }),
            (_, Some(Adapter::Container(container))) => {
                let made = filled(ty, temporaries, |at| super::methods::make_empty(ty, at))?;
                let object = made.address();
                let Some(keys) = container.keys() else {
                    // A list finds its front at once, and only an array is slow to grow there.
                    let is_array = contiguous_element(ty).is_some();
                    for index in 0..values.len() {
                        let (at, from) =
                            if is_array { (index, index) } else { (0, values.len() - 1 - index) };
                        container.insert(object, at, values[from].storage())?;
                    }
                    return Ok(made);
                };
                for value in values {
                    let mapped = keys.mapped.map(|part| value.storage().add(part.offset));
                    container.insert_key(object, value.storage(), mapped)?;
                }
                Ok(made)
            }
            _ => {
                let slot = |at| Part { ty: Qualified::plain(element), offset: at * element.size() };
                let parts: Vec<_> = (0..ty.size() / element.size().max(1)).map(slot).collect();
                filled(ty, temporaries, |at| place_parts(at, &parts, values))
            }
        }
    }
}
