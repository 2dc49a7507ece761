//! Detached SSHSIG signatures with OpenSSH Ed25519 keys.

mod allowed_signers;
mod armour;
mod key_files;
mod key_list;
mod patterns;
mod public_key;
mod signature;
mod signing_key;

pub use self::allowed_signers::{AllowedSigners, NotAllowed};
pub use self::key_list::{KeyList, SkippedKey};
pub use self::public_key::{Fingerprint, PublicKey};
pub use self::signature::{SignatureFault, SignatureVerdict};
pub use self::signing_key::{SecretText, SigningKey};
