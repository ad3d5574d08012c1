//! The `def` lines of one class or namespace.

use super::annotations::{ANY, Annotator, Place};
use super::docstring;
use super::names::{self, Role};
use metart_model::{Access, Function, FunctionKind, Param, Protocols, unqualified};
use std::collections::{BTreeMap, HashSet};

/// What a `def` is called on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receiver {
    Object,
    Class,
    Module,
}

struct Definition {
    receiver: Receiver,
    parameters: Vec<String>,
    result: String,
    doc: String,
}

/// The overloads of each name.
pub struct Definitions<'a> {
    annotator: &'a Annotator<'a>,
    by_name: BTreeMap<String, Vec<Definition>>,
}

pub fn is_usable(function: &Function) -> bool {
    function.access == Access::Public && function.call.is_ok()
}

impl<'a> Definitions<'a> {
    pub fn new(annotator: &'a Annotator<'a>) -> Self {
        Definitions { annotator, by_name: BTreeMap::new() }
    }

    fn parameters(&self, params: &[Param], is_positional: bool) -> Vec<String> {
        let is_named = |param: &Param| !is_positional && !["", "self"].contains(&&*param.name);
        let mut listed = Vec::new();
        for (param, at) in params.iter().zip(0..) {
            let name = match is_named(param) {
                true => names::attribute(&param.name),
                false => format!("_{at}").into(),
            };
            let default = if param.default.is_some() { " = ..." } else { "" };
            listed.push(format!("{name}: {}{default}", self.annotator.parameter(param.ty)));
        }
        if let Some(last) = params.iter().rposition(|param| !is_named(param)) {
            listed.insert(last + 1, "/".into());
        }
        listed
    }

    fn result(&self, function: &Function) -> String {
        self.annotator.of(function.result.ty, Place::Result)
    }

    fn push(&mut self, name: &str, definition: Definition) {
        self.by_name.entry(name.to_owned()).or_default().push(definition);
    }

    /// A special method, such as `len` for `__len__`.
    fn special(&mut self, stem: &str, parameters: Vec<String>, result: String) {
        let definition =
            Definition { receiver: Receiver::Object, parameters, result, doc: String::new() };
        self.push(&format!("__{stem}__"), definition);
    }

    /// A function under its own name.
    pub fn add(&mut self, function: &Function, receiver: Receiver) {
        let (name, result) = match (function.kind, unqualified(&function.name)) {
            (FunctionKind::Constructor, _) => ("__init__".into(), "None".into()),
            (_, "operator()") => ("__call__".into(), self.result(function)),
            (_, name) if names::is_identifier(name) => {
                (names::attribute(name), self.result(function))
            }
            _ => return,
        };
        let parameters = self.parameters(&function.params, false);
        let doc = function.source.doc.clone();
        self.push(&name, Definition { receiver, parameters, result, doc });
    }

    /// The special method of an operator, if `function` is one. `others` are its operands besides
    /// the object, which is the right one if `is_reflected`.
    pub fn add_operator(&mut self, function: &Function, others: &[Param], is_reflected: bool) {
        if unqualified(&function.name) == "operator<=>" {
            for stem in ["lt", "le", "gt", "ge"] {
                self.special(stem, self.parameters(others, true), self.annotator.builtin("bool"));
            }
        }
        let Some(operator) = names::operator(unqualified(&function.name), others.len() + 1) else {
            return;
        };
        let (parameters, result) = (self.parameters(others, true), self.result(function));
        match operator.role {
            Role::Arithmetic if is_reflected => {
                self.special(&format!("r{}", operator.stem), parameters, result);
            }
            // Every object has these two.
            _ if is_reflected || ["eq", "ne"].contains(&operator.stem) => {}
            Role::InPlace => self.special(operator.stem, parameters, "_Self".into()),
            _ => self.special(operator.stem, parameters, result),
        }
    }

    /// The special methods that follow from a method: operators, `in` and indexing.
    pub fn add_special(&mut self, method: &Function, protocols: &Protocols) {
        self.add_operator(method, &method.params, false);
        let mut keys = self.parameters(&method.params[..method.required()], true);
        match method.name.as_str() {
            name if keys.len() == 2
                && protocols.membership.is_some_and(|it| it.method() == name) =>
            {
                self.special("contains", keys, self.annotator.builtin("bool"));
            }
            "operator[]" if !keys.is_empty() => {
                if method.required() > 1 {
                    let types: Vec<_> =
                        method.params.iter().map(|it| self.annotator.parameter(it.ty)).collect();
                    keys = vec![
                        format!("_0: {}[{}]", self.annotator.builtin("tuple"), types.join(", ")),
                        "/".into(),
                    ];
                }
                self.special("getitem", keys.clone(), self.result(method));
                if !method.is_const {
                    keys.insert(1, format!("value: {ANY}"));
                    self.special("setitem", keys, "None".into());
                }
            }
            "operator->" => {
                let name = format!("name: {}", self.annotator.builtin("str"));
                self.special("getattr", vec![name], ANY.into());
            }
            _ => {}
        }
    }

    /// The special methods that the model has decided on.
    pub fn add_protocols(&mut self, protocols: &Protocols) {
        let loops = protocols.range.or(protocols.const_range);
        let element = loops.map_or(ANY.into(), |it| self.annotator.of(it.element, Place::Result));
        for (stem, is_there, result) in [
            ("len", protocols.has_len, self.annotator.builtin("int")),
            ("iter", protocols.is_container(), format!("_typing.Iterator[{element}]")),
            ("bool", protocols.truth.is_some(), self.annotator.builtin("bool")),
            ("hash", protocols.hash.is_some(), self.annotator.builtin("int")),
        ] {
            if is_there {
                self.special(stem, Vec::new(), result);
            }
        }
    }

    /// The lines of each name.
    pub fn finish(self) -> impl Iterator<Item = (String, Vec<String>)> {
        let static_method = format!("@{}", self.annotator.builtin("staticmethod"));
        self.by_name.into_iter().map(move |(name, mut overloads)| {
            // Python cannot overload a method with a static one.
            let receiver = overloads.iter().map(|it| it.receiver).min();
            let mut seen = HashSet::new();
            overloads
                .retain(|it| Some(it.receiver) == receiver && seen.insert(it.parameters.clone()));
            overloads.sort_by_key(breadth);
            let mut lines = Vec::new();
            for overload in &overloads {
                lines.extend((overloads.len() > 1).then(|| "@_typing.overload".to_owned()));
                lines.extend((overload.receiver == Receiver::Class).then(|| static_method.clone()));
                lines.extend(overload.lines(&name));
            }
            (name, lines)
        })
    }
}

/// A checker takes the first overload that fits, and a `bool` fits an `int`, which fits a `float`.
fn breadth(definition: &Definition) -> usize {
    let of = |parameter: &String| {
        let ends = |name| parameter.trim_end_matches(" = ...").ends_with(name);
        ["int", "float", ANY].into_iter().position(ends).map_or(0, |rank| rank + 1)
    };
    definition.parameters.iter().map(of).sum()
}

impl Definition {
    fn lines(&self, name: &str) -> Vec<String> {
        let this = (self.receiver == Receiver::Object).then_some("self");
        let parameters: Vec<_> =
            this.into_iter().chain(self.parameters.iter().map(String::as_str)).collect();
        let head = format!("def {name}({}) -> {}:", parameters.join(", "), self.result);
        match docstring(&self.doc) {
            Some(doc) => vec![head, format!("    {doc}")],
            None => vec![format!("{head} ...")],
        }
    }
}
