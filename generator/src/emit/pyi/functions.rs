//! The `def` lines of one class or namespace.

use super::annotations::{ANY, Annotator, Place};
use super::docstring;
use metart_model::python::{self as names, OperatorKind};
use metart_model::{
    Access, Class, ClassAdapter, Function, FunctionKind, Param, Protocols, unqualified,
};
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
        self.annotated(params, is_positional, |at| self.annotator.parameter(params[at].ty))
    }

    /// An override gets less than a caller may give. `Any` stands for the rest, so that both check.
    fn virtual_parameters(&self, function: &Function) -> Vec<String> {
        self.annotated(&function.params, false, |at| {
            let (lent, given) = (
                self.annotator.lent(function, at),
                self.annotator.parameter(function.params[at].ty),
            );
            if lent == given || lent.ends_with(ANY) { lent } else { format!("{lent} | {ANY}") }
        })
    }

    fn annotated(
        &self,
        params: &[Param],
        is_positional: bool,
        annotation: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let is_named = |param: &Param| !is_positional && !["", "self"].contains(&&*param.name);
        let mut listed = Vec::new();
        for (param, at) in params.iter().zip(0..) {
            let name = match is_named(param) {
                true => names::attribute(&param.name),
                false => format!("_{at}").into(),
            };
            let default = if param.default.is_some() { " = ..." } else { "" };
            listed.push(format!("{name}: {}{default}", annotation(at)));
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

    /// A special method, such as `__len__`.
    fn special(&mut self, name: &str, parameters: Vec<String>, result: String) {
        let definition =
            Definition { receiver: Receiver::Object, parameters, result, doc: String::new() };
        self.push(name, definition);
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
        let parameters = match function.is_virtual {
            true => self.virtual_parameters(function),
            false => self.parameters(&function.params, false),
        };
        let doc = function.source.doc.clone();
        self.push(&name, Definition { receiver, parameters, result, doc });
    }

    /// The special methods of an operator, if `function` is one. The object is its operand at
    /// `position`, and `others` are the rest.
    pub fn add_operator(&mut self, function: &Function, others: &[Param], position: usize) {
        for method in names::operator_methods(&function.name, others.len() + 1, position) {
            let result = match method.kind {
                // Every object has these two.
                _ if ["__eq__", "__ne__"].contains(&method.name.as_str()) => continue,
                _ if method.operator != unqualified(&function.name) => {
                    self.annotator.builtin("bool")
                }
                OperatorKind::InPlace => "_Self".into(),
                _ => self.result(function),
            };
            self.special(&method.name, self.parameters(others, true), result);
        }
    }

    /// The special methods that follow from a method: operators, `in` and indexing.
    pub fn add_special(&mut self, method: &Function, protocols: &Protocols) {
        self.add_operator(method, &method.params, 0);
        let mut keys = self.parameters(&method.params[..method.required()], true);
        match method.name.as_str() {
            name if keys.len() == 2
                && protocols.membership.is_some_and(|it| it.method() == name) =>
            {
                self.special("__contains__", keys, self.annotator.builtin("bool"));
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
                self.special("__getitem__", keys.clone(), self.result(method));
                if !method.is_const {
                    keys.insert(1, format!("value: {ANY}"));
                    self.special("__setitem__", keys, "None".into());
                }
            }
            "operator->" => {
                let name = format!("name: {}", self.annotator.builtin("str"));
                self.special("__getattr__", vec![name], ANY.into());
            }
            _ => {}
        }
    }

    /// The special methods that an array's or a smart pointer's adapter gives, and the class lacks.
    pub fn add_adapted(&mut self, class: &Class) {
        let (key, value) = (format!("_0: {ANY}"), format!("value: {ANY}"));
        let mut methods = Vec::new();
        if class.array.is_some() {
            // These take any key, whatever the class's own `operator[]` does.
            self.by_name.retain(|name, _| !["__getitem__", "__setitem__"].contains(&name.as_str()));
            methods.extend([
                (
                    "__array__",
                    vec![format!("dtype: {ANY} = ..."), format!("copy: {ANY} = ...")],
                    ANY.into(),
                ),
                ("__getitem__", vec![key.clone(), "/".into()], ANY.into()),
                ("__setitem__", vec![key, value, "/".into()], "None".into()),
                ("__len__", vec![], self.annotator.builtin("int")),
                ("__iter__", vec![], format!("_typing.Iterator[{ANY}]")),
            ]);
        }
        if let Some(ClassAdapter::Pointer(_)) = class.adapter {
            methods.push((
                "__getattr__",
                vec![format!("name: {}", self.annotator.builtin("str"))],
                ANY.into(),
            ));
        }
        methods.retain(|it| !self.by_name.contains_key(it.0));
        methods
            .into_iter()
            .for_each(|(name, parameters, result)| self.special(name, parameters, result));
    }

    /// The special methods that the model has decided on.
    pub fn add_protocols(&mut self, protocols: &Protocols) {
        let loops = protocols.range.or(protocols.const_range);
        let element = loops.map_or(ANY.into(), |it| self.annotator.of(it.element, Place::Result));
        for name in names::protocol_methods(protocols) {
            let result = match name {
                "__len__" | "__hash__" => self.annotator.builtin("int"),
                "__bool__" => self.annotator.builtin("bool"),
                "__iter__" => format!("_typing.Iterator[{element}]"),
                // Every object has `__str__`, and `add_special` knows the key of `__contains__`.
                _ => continue,
            };
            self.special(name, Vec::new(), result);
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
