//! Subclasses, callbacks and their errors, from C++ and C.

use metart_tests::{Scratch, Toolchain, link_flags, module};

fn check_subclasses(toolchain: Toolchain) {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/subclasses");
    scratch.metagen(toolchain).args(["garden.h", "-o", "init.cpp"]).succeeds();
    scratch.run_suite(toolchain, &["main.cpp", "init.cpp"]);
}

#[test]
fn lambdas_override_and_call_back_under_sanitizers() {
    check_subclasses(Toolchain::CLANG.sanitized());
}

#[test]
#[ignore = "run by scripts/test toolchains"]
fn lambdas_override_and_call_back_with_gcc() {
    check_subclasses(Toolchain::GCC.standard("c++20"));
}

#[test]
fn c_functions_override_and_call_back() {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/subclasses/plain.c");
    let flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "plain.c", "-o", "plain"];
    scratch.run("gcc").args(flags).args(link_flags()).succeeds();
    let garden = module("garden", ["tests/runtime/subclasses/garden.h"]);
    let expected = "tour \"from C 3 5\"\nended after 2 visits\nhalf 5\nit is odd\n\
                    thrown garden::Rose {thorns = 9}\n";
    assert_eq!(scratch.run(scratch.join("plain")).arg(garden).succeeds().stdout, expected);
}

/// One program runs on each build of the library. A stripped one has no names to go by.
fn check_unwinding(toolchain: Toolchain, program_flags: &[&str], builds: &[(Toolchain, &[&str])]) {
    let scratch = Scratch::new();
    scratch.copy("tests/runtime/unwinding");
    scratch.run("gcc").args(["-O2", "-fPIC", "-c", "from_c.c"]).succeeds();
    let mut suite = None;
    for &(compiler, flags) in builds {
        let inputs = ["-shared", "-fPIC", "frames.cpp", "from_c.o", "-o", "libframes.so"];
        scratch.cxx(compiler).args(flags).args(inputs).succeeds();
        let suite = suite.get_or_insert_with(|| {
            let arguments = ["frames.h", "--library", "./libframes.so", "-o", "init.cpp"];
            scratch.metagen(toolchain).args(arguments).succeeds();
            let inputs = ["main.cpp", "init.cpp", "./libframes.so"];
            scratch.suite(toolchain, &[&inputs, program_flags].concat())
        });
        scratch.run(suite).passes();
    }
}

#[test]
fn errors_cross_the_frames_of_each_compiler() {
    let (gcc, clang) = (Toolchain::GCC, Toolchain::CLANG);
    let builds = [(gcc, &["-O0"][..]), (gcc, &["-O2", "-s"]), (clang, &["-O2", "-s", "-fno-plt"])];
    check_unwinding(gcc, &["-O1"], &builds);
}

#[test]
fn errors_cross_frames_under_sanitizers() {
    let toolchain = Toolchain::CLANG.sanitized();
    check_unwinding(toolchain, &[], &[(toolchain, &["-O0"])]);
}

#[test]
fn errors_cross_frames_with_libcxx() {
    check_unwinding(Toolchain::LIBCXX, &[], &[(Toolchain::LIBCXX, &["-O1"])]);
}
