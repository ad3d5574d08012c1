//! Real libraries, with no configuration.

use crate::folder;
use metart_tests::{Run, Toolchain, library_built_by};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// `libraries/calls.cpp`, which knows no library's header.
static CALLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (scratch, kept) =
        (folder("libraries"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("calls"));
    let program = scratch.suite(Toolchain::GCC, &["calls.cpp"]);
    scratch.run("mv").arg(program).arg(&kept).succeeds();
    kept
});

/// The module has no undefined symbol, leaves out next to nothing, and works.
fn check(name: &str, toolchain: Toolchain) {
    let module = library_built_by(name, toolchain);
    Run::new("ldd").arg("-r").arg(&module).succeeds().omits("undefined symbol");
    let outcome =
        Run::new(&*CALLS).arg(module).arg(format!("--test-case=coverage,{name}")).passes();
    outcome.says(" 2 passed |");
}

macro_rules! libraries {
    ($($test:ident $name:literal)*) => {$(
        mod $test {
            #[test]
            fn under_gcc() {
                super::check($name, super::Toolchain::GCC);
            }

            #[test]
            #[ignore = "run by scripts/test sweep"]
            fn under_clang() {
                super::check($name, super::Toolchain::CLANG);
            }
        }
    )*};
}

libraries! {
    box2d "box2d" bullet "bullet" jsoncpp "jsoncpp" leveldb "leveldb" muparser "muparser"
    pugixml "pugixml" re2 "re2" tinyobjloader "tinyobjloader" tinyxml "tinyxml" tinyxml2 "tinyxml2"
    yaml_cpp "yaml-cpp" zlib "zlib" clipper "clipper" libconfig "libconfig" gmp "gmp" imath "imath"
}

#[test]
fn box2d_under_clang() {
    check("box2d", Toolchain::CLANG);
}

/// Its interface has no standard class, so the library need not be rebuilt.
#[test]
fn tinyxml2_on_libcxx() {
    check("tinyxml2", Toolchain::LIBCXX);
}
