//! Looks through the program and its shared libraries, as the dynamic loader has mapped them.

use crate::abi::{self, Descriptor};
use crate::model::blob::{Blob, BlobError};
use libc::{Elf64_Phdr, dl_phdr_info};
use object::NativeEndian;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

type Visitor<'a> = &'a mut dyn FnMut(&dl_phdr_info, &[Elf64_Phdr]);

fn each_image(mut visit: Visitor) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `visit` is the one given below.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (*visit.cast::<Visitor>())(&*info, headers);
        }
        0
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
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
    each_image(&mut |image, headers| {
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = image.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let end = start + header.p_memsz as usize;
            found.push(Segment { start, end, is_writable: header.p_flags & libc::PF_W != 0 });
        }
    });
    found
}

/// The segment that holds `address`; none for the heap and the stacks. It takes the loader's lock.
pub fn segment_of(address: usize) -> Option<Segment> {
    segments().into_iter().find(|segment| (segment.start..segment.end).contains(&address))
}

/// A number that changes whenever [`segments`] does.
pub fn segments_epoch() -> u64 {
    unsafe extern "C" fn first(info: *mut dl_phdr_info, _: usize, epoch: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `epoch` is the one given below.
        unsafe { *epoch.cast::<u64>() = (*info).dlpi_adds + (*info).dlpi_subs };
        1
    }
    let mut epoch = 0u64;
    // SAFETY: `epoch` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut epoch).cast()) };
    epoch
}

/// A module in memory, whose image another thread may yet close.
pub(super) struct Found {
    address: usize,
    /// The loader's name for its image, which is empty for the program.
    image: CString,
}

/// A module that stays loaded.
pub(super) struct Pinned(Found);

impl Found {
    /// Of its descriptor.
    pub fn address(&self) -> usize {
        self.address
    }

    /// Keeps its image loaded for good, whoever opened it. `None` if it has gone already.
    pub fn pin(self) -> Option<Pinned> {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        let stays =
            self.image.is_empty() || !unsafe { libc::dlopen(self.image.as_ptr(), flags) }.is_null();
        stays.then_some(Pinned(self))
    }
}

impl Pinned {
    pub fn address(&self) -> usize {
        self.0.address
    }

    pub fn path(&self) -> PathBuf {
        match self.0.image.is_empty() {
            true => std::env::current_exe().unwrap_or_default(),
            false => OsStr::from_bytes(self.0.image.to_bytes()).into(),
        }
    }

    pub fn descriptor(&self) -> &'static Descriptor {
        // SAFETY: our note points to a constant descriptor, and the image stays.
        unsafe { &*std::ptr::with_exposed_provenance(self.0.address) }
    }

    pub fn blob(&self) -> Result<Blob<'static>, BlobError> {
        match *self.descriptor() {
            Descriptor { version: abi::VERSION, blob, blob_len, .. } => {
                // SAFETY: a descriptor of our version points to its constant blob.
                Blob::open(unsafe { std::slice::from_raw_parts(blob, blob_len) })
            }
            Descriptor { version, .. } => Err(BlobError::Version(version)),
        }
    }
}

/// Every module that an ELF note points to.
pub(super) fn find_modules() -> Vec<Found> {
    let mut found = Vec::new();
    each_image(&mut |image, headers| {
        for header in headers.iter().filter(|header| header.p_type == libc::PT_NOTE) {
            let start = image.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let start = std::ptr::with_exposed_provenance(start);
            // SAFETY: a note segment is mapped while the loader's lock is held.
            let bytes = unsafe { std::slice::from_raw_parts(start, header.p_memsz as usize) };
            let notes = NoteIterator::<FileHeader64<NativeEndian>>::new(
                NativeEndian,
                header.p_align,
                bytes,
            );
            for note in notes.into_iter().flatten().map_while(Result::ok) {
                let is_ours = note.name() == abi::NOTE_NAME.as_bytes()
                    && note.n_type(NativeEndian).0 == abi::NOTE_TYPE;
                let Some(distance) = note.desc().first_chunk().filter(|_| is_ours) else {
                    continue;
                };
                let address = distance.as_ptr().addr();
                let address = address.wrapping_add_signed(i32::from_ne_bytes(*distance) as isize);
                // SAFETY: the loader's name is a C string.
                let image = unsafe { CStr::from_ptr(image.dlpi_name) }.to_owned();
                found.push(Found { address, image });
            }
        }
    });
    found
}
