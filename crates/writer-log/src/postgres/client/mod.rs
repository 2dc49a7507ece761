//! A small blocking client for PostgreSQL, on `postgres-protocol` and rustls. It knows nothing of logs.
//!
//! The `postgres` crate would bring an async runtime, and panics when it is called from within another. It
//! also has no `sslmode=verify-full`, and no timeout on a query's reads and writes. A recorder needs all
//! three: it must know whom it talks to, and must notice a server that has gone silent.

mod binding;
mod failure;
mod login;
mod parameters;
mod server_options;
mod session;
mod settings;
mod socket;
mod tls;
mod url;
mod wire;

pub(super) use self::failure::unexpected;
pub(super) use self::session::{ROLE, Session};
pub(super) use self::settings::{Role, Settings};
pub(super) use self::wire::{End, Row, State, Wire, array, no_rows};
