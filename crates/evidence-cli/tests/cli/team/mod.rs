//! The `team` commands.
