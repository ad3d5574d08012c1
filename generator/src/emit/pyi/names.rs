//! What C++ names are called in Python. The stubs and the Python module both ask here.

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

/// The part that an operator plays in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unary,
    /// It also has a reflected form, such as `__radd__`.
    Arithmetic,
    Comparison,
    /// It gives back its left operand, whatever C++ returns.
    InPlace,
}

/// A C++ operator that has a special method in Python.
#[derive(Debug, PartialEq, Eq)]
pub struct Operator {
    /// The `+` of `operator+`.
    pub symbol: &'static str,
    /// The `add` of `__add__`.
    pub stem: &'static str,
    pub role: Role,
}

impl Operator {
    /// With the object itself.
    pub fn operands(&self) -> usize {
        if self.role == Role::Unary { 1 } else { 2 }
    }
}

macro_rules! operators {
    ($($role:ident: $($symbol:literal $stem:literal),*;)*) => {
        &[$($(Operator { symbol: $symbol, stem: $stem, role: Role::$role }),*),*]
    };
}

pub const OPERATORS: &[Operator] = operators! {
    Unary: "-" "neg", "+" "pos", "~" "invert";
    Arithmetic: "+" "add", "-" "sub", "*" "mul", "/" "truediv", "%" "mod", "&" "and", "|" "or",
        "^" "xor", "<<" "lshift", ">>" "rshift";
    Comparison: "==" "eq", "!=" "ne", "<" "lt", "<=" "le", ">" "gt", ">=" "ge";
    InPlace: "+=" "iadd", "-=" "isub", "*=" "imul", "/=" "itruediv", "%=" "imod", "&=" "iand",
        "|=" "ior", "^=" "ixor", "<<=" "ilshift", ">>=" "irshift";
};

/// The operator that the function `name` is, when it has so many operands.
pub fn operator(name: &str, operands: usize) -> Option<&'static Operator> {
    let symbol = name.strip_prefix("operator")?;
    OPERATORS.iter().find(|it| it.symbol == symbol && it.operands() == operands)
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
    fn the_number_of_operands_tells_negation_from_subtraction() {
        let stem = |operands| operator("operator-", operands).map(|it| it.stem);
        assert_eq!([stem(1), stem(2), stem(3)], [Some("neg"), Some("sub"), None]);
    }
}
