//! The public API, on text as agents really write it.

mod known;
mod look_alikes;
mod patterns;
mod series;

use credential_scan::Found;

/// Letters and digits that look random. Keys are made at run time, so that no file holds one.
fn random(length: usize) -> String {
    const ALPHABET: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let mut state = length as u64;
    let mut next = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(ALPHABET[(state >> 33) as usize % ALPHABET.len()])
    };
    std::iter::once('7').chain((1..length).map(|_| next())).collect()
}

fn github_token() -> String {
    format!("{}_{}", "ghp", random(36))
}

/// The text as a tool's output in a transcript's line.
fn in_json(text: &str) -> String {
    serde_json::json!({"output": text, "type": "result"}).to_string()
}

/// The text with `#` for everything found in it.
fn hidden<'a>(text: &str, found: impl IntoIterator<Item = &'a Found>) -> String {
    let (mut shown, mut end) = (String::new(), 0);
    for (number, Found { range, .. }) in found.into_iter().enumerate() {
        if number == 0 || range.start > end {
            shown = shown + &text[end..range.start] + "#";
        }
        end = end.max(range.end);
    }
    shown + &text[end..]
}
