//! What stands between a label and its value.

use super::value::{self, Quote};

/// How a label and a value are put together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    /// `NAME=value`, as in the environment, a flag or a query.
    Tight,
    /// `name: value`
    Colon,
    /// `name = value`, `name := value`, `name => value` or `--name value`
    Spaced,
    /// `"name", "value"`, `name "value"` or `<name>value`, which may as well be a list or a caption.
    Paired,
    /// `NAME value`, which may as well be a sentence.
    Loose,
}

/// The joint after a label that ends at `end`, and where the value starts.
pub(super) fn after(text: &[u8], end: usize) -> Option<(Joint, usize)> {
    by_sign(text, end)
        .or_else(|| by_sign(text, member_named_value(text, end)?))
        .or_else(|| by_place(text, end))
}

/// Where the quotes, brackets or bold type around a label end.
fn closing(text: &[u8], end: usize) -> usize {
    let quoted = end + Quote::at(&text[end..]).map_or(0, Quote::length);
    match &text[quoted..] {
        [b']', ..] if quoted > end => quoted + 1,
        [b'*', b'*', b':', ..] => quoted + 2,
        _ => quoted,
    }
}

fn by_sign(text: &[u8], end: usize) -> Option<(Joint, usize)> {
    let at = skip_spaces(text, closing(text, end));
    let (joint, length) = match &text[at..] {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => (Joint::Spaced, 2),
        [b'=', ..] if at == skip_colours(text, end) => {
            return Some((Joint::Tight, skip_colours(text, at + 1)));
        }
        [b'=', ..] => (Joint::Spaced, 1),
        [b':', b'*', b'*', b' ', ..] => (Joint::Colon, 3),
        [b':', ..] => (Joint::Colon, 1),
        _ => return None,
    };
    let start = skip_spaces(text, at + length);
    // In `password: str = ...`, what follows the colon is a type.
    let word = text[start..].iter().take(64).take_while(|it| !b" \\\"'\n".contains(it)).count();
    if joint == Joint::Colon && word > 0 && text[start + word..].starts_with(b" = ") {
        return Some((Joint::Spaced, start + word + 3));
    }
    // A string of bytes, or a raw one.
    let is_prefixed =
        matches!(&text[start..], [b'b' | b'r', rest @ ..] if Quote::at(rest).is_some());
    Some((joint, start + usize::from(is_prefixed && joint == Joint::Spaced)))
}

/// In `name: PASSWORD` with `value: ...` beside or below it, the end of the word `value`.
fn member_named_value(text: &[u8], end: usize) -> Option<usize> {
    let mut at = closing(text, end);
    at += usize::from(text.get(at) == Some(&b','));
    for line_end in [b'r', b'n'] {
        let run = value::backslashes(&text[at..]);
        at += if run > 0 && text.get(at + run) == Some(&line_end) { run + 1 } else { 0 };
    }
    at += text[at..].iter().take(64).take_while(|it| it.is_ascii_whitespace()).count();
    at += Quote::at(&text[at..]).map_or(0, Quote::length);
    text.get(at..at + 5)?.eq_ignore_ascii_case(b"value").then_some(at + 5)
}

fn by_place(text: &[u8], end: usize) -> Option<(Joint, usize)> {
    let closed = closing(text, end);
    let start = skip_spaces(text, closed + usize::from(text.get(closed) == Some(&b',')));
    let is_flag = || {
        let name = text[..end].rsplit(|&it| !value::is_name_byte(it) && it != b'-').next();
        name.is_some_and(|name| name.starts_with(b"--"))
    };
    match text.get(end)? {
        b'>' => Some((Joint::Paired, end + 1)),
        b' ' if is_flag() => Some((Joint::Spaced, end + 1)),
        _ if start > closed && Quote::at(&text[start..]).is_some() => Some((Joint::Paired, start)),
        b' ' => Some((Joint::Loose, start)),
        _ => None,
    }
}

/// Past a terminal's colour codes, which `grep` and `jq` put around a name.
fn skip_colours(text: &[u8], mut at: usize) -> usize {
    for _ in 0..8 {
        let run = value::backslashes(&text[at..]);
        let ((0, [0x1b, b'[', code @ ..])
        | (1.., [b'u', b'0', b'0', b'1', b'b' | b'B', b'[', code @ ..])) = (run, &text[at + run..])
        else {
            break;
        };
        let numbers = code.iter().take(24).take_while(|it| it.is_ascii_digit() || **it == b';');
        let [b'm' | b'K', rest @ ..] = &code[numbers.count()..] else { break };
        at = text.len() - rest.len();
    }
    at
}

/// Past spaces, tabs and colour codes.
pub(super) fn skip_spaces(text: &[u8], mut at: usize) -> usize {
    for _ in 0..64 {
        at = skip_colours(text, at);
        let run = value::backslashes(&text[at..]);
        match (run, text.get(at + run)) {
            (0, Some(b' ' | b'\t')) | (1.., Some(b't')) => at += run + 1,
            _ => break,
        }
    }
    at
}
