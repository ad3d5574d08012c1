//! `metart_c.h` is what cbindgen makes of the crate, and `unsafe` stays where it is named.

use std::collections::BTreeSet;
use std::path::Path;

const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");

/// Keywords, and the standard's own macros. Debugging allocators redefine `new`, so that is not here.
const RESERVED: &str = "alignas alignof assert auto bool break case catch char class const constexpr \
    continue decltype default defined delete do double else enum errno explicit extern false float for friend \
    if inline int long mutable namespace noexcept nullptr offsetof operator private protected public return \
    short signed sizeof static std stderr stdin stdout struct switch template this throw true try typedef typeid \
    typename union unsigned using virtual void volatile while";

#[test]
fn the_committed_headers_are_current() {
    check_generated("metart_c.h", "cbindgen.toml", &["src/lib.rs", "../metart/src/invoke/mod.rs"]);
    check_generated("metart_remote_c.h", "remote/cbindgen.toml", &["src/remote/mod.rs"]);
    check_macro_guards();
}

#[track_caller]
fn check_generated(name: &str, config: &str, sources: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join(config)).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let builder = sources.iter().fold(builder, |builder, it| builder.with_src(root.join(it)));
    let mut expected = Vec::new();
    builder.generate().unwrap().write(&mut expected);
    check_current(name, &expected);
}

#[track_caller]
fn check_current(name: &str, expected: &[u8]) {
    let path = Path::new(INCLUDE).join(name);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(
        std::fs::read(&path).unwrap() == expected,
        "{name} is stale: run `UPDATE_HEADER=1 cargo test -p metart-capi`"
    );
}

/// The identifiers in our headers that another library might define as macros.
fn common_words() -> BTreeSet<String> {
    let folders = [Path::new(INCLUDE).to_owned(), Path::new(INCLUDE).join("metart")];
    let files =
        folders.iter().flat_map(|it| std::fs::read_dir(it).unwrap()).map(|it| it.unwrap().path());
    let mut words = BTreeSet::new();
    for file in files.filter(|path| path.extension().is_some_and(|end| end == "h")) {
        for line in std::fs::read_to_string(file).unwrap().lines().filter(|it| !it.starts_with('#'))
        {
            let code = line.split("//").next().unwrap().split('"').step_by(2);
            let split = code.flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
            words.extend(split.map(str::to_owned));
        }
    }
    words.retain(|word| {
        let is_constant = word.len() > 1 && !word.contains(char::is_lowercase);
        word.starts_with(char::is_alphabetic)
            && !word.contains('_')
            && !is_constant
            && !RESERVED.split_whitespace().any(|it| it == word)
    });
    words
}

fn check_macro_guards() {
    let words = common_words();
    let file = |purpose: &str, lines: fn(&String) -> String| {
        let lines: String = words.iter().map(lines).collect();
        format!(
            "// {purpose}\n// `UPDATE_HEADER=1 cargo test -p metart-capi` writes this file.\n{lines}"
        )
    };
    let push = file(
        "Sets aside other libraries' macros that have the names of our identifiers.",
        |word| format!("#pragma push_macro(\"{word}\")\n#undef {word}\n"),
    );
    let pop = file("Undoes push_macros.inc.", |word| format!("#pragma pop_macro(\"{word}\")\n"));
    check_current("metart/push_macros.inc", push.as_bytes());
    check_current("metart/pop_macros.inc", pop.as_bytes());
}

#[test]
fn only_the_named_modules_hold_unsafe_code() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in std::fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()) {
        if ["boundary", "lists.rs", "remote", "stream"].iter().any(|it| path.ends_with(it)) {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let mut code =
            text.lines().filter(|it| !it.starts_with("//") && *it != "#[unsafe(no_mangle)]");
        assert_eq!(code.find(|line| line.contains("unsafe")), None, "in {}", path.display());
    }
}
