//! Turns what libclang parsed into the model, and into the pieces of C++ that serve it.
//!
//! Invariant: a pass changes nothing but its [`Memory`], and depends only on the verdicts held there. It
//! is repeated until it asks for nothing new, so a failed piece never has to be patched out.

mod allocation;
mod budget;
mod calls;
mod class;
mod copies;
mod discover;
mod function;
mod instances;
mod lifecycle;
mod names;
mod replacement;
mod requests;
mod rules;
mod settings;
mod signs;
mod spelling;
mod text;
mod traits;
mod usage;
mod variable;

pub use class::{is_inherited, is_polymorphic, key_function, look_up, virtual_bases};
pub use usage::Usage;

use crate::check::{Answers, Refusals};
use crate::clang::{Cursor, File, Kind, Type, TypeKind as Shape};
use crate::code::{Code, PieceId};
use crate::config::Config;
use crate::error::Error;
use crate::headers::{Header, Headers, Origin};
use crate::report::Gap;
use crate::standard;
use crate::symbols::Symbols;
use foldhash::{HashMap, HashSet};
use metart::model::{
    EntryId, Enum, Enumerator, Library, Lifecycle, Qualified, Repr, Scalar, Source, TypeDef,
    TypeId, TypeKind,
};
use std::collections::VecDeque;

/// A template may mention ever larger instantiations of itself. A type's depth is the number of
/// instantiations and private members between it and the library's interface. Those deeper than
/// this get no methods.
const DEPTH_WITH_METHODS: u8 = 2;
/// Those deeper than this stay incomplete.
const DEPTH_INSTANTIATED: u8 = 5;

/// A value, or why there is none, worded to follow "because".
pub type Attempt<T> = Result<T, String>;

/// What every pass reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    pub headers: &'a Headers,
    pub symbols: Option<&'a Symbols>,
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
}

impl Memory {
    /// Takes note of what the user's compiler refused.
    pub fn refuse(&mut self, refusals: Refusals) {
        self.disputed
            .extend(refusals.iter().filter_map(|(piece, _)| self.subjects.get(piece)).cloned());
        self.code.withdraw(refusals);
    }
}

/// What a pass yields.
pub struct Description {
    pub library: Library,
    /// By [`EntryId`].
    pub entries: Vec<PieceId>,
    /// What the user's compiler is to confirm.
    pub checks: Vec<PieceId>,
    /// How many methods come from templates, in which compilers differ most.
    pub instantiated_methods: usize,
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
    headers: HashMap<File<'tu>, Option<&'a Header>>,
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
    instantiated_methods: usize,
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
        headers: HashMap::default(),
        names: names::Names::default(),
        spellings: HashMap::default(),
        entries: Vec::new(),
        entry_ids: HashMap::default(),
        checks: Vec::new(),
        matched: HashSet::default(),
        candidates: Vec::new(),
        has_private_copies: false,
        instantiated_methods: 0,
        gaps: Vec::new(),
        errors: Vec::new(),
    };
    builder.instantiate();
    builder.discover(root);
    let real_types = builder.real_types();
    while let Some(id) = builder.queue.pop_front() {
        builder.record(id);
    }
    if !builder.is_sketch() {
        builder.apply_rules(&real_types);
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
        instantiated_methods,
        gaps,
        errors,
        ..
    } = builder;
    let has_private_copies = has_private_copies || library.types.iter().any(|def| def.is_local);
    Description { library, entries, checks, instantiated_methods, gaps, has_private_copies, errors }
}

impl<'a, 'tu> Builder<'a, 'tu> {
    /// The id of `ty` less its qualifiers. A class is described later.
    pub fn intern(&mut self, ty: Type<'tu>) -> TypeId {
        let ty = ty.unqualified();
        let id = self.ids.get(&ty).copied().unwrap_or_else(|| self.add(ty));
        if let Some(&core) = self.ids.get(&ty.core()) {
            self.slot_mut(core).depth = self.slot(core).depth.min(self.depth);
        }
        if let Some(holder) = self.holder {
            self.slot_mut(holder).parts.push(id);
        }
        id
    }

    pub fn qualified(&mut self, ty: Type<'tu>) -> Qualified {
        Qualified { ty: self.intern(ty), is_const: ty.is_const(), is_volatile: ty.is_volatile() }
    }

    /// The id of `void`, which no declaration need mention.
    fn void(&mut self) -> Option<TypeId> {
        let void = self.ask_type("void")?;
        Some(self.intern(void))
    }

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

    fn type_ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.slots.len() as u32).map(TypeId)
    }

    fn add(&mut self, ty: Type<'tu>) -> TypeId {
        let id = TypeId(self.slots.len() as u32);
        self.ids.insert(ty, id);
        self.slots.push(Slot { ty, depth: self.depth, parts: Vec::new() });
        let is_sized = !matches!(ty.kind(), Shape::Void | Shape::Function | Shape::Undeduced);
        let def = TypeDef {
            name: self.name(ty),
            mangled: self.mangled(ty),
            is_local: names::is_local(ty),
            size: is_sized.then(|| ty.size()).flatten().unwrap_or(0),
            align: is_sized.then(|| ty.align()).flatten().unwrap_or(1),
            kind: TypeKind::Incomplete,
            lifecycle: Lifecycle::unavailable("it is incomplete"),
        };
        self.library.types.push(def);
        if self.is_disputed(ty) {
            self.def_mut(id).size = 0;
            let source = ty.declaration().map(|it| self.source(it)).unwrap_or_default();
            let reason = "the compiler and libclang disagree on its layout";
            self.gaps.push(Gap {
                what: self.library[id].name.clone(),
                reason,
                source,
                is_template: false,
            });
            return id;
        }

        let outer = self.holder.replace(id);
        let mut target = || self.qualified(ty.pointee().expect("it is a pointer or a reference"));
        let kind = match ty.kind() {
            Shape::Void => TypeKind::Void,
            Shape::Scalar(scalar) => TypeKind::Scalar(scalar),
            Shape::Pointer => TypeKind::Pointer(target()),
            Shape::LvalueReference => TypeKind::LvalueReference(target()),
            Shape::RvalueReference => TypeKind::RvalueReference(target()),
            Shape::Array => TypeKind::Array {
                element: self.intern(ty.element().expect("it is an array")),
                len: ty.count(),
            },
            Shape::Enum => self.enumeration(ty).map_or(TypeKind::Incomplete, TypeKind::Enum),
            Shape::Record => {
                self.queue.push_back(id);
                TypeKind::Incomplete
            }
            Shape::Function => TypeKind::Function,
            Shape::MemberPointer => TypeKind::MemberPointer {
                is_function: ty.pointee().is_some_and(|it| it.kind() == Shape::Function),
            },
            Shape::Vector | Shape::Number => TypeKind::Bytes,
            Shape::Undeduced | Shape::Other => TypeKind::Opaque,
        };
        self.holder = outer;
        self.def_mut(id).kind = kind;
        id
    }

    /// A standard class's layout hangs on that of its elements.
    fn is_disputed(&mut self, ty: Type<'tu>) -> bool {
        let ty = ty.leaf();
        !self.memory.disputed.is_empty()
            && ({
                let name = self.name(ty);
                self.memory.disputed.contains(&name)
            } || (standard::claims(ty)
                && ty.template_arguments().into_iter().flatten().any(|it| self.is_disputed(it))))
    }

    fn record(&mut self, id: TypeId) {
        let Slot { ty, depth, .. } = *self.slot(id);
        let declaration = ty.declaration().expect("it is a class");
        if ty.size().is_none() {
            if declaration.pattern().is_some() && depth <= DEPTH_INSTANTIATED {
                // The question instantiates it, for the next pass.
                self.traits(ty);
            }
            return;
        }
        // The C library shows the members of a `FILE`, and Clang those of a `va_list`, but they
        // are not its state.
        if ["_IO_FILE", "__va_list_tag"].contains(&declaration.name().as_str()) {
            self.def_mut(id).kind = TypeKind::Opaque;
            return;
        }
        self.traits(ty);
        self.confirm_size(ty);
        (self.depth, self.holder) = (depth, Some(id));
        self.def_mut(id).kind = if standard::claims(ty) {
            TypeKind::Standard(Box::new(standard::describe(ty, self)))
        } else {
            TypeKind::Class(Box::new(self.class(ty, declaration)))
        };
        self.holder = None;
    }

    fn enumeration(&mut self, ty: Type<'tu>) -> Option<Enum> {
        let declaration = ty.declaration()?;
        let underlying = match declaration.underlying().canonical().kind() {
            Shape::Scalar(scalar) => scalar,
            _ => Scalar::Int,
        };
        let mut enumerators = Vec::new();
        let mut values = Vec::new();
        for cursor in declaration.children().into_iter().filter(|it| it.kind() == Kind::Enumerator)
        {
            let value = cursor.enumerator_value(underlying.repr() == Repr::Signed);
            let name = cursor.name();
            values.push((name.clone(), value as u64));
            enumerators.push(Enumerator { name, value, doc: text::doc(&cursor.comment()) });
        }
        self.confirm_size(ty);
        self.confirm_values(ty, &values);
        let name = self.name(ty);
        Some(Enum {
            underlying,
            is_scoped: declaration.is_scoped(),
            is_fixed: declaration.is_scoped() || declaration.printed(false).contains(" : "),
            is_own: self.is_own(declaration, &name),
            enumerators,
            source: self.source(declaration),
        })
    }

    fn header(&mut self, cursor: Cursor<'tu>) -> Option<&'a Header> {
        let (file, headers) = (cursor.location().file?, self.context.headers);
        *self.headers.entry(file).or_insert_with(|| headers.find(&file.path()))
    }

    fn origin(&mut self, cursor: Cursor<'tu>) -> Origin {
        self.header(cursor).map_or(Origin::Standard, |header| header.origin)
    }

    fn source(&mut self, cursor: Cursor<'tu>) -> Source {
        let Some(header) = self.header(cursor) else { return Source::default() };
        let at = cursor.location();
        let has_doc =
            !self.is_sketch() && header.origin != Origin::Standard && !cursor.is_implicit();
        let doc = if has_doc { text::doc(&cursor.comment()) } else { String::new() };
        Source { file: header.name.clone(), line: at.line, column: at.column, doc }
    }
}
