//! The `store` commands.
