//! Calls the generated code that [`crate::model::Protocols`] lists: truth, hashing, printing, streams
//! and loops.

use crate::error::error;
use crate::invoke::result_shape;
use crate::managed::{ForeignMemory, Handle};
use crate::model::{Iteration, Request, Stream, Transfer};
use crate::value::Destination;
use crate::{Arg, Entry, Live, Permit, Result, Shape, Type, Value};
use std::ptr::null_mut;
use std::rc::Rc;
use std::slice::{from_raw_parts, from_raw_parts_mut};

impl Permit {
    /// `bool(object)`, for a class that has a conversion.
    #[inline]
    pub fn truth(self, object: &Arg) -> Option<Result<bool>> {
        let entry = object.ty().protocols().truth.filter(|_| object.shape().is_place())?;
        // SAFETY: the entry takes a live object of this type, and stores a `bool`.
        Some(unsafe { entry.get(object.address(), &[]) })
    }

    /// `std::hash` of the object, if its class has one.
    pub fn hash(self, object: &Arg) -> Option<Result<usize>> {
        let entry = object.ty().protocols().hash.filter(|_| object.shape().is_place())?;
        // SAFETY: the entry takes a live object of this type, and stores a `size_t`.
        Some(unsafe { entry.get(object.address(), &[]) })
    }

    /// What `operator<<` writes for the object, if its class has one.
    pub fn streamed(self, object: &Arg) -> Option<Result<Vec<u8>>> {
        let entry = object.ty().protocols().print.filter(|_| object.shape().is_place())?;
        let mut text = Vec::new();
        let argv = [transfer::<Vec<u8>> as Transfer as *mut u8, (&raw mut text).cast()];
        // SAFETY: the entry takes a live object of this type, and a callback with its own context.
        Some(unsafe { entry.call(object.address(), &argv, null_mut()) }.map(|()| text))
    }
}

/// The source or destination of an `istream` or an `ostream`.
pub trait Channel {
    /// `data` is empty but for a read or a write. `None` is a failure.
    fn transfer(&mut self, request: Request, data: &mut [u8], size: isize) -> Option<isize>;
}

impl Channel for Vec<u8> {
    fn transfer(&mut self, request: Request, data: &mut [u8], size: isize) -> Option<isize> {
        self.extend_from_slice(data);
        matches!(request, Request::Write | Request::Flush).then_some(size)
    }
}

unsafe extern "C" fn transfer<C: Channel>(
    context: *mut u8,
    request: Request,
    data: *mut u8,
    size: isize,
) -> isize {
    let mut copy = Vec::new();
    // SAFETY: the stream passes the context that it was opened with, and a buffer of `size` bytes.
    // The bytes of a write are copied, since they may lie in constant memory.
    let (channel, data) = unsafe {
        let data = match request {
            Request::Read => from_raw_parts_mut(data, size as usize),
            Request::Write if size > 0 => {
                copy.extend_from_slice(from_raw_parts(data, size as usize));
                &mut copy[..]
            }
            _ => &mut [],
        };
        (&mut *context.cast::<C>(), data)
    };
    let run = || channel.transfer(request, data, size);
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).ok().flatten().unwrap_or(-1)
}

/// An `istream` or an `ostream` over a channel.
pub struct OpenStream {
    stream: *mut u8,
    entries: Stream<Live>,
    channel: *mut dyn Channel,
}

impl ForeignMemory for OpenStream {
    fn is_locked(&self) -> bool {
        true
    }
}

impl OpenStream {
    /// The stream, and a handle that keeps it for as long as the library does.
    pub fn new<C: Channel + 'static>(
        permit: Permit,
        ty: Type,
        channel: C,
    ) -> Result<(Rc<OpenStream>, Handle)> {
        let entries =
            ty.protocols().stream.ok_or_else(|| error!(Mismatch, "a `{ty}` is no stream"))?;
        let channel = Box::into_raw(Box::new(channel));
        let argv = [transfer::<C> as Transfer as *mut u8, channel.cast()];
        // SAFETY: the callback takes a `C`, which the `OpenStream` keeps as long as the new `ty`.
        unsafe {
            let opened = entries.open.get(null_mut(), &argv);
            let stream = opened.inspect_err(|_| drop(Box::from_raw(channel)))?;
            let open = Rc::new(OpenStream { stream, entries, channel });
            Ok((open.clone(), Handle::lent(permit, Arg::place(ty, stream, false), ty.size(), open)))
        }
    }

    /// Gives back to the channel what the stream has read ahead.
    pub fn unread(&self) {
        // SAFETY: the stream is live until `drop`. Only the channel can fail, and it knows that.
        _ = unsafe { self.entries.settle.call(self.stream, &[], self.stream) };
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        // SAFETY: `OpenStream::new` made both, and the stream is deleted before its channel.
        unsafe {
            _ = self.entries.settle.call(self.stream, &[], null_mut());
            drop(Box::from_raw(self.channel));
        }
    }
}

/// A pair of C++ iterators, which generated code advances.
pub(super) struct Loop {
    state: *mut u8,
    size: usize,
    step: Entry,
    element: Shape,
    makes_object: bool,
    /// The object, or the two iterators. They keep alive what the loop points to.
    pub sources: Vec<Handle>,
}

impl Loop {
    /// `iteration` must be that of the one source's type, or the `pair` of the two sources' type.
    pub fn open(iteration: Iteration<Live>, sources: Vec<Handle>) -> Result<Loop> {
        let addresses = sources.iter().map(|it| Ok(it.arg()?.address()));
        let addresses: Vec<_> = addresses.collect::<Result<_>>()?;
        // SAFETY: the entry reads the object or the iterators, and stores the loop's address and size.
        let [state, size] =
            unsafe { iteration.open.get::<[*mut u8; 2]>(addresses[0], &addresses) }?;
        let element = result_shape(iteration.element);
        let makes_object = element.is_place() && iteration.element.referent().is_none();
        Ok(Loop { state, size: size.addr(), step: iteration.step, element, makes_object, sources })
    }

    /// The memory of the iterators.
    pub fn extent(&self) -> std::ops::Range<usize> {
        self.state.addr()..self.state.addr() + self.size
    }

    #[inline]
    pub fn step(&mut self) -> Result<Option<Value<'static>>> {
        let (mut has_more, mut bits) = (false, 0u128);
        let argv = [(&raw mut has_more).cast()];
        // SAFETY: the loop is live. If it sets `has_more`, it has stored an element of its type.
        unsafe {
            if !self.makes_object {
                self.step.call(self.state, &argv, (&raw mut bits).cast())?;
                let element = Arg::from_parts(self.element, [bits as usize, (bits >> 64) as usize]);
                return Ok(has_more.then(|| Value::borrowed(self.sources[0].permit(), element)));
            }
            let mut outcome = Ok(());
            let made = Destination::heap(self.element.ty).build(|at| {
                outcome = self.step.call(self.state, &argv, at);
                let is_made = outcome.is_ok() && argv[0].read() != 0;
                is_made.then_some(()).ok_or_else(|| error!(Index, "the loop has ended"))
            });
            outcome.and(match made {
                Err(error) if error.kind() == crate::ErrorKind::Index => Ok(None),
                made => made.map(Some),
            })
        }
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        // SAFETY: with no result the entry deletes the loop, which is not used again.
        _ = unsafe { self.step.call(self.state, &[], null_mut()) };
    }
}
