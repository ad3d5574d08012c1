//! Imports run one way: a top-level module may use only those that are listed before it.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use walkdir::WalkDir;

#[test]
fn metart() {
    check(
        "metart",
        "error sync permit number types module literals heap itanium unwind guard memory standard layout value \
         invoke closure templates call container class callback lookup operator scopes print managed build thrown api typed",
    );
}

#[test]
fn python() {
    check(
        "python",
        "errors cpython callables duration enums files replicated object parts results exceptions arguments field invocation out plain invoke templates operators overrides \
         replica_calls function build events commands protocols proxies scope streams subclass views replicas arrays class",
    );
}

#[test]
fn generator() {
    check(
        "generator",
        "error options clang config flags target compiler database symbols code headers ast check codegen \
         describe emit build report output saved session pipeline generator cargo record cli",
    );
}

#[test]
fn runclass() {
    check(
        "runclass",
        "span failure syntax log protocol engine worker session record service front client cli",
    );
}

#[test]
fn remote() {
    check(
        "remote",
        "error address poll nats \
         encoding value packed results arguments operation \
         system wait events log replica \
         permissions protocol description server client",
    );
}

#[test]
fn capi() {
    check("capi", "handles boundary types field method module value lists stream remote");
}

#[test]
fn ustream() {
    check("ustream", "error pool format inspect memory command read write objects handles watch");
}

#[test]
fn an_import_from_a_later_layer_is_found() {
    let source = "use crate::{a::A, B}; /* crate::c */ fn f() { crate::d::g(\"crate::e\") }";
    let mut names = BTreeSet::new();
    names_after("crate", source.parse().unwrap(), &mut names);
    assert_eq!(Vec::from_iter(names), ["B", "a", "d"]);
}

fn tokens(file: &Path) -> TokenStream {
    std::fs::read_to_string(file).unwrap().parse().unwrap()
}

/// Adds the `x` of each `prefix::x` and `prefix::{x, ...}`.
fn names_after(prefix: &str, source: TokenStream, names: &mut BTreeSet<String>) {
    let source = Vec::from_iter(source);
    for (at, token) in source.iter().enumerate() {
        match (token, source.get(at + 1..at + 4)) {
            (TokenTree::Group(group), _) => names_after(prefix, group.stream(), names),
            (TokenTree::Ident(first), Some([TokenTree::Punct(colon), _, path]))
                if first == prefix && colon.as_char() == ':' =>
            {
                let list = match path {
                    TokenTree::Group(list) => Vec::from_iter(list.stream()),
                    name => vec![name.clone()],
                };
                let items = list.split(|it| it.to_string() == ",");
                names.extend(items.filter_map(|item| Some(item.first()?.to_string())));
            }
            _ => {}
        }
    }
}

#[track_caller]
fn check(package: &str, layers: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
    let layers = Vec::from_iter(layers.split_whitespace());
    // `crate::Name` counts as an import of the module that lib.rs takes the name from.
    let mut layer_of = HashMap::new();
    for (layer, module) in layers.iter().enumerate() {
        let mut exported = BTreeSet::from([module.to_string()]);
        names_after(module, tokens(&source.join("lib.rs")), &mut exported);
        assert!(!exported.contains("*"), "lib.rs must name what it exports from `{module}`");
        exported.into_iter().for_each(|name| _ = layer_of.entry(name).or_insert(layer));
    }
    let mut faults = Vec::new();
    for file in WalkDir::new(&source).into_iter().map(|it| it.unwrap().into_path()) {
        let path = file.strip_prefix(&source).unwrap().with_extension("");
        let module = path.iter().next().and_then(|it| it.to_str()).unwrap_or("lib");
        if file.extension().is_none_or(|it| it != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let own = layers.iter().position(|it| *it == module);
        let own = own.unwrap_or_else(|| panic!("give `{package}::{module}` a place in the list"));
        let mut imports = BTreeSet::new();
        names_after("crate", tokens(&file), &mut imports);
        for name in imports {
            if let Some(&layer) = layer_of.get(&name).filter(|&&layer| layer > own) {
                faults.push(format!("{} uses `{name}`, of `{}`", path.display(), layers[layer]));
            }
        }
    }
    assert!(faults.is_empty(), "in {package}:\n{}", faults.join("\n"));
}
