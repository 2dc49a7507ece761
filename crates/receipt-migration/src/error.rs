use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::fault::Fault;
use crate::folder::{LOCK_TIMEOUT, MAX_FILE_BYTES};
use crate::json::SyntaxError;
use crate::platform::EntryKind;
use crate::shown::ShownPath;
use crate::{Finding, Source};

/// Why a folder was refused, or why it could not be handled. [`is_refusal`](Self::is_refusal)
/// tells the two apart.
#[derive(Debug)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug)]
pub(crate) enum Cause {
    Io {
        action: &'static str,
        error: io::Error,
    },
    Locked,
    NoTaskFolder,
    LinkedFolder,
    NotRegular(EntryKind),
    MissingSource,
    TooLarge,
    Syntax(SyntaxError),
    Field(Fault),
    Join(Fault),
    NoRecord,
    RecordReformatted,
    /// Never empty.
    RecordMismatch(Vec<Finding>),
}

/// The category of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
        write!(f, "{}: {}", ShownPath(&self.0.path), self.0.cause)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { action, error } => write!(f, "cannot {action}: {error}"),
            Self::Locked => {
                write!(f, "still locked by someone else after {} s", LOCK_TIMEOUT.as_secs())
            }
            Self::NoTaskFolder => write!(
                f,
                "no task folder here or one level down (a task folder holds {})",
                Source::ALL.map(Source::file_name).join(", ")
            ),
            Self::LinkedFolder => f.write_str("is a symbolic link; name the folder itself"),
            Self::NotRegular(kind) => f.write_str(match kind {
                EntryKind::Link => "is a symbolic link, not a regular file",
                EntryKind::Folder => "is a folder, not a regular file",
                _ => "is not a regular file",
            }),
            Self::MissingSource => f.write_str("is missing; a task folder needs all five sources"),
            Self::TooLarge => write!(f, "is over the limit of {MAX_FILE_BYTES} bytes"),
            Self::Syntax(error) => error.fmt(f),
            Self::Field(fault) | Self::Join(fault) => fault.fmt(f),
            Self::NoRecord => f.write_str("does not exist, so there is nothing to roll back"),
            Self::RecordReformatted => f.write_str(
                "matches the sources but has been reformatted (line ends, spacing or key order); \
                 roll back and migrate again to restore its bytes",
            ),
            Self::RecordMismatch(findings) => {
                let findings: Vec<_> = findings.iter().map(Finding::to_string).collect();
                write!(f, "does not match the folder: {}", findings.join("; "))
            }
        }
    }
}
