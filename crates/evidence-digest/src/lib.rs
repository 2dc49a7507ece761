#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "blake3")]
mod blake3;
mod common;
mod error;
mod hex;
mod prefixed;
#[cfg(feature = "serde")]
mod serde_text;
mod sha256;

#[cfg(feature = "blake3")]
pub use crate::blake3::{Blake3Digest, Blake3Hasher};
pub use crate::error::ParseError;
pub use crate::prefixed::PrefixedSha256;
pub use crate::sha256::{Sha256Digest, Sha256Hasher};
