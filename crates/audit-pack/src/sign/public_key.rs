use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ed25519_dalek::VerifyingKey;
use ssh_key::HashAlg;
use ssh_key::public::{Ed25519PublicKey, KeyData};

use super::key_files::{self, MAX_KEY_BYTES};
use crate::error::{Cause, Error, KeyFault};
use crate::text::{self, NotText};

/// An Ed25519 public key that is not weak. Two keys are equal whatever their comments.
///
/// `Display` and `FromStr` use the line of a `.pub` file.
#[derive(Clone)]
pub struct PublicKey {
    pub(super) key: VerifyingKey,
    pub(super) comment: String,
}

impl PublicKey {
    /// Parses the line of a `.pub` file: `ssh-ed25519 <base64> [comment]`.
    ///
    /// A byte order mark, CRLF, blank lines and lines that start with `#` make no difference.
    /// The comment may hold any bytes.
    ///
    /// # Errors
    /// [`InvalidKey`](crate::ErrorKind::InvalidKey), saying what the text is instead.
    pub fn from_openssh(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        key_files::parse_text(text.as_ref(), MAX_KEY_BYTES, Self::parse)
    }

    /// Reads a `.pub` file of at most 64 KiB.
    ///
    /// # Errors
    /// As for [`from_openssh`](Self::from_openssh), or a failed read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        key_files::parse_file(path.as_ref(), MAX_KEY_BYTES, Self::parse)
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self, KeyFault> {
        let text = String::from_utf8_lossy(bytes);
        let mut lines = key_lines(&text).map(|(_, line)| line);
        let line = lines.next().ok_or(NotText::Empty)?;
        let key = Self::parse_line(line).map_err(|fault| diagnose(line, fault))?;
        lines.next().map_or(Ok(key), |_| Err(KeyFault::SeveralLines))
    }

    pub(super) fn parse_line(line: &str) -> Result<Self, KeyFault> {
        let (name, rest) = first_word(line);
        let (base64, comment) = first_word(rest);
        // ssh-key takes only single spaces between the words.
        match ssh_key::PublicKey::from_openssh(&format!("{name} {base64}")) {
            Ok(parsed) => Self::from_data(parsed.key_data(), comment),
            Err(_) if name == "ssh-ed25519" => Err(KeyFault::Damaged),
            Err(_) => Err(KeyFault::OtherFormat(
                "a line that starts with `ssh-ed25519`, saved as UTF-8 and not UTF-16",
            )),
        }
    }

    pub(super) fn from_data(data: &KeyData, comment: &str) -> Result<Self, KeyFault> {
        let other_type = || KeyFault::Algorithm(text::ends(data.algorithm().as_str()));
        match VerifyingKey::from_bytes(&data.ed25519().ok_or_else(other_type)?.0) {
            Ok(key) if key.is_weak() => Err(KeyFault::Weak),
            Ok(key) => Ok(Self { key, comment: one_line(comment) }),
            Err(_) => Err(KeyFault::Damaged),
        }
    }

    pub(super) fn data(&self) -> KeyData {
        Ed25519PublicKey(*self.as_bytes()).into()
    }

    /// The line of a `.pub` file, without a line end.
    #[must_use]
    pub fn to_openssh(&self) -> String {
        self.to_string()
    }

    /// The key as RFC 8032 encodes it.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8; 32] {
        self.key.as_bytes()
    }

    /// The key's fingerprint.
    #[must_use]
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.data())
    }
}

/// Says what sort of file a line is from, where that is more help than why it failed.
pub(super) fn diagnose(line: &str, fault: KeyFault) -> KeyFault {
    match line {
        _ if line.starts_with("PuTTY-User-Key-File") => KeyFault::PrivateForPublic,
        _ if !line.starts_with("----") => fault,
        _ if line.contains("PRIVATE KEY") => KeyFault::PrivateForPublic,
        _ => KeyFault::OtherFormat("one `ssh-ed25519 ...` line (see `ssh-keygen -i`)"),
    }
}

/// The lines that are neither blank nor comments, trimmed, and numbered from 1.
pub(super) fn key_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // Joining files leaves their byte order marks in the middle.
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    (1..).zip(lines).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// A comment that cannot add a line to the file that it is written to.
pub(super) fn one_line(comment: &str) -> String {
    comment.replace(char::is_control, " ").trim().to_owned()
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for PublicKey {}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = ssh_key::PublicKey::new(self.data(), self.comment.as_str());
        f.pad(&key.to_openssh().map_err(|_| fmt::Error)?)
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        Self::from_openssh(line)
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", self.fingerprint())
    }
}

/// Names a key. Prints and parses as `ssh-keygen -l` does: `SHA256:` and 43 characters of base64.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Fingerprint(ssh_key::Fingerprint);

impl Fingerprint {
    pub(super) fn of(key: &KeyData) -> Self {
        Self(key.fingerprint(HashAlg::Sha256))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let fault = KeyFault::OtherFormat("a fingerprint: `SHA256:` and 43 characters of base64");
        let parsed = text.parse().ok().filter(|it: &ssh_key::Fingerprint| it.is_sha256());
        parsed.map(Self).ok_or_else(|| Error::new(Cause::Key(fault), None))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
