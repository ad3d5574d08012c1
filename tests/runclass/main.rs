//! RunClass, through each of its front ends.

mod browser;
mod logs;
mod page;
mod prompt;
mod rebuild;
mod scripts;
mod serve;
mod watching;

use metart_tests::{Run, module};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

fn zoo() -> &'static Path {
    static ZOO: LazyLock<PathBuf> = LazyLock::new(|| {
        module("zoo", ["tests/runclass/zoo/zoo.h", "--config", "tests/runclass/zoo/zoo.cfg"])
    });
    &ZOO
}

fn shop() -> &'static Path {
    static SHOP: LazyLock<PathBuf> =
        LazyLock::new(|| module("shop", ["tests/runclass/shop/shop.h"]));
    &SHOP
}

/// In the second release, a withdrawal that is refused counts against the daily limit.
fn account(release: u32) -> PathBuf {
    let sources = ["cpp-samples/account/account.h", "cpp-samples/account/account.cpp"];
    module("account", sources.into_iter().chain([&*format!("-DRELEASE={release}")]))
}

/// Waits until `check` gives something. Its last error is shown if it never does.
#[track_caller]
fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match check() {
            Ok(found) => return found,
            Err(state) => {
                assert!(start.elapsed() < Duration::from_secs(180), "gave up on: {state}")
            }
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// A server that runs until this is dropped.
struct Server {
    child: Child,
    /// The last word of the line with which it says that it is ready.
    address: String,
}

impl Server {
    fn start(run: Run) -> Server {
        let mut child = run.into_command().stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Server { child, address: line.split_whitespace().last().expect("it starts").to_owned() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        Run::new("bash").args(["-c", &format!("kill {}", self.child.id())]).output();
        _ = self.child.wait();
    }
}
