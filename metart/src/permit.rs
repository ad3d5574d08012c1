//! [`Permit`]: proof that the caller has accepted the risks of running a C++ library.

/// A token that safe functions ask for before they run a library's code, follow its pointers or
/// change its objects. A header does not say what that code requires, so the one `unsafe` step of
/// making the token is left to the user.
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
