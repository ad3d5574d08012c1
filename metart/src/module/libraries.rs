//! The modules and the shared libraries that they need: their variables, and the GOT slots through
//! which they call other libraries.

use super::file::ModuleFile;
use super::images::{MappedImage, each_image};
use libc::Elf64_Sym;
use object::elf::{self, DynamicTag};
use std::ffi::{CStr, CString, OsStr};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{from_ref, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A module or a library, which is never unloaded.
pub struct Library {
    path: CString,
    base: usize,
    pub extent: Range<usize>,
    /// Its code, as far as that can be read.
    pub text: Vec<Range<usize>>,
    /// What the loader makes read-only once it has relocated it.
    relro: Range<usize>,
    dynamic: Vec<[usize; 2]>,
    /// Its own name, and those of the libraries that it needs.
    sonames: Vec<CString>,
    needed: Vec<CString>,
    /// Its variables, with the thread-local ones of the calling thread.
    pub variables: Vec<Range<usize>>,
}

/// A word that the loader fills with the address of a symbol.
pub struct Relocation<'a> {
    pub slot: usize,
    pub name: &'a CStr,
    kind: u32,
}

impl Library {
    fn new(image: MappedImage) -> Library {
        let ranges = |kind| image.parts(kind).map(|(it, _)| it.start..it.end);
        let relro = ranges(libc::PT_GNU_RELRO).next().unwrap_or(0..0);
        let writable = image.parts(libc::PT_LOAD).filter(|it| it.0.is_writable).map(|(it, _)| {
            let has_relro = (it.start..it.end).contains(&relro.start);
            (if has_relro { relro.end.min(it.end) } else { it.start })..it.end
        });
        let tls = image.info.dlpi_tls_data.expose_provenance();
        let tls = ranges(libc::PT_TLS).filter(|_| tls != 0).map(|it| tls..tls + it.len());
        let entries = ranges(libc::PT_DYNAMIC).flat_map(|it| it.step_by(16));
        // SAFETY: the dynamic section is mapped, and is a list of such pairs.
        let entries = entries.map(|at| unsafe { with_exposed_provenance::<[usize; 2]>(at).read() });
        let code = libc::PF_R | libc::PF_X;
        let text = image.parts(libc::PT_LOAD).filter(|it| it.1.p_flags & code == code);
        let library = Library {
            path: image.name.to_owned(),
            base: image.info.dlpi_addr as usize,
            extent: ranges(libc::PT_LOAD).reduce(|all, it| all.start..it.end).unwrap_or(0..0),
            text: text.map(|(it, _)| it.start..it.end).collect(),
            dynamic: entries.take_while(|it| it[0] != 0).collect(),
            sonames: Vec::new(),
            needed: Vec::new(),
            variables: writable.chain(tls).collect(),
            relro,
        };
        // SAFETY: the image is mapped, and each offset is from its own dynamic section.
        let names =
            |tag| library.values(tag).map(|at| unsafe { library.string(at) }.to_owned()).collect();
        Library { sonames: names(elf::DT_SONAME), needed: names(elf::DT_NEEDED), ..library }
    }

    /// Whether a `DT_NEEDED` entry names it.
    fn is_named(&self, name: &CString) -> bool {
        let folder = self.path.to_bytes().strip_suffix(name.to_bytes());
        self.sonames.contains(name) || folder.is_some_and(|it| it.is_empty() || it.ends_with(b"/"))
    }

    fn values(&self, tag: DynamicTag) -> impl Iterator<Item = usize> {
        self.dynamic.iter().filter(move |it| it[0] == tag.0 as usize).map(|it| it[1])
    }

    /// The loader has relocated the addresses in most images' tables, but not in all.
    fn table(&self, tag: DynamicTag) -> Option<usize> {
        let at = self.values(tag).next()?;
        Some(if self.extent.contains(&at) { at } else { self.base.wrapping_add(at) })
    }

    /// # Safety
    /// The image is mapped, and its own tables gave `offset`.
    unsafe fn string(&self, offset: usize) -> &CStr {
        // SAFETY: an offset from its own tables is that of a C string in its string table.
        self.table(elf::DT_STRTAB)
            .map_or(c"", |it| unsafe { CStr::from_ptr(with_exposed_provenance(it + offset)) })
    }

    /// What the loader would bind `name` to.
    fn resolve(&self, name: &CStr) -> usize {
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        unsafe {
            let mut found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            if found.is_null() {
                let own = libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                found = if own.is_null() { own } else { libc::dlsym(own, name.as_ptr()) };
            }
            found.expose_provenance()
        }
    }

    /// # Safety
    /// The image stays mapped meanwhile.
    pub unsafe fn relocations(&self) -> impl Iterator<Item = Relocation<'_>> {
        let symbols = self.table(elf::DT_SYMTAB);
        let tables = [(elf::DT_JMPREL, elf::DT_PLTRELSZ), (elf::DT_RELA, elf::DT_RELASZ)];
        let tables = tables.map(|(at, size)| self.table(at).zip(self.values(size).next()));
        let entries =
            tables.into_iter().flatten().flat_map(|(at, size)| (at..at + size).step_by(24));
        // SAFETY: the loader has used these very tables.
        entries.filter_map(move |at| unsafe {
            let [offset, info] = with_exposed_provenance::<[usize; 2]>(at).read();
            let symbols = symbols.filter(|_| info >> 32 != 0)?;
            let symbol = with_exposed_provenance::<Elf64_Sym>(symbols).add(info >> 32);
            let name = self.string((*symbol).st_name as usize);
            Some(Relocation { slot: self.base.wrapping_add(offset), name, kind: info as u32 })
        })
    }

    /// The address and the name of each function that has no C++ name, and of `std::terminate`, as far
    /// as its file tells. None if the file is gone or has been replaced.
    ///
    /// # Safety
    /// The image is mapped.
    pub unsafe fn unmangled_functions(&self) -> Vec<(usize, Vec<u8>)> {
        let path = if self.path.is_empty() { b"/proc/self/exe" } else { self.path.to_bytes() };
        let Ok(file) = ModuleFile::open(OsStr::from_bytes(path).as_ref()) else {
            return Vec::new();
        };
        // SAFETY: an image begins with a readable page, which holds its headers and its build id.
        let head = unsafe { with_exposed_provenance::<[u8; 1024]>(self.extent.start).read() };
        let is_wanted = |name: &[u8]| !name.starts_with(b"_Z") || name == b"_ZSt9terminatev";
        let functions = file.functions(&head, is_wanted).into_iter();
        functions.map(|(offset, name)| (self.base.wrapping_add(offset), name)).collect()
    }

    /// Redirects its calls of each function in `names`. `replace` gets the name's index and the
    /// current function, and returns the new one.
    ///
    /// # Safety
    /// Each replacement does all that the current function does.
    pub unsafe fn redirect(&self, names: &[&CStr], replace: &mut dyn FnMut(usize, usize) -> usize) {
        let kinds = match cfg!(target_arch = "aarch64") {
            true => [elf::R_AARCH64_JUMP_SLOT, elf::R_AARCH64_GLOB_DAT],
            false => [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT],
        };
        // SAFETY: the library is never unloaded.
        for Relocation { slot, name, kind } in unsafe { self.relocations() } {
            let index = names.iter().position(|it| *it == name);
            let Some(index) = index.filter(|_| kinds.iter().any(|it| it.0 == kind)) else {
                continue;
            };
            // SAFETY: the loader has filled the slot.
            unsafe {
                // Until its first call, a slot leads back into its own image.
                let current = match with_exposed_provenance::<usize>(slot).read() {
                    lazy if self.extent.contains(&lazy) => self.resolve(name),
                    bound => bound,
                };
                if current != 0 {
                    self.fill(slot, replace(index, current));
                }
            }
        }
    }

    /// # Safety
    /// `slot` is one of its slots, and `function` may stand there.
    unsafe fn fill(&self, slot: usize, function: usize) {
        // SAFETY: the page is made writable, and left as it was found.
        unsafe {
            let size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let page = slot - slot % size;
            let is_read_only = self.relro.contains(&slot) && page + size <= self.relro.end;
            let protect = |how| libc::mprotect(with_exposed_provenance_mut(page), size, how) == 0;
            if !is_read_only || protect(libc::PROT_READ | libc::PROT_WRITE) {
                AtomicUsize::from_ptr(with_exposed_provenance_mut(slot))
                    .store(function, Ordering::Release);
                _ = is_read_only && protect(libc::PROT_READ);
            }
        }
    }
}

/// The image that holds `address`, which may be any. It takes the loader's lock.
pub fn library_at(address: usize) -> Option<Library> {
    let mut found = None;
    each_image(&mut |image| {
        if image.parts(libc::PT_LOAD).any(|(it, _)| (it.start..it.end).contains(&address)) {
            found = Some(Library::new(image));
        }
        found.is_none()
    });
    found
}

/// The modules and all that they need, but for the C library, the allocator and the runtime itself;
/// and the extent of every image in the process, sorted. It takes the loader's lock.
pub fn libraries() -> (Vec<Library>, Vec<Range<usize>>) {
    let mut others = Vec::new();
    each_image(&mut |image| {
        others.push(Library::new(image));
        true
    });
    let mut extents: Vec<_> = others.iter().map(|it| it.extent.clone()).collect();
    extents.sort_by_key(|it| it.start);

    let descriptors = crate::modules().into_iter().map(|it| from_ref(it.descriptor()).addr());
    let is_module = |it: &mut Library| descriptors.clone().any(|at| it.extent.contains(&at));
    let mut found: Vec<_> = others.extract_if(.., is_module).collect();
    let mut next = 0;
    while let Some(needed) = found.get(next).map(|it| it.needed.clone()) {
        found.extend(others.extract_if(.., |it| needed.iter().any(|name| it.is_named(name))));
        next += 1;
    }
    // SAFETY: it only reads the process's auxiliary vector.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let system =
        [libc::malloc_usable_size as *const (), libc::gnu_get_libc_version as _, libraries as _];
    let is_system = |it: &Library| {
        it.base == loader || system.iter().any(|function| it.extent.contains(&function.addr()))
    };
    (found.into_iter().filter(|it| !is_system(it)).collect(), extents)
}
