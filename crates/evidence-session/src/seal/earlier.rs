//! The seal before the one being made.

use std::path::Path;

use audit_pack::{Changes, Pack, SigningKey};

use crate::error::{Error, Result};
use crate::folder::{Folder, PACK, SIGNATURE, archived_name};

pub(super) struct Earlier {
    pack: Option<Pack>,
    /// The folder that reopening moved it to.
    archive: Option<String>,
    pub(super) was_signed: bool,
    /// Not signed with the key that is sealing now.
    pub(super) by_another: bool,
}

impl Earlier {
    pub(super) fn of(folder: &Folder, is_session: bool, key: Option<&SigningKey>) -> Result<Self> {
        let was_reopened = is_session && !folder.has(PACK)?;
        let archive = if was_reopened { folder.last_archived_seal()? } else { None };
        let mut packed = audit_pack::Folder::new(folder.root());
        if let Some(archive) = &archive {
            packed = packed.pack_at(folder.path(archive).join(archived_name(PACK)));
        }
        let bytes = packed.read_pack().ok();
        let by_another = bytes.as_ref().zip(key).is_some_and(|(bytes, key)| {
            !packed.verify_signature(bytes, key.public_key()).is_ok_and(|it| it.is_verified())
        });
        let was_signed = packed.has_signature().map_err(Error::of_pack)?;
        Ok(Self {
            pack: bytes.and_then(|bytes| bytes.parse().ok()),
            archive,
            was_signed,
            by_another,
        })
    }

    /// Less the earlier seal's own files, whose move to the archive is no news.
    pub(super) fn changes(&self, pack: &Pack) -> Option<Changes> {
        let mut changes = pack.changes_since(self.pack.as_ref()?);
        if let Some(archive) = &self.archive {
            changes.added.retain(|path| {
                let Ok(name) = Path::new(path.as_str()).strip_prefix(archive) else { return true };
                let is_ours =
                    |name| self.pack.as_ref().is_some_and(|pack| pack.entry(name).is_some());
                !name.to_str().is_some_and(|name| {
                    [PACK, SIGNATURE].map(archived_name).contains(&name) || is_ours(name)
                })
            });
        }
        Some(changes)
    }
}
