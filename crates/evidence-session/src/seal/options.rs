use std::sync::Arc;

use audit_pack::{Progress, PublicKey, SigningKey};

use crate::Summary;
use crate::hashing::Hashing;

/// How to seal.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SealOptions {
    pub(super) key: Option<Arc<SigningKey>>,
    pub(super) trusted: Vec<PublicKey>,
    pub(super) own_runs: Vec<Summary>,
    pub(super) hashing: Hashing,
}

impl SealOptions {
    /// Unsigned, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Signs the pack and each checkpoint. Use a key that the agent cannot read.
    pub fn key(self, key: impl Into<Arc<SigningKey>>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// The folder must be empty, or already verify strictly against a key given here. Each call adds one.
    ///
    /// This is for changing keys. To add to a session, use [`RecordOptions::trust`](crate::RecordOptions::trust).
    pub fn trust(mut self, key: PublicKey) -> Self {
        self.trusted.push(key);
        self
    }

    /// Names a run that the caller has just recorded; each call adds one. Its entries do not count as
    /// [adopted](crate::Seal::entries_adopted), and the log must still extend the seal that it reopened.
    pub fn after(mut self, run: &Summary) -> Self {
        self.own_runs.push(run.clone());
        self
    }

    /// The most threads to use; 0 means one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.hashing.threads = threads;
        self
    }

    /// Hears how far the hashing of the files has come.
    pub fn progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.hashing.report_to(report);
        self
    }
}
