//! `metart_c.h` is what cbindgen makes of the crate, and `unsafe` stays where it is named.

use std::path::Path;

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut expected = Vec::new();
    builder.generate().unwrap().write(&mut expected);

    let path = root.join("include/metart_c.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read(&path).unwrap() == expected,
        "metart_c.h is stale: run `UPDATE_HEADER=1 cargo test -p metart-capi`"
    );
}

#[test]
fn only_the_boundary_and_the_streams_hold_unsafe_code() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in std::fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()) {
        if path.ends_with("boundary") || path.ends_with("stream") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let mut code =
            text.lines().filter(|it| !it.starts_with("//") && *it != "#[unsafe(no_mangle)]");
        assert_eq!(code.find(|line| line.contains("unsafe")), None, "in {}", path.display());
    }
}
