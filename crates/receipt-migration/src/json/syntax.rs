//! RFC 8259's grammar, with limits on nesting, number range and surrogates.

use std::fmt;

use super::{Value, number};

const MAX_DEPTH: usize = 127;

#[derive(Debug)]
pub(crate) enum SyntaxError {
    Empty,
    Utf8Bom,
    Utf16,
    At { line: usize, column: usize, flaw: Flaw },
}

#[derive(Debug)]
pub(crate) enum Flaw {
    Expected(&'static str),
    Truncated,
    NotUtf8,
    RawControl,
    LoneSurrogate,
    NumberRange,
    TooDeep,
    TrailingText,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("is empty"),
            Self::Utf8Bom => {
                f.write_str("starts with a byte-order mark (BOM); save it as UTF-8 without one")
            }
            Self::Utf16 => f.write_str("looks like UTF-16; save it as UTF-8 without a BOM"),
            Self::At { line, column, flaw } => write!(f, "line {line}, column {column}: {flaw}"),
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::Truncated => f.write_str("the file ends in the middle of the JSON"),
            Self::NotUtf8 => f.write_str("not valid UTF-8"),
            Self::RawControl => f.write_str("unescaped control character in a string"),
            Self::LoneSurrogate => f.write_str("unpaired surrogate escape"),
            Self::NumberRange => f.write_str("number beyond the range of a double"),
            Self::TooDeep => write!(f, "more than {MAX_DEPTH} nested arrays and objects"),
            Self::TrailingText => f.write_str("text after the end of the JSON"),
        }
    }
}

/// Checks that `bytes` are exactly one JSON value.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value<'_>, SyntaxError> {
    match bytes {
        [0xEF, 0xBB, 0xBF, ..] => return Err(SyntaxError::Utf8Bom),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] | [1..=0x7F, 0, ..] => {
            return Err(SyntaxError::Utf16);
        }
        _ => {}
    }
    let text =
        str::from_utf8(bytes).map_err(|error| locate(bytes, error.valid_up_to(), Flaw::NotUtf8))?;
    let mut scanner = Scanner { text, at: 0 };
    if scanner.next_token().is_none() {
        return Err(SyntaxError::Empty);
    }
    scanner.document().map_err(|flaw| locate(bytes, scanner.at, flaw))
}

fn locate(bytes: &[u8], offset: usize, flaw: Flaw) -> SyntaxError {
    let before = &bytes[..offset];
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    let this_line = before.iter().rev().take_while(|&&byte| byte != b'\n');
    let column = 1 + this_line.filter(|&&byte| byte & 0xC0 != 0x80).count();
    SyntaxError::At { line, column, flaw }
}

/// After a flaw, `at` is where it was found.
struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn document(&mut self) -> Result<Value<'a>, Flaw> {
        let start = self.at;
        self.value(0)?;
        let value = Value::checked(&self.text[start..self.at]);
        self.next_token().map_or(Ok(value), |_| Err(Flaw::TrailingText))
    }

    fn value(&mut self, depth: usize) -> Result<(), Flaw> {
        match self.next_token() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(Flaw::TooDeep),
            Some(b'{') => self.container(b'}', "`,` or `}`", |this| this.member(depth + 1)),
            Some(b'[') => self.container(b']', "`,` or `]`", |this| this.value(depth + 1)),
            Some(b'"') => self.string(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat_text("true") || self.eat_text("false") || self.eat_text("null") => Ok(()),
            _ => Err(self.expected("a JSON value")),
        }
    }

    fn container(
        &mut self,
        close: u8,
        separators: &'static str,
        entry: impl Fn(&mut Self) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        self.at += 1;
        if self.eat_token(close) {
            return Ok(());
        }
        loop {
            entry(self)?;
            if self.eat_token(close) {
                return Ok(());
            }
            if !self.eat(b',') {
                return Err(self.expected(separators));
            }
        }
    }

    fn member(&mut self, depth: usize) -> Result<(), Flaw> {
        if self.next_token() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        self.string()?;
        if !self.eat_token(b':') {
            return Err(self.expected("`:`"));
        }
        self.value(depth)
    }

    fn string(&mut self) -> Result<(), Flaw> {
        self.at += 1;
        loop {
            self.skip_while(|byte| byte >= 0x20 && byte != b'"' && byte != b'\\');
            if self.eat(b'"') {
                return Ok(());
            }
            match self.peek() {
                Some(b'\\') => self.escape()?,
                Some(_) => return Err(Flaw::RawControl),
                None => return Err(Flaw::Truncated),
            }
        }
    }

    fn escape(&mut self) -> Result<(), Flaw> {
        let start = self.at;
        self.at += 1;
        if matches!(self.peek(), Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')) {
            self.at += 1;
            return Ok(());
        }
        if !self.eat(b'u') {
            return Err(self.expected("a JSON escape after `\\`"));
        }
        let is_whole = match self.code_unit()? {
            0xD800..=0xDBFF => self.eat_text("\\u") && matches!(self.code_unit()?, 0xDC00..=0xDFFF),
            0xDC00..=0xDFFF => false,
            _ => true,
        };
        if !is_whole {
            self.at = start;
            return Err(Flaw::LoneSurrogate);
        }
        Ok(())
    }

    fn code_unit(&mut self) -> Result<u32, Flaw> {
        (0..4).try_fold(0, |unit, _| {
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            let digit = digit.ok_or_else(|| self.expected("four hex digits after `\\u`"))?;
            self.at += 1;
            Ok(unit * 16 + digit)
        })
    }

    fn number(&mut self) -> Result<(), Flaw> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        let has_exponent = self.eat(b'e') || self.eat(b'E');
        if has_exponent {
            if !self.eat(b'+') {
                self.eat(b'-');
            }
            self.digits()?;
        }
        let literal = &self.text[start..self.at];
        let may_overflow = has_exponent || literal.len() > f64::MAX_10_EXP as usize;
        if may_overflow && !number::to_double(literal).is_finite() {
            self.at = start;
            return Err(Flaw::NumberRange);
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Flaw> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.at == start { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn expected(&self, what: &'static str) -> Flaw {
        self.peek().map_or(Flaw::Truncated, |_| Flaw::Expected(what))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let rest = self.rest();
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
    }

    /// Skips whitespace, and peeks at what follows it.
    fn next_token(&mut self) -> Option<u8> {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.peek()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_token(&mut self, byte: u8) -> bool {
        self.next_token();
        self.eat(byte)
    }

    fn eat_text(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }
}
