//! Checks that a text is one JSON value, and notes where its parts are.
//!
//! A general parser will not do: it builds a tree many times the size of its input, refuses half a
//! surrogate pair, and cannot tell deep nesting from damage.

/// A text nested deeper than this is checked but not indexed.
const MAX_DEPTH: usize = 128;
/// Nor is one with more values and keys than this, which bounds the index at 4 MiB.
const MAX_NODES: usize = 1 << 18;

/// A value or a key. Nodes are in the order of the text, so an object's first key follows it.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) start: u32,
    pub(super) end: u32,
    /// The first node that is not inside this one.
    pub(super) after: u32,
    pub(super) has_escapes: bool,
    /// The [`length_bit`] of each of an object's keys. Other values have none.
    pub(super) key_lengths: u16,
}

#[inline(always)]
pub(super) fn length_bit(key_len: usize) -> u16 {
    1 << (key_len % 16)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scanned {
    Invalid,
    Valid,
    ValidAndIndexed,
}

/// Keeps its buffers from one text to the next.
#[derive(Default)]
pub(crate) struct Scanner {
    pub(super) nodes: Vec<Node>,
    indexing: bool,
    /// The nodes of the open containers, while indexing.
    open: Vec<usize>,
    /// The byte that closes each open container.
    closers: Vec<u8>,
}

impl Scanner {
    pub(crate) fn scan(&mut self, text: &str, index: bool) -> Scanned {
        self.indexing = index && u32::try_from(text.len()).is_ok();
        self.nodes.clear();
        self.open.clear();
        let end = self.value(text.as_bytes());
        self.closers.clear();
        self.closers.shrink_to(MAX_DEPTH);
        match (end == Some(text.len()), self.indexing) {
            (false, _) => Scanned::Invalid,
            (true, false) => Scanned::Valid,
            (true, true) => Scanned::ValidAndIndexed,
        }
    }

    /// Returns the position after the first value and the space that follows it.
    fn value(&mut self, text: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            at = skip_space(text, at);
            let first = *text.get(at)?;
            if let b'{' | b'[' = first {
                let closer = if first == b'{' { b'}' } else { b']' };
                self.enter(text, at, closer)?;
                at = skip_space(text, at + 1);
                if *text.get(at)? != closer {
                    if closer == b'}' {
                        at = self.key(text, at)?;
                    }
                    continue;
                }
            } else {
                let (end, has_escapes) = match first {
                    b'"' => string(text, at + 1)?,
                    b't' => (literal(text, at, b"true")?, false),
                    b'f' => (literal(text, at, b"false")?, false),
                    b'n' => (literal(text, at, b"null")?, false),
                    _ => (number(text, at)?, false),
                };
                self.note(at, end, has_escapes);
                at = end;
            }
            // A value has ended: close containers until a comma announces the next.
            loop {
                at = skip_space(text, at);
                let Some(&closer) = self.closers.last() else { return Some(at) };
                let byte = *text.get(at)?;
                at += 1;
                if byte == closer {
                    self.leave(at);
                } else if byte == b',' {
                    if closer == b'}' {
                        at = self.key(text, skip_space(text, at))?;
                    }
                    break;
                } else {
                    return None;
                }
            }
        }
    }

    /// Returns the position after the colon.
    #[inline(always)]
    fn key(&mut self, text: &[u8], at: usize) -> Option<usize> {
        let (end, has_escapes) = string(text, literal(text, at, b"\"")?)?;
        self.note(at, end, has_escapes);
        if self.indexing
            && let Some(&object) = self.open.last()
        {
            // An escaped key may stand for one of any length.
            self.nodes[object].key_lengths |=
                if has_escapes { u16::MAX } else { length_bit(end - at - 2) };
        }
        literal(text, skip_space(text, end), b":")
    }

    #[inline(always)]
    fn note(&mut self, start: usize, end: usize, has_escapes: bool) {
        self.indexing &= self.nodes.len() < MAX_NODES;
        if self.indexing {
            let after = self.nodes.len() as u32 + 1;
            self.nodes.push(Node {
                start: start as u32,
                end: end as u32,
                after,
                has_escapes,
                key_lengths: 0,
            });
        }
    }

    fn enter(&mut self, text: &[u8], at: usize, closer: u8) -> Option<()> {
        // With too few bytes left to close them all, there is no need to remember more.
        if self.closers.len() >= text.len() - at {
            return None;
        }
        self.closers.push(closer);
        self.indexing &= self.closers.len() <= MAX_DEPTH;
        if self.indexing {
            self.open.push(self.nodes.len());
        }
        self.note(at, at, false);
        Some(())
    }

    fn leave(&mut self, end: usize) {
        self.closers.pop();
        if self.indexing
            && let Some(container) = self.open.pop()
        {
            self.nodes[container].end = end as u32;
            self.nodes[container].after = self.nodes.len() as u32;
        }
    }
}

#[inline(always)]
fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = text.get(at) {
        at += 1;
    }
    at
}

#[inline(always)]
fn literal<const N: usize>(text: &[u8], at: usize, word: &[u8; N]) -> Option<usize> {
    (text.get(at..)?.first_chunk() == Some(word)).then_some(at + N)
}

fn number(text: &[u8], mut at: usize) -> Option<usize> {
    let digits = |from: usize| {
        let count = text.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    at += usize::from(text.get(at) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// From just inside a string, returns the position after it and whether it has escapes.
#[inline(always)]
fn string(text: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut has_escapes = false;
    loop {
        at = next_special(text, at)?;
        match text[at] {
            b'"' => return Some((at + 1, has_escapes)),
            b'\\' => has_escapes = true,
            _ => return None,
        }
        at += match text.get(at + 1)? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 2,
            b'u' if text.get(at + 2..at + 6)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// Finds the next quote, backslash or control character, eight bytes at a time.
#[inline(always)]
fn next_special(text: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let long = at + 32;
    while let Some(chunk) = text.get(at..)?.first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // Subtracting sets the top bit of a byte that is too small. A borrow can only set bits
        // above a true find, and `!word` discards the bytes that are not ASCII. Flipping bit 1
        // moves the quote next to the control characters.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES << 7);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
        if at == long {
            at += plain_blocks(&text[at..]);
        }
    }
    Some(at + text[at..].iter().position(|&byte| is_special(byte))?)
}

/// The length of the leading blocks that hold nothing special.
fn plain_blocks(text: &[u8]) -> usize {
    const BLOCK: usize = 32;
    // With no early exit inside a block, this compiles to vector instructions.
    let is_plain =
        |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, &byte| any | is_special(byte));
    text.as_chunks().0.iter().take_while(is_plain).count() * BLOCK
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\\') | (byte < b' ')
}
