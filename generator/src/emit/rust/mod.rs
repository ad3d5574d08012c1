//! Typed Rust bindings. `docs/rust.md` is their manual, and `metart/src/typed` their support.
//!
//! Invariant: they need nothing but the ordinary module, linked in or loaded.

mod borrows;
mod callbacks;
mod class;
mod conversions;
mod docs;
mod fields;
mod function;
mod hierarchy;
mod loops;
mod members;
mod names;
mod operators;
mod overloads;
mod params;
mod pointers;
mod registers;
mod results;
mod standard;
mod subclass;
mod types;
mod values;

use members::Tally;
use metart_model::{Library, TypeId, TypeKind, blob};
use names::{ROOT, Scope, Taken};
use operators::Operators;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use types::{Kind, Types};

const HEADING: &str = "// The Rust bindings of module `";

/// The names are those of C++, and a program uses few of them. The rest is a matter of style.
const ALLOWED: &str = "dead_code, missing_docs, non_camel_case_types, non_snake_case, \
    non_upper_case_globals, unreachable_pub, unsafe_code, unused_imports, unused_mut, unused_unsafe, unused_variables, \
    clippy::all, clippy::nursery, clippy::pedantic, clippy::restriction";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The user has given their word for the library.
    pub is_trusted: bool,
    pub is_aarch64: bool,
}

/// Whether a file that begins so was written here.
pub fn is_output(head: &str) -> bool {
    head.lines().any(|line| line.starts_with(HEADING))
}

/// What is known of the whole library.
struct Context<'a> {
    types: Types<'a>,
    options: Options,
    /// The bases that some class has and does not dereference to. A parameter of one is generic.
    repeated_bases: HashSet<TypeId>,
    /// The structs that a text converts to, each with the index of its constructor from a slice.
    text_constructors: HashMap<TypeId, usize>,
}

impl<'a> Context<'a> {
    fn new(library: &'a Library, options: Options) -> Self {
        let types = Types::new(library);
        let repeated = library.ids().flat_map(|id| types.repeated_bases(id)).map(|it| it.id);
        let texts = library.ids().filter_map(|id| Some((id, class::text_constructor(&types, id)?)));
        Context {
            repeated_bases: repeated.collect(),
            text_constructors: texts.collect(),
            types,
            options,
        }
    }

    fn text_constructor(&self, id: TypeId) -> Option<usize> {
        self.text_constructors.get(&id).copied()
    }

    /// The owner of a `class`, or of a derived one if that can be deleted through it.
    fn derived_owner(&self, class: TypeId) -> String {
        let is_open =
            self.types.library.class(class).is_some_and(|it| it.is_polymorphic && !it.is_final);
        match is_open && self.types.library[class].lifecycle.delete.is_some() {
            true => {
                format!("rt::Owned<impl rt::CppType + rt::Inherits<{}>>", self.types.path(class))
            }
            false => self.types.owner(class, "'static"),
        }
    }
}

/// The text of each Rust module, and the names of its functions and constants.
#[derive(Default)]
struct Modules(BTreeMap<Scope, (String, Taken)>);

impl Modules {
    fn add(&mut self, scope: &Scope, item: &str) {
        if !item.is_empty() {
            let text = &mut self.0.entry(scope.clone()).or_default().0;
            *text += "\n";
            *text += item;
        }
    }

    fn values(&mut self, scope: &Scope) -> &mut Taken {
        &mut self.0.entry(scope.clone()).or_default().1
    }

    fn render(&self, scope: &Scope) -> String {
        let own = self.0.get(scope).map_or("", |it| &it.0);
        let prefix = String::from_iter(scope.iter().map(|it| format!("{it}::")));
        let own = own
            .replace(&format!("{ROOT}{prefix}"), "")
            .replace(ROOT, &"super::".repeat(scope.len()));
        let inner = self.0.iter().filter(|(it, (text, _))| {
            it.len() > scope.len() && it.starts_with(scope) && !text.is_empty()
        });
        let inner: BTreeSet<_> = inner.map(|(it, _)| it[..=scope.len()].to_vec()).collect();
        let module = |scope: &Scope| {
            let (name, text) = (&scope[scope.len() - 1], self.render(scope));
            format!("\n/// A C++ namespace.\npub mod {name} {{\n{}}}\n", indented(&text))
        };
        format!(
            "use ::metart::typed::support::{{self as rt, OrPanic as _}};\n{own}{}",
            String::from_iter(inner.iter().map(module))
        )
    }
}

fn indented(text: &str) -> String {
    let line = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") };
    text.lines().map(line).collect()
}

/// What the passes write into.
struct Emitter<'a> {
    context: &'a Context<'a>,
    modules: Modules,
    operators: Operators,
    tally: Tally,
}

impl Emitter<'_> {
    fn define(&mut self, id: TypeId) {
        let scope = &self.context.types.names.of(id).scope;
        let text = match &self.context.types.library[id].kind {
            TypeKind::Enum(def) => self.enumeration(id, def),
            _ => self.class(id),
        };
        self.modules.add(scope, &text);
    }
}

pub fn render(library: &Library, options: Options) -> String {
    let context = &Context::new(library, options);
    let types = &context.types;
    let mut emitter = Emitter {
        context,
        modules: Modules::default(),
        operators: Operators::default(),
        tally: Tally::default(),
    };
    let mut pending = BTreeSet::new();
    for id in library.ids() {
        if types.kind(id) == Kind::Enum {
            let path = types.names.of(id);
            emitter.modules.values(&path.scope).take(&path.name);
        }
        let is_wanted = match &library[id].kind {
            TypeKind::Class(class) => class.is_own || !class.methods.is_empty(),
            TypeKind::Enum(def) => def.is_own,
            _ => false,
        };
        pending.extend(is_wanted.then_some(id));
    }
    emitter.free_functions();
    emitter.variables();
    emitter.aliases();
    let mut defined = HashSet::new();
    loop {
        pending.append(&mut types.take_used());
        let Some(id) = pending.pop_first() else { break };
        if defined.insert(id) {
            emitter.define(id);
        }
    }

    let (name, tally) = (&library.name, &emitter.tally);
    let mut text =
        format!("{HEADING}{name}`, written by metagen. Do not edit: run metagen again.\n");
    text +=
        &format!("// They have {} of its {} callable functions.\n", tally.bound, tally.callable);
    if !tally.left_out.is_empty() {
        text += "//\n// These are left out:\n";
        text.extend(tally.left_out.iter().map(|it| format!("// - {it}\n")));
    }
    let signature = blob::signature(library);
    let bindings =
        format!("static __BINDINGS: rt::Bindings = rt::Bindings::new({name:?}, {signature:#x});\n");
    let root = emitter.modules.render(&Scope::new());
    let body = indented(&format!(
        "{bindings}#[doc(hidden)]\npub use ::metart::typed::CppType as _;\n{root}"
    ));
    text + &format!(
        "\n#[allow(unused_imports, unreachable_pub)]\npub use metart_{name}::*;\n\n\
         #[rustfmt::skip]\n#[allow({ALLOWED})]\nmod metart_{name} {{\n{body}}}\n"
    )
}
