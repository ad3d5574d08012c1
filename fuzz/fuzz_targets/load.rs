//! Fuzzes the loader. Any input must give an error, or a graph whose every pointer can be followed.
//!
//! A graph that loads may break its classes' invariants, so it is saved again and never destroyed.

#![no_main]

use metart::{Result, Type};

/// Stores the zoo's `Secret` as the samples do.
struct Secrets(Type, Type);

// SAFETY: both functions construct a value. A `Secret` is one pointer, which nothing here follows.
unsafe impl ustream::Codec for Secrets {
    fn class(&self) -> Type {
        self.0
    }

    fn stand_in(&self) -> Type {
        self.1
    }

    unsafe fn save(&self, _: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: `Codec::save` gets uninitialised storage for one stand-in, which is a `self.1`.
        unsafe { self.1.default_construct(place) }
    }

    unsafe fn load(&self, stand_in: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: a `Secret` points to a string that `new` made.
        unsafe {
            let text = self.1.allocate()?.as_ptr();
            place.cast::<*mut u8>().write(text);
            self.1.copy_construct(text, stand_in)
        }
    }
}

fn set_up() -> Result<()> {
    let module = std::env::var("METART_FUZZ_MODULE").expect("fuzz/run names the module");
    // SAFETY: it is the module that `fuzz/run` has built.
    unsafe { metart::load(module) }?;
    let types = (metart::get_type("unsettled::Secret")?, metart::get_type("std::string")?);
    ustream::register_codec(Secrets(types.0, types.1))
}

libfuzzer_sys::fuzz_target!(init: set_up().unwrap(), |bytes: &[u8]| {
    let mut reader = ustream::Reader::from_bytes(bytes);
    // SAFETY: only the loader and the writer touch these graphs, and this target tests that they are
    // sound on any bytes.
    unsafe {
        while let Ok(root) = reader.read() {
            let _ = ustream::dump(root.as_ref());
            root.into_raw();
        }
    }
});
