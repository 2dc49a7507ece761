use std::fmt;
use std::path::Path;

use ed25519_dalek::VerifyingKey;
use evidence_digest::Sha256Digest;
use ssh_key::encoding::base64::{Base64, Base64Unpadded, Encoding};

use super::encoding::{self, ED25519, Fields};
use super::key_files::{self, KeyFault};
use super::signature::{self, SignatureVerdict};
use crate::error::Error;
use crate::pack::PackBytes;
use crate::text;

/// An Ed25519 public key that is not weak. Two keys are equal whatever their comments.
#[derive(Clone)]
pub struct PublicKey {
    pub(super) key: VerifyingKey,
    pub(super) comment: String,
}

impl PublicKey {
    /// Parses the line of a `.pub` file: `ssh-ed25519 <base64> [comment]`.
    ///
    /// A byte order mark, CRLF, blank lines and lines that start with `#` make no difference.
    ///
    /// # Errors
    /// [`InvalidKey`](crate::ErrorKind::InvalidKey), saying what the text is instead.
    pub fn from_openssh(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        key_files::parse_text(text.as_ref(), Self::parse)
    }

    /// Reads a `.pub` file of at most 64 KiB.
    ///
    /// # Errors
    /// As for [`from_openssh`](Self::from_openssh), or a failed read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        key_files::parse_file(path.as_ref(), Self::parse)
    }

    pub(super) fn parse(text: &str) -> Result<Self, KeyFault> {
        let is_private =
            |line: &str| line.starts_with("-----BEGIN") && line.contains("PRIVATE KEY");
        let first = text.trim_start().lines().next().unwrap_or_default();
        if is_private(first) || first.starts_with("PuTTY-User-Key-File") {
            return Err(KeyFault::PrivateForPublic);
        } else if first.starts_with("----") {
            return Err(KeyFault::OtherFormat("one `ssh-ed25519 ...` line (see `ssh-keygen -i`)"));
        }
        let mut lines =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        let (name, rest) = first_word(lines.next().unwrap_or_default());
        let (base64, comment) = first_word(rest);
        let blob = Base64::decode_vec(base64).unwrap_or_default();
        if name != ED25519 {
            return Err(match Fields(&blob).string() {
                Some(inner) if inner == name.as_bytes() => KeyFault::Algorithm(text::excerpt(name)),
                _ => KeyFault::OtherFormat("one line that starts with `ssh-ed25519`"),
            });
        }
        let bytes = encoding::unwrap_ed25519(&blob).ok_or(KeyFault::Damaged)?;
        if lines.next().is_some() {
            return Err(KeyFault::SeveralLines);
        }
        match VerifyingKey::from_bytes(&bytes) {
            Ok(key) if key.is_weak() => Err(KeyFault::Weak),
            Ok(key) => Ok(Self { key, comment: one_line(comment) }),
            Err(_) => Err(KeyFault::Damaged),
        }
    }

    /// The line of a `.pub` file, without a line end.
    #[must_use]
    pub fn to_openssh(&self) -> String {
        let line = format!("{ED25519} {} {}", Base64::encode_string(&self.blob()), self.comment);
        line.trim_end().to_owned()
    }

    /// The key as RFC 8032 encodes it.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8; 32] {
        self.key.as_bytes()
    }

    /// The key's fingerprint.
    #[must_use]
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.blob())
    }

    /// Checks that this key made `signature`, the contents of a `.sig` file, over `pack`.
    pub fn verify(&self, pack: &PackBytes, signature: impl AsRef<[u8]>) -> SignatureVerdict {
        signature::verify(signature.as_ref(), pack, self)
    }

    /// The key that `signature`, the contents of a `.sig` file, names as its maker. `None` if it
    /// names no usable Ed25519 key.
    ///
    /// Anyone can sign with a key of their own, so this key earns no trust, even if the signature
    /// [verifies](Self::verify) under it. Use it to show who signed, or to pick among trusted keys.
    #[must_use]
    pub fn named_in(signature: impl AsRef<[u8]>) -> Option<Self> {
        let blob = encoding::unarmour(text::decode(signature.as_ref()).ok()?, "SSH SIGNATURE")?;
        let signer = Fields(blob.strip_prefix(b"SSHSIG\0\0\0\x01")?).string()?;
        let key = VerifyingKey::from_bytes(&encoding::unwrap_ed25519(signer)?).ok()?;
        (!key.is_weak()).then(|| Self { key, comment: String::new() })
    }

    pub(super) fn blob(&self) -> Vec<u8> {
        encoding::wrap_ed25519(self.as_bytes())
    }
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

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", self.fingerprint())
    }
}

/// Names a key. Prints as `ssh-keygen -l` does: `SHA256:` and 43 characters of base64.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(Sha256Digest);

impl Fingerprint {
    pub(super) fn of(blob: &[u8]) -> Self {
        Self(Sha256Digest::of(blob))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("SHA256:{}", Base64Unpadded::encode_string(self.0.as_bytes())))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
