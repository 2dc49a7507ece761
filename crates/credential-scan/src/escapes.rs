//! Undoes escapes, and finds the way back to the bytes as they were written.
//!
//! A JSON parser would not do: it gives no offsets, and a line may be cut short or not be JSON at all.

use std::ops::Range;

use crate::Secret;

/// A secret, and where it is in some text.
pub(crate) type Hit = (Secret, Range<usize>);

/// How many times JSON may be nested in JSON strings.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escapes {
    /// One layer of JSON's escapes, and the shell's backslash before punctuation.
    Backslash,
    /// At any depth, the escapes that JSON allows but does not need, such as `\/` and `\u003d`.
    Needless,
    Percent,
}

/// The length of an escape, and the bytes that it stands for.
struct Escape {
    length: usize,
    bytes: [u8; 4],
    count: usize,
}

impl Escape {
    fn of_byte(length: usize, byte: u8) -> Self {
        Self { length, bytes: [byte; 4], count: 1 }
    }
}

fn hex(digits: Option<&[u8]>) -> Option<u32> {
    digits?.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))
}

fn backslash(text: &[u8]) -> Option<Escape> {
    let byte = match *text.get(1)? {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'f' => 12,
        b'u' => {
            let first = hex(text.get(2..6))?;
            let second = text.get(6..12).and_then(|next| hex(next.strip_prefix(b"\\u")));
            let units = [first as u16, second.unwrap_or(0) as u16];
            let character = char::decode_utf16(units).next()?.unwrap_or('\u{fffd}');
            let mut bytes = [0; 4];
            let count = character.encode_utf8(&mut bytes).len();
            return Some(Escape { length: 6 * character.len_utf16(), bytes, count });
        }
        byte if byte.is_ascii_punctuation() => byte,
        _ => return None,
    };
    Some(Escape::of_byte(2, byte))
}

/// `text` starts with the last of `run` backslashes.
fn needless(text: &[u8], run: usize) -> Option<Escape> {
    let (length, byte) = match text.get(1..)? {
        [b'/', ..] => (2, b'/'),
        [b'u', b'0', b'0', b'2'..=b'7', ..] => (6, hex(text.get(4..6))? as u8),
        _ => return None,
    };
    // A quote keeps its backslashes, which tell how deep it is.
    let count = if b"\"\\".contains(&byte) { (run + 1).min(4) } else { 1 };
    let mut bytes = [b'\\'; 4];
    bytes[count - 1] = byte;
    Some(Escape { length: run - 1 + length, bytes, count })
}

impl Escapes {
    /// Each escape, and where it starts.
    fn each(self, text: &[u8]) -> impl Iterator<Item = (usize, Escape)> {
        let (marker, mut from) = (if self == Self::Percent { b'%' } else { b'\\' }, 0);
        std::iter::from_fn(move || {
            loop {
                let start = from + memchr::memchr(marker, &text[from..])?;
                let (rest, mut run) = (&text[start..], 1);
                let escape = match self {
                    Self::Backslash => backslash(rest),
                    Self::Percent => hex(rest.get(1..3)).map(|byte| Escape::of_byte(3, byte as u8)),
                    Self::Needless => {
                        run = rest.iter().take_while(|&&byte| byte == marker).count();
                        needless(&rest[run - 1..], run)
                    }
                };
                from = start + escape.as_ref().map_or(run, |escape| escape.length);
                if let Some(escape) = escape {
                    return Some((start, escape));
                }
            }
        })
    }

    /// `None` if there is nothing to undo.
    pub(crate) fn undo(self, text: &[u8]) -> Option<Vec<u8>> {
        let mut escapes = self.each(text).peekable();
        escapes.peek()?;
        let (mut plain, mut copied) = (Vec::with_capacity(text.len()), 0);
        for (start, escape) in escapes {
            plain.extend_from_slice(&text[copied..start]);
            plain.extend_from_slice(&escape.bytes[..escape.count]);
            copied = start + escape.length;
        }
        plain.extend_from_slice(&text[copied..]);
        Some(plain)
    }

    /// Runs `find` on the text with these escapes undone, if it has any, and gives ranges of `text`.
    pub(crate) fn find_under(self, text: &[u8], find: impl FnOnce(&[u8]) -> Vec<Hit>) -> Vec<Hit> {
        let mut hits = self.undo(text).map(|plain| find(&plain)).unwrap_or_default();
        self.move_bounds(text, &mut hits, |escape| escape.count);
        hits
    }

    /// Turns offsets in a text where each escape has the given width into offsets in `text`. A bound
    /// inside an escape moves outwards.
    fn move_bounds(self, text: &[u8], hits: &mut [Hit], width: fn(&Escape) -> usize) {
        if hits.is_empty() {
            return;
        }
        let bounds =
            hits.iter_mut().flat_map(|(_, it)| [(&mut it.start, false), (&mut it.end, true)]);
        let mut bounds: Vec<_> = bounds.collect();
        bounds.sort_unstable();
        let (mut escapes, mut shift) = (self.each(text).peekable(), 0);
        for (bound, is_end) in bounds {
            while let Some((_, passed)) =
                escapes.next_if(|(at, it)| at + width(it) <= *bound + shift)
            {
                shift += passed.length - width(&passed);
            }
            *bound = match escapes.peek() {
                Some((start, around)) if *start < *bound + shift => {
                    start + if is_end { around.length } else { 0 }
                }
                _ => *bound + shift,
            };
        }
    }
}

/// Runs `find` on the text, and again after each layer of escapes is undone.
pub(crate) fn find_at_every_depth(text: &[u8], find: &dyn Fn(&[u8]) -> Vec<Hit>) -> Vec<Hit> {
    fn descend(text: &[u8], find: &dyn Fn(&[u8]) -> Vec<Hit>, depth: usize) -> Vec<Hit> {
        let mut hits = find(text);
        if depth < MAX_DEPTH {
            hits.extend(
                Escapes::Backslash.find_under(text, |plain| descend(plain, find, depth + 1)),
            );
        }
        hits
    }
    descend(text, find, 0)
}

/// The text, and what each further layer of escapes stands for.
pub(crate) fn every_depth(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    std::iter::successors(Some(text.to_vec()), |text| Escapes::Backslash.undo(text)).take(MAX_DEPTH)
}

/// Widens each range until it splits no character and no escape.
pub(crate) fn widen(text: &[u8], hits: &mut [Hit]) {
    Escapes::Backslash.move_bounds(text, hits, |escape| escape.length);
    let continues = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    for (_, range) in hits {
        range.start -= (1..=range.start).rev().take(3).take_while(continues).count();
        range.end += (range.end..).take(3).take_while(continues).count();
    }
}
