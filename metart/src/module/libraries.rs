//! The modules and the shared libraries that they need: their variables, and the slots through which
//! they call other libraries.

use super::images::each_image;
use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use object::elf;
use std::ffi::{CStr, CString};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

const NEEDED: usize = 1;
const PLT_SIZE: usize = 2;
const STRINGS: usize = 5;
const SYMBOLS: usize = 6;
const RELOCATIONS: usize = 7;
const RELOCATIONS_SIZE: usize = 8;
const SONAME: usize = 14;
const PLT: usize = 23;

/// A module or a library, which is never unloaded.
pub struct Image {
    path: CString,
    base: usize,
    extent: Range<usize>,
    /// What the loader makes read-only once it has filled it.
    sealed: Range<usize>,
    dynamic: Vec<[usize; 2]>,
    /// Its variables, with the thread-local ones of the calling thread.
    pub variables: Vec<Range<usize>>,
}

impl Image {
    fn new(image: &dl_phdr_info, headers: &[Elf64_Phdr]) -> Image {
        let base = image.dlpi_addr as usize;
        let of_kind = |kind| headers.iter().filter(move |it| it.p_type == kind);
        let range = |it: &Elf64_Phdr| {
            let start = base.wrapping_add(it.p_vaddr as usize);
            start..start + it.p_memsz as usize
        };
        let sealed = of_kind(libc::PT_GNU_RELRO).map(range).next().unwrap_or(0..0);
        let writable = of_kind(libc::PT_LOAD).filter(|it| it.p_flags & libc::PF_W != 0).map(range);
        let unsealed = |it: Range<usize>| match it.contains(&sealed.start) {
            true => sealed.end.min(it.end)..it.end,
            false => it,
        };
        let local = Some(image.dlpi_tls_data.expose_provenance()).filter(|&it| it != 0);
        let local = local.zip(of_kind(libc::PT_TLS).next());
        let local = local.map(|(start, it)| start..start + it.p_memsz as usize);
        let entries = of_kind(libc::PT_DYNAMIC).flat_map(|it| range(it).step_by(16));
        // SAFETY: the image is mapped while the loader's lock is held, and its name is a C string.
        unsafe {
            let entries = entries.map(|at| with_exposed_provenance::<[usize; 2]>(at).read());
            Image {
                path: CStr::from_ptr(image.dlpi_name).to_owned(),
                base,
                extent: of_kind(libc::PT_LOAD)
                    .map(range)
                    .reduce(|all, it| all.start..it.end)
                    .unwrap_or(0..0),
                dynamic: entries.take_while(|it| it[0] != 0).collect(),
                variables: writable.map(unsealed).chain(local).collect(),
                sealed,
            }
        }
    }

    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.dynamic.iter().filter(move |it| it[0] == tag).map(|it| it[1])
    }

    /// The loader has relocated the addresses in most images' tables, but not in all.
    fn table(&self, tag: usize) -> Option<usize> {
        let at = self.values(tag).next()?;
        Some(if self.extent.contains(&at) { at } else { self.base.wrapping_add(at) })
    }

    /// # Safety
    /// The image is mapped, and its own tables gave `offset`.
    unsafe fn string(&self, offset: usize) -> &CStr {
        // SAFETY: passed on from the caller.
        self.table(STRINGS)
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

    /// Has its calls of each function in `names` go to what `replace` gives for the name's index and
    /// the present function.
    ///
    /// # Safety
    /// Each replacement does all that the present function does.
    pub unsafe fn redirect(&self, names: &[&CStr], replace: &mut dyn FnMut(usize, usize) -> usize) {
        let kinds = match cfg!(target_arch = "aarch64") {
            true => [elf::R_AARCH64_JUMP_SLOT, elf::R_AARCH64_GLOB_DAT],
            false => [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT],
        };
        let Some(symbols) = self.table(SYMBOLS) else { return };
        let tables = [(PLT, PLT_SIZE), (RELOCATIONS, RELOCATIONS_SIZE)].into_iter();
        let tables = tables.filter_map(|(at, size)| self.table(at).zip(self.values(size).next()));
        for at in tables.flat_map(|(start, size)| (start..start + size).step_by(24)) {
            // SAFETY: the loader has used these very tables, and filled the slot.
            unsafe {
                let [offset, info] = with_exposed_provenance::<[usize; 2]>(at).read();
                if !kinds.iter().any(|it| it.0 == info as u32) {
                    continue;
                }
                let symbol = with_exposed_provenance::<Elf64_Sym>(symbols).add(info >> 32);
                let name = self.string((*symbol).st_name as usize);
                let Some(index) = names.iter().position(|it| *it == name) else { continue };
                let slot = self.base.wrapping_add(offset);
                // Until its first call, a slot leads back into its own image.
                let present = match with_exposed_provenance::<usize>(slot).read() {
                    lazy if self.extent.contains(&lazy) => self.resolve(name),
                    bound => bound,
                };
                if present != 0 {
                    self.fill(slot, replace(index, present));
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
            let is_sealed = self.sealed.contains(&slot) && page + size <= self.sealed.end;
            let protect = |how| libc::mprotect(with_exposed_provenance_mut(page), size, how) == 0;
            if !is_sealed || protect(libc::PROT_READ | libc::PROT_WRITE) {
                AtomicUsize::from_ptr(with_exposed_provenance_mut(slot))
                    .store(function, Ordering::Release);
                _ = is_sealed && protect(libc::PROT_READ);
            }
        }
    }
}

/// The modules and all that they need, but for the C library, the allocator and the runtime itself;
/// and the extent of every image in the process, sorted. It takes the loader's lock.
pub fn libraries() -> (Vec<Image>, Vec<Range<usize>>) {
    let mut images = Vec::new();
    each_image(&mut |image, headers| {
        let image = Image::new(image, headers);
        let names = |tag| -> Vec<CString> {
            // SAFETY: the image is mapped while the loader's lock is held.
            image.values(tag).map(|at| unsafe { image.string(at) }.to_owned()).collect()
        };
        images.push((names(SONAME), names(NEEDED), image));
    });
    let mut extents: Vec<_> = images.iter().map(|it| it.2.extent.clone()).collect();
    extents.sort_by_key(|it| it.start);

    let modules = crate::modules();
    let is_module = |it: &Image| {
        modules
            .iter()
            .any(|module| it.extent.contains(&std::ptr::from_ref(module.descriptor()).addr()))
    };
    let mut found: Vec<_> = images.extract_if(.., |it| is_module(&it.2)).collect();
    let mut next = 0;
    while let Some(needs) = found.get_mut(next).map(|it| std::mem::take(&mut it.1)) {
        let is_named = |path: &CStr, name: &CString| {
            let folder = path.to_bytes().strip_suffix(name.to_bytes());
            folder.is_some_and(|it| it.is_empty() || it.ends_with(b"/"))
        };
        found.extend(images.extract_if(.., |(own, _, image)| {
            needs.iter().any(|name| own.contains(name) || is_named(&image.path, name))
        }));
        next += 1;
    }
    // SAFETY: it only reads the process's auxiliary vector.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let system =
        [libc::malloc_usable_size as *const (), libc::gnu_get_libc_version as _, libraries as _];
    let is_system = |it: &Image| {
        it.base == loader || system.iter().any(|function| it.extent.contains(&function.addr()))
    };
    (found.into_iter().map(|it| it.2).filter(|it| !is_system(it)).collect(), extents)
}
