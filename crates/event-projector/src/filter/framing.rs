//! Finds the JSON on a line, or what is wrong with the line.

use std::fmt;

use crate::json::{Scanned, Scanner};

/// What is wrong with a line. A damaged line is always kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Damage {
    /// It is not UTF-8.
    NotUtf8,
    /// It is not one JSON value: torn, glued to another, holding a NUL, or plain text.
    NotJson,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotUtf8 => "not UTF-8",
            Self::NotJson => "not JSON",
        })
    }
}

pub(super) enum Content<'a> {
    /// The scanner holds the index of `json`.
    Indexed { json: &'a str, server_sent: bool },
    /// Sound JSON that was not indexed.
    Unread,
    /// A blank line, or the framing of server-sent events.
    Filler,
}

pub(super) fn examine<'a>(
    line: &'a [u8],
    scanner: &mut Scanner,
    index: bool,
) -> Result<Content<'a>, Damage> {
    let text = simdutf8::basic::from_utf8(line).map_err(|_| Damage::NotUtf8)?;
    let text = trim(text.strip_prefix('\u{feff}').unwrap_or(text));
    let data = text.strip_prefix("data:").map(trim);
    let is_filler = match data {
        // Other data, such as `[DONE]`, need not be JSON.
        Some(data) => !data.starts_with('{'),
        None => {
            text.is_empty() || [":", "event:", "id:", "retry:"].iter().any(|f| text.starts_with(f))
        }
    };
    if is_filler {
        return if text.contains('\0') { Err(Damage::NotJson) } else { Ok(Content::Filler) };
    }
    let json = data.unwrap_or(text);
    match scanner.scan(json, index) {
        Scanned::Invalid => Err(Damage::NotJson),
        Scanned::Valid => Ok(Content::Unread),
        Scanned::ValidAndIndexed => Ok(Content::Indexed { json, server_sent: data.is_some() }),
    }
}

fn trim(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\r', '\n'])
}
