//! What C++ names become in Rust, and the path of each type.
//!
//! Invariant: a name depends on what is declared, and never on the order of the declarations.

use heck::ToSnakeCase;
use metart_model::{Library, TypeId, TypeKind, enclosing, unqualified};
use std::collections::{BTreeSet, HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

/// Begins a path from the root of the bindings. It is replaced once the module that uses it is known.
pub const ROOT: char = '\u{1}';

/// rustdoc names a file after each item.
const LONGEST_NAME: usize = 120;

const KEYWORDS: &str = "Self _ abstract as async await become box break const continue crate do \
    dyn else enum extern false final fn for gen if impl in let loop macro match mod move mut \
    override priv pub ref return self static struct super trait true try type typeof unsafe \
    unsized use virtual where while yield";

/// What a type or a module may not hide, in the bindings or in the code that includes them.
const RESERVED: &str = "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize \
    rt std core alloc metart ustream";

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

/// The letters and digits of `text`, with one underscore for whatever lies between them.
pub fn words(text: &str) -> String {
    let spaced = text.replace('*', " ptr ").replace('&', " ref ").replace('-', " minus ");
    let parts = spaced.split(|it: char| !it.is_alphanumeric() && it != '_');
    parts.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("_")
}

pub fn short_hash(text: &str) -> String {
    format!("{:08x}", xxh3_64(text.as_bytes()) as u32)
}

/// A name that Rust accepts. A keyword gains an underscore.
pub fn identifier(name: &str) -> String {
    let mut legal = words(name);
    if legal.len() > LONGEST_NAME {
        legal = format!("{}_{}", String::from_iter(legal.chars().take(50)), short_hash(name));
    }
    match legal.chars().next() {
        None => "unnamed".to_owned(),
        Some(first) if first.is_numeric() => format!("_{legal}"),
        _ if is_among(&legal, KEYWORDS) => legal + "_",
        _ => legal,
    }
}

pub fn is_reserved(name: &str) -> bool {
    is_among(name, RESERVED)
}

fn type_identifier(name: &str) -> String {
    identifier(name) + if is_reserved(name) { "_" } else { "" }
}

/// In snake_case, with the underscores that it begins and ends with.
pub fn snake(name: &str) -> String {
    let name = words(name);
    let core = name.trim_matches('_');
    name.replacen(core, &core.to_snake_case(), 1)
}

/// The names in one Rust namespace.
#[derive(Clone, Default)]
pub struct Taken(HashSet<String>);

impl Taken {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Whether it was free.
    pub fn take(&mut self, name: &str) -> bool {
        self.0.insert(name.to_owned())
    }

    /// Takes `name`, with as many underscores after it as make it free.
    pub fn unique(&mut self, mut name: String) -> String {
        while !self.take(&name) {
            name.push('_');
        }
        name
    }
}

/// The modules around an item, outermost first.
pub type Scope = Vec<String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub scope: Scope,
    pub name: String,
}

impl std::fmt::Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{ROOT}")?;
        self.scope.iter().try_for_each(|it| write!(f, "{it}::"))?;
        f.write_str(&self.name)
    }
}

pub struct Names {
    types: Vec<Path>,
    /// For each class that can be derived from.
    traits: HashMap<TypeId, String>,
    classes: HashSet<String>,
    taken: HashMap<Scope, Taken>,
    /// Constants and enums, which no parameter may be named after.
    values: HashSet<String>,
}

impl Names {
    pub fn new(library: &Library) -> Names {
        let is_named = |id: &TypeId| {
            use TypeKind::*;
            matches!(
                library[*id].kind,
                Enum(_)
                    | Class(_)
                    | Standard(_)
                    | Incomplete
                    | Opaque
                    | Bytes
                    | MemberPointer { .. }
            )
        };
        let mut named: Vec<_> = library.ids().filter(is_named).collect();
        let mut names = Names {
            types: vec![Path::default(); library.types.len()],
            classes: named.iter().map(|&id| library[id].name.clone()).collect(),
            traits: HashMap::new(),
            taken: HashMap::new(),
            values: HashSet::new(),
        };
        let wanted = |id: TypeId| match library[id].kind {
            TypeKind::Opaque | TypeKind::Bytes | TypeKind::MemberPointer { .. } => {
                Path { scope: Vec::new(), name: type_identifier(&library[id].name) }
            }
            _ => names.path_for(&library[id].name),
        };
        let mut wanted: HashMap<_, _> = named.iter().map(|&id| (id, wanted(id))).collect();
        // Instances that differ only in the scopes of their arguments keep those.
        let mut claims = HashMap::<_, usize>::new();
        wanted.values().for_each(|it| *claims.entry(it.to_string()).or_default() += 1);
        for (&id, path) in &mut wanted {
            if claims[&path.to_string()] > 1 && library[id].name.contains('<') {
                *path = names.spelled_path(&library[id].name, words);
            }
        }
        let others = (library.functions.iter().map(|it| &it.name))
            .chain(library.variables.iter().map(|it| &it.name))
            .chain(library.aliases.iter().map(|it| &it.name));
        let scopes: BTreeSet<_> = (others.map(|it| names.path_for(it).scope))
            .chain(wanted.values().map(|it| it.scope.clone()))
            .collect();
        for scope in &scopes {
            for (depth, module) in scope.iter().enumerate() {
                names.taken.entry(scope[..depth].to_vec()).or_default().take(module);
            }
        }
        // A type that keeps its name has the first claim to it.
        let name = |id: &TypeId| library[*id].name.as_str();
        named.sort_by_key(|id| (unqualified(name(id)) != wanted[id].name, name(id)));
        for &id in &named {
            let Path { scope, name } = wanted[&id].clone();
            let name = names.taken.entry(scope.clone()).or_default().unique(name);
            if let TypeKind::Enum(def) = &library[id].kind {
                names.values.insert(name.clone());
                names.values.extend(def.enumerators.iter().map(|it| identifier(&it.name)));
            }
            names.types[id.0 as usize] = Path { scope, name };
        }
        for id in named.into_iter().filter(|&id| library[id].derivation.is_some()) {
            let Path { scope, name } = names.of(id).clone();
            names.traits.insert(id, names.taken.entry(scope).or_default().unique(name + "Impl"));
        }
        let constants = library.variables.iter().filter(|it| it.constant.is_some());
        names.values.extend(constants.map(|it| identifier(unqualified(&it.name))));
        names
    }

    /// Where an item of this qualified name goes. The classes around it become part of its name.
    pub fn path_for(&self, qualified: &str) -> Path {
        self.spelled_path(qualified, without_scopes)
    }

    fn spelled_path(&self, qualified: &str, spell: fn(&str) -> String) -> Path {
        let (mut scope, mut own) = (enclosing(qualified), vec![unqualified(qualified)]);
        while !scope.is_empty() && (self.classes.contains(scope) || scope.ends_with('>')) {
            own.insert(0, unqualified(scope));
            scope = enclosing(scope);
        }
        let mut modules = Vec::new();
        while !scope.is_empty() {
            let module = unqualified(scope);
            modules.extend((!module.starts_with('(')).then(|| type_identifier(module)));
            scope = enclosing(scope);
        }
        modules.reverse();
        let own: Vec<_> = own.into_iter().map(spell).collect();
        Path { scope: modules, name: type_identifier(&own.join("_")) }
    }

    pub fn of(&self, id: TypeId) -> &Path {
        &self.types[id.0 as usize]
    }

    /// The name of the trait of its virtual methods, which lies beside it.
    pub fn trait_of(&self, id: TypeId) -> Option<&str> {
        self.traits.get(&id).map(String::as_str)
    }

    /// The names of the types and the modules in `scope`.
    pub fn types_in(&self, scope: &Scope) -> Taken {
        self.taken.get(scope).cloned().unwrap_or_default()
    }

    /// The name of the parameter at `index`, which may have none in C++.
    pub fn parameter(&self, name: &str, index: usize) -> String {
        match name.trim_matches('_') {
            "" => self.local(&format!("arg{}", index + 1)),
            name => self.local(name),
        }
    }

    /// A name that no constant hides.
    pub fn local(&self, name: &str) -> String {
        let mut local = identifier(snake(name).trim_start_matches('_'));
        while self.values.contains(&local) {
            local.push('_');
        }
        local
    }
}

/// `vector<Point>` for `vector<geo::Point>`, as one name.
pub fn without_scopes(name: &str) -> String {
    let mut parts: Vec<_> = name.split("::").collect();
    let last = parts.len() - 1;
    for part in &mut parts[..last] {
        *part = part.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_');
    }
    words(&parts.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_legal_and_stay_recognisable() {
        assert_eq!(
            ["b2Dot", "toUTF8", "_size_", "GetID"].map(snake),
            ["b2_dot", "to_utf8", "_size_", "get_id"]
        );
        assert_eq!(["type", "3d", "a$b", ""].map(identifier), ["type_", "_3d", "a_b", "unnamed"]);
        assert_eq!(
            without_scopes("map<std::string, const geo::Point*>"),
            "map_string_const_Point_ptr"
        );
    }
}
