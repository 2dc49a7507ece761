//! The SQLite store.

mod cache;
mod connect;
mod failure;
mod file;
mod open;
mod open_files;
mod options;
mod rows;
mod schema;
mod store;
mod turns;

pub use self::open::sqlite_warning;
pub use self::options::{Access, Durability, SqliteOptions};
