//! Finds what the library declares, and what `only` and `exclude` leave of it.

use super::Builder;
use super::function::Site;
use crate::clang::{Cursor, File, Kind};
use crate::config::Pattern;
use crate::headers::Origin;
use foldhash::HashSet;
use metart_model::suggest;
use metart_model::{Access, Alias, Function, unqualified};

#[derive(Default)]
struct Found<'tu> {
    seen: HashSet<Cursor<'tu>>,
    types: Vec<Cursor<'tu>>,
    aliases: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    functions: Vec<Cursor<'tu>>,
    friends: Vec<Cursor<'tu>>,
    /// Each `using` that names a function, with that function.
    republished: Vec<(Cursor<'tu>, Cursor<'tu>)>,
    variables: Vec<Cursor<'tu>>,
    /// Headers that declare something that C has not.
    cpp_headers: HashSet<File<'tu>>,
}

/// `name`, then each scope around it.
fn with_scopes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        name.strip_suffix(unqualified(name))?.strip_suffix("::")
    })
}

impl<'a, 'tu> Builder<'a, 'tu> {
    pub(super) fn discover(&mut self, root: Cursor<'tu>) {
        let mut found = Found::default();
        self.search(root, &mut found);
        self.c_headers.retain(|file| !found.cpp_headers.contains(file));

        for declaration in found.types {
            let name = self.name(declaration.ty());
            if self.is_own(declaration, &name) {
                let ty = self.intern(declaration.ty());
                let inline = declaration.ancestors().any(Cursor::is_inline_namespace);
                let name = inline.then(|| name_with_inline_namespaces(declaration)).flatten();
                self.library.aliases.extend(name.map(|name| Alias { name, ty }));
            }
        }
        for (alias, target) in found.aliases {
            let name = self.scope_name(alias) + &alias.name();
            if self.is_selected(&name) && name != self.name(target.ty()) {
                let ty = self.intern(target.ty());
                self.library.aliases.push(Alias { name, ty });
            }
        }
        let hidden = found.friends.into_iter().filter(|it| found.seen.insert(it.canonical()));
        let visible = found.functions.into_iter().map(|cursor| Site::of(cursor, None));
        let hidden: Vec<_> = hidden
            .map(|cursor| Site { is_hidden_friend: true, ..Site::of(cursor, None) })
            .collect();
        let instances = self.instances.remove(&None).unwrap_or_default();
        for site in visible.chain(hidden) {
            let name = self.scope_name(site.cursor) + &site.cursor.name();
            if self.is_selected(&name) {
                let function = self.function(&site);
                self.library.functions.push(function);
            }
        }
        let mut listed = HashSet::default();
        for (using, cursor) in found.republished {
            let name = self.scope_name(using) + &cursor.name();
            let is_new = self.scope_name(using) != self.scope_name(cursor)
                && listed.insert((name.clone(), cursor));
            if is_new && self.is_selected(&name) {
                let function = self.function(&Site::of(cursor, None));
                self.library.functions.push(Function { name, ..function });
            }
        }
        for (cursor, name) in instances {
            let function = self.function(&Site { instance: Some(name), ..Site::of(cursor, None) });
            self.library.functions.push(function);
        }
        for cursor in found.variables {
            let name = self.scope_name(cursor) + &cursor.name();
            if self.is_selected(&name) {
                let variable = self.variable(cursor, name);
                self.library.variables.push(variable);
            }
        }
    }

    fn search(&mut self, scope: Cursor<'tu>, found: &mut Found<'tu>) {
        for cursor in scope.children() {
            let (kind, origin) = (cursor.kind(), self.origin(cursor));
            let is_block = matches!(kind, Kind::Namespace | Kind::Linkage);
            // The `extern "C"` that we put around C headers lies in no header.
            let is_open = origin != Origin::Standard
                || (kind == Kind::Linkage && self.header(cursor).is_none());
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
                        .is_some_and(|it| it.is_record() || it.kind() == Kind::ClassTemplate)
            };
            let mut is_cpp = matches!(
                kind,
                Kind::Namespace
                    | Kind::Class
                    | Kind::ClassTemplate
                    | Kind::FunctionTemplate
                    | Kind::Method
                    | Kind::Constructor
            );
            match kind {
                Kind::Class | Kind::Struct | Kind::Union | Kind::Enum if cursor.is_definition() => {
                    // A template's member may be defined outside it, and a specialisation in `std`.
                    let is_dependent =
                        cursor.ancestors().any(|it| it.kind() == Kind::ClassTemplate);
                    if !is_dependent && found.seen.insert(cursor.canonical()) {
                        found.types.push(cursor);
                        self.search(cursor, found);
                    }
                }
                Kind::Alias
                    if cursor.access() == Access::Public
                        && found.seen.insert(cursor.canonical()) =>
                {
                    found.aliases.push((cursor, cursor));
                }
                Kind::Using if !scope.is_record() => {
                    for function in
                        cursor.used().into_iter().filter(|it| it.kind() == Kind::Function)
                    {
                        let is_own = self.origin(function) == Origin::Own;
                        found.republished.extend(is_own.then_some((cursor, function.canonical())));
                    }
                    let is_type = |it: &Cursor| {
                        it.is_record() || matches!(it.kind(), Kind::Enum | Kind::Alias)
                    };
                    found
                        .aliases
                        .extend(cursor.used().into_iter().find(is_type).map(|it| (cursor, it)));
                }
                Kind::Function
                    if cursor.pattern().is_none() && found.seen.insert(cursor.canonical()) =>
                {
                    if cursor.has_external_linkage() && !cursor.is_inline() {
                        is_cpp = cursor.symbol().starts_with("_Z");
                        self.c_headers.insert(file);
                    }
                    found.functions.push(cursor);
                }
                Kind::FunctionTemplate if is_free() && found.seen.insert(cursor.canonical()) => {
                    found.functions.push(cursor);
                }
                Kind::Friend => {
                    let is_plain =
                        |it: &Cursor| it.kind() == Kind::Function && it.pattern().is_none();
                    found.friends.extend(cursor.children().into_iter().filter(is_plain));
                }
                Kind::Variable if is_free() && found.seen.insert(cursor.canonical()) => {
                    found.variables.extend((!cursor.name().is_empty()).then_some(cursor));
                }
                _ => {}
            }
            found.cpp_headers.extend(is_cpp.then_some(file));
        }
    }

    /// Whether the library declares it, and the user wants it.
    pub(super) fn is_own(&mut self, declaration: Cursor<'tu>, name: &str) -> bool {
        let path =
            self.header(declaration).filter(|it| it.origin == Origin::Own).map(|it| &it.real);
        let exclude = &self.context.config.exclude;
        path.is_some_and(|path| !exclude.iter().any(|it| it.matches_path(path)))
            && self.is_selected(name)
    }

    fn is_selected(&mut self, name: &str) -> bool {
        let only = &self.context.config.only;
        let is_wanted = only.is_empty() || self.matches_any(only, name);
        !self.is_excluded(name) && is_wanted
    }

    pub(super) fn is_excluded(&mut self, name: &str) -> bool {
        self.matches_any(&self.context.config.exclude, name)
    }

    /// A pattern that matches a class or a namespace matches all that is in it.
    fn matches_any(&mut self, patterns: &'a [Pattern], name: &str) -> bool {
        if !patterns.is_empty() {
            self.candidates.push(name.to_owned());
        }
        let matching = patterns.iter().filter(|it| with_scopes(name).any(|name| it.matches(name)));
        let matching: Vec<_> = matching.map(|pattern| pattern.written.text.as_str()).collect();
        self.matched.extend(&matching);
        !matching.is_empty()
    }

    pub(super) fn check_patterns(&mut self) {
        let config = self.context.config;
        for pattern in config.only.iter().chain(&config.exclude).filter(|it| !it.is_path()) {
            let text = &pattern.written.text;
            if !self.matched.contains(text.as_str()) {
                let hint = suggest::hint(text, &self.candidates);
                let message = format!("`{text}` matches nothing that the library declares{hint}");
                self.errors.push(pattern.written.error(message));
            }
        }
    }
}

fn name_with_inline_namespaces(declaration: Cursor) -> Option<String> {
    let mut parts = Vec::new();
    for scope in std::iter::once(declaration).chain(declaration.ancestors()) {
        match scope.kind() {
            Kind::Root | Kind::Linkage => {}
            _ if scope.is_unnamed() || scope.pattern().is_some() => return None,
            _ => parts.push(scope.name()),
        }
    }
    parts.reverse();
    Some(parts.join("::"))
}
