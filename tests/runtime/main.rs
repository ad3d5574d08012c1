//! The runtime, from C++, C and Rust.

mod binding;
mod callbacks;
mod cpp_callbacks;
mod differential;
mod direct_call;
mod overrides;
mod rust;

use metart_tests::{Scratch, Toolchain, link_flags, module};
use std::path::PathBuf;

/// `zoo/zoo.h` as a loadable module.
fn zoo() -> PathBuf {
    module("zoo", ["tests/runtime/zoo/zoo.h", "--config", "tests/runtime/zoo/class.cfg"])
}

fn check_the_api(toolchain: Toolchain) {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/zoo").copy("tests/runtime/api");
    scratch
        .metagen(toolchain)
        .args(["zoo.h", "--config", "class.cfg", "-o", "zooInit.cpp"])
        .succeeds();
    scratch.run_suite(toolchain, &["main.cpp", "zooInit.cpp"]);
}

#[test]
fn the_cpp_api_works_under_sanitizers() {
    check_the_api(Toolchain::CLANG.sanitized());
}

#[test]
#[ignore = "run by scripts/test toolchains"]
fn the_cpp_api_works_with_libcxx() {
    check_the_api(Toolchain::LIBCXX);
}

/// `Both` cannot be cast to `Middle`, which it has twice. It has only one `Top`.
#[test]
fn a_virtual_base_is_reached_past_an_ambiguous_one() {
    let scratch = Scratch::new();
    let header = r#"
        #pragma GCC diagnostic ignored "-Winaccessible-base"
        struct Top { long get() const { return value; } long value = 7; };
        struct Middle : virtual Top {};
        struct Side : Middle {};
        struct Both : virtual Middle, Side {};"#;
    scratch.write("both.h", header);
    scratch.metagen(Toolchain::GCC).args(["both.h", "-o", "both.so"]).succeeds();
    scratch.tool("runclass").arg("both.so").stdin("assert Both().get() == 7").succeeds();
}

/// `scripts/test threads` runs this under ThreadSanitizer.
#[test]
fn threads_look_up_call_and_save_at_once() {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/threads");
    scratch.metagen(Toolchain::GCC).args(["ledger.h", "-o", "init.cpp"]).succeeds();
    scratch.run_suite(Toolchain::GCC, &["main.cpp", "init.cpp"]);
}

#[test]
fn the_c_abi_works_from_c() {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/api/plain.c");
    let flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "plain.c", "-o", "plain"];
    scratch.run("gcc").args(flags).args(link_flags()).succeeds();
    let outcome = scratch.run(scratch.join("plain")).arg(zoo()).succeeds();
    outcome.says("area 9").says("it takes 0 arguments").says("the class is null");
}

#[test]
fn a_call_on_scalars_allocates_nothing() {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/api/allocations.cpp");
    scratch.program(Toolchain::GCC, ["allocations.cpp"]).arg(zoo()).succeeds().says("some, then 0");
}
