//! What an observer is told.

use serde::Serialize;

use crate::{Code, Mode, RestoreResult};

/// News of one restore, with no bytes, digests or node ids in it.
///
/// Its serde form is an object with the name in `event`, and the fields in camel case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event<'a> {
    /// A restore ended, in whichever mode.
    #[serde(rename = "vector_cortex_source_restored")]
    #[non_exhaustive]
    SourceRestored {
        /// The request's session.
        session_id: &'a str,
        /// How many spans came back.
        restored_count: usize,
        /// How many did not.
        missing_count: usize,
        /// The result's mode.
        mode: Mode,
    },
    /// That restore turned something down. One follows for each code but [`Code::SourceMissing`].
    #[serde(rename = "vector_cortex_restore_digest_rejected")]
    #[non_exhaustive]
    DigestRejected {
        /// The request's session.
        session_id: &'a str,
        /// What was wrong: a digest, a limit or a range.
        code: Code,
        /// The result's mode.
        mode: Mode,
    },
}

impl<'a> Event<'a> {
    /// The event's name, for logs and metrics.
    #[must_use]
    pub fn name(&self) -> &'static str {
        match self {
            Self::SourceRestored { .. } => "vector_cortex_source_restored",
            Self::DigestRejected { .. } => "vector_cortex_restore_digest_rejected",
        }
    }

    pub(crate) fn about(result: &'a RestoreResult) -> impl Iterator<Item = Self> {
        let (session_id, mode) = (&*result.session_id, result.mode);
        let (restored_count, missing_count) = (result.restored.len(), result.missing.len());
        let ended = Self::SourceRestored { session_id, restored_count, missing_count, mode };
        let rejections = result.codes.iter().filter(|code| **code != Code::SourceMissing);
        std::iter::once(ended).chain(rejections.map(move |&code| Self::DigestRejected {
            session_id,
            code,
            mode,
        }))
    }
}
