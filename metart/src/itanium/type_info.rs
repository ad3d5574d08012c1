//! Reads `std::type_info` objects, as section 2.9.5 of the Itanium C++ ABI lays them out.

use crate::model::demangle_type;
use crate::sync::Memo;
use std::ffi::{CStr, c_char, c_long, c_void};

#[repr(C)]
struct Header {
    vtable: *const *const Header,
    name: *const c_char,
}

#[repr(C)]
struct SingleBase {
    header: Header,
    base: &'static Header,
}

#[repr(C)]
struct ManyBases {
    header: Header,
    flags: u32,
    count: u32,
    bases: [BaseInfo; 0],
}

#[repr(C)]
struct BaseInfo {
    base: &'static Header,
    offset_and_flags: c_long,
}

/// A `std::type_info`.
#[derive(Clone, Copy)]
pub struct TypeInfo(*const Header);

/// A direct base, as type information tells it.
#[derive(Clone, Copy)]
pub(super) struct BaseLink {
    pub info: TypeInfo,
    is_virtual: bool,
    /// Of the base itself or, for a virtual one, of the vtable slot that holds its offset.
    offset: isize,
}

impl BaseLink {
    /// # Safety
    /// `derived` is a live object of the class that has this base.
    pub unsafe fn locate(self, derived: *mut u8) -> *mut u8 {
        if !self.is_virtual {
            return derived.wrapping_offset(self.offset);
        }
        // SAFETY: a class with a virtual base begins with a vtable pointer, and the ABI puts the
        // base's offset in that slot.
        let offset =
            unsafe { derived.cast::<*const isize>().read().byte_offset(self.offset).read() };
        derived.wrapping_offset(offset)
    }
}

impl TypeInfo {
    /// # Safety
    /// `address` is null, or a `std::type_info` in code that stays loaded.
    pub unsafe fn new(address: *const c_void) -> Option<TypeInfo> {
        (!address.is_null()).then_some(TypeInfo(address.cast()))
    }

    /// The type information of a polymorphic object's complete class, unless that class was
    /// compiled without any.
    ///
    /// # Safety
    /// `object` begins with a vtable pointer.
    pub unsafe fn of_object(object: *const u8) -> Option<TypeInfo> {
        // SAFETY: the word before a vtable's address point is its `type_info`, or null.
        unsafe { TypeInfo::new(object.cast::<*const *const c_void>().read().sub(1).read()) }
    }

    /// What `name()` gives.
    pub fn mangled(self) -> &'static str {
        // SAFETY: every `type_info` points to a constant C string.
        let name = unsafe { CStr::from_ptr((*self.0).name) }.to_str().unwrap_or_default();
        // GCC marks the names of types with internal linkage so.
        name.strip_prefix('*').unwrap_or(name)
    }

    /// The name as C++ spells it.
    pub fn readable_name(self) -> String {
        // Demangling takes longer than a throw.
        static KNOWN: Memo<String, &str> = Memo::new();
        KNOWN.get(self.mangled().to_owned(), || demangle_type(self.mangled()).leak()).to_owned()
    }

    pub(super) fn bases(self) -> Vec<BaseLink> {
        // SAFETY: `type_info` is itself polymorphic, and its dynamic class tells its layout.
        let layout = unsafe { TypeInfo::of_object(self.0.cast()) }.map(TypeInfo::mangled);
        match layout.unwrap_or_default() {
            // The second is libstdc++'s subclass for `std::ios_base::failure`.
            "N10__cxxabiv120__si_class_type_infoE" | "St19__iosfail_type_info" => {
                // SAFETY: the dynamic class has just been checked.
                let base = unsafe { (*self.0.cast::<SingleBase>()).base };
                vec![BaseLink { info: TypeInfo(base), is_virtual: false, offset: 0 }]
            }
            "N10__cxxabiv121__vmi_class_type_infoE" => {
                let many = self.0.cast::<ManyBases>();
                // SAFETY: the dynamic class has just been checked; `count` entries follow it.
                let bases: &[BaseInfo] = unsafe {
                    let first = (&raw const (*many).bases).cast();
                    std::slice::from_raw_parts(first, (*many).count as usize)
                };
                let link = |base: &BaseInfo| BaseLink {
                    info: TypeInfo(base.base),
                    is_virtual: base.offset_and_flags & 1 != 0,
                    offset: (base.offset_and_flags >> 8) as isize,
                };
                bases.iter().map(link).collect()
            }
            _ => Vec::new(),
        }
    }

    /// All bases, nearest first.
    pub(crate) fn ancestors(self) -> Vec<TypeInfo> {
        let mut found = self.bases();
        let mut next = 0;
        while let Some(link) = found.get(next) {
            found.extend(link.info.bases());
            next += 1;
        }
        found.iter().map(|link| link.info).collect()
    }
}
