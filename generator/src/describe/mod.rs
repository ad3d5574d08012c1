//! Turns what libclang parsed into the model, and into the pieces of C++ that serve it.
//!
//! Invariant: a pass changes nothing but its [`Memory`], and depends only on the verdicts held there. It
//! is repeated until it asks for nothing new, so a failed piece never has to be patched out.

mod allocation;
mod budget;
mod calls;
mod class;
mod constants;
mod constraints;
mod copies;
mod discover;
mod function;
mod instances;
mod lifecycle;
mod mangling;
mod members;
mod names;
mod protocols;
mod replacement;
mod requests;
mod rules;
mod settings;
mod signs;
mod spelling;
mod standard;
mod text;
mod traits;
mod types;
mod usage;
mod variable;

pub use usage::Usage;

use crate::clang::{Cursor, File, Type};
use crate::code::{Answers, Code, PieceId, Refusals};
use crate::config::Config;
use crate::error::Error;
use crate::headers::{Header, Headers, Origin};
use crate::symbols::Symbols;
use crate::target::Target;
use foldhash::{HashMap, HashSet};
use metart_model::{EntryId, Library, Source, TypeDef, TypeId};
use std::collections::VecDeque;

/// A value, or why there is none, worded to follow "because".
pub type Attempt<T> = Result<T, String>;

/// What every pass reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    pub headers: &'a Headers,
    pub symbols: Option<&'a Symbols>,
    pub target: Target,
    pub usage: &'a Usage,
}

/// What passes keep between them.
#[derive(Default)]
pub struct Memory {
    pub code: Code,
    budget: budget::Budget,
    /// By check, the type that it is about.
    subjects: HashMap<PieceId, String>,
    /// Types that the user's compiler lays out otherwise than libclang.
    disputed: HashSet<String>,
    /// By the alias of a type, the mangled name that the user's compiler gives it.
    pub manglings: HashMap<PieceId, Option<String>>,
}

impl Memory {
    /// Takes note of what the user's compiler refused.
    pub fn refuse(&mut self, refusals: Refusals) {
        self.disputed
            .extend(refusals.iter().filter_map(|(piece, _)| self.subjects.get(piece)).cloned());
        self.code.withdraw(refusals);
    }
}

/// Something left out that the model does not show.
#[derive(Debug)]
pub struct Gap {
    pub what: String,
    pub reason: &'static str,
    pub source: Source,
    pub is_template: bool,
}

/// What a pass yields.
pub struct Description {
    pub library: Library,
    /// By [`EntryId`].
    pub entries: Vec<PieceId>,
    /// What the user's compiler is to confirm.
    pub checks: Vec<PieceId>,
    /// The aliases of types whose mangled names the user's compiler must give, before another pass.
    pub unsure_manglings: Vec<PieceId>,
    /// Classes that are described in part or not at all, each with the reason.
    pub gaps: Vec<Gap>,
    /// Each translation unit gets its own copy of a type or a variable of the headers.
    pub has_private_copies: bool,
    /// Faults in the configuration, which count once no question is open.
    pub errors: Vec<Error>,
}

/// What is known of a type beside its [`TypeDef`].
struct Slot<'tu> {
    ty: Type<'tu>,
    depth: u8,
    /// The types that its values hold or point to.
    parts: Vec<TypeId>,
    /// What its `[class]` table says.
    allocator: Option<metart_model::BufferAllocator>,
}

pub struct Builder<'a, 'tu> {
    context: Context<'a>,
    memory: &'a mut Memory,
    answers: &'a Answers<'tu>,
    library: Library,
    slots: Vec<Slot<'tu>>,
    ids: HashMap<Type<'tu>, TypeId>,
    /// Classes that have an id and no description yet.
    queue: VecDeque<TypeId>,
    /// The depth of a type that is met now.
    depth: u8,
    /// The type whose parts are being met.
    holder: Option<TypeId>,
    /// Types that `instantiate` names.
    requested: HashSet<Type<'tu>>,
    /// Function templates that `instantiate` names, each with its name, by their class.
    instances: HashMap<Option<Type<'tu>>, Vec<(Cursor<'tu>, String)>>,
    /// Headers that declare C functions, and nothing of C++.
    c_headers: HashSet<File<'tu>>,
    names: names::Names<'tu>,
    spellings: HashMap<Type<'tu>, Attempt<String>>,
    entries: Vec<PieceId>,
    entry_ids: HashMap<PieceId, EntryId>,
    checks: Vec<PieceId>,
    /// The patterns of `only` and `exclude` that matched something.
    matched: HashSet<&'a str>,
    /// The names that those patterns were tried on.
    candidates: Vec<String>,
    has_private_copies: bool,
    unsure_manglings: Vec<PieceId>,
    gaps: Vec<Gap>,
    errors: Vec<Error>,
}

/// One pass over the declarations beneath `root`.
pub fn describe<'a, 'tu>(
    root: Cursor<'tu>,
    answers: &'a Answers<'tu>,
    context: Context<'a>,
    memory: &'a mut Memory,
) -> Description {
    let mut builder = Builder {
        context,
        memory,
        answers,
        library: Library { version: context.config.version, ..Library::default() },
        slots: Vec::new(),
        ids: HashMap::default(),
        queue: VecDeque::new(),
        depth: 0,
        holder: None,
        requested: HashSet::default(),
        instances: HashMap::default(),
        c_headers: HashSet::default(),
        names: names::Names::default(),
        spellings: HashMap::default(),
        entries: Vec::new(),
        entry_ids: HashMap::default(),
        checks: Vec::new(),
        matched: HashSet::default(),
        candidates: Vec::new(),
        has_private_copies: false,
        unsure_manglings: Vec::new(),
        gaps: Vec::new(),
        errors: Vec::new(),
    };
    builder.instantiate();
    builder.discover(root);
    let real_types = builder.real_types();
    builder.record_all(root);
    if !builder.is_sketch() {
        builder.apply_rules(&real_types);
        builder.library.ids().for_each(|id| builder.list_other_mangling(id));
        builder.lifecycles();
        builder.mark_shallow_copies();
        builder.read_signs();
        builder.check_patterns();
    }
    let Builder {
        library,
        entries,
        checks,
        has_private_copies,
        unsure_manglings,
        gaps,
        errors,
        ..
    } = builder;
    let has_private_copies = has_private_copies || library.types.iter().any(|def| def.is_local);
    Description { library, entries, checks, unsure_manglings, gaps, has_private_copies, errors }
}

impl<'a, 'tu> Builder<'a, 'tu> {
    /// Whether another pass is sure to follow, so that this one need only find types and questions.
    fn is_sketch(&self) -> bool {
        self.memory.code.has_open_questions
    }

    fn slot(&self, id: TypeId) -> &Slot<'tu> {
        &self.slots[id.0 as usize]
    }

    fn slot_mut(&mut self, id: TypeId) -> &mut Slot<'tu> {
        &mut self.slots[id.0 as usize]
    }

    fn def_mut(&mut self, id: TypeId) -> &mut TypeDef {
        &mut self.library.types[id.0 as usize]
    }

    fn header(&self, cursor: Cursor) -> Option<&'a Header> {
        self.context.headers.of(cursor)
    }

    fn origin(&self, cursor: Cursor) -> Origin {
        self.context.headers.origin(cursor)
    }

    fn source(&self, cursor: Cursor<'tu>) -> Source {
        let Some(header) = self.header(cursor) else { return Source::default() };
        let at = cursor.location();
        let has_doc =
            !self.is_sketch() && header.origin != Origin::Standard && !cursor.is_implicit();
        let doc = if has_doc { text::doc(&cursor.comment()) } else { String::new() };
        let mark = if header.has_mark && at.line == 1 { '\u{feff}'.len_utf8() as u32 } else { 0 };
        Source { file: header.name.clone(), line: at.line, column: at.column - mark, doc }
    }
}
