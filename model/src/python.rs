//! What C++ names, operators and protocols are called in Python.
//!
//! Invariant: the stubs and the Python module both ask here, so they agree. No module stores any of it.

use crate::{Links, Protocols, enclosing, unqualified};
use std::borrow::Cow;

const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

/// A name as Python code can write it: one of its keywords gains an underscore.
pub fn attribute(name: &str) -> Cow<'_, str> {
    if KEYWORDS.contains(&name) { format!("{name}_").into() } else { name.into() }
}

/// The name that [`attribute`] made `name` from.
pub fn unescaped(name: &str) -> &str {
    name.strip_suffix('_').filter(|bare| KEYWORDS.contains(bare)).unwrap_or(name)
}

/// Whether a name can follow a dot. `Cell<int>` and `operator+` cannot.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// A qualified name with dots for its `::`.
pub fn dotted(name: &str) -> String {
    match enclosing(name) {
        "" => name.to_owned(),
        outer => format!("{}.{}", dotted(outer), unqualified(name)),
    }
}

/// How Python calls an operator's special method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperatorKind {
    Unary,
    Arithmetic,
    /// As `__radd__`: the object is the right operand.
    Reflected,
    Comparison,
    /// It gives back its left operand, whatever C++ returns.
    InPlace,
}

/// The special method for a C++ operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperatorMethod {
    /// Such as `__add__`.
    pub name: String,
    /// Such as `operator+`.
    pub operator: String,
    pub kind: OperatorKind,
}

impl OperatorMethod {
    fn new(kind: OperatorKind, prefix: &str, (symbol, stem): (&str, &str)) -> OperatorMethod {
        let suffix = if kind == OperatorKind::InPlace { "=" } else { "" };
        let operator = format!("operator{symbol}{suffix}");
        OperatorMethod { name: format!("__{prefix}{stem}__"), operator, kind }
    }
}

const UNARY: &[(&str, &str)] = &[("-", "neg"), ("+", "pos"), ("~", "invert")];
const ARITHMETIC: &[(&str, &str)] = &[
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "truediv"),
    ("%", "mod"),
    ("&", "and"),
    ("|", "or"),
    ("^", "xor"),
    ("<<", "lshift"),
    (">>", "rshift"),
];
/// The first four follow from a `<=>`.
const COMPARISONS: &[(&str, &str)] =
    &[("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("==", "eq"), ("!=", "ne")];

fn methods(kind: OperatorKind, prefix: &str, table: &[(&str, &str)]) -> Vec<OperatorMethod> {
    table.iter().map(|&it| OperatorMethod::new(kind, prefix, it)).collect()
}

/// The special methods that a class gets from the function `name`, which has this many `operands`,
/// and takes the class at `position`. A method's own object is the operand at 0.
pub fn operator_methods(name: &str, operands: usize, position: usize) -> Vec<OperatorMethod> {
    use OperatorKind::*;
    let mut all = match (unqualified(name), operands, position) {
        (name, ..) if !crate::is_operator(name) => return Vec::new(),
        ("operator<=>", 2, _) => return methods(Comparison, "", &COMPARISONS[..4]),
        (_, 1, _) => methods(Unary, "", UNARY),
        (_, 2, 1) => methods(Reflected, "r", ARITHMETIC),
        (_, 2, _) => {
            let (plain, in_place) =
                (methods(Arithmetic, "", ARITHMETIC), methods(InPlace, "i", ARITHMETIC));
            [plain, in_place, comparison_methods()].concat()
        }
        _ => Vec::new(),
    };
    all.retain(|it| it.operator == unqualified(name));
    all
}

/// Those of a class that converts to a number, for which C++ has operators of its own.
pub fn number_methods() -> Vec<OperatorMethod> {
    let (plain, reflected) = (
        methods(OperatorKind::Arithmetic, "", ARITHMETIC),
        methods(OperatorKind::Reflected, "r", ARITHMETIC),
    );
    [plain, reflected, comparison_methods()].concat()
}

/// All six comparisons, as the result of a `<=>` has them.
pub fn comparison_methods() -> Vec<OperatorMethod> {
    methods(OperatorKind::Comparison, "", COMPARISONS)
}

/// The special methods that follow from a class's protocols.
pub fn protocol_methods<L: Links>(protocols: &Protocols<L>) -> impl Iterator<Item = &'static str> {
    let is_container = protocols.is_container();
    let all = [
        ("__len__", protocols.has_len),
        ("__iter__", is_container),
        // Python would take the truth from `__len__`, but only a container is false when empty.
        ("__bool__", protocols.truth.is_some() || (protocols.has_len && !is_container)),
        ("__contains__", protocols.membership.is_some()),
        ("__str__", protocols.print.is_some()),
        ("__hash__", protocols.hash.is_some()),
    ];
    all.into_iter().filter_map(|(name, is_there)| is_there.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keywords_are_escaped() {
        assert_eq!([attribute("from"), attribute("form")], ["from_", "form"]);
        assert_eq!([unescaped("from_"), unescaped("count_")], ["from", "count_"]);
    }

    #[test]
    fn the_operands_decide_an_operators_special_method() {
        let names = |name, operands, position| {
            let all = operator_methods(name, operands, position);
            all.into_iter().map(|it| it.name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!([1, 2, 3].map(|it| names("a::operator-", it, 0)), ["__neg__", "__sub__", ""]);
        assert_eq!([names("operator-", 2, 1), names("operator<", 2, 1)], ["__rsub__", ""]);
        assert_eq!(names("operator<<=", 2, 0), "__ilshift__");
        assert_eq!(names("operator<=>", 2, 1), "__lt__ __le__ __gt__ __ge__");
    }
}
