//! The one error type.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::Head;
use crate::escape::Escaped;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation could not be done, or why a note or proof was refused.
#[derive(Debug)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    head: Option<Head>,
}

/// What a caller can do about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The database is corrupt, is not a log, or holds a chain too broken for this operation.
    Damaged,
    /// There is no such file or database.
    NotFound,
    /// Reading or writing failed, or the disk is full. A commit that fails so may yet be found on disk.
    Io,
    /// The log is read-only, or the caller lacks the right.
    PermissionDenied,
    /// Another connection held a lock for longer than the timeout. Nothing was written.
    Busy,
    /// A file that was being read without locks changed meanwhile.
    Changed,
    /// The server could not be reached or went away. Nothing was written.
    ConnectionLost,
    /// The connection was lost during a commit. Retry with [`Append::if_head`](crate::Append::if_head).
    OutcomeUnknown,
    /// The chain's head is not the expected one; [`Error::head`] has it. Nothing was written.
    HeadMoved,
    /// A payload, name, text or `seq` is past its limit.
    Limit,
    /// The chain does not extend a checkpoint: it was cut or rewritten.
    Fork,
    /// A checkpoint names another log than the expected one.
    WrongOrigin,
    /// A signature of the trusted key does not match the text.
    BadSignature,
    /// A note has no signature of the trusted key.
    UnknownKey,
    /// A well-formed, well-signed proof does not hold.
    BadProof,
    /// A checkpoint, proof or verifier key is not in its format.
    Malformed,
    /// An argument cannot be used, such as a weak key or a `seq` outside the checkpoint.
    InvalidInput,
}

impl Error {
    /// An error for a [`Store`](crate::Store) to return. `message` is one lower-case line with the cause.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind, message: message.into(), path: None, head: None }))
    }

    /// The kind of failure.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file concerned, if the store reported the error.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The head that was found, for [`ErrorKind::HeadMoved`].
    #[must_use]
    pub fn head(&self) -> Option<Head> {
        self.0.head
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn io(action: &str, cause: &io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                ErrorKind::PermissionDenied
            }
            _ => ErrorKind::Io,
        };
        Self::new(kind, format!("cannot {action}: {cause}"))
    }

    #[cfg(feature = "sqlite")]
    pub(crate) fn at(mut self, path: Option<&Path>) -> Self {
        self.0.path = path.map(Path::to_owned);
        self
    }

    pub(crate) fn with_head(mut self, head: Head) -> Self {
        self.0.head = Some(head);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", Escaped(&path.to_string_lossy()))?;
        }
        Escaped(&self.0.message).fmt(f)
    }
}

impl std::error::Error for Error {}
