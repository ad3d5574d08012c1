//! Writes a call as a text of `instantiate`.

use crate::model::templates::UNTYPED;
use crate::model::{Scalar, TypeKind};
use crate::{Arg, Form, Type};

/// A braced list is compiled for its length, so a longer one is only ever a container.
const MAX_BRACED: usize = 64;
const STRING: &str = "std::string";

/// How a list is passed.
#[derive(Clone, Copy, PartialEq)]
enum ListAs {
    /// A container if that loses nothing, and else braces.
    Natural,
    Braces,
    Map,
    Vector,
}

/// The type of an item in a container.
fn value_type(arg: &Arg) -> Option<String> {
    match arg.form() {
        Form::Void => None,
        _ if arg.ty().arity().is_some() => None,
        Form::List => vector(arg.items()?, true),
        Form::Null => Some("decltype(nullptr)".to_owned()),
        Form::Text | Form::TerminatedText => Some(STRING.to_owned()),
        Form::Pointer => Some(pointer(arg)),
        Form::Immediate | Form::Lvalue | Form::Rvalue => Some(arg.ty().name().to_owned()),
    }
}

fn with_const(arg: &Arg) -> String {
    match (arg.is_const(), arg.ty().pointee()) {
        (false, _) => arg.ty().to_string(),
        (true, None) => format!("const {}", arg.ty()),
        (true, Some(_)) => format!("{} const", arg.ty()),
    }
}

/// Whether its name cannot simply be followed by a `*` or a `&`.
fn has_suffix(ty: Type) -> bool {
    ty.name().ends_with([')', ']']) && !ty.is_class() && ty.enumeration().is_none()
        || matches!(ty.kind(), TypeKind::Function)
}

fn pointer(arg: &Arg) -> String {
    match has_suffix(arg.ty()) {
        true => format!("std::add_pointer_t<{}>", with_const(arg)),
        false => with_const(arg) + "*",
    }
}

/// The one type of all of `items`. If `may_round`, that is `double` for integers among reals.
fn common_type<'a>(items: impl Iterator<Item = &'a Arg<'a>>, may_round: bool) -> Option<String> {
    let widths = [Scalar::Int, Scalar::Long, Scalar::Double].map(Scalar::name);
    let (mut common, mut last) = (None::<String>, None);
    for item in items {
        if item.form() != Form::List && last.replace(item.shape()) == Some(item.shape()) {
            continue;
        }
        let ty = value_type(item)?;
        let known = common.get_or_insert_with(|| ty.clone());
        if *known != ty {
            // The two may differ only in their innermost number.
            let width = |name: &str| {
                let inner = name.trim_start_matches("std::vector<").trim_end_matches('>');
                Some((name.len() - inner.len(), widths.iter().position(|it| *it == inner)?))
            };
            let (old, new) = (width(known)?, width(&ty)?);
            (old.0 == new.0 && (may_round || old.1.max(new.1) < 2)).then_some(())?;
            if new.1 > old.1 {
                *known = ty;
            }
        }
    }
    Some(common.unwrap_or_else(|| "int".to_owned()))
}

fn vector(items: &[Arg], may_round: bool) -> Option<String> {
    Some(format!("std::vector<{}>", common_type(items.iter(), may_round)?))
}

/// The keys and the values, if each item is a pair, as those of a dictionary are.
fn pairs<'a>(items: &[Arg<'a>]) -> Option<Vec<&'a [Arg<'a>]>> {
    let all = items.iter().map(|it| it.items().filter(|pair| pair.len() == 2));
    all.collect::<Option<_>>().filter(|_| !items.is_empty())
}

fn count_leaves(items: &[Arg]) -> usize {
    items.iter().take(MAX_BRACED + 1).map(|it| it.items().map_or(1, count_leaves)).sum()
}

/// Whether there is a dictionary with texts for keys in it, which a vector would turn into a list.
fn has_dictionary(items: &[Arg]) -> bool {
    pairs(items).is_some_and(|all| all.iter().all(|pair| pair[0].shape().is_text()))
        || items.iter().filter_map(Arg::items).any(has_dictionary)
}

fn list(items: &[Arg], list_as: ListAs) -> Option<String> {
    match list_as {
        ListAs::Natural if has_dictionary(items) => list(items, ListAs::Braces),
        ListAs::Natural => vector(items, false).or_else(|| list(items, ListAs::Braces)),
        ListAs::Braces => {
            (count_leaves(items) <= MAX_BRACED).then_some(())?;
            let item = |it: &Arg| match it.items() {
                Some(inner) => list(inner, list_as),
                None => value_type(it),
            };
            let items: Vec<_> = items.iter().map(item).collect::<Option<_>>()?;
            Some(format!("{{{}}}", items.join(", ")))
        }
        ListAs::Map => {
            let pairs = pairs(items)?;
            let part = |at: usize| common_type(pairs.iter().map(|pair| &pair[at]), true);
            Some(format!("std::map<{}, {}>", part(0)?, part(1)?))
        }
        ListAs::Vector => vector(items, true),
    }
}

fn argument(arg: &Arg, list_as: ListAs) -> Option<String> {
    match arg.form() {
        Form::List => list(arg.items()?, list_as),
        _ if arg.ty().arity().is_some() => Some(UNTYPED.to_owned()),
        Form::Lvalue if has_suffix(arg.ty()) => {
            Some(format!("std::add_lvalue_reference_t<{}>", with_const(arg)))
        }
        Form::Lvalue => Some(with_const(arg) + "&"),
        Form::Rvalue => Some(with_const(arg) + "&&"),
        _ => value_type(arg),
    }
}

/// The requests for a call, in the order in which to try them. There are several only for a list.
pub fn for_call(callee: &str, args: &[Arg], qualifiers: &str) -> Vec<String> {
    let mut requests = Vec::new();
    for list_as in [ListAs::Natural, ListAs::Braces, ListAs::Map, ListAs::Vector] {
        let types: Option<Vec<_>> = args.iter().map(|it| argument(it, list_as)).collect();
        let request = types.map(|it| format!("{callee}({}){qualifiers}", it.join(", ")));
        requests.extend(request.filter(|it| !requests.contains(it)));
        if args.iter().all(|it| it.form() != Form::List) {
            break;
        }
    }
    requests
}
