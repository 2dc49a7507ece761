//! The all-or-none gate between a result and the use of its bytes.

use crate::{Code, Mode, RestoreRequest, RestoreResult, RestoredSpan, Sha256Digest, Span};

/// Hashes each restored span again, and checks that the result answers exactly this request.
///
/// A result that honestly states a loss passes. To insist on every span, use
/// [`VerifyReport::is_complete`].
///
/// ```
/// # use span_restore::*;
/// let mut ledger = MemoryLedger::new();
/// ledger.insert("chat", Record::new(1, b"hello"));
/// let pin = Span::new("greeting", SpanRange::new("chat", 1..=1, 0..5), Sha256Digest::of(b"hello"));
/// let request = RestoreRequest::new("chat", [pin]);
///
/// let mut result = restore(&request, &NoSource, &ledger);
/// assert!(verify(&request, &result).is_complete());
///
/// result.restored[0].bytes.push(b'!');
/// assert!(verify(&request, &result).insertable().is_empty());
/// ```
pub fn verify<'r>(request: &RestoreRequest, result: &'r RestoreResult) -> VerifyReport<'r> {
    let altered =
        result.restored.iter().filter(|span| Sha256Digest::of(&span.bytes) != span.digest);
    let mut findings: Vec<_> =
        altered.map(|span| Finding::BytesAltered { node_id: span.node_id.clone() }).collect();
    if result.session_id != request.session_id {
        findings.push(Finding::OtherSession { session_id: result.session_id.clone() });
    }
    findings.extend(unaccounted(request, result));
    let actual = Mode::of(&result.restored, &result.missing);
    if result.mode != actual {
        findings.push(Finding::WrongMode { stated: result.mode, actual });
    }
    if result.semantic_loss_stated != (actual == Mode::C) {
        findings.push(Finding::WrongLossFlag { stated: result.semantic_loss_stated });
    }
    VerifyReport { passed: findings.is_empty().then_some(result), findings }
}

/// Checks that the request's spans are `restored` and `missing` interleaved.
///
/// Node ids may repeat, so a span can fit the head of both lists, and either choice may be the
/// wrong one. Every choice is followed; with distinct ids there is only ever one.
fn unaccounted(request: &RestoreRequest, result: &RestoreResult) -> Option<Finding> {
    let (requested, listed) = (request.spans.len(), result.restored.len() + result.missing.len());
    if requested != listed {
        return Some(Finding::WrongCount { requested, listed });
    }
    let answers = |restored: &RestoredSpan, span: &Span| {
        restored.digest == span.digest
            && restored.node_id == span.node_id
            && span.range.session_id == request.session_id
    };
    // How many restored spans the spans so far may have used up, ascending.
    let (mut used, mut next) = (vec![0], Vec::new());
    for (index, span) in request.spans.iter().enumerate() {
        for count in used.drain(..) {
            let lost = result.missing.get(index - count);
            if lost.is_some_and(|lost| lost.node_id == span.node_id) && next.last() != Some(&count)
            {
                next.push(count);
            }
            if result.restored.get(count).is_some_and(|restored| answers(restored, span)) {
                next.push(count + 1);
            }
        }
        if next.is_empty() {
            return Some(Finding::Unaccounted { node_id: span.node_id.clone() });
        }
        std::mem::swap(&mut used, &mut next);
    }
    None
}

/// The verdict on a result. It borrows the result, so the bytes cannot change while it is held.
#[derive(Debug, Clone)]
#[must_use]
#[non_exhaustive]
pub struct VerifyReport<'r> {
    /// Everything that is wrong with the result.
    pub findings: Vec<Finding>,
    /// Decided once, so that taking the findings away does not open the gate.
    passed: Option<&'r RestoreResult>,
}

impl<'r> VerifyReport<'r> {
    /// Whether the result is a true answer to the request, be that bytes or a stated loss.
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.passed.is_some()
    }

    /// Whether the result is verified and no span is missing.
    #[must_use]
    pub fn is_complete(&self) -> bool {
        self.passed.is_some_and(|result| result.missing.is_empty())
    }

    /// The spans that may be used: all the restored ones if the result is verified, or else none.
    #[must_use]
    pub fn insertable(&self) -> &'r [RestoredSpan] {
        self.passed.map_or(&[], |result| &result.restored)
    }

    /// The findings' codes, each at most once, in order.
    #[must_use]
    pub fn codes(&self) -> Vec<Code> {
        Code::listed(self.findings.iter().map(Finding::code))
    }
}

/// An object with `verified`, `complete` and `findings`. It holds none of the bytes.
#[cfg(feature = "serde")]
impl serde::Serialize for VerifyReport<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        let mut object = serializer.serialize_struct("VerifyReport", 3)?;
        object.serialize_field("verified", &self.is_verified())?;
        object.serialize_field("complete", &self.is_complete())?;
        object.serialize_field("findings", &self.findings)?;
        object.end()
    }
}

/// One thing that is wrong with a result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")
)]
#[non_exhaustive]
pub enum Finding {
    /// A restored span's bytes do not hash to the digest beside them.
    #[error("the bytes of node {node_id:?} do not match their digest")]
    BytesAltered {
        /// The span's name in the result.
        node_id: String,
    },
    /// The result is not of the request's session.
    #[error("the result names the session {session_id:?}, which is not the request's")]
    OtherSession {
        /// The session that the result names.
        session_id: String,
    },
    /// The result lists more or fewer spans than were requested.
    #[error("the result lists {listed} spans for a request of {requested}")]
    WrongCount {
        /// The number in the request.
        requested: usize,
        /// The restored and the missing together.
        listed: usize,
    },
    /// The first requested span that is, in its turn, neither restored as pinned nor missing.
    #[error("node {node_id:?} is neither restored as pinned nor missing, in its turn")]
    Unaccounted {
        /// The span's name in the request.
        node_id: String,
    },
    /// The mode is not the one that the spans make it.
    #[error("the result states mode {stated}, but its spans make it {actual}")]
    WrongMode {
        /// What the result says.
        stated: Mode,
        /// What follows from its spans.
        actual: Mode,
    },
    /// The result states a loss with nothing missing, or the reverse.
    #[error("the result states {}", if *stated { "a loss, but no span is missing" } else { "no loss, but spans are missing" })]
    WrongLossFlag {
        /// What the result says.
        stated: bool,
    },
}

impl Finding {
    /// The wire code for this finding.
    #[must_use]
    pub fn code(&self) -> Code {
        match self {
            Self::BytesAltered { .. } => Code::DigestMismatch,
            _ => Code::RangeMismatch,
        }
    }
}
