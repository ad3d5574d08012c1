//! Writes a call as a text of `instantiate`.

use crate::model::templates::UNTYPED;
use crate::model::{Scalar, TypeKind};
use crate::{Arg, Form, ListKind, Type};

/// A braced list is compiled for its length, so a longer one is only ever a container.
const MAX_BRACED: usize = 64;
const STRING: &str = "std::string";

/// How a list is passed.
#[derive(Clone, Copy, PartialEq)]
enum ListAs {
    /// The standard class of its kind if that loses nothing, and else braces.
    Natural,
    Braces,
    /// That class, though integers among reals become reals, and keys lose their order.
    Container,
    /// A vector, whatever its kind.
    Vector,
}

/// The type of an item in a container.
fn value_type(arg: &Arg, list_as: ListAs) -> Option<String> {
    match arg.form() {
        Form::Void => None,
        _ if arg.ty().arity().is_some() => None,
        Form::List => container(arg, list_as).or_else(|| {
            (arg.list_kind() == Some(ListKind::Sequence)).then(|| tuple(arg.items()?, list_as))?
        }),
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

/// The one type of all of `items`. `None` if they have several, and `empty` if there is none.
fn common_type<'a>(
    items: impl Iterator<Item = &'a Arg<'a>>,
    list_as: ListAs,
    empty: &str,
) -> Option<String> {
    let may_round = list_as != ListAs::Natural;
    let widths = [Scalar::Int, Scalar::Long, Scalar::Double].map(Scalar::name);
    let (mut common, mut last) = (None::<String>, None);
    for item in items {
        if item.form() != Form::List && last.replace(item.shape()) == Some(item.shape()) {
            continue;
        }
        let ty = value_type(item, list_as)?;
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
    Some(common.unwrap_or_else(|| empty.to_owned()))
}

fn tuple(items: &[Arg], list_as: ListAs) -> Option<String> {
    (items.len() <= MAX_BRACED).then_some(())?;
    let types: Vec<_> = items.iter().map(|it| value_type(it, list_as)).collect::<Option<_>>()?;
    Some(format!("std::{}<{}>", if types.len() == 2 { "pair" } else { "tuple" }, types.join(", ")))
}

/// The standard class for a list.
fn container(list: &Arg, list_as: ListAs) -> Option<String> {
    let items = list.items()?;
    match list.list_kind().filter(|_| list_as != ListAs::Vector) {
        Some(ListKind::Complex) => Some("std::complex<double>".to_owned()),
        Some(ListKind::Tuple) => tuple(items, list_as),
        Some(ListKind::Dictionary) => {
            let pair = |it| Arg::items(it).filter(|it| it.len() == 2);
            let pairs: Vec<_> = items.iter().map(pair).collect::<Option<_>>()?;
            // A map would sort the keys, where a document's class may keep their order.
            let has_names = pairs.first().is_some_and(|it| it[0].shape().is_text());
            (list_as != ListAs::Natural || !has_names).then_some(())?;
            let part =
                |at: usize, empty| common_type(pairs.iter().map(|it| &it[at]), list_as, empty);
            Some(format!("std::map<{}, {}>", part(0, STRING)?, part(1, "int")?))
        }
        _ => Some(format!("std::vector<{}>", common_type(items.iter(), list_as, "int")?)),
    }
}

fn count_leaves(items: &[Arg]) -> usize {
    items.iter().take(MAX_BRACED + 1).map(|it| it.items().map_or(1, count_leaves)).sum()
}

/// The items in braces. Any list among them is passed as `list_as` says.
fn braces(list: &Arg, list_as: ListAs) -> Option<String> {
    let items = list.items().filter(|it| count_leaves(it) <= MAX_BRACED)?;
    let item = |it: &Arg| match it.form() {
        Form::List if list.list_kind() == Some(ListKind::Dictionary) => braces(it, list_as),
        Form::List => list_type(it, list_as),
        _ => value_type(it, list_as),
    };
    let items: Vec<_> = items.iter().map(item).collect::<Option<_>>()?;
    Some(format!("{{{}}}", items.join(", ")))
}

fn list_type(list: &Arg, list_as: ListAs) -> Option<String> {
    match list_as {
        ListAs::Natural => container(list, list_as).or_else(|| braces(list, list_as)),
        ListAs::Braces => braces(list, list_as),
        ListAs::Container | ListAs::Vector => container(list, list_as),
    }
}

fn argument(arg: &Arg, list_as: ListAs) -> Option<String> {
    match arg.form() {
        Form::List => list_type(arg, list_as),
        _ if arg.ty().arity().is_some() => Some(UNTYPED.to_owned()),
        Form::Lvalue if has_suffix(arg.ty()) => {
            Some(format!("std::add_lvalue_reference_t<{}>", with_const(arg)))
        }
        Form::Lvalue => Some(with_const(arg) + "&"),
        Form::Rvalue => Some(with_const(arg) + "&&"),
        _ => value_type(arg, list_as),
    }
}

/// The requests for a call, in the order in which to try them. There are several only for a list.
pub fn for_call(callee: &str, args: &[Arg], qualifiers: &str) -> Vec<String> {
    let mut requests = Vec::new();
    for list_as in [ListAs::Natural, ListAs::Braces, ListAs::Container, ListAs::Vector] {
        let types: Option<Vec<_>> = args.iter().map(|it| argument(it, list_as)).collect();
        let request = types.map(|it| format!("{callee}({}){qualifiers}", it.join(", ")));
        requests.extend(request.filter(|it| !requests.contains(it)));
        if args.iter().all(|it| it.form() != Form::List) {
            break;
        }
    }
    requests
}
