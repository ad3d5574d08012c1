//! A module and a runtime that disagree on the model must never take each other for their own.

use std::path::Path;

/// A hash of [`definitions`] for each value that `abi::VERSION` has had, from 2 on.
const HASHES: [u64; 6] = [
    0x10e7_4764_afb9_27ec,
    0x594f_ff16_254c_c6ec,
    0xf05a_341a_abf0_7e5e,
    0xc7b1_ad44_b7d9_35cd,
    0x14a6_a8fd_6c18_452e,
    0x6332_24a9_d92d_efea,
];

/// The types and constants in a file, less their comments and their white space.
fn definitions(path: &Path) -> String {
    let starts =
        ["pub struct", "pub enum", "pub const", "pub type", "scalars!", "#[repr", "#[serde"];
    let (mut text, mut is_inside) = (String::new(), false);
    for line in std::fs::read_to_string(path).unwrap().lines() {
        is_inside |= starts.iter().any(|start| line.starts_with(start));
        if is_inside && !line.trim_start().starts_with("//") && !line.contains("const VERSION") {
            text.extend(line.split_whitespace());
        }
        is_inside &= line.starts_with(' ') || !line.ends_with(['}', ';']);
    }
    text
}

#[test]
fn the_version_changes_with_the_encoding() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files: Vec<_> =
        std::fs::read_dir(source).unwrap().map(|it| it.unwrap().path()).collect();
    // No module stores the types of this file.
    files.retain(|path| !path.ends_with("python.rs"));
    files.sort();
    let text: String = files.iter().map(|path| definitions(path)).collect();
    assert!(text.contains("pubstructDescriptor{pubmark:u64,") && text.contains("Void,Scalar("));

    let hash = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    assert!(
        HASHES.last() == Some(&hash) && HASHES.len() + 1 == metart_model::abi::VERSION as usize,
        "the types in model/src have changed: raise abi::VERSION, and add {hash:#018x} to \
         HASHES. After a mere renaming, replace the last hash instead."
    );
}
