//! The connection to a NATS broker, and the thread that serves it.
//!
//! Invariant: a broker that is not on loopback is reached only over TLS, with credentials that it
//! checks.

use crate::address::{Credentials, NatsAddress, is_loopback};
use crate::error::error;
use crate::poll::comes_soon;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use metart::Result;
use std::ffi::OsString;
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;

/// The variables that hold a secret itself, which a process of the library's should not inherit.
pub const SECRET_VARIABLES: [&str; 2] = ["NATS_PASSWORD", "NATS_TOKEN"];

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A connection is given up after two pings with no answer.
const PING_INTERVAL: Duration = Duration::from_secs(2);

/// The runtime, whose one thread starts at the first use. A forked child starts its own.
pub fn runtime() -> Handle {
    static RUNNING: Mutex<Option<(u32, &'static Handle)>> = Mutex::new(None);
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    running.take_if(|it| it.0 != process);
    let start = || {
        let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime starts");
        let handle = &*Box::leak(Box::new(runtime.handle().clone()));
        let serve = move || runtime.block_on(std::future::pending::<()>());
        thread::Builder::new().name("metart-nats".into()).spawn(serve).expect("a thread starts");
        (process, handle)
    };
    running.get_or_insert_with(start).1.clone()
}

/// Runs a task in the background.
pub fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    runtime().spawn(task)
}

/// Runs a future on this thread. Unlike tokio's own, it may be called within the user's runtime.
/// A timer must be made inside the future, as in `block_on(async { sleep(time).await })`.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (runtime, waker) = (runtime(), Waker::from(Arc::new(Unpark(thread::current()))));
    let _entered = runtime.enter();
    let mut future = std::pin::pin!(tokio::task::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => thread::park(),
        }
    }
}

/// The result of a future, if it comes in less time than going to sleep and waking would take.
pub(crate) async fn if_soon<T>(mut future: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    std::future::poll_fn(|context| {
        let mut result = None;
        comes_soon(|| {
            if let Poll::Ready(ready) = future.as_mut().poll(context) {
                result = Some(ready);
            }
            result.is_some()
        });
        Poll::Ready(result)
    })
    .await
}

impl Credentials {
    fn identifies(&self) -> bool {
        self.password.is_some()
            || self.token.is_some()
            || [&self.creds, &self.nkey, &self.cert].iter().any(|it| it.is_some())
    }

    /// What the address leaves out comes from the variables that NATS's own tools read.
    fn completed(mut self, variable: impl Fn(&str) -> Option<OsString>) -> Credentials {
        let file = |name| variable(name).filter(|it| !it.is_empty()).map(Into::into);
        let text = |name| variable(name)?.into_string().ok().filter(|it| !it.is_empty());
        if !self.identifies() {
            (self.user, self.password) = (text("NATS_USER"), text("NATS_PASSWORD"));
            (self.token, self.creds) = (text("NATS_TOKEN"), file("NATS_CREDS"));
            self.nkey = file("NATS_NKEY");
        }
        self.cert = self.cert.or_else(|| file("NATS_CERT"));
        self.key = self.key.or_else(|| file("NATS_KEY"));
        self.ca = self.ca.or_else(|| file("NATS_CA"));
        self
    }

    fn options(self) -> Result<ConnectOptions> {
        let read = |path: &Path| {
            let text = std::fs::read_to_string(path);
            text.map_err(|cause| error!(Io, "cannot read {}: {cause}", path.display()))
        };
        let mut options = match (self.user, self.password) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
            (None, None) => ConnectOptions::new(),
            _ => return Err(error!(Denied, "set both NATS_USER and NATS_PASSWORD, or neither")),
        };
        if let Some(token) = self.token {
            options = options.token(token);
        }
        if let Some(path) = self.creds {
            let unfit = |_| error!(Denied, "{} holds no JWT and seed of a user", path.display());
            options = options.credentials(&read(&path)?).map_err(unfit)?;
        }
        if let Some(path) = self.nkey {
            options = options.nkey(read(&path)?.trim_start_matches('\u{feff}').trim().to_owned());
        }
        // The client would read these later, and not name the one that is missing.
        [&self.cert, &self.key, &self.ca]
            .into_iter()
            .flatten()
            .try_for_each(|it| read(it).map(drop))?;
        if let Some(cert) = self.cert {
            options = options.add_client_certificate(cert.clone(), self.key.unwrap_or(cert));
        }
        Ok(self.ca.into_iter().fold(options, ConnectOptions::add_root_certificates))
    }
}

/// Whether the connection must use TLS. It fails if it must not be tried at all.
fn needs_tls(address: &NatsAddress, credentials: &Credentials) -> Result<bool> {
    if !address.is_loopback() && !credentials.identifies() {
        return Err(error!(
            Denied,
            "{address} is not on loopback, so it needs TLS and credentials: set NATS_CREDS, \
             NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_NKEY, or NATS_CERT and NATS_KEY"
        ));
    }
    Ok(address.demands_tls || !address.is_loopback() || credentials.cert.is_some())
}

/// Credentials protect nothing at a broker that lets anyone in.
fn check_guarded(address: &NatsAddress, checks_clients: bool) -> Result<()> {
    (address.is_loopback() || checks_clients).then_some(()).ok_or_else(|| {
        error!(Denied, "{address} is not on loopback, and lets anyone in: give it `authorization`")
    })
}

/// Connects to one of the brokers. The connection comes back by itself when it is cut.
pub fn connect(address: &NatsAddress) -> Result<Client> {
    let credentials = address.credentials.clone().completed(|name| std::env::var_os(name));
    let (uses_tls, has_certificate) =
        (needs_tls(address, &credentials)?, credentials.cert.is_some());
    let parse = |broker: &String| broker.parse::<ServerAddr>().ok();
    let brokers = address.brokers.iter().map(|(host, port)| format!("{host}:{port}"));
    let mut brokers = Vec::from_iter(brokers.filter_map(|it| parse(&it)));
    let mut options = (credentials.options()?.name("metart").require_tls(uses_tls))
        .connection_timeout(CONNECT_LIMIT)
        .ping_interval(PING_INTERVAL)
        .reconnect_delay_callback(|tries| {
            Duration::from_millis(20 * tries.clamp(1, 25) as u64 - 20)
        });
    if address.is_loopback() {
        options = options.ignore_discovered_servers();
    }
    block_on(async {
        let client = options.connect(&brokers).await.map_err(|cause| match cause.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                error!(Denied, "the broker at {address} wants other credentials: {cause}")
            }
            _ if cause.to_string().contains("certificate") => {
                let cure = "if a CA of your own signed it, set NATS_CA";
                error!(Denied, "no TLS connection to {address}: {cause}; {cure}")
            }
            _ => error!(Disconnected, "cannot reach the broker at {address}: {cause}"),
        })?;
        let info = client.server_info();
        check_guarded(address, info.auth_required || has_certificate)?;
        if address.is_loopback() {
            // The rest of its cluster stands in for it, but only as far as that is on loopback too.
            let others = info.connect_urls.iter().filter_map(parse);
            let known = brokers.clone();
            brokers.extend(others.filter(|it| is_loopback(it.host()) && !known.contains(it)));
            _ = client.set_server_pool(brokers).await;
        }
        Ok(client)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::tests::nats;

    fn uses_tls(address: &str, variables: &[&str]) -> Option<bool> {
        let address = nats(address);
        let variable = |name: &str| variables.contains(&name).then(|| "set".into());
        needs_tls(&address, &address.credentials.clone().completed(variable)).ok()
    }

    #[test]
    fn a_broker_elsewhere_needs_tls_and_credentials() {
        assert_eq!(uses_tls("nats://127.0.0.1/a", &[]), Some(false));
        assert_eq!(uses_tls("tls://127.0.0.1/a", &[]), Some(true));
        for too_little in [&[][..], &["NATS_CA"], &["NATS_USER"], &["NATS_KEY"]] {
            assert_eq!(uses_tls("tls://broker.example/a", too_little), None);
            assert_eq!(uses_tls("nats://127.0.0.1,192.0.2.1/a", too_little), None);
        }
        for enough in ["NATS_PASSWORD", "NATS_TOKEN", "NATS_CREDS", "NATS_NKEY", "NATS_CERT"] {
            assert_eq!(uses_tls("nats://broker.example/a", &[enough]), Some(true));
        }
        assert_eq!(uses_tls("nats://ada:word@broker.example/a", &[]), Some(true));
    }

    #[test]
    fn a_broker_elsewhere_must_check_its_clients() {
        assert!(check_guarded(&nats("nats://broker.example/a"), false).is_err());
        assert!(check_guarded(&nats("nats://broker.example/a"), true).is_ok());
        assert!(check_guarded(&nats("nats://localhost/a"), false).is_ok());
    }
}
