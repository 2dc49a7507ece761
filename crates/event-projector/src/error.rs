//! What can go wrong around the line filter. Filtering itself never fails.

use std::{fmt, io};

use crate::dialect::Dialect;

/// A dialect's name was unknown, or [`LineFilter::copy`](crate::LineFilter::copy) could not read or write.
#[derive(Debug)]
pub struct Error(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    UnknownDialect(String),
    Read(io::Error),
    Write(io::Error),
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
            Cause::UnknownDialect(_) => ErrorKind::UnknownDialect,
            Cause::Read(_) => ErrorKind::Read,
            Cause::Write(_) => ErrorKind::Write,
        }
    }

    /// The reader's or writer's own error, to tell a closed pipe from a full disk.
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0 {
            Cause::UnknownDialect(_) => None,
            Cause::Read(error) | Cause::Write(error) => Some(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::UnknownDialect(name) => {
                let known: Vec<_> = Dialect::ALL.iter().map(|dialect| dialect.name()).collect();
                write!(f, "unknown dialect {name:?}, expected one of {}", known.join(", "))
            }
            Cause::Read(error) => write!(f, "cannot read the input: {error}"),
            Cause::Write(error) => write!(f, "cannot write the output: {error}"),
        }
    }
}

impl std::error::Error for Error {}
