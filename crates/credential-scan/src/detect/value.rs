//! Where a value starts and ends, and whether it only stands in for a secret.

use std::ops::Range;

/// No labelled value is longer.
const MAX_BYTES: usize = 4096;

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(super) fn backslashes(text: &[u8]) -> usize {
    text.iter().take(256).take_while(|&&byte| byte == b'\\').count()
}

/// Whether a word can start after this. The letters of `\n`, `%3D` and a colour code are no word.
pub(super) fn ends_at_word_boundary(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f'] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'%', high, low] if high.is_ascii_digit() && low.is_ascii_hexdigit() => true,
        [rest @ .., b'm' | b'K'] => {
            let mut code = rest.iter().rev().take(16);
            code.find(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// A quote mark, and the backslashes before it, which tell how deep in JSON strings it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Quote {
    mark: u8,
    backslashes: usize,
}

impl Quote {
    pub(super) fn at(text: &[u8]) -> Option<Self> {
        let backslashes = backslashes(text);
        let mark = *text.get(backslashes)?;
        b"\"'`".contains(&mark).then_some(Self { mark, backslashes })
    }

    pub(super) fn length(self) -> usize {
        self.backslashes + 1
    }

    /// Each layer of JSON doubles the backslashes and adds one. Any others belong to the text before it.
    fn depth(self) -> u32 {
        self.backslashes.trailing_ones()
    }

    /// From `start` to the matching quote, or to where the line or the string around it ends.
    pub(super) fn value(self, text: &[u8], start: usize) -> Range<usize> {
        let mut end = start;
        while end < text.len().min(start + MAX_BYTES) && !ends_line(&text[end..]) {
            if let Some(other) = Self::at(&text[end..]) {
                let after = text.get(end + other.length());
                let closes = match (self.mark, other.mark) {
                    (b'"', b'"') => other.depth() <= self.depth(),
                    (_, b'"') => other.depth() == 0 && after.is_some_and(|it| b",:}]".contains(it)),
                    _ => other == self,
                };
                if closes {
                    return start..end + other.length() - (1 << other.depth());
                }
            }
            end += backslashes(&text[end..]) + 1;
        }
        start..end.min(text.len())
    }
}

/// A control character, as it is or escaped.
pub(super) fn ends_line(text: &[u8]) -> bool {
    matches!(
        (backslashes(text), &text[backslashes(text)..]),
        (_, [] | [..b' ', ..])
            | (1.., [b'n' | b'r' | b't', ..] | [b'u', b'0', b'0', b'0' | b'1', ..])
    )
}

/// From `start` to a space or a quote, or to the next setting of a list, less any punctuation at its end.
pub(super) fn unquoted(text: &[u8], start: usize) -> Range<usize> {
    let starts_setting = |rest: &[u8]| {
        let name = rest.iter().take(32).take_while(|&&it| is_name_byte(it) || it == b' ').count();
        name > 1 && rest.get(name) == Some(&b'=')
    };
    let mut end = start;
    while end < text.len().min(start + MAX_BYTES) {
        match &text[end..] {
            rest if ends_line(rest) || Quote::at(rest).is_some() => break,
            [b' ', ..] | [b'&', b'&', ..] | [b'<', b'/', ..] => break,
            [b';' | b'&' | b',', rest @ ..] if starts_setting(rest) => break,
            rest => end += backslashes(rest) + 1,
        }
    }
    let trailing = text[start..end].iter().rev().take_while(|byte| b".,;:)]}\\".contains(byte));
    start..end - trailing.count()
}

/// In any case, and near the start, which bounds the work on a long value.
pub(super) fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).take(256).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

pub(super) fn is_any_of(text: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn speaks_of_a_credential(name: &[u8]) -> bool {
    ["pass", "pw", "secret", "token", "key"].iter().any(|word| contains(name, word))
}

/// As a password manager makes them, so that a bracket or a comma in it is no sign of code.
pub(super) fn is_generated(value: &[u8]) -> bool {
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    value.len() >= 10 && !value.contains(&b' ') && classes.iter().all(|is| value.iter().any(is))
}

/// It has the form of a token, with the token left out.
pub(super) fn is_blanked(value: &[u8]) -> bool {
    ["xxxxxx", "your-", "your_", "***", "...", "\u{2026}", "redacted", "placeholder"]
        .iter()
        .any(|part| contains(value, part))
}

/// It refers to a secret, or shows where one would go.
pub(super) fn is_stand_in(value: &[u8]) -> bool {
    let is_words =
        |text: &[u8]| text.iter().all(|&it| it.is_ascii_alphabetic() || b"_- ".contains(&it));
    // A script that writes a script escapes the dollar.
    let is_reference = match &value[backslashes(value)..] {
        [b'.', b'*' | b'+', ..] => !is_generated(value),
        [] | [b'<' | b'%', .., b'>' | b'%'] => true,
        [b'{' | b'[' | b'(', ..] => !is_generated(value),
        [b'$', b'0'..=b'9' | b'@' | b'*'] | [b'#', b'{', ..] | [b'%', b'(', ..] => true,
        [b'$', name @ ..] => {
            let is_upper = |&it: &u8| is_name_byte(it) && !it.is_ascii_lowercase();
            let is_variable = name.contains(&b'_') && speaks_of_a_credential(name);
            is_words(name) || name.iter().all(is_upper) || is_variable || name.starts_with(b"env:")
        }
        [b'<' | b':' | b'@' | b'&' | b'*' | b'!', name @ ..] => is_words(name),
        [b'/' | b'~', ..] | [b'.', b'/' | b'.', ..] => {
            value.iter().all(|it| !it.is_ascii_uppercase())
        }
        _ => false,
    };
    let is_variable_name =
        value.contains(&b'_') && value.iter().all(|&it| it.is_ascii_uppercase() || it == b'_');
    let is_instruction = is_words(value)
        && [
            "your",
            "example",
            "changeme",
            "change-me",
            "change_me",
            "replace",
            "-here",
            "_here",
            "dummy",
        ]
        .iter()
        .any(|part| contains(value, part));
    is_reference
        || is_variable_name
        || is_instruction
        || is_blanked(value)
        || ["${", "$(", "{{", "://"].iter().any(|part| contains(value, part))
        || contains(value, "%s") && !is_generated(value)
        || !value.iter().any(|it| !it.is_ascii_punctuation() && !b"xX ".contains(it))
        || is_any_of(
            value,
            "true false null none nil undefined yes no todo unset empty hidden str string",
        )
}

/// A call, an index, a type or a path of names: code that gets a secret from elsewhere.
pub(super) fn is_code(value: &[u8], after: &[u8]) -> bool {
    let length = value.iter().take_while(|&&it| is_name_byte(it) || b".:?".contains(&it)).count();
    let (path, rest) = value.split_at(length);
    let is_name =
        |name: &[u8]| name.iter().filter(|it| it.is_ascii_digit()).count() <= name.len() / 4;
    let is_closed = |close: &[u8]| {
        let goes_on = rest.len() == 1 || after.first().is_some_and(|it| b"\\\"')],".contains(it));
        goes_on || rest.iter().any(|it| close.contains(it))
    };
    let is_path = path.first().is_some_and(|it| !it.is_ascii_digit())
        && path.split(|it| b".:".contains(it)).all(|name| name.len() <= 32 && is_name(name));
    match rest {
        [] | [b'!'] => is_path && path.iter().any(|it| b".:".contains(it)),
        [b'(' | b'[' | b'<', ..] | [b'!', b'(', ..] => {
            after.starts_with(b" ") || is_path && is_closed(b")]>")
        }
        _ => false,
    }
}
