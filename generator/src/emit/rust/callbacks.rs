//! Calls from C++ into Rust: the arguments and the result of a closure or of an override.

use super::Context;
use super::conversions::Shape;
use super::names::Taken;
use super::params::is_size;
use super::types::{Kind, Types, reference};
use metart_model::{Function, Param, Scalar, StandardKind, TypeId, ViewFamily, measures};

pub struct Argument {
    pub name: String,
    pub ty: String,
    /// An expression over `__call`.
    pub value: String,
}

/// A function as Rust code implements it.
pub struct Incoming {
    pub arguments: Vec<Argument>,
    pub result: String,
    /// An expression over `__call` and `__result`, which gives the result to C++.
    pub finish: String,
}

impl Incoming {
    /// `life` is that of whatever the result refers to.
    pub fn of(context: &Context, function: &Function, life: &str) -> Incoming {
        let types = &context.types;
        let (mut arguments, mut taken, mut at) = (Vec::new(), Taken::default(), 0);
        taken.take(&types.names.local("this"));
        while let Some(param) = function.params.get(at) {
            let slice = function.params.get(at + 1).and_then(|it| bytes(types, param, it, at));
            let step = 1 + usize::from(slice.is_some());
            let (ty, value) = slice.unwrap_or_else(|| argument(types, function, at));
            arguments.push(Argument {
                name: taken.unique(types.names.parameter(&param.name, at)),
                ty,
                value,
            });
            at += step;
        }
        let (result, finish) = result(context, function, life);
        Incoming { arguments, result, finish }
    }

    pub fn values(&self) -> String {
        self.arguments.iter().map(|it| it.value.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// The type of a closure that stands for it.
    pub fn closure(&self, is_scoped: bool) -> String {
        let types: Vec<_> = self.arguments.iter().map(|it| it.ty.as_str()).collect();
        let result =
            if self.result == "()" { String::new() } else { format!(" -> {}", self.result) };
        let life = if is_scoped { "" } else { " + 'static" };
        format!("impl rt::ops::FnMut({}){result} + rt::Send{life}", types.join(", "))
    }

    /// A handler that calls the closure `name`, which is mutable.
    pub fn handler(&self, name: &str) -> String {
        format!("move |__call| {{ let __result = {name}({}); {} }}", self.values(), self.finish)
    }
}

/// The function that a `std::function` or a function type stands for, if a closure can.
pub fn callable<'a>(types: &Types<'a>, id: TypeId) -> Option<&'a Function> {
    types.library[id].callback.as_deref().filter(|it| it.enter.is_ok()).map(|it| &it.function)
}

/// Bytes, and the `size_t` after them.
fn bytes(types: &Types, data: &Param, length: &Param, at: usize) -> Option<(String, String)> {
    let Kind::Pointer(to) = types.kind(data.ty) else { return None };
    let is_bytes =
        matches!(types.kind(to.ty), Kind::Void | Kind::Number(Scalar::Char | Scalar::UnsignedChar));
    let is_length = types.kind(length.ty) == Kind::Number(Scalar::UnsignedLong)
        && measures(&length.name, &data.name);
    let value =
        format!("rt::bytes(*rt::argument(__call, {at}), *rt::argument(__call, {}))", at + 1);
    (to.is_const && is_bytes && is_length).then(|| ("&[u8]".to_owned(), value))
}

fn argument(types: &Types, function: &Function, at: usize) -> (String, String) {
    let param = &function.params[at];
    let place = |ty: &str| format!("rt::argument::<{ty}>(__call, {at})");
    let copy = |ty: String| (format!("{}.read()", place(&ty)), ty);
    let borrow = |id, is_mutable| {
        let object = format!("*{}", place(&types.spell(id, "'_")));
        (reference(&object, is_mutable, "'_"), types.reference(id, is_mutable, "'_"))
    };
    let (id, is_writable) = match types.kind(param.ty) {
        Kind::Reference { to, .. } => (to.ty, !to.is_const),
        kind => (param.ty, kind == Kind::Opaque && !types.is_string(param.ty)),
    };
    let is_reference = id != param.ty;
    // What follows a text may say where it ends, and then it need have no NUL.
    let may_be_delimited = function.params.get(at + 1).is_some_and(|next| {
        next.ty == param.ty
            || (types.kind(next.ty).is_number()
                && (next.name.is_empty() || metart_model::is_likely_length(&next.name)))
    });
    let (value, ty) = match (types.kind(id), types.standard(id)) {
        (Kind::Pointer(_), _) | (Kind::Function | Kind::Elements(..), _)
            if is_writable || !types.kind(id).is_value() =>
        {
            (format!("{} as _", place("u8")), types.spell(param.ty, "'_"))
        }
        (Kind::Pointer(to), _) if to.is_const && types.is_char(to.ty) && !may_be_delimited => {
            (format!("rt::c_str(*{})", place("_")), "rt::Option<&rt::CStr>".to_owned())
        }
        (Kind::Pointer(to), _) if types.kind(to.ty).is_class() => {
            let method = if to.is_const { "as_ref" } else { "as_mut" };
            let pointer = place(&format!("*mut {}", types.spell(to.ty, "'_")));
            (
                format!("{pointer}.read().{method}()"),
                format!("rt::Option<{}>", types.reference(to.ty, !to.is_const, "'_")),
            )
        }
        (Kind::Number(Scalar::UnsignedLong), _)
            if !is_writable && is_size(function, &param.name) =>
        {
            copy("usize".to_owned())
        }
        (Kind::Number(_) | Kind::Enum | Kind::Pointer(_), _) if !is_writable => {
            copy(types.spell(id, "'_"))
        }
        (_, Some(StandardKind::View { family: ViewFamily::StringView, element, .. }))
            if types.is_char(element.ty) && !(is_reference && is_writable) =>
        {
            (format!("&*rt::contiguous({})", borrow(id, false).0), "&[u8]".to_owned())
        }
        (kind, _) if kind.is_value() && !is_reference => copy(types.spell(id, "'_")),
        _ => borrow(id, is_writable),
    };
    (ty, value)
}

fn result(context: &Context, function: &Function, life: &str) -> (String, String) {
    let (types, id) = (&context.types, function.result.ty);
    let as_it_is = |ty: String| (ty, "rt::finish(__call, __result)".to_owned());
    match types.kind(id) {
        Kind::Void => as_it_is("()".to_owned()),
        Kind::Number(Scalar::UnsignedLong) if is_size(function, &function.name) => {
            as_it_is("usize".to_owned())
        }
        Kind::Pointer(to) if to.is_const && types.is_char(to.ty) => {
            (reference("rt::CStr", false, life), "rt::finish(__call, __result.as_ptr())".to_owned())
        }
        Kind::Pointer(to) if function.returns_owned && types.kind(to.ty).is_class() => {
            as_it_is(format!("rt::Option<{}>", types.owner(to.ty, "'static")))
        }
        Kind::Pointer(to) if to.is_const && types.kind(to.ty).is_class() => {
            as_it_is(format!("rt::Option<{}>", types.reference(to.ty, false, life)))
        }
        Kind::Reference { to, .. }
            if to.is_const
                && !types.is_raw(to.ty)
                && (types.kind(to.ty).is_value() || types.kind(to.ty) == Kind::Opaque) =>
        {
            as_it_is(types.reference(to.ty, false, life))
        }
        _ if types.is_raw(id) => as_it_is(format!("rt::Valid<{}>", types.spell(id, "'static"))),
        Kind::Opaque => match (types.owned_class(id), types.shape(id).zip(types.output(id))) {
            (Some(class), _) => (
                types.owner(class, "'static"),
                format!("rt::finish_moved(__call, rt::adopt::<{}, _>(__result)?)", types.path(id)),
            ),
            (_, Some((shape, ty))) if matches!(shape, Shape::Text) || types.input(id).is_some() => {
                (ty, "rt::finish_converted(__call, __result)".to_owned())
            }
            _ => (types.owner(id, "'static"), "rt::finish_moved(__call, __result)".to_owned()),
        },
        _ => as_it_is(types.spell(id, life)),
    }
}
