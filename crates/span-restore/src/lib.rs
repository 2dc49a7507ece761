#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod error;
mod event;
mod folder;
mod json;
mod loss;
mod memory;
mod names;
mod platform;
mod request;
mod restore;
mod result;
mod source;
mod verify;
mod wire;

pub use evidence_digest::Sha256Digest;

pub use crate::error::{Error, ErrorKind};
pub use crate::event::Event;
pub use crate::folder::{ShardFolder, ShardWriter};
pub use crate::loss::{LedgerMiss, LossCause, ShardMiss, SourceFailure};
pub use crate::memory::{MemoryLedger, MemoryShards};
pub use crate::names::{Code, Mode, Source};
pub use crate::request::{RestoreRequest, Span, SpanRange};
pub use crate::restore::{RestoreOptions, restore};
pub use crate::result::{MissingSpan, RestoreResult, RestoredSpan};
pub use crate::source::{Label, LedgerSource, NoSource, Record, Shard, ShardSource, SourceError};
pub use crate::verify::{Finding, VerifyReport, verify};
