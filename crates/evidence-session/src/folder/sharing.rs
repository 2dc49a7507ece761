//! Backups made of hard links, as by `cp -al`. Only the log's files are ever changed in place.

use std::io;

use super::{Folder, JOURNALS, LOG, WAL_INDEX, platform};
use crate::error::Result;

const LOG_FILES: [&str; 4] = [WAL_INDEX, JOURNALS[0], JOURNALS[1], LOG];

impl Folder {
    fn is_shared(&self, name: &str) -> Result<bool> {
        Ok(self.inspect(name)?.is_some_and(|it| it.is_file() && platform::has_other_names(&it)))
    }

    pub(crate) fn is_log_shared(&self) -> Result<bool> {
        LOG_FILES.iter().try_fold(false, |shared, name| Ok(shared || self.is_shared(name)?))
    }

    /// Gives this folder a copy of its own. The caller holds the exclusive lock.
    pub(crate) fn unshare_log(&self) -> Result<()> {
        for name in LOG_FILES {
            if self.is_shared(name)? {
                self.publish_with(name, |copy| {
                    let mut shared = platform::file_options().read(true).open(self.path(name))?;
                    copy.set_permissions(shared.metadata()?.permissions())?;
                    io::copy(&mut shared, copy).map(drop)
                })?;
            }
        }
        Ok(())
    }
}
