//! A save asks the allocator what a raw pointer points to, and gets the same answer from each allocator.

use super::scratch;
use metart_tests::{Scratch, Toolchain};
use std::path::PathBuf;

fn build(scratch: &Scratch, toolchain: Toolchain, config: &str, main: &str) -> PathBuf {
    let arguments = ["evidence/library.h", "--config", config, "-o", "init.cpp"];
    scratch.metagen(toolchain).args(arguments).succeeds();
    scratch.suite(toolchain, &[main, "evidence/library.cpp", "init.cpp", "-pthread"])
}

#[test]
fn glibc_jemalloc_tcmalloc_and_valgrind_give_the_same_verdicts() {
    let scratch = scratch();
    let program = build(&scratch, Toolchain::GCC, "evidence/class.cfg", "evidence/main.cpp");
    scratch.run(&program).env("ALLOCATOR", "glibc").passes();
    for (name, library) in
        [("jemalloc", "libjemalloc.so.2"), ("tcmalloc", "libtcmalloc_minimal.so.4")]
    {
        let outcome =
            scratch.run(&program).env("ALLOCATOR", name).env("LD_PRELOAD", library).passes();
        outcome.omits("cannot be preloaded");
    }
    let valgrind = scratch.run("valgrind").args(["--quiet", "--error-exitcode=9"]);
    valgrind.arg(&program).env("ALLOCATOR", "valgrind").passes();
}

#[test]
fn address_sanitizer_gives_the_same_verdicts() {
    let (scratch, toolchain) = (scratch(), Toolchain::CLANG.sanitized());
    let program = build(&scratch, toolchain, "evidence/class.cfg", "evidence/main.cpp");
    scratch.run(program).env("ALLOCATOR", "asan").passes();
}

#[test]
fn pasted_advice_gives_a_right_copy() {
    let scratch = scratch();
    let run =
        |toolchain| scratch.run(build(&scratch, toolchain, "advice.cfg", "evidence/concert.cpp"));
    scratch.write("advice.cfg", "");
    let refusal = run(Toolchain::GCC).fails().stdout;
    let lines = refusal.lines().filter(|line| line.starts_with("      "));
    scratch.write("advice.cfg", lines.collect::<Vec<_>>().join("\n"));
    run(Toolchain::GCC.sanitized()).succeeds().says("9 440 465");
}
