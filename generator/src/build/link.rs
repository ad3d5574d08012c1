//! Links a module's objects with its libraries, so that it finds those again when it is loaded.

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::flags::{LibraryName, is_archive, is_object};
use crate::symbols::Symbols;
use metart_model::abi;
use metart_model::blob::{Blob, BlobError};
use object::elf::Sym64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// A symbol that tells what is linked here from a library that holds meta objects among its code.
const MARK: &str = "metart_linked_by_metagen";

/// Whether the file was linked here. Modules of format 2 have no mark.
pub fn is_output(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else { return false };
    let blob = file.section_by_name(abi::BLOB_SECTION).and_then(|it| it.data().ok());
    file.dynamic_symbols().chain(file.symbols()).any(|it| it.name() == Ok(MARK))
        || blob.is_some_and(|it| matches!(Blob::open(it), Err(BlobError::Version(2))))
}

/// Has the loader give each inline variable and each static of a template one address in all modules.
/// GCC marks those so itself, and Clang does not.
pub fn share_statics(module: &mut [u8]) {
    let Ok(file) = object::File::parse(&*module) else { return };
    let Some((table, _)) = file.section_by_name(".dynsym").and_then(|it| it.file_range()) else {
        return;
    };
    let is_written = |index| {
        let name = file.section_by_index(index).and_then(|it| it.name()).unwrap_or_default();
        [".data", ".bss", ".tdata", ".tbss"].contains(&name)
    };
    let weak = file.dynamic_symbols().filter(|it| it.is_weak());
    let statics = weak.filter(|it| it.section_index().is_some_and(is_written));
    for index in statics.map(|it| it.index().0).collect::<Vec<_>>() {
        // `st_info` follows the name. Its high half is the binding, and 10 is `STB_GNU_UNIQUE`.
        let info = &mut module[table as usize + index * size_of::<Sym64<Endianness>>() + 4];
        *info = *info & 0xf | 10 << 4;
    }
}

pub struct Link<'a> {
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub scratch: &'a Path,
    /// Where the module will be written.
    pub output: &'a Path,
    /// A module that holds the library's object files already, and so their variables.
    pub beside: Option<&'a Path>,
}

impl Link<'_> {
    /// The bytes of the `.so`.
    pub fn run(&self, objects: impl Iterator<Item = PathBuf>) -> Result<Vec<u8>> {
        let (flags, linked) = (&self.compiler.flags, self.scratch.join("module.so"));
        let mut command = self.compiler.command();
        command.args(["-shared", "-fPIC", "-w", "-o"]).arg(&linked).args(objects);
        command.arg(format!("-Wl,--defsym={MARK}=0"));
        command.args(self.beside);
        for folder in &flags.library_folders {
            command.arg("-L").arg(folder);
        }
        // Archives may need each other in any order.
        command.arg("-Wl,--start-group");
        let files = self.symbols.into_iter().flat_map(|symbols| &symbols.files);
        for (name, file) in flags.libraries.iter().zip(files) {
            let folder =
                file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
            let is_shared = !is_archive(file) && !is_object(file);
            let joined = |flag: &str, rest: &OsStr| [flag.as_ref(), rest].join(OsStr::new(""));
            match name {
                LibraryName::Searched(name) => command.arg(joined("-l", name)),
                LibraryName::File(_) if is_object(file) && self.beside.is_some() => continue,
                LibraryName::File(_) if !is_shared => command.arg(file),
                // Named by its path, a library with no soname would be found only from here.
                LibraryName::File(_) => command
                    .arg("-L")
                    .arg(folder)
                    .arg(joined("-l:", file.file_name().unwrap_or_default())),
            };
            if let Some(path) = self.run_path(folder).filter(|_| is_shared) {
                command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(path);
            }
        }
        let output = self.compiler.run(command.arg("-Wl,--end-group").args(&flags.linker))?;
        if !output.status.success() {
            return Err(self.compiler.failure("link", &String::from_utf8_lossy(&output.stderr)));
        }
        std::fs::read(&linked).map_err(|cause| Error::io("read", &linked, cause))
    }

    /// How the loader is to find a library's folder, unless it looks there anyway.
    fn run_path(&self, folder: &Path) -> Option<OsString> {
        let real = folder.canonicalize().ok()?;
        if self.compiler.loader_searches(&real) {
            return None;
        }
        if folder.is_absolute() {
            return Some(folder.into());
        }
        let output_folder = std::path::absolute(self.output).ok()?.parent()?.canonicalize().ok()?;
        let shared = output_folder.ancestors().position(|ancestor| real.starts_with(ancestor))?;
        let down = real.strip_prefix(output_folder.ancestors().nth(shared)?).ok()?;
        Some(Path::new("$ORIGIN").join("../".repeat(shared)).join(down).into())
    }
}
