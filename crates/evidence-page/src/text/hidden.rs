//! The characters that show as nothing, or steer the text around them.
//!
//! The table is fixed. The standard library's follows Unicode from one Rust to the next, and the same
//! bundle must give the same page.

fn is_hidden(character: char) -> bool {
    matches!(
        character,
        // Controls.
        '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}'
        // Direction, and the separators of lines and paragraphs.
        | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}'
        // Joiners, and spaces of little or no width.
        | '\u{ad}' | '\u{34f}' | '\u{200a}'..='\u{200d}' | '\u{2060}'..='\u{2065}' | '\u{feff}'
        // Fillers and blanks.
        | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}'
        // Variation selectors and tags, which can spell out a whole message.
        | '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e0fff}'
        // Annotation, and the layout of hieroglyphs, shorthand and music.
        | '\u{fff0}'..='\u{fffc}' | '\u{13430}'..='\u{1343f}' | '\u{1bca0}'..='\u{1bca3}'
        | '\u{1d173}'..='\u{1d17a}'
        // No characters at all.
        | '\u{fdd0}'..='\u{fdef}' | '\u{fffe}' | '\u{ffff}'
    )
}

fn is_picture(character: char) -> bool {
    matches!(character, '\u{2100}'..='\u{27ff}' | '\u{2900}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// One selector or joiner inside an emoji is seen, as that emoji.
pub(super) fn goes_unseen(before: &str, character: char, after: &str) -> bool {
    match character {
        '\u{fe0f}' => !before.ends_with(is_picture),
        '\u{200d}' => {
            let before = before.strip_suffix('\u{fe0f}').unwrap_or(before);
            !(before.ends_with(is_picture) && after.starts_with(is_picture))
        }
        _ => is_hidden(character),
    }
}
