//! The borrowed view through which the projector sees a host's events.

/// Names a stream: one call within one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StreamId<'a> {
    pub(crate) session: &'a str,
    pub(crate) call: &'a str,
}

impl<'a> StreamId<'a> {
    /// The stream of `call` in `session`. The two never run together: `("ab", "c")` is not `("a", "bc")`.
    #[must_use]
    pub const fn new(session: &'a str, call: &'a str) -> Self {
        Self { session, call }
    }

    /// The session's id.
    #[must_use]
    pub const fn session(&self) -> &'a str {
        self.session
    }

    /// The call's id.
    #[must_use]
    pub const fn call(&self) -> &'a str {
        self.call
    }

    pub(crate) const fn len(&self) -> usize {
        self.session.len() + self.call.len()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Representation {
    Text,
    Json,
}

/// Everything that a stream has produced so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Snapshot<'a> {
    pub(crate) stream: StreamId<'a>,
    pub(crate) representation: Representation,
    pub(crate) content: &'a [u8],
    pub(crate) name: &'a str,
    pub(crate) metadata: &'a [u8],
}

impl<'a> Snapshot<'a> {
    /// A snapshot of raw text.
    pub fn text(stream: StreamId<'a>, content: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let content = content.as_ref();
        Self { stream, representation: Representation::Text, content, name: "", metadata: &[] }
    }

    /// A snapshot of a parsed value, given as compact JSON with sorted keys.
    ///
    /// It never continues a text snapshot, even one with the same bytes.
    pub fn json(stream: StreamId<'a>, content: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { representation: Representation::Json, ..Self::text(stream, content) }
    }

    /// Sets the name of what is streaming, such as the tool's. A change restarts the stream.
    pub fn name(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// Sets whatever else the event says, in any stable encoding. A change restarts the stream.
    pub fn metadata(self, metadata: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { metadata: metadata.as_ref(), ..self }
    }
}

/// What an event means to the projector. Implement `From<&YourEvent>` for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A cumulative snapshot, which may be dropped.
    Snapshot(Snapshot<'a>),
    /// Any other event of a call, such as its start or result. Kept; the stream is forgotten.
    EndStream(StreamId<'a>),
    /// The session with this id closed. Kept; its streams are forgotten.
    EndSession(&'a str),
    /// Of use only to a live display. Always dropped.
    DisplayOnly,
    /// Anything else. Always kept.
    Other,
}

impl<'a> From<Snapshot<'a>> for Event<'a> {
    fn from(snapshot: Snapshot<'a>) -> Self {
        Self::Snapshot(snapshot)
    }
}
