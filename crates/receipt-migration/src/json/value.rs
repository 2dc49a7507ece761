//! Views of text whose syntax has been checked, so that nothing here can fail.

use std::borrow::Cow;

/// The text of exactly one value, with no whitespace around it.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a>(&'a str);

pub(crate) enum Kind<'a> {
    Null,
    Bool(bool),
    /// The literal as it was written.
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Elements<'a>),
    Object(Members<'a>),
}

impl<'a> Value<'a> {
    pub(super) fn checked(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn as_written(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub(crate) fn kind(self) -> Kind<'a> {
        match self.0.as_bytes() {
            [b'n', ..] => Kind::Null,
            [b't', ..] => Kind::Bool(true),
            [b'f', ..] => Kind::Bool(false),
            [b'"', ..] => Kind::String(unescape(self.inside())),
            [b'[', ..] => Kind::Array(Elements(self.inside())),
            [b'{', ..] => Kind::Object(Members(Elements(self.inside()))),
            _ => Kind::Number(self.0),
        }
    }

    /// What is between the quotes or brackets.
    fn inside(self) -> &'a str {
        &self.0[1..self.0.len() - 1]
    }
}

/// The values left in an array.
pub(crate) struct Elements<'a>(&'a str);

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let start = self.0.bytes().position(|byte| !is_between_values(byte))?;
        let rest = &self.0[start..];
        let (value, rest) = rest.split_at(value_len(rest.as_bytes()));
        self.0 = rest;
        Some(Value(value))
    }
}

/// The members left in an object, in the order written, repeated keys included.
pub(crate) struct Members<'a>(Elements<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        Some((unescape(self.0.next()?.inside()), self.0.next()?))
    }
}

fn is_between_values(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b',' | b':')
}

/// The length of the value with which `text` starts.
fn value_len(text: &[u8]) -> usize {
    match text {
        [b'"', ..] => string_len(text),
        [b'[' | b'{', ..] => container_len(text),
        _ => text.iter().position(|&byte| is_between_values(byte)).unwrap_or(text.len()),
    }
}

fn string_len(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text[at] {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn container_len(text: &[u8]) -> usize {
    let (mut at, mut depth) = (1, 1);
    while depth > 0 {
        match text[at] {
            b'"' => at += string_len(&text[at..]) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

fn unescape(mut text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    while let Some((before, escape)) = text.split_once('\\') {
        let (character, len) = match escape.as_bytes()[0] {
            b'b' => ('\u{8}', 1),
            b'f' => ('\u{c}', 1),
            b'n' => ('\n', 1),
            b'r' => ('\r', 1),
            b't' => ('\t', 1),
            b'u' => unicode_escape(escape),
            itself => (char::from(itself), 1),
        };
        plain.push_str(before);
        plain.push(character);
        text = &escape[len..];
    }
    plain.push_str(text);
    Cow::Owned(plain)
}

/// Reads `uXXXX` or `uXXXX\uXXXX`, and returns the character with the length of its escape.
fn unicode_escape(escape: &str) -> (char, usize) {
    let unit = |at| escape.get(at..at + 4).and_then(|hex| u16::from_str_radix(hex, 16).ok());
    let decoded = char::decode_utf16([1, 7].into_iter().map_while(unit)).next();
    let character = decoded.and_then(Result::ok).expect("the scanner checked every escape");
    (character, character.len_utf16() * 6 - 1)
}
