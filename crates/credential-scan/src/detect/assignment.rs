//! Values that are known by what stands before them.

use std::ops::Range;

use super::joint::{self, Joint, skip_spaces};
use super::label::{self, Class, Label};
use super::value::{self, Quote};
use crate::Secret;
use crate::escapes::Hit;
use crate::secret::looks_random;

fn hit(kind: &str, text: &[u8], range: Range<usize>) -> Hit {
    (Secret::detected(kind, "", &text[range.clone()]), range)
}

/// `word` is one of the words that labels hold.
pub(super) fn after_label(text: &[u8], word: Range<usize>) -> Option<Hit> {
    // Counts of `tokens` are on most lines of a transcript.
    if text[word.start..].starts_with(b"okens") {
        return None;
    }
    let end = label::end(text, word.end);
    let (joint, start) = joint::after(text, end)?;
    let label = Label::ending_with(text, word.start..end)?;
    if joint == Joint::Tight && text.get(start) == Some(&b'`')
        || joint == Joint::Loose && !label.name.contains(&b'_')
    {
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
    let is_setting = joint == Joint::Tight && (label.is_upper_case() || label.is_flag());
    let is_code = match (reads_a_credential(value), is_setting) {
        (Some(false), true) => false,
        (Some(true), false) => true,
        _ => value::is_code(value, after),
    };
    if is_outside || value::is_stand_in(value) || quote.is_none() && is_code {
        return None;
    }

    if joint != Joint::Tight
        && (is_constant(value) || quote.is_none() && is_expression(value, after))
    {
        return None;
    }
    let is_phrase = value.contains(&b' ');
    let is_secret = match label.class {
        class if matches!(joint, Joint::Paired | Joint::Loose) => match class {
            Class::Password => value::is_generated(value),
            Class::Token => is_long_and_random(value) && !is_hexadecimal_id(value),
            _ => false,
        },
        Class::Password if is_setting => true,
        Class::Password if quote.is_some() && is_phrase => is_passphrase(value),
        Class::Password if quote.is_some() => !names_a_password(value),
        Class::Password => is_bare_password(&label, joint, value, after),
        Class::Token if is_setting => {
            value.len() >= 8 && !is_phrase && !value.iter().all(u8::is_ascii_digit)
        }
        Class::Token => {
            let least = if quote.is_some() { 8 } else { 12 };
            value.len() >= least && !is_phrase && looks_random(value) && !is_snake_case(value)
        }
        _ => {
            let may_be_id = label.is_upper_case() || value.contains(&b'-');
            is_long_and_random(value) && !(may_be_id && is_hexadecimal_id(value))
        }
    };
    is_secret.then(|| hit(label.kind, text, range))
}

fn is_long_and_random(value: &[u8]) -> bool {
    let is_token = |it: &u8| it.is_ascii_alphanumeric() || b"+/=_.-".contains(it);
    value.len() >= 20 && value.iter().all(is_token) && looks_random(value) && !is_snake_case(value)
}

/// A UUID, a commit or a digest. Many vendors' keys have 32 digits.
fn is_hexadecimal_id(value: &[u8]) -> bool {
    value.len() != 32 && value.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-')
}

/// Of names with dots between them, whether they are like `config.db.password` or `process.env.X`.
fn reads_a_credential(value: &[u8]) -> Option<bool> {
    let dot = memchr::memrchr(b'.', value)?;
    let (owner, member) = value.split_at(dot);
    (value.iter().all(|&it| value::is_name_byte(it) || it == b'.'))
        .then(|| value::speaks_of_a_credential(member) || owner.ends_with(b"env"))
}

/// Several words, and not a caption or a message.
fn is_passphrase(value: &[u8]) -> bool {
    let of_sentences = "a an and are at be for in is must no not of or the to too";
    let is_plain = |word: &[u8]| {
        let is_lower = |it: &u8| it.is_ascii_lowercase() || it.is_ascii_digit();
        !word.is_empty() && word.iter().all(is_lower) && !value::is_any_of(word, of_sentences)
    };
    let mut words = value.split(|&it| it == b' ');
    words.clone().count() >= 3 && words.all(is_plain) && !value::contains(value, "pass")
}

/// Like `TRAFFIC_SECRET_0`, or a version number.
fn is_constant(value: &[u8]) -> bool {
    let all = |is: fn(&u8) -> bool, mark| {
        value.contains(&mark) && value.iter().all(|it| is(it) || it.is_ascii_digit() || *it == mark)
    };
    all(u8::is_ascii_uppercase, b'_')
        || all(u8::is_ascii_digit, b'.')
        || matches!(
            value,
            [b'^' | b'~', b'0'..=b'9', b'.', ..] | [b'^' | b'~', _, b'0'..=b'9', b'.', ..]
        )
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
        && (value::contains(name, "pass")
            || value::contains(&name[name.len().saturating_sub(3)..], "pw"))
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
                // No variable has a hyphen.
                let is_value = label.is_upper_case() || value.contains(&b'-');
                is_value && is_last && !value[0].is_ascii_uppercase()
            }
            _ => label.is_flag() && value.len() > 16,
        }
    }
}

fn after_authorization(text: &[u8], start: usize) -> Option<Hit> {
    let first = value::unquoted(text, start);
    let has_scheme =
        value::is_any_of(&text[first.clone()], "bearer basic token bot apikey key negotiate");
    let second = value::unquoted(text, skip_spaces(text, first.end));
    // Many services have a scheme of their own.
    let has_scheme = has_scheme
        || text[first.clone()].iter().all(|it| it.is_ascii_alphabetic() || *it == b'-')
            && first.len() <= 16
            && is_long_and_random(&text[second.clone()]);
    let range = if has_scheme { second } else { first };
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
