//! Keeps other people's text from steering a terminal.

use std::fmt::{self, Display};

/// Shows a value on one line, with control and invisible characters escaped.
pub(crate) struct Escaped<T>(pub(crate) T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PLAIN: [char; 3] = ['"', '\'', '\\'];
        self.0.to_string().split_inclusive(PLAIN).try_for_each(|piece| {
            let (text, plain) = piece.split_at(piece.trim_end_matches(PLAIN).len());
            write!(f, "{}{plain}", text.escape_debug())
        })
    }
}
