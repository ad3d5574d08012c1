//! Lists and searches the names that the libraries declare.

use crate::engine::names::declared;
use metart::model::{ClassKey, Source};
use metart::{Klass, Symbol, SymbolKind, Type};
use serde::Serialize;
use std::collections::HashSet;

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    pub kind: &'static str,
    /// Its first sentence.
    pub doc: String,
    /// The class of a member, whose name then begins with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bases: Vec<&'static str>,
}

impl Listing {
    fn new(name: impl Into<String>, kind: &'static str, source: Option<&Source>) -> Listing {
        let doc = source.map_or_else(String::new, |source| first_sentence(&source.doc));
        Listing { name: name.into(), kind, doc, owner: None, bases: Vec::new() }
    }

    fn of_class(class: Klass) -> Listing {
        let bases = class.bases().map(|(base, _)| base.name()).collect();
        Listing { bases, ..Listing::new(class.name(), kind_of(class.ty()), class.source()) }
    }

    fn of_name(name: &'static str, kind: SymbolKind) -> Listing {
        match (kind, metart::find(name).ok().flatten()) {
            (SymbolKind::Alias, _) => Listing::new(name, "alias", None),
            (_, Some(Symbol::Type(ty))) => Klass::of(ty).map_or_else(
                |_| Listing::new(name, kind_of(ty), ty.enumeration().map(|it| &it.source)),
                Listing::of_class,
            ),
            (_, Some(Symbol::Function(it))) => {
                Listing::new(name, "function", it.functions().next().map(|it| &it.source))
            }
            (_, Some(Symbol::Variable(it))) => Listing::new(name, "variable", it.source()),
            _ => Listing::new(name, "value", None),
        }
    }
}

pub fn kind_of(ty: Type) -> &'static str {
    match ty.class().map(|class| class.key) {
        Some(ClassKey::Struct) => "struct",
        Some(ClassKey::Union) => "union",
        _ if ty.is_class() => "class",
        _ if ty.enumeration().is_some() => "enum",
        _ => "type",
    }
}

pub fn first_sentence(doc: &str) -> String {
    let paragraph = doc.trim().split("\n\n").next().unwrap_or_default();
    let words = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    words.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

/// Whether `name` holds the parts of `pattern` that lie between stars and spaces, in any case.
fn matches(pattern: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    let mut parts = pattern.split(['*', ' ']);
    parts
        .try_fold(name.as_str(), |rest, part| Some(rest.split_once(&part.to_lowercase())?.1))
        .is_some()
}

pub fn classes(pattern: &str) -> Vec<Listing> {
    let mut classes = metart::classes();
    classes.retain(|class| matches(pattern, class.name()));
    classes.sort_by_cached_key(|class| class.name().to_lowercase());
    classes.into_iter().map(Listing::of_class).collect()
}

pub fn globals() -> Vec<Listing> {
    let listed =
        |kind| metart::names(kind).into_iter().map(move |name| Listing::of_name(name, kind));
    [SymbolKind::Enum, SymbolKind::Function, SymbolKind::Variable]
        .into_iter()
        .flat_map(listed)
        .collect()
}

/// The best matches first: the very name, then that in any scope or case, then classes, then the
/// shortest.
pub fn search(pattern: &str) -> Vec<Listing> {
    if pattern.is_empty() {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let names = declared().filter(|it| matches(pattern, it.0) && seen.insert(it.0));
    let mut found: Vec<_> = names.map(|(name, kind)| Listing::of_name(name, kind)).collect();
    // A class's name alone must not bring all of its members.
    let is_match = |owner: &str, name: &str| {
        matches(pattern, name)
            || matches(pattern, &format!("{owner}::{name}")) && !matches(pattern, owner)
    };
    for name in metart::names(SymbolKind::Enum) {
        let def = metart::find_type(name).ok().flatten().and_then(Type::enumeration);
        let enumerators =
            def.filter(|def| def.is_scoped).into_iter().flat_map(|def| &def.enumerators);
        found.extend(enumerators.filter(|it| is_match(name, &it.name)).map(|it| Listing {
            owner: Some(name),
            doc: first_sentence(&it.doc),
            ..Listing::new(format!("{name}::{}", it.name), "value", None)
        }));
    }
    for class in metart::classes() {
        let Some(def) = class.def() else { continue };
        let methods = def.methods.iter().map(|it| (&it.name, "method", &it.source));
        let fields = def.fields.iter().map(|it| (&it.name, "field", &it.source));
        let statics = def.statics.iter().map(|it| (&it.name, "variable", &it.source));
        let mut seen = HashSet::new();
        for (name, kind, source) in methods.chain(fields).chain(statics) {
            if is_match(class.name(), name) && seen.insert(name) {
                found.push(Listing {
                    owner: Some(class.name()),
                    ..Listing::new(format!("{class}::{name}"), kind, Some(source))
                });
            }
        }
    }
    found.sort_by_cached_key(|it| {
        let short = metart::model::unqualified(&it.name);
        let is_class = matches!(it.kind, "class" | "struct" | "union");
        let is_end = it.name.strip_suffix(pattern).is_some_and(|scope| scope.ends_with("::"));
        let is_alike = [short, &it.name].iter().any(|it| it.eq_ignore_ascii_case(pattern));
        (it.name != pattern, !is_end, !is_alike, !is_class, short.len(), it.name.clone())
    });
    found
}
