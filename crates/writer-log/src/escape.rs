//! Shows untrusted text to a person.

/// `text` as [`str::escape_debug`] spells it, so that no control or invisible character reaches a terminal.
/// Quotes and backslashes stay: a message may hold names that `{:?}` has already quoted.
pub(crate) fn printable(text: &str) -> String {
    const KEPT: [char; 3] = ['"', '\'', '\\'];
    let escape = |piece: &str| {
        let (start, kept) = piece.split_at(piece.trim_end_matches(KEPT).len());
        format!("{}{kept}", start.escape_debug())
    };
    text.split_inclusive(KEPT).map(escape).collect()
}
