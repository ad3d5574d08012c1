//! Loading modules, and looking names up in them.

use crate::boundary::value::metart_arg;
use crate::boundary::{PERMIT, given, guard, metart_error, metart_text, reply};
use crate::handles::{metart_field, metart_method, metart_module, metart_type};
use metart::model::Version;
use metart::{Module, Requirement};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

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
pub extern "C" fn metart_load(
    path: metart_text,
    requirement: metart_requirement,
    out: Option<&mut MaybeUninit<metart_module>>,
) -> *mut metart_error {
    reply(out, || {
        PERMIT
            .load_matching(OsStr::from_bytes(path.bytes()?).as_ref(), requirement.into())
            .map(Some)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_module_require(
    module: metart_module,
    requirement: metart_requirement,
) -> *mut metart_error {
    guard(|| given(module, "module")?.require(requirement.into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_module_describe(
    module: metart_module,
    out: Option<&mut MaybeUninit<metart_module_info>>,
) -> *mut metart_error {
    let describe = |module: Module| metart_module_info {
        name: metart_text::new(module.name()),
        path: metart_text::new(module.path().as_os_str().as_bytes()),
        major: module.version().major,
        minor: module.version().minor,
        signature: module.signature(),
    };
    reply(out, || given(module, "module").map(describe))
}

/// It loads the class's module from `METART_PATH` if need be.
#[unsafe(no_mangle)]
pub extern "C" fn metart_get_class(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_type>>,
) -> *mut metart_error {
    reply(out, || Ok(Some(metart::get_class(name.name()?)?.ty())))
}

/// Any type: `b2BodyType`, `unsigned`, `const char*`.
#[unsafe(no_mangle)]
pub extern "C" fn metart_get_type(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_type>>,
) -> *mut metart_error {
    reply(out, || metart::get_type(name.name()?).map(Some))
}

/// Like `metart_get_type`, but an unknown name gives a null type.
#[unsafe(no_mangle)]
pub extern "C" fn metart_find_type(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_type>>,
) -> *mut metart_error {
    reply(out, || metart::find_type(name.name()?))
}

/// By what `typeid(T).name()` gives. An unknown name gives a null type.
#[unsafe(no_mangle)]
pub extern "C" fn metart_find_mangled(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_type>>,
) -> *mut metart_error {
    reply(out, || Ok(metart::type_by_mangled(name.name()?)))
}

/// The error for a static type that `metart_find_mangled` does not know.
#[unsafe(no_mangle)]
pub extern "C" fn metart_undescribed(mangled: metart_text) -> *mut metart_error {
    guard(|| Err(metart::undescribed(mangled.name()?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_get_function(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_method>>,
) -> *mut metart_error {
    reply(out, || metart::get_function(name.name()?).map(Some))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_get_variable(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_field>>,
) -> *mut metart_error {
    reply(out, || metart::get_variable(name.name()?).map(Some))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_get_enumerator(
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    reply(out, || metart::get_enumerator(name.name()?).map(metart_arg::from))
}
