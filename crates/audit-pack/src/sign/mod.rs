//! Detached SSHSIG signatures with OpenSSH Ed25519 keys.

mod encoding;
mod key_files;
mod public_key;
mod signature;
mod signing_key;

pub(crate) use self::key_files::KeyFault;
pub use self::public_key::{Fingerprint, PublicKey};
pub(crate) use self::signature::judge;
pub use self::signature::{SignatureFault, SignatureVerdict};
pub use self::signing_key::{SecretText, SigningKey};
