//! Compiles the adapters of `class.cfg`, and the shipped ones, for the classes that they name.
//!
//! Invariant: the C++ of each key is a function of its own, so an error in it leads back to that key.

mod array;
mod elements;
mod keys;
mod pointers;
mod suggest;

use super::interner::Interner;
use crate::ast::Names;
use crate::clang::Type;
use crate::code::DOES_NOT_COMPILE;
use crate::codegen::{CodeWriter, EntryTable, Queries, Speller};
use crate::config::{AdapterKind, AdapterTable, Config, Pattern, Written};
use crate::error::Error;
use keys::{Body, Keys};
use metart_model::{
    AdapterHint, Alias, ArrayAdapter, Class, ClassAdapter, ReferenceAdapter, StandInAdapter,
    TypeId, without_template_arguments,
};
pub(super) use pointers::set_intrusive_pointers;

/// A shipped adapter whose class was met.
#[derive(Debug, PartialEq)]
pub struct ShippedAdapter {
    pub class: String,
    /// Its file in `adapters/`.
    pub file: &'static str,
    /// Why it does not apply after all, worded to follow "because".
    pub withdrawn: Option<String>,
}

/// The helpers that write an adapter's C++.
#[derive(Clone, Copy)]
pub struct Tools<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
}

pub struct Adapters<'a, 'tu> {
    pub config: &'a Config,
    pub names: &'a Names<'tu>,
    pub aliases: &'a [Alias],
    pub tools: Tools<'a, 'tu>,
    pub report: &'a mut AdapterReport,
}

#[derive(Default)]
pub struct AdapterReport {
    /// Those in the user's own adapters.
    pub errors: Vec<Error>,
    pub shipped: Vec<ShippedAdapter>,
}

/// Why there is no adapter in this round.
enum Halt {
    /// libclang has yet to answer a question.
    Pending,
    /// With the key's name, the text to blame, and the reason.
    Fault(&'static str, Written, String),
}

type Outcome<T> = Result<T, Halt>;

/// A class, and the names that a table may call it by.
struct Candidate<'tu> {
    ty: Type<'tu>,
    names: Vec<String>,
    template: String,
    base_names: Vec<String>,
}

impl Candidate<'_> {
    fn is_named(&self, pattern: &Pattern, table: &AdapterTable) -> bool {
        // Each class is tried against every shipped table, and few of those need the general match.
        let is_named = |pattern: &Pattern| match pattern.is_plain() {
            true if self.names.len() == 1 => pattern.written.text == self.template,
            _ => self.names.iter().any(|name| pattern.matches(name)),
        };
        let is_derived = |pattern: &Pattern| {
            table.derived && self.base_names.iter().any(|name| pattern.matches(name))
        };
        std::iter::once(pattern).chain(&table.also).any(|it| is_named(it) || is_derived(it))
    }
}

impl<'a, 'tu> Adapters<'a, 'tu> {
    /// Gives a class its adapter, or else the hint that a refusal should give.
    pub fn apply(&mut self, id: TypeId, class: &mut Class, types: &mut Interner<'_, 'tu>) {
        let reported = self.report.shipped.len();
        let candidate = self.candidate(id, types.table[id].ty);
        class.adapter = self.describe(&candidate, types);
        if class.adapter.is_none() && !self.tools.code.has_open_questions() {
            class.adapter_hint = match self.report.shipped.get(reported) {
                Some(shipped) => shipped.withdrawn.clone().map(AdapterHint::Withdrawn),
                None => suggest::suggested_kind(types.table[id].ty)
                    .map(|it| AdapterHint::Kind(it.into())),
            };
        }
        (class.array, class.refers_to) = self.describe_array(&candidate, types).unwrap_or_default();
    }

    /// The adapter of a class, if it has one that compiles.
    fn describe(
        &mut self,
        class: &Candidate<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Option<ClassAdapter> {
        let (mut table, mut file) = (AdapterTable::default(), None);
        let outcome = self
            .merge_tables(class, &mut table, &mut file, types)
            .and_then(|()| self.compile(class.ty, &table, file.is_some(), types));
        self.report(class, &table, file, outcome)
    }

    /// What the array keys say of a class, if it has any and they compile.
    fn describe_array(
        &mut self,
        class: &Candidate<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Option<(Option<ArrayAdapter>, Option<ReferenceAdapter>)> {
        let (mut merged, mut file, mut origin) = (AdapterTable::default(), None, None);
        let mut compile = || {
            for (pattern, table, from) in self.tables(class) {
                if table.kind.as_ref().is_some_and(|it| it.0 == AdapterKind::Fields) {
                    (merged, file, origin) = Default::default();
                }
                if table.has_array_keys() {
                    let earlier = std::mem::replace(&mut file, from);
                    match self.applies(class, pattern, table, types)? {
                        true => origin = Some(&pattern.written),
                        false => {
                            file = earlier;
                            continue;
                        }
                    }
                    merged.add_keys(table);
                }
            }
            let Some(origin) = origin else { return Ok(None) };
            let mut keys = Keys::new(self.tools, types, class.ty, &merged, origin)?;
            let (array, reference) = (keys.array(), keys.reference());
            Ok(Some((array?, reference?)))
        };
        let outcome = compile();
        self.report(class, &merged, file, outcome)
    }

    /// Notes an error in the user's keys, and what became of the shipped ones from `file`.
    fn report<T>(
        &mut self,
        class: &Candidate,
        table: &AdapterTable,
        file: Option<&'static str>,
        outcome: Outcome<Option<T>>,
    ) -> Option<T> {
        let name = &class.names[0];
        let (adapter, withdrawn) = match outcome {
            Ok(None) | Err(Halt::Pending) => return None,
            Ok(adapter) => (adapter, None),
            Err(Halt::Fault(key, written, reason)) => {
                let reason = match reason.strip_prefix(DOES_NOT_COMPILE) {
                    Some(message) => format!("`{key}` does not compile: {message}"),
                    None => reason,
                };
                if !written.is_shipped() {
                    let message = format!("the adapter does not fit `{name}`, because {reason}");
                    self.report.errors.push(written.error(message).help(keys::advice(key, table)));
                }
                (None, Some(reason))
            }
        };
        let shipped = file.map(|file| ShippedAdapter { class: name.clone(), file, withdrawn });
        self.report.shipped.extend(shipped.filter(|it| self.report.shipped.last() != Some(it)));
        adapter
    }

    fn candidate(&self, id: TypeId, ty: Type<'tu>) -> Candidate<'tu> {
        let name = self.names.of(ty);
        let template = without_template_arguments(&name);
        let mut names = vec![name];
        if !self.config.classes.is_empty() {
            let aliases = self.aliases.iter().filter(|alias| alias.ty == id);
            names.extend(aliases.map(|alias| alias.name.clone()));
        }
        let (mut base_names, mut bases) = (Vec::new(), ty.bases());
        while let Some(base) = bases.pop() {
            base_names.push(self.names.of(base.ty().unqualified()));
            bases.extend(base.ty().bases());
        }
        Candidate { ty, names, template, base_names }
    }

    /// The tables that name the class, each with its file if it is a shipped one. Those come first.
    fn tables(
        &self,
        class: &Candidate,
    ) -> Vec<(&'a Pattern, &'a AdapterTable, Option<&'static str>)> {
        let config = self.config;
        let shipped = config.shipped.iter().map(|it| (&it.pattern, &it.table, Some(it.file)));
        let own = config.classes.iter().map(|(pattern, table)| (pattern, &table.adapter, None));
        shipped.chain(own).filter(|(pattern, table, _)| class.is_named(pattern, table)).collect()
    }

    /// What a table's `when` says of the class.
    fn applies(
        &self,
        class: &Candidate<'tu>,
        pattern: &Pattern,
        table: &AdapterTable,
        types: &mut Interner<'_, 'tu>,
    ) -> Outcome<bool> {
        Ok(table.get("when").is_none()
            || Keys::new(self.tools, types, class.ty, table, &pattern.written)?.applies()?)
    }

    /// Gathers the keys of every table that names the class. `file` is left set if a shipped table
    /// gives the kind.
    fn merge_tables(
        &mut self,
        class: &Candidate<'tu>,
        merged: &mut AdapterTable,
        file: &mut Option<&'static str>,
        types: &mut Interner<'_, 'tu>,
    ) -> Outcome<()> {
        for (pattern, table, from) in self.tables(class) {
            if !table.has_kind_keys() || (from.is_some() && self.has_field_rule(class)) {
                continue;
            }
            let earlier = std::mem::replace(file, from);
            let applies = self.applies(class, pattern, table, types)?;
            if applies {
                merged.merge(table);
            }
            if !applies || table.kind.is_none() {
                *file = earlier;
            }
        }
        Ok(())
    }

    /// Whether `class.cfg` has a rule for one of its own fields.
    fn has_field_rule(&self, class: &Candidate) -> bool {
        let names_field = |pattern: &Pattern| {
            let fields = class.ty.fields().into_iter().map(|field| field.name());
            { fields }.any(|field| {
                class.names.iter().any(|it| pattern.matches(&format!("{it}::{field}")))
            })
        };
        self.config.fields.iter().any(|(pattern, _)| names_field(pattern))
    }

    fn compile(
        &mut self,
        ty: Type<'tu>,
        table: &AdapterTable,
        is_shipped: bool,
        types: &mut Interner<'_, 'tu>,
    ) -> Outcome<Option<ClassAdapter>> {
        if let Err(error) = table.check_keys() {
            self.report.errors.push(error);
            return Ok(None);
        }
        let is_abstract = ty.declaration().is_some_and(|it| it.is_abstract());
        let kind = table.kind.as_ref().filter(|it| it.0 != AdapterKind::Fields);
        let Some((kind, written)) = kind.filter(|_| !(is_abstract && table.derived)) else {
            return Ok(None);
        };
        let mut keys = Keys::new(self.tools, types, ty, table, written)?;
        if ty.template_arguments().into_iter().flatten().any(Type::is_reference) && is_shipped {
            return Err(keys.fault("as", "it holds a reference".to_owned()));
        }
        Ok(Some(match *kind {
            AdapterKind::Container(kind) => ClassAdapter::Container(keys.container(kind)?),
            AdapterKind::Optional => ClassAdapter::Choice(keys.optional()?),
            AdapterKind::Variant => ClassAdapter::Choice(keys.variant()?),
            AdapterKind::Pointer(kind) => ClassAdapter::Pointer(keys.pointer(kind)?),
            AdapterKind::StandIn | AdapterKind::Fields => ClassAdapter::StandIn(keys.stand_in()?),
        }))
    }
}

impl Keys<'_, '_, '_> {
    fn stand_in(&mut self) -> Outcome<StandInAdapter> {
        let class = self.class.clone();
        let Some(_) =
            self.table.get("save").and(self.table.get("load").or(self.table.get("construct")))
        else {
            return Err(
                self.fault("as", "a stand-in needs `save`, and `load` or `construct`".into())
            );
        };
        let save = self.function("save", "", Body::Value, &format!("{class} const& self"))?;
        let saved = self.alias("save", &format!("decltype({save}({}))", self.sample()))?;
        let stand_in = self.ask_type("save", &saved)?.ok_or(Halt::Pending)?;
        if stand_in == self.ty {
            return Err(self.fault("save", "a class cannot be its own stand-in".to_owned()));
        }
        let stand_in = self.types.intern(stand_in);
        let construct = self.constructor("", &format!("{saved} const& saved"))?;
        let parameters = format!("{class}& self, {saved} const& saved");
        let load = self.function("load", "", Body::Statements, &parameters)?;
        Ok(StandInAdapter {
            stand_in,
            save: self
                .entry("save", &format!("::new (result) {saved}({save}(*({class}*)self));"))?,
            load: self.entry(
                "load",
                &format!(
                    "auto& saved = *({saved}*)argv[0]; \
                     MetaAdapter::Guard<{class}> made{{{construct}(result, saved)}}; \
                     {load}(*made.object, saved); made.object = nullptr;"
                ),
            )?,
        })
    }
}
