//! Names the shared library as it is installed, which is not how Cargo names the file.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(metart_remote)");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmetart.so");
    println!("cargo::rerun-if-changed=build.rs");
}
