//! Tells evidence that fails (exit 1) from work that could not be done (exit 2).

use writer_log::ErrorKind;

/// Why a command stopped, when the cause is that the evidence fails.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Fails(pub(super) String);

/// Tells "no" from "could not tell", for an error that came from reading a log that did open.
pub(super) fn judge(error: writer_log::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::Damaged | ErrorKind::Fork | ErrorKind::WrongOrigin => {
            Fails(error.to_string()).into()
        }
        _ => error.into(),
    }
}

/// The kind of `error`, if the log gave it.
pub(super) fn kind_of(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref().map(writer_log::Error::kind)
}
