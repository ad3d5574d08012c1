//! Runs the entries that [`crate::model::Protocols`] lists.

use crate::error::error;
use crate::invoke::result_shape;
use crate::managed::{ForeignMemory, Handle};
use crate::model::{Iteration, Request, Stream, Transfer};
use crate::value::Destination;
use crate::{Arg, Entry, Live, Permit, Result, Shape, Type, Value};
use std::ptr::null_mut;
use std::rc::Rc;

impl Permit {
    /// # Safety
    /// The entry takes no more than an object of its own type, and gives a `T`.
    #[inline]
    unsafe fn ask<T>(self, entry: Option<Entry>, object: &Arg) -> Option<Result<T>> {
        // SAFETY: passed on from the caller.
        entry
            .filter(|_| object.shape().is_place())
            .map(|it| unsafe { it.get(object.address(), &[]) })
    }

    /// `bool(object)`, for a class that has a conversion.
    #[inline]
    pub fn truth(self, object: &Arg) -> Option<Result<bool>> {
        // SAFETY: the entry is that of the object's type.
        unsafe { self.ask(object.ty().protocols().truth, object) }
    }

    /// `std::hash` of the object, if its class has one.
    pub fn hash(self, object: &Arg) -> Option<Result<usize>> {
        // SAFETY: the entry is that of the object's type.
        unsafe { self.ask(object.ty().protocols().hash, object) }
    }

    /// What `operator<<` writes for the object, if its class has one.
    pub fn streamed(self, object: &Arg) -> Option<Result<Vec<u8>>> {
        let (entry, mut text) =
            (object.ty().protocols().print.filter(|_| object.shape().is_place())?, Vec::new());
        let argv = [transfer::<Vec<u8>> as Transfer as *mut u8, (&raw mut text).cast()];
        // SAFETY: the entry is that of the object's type, and the context suits the function.
        Some(unsafe { entry.call(object.address(), &argv, null_mut()) }.map(|()| text))
    }
}

/// What is behind an `istream` or an `ostream`.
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
    // SAFETY: the stream passes on the context that it was opened with, and a buffer of `size` bytes.
    // One that is only to be read is copied, since it may be constant.
    let run = || unsafe {
        let channel = &mut *context.cast::<C>();
        match request {
            Request::Read => {
                channel.transfer(request, std::slice::from_raw_parts_mut(data, size as usize), size)
            }
            Request::Write if size > 0 => channel.transfer(
                request,
                &mut std::slice::from_raw_parts(data, size as usize).to_vec(),
                size,
            ),
            _ => channel.transfer(request, &mut [], size),
        }
    };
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
        // SAFETY: the context suits the function, and lives as long as the stream, which is a `ty`.
        unsafe {
            let stream = entries
                .open
                .get(null_mut(), &argv)
                .inspect_err(|_| drop(Box::from_raw(channel)))?;
            let open = Rc::new(OpenStream { stream, entries, channel });
            Ok((open.clone(), Handle::lent(permit, Arg::place(ty, stream, false), ty.size(), open)))
        }
    }

    /// Has it give back to its channel what it has read ahead.
    pub fn settle(&self) {
        // SAFETY: the stream is live. A failure has been the channel's own.
        _ = unsafe { self.entries.settle.call(self.stream, &[], self.stream) };
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        // SAFETY: both were made by `new`, and the stream goes first.
        unsafe {
            _ = self.entries.settle.call(self.stream, &[], null_mut());
            drop(Box::from_raw(self.channel));
        }
    }
}

/// A loop that the module runs.
pub(in crate::managed) struct Loop {
    state: *mut u8,
    size: usize,
    step: Entry,
    element: Shape,
    makes_object: bool,
    permit: Permit,
}

impl Loop {
    /// `iteration` is that of `object`, or else of the two iterators. The caller keeps what they lead to.
    pub fn open<const N: usize>(
        permit: Permit,
        iteration: Iteration<Live>,
        object: Arg,
        iterators: [Arg; N],
    ) -> Result<Loop> {
        // SAFETY: the entry takes these, and gives the loop's address and size.
        let (state, size) = unsafe {
            iteration.open.get::<[*mut u8; 2]>(object.address(), &iterators.map(|it| it.address()))
        }
        .map(|[state, size]| (state, size.addr()))?;
        let element = result_shape(iteration.element);
        let makes_object = element.is_place() && iteration.element.referent().is_none();
        Ok(Loop { state, size, step: iteration.step, element, makes_object, permit })
    }

    pub fn extent(&self) -> std::ops::Range<usize> {
        self.state.addr()..self.state.addr() + self.size
    }

    #[inline]
    pub fn step(&mut self) -> Result<Option<Value<'static>>> {
        let (mut has_more, mut bits) = (false, 0u128);
        let argv = [(&raw mut has_more).cast()];
        // SAFETY: the loop is live, and gives an element of its type if it says so.
        unsafe {
            if !self.makes_object {
                self.step.call(self.state, &argv, (&raw mut bits).cast())?;
                let element = Arg::from_parts(self.element, [bits as usize, (bits >> 64) as usize]);
                return Ok(has_more.then(|| Value::borrowed(self.permit, element)));
            }
            let mut outcome = Ok(());
            let made = Destination::heap(self.element.ty).build(|at| {
                outcome = self.step.call(self.state, &argv, at);
                if outcome.is_ok() && argv[0].read() != 0 {
                    Ok(())
                } else {
                    Err(error!(Index, "the loop has ended"))
                }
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
        // SAFETY: the loop is live, and is not used again.
        _ = unsafe { self.step.call(self.state, &[], null_mut()) };
    }
}
