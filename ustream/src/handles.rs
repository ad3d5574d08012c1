//! Safe forms of the public functions, for a front end.
//!
//! A [`Permit`] is the user's guarantee that the library's objects are valid, that no other thread
//! changes them during a call, and that the streams which they load are trusted.

use crate::PathValue;
use metart::managed::{Handle, Permit};
use metart::{Object, Ref, Result};
use std::path::Path;

/// The object that a handle is, as its dynamic class.
fn root(object: &Handle) -> Result<Ref<'_>> {
    Ref::new(object.arg()?.most_derived())
}

fn adopt(permit: Permit, loaded: Result<Object>) -> Result<Handle> {
    Ok(crate::read::own_root(permit, loaded?.into_value()))
}

/// See [`crate::dump`].
pub fn dump(object: &Handle) -> Result<Vec<u8>> {
    // SAFETY: the handle's permit guarantees a valid object that does not change meanwhile.
    unsafe { crate::dump(root(object)?) }
}

/// See [`crate::save_file`].
pub fn save_file(path: &Path, object: &Handle) -> Result<()> {
    // SAFETY: the handle's permit guarantees a valid object that does not change meanwhile.
    unsafe { crate::save_file(path, root(object)?) }
}

/// See [`crate::load`].
pub fn load(permit: Permit, bytes: &[u8]) -> Result<Handle> {
    // SAFETY: the permit guarantees that the stream is trusted.
    adopt(permit, unsafe { crate::load(bytes) })
}

/// See [`crate::load_file`].
pub fn load_file(permit: Permit, path: &Path) -> Result<Handle> {
    // SAFETY: the permit guarantees that the stream is trusted.
    adopt(permit, unsafe { crate::load_file(path) })
}

/// See [`crate::clone`].
pub fn clone(object: &Handle) -> Result<Handle> {
    // SAFETY: the handle's permit guarantees a valid object that does not change meanwhile.
    adopt(object.permit(), unsafe { crate::clone(root(object)?) })
}

/// See [`crate::equal`].
pub fn equal(left: &Handle, right: &Handle) -> Result<bool> {
    // SAFETY: a permit guarantees valid objects that do not change meanwhile.
    unsafe { crate::equal(root(left)?, root(right)?) }
}

/// See [`crate::snapshot`].
pub fn snapshot(_: Permit, roots: &[(&str, Ref)], names: &[(&str, Ref)]) -> Result<Vec<PathValue>> {
    // SAFETY: a permit guarantees valid objects that do not change meanwhile.
    unsafe { crate::snapshot(roots, names) }
}
