use std::path::{Path, PathBuf};

use crate::create::{self, Created};
use crate::error::{Cause, Error, Obstacle, Result};
use crate::format::MAX_PACK_BYTES;
use crate::options::{CreateOptions, VerifyOptions};
use crate::pack::{Pack, PackBytes};
use crate::place::{self, Held, Places};
use crate::report::{FileKind, VerifyReport};
#[cfg(feature = "sign")]
use crate::sign::{self, PublicKey, SignatureVerdict, SigningKey};
use crate::tree::Tree;
use crate::{verify, write};

/// A folder of evidence, and where its pack is kept.
///
/// Making one touches no file. Links in the path to the folder are followed, as the caller chose
/// that path; no link inside the folder ever is.
#[derive(Debug, Clone)]
pub struct Folder {
    path: PathBuf,
    session_id: Option<String>,
    pack: Option<PathBuf>,
}

impl Folder {
    /// Any folder, with its pack in `derived/audit-pack.json`.
    #[must_use]
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), session_id: None, pack: None }
    }

    /// The VT Code session with this id, under `<workspace>/.vtcode/sessions`.
    ///
    /// A new pack carries the id as given, and a pack with any other id is refused.
    #[must_use]
    pub fn session(workspace: impl AsRef<Path>, session_id: &str) -> Self {
        let is_kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let name = match session_id.trim_start_matches('.') {
            "" => "session".to_owned(),
            id => id.replace(|c| !is_kept(c), "_"),
        };
        let path = workspace.as_ref().join(".vtcode").join("sessions").join(name);
        Self { path, session_id: Some(session_id.to_owned()), pack: None }
    }

    /// Keeps the pack in this file, inside the folder or outside it, and its signature beside it.
    ///
    /// A relative path starts from the current directory, not from the folder.
    #[must_use]
    pub fn pack_at(mut self, path: impl Into<PathBuf>) -> Self {
        self.pack = Some(path.into());
        self
    }

    /// The folder's path.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the pack is read and written.
    #[must_use]
    pub fn pack_path(&self) -> PathBuf {
        self.pack.clone().unwrap_or_else(|| self.default_places().pack.shown().to_owned())
    }

    /// Where the signature is read and written: the pack's path with `.sig` added.
    #[must_use]
    pub fn signature_path(&self) -> PathBuf {
        place::with_suffix(&self.pack_path(), ".sig")
    }

    /// Hashes every regular file into a new pack, and writes nothing.
    ///
    /// Leaves out only the pack's own place and the default one, each with its signature and
    /// temporary files. A file that is appended to meanwhile is packed as it was when opened.
    ///
    /// # Errors
    /// [`NoManifest`](crate::ErrorKind::NoManifest) without a session manifest or a
    /// [fallback](CreateOptions::fallback_summary); [`InvalidName`](crate::ErrorKind::InvalidName)
    /// for a name that is not UTF-8; [`Changed`](crate::ErrorKind::Changed) if a file changes in
    /// any other way meanwhile; or anything that cannot be read.
    pub fn create(&self, options: &CreateOptions<'_>) -> Result<Created, Error> {
        create::create(self, options)
    }

    /// Writes the pack's exact bytes, atomically and durably, and removes an earlier signature.
    ///
    /// # Errors
    /// [`Occupied`](crate::ErrorKind::Occupied) if a chosen place holds something other than a
    /// pack, or a link is in the way; [`Busy`](crate::ErrorKind::Busy) beside another writer; or a
    /// failed write. The place then holds the earlier pack or the new one, whole, and at worst it
    /// has no signature.
    pub fn write_pack(&self, pack: &Pack) -> Result<(), Error> {
        self.check_session(pack)?;
        write::write(&self.places()?, &self.default_places(), pack, None)
    }

    /// Writes the pack and its signature. The earlier signature is never beside the new pack.
    ///
    /// # Errors
    /// As for [`write_pack`](Self::write_pack).
    #[cfg(feature = "sign")]
    pub fn write_signed_pack(&self, pack: &Pack, key: &SigningKey) -> Result<(), Error> {
        self.check_session(pack)?;
        write::write(&self.places()?, &self.default_places(), pack, Some(&key.sign(pack)?))
    }

    /// Reads the pack's bytes, without parsing them.
    ///
    /// # Errors
    /// [`NoPack`](crate::ErrorKind::NoPack) if there is none;
    /// [`InvalidPack`](crate::ErrorKind::InvalidPack) for a link, FIFO or folder in its place;
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past 1 GiB; or a failed read.
    pub fn read_pack(&self) -> Result<PackBytes, Error> {
        let place = self.places()?.pack;
        Err(place.error(match place.read(MAX_PACK_BYTES)? {
            Held::Bytes(bytes) => return Ok(PackBytes::read_from(self.pack_path(), bytes)),
            Held::Nothing | Held::Blocked(Obstacle::Parent(FileKind::File)) => Cause::NoPack,
            Held::Blocked(obstacle) => Cause::PackIsNoFile(obstacle),
            Held::TooLarge(size) => Cause::TooLarge { what: "pack", size, limit: MAX_PACK_BYTES },
        }))
    }

    /// Whether a regular file is in the signature's place. That alone proves nothing.
    ///
    /// # Errors
    /// If the place cannot be looked at.
    pub fn has_signature(&self) -> Result<bool, Error> {
        Ok(matches!(self.places()?.signature.read(0)?, Held::Bytes(_) | Held::TooLarge(_)))
    }

    /// Reads the signature's bytes, without checking them. `None` unless a regular file of at
    /// most 64 KiB is in its place.
    ///
    /// # Errors
    /// If the place cannot be read.
    pub fn read_signature(&self) -> Result<Option<Vec<u8>>, Error> {
        Ok(match self.places()?.signature.read(place::MAX_SIGNATURE_BYTES)? {
            Held::Bytes(bytes) => Some(bytes),
            _ => None,
        })
    }

    /// Reads the signature beside the pack, and checks that `key` made it over `pack`.
    ///
    /// # Errors
    /// Only if the signature cannot be read. An absent or bad one is a verdict.
    #[cfg(feature = "sign")]
    pub fn verify_signature(
        &self,
        pack: &PackBytes,
        key: &PublicKey,
    ) -> Result<SignatureVerdict, Error> {
        let held = self.places()?.signature.read(place::MAX_SIGNATURE_BYTES)?;
        Ok(sign::judge(&held, pack, key))
    }

    /// Compares the folder with `pack`, and reports every difference. Writes nothing.
    ///
    /// # Errors
    /// [`OtherSession`](crate::ErrorKind::OtherSession) for the pack of another
    /// [session](Self::session), or anything that cannot be read.
    pub fn verify(&self, pack: &Pack, options: &VerifyOptions<'_>) -> Result<VerifyReport, Error> {
        verify::verify(self, pack, options)
    }

    pub(crate) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub(crate) fn check_session(&self, pack: &Pack) -> Result<()> {
        let found = &pack.summary().session_id;
        match &self.session_id {
            Some(expected) if expected != found => {
                let (expected, found) = (expected.clone(), found.clone());
                Err(Cause::OtherSession { expected, found }.at(&self.path))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn places(&self) -> Result<Places> {
        // A missing folder is not to be mistaken for a missing pack, nor to be created.
        Tree::open(&self.path)?;
        match &self.pack {
            Some(pack) => Places::chosen(pack, &self.path),
            None => Ok(self.default_places()),
        }
    }

    pub(crate) fn default_places(&self) -> Places {
        Places::default_in(&self.path)
    }
}
