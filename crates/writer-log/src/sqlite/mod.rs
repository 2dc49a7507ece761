//! The SQLite store.

mod cache;
mod connect;
mod failure;
mod file;
mod options;
mod presence;
mod rows;
mod schema;
mod store;
mod turns;

pub use self::options::{Access, Durability, SqliteOptions};
