//! The sources as types. Each reader checks every rule that concerns its document alone.

mod envelope;
mod evidence;
mod loose;
mod outcome;
mod receipt;

pub use self::envelope::{Complexity, DataClassification, RiskClass, TaskEnvelope};
pub use self::evidence::{EvidenceKind, EvidenceRef, SignatureStatus};
pub(crate) use self::loose::LooseDocument;
pub use self::outcome::{Acceptance, Outcome, SignalState, Signals};
pub use self::receipt::{CapabilityBinding, ContextBalance, ExecutionReceipt, Observations};
