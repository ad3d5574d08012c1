//! The samples in `cpp-samples/` do what they say.

use metart_tests::{Outcome, Run, Scratch, Toolchain, prefix, root};

#[track_caller]
fn check_words(outcome: &Outcome) {
    outcome.says("The copy holds 2 words: Academia Sinica\n").says("A wrong argument is refused");
    outcome.says("insert(const std::string& word)");
    outcome.says("insert(const std::vector<std::string>& words)");
}

#[track_caller]
fn check_catalog(outcome: &Outcome) {
    outcome.says("<!-- Two books, and room for more. -->\n<catalog city=\"Hsinchu\">");
    outcome
        .says("<book id=\"2\" year=\"1996\">\n        <title>Inside the C++ Object Model</title>");
    outcome.says("<book id=\"3\" />\n</catalog>");
}

#[test]
fn a_tree_is_created_called_saved_and_loaded_by_name() {
    let scratch = Scratch::awkward();
    scratch.copy("cpp-samples/bstree");
    let toolchain = Toolchain::LIBCXX.sanitized();
    scratch.cxx(toolchain).args(["-c", "bstree.cpp"]).succeeds();
    scratch.metagen(toolchain).args(["bstree.h", "-o", "classInit.cpp"]).succeeds();
    check_words(&scratch.program(toolchain, ["main.cpp", "classInit.cpp", "bstree.o"]).succeeds());
}

#[test]
fn the_makefile_builds_once_and_again_when_the_header_changes() {
    let scratch = Scratch::awkward();
    scratch.copy("cpp-samples/bstree");
    let make = || scratch.run("make").arg("CXXFLAGS=-Wall -Wextra -Werror").with_prefix();
    make().succeeds();
    check_words(&scratch.run("./words").succeeds());
    make().arg("--question").succeeds();
    scratch.write("bstree.h", scratch.read("bstree.h") + "\n");
    make().arg("classInit.cpp").succeeds().says("metagen bstree.h");
    make().args(["--question", "classInit.cpp"]).succeeds();
}

#[test]
fn the_demo_carries_a_document_to_another_process() {
    check_catalog(&Run::new(root().join("scripts/demo")).env("METART_PREFIX", prefix()).succeeds());
}

#[test]
fn the_demo_is_clean_under_address_sanitizer() {
    let scratch = Scratch::new();
    scratch.copy("cpp-samples/tinyxml");
    let toolchain = Toolchain::GCC.sanitized();
    scratch.metagen(toolchain).args(["tinyxml.h", "-ltinyxml", "-o", "classInit.cpp"]).succeeds();
    scratch.cxx(toolchain).args(["-c", "classInit.cpp"]).succeeds();
    let program = |source| scratch.program(toolchain, [source, "classInit.o", "-ltinyxml"]);
    program("save.cpp").args(["catalog.xml", "catalog.ust"]).succeeds();
    check_catalog(&program("load.cpp").arg("catalog.ust").succeeds());
}
