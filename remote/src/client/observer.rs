//! Brings the updates of a remote object to this process's events.
//!
//! Invariant: the worker keeps each batch until a request takes it, and a request runs once. So no
//! update is lost or repeated while the connection lasts.

use super::Proxy;
use super::link::Link;
use super::transport::{Deadline, Interrupt};
use crate::error::error;
use crate::events::{Sender, Subscription, Update, UpdateArgument};
use crate::protocol::{Change, Command};
use crate::value::Value;
use crate::{encoding, wait};
use metart::Result;
use std::sync::Arc;

impl Proxy {
    /// Has [`crate::events::poll`] call `callback` for each later update that any client makes through
    /// this object, or through anything reached from it.
    pub fn observe(
        &self,
        callback: impl FnMut(&Update) -> Result<()> + 'static,
    ) -> Result<Subscription> {
        // It has a connection of its own, on which it waits while the client makes calls.
        let (key, link) = wait::blocking(|| -> Result<_> {
            let key: String = self.ask(Command::Observe(self.id()))?.get()?;
            self.remote().open(Some(&key)).map(|link| (key, link))
        })?;
        let subscription = Subscription::new(callback, || {});
        let (proxy, sender) = (self.clone(), subscription.sender());
        let follow = move || {
            let Err(error) = follow(&proxy, &link, &key, &sender);
            if !proxy.remote().lock().is_closed {
                sender.send(Err(error));
            }
        };
        let thread = std::thread::Builder::new().name("metart-observer".into()).spawn(follow);
        thread.map(|_| subscription).map_err(|cause| error!(Io, "cannot start a thread: {cause}"))
    }
}

fn follow(
    proxy: &Proxy,
    link: &Link,
    key: &str,
    sender: &Sender,
) -> Result<std::convert::Infallible> {
    let (remote, watched) = (proxy.remote().clone(), sender.clone());
    let has_ended: Interrupt =
        Arc::new(move || match watched.is_closed() || remote.lock().is_closed {
            true => Err(error!(Disconnected, "the observer has ended")),
            false => Ok(()),
        });
    loop {
        has_ended()?;
        let answer =
            link.request(Command::Updates(key.into()), &Deadline::new(None, Some(&has_ended)))??;
        for encoded in answer.value.items().unwrap_or_default() {
            let Value::Bytes(bytes) = encoded else { continue };
            let Change { number, kind, name, target, args, is_local, error } =
                encoding::decode(bytes)?;
            let args = args.iter().map(argument).collect();
            sender.send(Ok(Update { number, kind, name, target, args, is_local, error }));
        }
    }
}

fn argument(value: &Value<String>) -> UpdateArgument {
    match (value, value.number(), value.items()) {
        (Value::Null, ..) => UpdateArgument::Null,
        (Value::Bool(truth), ..) => UpdateArgument::Bool(*truth),
        (Value::Text(text) | Value::Bytes(text) | Value::Path(text), ..) => {
            UpdateArgument::Text(text.clone())
        }
        (Value::Object(ty), ..) => UpdateArgument::Other(format!("<{ty}>")),
        (_, Some(metart::Number::Integer(number)), _) => UpdateArgument::Integer(number),
        (_, Some(number), _) => UpdateArgument::Real(number.to_f64()),
        (_, _, Some(items)) => UpdateArgument::List(items.iter().map(argument).collect()),
        // The observer may have no module to load a stream with.
        _ => UpdateArgument::Other("<a value>".into()),
    }
}
