#![cfg_attr(feature = "json", doc = include_str!("../README.md"))]
#![cfg_attr(
    not(feature = "json"),
    doc = "Decides which of an agent's cumulative snapshots a durable log needs to keep. \
           Start at [`Projector`]; the feature `json` adds a filter for JSON lines."
)]
#![forbid(unsafe_code)]

#[cfg(feature = "json")]
mod dialect;
#[cfg(feature = "json")]
mod error;
mod event;
#[cfg(feature = "json")]
mod filter;
mod growth;
#[cfg(feature = "json")]
mod harn;
#[cfg(feature = "json")]
mod json;
mod options;
mod projector;
mod table;

pub use crate::event::{Event, Snapshot, StreamId};
pub use crate::options::ProjectorOptions;
pub use crate::projector::{Decision, EventCounts, Projector};
#[cfg(feature = "json")]
pub use crate::{
    dialect::{Dialect, DialectRules, LineEvent, LineSnapshot},
    error::{Error, ErrorKind},
    filter::{Damage, FilterOptions, Kept, LineCounts, LineFilter},
    harn::HarnEvent,
    json::Json,
};
