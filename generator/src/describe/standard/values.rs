//! Strings, views, and the classes that hold their parts by value.

use super::anatomy::{Anatomy, argument, is_empty, template_name, unfamiliar, value};
use super::containers::WORD;
use super::{Described, is_in_library};
use crate::clang::{Type, TypeKind};
use crate::describe::Builder;
use metart_model::LONG_DOUBLE_BYTES;
use metart_model::{
    CompositeFamily, EntryId, Extent, Part, Scalar, Slice, StandardKind, StringLayout, ViewFamily,
};

pub(super) fn string<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let character = class.argument(0)?;
    if !matches!((character.kind(), character.size()), (TypeKind::Scalar(_), Some(1 | 2 | 4))) {
        return Err("its characters are of no character type".to_owned());
    }
    let members: &[(&str, usize)] = match class.is_gnu() {
        true => &[("_M_string_length", WORD), ("_M_p", 0), ("_M_local_buf", 2 * WORD)],
        false => &[("__l.__data_", 2 * WORD), ("__l.__size_", WORD)],
    };
    let is_in_place = super::upkeep::is_global(class.argument(2)?, builder)
        && members.iter().all(|&(name, offset)| class.expect(name, offset).is_ok());
    let layout = if is_in_place {
        StringLayout::InPlace
    } else {
        let (string, character) = (builder.spell(class.ty)?, builder.spell(character)?);
        string_thunks(builder, &string, "", &format!("{string}({})", characters(&character)))?
    };
    Ok(StandardKind::String { character: builder.intern(character), is_path: false, layout })
}

pub(super) fn path<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let character = argument(class.member("_M_pathname|__pn_")?.ty, 0)?;
    let (path, arguments) = (builder.spell(class.ty)?, characters(&builder.spell(character)?));
    let made = format!("{path}({path}::string_type({arguments}))");
    let layout = string_thunks(builder, &path, ".native()", &made)?;
    Ok(StandardKind::String { character: builder.intern(character), is_path: true, layout })
}

fn characters(character: &str) -> String {
    format!("static_cast<{character}*>(argv[0]), *static_cast<std::size_t*>(argv[1])")
}

/// `access` leads from an object to its string, and `made` follows `new`.
fn string_thunks(
    builder: &mut Builder,
    ty: &str,
    access: &str,
    made: &str,
) -> Described<StringLayout> {
    let read = builder.thunk(&format!(
        "const auto& text = (*static_cast<{ty}*>(self)){access};\n\
         static_cast<const void**>(result)[0] = text.data();\n\
         static_cast<std::size_t*>(result)[1] = text.size();"
    ))?;
    Ok(StringLayout::Thunks { read, make: builder.thunk(&format!("::new (result) {made};"))? })
}

pub(super) fn view<'tu>(
    class: &Anatomy<'tu>,
    builder: &mut Builder<'_, 'tu>,
    family: ViewFamily,
) -> Described {
    let mut element = builder.qualified(class.argument(0)?);
    super::anatomy::measure(class.argument(0)?, builder)?;
    element.is_const |= family != ViewFamily::Span;
    let data = class.pointer("_M_str|_M_ptr|_M_array|__data_|__data|__begin_")?;
    let extent = match class.offset("_M_len|_M_extent_value|__size_|__size") {
        Ok(count) => Extent::Count(count),
        Err(_) => Extent::Fixed(value(class.ty, 1)?.try_into().map_err(|_| unfamiliar())?),
    };
    Ok(StandardKind::View { family, element, layout: Slice { data, extent } })
}

pub(super) fn bitset(class: &Anatomy) -> Described {
    Ok(StandardKind::Bitset { bits: value(class.ty, 0)? as usize })
}

/// A duration's `std::ratio`.
pub(super) fn period(class: &Anatomy) -> Described<(usize, usize)> {
    let ratio = class.argument(1)?.canonical();
    Ok((value(ratio, 0)? as usize, value(ratio, 1)? as usize))
}

/// A composite of the members with these names.
pub(super) fn named<'tu>(
    class: &Anatomy<'tu>,
    builder: &mut Builder<'_, 'tu>,
    family: CompositeFamily,
    names: &[&str],
) -> Described {
    let parts = names.iter().map(|name| Ok(class.member(name)?.part(builder)));
    Ok(StandardKind::Composite { family, parts: parts.collect::<Described<_>>()? })
}

/// A thunk that makes a priority queue's container a heap, and leaves one that is alone.
pub(super) fn heap_order<'tu>(
    class: &Anatomy<'tu>,
    builder: &mut Builder<'_, 'tu>,
) -> Described<EntryId> {
    let mut member = |name| -> Described<String> {
        let member = class.member(name)?;
        let (ty, offset) = (builder.spell(member.ty)?, member.offset);
        Ok(format!("auto& {name} = *reinterpret_cast<{ty}*>(static_cast<char*>(self) + {offset});"))
    };
    let (container, comparator) = (member("c")?, member("comp")?);
    builder.thunk(&format!(
        "{container}\n{comparator}\n\
         for (std::size_t i = 1; i < c.size(); ++i)\n\
         if (comp(c.begin()[(i - 1) / 2], c.begin()[i])) return std::make_heap(c.begin(), c.end(), comp);"
    ))
}

/// A composite that the standard lays out as an array of its first argument.
pub(super) fn repeated<'tu>(
    class: &Anatomy<'tu>,
    builder: &mut Builder<'_, 'tu>,
    family: CompositeFamily,
    count: usize,
) -> Described {
    let part = class.argument(0)?;
    let (ty, size) = (builder.qualified(part), part.size().ok_or_else(unfamiliar)?);
    let parts = (0..count).map(|index| Part { ty, offset: index * size }).collect();
    Ok(StandardKind::Composite { family, parts })
}

pub(super) fn atomic<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let held = class.argument(0)?;
    if is_in_library(held) && template_name(held).ends_with("_ptr") {
        return Err("an atomic smart pointer keeps a lock among its pointers".to_owned());
    }
    repeated(class, builder, CompositeFamily::Atomic, 1)
}

pub(super) fn array<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let is_void = value(class.ty, 1)? == 0;
    let names: &[&str] = if is_void { &[] } else { &["_M_elems|_M_instance|__elems_"] };
    named(class, builder, CompositeFamily::Array, names)
}

pub(super) fn tuple<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    // Each part has a class of its own, whose first argument is its index.
    let holder = if class.is_tr1() { "_Tuple_impl" } else { "_Head_base|__tuple_leaf" };
    let mut parts = Vec::new();
    for index in 0..class.arguments.len() {
        let mut holders = class.instances(holder);
        let holder =
            holders.find(|it| value(it.ty, 0) == Ok(index as i64)).ok_or_else(unfamiliar)?;
        // A part that is no field is an empty base, at the holder's own address.
        let inner = holder.ty.fields().first().and_then(|field| field.field_offset()).unwrap_or(0);
        let ty = builder.qualified(class.argument(index)?);
        parts.push(Part { ty, offset: holder.offset + inner / 8 });
    }
    Ok(StandardKind::Composite { family: CompositeFamily::Tuple, parts })
}

pub(super) fn optional<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    class.expect("_M_payload|__null_state_", 0)?;
    let flag = class.offset("_M_engaged|__engaged_")?;
    Ok(StandardKind::Optional { value: builder.qualified(class.argument(0)?), flag })
}

pub(super) fn variant<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let (value, index) = (class.offset("_M_u|__data")?, class.member("_M_index|__index")?);
    let index_size =
        index.ty.size().filter(|size| matches!(size, 1 | 2 | 4)).ok_or_else(unfamiliar)?;
    let alternatives = class.arguments.iter().flatten().map(|&ty| builder.qualified(ty)).collect();
    Ok(StandardKind::Variant { alternatives, value, index: index.offset, index_size })
}

/// A variant of the error and then the value, since its flag is set for the value.
pub(super) fn expected<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    let (value, index) =
        (class.offset("_M_unex|__unex_")?, class.offset("_M_has_value|__has_val_")?);
    let held = match class.argument(0)? {
        void if void.kind() == TypeKind::Void => {
            builder.ask_type("::std::in_place_t").ok_or_else(unfamiliar)?
        }
        held => held,
    };
    let alternatives = vec![builder.qualified(class.argument(1)?), builder.qualified(held)];
    Ok(StandardKind::Variant { alternatives, value, index, index_size: 1 })
}

/// A class that has no adapter of its own.
pub(super) fn other(class: &Anatomy) -> Described {
    let is_storage = |name: &str| name.trim_start_matches('_').starts_with("aligned_");
    if is_storage(&class.name) || class.outer_name().is_some_and(|outer| is_storage(&outer)) {
        Err("it is room for objects of any type".to_owned())
    } else if is_empty(class.ty) {
        Ok(StandardKind::Composite { family: CompositeFamily::Empty, parts: Vec::new() })
    } else if holds_only_numbers(class.ty) {
        let mut is_used = vec![false; class.ty.size().unwrap_or(0)];
        mark_used(class.ty, &mut is_used);
        Ok(StandardKind::Bytes { padding: metart_model::unused_ranges(&is_used) })
    } else {
        Err("it holds a pointer or an object, and metart has no adapter for it".to_owned())
    }
}

/// Marks the bytes of a type that holds only numbers, less its padding.
fn mark_used(ty: Type, is_used: &mut [bool]) {
    let (ty, size) = (ty.unqualified(), ty.size().unwrap_or(0).min(is_used.len()));
    match (ty.kind(), ty.element(), ty.declaration()) {
        (TypeKind::Array, Some(element), _) => is_used[..size]
            .chunks_mut(element.size().unwrap_or(1).max(1))
            .for_each(|part| mark_used(element, part)),
        (TypeKind::Record, _, Some(class)) => {
            let bases = ty.bases().into_iter().map(|it| (it.ty(), class.base_offset(it)));
            let fields = ty.fields().into_iter().map(|it| (it.ty(), it.field_offset()));
            for (part, bits) in bases.chain(fields) {
                mark_used(part, is_used.get_mut(bits.unwrap_or(0) / 8..).unwrap_or_default());
            }
        }
        (TypeKind::Scalar(Scalar::LongDouble), ..) => {
            is_used[..LONG_DOUBLE_BYTES.min(size)].fill(true)
        }
        _ => is_used[..size].fill(true),
    }
}

fn holds_only_numbers(ty: Type) -> bool {
    let ty = ty.leaf();
    match ty.kind() {
        TypeKind::Scalar(_) | TypeKind::Enum | TypeKind::Number | TypeKind::Vector => true,
        TypeKind::Record => {
            let (bases, fields) = (ty.bases(), ty.fields());
            is_in_library(ty)
                && !ty.methods().iter().any(|method| method.is_virtual())
                && !bases.iter().any(|base| base.is_virtual_base())
                && bases.iter().chain(&fields).all(|member| holds_only_numbers(member.ty()))
        }
        // libc++ builds `atomic_flag` on C's `_Atomic(bool)`.
        _ => ty.spelling().starts_with("_Atomic(") && !ty.spelling().contains('*'),
    }
}
