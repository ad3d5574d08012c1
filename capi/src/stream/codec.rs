//! Registers users' codecs.

use crate::boundary::{given, guard, metart_error};
use crate::handles::metart_type;
use metart::{Result, Type};
use std::ffi::c_void;

/// Constructs a value at `place` from the one at `from`, or else returns an error. It may not throw.
pub type ustream_convert = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        from: *const c_void,
        place: *mut c_void,
    ) -> Option<Box<metart_error>>,
>;

struct Callbacks {
    class: Type,
    stand_in: Type,
    save: ustream_convert,
    load: ustream_convert,
    /// The address of the caller's context.
    context: usize,
}

impl Callbacks {
    /// # Safety
    /// `from` is a live value of the type that `function` reads, and `to` is memory for what it makes.
    unsafe fn call(&self, function: ustream_convert, from: *const u8, to: *mut u8) -> Result<()> {
        let context = std::ptr::with_exposed_provenance_mut(self.context);
        // SAFETY: C registered the function with this context, for these two types.
        let failure = unsafe { given(function, "codec")?(context, from.cast(), to.cast()) };
        failure.map_or(Ok(()), |error| Err(error.0))
    }
}

// SAFETY: a `ustream_convert` constructs a value exactly if it succeeds.
unsafe impl ustream::Codec for Callbacks {
    fn class(&self) -> Type {
        self.class
    }

    fn stand_in(&self) -> Type {
        self.stand_in
    }

    unsafe fn save(&self, object: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: `save` reads the class and makes the stand-in, which is what this method is given.
        unsafe { self.call(self.save, object, place) }
    }

    unsafe fn load(&self, stand_in: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: `load` reads the stand-in and makes the class, which is what this method is given.
        unsafe { self.call(self.load, stand_in, place) }
    }
}

/// Stores each `type_` as the `stand_in` that `save` makes of it, from which `load` makes it again.
/// `context` must last as long as the process, and serve any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_register_codec(
    type_: metart_type,
    stand_in: metart_type,
    save: ustream_convert,
    load: ustream_convert,
    context: *mut c_void,
) -> *mut metart_error {
    guard(|| {
        let (class, stand_in) = (given(type_, "type")?, given(stand_in, "stand-in")?);
        given(save.and(load), "codec")?;
        let context = context.expose_provenance();
        ustream::register_codec(Callbacks { class, stand_in, save, load, context })
    })
}
