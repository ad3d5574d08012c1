//! The syntax tree.

use crate::span::Span;
use metart::model::Scalar;
use std::sync::Arc;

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
    PreIncrement(Operator, Box<Expr>),
    /// `x++` or `x--`.
    PostIncrement(Operator, Box<Expr>),
    Lambda(Arc<Lambda>),
}

#[derive(Debug, PartialEq)]
pub struct Lambda {
    pub params: Vec<Name>,
    pub body: Vec<Statement>,
    pub result: Option<Expr>,
    /// As it was written.
    pub text: String,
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
    Try(Vec<Statement>, Option<Catch>),
    For {
        start: Vec<Statement>,
        condition: Expr,
        step: Option<Expr>,
        body: Vec<Statement>,
    },
}

/// `catch (name) body`, which takes any exception.
#[derive(Clone, Debug, PartialEq)]
pub struct Catch {
    pub name: Name,
    pub body: Vec<Statement>,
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
