//! What a language other than C++ can do with an object: loop over it, test it, print it, hash it.
//!
//! Invariant: each answer comes from C++ itself or from the standard library's vocabulary, and holds
//! for Python, RunClass and the stubs alike.

use super::{Links, Stored};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Protocols<L: Links = Stored> {
    /// Its `size()` counts elements.
    pub has_len: bool,
    /// Its `operator[]` takes the positions from 0 up to `size()`.
    pub is_sequence: bool,
    /// It has the adapter of a container, or derives from a standard one whose elements are its own.
    pub is_derived_container: bool,
    pub membership: Option<Membership>,
    /// A range-`for` over an object that is not const, if that is another than over a const one.
    pub range: Option<Iteration<L>>,
    pub const_range: Option<Iteration<L>>,
    /// A loop from one of these iterators to another.
    pub pair: Option<Iteration<L>>,
    /// Stores `bool(*this)` in `result`.
    pub truth: Option<L::Entry>,
    /// Writes `*this` by `operator<<` to the [`Transfer`] at `argv[0]`, whose context is `argv[1]`.
    pub print: Option<L::Entry>,
    /// Stores `std::hash` of `*this` in `result`.
    pub hash: Option<L::Entry>,
    /// For `istream` and `ostream`.
    pub stream: Option<Stream<L>>,
}

impl<L: Links> Protocols<L> {
    pub const NONE: Self = Protocols {
        has_len: false,
        is_sequence: false,
        is_derived_container: false,
        membership: None,
        range: None,
        const_range: None,
        pair: None,
        truth: None,
        print: None,
        hash: None,
        stream: None,
    };

    /// Whether it can be looped over.
    pub fn is_container(&self) -> bool {
        self.is_sequence || self.is_derived_container || self.range.or(self.const_range).is_some()
    }
}

/// The method that tells whether it has a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Membership {
    Contains,
    Count,
    /// It gives an iterator that may be `end()`, or a pointer that may be null.
    Find,
}

impl Membership {
    pub fn method(self) -> &'static str {
        match self {
            Membership::Contains => "contains",
            Membership::Count => "count",
            Membership::Find => "find",
        }
    }
}

/// A loop, whose iterators are kept on the heap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Iteration<L: Links = Stored> {
    /// Begins one over `this`, or from `argv[0]` to `argv[1]`. Stores its address and size in `result`.
    pub open: L::Entry,
    /// Advances the loop `this`. If there is an element it sets the `bool` at `argv[0]`, and gives the
    /// element as a function would. With no `result`, it deletes the loop.
    pub step: L::Entry,
    /// The type of `*iterator`.
    pub element: L::Type,
    /// The iterators are pointers or a standard container's, so all elements can be listed at once.
    pub is_listable: bool,
}

/// A stream whose bytes go through a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Stream<L: Links = Stored> {
    /// Makes one for the function at `argv[0]` and the context `argv[1]`. Stores its address in `result`.
    pub open: L::Entry,
    /// Gives back what `this` has read ahead. With no `result`, it deletes the stream instead.
    pub settle: L::Entry,
}

/// Carries out a [`Request`] on `size` bytes. Gives a count or a position, or -1 for a failure.
pub type Transfer =
    unsafe extern "C" fn(context: *mut u8, request: Request, data: *mut u8, size: isize) -> isize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Request {
    Write,
    Flush,
    Read,
    /// The last `size` bytes were not used.
    Unread,
    /// `size` is the offset.
    SeekFromStart,
    SeekFromHere,
    SeekFromEnd,
}
