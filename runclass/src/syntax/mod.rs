//! Statements, from text to trees.
//!
//! Invariant: parsing knows no class or variable, so a line means the same whatever is loaded.

mod command;
mod expression;
mod lexer;
mod parser;
mod statement;

pub use command::{Command, Verb};
pub use expression::parse_expression;
pub use lexer::{is_word_character, quote, unquoted};
pub use parser::is_keyword;
pub use statement::parse_line;

use metart::model::Scalar;
use serde::{Deserialize, Serialize};

/// Where something stands in its line, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// A name with its qualifiers and template arguments, such as `std::vector<int>` or `operator[]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeName {
    pub name: Name,
    pub is_const: bool,
    pub pointers: usize,
    pub is_reference: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// With the type that its suffix gives it.
    Integer(i128, Option<Scalar>),
    Real(f64, Option<Scalar>),
    Bool(bool),
    /// Without a NUL at the end.
    Text(Vec<u8>),
    Null,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    Name(Name),
    List(Vec<Expr>),
    /// With `.` or `->`, which are alike.
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    /// `T{...}`.
    Braced(Name, Vec<Expr>),
    Cast(TypeName, Box<Expr>),
    DynamicCast(TypeName, Box<Expr>),
    Unary(&'static str, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `=`, or with an operator `+=` and the like.
    Assign(Option<Operator>, Box<Expr>, Box<Expr>),
    /// `++x` or `--x`.
    Step(Operator, Box<Expr>),
    /// `x++` or `x--`.
    StepAfter(Operator, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operator {
    pub symbol: &'static str,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Expression(Expr),
    Declaration(Declaration),
    Assert(Expr),
    Delete(Vec<Name>),
    UsingNamespace(Name),
    /// Its statements may throw.
    Try(Vec<Statement>),
    For {
        start: Vec<Statement>,
        condition: Expr,
        step: Option<Expr>,
        body: Vec<Statement>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub ty: TypeName,
    pub name: Name,
    pub initializer: Initializer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    /// `T x`, or `T x(a, b)`.
    Arguments(Vec<Expr>),
    /// `T x = value`, or `T x{a, b}` with a list.
    Value(Expr),
    /// `T x[len]`, perhaps with a list.
    Array { len: Option<Expr>, items: Option<Expr> },
}

#[cfg(test)]
mod tests;
