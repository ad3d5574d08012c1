//! Remote objects, from Rust, C++, C and RunClass. `python/tests/test_remote.py` has Python's.

mod attached;
mod brokers;
mod credentials;
mod languages;
mod limits;

use metart_remote::{Address, Error, ErrorKind, Options, Proxy, Remote, Result};
use metart_tests::{Run, Scratch, Server, module};
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

fn depot() -> &'static Path {
    static DEPOT: LazyLock<PathBuf> =
        LazyLock::new(|| module("depot", ["tests/remote/depot/depot.h"]));
    &DEPOT
}

fn serve_command(scratch: &Scratch, address: &str) -> Run {
    let flag = if address.contains("://") { "--nats" } else { "--socket" };
    scratch.tool("runclass").arg("serve").arg(depot()).args([flag, address])
}

fn serve(scratch: &Scratch, address: &str, options: &[&str]) -> Server {
    Server::start(serve_command(scratch, address).args(options))
}

fn socket(scratch: &Scratch) -> String {
    scratch.join("depot.sock").to_str().unwrap().to_owned()
}

/// With a timeout that a busy machine does not reach.
fn connect(address: &str) -> Result<Remote> {
    let options = Options { timeout: Some(Duration::from_secs(180)), ..Options::default() };
    Remote::connect(Address::parse(address)?, options)
}

fn new_shelf(remote: &Remote) -> Proxy {
    remote.create("depot::Shelf", ()).unwrap()
}

fn number(object: &Proxy, method: &str) -> i32 {
    object.call(method, ()).unwrap().get().unwrap()
}

#[track_caller]
fn fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, text: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(text), "{error:?}");
    error
}
