//! The log, through its public API.

#[macro_use]
mod behaviour;
mod support;

mod conversions;
mod formats;
mod own_store;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod tree;
