//! Reads `class.cfg`, and reports every mistake in it at once.

use super::adapter::{self, AdapterKind};
use super::tables::{ClassTable, Config, FieldTable, MethodTable};
use super::written::{Pattern, Written};
use crate::error::{Error, FileSpan, Result};
use metart_model::BufferAllocator;
use metart_model::suggest;
use std::ops::Range;
use std::path::Path;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

type Value<'a> = Spanned<DeValue<'a>>;

const TABLES: &[&str] = &["module", "field", "class", "method"];
const MODULE_KEYS: &[&str] =
    &["name", "version", "only", "exclude", "instantiate", "unmatched", "lazy"];
const FIELD_KEYS: &[&str] = &[
    "skip",
    "compare",
    "single",
    "string",
    "length",
    "end",
    "capacity",
    "spare",
    "allocator",
    "type",
    "tag",
    "cases",
    "when",
    "allocate",
    "free",
    "was",
];
const CLASS_KEYS: &[&str] = &[
    "was",
    "after_load",
    "sequence",
    "exception",
    "allocator",
    "allocate",
    "free",
    "as",
    "include",
    "also",
    "derived",
    "hashed",
    "multi",
];
const METHOD_KEYS: &[&str] = &["returns", "takes", "borrows", "keeps", "result_borrows", "safe"];

const ALLOCATORS: &[(&str, BufferAllocator)] = &[
    ("new[]", BufferAllocator::NewArray),
    ("new", BufferAllocator::New),
    ("malloc", BufferAllocator::Malloc),
];

impl Config {
    pub fn read(path: &Path) -> Result<Config> {
        let text =
            metart_support::text::read(path).map_err(|cause| Error::io("read", path, cause))?;
        Config::parse(path, &text, false)
    }

    pub(super) fn parse(path: &Path, text: &str, is_shipped: bool) -> Result<Config> {
        let mut reader = Reader { path, is_shipped, errors: Vec::new() };
        let document = DeTable::parse(text).map_err(|error| {
            Error::new(format!("{} is not valid TOML: {}", path.display(), error.message()))
                .at(error.span().map(|span| reader.place(span)))
        })?;
        let root = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
        let mut config = Config::default();
        for (table, value) in reader.entries(&root, TABLES) {
            match table.text.as_str() {
                "module" => reader.module(value, &mut config),
                "field" => config.fields = reader.rules(value, Reader::field),
                "class" => config.classes = reader.rules(value, Reader::class),
                _ => config.methods = reader.rules(value, Reader::method),
            }
        }
        Error::gather(reader.errors).map(|()| config)
    }
}

struct Reader<'a> {
    path: &'a Path,
    is_shipped: bool,
    errors: Vec<Error>,
}

impl Reader<'_> {
    fn place(&self, span: Range<usize>) -> FileSpan {
        FileSpan { path: self.path.to_owned(), span }
    }

    fn written(&self, text: impl ToString, span: Range<usize>) -> Written {
        Written {
            text: text.to_string(),
            place: Some(self.place(span)),
            is_shipped: self.is_shipped,
        }
    }

    fn expect<T>(&mut self, found: Option<T>, value: &Value, wanted: &str) -> Option<T> {
        if found.is_none() {
            let message = format!("expected {wanted}, found {}", value.get_ref().type_str());
            self.errors.push(Error::new(message).at(self.place(value.span())));
        }
        found
    }

    /// A table's entries in the file's order. Its keys are among `known`, unless that is empty.
    fn entries<'v, 'a>(
        &mut self,
        table: &'v Value<'a>,
        known: &[&str],
    ) -> Vec<(Written, &'v Value<'a>)> {
        let table = self.expect(table.get_ref().as_table(), table, "a table");
        let mut entries: Vec<_> = table.into_iter().flatten().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let mut accepted = Vec::new();
        for (key, value) in entries {
            let key = self.written(key.get_ref(), key.span());
            if known.is_empty() || known.contains(&key.text.as_str()) {
                accepted.push((key, value));
            } else {
                let hint = suggest::hint(&key.text, known);
                let error = key.error(format!("unknown key `{}`{hint}", key.text));
                self.errors.push(error.help(format!("the keys here are {}", known.join(", "))));
            }
        }
        accepted
    }

    fn text(&mut self, value: &Value) -> Option<Written> {
        let text = self.expect(value.get_ref().as_str(), value, "a string in quotes")?;
        Some(self.written(text, value.span()))
    }

    fn text_or_integer(&mut self, value: &Value) -> Option<Written> {
        let integer = value.get_ref().as_integer();
        match integer.and_then(|it| i128::from_str_radix(it.as_str(), it.radix()).ok()) {
            Some(integer) => Some(self.written(integer, value.span())),
            None => self.text(value),
        }
    }

    /// One string stands for a list of one.
    fn list(&mut self, value: &Value) -> Vec<Written> {
        match value.get_ref().as_array() {
            Some(items) => items.iter().filter_map(|item| self.text_or_integer(item)).collect(),
            None => self.text(value).into_iter().collect(),
        }
    }

    /// Headers as an `#include` spells them. A bare name gets angle brackets.
    fn headers(&mut self, value: &Value) -> Vec<Written> {
        let mut headers = self.list(value);
        for header in &mut headers {
            let name = header.text.trim_matches(['<', '>', '"']);
            if name.is_empty() || name.contains(['<', '>', '"', '\n', '\r']) {
                self.errors.push(header.error("expected a header, such as \"<vector>\""));
            } else if name == header.text {
                header.text = format!("<{name}>");
            }
        }
        headers
    }

    fn switch(&mut self, value: &Value) -> Option<bool> {
        self.expect(value.get_ref().as_bool(), value, "true or false")
    }

    fn choice<T: Copy>(&mut self, value: &Value, choices: &[(&str, T)]) -> Option<T> {
        let written = self.text(value)?;
        let chosen = choices.iter().find(|(name, _)| *name == written.text);
        if chosen.is_none() {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            let (text, hint) = (&written.text, suggest::hint(&written.text, &names));
            self.errors.push(written.error(format!("`{text}` is none of {names:?}{hint}")));
        }
        chosen.map(|(_, value)| *value)
    }

    fn rules<T>(&mut self, value: &Value, read: fn(&mut Self, &Value) -> T) -> Vec<(Pattern, T)> {
        let entries = self.entries(value, &[]).into_iter();
        entries.map(|(name, table)| (Pattern::new(name), read(self, table))).collect()
    }

    fn module(&mut self, table: &Value, config: &mut Config) {
        for (key, value) in self.entries(table, MODULE_KEYS) {
            match key.text.as_str() {
                "name" => config.name = self.text(value),
                "version" => match self.text(value).map(|it| (it.text.parse(), it)) {
                    Some((Ok(version), _)) => config.version = version,
                    Some((Err(message), written)) => self.errors.push(written.error(message)),
                    None => {}
                },
                "only" => config.only = self.list(value).into_iter().map(Pattern::new).collect(),
                "exclude" => {
                    config.exclude = self.list(value).into_iter().map(Pattern::new).collect()
                }
                "lazy" => config.is_lazy = self.switch(value).unwrap_or_default(),
                "unmatched" => config.unmatched = self.list(value),
                _ => config.instantiate = self.list(value),
            }
        }
    }

    fn field(&mut self, table: &Value) -> FieldTable {
        let mut field = FieldTable::default();
        for (key, value) in self.entries(table, FIELD_KEYS) {
            match key.text.as_str() {
                "skip" => field.skip = self.switch(value),
                "compare" => field.compare = self.switch(value),
                "single" => field.single = self.switch(value),
                "string" => field.string = self.switch(value),
                "length" if value.get_ref().is_array() => {
                    let factors: Vec<_> = self.list(value).into_iter().map(|it| it.text).collect();
                    field.length = Some(self.written(factors.join(" * "), value.span()));
                }
                "length" => field.length = self.text_or_integer(value),
                "end" => field.end = self.text(value),
                "capacity" => field.capacity = self.text(value),
                "spare" => field.spare = self.switch(value),
                "allocator" => field.allocator = self.choice(value, ALLOCATORS),
                "type" => field.ty = self.text(value),
                "when" => field.when = self.text(value),
                "allocate" => field.allocation.allocate = self.text(value),
                "free" => field.allocation.free = self.text(value),
                "tag" => field.tag = self.text(value),
                "cases" => {
                    let cases = self.entries(value, &[]).into_iter();
                    field.cases =
                        cases.filter_map(|(tag, it)| Some((tag, self.text(it)?))).collect();
                }
                _ => field.was = self.list(value),
            }
        }
        field
    }

    fn class(&mut self, table: &Value) -> ClassTable {
        let mut class = ClassTable::default();
        for (key, value) in self.entries(table, &[CLASS_KEYS, &adapter::cpp_keys()].concat()) {
            match key.text.as_str() {
                "was" => class.was = self.list(value),
                "exception" => class.exception = self.switch(value),
                "sequence" => class.sequence = self.switch(value),
                "allocator" => class.allocator = self.choice(value, &ALLOCATORS[1..]),
                "allocate" => class.allocation.allocate = self.text(value),
                "free" => class.allocation.free = self.text(value),
                "after_load" => class.after_load = self.text(value),
                "as" => {
                    let kind = self.choice(value, adapter::KINDS);
                    class.adapter.kind = kind.map(|it| (it, self.written("", value.span())));
                }
                "include" => class.adapter.include = self.headers(value),
                "also" => {
                    class.adapter.also = self.list(value).into_iter().map(Pattern::new).collect()
                }
                "derived" => class.adapter.derived = self.switch(value).unwrap_or_default(),
                "hashed" => class.adapter.hashed = self.switch(value),
                "multi" => class.adapter.multi = self.switch(value),
                _ => class.adapter.cpp.extend(self.text_or_integer(value).map(|it| (key, it))),
            }
        }
        let stand_in = class.adapter.get("save").map(|it| (AdapterKind::StandIn, it.clone()));
        class.adapter.kind = class.adapter.kind.take().or(stand_in);
        class
    }

    fn method(&mut self, table: &Value) -> MethodTable {
        let mut method = MethodTable::default();
        for (key, value) in self.entries(table, METHOD_KEYS) {
            match key.text.as_str() {
                "returns" => {
                    method.returns_owned =
                        self.choice(value, &[("owned", true), ("borrowed", false)]);
                }
                "safe" => method.is_safe = self.switch(value),
                "takes" => method.takes = self.list(value),
                "keeps" => method.keeps = self.list(value),
                "result_borrows" => method.result_borrows = self.list(value),
                _ => method.borrows = self.list(value),
            }
        }
        method
    }
}
