//! Matches the tables of `class.cfg` with the classes, fields and methods that they name.

use super::Builder;
use super::function::Site;
use crate::classes::look_up;
use crate::config::{ClassTable, MethodTable, Pattern, Written};
use crate::error::{Error, Result};
use foldhash::HashMap;
use metart_model::suggest;
use metart_model::{
    Class, Custody, EntryId, Function, TypeId, TypeKind, unqualified, without_template_arguments,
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

impl Builder<'_, '_> {
    /// By field table, the type that it gives as `type`.
    pub(super) fn real_types(&mut self) -> Vec<Option<TypeId>> {
        let tables = self.context.config.fields.iter();
        tables.map(|(_, table)| self.real_type(table.ty.as_ref()?)).collect()
    }

    fn real_type(&mut self, written: &Written) -> Option<TypeId> {
        match Self::check_spelling(&written.text).and_then(|()| self.resolve(&written.text)) {
            Ok(answer) => Some(self.intern(answer?)),
            Err(reason) => {
                let names = self.library.types.iter().map(|def| &def.name);
                let hint = suggest::hint(written.text.trim_end_matches(['*', ' ']), names);
                let reason = reason.trim_start_matches(crate::code::DOES_NOT_COMPILE);
                self.errors
                    .push(written.error(format!("`{}` is no type: {reason}{hint}", written.text)));
                None
            }
        }
    }

    fn scopes(&self) -> Vec<Scope> {
        let mut aliases = HashMap::<TypeId, Vec<String>>::default();
        for alias in &self.library.aliases {
            aliases.entry(alias.ty).or_default().push(alias.name.clone());
        }
        let scope = |id: TypeId| {
            let owner = self.named_owner(id);
            let mut names = vec![self.library[owner].name.clone(), self.library[id].name.clone()];
            // `Event::(type of trail)` may be written `Event::trail`.
            names.push(names[0].replace("(type of ", "").replace(')', ""));
            names.dedup();
            names.extend(aliases.get(&owner).into_iter().flatten().cloned());
            Scope { id, names }
        };
        self.library.ids().filter(|&id| self.library.class(id).is_some()).map(scope).collect()
    }

    pub(super) fn apply_rules(&mut self, real_types: &[Option<TypeId>]) {
        let config = self.context.config;
        if config.fields.is_empty() && config.classes.is_empty() && config.methods.is_empty() {
            return;
        }
        let scopes = self.scopes();
        for ((pattern, table), &real_type) in config.fields.iter().zip(real_types) {
            let mut outcomes = Vec::new();
            for scope in &scopes {
                let fields = self.class_mut(scope.id).fields.iter().enumerate();
                let named = fields.filter(|(_, field)| scope.has(pattern, &field.name));
                for at in named.map(|(at, _)| at).collect::<Vec<_>>() {
                    outcomes.push(self.settle(scope.id, at, &pattern.written, table, real_type));
                }
            }
            self.conclude(pattern, "field", outcomes, |class| {
                class.fields.iter().map(|it| it.name.as_str()).collect()
            });
        }
        for (pattern, table) in &config.classes {
            let named = scopes.iter().filter(|it| {
                self.named_owner(it.id) == it.id
                    && it.names.iter().any(|name| pattern.matches(name))
            });
            let named: Vec<_> = named.collect();
            let outcomes = named.iter().map(|scope| self.apply_to_class(scope.id, table)).collect();
            self.conclude(pattern, "class", outcomes, |_| vec![""]);
        }
        for (pattern, table) in &config.methods {
            let mut outcomes = Vec::new();
            let mut functions = std::mem::take(&mut self.library.functions);
            let free = functions.iter_mut().filter(|function| pattern.matches(&function.name));
            let mut named: Vec<&mut Function> = free.collect();
            let mut types = std::mem::take(&mut self.library.types);
            let is_pointer: Vec<_> =
                types.iter().map(|it| matches!(it.kind, TypeKind::Pointer(_))).collect();
            let classes = types.iter_mut().filter_map(|def| match &mut def.kind {
                TypeKind::Class(class) => Some(&mut **class),
                _ => None,
            });
            for (scope, class) in scopes.iter().zip(classes) {
                let members = class.constructors.iter_mut().chain(&mut class.methods);
                named.extend(members.filter(|function| scope.has(pattern, &function.name)));
            }
            if !named.is_empty() {
                outcomes.push(apply_to_functions(&mut named, &pattern.written, table, &is_pointer));
            }
            (self.library.functions, self.library.types) = (functions, types);
            self.conclude(pattern, "method or function", outcomes, |class| {
                class.constructors.iter().chain(&class.methods).map(|it| it.name.as_str()).collect()
            });
        }
    }

    /// Reports a rule that named nothing, or else its first fault.
    fn conclude(
        &mut self,
        pattern: &Pattern,
        what: &str,
        outcomes: Vec<Result<()>>,
        members: fn(&Class) -> Vec<&str>,
    ) {
        let text = &pattern.written.text;
        if outcomes.is_empty() {
            let mut names: Vec<_> =
                self.library.functions.iter().map(|it| it.name.clone()).collect();
            names.retain(|_| what.ends_with("function"));
            for id in self.library.ids() {
                let class = without_template_arguments(&self.library[self.named_owner(id)].name);
                let members = self.library.class(id).into_iter().flat_map(members);
                names.extend(
                    members.map(|it| format!("{class}::{it}").trim_end_matches(':').to_owned()),
                );
            }
            // The class may be right and the member far off, or the other way round.
            let plain = without_template_arguments(text);
            let hint = suggest::nearest(&plain, &names)
                .or_else(|| names.iter().find(|name| unqualified(name) == unqualified(&plain)));
            let hint = hint.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            self.errors.push(pattern.written.error(format!("no {what} is named `{text}`{hint}")));
        }
        self.errors.extend(outcomes.into_iter().find_map(Result::err));
    }

    fn apply_to_class(&mut self, id: TypeId, table: &ClassTable) -> Result<()> {
        let after_load =
            table.after_load.as_ref().map(|name| self.after_load(id, name)).transpose()?;
        if let Some(is_sequence) = table.sequence {
            let protocols = self
                .def_mut(id)
                .protocols
                .get_or_insert_with(|| metart_model::Protocols::NONE.into());
            protocols.is_sequence = is_sequence && protocols.has_len;
        }
        self.slot_mut(id).allocator = table.allocator.or(self.slot(id).allocator);
        let rules = &mut self.class_mut(id).rules;
        rules.was.extend(table.was.iter().map(|name| name.text.clone()));
        rules.after_load = after_load.or(rules.after_load);
        Ok(())
    }

    fn after_load(&mut self, id: TypeId, written: &Written) -> Result<EntryId> {
        let (ty, class, name) = (self.slot(id).ty, self.library[id].name.clone(), &written.text);
        let overloads = look_up(ty, name);
        if overloads.is_empty() {
            let hint = suggest::hint(name, ty.methods().iter().map(|method| method.name()));
            return Err(written.error(format!("`{class}` has no method `{name}`{hint}")));
        }
        let fits = |site: &Site| {
            !site.cursor.is_static()
                && site.cursor.arguments().iter().all(|it| it.initializer().is_some())
        };
        let mut sites = overloads.into_iter().map(|method| Site::of(method, Some(ty)));
        let entry = match sites.find(fits) {
            Some(site) => self.bare_call(&site),
            None => Err("it is static or needs arguments".to_owned()),
        };
        entry.map_err(|reason| {
            written.error(format!("`{class}::{name}` cannot run after a load, because {reason}"))
        })
    }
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
        let apply = |(_, param): (_, &mut metart_model::Param)| match custody {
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
