//! Compiles the cxx bridge, and links what `run` has built in `$SUBJECT`.

fn main() {
    let subject = std::env::var("SUBJECT").expect("`run` sets it");
    let mut bridge = cxx_build::bridge("bridge.rs");
    bridge.include(".").std("c++17").opt_level(2).compile("bridge");
    println!("cargo::rustc-link-arg={subject}/module.o");
    println!("cargo::rustc-link-arg={subject}/libsubject.so");
    for file in ["bridge.rs", "shims.h", "subject.h", &format!("{subject}/module.o")] {
        println!("cargo::rerun-if-changed={file}");
    }
}
