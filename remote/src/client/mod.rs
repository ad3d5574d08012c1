//! The client's half of remote objects: [`connect`], [`Remote`] and [`Proxy`].

mod brokered;
mod convert;
mod link;
mod observer;
mod proxy;
mod socket;
mod transport;

pub use convert::{FromValue, IntoArguments};
pub use link::collect;
pub use proxy::{Proxy, Response, Thrown};

use crate::address::Address;
use crate::error::error;
use crate::nats;
use crate::operation::Operation;
use crate::protocol::{Command, key_of};
use crate::value::Value;
use brokered::Brokered;
use link::Link;
use metart::{ErrorKind, Result};
use socket::Socket;
use std::ffi::OsStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use transport::{Deadline, Interrupt};

#[derive(Clone)]
pub struct Options {
    /// For each request. The default is 30 seconds.
    pub timeout: Option<Duration>,
    /// It is called now and then during a long wait, which its error ends.
    pub interrupt: Option<Interrupt>,
}

impl Default for Options {
    fn default() -> Options {
        Options { timeout: Some(Duration::from_secs(30)), interrupt: None }
    }
}

/// Connects to `runclass serve`, at the path of its socket or at `nats://HOST:PORT/NAME`.
pub fn connect(address: impl AsRef<OsStr>) -> Result<Remote> {
    Remote::connect(Address::parse(address)?, Options::default())
}

/// A connection to a server. It lasts as long as any clone of it, or any of its proxies.
#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    address: Address,
    interrupt: Option<Interrupt>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    timeout: Option<Duration>,
    /// With the process that has opened it.
    broker: Option<(u32, async_nats::Client)>,
    /// The worker in which new objects are made.
    home: Option<Arc<Link>>,
    links: Vec<Weak<Link>>,
    is_closed: bool,
}

impl Remote {
    pub fn connect(address: Address, options: Options) -> Result<Remote> {
        let remote = Remote::new(address, options);
        remote.home().map(|_| remote)
    }

    /// It connects at its first use.
    pub fn new(mut address: Address, Options { timeout, interrupt }: Options) -> Remote {
        // A later connection must find the same socket, unless its whole path is too long for one.
        if let Address::Path(path) = &mut address {
            const MAX_SOCKET_PATH: usize = 107;
            let whole = std::path::absolute(&path)
                .ok()
                .filter(|it| it.as_os_str().len() <= MAX_SOCKET_PATH);
            *path = whole.unwrap_or(path.clone());
        }
        Remote(Arc::new(Shared {
            address,
            interrupt,
            state: State { timeout, ..State::default() }.into(),
        }))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deadline(&self) -> Deadline<'_> {
        Deadline::new(self.timeout(), self.0.interrupt.as_ref())
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.lock().timeout
    }

    pub fn set_timeout(&self, timeout: Option<Duration>) {
        self.lock().timeout = timeout;
    }

    /// With a key, to the worker that has it, and else to a new one.
    fn open(&self, key: Option<&str>) -> Result<Arc<Link>> {
        if self.lock().is_closed {
            return Err(error!(Disconnected, "the connection has been closed"));
        }
        let link = Arc::new(match &self.0.address {
            Address::Path(path) => {
                let (socket, welcome) = Socket::open(path, key, &self.deadline())?;
                Link::new(Box::new(socket), welcome)
            }
            Address::Nats(address) => {
                let (process, known) = (std::process::id(), self.lock().broker.clone());
                let broker = known
                    .filter(|it| it.0 == process)
                    .map_or_else(|| nats::connect(address), |it| Ok(it.1))?;
                self.lock().broker = Some((process, broker.clone()));
                let (brokered, welcome) = Brokered::open(&broker, address, key, &self.deadline())?;
                Link::new(Box::new(brokered), welcome)
            }
        });
        let mut state = self.lock();
        state.links.retain(|it| it.strong_count() > 0);
        state.links.push(Arc::downgrade(&link));
        Ok(link)
    }

    /// After a crash, it is a new worker.
    fn home(&self) -> Result<Arc<Link>> {
        let live = |state: &State| state.home.clone().filter(|it| !it.is_lost());
        if let Some(home) = live(&self.lock()) {
            return Ok(home);
        }
        let (opened, mut state) = (self.open(None)?, self.lock());
        // Another thread may have been quicker.
        let home = live(&state).unwrap_or_else(|| opened.clone());
        state.home = Some(home.clone());
        Ok(home)
    }

    /// Runs a command on the worker that has a published object, and gives the link to that.
    fn on_published(
        &self,
        name: &str,
        command: fn(String) -> Command,
    ) -> Result<(Arc<Link>, Response)> {
        let (key, known) =
            (key_of(name)?, Vec::from_iter(self.lock().links.iter().filter_map(Weak::upgrade)));
        let ask =
            |link: Arc<Link>| self.request(&link, command(name.to_owned())).map(|it| (link, it));
        let is_elsewhere = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::Disconnected);
        let mut answers = known.into_iter().filter(|it| !it.is_lost()).map(ask);
        let found = answers.find(|it| !it.as_ref().is_err_and(|it| is_elsewhere(it.kind())));
        found.unwrap_or_else(|| ask(self.open(Some(&key))?)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                error!(NotFound, "nothing is published as `{name}` at {}", self.address())
            }
            _ => error,
        })
    }

    fn move_to(&self, name: &str, command: fn(String) -> Command) -> Result<Response> {
        let (link, response) = self.on_published(name, command)?;
        let old = self.lock().home.replace(link);
        drop(old);
        Ok(response)
    }

    /// The object that some client has published. From now on, new objects are made beside it.
    pub fn lookup(&self, name: &str) -> Result<Proxy> {
        self.move_to(name, Command::Lookup)?.value.get()
    }

    /// The object then lasts as long as some client holds it.
    pub fn unpublish(&self, name: &str) -> Result<()> {
        self.on_published(name, Command::Unpublish).map(drop)
    }

    /// The names of the server's modules.
    pub fn modules(&self) -> Result<Vec<String>> {
        Ok(self.home()?.welcome.modules.clone())
    }

    /// Runs an operation that has no target, beside the first object among its arguments.
    pub fn apply(&self, operation: Operation<Proxy>) -> Result<Response> {
        let beside = operation.values().find_map(|it| self.link_within(it));
        self.apply_on(&beside.map_or_else(|| self.home(), Ok)?, None, operation)
    }

    pub fn create(&self, class: &str, arguments: impl IntoArguments) -> Result<Proxy> {
        let (class, arguments) = (class.into(), arguments.into_arguments());
        self.apply(Operation::Construct { class, arguments })?.value.get()
    }

    /// Calls a free or a static function, by its qualified name.
    pub fn call(&self, function: &str, arguments: impl IntoArguments) -> Result<Value<Proxy>> {
        let (name, arguments) = (function.into(), arguments.into_arguments());
        Ok(self.apply(Operation::Call { name, arguments })?.value)
    }

    /// A global, a static member or an enumerator.
    pub fn get(&self, name: &str) -> Result<Value<Proxy>> {
        Ok(self.apply(Operation::Get { name: name.into() })?.value)
    }

    pub fn set(&self, name: &str, value: impl Into<Value<Proxy>>) -> Result<()> {
        self.apply(Operation::Set { name: name.into(), value: value.into() }).map(drop)
    }

    /// Makes an object on the server from a stream.
    pub fn load(&self, stream: &[u8]) -> Result<Value<Proxy>> {
        Ok(self.apply(Operation::Load { value: Value::Stream(stream.into()) })?.value)
    }

    /// What a qualified name stands for, as a map. `is_type` looks past a function of that name.
    pub fn describe(&self, name: &str, is_type: bool) -> Result<Value<Proxy>> {
        Ok(self.request(&self.home()?, Command::Describe { name: name.into(), is_type })?.value)
    }

    /// Makes a published object a variable of the server's console.
    #[doc(hidden)]
    pub fn bind(&self, name: &str) -> Result<()> {
        self.move_to(name, Command::Bind).map(drop)
    }

    /// Exchanges a message with the server's console.
    #[doc(hidden)]
    pub fn console(&self, request: Vec<u8>) -> Result<Vec<u8>> {
        self.request(&self.home()?, Command::Console(request))?.value.into_bytes()
    }

    /// Frees all of its objects that are not published. Its proxies then give errors.
    pub fn close(&self) {
        let mut state = self.lock();
        let links = Vec::from_iter(state.links.iter().filter_map(Weak::upgrade));
        state.is_closed = true;
        let broker = state.broker.take();
        drop(state);
        links.iter().for_each(|it| it.close());
        drop(broker);
    }
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<connection to {}>", self.address())
    }
}
