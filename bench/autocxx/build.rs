//! Runs autocxx on the `lib.rs` that `bench.py` writes, and compiles its C++.

fn main() {
    let folders = std::env::var("INCLUDE_FOLDERS").expect("`bench.py` sets it");
    let builder = autocxx_build::Builder::new("lib.rs", folders.split(':'));
    let mut build = builder.extra_clang_args(&["-std=c++17"]).build().unwrap();
    build.std("c++17").warnings(false).compile("bindings");
    println!("cargo::rerun-if-changed=lib.rs");
}
