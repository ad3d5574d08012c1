//! Tells a header-only library that declares a few functions in vain from one that has a binary.

use super::{Headers, Origin};
use crate::clang::{Cursor, Kind, Unit};
use metart::model::Access;

/// A library with a binary leaves more than one function in this many to it.
const DEFINED_PER_STRAY: usize = 20;

/// Whether the library's headers define all their functions but a few, none of which an object
/// needs in order to exist.
pub fn has_stray_declarations(unit: &Unit, headers: &Headers) -> bool {
    let is_own = |it: &Cursor| {
        let header = it.location().file.and_then(|file| headers.find(&file.path()));
        header.is_some_and(|header| header.origin == Origin::Own)
    };
    let mut pending: Vec<_> = unit.root().children().into_iter().filter(is_own).collect();
    let (mut defined, mut strays) = (0, 0);
    while let Some(it) = pending.pop() {
        if it.is_record()
            || matches!(it.kind(), Kind::Namespace | Kind::Linkage | Kind::ClassTemplate)
        {
            pending.extend(it.children());
        } else if !it.is_function() || it.canonical() != it || it.is_deleted() || it.is_pure() {
            continue;
        } else if it.is_defaulted() || it.definition().is_some() {
            defined += 1;
        } else if it.is_virtual() {
            return false;
        } else if it.access() != Access::Private {
            if matches!(it.kind(), Kind::Constructor | Kind::Destructor)
                && !it.is_copy_constructor()
            {
                return false;
            }
            strays += 1;
        }
    }
    strays > 0 && defined >= DEFINED_PER_STRAY * strays
}
