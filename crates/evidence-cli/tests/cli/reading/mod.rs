//! The `reading` commands.
