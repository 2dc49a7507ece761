use ssh_key::encoding::base64::{Base64, Encoding};
use zeroize::Zeroizing;

/// The bytes between a BEGIN and an END line, however the lines are wrapped, indented or ended.
/// ssh-key's own reader takes them only as `ssh-keygen` writes them, not as people paste them.
pub(super) fn unarmour(text: &str, label: &str) -> Option<Zeroizing<Vec<u8>>> {
    let body = text.trim().strip_prefix(&format!("-----BEGIN {label}-----"))?;
    let body = body.strip_suffix(&format!("-----END {label}-----"))?;
    let mut bytes = Zeroizing::new(body.as_bytes().to_vec());
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    let length = Base64::decode_in_place(&mut bytes).ok()?.len();
    bytes.truncate(length);
    Some(bytes)
}
