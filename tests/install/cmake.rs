//! `find_package(metart)` and its functions.

use metart_tests::{Outcome, Run, Scratch};

fn configure(scratch: &Scratch) -> Run {
    scratch.run("cmake").args(["-B", "build"]).with_prefix()
}

#[track_caller]
fn build(scratch: &Scratch) -> Outcome {
    scratch.run("cmake").args(["--build", "build"]).succeeds()
}

fn check_awkward_project(generator: &str, compiler: &str) {
    let scratch = Scratch::awkward();
    scratch.copy("tests/install/project");
    let release = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG"];
    configure(&scratch).args(["-G", generator]).args(release).env("CXX", compiler).succeeds();
    build(&scratch);
    let outcome = scratch.run("build/main").succeeds();
    outcome.says("read 42\nturn 90\n").says("class tinyxml2::XMLPrinter").omits("Secret");
    build(&scratch).omits("Generating meta objects").omits("Building");

    scratch.write("include/scale.h", scratch.read("include/scale.h").replace('6', "10"));
    build(&scratch).says("meta objects for meta").omits("meta objects for shared_meta");
    scratch.run("build/main").succeeds().says("read 70\n");
    build(&scratch).omits("Generating meta objects");
}

#[test]
fn ninja_follows_the_targets_flags_and_headers() {
    check_awkward_project("Ninja", "clang++-22");
}

#[test]
fn make_follows_the_targets_flags_and_headers() {
    check_awkward_project("Unix Makefiles", "g++");
}

fn check_modules(generator: &str) {
    let scratch = Scratch::awkward();
    scratch.copy("tests/install/modules");
    scratch.run("c++").args(["-c", "-fPIC", "vendor/meter.cpp"]).succeeds();
    scratch.run("ar").args(["rcs", "libvendor.a", "meter.o"]).succeeds();
    configure(&scratch).args(["-G", generator]).succeeds();
    build(&scratch).says("square: 2 classes, 2 callable methods, 2 left out");
    scratch.run("build/app/app").succeeds();
    scratch.tool("runclass").args(["describe", "build/shapes.so"]).succeeds().says("Square");
    let session = || scratch.tool("runclass").arg("build/both.so");
    assert_eq!(session().stdin("Square().area() + Meter().read()\n").succeeds().stdout, "51\n");

    // A library that changes is read again, and the same meta objects are not compiled again.
    scratch.write("shapes/square.cpp", scratch.read("shapes/square.cpp").replace('3', "4"));
    build(&scratch).says("meta objects for both").omits("bothInit.cpp.o");

    scratch.write("class.cfg", "[module]\nexclude = [\"Meter\"]\n");
    build(&scratch).omits("meta objects for app");
    session().stdin("Square().area()\nMeter()\n").fails().says("16").says("Meter");
    build(&scratch).omits("Generating meta objects").omits("Building");
}

#[test]
fn ninja_builds_a_module_over_expressions_and_imports() {
    check_modules("Ninja");
}

#[test]
fn make_builds_a_module_over_expressions_and_imports() {
    check_modules("Unix Makefiles");
}

#[test]
fn a_mistake_is_explained() {
    let mistakes = [
        ("metart_reflect(absent HEADERS a.h)", "there is no target `absent`"),
        ("metart_reflect(app a.h)", "`a.h` follows none of"),
        ("metart_reflect(app LIBRARIES m)", "name at least one header"),
        ("metart_reflect(metart::metart HEADERS a.h)", "compiles nothing"),
        ("find_package(metart 99 REQUIRED)", "requested version \"99\""),
    ];
    let scratch = Scratch::new();
    for (call, message) in mistakes {
        let start = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nfind_package(metart)";
        scratch.write("CMakeLists.txt", format!("{start}\nadd_library(app)\n{call}\n"));
        let words = configure(&scratch).fails().stderr;
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(message), "expected {message:?} in: {words}");
    }
}
