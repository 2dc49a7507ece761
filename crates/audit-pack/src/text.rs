//! Other people's text: how it is decoded, and how it is shown.

use std::path::Path;

/// Why some bytes are not text.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum NotText {
    #[error("it is not UTF-8 at byte {0}")]
    NotUtf8(usize),
    #[error("it is empty")]
    Empty,
}

/// The text of a file, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<&str, NotText> {
    let text = str::from_utf8(bytes).map_err(|error| NotText::NotUtf8(error.valid_up_to()))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.trim_start().is_empty() { Err(NotText::Empty) } else { Ok(text) }
}

/// A name that cannot steer a terminal. No two names are spelled alike.
pub(crate) fn escaped(name: &[u8]) -> String {
    let escape = |chunk: std::str::Utf8Chunk<'_>| {
        format!("{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())
    };
    name.utf8_chunks().map(escape).collect()
}

/// A path of the caller's, for a message. Backslashes stay single where they separate names.
pub(crate) fn shown(path: &Path) -> String {
    if may_be_secret(&path.to_string_lossy()) {
        return "(a path that is not shown, since it looks like a key or a password)".to_owned();
    }
    let escaped = escaped(path.as_os_str().as_encoded_bytes());
    if cfg!(windows) { escaped.replace(r"\\", r"\") } else { escaped }
}

/// Both ends of a text that may be too long for a message.
pub(crate) fn ends(text: &str) -> String {
    const END: usize = 150;
    if text.len() <= 3 * END {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(END), text.ceil_char_boundary(text.len() - END));
    format!("{}...{}", &text[..head], &text[tail..])
}

/// Whether this could be a key's text or a connection string, given where a path belongs.
pub(crate) fn may_be_secret(text: &str) -> bool {
    // One letter before the colon is a Windows drive.
    let is_url = text.match_indices(":/").any(|(at, _)| at > 1) && text.contains(['@', '?']);
    // Each of a key's lines is a long run of base64. Unlike words and hex, that has plenty of
    // letters in both cases.
    let is_base64 = |run: &str| {
        let is_common = |case: fn(char) -> bool| 5 * run.matches(case).count() >= run.len();
        run.len() >= 40 && is_common(char::is_uppercase) && is_common(char::is_lowercase)
    };
    is_url
        || text.contains("PRIVATE KEY")
        || text.replace(' ', "").contains("password=")
        || text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/').any(is_base64)
}
