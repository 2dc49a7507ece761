//! The real binary, on real files.
#![cfg(unix)]

mod export;
mod keys;
mod limits;
mod live;
mod log;
mod manual;
mod proofs;
mod receipts;
mod record;
mod reports;
mod restore;
mod scene;
mod seal;
mod tamper;
mod transcript;
mod verify;
