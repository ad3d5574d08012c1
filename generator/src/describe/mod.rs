//! Turns what libclang parsed into the model, and into the code fragments that go with it.
//!
//! One *round* is a call of [`describe`]. Its first passes fill a table with every type that the
//! library mentions. Each later pass takes that table and returns it with one more aspect filled in.
//!
//! Invariant: a round depends only on its inputs and its [`RoundState`]. The session repeats it until
//! no question is open and no fragment is dropped, so a model never has to be patched.

mod adapter;
mod allocation;
mod budget;
mod callbacks;
mod class;
mod copies;
mod discover;
mod enums;
mod exceptions;
mod expressions;
mod field_rules;
mod function;
mod globals;
mod instances;
mod interner;
mod layout;
mod lazy;
mod lifecycle;
mod macros;
mod members;
mod pointers;
mod protocols;
mod records;
mod replacement;
mod request;
mod rules;
mod selection;
mod sources;
mod standard;
mod table;
mod templates;
mod usage;
mod variable;

pub use adapter::ShippedAdapter;
pub use discover::has_templates;
pub use macros::{MacroConstant, macro_constants};
pub use sources::Skipped;
pub use usage::Usage;

use crate::ast::{Names, Throws};
use crate::clang::Cursor;
use crate::code::{Answers, FragmentId, Fragments};
use crate::codegen::{
    Calls, Check, CodeWriter, EntryTable, LayoutChecks, Mangler, Manglings, Queries, Speller,
    Traits,
};
use crate::config::Config;
use crate::error::Error;
use crate::headers::Headers;
use crate::symbols::Symbols;
use crate::target::Target;
use adapter::{AdapterReport, Adapters, Tools};
use allocation::Allocators;
use budget::Budget;
use callbacks::Callbacks;
use class::Classes;
use copies::mark_shallow_copies;
use discover::{Declarations, discover};
use enums::Enums;
use exceptions::Exceptions;
use expressions::Expressions;
use foldhash::HashSet;
use function::Functions;
use globals::{Globals, add_macros};
use instances::Instantiator;
use interner::{Interner, TypeDefiner};
use layout::Layouts;
use lifecycle::Lifecycles;
use members::Members;
use metart_model::{Library, Scalar, TypeId, TypeKind};
use pointers::{infer_allocators, infer_targets};
use protocols::{Hints, ProtocolFinder};
use records::Records;
use request::Requests;
use rules::{Rules, resolve_field_types};
use selection::Selection;
use sources::{SkipLog, Sources};
use std::cell::{Cell, RefCell};
use table::TypeTable;
use templates::TemplateMembers;
use variable::Variables;

/// What every round reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub config: &'a Config,
    pub headers: &'a Headers,
    pub symbols: Option<&'a Symbols>,
    pub target: Target,
    pub usage: &'a Usage,
    pub constants: &'a [MacroConstant],
    /// If the module holds only what `instantiate` names: the types of the module that it goes with.
    pub known: Option<&'a HashSet<String>>,
}

/// What one round leaves for the next.
#[derive(Default)]
pub struct RoundState {
    pub fragments: Fragments,
    pub manglings: Manglings,
    /// The names of the types that the user's compiler lays out differently from libclang.
    pub disputed: HashSet<String>,
    budget: Budget,
}

/// The result of a round.
pub struct Description {
    pub library: Library,
    /// The fragment of each entry, by `EntryId`.
    pub entries: Vec<FragmentId>,
    pub checks: Vec<Check>,
    /// The aliases of types whose mangled names the user's compiler must give, before another round.
    pub unknown_manglings: Vec<FragmentId>,
    pub skipped: Vec<Skipped>,
    pub shipped_adapters: Vec<ShippedAdapter>,
    /// Each translation unit gets its own copy of a type or a variable of the headers.
    pub has_private_copies: bool,
    /// Mistakes in the configuration. They count only once no question is open.
    pub errors: Vec<Error>,
}

impl Description {
    pub fn has_own_classes(&self) -> bool {
        self.library.ids().any(|id| self.library.class(id).is_some_and(|it| it.is_own))
    }
}

/// One round over the declarations beneath `root`.
pub fn describe<'tu>(
    root: Cursor<'tu>,
    answers: &Answers<'tu>,
    inputs: Inputs,
    state: &mut RoundState,
) -> Description {
    let Inputs { config, headers, symbols, target, usage, constants, known } = inputs;
    let (is_lazy, is_beside) = (config.is_lazy, known.is_some());
    let RoundState { fragments, manglings, disputed, budget } = state;

    // The helpers that write C++.
    let writer = CodeWriter::new(std::mem::take(fragments));
    let (code, names) = (&writer, &Names::new(target));
    let (speller, queries) = (&Speller::new(code), &Queries { code, answers });
    let entries = &EntryTable::new(code);
    let checks = &LayoutChecks::new(code, speller, names, disputed);
    let traits = &Traits { code, speller, queries, names };
    let mangler =
        &Mangler { code, speller, queries, symbols, known: manglings, unknown: RefCell::default() };
    let calls = &Calls { code, speller, entries, traits, mangler };

    // The helpers that describe one declaration.
    let (selection, sources) = (&Selection::new(config, headers), &Sources { headers, code });
    let skipped = &SkipLog::new(sources);
    let functions =
        &Functions { names, queries, checks, calls, sources, throws: &Throws::default() };
    let variables = &Variables {
        code,
        speller,
        entries,
        sources,
        symbols,
        has_private_copies: Cell::default(),
    };
    let enums = &Enums { names, speller, queries, checks, selection, sources, skipped, target };
    let definer = &TypeDefiner { names, mangler, checks, enums, skipped, target };

    // Start from what the user and the headers name.
    let mut declarations =
        if is_beside { Declarations::default() } else { discover(root, headers, is_lazy) };
    let mut table = TypeTable::default();
    table.known = known.cloned().unwrap_or_default();
    let types = &mut Interner::new(&mut table, definer);
    let requests = &Requests { code, speller, queries, entries, functions, selection, is_beside };
    let instances = Instantiator { code, speller, queries, requests, variables }.run(config, types);
    let globals = Globals { names, selection, functions, variables };
    let (mut aliases, mut typedefs) = (instances.aliases, Vec::new());
    if is_lazy {
        aliases.extend(lazy::configured_aliases(config, queries, types));
        typedefs = globals.take_instance_aliases(&mut declarations);
        globals.add_templates(&declarations, types);
    }
    aliases.extend(globals.aliases(&declarations, types));
    let free_functions = globals.functions(&declarations, &instances.functions, types);
    let global_variables = [instances.variables, globals.variables(&declarations, types)].concat();
    let macros = globals.macros(constants, queries, types);
    let (field_types, type_errors) = resolve_field_types(config, queries, types);
    let mut errors = [instances.errors, type_errors].concat();

    // Describe the classes that those lead to.
    let layouts = &Layouts { code, speller, queries, entries, checks, sources };
    let templates = &TemplateMembers { headers, speller, queries, calls, skipped };
    let members = &Members {
        code,
        selection,
        functions,
        variables,
        templates,
        instances: &instances.functions,
    };
    let classes =
        Classes { headers, selection, sources, traits, layouts, members, skipped, budget, is_lazy };
    let hints = if is_beside { Hints::ANY } else { Hints::of(root, &free_functions, headers) };
    let protocols = ProtocolFinder { code, speller, queries, entries, hints, is_lazy };
    let (tools, mut adapted) =
        (Tools { code, speller, queries, entries }, AdapterReport::default());
    let adapters = Adapters { config, names, aliases: &aliases, tools, report: &mut adapted };
    let records = Records {
        headers,
        code,
        speller,
        queries,
        entries,
        traits,
        checks,
        classes,
        adapters,
        protocols,
        callbacks: Callbacks { functions, vtables: Default::default() },
    };
    let all_functions = records.run(free_functions, types);
    table.library.functions.splice(0..0, all_functions);
    table.library.instances = instances.calls;
    table.library.used_namespaces = globals.used_namespaces(&declarations);
    (table.library.aliases, table.library.variables) = (aliases, global_variables);
    lazy::add_aliases(&mut table, typedefs);
    add_macros(&mut table.library, macros);

    // These passes find no new types, so they wait for the last round.
    if !code.has_open_questions() {
        let c_headers = &declarations.c_headers;
        let allocators =
            &Allocators { headers, symbols, speller, entries, traits, calls, c_headers };
        tools.link_smart_pointers(&mut table);
        let applied;
        (table, applied) = Rules {
            allocators,
            calls,
            expressions: &Expressions { code, speller, queries, entries },
            config,
            is_beside,
            field_types: &field_types,
        }
        .apply(table);
        table.library.other_manglings = other_manglings(&table, mangler);
        table =
            Lifecycles { code, speller, entries, traits, mangler, calls, allocators }.run(table);
        adapter::set_intrusive_pointers(&mut table);
        table = mark_shallow_copies(table);
        let ruled = &applied.exceptions;
        table = Exceptions { headers, symbols, usage, speller, entries, ruled }.run(table);
        table = infer_targets(table, usage, headers);
        table = infer_allocators(table, &applied.allocators, usage, headers);
        table = applied.set_operators(table);
        lazy::forget_known(&mut table);
        errors.extend(adapted.errors.into_iter().chain(applied.errors));
        errors.extend(selection.unmatched().into_iter().filter(|_| !is_beside));
    }

    let char_is_signed = uses_char(&table.library).then_some(target.char_is_signed);
    let library = Library { version: config.version, char_is_signed, is_lazy, ..table.library };
    let description = Description {
        has_private_copies: variables.has_private_copies.get()
            || library.types.iter().any(|def| def.is_local),
        library,
        entries: entries.fragments(),
        checks: checks.take(),
        unknown_manglings: mangler.unknown.take(),
        skipped: skipped.take(),
        shipped_adapters: adapted.shipped,
        errors,
    };
    *fragments = writer.finish();
    description
}

/// The types that the user's compiler mangles differently from libclang, each with the compiler's name.
fn other_manglings<'tu>(
    table: &TypeTable<'tu>,
    mangler: &Mangler<'_, 'tu>,
) -> Vec<(String, TypeId)> {
    let by_compiler = table.library.ids().map(|id| (mangler.by_compiler(table[id].ty), id));
    by_compiler.filter(|(name, id)| *name != table.library[*id].mangled).collect()
}

fn uses_char(library: &Library) -> bool {
    library.types.iter().any(|def| match &def.kind {
        TypeKind::Scalar(scalar) => *scalar == Scalar::Char,
        TypeKind::Enum(it) => it.underlying == Scalar::Char,
        _ => false,
    })
}
