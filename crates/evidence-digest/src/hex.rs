use core::fmt;

use crate::error::{Cause, ParseError};

const DIGITS: &[u8; 16] = b"0123456789abcdef";

pub(crate) fn write(bytes: &[u8; 32], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut text = [0; 64];
    for (pair, byte) in text.chunks_exact_mut(2).zip(bytes) {
        pair[0] = DIGITS[usize::from(byte >> 4)];
        pair[1] = DIGITS[usize::from(byte & 0xf)];
    }
    f.pad(core::str::from_utf8(&text).map_err(|_| fmt::Error)?)
}

/// Marks a byte that is no hex digit; any real digit is below it.
const NOT_HEX: u8 = 0x10;

// A table, because branching on random digits is mispredicted half the time.
const VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut value = 0;
    while value < 16 {
        values[DIGITS[value] as usize] = value as u8;
        values[DIGITS[value].to_ascii_uppercase() as usize] = value as u8;
        value += 1;
    }
    values
};

pub(crate) fn parse(text: &str) -> Result<[u8; 32], ParseError> {
    let mut bytes = [0; 32];
    let mut seen = 0;
    for (byte, pair) in bytes.iter_mut().zip(text.as_bytes().chunks_exact(2)) {
        let (high, low) = (VALUES[usize::from(pair[0])], VALUES[usize::from(pair[1])]);
        seen |= high | low;
        *byte = high << 4 | low;
    }
    if text.len() == 64 && seen < NOT_HEX { Ok(bytes) } else { Err(ParseError(diagnose(text))) }
}

fn diagnose(text: &str) -> Cause {
    if text.starts_with("sha256:") || text.starts_with("blake3:") {
        return Cause::UnwantedPrefix;
    }
    match text.char_indices().find(|(_, c)| !c.is_ascii_hexdigit()) {
        Some((index, found)) => Cause::NotHex { found, position: index + 1 },
        None => Cause::DigitCount(text.len()),
    }
}
