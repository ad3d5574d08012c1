//! Reads off an object file which entries would not link.
//!
//! `check` infers that from what libclang saw. This catches the rest: a header may define a function
//! for Clang and only declare it for GCC.

use crate::symbols::Symbols;
use foldhash::HashMap;
use metart_model::abi;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex};

pub struct Compiled<'a> {
    file: ElfFile64<'a, Endianness>,
    symbols: &'a Symbols,
}

/// The number of the chunk that a symbol is, whether or not its name is mangled.
fn chunk_number(name: &str) -> Option<usize> {
    name.rsplit_once(crate::emit::cpp::CHUNK_PREFIX)?.1.trim_end_matches('E').parse().ok()
}

impl<'a> Compiled<'a> {
    /// `None` for what is no ELF file, as with Clang's `-flto`, or if the C++ runtime was not found.
    pub fn read(bytes: &'a [u8], symbols: &'a Symbols) -> Option<Self> {
        let operator_new = "_Znwm";
        let file = ElfFile64::parse(bytes).ok().filter(|_| symbols.defines(operator_new))?;
        Some(Compiled { file, symbols })
    }

    /// Only C++ names count: sanitizers and the like bring C functions of their own to the link.
    fn missing(&self, symbol: &ElfSymbol64<'a, '_, Endianness>) -> Option<&'a str> {
        let name = symbol.name().ok().filter(|_| symbol.is_undefined() && !symbol.is_weak())?;
        (name.starts_with("_Z") && !self.symbols.defines(name)).then_some(name)
    }

    pub fn lacks_symbols(&self) -> bool {
        self.file.symbols().any(|symbol| self.missing(&symbol).is_some())
    }

    /// The index of each entry that leads to a missing symbol, with that symbol. Each function and
    /// variable must have a section of its own.
    pub fn unlinkable_entries(&self) -> Vec<(usize, &'a str)> {
        let chunk = |it: ElfSymbol64<Endianness>| {
            Some((it.section_index()?, chunk_number(it.name().ok()?)?))
        };
        let chunks: HashMap<_, _> = self.file.symbols().filter_map(chunk).collect();

        // Each use is a section, and an offset in it.
        let mut uses = HashMap::<SectionIndex, Vec<_>>::default();
        let mut pending = Vec::new();
        for section in self.file.sections() {
            for (offset, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let Ok(symbol) = self.file.symbol_by_index(index) else { continue };
                let user = (section.index(), offset as usize);
                match symbol.section_index() {
                    Some(used) => uses.entry(used).or_default().push(user),
                    None => pending.extend(self.missing(&symbol).map(|name| (user, name))),
                }
            }
        }
        let mut entries = Vec::new();
        while let Some(((section, offset), name)) = pending.pop() {
            match chunks.get(&section) {
                Some(chunk) => {
                    entries.push((chunk * abi::CHUNK_LEN + offset / size_of::<abi::Entry>(), name));
                }
                None => {
                    let users = uses.remove(&section).unwrap_or_default();
                    pending.extend(users.into_iter().map(|user| (user, name)));
                }
            }
        }
        entries
    }
}
