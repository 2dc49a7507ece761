//! SSH's wire format and armour.

use ssh_key::encoding::base64::{Base64, Encoding};
use zeroize::Zeroizing;

pub(super) const ED25519: &str = "ssh-ed25519";

/// Takes fields off the front of a blob. `None` means that it ends too soon.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn number(&mut self) -> Option<u32> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_be_bytes(*number))
    }

    pub(super) fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?.try_into().ok()?;
        self.0.split_off(..length)
    }
}

/// The blob of an Ed25519 key or signature.
pub(super) fn wrap_ed25519(value: &[u8]) -> Vec<u8> {
    let string = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    [string(ED25519.as_bytes()), string(value)].concat()
}

/// The value in such a blob, if it is one and has nothing more.
pub(super) fn unwrap_ed25519<const N: usize>(blob: &[u8]) -> Option<[u8; N]> {
    let mut fields = Fields(blob);
    let (name, value) = (fields.string()?, fields.string()?);
    value.try_into().ok().filter(|_| name == ED25519.as_bytes() && fields.0.is_empty())
}

/// The bytes between a BEGIN and an END line, however the lines are wrapped, indented or ended.
pub(super) fn unarmour(text: &str, label: &str) -> Option<Zeroizing<Vec<u8>>> {
    let body = text.trim().strip_prefix(&format!("-----BEGIN {label}-----"))?;
    let body = body.strip_suffix(&format!("-----END {label}-----"))?;
    // Sized up front, since growing would leave copies of a private key behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(body.len()));
    bytes.extend(body.bytes().filter(|byte| !byte.is_ascii_whitespace()));
    let mut decoded = Zeroizing::new(vec![0; bytes.len()]);
    let length = Base64::decode(&*bytes, &mut decoded).ok()?.len();
    decoded.truncate(length);
    Some(decoded)
}
