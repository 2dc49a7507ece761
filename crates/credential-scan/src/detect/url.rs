//! Credentials before the `@` of a URL.

use super::value;
use crate::Secret;
use crate::escapes::Hit;
use crate::secret::looks_random;

const KIND: &str = "url-password";

/// `start` is just after a URL's `://`.
pub(super) fn credential(text: &[u8], start: usize) -> Option<Hit> {
    let is_inside = |byte: &&u8| **byte > b' ' && !b"\\\"'`".contains(byte);
    let near = &text[start..text.len().min(start + 1024)];
    memchr::memchr(b'@', near)?;
    let url = &near[..near.iter().take_while(is_inside).count()];
    let authority = &url[..memchr::memchr(b'/', url).unwrap_or(url.len())];
    let at = memchr::memrchr(b'@', authority).or_else(|| memchr::memchr(b'@', url))?;
    let Some(colon) = memchr::memchr(b':', &authority[..at.min(authority.len())]) else {
        // Git takes a token in place of the user.
        let user = &url[..at];
        let is_token = at >= 32 && user.iter().all(u8::is_ascii_alphanumeric) && looks_random(user);
        return is_token.then(|| (Secret::detected(KIND, "", user), start..start + at));
    };
    let password = &url[colon + 1..at];
    let digits = password.iter().take_while(|it| it.is_ascii_digit()).count();
    let is_port = digits > 0 && matches!(password.get(digits), Some(b'?' | b',' | b'/'));
    // A password in base64 is often pasted in with its slashes.
    let is_path = at > authority.len() && (url[0] == b'[' || !value::is_generated(password));
    let is_image = url[at..].starts_with(b"@sha256:");
    let is_example =
        value::is_stand_in(password) || value::is_any_of(password, "password pass pwd token");
    (!is_port && !is_path && !is_image && !is_example).then(|| {
        let secret = Secret::after(&text[start - 2..=start + colon], KIND, password);
        (secret, start + colon + 1..start + at)
    })
}
