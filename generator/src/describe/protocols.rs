//! Decides what Python and RunClass can do with each class, and compiles the C++ that does it.

use super::interner::Interner;
use super::table::TypeInfo;
use crate::ast::{is_standard_class, look_up};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::codegen::{CodeWriter, EntryTable, Queries, Speller};
use crate::headers::{Headers, Origin};
use metart_model::{
    Access, ClassAdapter, Function, Iteration, Membership, Protocols, Repr, Scalar, StandardKind,
    Stream, TypeId, TypeKind, unqualified,
};

/// What the library declares outside its classes. Without one of these, no class need be asked
/// about it.
pub struct Hints {
    has_free_begin: bool,
    prints: bool,
    hashes: bool,
}

impl Hints {
    /// For a run that does not look at the library's declarations.
    pub const ANY: Hints = Hints { has_free_begin: true, prints: false, hashes: true };

    pub fn of(root: Cursor, free_functions: &[Function], headers: &Headers) -> Hints {
        let has_function = |name| free_functions.iter().any(|it| unqualified(&it.name) == name);
        let opens_std = |it: &Cursor| {
            headers.origin(*it) == Origin::Own && ["std", "hash"].contains(&it.name().as_str())
        };
        Hints {
            has_free_begin: has_function("begin"),
            prints: has_function("operator<<"),
            hashes: root.children().iter().any(opens_std),
        }
    }
}

fn is_integer(ty: Type) -> bool {
    let TypeClass::Scalar(scalar) = ty.canonical().without_reference().kind() else { return false };
    matches!(scalar.repr(), Repr::Signed | Repr::Unsigned) && !scalar.is_character()
}

/// The public methods of this name that take so many arguments.
fn methods<'tu>(class: Type<'tu>, name: &str, count: usize) -> Vec<Cursor<'tu>> {
    let takes = |it: &Cursor| {
        let all = it.arguments();
        (all.iter().filter(|it| it.initializer().is_none()).count()..=all.len()).contains(&count)
    };
    let mut found = look_up(class, name);
    found.retain(|it| {
        it.access() == Access::Public && !it.is_deleted() && !it.is_static() && takes(it)
    });
    found
}

fn result<'tu>(method: &Cursor<'tu>) -> Option<Type<'tu>> {
    Some(method.ty().canonical().result()?.unqualified())
}

/// Whether the class or a base declares such a member, be it a template or a type.
fn declares(class: Type, is_it: &dyn Fn(Cursor) -> bool) -> bool {
    let patterns = std::iter::successors(class.canonical().declaration(), |it| it.pattern());
    let members = patterns.filter_map(Cursor::definition).flat_map(Cursor::children);
    { members }.any(is_it) || class.bases().iter().any(|base| declares(base.ty(), is_it))
}

fn has_name(class: Type, name: &str) -> bool {
    declares(class, &|it| it.name() == name)
}

/// The one field that an inline method mentions, and the method's text.
fn only_field<'tu>(method: Cursor<'tu>) -> Option<(Cursor<'tu>, String)> {
    fn collect<'tu>(cursor: Cursor<'tu>, found: &mut Vec<Cursor<'tu>>) {
        let field = cursor
            .referenced()
            .filter(|it| cursor.kind() == CursorKind::Member && it.kind() == CursorKind::Field);
        found.extend(field.filter(|it| !found.contains(it)));
        cursor.children().into_iter().for_each(|it| collect(it, found));
    }
    let (definition, mut fields) =
        (method.definition().or_else(|| method.pattern()?.definition())?, Vec::new());
    collect(definition, &mut fields);
    (fields.len() == 1).then(|| (fields[0], definition.printed_whole()))
}

/// Whether `size` and `subscript` only pass their calls on to one standard sequence.
fn wraps_sequence(size: Cursor, subscript: Cursor) -> Option<bool> {
    let ((counted, size), (indexed, text)) = (only_field(size)?, only_field(subscript)?);
    let definition = subscript.definition().or_else(|| subscript.pattern()?.definition())?;
    let index = definition.arguments().first()?.name();
    let mut ty = counted.ty().canonical().core();
    if ty.declaration().is_some_and(|it| it.name().ends_with("_ptr")) {
        ty = (*ty.template_arguments().first()?)?;
    }
    let is_sequence = ["vector<", "deque<", "array<"].iter().any(|it| {
        let spelling = ty.canonical().spelling();
        spelling.trim_start_matches("std::").trim_start_matches("__1::").starts_with(it)
    });
    let passes_index =
        [format!("[{index}];"), format!("at({index});")].iter().any(|it| text.contains(it));
    Some(
        counted == indexed
            && is_sequence
            && passes_index
            && size.contains("size()")
            && !size.contains(" - "),
    )
}

fn is_sequence(class: Type) -> bool {
    let (sizes, subscripts) = (methods(class, "size", 0), look_up(class, "operator[]"));
    let takes_position =
        |it: &Cursor| matches!(it.ty().canonical().parameters()[..], [only] if is_integer(only));
    let has_keys = ["key_type", "mapped_type"].iter().any(|it| has_name(class, it))
        || declares(class, &|it| {
            it.kind() == CursorKind::FunctionTemplate && it.name() == "operator[]"
        });
    let (Some(&size), Some(&subscript)) = (sizes.first(), subscripts.first()) else { return false };
    let element = result(&subscript).map(Type::core);
    let gives_element = |it: &Cursor| {
        result(it).is_some_and(|it| it.kind() == TypeClass::Pointer && Some(it.core()) == element)
    };
    let is_contiguous =
        ["data", "begin"].iter().flat_map(|it| methods(class, it, 0)).any(|it| gives_element(&it));
    let is_random_access = |it: &Cursor| {
        let iterator = result(it).filter(|it| it.kind() == TypeClass::Record);
        iterator.is_some_and(|it| has_name(it, "operator[]") && has_name(it, "operator+="))
    };
    subscripts.iter().all(takes_position)
        && !has_keys
        && (is_contiguous
            || ["push_back", "front", "back"].iter().any(|it| has_name(class, it))
            || methods(class, "begin", 0).iter().any(is_random_access)
            || wraps_sequence(size, subscript) == Some(true))
}

fn membership(class: Type) -> Option<Membership> {
    [Membership::Contains, Membership::Count, Membership::Find].into_iter().find(|&kind| {
        let suits = |result: Type| match kind {
            Membership::Contains => result.kind() == TypeClass::Scalar(Scalar::Bool),
            Membership::Count => is_integer(result),
            Membership::Find => {
                result.kind() == TypeClass::Pointer
                    || (result.kind() == TypeClass::Record && has_name(class, "end"))
            }
        };
        methods(class, kind.method(), 1).iter().filter_map(result).any(suits)
    })
}

/// The names of the standard containers that it derives from.
fn standard_bases(class: Type) -> Vec<String> {
    let public = class
        .bases()
        .into_iter()
        .filter(|it| it.access() == Access::Public)
        .map(|it| it.ty().unqualified());
    let names = |base: Type| match is_standard_class(base) {
        true => {
            Vec::from_iter(base.declaration().filter(|_| has_name(base, "size")).map(Cursor::name))
        }
        false => standard_bases(base),
    };
    public.flat_map(names).collect()
}

/// Whether a method of this name is the library's, and not inherited from a standard class.
fn has_own(class: Type, name: &str) -> bool {
    look_up(class, name).iter().filter_map(|it| it.parent()).any(|it| !is_standard_class(it.ty()))
}

pub struct ProtocolFinder<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub hints: Hints,
    pub is_lazy: bool,
}

impl<'tu> ProtocolFinder<'_, 'tu> {
    pub fn find(&self, id: TypeId, types: &mut Interner<'_, 'tu>) -> Protocols {
        let TypeInfo { ty, depth, .. } = types.table[id];
        let (hints, mut found) = (&self.hints, Protocols::NONE);
        let is_near = depth <= 1;
        // Its loops are compiled with its methods.
        let is_deferred = types.table.library.class(id).is_some_and(|it| it.deferred.is_some());
        let adapter = types.table.library.class(id).and_then(|class| class.adapter.as_ref());
        let is_adapted = matches!(adapter, Some(ClassAdapter::Container(_)));
        (found.is_derived_container, found.has_len) = (is_adapted, is_adapted);
        found.stream = is_near.then(|| self.stream(ty)).flatten();
        let (is_class, may_be_range, may_be_iterator) = match &types.table.library[id].kind {
            TypeKind::Class(class) if class.is_own || is_deferred || depth == 0 => {
                (true, true, is_near)
            }
            TypeKind::Standard(it) if is_near && found.stream.is_none() => match it.kind {
                StandardKind::Iterator { .. } | StandardKind::Composite { .. } => {
                    (false, false, true)
                }
                StandardKind::Unsupported { .. }
                | StandardKind::Bytes { .. }
                | StandardKind::Erased { .. } => (false, true, true),
                _ => return found,
            },
            _ => return found,
        };
        let Ok(class) = self.speller.spell(ty) else { return found };
        self.code.support("MetaProtocols", include_str!("protocols/probes.inc"));
        self.code.support("MetaLoop", include_str!("protocols/loop.inc"));

        let bases = if is_class { standard_bases(ty) } else { Vec::new() };
        found.is_derived_container |= !bases.is_empty() && !has_own(ty, "begin");
        if may_be_range
            && !is_deferred
            && !found.is_derived_container
            && ((is_class && hints.has_free_begin) || has_name(ty, "begin"))
        {
            let [range, const_range] =
                ["", " const"].map(|it| self.iteration(&format!("MetaOver<{class}{it}>"), types));
            (found.range, found.const_range) = (
                range.filter(|it| const_range.is_none_or(|other| other.step != it.step)),
                const_range,
            );
        }
        if may_be_iterator && !is_deferred && has_name(ty, "operator++") {
            found.pair = self.iteration(&format!("MetaBetween<{class}>"), types);
        }
        let object = format!("*({class}*)self");
        let entry = |test: &str, body: String| {
            self.queries
                .integer(&format!("MetaProtocols::{test}(({class}*)nullptr, 0)"))
                .filter(|&it| it == 1)?;
            self.entries.plain_thunk(&body).ok()
        };
        if may_be_range && declares(ty, &|it| it.kind() == CursorKind::Conversion) {
            found.truth =
                entry("is_testable", format!("*(bool*)result = static_cast<bool>({object});"));
        }
        if !is_class {
            return found;
        }
        if hints.hashes {
            found.hash = entry(
                "is_hashable",
                format!("*(MetaSize*)result = ::std::hash<{class}>()({object});"),
            );
        }
        let befriends_printer = |it: Cursor| {
            it.kind() == CursorKind::Friend
                && it.children().iter().any(|it| it.name() == "operator<<")
        };
        // A lazy module has an instance's `operator<<` compiled by a request.
        let is_later = self.is_lazy && super::lazy::is_instance(ty);
        if !is_later && (hints.prints || declares(ty, &befriends_printer)) {
            self.code.support("MetaFile", include_str!("protocols/file.inc"));
            let is_printable =
                self.queries.integer(&format!("MetaFile::is_printable(({class}*)nullptr, 0)"))
                    == Some(1);
            found.print = is_printable
                .then(|| {
                    self.entries.plain_thunk(&format!("MetaFile::print(argv, {object});")).ok()
                })
                .flatten();
        }
        let inherits_positions = bases.iter().any(|it| {
            ["vector", "deque", "array", "basic_string", "span", "valarray"].contains(&it.as_str())
        });
        let has_size = methods(ty, "size", 0).iter().filter_map(result).any(is_integer);
        found.is_sequence = has_size
            && if bases.is_empty() || has_own(ty, "operator[]") {
                is_sequence(ty)
            } else {
                inherits_positions
            };
        found.membership = membership(ty).filter(|it| has_own(ty, it.method()));
        found.has_len |= has_size
            && (found.is_container()
                || (is_deferred && has_name(ty, "begin"))
                || found.membership.is_some()
                || has_name(ty, "operator[]"));
        found
    }

    /// `source` is one of the templates of `loop.inc`.
    fn iteration(&self, source: &str, types: &mut Interner<'_, 'tu>) -> Option<Iteration> {
        let [first, last, element] = ["First", "Last", "Element"]
            .map(|it| self.queries.find_type(&format!("MetaLoop::{source}::{it}")));
        let (first, last, element) =
            (first?, last?, element.filter(|it| it.kind() != TypeClass::Void)?);
        let is_listable = first == last
            && (first.kind() == TypeClass::Pointer
                || super::standard::is_container_iterator(first));
        let element = types.intern(element);
        // Two ranges with the same iterators share a step, if those can be named.
        let state = match (self.speller.spell(first), self.speller.spell(last)) {
            (Ok(first), Ok(last)) => format!("MetaLoop::State<{first}, {last}>"),
            _ => format!("MetaLoop::{source}::Loop"),
        };
        let open = self
            .entries
            .plain_thunk(&format!("MetaLoop::{source}::open(self, argv, result);"))
            .ok()?;
        let step = self.entries.thunk(&format!("{state}::step(self, argv, result);")).ok()?;
        Some(Iteration { open, step, element, is_listable })
    }

    fn stream(&self, ty: Type<'tu>) -> Option<Stream> {
        let name = ty
            .declaration()
            .filter(|_| ty.kind() == TypeClass::Record && is_standard_class(ty))?
            .name();
        let is_narrow = ty
            .template_arguments()
            .first()?
            .is_some_and(|it| it.kind() == TypeClass::Scalar(Scalar::Char));
        let stream = name
            .strip_prefix("basic_")
            .filter(|it| is_narrow && ["istream", "ostream", "iostream"].contains(it))?;
        self.code.support("MetaFile", include_str!("protocols/file.inc"));
        let entry = |name| {
            self.entries
                .plain_thunk(&format!("MetaFile::{name}<::std::{stream}>(self, argv, result);"))
                .ok()
        };
        Some(Stream { open: entry("open")?, settle: entry("settle")? })
    }
}
