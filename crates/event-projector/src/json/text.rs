//! Decodes JSON strings to WTF-8: UTF-8 in which half a surrogate pair takes three bytes.

use std::ops::RangeInclusive;

const HIGH: RangeInclusive<u16> = 0xD800..=0xDBFF;
const LOW: RangeInclusive<u16> = 0xDC00..=0xDFFF;

/// Appends `text` with its escapes resolved. A backslash that starts no escape stays as it is.
pub(crate) fn unescape(mut text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len());
    while let Some(at) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..at]);
        text = &text[at..];
        // Escapes come in runs, where searching for each would be slow.
        while text.first() == Some(&b'\\') {
            text = &text[resolve(text, out)..];
        }
    }
    out.extend_from_slice(text);
}

/// Appends what the escape at the start of `text` stands for, and returns its length.
fn resolve(text: &[u8], out: &mut Vec<u8>) -> usize {
    let (byte, len) = match text.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => (byte, 2),
        Some(b'b') => (0x08, 2),
        Some(b'f') => (0x0C, 2),
        Some(b'n') => (b'\n', 2),
        Some(b'r') => (b'\r', 2),
        Some(b't') => (b'\t', 2),
        _ => match code_unit(text) {
            Some(unit) => return resolve_unit(unit, &text[6..], out),
            None => (b'\\', 1),
        },
    };
    out.push(byte);
    len
}

fn resolve_unit(unit: u16, following: &[u8], out: &mut Vec<u8>) -> usize {
    let low = HIGH.contains(&unit).then(|| code_unit(following)).flatten();
    match char::decode_utf16([unit].into_iter().chain(low)).next() {
        Some(Ok(character)) => {
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            6 * character.len_utf16()
        }
        _ => {
            out.extend([0xED, 0x80 | (unit >> 6 & 0x3F) as u8, 0x80 | (unit & 0x3F) as u8]);
            6
        }
    }
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn lone_half(bytes: Option<&[u8; 3]>, range: RangeInclusive<u16>) -> Option<u16> {
    let &[0xED, middle, last] = bytes? else { return None };
    Some(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F))
        .filter(|unit| range.contains(unit))
}

/// Splits off a final first half of a pair, which the next snapshot may complete.
pub(crate) fn split_final_half(text: &[u8]) -> (&[u8], Option<u16>) {
    match lone_half(text.last_chunk(), HIGH) {
        Some(half) => (&text[..text.len() - 3], Some(half)),
        None => (text, None),
    }
}

/// Leaves out the halves at either end, as in a piece cut from a longer text.
pub(crate) fn trim_halves(text: &[u8]) -> &[u8] {
    let start = if lone_half(text.first_chunk(), LOW).is_some() { 3 } else { 0 };
    split_final_half(&text[start..]).0
}

/// The first half of the pair that `text` starts with, whether or not the second follows.
pub(crate) fn initial_half(text: &[u8]) -> Option<u16> {
    lone_half(text.first_chunk(), HIGH).or_else(|| {
        let first = str::from_utf8(text.get(..4)?).ok()?.encode_utf16().next()?;
        HIGH.contains(&first).then_some(first)
    })
}
