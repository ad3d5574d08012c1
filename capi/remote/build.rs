//! Adds `src/remote` to the library, and names that as it is installed.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(metart_remote)");
    println!("cargo::rustc-cfg=metart_remote");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmetart_remote.so");
    println!("cargo::rerun-if-changed=build.rs");
}
