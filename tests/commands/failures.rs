//! When metagen cannot do its job, it says why in a few lines, and an earlier output survives.

use metart_tests::{Outcome, Run, Scratch, Toolchain};

const EARLIER: &str = "// The meta objects of module `earlier`, written by metagen.\n";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("good.h", "struct Good { int x; };\n");
    scratch.write("out.cpp", EARLIER);
    scratch
}

#[track_caller]
fn refusal(scratch: &Scratch, metagen: Run) -> Outcome {
    let outcome = metagen.args(["-o", "out.cpp"]).fails();
    assert_eq!(scratch.read("out.cpp"), EARLIER);
    assert!(outcome.stderr.lines().count() <= 15, "too long: {outcome}");
    outcome
}

#[test]
fn an_error_in_a_header_is_shown_at_its_line() {
    let scratch = project();
    scratch.write("bad.h", "struct Bad {\n    Unknown member;\n};\n");
    refusal(&scratch, scratch.tool("metagen").arg("bad.h")).says("bad.h:2").says("Unknown");
}

#[test]
fn a_missing_header_asks_for_its_folder() {
    let scratch = project();
    refusal(&scratch, scratch.tool("metagen").arg("absent.h")).says("absent.h").says("-I");
    scratch.write("outer.h", "#include <inner/absent.h>\n");
    refusal(&scratch, scratch.tool("metagen").arg("outer.h")).says("inner/absent.h").says("-I");
}

#[test]
fn a_missing_compiler_is_named() {
    let scratch = project();
    let metagen = scratch.tool("metagen").arg("good.h").env("CXX", "absent-c++");
    refusal(&scratch, metagen).says("absent-c++").says("CXX");
}

#[test]
fn a_missing_libclang_names_the_package() {
    let scratch = project();
    let metagen = scratch.tool("metagen").arg("good.h").env("LIBCLANG_PATH", scratch.path());
    refusal(&scratch, metagen).says("libclang1-22");
}

#[test]
fn an_old_libclang_names_the_package() {
    let scratch = project();
    let stand_in = r#"
        struct String { const char* text; unsigned flags; };
        extern "C" String clang_getClangVersion() { return {"Debian clang version 14.0.6", 0}; }
        extern "C" const char* clang_getCString(String string) { return string.text; }
        extern "C" void clang_disposeString(String) {}
    "#;
    scratch.write("old.cpp", stand_in);
    let compiler = scratch.cxx(Toolchain::GCC);
    compiler.args(["-shared", "-fPIC", "old.cpp", "-o", "libclang-14.so.1"]).succeeds();
    let metagen = scratch.tool("metagen").arg("good.h").env("LIBCLANG_PATH", scratch.path());
    refusal(&scratch, metagen).says("14").says("libclang1-22");
}
