//! The public API, on real folders.

mod batch;
mod extensions;
mod fields;
#[cfg(unix)]
mod file_types;
mod forms;
mod messages;
mod operations;
mod properties;
mod scene;
mod syntax;
