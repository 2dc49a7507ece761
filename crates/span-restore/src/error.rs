use std::io;
use std::path::{Path, PathBuf};

use crate::Sha256Digest;

/// Why a document could not be read, or a shard file could not be read or saved.
///
/// A span that cannot be restored is no error: see [`MissingSpan`](crate::MissingSpan).
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

/// The broad kind of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The document is not a request, or not a result; or a name is unknown.
    Malformed,
    /// The request is longer than [`MAX_JSON_BYTES`](crate::RestoreRequest::MAX_JSON_BYTES).
    TooLarge,
    /// The bytes to be saved as a shard are not the pinned ones.
    DigestMismatch,
    /// Reading or writing failed.
    Io,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("malformed {document}: {}{problem}", field.clone().map_or_else(String::new, |it| it + ": "))]
    Malformed { document: &'static str, field: Option<String>, problem: String },
    #[error("expected one of {0:?}")]
    UnknownName(&'static [&'static str]),
    #[error("the restore request is longer than the limit of {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the bytes given for node {node_id:?} hash to {actual}, not to the pinned {pinned}")]
    NotPinned { node_id: String, pinned: Sha256Digest, actual: Sha256Digest },
    #[error("cannot read {what}: {cause}")]
    Input {
        what: &'static str,
        #[source]
        cause: io::Error,
    },
    #[error("cannot {action} {}: {cause}", path.to_string_lossy().escape_debug())]
    File {
        action: &'static str,
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn new(cause: Cause) -> Self {
        Self(Box::new(cause))
    }

    /// For `map_err`: says what was being done, and to which path.
    pub(crate) fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::new(Cause::File { action, path: path.to_owned(), cause })
    }

    /// The broad kind of this error.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            Cause::Malformed { .. } | Cause::UnknownName(_) => ErrorKind::Malformed,
            Cause::TooLarge { .. } => ErrorKind::TooLarge,
            Cause::NotPinned { .. } => ErrorKind::DigestMismatch,
            Cause::Input { .. } | Cause::File { .. } => ErrorKind::Io,
        }
    }

    /// The JSON field at fault, such as `spans[2].range.seqStart`.
    #[must_use]
    pub fn field(&self) -> Option<&str> {
        match &*self.0 {
            Cause::Malformed { field, .. } => field.as_deref(),
            _ => None,
        }
    }

    /// The file or folder at fault.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        match &*self.0 {
            Cause::File { path, .. } => Some(path),
            _ => None,
        }
    }

    /// The underlying error, if the kind is [`ErrorKind::Io`].
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        match &*self.0 {
            Cause::Input { cause, .. } | Cause::File { cause, .. } => Some(cause),
            _ => None,
        }
    }
}
