#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod account;
mod error;
mod finding;
mod folder;
mod hashing;
mod log;
mod read;
mod record;
mod run;
mod seal;
mod verify;
mod writer;

pub use audit_pack::{PublicKey, SigningKey};
pub use event_projector::Dialect;
pub use evidence_digest::Sha256Digest;
// Their types appear in this crate's signatures.
pub use {audit_pack, span_restore, writer_log};

pub use crate::error::{Error, ErrorKind};
pub use crate::finding::{Finding, FindingKind};
pub use crate::read::{Session, ledger};
pub use crate::record::{Input, RecordOptions, Recorder, Summary, record_file, record_file_until};
pub use crate::run::{Counts, Ending, Run};
pub use crate::seal::{Seal, SealOptions, seal};
pub use crate::verify::{Anchor, Chain, Verdict, VerifyOptions, verify};
pub use crate::writer::Writer;
