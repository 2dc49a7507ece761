use std::collections::BTreeMap;

use crate::fault::Checked;
use crate::fields::Fields;
use crate::json::Value;
use crate::spelled::spelled_enum;
use crate::values::{ensure, label, milli, one, text, uint64, variant};

/// `task_envelope.json`: what was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TaskEnvelope {
    /// The task, which all five sources name.
    pub task_id: String,
    /// The trace that the task belongs to.
    pub trace_id: String,
    /// The project that it belongs to.
    pub project_id: String,
    /// The session in which it was made.
    pub session_id: String,
    /// The agent that it was given to.
    pub agent_id: String,
    /// How hard it was thought to be.
    pub complexity: Complexity,
    /// When it was made. Any text: it is not parsed.
    pub created_at: String,
    /// The task that it is part of; never itself.
    pub parent_task_id: Option<String>,
    /// The tenant that owns it.
    pub tenant_id: Option<String>,
    /// Its purpose.
    pub intent: Option<String>,
    /// Its category.
    pub task_class: Option<String>,
    /// The policy on where it may run.
    pub region_policy_ref: Option<String>,
    /// The policy on which models it may use.
    pub model_policy_ref: Option<String>,
    /// The context that it starts from.
    pub context_state_ref: Option<String>,
    /// The contract by which its outcome is judged.
    pub outcome_contract_ref: Option<String>,
    /// How much harm a mistake could do.
    pub risk_class: Option<RiskClass>,
    /// The quality asked for, from 0 to 1000.
    pub quality_requirement_milli: Option<u16>,
    /// The most that it may cost, in millionths of a currency unit.
    pub cost_budget_micros: Option<u64>,
    /// The longest that it may take.
    pub latency_budget_ms: Option<u64>,
    /// How sensitive its data is.
    pub data_classification: Option<DataClassification>,
    /// Every other key, with its value's JSON text as written.
    pub extensions: BTreeMap<String, String>,
}

spelled_enum! {
    /// How hard a task was thought to be.
    Complexity {
        Unknown = "unknown",
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

spelled_enum! {
    /// How much harm a mistake in a task could do.
    RiskClass { Low = "low", Medium = "medium", High = "high", Critical = "critical" }
}

spelled_enum! {
    /// How sensitive a task's data is.
    DataClassification {
        Public = "Public",
        Internal = "Internal",
        Confidential = "Confidential",
        Restricted = "Restricted",
    }
}

impl TaskEnvelope {
    pub(crate) fn read(value: Value<'_>) -> Checked<Self> {
        let mut fields = Fields::of(value)?;
        fields.required("schema_version", one)?;
        let envelope = Self {
            task_id: fields.required("task_id", label)?,
            trace_id: fields.required("trace_id", label)?,
            project_id: fields.required("project_id", label)?,
            session_id: fields.required("session_id", label)?,
            agent_id: fields.required("agent_id", label)?,
            complexity: fields.required("complexity", variant)?,
            created_at: fields.required("created_at", text)?,
            parent_task_id: fields.optional("parent_task_id", label)?,
            tenant_id: fields.optional("tenant_id", label)?,
            intent: fields.optional("intent", label)?,
            task_class: fields.optional("task_class", label)?,
            region_policy_ref: fields.optional("region_policy_ref", label)?,
            model_policy_ref: fields.optional("model_policy_ref", label)?,
            context_state_ref: fields.optional("context_state_ref", label)?,
            outcome_contract_ref: fields.optional("outcome_contract_ref", label)?,
            risk_class: fields.optional("risk_class", variant)?,
            quality_requirement_milli: fields.optional("quality_requirement_milli", milli)?,
            cost_budget_micros: fields.optional("cost_budget_micros", uint64)?,
            latency_budget_ms: fields.optional("latency_budget_ms", uint64)?,
            data_classification: fields.optional("data_classification", variant)?,
            extensions: fields.extensions()?,
        };
        let has_other_parent = envelope.parent_task_id.as_ref() != Some(&envelope.task_id);
        ensure(has_other_parent, "parent_task_id", "names the task itself")?;
        Ok(envelope)
    }
}
