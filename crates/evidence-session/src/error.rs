use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use crate::finding::{Finding, FindingKind};
use crate::layout::LOG;
use crate::writer::Writer;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why something could not be done. It displays as one complete line, the cause included.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    findings: Vec<Finding>,
    /// Shared, since a failed commit is reported to every later call.
    cause: Option<Arc<AssertUnwindSafe<Cause>>>,
}

/// The sort of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work was refused because the evidence fails; [`Error::findings`] says how.
    EvidenceFails,
    /// A name, range, path or file that was given cannot be used.
    InvalidInput,
    /// The folder is not a recorded session.
    NotASession,
    /// The session is sealed, and reopening was not asked for.
    Sealed,
    /// A proof was asked of a session that is not sealed with a key.
    NotSigned,
    /// Another recorder or seal is in the way.
    Busy,
    /// The session was written in a format that this release does not read.
    Unsupported,
    /// The storage is full or failing.
    Storage,
    /// Any other failure to read or write.
    Io,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            path: None,
            findings: Vec::new(),
            cause: None,
        }))
    }

    /// Displays as its cause does.
    pub(crate) fn caused_by(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        Self::new(kind, &cause).with_cause(cause)
    }

    fn with_cause(mut self, cause: impl Into<Cause>) -> Self {
        self.0.cause = Some(Arc::new(AssertUnwindSafe(cause.into())));
        self
    }

    pub(crate) fn at(kind: ErrorKind, path: &Path, problem: impl fmt::Display) -> Self {
        Self::new(kind, format_args!("{path:?} {problem}")).with_path(Some(path))
    }

    pub(crate) fn with_path(mut self, path: Option<&Path>) -> Self {
        self.0.path = path.map(Path::to_owned);
        self
    }

    pub(crate) fn unwritable(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Io, format_args!("cannot write JSON: {error}")).with_cause(error)
    }

    /// Refuses to go on if there is any finding.
    pub(crate) fn refuse_if_any(findings: Vec<Finding>, folder: &Path) -> Result<()> {
        match findings.is_empty() {
            true => Ok(()),
            false => Err(Self::refusal(findings, folder)),
        }
    }

    pub(crate) fn refusal(findings: Vec<Finding>, folder: &Path) -> Self {
        let first = findings.first().map(Finding::to_string).unwrap_or_default();
        let message = format!("{folder:?} fails its check: {first}");
        let mut error = Self::new(ErrorKind::EvidenceFails, message).with_path(Some(folder));
        error.0.findings = findings;
        error
    }

    /// The sort of error.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or folder concerned, if one is.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Every finding behind [`ErrorKind::EvidenceFails`]; the message has only the first.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }

    /// The failure of the system that is behind this error, if one is.
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        let mut causes = std::iter::successors(std::error::Error::source(self), |it| it.source());
        causes.find_map(|cause| cause.downcast_ref())
    }

    pub(crate) fn of_io(error: io::Error, attempt: impl fmt::Display) -> Self {
        Self::new(kind_of(&error), format_args!("cannot {attempt}: {error}")).with_cause(error)
    }

    pub(crate) fn of_log(error: writer_log::Error, folder: &Path) -> Self {
        use writer_log::ErrorKind as Log;
        let kind = match error.kind() {
            Log::Damaged | Log::NotFound | Log::Changed | Log::Fork => {
                let finding = Finding::new(FindingKind::LogUnusable, &error).at(LOG);
                return Self::refusal(vec![finding], folder).with_cause(error);
            }
            Log::Io => ErrorKind::Storage,
            Log::Busy => ErrorKind::Busy,
            Log::Limit | Log::InvalidInput => ErrorKind::InvalidInput,
            _ => ErrorKind::Io,
        };
        Self::new(kind, &error).with_path(error.path()).with_cause(error)
    }

    pub(crate) fn of_pack(error: audit_pack::Error) -> Self {
        let kind = match error.kind() {
            audit_pack::ErrorKind::Busy => ErrorKind::Busy,
            audit_pack::ErrorKind::UnsupportedVersion => ErrorKind::Unsupported,
            audit_pack::ErrorKind::Changed => ErrorKind::Io,
            _ => error.io_error().map_or(ErrorKind::InvalidInput, kind_of),
        };
        Self::new(kind, &error).with_path(error.path()).with_cause(error)
    }

    pub(crate) fn of_shards(error: span_restore::Error) -> Self {
        Self::new(error.io_error().map_or(ErrorKind::InvalidInput, kind_of), &error)
            .with_path(error.path())
            .with_cause(error)
    }
}

fn kind_of(error: &io::Error) -> ErrorKind {
    // `std` has no stable kind for EIO.
    const EIO: i32 = 5;
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            ErrorKind::Storage
        }
        _ if cfg!(unix) && error.raw_os_error() == Some(EIO) => ErrorKind::Storage,
        _ => ErrorKind::Io,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.cause.as_ref()?.0)
    }
}

pub(crate) trait IoContext<T> {
    fn while_trying(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn while_trying(self, action: &str, path: &Path) -> Result<T> {
        let attempt = format_args!("{action} {path:?}");
        self.map_err(|error| Error::of_io(error, attempt).with_path(Some(path)))
    }
}

// These are here because an error holds findings, and those name writers.
impl TryFrom<String> for Writer {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        Self::named(name).map_err(|name| {
            let problem = format!("{name:?} is no writer name: use 1 to 64 of a-z, 0-9, _ and -");
            Error::new(ErrorKind::InvalidInput, problem)
        })
    }
}

impl FromStr for Writer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        name.to_owned().try_into()
    }
}
