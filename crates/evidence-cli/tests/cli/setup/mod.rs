//! The `setup` commands.
