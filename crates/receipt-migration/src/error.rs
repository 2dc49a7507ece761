use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::fault::Fault;
use crate::finding::{Finding, REFORMATTED};
use crate::json::SyntaxError;
use crate::limits::{LOCK_TIMEOUT, MAX_FILE_BYTES};
use crate::platform::EntryKind;
use crate::source::Source;

/// Why a folder was refused, or why it could not be handled. [`is_refusal`](Self::is_refusal)
/// tells the two apart.
#[derive(Debug)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot {action}: {error}")]
    Io {
        action: &'static str,
        #[source]
        error: io::Error,
    },
    #[error("still locked by someone else after {} s", LOCK_TIMEOUT.as_secs())]
    Locked,
    #[error(
        "no task folder here or one level down (a task folder holds {})",
        Source::ALL.map(Source::file_name).join(", ")
    )]
    NoTaskFolder,
    #[error("is a symbolic link; name the folder itself")]
    LinkedFolder,
    #[error("is {}not a regular file", match .0 {
        EntryKind::Link => "a symbolic link, ",
        EntryKind::Folder => "a folder, ",
        _ => "",
    })]
    NotRegular(EntryKind),
    #[error("is missing; a task folder needs all five sources")]
    MissingSource,
    #[error("is over the limit of {MAX_FILE_BYTES} bytes")]
    TooLarge,
    #[error(transparent)]
    Syntax(SyntaxError),
    #[error(transparent)]
    Field(Fault),
    #[error(transparent)]
    Join(Fault),
    #[error("does not exist, so there is nothing to roll back")]
    NoRecord,
    #[error("{REFORMATTED}")]
    RecordReformatted,
    /// Never empty.
    #[error("does not match the folder: {}", Vec::from_iter(.0.iter().map(Finding::to_string)).join("; "))]
    RecordMismatch(Vec<Finding>),
}

/// The category of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system reported an error, such as a folder that does not exist.
    Io,
    /// Someone else held the folder's lock for five seconds.
    Locked,
    /// A path given to a batch neither is nor holds a task folder.
    NoTaskFolder,
    /// The folder is a symbolic link, or one of its files is not a regular file.
    FileType,
    /// One of the five sources is absent.
    MissingSource,
    /// A file is over 16 MiB.
    TooLarge,
    /// A file is not strict JSON in UTF-8.
    Syntax,
    /// A field is missing, repeated, unknown or breaks a rule of its document.
    InvalidField,
    /// The sources name different tasks or outcomes.
    SourcesDisagree,
    /// There is no record to roll back.
    NoRecord,
    /// The folder has a record that does not fit it. The record was left alone.
    RecordMismatch,
}

impl Error {
    pub(crate) fn new(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self(Box::new(Inner { path: path.into(), cause }))
    }

    /// The category.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        match self.0.cause {
            Cause::Io { .. } => ErrorKind::Io,
            Cause::Locked => ErrorKind::Locked,
            Cause::NoTaskFolder => ErrorKind::NoTaskFolder,
            Cause::LinkedFolder | Cause::NotRegular(_) => ErrorKind::FileType,
            Cause::MissingSource => ErrorKind::MissingSource,
            Cause::TooLarge => ErrorKind::TooLarge,
            Cause::Syntax(_) => ErrorKind::Syntax,
            Cause::Field(_) => ErrorKind::InvalidField,
            Cause::Join(_) => ErrorKind::SourcesDisagree,
            Cause::NoRecord => ErrorKind::NoRecord,
            Cause::RecordReformatted | Cause::RecordMismatch(_) => ErrorKind::RecordMismatch,
        }
    }

    /// Whether this is a verdict on the folder, as opposed to trouble that prevented one.
    #[must_use]
    pub fn is_refusal(&self) -> bool {
        !matches!(self.kind(), ErrorKind::Io | ErrorKind::Locked | ErrorKind::NoTaskFolder)
    }

    /// The file or folder at fault.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The field at fault, such as `evidence_refs[0].digest`. An unusual key is quoted.
    #[must_use]
    pub fn field(&self) -> Option<&str> {
        match &self.0.cause {
            Cause::Field(fault) | Cause::Join(fault) => fault.field(),
            _ => None,
        }
    }

    /// The operating system's error, for [`ErrorKind::Io`].
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0.cause {
            Cause::Io { error, .. } => Some(error),
            _ => None,
        }
    }

    /// The message without its path, for a report that names the file itself.
    pub(crate) fn reason(&self) -> String {
        self.0.cause.to_string()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.path.to_string_lossy().escape_debug(), self.0.cause)
    }
}

/// By hand, to give the cause's own source and not the private cause.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

/// An object with `kind`, `path`, `field` and `message`.
#[cfg(feature = "serde")]
impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        let mut object = serializer.serialize_struct("Error", 4)?;
        object.serialize_field("kind", &self.kind())?;
        object.serialize_field("path", &self.path().to_string_lossy())?;
        object.serialize_field("field", &self.field())?;
        object.serialize_field("message", &self.to_string())?;
        object.end()
    }
}
