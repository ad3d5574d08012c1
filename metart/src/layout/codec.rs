//! Users' codecs, which store a class through a stand-in type.

use crate::error::error;
use crate::{Result, Type};

/// Converts between a class and the type that is stored in its place.
///
/// # Safety
/// A function that succeeds has constructed a value at `place`, and one that fails has left none.
pub unsafe trait Codec: Send + Sync + 'static {
    /// The class that this codec stores.
    fn class(&self) -> Type;

    /// What is stored instead. It may be any type that can be saved.
    fn stand_in(&self) -> Type;

    /// Constructs the stand-in for `object`.
    ///
    /// # Safety
    /// `object` is a live value of the class, and `place` is unused memory for a stand-in.
    unsafe fn save(&self, object: *const u8, place: *mut u8) -> Result<()>;

    /// Constructs the object that `stand_in` describes.
    ///
    /// # Safety
    /// `stand_in` is a live one, and `place` is unused memory for a value of the class.
    unsafe fn load(&self, stand_in: *const u8, place: *mut u8) -> Result<()>;
}

/// Uses `codec` for its class from now on, in every thread, in place of any earlier one.
pub fn register_codec(codec: impl Codec) -> Result<()> {
    let class = codec.class();
    if codec.stand_in() == class {
        return Err(error!(Mismatch, "`{class}` cannot be its own stand-in"));
    }
    if class.size() == 0 {
        return Err(error!(Mismatch, "`{class}` is incomplete: write a codec for its owner"));
    }
    super::set_codec(codec);
    Ok(())
}
