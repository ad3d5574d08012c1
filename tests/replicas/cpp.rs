//! The interface for C++, and so that for C.

use crate::DEPOT;
use metart_tests::{Nats, Scratch, Toolchain};

#[test]
fn the_suite_passes_on_both_stores() {
    let (nats, scratch) = (Nats::start(), Scratch::awkward());
    scratch.copy("tests/replicas/programs").copy("tests/replicas/depot");
    let suite = scratch.suite(Toolchain::GCC.sanitized(), &["replicas.cpp", "-lmetart_remote"]);
    for address in ["depot", &nats.url("depot")] {
        scratch.run(&suite).env("ADDRESS", address).env("MODULE", &*DEPOT).passes();
    }
}
