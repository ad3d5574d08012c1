//! Lambdas, written `(a, b) => a < b` or as in C++.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Lambda, Name};
use crate::failure::Result;

impl Parser<'_> {
    /// The lambda that begins here, if one does.
    pub(super) fn lambda(&mut self) -> Result<Option<Lambda>> {
        let (first, line) = (self.span(), self.rest());
        let Some(params) = self.attempt(Self::arrow_head).or_else(|| self.attempt(Self::cpp_head))
        else {
            return Ok(None);
        };
        let (body, result) = self.nested(|parser| {
            if !parser.eat("{") {
                return Ok((Vec::new(), Some(parser.expression()?)));
            }
            let body = parser.statements()?;
            let has_result = parser.eat("return") && !parser.sees(";");
            let result = has_result.then(|| parser.expression()).transpose()?;
            parser.eat(";");
            parser.expect("}").map(|()| (body, result))
        })?;
        let text = line[..self.since(first).end - first.start].to_owned();
        Ok(Some(Lambda { params, body, result, text }))
    }

    fn arrow_head(&mut self) -> Option<Vec<Name>> {
        let params = match (self.peek(), self.ahead(1)) {
            (Token::Word(_), Token::Symbol("=>")) => vec![self.word().ok()?],
            _ => self.lambda_params()?,
        };
        self.eat("=>").then_some(params)
    }

    /// Up to the brace. Every variable is captured, whatever the brackets say.
    fn cpp_head(&mut self) -> Option<Vec<Name>> {
        self.eat("[").then_some(())?;
        while self.eat("&") || self.eat("=") || self.eat(",") || self.word().is_ok() {}
        self.eat("]").then_some(())?;
        let params = if self.sees("(") { self.lambda_params()? } else { Vec::new() };
        self.sees("{").then_some(params)
    }

    /// The callee's types are the ones that count, so those written here are passed over.
    fn lambda_params(&mut self) -> Option<Vec<Name>> {
        self.eat("(").then_some(())?;
        let mut params = Vec::new();
        while !self.eat(")") {
            let is_bare = !self.sees_scalar() && matches!(self.ahead(1), Token::Symbol("," | ")"));
            if !is_bare {
                self.type_name().ok()?;
            }
            let is_unnamed = !is_bare && (self.sees(",") || self.sees(")"));
            let unnamed = Name { text: String::new(), span: self.span() };
            params.push(if is_unnamed { unnamed } else { self.word().ok()? });
            (self.eat(",") || self.sees(")")).then_some(())?;
        }
        Some(params)
    }
}
