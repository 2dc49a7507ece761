//! Paths inside a folder: as a pack lists them, and as the file system gives them.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use crate::text;

/// A path that a pack lists: UTF-8, relative, with `/` between components, and unable to leave
/// the folder.
///
/// `Display` is safe for a terminal; [`as_str`](Self::as_str) is exact. Paths sort bytewise.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct EntryPath(String);

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum PathFault {
    #[error("is empty")]
    Empty,
    #[error("is absolute")]
    Absolute,
    #[error("has an empty, `.` or `..` component")]
    Component,
    #[error("holds a NUL")]
    Nul,
    #[error("holds a backslash or a drive prefix")]
    Windows,
    #[error("is not UTF-8")]
    NotUtf8,
}

impl EntryPath {
    fn check(path: &str) -> Result<(), PathFault> {
        let bytes = path.as_bytes();
        if bytes.is_empty() {
            Err(PathFault::Empty)
        } else if bytes.starts_with(b"/") {
            Err(PathFault::Absolute)
        } else if bytes.contains(&0) {
            Err(PathFault::Nul)
        } else if bytes.split(|&byte| byte == b'/').any(|part| matches!(part, b"" | b"." | b"..")) {
            Err(PathFault::Component)
        } else if cfg!(windows) && path.contains(['\\', ':']) {
            Err(PathFault::Windows)
        } else {
            Ok(())
        }
    }

    /// Gives the text back with the fault.
    pub(crate) fn new(path: String) -> Result<Self, (String, PathFault)> {
        match Self::check(&path) {
            Ok(()) => Ok(Self(path)),
            Err(fault) => Err((path, fault)),
        }
    }

    /// The exact text, which may hold control characters.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> serde::Deserialize<'de> for EntryPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(String::deserialize(deserializer)?).map_err(|(path, fault)| {
            serde::de::Error::custom(format!("the entry path {path:?} {fault}"))
        })
    }
}

impl AsRef<Path> for EntryPath {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

impl fmt::Display for EntryPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::escaped(self.0.as_bytes()))
    }
}

/// The path of something found in a folder: relative, with `/` between components, and not
/// necessarily UTF-8.
///
/// `Display` is safe for a terminal and writes other bytes as `\xNN`. Paths sort bytewise.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(from = "StoredPath"))]
pub struct FoundPath(OsString);

/// A string where that is exact, and otherwise serde's own form of a system's bytes.
#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(OsString),
}

#[cfg(feature = "serde")]
impl From<StoredPath> for FoundPath {
    fn from(stored: StoredPath) -> Self {
        match stored {
            StoredPath::Text(text) => Self(text.into()),
            StoredPath::Bytes(bytes) => Self(bytes),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for FoundPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_str() {
            Some(text) => text.serialize(serializer),
            None => self.0.serialize(serializer),
        }
    }
}

impl FoundPath {
    pub(crate) fn root() -> Self {
        Self(OsString::new())
    }

    pub(crate) fn join(&self, name: &OsStr) -> Self {
        let mut path = OsString::with_capacity(self.0.len() + 1 + name.len());
        if !self.0.is_empty() {
            path.push(&self.0);
            path.push("/");
        }
        path.push(name);
        Self(path)
    }

    pub(crate) fn from_relative(path: &Path) -> Self {
        path.iter().fold(Self::root(), |parent, name| parent.join(name))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_encoded_bytes()
    }

    pub(crate) fn into_entry_path(self) -> Result<EntryPath, (OsString, PathFault)> {
        let text = self.0.into_string().map_err(|path| (path, PathFault::NotUtf8))?;
        EntryPath::new(text).map_err(|(path, fault)| (path.into(), fault))
    }

    /// The exact text, if the path is UTF-8. It may hold control characters.
    #[must_use]
    pub fn to_str(&self) -> Option<&str> {
        self.0.to_str()
    }
}

impl AsRef<Path> for FoundPath {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

impl fmt::Display for FoundPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::escaped(self.as_bytes()))
    }
}
