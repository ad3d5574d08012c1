//! The Rust name of each overload. `docs/rust.md` states the rule.

use super::names::{Taken, identifier, short_hash, snake, without_scopes, words};
use super::params::{closure_type, is_size};
use super::types::{Kind, Types};
use metart_model::{
    Access, Function, FunctionKind, RefQualifier, Scalar, TypeId, is_operator, unqualified,
};
use std::collections::BTreeMap;

const OPERATORS: &str = "+ add - sub * mul / div % rem & bitand | bitor ^ bitxor << shl >> shr \
    += add_assign -= sub_assign *= mul_assign /= div_assign %= rem_assign &= bitand_assign \
    |= bitor_assign ^= bitxor_assign <<= shl_assign >>= shr_assign == eq != ne < lt <= le > gt >= ge \
    <=> cmp = assign [] index () call -> arrow ->* arrow_member && and || or , comma";
const UNARY_OPERATORS: &str =
    "+ pos - neg * deref & address ! not ~ bitnot ++ inc -- dec -> arrow () call [] index";
const POSTFIX_OPERATORS: &str = "++ post_inc -- post_dec";

pub fn operands(function: &Function) -> usize {
    function.params.len() + usize::from(function.needs_object())
}

/// Such as `add_assign` for `operator+=`, and what follows the symbol: a template's arguments.
pub fn operator_word(function: &Function) -> Option<(&'static str, &str)> {
    let written = unqualified(&function.name).strip_prefix("operator")?;
    let tables = match operands(function) {
        1 => [UNARY_OPERATORS, ""],
        _ => [OPERATORS, POSTFIX_OPERATORS],
    };
    let all: Vec<_> = tables.iter().flat_map(|it| it.split_whitespace()).collect();
    let found = all.chunks(2).filter_map(|it| Some((it[1], written.strip_prefix(it[0])?)));
    found
        .filter(|it| it.1.is_empty() || it.1.trim_start().starts_with('<'))
        .min_by_key(|it| it.1.len())
}

/// Whether it is a copy or a move constructor, and then whether it moves.
pub fn copies(types: &Types, function: &Function) -> Option<bool> {
    match types.kind(function.params.first()?.ty) {
        Kind::Reference { to, is_rvalue }
            if function.is_constructor()
                && function.required() <= 1
                && to.ty == function.result.ty =>
        {
            Some(is_rvalue)
        }
        _ => None,
    }
}

/// The name that all of its overloads begin with.
fn stem(types: &Types, function: &Function) -> String {
    let name = unqualified(&function.name);
    match (function.kind, copies(types, function), operator_word(function)) {
        (_, Some(is_move), _) => if is_move { "new_move" } else { "new_copy" }.to_owned(),
        (FunctionKind::Constructor, ..) => "new".to_owned(),
        (FunctionKind::Conversion, ..) => {
            format!("to_{}", type_word(types, function.result.ty, false))
        }
        (.., Some((word, arguments))) => snake(&format!("op_{word} {}", without_scopes(arguments))),
        _ if is_operator(name) => {
            snake(&name.replacen("operator", "op", 1).replace("[]", " array"))
        }
        _ => snake(&without_scopes(name)),
    }
}

/// What a parameter adds to a name. `is_exact` tells apart those that would add the same.
fn type_word(types: &Types, id: TypeId, is_exact: bool) -> String {
    let inner = |id| type_word(types, id, is_exact);
    let constant = |is_const| if is_const && is_exact { "const_" } else { "" };
    match types.kind(id) {
        Kind::Number(Scalar::Char) => "char".to_owned(),
        Kind::Number(Scalar::LongLong) => "longlong".to_owned(),
        Kind::Number(Scalar::UnsignedLongLong) => "ulonglong".to_owned(),
        Kind::Number(Scalar::Nullptr) => "null".to_owned(),
        Kind::Number(it) if it.is_character() || it == Scalar::LongDouble => {
            words(it.name().trim_end_matches("_t"))
        }
        Kind::Number(it) => types.number(it),
        Kind::Void => "void".to_owned(),
        Kind::Function => "fn".to_owned(),
        Kind::Pointer(to) if to.is_const && types.is_char(to.ty) => "str".to_owned(),
        Kind::Pointer(to) => format!("{}{}_ptr", constant(to.is_const), inner(to.ty)),
        Kind::Reference { to, is_rvalue: true } => format!("{}_moved", inner(to.ty)),
        Kind::Reference { to, .. } if is_exact && !to.is_const => format!("{}_mut", inner(to.ty)),
        Kind::Reference { to, .. } => inner(to.ty),
        Kind::Array(element, len) => format!("{}_{len}", inner(element)),
        Kind::Elements(element, _) => format!("{}_array", inner(element)),
        Kind::Enum | Kind::Plain | Kind::Opaque => {
            snake(&without_scopes(unqualified(&types.library[id].name)))
                .trim_matches('_')
                .to_owned()
        }
    }
}

/// What tells it from the overloads that have the same parameters.
fn receiver_suffix(function: &Function, overloads: &[&Function]) -> String {
    let has_twin = |differs: &dyn Fn(&Function) -> bool| {
        overloads.iter().any(|it| same_parameters(it, function) && differs(it))
    };
    let is_moved = |it: &Function| it.ref_qualifier == RefQualifier::Rvalue;
    let suffixes = [
        (
            "_mut",
            !function.is_const && has_twin(&|it| it.is_const && is_moved(it) == is_moved(function)),
        ),
        ("_volatile", function.is_volatile && has_twin(&|it| !it.is_volatile)),
        ("_moved", is_moved(function) && has_twin(&|it| !is_moved(it))),
    ];
    suffixes.iter().filter(|it| it.1).map(|it| it.0).collect()
}

fn same_parameters(left: &Function, right: &Function) -> bool {
    left.params.iter().map(|it| it.ty).eq(right.params.iter().map(|it| it.ty))
}

/// The names that an overload may have, shortest first.
fn candidates(
    types: &Types,
    stem: &str,
    function: &Function,
    overloads: &[&Function],
) -> Vec<String> {
    let rank = |it: &Function| (it.access, it.required());
    let is_simplest =
        overloads.iter().all(|it| same_parameters(it, function) || rank(function) < rank(it));
    let suffix = receiver_suffix(function, overloads);
    let named = |count: usize, is_exact: bool| {
        let words = function.params[..count].iter().map(|it| match types.kind(it.ty) {
            Kind::Number(Scalar::UnsignedLong) if is_size(function, &it.name) => {
                "_usize".to_owned()
            }
            _ if closure_type(types, it).is_some() && !is_exact => "_fn".to_owned(),
            _ => format!("_{}", type_word(types, it.ty, is_exact)),
        });
        format!("{stem}{}{suffix}", String::from_iter(words))
    };
    let (required, all) = (function.required(), function.params.len());
    vec![
        named(if is_simplest { 0 } else { required }, false),
        named(required, true),
        named(all, true),
        format!("{stem}_{}", short_hash(&function.signature)),
    ]
}

/// The name of each of `functions`, which share a class or a namespace. It takes them.
pub fn name_all(types: &Types, functions: &[&Function], taken: &mut Taken) -> Vec<String> {
    let stems: Vec<_> = functions.iter().map(|it| stem(types, it)).collect();
    // Where `Get` and `get` would meet, each keeps its own spelling.
    let is_ordinary = |it: &Function| !it.is_constructor() && !is_operator(unqualified(&it.name));
    let mut spellings = BTreeMap::<&str, Vec<&str>>::new();
    for (function, stem) in functions.iter().zip(&stems).filter(|it| is_ordinary(it.0)) {
        spellings.entry(stem).or_default().push(&function.name);
    }
    let mut sets = BTreeMap::<String, Vec<usize>>::new();
    for (at, (function, stem)) in functions.iter().zip(&stems).enumerate() {
        let meets =
            is_ordinary(function) && spellings[&**stem].iter().any(|it| *it != function.name);
        let stem = if meets { without_scopes(unqualified(&function.name)) } else { stem.clone() };
        sets.entry(stem).or_default().push(at);
    }
    let mut wanted = Vec::new();
    for (stem, members) in &sets {
        let overloads: Vec<_> = members.iter().map(|&at| functions[at]).collect();
        let all: Vec<_> =
            overloads.iter().map(|it| candidates(types, stem, it, &overloads)).collect();
        let mut tiers = vec![0; all.len()];
        for _ in 1..all[0].len() {
            let name = |at: usize| &all[at][tiers[at]];
            let meets = |at: usize, other: usize| {
                other != at
                    && name(other) == name(at)
                    && overloads[other].access <= overloads[at].access
            };
            let clashing: Vec<_> =
                (0..all.len()).filter(|&at| (0..all.len()).any(|it| meets(at, it))).collect();
            clashing.into_iter().for_each(|at| tiers[at] += 1);
        }
        for ((&at, names), tier) in members.iter().zip(&all).zip(tiers) {
            let function = functions[at];
            let claim =
                (function.access != Access::Public, names[tier] != *stem, &function.signature);
            wanted.push((claim, identifier(&names[tier]), at));
        }
    }
    wanted.sort();
    let mut names = vec![String::new(); functions.len()];
    wanted.into_iter().for_each(|(_, name, at)| names[at] = taken.unique(name));
    names
}

/// `name` with a further word. An underscore that only escaped a keyword goes.
pub fn extended(name: &str, word: &str) -> String {
    let bare = name.strip_suffix('_').filter(|it| identifier(it) == name).unwrap_or(name);
    identifier(&format!("{bare}_{word}"))
}

/// The name of the form of `function` that takes `count` arguments, where it has default ones.
pub fn with_defaults(name: &str, function: &Function, count: usize) -> String {
    match function.params[..count].last().filter(|_| count > function.required()) {
        None => name.to_owned(),
        Some(last) if last.name.is_empty() => extended(name, &format!("with_{count}")),
        Some(last) => extended(name, &format!("with_{}", snake(&last.name).trim_matches('_'))),
    }
}
