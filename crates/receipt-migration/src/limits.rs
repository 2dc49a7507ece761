//! The limits that both the checks and their messages name.

use std::time::Duration;

pub(crate) const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// The most entries in a list, in an extension's array or object, and of an object's extensions.
pub(crate) const MAX_ENTRIES: usize = 256;
pub(crate) const MAX_LABEL_BYTES: usize = 256;
