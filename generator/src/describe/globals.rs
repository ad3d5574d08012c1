//! Describes what the library declares outside its classes, and gives its own types their ids.

use super::discover::Declarations;
use super::function::Functions;
use super::interner::Interner;
use super::lazy::is_instance;
use super::macros::MacroConstant;
use super::selection::Selection;
use super::variable::Variables;
use crate::ast::{FunctionDecl, Names, is_standard_class};
use crate::clang::{Cursor, CursorKind, Type};
use crate::codegen::Queries;
use foldhash::{HashMap, HashSet};
use metart_model::templates::DeferredKind;
use metart_model::{Access, Alias, Function, Library, Qualified, TypeKind, Variable, unqualified};

pub struct Globals<'a, 'tu> {
    pub names: &'a Names<'tu>,
    pub selection: &'a Selection<'a>,
    pub functions: &'a Functions<'a, 'tu>,
    pub variables: &'a Variables<'a, 'tu>,
}

impl<'tu> Globals<'_, 'tu> {
    /// Interns the library's types. Returns their other names.
    pub fn aliases(&self, found: &Declarations<'tu>, types: &mut Interner<'_, 'tu>) -> Vec<Alias> {
        let mut aliases = Vec::new();
        for &declaration in &found.types {
            if self.selection.is_own(declaration, &self.names.of(declaration.ty())) {
                let ty = types.intern(declaration.ty());
                let inline = declaration.ancestors().any(Cursor::is_inline_namespace);
                let name = inline.then(|| name_with_inline_namespaces(declaration)).flatten();
                aliases.extend(name.map(|name| Alias { name, ty }));
            }
        }
        for &(alias, target) in &found.aliases {
            if let Some(name) =
                self.selected_name(alias).filter(|it| *it != self.names.of(target.ty()))
            {
                aliases.push(Alias { name, ty: types.intern(target.ty()) });
            }
        }
        aliases
    }

    /// For [`Library::used_namespaces`].
    pub fn used_namespaces(&self, found: &Declarations<'tu>) -> Vec<(String, String)> {
        let qualified = |it: Cursor<'tu>| {
            let is_named = it.kind() != CursorKind::UsingNamespace && !it.is_inline_namespace();
            let name = self.names.scope(it) + &if is_named { it.name() } else { String::new() };
            name.trim_end_matches("::").to_owned()
        };
        let all = found.namespaces.iter().map(|it| (qualified(it.0), qualified(it.1)));
        let is_standard = |name: &str| name.split("::").next() == Some("std");
        let all = all.filter(|(user, used)| user != used && !used.is_empty() && !is_standard(used));
        Vec::from_iter(std::collections::BTreeSet::from_iter(all))
    }

    /// Takes the typedefs of instances out of `found`, for a lazy module.
    pub fn take_instance_aliases(&self, found: &mut Declarations<'tu>) -> Vec<(String, Type<'tu>)> {
        let meaning = |target: Cursor<'tu>| target.ty().canonical().unqualified();
        let is_deferred =
            |ty: Type| is_instance(ty) && (ty.size().is_none() || !is_standard_class(ty));
        let typedefs = found.aliases.extract_if(.., |it| is_deferred(meaning(it.1)));
        typedefs.filter_map(|it| Some((self.selected_name(it.0)?, meaning(it.1)))).collect()
    }

    /// Lists the templates that only a lazy module knows of.
    pub fn add_templates(&self, found: &Declarations<'tu>, types: &mut Interner<'_, 'tu>) {
        let Some(void) = self.functions.void(types) else { return };
        let (library, mut listed) = (&mut types.table.library, HashSet::default());
        let friends = found.template_friends.iter().map(|&it| (it, it));
        for (named, template) in found.templates.iter().copied().chain(friends) {
            let Some(name) = self.selected_name(named) else { continue };
            if template.declared_kind() == CursorKind::Function {
                let stub = self.functions.stub(&FunctionDecl::of(template, None), void, void);
                library.functions.push(Function { name, ..stub });
            } else if listed.insert(name.clone()) {
                library.deferred.push((name, DeferredKind::Template));
            }
        }
    }

    /// `instances` are those of function templates that `instantiate` names.
    pub fn functions(
        &self,
        found: &Declarations<'tu>,
        instances: &[FunctionDecl<'tu>],
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<Function> {
        let mut functions = Vec::new();
        let visible = found.functions.iter().map(|&cursor| FunctionDecl::of(cursor, None));
        for decl in visible.chain(found.friends.iter().copied().map(FunctionDecl::hidden_friend)) {
            if self.selected_name(decl.cursor).is_some() {
                functions.push(self.functions.describe(&decl, types));
            }
        }
        let mut listed = HashSet::default();
        for &(using, cursor) in &found.republished {
            let scope = self.names.scope(using);
            let name = format!("{scope}{}", cursor.name());
            let is_new = scope != self.names.scope(cursor) && listed.insert((name.clone(), cursor));
            if is_new && self.selection.is_selected(&name) {
                let function = self.functions.describe(&FunctionDecl::of(cursor, None), types);
                functions.push(Function { name, ..function });
            }
        }
        let instances = instances.iter().filter(|decl| decl.class.is_none());
        functions.extend(instances.map(|decl| self.functions.describe(decl, types)));
        functions
    }

    pub fn variables(
        &self,
        found: &Declarations<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<Variable> {
        let describe =
            |&cursor| Some(self.variables.describe(cursor, self.selected_name(cursor)?, types));
        found.variables.iter().filter_map(describe).collect()
    }

    /// The macros that are constants, as variables with no address.
    pub fn macros(
        &self,
        constants: &[MacroConstant],
        queries: &Queries<'_, 'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<Variable> {
        let mut known = HashMap::default();
        let mut describe = |constant: &MacroConstant| {
            let ty = known.entry(constant.type_spelling.clone()).or_insert_with_key(|spelling| {
                Some(types.intern(queries.find_type(spelling)?.unqualified()))
            });
            Some(Variable {
                name: constant.name.clone(),
                ty: Qualified { is_const: true, ..Qualified::plain((*ty)?) },
                access: Access::Public,
                constant: Some(constant.value.clone()),
                address: Err("it is a macro".to_owned()),
                source: constant.source.clone(),
            })
        };
        constants
            .iter()
            .filter(|it| self.selection.is_selected(&it.name))
            .filter_map(&mut describe)
            .collect()
    }

    /// A declaration's qualified name, unless `only` or `exclude` leaves it out.
    fn selected_name(&self, declaration: Cursor<'tu>) -> Option<String> {
        let name = self.names.scope(declaration) + &declaration.name();
        self.selection.is_selected(&name).then_some(name)
    }
}

/// Adds each macro to the variables, unless a declaration has its name, as in `#define RED RED`.
pub fn add_macros(library: &mut Library, mut macros: Vec<Variable>) {
    let enumerators = library.types.iter().flat_map(|def| match &def.kind {
        TypeKind::Enum(it) if !it.is_scoped && unqualified(&def.name) == def.name => {
            &it.enumerators[..]
        }
        _ => &[],
    });
    let names = (library.types.iter().map(|it| &it.name))
        .chain(library.aliases.iter().map(|it| &it.name))
        .chain(library.functions.iter().map(|it| &it.name))
        .chain(library.variables.iter().map(|it| &it.name))
        .chain(enumerators.map(|it| &it.name));
    let declared: HashSet<_> = names.filter_map(|name| name.split([':', '<']).next()).collect();
    macros.retain(|it| !declared.contains(it.name.as_str()));
    library.variables.append(&mut macros);
}

fn name_with_inline_namespaces(declaration: Cursor) -> Option<String> {
    let mut parts = Vec::new();
    for scope in std::iter::once(declaration).chain(declaration.ancestors()) {
        match scope.kind() {
            CursorKind::Root | CursorKind::Linkage => {}
            _ if scope.is_unnamed() || scope.pattern().is_some() => return None,
            _ => parts.push(scope.name()),
        }
    }
    parts.reverse();
    Some(parts.join("::"))
}
