//! The `page` commands.
