//! What compilers, their flags, other libraries' headers and packaging tools do to our output.

use crate::{describe, folder};
use metart_tests::{Scratch, Toolchain};

/// Generates for `NAME.h` and runs `NAME.cpp`, with the same flags.
fn check(name: &str, toolchain: Toolchain, flags: &[&str]) {
    let scratch = folder("toolchains");
    let (header, program) = (format!("{name}.h"), format!("{name}.cpp"));
    scratch.metagen(toolchain).args([&header, "-o", "init.cpp"]).args(flags).succeeds();
    scratch.run_suite(toolchain, &[&["-include", &program, "init.cpp"], flags].concat());
}

#[test]
fn numbers_are_as_the_compiler_has_them() {
    check("numbers", Toolchain::GCC, &[]);
}

#[test]
fn flags_change_types() {
    let flags = ["-fshort-wchar", "-fshort-enums", "-funsigned-char"];
    check("numbers", Toolchain::GCC.sanitized(), &[&flags[..], &["-mlong-double-64"]].concat());
    check("numbers", Toolchain::CLANG, &flags);
}

#[test]
fn a_process_has_one_sign_of_char() {
    let scratch = Scratch::new();
    for (name, flag) in [("Plus", "-funsigned-char"), ("Minus", "-fsigned-char")] {
        scratch.write(format!("{name}.h"), format!("struct {name} {{ char c = char(200); }};"));
        // As a wrapper script would, it hides the flag from metagen.
        scratch.write("cxx", format!("exec g++ {flag} \"$@\""));
        let outputs = ["-o", &format!("{name}.so"), "-o", &format!("{name}.cpp")];
        scratch
            .tool("metagen")
            .env("CXX", "sh cxx")
            .arg(format!("{name}.h"))
            .args(outputs)
            .succeeds();
    }
    scratch.tool("runclass").arg("Plus.so").stdin("assert Plus().c + 0 == 200").succeeds();
    scratch.tool("runclass").arg("Minus.so").stdin("assert Minus().c + 0 == -56").succeeds();
    scratch.tool("runclass").args(["Plus.so", "Minus.so"]).fails().says("the sign of `char`");
    let compile = scratch.cxx(Toolchain::GCC).args(["-fsigned-char", "-fsyntax-only", "Plus.cpp"]);
    compile.fails().says("run metagen again");
}

#[test]
fn another_target_is_refused() {
    let scratch = folder("toolchains");
    let metagen = scratch.metagen(Toolchain::CLANG).args(["counter.h", "-o", "init.cpp"]);
    metagen.arg("--target=riscv64-linux-gnu").fails().says("x86-64 or little-endian AArch64");

    scratch.metagen(Toolchain::CLANG).args(["counter.h", "-o", "init.cpp"]).succeeds();
    for file in [scratch.join("init.cpp"), metart_tests::prefix().join("include/metart.h")] {
        let flags = ["--target=riscv64-linux-gnu", "-ffreestanding", "-fsyntax-only", "-x", "c++"];
        scratch.cxx(Toolchain::CLANG).args(flags).arg(file).fails().says("metart supports");
    }
}

/// conda names the file `libclang.so.13`, whatever its version.
#[test]
fn the_libclang_of_a_conda_environment_is_found() {
    let scratch = folder("toolchains");
    std::fs::create_dir_all(scratch.join("conda/lib")).unwrap();
    for (name, real) in [("libclang.so.13", "libclang-22.so.1"), ("clang", "clang")] {
        let real = format!("/usr/lib/llvm-22/lib/{real}");
        std::os::unix::fs::symlink(real, scratch.join("conda/lib").join(name)).unwrap();
    }
    let metagen = scratch.tool("metagen").env("CONDA_PREFIX", scratch.join("conda"));
    let outcome =
        metagen.env("LD_DEBUG", "files").args(["counter.h", "-o", "counter.json"]).succeeds();
    outcome.says("conda/lib/libclang.so.13").says("1 callable method");
}

#[test]
fn defaults_and_constraints_behave_as_in_cpp() {
    for toolchain in [Toolchain::GCC, Toolchain::CLANG] {
        let (scratch, toolchain) = (folder("toolchains"), toolchain.standard("c++20"));
        let instances = ["--instantiate", "Reader<>::scale<int>", "--instantiate", "shift<long>"];
        scratch.metagen(toolchain).args(["choices.h", "-o", "init.cpp"]).args(instances).succeeds();
        scratch.run_suite(toolchain, &["-include", "choices.cpp", "init.cpp"]);
    }
}

#[test]
fn cancellation_passes_through_a_call() {
    check("threads", Toolchain::GCC, &[]);
    check("threads", Toolchain::LIBCXX, &["-O2"]);
}

#[test]
fn modules_survive_linkers_and_packaging_tools() {
    let scratch = folder("toolchains");
    scratch
        .metagen(Toolchain::GCC)
        .args(["counter.h", "-o", "init.cpp", "-o", "module.so"])
        .succeeds();
    scratch
        .cxx(Toolchain::GCC)
        .args(["-c", "-fPIC", "counter.cpp"])
        .arg("-I")
        .arg(metart_tests::prefix().join("include"))
        .succeeds();
    let links: [&[&str]; 3] = [
        &["-O2", "-flto", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"],
        &["-fno-pie", "-no-pie", "-Wl,-z,norelro"],
        &["-fPIC", "-mcmodel=large", "-fuse-ld=gold"],
    ];
    let programs = links
        .map(|flags| scratch.build(Toolchain::GCC, [&["counter.o", "init.cpp"], flags].concat()));
    let run_path = format!("$ORIGIN/{}", "../lib/".repeat(40));
    let tools: [&[&str]; 4] = [
        &["objcopy", "--strip-debug", "--remove-section=.comment", "--remove-section=.note"],
        &["strip", "--strip-all"],
        &["patchelf", "--add-rpath", &run_path],
        &["patchelf", "--add-needed", "libm.so.6"],
    ];
    for tool in tools {
        for file in programs.iter().chain([&scratch.join("module.so")]) {
            scratch.run(tool[0]).args(&tool[1..]).arg(file).succeeds();
        }
        programs.iter().for_each(|program| _ = scratch.run(program).succeeds());
        scratch.tool("runclass").arg("module.so").stdin("assert Counter().next() == 8").succeeds();
    }
    scratch.run("objcopy").args(["--remove-section=.note.*", "module.so"]).succeeds();
    scratch.tool("runclass").arg("module.so").fails().says(".note.metart has been removed");
}

#[test]
fn our_headers_compile_after_those_that_define_common_words() {
    let scratch = folder("toolchains");
    let flags =
        scratch.run("pkg-config").args(["--cflags", "Qt6Core", "metart"]).with_prefix().succeeds();
    let flags =
        flags.stdout.split_whitespace().chain(["-w", "-fPIC", "-fsyntax-only", "after_macros.cpp"]);
    scratch.cxx(Toolchain::GCC).args(flags).succeeds();
}

#[test]
fn generated_code_does_not_meet_the_librarys_macros() {
    let scratch = folder("toolchains");
    let (outcome, _) = describe(&scratch, &["macros.h", "-o", "macros.so", "-o", "init.cpp"]);
    outcome.says("2 callable methods, 0 left out");
    let script = "assert Gauge().least() + Gauge().Gauge::level() == 3";
    scratch.tool("runclass").arg("macros.so").stdin(script).succeeds();
    // In a unity build, the next source file still has the library's macros.
    scratch.write("unity.cpp", "#include \"init.cpp\"\nstatic_assert(what == 1);\n");
    scratch.cxx(Toolchain::CLANG).args(["-fsyntax-only", "unity.cpp"]).succeeds();
}
