//! What a function may keep of its arguments, and which of them its result borrows.

use super::Context;
use super::pointers::{Lent, Pointer};
use super::types::{Kind, Types};
use metart_model::{
    Custody, Function, Param, StandardKind, TypeId, enclosing, is_operator, unqualified,
};

/// The answers for one function, called with some of its arguments.
pub struct Borrows {
    /// The result borrows the object that the method is called on.
    pub receiver: bool,
    /// For each argument, whether the result borrows it.
    pub params: Vec<bool>,
    /// For each argument, whether the library may point to it after the call.
    pub is_kept: Vec<bool>,
    /// What else the caller has to promise, since no lifetime can say it.
    pub conditions: Vec<String>,
}

/// What a function gives.
#[derive(Clone, Copy)]
enum Given {
    /// A pointer or a reference to an object of this type, which lies somewhere else.
    Place(TypeId),
    Object(TypeId),
}

struct Call<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    /// The class that has the function as a member, by inheritance or not.
    class: Option<TypeId>,
    receiver: Option<TypeId>,
    given: Given,
    is_vouched_for: bool,
    /// A rule says what the result borrows.
    is_stated: bool,
}

impl Borrows {
    /// `class` has the function as a member, by inheritance or not.
    pub fn of(
        context: &Context,
        function: &Function,
        class: Option<TypeId>,
        count: usize,
    ) -> Borrows {
        let result = function.result.ty;
        let call = Call {
            context,
            function,
            class,
            receiver: class.filter(|_| function.needs_object()),
            given: match context.types.kind(result) {
                Kind::Pointer(to) if function.returns_owned => Given::Object(to.ty),
                Kind::Pointer(to) | Kind::Reference { to, .. } => Given::Place(to.ty),
                _ => Given::Object(result),
            },
            is_vouched_for: function.is_safe == Some(true),
            is_stated: function.bounds_result || function.params.iter().any(|it| it.bounds_result),
        };
        let (passed, defaulted) = function.params.split_at(count);
        let names = &context.types.names;
        let keepers = passed.iter().enumerate().filter(|it| call.may_keep_own_object(it.1));
        let keepers = keepers.map(|(at, it)| {
            let name = names.parameter(&it.name, at);
            format!("`{name}` may keep a pointer to this object, or into it, which has to stay valid while it does.")
        });
        let temporaries = defaulted.iter().zip(count..).filter(|it| call.may_give_default(it.0));
        let temporaries = temporaries.map(|(it, at)| {
            let name = names.parameter(&it.name, at);
            format!("The result does not point into the default of `{name}`, which may end with the call.")
        });
        Borrows {
            receiver: call.receiver.is_some_and(|it| call.borrows_receiver(it)),
            params: passed.iter().map(|it| call.borrows_param(it)).collect(),
            is_kept: (0..count).map(|at| call.is_kept(at)).collect(),
            conditions: keepers.chain(temporaries).collect(),
        }
    }
}

/// The type that a parameter refers or points to, or else its own.
fn referent(types: &Types, param: &Param) -> TypeId {
    match types.kind(param.ty) {
        Kind::Pointer(to) | Kind::Reference { to, .. } => to.ty,
        _ => param.ty,
    }
}

/// The type of the object that a function can write through this parameter.
fn written(types: &Types, param: &Param) -> Option<TypeId> {
    match types.kind(param.ty) {
        Kind::Pointer(to) | Kind::Reference { to, .. } if !to.is_const => Some(to.ty),
        _ => None,
    }
}

impl Call<'_> {
    fn lent(&self, param: &Param) -> Lent {
        let types = &self.context.types;
        let id = referent(types, param);
        let is_text =
            types.library.class(id).is_none() || self.context.text_constructor(id).is_some();
        Lent { is_text, ..types.pointers.lent(param.ty) }
    }

    fn borrows_param(&self, param: &Param) -> bool {
        let types = &self.context.types;
        match self.given {
            _ if param.bounds_result => true,
            _ if param.custody == Custody::Takes => false,
            _ if self.function.is_constructor() && param.custody != Custody::Unknown => true,
            _ if self.is_stated => false,
            Given::Place(_) if self.is_vouched_for && self.receiver.is_some() => false,
            Given::Place(target) => self.may_lie_in(target, param),
            Given::Object(_) if self.is_vouched_for && !types.borrows(self.function.result.ty) => {
                false
            }
            Given::Object(object) => {
                let (pointers, lent) = (&types.pointers, self.lent(param));
                let is_copy = lent.targets.first().is_some_and(|it| it.0 == object);
                let is_large = |it: &(TypeId, bool)| !types.kind(it.0).is_number();
                let leads_there = |it: &Pointer| {
                    pointers.may_lead_into(it.target, &lent) || self.is_hiding(param)
                };
                let points_into = lent.targets.iter().any(is_large)
                    && pointers.contents(object).borrowed().any(leads_there);
                points_into || (!is_copy && pointers.may_keep(object, &lent))
            }
        }
    }

    /// Whether the argument is an object of a class that Rust takes as it is.
    fn is_unconverted(&self, param: &Param) -> bool {
        let (types, id) = (&self.context.types, referent(&self.context.types, param));
        !self.lent(param).is_text
            && types.shape(id).is_none()
            && (id != param.ty || types.kind(id) == Kind::Opaque)
    }

    /// Whether the argument has state of unknown type, in which anything may lie.
    fn is_hiding(&self, param: &Param) -> bool {
        let types = &self.context.types;
        self.is_unconverted(param)
            && types.pointers.reachable(referent(types, param)).has_hidden_state
    }

    /// Whether a result that refers to a `target` may refer into this argument.
    fn may_lie_in(&self, target: TypeId, param: &Param) -> bool {
        let (types, pointers) = (&self.context.types, &self.context.types.pointers);
        if let Some(class) = self.receiver {
            return pointers.may_lead_into(target, &self.lent(param))
                || (target != class && self.is_hiding(param));
        }
        // An argument that is moved from stays where it is, and a copy may share what it holds.
        let holds_one = |param: &Param| {
            let id = referent(types, param);
            let is_whole = id != param.ty || types.kind(id) == Kind::Opaque;
            let lent = if is_whole { pointers.lent_object(id, true) } else { self.lent(param) };
            pointers.may_lead_into(target, &lent)
        };
        // Where the types show no source, it may be a cast of any argument.
        let may_be_cast =
            || self.is_unconverted(param) && !self.function.params.iter().any(holds_one);
        // With nothing to borrow, any other pointer stays raw.
        let is_followed = !matches!(types.kind(self.function.result.ty), Kind::Pointer(_))
            || types.is_char(target);
        holds_one(param)
            || self.lent(param).is_object
            || (is_followed && (self.is_hiding(param) || may_be_cast()))
    }

    fn borrows_receiver(&self, class: TypeId) -> bool {
        let (types, pointers) = (&self.context.types, &self.context.types.pointers);
        let object = match self.given {
            _ if self.is_stated => return self.function.bounds_result,
            Given::Object(object) if !types.borrows(object) => object,
            _ => return true,
        };
        let is_value = types.is_copyable(object)
            && !matches!(types.standard(object), Some(StandardKind::Erased { .. }));
        let methods = types.library.class(class).into_iter().flat_map(|it| &it.methods);
        let has = |name: &str| methods.clone().any(|it| it.name == name);
        if self.is_vouched_for || (object == class && is_value) {
            // Another iterator leads where this one does, whatever its fields show.
            let is_iterator = has("operator++") && has("operator*");
            return !self.is_vouched_for
                && is_iterator
                && pointers.reachable(class).leads_elsewhere();
        }
        let mut lent = pointers.lent_object(class, self.function.is_const);
        // The hidden state of a cursor or a closure may well point to a receiver of any kind.
        lent.is_object |= !is_value;
        let (own, theirs) = (pointers.contents(object), pointers.reachable(class));
        let leads_to_part = |it: &Pointer| {
            theirs.parts.contains(&it.target)
                && !own.parts.contains(&it.target)
                && (types.kind(it.target).is_class() || !it.is_copied)
        };
        pointers.may_keep(object, &lent)
            || (!theirs.parts.contains(&object) && own.pointers.iter().any(leads_to_part))
    }

    fn is_kept(&self, at: usize) -> bool {
        match self.function.params[at].custody {
            Custody::Takes => false,
            Custody::Borrows | Custody::Keeps => !self.function.is_constructor(),
            Custody::Unknown => !self.is_vouched_for && self.may_be_kept(at),
        }
    }

    /// Whether `holder` has a pointer that it does not own, and that could lead to a part of what is lent.
    fn may_point_into(&self, holder: TypeId, lent: &Lent) -> bool {
        let types = &self.context.types;
        types.pointers.contents(holder).borrowed().any(|it| {
            (types.kind(it.target).is_class() || types.is_char(it.target))
                && types.pointers.may_lead_into(it.target, lent)
        })
    }

    /// Whether something that the function can write has room for the argument at `at`.
    fn may_be_kept(&self, at: usize) -> bool {
        let (types, function, class) = (&self.context.types, self.function, self.class);
        let (library, pointers) = (types.library, &types.pointers);
        let lent = &self.lent(&function.params[at]);
        if lent.targets.is_empty() {
            return false;
        }
        let others = function.params.iter().enumerate().filter(|it| it.0 != at);
        let writable = others.filter_map(|it| written(types, it.1));
        let receiver = self.receiver.filter(|_| !function.is_const);
        // An assignment gives a class no pointer but those of its source.
        let is_assigned = receiver.is_some_and(|it| {
            function.name == "operator=" && lent.targets[0].0 == it && !types.borrows(it)
        });
        let may_keep = |it| pointers.may_keep(it, lent) || self.may_point_into(it, lent);
        if !is_assigned && receiver.into_iter().chain(writable).any(may_keep) {
            return true;
        }
        if let Some(class) = self.receiver.filter(|_| function.is_const) {
            let contents = pointers.contents(class);
            let parts = contents.parts.iter().filter_map(|&it| library.class(it));
            let mut fields = parts.flat_map(|it| &it.fields);
            return lent.targets[0].0 != class
                && fields.any(|it| it.is_mutable && pointers.has_room_for(it.ty.ty, lent));
        }
        if function.is_constructor() {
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

    /// Whether a method or a constructor may leave its own object's address in this argument.
    fn may_keep_own_object(&self, param: &Param) -> bool {
        let (types, is_new) = (&self.context.types, self.function.is_constructor());
        let own = self.class.filter(|_| is_new).or(self.receiver);
        let Some((own, holder)) = own.zip(written(types, param)) else { return false };
        let (mut lent, inside) =
            (types.pointers.lent_object(own, false), types.pointers.contents(own));
        lent.targets.retain(|it| inside.parts.contains(&it.0));
        // Another object of the class is a source, or is swapped with.
        lent.targets.iter().all(|it| it.0 != holder)
            && (types.pointers.has_room_for(holder, &lent)
                || (!is_new && self.may_point_into(holder, &lent)))
    }

    /// Whether the result may refer to the temporary that C++ makes for an argument which is left out.
    fn may_give_default(&self, param: &Param) -> bool {
        let (types, result) = (&self.context.types, self.function.result.ty);
        let lent = types.pointers.lent_object(referent(types, param), true);
        let contents = types.pointers.contents(result);
        matches!(types.kind(param.ty), Kind::Reference { to, .. } if to.is_const)
            && !self.function.is_constructor()
            && (param.bounds_result || !self.is_stated)
            && (contents.borrowed())
                .any(|it| it.is_const && types.pointers.may_lead_into(it.target, &lent))
    }
}
