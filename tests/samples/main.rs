//! The samples in `cpp-samples/` do what they say.

use metart_tests::{Scratch, Toolchain};

#[test]
fn the_sample_library_builds_on_its_own() {
    let scratch = Scratch::awkward();
    scratch.copy("cpp-samples/bstree");
    scratch.write("use.cpp", "#include \"bstree.h\"\nint main() { return BSTree().size(); }");
    for toolchain in Toolchain::ALL {
        scratch.program(toolchain.sanitized(), ["use.cpp", "bstree.cpp"]).succeeds();
    }
}
