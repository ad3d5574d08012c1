//! What a name means: a variable, or something of the library's as `using namespace` extends it.

use crate::failure::{At, Failure, Result};
use crate::syntax::{Name, TypeName, is_word_character};
use foldhash::HashMap;
use metart::model::templates::DeferredKind;
use metart::model::{Qualified, unqualified};
use metart::{Method, Module, Symbol, SymbolKind, Type, enclosing, suggest};
use std::cell::RefCell;

/// Every name that the libraries declare, other than those of members.
pub fn declared() -> impl Iterator<Item = (&'static str, SymbolKind)> {
    metart::modules().into_iter().flat_map(Module::names)
}

/// The one declared name of an accepted kind that is `name` in some namespace.
pub fn only_match(name: &str, accepts: impl Fn(SymbolKind) -> bool) -> Option<&'static str> {
    let all = metart::modules().into_iter().flat_map(|module| module.names_ending_in(name));
    let mut found = all.filter(|it| accepts(it.1)).map(|it| it.0);
    let first = found.next()?;
    found.all(|other| other == first).then_some(first)
}

#[derive(Default)]
pub struct Namespaces {
    /// Each ends in `::`.
    used: Vec<String>,
    /// What the names in this line mean, since a loop asks for each again and again.
    cache: RefCell<HashMap<String, Option<Symbol>>>,
}

impl Namespaces {
    pub fn add(&mut self, name: &Name) -> Result<()> {
        let meant = self.namespace(&name.text).ok_or_else(|| {
            let scopes = declared().map(|(name, _)| enclosing(name)).filter(|it| !it.is_empty());
            let hint = suggest::hint(&name.text, scopes);
            Failure::not_found(format!("there is no namespace `{}`{hint}", name.text)).at(name.span)
        })?;
        self.used.push(meant);
        self.clear_cache();
        Ok(())
    }

    /// Whether `name` is a type or a namespace.
    pub fn is_scope(&self, name: &str) -> bool {
        match self.find_as_spelt(name) {
            Ok(Some(symbol)) => matches!(symbol, Symbol::Type(_)),
            _ => self.namespace(name).is_some(),
        }
    }

    /// The namespace that `name` stands for, with `::` after it.
    fn namespace(&self, name: &str) -> Option<String> {
        let modules = metart::modules();
        let exists =
            |name: &String| name == "std" || modules.iter().any(|it| it.scope(name).is_some());
        self.spellings(name).find(exists).map(|name| name + "::")
    }

    fn spellings(&self, name: &str) -> impl Iterator<Item = String> {
        [""].into_iter()
            .chain(self.used.iter().map(String::as_str))
            .map(move |prefix| format!("{prefix}{name}"))
    }

    /// The ways to write the qualified `name`.
    pub fn short_forms<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.used.iter().filter_map(move |prefix| name.strip_prefix(prefix)).chain([name])
    }

    /// Has each name looked up anew, since a module may have appeared.
    pub fn clear_cache(&mut self) {
        self.cache.take();
    }

    pub fn find(&self, name: &str) -> metart::Result<Option<Symbol>> {
        if let Some(&known) = self.cache.borrow().get(name) {
            return Ok(known);
        }
        self.look_up(name).inspect(|&it| _ = self.cache.borrow_mut().insert(name.to_owned(), it))
    }

    fn look_up(&self, name: &str) -> metart::Result<Option<Symbol>> {
        let found = self.find_described(name)?;
        match found {
            Some(Symbol::Type(ty)) => _ = ty.module().map(|it| it.instantiate(ty.name())),
            None if metart::templates::is_active() => return self.instantiate(name),
            _ => {}
        }
        Ok(found)
    }

    /// The lazy module that knows the first template or typedef in `name`, and the name's spelling there.
    fn deferred(&self, name: &str) -> Option<(Module, String)> {
        let head = name.split('<').next().unwrap_or(name);
        let others =
            |name: String| metart::modules().into_iter().flat_map(move |it| it.other_names(&name));
        self.spellings(head).chain(self.spellings(head).flat_map(others)).find_map(|spelt| {
            let module = metart::modules().into_iter().find(|it| it.deferred(&spelt).is_some())?;
            Some((module, spelt + &name[head.len()..]))
        })
    }

    /// What a name stands for that has to be compiled.
    fn instantiate(&self, name: &str) -> metart::Result<Option<Symbol>> {
        let (scope, member) = (enclosing(name), unqualified(name));
        let member = member.split_once('<').map(|it| format!("{}<{}", it.0, self.qualified(it.1)));
        let member = member.as_deref().unwrap_or(unqualified(name));
        if let Some(Symbol::Type(class)) =
            (!scope.is_empty()).then(|| self.find(scope)).transpose()?.flatten()
        {
            let name = format!("{class}::{member}");
            let module = class.module().filter(|it| it.deferred(&name).is_some());
            return module
                .map_or_else(|| metart::find(&name), |it| it.instantiate(&name).map(Some));
        }
        let name = format!("{}{member}", &name[..name.len() - unqualified(name).len()]);
        let is_bare_template =
            |it: &(Module, String)| it.0.deferred(&it.1) == Some(DeferredKind::Template);
        match self.deferred(&name) {
            // C++ deduces its arguments from those of the constructor.
            Some(found) if is_bare_template(&found) => {
                Ok(Some(Symbol::Function(Method::by_compiler(&found.1))))
            }
            found => found.map(|(module, name)| module.instantiate(&name)).transpose(),
        }
    }

    fn find_described(&self, name: &str) -> metart::Result<Option<Symbol>> {
        if let Some(found) = self.find_as_spelt(name)? {
            return Ok(Some(found));
        }
        match name.split_once('<') {
            Some((template, rest)) => {
                self.find_as_spelt(&format!("{template}<{}", self.qualified(rest)))
            }
            // Enumerators are printed without their namespace, and what is printed can be typed.
            None => only_match(name, |kind| kind == SymbolKind::Enumerator)
                .map_or(Ok(None), metart::find),
        }
    }

    fn find_as_spelt(&self, name: &str) -> metart::Result<Option<Symbol>> {
        self.spellings(name).find_map(|name| metart::find(&name).transpose()).transpose()
    }

    /// Template arguments, with each type in them under its own name.
    fn qualified(&self, arguments: &str) -> String {
        let is_separator = |it: char| !is_word_character(it) && it != ':';
        let parts = arguments.split_inclusive(is_separator).map(|part| {
            let (word, separator) = part.split_at(part.find(is_separator).unwrap_or(part.len()));
            match self.find_as_spelt(word) {
                Ok(Some(Symbol::Type(ty))) if word != "unsigned" && word != "signed" => {
                    [ty.name(), separator].concat()
                }
                _ => self.deferred(word).map_or_else(|| word.to_owned(), |it| it.1) + separator,
            }
        });
        parts.collect()
    }

    /// For a name that [`Namespaces::find`] does not know. It suggests the nearest, or one of
    /// `variables`.
    pub fn unknown<'a>(&self, name: &Name, variables: impl Iterator<Item = &'a str>) -> Failure {
        let (text, scope) = (&name.text, Some(enclosing(&name.text)).filter(|it| !it.is_empty()));
        let mut candidates: Vec<String> = variables.map(str::to_owned).collect();
        candidates.extend(declared().map(|it| it.0.to_owned()));
        if let Some(scope) = scope {
            candidates
                .extend(self.inside(scope).into_iter().map(|member| format!("{scope}::{member}")));
        }
        let mut cure = suggest::hint(text, candidates);
        if cure.is_empty() && (text.contains('<') || text.starts_with("std::")) {
            cure = format!("; have metagen describe it, with --instantiate '{text}'");
        }
        Failure::not_found(format!("nothing is named `{text}`{cure}")).at(name.span)
    }

    /// The members or enumerators of the type `scope`.
    pub fn inside(&self, scope: &str) -> Vec<&'static str> {
        let Ok(Some(Symbol::Type(ty))) = self.find(scope) else { return Vec::new() };
        match (metart::Klass::of(ty), ty.enumeration()) {
            (Ok(class), _) => class.member_names(),
            (_, def) => {
                def.iter().flat_map(|def| &def.enumerators).map(|it| it.name.as_str()).collect()
            }
        }
    }

    pub fn get_type(&self, name: &Name) -> Result<Type> {
        let found = self.find(&name.text).at(name.span)?;
        match found.ok_or_else(|| self.unknown(name, std::iter::empty()))? {
            Symbol::Type(ty) => Ok(ty),
            // A function may hide a struct of its name, as `stat` does.
            _ => metart::find_type(&name.text)?.ok_or_else(|| {
                Failure::refused(format!("`{}` is no type", name.text)).at(name.span)
            }),
        }
    }

    /// The type with its pointers, less its reference.
    pub fn whole_type(&self, name: &TypeName) -> Result<Qualified<metart::Live>> {
        let inner =
            Qualified { is_const: name.is_const, ..Qualified::plain(self.get_type(&name.name)?) };
        Ok((0..name.pointers).fold(inner, |target, _| Qualified::plain(Type::pointer_to(target))))
    }
}
