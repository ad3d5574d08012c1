//! No command replaces one of its inputs, or a file that it would not have written.

use metart_tests::{Outcome, Run, Scratch, Toolchain, library};
use std::fs;

const OUTPUTS: [&str; 6] = ["out.cpp", "out.so", "out.json", "out.pyi", "out.md", "out.dot"];

fn project() -> Scratch {
    let scratch = Scratch::awkward();
    scratch.write("lamp.h", "struct Lamp { int watts; int glow() const; };\n");
    scratch.write("lamp.cpp", "#include \"lamp.h\"\nint Lamp::glow() const { return watts; }\n");
    scratch
}

/// The command fails, names `file`, and leaves it as it was.
#[track_caller]
fn spares(scratch: &Scratch, file: &str, command: Run) -> Outcome {
    let before = fs::read(scratch.join(file)).unwrap();
    let outcome = command.fails();
    assert!(fs::read(scratch.join(file)).unwrap() == before, "{file} has changed: {outcome}");
    outcome.says(file);
    outcome
}

#[test]
fn metagen_replaces_its_own_outputs_and_no_other_file() {
    let scratch = project();
    let metagen = || scratch.tool("metagen").args(["lamp.h", "-O0"]);
    let handwritten =
        ["int main() {}", "\x7fELF", "{}", "x: int", "# lamp 1.0\n\nA lamp.", "digraph {}"];
    for (file, text) in OUTPUTS.into_iter().zip(handwritten) {
        scratch.write(file, text);
        spares(&scratch, file, metagen().args(["-o", file])).says("other than an earlier output");
        scratch.write(file, "");
    }
    scratch.write("Makefile", "lamp: \\\n  lamp.o\n\tc++ lamp.o\n");
    spares(&scratch, "Makefile", metagen().args(["-o", "new.cpp", "--depfile", "Makefile"]));
    assert!(!scratch.join("new.cpp").exists());

    for name in ["first", "second"] {
        let outputs = OUTPUTS.iter().flat_map(|file| ["-o", file]);
        metagen().args(outputs).args(["--depfile", "out.d", "--name", name]).succeeds();
        scratch.run("strip").arg("out.so").succeeds();
    }
    assert!(scratch.read("out.md").starts_with("# second"));
}

#[test]
fn metagen_spares_its_inputs_and_libraries_that_hold_meta_objects() {
    let scratch = project();
    let metagen = || scratch.tool("metagen").args(["lamp.h", "-O0"]);
    metagen().args(["-o", "meta.cpp", "-o", "module.so"]).succeeds();
    let link = ["-shared", "-fPIC", "lamp.cpp", "meta.cpp", "-o", "liblamp.so"];
    scratch.cxx(Toolchain::GCC).args(link).succeeds();
    spares(&scratch, "liblamp.so", metagen().args(["-o", "liblamp.so"]));
    spares(&scratch, "liblamp.so", metagen().args(["-L.", "-llamp", "-o", "liblamp.so"]))
        .says("input");
    spares(&scratch, "module.so", metagen().args(["--library", "module.so", "-o", "./module.so"]))
        .says("input");

    scratch.write("empty.h", "");
    spares(
        &scratch,
        "empty.h",
        metagen().args(["-include", "empty.h", "-o", "x.cpp", "--depfile", "empty.h"]),
    );
    metagen().args(["-o", "x.cpp", "--depfile", "./x.cpp"]).fails().says("the same file");
}

#[test]
fn runclass_replaces_only_its_own_logs_reports_and_streams() {
    let (scratch, module) = (project(), library("bstree"));
    let prompt = |statements: &str| scratch.tool("runclass").arg(&module).stdin(statements);
    let replay =
        |report| scratch.tool("runclass").args(["replay", "a.log", "--junit", report]).arg(&module);
    for _ in 0..2 {
        prompt("t = BSTree()\nsave t t.ust").args(["--record", "a.log"]).succeeds();
        replay("report.xml").succeeds();
    }
    scratch
        .write("pytest.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"pytest\"></testsuites>");
    for file in ["a.log", "lamp.h", "pytest.xml"] {
        spares(&scratch, file, replay(file));
        spares(&scratch, file, prompt(&format!("t = BSTree()\nsave t {file}")));
    }
    spares(&scratch, "a.log", prompt("").args(["--script", "a.log", "--record", "a.log"]))
        .says("input");
}
