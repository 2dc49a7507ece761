use core::fmt;

use crate::error::{Cause, ParseError};

pub(crate) fn write(bytes: &[u8; 32], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.pad(const_hex::Buffer::<32>::new().format(bytes))
}

pub(crate) fn parse(text: &str) -> Result<[u8; 32], ParseError> {
    // The length also rules out a leading `0x`, which const-hex would skip.
    let bytes = const_hex::decode_to_array(text).ok().filter(|_| text.len() == 64);
    bytes.ok_or_else(|| ParseError(diagnose(text)))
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
