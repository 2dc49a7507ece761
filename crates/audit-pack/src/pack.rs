//! A pack: first its bytes, then what they say.

use std::fmt;
use std::path::PathBuf;

use evidence_digest::Sha256Digest;

use crate::changes::Changes;
use crate::error::{Cause, Error};
use crate::format;
use crate::path::EntryPath;

/// What a pack says about its session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The session's id, or any name for the folder.
    pub session_id: String,
    /// Usually `active` or `completed`.
    pub status: String,
    /// The number of turns.
    pub turn_count: u64,
    /// The number of events.
    pub event_count: u64,
}

impl Summary {
    /// A summary with both counts at zero.
    #[must_use]
    pub fn new(session_id: impl Into<String>, status: impl Into<String>) -> Self {
        Self { session_id: session_id.into(), status: status.into(), turn_count: 0, event_count: 0 }
    }
}

/// One file of a pack.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Where the file is in the folder.
    pub path: EntryPath,
    /// Its size.
    pub bytes: u64,
    /// The digest of its contents.
    pub sha256: Sha256Digest,
}

/// The exact bytes of a pack file, not yet parsed.
///
/// A pinned digest or a signature covers these. Check it first, then [`parse`](Self::parse) the
/// very same bytes.
#[derive(Clone)]
pub struct PackBytes {
    bytes: Vec<u8>,
    /// Where they were read, for errors to name.
    origin: Option<PathBuf>,
}

impl PackBytes {
    /// Takes bytes that were kept somewhere other than a file.
    #[must_use]
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), origin: None }
    }

    pub(crate) fn read_from(origin: PathBuf, bytes: Vec<u8>) -> Self {
        Self { bytes, origin: Some(origin) }
    }

    /// The bytes.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Hashes the bytes. Whoever keeps this digest elsewhere has pinned the whole folder.
    #[must_use]
    pub fn digest(&self) -> Sha256Digest {
        Sha256Digest::of(&self.bytes)
    }

    /// Parses the bytes and checks every entry path. Opens no file.
    ///
    /// # Errors
    /// [`InvalidPack`](crate::ErrorKind::InvalidPack),
    /// [`UnsupportedVersion`](crate::ErrorKind::UnsupportedVersion), or
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past 1 GiB.
    pub fn parse(self) -> Result<Pack, Error> {
        match format::parse_pack(&self.bytes) {
            Ok(contents) => Ok(Pack { bytes: self, contents }),
            Err(cause) => Err(Error::new(cause, self.origin.as_deref())),
        }
    }
}

impl fmt::Debug for PackBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PackBytes").field("len", &self.bytes.len()).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Contents {
    pub(crate) summary: Summary,
    pub(crate) generated_at: String,
    /// Sorted by path, with no path twice.
    pub(crate) entries: Vec<Entry>,
}

/// A valid pack, with the exact bytes that it was read from or will be written as.
#[derive(Debug, Clone)]
pub struct Pack {
    bytes: PackBytes,
    contents: Contents,
}

impl Pack {
    pub(crate) fn new(contents: Contents) -> Result<Self, Cause> {
        let bytes = format::print_pack(&contents);
        format::check_pack_size(bytes.len() as u64)?;
        Ok(Self { bytes: PackBytes::new(bytes), contents })
    }

    /// Whether `other` is this pack's file, or the file as it was before someone reformatted it.
    pub(crate) fn is_spelled(&self, other: &[u8]) -> bool {
        other == self.bytes.as_bytes() || other == format::print_pack(&self.contents)
    }

    /// The pack file's exact bytes.
    #[must_use]
    pub fn bytes(&self) -> &PackBytes {
        &self.bytes
    }

    /// Hashes the pack file's exact bytes.
    #[must_use]
    pub fn digest(&self) -> Sha256Digest {
        self.bytes.digest()
    }

    /// The session's id, status and counts.
    #[must_use]
    pub fn summary(&self) -> &Summary {
        &self.contents.summary
    }

    /// When the pack says it was made, as written. Nothing vouches for this time.
    #[must_use]
    pub fn generated_at(&self) -> &str {
        &self.contents.generated_at
    }

    /// The files, sorted by path.
    #[must_use]
    pub fn entries(&self) -> &[Entry] {
        &self.contents.entries
    }

    /// The file listed under exactly this path, found by binary search.
    #[must_use]
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        let entries = self.entries();
        entries.get(entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?)
    }

    /// The files that were added, removed and changed between `earlier` and this pack.
    pub fn changes_since(&self, earlier: &Pack) -> Changes {
        Changes::between(earlier, self)
    }

    /// The entries as lines for `sha256sum -c --strict`, to be run in the folder.
    ///
    /// Backslash, LF and CR in a name are escaped as that tool wants. It has no escape for other
    /// control characters, so this is data for a file or a pipe, not text for a terminal.
    #[must_use]
    pub fn checksums(&self) -> String {
        self.entries().iter().map(checksum_line).collect()
    }
}

fn checksum_line(Entry { path, sha256, .. }: &Entry) -> String {
    match path.as_str() {
        // A bare `-` would stand for standard input.
        "-" => format!("{sha256}  ./-\n"),
        name if name.contains(['\\', '\n', '\r']) => {
            let name = name.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
            format!("\\{sha256}  {name}\n")
        }
        name => format!("{sha256}  {name}\n"),
    }
}
