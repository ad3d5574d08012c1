//! Calls by name, where the name may be an operator that argument-dependent lookup finds.

use crate::lookup::loaded_function;
use crate::model::{is_operator, unqualified};
use crate::{Arg, Member, Method, Permit, Result, Type, Value};

/// The namespaces that argument-dependent lookup searches for a type, each ending in `::`.
fn namespaces(ty: Type) -> impl Iterator<Item = &'static str> {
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
    if let Ok(Some((object, Member::Method(method)))) = first.own_member(name)
        && method.accepts(&object, rest)
    {
        return Some((method, true));
    }
    let is_user_type = |it: &&Arg| it.ty().is_class() || it.ty().enumeration().is_some();
    let scopes = operands.iter().filter(is_user_type).flat_map(|it| namespaces(it.ty()));
    let mut free = scopes.filter_map(|scope| loaded_function(&format!("{scope}{name}")));
    free.find(|method| method.accepts(&Arg::VOID, operands)).map(|method| (method, false))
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
