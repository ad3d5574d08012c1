//! What the types of the Rust API, and those of the generated bindings, rule out.

use std::path::Path;
use std::process::Command;

/// Writes the bindings of the tests' own header, which the cases in `ui/typed` include.
fn generate(output: &Path) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let prefix = Command::new(root.join("tests/fixture")).arg("prefix").output().unwrap();
    assert!(prefix.status.success(), "{prefix:?}");
    let prefix = String::from_utf8(prefix.stdout).unwrap();
    let mut metagen = Command::new(Path::new(prefix.trim_end()).join("bin/metagen"));
    metagen.current_dir(root.join("tests/bindings/garden"));
    metagen.args(["garden.h", "--config", "class.cfg", "--trust", "-q", "-o"]).arg(output);
    assert!(metagen.status().unwrap().success());
}

#[test]
fn misuse_does_not_compile() {
    // In a folder that looks like an `OUT_DIR`, trybuild hides a file's path and its line numbers.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("garden-0000000000000000/out");
    std::fs::create_dir_all(&folder).unwrap();
    let bindings = folder.join("garden.rs");
    generate(&bindings);
    // SAFETY: this is the only test of its program, so no other thread reads the environment.
    unsafe { std::env::set_var("BINDINGS", bindings) };
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    cases.compile_fail("tests/ui/typed/*.rs");
}
