//! What a function may keep of its arguments, and which of them its result borrows.

use super::Context;
use super::pointers::Lent;
use super::types::{Kind, Types};
use metart_model::{Custody, Function, TypeId, enclosing, is_operator, unqualified};

/// The answers for one function, called with some of its arguments.
pub struct Borrows {
    /// The result borrows the object that the method is called on.
    pub receiver: bool,
    /// For each argument, whether the result borrows it.
    pub params: Vec<bool>,
    /// For each argument, whether the library may point to it after the call.
    pub is_kept: Vec<bool>,
}

impl Borrows {
    /// `class` has the function as a member, by inheritance or not.
    pub fn of(
        context: &Context,
        function: &Function,
        class: Option<TypeId>,
        count: usize,
    ) -> Borrows {
        let types = &context.types;
        let (params, pointers) = (&function.params[..count], &types.pointers);
        let receiver = class.filter(|_| function.needs_object());
        let lent: Vec<_> = params
            .iter()
            .map(|it| {
                let id = match types.kind(it.ty) {
                    Kind::Pointer(to) | Kind::Reference { to, .. } => to.ty,
                    _ => it.ty,
                };
                let is_text =
                    types.library.class(id).is_none() || context.text_constructor(id).is_some();
                Lent { is_text, ..pointers.lent(it.ty) }
            })
            .collect();
        let is_vouched_for = function.is_safe == Some(true);
        let is_kept = |at: usize| match params[at].custody {
            Custody::Takes => false,
            Custody::Borrows | Custody::Keeps => !function.is_constructor(),
            Custody::Unknown => {
                !is_vouched_for && may_be_kept(types, function, class, at, &lent[at])
            }
        };
        let is_kept = (0..count).map(is_kept).collect();
        let is_stated = function.bounds_result || function.params.iter().any(|it| it.bounds_result);
        let result = function.result.ty;
        let target = match types.kind(result) {
            Kind::Pointer(to) if function.returns_owned => Err(to.ty),
            Kind::Pointer(to) | Kind::Reference { to, .. } => Ok(to.ty),
            _ => Err(result),
        };
        let borrows_param = |(at, lent): (usize, &Lent)| match target {
            _ if params[at].bounds_result => true,
            _ if params[at].custody == Custody::Takes => false,
            _ if function.is_constructor() && params[at].custody != Custody::Unknown => true,
            _ if is_stated => false,
            Ok(_) if is_vouched_for && receiver.is_some() => false,
            Ok(target) => {
                pointers.may_lead_into(target, lent) || (receiver.is_none() && lent.is_object)
            }
            Err(_) if is_vouched_for && !types.borrows(result) => false,
            Err(object) => {
                let is_copy = lent.targets.first().is_some_and(|it| it.0 == object);
                let is_large = |it: &(TypeId, bool)| !types.kind(it.0).is_number();
                let contents = pointers.contents(object);
                let points_into = lent.targets.iter().any(is_large)
                    && contents.borrowed().any(|it| pointers.may_lead_into(it.target, lent));
                points_into || (!is_copy && pointers.may_keep(object, lent))
            }
        };
        let borrows_receiver = |class: TypeId| match target {
            _ if is_stated => function.bounds_result,
            Ok(_) => true,
            Err(object) if types.borrows(object) => true,
            Err(object) => {
                let lent = pointers.lent_object(class, function.is_const);
                object != class && !is_vouched_for && pointers.may_keep(object, &lent)
            }
        };
        Borrows {
            receiver: receiver.is_some_and(borrows_receiver),
            params: lent.iter().enumerate().map(borrows_param).collect(),
            is_kept,
        }
    }
}

/// Whether something that the function can write has room for the argument at `at`.
fn may_be_kept(
    types: &Types,
    function: &Function,
    class: Option<TypeId>,
    at: usize,
    lent: &Lent,
) -> bool {
    let (library, pointers) = (types.library, &types.pointers);
    if lent.targets.is_empty() {
        return false;
    }
    let writable =
        function.params.iter().enumerate().filter_map(|(other, it)| match types.kind(it.ty) {
            Kind::Pointer(to) | Kind::Reference { to, .. } if other != at && !to.is_const => {
                Some(to.ty)
            }
            _ => None,
        });
    let receiver = class.filter(|_| function.needs_object() && !function.is_const);
    // An assignment gives a class no pointer but those of its source.
    let is_assigned = receiver.is_some_and(|it| {
        function.name == "operator=" && lent.targets[0].0 == it && !types.borrows(it)
    });
    if !is_assigned && receiver.into_iter().chain(writable).any(|it| pointers.may_keep(it, lent)) {
        return true;
    }
    if function.is_constructor() || (function.needs_object() && function.is_const) {
        return false;
    }
    // An override may have state of its own, and any other function may use a static variable. A
    // const reference takes temporaries too, so it counts only where there is room for it.
    let is_free = !function.needs_object() && !is_operator(unqualified(&function.name));
    let variables = match class.and_then(|it| library.class(it)) {
        Some(class) => &class.statics,
        None => &library.variables,
    };
    let mut holders = variables.iter().filter(|it| {
        !it.ty.is_const
            && it.constant.is_none()
            && !matches!(types.kind(it.ty.ty), Kind::Array(..) | Kind::Elements(..))
            && (class.is_some() || enclosing(&it.name) == enclosing(&function.name))
    });
    (lent.is_object && !lent.targets[0].1 && (is_free || function.is_virtual))
        || holders.any(|it| pointers.has_room_for(it.ty.ty, lent))
}
