//! The `timestamp` commands.
