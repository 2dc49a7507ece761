//! An agent's text as HTML that stays text.

pub(crate) mod diff;
pub(crate) mod figures;
mod hidden;
pub(crate) mod markdown;

use std::fmt::{self, Write};

/// What a bundle shows in place of a gap.
const GAP: &str = "[withheld]";

/// Markup that a template takes as it is. Only this module and those below it can make any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Html(String);

impl askama::filters::HtmlSafe for Html {}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Html {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Writes the text of one step.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pen {
    /// Whether the step's entries have a gap. If not, `[withheld]` is only a word that the agent wrote.
    pub(crate) has_gap: bool,
}

impl Pen {
    pub(crate) fn text(self, text: &str) -> Html {
        let mut html = String::with_capacity(text.len());
        self.write(text, &mut html);
        Html(html)
    }

    /// The start of a text, on one line.
    pub(crate) fn line(self, text: &str, most_chars: usize) -> Html {
        self.text(&shorten(text, most_chars))
    }

    fn write(self, text: &str, html: &mut String) {
        for (index, part) in text.split(GAP).enumerate() {
            if index > 0 {
                html.push_str(if self.has_gap { "<mark>[withheld]</mark>" } else { GAP });
            }
            escape(part, ("<span class=\"char\">", "</span>"), html);
        }
    }
}

/// As [`Pen::line`], for a title or an attribute, where no element may stand.
pub(crate) fn plain_line(text: &str, most_chars: usize) -> Html {
    let mut html = String::new();
    escape(&shorten(text, most_chars), ("‹", "›"), &mut html);
    Html(html)
}

/// It ends with a whole word, unless that is a long one.
fn shorten(text: &str, most_chars: usize) -> String {
    let words = text.split_ascii_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    let mut characters = words.skip(1);
    let mut line: String = characters.by_ref().take(most_chars).collect();
    if let Some(next) = characters.next() {
        let last_word = line.rfind(' ').filter(|at| next != ' ' && line.len() - at <= 16);
        line.truncate(last_word.unwrap_or(line.len()));
        line.push('…');
    }
    line
}

/// A character that would go unseen is named, between `open` and `close`.
fn escape(text: &str, (open, close): (&str, &str), html: &mut String) {
    for (at, character) in text.char_indices() {
        match character {
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '&' => html.push_str("&amp;"),
            '"' => html.push_str("&quot;"),
            ' '..='~' | '\n' | '\t' => html.push(character),
            '\r' if text[at..].starts_with("\r\n") => {}
            '\r' => html.extend([open, "CR", close]),
            '\u{1b}' => html.extend([open, "ESC", close]),
            _ if hidden::goes_unseen(
                &text[..at],
                character,
                &text[at + character.len_utf8()..],
            ) =>
            {
                let _ = write!(html, "{open}U+{:04X}{close}", u32::from(character));
            }
            _ => html.push(character),
        }
    }
}

/// The start and the end of a text, of `most` bytes together. The end is empty if nothing is left out.
pub(crate) fn cut(text: &str, most: usize) -> (&str, &str) {
    if text.len() <= most {
        return (text, "");
    }
    let start = &text[..text.floor_char_boundary(most / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    // Whole lines, unless that would lose much.
    let start = start.rfind('\n').filter(|&at| at > most / 4).map_or(start, |at| &start[..=at]);
    let end = end.find('\n').filter(|&at| at < most / 4).map_or(end, |at| &end[at + 1..]);
    (start, end)
}
