//! What a dialect implements, and the answers that it gives.

use std::borrow::Cow;

use crate::event::Representation;
use crate::json::{Json, Kind};

const MAX_STAMP_BYTES: usize = 64;

/// Recognises one agent's lines. Add it with [`FilterOptions::rules`](crate::FilterOptions::rules).
///
/// The filter checks every claim: a line is thinned only if a kept line extends its growing string
/// and agrees with it in everything that is not [ignored](LineSnapshot::ignore).
pub trait DialectRules: Send + Sync {
    /// Says what `line` means, from the line alone. `None` leaves it to the next dialect.
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>>;

    /// Whether to be shown the JSON after `data:` too. By default, no.
    fn reads_server_sent_events(&self) -> bool {
        false
    }
}

/// What a line means to its dialect. Each dialect's ids are apart from every other's.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum LineEvent<'a> {
    /// A cumulative snapshot, which may be thinned.
    Snapshot(LineSnapshot<'a>),
    /// Any other line of a stream. It is kept, after the stream's held line.
    EndStream {
        /// The session's id; any constant if the agent has none.
        session: Cow<'a, str>,
        /// The stream's id within the session.
        call: Cow<'a, str>,
    },
    /// The end of the session with this id. It is kept, after the session's held lines.
    EndSession(Cow<'a, str>),
}

/// Where on a line its growing string is. The rest is metadata: a change there restarts the stream.
#[derive(Debug, Clone)]
#[must_use]
pub struct LineSnapshot<'a> {
    pub(crate) session: Cow<'a, str>,
    pub(crate) call: Cow<'a, str>,
    pub(crate) growing: Json<'a>,
    pub(crate) representation: Representation,
    pub(crate) ignored: Vec<Json<'a>>,
    /// Values that hold no text of their own: stamps, and exact copies of another part of the line.
    pub(crate) skipped: Vec<Json<'a>>,
}

impl<'a> LineSnapshot<'a> {
    /// A snapshot of the stream `call` in `session`.
    ///
    /// If `growing` turns out not to be a string, the line is kept and ends the stream.
    pub fn new(
        session: impl Into<Cow<'a, str>>,
        call: impl Into<Cow<'a, str>>,
        growing: Json<'a>,
    ) -> Self {
        Self {
            session: session.into(),
            call: call.into(),
            growing,
            representation: Representation::Text,
            ignored: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Names a value that changes with every update, such as a counter or the latest delta.
    ///
    /// Its numbers, booleans, keys and shape no longer count as metadata. Nor does a string in it
    /// that the growing string contains. Any other string still counts, so that its text is not lost.
    pub fn ignore(mut self, value: Json<'a>) -> Self {
        if value.kind() != Kind::Absent {
            self.ignored.push(value);
        }
        self
    }

    /// As [`ignore`](Self::ignore), for a value that usually repeats `original`.
    pub(super) fn ignore_copy(self, value: Json<'a>, original: Json<'a>) -> Self {
        if value.source() == original.source() { self.skip(value) } else { self.ignore(value) }
    }

    /// As [`ignore`](Self::ignore), for an update's own id or time. One short word is no text to
    /// be kept, even though it is a string that the growing one does not contain.
    pub(super) fn ignore_stamp(self, value: Json<'a>) -> Self {
        let word = value.source().trim_matches('"');
        let is_stamp = word.len() <= MAX_STAMP_BYTES
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+:.".contains(&byte));
        if is_stamp { self.skip(value) } else { self.ignore(value) }
    }

    fn skip(mut self, value: Json<'a>) -> Self {
        if value.kind() != Kind::Absent {
            self.skipped.push(value);
        }
        self
    }

    /// Compares the growing value as JSON, whatever its type.
    pub(super) fn parsed(self) -> Self {
        Self { representation: Representation::Json, ..self }
    }
}

impl<'a> From<LineSnapshot<'a>> for LineEvent<'a> {
    fn from(snapshot: LineSnapshot<'a>) -> Self {
        Self::Snapshot(snapshot)
    }
}

/// The first of these members that has any text, or failing that the first that is a string.
pub(super) fn first_string<'a>(object: Json<'a>, keys: &[&str]) -> Option<Json<'a>> {
    let strings = || keys.iter().map(|key| object.get(key)).filter(|value| value.is_string());
    strings().find(|value| !value.is("")).or_else(|| strings().next())
}
