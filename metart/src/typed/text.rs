//! Rust's strings as `const char*` and `std::string`, and back.

use super::class::{CppType, address};
use super::module::expect;
use crate::error::error;
use crate::standard::Text;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

/// What a `const char*` parameter takes. A `CStr` is passed as it is, and a `str` is copied, to add
/// its NUL.
pub trait CText {
    #[doc(hidden)]
    fn terminated(&self, buffer: &mut TextBuffer) -> Result<*const c_char>;
}

/// Room for a copy of a text, on the stack if that is short.
#[derive(Default)]
pub struct TextBuffer(SmallVec<[u8; 128]>);

#[cold]
fn holds_nul() -> Error {
    error!(Range, "the text holds a NUL, where a C string would end")
}

impl CText for [u8] {
    #[inline]
    fn terminated(&self, buffer: &mut TextBuffer) -> Result<*const c_char> {
        if self.contains(&0) {
            return Err(holds_nul());
        }
        buffer.0.reserve_exact(self.len() + 1);
        let copy = buffer.0.as_mut_ptr();
        // SAFETY: the buffer is empty, and has room for the text and its NUL.
        unsafe {
            crate::memory::copy(self.as_ptr(), copy, self.len());
            copy.add(self.len()).write(0);
        }
        Ok(copy.cast())
    }
}

impl CText for CStr {
    #[inline(always)]
    fn terminated(&self, _: &mut TextBuffer) -> Result<*const c_char> {
        Ok(self.as_ptr())
    }
}

macro_rules! forward {
    ($([$($generics:tt)*] $ty:ty => $target:expr;)*) => {$(
        impl<$($generics)*> CText for $ty {
            #[inline(always)]
            fn terminated(&self, buffer: &mut TextBuffer) -> Result<*const c_char> {
                $target(self).terminated(buffer)
            }
        }
    )*};
}

forward! {
    [] str => str::as_bytes;
    [] String => String::as_bytes;
    [] CString => CString::as_c_str;
    [] std::path::Path => path_bytes;
    [] std::path::PathBuf => path_bytes;
    [T: CText + ?Sized] &T => <&T as std::ops::Deref>::deref;
}

fn path_bytes(path: &std::path::Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// A text, or a null pointer.
#[inline]
pub fn optional_text(text: Option<&str>, buffer: &mut TextBuffer) -> Result<*const c_char> {
    text.map_or(Ok(std::ptr::null()), |it| it.terminated(buffer))
}

/// # Safety
/// `text` is null, or a C string that lives for `'a`.
#[inline]
pub unsafe fn c_str<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: it is not null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// A `std::string`, or the like.
///
/// # Safety
/// Its type is a standard string of bytes, which fits a [`StringStorage`].
pub unsafe trait NarrowString: CppType {
    fn adapter() -> &'static Text;
}

pub fn string_adapter<S: CppType>() -> Text {
    *S::cpp_type().as_narrow_string().expect("the bindings say that it is a string")
}

pub use crate::standard::Text as StringAdapter;

/// Room for a string on the stack.
pub type StringStorage = MaybeUninit<[usize; 4]>;

/// Destroys the string in a [`StringStorage`].
pub struct StackString<'a>(&'a mut StringStorage, &'static Text);

impl<'a> StackString<'a> {
    #[inline(always)]
    pub fn new<S: NarrowString>(storage: &'a mut StringStorage, bytes: &[u8]) -> Result<Self> {
        let text = S::adapter();
        // SAFETY: the storage is unused, and has room for this string.
        unsafe { text.construct(storage.as_mut_ptr().cast(), bytes) }?;
        Ok(StackString(storage, text))
    }

    #[inline(always)]
    pub fn address(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for StackString<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the string is live, and is not used again.
        unsafe { self.1.destroy(self.address()) }
    }
}

/// The bytes of the string that `call` makes.
///
/// # Safety
/// If `call` succeeds, it has constructed an `S` at the address that it is given.
#[inline(always)]
pub unsafe fn returned_bytes<S: NarrowString>(
    call: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Vec<u8>> {
    let (mut storage, text) = (StringStorage::uninit(), S::adapter());
    call(storage.as_mut_ptr().cast())?;
    let mut string = StackString(&mut storage, text);
    // SAFETY: the call has made the string.
    Ok(unsafe { text.read(string.address()) }.to_vec())
}

#[cold]
fn is_binary() -> Error {
    error!(Range, "the string is not UTF-8: call the function of the same name with `_bytes`")
}

#[inline]
pub fn utf8(bytes: Vec<u8>) -> Result<String> {
    match bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        true => Ok(unsafe { String::from_utf8_unchecked(bytes) }),
        false => String::from_utf8(bytes).map_err(|_| is_binary()),
    }
}

#[inline]
pub fn utf8_view(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| is_binary())
}

#[inline]
pub fn string_bytes<S: NarrowString>(string: &S) -> &[u8] {
    // SAFETY: the string is live, and does not change while it is borrowed.
    unsafe { S::adapter().read(address(string)) }
}

pub fn assign_string<S: NarrowString>(string: &mut S, bytes: &[u8]) {
    // SAFETY: the string is live, and may be written.
    expect(unsafe { S::adapter().assign(super::class::address_mut(string), bytes) });
}

/// The methods and the traits of a `std::string`.
#[doc(hidden)]
#[macro_export]
macro_rules! typed_string {
    ($ty:ty) => {
        const _: () = {
            use ::core::primitive::{bool, str, u8, usize};
            use $crate::typed::support as rt;
            unsafe impl rt::NarrowString for $ty {
                #[inline(always)]
                fn adapter() -> &'static rt::StringAdapter {
                    static __TEXT: ::std::sync::OnceLock<rt::StringAdapter> =
                        ::std::sync::OnceLock::new();
                    __TEXT.get_or_init(rt::string_adapter::<Self>)
                }
            }
            impl $ty {
                /// Its characters, without the NUL after them.
                #[inline]
                pub fn as_bytes(&self) -> &[u8] {
                    rt::string_bytes(self)
                }
                /// Its characters, if they are UTF-8.
                pub fn to_str(&self) -> ::core::result::Result<&str, ::core::str::Utf8Error> {
                    ::core::str::from_utf8(self.as_bytes())
                }
                /// Its length in bytes.
                pub fn len(&self) -> usize {
                    self.as_bytes().len()
                }
                /// Whether it has no character.
                pub fn is_empty(&self) -> bool {
                    self.as_bytes().is_empty()
                }
                /// Replaces its characters.
                pub fn assign(&mut self, __text: impl rt::AsRef<[u8]>) {
                    rt::assign_string(self, __text.as_ref())
                }
            }
            impl rt::AsRef<[u8]> for $ty {
                fn as_ref(&self) -> &[u8] {
                    self.as_bytes()
                }
            }
            impl rt::CText for $ty {
                fn terminated(&self, __to: &mut rt::TextBuffer) -> rt::Result<*const rt::c_char> {
                    rt::CText::terminated(self.as_bytes(), __to)
                }
            }
            impl rt::fmt::Display for $ty {
                fn fmt(&self, __f: &mut rt::fmt::Formatter<'_>) -> rt::fmt::Result {
                    __f.pad(&rt::String::from_utf8_lossy(self.as_bytes()))
                }
            }
            impl<T: rt::AsRef<[u8]> + ?::core::marker::Sized> rt::cmp::PartialEq<T> for $ty {
                fn eq(&self, __other: &T) -> bool {
                    self.as_bytes() == __other.as_ref()
                }
            }
        };
    };
}
