//! The store through its public API. The `evidence` command's tests go through each rule in turn.
#![cfg(unix)]

mod callers;
mod ledger;
mod model;
mod random;
mod scene;
