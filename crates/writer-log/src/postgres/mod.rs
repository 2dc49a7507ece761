//! The PostgreSQL store.
//!
//! It speaks the protocol over a blocking socket. So every wait has a timeout, no async runtime is started
//! or disturbed, and rows are hashed where they arrive.

mod cache;
mod failure;
mod login;
mod options;
mod rows;
mod schema;
mod settings;
mod socket;
mod store;
mod tls;
mod url;
mod wire;

pub use self::options::PostgresOptions;
