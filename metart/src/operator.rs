//! Finds the overloads of an operator, among members and by argument-dependent lookup.

use crate::lookup::loaded_function;
use crate::model::unqualified;
use crate::{Arg, Member, Method, Type};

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
