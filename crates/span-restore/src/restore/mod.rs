//! Answers a request: limits first, then for each span the shards, then the ledger.

mod joiner;
mod ledger;
mod options;
mod run;
mod shards;

pub use self::options::{RestoreOptions, restore};
