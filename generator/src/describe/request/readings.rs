//! The C++ arguments that a script's value may stand for.
//!
//! A script has one kind of integer, one of real and one of text, and no pointers. So where C++ finds
//! no function for an `int`, a `double`, a `std::string` or an object, other types are tried.

use super::Requests;
use crate::ast::template_name;
use crate::clang::{Type, TypeClass};
use crate::code::Attempt;
use crate::codegen::check_spelling;
use metart_model::Scalar;
use metart_model::templates::{UNTYPED, split_list};

/// The types of an integer and of a real, in the order in which they are tried.
const NUMBERS: &[(Option<&str>, &str)] = &[
    (None, "double"),
    (None, "float"),
    (Some("double"), "double"),
    (Some("float"), "float"),
    (Some("long"), "double"),
    (Some("unsigned long"), "double"),
    (Some("unsigned"), "double"),
];

/// The type of a text that is passed as a literal would be.
pub const LITERAL: &str = "char const*";

/// With more objects than this, a call passes all of them in one way, or all but one.
const MOST_OBJECTS_COMBINED: usize = 2;

pub enum Argument<'tu> {
    Value(Type<'tu>),
    /// A braced list.
    List(Vec<Argument<'tu>>),
    /// It is to have the type of its parameter, and takes no part in deduction.
    Untyped,
}

/// How an argument is passed.
#[derive(Clone, PartialEq)]
pub struct Reading {
    /// The type of the entry's parameter.
    pub parameter: String,
    /// The argument, with `$` for the address of that parameter's value.
    expression: String,
    /// It is a pointer only by this reading.
    pub is_address: bool,
}

impl Reading {
    fn lvalue(ty: &str) -> Reading {
        let (parameter, expression) = (format!("{ty}&"), format!("(*({ty}*)$)"));
        Reading { parameter, expression, is_address: false }
    }

    pub fn value(ty: &str) -> Reading {
        let expression = format!("(({ty}&&)*({ty}*)$)");
        Reading { parameter: ty.to_owned(), expression, is_address: false }
    }

    fn rvalue(ty: &str) -> Reading {
        Reading { parameter: format!("{ty}&&"), ..Reading::value(ty) }
    }

    fn address(ty: &str) -> Reading {
        Reading { is_address: true, ..Reading::value(ty) }
    }

    /// Empty braces convert to any type that can hold a callable.
    pub fn untyped() -> Reading {
        Reading { parameter: "void*".to_owned(), expression: "{}".to_owned(), is_address: false }
    }

    pub fn expression(&self, address: &str) -> String {
        self.expression.replace('$', address)
    }
}

/// How objects are passed.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Reference,
    Pointer,
    Shared,
    Moved,
}

/// One choice for each kind of value.
#[derive(Clone, Copy)]
struct Style {
    numbers: (Option<&'static str>, &'static str),
    /// Also for any other class that is written with no reference.
    text: Passing,
    object: Passing,
}

impl<'tu> Argument<'tu> {
    /// `None` until libclang has been asked.
    pub fn parse(text: &str, requests: &Requests<'_, 'tu>) -> Attempt<Option<Argument<'tu>>> {
        if text == UNTYPED {
            return Ok(Some(Argument::Untyped));
        }
        let Some(list) = text.strip_prefix('{').and_then(|it| it.strip_suffix('}')) else {
            check_spelling(text)?;
            return Ok(requests.queries.resolve_type(text)?.map(Argument::Value));
        };
        let items = split_list(list).ok_or("its braces do not pair up")?;
        let items = items.into_iter().map(|it| Argument::parse(it, requests));
        Ok(Option::from_iter(items.collect::<Attempt<Vec<_>>>()?).map(Argument::List))
    }

    /// Its class, if it is an lvalue of one.
    pub fn object(&self) -> Option<Type<'tu>> {
        let Argument::Value(ty) = self else { return None };
        let class = ty.without_reference().unqualified();
        (ty.kind() == TypeClass::LvalueReference && class.kind() == TypeClass::Record)
            .then_some(class)
    }

    /// Whether it has an address to pass: it is an object, or a variable that may be written.
    fn is_object(&self) -> bool {
        let is_variable = |ty: &Type| {
            ty.kind() == TypeClass::LvalueReference && !ty.without_reference().is_const()
        };
        self.object().is_some() || matches!(self, Argument::Value(ty) if is_variable(ty))
    }

    fn read(&self, style: Style, requests: &Requests<'_, 'tu>) -> Attempt<Reading> {
        let ty = match self {
            Argument::Value(ty) => *ty,
            Argument::Untyped => return Ok(Reading::untyped()),
            Argument::List(items) => return Argument::read_list(items, style, requests),
        };
        let spelled = requests.speller.spell(ty.without_reference())?;
        let is_text = requests.functions.names.of(ty) == "std::string";
        Ok(match (ty.kind(), style.object) {
            (TypeClass::Scalar(Scalar::Double), _) => Reading::value(style.numbers.1),
            (TypeClass::Scalar(Scalar::Int | Scalar::Long), _) => {
                Reading::value(style.numbers.0.unwrap_or(&spelled))
            }
            _ if is_text => match style.text {
                Passing::Reference => Reading::lvalue(&format!("{spelled} const")),
                Passing::Pointer => Reading::address(LITERAL),
                _ => Reading::rvalue(&spelled),
            },
            // By reference, so that the runtime keeps it for a result that points into it.
            (TypeClass::Record, _) if style.text == Passing::Reference => {
                Reading::lvalue(&format!("{spelled} const"))
            }
            (TypeClass::Record, _)
                if style.text == Passing::Pointer && template_name(ty) == "vector" =>
            {
                let element = ty.template_arguments().into_iter().flatten().next().unwrap_or(ty);
                Reading::address(&format!("{} const*", requests.speller.spell(element)?))
            }
            (_, Passing::Pointer) if self.is_object() => Reading::address(&format!("{spelled}*")),
            (_, Passing::Shared) if self.is_object() => {
                Reading::address(&format!("::std::shared_ptr<{spelled}>"))
            }
            (_, Passing::Moved) if self.is_object() => Reading::rvalue(&spelled),
            (TypeClass::LvalueReference, _) => Reading::lvalue(&spelled),
            (TypeClass::RvalueReference, _) => Reading::rvalue(&spelled),
            _ => Reading::value(&spelled),
        })
    }

    /// The runtime makes a tuple of the items, which the entry takes apart again.
    fn read_list(
        items: &[Argument<'tu>],
        style: Style,
        requests: &Requests<'_, 'tu>,
    ) -> Attempt<Reading> {
        requests.code.include("<tuple>");
        let style = Style { object: Passing::Reference, ..style };
        let items = items.iter().map(|it| it.read(style, requests)).collect::<Attempt<Vec<_>>>()?;
        let stored =
            |it: &Reading| it.parameter.trim_end_matches('&').trim_end_matches(" const").to_owned();
        let types: Vec<_> = items.iter().map(stored).collect();
        let tuple = format!("::std::tuple<{}>", types.join(", "));
        let item = |(at, item): (usize, &Reading)| {
            item.expression(&format!("__builtin_addressof(::std::get<{at}>(*({tuple}*)$))"))
        };
        let items: Vec<_> = items.iter().enumerate().map(item).collect();
        let expression = format!("{{{}}}", items.join(", "));
        Ok(Reading { parameter: tuple, expression, is_address: false })
    }
}

/// For each of `count` objects, how it is passed.
fn object_passings(count: usize, ways: &[Passing]) -> Vec<Vec<Passing>> {
    let mut all = vec![vec![Passing::Reference; count]];
    for &way in ways {
        all.push(vec![way; count]);
        for single in (0..count).filter(|_| count > 1) {
            let only = |at| if at == single { way } else { Passing::Reference };
            all.push((0..count).map(only).collect());
            let others = |at| if at == single { Passing::Reference } else { way };
            all.extend((count > MOST_OBJECTS_COMBINED).then(|| (0..count).map(others).collect()));
        }
    }
    all
}

/// What to try where the function that C++ chooses does not compile: each text as a literal would
/// be, and then each object as an rvalue, which the runtime copies if it can.
pub fn for_body<'tu>(
    arguments: &[Argument<'tu>],
    requests: &Requests<'_, 'tu>,
) -> [Attempt<Vec<Reading>>; 2] {
    let ways = [(Passing::Pointer, Passing::Reference), (Passing::Reference, Passing::Moved)];
    ways.map(|(text, object)| {
        let style = Style { numbers: NUMBERS[0], text, object };
        arguments.iter().map(|it| it.read(style, requests)).collect()
    })
}

/// Each way to read the arguments, the one that is written first.
pub fn all<'tu>(
    arguments: &[Argument<'tu>],
    requests: &Requests<'_, 'tu>,
) -> Attempt<Vec<Vec<Reading>>> {
    let objects = arguments.iter().filter(|it| it.is_object()).count();
    let mut all = Vec::new();
    for passings in object_passings(objects, &[Passing::Pointer, Passing::Shared, Passing::Moved]) {
        // Each attempt costs an overload resolution, so few change both the objects and the numbers.
        let numbers = if all.is_empty() { NUMBERS } else { &NUMBERS[..2] };
        for text in [Passing::Reference, Passing::Pointer, Passing::Moved] {
            for &numbers in numbers {
                let mut passings = passings.iter().copied();
                let read = |argument: &Argument<'tu>| {
                    let object = argument.is_object().then(|| passings.next()).flatten();
                    let object = object.unwrap_or(Passing::Reference);
                    argument.read(Style { numbers, text, object }, requests)
                };
                let readings = arguments.iter().map(read).collect::<Attempt<Vec<_>>>()?;
                if !all.contains(&readings) {
                    all.push(readings);
                }
            }
        }
    }
    // One text may have to be a pointer, as a name is, where the others need not.
    let style = Style { numbers: NUMBERS[0], text: Passing::Pointer, object: Passing::Reference };
    for (at, argument) in arguments.iter().enumerate() {
        let mut readings = all[0].clone();
        readings[at] = argument.read(style, requests)?;
        if !all.contains(&readings) {
            all.push(readings);
        }
    }
    Ok(all)
}
