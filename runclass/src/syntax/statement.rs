//! The statements of one line.

use super::command::Command;
use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Catch, Declaration, Initializer, Statement, TypeName};
use crate::failure::{Failure, Result};

/// The statements of a line, between its semicolons. A comment has none.
pub fn parse_line(line: &str) -> Result<Vec<Statement>> {
    Parser::parse_all(line, Parser::statements, "the end of the line")
}

impl Parser<'_> {
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.eat(";") {}
            if matches!(self.peek(), Token::End | Token::Symbol("}") | Token::Word("return")) {
                return Ok(statements);
            }
            if !statements.is_empty() {
                self.refuse_command()?;
            }
            statements.extend(self.statement()?);
            let has_block = matches!(statements.last(), Some(Statement::For { .. }));
            if !has_block && !self.sees(";") {
                return Ok(statements);
            }
        }
    }

    /// Catches a command among statements. `save c` would otherwise parse as a declaration.
    fn refuse_command(&self) -> Result<()> {
        let has_operand = matches!(self.ahead(1), Token::Word(_) | Token::Literal(_));
        match Command::parse(self.rest()).filter(|_| has_operand) {
            Some(command) => {
                let usage = command.verb.usage();
                let message = format!("`{usage}` is a command, and needs a line of its own");
                Err(Failure::syntax(message).at(self.span()))
            }
            None => Ok(()),
        }
    }

    /// Several, for a declaration such as `int a, b`.
    fn statement(&mut self) -> Result<Vec<Statement>> {
        Ok(vec![if self.eat("assert") {
            Statement::Assert(self.expression()?)
        } else if self.eat("delete") {
            let mut names = vec![self.word()?];
            while self.eat(",") {
                names.push(self.word()?);
            }
            Statement::Delete(names)
        } else if self.eat("using") {
            self.expect("namespace")?;
            Statement::UsingNamespace(self.name()?)
        } else if self.eat("try") {
            Statement::Try(self.nested(Self::block)?, self.nested(Self::catch)?)
        } else if self.eat("for") {
            self.nested(Self::for_loop)?
        } else if let Some(ty) = self.attempt(Self::declared_type) {
            return self.declarations(ty);
        } else {
            Statement::Expression(self.expression()?)
        }])
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        if !self.eat("{") {
            return self.statement();
        }
        let statements = self.statements()?;
        self.expect("}")?;
        Ok(statements)
    }

    fn catch(&mut self) -> Result<Option<Catch>> {
        if !self.eat("catch") {
            return Ok(None);
        }
        self.expect("(")?;
        let name = self.word()?;
        self.expect(")")?;
        let has_body = !self.sees(";") && *self.peek() != Token::End;
        Ok(Some(Catch { name, body: if has_body { self.block()? } else { Vec::new() } }))
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let start = if self.sees(";") { Vec::new() } else { self.statement()? };
        self.expect(";")?;
        let condition = self.expression()?;
        self.expect(";")?;
        let step = if self.sees(")") { None } else { Some(self.expression()?) };
        self.expect(")")?;
        Ok(Statement::For { start, condition, step, body: self.block()? })
    }

    /// The type that begins a declaration. `a * b` and `a & b` are none.
    fn declared_type(&mut self) -> Option<TypeName> {
        let is_type = self.sees_scalar() || self.sees("const");
        let ty = self.type_name().ok().filter(|ty| ty.name.text != "new")?;
        let is_plain = ty.pointers == 0 && !ty.is_reference;
        let is_given_value = *self.ahead(1) == Token::Symbol("=");
        (matches!(self.peek(), Token::Word(word) if *word != "catch")
            && (is_type || is_plain || is_given_value))
            .then_some(ty)
    }

    fn declarations(&mut self, ty: TypeName) -> Result<Vec<Statement>> {
        let mut declarations = Vec::new();
        loop {
            let (ty, name) = (ty.clone(), self.word()?);
            let initializer = self.initializer()?;
            declarations.push(Statement::Declaration(Declaration { ty, name, initializer }));
            if !self.eat(",") {
                return Ok(declarations);
            }
        }
    }

    fn initializer(&mut self) -> Result<Initializer> {
        if self.eat("(") {
            return self.items(")").map(Initializer::Arguments);
        }
        let is_array = self.eat("[");
        let len = if is_array && !self.sees("]") { Some(self.expression()?) } else { None };
        if is_array {
            self.expect("]")?;
        }
        let value = if self.eat("=") || self.sees("{") { Some(self.expression()?) } else { None };
        Ok(match value {
            items if is_array => Initializer::Array { len, items },
            Some(value) => Initializer::Value(value),
            None => Initializer::Arguments(Vec::new()),
        })
    }
}
