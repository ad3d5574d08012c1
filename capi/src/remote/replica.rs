//! Replicas. One thread at a time may use them.

use super::events::{duration, metart_observer, metart_subscription};
use crate::boundary::value::{arguments, checked, metart_arg};
use crate::boundary::{PERMIT, given, guard, metart_error, metart_text, reply};
use crate::handles::metart_type;
use metart::managed::{Handle, Operand};
use metart::{Arg, Error, ErrorKind, Klass, Result};
use metart_remote::Address;
use metart_remote::replica::{self, Constructor, Reference, Returned};
use std::cell::RefCell;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

/// A replicated object, a part of one, or a plain value that one has given. Whoever gets one frees it
/// with `metart_replica_free`. One thread at a time may use any of them.
pub struct metart_replica {
    reference: Option<Reference>,
    /// The plain value, or else what was last given out as a `metart_arg`.
    local: RefCell<Option<Handle>>,
}

/// A lock, a batch or a read, until `metart_replica_end`.
pub struct metart_replica_block(Box<dyn FnOnce() -> Result<()>>);

fn of_reference(reference: Reference) -> Box<metart_replica> {
    Box::new(metart_replica { reference: Some(reference), local: RefCell::default() })
}

/// A number or a small const object is copied, so that later updates do not change it.
fn of_result(Returned { handle, reference }: Returned) -> Result<Box<metart_replica>> {
    let plain = match reference {
        _ if handle.arg()?.number().is_some() => handle.loaded()?,
        Some(reference) => return Ok(of_reference(reference)),
        None if handle.shape().is_place() && !handle.is_owner() => {
            handle.copied().unwrap_or(handle)
        }
        None => handle,
    };
    Ok(Box::new(metart_replica { reference: None, local: Some(plain).into() }))
}

fn reference_of(object: Option<&metart_replica>) -> Result<&Reference> {
    let plain = || {
        Error::new(
            ErrorKind::Mismatch,
            "this is a plain value or null, and no part of a replicated object",
        )
    };
    given(object, "object")?.reference.as_ref().ok_or_else(plain)
}

fn operand(value: Option<&metart_arg>) -> Result<Operand<'_>> {
    checked(value).map(|&it| it.into())
}

fn operands<'a>(args: &[Arg<'a>]) -> Vec<Operand<'a>> {
    args.iter().map(|&it| it.into()).collect()
}

fn block(end: impl FnOnce() -> Result<()> + 'static) -> Box<metart_replica_block> {
    Box::new(metart_replica_block(Box::new(end)))
}

/// Opens this process's replica of the object at a path, or at `nats://HOST:PORT/NAME`. The first process
/// makes it, as a `type_` from `args`. With a null `type_` it must exist. An operation may wait for `seconds`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_replica_open(
    address: metart_text,
    type_: metart_type,
    args: *const metart_arg,
    count: usize,
    seconds: f64,
    out: Option<&mut MaybeUninit<Box<metart_replica>>>,
) -> *mut metart_error {
    reply(out, || {
        // SAFETY: C gives `count` arguments, which outlast the call.
        let args = &operands(unsafe { arguments(args, count) }?);
        let constructor = type_.map(Klass::of).transpose()?.map(|class| Constructor {
            class,
            args,
            keywords: &[],
        });
        let address = Address::parse(OsStr::from_bytes(address.bytes()?))?;
        replica::open_with(PERMIT, &address, constructor, duration(seconds)?).map(of_reference)
    })
}

/// The log is closed with the last of a replica's parts, blocks and observers.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_free(object: Option<Box<metart_replica>>) {
    drop(object);
}

/// Calls a method: here if the overload is const, and otherwise in every replica.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_replica_call(
    object: Option<&metart_replica>,
    name: metart_text,
    args: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<Box<metart_replica>>>,
) -> *mut metart_error {
    reply(out, || {
        // SAFETY: C gives `count` arguments, which outlast the call.
        let (reference, args) =
            (reference_of(object)?, operands(unsafe { arguments(args, count) }?));
        of_result(reference.invoke(Klass::of(reference.ty())?.method(name.name()?)?, &args, &[])?)
    })
}

/// A field, private or not.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_get(
    object: Option<&metart_replica>,
    name: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_replica>>>,
) -> *mut metart_error {
    reply(out, || of_result(reference_of(object)?.get(name.name()?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_set(
    object: Option<&metart_replica>,
    name: metart_text,
    value: Option<&metart_arg>,
) -> *mut metart_error {
    guard(|| reference_of(object)?.set(name.name()?, *checked(value)?))
}

/// An element, by its index or its key.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_at(
    object: Option<&metart_replica>,
    key: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<Box<metart_replica>>>,
) -> *mut metart_error {
    reply(out, || of_result(reference_of(object)?.at(&operand(key)?)?))
}

/// A map gains the key if it lacks it. Other changes of a container are calls, such as `push_back`.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_set_at(
    object: Option<&metart_replica>,
    key: Option<&metart_arg>,
    value: Option<&metart_arg>,
) -> *mut metart_error {
    guard(|| reference_of(object)?.set_item(&operand(key)?, &operand(value)?))
}

/// The same object as const. A `stale` one does not ask the log before a read, and may be a little behind.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_reader(
    object: Option<&metart_replica>,
    stale: bool,
    out: Option<&mut MaybeUninit<Box<metart_replica>>>,
) -> *mut metart_error {
    reply(out, || {
        reference_of(object)
            .map(|it| of_reference(if stale { it.stale_reader() } else { it.reader() }))
    })
}

/// Brings the replica up to date, and has later reads leave it as it is. A plain value needs no block,
/// and gets null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_read(
    object: Option<&metart_replica>,
    out: Option<&mut MaybeUninit<Option<Box<metart_replica_block>>>>,
) -> *mut metart_error {
    reply(out, || {
        let reading =
            given(object, "object")?.reference.as_ref().map(Reference::read).transpose()?;
        Ok(reading.map(|reading| {
            block(|| {
                drop(reading);
                Ok(())
            })
        }))
    })
}

/// The local object as const or, `as_argument` of an update of the same replica, as it is. Ask for it
/// within `metart_replica_read`. It lasts until that ends, or an update is made.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_local(
    object: Option<&metart_replica>,
    as_argument: bool,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    reply(out, || {
        let metart_replica { reference, local } = given(object, "object")?;
        if let Some(reference) = reference {
            let give = if as_argument { Reference::lend } else { Reference::view };
            local.replace(Some(give(reference, &reference.hold()?)?));
        }
        given(local.borrow().as_ref(), "value")?.arg().map(metart_arg::from)
    })
}

/// No other replica's update comes between those of the block. After `lease` seconds with no update,
/// another may break the lock, and the block can then write nothing.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_lock(
    object: Option<&metart_replica>,
    lease: f64,
    out: Option<&mut MaybeUninit<Box<metart_replica_block>>>,
) -> *mut metart_error {
    reply(out, || reference_of(object)?.lock(duration(lease)?).map(|lock| block(|| lock.release())))
}

/// The updates of the block are not awaited, and give nothing. Its end reports the first that failed.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_batch(
    object: Option<&metart_replica>,
    out: Option<&mut MaybeUninit<Box<metart_replica_block>>>,
) -> *mut metart_error {
    reply(out, || reference_of(object)?.batch().map(|batch| block(|| batch.finish())))
}

/// Ends a block and frees it, even if it fails. Null is no error.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_end(
    block: Option<Box<metart_replica_block>>,
) -> *mut metart_error {
    guard(|| block.map_or(Ok(()), |it| (it.0)()))
}

/// Has `metart_poll` tell the observer of each later update, in order and once.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_observe(
    object: Option<&metart_replica>,
    observer: metart_observer,
    out: Option<&mut MaybeUninit<Box<metart_subscription>>>,
) -> *mut metart_error {
    reply(out, || observer.subscribed(|callback| reference_of(object)?.observe(callback)))
}

/// Has every replica compare itself with this one, before it serves another read.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_verify(object: Option<&metart_replica>) -> *mut metart_error {
    guard(|| reference_of(object)?.verify())
}

/// Stores a snapshot now, and trims the log.
#[unsafe(no_mangle)]
pub extern "C" fn metart_replica_snapshot(object: Option<&metart_replica>) -> *mut metart_error {
    guard(|| reference_of(object)?.snapshot())
}
