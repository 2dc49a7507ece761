//! The one rule for showing other people's text: nothing in it may steer a terminal, or go unseen.

use std::borrow::Cow;
use std::fmt::Write;

/// Whatever the standard library does not count as printable, and the few marks and fillers that it does
/// count although they show as nothing.
fn is_hidden(character: char) -> bool {
    match character {
        ' '..='~' => false,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' => {
            true
        }
        '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}' => true,
        _ if character.escape_debug().len() == 1 => false,
        // An accent is printable only after something.
        _ => String::from_iter([' ', character]).escape_debug().nth(1) == Some('\\'),
    }
}

fn escaped<'a>(text: &'a str, spare: &[u8], escape: impl Fn(&mut String, char)) -> Cow<'a, str> {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') || spare.contains(&byte);
    // With no early exit within a block, this looks at many bytes at once.
    let is_ascii =
        |block: &&[u8]| block.iter().fold(true, |all, it| all & (b' '..=b'~').contains(it));
    let mut at = text.as_bytes().chunks(64).take_while(is_ascii).map(<[u8]>::len).sum();
    let (mut out, mut copied) = (String::new(), 0);
    while let Some(plain) = text.as_bytes()[at..].iter().position(|&byte| !is_plain(byte)) {
        let start = at + plain;
        let character = text[start..].chars().next().unwrap_or_default();
        at = start + character.len_utf8();
        // This one makes the symbol before it an emoji.
        let is_emoji = character == '\u{fe0f}'
            && text[..start].ends_with(|before: char| !before.is_ascii() && !is_hidden(before));
        if is_hidden(character) && !is_emoji {
            out.push_str(&text[copied..start]);
            escape(&mut out, character);
            copied = at;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}

/// Text that stays on one line.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    escaped(text, b"", |out, character| out.extend(character.escape_default()))
}

/// Text that keeps its line ends and tabs.
pub(crate) fn lines(text: &str) -> Cow<'_, str> {
    escaped(text, b"\n\t", |out, character| out.extend(character.escape_default()))
}

/// The same JSON value, with `\u` escapes for what JSON itself leaves raw.
pub(crate) fn json(text: &str) -> Cow<'_, str> {
    escaped(text, b"\n", |out, character| {
        for unit in character.encode_utf16(&mut [0; 2]) {
            let _ = write!(out, "\\u{unit:04x}");
        }
    })
}
