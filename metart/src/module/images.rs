//! Looks through the program and its shared libraries, as the dynamic loader has mapped them.

use crate::abi::{self, Descriptor};
use crate::model::blob::{Blob, BlobError};
use libc::{Elf64_Phdr, dl_phdr_info};
use object::NativeEndian;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

type Visitor<'a> = &'a mut dyn FnMut(&dl_phdr_info, &[Elf64_Phdr]);

pub(super) fn each_image(mut visit: Visitor) {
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

/// An image whose notes say that it holds modules. Another thread may yet close it.
pub(super) struct Image {
    /// Of its first note.
    address: usize,
    /// The loader's name for it, which is empty for the program.
    name: CString,
    /// The [`abi::VERSION`] of each module.
    versions: Vec<u32>,
    /// Its initialised writable data.
    data: Vec<Range<usize>>,
}

/// An image that stays loaded.
pub(super) struct Pinned(Image);

impl Image {
    /// Tells it from the other images in the process.
    pub fn address(&self) -> usize {
        self.address
    }

    /// Waits until it is relocated, and keeps it loaded for good, whoever opened it. `None` if it
    /// has gone already.
    pub fn pin(self) -> Option<Pinned> {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        let stays =
            self.name.is_empty() || !unsafe { libc::dlopen(self.name.as_ptr(), flags) }.is_null();
        stays.then_some(Pinned(self))
    }
}

impl Pinned {
    pub fn address(&self) -> usize {
        self.0.address
    }

    pub fn path(&self) -> PathBuf {
        match self.0.name.is_empty() {
            true => std::env::current_exe().unwrap_or_default(),
            false => OsStr::from_bytes(self.0.name.to_bytes()).into(),
        }
    }

    /// Each of its modules, or why that cannot be used.
    pub fn modules(&self) -> Vec<Result<(&'static Descriptor, Blob<'static>), BlobError>> {
        let mut descriptors = self.0.data.iter().cloned().flat_map(descriptors_in);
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
        self.0.versions.iter().map(module).collect()
    }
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
            ((&raw const (*it).mark).read_volatile() == abi::MARK
                && (&raw const (*it).address).read_volatile() == it
                && (*it).version == abi::VERSION)
                .then(|| &*it)
        }
    })
}

/// Every image that has a module's note.
pub(super) fn find_images() -> Vec<Image> {
    let mut found = Vec::new();
    each_image(&mut |image, headers| {
        let extent = |header: &Elf64_Phdr| {
            let start = image.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_filesz as usize
        };
        let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let (mut address, mut versions) = (None, Vec::new());
        for header in headers.iter().filter(|header| header.p_type == libc::PT_NOTE) {
            let Range { start, end } = extent(header);
            // A tool that removes a note may leave its header behind.
            if !loaded.clone().map(extent).any(|it| it.start <= start && end <= it.end) {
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
        found.extend(address.map(|address| {
            let data = loaded.filter(|it| it.p_flags & libc::PF_W != 0).map(extent).collect();
            // SAFETY: the loader's name is a C string.
            let name = unsafe { CStr::from_ptr(image.dlpi_name) }.to_owned();
            Image { address, name, versions, data }
        }));
    });
    found
}
