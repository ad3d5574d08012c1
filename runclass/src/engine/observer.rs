//! The facts that the log holds: results, and the state that a statement changed.

use super::inspect::{Node, summary};
use super::value::Value;
use super::variables::Variables;
use crate::failure::Result;
use crate::log::{Fact, FactKind, RESULT, parents};
use crate::syntax::is_word_character;
use metart::managed::Permit;
use metart::print::Style;
use metart::{Arg, Form, Ref};
use std::collections::{BTreeSet, HashMap, HashSet};
use ustream::{Entry, Leaf};

pub struct Observer {
    permit: Permit,
    /// The last value that was reported of each path.
    reported: HashMap<String, String>,
}

impl Observer {
    pub fn new(permit: Permit) -> Observer {
        Observer { permit, reported: HashMap::new() }
    }

    /// What is new in the variables that a statement named, and in all that they reach.
    pub fn changes(
        &mut self,
        variables: &Variables,
        mentioned: &BTreeSet<String>,
        assigned: &BTreeSet<String>,
    ) -> Vec<Fact> {
        let nodes = variables.nodes();
        let is_touched = |name: &str| mentioned.contains(name) || assigned.contains(name);
        let names = self.objects(&nodes);
        let roots: Vec<_> = names.iter().copied().filter(|it| is_touched(it.0)).collect();
        let plain = nodes
            .iter()
            .filter(|it| is_touched(&it.expression) && self.object(it.child.value).is_none());
        let plain = plain.map(|it| self.entry(&it.expression, it.child.value));
        // A variable that is no object of the library's is one that a caller reads directly.
        let is_out_parameter =
            |name: &str| roots.iter().any(|it| it.0 == name && it.1.ty().class().is_none());

        let entries: Vec<_> = plain.chain(self.snapshot(&roots, &names)).collect();
        let mut facts = Vec::new();
        for Entry { path, value, is_public } in entries {
            let value = text(value);
            let name = &path[..path.find(|it| !is_word_character(it)).unwrap_or(path.len())];
            let is_assigned = assigned.contains(name);
            if is_assigned || self.reported.get(&path) != Some(&value) {
                let is_result = is_public && (is_assigned || is_out_parameter(name));
                self.reported.insert(path.clone(), value.clone());
                facts.push(Fact {
                    kind: if is_result { FactKind::Result } else { FactKind::State },
                    path,
                    value,
                });
            }
        }
        facts
    }

    /// The facts of a line's value that no variable takes. Its first has `number` 1.
    pub fn result(&self, value: &Value, number: usize, variables: &Variables) -> Result<Vec<Fact>> {
        let name = if number == 1 { RESULT.to_owned() } else { format!("{RESULT}#{number}") };
        let nodes = variables.nodes();
        let names = self.objects(&nodes);
        let mut entries = match self.object(value.arg()?) {
            Some(object) => {
                // With its variable as the first root, a pointer comes out as `&variable`.
                let is_target = |it: &&(&str, Ref)| {
                    it.1.address() == object.address()
                        && (it.1.ty().is_a(object.ty()) || object.ty().is_a(it.1.ty()))
                };
                let is_pointer = value.arg()?.form() == Form::Pointer;
                let variable = names.iter().find(is_target).filter(|_| is_pointer).copied();
                self.snapshot(
                    &variable.into_iter().chain([(&*name, object)]).collect::<Vec<_>>(),
                    &names,
                )
            }
            None => vec![self.entry(&name, value.arg()?)],
        };
        entries.retain(|it| it.path == name || parents(&it.path).next() == Some(&name));
        if !value.is_temporary() {
            // It belongs to some variable, which reports what lies behind its pointers. Of the values
            // on the way to another, only a pointer has an entry.
            let paths: HashSet<String> = entries.iter().map(|it| it.path.clone()).collect();
            entries.retain(|it| {
                it.is_public || !parents(&it.path).skip(1).any(|it| paths.contains(it))
            });
        }
        let fact = |Entry { path, value, is_public }| Fact {
            kind: if is_public { FactKind::Result } else { FactKind::State },
            path,
            value: text(value),
        };
        Ok(entries.into_iter().map(fact).collect())
    }

    fn objects<'a>(&self, variables: &'a [Node]) -> Vec<(&'a str, Ref<'a>)> {
        variables
            .iter()
            .filter_map(|it| Some((it.expression.as_str(), self.object(it.child.value)?)))
            .collect()
    }

    /// The object in memory that a value is or points to. It may dangle, so only a snapshot may read it.
    fn object<'a>(&self, value: Arg<'a>) -> Option<Ref<'a>> {
        let found = match value.loaded() {
            pointer if pointer.form() != Form::Pointer => value,
            pointer if pointer.ty().is_class() => self.permit.follow(pointer).ok()?,
            _ => return None,
        };
        Ref::new(found).ok()
    }

    /// For a value that is no object in memory.
    fn entry(&self, path: &str, value: Arg) -> Entry {
        let is_text = metart::container::is_text(value.shape());
        let value = match value.loaded().form() {
            Form::Pointer if !value.is_null() && !is_text => Leaf::Unknown("an address".to_owned()),
            _ if is_text => {
                let style = Style { text: usize::MAX, shows_addresses: false, ..Style::default() };
                Leaf::Value(self.permit.print(value, style))
            }
            _ => Leaf::Value(summary(self.permit, value, usize::MAX)),
        };
        Entry { path: path.to_owned(), value, is_public: true }
    }

    fn snapshot(&self, roots: &[(&str, Ref)], names: &[(&str, Ref)]) -> Vec<Entry> {
        ustream::handles::snapshot(self.permit, roots, names).unwrap_or_else(|error| {
            let unknown = |&(name, _): &(&str, Ref)| Entry {
                path: name.to_owned(),
                value: Leaf::Unknown(error.to_string()),
                is_public: true,
            };
            roots.iter().map(unknown).collect()
        })
    }
}

fn text(leaf: Leaf) -> String {
    match leaf {
        Leaf::Unknown(reason) => {
            format!("<not compared: {}>", reason.lines().next().unwrap_or_default())
        }
        known => known.to_string(),
    }
}
