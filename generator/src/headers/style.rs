//! What kind of library the headers are of, where they do not say: header-only, or written in C.

use super::origin::{Headers, Origin};
use crate::clang::{Cursor, CursorKind, Unit};
use crate::symbols::Symbols;
use metart_model::Access;

/// If more than one function in this many has no definition in the headers, the library has a binary.
const DEFINED_PER_STRAY: usize = 20;

/// Whether the library's headers define all their functions but a few, none of which an object
/// needs in order to exist.
pub fn has_stray_declarations(unit: &Unit, headers: &Headers) -> bool {
    let is_own = |it: &Cursor| headers.origin(*it) == Origin::Own;
    let mut pending: Vec<_> = unit.root().children().into_iter().filter(is_own).collect();
    let (mut defined, mut strays) = (0, 0);
    while let Some(it) = pending.pop() {
        if it.is_record()
            || matches!(
                it.kind(),
                CursorKind::Namespace | CursorKind::Linkage | CursorKind::ClassTemplate
            )
        {
            pending.extend(it.children());
        } else if !it.is_function() || it.canonical() != it || it.is_deleted() || it.is_pure() {
            continue;
        } else if it.is_defaulted() || it.definition().is_some() {
            defined += 1;
        } else if it.is_virtual() {
            return false;
        } else if it.access() != Access::Private {
            if matches!(it.kind(), CursorKind::Constructor | CursorKind::Destructor)
                && !it.is_copy_constructor()
            {
                return false;
            }
            strays += 1;
        }
    }
    strays > 0 && defined >= DEFINED_PER_STRAY * strays
}

/// Whether the libraries define the headers' functions under their C names, and not their C++ ones.
pub fn declares_c_functions(unit: &Unit, headers: &Headers, symbols: &Symbols) -> bool {
    let (mut c, mut cpp) = (0, 0);
    for cursor in unit.root().children() {
        let is_own = || headers.origin(cursor) == Origin::Own;
        match cursor.kind() {
            CursorKind::Function if is_own() && cursor.definition().is_none() => {
                match cursor.symbol() {
                    symbol if !symbol.starts_with("_Z") => {}
                    symbol if symbols.defines(&symbol) => cpp += 1,
                    _ => c += usize::from(symbols.defines(&cursor.name())),
                }
            }
            CursorKind::Namespace | CursorKind::Class | CursorKind::ClassTemplate if is_own() => {
                return false;
            }
            _ => {}
        }
    }
    c > 0 && cpp == 0
}
