//! The `bundle` commands.
