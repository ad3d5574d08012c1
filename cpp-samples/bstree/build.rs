fn main() {
    // This stands for the third party's own build.
    println!("cargo::rerun-if-changed=bstree.cpp");
    let objects = cc::Build::new().cpp(true).file("bstree.cpp").compile_intermediates();

    metagen::link(["bstree.h".as_ref(), objects[0].as_os_str()]);
}
