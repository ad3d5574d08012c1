//! Loading modules, and looking names up in them.

use crate::boundary::{answer, answer_list, given, guard, metart_error, metart_text};
use crate::field::metart_field;
use crate::method::metart_method;
use crate::types::metart_type;
use crate::value::metart_arg;
use metart::model::Version;
use metart::{Method, Module, Requirement, SymbolKind};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// cbindgen:ignore
pub type metart_module = Option<Module>;

/// What a client asks of a module. Zeros ask nothing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_requirement {
    /// The same major version, and this minor version or a later one.
    pub has_version: bool,
    pub major: u32,
    pub minor: u32,
    pub has_signature: bool,
    pub signature: u64,
}

#[repr(C)]
pub struct metart_module_info {
    pub name: metart_text,
    pub path: metart_text,
    pub major: u32,
    pub minor: u32,
    /// A hash of its layouts and its functions' types.
    pub signature: u64,
}

impl From<metart_requirement> for Requirement {
    fn from(it: metart_requirement) -> Requirement {
        Requirement {
            version: it.has_version.then_some(Version { major: it.major, minor: it.minor }),
            signature: it.has_signature.then_some(it.signature),
        }
    }
}

/// Every module defines this too, so a reference to it keeps a library of meta objects linked.
#[unsafe(no_mangle)]
pub extern "C" fn metart_module_anchor() {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_load(
    path: metart_text,
    requirement: metart_requirement,
    out: *mut metart_module,
) -> *mut metart_error {
    // SAFETY: the caller vouches for the pointers, and trusts the file.
    unsafe {
        answer(out, || {
            metart::load_matching(OsStr::from_bytes(path.bytes()?), requirement.into()).map(Some)
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_module_require(
    module: metart_module,
    requirement: metart_requirement,
) -> *mut metart_error {
    guard(|| given(module, "module")?.require(requirement.into()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_module_describe(
    module: metart_module,
    out: *mut metart_module_info,
) -> *mut metart_error {
    let describe = |module: Module| metart_module_info {
        name: metart_text::new(module.name()),
        path: metart_text::new(module.path().as_os_str().as_bytes()),
        major: module.version().major,
        minor: module.version().minor,
        signature: module.signature(),
    };
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || given(module, "module").map(describe)) }
}

/// This and every other list: fills `out` as far as `*count` allows, and sets `*count` to the total.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_modules(
    out: *mut metart_module,
    count: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, || Ok(metart::modules().into_iter().map(Some))) }
}

/// The classes of one module, or of all if it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_classes(
    module: metart_module,
    out: *mut metart_type,
    count: *mut usize,
) -> *mut metart_error {
    let classes = || module.map_or_else(metart::classes, |module| module.classes().collect());
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, || Ok(classes().into_iter().map(|class| Some(class.ty())))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_enums(
    out: *mut metart_type,
    count: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, || Ok(metart::enums().into_iter().map(Some))) }
}

/// One for each overload of each free function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_functions(
    out: *mut metart_method,
    count: *mut usize,
) -> *mut metart_error {
    let overloads = || {
        let sets = metart::names(SymbolKind::Function).into_iter().flat_map(metart::get_function);
        // An instance of a template is listed under its own name, not the template's.
        let is_own = |it: &&Method| it.functions().all(|function| function.name == it.name());
        Ok(sets.flat_map(|set| set.overloads()).filter(is_own).copied().map(Some))
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, overloads) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_variables(
    out: *mut metart_field,
    count: *mut usize,
) -> *mut metart_error {
    let globals = || {
        Ok(metart::names(SymbolKind::Variable).into_iter().flat_map(metart::get_variable).map(Some))
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, globals) }
}

/// It loads the class's module from `METART_PATH` if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_get_class(
    name: metart_text,
    out: *mut metart_type,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(Some(metart::get_class(name.name()?)?.ty()))) }
}

/// Any type: `b2BodyType`, `unsigned`, `const char*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_get_type(
    name: metart_text,
    out: *mut metart_type,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || metart::get_type(name.name()?).map(Some)) }
}

/// Like `metart_get_type`, but an unknown name gives a null type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_find_type(
    name: metart_text,
    out: *mut metart_type,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || metart::find_type(name.name()?)) }
}

/// By what `typeid(T).name()` gives. An unknown name gives a null type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_find_mangled(
    name: metart_text,
    out: *mut metart_type,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(metart::type_by_mangled(name.name()?))) }
}

/// The error for a static type that `metart_find_mangled` does not know.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_undescribed(mangled: metart_text) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| Err(metart::undescribed(unsafe { mangled.name() }?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_get_function(
    name: metart_text,
    out: *mut metart_method,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || metart::get_function(name.name()?).map(Some)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_get_variable(
    name: metart_text,
    out: *mut metart_field,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || metart::get_variable(name.name()?).map(Some)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_get_enumerator(
    name: metart_text,
    out: *mut metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || metart::get_enumerator(name.name()?).map(metart_arg::from)) }
}
