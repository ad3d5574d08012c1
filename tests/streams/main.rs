//! ObjectStream, from C++, from Rust and from its command.

mod command;
mod evidence;
mod generated;
mod rust;

use metart_tests::{Scratch, Toolchain, library, root};
use std::fmt::Write;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/streams");
    scratch
}

/// Each pair of files in `graphs/` is a program. They run as one, each in a namespace.
fn check_the_graphs(toolchain: Toolchain) {
    let scratch = scratch();
    let files = std::fs::read_dir(scratch.join("graphs")).unwrap().map(|it| it.unwrap().path());
    let headers = files.filter(|path| path.extension().is_some_and(|it| it == "h"));
    let names: Vec<_> = headers.map(|it| it.file_stem().unwrap().display().to_string()).collect();
    let (mut header, mut source, mut main) = <(String, String, String)>::default();
    for name in &names {
        for (text, extension) in [(&mut header, "h"), (&mut source, "cpp")] {
            let file = format!("graphs/{name}.{extension}");
            for line in scratch.read(&file).lines().filter(|line| line.starts_with("#include <")) {
                writeln!(text, "{line}").unwrap();
            }
            writeln!(text, "namespace {name} {{\n#include \"{file}\"\n}}").unwrap();
        }
        writeln!(main, "std::printf(\"{name} %d\\n\", {name}::main());").unwrap();
    }
    scratch.write("all.h", header);
    scratch.write("all.cpp", format!("#include \"all.h\"\n{source}int main() {{\n{main}}}\n"));
    scratch.metagen(toolchain).args(["all.h", "-o", "allInit.cpp"]).succeeds();
    let outcome = scratch.program(toolchain, ["all.cpp", "allInit.cpp"]).succeeds();
    for name in names {
        outcome.says(&format!("{name} 0\n"));
    }
}

#[test]
fn reported_kinds_of_graph_come_back() {
    check_the_graphs(Toolchain::GCC.sanitized());
}

fn check_the_zoo(toolchain: Toolchain, flags: &[&str]) {
    let scratch = scratch();
    let arguments = ["zoo/unsettled.h", "--config", "zoo/class.cfg", "-o", "zooInit.cpp"];
    scratch.metagen(toolchain).args(arguments).succeeds();
    let program = scratch.suite(toolchain, &[&["zoo/main.cpp", "zooInit.cpp"], flags].concat());
    scratch.run(program).env("SAMPLES", root().join("tests/streams")).passes();
}

#[test]
fn graphs_rules_streams_and_damage_under_sanitizers() {
    check_the_zoo(Toolchain::CLANG.sanitized(), &[]);
}

/// The committed streams come from libstdc++.
#[test]
#[ignore = "run by scripts/test toolchains"]
fn graphs_rules_streams_and_damage_with_libcxx() {
    check_the_zoo(Toolchain::LIBCXX, &["-static-libstdc++"]);
}

#[test]
fn old_data_loads_after_classes_change() {
    let scratch = scratch();
    scratch.metagen(Toolchain::GCC).args(["changes/before.h", "-o", "before.cpp"]).succeeds();
    scratch.program(Toolchain::GCC, ["changes/write.cpp", "before.cpp"]).succeeds();
    let toolchain = Toolchain::CLANG.sanitized();
    let arguments = ["changes/after.h", "--config", "changes/class.cfg", "-o", "after.cpp"];
    scratch.metagen(toolchain).args(arguments).succeeds();
    scratch.run_suite(toolchain, &["changes/read.cpp", "after.cpp"]);
}

#[test]
fn real_libraries_objects_come_back_or_are_refused() {
    let (scratch, toolchain) = (scratch(), Toolchain::GCC.sanitized());
    let flags = ["-isystem", "/usr/include/bullet", "-isystem", "/usr/include/jsoncpp"];
    let libraries = ["-lbox2d", "-lLinearMath", "-ljsoncpp"];
    let arguments = ["libraries/held.h", "--config", "libraries/class.cfg", "-o", "held.cpp"];
    scratch.metagen(toolchain).args(arguments).args(flags).args(libraries).succeeds();
    let sources = [
        "libraries/main.cpp",
        "held.cpp",
        "-ltinyxml",
        "-ltinyobjloader",
        "-lpugixml",
        "-ltinyxml2",
        "-lyaml-cpp",
    ];
    let program = scratch.suite(toolchain, &[&sources[..], &flags, &libraries].concat());
    scratch
        .run(program)
        .args(["tinyxml", "tinyobjloader", "pugixml", "tinyxml2", "yaml-cpp"].map(library))
        .passes();
}
