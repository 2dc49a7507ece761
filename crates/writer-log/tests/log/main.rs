//! The log, through its public API.

#[macro_use]
mod behaviour;
mod support;

mod formats;
mod sqlite;
mod tree;
