//! The PostgreSQL store. The files here hold its SQL and its transactions; `client` talks to the server.

mod cache;
mod client;
mod options;
mod rows;
mod schema;
mod sql;
mod store;

pub use self::options::PostgresOptions;
pub use self::sql::PostgresSql;
