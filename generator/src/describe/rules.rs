//! Matches the tables of `class.cfg` with the classes, fields and methods that they name.

use super::allocation::Allocators;
use super::expressions::Expressions;
use super::field_rules::{CheckedRules, FieldChecker};
use super::interner::Interner;
use super::table::TypeTable;
use crate::ast::{FunctionDecl, look_up};
use crate::code::DOES_NOT_COMPILE;
use crate::codegen::{Calls, Queries, check_spelling};
use crate::config::{ClassTable, Config, MethodTable, Pattern, Written};
use crate::error::{Error, Result};
use foldhash::HashMap;
use metart_model::templates::Instance;
use metart_model::{
    Allocator, BufferAllocator, Class, Custody, EntryId, Function, Library, Operators, Param,
    Protocols, TypeId, TypeKind, suggest, unqualified, without_template_arguments,
};

/// A class, and every name that a rule may call it by.
struct Scope {
    id: TypeId,
    names: Vec<String>,
}

impl Scope {
    fn has(&self, pattern: &Pattern, member: &str) -> bool {
        self.names.iter().any(|name| pattern.matches(&format!("{name}::{member}")))
    }
}

fn scopes(table: &TypeTable) -> Vec<Scope> {
    let mut aliases = HashMap::<TypeId, Vec<String>>::default();
    for alias in &table.library.aliases {
        aliases.entry(alias.ty).or_default().push(alias.name.clone());
    }
    let scope = |id: TypeId| {
        let owner = table.named_owner(id);
        let mut names = vec![table.library[owner].name.clone(), table.library[id].name.clone()];
        // `Event::(type of trail)` may be written `Event::trail`.
        names.push(names[0].replace("(type of ", "").replace(')', ""));
        names.dedup();
        names.extend(aliases.get(&owner).into_iter().flatten().cloned());
        Scope { id, names }
    };
    table.library.ids().filter(|&id| table.library.class(id).is_some()).map(scope).collect()
}

/// For each `[field]` table, the type that its `type` names, if any.
pub fn resolve_field_types<'tu>(
    config: &Config,
    queries: &Queries<'_, 'tu>,
    types: &mut Interner<'_, 'tu>,
) -> (Vec<Option<TypeId>>, Vec<Error>) {
    let mut errors = Vec::new();
    let mut resolve = |written: &Written| match check_spelling(&written.text)
        .and_then(|()| queries.resolve_type(&written.text))
    {
        Ok(answer) => Some(types.intern(answer?)),
        Err(reason) => {
            let names = types.table.library.types.iter().map(|def| &def.name);
            let hint = suggest::hint(written.text.trim_end_matches(['*', ' ']), names);
            let reason = reason.trim_start_matches(DOES_NOT_COMPILE);
            errors.push(written.error(format!("`{}` is no type: {reason}{hint}", written.text)));
            None
        }
    };
    let found = config.fields.iter().map(|(_, rule)| resolve(rule.ty.as_ref()?)).collect();
    (found, errors)
}

/// What applying the rules gives beside the changed table.
#[derive(Default)]
pub struct Applied {
    /// The `allocator` of each class whose `[class]` table has one.
    pub allocators: HashMap<TypeId, BufferAllocator>,
    /// Likewise its `allocate` and `free`.
    pub operators: Vec<(TypeId, Operators)>,
    /// Likewise its `exception`.
    pub exceptions: HashMap<TypeId, bool>,
    pub errors: Vec<Error>,
}

impl Applied {
    /// Gives each class that has `allocate` and `free` those, as if they were its own operators.
    pub fn set_operators<'tu>(&self, mut table: TypeTable<'tu>) -> TypeTable<'tu> {
        for &(id, single) in &self.operators {
            let lifecycle = &mut table.def_mut(id).lifecycle;
            lifecycle.allocator = Allocator::Own { single, array: None, is_array_sized: false };
            lifecycle.delete = None;
        }
        table
    }
}

/// The pass that puts the rules of `class.cfg` into the model.
pub struct Rules<'a, 'tu> {
    pub allocators: &'a Allocators<'a, 'tu>,
    pub calls: &'a Calls<'a, 'tu>,
    pub expressions: &'a Expressions<'a, 'tu>,
    pub config: &'a Config,
    /// The module holds only one instance, so a rule need match nothing in it.
    pub is_beside: bool,
    /// What [`resolve_field_types`] gave.
    pub field_types: &'a [Option<TypeId>],
}

impl<'tu> Rules<'_, 'tu> {
    pub fn apply(&self, mut table: TypeTable<'tu>) -> (TypeTable<'tu>, Applied) {
        let (config, mut applied) = (self.config, Applied::default());
        let scopes = scopes(&table);
        for ((pattern, rule), &real_type) in config.fields.iter().zip(self.field_types) {
            let mut outcomes = Vec::new();
            for scope in &scopes {
                let fields = table.class_mut(scope.id).fields.iter().enumerate();
                let named = fields.filter(|(_, field)| scope.has(pattern, &field.name));
                for at in named.map(|(at, _)| at).collect::<Vec<_>>() {
                    let checked = FieldChecker { table: &table, expressions: self.expressions }
                        .check(scope.id, at, &pattern.written, rule, real_type);
                    outcomes.push(checked.map(|it| self.apply_to_field(it, real_type, &mut table)));
                }
            }
            applied.errors.extend(self.first_error(&table, pattern, "field", outcomes, |class| {
                class.fields.iter().map(|it| it.name.as_str()).collect()
            }));
        }
        for (pattern, rule) in &config.classes {
            let mut outcomes = Vec::new();
            for Scope { id, names } in &scopes {
                if table.named_owner(*id) == *id && names.iter().any(|it| pattern.matches(it)) {
                    applied.exceptions.extend(rule.exception.map(|it| (*id, it)));
                    applied.allocators.extend(rule.allocator.map(|it| (*id, it)));
                    let operators = self.expressions.operators(
                        &table,
                        *id,
                        &rule.allocation,
                        (table[*id].ty, 1),
                    );
                    outcomes
                        .push(operators.map(|it| applied.operators.extend(it.map(|it| (*id, it)))));
                    outcomes.push(self.apply_to_class(*id, rule, &mut table));
                }
            }
            applied
                .errors
                .extend(self.first_error(&table, pattern, "class", outcomes, |_| vec![""]));
        }
        let is_pointer: Vec<_> =
            table.library.types.iter().map(|it| matches!(it.kind, TypeKind::Pointer(_))).collect();
        for (pattern, rule) in &config.methods {
            let mut named = matching_functions(&mut table.library, &scopes, pattern);
            let is_partial =
                self.is_beside || (config.is_lazy && named.iter().any(|it| it.is_template));
            let outcome = (!named.is_empty())
                .then(|| apply_to_functions(&mut named, &pattern.written, rule, &is_pointer))
                .map(|outcome| if is_partial { Ok(()) } else { outcome });
            applied.errors.extend(self.first_error(
                &table,
                pattern,
                "method or function",
                Vec::from_iter(outcome),
                |class| {
                    class
                        .constructors
                        .iter()
                        .chain(&class.methods)
                        .map(|it| it.name.as_str())
                        .collect()
                },
            ));
        }
        (table, applied)
    }

    /// Like [`first_error`], but a rule for a template may match an instance that comes later.
    fn first_error(
        &self,
        table: &TypeTable,
        pattern: &Pattern,
        what: &str,
        outcomes: Vec<Result<()>>,
        members: fn(&Class) -> Vec<&str>,
    ) -> Option<Error> {
        let name = without_template_arguments(&pattern.written.text);
        let is_inside = |template: &str| {
            name.strip_prefix(template).is_some_and(|it| it.is_empty() || it.starts_with("::"))
        };
        let mut templates = table.library.deferred.iter();
        let may_match =
            self.is_beside || templates.any(|it| is_inside(&it.0) || pattern.matches(&it.0));
        match outcomes.is_empty() && may_match {
            true => None,
            false => first_error(table, pattern, what, outcomes, members),
        }
    }

    fn apply_to_field(
        &self,
        checked: CheckedRules,
        real_type: Option<TypeId>,
        table: &mut TypeTable<'tu>,
    ) {
        let CheckedRules { class, at, mut rules } = checked;
        let lacks_allocator =
            (rules.length.is_some() || rules.end.is_some()) && rules.allocator.is_none();
        if lacks_allocator {
            rules.operators = self.allocators.member_allocator(table[class].ty);
        }
        table[class].parts.extend(real_type);
        table.class_mut(class).fields[at].rules = rules;
    }

    fn apply_to_class(
        &self,
        id: TypeId,
        rule: &ClassTable,
        table: &mut TypeTable<'tu>,
    ) -> Result<()> {
        let after_load =
            rule.after_load.as_ref().map(|name| self.after_load(id, name, table)).transpose()?;
        if let Some(is_sequence) = rule.sequence {
            let protocols =
                table.def_mut(id).protocols.get_or_insert_with(|| Protocols::NONE.into());
            protocols.is_sequence = is_sequence && protocols.has_len;
        }
        let rules = &mut table.class_mut(id).rules;
        rules.was.extend(rule.was.iter().map(|name| name.text.clone()));
        rules.after_load = after_load.or(rules.after_load);
        Ok(())
    }

    fn after_load(&self, id: TypeId, written: &Written, table: &TypeTable<'tu>) -> Result<EntryId> {
        let (ty, class, name) = (table[id].ty, table.library[id].name.clone(), &written.text);
        let overloads = look_up(ty, name);
        if overloads.is_empty() {
            let hint = suggest::hint(name, ty.methods().iter().map(|method| method.name()));
            return Err(written.error(format!("`{class}` has no method `{name}`{hint}")));
        }
        let fits = |decl: &FunctionDecl| {
            !decl.cursor.is_static()
                && decl.cursor.arguments().iter().all(|it| it.initializer().is_some())
        };
        let mut decls = overloads.into_iter().map(|method| FunctionDecl::of(method, Some(ty)));
        let entry = match decls.find(fits) {
            Some(decl) => self.calls.bare_call(&decl),
            None => Err("it is static or needs arguments".to_owned()),
        };
        entry.map_err(|reason| {
            written.error(format!("`{class}::{name}` cannot run after a load, because {reason}"))
        })
    }
}

/// The error for a rule that matched nothing, or else the first among its `outcomes`.
fn first_error(
    table: &TypeTable,
    pattern: &Pattern,
    what: &str,
    outcomes: Vec<Result<()>>,
    members: fn(&Class) -> Vec<&str>,
) -> Option<Error> {
    let text = &pattern.written.text;
    if outcomes.is_empty() {
        let mut names: Vec<_> = table.library.functions.iter().map(|it| it.name.clone()).collect();
        names.retain(|_| what.ends_with("function"));
        for id in table.library.ids() {
            let class = without_template_arguments(&table.library[table.named_owner(id)].name);
            let members = table.library.class(id).into_iter().flat_map(members);
            names.extend(
                members.map(|it| format!("{class}::{it}").trim_end_matches(':').to_owned()),
            );
        }
        // The class may be right and the member far off, or the other way round.
        let plain = without_template_arguments(text);
        let hint = suggest::nearest(&plain, &names)
            .or_else(|| names.iter().find(|name| unqualified(name) == unqualified(&plain)));
        let hint = hint.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        return Some(pattern.written.error(format!("no {what} is named `{text}`{hint}")));
    }
    outcomes.into_iter().find_map(Result::err)
}

fn matching_functions<'a>(
    library: &'a mut Library,
    scopes: &[Scope],
    pattern: &Pattern,
) -> Vec<&'a mut Function> {
    let free = library.functions.iter_mut().filter(|function| pattern.matches(&function.name));
    let mut named: Vec<_> = free.collect();
    let is_named = |it: &&mut Instance| match it.function.is_constructor() {
        true => pattern.matches(&format!("{}::{}", it.callee, it.function.name)),
        false => pattern.matches(&it.callee),
    };
    named.extend(library.instances.iter_mut().filter(is_named).map(|it| &mut it.function));
    let classes = library.types.iter_mut().filter_map(|def| match &mut def.kind {
        TypeKind::Class(class) => Some(&mut **class),
        _ => None,
    });
    for (scope, class) in scopes.iter().zip(classes) {
        let members = class.constructors.iter_mut().chain(&mut class.methods);
        named.extend(members.filter(|function| scope.has(pattern, &function.name)));
    }
    named
}

fn apply_to_functions(
    functions: &mut [&mut Function],
    rule: &Written,
    table: &MethodTable,
    is_pointer: &[bool],
) -> Result<()> {
    let mut errors = Vec::new();
    if let Some(is_owned) = table.returns_owned {
        let mut fitting =
            functions.iter_mut().filter(|it| is_pointer[it.result.ty.0 as usize]).peekable();
        if fitting.peek().is_none() {
            errors.push(rule.error(format!(
                "`returns` does not fit `{}`, which returns no raw pointer",
                rule.text
            )));
        }
        fitting.for_each(|function| function.returns_owned = is_owned);
    }
    functions.iter_mut().for_each(|function| function.is_safe = table.is_safe.or(function.is_safe));
    let custodies = [
        (&table.takes, Custody::Takes),
        (&table.borrows, Custody::Borrows),
        (&table.keeps, Custody::Keeps),
    ];
    let custodies = custodies
        .into_iter()
        .flat_map(|(names, it)| names.iter().map(move |name| (name, Some(it))));
    for (name, custody) in custodies.chain(table.result_borrows.iter().map(|name| (name, None))) {
        if custody.is_none() && name.text == "this" {
            functions.iter_mut().for_each(|function| function.bounds_result = true);
            continue;
        }
        let apply = |(_, param): (_, &mut Param)| match custody {
            Some(custody) => param.custody = custody,
            None => param.bounds_result = true,
        };
        // A parameter that has no name goes by its position, from 1.
        let params = functions.iter_mut().flat_map(|function| (1..).zip(&mut function.params));
        let named =
            params.filter(|(at, param)| param.name == name.text || name.text.parse() == Ok(*at));
        if named.map(apply).count() == 0 {
            let names = functions.iter().flat_map(|it| &it.params).map(|param| &param.name);
            let hint = suggest::hint(&name.text, names);
            let error =
                name.error(format!("`{}` has no parameter `{}`{hint}", rule.text, name.text));
            errors.push(error.help(format!("it is declared as {}", functions[0].signature)));
        }
    }
    Error::gather(errors)
}
