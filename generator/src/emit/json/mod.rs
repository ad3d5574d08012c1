//! The model as JSON, for users' own tools. `docs/json.md` specifies it.
//!
//! Invariant: these records, and not the model's own, are the format. Within one
//! [`FORMAT_VERSION`], keys and kinds are only ever added.

mod common;
mod members;
mod types;

use std::collections::BTreeMap;

use metart_model::{Library, blob};
use serde::Serialize;

use members::{Function, Variable};
use types::{Class, Enum, Type};

const FORMAT: &str = "metart-interface";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    format: &'static str,
    format_version: u32,
    module: Module<'a>,
    classes: Vec<Class<'a>>,
    enums: Vec<Enum<'a>>,
    functions: Vec<Function<'a>>,
    variables: Vec<Variable<'a>>,
    aliases: BTreeMap<&'a str, &'a str>,
    types: BTreeMap<&'a str, Type<'a>>,
}

#[derive(Serialize)]
struct Module<'a> {
    name: &'a str,
    version: String,
    signature: String,
}

/// Whether a file that begins so was written here, and at most reformatted.
pub fn is_output(head: &str) -> bool {
    let bare: String = head.split_whitespace().collect();
    bare.starts_with(&format!(r#"{{"format":"{FORMAT}""#))
}

pub fn render(library: &Library) -> String {
    let mut by_name: Vec<_> = library.types.iter().collect();
    by_name.sort_by_key(|ty| &ty.name);
    let document = Document {
        format: FORMAT,
        format_version: FORMAT_VERSION,
        module: Module {
            name: &library.name,
            version: library.version.to_string(),
            signature: format!("{:016x}", blob::signature(library)),
        },
        classes: by_name.iter().filter_map(|ty| Class::of(library, ty)).collect(),
        enums: by_name.iter().filter_map(|ty| Enum::of(ty)).collect(),
        functions: Function::each(library, &library.functions),
        variables: Variable::each(library, &library.variables),
        aliases: library.aliases.iter().map(|a| (&*a.name, &*library[a.ty].name)).collect(),
        types: by_name.iter().map(|ty| (&*ty.name, Type::of(library, ty))).collect(),
    };
    serde_json::to_string_pretty(&document).expect("every key is a string") + "\n"
}
