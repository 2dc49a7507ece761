use std::collections::BTreeMap;

use super::evidence::EvidenceRef;
use crate::fault::Checked;
use crate::fields::Fields;
use crate::json::Value;
use crate::spelled::spelled_enum;
use crate::values::{ensure, label, labels, milli, one, text, variant};

/// `outcome.json`: how the work was judged.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Outcome {
    /// The id by which the receipt refers to this outcome.
    pub outcome_id: String,
    /// The task.
    pub task_id: String,
    /// The judgement. A folder can be migrated whichever it is.
    pub accepted: Acceptance,
    /// The checks behind the judgement.
    pub signals: Signals,
    /// The evidence for it; empty only when it is [`Acceptance::Unknown`].
    pub evidence_refs: Vec<EvidenceRef>,
    /// When it was made. Any text: it is not parsed.
    pub observed_at: String,
    /// The quality reached, from 0 to 1000.
    pub quality_score_milli: Option<u16>,
    /// The contract by which the work was judged.
    pub contract_ref: Option<String>,
    /// The plan that was followed, which may differ from the receipt's.
    pub plan_id: Option<String>,
    /// The receipt that was judged, which may differ from the folder's.
    pub receipt_id: Option<String>,
    /// The decisions that led here, all different.
    pub decision_refs: Vec<String>,
    /// Every other key, with its value's JSON text as written.
    pub extensions: BTreeMap<String, String>,
}

/// The checks behind an [`Outcome`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Signals {
    /// The build.
    pub build: Option<SignalState>,
    /// The tests.
    pub tests: Option<SignalState>,
    /// The linter.
    pub lint: Option<SignalState>,
    /// The type checker.
    pub typecheck: Option<SignalState>,
    /// Completion of the task.
    pub completion: Option<SignalState>,
    /// The pull request.
    pub pr: Option<SignalState>,
    /// A later correction.
    pub correction: Option<SignalState>,
    /// A rollback of the work.
    pub rollback: Option<SignalState>,
    /// A retry.
    pub retry: Option<SignalState>,
}

spelled_enum! {
    /// Whether the work was accepted.
    Acceptance { Accepted = "accepted", Rejected = "rejected", Unknown = "unknown" }
}

spelled_enum! {
    /// The result of one of the [`Signals`].
    SignalState { Passed = "passed", Failed = "failed", Unknown = "unknown", NotRun = "not_run" }
}

impl Outcome {
    pub(crate) fn read(value: Value<'_>) -> Checked<Self> {
        let mut fields = Fields::of(value)?;
        fields.required("schema_version", one)?;
        let outcome = Self {
            outcome_id: fields.required("outcome_id", label)?,
            task_id: fields.required("task_id", label)?,
            accepted: fields.required("accepted", variant)?,
            signals: fields.required("signals", Signals::read)?,
            evidence_refs: fields.required("evidence_refs", EvidenceRef::read_list)?,
            observed_at: fields.required("observed_at", text)?,
            quality_score_milli: fields.optional("quality_score_milli", milli)?,
            contract_ref: fields.optional("contract_ref", label)?,
            plan_id: fields.optional("plan_id", label)?,
            receipt_id: fields.optional("receipt_id", label)?,
            decision_refs: fields.omissible("decision_refs", labels)?.unwrap_or_default(),
            extensions: fields.extensions()?,
        };
        ensure(
            outcome.accepted == Acceptance::Unknown || !outcome.evidence_refs.is_empty(),
            "evidence_refs",
            format_args!(
                "is empty, but an outcome that is \"{}\" needs evidence",
                outcome.accepted
            ),
        )?;
        Ok(outcome)
    }
}

impl Signals {
    fn read(value: Value<'_>) -> Checked<Self> {
        Fields::closed(value, |fields| {
            let mut signal = |key| fields.optional(key, variant);
            Ok(Self {
                build: signal("build")?,
                tests: signal("tests")?,
                lint: signal("lint")?,
                typecheck: signal("typecheck")?,
                completion: signal("completion")?,
                pr: signal("pr")?,
                correction: signal("correction")?,
                rollback: signal("rollback")?,
                retry: signal("retry")?,
            })
        })
    }
}
