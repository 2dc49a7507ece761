//! The names in a session folder.

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const LOG: &str = "log.sqlite";
/// Files that change what SQLite reads from the log while the log's own bytes stay the same.
pub(crate) const JOURNALS: [&str; 2] = ["log.sqlite-wal", "log.sqlite-journal"];
pub(crate) const WAL_INDEX: &str = "log.sqlite-shm";
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const DERIVED: &str = "derived";
pub(crate) const PACK: &str = "derived/audit-pack.json";
pub(crate) const SIGNATURE: &str = "derived/audit-pack.json.sig";
/// Locks and half-written files. Sealing removes it, so what a crash leaves here is never packed.
pub(crate) const SCRATCH: &str = ".evidence-live";
