//! The error messages of calls: why one is refused, and which overloads there are.

use super::choose::{CallArgs, Mismatch};
use super::{ConversionSearch, Method};
use crate::error::{error, some_of};
use crate::model::Function;
use crate::{Error, ErrorKind, Form, Live, Shape, Type, suggest};

fn arguments(call: CallArgs) -> String {
    let unnamed = call.args.len().saturating_sub(call.names.len());
    let shown = call.args.iter().enumerate().map(|(at, arg)| match at.checked_sub(unnamed) {
        Some(named) => format!("{} = {}", call.names[named], arg.shape()),
        None => arg.shape().to_string(),
    });
    shown.collect::<Vec<_>>().join(", ")
}

/// What to do about a mismatch that has a well-known cause.
fn cure(from: Shape, to: Type) -> &'static str {
    let wanted = to.without_reference();
    if wanted.enumeration().is_some() && from.ty.scalar().is_some() && from.is_value() {
        return ": pass one of its enumerators";
    }
    let Some(target) = to.referent().or(to.pointee()).filter(|it| !it.is_const) else { return "" };
    match from.form {
        Form::Text | Form::TerminatedText => {
            ": it may be written, so pass a buffer or a string object"
        }
        _ if from.is_const && from.ty.is_a(target.ty) => ": it is const",
        Form::Immediate | Form::Rvalue if from.ty.is_a(target.ty) => {
            ": it may be written, so pass a variable"
        }
        _ => "",
    }
}

#[cold]
pub(super) fn no_conversion(from: Shape, to: Type) -> Error {
    let undescribed = layout_only(to.without_reference()).map(|it| format!("; {it}"));
    let (cure, undescribed) = (cure(from, to), undescribed.unwrap_or_default());
    error!(Mismatch, "a `{from}` does not convert to `{to}`{cure}{undescribed}")
}

/// That a class's constructors and methods are not described, and the cure.
#[cold]
pub(crate) fn layout_only(ty: Type) -> Option<String> {
    Some(format!("only the layout of `{ty}` is described: {}", ty.class()?.layout_only.as_ref()?))
}

#[cold]
pub(super) fn ambiguous_conversion(from: Shape, to: Type) -> Error {
    error!(
        Mismatch,
        "a `{from}` converts to `{to}` in more than one way: call the conversion first"
    )
}

fn reason(function: &Function<Live>, mismatch: &Mismatch, call: CallArgs) -> String {
    let name = |at: usize| match function.params[at].name.as_str() {
        "" => format!("parameter {}", at + 1),
        name => format!("`{name}`"),
    };
    match *mismatch {
        Mismatch::Template if !call.names.is_empty() && crate::templates::is_active() => {
            "it is a template, which takes no keywords".to_owned()
        }
        Mismatch::Template => "it is a template: name an instance with --instantiate".to_owned(),
        Mismatch::Count => match (function.required(), function.params.len()) {
            (1, 1) => "it takes 1 argument".to_owned(),
            (least, most) if least == most => format!("it takes {most} arguments"),
            (least, most) => format!("it takes {least} to {most} arguments"),
        },
        Mismatch::UnknownName(ref wrong) => {
            let known = function.params.iter().map(|param| &param.name);
            format!("it has no parameter `{wrong}`{}", suggest::hint(wrong, known))
        }
        Mismatch::GivenTwice(at) => format!("{} is given twice", name(at)),
        Mismatch::Missing(at) => format!("{} is not given", name(at)),
        Mismatch::NoObject => "it needs an object".to_owned(),
        Mismatch::ConstObject => "the object is const, and this method is not".to_owned(),
        Mismatch::ValueCategory => "its `&` or `&&` does not fit the object".to_owned(),
        Mismatch::Argument { argument, parameter } => {
            let cause = no_conversion(call.args[argument].shape(), function.params[parameter].ty);
            format!("argument {}: {cause}", argument + 1)
        }
    }
}

/// No candidate can take the arguments.
#[cold]
pub(super) fn no_match(method: Method, call: CallArgs) -> Error {
    if let Some(cause) =
        method.scope().filter(|_| method.candidates().is_empty()).and_then(layout_only)
    {
        return error!(Unavailable, "no object can be constructed, because {cause}");
    }
    let mismatches = method.candidates().iter().map(|candidate| {
        (candidate.function, ConversionSearch::default().fit(method, candidate, call).err())
    });
    let mut mismatches: Vec<_> = mismatches.filter(|(function, _)| !function.is_deleted).collect();
    mismatches.sort_by_key(|(_, mismatch)| {
        matches!(mismatch, Some(Mismatch::Count | Mismatch::Template))
    });
    let is_const = mismatches.iter().any(|(_, it)| matches!(it, Some(Mismatch::ConstObject)));
    let lines = mismatches.iter().map(|(function, mismatch)| {
        let reason = mismatch.as_ref().map(|it| reason(function, it, call));
        format!("\n  {}\n    {}", function.signature, reason.as_deref().unwrap_or("it is explicit"))
    });
    let heading =
        if mismatches.is_empty() { ": it has none that can be called" } else { "; on offer:" };
    let (name, arguments, lines) = (method.qualified_name(), arguments(call), some_of(lines, ""));
    let kind = if is_const { ErrorKind::Const } else { ErrorKind::Mismatch };
    let object = if is_const { " on a const object" } else { "" };
    Error::new(kind, format!("no overload of `{name}` takes ({arguments}){object}{heading}{lines}"))
}

#[cold]
pub(super) fn ambiguous<'f>(
    method: Method,
    call: CallArgs,
    tied: impl Iterator<Item = &'f Function<Live>>,
) -> Error {
    error!(
        Mismatch,
        "the call of `{}` with ({}) is ambiguous: give the exact types of one of{}",
        method.qualified_name(),
        arguments(call),
        signatures(tied)
    )
}

pub(crate) fn signatures<'f>(functions: impl Iterator<Item = &'f Function<Live>>) -> String {
    some_of(functions.map(|it| format!("\n  {}", it.signature)), "")
}

#[cold]
pub(crate) fn not_callable(function: &Function<Live>, reason: &str) -> Error {
    error!(Unavailable, "`{}` cannot be called, because {reason}", function.signature)
}

#[cold]
pub(super) fn abstract_class(class: Type) -> Error {
    let pure = signatures(class.pure_methods());
    let pure = if pure.is_empty() { "\n  its destructor" } else { &pure };
    error!(
        Unavailable,
        "`{class}` is abstract: create a class that derives from it and overrides{pure}"
    )
}
