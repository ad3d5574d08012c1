//! RunClass, through each of its front ends.

mod browser;
mod callbacks;
mod logs;
mod page;
mod prompt;
mod rebuild;
mod scripts;
mod serve;
mod watching;

use metart_tests::{Server, module};
use std::path::Path;
use std::path::PathBuf;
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
