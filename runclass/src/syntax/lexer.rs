//! Splits a line into words, literals and punctuation.

use super::tree::Literal;
use crate::failure::{Failure, Result};
use crate::span::Span;
use metart::Number;
use metart::model::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Literal(Literal),
    Symbol(&'static str),
    End,
}

/// Longest first.
const SYMBOLS: &[&str] = &[
    "<<=", ">>=", "::", "->", "=>", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~",
    "!", "<", ">", "=", "(", ")", "[", "]", "{", "}", ",", ".", ";",
];

const ESCAPES: &[(char, u8)] = &[
    ('n', b'\n'),
    ('t', b'\t'),
    ('r', b'\r'),
    ('\\', b'\\'),
    ('"', b'"'),
    ('\'', b'\''),
    ('?', b'?'),
    ('a', 7),
    ('b', 8),
    ('v', 11),
    ('f', 12),
];

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// The tokens of `line`, and then [`Token::End`].
pub fn tokens(line: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let mut lexer = Lexer { line, start: 0, at: 0 };
    let mut found = Vec::with_capacity(16);
    loop {
        let token = lexer.next()?;
        if token == Token::End {
            let end = found.last().map_or(0, |(_, span): &(_, Span)| span.end);
            found.push((token, Span { start: end, end }));
            return Ok(found);
        }
        found.push((token, lexer.span()));
    }
}

/// `bytes` as a string literal on one line.
pub fn quote(bytes: &[u8]) -> String {
    metart::print::quoted(bytes, '"', usize::MAX)
}

/// The characters of a text that lie outside quotes, each with its position. A quote that opens is
/// among them, and so is the one that closes it.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter(move |&(_, character)| {
        let Some(opener) = quote else {
            quote = matches!(character, '"' | '\'').then_some(character);
            return true;
        };
        let closes = character == opener && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        quote = quote.filter(|_| !closes);
        closes
    })
}

struct Lexer<'a> {
    line: &'a str,
    start: usize,
    at: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    fn span(&self) -> Span {
        Span { start: self.start, end: self.at }
    }

    fn error(&self, message: impl Into<String>) -> Failure {
        Failure::syntax(message).at(self.span())
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken = &self.rest()[..len];
        self.at += len;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|it| !wanted(it)).unwrap_or(self.rest().len()))
    }

    fn take_character(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|it| self.at += it.len_utf8())
    }

    /// Takes all up to `closer`, and drops that.
    fn take_until(&mut self, closer: &str) -> Result<&'a str> {
        let len = self.rest().find(closer);
        let len =
            len.ok_or_else(|| self.error(format!("no `{closer}` closes this on its line")))?;
        Ok(&self.take(len + closer.len())[..len])
    }

    fn next(&mut self) -> Result<Token<'a>> {
        loop {
            self.take_while(char::is_whitespace);
            self.start = self.at;
            if !self.rest().starts_with("/*") {
                break;
            }
            self.take(2);
            self.take_until("*/")?;
        }
        match self.rest().as_bytes() {
            [] | [b'#', ..] | [b'/', b'/', ..] => Ok(Token::End),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number().map(Token::Literal),
            [b'"', ..] => Ok(Token::Literal(Literal::Text(self.quoted('"')?))),
            [b'R', b'"', ..] => self.raw_string().map(Token::Literal),
            [b'\'', ..] => self.character(Scalar::Char).map(Token::Literal),
            _ if self.rest().starts_with(is_word_character) => self.word(),
            [first, ..] => match SYMBOLS
                .iter()
                .find(|it| it.as_bytes()[0] == *first && self.rest().starts_with(**it))
            {
                Some(symbol) => {
                    self.take(symbol.len());
                    Ok(Token::Symbol(symbol))
                }
                None => {
                    let stray = self.take_character().unwrap_or_default();
                    Err(self.error(format!("`{}` has no meaning here", stray.escape_debug())))
                }
            },
        }
    }

    fn word(&mut self) -> Result<Token<'a>> {
        let word = self.take_while(is_word_character);
        Ok(Token::Literal(match (word, self.rest().as_bytes().first()) {
            ("true" | "false", _) => Literal::Bool(word == "true"),
            ("nullptr" | "NULL", _) => Literal::Null,
            ("L" | "u" | "U" | "u8", Some(b'"')) => Literal::Text(self.quoted('"')?),
            ("L", Some(b'\'')) => self.character(Scalar::Wchar)?,
            ("u", Some(b'\'')) => self.character(Scalar::Char16)?,
            ("U", Some(b'\'')) => self.character(Scalar::Char32)?,
            _ => return Ok(Token::Word(word)),
        }))
    }

    fn number(&mut self) -> Result<Literal> {
        let is_hex = self.rest().starts_with("0x") || self.rest().starts_with("0X");
        loop {
            let part = self.take_while(|it| it.is_ascii_alphanumeric() || matches!(it, '.' | '\''));
            if is_hex || !part.ends_with(['e', 'E']) || !self.rest().starts_with(['+', '-']) {
                break;
            }
            self.take(1);
        }
        let written = &self.line[self.start..self.at];
        let text = written.to_ascii_lowercase().replace('\'', "");
        let is_real = !is_hex && text.contains(['.', 'e', 'f']);
        let number = if is_real { real(&text) } else { integer(&text) };
        number.ok_or_else(|| self.error(format!("`{written}` is no number that C++ can hold")))
    }

    fn raw_string(&mut self) -> Result<Literal> {
        self.take(2);
        let delimiter = self.take_until("(")?;
        Ok(Literal::Text(self.take_until(&format!("){delimiter}\""))?.into()))
    }

    fn character(&mut self, scalar: Scalar) -> Result<Literal> {
        let bytes = self.quoted('\'')?;
        let wide = str::from_utf8(&bytes).ok().and_then(|text| text.parse::<char>().ok());
        let value = match (&bytes[..], wide) {
            (&[byte], _) if scalar == Scalar::Char => {
                Number::from_bits(scalar, byte.into()).to_integer().unwrap_or_default()
            }
            (_, Some(wide)) if scalar != Scalar::Char => u32::from(wide).into(),
            _ => return Err(self.error("this is not one character: a string takes double quotes")),
        };
        Ok(Literal::Integer(value, Some(scalar)))
    }

    fn quoted(&mut self, quote: char) -> Result<Vec<u8>> {
        self.take(1);
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|it| it != quote && it != '\\').as_bytes());
            match self.take_character() {
                Some('\\') => self.escape(&mut bytes)?,
                Some(_) => return Ok(bytes),
                None => return Err(self.error(format!("no `{quote}` closes this on its line"))),
            }
        }
    }

    fn escape(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let start = self.at - 1;
        let is_octal = self.rest().starts_with(|it: char| it.is_digit(8));
        let letter = if is_octal { Some('0') } else { self.take_character() };
        let braced = match letter == Some('u') && self.rest().starts_with('{') {
            true => Some(&self.take_until("}")?[1..]),
            false => None,
        };
        let mut digits = |radix, most| {
            let len = self.rest().chars().take(most).take_while(|it| it.is_digit(radix)).count();
            u32::from_str_radix(self.take(len), radix).ok()
        };
        let byte = |value: u32| u8::try_from(value).ok().map(|byte| vec![byte]);
        let encoded = |value| char::from_u32(value).map(|it| it.to_string().into_bytes());
        let meant = match letter {
            Some('0') => digits(8, 3).and_then(byte),
            Some('x') => digits(16, 2).and_then(byte),
            Some('u') => braced
                .map_or_else(|| digits(16, 4), |it| u32::from_str_radix(it, 16).ok())
                .and_then(encoded),
            Some('U') => digits(16, 8).and_then(encoded),
            _ => ESCAPES.iter().find(|it| Some(it.0) == letter).map(|it| vec![it.1]),
        };
        bytes.extend(meant.ok_or_else(|| {
            Failure::syntax("this is no escape: write `\\\\` for a backslash")
                .at(Span { start, end: self.at })
        })?);
        Ok(())
    }
}

fn real(text: &str) -> Option<Literal> {
    let (value, scalar) = match (text.strip_suffix('f'), text.strip_suffix('l')) {
        (Some(digits), _) => (digits.parse::<f32>().ok()?.into(), Some(Scalar::Float)),
        (_, Some(digits)) => (digits.parse().ok()?, Some(Scalar::LongDouble)),
        _ => (text.parse::<f64>().ok()?, None),
    };
    value.is_finite().then_some(Literal::Real(value, scalar))
}

fn integer(text: &str) -> Option<Literal> {
    let number = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x', ..] => (&number[2..], 16),
        [b'0', b'b', ..] => (&number[2..], 2),
        [b'0', _, ..] => (number, 8),
        _ => (number, 10),
    };
    let value = i128::from_str_radix(digits, radix).ok()?;
    let scalar = match &text[number.len()..] {
        "" => None,
        "u" if u32::try_from(value).is_ok() => Some(Scalar::UnsignedInt),
        "u" | "ul" | "lu" => Some(Scalar::UnsignedLong),
        "l" => Some(Scalar::Long),
        "ll" => Some(Scalar::LongLong),
        "ull" | "llu" => Some(Scalar::UnsignedLongLong),
        _ => return None,
    };
    Some(Literal::Integer(value, scalar))
}
