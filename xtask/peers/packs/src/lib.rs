//! Synthetic VT Code sessions for both programs to work on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

/// Makes a session that holds only its manifest, and gives its folder.
pub fn new_session(workspace: &Path, id: &str) -> Result<PathBuf> {
    let folder = vtcode_memory::session_directory(workspace, id);
    let manifest = format!(
        r#"{{"session_id":{id:?},"status":"completed","updated_at":"2026-01-01T00:00:00Z","turn_count":3,"event_count":41}}"#
    );
    put(&folder.join("manifest.json"), manifest.as_bytes())?;
    Ok(folder)
}

/// Writes a file, and makes the folders above it.
pub fn put(path: &Path, contents: &[u8]) -> Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    Ok(fs::write(path, contents)?)
}
