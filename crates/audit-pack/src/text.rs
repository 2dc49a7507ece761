//! Other people's text: how it is decoded, and how it is shown.

use std::fmt::{self, Write as _};
use std::path::Path;

/// Why some bytes are not text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NotText {
    #[error("it is saved as UTF-16, and must be UTF-8")]
    Utf16,
    #[error("it is not UTF-8 at byte {0}")]
    NotUtf8(usize),
    #[error("it is empty")]
    Empty,
}

/// The text of a file, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<&str, NotText> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, _, 0, ..] | [0, 1..=127, 0, _, ..] =
        bytes
    {
        return Err(NotText::Utf16);
    }
    let text = str::from_utf8(bytes).map_err(|error| NotText::NotUtf8(error.valid_up_to()))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.trim_start().is_empty() { Err(NotText::Empty) } else { Ok(text) }
}

/// Shows a name so that it cannot steer a terminal, and so that no two names are spelled alike.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::with_capacity(self.0.len());
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                if c == '\\' || is_unsafe(c) {
                    shown.extend(c.escape_default());
                } else {
                    shown.push(c);
                }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(shown, "\\x{byte:02x}"))?;
        }
        f.pad(&shown)
    }
}

/// A path of the caller's, for a message. Backslashes stay single, as Windows separates with them.
pub(crate) fn shown(path: &Path) -> String {
    let escaped = Escaped(path.as_os_str().as_encoded_bytes()).to_string();
    if cfg!(windows) { escaped.replace(r"\\", r"\") } else { escaped }
}

/// One safe line of bounded length, from text that may hold anything. Keeps both of its ends.
pub(crate) fn excerpt(text: &str) -> String {
    const END: usize = 150;
    if text.len() > 3 * END {
        let head = &text[..text.floor_char_boundary(END)];
        let tail = &text[text.ceil_char_boundary(text.len() - END)..];
        return format!("{}...{}", excerpt(head), excerpt(tail));
    }
    let escape = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Controls, and the characters that reorder text, break lines or take no room.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e007f}')
}
