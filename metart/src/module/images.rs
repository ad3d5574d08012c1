//! Looks through the program and its shared libraries, as the dynamic loader has mapped them.

use crate::abi::{self, Descriptor};
use crate::model::blob::{Blob, BlobError};
use libc::{Elf64_Phdr, dl_phdr_info};
use object::NativeEndian;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::offset_of;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The program or a shared library. It stays mapped while this lasts, since the loader's lock is held.
pub(super) struct MappedImage<'a> {
    pub info: &'a dl_phdr_info,
    /// The loader's name for it, which is empty for the program.
    pub name: &'a CStr,
    headers: &'a [Elf64_Phdr],
}

impl MappedImage<'_> {
    /// Its program headers of one kind, each with its addresses in memory.
    pub fn parts(&self, kind: u32) -> impl Iterator<Item = (Segment, &Elf64_Phdr)> {
        self.headers.iter().filter(move |it| it.p_type == kind).map(|it| {
            let start = self.info.dlpi_addr.wrapping_add(it.p_vaddr) as usize;
            let end = start + it.p_memsz as usize;
            (Segment { start, end, is_writable: it.p_flags & libc::PF_W != 0 }, it)
        })
    }
}

type Visitor<'a> = &'a mut dyn FnMut(MappedImage) -> bool;

/// Visits each image, for as long as `visit` returns true.
pub(super) fn each_image(mut visit: Visitor) {
    unsafe extern "C" fn next(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `visit` is the one given below.
        unsafe {
            let (info, name) = (&*info, CStr::from_ptr((*info).dlpi_name));
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            c_int::from(!(*visit.cast::<Visitor>())(MappedImage { info, name, headers }))
        }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(next), (&raw mut visit).cast()) };
}

/// A mapped part of the program or of a shared library.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: usize,
    pub end: usize,
    pub is_writable: bool,
}

/// Every segment that is mapped now. It takes the loader's lock.
pub fn segments() -> Vec<Segment> {
    let mut found = Vec::new();
    each_image(&mut |image| {
        found.extend(image.parts(libc::PT_LOAD).map(|it| it.0));
        true
    });
    found
}

/// The segment that holds `address`; none for the heap and the stacks. It takes the loader's lock.
pub fn segment_of(address: usize) -> Option<Segment> {
    segments().into_iter().find(|segment| (segment.start..segment.end).contains(&address))
}

/// A number that changes whenever [`segments`] does.
pub fn segments_epoch() -> u64 {
    let mut epoch = 0;
    each_image(&mut |first| {
        epoch = first.info.dlpi_adds + first.info.dlpi_subs;
        false
    });
    epoch
}

/// An image whose notes say that it holds modules. Another thread may yet close it.
pub(super) struct ModuleImage {
    /// Of its first note, which tells it from the other images in the process.
    pub address: usize,
    name: CString,
    /// The [`abi::VERSION`] of each module.
    versions: Vec<u32>,
    /// Its initialised writable data.
    data: Vec<Range<usize>>,
}

type FoundModule = Result<(&'static Descriptor, Blob<'static>), BlobError>;

impl ModuleImage {
    pub fn path(&self) -> PathBuf {
        match self.name.is_empty() {
            true => std::env::current_exe().unwrap_or_default(),
            false => OsStr::from_bytes(self.name.to_bytes()).into(),
        }
    }

    /// Waits until it is relocated, and keeps it loaded for good, whoever opened it. Then gives each
    /// of its modules, or why that cannot be used. `None` if the image has gone already.
    pub fn pin_modules(&self) -> Option<Vec<FoundModule>> {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        if !self.name.is_empty() && unsafe { libc::dlopen(self.name.as_ptr(), flags) }.is_null() {
            return None;
        }
        let mut descriptors = self.data.iter().cloned().flat_map(descriptors_in);
        let module = |&version: &u32| {
            if version != abi::VERSION {
                return Err(BlobError::Version(version));
            }
            let lost = || BlobError::Damaged("its descriptor is missing".to_owned());
            let descriptor = descriptors.next().ok_or_else(lost)?;
            // SAFETY: a descriptor of our version points to its constant blob.
            let blob = unsafe { std::slice::from_raw_parts(descriptor.blob, descriptor.blob_len) };
            Ok((descriptor, Blob::open(blob)?))
        };
        Some(self.versions.iter().map(module).collect())
    }
}

/// Reads a word of an image's data. It may lie between two variables, where AddressSanitizer would
/// report any read that the compiler had written.
///
/// # Safety
/// The word is mapped.
#[inline]
pub(crate) unsafe fn read_unwatched(address: usize) -> usize {
    let word;
    // SAFETY: it only reads that word.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("ldr {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly));
    }
    word
}

/// The descriptors of our version in the data of a pinned image.
fn descriptors_in(data: Range<usize>) -> impl Iterator<Item = &'static Descriptor> {
    let last = data.end.saturating_sub(size_of::<Descriptor>());
    let first = data.start.next_multiple_of(align_of::<Descriptor>());
    (first..last + 1).step_by(align_of::<Descriptor>()).filter_map(|address| {
        let it = std::ptr::with_exposed_provenance::<Descriptor>(address);
        // SAFETY: the words are mapped for good. Only a constant descriptor holds the mark and its
        // own address, and whatever else lies here is only compared with those.
        unsafe {
            (read_unwatched(address) as u64 == abi::MARK
                && read_unwatched(address + offset_of!(Descriptor, address)) == address
                && (*it).version == abi::VERSION)
                .then(|| &*it)
        }
    })
}

/// Every image that has a module's note.
pub(super) fn module_images() -> Vec<ModuleImage> {
    let mut found = Vec::new();
    each_image(&mut |image| {
        let from_file =
            |(it, header): (Segment, &Elf64_Phdr)| it.start..it.start + header.p_filesz as usize;
        let (mut address, mut versions) = (None, Vec::new());
        for Range { start, end } in image.parts(libc::PT_NOTE).map(from_file) {
            // A tool that removes a note may leave its header behind.
            if !image
                .parts(libc::PT_LOAD)
                .map(from_file)
                .any(|it| it.start <= start && end <= it.end)
            {
                continue;
            }
            let first = std::ptr::with_exposed_provenance(start);
            // SAFETY: it is mapped while the loader's lock is held.
            let bytes = unsafe { std::slice::from_raw_parts(first, end - start) };
            // Not the header's alignment: mold puts all notes under one, and aligns each for itself.
            let notes = NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, 4, bytes);
            let notes = notes.into_iter().flatten().map_while(Result::ok);
            for note in notes.filter(|note| note.name() == abi::NOTE_NAME.as_bytes()) {
                address.get_or_insert(start);
                // Version 2 gave its notes the type 1.
                versions.push(note.n_type(NativeEndian).0.max(2));
            }
        }
        if let Some(address) = address {
            let data =
                image.parts(libc::PT_LOAD).filter(|it| it.0.is_writable).map(from_file).collect();
            found.push(ModuleImage { address, name: image.name.to_owned(), versions, data });
        }
        true
    });
    found
}
