//! Connections to servers, and operations on their objects.

use super::events::{metart_observer, metart_subscription};
use super::value::{boxed, metart_proxy, value_of, values_of};
use crate::boundary::{given, guard, metart_error, metart_sink, metart_text, reply};
use metart::{Error, ErrorKind, Result};
use metart_remote::{Address, Arguments, Operation, Options, Proxy, Remote, Response, Value};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

/// A connection to a server. It stays open as long as it or any of its proxies lasts.
pub struct metart_remote_connection(Remote);

fn remote_of(remote: Option<&metart_remote_connection>) -> Result<&Remote> {
    given(remote, "connection").map(|it| &it.0)
}

/// cbindgen:ignore
pub(crate) fn proxy_of(object: Option<&metart_proxy>) -> Result<&Proxy> {
    match &given(object, "object")?.0 {
        Value::Object(proxy) => Ok(proxy),
        other => Err(other.is_not("object on a server")),
    }
}

fn timeout(seconds: f64) -> Result<Option<Duration>> {
    let wrong = |_| Error::new(ErrorKind::Range, "a timeout is a number of seconds, or 0 for none");
    Ok(Some(Duration::try_from_secs_f64(seconds).map_err(wrong)?).filter(|it| !it.is_zero()))
}

/// Makes a call, and gives each out-parameter its value.
///
/// # Safety
/// `args` is null, or points to `count` pointers, each null or from this library.
unsafe fn call(
    args: *const *mut metart_proxy,
    count: usize,
    apply: impl FnOnce(Arguments<Proxy>) -> Result<Response>,
) -> Result<Box<metart_proxy>> {
    // SAFETY: `values_of` has found each pointer not to be null, and no reference to one is left.
    unsafe {
        let Response { value, written } = apply(values_of(args, count)?.into())?;
        written.into_iter().filter(|it| it.0 < count).for_each(|(at, it)| (**args.add(at)).0 = it);
        Ok(boxed(value))
    }
}

/// Connects to `runclass serve`, at the path of its socket or at `nats://HOST:PORT/NAME`. Each request
/// may take `seconds`, or with 0 any time.
#[unsafe(no_mangle)]
pub extern "C" fn metart_connect(
    address: metart_text,
    seconds: f64,
    out: Option<&mut MaybeUninit<Box<metart_remote_connection>>>,
) -> *mut metart_error {
    reply(out, || {
        let (address, timeout) =
            (Address::parse(OsStr::from_bytes(address.bytes()?))?, timeout(seconds)?);
        let remote = Remote::connect(address, Options { timeout, ..Options::default() })?;
        Ok(Box::new(metart_remote_connection(remote)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_free(remote: Option<Box<metart_remote_connection>>) {
    drop(remote);
}

/// Frees all of its objects that are not published. Its proxies then give errors.
#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_close(
    remote: Option<&metart_remote_connection>,
) -> *mut metart_error {
    guard(|| remote_of(remote).map(Remote::close))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_set_timeout(
    remote: Option<&metart_remote_connection>,
    seconds: f64,
) -> *mut metart_error {
    guard(|| timeout(seconds).and_then(|it| remote_of(remote).map(|remote| remote.set_timeout(it))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_remote_create(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
    args: *const *mut metart_proxy,
    count: usize,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    let create = |arguments| {
        remote_of(remote)?.apply(Operation::Construct { class: name.name()?.into(), arguments })
    };
    // SAFETY: C gave so many arguments.
    reply(out, || unsafe { call(args, count, create) })
}

/// Calls a free or a static function, by its qualified name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_remote_call(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
    args: *const *mut metart_proxy,
    count: usize,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    let apply = |arguments| {
        remote_of(remote)?.apply(Operation::Call { name: name.name()?.into(), arguments })
    };
    // SAFETY: C gave so many arguments.
    reply(out, || unsafe { call(args, count, apply) })
}

/// A global, a static member or an enumerator.
#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_get(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || remote_of(remote)?.get(name.name()?).map(boxed))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_set(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
    value: Option<&metart_proxy>,
) -> *mut metart_error {
    guard(|| remote_of(remote)?.set(name.name()?, value_of(value)?))
}

/// Makes an object on the server from a stream.
#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_load(
    remote: Option<&metart_remote_connection>,
    stream: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || remote_of(remote)?.load(stream.bytes()?).map(boxed))
}

/// The object that some client has published. From now on, new objects are made beside it.
#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_lookup(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || remote_of(remote)?.lookup(name.name()?).map(|it| boxed(it.into())))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_remote_unpublish(
    remote: Option<&metart_remote_connection>,
    name: metart_text,
) -> *mut metart_error {
    guard(|| remote_of(remote)?.unpublish(name.name()?))
}

/// Lets any client look it up, until it is unpublished or the server ends.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_publish(
    object: Option<&metart_proxy>,
    name: metart_text,
) -> *mut metart_error {
    guard(|| proxy_of(object)?.publish(name.name()?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_proxy_call(
    object: Option<&metart_proxy>,
    name: metart_text,
    args: *const *mut metart_proxy,
    count: usize,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    let apply = |arguments| {
        proxy_of(object)?.apply(Operation::Call { name: name.name()?.into(), arguments })
    };
    // SAFETY: C gave so many arguments.
    reply(out, || unsafe { call(args, count, apply) })
}

/// A field, private or not.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_get(
    object: Option<&metart_proxy>,
    name: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || proxy_of(object)?.get(name.name()?).map(boxed))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_set(
    object: Option<&metart_proxy>,
    name: metart_text,
    value: Option<&metart_proxy>,
) -> *mut metart_error {
    guard(|| proxy_of(object)?.set(name.name()?, value_of(value)?))
}

/// Of a list, or of a container on the server.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_size(
    object: Option<&metart_proxy>,
    out: Option<&mut MaybeUninit<usize>>,
) -> *mut metart_error {
    reply(out, || {
        given(object, "object")?
            .0
            .items()
            .map_or_else(|| proxy_of(object)?.size(), |it| Ok(it.len()))
    })
}

/// An item of a list, or an element of a container on the server.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_at(
    object: Option<&metart_proxy>,
    key: Option<&metart_proxy>,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || {
        let Some(items) = given(object, "object")?.0.items() else {
            return proxy_of(object)?.at(value_of(key)?).map(boxed);
        };
        let index: usize = value_of(key)?.get()?;
        let outside = || {
            Error::new(
                ErrorKind::Index,
                format!("index {index} is outside a list of {}", items.len()),
            )
        };
        items.get(index).cloned().map(boxed).ok_or_else(outside)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_set_at(
    object: Option<&metart_proxy>,
    key: Option<&metart_proxy>,
    value: Option<&metart_proxy>,
) -> *mut metart_error {
    guard(|| proxy_of(object)?.set_at(value_of(key)?, value_of(value)?))
}

/// To the end of a sequence, or into a set.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_push(
    object: Option<&metart_proxy>,
    value: Option<&metart_proxy>,
) -> *mut metart_error {
    guard(|| proxy_of(object)?.push(value_of(value)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_erase(
    object: Option<&metart_proxy>,
    key: Option<&metart_proxy>,
) -> *mut metart_error {
    guard(|| proxy_of(object)?.erase(value_of(key)?))
}

/// All that a loop over it gives, as a list, in one request. The elements of a map are pairs.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_elements(
    object: Option<&metart_proxy>,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || value_of(object)?.get().map(|it| boxed(Value::List(it))))
}

/// Has `metart_poll` tell the observer of each later update by any client, in order and once.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_observe(
    object: Option<&metart_proxy>,
    observer: metart_observer,
    out: Option<&mut MaybeUninit<Box<metart_subscription>>>,
) -> *mut metart_error {
    reply(out, || observer.subscribed(|callback| proxy_of(object)?.observe(callback)))
}

/// Its whole graph, as a stream.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_dump(
    object: Option<&metart_proxy>,
    sink: metart_sink,
) -> *mut metart_error {
    guard(|| sink.send(&proxy_of(object)?.dump()?))
}

/// Its fields, for a person.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_print(
    object: Option<&metart_proxy>,
    sink: metart_sink,
) -> *mut metart_error {
    guard(|| sink.send(&proxy_of(object)?.print()?))
}

/// Of its dynamic class.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_type_name(
    object: Option<&metart_proxy>,
    sink: metart_sink,
) -> *mut metart_error {
    guard(|| sink.send(proxy_of(object)?.type_name()))
}
