//! The standard library's classes, edited through their meta objects and sent through streams, under
//! each library and each of its layouts.

use metart_tests::{Scratch, Toolchain};
use std::path::PathBuf;

/// Builds the program that `round_trip.cpp` describes, and runs its checks. It writes `stream`.
fn check(scratch: &Scratch, toolchain: Toolchain, flags: &[&str], stream: &str) -> PathBuf {
    let module = format!("{stream}.cpp");
    scratch.metagen(toolchain).args(["shelf.h", "-o", &module]).args(flags).succeeds();
    // One translation unit instantiates each container once. Debian's shared libc++ is older than
    // its headers, so the library is linked statically.
    let inputs =
        ["-include", "round_trip.cpp", "-include", "edits.cpp", &module, "-static-libstdc++"];
    let program = scratch.suite(toolchain, &[&inputs, flags].concat());
    scratch.run(&program).env("SHELF", stream).passes();
    program
}

#[test]
fn each_library_loads_what_the_other_saved() {
    let scratch = Scratch::new();
    scratch.copy("tests/standard");
    let gnu = check(&scratch, Toolchain::GCC, &["-fsanitize=address"], "gnu");
    let llvm = check(&scratch, Toolchain::LIBCXX.standard("c++20").sanitized(), &[], "llvm");
    for (program, stream) in [(llvm, "gnu"), (gnu, "llvm")] {
        let load = ["--no-skip", "--test-case=a shelf loads*"];
        scratch.run(program).args(load).env("SHELF", stream).passes();
    }
}

#[test]
#[ignore = "run by scripts/test toolchains"]
fn debug_mode_and_the_old_abi_work_too() {
    let scratch = Scratch::new();
    scratch.copy("tests/standard");
    check(&scratch, Toolchain::CLANG, &["-D_GLIBCXX_DEBUG", "-D_GLIBCXX_USE_CXX11_ABI=0"], "old");
}

#[test]
fn a_module_does_not_compile_against_another_layout() {
    let scratch = Scratch::new();
    scratch.write("name.h", "#include <string>\nstd::string name();\n");
    scratch.metagen(Toolchain::GCC).args(["name.h", "-o", "name.cpp"]).succeeds();
    let compile = scratch.cxx(Toolchain::GCC).args(["-fsyntax-only", "name.cpp"]);
    compile.arg("-D_GLIBCXX_USE_CXX11_ABI=0").fails().says("run metagen again");
}
