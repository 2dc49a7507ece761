//! What can go wrong around the line filter. Filtering itself never fails.

use std::io;

/// A dialect's name was unknown, or [`LineFilter::copy`](crate::LineFilter::copy) could not read or write.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("unknown dialect {name:?}, expected one of {}", known.join(", "))]
    UnknownDialect { name: String, known: Vec<&'static str> },
    #[error("cannot read the input: {0}")]
    Read(#[source] io::Error),
    #[error("cannot write the output: {0}")]
    Write(#[source] io::Error),
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No built-in dialect has that name.
    UnknownDialect,
    /// The input failed. Everything read before that was filtered and written.
    Read,
    /// The output failed, and is incomplete.
    Write,
}

impl Error {
    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            Cause::UnknownDialect { .. } => ErrorKind::UnknownDialect,
            Cause::Read(_) => ErrorKind::Read,
            Cause::Write(_) => ErrorKind::Write,
        }
    }

    /// The reader's or writer's own error, to tell a closed pipe from a full disk.
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0 {
            Cause::UnknownDialect { .. } => None,
            Cause::Read(error) | Cause::Write(error) => Some(error),
        }
    }
}
