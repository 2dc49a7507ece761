//! Values that are known by what stands before them.

use std::ops::Range;

use super::label::{self, Class, Label};
use super::value::{self, Quote};
use crate::Secret;
use crate::escapes::Hit;
use crate::secret::looks_random;

/// How a label and a value are put together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Joint {
    /// `NAME=value`, as in the environment, a flag or a query.
    Tight,
    /// `name: value`
    Colon,
    /// `name = value`, `name := value`, `name => value` or `--name value`
    Spaced,
}

fn hit(kind: &str, text: &[u8], range: Range<usize>) -> Hit {
    (Secret::detected(kind, "", &text[range.clone()]), range)
}

fn skip_spaces(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take(32).take_while(|&&byte| byte == b' ').count()
}

/// The joint after a label that ends at `end`, and where the value starts.
fn joint(text: &[u8], end: usize) -> Option<(Joint, usize)> {
    let mut closed = end + Quote::at(&text[end..]).map_or(0, Quote::length);
    closed += usize::from(closed > end && text.get(closed) == Some(&b']'));
    let at = skip_spaces(text, closed);
    let (joint, length) = match &text[at..] {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => (Joint::Spaced, 2),
        [b'=', ..] if at == end => return Some((Joint::Tight, at + 1)),
        [b'=', ..] => (Joint::Spaced, 1),
        [b':', ..] => (Joint::Colon, 1),
        _ => return None,
    };
    let start = skip_spaces(text, at + length);
    // In `password: str = ...`, what follows the colon is a type.
    let word = text[start..].iter().take(64).take_while(|it| !b" \\\"'\n".contains(it)).count();
    if joint == Joint::Colon && word > 0 && text[start + word..].starts_with(b" = ") {
        return Some((Joint::Spaced, start + word + 3));
    }
    Some((joint, start))
}

/// `word` is one of the words that labels hold.
pub(super) fn after_label(text: &[u8], word: Range<usize>) -> Option<Hit> {
    // Counts of `tokens` are on most lines of a transcript.
    if text[word.start..].starts_with(b"okens") {
        return None;
    }
    let end = label::end(text, word.end);
    let follows_flag = || {
        let name = text[..end].rsplit(|&it| !value::is_name_byte(it) && it != b'-').next()?;
        name.starts_with(b"--").then_some((Joint::Spaced, end + 1))
    };
    let (joint, start) = joint(text, end)
        .or_else(|| text.get(end).filter(|&&it| it == b' ').and_then(|_| follows_flag()))?;
    let label = Label::ending_with(text, word.start..end)?;
    if joint == Joint::Tight && text.get(start) == Some(&b'`') {
        return None;
    }
    let quote = Quote::at(&text[start..]);
    let start = start + quote.map_or(0, Quote::length);
    if label.class == Class::Authorization {
        return after_authorization(text, start);
    }
    let range =
        quote.map_or_else(|| value::unquoted(text, start), |quote| quote.value(text, start));
    let (value, after) = (&text[range.clone()], &text[range.end..]);
    // After such a mark, the quote closed a string, and opened none.
    let is_outside = quote.is_some()
        && !value::is_generated(value)
        && value.first().is_some_and(|it| b",:;)]} +".contains(it));
    if is_outside || value::is_stand_in(value) || quote.is_none() && value::is_code(value, after) {
        return None;
    }

    if joint != Joint::Tight
        && (is_constant(value) || quote.is_none() && is_expression(value, after))
    {
        return None;
    }
    let is_setting = joint == Joint::Tight && (label.is_upper_case() || label.is_flag());
    let is_phrase = value.contains(&b' ');
    let is_secret = match label.class {
        Class::Password if is_setting => true,
        Class::Password if quote.is_some() => !is_phrase && !names_a_password(value),
        Class::Password => is_bare_password(&label, joint, value, after),
        Class::Token if is_setting => value.len() >= 8 && !is_phrase,
        Class::Token => {
            let least = if quote.is_some() { 8 } else { 12 };
            value.len() >= least && !is_phrase && looks_random(value) && !is_snake_case(value)
        }
        _ => {
            let is_id = value.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-');
            let is_token = |it: &u8| it.is_ascii_alphanumeric() || b"+/=_.-".contains(it);
            value.len() >= 20
                && value.iter().all(is_token)
                && looks_random(value)
                && !is_snake_case(value)
                && !(is_id && (label.is_upper_case() || value.contains(&b'-')))
        }
    };
    is_secret.then(|| hit(label.kind, text, range))
}

/// Like `TRAFFIC_SECRET_0`, or a version number.
fn is_constant(value: &[u8]) -> bool {
    let all = |is: fn(&u8) -> bool, mark| {
        value.contains(&mark) && value.iter().all(|it| is(it) || it.is_ascii_digit() || *it == mark)
    };
    all(u8::is_ascii_uppercase, b'_') || all(u8::is_ascii_digit, b'.')
}

/// Outside a setting, a value with no quotes is taken for code on less evidence.
fn is_expression(value: &[u8], after: &[u8]) -> bool {
    let length =
        value.iter().take_while(|&&it| value::is_name_byte(it) || b".:$&*".contains(&it)).count();
    let is_field = value.contains(&b'_') && matches!(after.first(), Some(b',' | b';'));
    match &value[length..] {
        [] => is_field || value::contains(value, "::"),
        rest => [&b"("[..], b"[", b"<", b"!(", b"->"].iter().any(|it| rest.starts_with(it)),
    }
}

/// As in a form's caption, or a variable: `Password`, `db_password`, `password2`.
fn names_a_password(value: &[u8]) -> bool {
    let name = value.strip_suffix(b"1").or(value.strip_suffix(b"2")).unwrap_or(value);
    name.iter().all(|it| it.is_ascii_alphabetic() || b"_-:.".contains(it))
        && (value::contains(name, "pass") || value::contains(name, "pw"))
}

/// Lower-case words with at most a number among them, like `oauth2_access_token`.
fn is_snake_case(value: &[u8]) -> bool {
    value.contains(&b'_')
        && value.iter().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || *it == b'_')
        && value.iter().filter(|it| it.is_ascii_digit()).count() <= 2
}

/// With no quotes, a value can as well be a variable, a type or the next word of a sentence.
fn is_bare_password(label: &Label<'_>, joint: Joint, value: &[u8], after: &[u8]) -> bool {
    let is_words = value.iter().all(|it| it.is_ascii_alphabetic() || b"_-?*".contains(it));
    let is_argument = matches!(after.first(), Some(b',' | b')'));
    if names_a_password(value) || value.len() < 4 || !value.iter().any(u8::is_ascii_alphanumeric) {
        false
    } else if !is_words || looks_random(value) {
        !(is_argument && is_snake_case(value))
    } else {
        match joint {
            Joint::Tight => !is_argument && !value.contains(&b'_'),
            Joint::Colon => {
                let is_last = value::ends_line(after) || Quote::at(after).is_some();
                label.is_upper_case() && is_last && !value[0].is_ascii_uppercase()
            }
            Joint::Spaced => label.is_flag() && value.len() > 16,
        }
    }
}

fn after_authorization(text: &[u8], start: usize) -> Option<Hit> {
    let first = value::unquoted(text, start);
    let has_scheme =
        value::is_any_of(&text[first.clone()], "bearer basic token bot apikey key negotiate");
    let range =
        if has_scheme { value::unquoted(text, skip_spaces(text, first.end)) } else { first };
    let value = &text[range.clone()];
    let is_encoded = has_scheme
        && value[value.len().min(1)..].iter().any(u8::is_ascii_uppercase)
        && (value.ends_with(b"=") || text[start..].starts_with(b"Basic"));
    let is_secret =
        value.len() >= 8 && (looks_random(value) || is_encoded || has_scheme && value.len() >= 20);
    (is_secret && !value::is_stand_in(value) && !value::is_code(value, &text[range.end..]))
        .then(|| hit("authorization", text, range))
}

/// A bearer token with no header's name before it.
pub(super) fn after_bearer(text: &[u8], start: usize) -> Option<Hit> {
    let range = value::unquoted(text, start);
    let value = &text[range.clone()];
    let is_secret = value.len() >= 20 && looks_random(value) && !value::is_stand_in(value);
    (is_secret && !value::is_code(value, &text[range.end..]))
        .then(|| hit("authorization", text, range))
}

/// `start` is just after a URL's `://`.
pub(super) fn in_url(text: &[u8], start: usize) -> Option<Hit> {
    let is_inside = |byte: &&u8| **byte > b' ' && !b"/\\\"'`".contains(byte);
    let authority = &text[start..][..text[start..].iter().take(1024).take_while(is_inside).count()];
    let user_info = &authority[..memchr::memrchr(b'@', authority)?];
    let colon = memchr::memchr(b':', user_info)?;
    let password = &user_info[colon + 1..];
    let digits = password.iter().take_while(|it| it.is_ascii_digit()).count();
    let is_port = digits > 0 && matches!(password.get(digits), Some(b'?' | b','));
    let is_example =
        value::is_stand_in(password) || value::is_any_of(password, "password pass pwd token");
    (!is_port && !is_example)
        .then(|| hit("url-password", text, start + colon + 1..start + user_info.len()))
}
