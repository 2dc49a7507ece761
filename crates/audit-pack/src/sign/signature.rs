//! Checks an SSHSIG, as OpenSSH's PROTOCOL.sshsig defines it.

use std::fmt;

use ed25519_dalek::Signature;
use ssh_key::{HashAlg, SshSig};

use super::encoding::{self, Fields};
use super::public_key::{Fingerprint, PublicKey};
use crate::error::Obstacle;
use crate::pack::PackBytes;
use crate::place::{Held, MAX_SIGNATURE_BYTES};
use crate::text::{self, NotText};

pub(super) const NAMESPACE: &str = "audit-pack";

/// Whether the trusted key signed a pack.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum SignatureVerdict {
    /// The key signed exactly these bytes.
    Valid,
    /// There is no signature.
    Absent,
    /// What is in the signature's place is not the signature of a pack.
    Malformed(SignatureFault),
    /// The signature names this other key. That is only its claim, and was not checked.
    OtherKey(Fingerprint),
    /// The signature names the trusted key, and does not fit these bytes.
    Mismatch,
}

impl SignatureVerdict {
    /// Whether this is [`Valid`](Self::Valid).
    #[must_use]
    pub fn is_verified(&self) -> bool {
        *self == Self::Valid
    }
}

impl fmt::Display for SignatureVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Valid => f.write_str("the signature is valid"),
            Self::Absent => f.write_str("there is no signature"),
            Self::Malformed(fault) => write!(f, "the signature is malformed: {fault}"),
            Self::OtherKey(key) => write!(f, "the signature names another key, {key}"),
            Self::Mismatch => f.write_str("the signature does not match the pack"),
        }
    }
}

/// What is wrong with a malformed signature. `Display` says it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignatureFault(Fault);

impl fmt::Display for SignatureFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    NoFile(Obstacle),
    #[error("{0}")]
    NotText(NotText),
    #[error("it is larger than 64 KiB")]
    TooLarge,
    #[error("it is not base64 between the BEGIN and END lines of an SSH SIGNATURE")]
    Armour,
    #[error("its contents are damaged")]
    Damaged,
    #[error("it has version {0}, and only 1 is supported")]
    Version(u32),
    #[error("it was made for the namespace \"{0}\", not \"{NAMESPACE}\"")]
    Namespace(String),
    #[error("its hash is neither sha512 nor sha256")]
    Hash,
}

fn malformed(fault: Fault) -> SignatureVerdict {
    SignatureVerdict::Malformed(SignatureFault(fault))
}

pub(crate) fn judge(held: &Held, pack: &PackBytes, key: &PublicKey) -> SignatureVerdict {
    match held {
        Held::Bytes(signature) => verify(signature, pack, key),
        Held::Nothing => SignatureVerdict::Absent,
        Held::TooLarge(_) => malformed(Fault::TooLarge),
        Held::Blocked(obstacle) => malformed(Fault::NoFile(*obstacle)),
    }
}

pub(super) fn verify(signature: &[u8], pack: &PackBytes, key: &PublicKey) -> SignatureVerdict {
    try_verify(signature, pack, key).unwrap_or_else(malformed)
}

fn try_verify(file: &[u8], pack: &PackBytes, key: &PublicKey) -> Result<SignatureVerdict, Fault> {
    if file.len() as u64 > MAX_SIGNATURE_BYTES {
        return Err(Fault::TooLarge);
    }
    let text = text::decode(file).map_err(Fault::NotText)?;
    let blob = encoding::unarmour(text, "SSH SIGNATURE").ok_or(Fault::Armour)?;
    let mut fields = Fields(blob.strip_prefix(b"SSHSIG").ok_or(Fault::Damaged)?);
    match fields.number().ok_or(Fault::Damaged)? {
        1 => {}
        version => return Err(Fault::Version(version)),
    }
    let strings = [(); 5].map(|()| fields.string());
    let ([Some(signer), Some(namespace), Some(_reserved), Some(hash), Some(signature)], []) =
        (strings, fields.0)
    else {
        return Err(Fault::Damaged);
    };
    if namespace != NAMESPACE.as_bytes() {
        return Err(Fault::Namespace(text::excerpt(&String::from_utf8_lossy(namespace))));
    }
    let hash = match hash {
        b"sha512" => HashAlg::Sha512,
        b"sha256" => HashAlg::Sha256,
        _ => return Err(Fault::Hash),
    };
    if signer != key.blob() {
        return Ok(SignatureVerdict::OtherKey(Fingerprint::of(signer)));
    }
    let signature = encoding::unwrap_ed25519(signature).ok_or(Fault::Damaged)?;
    let signed = SshSig::signed_data(NAMESPACE, hash, pack.as_bytes()).map_err(|_| Fault::Hash)?;
    Ok(match key.key.verify_strict(&signed, &Signature::from_bytes(&signature)) {
        Ok(()) => SignatureVerdict::Valid,
        Err(_) => SignatureVerdict::Mismatch,
    })
}
