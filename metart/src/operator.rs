//! Calls by name, where the name may be an operator that argument-dependent lookup finds.

use crate::lookup::loaded_function;
use crate::model::{is_operator, unqualified};
use crate::{Arg, Member, Method, Permit, Result, Type, Value, templates};

/// The namespaces that argument-dependent lookup searches for a type, each ending in `::`.
fn namespaces(ty: Type) -> impl Iterator<Item = &'static str> + Clone {
    ty.subobjects().iter().flat_map(|part| {
        let outer = |scope: &&'static str| {
            let name = scope.strip_suffix("::").unwrap_or(scope);
            (!scope.is_empty()).then(|| &name[..name.len() - unqualified(name).len()])
        };
        std::iter::successors(Some(part.ty.name()), outer).skip(1)
    })
}

/// The overload set of an operator, such as `operator==`, that can take these operands, and whether
/// it is a member of the first. A free one is sought in the operands' namespaces.
pub fn operator(name: &str, operands: &[Arg]) -> Option<(Method, bool)> {
    let (first, rest) = operands.split_first()?;
    let member = match first.own_member(name) {
        Ok(Some((object, Member::Method(method)))) => Some((object, method.completed())),
        _ => None,
    };
    let is_user_type = |it: &&Arg| it.ty().is_class() || it.ty().enumeration().is_some();
    let scopes = operands.iter().filter(is_user_type).flat_map(|it| namespaces(it.ty()));
    let free = || scopes.clone().filter_map(|scope| loaded_function(&format!("{scope}{name}")));
    let compiled = match member.filter(|(object, method)| method.accepts_described(object, rest)) {
        Some((object, method)) => Some((method, object, rest)),
        None => free()
            .find(|method| method.accepts_described(&Arg::VOID, operands))
            .map(|method| (method, Arg::VOID, operands)),
    };
    let found = compiled.map(|(method, _, args)| (method, args.len() < operands.len()));
    if !templates::is_active() || operands.iter().all(|it| it.ty().class().is_none()) {
        return found;
    }
    let symbol = name.trim_start_matches("operator");
    let members = member.iter().flat_map(|it| it.1.functions());
    let mut rivals: Vec<_> = members.filter(|it| it.stub_takes(rest.len())).collect();
    let as_member = || {
        let (object, method) = member?;
        method.select(&object, rest, &[]).is_ok().then_some((method, true))
    };
    if ONLY_MEMBERS.contains(&symbol) {
        return found.or_else(|| as_member().filter(|_| !rivals.is_empty()));
    }
    rivals.extend(free().flat_map(Method::functions).filter(|it| it.stub_takes(operands.len())));
    let has_fallback = operands.len() == 1 && symbol != "-" && symbol != "~"
        || symbol.ends_with('=') && !["<=", ">="].contains(&symbol)
        || ["<=>", "++", "--"].contains(&symbol);
    let is_settled = match compiled {
        Some((method, this, args)) => method.beats(&this, args, &rivals),
        // The operators of another library's instance are not listed.
        None => {
            rivals.is_empty() && (has_fallback || !operands.iter().any(|it| it.ty().is_deferred()))
        }
    };
    match (!is_settled).then(|| Method::expression(name, operands)) {
        None => found,
        Some(Some((expression, true))) => Some((expression, false)),
        // Where nothing else is tried, calling the expression gives the compiler's error.
        Some(Some((expression, false))) => found.or((!has_fallback).then_some((expression, false))),
        Some(None) => found.or_else(as_member),
    }
}

/// The operators that C++ looks for in the first operand's class alone.
const ONLY_MEMBERS: &[&str] = &["=", "->", "[]", "()"];

impl Type {
    /// Whether argument-dependent lookup for this type finds a free function of this qualified name.
    pub fn is_associated_with(self, function: &str) -> bool {
        let scope = &function[..function.len() - unqualified(function).len()];
        namespaces(self).any(|it| it == scope)
    }
}

impl<'a> Arg<'a> {
    /// Calls a method of the object that this is or points to. An operator may be a free function.
    #[inline(always)]
    pub fn call_by_name(self, permit: Permit, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        match self.own_method(name).filter(|_| !is_operator(name)) {
            Some(method) => method.run(permit, &self, args),
            None => self.copy_fields().find_and_call(permit, name, args).map(Value::copy_fields),
        }
    }

    #[inline(never)]
    fn find_and_call(self, permit: Permit, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        if let Some(function) = self.pointed_function().filter(|_| name == "operator()") {
            return function?.run(permit, &Arg::VOID, args);
        }
        if is_operator(name) && !self.own_method(name).is_some_and(|it| it.accepts(&self, args)) {
            let operands = [&[self.object(permit).unwrap_or(self)], args].concat();
            if let Some((method, false)) = operator(name, &operands) {
                return method.run(permit, &Arg::VOID, &operands);
            }
        }
        let (object, method) = self.method_named(permit, name)?;
        method.run(permit, &object, args)
    }
}
