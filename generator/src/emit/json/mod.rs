//! The model as JSON, for users' own tools. `docs/json.md` specifies it.
//!
//! Invariant: these records, and not the model's own, are the format. Within one
//! [`FORMAT_VERSION`], keys and kinds are only ever added.

mod members;
mod types;

use std::collections::BTreeMap;

use metart_model::{self as model, Library, blob};
use serde::Serialize;
use serde_json::Value;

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

/// A type's name with its top-level qualifiers.
#[derive(Serialize)]
struct Qualified<'a> {
    r#type: &'a str,
    r#const: bool,
    volatile: bool,
}

impl<'a> Qualified<'a> {
    fn of(library: &'a Library, ty: model::Qualified) -> Self {
        Self { r#type: &library[ty.ty].name, r#const: ty.is_const, volatile: ty.is_volatile }
    }
}

#[derive(Serialize)]
struct Source<'a> {
    doc: &'a str,
    file: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Source<'a> {
    fn of(source: &'a model::Source) -> Self {
        Self { doc: &source.doc, file: &source.file, line: source.line, column: source.column }
    }
}

/// A number, or its decimal digits if it needs more than 64 bits.
fn integer(value: i128) -> Value {
    serde_json::to_value(value).unwrap_or_else(|_| value.to_string().into())
}

/// A number, or its name if JSON has no such number.
fn constant(constant: &model::Constant) -> Value {
    match constant {
        model::Constant::Integer(value) => integer(*value),
        model::Constant::Float(value) if value.is_finite() => (*value).into(),
        model::Constant::Float(value) => value.to_string().into(),
        model::Constant::Text(text) => text.as_str().into(),
        model::Constant::Null => Value::Null,
    }
}
