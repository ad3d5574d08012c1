//! Finds the declarations in the library's own headers.

use super::lazy::deferred_kind;
use crate::clang::{Cursor, CursorKind, File, Unit};
use crate::headers::{Headers, Origin};
use foldhash::HashSet;
use metart_model::Access;
use metart_model::templates::DeferredKind;

#[derive(Default)]
pub struct Declarations<'tu> {
    pub types: Vec<Cursor<'tu>>,
    /// Each typedef or `using` that names a type, with the declaration of what it names.
    pub aliases: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    pub functions: Vec<Cursor<'tu>>,
    /// Functions that are declared only as friends.
    pub friends: Vec<Cursor<'tu>>,
    /// Each `using` that names a function, with that function.
    pub republished: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    pub variables: Vec<Cursor<'tu>>,
    /// The templates of classes, aliases and variables, and the `using`s that name a template, each
    /// with that template.
    pub templates: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    /// Friends that are templates, or that a template defines.
    pub template_friends: Vec<Cursor<'tu>>,
    /// Each namespace alias and `using namespace`, with the namespace that it names.
    pub namespaces: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    /// Headers that declare C functions, and nothing of C++.
    pub c_headers: HashSet<File<'tu>>,
}

/// The declarations beneath `root`, each once.
pub fn discover<'tu>(root: Cursor<'tu>, headers: &Headers, is_lazy: bool) -> Declarations<'tu> {
    let (seen, cpp_headers) = Default::default();
    let mut search = Search { headers, is_lazy, seen, cpp_headers };
    let mut found = Declarations::default();
    search.search(root, &mut found);
    found.c_headers.retain(|file| !search.cpp_headers.contains(file));
    found.friends.retain(|friend| search.seen.insert(friend.canonical()));
    found
}

/// Whether the library declares any template.
pub fn has_templates(unit: &Unit, headers: &Headers) -> bool {
    let Declarations { templates, functions, types, .. } = discover(unit.root(), headers, true);
    let members = types.into_iter().flat_map(Cursor::children);
    !templates.is_empty()
        || functions.into_iter().chain(members).any(|it| it.kind() == CursorKind::FunctionTemplate)
}

struct Search<'a, 'tu> {
    headers: &'a Headers,
    /// Explicit specialisations are passed over, and templates are listed.
    is_lazy: bool,
    seen: HashSet<Cursor<'tu>>,
    /// Headers that declare something that C does not have.
    cpp_headers: HashSet<File<'tu>>,
}

impl<'tu> Search<'_, 'tu> {
    fn list_templates(
        &self,
        cursor: Cursor<'tu>,
        scope: Cursor<'tu>,
        found: &mut Declarations<'tu>,
    ) {
        use CursorKind::*;
        let is_template = |it: &Cursor| deferred_kind(*it) == Some(DeferredKind::Template);
        let friends = |friend: Cursor<'tu>| {
            let declared = friend.children().into_iter().filter(move |_| friend.kind() == Friend);
            declared.filter(|it| it.declared_kind() == Function)
        };
        // A member of a template may be defined outside it.
        if is_template(&cursor) && cursor.parent().is_none_or(|it| it.kind() != ClassTemplate) {
            found.templates.push((cursor, cursor));
        }
        match cursor.kind() {
            ClassTemplate => {
                found.template_friends.extend(cursor.children().into_iter().flat_map(friends));
            }
            Friend => {
                let templates = friends(cursor).filter(|it| it.kind() == FunctionTemplate);
                found.template_friends.extend(templates);
            }
            Using if !scope.is_record() => {
                let used = cursor.used().into_iter();
                let used = used.filter(|it| is_template(it) || it.kind() == FunctionTemplate);
                found.templates.extend(used.map(|it| (cursor, it)));
            }
            _ => {}
        }
    }

    fn search(&mut self, scope: Cursor<'tu>, found: &mut Declarations<'tu>) {
        for cursor in scope.children() {
            let (kind, origin) = (cursor.kind(), self.headers.origin(cursor));
            let is_block = matches!(kind, CursorKind::Namespace | CursorKind::Linkage);
            // The `extern "C"` that we put around C headers lies in no header.
            let is_open = origin != Origin::Standard
                || (kind == CursorKind::Linkage && self.headers.of(cursor).is_none());
            if is_block && is_open && cursor.name() != "std" {
                self.search(cursor, found);
            }
            let Some(file) = cursor.location().file.filter(|_| origin == Origin::Own) else {
                continue;
            };
            let is_free = || {
                !scope.is_record()
                    && !cursor
                        .parent()
                        .is_some_and(|it| it.is_record() || it.kind() == CursorKind::ClassTemplate)
            };
            let mut is_cpp = matches!(
                kind,
                CursorKind::Namespace
                    | CursorKind::Class
                    | CursorKind::ClassTemplate
                    | CursorKind::FunctionTemplate
                    | CursorKind::Method
                    | CursorKind::Constructor
            );
            if self.is_lazy {
                self.list_templates(cursor, scope, found);
            }
            match kind {
                _ if self.is_lazy && cursor.is_record() && cursor.pattern().is_some() => {}
                CursorKind::Class | CursorKind::Struct | CursorKind::Union | CursorKind::Enum
                    if cursor.is_definition() =>
                {
                    // A template's member may be defined outside it, and a specialisation in `std`.
                    let is_dependent =
                        cursor.ancestors().any(|it| it.kind() == CursorKind::ClassTemplate);
                    if !is_dependent && self.seen.insert(cursor.canonical()) {
                        found.types.push(cursor);
                        self.search(cursor, found);
                    }
                }
                CursorKind::Alias
                    if cursor.access() == Access::Public
                        && self.seen.insert(cursor.canonical()) =>
                {
                    found.aliases.push((cursor, cursor));
                }
                CursorKind::Using if !scope.is_record() => {
                    for function in
                        cursor.used().into_iter().filter(|it| it.kind() == CursorKind::Function)
                    {
                        let is_own = self.headers.origin(function) == Origin::Own;
                        found.republished.extend(is_own.then_some((cursor, function.canonical())));
                    }
                    let is_type = |it: &Cursor| {
                        it.is_record() || matches!(it.kind(), CursorKind::Enum | CursorKind::Alias)
                    };
                    found
                        .aliases
                        .extend(cursor.used().into_iter().find(is_type).map(|it| (cursor, it)));
                }
                CursorKind::NamespaceAlias | CursorKind::UsingNamespace => {
                    found.namespaces.extend(cursor.named_namespace().map(|it| (cursor, it)));
                }
                CursorKind::Function
                    if cursor.pattern().is_none() && self.seen.insert(cursor.canonical()) =>
                {
                    if cursor.has_external_linkage() && !cursor.is_inline() {
                        is_cpp = cursor.symbol().starts_with("_Z");
                        found.c_headers.insert(file);
                    }
                    found.functions.push(cursor);
                }
                CursorKind::FunctionTemplate
                    if is_free() && self.seen.insert(cursor.canonical()) =>
                {
                    found.functions.push(cursor);
                }
                CursorKind::Friend => {
                    let is_plain =
                        |it: &Cursor| it.kind() == CursorKind::Function && it.pattern().is_none();
                    found.friends.extend(cursor.children().into_iter().filter(is_plain));
                }
                CursorKind::Variable if is_free() && self.seen.insert(cursor.canonical()) => {
                    found.variables.extend((!cursor.name().is_empty()).then_some(cursor));
                }
                _ => {}
            }
            self.cpp_headers.extend(is_cpp.then_some(file));
        }
    }
}
