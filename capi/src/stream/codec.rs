//! Registers users' codecs.

use crate::boundary::{given, guard, metart_error};
use crate::types::metart_type;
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
    unsafe fn convert(
        &self,
        function: ustream_convert,
        from: *const u8,
        place: *mut u8,
    ) -> Result<()> {
        let context = std::ptr::with_exposed_provenance_mut(self.context);
        // SAFETY: the caller gave a function that takes this context and these types.
        let failure = unsafe { given(function, "codec")?(context, from.cast(), place.cast()) };
        failure.map_or(Ok(()), |error| Err(error.0))
    }
}

// SAFETY: the caller's functions construct a value exactly if they succeed.
unsafe impl ustream::Codec for Callbacks {
    fn class(&self) -> Type {
        self.class
    }

    fn stand_in(&self) -> Type {
        self.stand_in
    }

    unsafe fn save(&self, object: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.convert(self.save, object, place) }
    }

    unsafe fn load(&self, stand_in: *const u8, place: *mut u8) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.convert(self.load, stand_in, place) }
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
        ustream::register_codec(Callbacks {
            class,
            stand_in,
            save,
            load,
            context: context.expose_provenance(),
        })
    })
}
