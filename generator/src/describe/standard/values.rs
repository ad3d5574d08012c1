//! Strings, views, and the classes that hold their parts by value.

use super::allocator::is_global;
use super::class::{StandardClass, argument, is_empty, measure, unfamiliar, value};
use super::containers::WORD;
use super::context::Context;
use crate::ast::{is_in_standard_library, template_name};
use crate::clang::{Type, TypeClass};
use crate::code::Attempt;
use metart_model::{
    CompositeFamily, EntryId, Extent, LONG_DOUBLE_BYTES, Part, Scalar, Slice, StandardKind,
    StringLayout, ViewFamily,
};

pub fn string<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let character = class.argument(0)?;
    if !matches!((character.kind(), character.size()), (TypeClass::Scalar(_), Some(1 | 2 | 4))) {
        return Err("its characters are of no character type".to_owned());
    }
    let members: &[(&str, usize)] = match class.is_gnu() {
        true => &[("_M_string_length", WORD), ("_M_p", 0), ("_M_local_buf", 2 * WORD)],
        false => &[("__l.__data_", 2 * WORD), ("__l.__size_", WORD)],
    };
    let is_in_place = is_global(class.argument(2)?, cx)
        && members.iter().all(|&(name, offset)| class.expect(name, offset).is_ok());
    let layout = if is_in_place {
        StringLayout::InPlace
    } else {
        let (string, character) = (cx.speller.spell(class.ty)?, cx.speller.spell(character)?);
        string_thunks(cx, &string, "", &format!("{string}({})", characters(&character)))?
    };
    Ok(StandardKind::String { character: cx.types.intern(character), is_path: false, layout })
}

pub fn path<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let character = argument(class.member("_M_pathname|__pn_")?.ty, 0)?;
    let (path, arguments) =
        (cx.speller.spell(class.ty)?, characters(&cx.speller.spell(character)?));
    let made = format!("{path}({path}::string_type({arguments}))");
    let layout = string_thunks(cx, &path, ".native()", &made)?;
    Ok(StandardKind::String { character: cx.types.intern(character), is_path: true, layout })
}

fn characters(character: &str) -> String {
    format!("static_cast<{character}*>(argv[0]), *static_cast<std::size_t*>(argv[1])")
}

/// `access` leads from an object to its string, and `made` follows `new`.
fn string_thunks(cx: &mut Context, ty: &str, access: &str, made: &str) -> Attempt<StringLayout> {
    let read = cx.entries.thunk(&format!(
        "const auto& text = (*static_cast<{ty}*>(self)){access};\n\
         static_cast<const void**>(result)[0] = text.data();\n\
         static_cast<std::size_t*>(result)[1] = text.size();"
    ))?;
    Ok(StringLayout::Thunks { read, make: cx.entries.thunk(&format!("::new (result) {made};"))? })
}

pub fn view<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    family: ViewFamily,
) -> Attempt<StandardKind> {
    let mut element = cx.types.qualified(class.argument(0)?);
    measure(class.argument(0)?, cx)?;
    element.is_const |= family != ViewFamily::Span;
    let data = class.pointer("_M_str|_M_ptr|_M_array|__data_|__data|__begin_")?;
    let extent = match class.offset("_M_len|_M_extent_value|__size_|__size") {
        Ok(count) => Extent::Count(count),
        Err(_) => Extent::Fixed(value(class.ty, 1)?.try_into().map_err(|_| unfamiliar())?),
    };
    Ok(StandardKind::View { family, element, layout: Slice { data, extent } })
}

pub fn bitset(class: &StandardClass) -> Attempt<StandardKind> {
    Ok(StandardKind::Bitset { bits: value(class.ty, 0)? as usize })
}

/// A duration's `std::ratio`.
pub fn period(class: &StandardClass) -> Attempt<(usize, usize)> {
    let ratio = class.argument(1)?.canonical();
    Ok((value(ratio, 0)? as usize, value(ratio, 1)? as usize))
}

/// A composite of the members with these names.
pub fn named<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    family: CompositeFamily,
    names: &[&str],
) -> Attempt<StandardKind> {
    let parts = names.iter().map(|name| Ok(class.member(name)?.part(cx)));
    Ok(StandardKind::Composite { family, parts: parts.collect::<Attempt<_>>()? })
}

/// A thunk that makes a priority queue's container a heap, unless it is one already.
pub fn heap_order<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<EntryId> {
    let member = |name| -> Attempt<String> {
        let member = class.member(name)?;
        let (ty, offset) = (cx.speller.spell(member.ty)?, member.offset);
        Ok(format!("auto& {name} = *reinterpret_cast<{ty}*>(static_cast<char*>(self) + {offset});"))
    };
    let (container, comparator) = (member("c")?, member("comp")?);
    cx.entries.thunk(&format!(
        "{container}\n{comparator}\n\
         for (std::size_t i = 1; i < c.size(); ++i)\n\
         if (comp(c.begin()[(i - 1) / 2], c.begin()[i])) return std::make_heap(c.begin(), c.end(), comp);"
    ))
}

/// A composite that the standard lays out as an array of its first argument.
pub fn repeated<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    family: CompositeFamily,
    count: usize,
) -> Attempt<StandardKind> {
    let part = class.argument(0)?;
    let (ty, size) = (cx.types.qualified(part), part.size().ok_or_else(unfamiliar)?);
    let parts = (0..count).map(|index| Part { ty, offset: index * size }).collect();
    Ok(StandardKind::Composite { family, parts })
}

pub fn atomic<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let held = class.argument(0)?;
    if is_in_standard_library(held) && template_name(held).ends_with("_ptr") {
        return Err("an atomic smart pointer keeps a lock among its pointers".to_owned());
    }
    repeated(class, cx, CompositeFamily::Atomic, 1)
}

pub fn array<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let is_void = value(class.ty, 1)? == 0;
    let names: &[&str] = if is_void { &[] } else { &["_M_elems|_M_instance|__elems_"] };
    named(class, cx, CompositeFamily::Array, names)
}

pub fn tuple<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    // Each part has a class of its own, whose first argument is its index.
    let holder = if class.is_tr1() { "_Tuple_impl" } else { "_Head_base|__tuple_leaf" };
    let mut parts = Vec::new();
    for index in 0..class.arguments.len() {
        let mut holders = class.instances(holder);
        let holder =
            holders.find(|it| value(it.ty, 0) == Ok(index as i64)).ok_or_else(unfamiliar)?;
        // A part that is no field is an empty base, at the holder's own address.
        let inner = holder.ty.fields().first().and_then(|field| field.field_offset()).unwrap_or(0);
        let ty = cx.types.qualified(class.argument(index)?);
        parts.push(Part { ty, offset: holder.offset + inner / 8 });
    }
    Ok(StandardKind::Composite { family: CompositeFamily::Tuple, parts })
}

pub fn optional<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<StandardKind> {
    class.expect("_M_payload|__null_state_", 0)?;
    let flag = class.offset("_M_engaged|__engaged_")?;
    Ok(StandardKind::Optional { value: cx.types.qualified(class.argument(0)?), flag })
}

pub fn variant<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<StandardKind> {
    let (value, index) = (class.offset("_M_u|__data")?, class.member("_M_index|__index")?);
    let index_size =
        index.ty.size().filter(|size| matches!(size, 1 | 2 | 4)).ok_or_else(unfamiliar)?;
    let alternatives = class.arguments.iter().flatten().map(|&ty| cx.types.qualified(ty)).collect();
    Ok(StandardKind::Variant { alternatives, value, index: index.offset, index_size })
}

/// A variant of the error and then the value, since its flag is set for the value.
pub fn expected<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<StandardKind> {
    let (value, index) =
        (class.offset("_M_unex|__unex_")?, class.offset("_M_has_value|__has_val_")?);
    let held = match class.argument(0)? {
        void if void.kind() == TypeClass::Void => {
            cx.queries.find_type("::std::in_place_t").ok_or_else(unfamiliar)?
        }
        held => held,
    };
    let alternatives = vec![cx.types.qualified(class.argument(1)?), cx.types.qualified(held)];
    Ok(StandardKind::Variant { alternatives, value, index, index_size: 1 })
}

/// A class that has no adapter of its own.
pub fn other(class: &StandardClass) -> Attempt<StandardKind> {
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
        (TypeClass::Array, Some(element), _) => is_used[..size]
            .chunks_mut(element.size().unwrap_or(1).max(1))
            .for_each(|part| mark_used(element, part)),
        (TypeClass::Record, _, Some(class)) => {
            let bases = ty.bases().into_iter().map(|it| (it.ty(), class.base_offset(it)));
            let fields = ty.fields().into_iter().map(|it| (it.ty(), it.field_offset()));
            for (part, bits) in bases.chain(fields) {
                mark_used(part, is_used.get_mut(bits.unwrap_or(0) / 8..).unwrap_or_default());
            }
        }
        (TypeClass::Scalar(Scalar::LongDouble), ..) => {
            is_used[..LONG_DOUBLE_BYTES.min(size)].fill(true)
        }
        _ => is_used[..size].fill(true),
    }
}

fn holds_only_numbers(ty: Type) -> bool {
    let ty = ty.leaf();
    match ty.kind() {
        TypeClass::Scalar(_) | TypeClass::Enum | TypeClass::Number | TypeClass::Vector => true,
        TypeClass::Record => {
            let (bases, fields) = (ty.bases(), ty.fields());
            is_in_standard_library(ty)
                && !ty.methods().iter().any(|method| method.is_virtual())
                && !bases.iter().any(|base| base.is_virtual_base())
                && bases.iter().chain(&fields).all(|member| holds_only_numbers(member.ty()))
        }
        // libc++ builds `atomic_flag` on C's `_Atomic(bool)`.
        _ => ty.spelling().starts_with("_Atomic(") && !ty.spelling().contains('*'),
    }
}
