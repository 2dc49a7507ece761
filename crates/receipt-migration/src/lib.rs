#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod assess;
mod batch;
mod discover;
mod documents;
mod error;
mod extension;
mod fault;
mod fields;
mod folder;
mod json;
mod migrate;
mod platform;
mod record;
mod shown;
mod source;
mod verify;

pub use evidence_digest::Sha256Digest;

pub use crate::assess::{Assessment, Warning, assess};
pub use crate::batch::{
    BatchOptions, BatchReport, FolderReport, Operation, Progress, Status, run_batch,
};
pub use crate::documents::{
    Acceptance, CapabilityBinding, Complexity, ContextBalance, DataClassification, EvidenceKind,
    EvidenceRef, ExecutionReceipt, Observations, Outcome, RiskClass, SignalState, Signals,
    SignatureStatus, TaskEnvelope,
};
pub use crate::error::{Error, ErrorKind};
pub use crate::migrate::{Migration, migrate, rollback};
pub use crate::record::{Artifact, Record};
pub use crate::source::Source;
pub use crate::verify::{Finding, VerifyReport, verify};
