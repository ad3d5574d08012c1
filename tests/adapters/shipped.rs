//! The adapters of `adapters/`, against the real libraries. Each suite in `shipped/` runs twice, and
//! its second process loads what the first has saved.

use metart_tests::{Outcome, Scratch, Toolchain, root};

/// Boost 1.74 uses classes that C++17 deprecates.
const BOOST: &[&str] = &["-Wno-deprecated-declarations"];

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/adapters/shipped");
    scratch
}

/// The flags for these pkg-config packages, whose headers count as the system's.
fn flags_of(scratch: &Scratch, packages: &[&str]) -> Vec<String> {
    let found = scratch.run("pkg-config").args(["--cflags-only-I", "--libs"]).args(packages);
    let flags = found.succeeds().stdout;
    flags.split_whitespace().map(|flag| flag.replacen("-I", "-isystem", 1)).collect()
}

/// Builds and runs the suite `name`. Returns what metagen said.
#[track_caller]
fn check(scratch: &Scratch, toolchain: Toolchain, name: &str, flags: &[&str]) -> Outcome {
    let (toolchain, config) = (toolchain.sanitized(), format!("{name}.cfg"));
    let config = scratch.join(&config).exists().then_some(["--config", &config]);
    let generated = scratch
        .metagen(toolchain)
        .args([&format!("{name}.h"), "--verbose", "-fPIC", "-fsanitize=address", "-o", "init.cpp"])
        .args(config.into_iter().flatten())
        .args(flags)
        .succeeds();
    let source = format!("{name}.cpp");
    let program = scratch.suite(toolchain, &[&[&source, "init.cpp", "-fPIC"], flags].concat());
    for _ in 0..2 {
        scratch.run(&program).env("SAMPLES", root().join("tests/adapters/version1")).passes();
    }
    generated
}

#[track_caller]
fn check_with_packages(toolchain: Toolchain, name: &str, packages: &[&str]) -> Outcome {
    let scratch = scratch();
    let flags = flags_of(&scratch, packages);
    check(&scratch, toolchain, name, &flags.iter().map(String::as_str).collect::<Vec<_>>())
}

fn boost_containers(toolchain: Toolchain) {
    check(&scratch(), toolchain, "boost_containers", BOOST)
        .says("adapters/boost.toml: `boost::circular_buffer<int>` has its adapter")
        .says("Tagged<int>>` is withdrawn, because its allocator has state");
}

fn boost_values(toolchain: Toolchain) {
    check(&scratch(), toolchain, "boost_values", BOOST).omits("withdrawn");
}

fn multi_index(toolchain: Toolchain) {
    check(&scratch(), toolchain, "multi_index", BOOST).says("a comparator or a hash has state");
}

fn abseil(toolchain: Toolchain) {
    let packages = ["absl_flat_hash_map", "absl_btree", "absl_status", "absl_variant"];
    check_with_packages(toolchain, "abseil", &packages).omits("withdrawn");
}

fn qt(toolchain: Toolchain) {
    check_with_packages(toolchain, "qt", &["Qt6Core"]).omits("withdrawn");
}

fn gmp_jsoncpp_and_xml(toolchain: Toolchain) {
    let packages = ["gmpxx", "jsoncpp", "tinyxml2", "pugixml"];
    check_with_packages(toolchain, "documents", &packages).omits("withdrawn");
}

fn nlohmann_json(toolchain: Toolchain) {
    check(&scratch(), toolchain, "json", &[]).omits("withdrawn");
}

fn protobuf(toolchain: Toolchain) {
    let scratch = scratch();
    scratch.run("protoc").args(["--cpp_out=.", "order.proto"]).succeeds();
    scratch.cxx(toolchain.sanitized()).args(["-w", "-fPIC", "-c", "order.pb.cc"]).succeeds();
    check(&scratch, toolchain, "protobuf", &["order.pb.o", "-lprotobuf"]).omits("withdrawn");
}

fn streams_of_format_1(toolchain: Toolchain) {
    check_with_packages(toolchain, "by_layout", &["Qt6Core"]);
}

/// Each runs with Clang, and in `scripts/test adapters` with GCC and C++20.
macro_rules! suites {
    ($($(#[$when:meta])? $name:ident)*) => {$(
        mod $name {
            use metart_tests::Toolchain;

            #[test]
            $(#[$when])?
            fn clang() {
                super::$name(Toolchain::CLANG);
            }

            #[test]
            #[ignore = "the check `adapters` runs it"]
            fn gcc() {
                super::$name(Toolchain::GCC.standard("c++20"));
            }
        }
    )*};
}

suites! {
    boost_containers streams_of_format_1
    #[ignore = "the check `adapters` runs it"] qt
    #[ignore = "the check `adapters` runs it"] gmp_jsoncpp_and_xml
    #[ignore = "the check `adapters` runs it"] boost_values
    #[ignore = "the check `adapters` runs it"] multi_index
    #[ignore = "the check `adapters` runs it"] abseil
    #[ignore = "the check `adapters` runs it"] nlohmann_json
    #[ignore = "the check `adapters` runs it"] protobuf
}
