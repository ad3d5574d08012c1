//! A parsed translation unit, its files and its errors.

use super::{Clang, Cursor, bytes, text};
use crate::error::{Error, Result};
use clang_sys::*;
use std::ffi::{CString, OsString, c_int, c_uint};
use std::marker::PhantomData;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To be saved as a precompiled header.
    Precompile,
    /// To be read whole.
    Whole,
    /// To be read without the declarations of its precompiled header.
    MainFile,
}

pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

/// An error.
pub struct Diagnostic<'tu> {
    pub message: String,
    /// Where it lies, then where each of its notes points.
    pub locations: Vec<Location<'tu>>,
}

/// The first `#include` that entered a file.
pub struct Inclusion<'tu> {
    pub file: File<'tu>,
    /// The file's name in that directive, then in each directive that led there.
    pub stack: Vec<Location<'tu>>,
}

fn c_string(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes).map_err(|_| Error::new("an argument holds a zero byte"))
}

impl Unit {
    pub fn parse(_: Clang, path: &Path, arguments: &[OsString], purpose: Purpose) -> Result<Unit> {
        let name = c_string(path.as_os_str().as_bytes())?;
        let owned = arguments.iter().map(|it| c_string(it.as_bytes()));
        let owned = owned.collect::<Result<Vec<_>>>()?;
        let argv: Vec<_> = owned.iter().map(|argument| argument.as_ptr()).collect();
        let options = match purpose {
            Purpose::Precompile => {
                CXTranslationUnit_Incomplete | CXTranslationUnit_ForSerialization
            }
            Purpose::Whole | Purpose::MainFile => CXTranslationUnit_None,
        };
        let index = query!(clang_createIndex(c_int::from(purpose == Purpose::MainFile), 0));
        let mut unit = Unit { index, raw: null_mut() };
        // SAFETY: the strings outlive the call, and the count is that of `argv`.
        let status = unsafe {
            let (file, count, out) = (name.as_ptr(), argv.len() as c_int, &raw mut unit.raw);
            clang_parseTranslationUnit2(
                index,
                file,
                argv.as_ptr(),
                count,
                null_mut(),
                0,
                options,
                out,
            )
        };
        match status {
            CXError_Success => Ok(unit),
            CXError_Crashed => Err(Error::new("libclang crashed while it read the headers")),
            _ => {
                Err(Error::new("libclang refuses its flags")
                    .help("check -std= and what follows `--`"))
            }
        }
    }

    /// Writes it as a precompiled header, even if it has errors.
    pub fn save(&self, path: &Path) -> Result<()> {
        let name = c_string(path.as_os_str().as_bytes())?;
        match query!(clang_saveTranslationUnit(self.raw, name.as_ptr(), 0)) {
            CXSaveError_None => Ok(()),
            _ => Err(Error::io("write", path, "is the disk full?")),
        }
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor::wrap(query!(clang_getTranslationUnitCursor(self.raw)))
    }

    pub fn main_file(&self) -> Option<File<'_>> {
        let name = c_string(&bytes(query!(clang_getTranslationUnitSpelling(self.raw)))).ok()?;
        let file = query!(clang_getFile(self.raw, name.as_ptr()));
        (!file.is_null()).then_some(File(file, PhantomData))
    }

    pub fn errors(&self) -> Vec<Diagnostic<'_>> {
        // `clang_getDiagnostic` would rebuild the whole set at each call. The unit owns the set and
        // its members: disposing of them does nothing.
        members(query!(clang_getDiagnosticSetFromTU(self.raw)))
            .filter(|&raw| query!(clang_getDiagnosticSeverity(raw)) >= CXDiagnostic_Error)
            .map(|raw| Diagnostic {
                message: text(query!(clang_getDiagnosticSpelling(raw))),
                locations: std::iter::once(raw)
                    .chain(members(query!(clang_getChildDiagnostics(raw))))
                    .map(|it| Location::wrap(query!(clang_getDiagnosticLocation(it))))
                    .collect(),
            })
            .collect()
    }

    /// Every file that was entered, each after its includer.
    pub fn inclusions(&self) -> Vec<Inclusion<'_>> {
        extern "C" fn add(
            file: CXFile,
            stack: *mut CXSourceLocation,
            len: c_uint,
            to: CXClientData,
        ) {
            // SAFETY: the stack has `len` locations, and `to` is the vector given below.
            unsafe {
                let stack = (0..len as usize).map(|at| Location::wrap(*stack.add(at))).collect();
                let file = File(file, PhantomData);
                (*to.cast::<Vec<Inclusion>>()).push(Inclusion { file, stack });
            }
        }
        let mut found = Vec::<Inclusion>::new();
        query!(clang_getInclusions(self.raw, add, (&raw mut found).cast()));
        found
    }

    pub fn contents<'tu>(&'tu self, file: File<'tu>) -> &'tu [u8] {
        let mut len = 0;
        let start = query!(clang_getFileContents(self.raw, file.0, &raw mut len));
        // SAFETY: the unit keeps the buffer of `len` bytes.
        if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), len) } }
    }
}

fn members(set: CXDiagnosticSet) -> impl Iterator<Item = CXDiagnostic> {
    let count = query!(clang_getNumDiagnosticsInSet(set));
    (0..count).map(move |at| query!(clang_getDiagnosticInSet(set, at)))
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the unit any more, and libclang ignores a null one.
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct File<'tu>(CXFile, PhantomData<&'tu Unit>);

impl File<'_> {
    /// As it was found, with any `..` and links.
    pub fn path(self) -> PathBuf {
        OsString::from_vec(bytes(query!(clang_getFileName(self.0)))).into()
    }
}

/// A place in a file. The default lies in none.
#[derive(Clone, Copy, Default)]
pub struct Location<'tu> {
    pub file: Option<File<'tu>>,
    pub line: u32,
    pub column: u32,
    pub offset: usize,
}

type Resolve = unsafe fn(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);

impl Location<'_> {
    /// For what a macro wrote, the place where the macro is used.
    pub(super) fn wrap(raw: CXSourceLocation) -> Self {
        Self::resolve(raw, clang_getExpansionLocation)
    }

    /// For what a macro wrote, the place in the macro.
    pub(super) fn spelled(raw: CXSourceLocation) -> Self {
        Self::resolve(raw, clang_getSpellingLocation)
    }

    fn resolve(raw: CXSourceLocation, resolve: Resolve) -> Self {
        let (mut file, mut line, mut column, mut offset) = (null_mut(), 0, 0, 0);
        // SAFETY: it writes only to these four.
        unsafe { resolve(raw, &raw mut file, &raw mut line, &raw mut column, &raw mut offset) };
        let file = (!file.is_null()).then_some(File(file, PhantomData));
        Location { file, line, column, offset: offset as usize }
    }
}
