//! The wire forms of the Harn events that affect a decision.
//!
//! Fields that no decision reads are declared too, so that a malformed event is refused.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Wire {
    ToolCall(ToolCall),
    ToolCallUpdate(Box<Update>),
    SessionClosed(SessionClosed),
    InferenceSpeed(InferenceSpeed),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "checked, not used")]
pub(super) struct ToolCall {
    pub(super) session_id: String,
    pub(super) tool_call_id: String,
    tool_name: String,
    kind: Option<ToolKind>,
    status: Status,
    raw_input: IgnoredAny,
    parsing: Option<bool>,
    audit: Option<Audit>,
    intent: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Update {
    pub(super) session_id: String,
    pub(super) tool_call_id: String,
    pub(super) tool_name: String,
    pub(super) raw_input: Option<Value>,
    pub(super) raw_input_partial: Option<String>,
    pub(super) audit: Option<Audit>,
    status: Status,
    mutation_status: MutationStatus,
    raw_output: Option<IgnoredAny>,
    error: Option<String>,
    duration_ms: Option<u64>,
    execution_duration_ms: Option<u64>,
    error_category: Option<ErrorCategory>,
    changed_paths: Option<Vec<String>>,
    data: Option<IgnoredAny>,
    health: Option<Health>,
    executor: Option<Executor>,
    parsing: Option<bool>,
}

impl Update {
    /// Whether the update says nothing beyond the arguments so far.
    pub(super) fn has_only_arguments(&self) -> bool {
        matches!(
            self,
            Self {
                status: Status::Pending,
                mutation_status: MutationStatus::Unknown,
                raw_output: None,
                error: None,
                duration_ms: None,
                execution_duration_ms: None,
                error_category: None,
                changed_paths: None,
                data: None,
                health: None,
                executor: None,
                parsing: None,
                ..
            }
        )
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Audit {
    session_id: String,
    parent_session_id: Option<String>,
    run_id: Option<String>,
    worker_id: Option<String>,
    execution_kind: Option<String>,
    mutation_scope: String,
    approval_policy: Option<serde_json::Map<String, Value>>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "checked, not used")]
pub(super) struct SessionClosed {
    pub(super) session_id: String,
    reason: String,
    status: String,
    metadata: IgnoredAny,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "checked, not used")]
pub(super) struct InferenceSpeed {
    session_id: String,
    call_id: String,
    provider: String,
    model: String,
    pub(super) speed: Speed,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "checked, not used")]
pub(super) struct Speed {
    phase: Phase,
    pub(super) is_final: bool,
    elapsed_ms: u64,
    time_to_first_token_ms: Option<u64>,
    output_tokens: u64,
    output_tokens_per_second: Option<Number>,
    token_source: TokenSource,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "checked, not used")]
struct Health {
    command_id: Option<String>,
    command_exit_code: Option<i32>,
    verification: Option<Verification>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "checked, not used")]
struct Verification {
    diagnostics: Option<Diagnostics>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "checked, not used")]
struct Diagnostics {
    set_fingerprint: String,
    count: u64,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(dead_code, reason = "checked, not used")]
enum Executor {
    HarnBuiltin,
    HostBridge,
    ProviderNative,
    McpServer { server_name: String },
}

macro_rules! keywords {
    ($($name:ident: $($variant:ident)+;)+) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum $name { $($variant),+ }
    )+};
}

keywords! {
    ToolKind: Read Edit Delete Move Search Execute Think Fetch Other;
    Status: Pending InProgress Completed Failed;
    MutationStatus: Applied Unchanged NotApplied Unknown;
    ErrorCategory: SchemaValidation ToolError McpServerError HostBridgeError PermissionDenied
        RejectedLoop ParseAborted Timeout Network ResourceBusy Cancelled AbandonedAtLoopExit
        Environment Unknown;
    Phase: AwaitingFirstToken Reasoning Responding CallingTool Complete;
    TokenSource: Estimated Provider Server;
}
