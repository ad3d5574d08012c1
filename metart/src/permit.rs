//! [`Permit`]: the user's word for a library, given once.

/// Leave to run a library's code, to follow its pointers and to change its objects, as the user
/// asks. No header says what that code demands of its caller, so only the user can know.
#[derive(Clone, Copy, Debug)]
pub struct Permit(());

impl Permit {
    /// # Safety
    /// The modules that are loaded are sound, and what is asked of them under this permit would be
    /// defined behaviour in C++: a pointer that is followed is valid, a call or a change keeps the
    /// library's own rules, and nothing is used after the library or a container has freed it.
    /// Only one thread at a time uses any [`crate::managed::Handle`].
    #[inline(always)]
    pub const unsafe fn new() -> Permit {
        Permit(())
    }
}
