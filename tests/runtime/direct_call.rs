//! A repeated call from C++ skips the thunk, and calls the member function through a pointer of
//! another type. That relies on the ABI and not on the language, so it is tested in the builds that
//! could break it.

use metart_tests::{Scratch, Toolchain};

fn check(toolchain: Toolchain, flags: &[&str]) {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/direct_call");
    scratch.metagen(toolchain).args(["meter.h", "-o", "init.cpp"]).succeeds();
    scratch.run_suite(toolchain, &[&["main.cpp", "init.cpp"], flags].concat());
}

#[test]
fn it_survives_the_optimisers_of_gcc() {
    // A large program is split into partitions, and so is this one.
    let partitioned = ["-O3", "-flto", "-flto-partition=max"];
    for flags in [&["-O2"][..], &["-O3"], &["-O3", "-flto", "-flto-partition=one"], &partitioned] {
        check(Toolchain::GCC, flags);
    }
}

#[test]
fn it_survives_the_optimisers_of_clang() {
    let whole_program = ["-O3", "-flto", "-fvisibility=hidden", "-fwhole-program-vtables"];
    for flags in [&["-O2"][..], &["-O3"], &whole_program] {
        check(Toolchain::CLANG, flags);
    }
}

#[test]
fn the_thunk_is_used_under_the_function_sanitizer() {
    check(
        Toolchain::CLANG,
        &["-fsanitize=function", "-fno-sanitize-recover=all", "-DEXPECT_THUNK"],
    );
}

#[test]
fn the_thunk_is_used_under_control_flow_integrity() {
    let cfi = ["-fsanitize=cfi", "-fno-sanitize-trap=cfi", "-flto", "-fvisibility=hidden"];
    check(Toolchain::CLANG, &[&cfi[..], &["-O1", "-DEXPECT_THUNK"]].concat());
}
