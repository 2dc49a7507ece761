//! The crate through its public API, on real files.
#![cfg(unix)]

mod changing;
mod create;
mod format;
#[cfg(feature = "sign")]
mod keys;
mod messages;
mod places;
mod readers;
mod scene;
#[cfg(feature = "sign")]
mod signatures;
#[cfg(feature = "sign")]
mod signers;
mod stock_tools;
mod text_forms;
mod verify;
mod write;
