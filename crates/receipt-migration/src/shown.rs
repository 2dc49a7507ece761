//! Other people's text, made safe to print on one line of a terminal.

use std::fmt::{self, Write as _};
use std::path::Path;

/// No label is longer, so only text that is already out of bounds gets cut.
const MAX_SHOWN_BYTES: usize = 256;

/// Text in quotes, with control, invisible and combining characters spelled out, so that two ids
/// that differ also look different.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, ellipsis) = clip(self.0);
        write!(f, "{start:?}{ellipsis}")
    }
}

/// The start of `text`, and what to print in place of the rest.
pub(crate) fn clip(text: &str) -> (&str, &'static str) {
    let end = text.floor_char_boundary(MAX_SHOWN_BYTES);
    (&text[..end], if end < text.len() { "..." } else { "" })
}

pub(crate) struct ShownPath<'a>(pub(crate) &'a Path);

impl fmt::Display for ShownPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.as_os_str().as_encoded_bytes().utf8_chunks() {
            for character in chunk.valid().chars() {
                if disturbs_a_line(character) {
                    write!(f, "{}", character.escape_default())?;
                } else {
                    f.write_char(character)?;
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// Control characters, line separators, and the marks that reorder text.
fn disturbs_a_line(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}
