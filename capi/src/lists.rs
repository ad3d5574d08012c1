//! The functions that return a list in the caller's array.

use crate::boundary::value::{checked, metart_arg};
use crate::boundary::{PERMIT, class, given, guard, metart_error, metart_text};
use crate::handles::{metart_field, metart_method, metart_module, metart_type};
use crate::method::{first, metart_parameter_info};
use crate::types::{metart_base_info, metart_enumerator_info};
use metart::{Arg, Klass, Method, Number, Result, SymbolKind, container};

/// Fills `out` as far as `*count` allows, and sets that to the length of the list.
///
/// # Safety
/// `out` is null, or an array of `*count` items.
unsafe fn reply_list<T, List: IntoIterator<Item = T>>(
    out: *mut T,
    count: Option<&mut usize>,
    list: impl FnOnce() -> Result<List>,
) -> *mut metart_error {
    guard(|| {
        let count = given(count, "place for the result")?;
        let (mut items, mut filled) = (list()?.into_iter(), 0);
        for item in items.by_ref().take(if out.is_null() { 0 } else { *count }) {
            // SAFETY: `filled` is less than the length of the array.
            unsafe { out.add(filled).write(item) };
            filled += 1;
        }
        *count = match items.size_hint() {
            (least, Some(most)) if least == most => filled + most,
            _ => filled + items.count(),
        };
        Ok(())
    })
}

/// Each overload, as a set of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_method_overloads(
    method: metart_method,
    out: *mut metart_method,
    count: Option<&mut usize>,
) -> *mut metart_error {
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe {
        reply_list(out, count, || {
            Ok(given(method, "method")?.overloads().iter().copied().map(Some))
        })
    }
}

/// Those of its first overload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_method_parameters(
    method: metart_method,
    out: *mut metart_parameter_info,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let list = || {
        Ok(first(method)?.params.iter().map(|param| metart_parameter_info {
            name: metart_text::new(&param.name),
            type_: Some(param.ty),
            default_value: metart_text::new(param.default.as_ref().map_or("", |it| &it.text)),
        }))
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, list) }
}

/// This and every other list: fills `out` as far as `*count` allows, and sets `*count` to the total.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_modules(
    out: *mut metart_module,
    count: Option<&mut usize>,
) -> *mut metart_error {
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, || Ok(metart::modules().into_iter().map(Some))) }
}

/// The classes of one module, or of all if it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_classes(
    module: metart_module,
    out: *mut metart_type,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let classes = || module.map_or_else(metart::classes, |module| module.classes().collect());
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, || Ok(classes().into_iter().map(|class| Some(class.ty())))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_enums(
    out: *mut metart_type,
    count: Option<&mut usize>,
) -> *mut metart_error {
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, || Ok(metart::enums().into_iter().map(Some))) }
}

/// One for each overload of each free function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_functions(
    out: *mut metart_method,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let overloads = || {
        let sets = metart::names(SymbolKind::Function).into_iter().flat_map(metart::get_function);
        // An instance of a template is listed under its own name, not the template's.
        let is_own = |it: &&Method| it.functions().all(|function| function.name == it.name());
        Ok(sets.flat_map(|set| set.overloads()).filter(is_own).copied().map(Some))
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, overloads) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_variables(
    out: *mut metart_field,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let globals = || {
        Ok(metart::names(SymbolKind::Variable).into_iter().flat_map(metart::get_variable).map(Some))
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, globals) }
}

/// A type that is no enum has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_type_enumerators(
    type_: metart_type,
    out: *mut metart_enumerator_info,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let list = || {
        let ty = given(type_, "type")?;
        let describe = |it: &'static metart::model::Enumerator| {
            let value = Arg::number_as(ty, Number::Integer(it.value))?.into();
            Ok(metart_enumerator_info {
                value,
                name: metart_text::new(&it.name),
                doc: metart_text::new(&it.doc),
            })
        };
        ty.enumeration()
            .into_iter()
            .flat_map(|def| &def.enumerators)
            .map(describe)
            .collect::<Result<Vec<_>>>()
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, list) }
}

/// Its direct bases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_bases(
    type_: metart_type,
    out: *mut metart_base_info,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let list = || {
        Ok(class(type_)?.bases().map(|(_, base)| metart_base_info {
            type_: Some(base.ty),
            access: base.access.into(),
            is_virtual: base.is_virtual,
            offset: base.offset,
        }))
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, list) }
}

/// The fields that it declares, or its static data members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_fields(
    type_: metart_type,
    statics: bool,
    out: *mut metart_field,
    count: Option<&mut usize>,
) -> *mut metart_error {
    let list = |class: Klass| {
        class.fields().chain(class.statics()).filter(move |it| it.is_static() == statics).map(Some)
    };
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, || class(type_).map(list)) }
}

/// One for each overload that it declares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_class_methods(
    type_: metart_type,
    out: *mut metart_method,
    count: Option<&mut usize>,
) -> *mut metart_error {
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe { reply_list(out, count, || Ok(class(type_)?.methods().iter().copied().map(Some))) }
}

/// The elements of a container. Those of a map are pairs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_elements(
    value: Option<&metart_arg>,
    out: *mut metart_arg,
    count: Option<&mut usize>,
) -> *mut metart_error {
    // SAFETY: C gives an array of `*count` items, or null.
    unsafe {
        reply_list(out, count, || {
            Ok(container::elements(checked(value)?.object(PERMIT)?)?.map(metart_arg::from))
        })
    }
}
