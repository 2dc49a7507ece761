//! What a check found.

use std::fmt;

use crate::contents::Summary;
use crate::file_kind::FileKind;
use crate::path::{EntryPath, FoundPath};
use crate::text;

/// How a folder compares with a pack. Each list is sorted by path, and no path is in two.
///
/// This says nothing about who made the pack: for that, check its signature or a pinned digest.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct VerifyReport {
    /// Listed, and not as the pack describes.
    pub mismatches: Vec<Mismatch>,
    /// Listed, and not there.
    pub missing: Vec<Missing>,
    /// There, and not listed.
    pub unaccounted: Vec<Unlisted>,
}

impl VerifyReport {
    /// Whether every listed file is there, unchanged. Additions do not count against this.
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.mismatches.is_empty() && self.missing.is_empty()
    }

    /// Whether every listed file is there, unchanged, and nothing was added.
    #[must_use]
    pub fn is_strictly_verified(&self) -> bool {
        self.is_verified() && self.unaccounted.is_empty()
    }
}

/// A listed file that is not as the pack describes.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[error("{path}: {reason}{}", aside(hint.as_ref()))]
pub struct Mismatch {
    /// The listed path.
    pub path: EntryPath,
    /// How it differs.
    pub reason: Reason,
    /// An ordinary cause that explains the difference. The file fails all the same.
    pub hint: Option<Hint>,
}

/// A listed file that is not there.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[error("{path}{}", aside(hint.as_ref()))]
pub struct Missing {
    /// The listed path.
    pub path: EntryPath,
    /// An unlisted file with nearly this name. Its contents were not compared.
    pub hint: Option<Hint>,
}

/// Something in the folder that the pack does not describe.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[error("{path}{}", aside(Some(kind).filter(|kind| **kind != FileKind::File)))]
pub struct Unlisted {
    /// Where it is.
    pub path: FoundPath,
    /// What it is. Never a folder: a pack describes only what folders hold.
    pub kind: FileKind,
}

/// How a listed file differs from its entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Reason {
    /// It has the listed size and other contents.
    #[error("same size, other contents")]
    Contents,
    /// It has another size, and is not merely appended to.
    #[error("changed from {listed} to {found} bytes")]
    Size {
        /// The size in the pack.
        listed: u64,
        /// The size now.
        found: u64,
    },
    /// It starts with exactly the sealed bytes, and has more after them.
    #[error("grown from {listed} to {found} bytes, with the sealed bytes intact")]
    Grown {
        /// The size in the pack.
        listed: u64,
        /// The size now.
        found: u64,
    },
    /// Something other than a regular file has its name.
    #[error("is now a {0}")]
    NotAFile(FileKind),
    /// A folder on the way to it is now a symbolic link, which is not followed.
    #[error("a folder above it is now a symbolic link")]
    BehindLink,
    /// The manifest is intact, and the pack has another status or count. Holds the manifest's.
    #[error(
        "intact, but the pack disagrees with its status {:?}, turn_count {} or event_count {}",
        text::ends(&.0.status), .0.turn_count, .0.event_count
    )]
    Summary(Box<Summary>),
}

/// An ordinary cause of a failure.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Hint {
    /// With its CRLF line ends turned back into LF, the file would match.
    #[error("line ends were converted from LF to CRLF")]
    ConvertedToCrlf,
    /// With its LF line ends turned back into CRLF, the file would match.
    #[error("line ends were converted from CRLF to LF")]
    ConvertedToLf,
    /// This file's name differs only in Unicode normal form.
    #[error("{0} has this name in another Unicode form")]
    UnicodeForm(FoundPath),
    /// This file's name differs in letter case.
    #[error("{0} has this name in other letter case")]
    LetterCase(FoundPath),
    /// This file's path has `/` where the listed one has backslashes.
    #[error("{0} has this path with `/` for backslashes")]
    Backslashes(FoundPath),
}

fn aside(remark: Option<impl fmt::Display>) -> String {
    remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
}
