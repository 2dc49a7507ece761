use std::path::Path;
use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. A bundle that fails its check is no error, but a
/// [`Verdict`](crate::Verdict). It displays as one line, with its cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<io::Error>,
}

/// The sort of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A read or a write failed.
    Io,
    /// An argument cannot be used.
    InvalidInput,
    /// The bundle is, or would be, past one of the format's limits.
    Limit,
    /// The bundle is of a later version of the format.
    Unsupported,
    /// A file is no longer what was checked.
    Changed,
    /// Something already is where a new bundle should go.
    Occupied,
    /// The history that a key should sign on top of is not known to be signed by a trusted key.
    Untrusted,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), source: None }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// One of ours that had to travel through `Read` or `Write` comes out as it went in.
    pub(crate) fn io(action: impl fmt::Display, error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self {
            kind: ErrorKind::Io,
            message: format!("cannot {action}: {error}"),
            source: Some(error),
        })
    }

    pub(crate) fn on(verb: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::io(format_args!("{verb} {path:?}"), error)
    }

    /// The sort of error.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The system's error, if one was the cause.
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        self.source.as_ref()
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
