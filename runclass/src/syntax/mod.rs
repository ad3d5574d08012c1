//! Statements, from text to trees.
//!
//! Invariant: parsing knows no class or variable, so a line means the same whatever is loaded.

mod command;
mod expression;
mod lambda;
mod lexer;
mod parser;
mod statement;
mod tree;

pub use command::{Command, Verb};
pub use expression::parse_expression;
pub use lexer::{is_word_character, quote, unquoted};
pub use parser::is_keyword;
pub use statement::parse_line;
pub use tree::{
    Catch, Declaration, Expr, ExprKind, Initializer, Lambda, Literal, Name, Operator, Statement,
    TypeName,
};

#[cfg(test)]
mod tests;
