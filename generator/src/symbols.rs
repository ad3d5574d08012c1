//! What the named libraries, their dependencies and the runtimes define.

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::flags::LibraryName;
use foldhash::HashSet;
use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, ElfFile64};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef, elf,
};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A library may be huge, so only its tables are read.
type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

const LONGEST_LINKER_SCRIPT: u64 = 1 << 16;

pub struct Symbols {
    defined: HashSet<Box<[u8]>>,
    /// The file that each named library turned out to be.
    pub files: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    folders: Vec<PathBuf>,
    follows_dependencies: bool,
}

impl Symbols {
    /// Those of the runtimes, and of any library that is named. The loader also searches what those
    /// depend on, but the linker of a program does not.
    pub fn read(compiler: &Compiler, follows_dependencies: bool) -> Result<Symbols> {
        let flags = &compiler.flags;
        let folders = [&flags.library_folders[..], &compiler.library_folders].concat();
        let (defined, seen) = Default::default();
        let mut symbols =
            Symbols { defined, files: Vec::new(), seen, folders, follows_dependencies };
        for library in &flags.libraries {
            let path = match library {
                LibraryName::File(path) => path.clone(),
                LibraryName::Searched(name) => symbols.search(name).ok_or_else(|| {
                    Error::new(format!("cannot find the library -l{}", name.display()))
                        .help("install its development package, or name its folder with -L")
                })?,
            };
            symbols.add(&path)?;
            symbols.files.push(path);
        }
        symbols.follows_dependencies = true;
        for runtime in ["c", "m", "gcc", "gcc_s", flags.runtime()] {
            symbols.add_if_found(symbols.search(runtime.as_ref()));
        }
        Ok(symbols)
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.defined.contains(symbol.as_bytes())
    }

    /// The file that `-lNAME` stands for.
    fn search(&self, name: &OsStr) -> Option<PathBuf> {
        let with = |end: &str| ["lib".as_ref(), name, end.as_ref()].join(OsStr::new(""));
        let names: Vec<OsString> = match name.as_bytes().strip_prefix(b":") {
            Some(exact) => vec![OsStr::from_bytes(exact).into()],
            None => vec![with(".so"), with(".a")],
        };
        let paths = self.folders.iter().flat_map(|it| names.iter().map(|name| it.join(name)));
        paths.into_iter().find(|path| path.is_file())
    }

    /// A dependency that is missing only leaves its symbols out.
    fn add_if_found(&mut self, path: Option<PathBuf>) {
        let _ = path.map(|path| self.add(&path));
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let fail = |cause: &dyn std::fmt::Display| Error::io("read the library", path, cause);
        if !self.seen.insert(path.canonicalize().map_err(|cause| fail(&cause))?) {
            return Ok(());
        }
        let file = &ReadCache::new(File::open(path).map_err(|cause| fail(&cause))?);
        let start = || {
            let len = file.len().unwrap_or(0).min(LONGEST_LINKER_SCRIPT);
            file.read_bytes_at(0, len).unwrap_or_default()
        };
        let folder = path.parent().unwrap_or(path);
        if let Ok(archive) = ArchiveFile::parse(file) {
            // The index is what a linker goes by, and it covers members compiled for LTO.
            let index = archive.symbols().map_err(|cause| fail(&cause))?;
            self.defined.extend(index.into_iter().flatten().flatten().map(|it| it.name().into()));
        } else if let Ok(elf) = Elf::parse(file) {
            self.add_elf(&elf, folder);
        } else if start().starts_with(b"BC\xc0\xde") {
            return Err(fail(&"it is LLVM bitcode").help("name an archive that holds it: `ar rcs`"));
        } else if let Some(script) = linker_script(start()) {
            for word in script.split(|c: char| c.is_whitespace() || "(),".contains(c)) {
                let found = match word.strip_prefix("-l") {
                    Some(name) => self.search(name.as_ref()),
                    None => self.locate(word.as_ref(), &[folder.to_owned()]),
                };
                self.add_if_found(found);
            }
        } else {
            return Err(fail(&"it is no 64-bit .so, .a or .o file"));
        }
        Ok(())
    }

    fn locate(&self, name: &Path, first: &[PathBuf]) -> Option<PathBuf> {
        first.iter().chain(&self.folders).map(|folder| folder.join(name)).find(|it| it.is_file())
    }

    fn add_elf(&mut self, elf: &Elf, folder: &Path) {
        let table = match elf.kind() {
            ObjectKind::Relocatable => elf.symbols(),
            _ => elf.dynamic_symbols(),
        };
        let defined = table.filter(|symbol| !symbol.is_undefined() && !symbol.is_local());
        self.defined.extend(defined.filter_map(|it| it.name_bytes().ok()).map(Into::into));
        let is_lto_table = |name: &str| name.starts_with(".gnu.lto_.symtab");
        for section in elf.sections().filter(|section| section.name().is_ok_and(is_lto_table)) {
            self.defined
                .extend(lto_definitions(section.data().unwrap_or_default()).map(Into::into));
        }
        if !self.follows_dependencies {
            return;
        }

        let run_paths = dynamic_strings(elf, &[elf::DT_RUNPATH, elf::DT_RPATH]).join(":");
        let run_paths = run_paths.replace("$ORIGIN", &folder.to_string_lossy());
        let first: Vec<_> = std::env::split_paths(&run_paths).chain([folder.to_owned()]).collect();
        for needed in dynamic_strings(elf, &[elf::DT_NEEDED]) {
            self.add_if_found(self.locate(needed.as_ref(), &first));
        }
    }
}

fn linker_script(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| text.contains("GROUP") || text.contains("INPUT"))
}

fn dynamic_strings(elf: &Elf, tags: &[elf::DynamicTag]) -> Vec<String> {
    let read = || {
        let (endian, data, sections) = (elf.endian(), elf.data(), elf.elf_section_table());
        let (entries, link) = sections.dynamic(endian, data).ok()??;
        let strings = sections.strings(endian, data, link).ok()?;
        let wanted = entries.iter().filter(|entry| tags.contains(&entry.tag(endian)));
        let values = wanted.filter_map(|entry| entry.string(endian, strings).ok());
        Some(values.map(|value| String::from_utf8_lossy(value).into_owned()).collect())
    };
    read().unwrap_or_default()
}

/// The symbols that an object of `g++ -flto` defines. Each row is a name, a group, a kind and 13
/// bytes more; kinds 2 and 3 are undefined.
fn lto_definitions(mut table: &[u8]) -> impl Iterator<Item = &[u8]> {
    let rows = std::iter::from_fn(move || {
        let mut parts = table.splitn(3, |&byte| byte == 0);
        let (name, rest) = (parts.next()?, parts.nth(1)?);
        table = rest.get(14..)?;
        Some((name, rest[0]))
    });
    rows.filter(|(_, kind)| !matches!(kind, 2 | 3)).map(|(name, _)| name)
}
