//! Observers, and the descriptor that signals their events.

use crate::boundary::{given, metart_error, metart_text, reply};
use metart::{Error, ErrorKind, Result};
use metart_remote::events::{self, Subscription, Update};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::time::Duration;

/// A change that has been applied to an object. Its texts last for the call of the callback.
#[repr(C)]
pub struct metart_update {
    /// Counts the object's updates from 1.
    pub number: u64,
    /// `call`, `set`, `assign`, `set_item`, `insert`, `erase`, `clear` or `reload`.
    pub kind: metart_text,
    /// The method or the field, if there is one.
    pub name: metart_text,
    /// The part that it was applied to, such as `items[3]`. Empty for the whole object.
    pub target: metart_text,
    /// All of it with its arguments, for a person.
    pub description: metart_text,
    /// What the library threw, or why it could not be applied.
    pub error: metart_text,
    pub is_local: bool,
}

/// Gets each update. It may not throw. If it returns false, `metart_poll` ends with an error.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_observer {
    notify:
        Option<unsafe extern "C" fn(context: *mut c_void, update: *const metart_update) -> bool>,
    context: *mut c_void,
}

/// An observer, until it is freed.
pub struct metart_subscription(
    #[expect(dead_code, reason = "dropping it ends the observer")] Subscription,
);

impl metart_observer {
    /// `subscribe` attaches the callback to a replica or a connection.
    pub(crate) fn subscribed(
        self,
        subscribe: impl FnOnce(Box<dyn FnMut(&Update) -> Result<()>>) -> Result<Subscription>,
    ) -> Result<Box<metart_subscription>> {
        let notify = given(self.notify, "callback")?;
        let callback = move |update: &Update| {
            let description = update.to_string();
            // SAFETY: the texts outlast the call, and C gave a function that takes this context.
            let goes_on = unsafe {
                let update = metart_update {
                    number: update.number,
                    kind: metart_text::lent(&update.kind),
                    name: metart_text::lent(&update.name),
                    target: metart_text::lent(&update.target),
                    description: metart_text::lent(&description),
                    error: metart_text::lent(update.error.as_deref().unwrap_or("")),
                    is_local: update.is_local,
                };
                notify(self.context, &raw const update)
            };
            goes_on
                .then_some(())
                .ok_or_else(|| Error::new(ErrorKind::Callback, "an observer has failed"))
        };
        // SAFETY: the header asks that one thread at a time use replicas and observers.
        unsafe { events::share_between_threads() };
        subscribe(Box::new(callback)).map(|it| Box::new(metart_subscription(it)))
    }
}

/// cbindgen:ignore
pub(crate) fn duration(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| Error::new(ErrorKind::Range, format!("{seconds} is no number of seconds")))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_subscription_free(subscription: Option<Box<metart_subscription>>) {
    drop(subscription);
}

/// Runs the callbacks of the updates that are waiting, and gives their number. If there are none it waits
/// up to `seconds` for some, or for ever if that is negative. One thread at a time may use observers.
#[unsafe(no_mangle)]
pub extern "C" fn metart_poll(
    seconds: f64,
    out: Option<&mut MaybeUninit<usize>>,
) -> *mut metart_error {
    reply(out, || events::poll((seconds >= 0.0).then(|| duration(seconds)).transpose()?))
}

/// A descriptor that is readable when `metart_poll` may have something to deliver. Do not close it.
#[unsafe(no_mangle)]
pub extern "C" fn metart_fileno(out: Option<&mut MaybeUninit<c_int>>) -> *mut metart_error {
    reply(out, || events::descriptor().map(|it| it.as_raw_fd()))
}
