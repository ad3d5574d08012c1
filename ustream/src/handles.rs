//! Safe forms of the public functions, for a front end.
//!
//! A [`Permit`] is the user's guarantee that the library's objects are valid, that no other thread
//! changes them during a call, and that the streams which they load are trusted.

use crate::format::tables::ROOT;
use crate::inspect::paths::{Context, Folding, Options, walk_paths};
use crate::inspect::{Field, with_graph};
use crate::write::{self, Purpose, WriteContext};
use crate::{Leaf, PathValue};
use metart::managed::{Handle, Permit};
use metart::{Arg, Object, Ref, Result};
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

/// Like [`dump`], for an object that has no handle.
pub fn dump_value(_: Permit, object: Arg) -> Result<Vec<u8>> {
    // SAFETY: the permit guarantees a valid object that does not change meanwhile.
    unsafe { crate::dump(Ref::new(object.most_derived())?) }
}

/// Takes a value with its path, its innermost field, and whether it lies in the root itself.
pub type ValueVisitor<'v> = &'v mut dyn FnMut(&str, Leaf, Option<&Field>, bool);

/// Visits the values that [`snapshot`] would list, but for those under a field that it `skips`.
pub fn each_value(
    object: &Handle,
    skips: &dyn Fn(&Field) -> bool,
    each: ValueVisitor,
) -> Result<()> {
    // SAFETY: the handle's permit guarantees a valid object that does not change meanwhile.
    let root = unsafe { WriteContext::of_thread().root(root(object)?, Purpose::Snapshot) }?;
    let options = Options { folding: Folding::Plain, skips: Some(skips), ..Options::default() };
    with_graph(&write::encode(&[root], Purpose::Snapshot)?, |graph| {
        walk_paths(graph, &options, &mut |path: &str, leaf, context: Context| {
            each(path, leaf, context.field, context.entry == ROOT)
        });
        Ok(())
    })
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
