//! A session file that the caller names, wherever it lies.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::file::{File, Root};
use crate::{Agent, Session, platform};

/// The sessions in a file that an agent saved: one in a transcript, any number in opencode's database.
///
/// The agent is recognised from the content. Subagents and side files come too, where they lie beside the
/// file as the agent keeps them. `path` itself may be a link.
///
/// # Errors
/// If it cannot be read, or is not a saved session. What an agent prints as it runs is not one.
pub fn sessions_in_file(path: impl AsRef<Path>) -> Result<Vec<Session>> {
    let path = path.as_ref();
    let unreadable = |cause| Error::io("read it", path, cause);
    let real = path.canonicalize().map_err(unreadable)?;
    let metadata = real.metadata().map_err(unreadable)?;
    let (Some(folder), Some(name), true) = (real.parent(), real.file_name(), metadata.is_file())
    else {
        return Err(unreadable(platform::not_a_file()));
    };
    for agent in Agent::ALL {
        let layout = agent.layout();
        let file = File::new(&Root::new(folder, layout.transcript_level()), name.into(), &metadata);
        if layout.recognises(&file)? {
            return layout.named(file);
        }
    }
    Err(Error::new(ErrorKind::NotASession, "not a session that a known agent saved").at(path))
}
