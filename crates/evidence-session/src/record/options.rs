use std::fmt;
use std::sync::Arc;

use event_projector::Dialect;

use crate::{Error, Writer};

pub(super) type OnFailure = Arc<dyn Fn(&Error) + Send + Sync>;

/// How to record.
#[derive(Clone, Default)]
#[must_use]
pub struct RecordOptions {
    pub(super) writer: Writer,
    pub(super) dialect: Dialect,
    pub(super) reopen: bool,
    pub(super) on_failure: Option<OnFailure>,
}

impl RecordOptions {
    /// The writer `agent`, thinning by [`Dialect::Auto`], and no reopening.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chain to record to. It can have one recorder at a time.
    pub fn writer(self, writer: Writer) -> Self {
        Self { writer, ..self }
    }

    /// Whose cumulative snapshots to thin. [`Dialect::None`] keeps every byte.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Whether a sealed session may be added to. It is verified first, and its seal is kept in `seals/<n>/`.
    pub fn reopen(self, reopen: bool) -> Self {
        Self { reopen, ..self }
    }

    /// Called once, from another thread, as soon as a commit fails. The recorder's next call returns the
    /// same error, but a quiet agent may not make one for a long time.
    pub fn on_failure(self, tell: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { on_failure: Some(Arc::new(tell)), ..self }
    }
}

impl fmt::Debug for RecordOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordOptions")
            .field("writer", &self.writer)
            .field("dialect", &self.dialect)
            .field("reopen", &self.reopen)
            .finish_non_exhaustive()
    }
}
