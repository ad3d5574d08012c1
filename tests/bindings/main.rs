//! The typed Rust bindings: programs that use them run under a sanitizer, and they compile with no warning.

use metart_tests::{Run, Scratch, Toolchain, library, root, rust_libraries};
use std::path::Path;

/// rustc, or one of the tools that take its arguments, with warnings as errors.
fn rust_tool(scratch: &Scratch, tool: &str) -> Run {
    scratch.run(tool).args(["--edition=2024", "-Dwarnings"]).args(rust_libraries())
}

/// Builds a program whose own code is instrumented, and in which every allocation is watched.
fn sanitized(scratch: &Scratch, source: &str) -> Run {
    let linker = format!("-Clinker={}", Toolchain::CLANG.compiler);
    // Sanitizers are an unstable feature.
    let rustc =
        rust_tool(scratch, "rustc").env("RUSTC_BOOTSTRAP", "1").env("OUT_DIR", scratch.path());
    rustc
        .args([
            "-Zsanitizer=address",
            "-Zexternal-clangrt",
            "-Cunsafe-allow-abi-mismatch=sanitizer",
        ])
        .args([&linker, "-Cdefault-linker-libraries", "-Clink-arg=-fsanitize=address,undefined"])
        .args(["-o", "program"])
        .arg(root().join(source))
}

/// The lines of a list of libraries, each as its words.
fn lines_of(list: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(root().join(list)).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_whitespace().map(str::to_owned).collect()).collect()
}

/// Writes `name`, and demands that it has nearly every callable function.
fn generate(scratch: &Scratch, arguments: &[String], name: &str) {
    let metagen = scratch
        .tool("metagen")
        .dir(root())
        .args(arguments.iter().filter(|it| !it.ends_with(".cpp")));
    metagen.args(["--trust", "-o"]).arg(scratch.join(name)).succeeds();
    let text = scratch.read(name);
    let summary = text.lines().nth(1).unwrap();
    let counts: Vec<usize> = summary.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(100 * counts[0] >= 95 * counts[1], "{arguments:?}: {summary}");
    println!("{}: {summary}", arguments[0]);
}

fn check_with_clippy_and_rustdoc(scratch: &Scratch, name: &str) {
    scratch
        .write("lib.rs", format!("//! Bindings.\n#![warn(missing_docs)]\ninclude!({name:?});\n"));
    rust_tool(scratch, "clippy-driver")
        .args(["--crate-type=lib", "--emit=metadata", "lib.rs"])
        .succeeds();
    rust_tool(scratch, "rustdoc").arg("lib.rs").succeeds();
}

fn check_garden(toolchain: Toolchain, rustc_flags: &[&str]) -> Scratch {
    let scratch = Scratch::awkward();
    scratch.copy("tests/bindings/garden");
    scratch.cxx(toolchain).args(["-fPIC", "-c", "garden.cpp"]).succeeds();
    let metagen = scratch.metagen(toolchain).args(["garden.h", "--config", "class.cfg", "--trust"]);
    metagen.args(["-o", "garden.rs", "-o", "module.cpp"]).succeeds();
    scratch.cxx(toolchain).args(["-fPIC", "-c", "module.cpp"]).succeeds();
    let objects = ["--test", "-Clink-arg=garden.o", "-Clink-arg=module.o"];
    sanitized(&scratch, "tests/bindings/garden/program.rs")
        .args(objects)
        .args(rustc_flags)
        .succeeds();
    // One test counts the living objects.
    scratch.run("./program").arg("--test-threads=1").succeeds().says("test result: ok");
    scratch
}

#[test]
fn each_kind_of_binding_works_and_is_documented() {
    let scratch = check_garden(Toolchain::CLANG.sanitized(), &[]);
    check_with_clippy_and_rustdoc(&scratch, "garden.rs");
    let page = scratch.read("doc/lib/garden/struct.Place.html");
    assert!(page.contains("A place in a bed, such as &lt;b&gt;[1, 2]"), "{page}");
    rust_tool(&scratch, "rustdoc").args(["--test", "lib.rs"]).succeeds().says("running 0 tests");
    let bindings = scratch.read("garden.rs");
    assert!(bindings.contains("#[doc(alias = \"isInPlace\")]"));
    assert!(bindings.contains("twice") && bindings.contains("because it is a template"));
}

#[test]
#[ignore = "run by scripts/test bindings"]
fn optimised_bindings_work_with_gcc_and_with_libcxx() {
    check_garden(Toolchain::GCC, &["-O"]);
    check_garden(Toolchain::LIBCXX.sanitized(), &["-O", "-Clink-arg=-stdlib=libc++"]);
}

/// Runs a program on a library of `tests/libraries.txt`, whose module comes from another run of metagen.
fn run_program(name: &str, module: &str, source: &str, more: &[&str]) -> String {
    let scratch = Scratch::new();
    let mut arguments =
        lines_of("tests/libraries.txt").into_iter().find(|it| it[0] == name).unwrap();
    arguments.extend(more.iter().map(|&it| it.to_owned()));
    generate(&scratch, &arguments[1..], &format!("{module}.rs"));
    let shared = format!("-Clink-arg=-Wl,--no-as-needed,{}", library(name).display());
    sanitized(&scratch, source).arg(shared).succeeds();
    scratch.run("./program").succeeds().stdout
}

#[test]
fn box2d_calls_a_contact_listener() {
    let config = ["--config", "cpp-samples/box2d/class.cfg"];
    let printed = run_program("box2d", "box2d", "cpp-samples/box2d/src/main.rs", &config);
    assert_eq!(printed, "The box falls from 10.0, lands 1 time and rests at 1.5\n");
}

#[test]
fn pugixml_reads_edits_and_writes_a_document() {
    let printed = run_program("pugixml", "pugixml", "tests/bindings/pugixml.rs", &[]);
    assert_eq!(
        printed,
        "<shelf><book pages=\"320\">Emma</book><book pages=\"95\">Candide</book></shelf>\n"
    );
}

#[test]
fn leveldb_stores_and_lists_keys() {
    assert_eq!(
        run_program("leveldb", "db", "tests/bindings/leveldb.rs", &[]),
        "apple=red lime=\\xff\\x00\n"
    );
}

#[test]
fn bindings_name_what_is_wrong_with_their_module() {
    let scratch = Scratch::new();
    let main = "include!(\"a.rs\");\nfn main() { unsafe {\n\
                std::env::args().skip(1).for_each(|it| _ = metart::load(it).unwrap());\n\
                println!(\"{}\", size(Point { x: 3 })) } }";
    scratch.write("main.rs", main);
    for (field, outputs) in [("int", &["-oa.rs", "-oa.so"][..]), ("long", &["-ob.so"])] {
        scratch.write(
            "a.h",
            format!(
                "struct Point {{ {field} x; }};\ninline long size(Point it) {{ return it.x; }}"
            ),
        );
        scratch.tool("metagen").arg("a.h").args(outputs).succeeds();
    }
    // Without `--trust`, the call needs its `unsafe` block.
    assert!(scratch.read("a.rs").contains("pub unsafe fn size("));
    rust_tool(&scratch, "rustc").arg("main.rs").succeeds();
    scratch.run("./main").arg("./a.so").succeeds().says("3");
    scratch.run("./main").exits(101).says("no such module: `a`");
    scratch.run("./main").arg("./b.so").exits(101).says("generate both from the same headers");
}

#[test]
#[ignore = "run by scripts/test bindings"]
fn each_library_gives_bindings_with_no_warning() {
    let named = lines_of("tests/libraries.txt").into_iter().map(|line| line[1..].to_vec());
    let cases = std::fs::read_dir(root().join("tests/generator/cases"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let cases = cases.filter(|it| it.extension() == Some(Path::new("h").as_os_str()));
    let cases = cases.map(|it| vec![it.display().to_string(), "-std=c++20".to_owned()]);
    for arguments in named.chain(cases) {
        let scratch = Scratch::new();
        generate(&scratch, &arguments, "bindings.rs");
        check_with_clippy_and_rustdoc(&scratch, "bindings.rs");
    }
}
