//! One piece: its commitment, its leaf, and its line in `pieces`.

use evidence_digest::{Sha256Digest, Sha256Hasher};
use writer_log::LeafHash;

use super::{MAX_ENTRY_BYTES, Writer};

pub(crate) type Salt = [u8; 16];

/// No line of `pieces` is longer.
pub(crate) const MAX_LINE_BYTES: u64 = 160;

/// 20 bytes, since a large session has millions.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Piece {
    /// Zero once withheld.
    pub(crate) salt: Salt,
    /// The length, under the flags.
    bits: u32,
}

const ENDS_ENTRY: u32 = 1 << 31;
const WITHHELD: u32 = 1 << 30;
const STORED: u32 = 1 << 29;
const ENDS_LINE: u32 = 1 << 28;

impl Piece {
    pub(crate) fn new(length: usize, ends_entry: bool, salt: Option<Salt>) -> Self {
        let end = if ends_entry { ENDS_ENTRY } else { 0 };
        let state = if salt.is_some() { STORED } else { WITHHELD };
        Self { salt: salt.unwrap_or_default(), bits: length as u32 | end | state }
    }

    pub(crate) fn length(self) -> u64 {
        (self.bits & (ENDS_LINE - 1)).into()
    }

    pub(crate) fn ends_entry(self) -> bool {
        self.bits & ENDS_ENTRY != 0
    }

    /// Whether its last byte is a line end, unless that is withheld.
    pub(crate) fn ends_line(self) -> Option<bool> {
        (!self.is_withheld()).then_some(self.bits & ENDS_LINE != 0)
    }

    pub(crate) fn note_last_byte(&mut self, byte: u8) {
        self.bits |= if byte == b'\n' { ENDS_LINE } else { 0 };
    }

    pub(crate) fn is_withheld(self) -> bool {
        self.bits & WITHHELD != 0
    }

    /// The bytes that it takes in the data that we read from, which may still hold what is now withheld.
    pub(crate) fn stored_length(self) -> u64 {
        if self.bits & STORED == 0 { 0 } else { self.length() }
    }

    pub(crate) fn withhold(&mut self) {
        *self = Self { salt: Salt::default(), bits: self.bits | WITHHELD };
    }

    /// Gives the commitment once it has been fed the piece's bytes.
    pub(crate) fn hasher(&self) -> Sha256Hasher {
        let mut hasher = Sha256Hasher::new();
        hasher.update(&self.salt);
        hasher
    }

    pub(crate) fn leaf(
        self,
        writer: &Writer,
        commitment: Sha256Digest,
        scratch: &mut Vec<u8>,
    ) -> LeafHash {
        self.spell(writer, b" ", commitment.as_bytes(), scratch);
        LeafHash::of(scratch)
    }

    /// Puts its line into `line`. The commitment is given if it is withheld.
    pub(crate) fn line(self, writer: &Writer, withheld: Option<&Sha256Digest>, line: &mut Vec<u8>) {
        match withheld {
            Some(commitment) => self.spell(writer, b" withheld ", commitment.as_bytes(), line),
            None => self.spell(writer, b" salt ", &self.salt, line),
        }
    }

    // By hand, because `write!` here costs more than hashing a short line.
    fn spell(self, writer: &Writer, label: &[u8], value: &[u8], text: &mut Vec<u8>) {
        text.clear();
        text.extend_from_slice(writer.as_str().as_bytes());
        text.extend_from_slice(if self.ends_entry() { b" end " } else { b" part " });
        let (start, mut rest) = (text.len(), self.length());
        while rest > 0 {
            text.push(b'0' + (rest % 10) as u8);
            rest /= 10;
        }
        text[start..].reverse();
        text.extend_from_slice(label);
        push_hex(text, value);
        text.push(b'\n');
    }

    /// The writer's name, which is not checked, the piece, and its commitment if it is withheld.
    pub(crate) fn parse(line: &[u8]) -> Option<(&[u8], Self, Option<Sha256Digest>)> {
        let mut fields = line.strip_suffix(b"\n")?.splitn(5, |&byte| byte == b' ');
        let writer = fields.next()?;
        let ends_entry = match fields.next()? {
            b"end" => true,
            b"part" => false,
            _ => return None,
        };
        let digits = fields.next().filter(|digits| matches!(digits, [b'1'..=b'9', ..]))?;
        let length = str::from_utf8(digits).ok()?.parse().ok().filter(|&n| n <= MAX_ENTRY_BYTES)?;
        let (salt, commitment) = match (fields.next()?, fields.next()?) {
            (b"salt", hex) => (Some(parse_hex(hex)?), None),
            (b"withheld", hex) => (None, Some(Sha256Digest::from_bytes(parse_hex(hex)?))),
            _ => return None,
        };
        Some((writer, Self::new(length, ends_entry, salt), commitment))
    }
}

pub(super) fn push_hex(text: &mut Vec<u8>, bytes: &[u8]) {
    let digit = |value: u8| value + if value < 10 { b'0' } else { b'a' - 10 };
    let start = text.len();
    text.resize(start + 2 * bytes.len(), 0);
    for (pair, byte) in text[start..].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 0xf)];
    }
}

/// Lower case only. It does not branch on a digit, which would be mispredicted half the time.
pub(super) fn parse_hex<const BYTES: usize>(hex: &[u8]) -> Option<[u8; BYTES]> {
    let is_digit = |byte: u8| byte.is_ascii_digit() | (b'a'..=b'f').contains(&byte);
    let value = |byte: u8| (byte & 0xf) + 9 * (byte >> 6);
    let is_hex = hex.len() == 2 * BYTES && hex.iter().fold(true, |all, &byte| all & is_digit(byte));
    is_hex.then(|| std::array::from_fn(|at| value(hex[2 * at]) << 4 | value(hex[2 * at + 1])))
}
