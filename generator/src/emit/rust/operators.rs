//! The traits of `std::ops` and `std::cmp`, over the functions that bind C++'s operators.
//!
//! Invariant: only an operator that needs no `unsafe` gets a trait, and the first of two that would
//! implement the same trait wins.

use super::function::Binding;
use super::names::ROOT;
use super::overloads::{operands, operator_word};
use super::params::Operand;
use super::types::{Kind, Types, reference};
use super::{Context, indented};
use heck::ToUpperCamelCase;
use metart_model::{Scalar, TypeId};
use std::collections::HashSet;

const BINARY: [(&str, char); 10] = [
    ("add", '+'),
    ("sub", '-'),
    ("mul", '*'),
    ("div", '/'),
    ("rem", '%'),
    ("bitand", '&'),
    ("bitor", '|'),
    ("bitxor", '^'),
    ("shl", '<'),
    ("shr", '>'),
];

/// The traits that have been implemented, each with its operands.
#[derive(Default)]
pub struct Operators(HashSet<String>);

/// One side of an operator.
#[derive(Clone)]
struct Side {
    /// `None` for a text.
    id: Option<TypeId>,
    /// Its type, with no reference.
    ty: String,
    /// The function takes a reference to it.
    is_borrowed: bool,
    /// Rust's operators take one by value.
    is_value: bool,
}

impl Side {
    /// As the operand of an arithmetic operator.
    fn declared(&self) -> String {
        if self.is_value { self.ty.clone() } else { reference(&self.ty, false, "'r") }
    }

    /// The argument, from `name`, which is a reference if `is_reference`.
    fn argument(&self, name: &str, is_reference: bool) -> String {
        match (is_reference, self.is_borrowed) {
            (true, false) => format!("*{name}"),
            (false, true) => format!("&{name}"),
            _ => name.to_owned(),
        }
    }
}

/// A function that binds an operator.
struct Operator<'b, 'a> {
    binding: &'b Binding<'a>,
    word: &'static str,
    sides: Vec<Side>,
    /// The left side is changed.
    is_assigning: bool,
    path: String,
}

impl<'b, 'a> Operator<'b, 'a> {
    fn of(types: &Types, binding: &'b Binding<'a>) -> Option<Self> {
        let (function, member) = (binding.form.function, binding.form.member);
        let (word, _) = operator_word(function)?;
        let class = |id: TypeId, is_borrowed| {
            let (ty, is_value) = (types.spell(id, "'_"), types.kind(id).is_value());
            Side { id: Some(id), ty, is_borrowed, is_value }
        };
        let mut sides = Vec::from_iter(member.map(|it| class(it.class, true)));
        let mut is_assigning = binding.is_mutable;
        for (param, declared) in binding.params.iter().zip(&function.params) {
            sides.push(match (param.operand, types.kind(declared.ty)) {
                (Operand::Value(id), _) if types.kind(id).is_number() => {
                    Side { ty: param.ty.clone(), ..class(id, false) }
                }
                (Operand::Value(id), _) => class(id, false),
                (Operand::Reference(id), _) => class(id, true),
                (Operand::Text, _) => {
                    Side { id: None, ty: "str".to_owned(), is_borrowed: true, is_value: false }
                }
                (_, Kind::Reference { to, .. })
                    if sides.is_empty() && param.ty.contains("mut ") =>
                {
                    is_assigning = true;
                    class(to.ty, true)
                }
                _ => return None,
            });
        }
        let is_class = |it: &Side| it.id.is_some_and(|it| types.kind(it).is_class());
        let is_usable = binding.conditions.is_empty()
            && binding.form.twin.is_none()
            && sides.len() == operands(function)
            && (1..=2).contains(&sides.len())
            && sides.iter().any(is_class);
        let path = match member {
            Some(member) => format!("{}::{}", types.path(member.class), binding.name),
            None => {
                let scope = types.names.path_for(&function.name).scope;
                format!(
                    "{ROOT}{}{}",
                    String::from_iter(scope.iter().map(|it| format!("{it}::"))),
                    binding.name
                )
            }
        };
        is_usable.then_some(Operator { binding, word, sides, is_assigning, path })
    }

    /// The call, on operands that are references if `are_references`, and else as they are declared.
    fn call(&self, names: [&str; 2], are_references: bool) -> String {
        let argument = |(at, side): (usize, &Side)| {
            side.argument(
                names[at],
                are_references || !side.is_value || (at == 0 && self.is_assigning),
            )
        };
        let arguments: Vec<_> = self.sides.iter().enumerate().map(argument).collect();
        let unwrap = if self.binding.has_result { ".or_panic()" } else { "" };
        format!("unsafe {{ {}({}){unwrap} }}", self.path, arguments.join(", "))
    }

    fn has_sides_of(&self, other: &Operator) -> bool {
        self.sides.iter().map(|it| &it.ty).eq(other.sides.iter().map(|it| &it.ty))
    }
}

fn trait_name(word: &str) -> String {
    word.replace("bit", "bit_").to_upper_camel_case()
}

impl Operators {
    fn add(&mut self, generics: &str, name: &str, this: &str, items: &str) -> String {
        let key = format!("{name} for {this}").replace("'r", "'_");
        match self.0.insert(key) {
            true => format!("impl{generics} {name} for {this} {{\n{}}}\n", indented(items)),
            false => String::new(),
        }
    }

    pub fn implement(&mut self, context: &Context, bindings: &[Binding]) -> String {
        let types = &context.types;
        let mut all: Vec<_> = bindings.iter().filter_map(|it| Operator::of(types, it)).collect();
        all.sort_by_key(|it| &it.binding.name);
        let implement = |it: &Operator| match it.word {
            "index" => self.index(types, it, &all, bindings),
            "eq" | "cmp" => self.comparison(types, it, &all),
            word if word.ends_with("_assign") => self.assignment(types, it),
            _ => self.arithmetic(types, it),
        };
        all.iter().map(implement).collect()
    }

    /// The ways to write the right side: a reference to an opaque class may be one to its owner.
    fn right_sides(types: &Types, operator: &Operator) -> Vec<String> {
        let Some(side) = operator.sides.get(1) else { return vec![String::new()] };
        let owner = side.id.filter(|&it| {
            types.kind(it) == Kind::Opaque
                && operator.sides[0].id.is_some_and(|it| types.kind(it).is_class())
        });
        [side.declared()]
            .into_iter()
            .chain(owner.map(|_| format!("&'r rt::Borrowing<'r, {}>", side.ty)))
            .collect()
    }

    fn arithmetic(&mut self, types: &Types, operator: &Operator) -> String {
        let (left, output) = (&operator.sides[0], &operator.binding.output.ty);
        let (method, symbol) = match (operator.word, BINARY.iter().find(|it| it.0 == operator.word))
        {
            (_, Some(&found)) => found,
            ("neg", _) => ("neg", '-'),
            ("not" | "bitnot", _) => ("not", '!'),
            _ => return String::new(),
        };
        // A result cannot borrow an operand that is given by value.
        let can_borrow = operator.sides.iter().all(|it| {
            it.id.is_none_or(|id| !it.is_value || (!it.is_borrowed && !types.borrows(id)))
        });
        let is_borrowing = output.contains("'r");
        if operator.is_assigning
            || (is_borrowing
                && (!can_borrow || (left.is_value && operator.sides.iter().all(|it| it.is_value))))
        {
            return String::new();
        }
        let (name, mut text) = (format!("rt::ops::{}", trait_name(method)), String::new());
        for right in Self::right_sides(types, operator) {
            let generics = if right.contains("'r") || !left.is_value { "<'r>" } else { "" };
            let (argument, parameter) = match right.as_str() {
                "" => (String::new(), String::new()),
                _ => (format!("<{right}>"), format!(", __right: {right}")),
            };
            let body = format!(
                "{}{}",
                deref_right(operator, &right),
                operator.call(["self", "__right"], false)
            );
            let items = format!(
                "type Output = {output};\n#[inline]\nfn {method}(self{parameter}) -> {output} {{ {body} }}"
            );
            let added = self.add(generics, &format!("{name}{argument}"), &left.declared(), &items);
            if !added.is_empty() && !left.is_value && left.id.is_some() {
                let right = if right.is_empty() { "()" } else { &right };
                let items = format!(
                    "type Output = {output};\n#[inline]\nfn apply(&'r self, __right: {right}) -> {output} {{ {body} }}"
                );
                text += &self.add(
                    "<'r>",
                    &format!("rt::Operator<'r, '{symbol}', {right}>"),
                    &left.ty,
                    &items,
                );
            }
            text += &added;
        }
        text
    }

    fn assignment(&mut self, types: &Types, operator: &Operator) -> String {
        let left = &operator.sides[0];
        if !operator.is_assigning || operator.sides.len() != 2 {
            return String::new();
        }
        let implement = |right: String| {
            let body = format!(
                "{}_ = {};",
                deref_right(operator, &right),
                operator.call(["self", "__right"], false)
            );
            let items = format!(
                "#[inline]\nfn {}(&mut self, __right: {right}) {{ {body} }}",
                operator.word
            );
            let generics = if right.contains("'r") { "<'r>" } else { "" };
            self.add(
                generics,
                &format!("rt::ops::{}<{right}>", trait_name(operator.word)),
                &left.ty,
                &items,
            )
        };
        Self::right_sides(types, operator).into_iter().map(implement).collect()
    }

    fn comparison(&mut self, types: &Types, operator: &Operator, all: &[Operator]) -> String {
        let is_truth = |it: &&Operator| it.binding.output.ty == "bool" && !it.is_assigning;
        let ([left, right], "eq") = (&operator.sides[..], operator.word) else {
            return String::new();
        };
        // A string has its comparisons already.
        if !is_truth(&operator) || left.id.is_some_and(|it| types.is_string(it)) {
            return String::new();
        }
        let (forward, backward) = (["self", "__right"], ["__right", "self"]);
        let items = format!(
            "#[inline]\nfn eq(&self, __right: &{}) -> bool {{ {} }}",
            right.ty.replace("<'_>", "<'r>"),
            operator.call(forward, true)
        );
        let generics = if right.ty.contains("'_") { "<'r>" } else { "" };
        let argument = right.ty.replace("<'_>", "<'r>");
        let mut text =
            self.add(generics, &format!("rt::cmp::PartialEq<{argument}>"), &left.ty, &items);
        if text.is_empty() || left.ty != right.ty {
            return text;
        }
        let is_hashed = left
            .id
            .and_then(|it| types.library[it].protocols.as_ref())
            .is_some_and(|it| it.hash.is_some());
        if is_hashed {
            text += &self.add("", "rt::cmp::Eq", &left.ty, "");
        }
        let related = |word| {
            all.iter()
                .filter(move |it| it.word == word && it.has_sides_of(operator) && !it.is_assigning)
        };
        let three_way = related("cmp").find(|it| it.binding.output.ty.contains("Ordering"));
        let body = three_way.map(|it| it.call(forward, true)).or_else(|| {
            let less = related("lt").find(is_truth)?;
            Some(format!(
                "rt::compare(self == __right, || {}, || {})",
                less.call(forward, true),
                less.call(backward, true)
            ))
        });
        let items = body.map(|body| format!("fn partial_cmp(&self, __right: &{argument}) -> rt::Option<rt::cmp::Ordering> {{ {body} }}"));
        text.extend(items.map(|it| {
            self.add(generics, &format!("rt::cmp::PartialOrd<{argument}>"), &left.ty, &it)
        }));
        text
    }

    fn index(
        &mut self,
        types: &Types,
        operator: &Operator,
        all: &[Operator],
        bindings: &[Binding],
    ) -> String {
        let element = |it: &Operator| {
            let borrows_key = it.binding.params.iter().any(|it| it.ty.contains("'r"));
            it.binding.output.referent.filter(|&id| !types.has_lifetime(id) && !borrows_key)
        };
        let ([this, key], Some(id), false) =
            (&operator.sides[..], element(operator), operator.is_assigning)
        else {
            return String::new();
        };
        let (output, declared) = (types.spell(id, "'_"), key.declared().replace("'r ", ""));
        if declared.contains("'_") {
            return String::new();
        }
        let is_position = key.id.is_some_and(|it| matches!(types.kind(it), Kind::Number(it) if it.holds(2) && !matches!(it, Scalar::Float | Scalar::Double)));
        let size = super::loops::sequence_size(types, this.id, bindings).filter(|_| is_position);
        let check =
            size.map_or(String::new(), |size| format!("rt::check_index(__key as i128, {size}); "));
        let items = format!(
            "type Output = {output};\n#[inline]\nfn index(&self, __key: {declared}) -> &{output} {{ {check}{} }}",
            operator.call(["self", "__key"], false)
        );
        let mut text = self.add("", &format!("rt::ops::Index<{declared}>"), &this.ty, &items);
        let writes = |it: &&Operator| {
            it.word == "index"
                && it.is_assigning
                && it.has_sides_of(operator)
                && element(it) == Some(id)
                && it.binding.output.ty.contains("mut ")
        };
        if let Some(writer) = all.iter().find(writes).filter(|_| !text.is_empty()) {
            let items = format!(
                "#[inline]\nfn index_mut(&mut self, __key: {declared}) -> &mut {output} {{ {check}{} }}",
                writer.call(["self", "__key"], false)
            );
            text += &self.add("", &format!("rt::ops::IndexMut<{declared}>"), &this.ty, &items);
        }
        text
    }
}

/// The statement that makes a right side which is an owner into its object.
fn deref_right(operator: &Operator, right: &str) -> String {
    match right.contains("rt::Borrowing") {
        true => format!("let __right: &{} = __right; ", operator.sides[1].ty),
        false => String::new(),
    }
}
