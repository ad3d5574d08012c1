//! Expressions, with the precedence that C++ gives them.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Expr, ExprKind, Literal, Name, Operator, TypeName};
use crate::failure::Result;
use crate::span::Span;

/// Loosest first.
const BINARY: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const COMPOUND: &[&str] = &["+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

/// Text that is one expression and nothing more.
pub fn parse_expression(text: &str) -> Result<Expr> {
    Parser::parse_all(text, Parser::expression, "the end of the expression")
}

impl Parser<'_> {
    fn made(&self, first: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(first) }
    }

    fn operator(&mut self, among: &[&str]) -> Option<Operator> {
        let (&Token::Symbol(symbol), span) = (self.peek(), self.span()) else { return None };
        (among.contains(&symbol) && self.eat(symbol)).then_some(Operator { symbol, span })
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let first = self.span();
        if let Some(lambda) = self.lambda()? {
            return Ok(self.made(first, ExprKind::Lambda(lambda.into())));
        }
        let target = self.binary(0)?;
        let operator = self.operator(COMPOUND);
        if operator.is_none() && !self.eat("=") {
            return Ok(target);
        }
        let value = self.nested(Self::expression)?;
        Ok(self.made(target.span, ExprKind::Assign(operator, target.into(), value.into())))
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        self.nested(|parser| {
            let mut left = parser.unary()?;
            while let Some((level, operator)) = (loosest..BINARY.len())
                .find_map(|level| Some((level, parser.operator(BINARY[level])?)))
            {
                parser.deepen()?;
                let right = parser.binary(level + 1)?;
                left =
                    parser.made(left.span, ExprKind::Binary(operator, left.into(), right.into()));
            }
            Ok(left)
        })
    }

    fn unary(&mut self) -> Result<Expr> {
        let first = self.span();
        let kind = if let Some(operator) = self.operator(&["-", "+", "!", "~", "&", "*"]) {
            ExprKind::Unary(operator.symbol, self.nested(Self::unary)?.into())
        } else if let Some(operator) = self.operator(&["++", "--"]) {
            ExprKind::PreIncrement(operator, self.nested(Self::unary)?.into())
        } else if let Some(ty) = self.attempt(Self::cast_prefix) {
            ExprKind::Cast(ty, self.nested(Self::unary)?.into())
        } else {
            return self.postfix();
        };
        Ok(self.made(first, kind))
    }

    /// `(T)`, where it cannot be a value in brackets.
    fn cast_prefix(&mut self) -> Option<TypeName> {
        self.eat("(").then_some(())?;
        let is_scalar = self.sees_scalar();
        let ty = self.type_name().ok()?;
        self.eat(")").then_some(())?;
        let is_type = is_scalar || ty.pointers > 0 || ty.is_reference;
        let has_operand =
            matches!(self.peek(), Token::Word(_) | Token::Literal(_) | Token::Symbol("("));
        (is_type || has_operand).then_some(ty)
    }

    fn postfix(&mut self) -> Result<Expr> {
        self.primary().and_then(|value| self.suffixes(value))
    }

    fn suffixes(&mut self, mut value: Expr) -> Result<Expr> {
        loop {
            let first = value.span;
            let kind = if self.eat(".") || self.eat("->") {
                self.eat("template");
                ExprKind::Member(value.into(), self.name()?)
            } else if self.eat("(") {
                ExprKind::Call(value.into(), self.items(")")?)
            } else if self.eat("[") {
                self.indexed(value)?
            } else if let Some(operator) = self.operator(&["++", "--"]) {
                ExprKind::PostIncrement(operator, value.into())
            } else {
                return Ok(value);
            };
            self.deepen()?;
            value = self.made(first, kind);
        }
    }

    fn indexed(&mut self, value: Expr) -> Result<ExprKind> {
        let (span, index) = (value.span, self.expression()?);
        if !self.eat(",") {
            self.expect("]")?;
            return Ok(ExprKind::Index(value.into(), index.into()));
        }
        let indices = [index].into_iter().chain(self.items("]")?).collect();
        let name = Name { text: "operator[]".to_owned(), span };
        let method = Expr { kind: ExprKind::Member(value.into(), name), span };
        Ok(ExprKind::Call(method.into(), indices))
    }

    /// Each case is a function, since one frame for them all would be large at every level of nesting.
    fn primary(&mut self) -> Result<Expr> {
        let first = self.span();
        let kind = match self.peek().clone() {
            Token::Literal(literal) => Ok(ExprKind::Literal(self.joined(literal))),
            Token::Symbol("(") => self.bracketed(),
            Token::Symbol(opener @ ("{" | "[")) => {
                self.advance();
                self.items(if opener == "{" { "}" } else { "]" }).map(ExprKind::List)
            }
            Token::Word("static_cast" | "dynamic_cast") => self.named_cast(),
            Token::Word(_) | Token::Symbol("::") => self.named(),
            _ => Err(self.expected("a value")),
        };
        kind.map(|kind| self.made(first, kind))
    }

    fn bracketed(&mut self) -> Result<ExprKind> {
        self.advance();
        let inner = self.expression()?;
        self.expect(")").map(|_| inner.kind)
    }

    fn named(&mut self) -> Result<ExprKind> {
        let (first, is_new) = (self.span(), self.eat("new"));
        let name = self.name()?;
        Ok(if self.eat("{") {
            ExprKind::Braced(name, self.items("}")?)
        } else if is_new && !self.sees("(") {
            ExprKind::Call(self.made(first, ExprKind::Name(name)).into(), Vec::new())
        } else {
            ExprKind::Name(name)
        })
    }

    /// Takes a literal, with the strings that follow a string.
    fn joined(&mut self, mut literal: Literal) -> Literal {
        self.advance();
        while let (Literal::Text(text), Token::Literal(Literal::Text(more))) =
            (&mut literal, self.peek())
        {
            text.extend(more);
            self.advance();
        }
        literal
    }

    fn named_cast(&mut self) -> Result<ExprKind> {
        let cast = if self.sees("dynamic_cast") { ExprKind::DynamicCast } else { ExprKind::Cast };
        self.advance();
        self.expect("<")?;
        let ty = self.type_name()?;
        self.expect(">")?;
        self.expect("(")?;
        let value = self.expression()?;
        self.expect(")")?;
        Ok(cast(ty, value.into()))
    }

    /// Expressions between commas, up to and with `closer`.
    pub fn items(&mut self, closer: &str) -> Result<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            if *self.peek() == Token::End {
                return Err(self.expected(&format!("`{closer}`")));
            }
            items.push(self.expression()?);
            if !self.eat(",") && !self.sees(closer) {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items)
    }
}
