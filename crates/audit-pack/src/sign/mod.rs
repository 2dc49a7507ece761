//! Detached SSHSIG signatures with OpenSSH Ed25519 keys.

mod armour;
mod key_files;
mod public_key;
mod signature;
mod signing_key;

pub use self::public_key::{Fingerprint, PublicKey};
pub use self::signature::{SignatureFault, SignatureVerdict};
pub use self::signing_key::{SecretText, SigningKey};
