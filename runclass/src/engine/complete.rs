//! What could follow a part of a line.
//!
//! Invariant: it works from types alone, and so runs nothing of the library.

use super::Engine;
use super::names::declared;
use crate::protocol::Completion;
use crate::syntax::{Expr, ExprKind, Verb, is_word_character, parse_expression, unquoted};
use metart::managed::parameters::fitting;
use metart::{Klass, Member, Method, Symbol, Type, container};

const KEYWORDS: &[&str] = &["assert", "delete", "for", "try", "using namespace"];

impl Engine {
    pub(super) fn complete(&self, line: &str) -> Completion {
        let Scan { openers, is_quoted } = scan(line);
        let call = openers.iter().rfind(|&&at| line[at..].starts_with('('));
        let method = call.and_then(|&at| self.callee(&operand_before(&line[..at])?));
        let overloads =
            method.map_or(&[][..], Method::overloads).iter().filter(|it| it.is_callable());
        let signatures = overloads.map(|it| it.signature()).collect();
        if is_quoted {
            return Completion { signatures, ..Completion::default() };
        }
        let before = line.trim_end_matches(|it| is_word_character(it) || it == ':');
        let word = line[before.len()..].trim_start_matches(':');
        let mut candidates = match before.strip_suffix('.').or_else(|| before.strip_suffix("->")) {
            Some(object) => self.members(object, word),
            None => self.globals(word, before.trim().is_empty()),
        };
        candidates.sort_unstable();
        candidates.dedup();
        Completion { word: word.to_owned(), candidates, signatures }
    }

    fn members(&self, object: &str, word: &str) -> Vec<String> {
        let classes = operand_before(object).map_or_else(Vec::new, |it| self.classes_of(&it));
        let names = classes.into_iter().flat_map(Klass::member_names);
        let is_wanted = |name: &&str| {
            name.starts_with(word) && (!word.is_empty() || !name.starts_with("operator"))
        };
        names.filter(is_wanted).map(str::to_owned).collect()
    }

    fn globals(&self, word: &str, starts_line: bool) -> Vec<String> {
        let verbs =
            Verb::ALL.iter().map(|it| it.1).chain(KEYWORDS.iter().copied()).filter(|_| starts_line);
        let library = declared().flat_map(|(name, _)| self.namespaces.short_forms(name));
        let names = library.map(|it| -> &str { it }).chain(self.variables.names()).chain(verbs);
        // A namespace or a class stands for all that is in it.
        let up_to_scope = |name: &str| {
            let rest = name.strip_prefix(word)?;
            let end = rest
                .find("::")
                .filter(|&at| !rest[..at].contains('<'))
                .map_or(rest.len(), |at| at + 2);
            Some(format!("{word}{}", &rest[..end]))
        };
        let mut found: Vec<_> = names.filter_map(up_to_scope).collect();
        let types: Vec<_> = found.iter().map(|name| format!("{name}::")).collect();
        let types: std::collections::HashSet<_> = types.into_iter().collect();
        found.retain(|name| !types.contains(name));
        if let Some((scope, start)) = word.rsplit_once("::") {
            let inside =
                self.namespaces.inside(scope).into_iter().filter(|name| name.starts_with(start));
            found.extend(inside.map(|name| format!("{scope}::{name}")));
        }
        found
    }

    /// The classes whose members follow a dot: a smart pointer's own, and its target's.
    pub(super) fn classes_of(&self, expr: &Expr) -> Vec<Klass> {
        let ty = self.type_of(expr).map(stripped);
        let target = ty.and_then(container::smart_target).map(|it| it.ty);
        ty.into_iter().chain(target).filter_map(|ty| Klass::of(ty).ok()).collect()
    }

    pub(super) fn member_of(&self, object: &Expr, name: &str) -> Option<Member> {
        self.classes_of(object).into_iter().find_map(|class| class.find_member(name).ok()?)
    }

    fn type_of(&self, expr: &Expr) -> Option<Type> {
        let result = |method: Method, count: usize| {
            fitting(method, count).chain(method.functions()).next().map(|it| it.result.ty)
        };
        match &expr.kind {
            ExprKind::Name(name) => {
                match (self.variables.get(&name.text), self.namespaces.find(&name.text).ok()?) {
                    (Some(variable), _) => variable.dynamic_type(),
                    (_, Some(Symbol::Variable(field))) => Some(field.ty()),
                    _ => None,
                }
            }
            ExprKind::Member(object, name) => match self.member_of(object, &name.text)? {
                Member::Field(field) => Some(field.ty()),
                Member::Method(_) => None,
            },
            ExprKind::Call(callee, args) => result(self.callee(callee)?, args.len()),
            ExprKind::Index(object, _) => {
                match ["operator[]", "at"].iter().find_map(|it| self.member_of(object, it)) {
                    Some(Member::Method(method)) => result(method, 1),
                    _ => self.type_of(object).map(|ty| ty.flattened().0),
                }
            }
            ExprKind::Braced(name, _) => self.namespaces.get_type(name).ok(),
            ExprKind::Cast(ty, _) | ExprKind::DynamicCast(ty, _) => {
                self.namespaces.get_type(&ty.name).ok()
            }
            ExprKind::Unary(_, operand) | ExprKind::Binary(_, operand, _) => self.type_of(operand),
            _ => None,
        }
    }

    fn callee(&self, expr: &Expr) -> Option<Method> {
        let member = match &expr.kind {
            ExprKind::Name(name) if self.variables.get(&name.text).is_none() => {
                return match self.namespaces.find(&name.text).ok()?? {
                    Symbol::Type(ty) => Klass::of(ty).ok().map(Klass::constructors),
                    Symbol::Function(method) => Some(method),
                    _ => None,
                };
            }
            ExprKind::Member(object, name) => self.member_of(object, &name.text),
            _ => self.member_of(expr, "operator()"),
        };
        match member? {
            Member::Method(method) => Some(method),
            Member::Field(_) => None,
        }
    }
}

fn stripped(ty: Type) -> Type {
    ty.referent().or(ty.pointee()).map_or(ty, |target| stripped(target.ty))
}

struct Scan {
    /// Where the brackets are that are still open.
    openers: Vec<usize>,
    /// The text ends inside quotes.
    is_quoted: bool,
}

fn scan(text: &str) -> Scan {
    let mut scan = Scan { openers: Vec::new(), is_quoted: false };
    for (at, character) in unquoted(text) {
        match character {
            '"' | '\'' => scan.is_quoted ^= true,
            '(' | '[' | '{' => scan.openers.push(at),
            ')' | ']' | '}' => _ = scan.openers.pop(),
            _ => {}
        }
    }
    scan
}

/// The chain of names, calls and indices that `text` ends in. In `T name`, that is the type.
fn operand_before(text: &str) -> Option<Expr> {
    /// Of the places where it might start, only the last so many are tried.
    const MAX_TRIES: usize = 200;
    let first = scan(text).openers.last().map_or(0, |at| at + 1);
    let breaks = text[first..]
        .match_indices(|it: char| " ,;=+-*/&|!<".contains(it))
        .map(|(at, _)| first + at + 1);
    let starts: Vec<usize> = [first].into_iter().chain(breaks).collect();
    let parsed = starts.iter().rev().take(MAX_TRIES).find_map(|&start| {
        let is_chain = |it: &Expr| !matches!(it.kind, ExprKind::Binary(..) | ExprKind::Assign(..));
        Some((start, parse_expression(&text[start..]).ok().filter(is_chain)?))
    });
    let (start, operand) = parsed?;
    let is_name =
        |it: &Expr| matches!(&it.kind, ExprKind::Name(name) if !KEYWORDS.contains(&&*name.text));
    let declared_type =
        parse_expression(&text[first..start]).ok().filter(|it| is_name(it) && is_name(&operand));
    let is_command = crate::syntax::Command::parse(text).is_some();
    Some(declared_type.filter(|_| !is_command).unwrap_or(operand))
}
