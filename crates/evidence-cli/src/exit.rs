//! Exit statuses.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Holds,
    /// The evidence was checked, and fails.
    Fails,
    /// The work or the check could not be done.
    Trouble,
    /// A recorded command's own status.
    Status(i32),
    /// As a shell reports it: 128 plus the signal.
    Signal(i32),
}

impl Exit {
    pub(crate) fn holds_if(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails }
    }

    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Holds => 0,
            Self::Fails => 1,
            Self::Trouble => 2,
            // Cutting a status down to a byte must not turn a failure into 0.
            Self::Status(status) => u8::try_from(status).unwrap_or(u8::MAX),
            Self::Signal(signal) => Self::Status(signal.saturating_add(128)).code(),
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}
