//! A cursor over a line's tokens, and the names and types that all of the grammar shares.

use super::lexer::{Token, tokens};
use super::tree::{Literal, Name, TypeName};
use crate::failure::{Failure, Result};
use crate::span::Span;

/// How deep a statement's tree may grow. It bounds every recursion over one.
const MAX_DEPTH: usize = 128;

const SCALAR_WORDS: &[&str] =
    &["unsigned", "signed", "short", "long", "int", "char", "double", "float", "bool"];

/// The other words that have a meaning of their own in a statement.
const KEYWORDS: &str = "assert auto catch class const default delete dynamic_cast enum false for namespace \
    new nullptr NULL operator return sizeof static_cast struct template true try using";

pub fn is_keyword(word: &str) -> bool {
    SCALAR_WORDS.contains(&word) || KEYWORDS.split(' ').any(|it| it == word)
}

pub struct Parser<'a> {
    line: &'a str,
    tokens: Vec<(Token<'a>, Span)>,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Runs `parse`, which must take all of `line`. `end` names what is expected if it does not.
    pub fn parse_all<T>(line: &'a str, parse: fn(&mut Self) -> Result<T>, end: &str) -> Result<T> {
        let mut parser = Parser { line, tokens: tokens(line)?, at: 0, depth: 0 };
        let parsed = parse(&mut parser)?;
        match parser.peek() {
            Token::End => Ok(parsed),
            _ => Err(parser.expected(end)),
        }
    }

    pub fn peek(&self) -> &Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> &Token<'a> {
        self.tokens.get(self.at + distance).map_or(&Token::End, |(token, _)| token)
    }

    /// Of the next token.
    pub fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// The line from the next token on.
    pub fn rest(&self) -> &'a str {
        &self.line[self.span().start..]
    }

    /// From `first` to the last token that was taken.
    pub fn since(&self, first: Span) -> Span {
        first.to(self.tokens[self.at.saturating_sub(1)].1)
    }

    pub fn advance(&mut self) {
        self.at = (self.at + 1).min(self.tokens.len() - 1);
    }

    /// Whether the next token is this word or symbol.
    pub fn sees(&self, text: &str) -> bool {
        match *self.peek() {
            Token::Word(word) => word == text,
            Token::Symbol(symbol) => symbol == text,
            _ => false,
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.sees(text);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> Failure {
        let span = self.span();
        Failure::syntax(match self.peek() {
            Token::End => format!("expected {what} before the end of the line"),
            _ => format!("expected {what}, not `{}`", &self.line[span.start..span.end]),
        })
        .at(span)
    }

    /// Runs `parse`, and takes no token if it finds nothing.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let parsed = parse(self);
        if parsed.is_none() {
            self.at = start;
        }
        parsed
    }

    /// Counts one more level of the tree, until the enclosing [`Parser::nested`] ends.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("this nests over {MAX_DEPTH} deep: keep a part in a variable");
            return Err(Failure::syntax(message).at(self.span()));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    pub fn word(&mut self) -> Result<Name> {
        let (&Token::Word(word), span) = (self.peek(), self.span()) else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(Name { text: word.to_owned(), span })
    }

    /// A qualified name. After `.` or `->`, it may be an operator's.
    pub fn name(&mut self) -> Result<Name> {
        let first = self.span();
        self.eat("::");
        let mut text = String::new();
        loop {
            let word = self.word()?.text;
            text += &word;
            if word == "operator" {
                self.operator_name(&mut text)?;
                break;
            }
            text.extend(self.attempt(Self::template_arguments));
            if !self.eat("::") {
                break;
            }
            text += "::";
        }
        Ok(Name { text, span: self.since(first) })
    }

    fn operator_name(&mut self, text: &mut String) -> Result<()> {
        let first = self.span();
        if matches!(self.peek(), Token::Word(_)) {
            text.push(' ');
        }
        // The first token belongs to the name even if it is the bracket of `operator()`.
        self.advance();
        // A listener's operator is assigned to.
        while !["(", "=", "["].iter().any(|it| self.sees(it)) {
            if *self.peek() == Token::End {
                return Err(self.expected("`(`"));
            }
            self.advance();
        }
        let span = self.since(first);
        *text += &self.line[span.start..span.end];
        Ok(())
    }

    /// `<...>`, if it holds only what types are made of, and no operand of a `>` follows.
    fn template_arguments(&mut self) -> Option<String> {
        if !self.sees("<") {
            return None;
        }
        let mut text = String::new();
        let mut open = 0usize;
        for _ in 0..4 * MAX_DEPTH {
            match *self.peek() {
                Token::Symbol("<") => open += 1,
                Token::Symbol(closers @ (">" | ">>")) => open = open.checked_sub(closers.len())?,
                Token::Symbol("::" | "," | "*" | "&" | "-" | "[" | "]") => {}
                Token::Word(_) | Token::Literal(Literal::Integer(..) | Literal::Bool(_)) => {
                    if text.ends_with(|last: char| last.is_alphanumeric() || "_,".contains(last)) {
                        text.push(' ');
                    }
                }
                _ => return None,
            }
            text += &self.line[self.span().start..self.span().end];
            self.advance();
            if open == 0 {
                return (!matches!(self.peek(), Token::Literal(_))).then_some(text);
            }
        }
        None
    }

    /// Whether a word such as `int` is next.
    pub fn sees_scalar(&self) -> bool {
        matches!(self.peek(), Token::Word(word) if SCALAR_WORDS.contains(word))
    }

    pub fn type_name(&mut self) -> Result<TypeName> {
        let mut is_const = self.eat("const");
        _ = self.eat("struct") || self.eat("class") || self.eat("enum");
        let name = if self.sees_scalar() { self.scalar_name()? } else { self.name()? };
        is_const |= self.eat("const");
        let mut pointers = 0;
        while self.eat("*") {
            pointers += 1;
            self.eat("const");
        }
        Ok(TypeName { name, is_const, pointers, is_reference: self.eat("&") || self.eat("&&") })
    }

    /// Spells `long unsigned int` and its like as the runtime does.
    fn scalar_name(&mut self) -> Result<Name> {
        let first = self.span();
        let mut words = Vec::new();
        while self.sees_scalar() {
            words.push(self.word()?.text);
        }
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        let (is_char, is_sized) = (has("char"), has("short") || has("long"));
        if !is_char && !is_sized && !has("int") && (has("signed") || has("unsigned")) {
            words.push("int".to_owned());
        }
        words.retain(|word| (word != "signed" || is_char) && (word != "int" || !is_sized));
        words.sort_by_key(|word| SCALAR_WORDS.iter().position(|known| known == word));
        Ok(Name { text: words.join(" "), span: self.since(first) })
    }
}
