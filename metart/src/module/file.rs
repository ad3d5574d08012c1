//! Reads a module's metadata from its file, without running any of it.

use crate::error::error;
use crate::model::blob::{self, Blob};
use crate::{Result, abi};
use memmap2::Mmap;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::fs::File;
use std::path::Path;

pub(super) struct ModuleFile(Mmap);

impl ModuleFile {
    pub fn open(path: &Path) -> Result<ModuleFile> {
        if path.exists() && !path.is_file() {
            return Err(error!(Module, "it is not a file"));
        }
        // SAFETY: a file that changes while it is mapped would break the loader just as well.
        let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        map.map(ModuleFile).map_err(|cause| error!(Module, "{cause}"))
    }

    /// The wanted functions that it defines, with their addresses, if the file begins with `head`.
    pub fn functions(&self, head: &[u8], is_wanted: fn(&[u8]) -> bool) -> Vec<(usize, Vec<u8>)> {
        let elf = object::File::parse(&*self.0).ok().filter(|_| self.0.starts_with(head));
        let symbols = elf.iter().flat_map(|it| it.symbols().chain(it.dynamic_symbols()));
        let functions = symbols.filter(|it| it.kind() == SymbolKind::Text && it.is_definition());
        let named = functions.filter_map(|it| Some((it.address() as usize, it.name_bytes().ok()?)));
        named.filter(|it| is_wanted(it.1)).map(|(at, name)| (at, name.to_vec())).collect()
    }

    /// The blob of each module in the file: at least one.
    pub fn blobs(&self) -> Result<Vec<Blob<'_>>> {
        let no_module = |cause: &str| {
            error!(Module, "it is no module ({cause}): make one with `metagen HEADER -o NAME.so`")
        };
        let elf =
            object::File::parse(&*self.0).ok().filter(|elf| elf.kind() == ObjectKind::Dynamic);
        let elf = elf.ok_or_else(|| no_module("not a whole shared library"))?;
        let mut blobs = Vec::new();
        for section in elf.sections().filter(|section| section.name() == Ok(abi::BLOB_SECTION)) {
            let mut rest = section.data().unwrap_or_default();
            // The linker may pad between two blobs.
            while let Some(at) = rest.windows(blob::MAGIC.len()).position(|it| it == blob::MAGIC) {
                let blob = Blob::open(&rest[at..]).map_err(|cause| error!(Module, "{cause}"))?;
                rest = &rest[at + blob.len..];
                blobs.push(blob);
            }
        }
        let notes = elf.sections().filter(|section| section.kind() == SectionKind::Note);
        let name = abi::NOTE_NAME.as_bytes();
        let mut notes = notes.filter_map(|section| section.data().ok());
        if blobs.is_empty() {
            Err(no_module("it holds no meta objects"))
        } else if !notes.any(|notes| notes.windows(name.len()).any(|it| it == name)) {
            let section = format!(".note.{}", abi::NOTE_NAME);
            Err(error!(Module, "its section {section} has been removed: have strip keep it"))
        } else {
            Ok(blobs)
        }
    }
}
