//! Files of several public keys, as `authorized_keys` and a code host's `.keys` have them.

use std::fmt;
use std::path::Path;

use super::key_files::{self, MAX_LIST_BYTES};
use super::public_key::{self, PublicKey};
use crate::error::{Error, KeyFault};
use crate::text::{self, NotText};

/// The options of `authorized_keys` that say what a login may do, and nothing about signatures.
const LOGIN_OPTIONS: [&str; 14] = [
    "agent-forwarding",
    "command",
    "environment",
    "from",
    "permitlisten",
    "permitopen",
    "port-forwarding",
    "pty",
    "restrict",
    "touch-required",
    "tunnel",
    "user-rc",
    "verify-required",
    "x11-forwarding",
];

/// The keys in a file that has one on each line: a `.pub` file, several of them joined, an
/// `authorized_keys` file, or what a code host serves as `<user>.keys`.
///
/// ```
/// use audit_pack::{KeyList, SigningKey};
///
/// let [ann, bob] = [SigningKey::generate("ann")?, SigningKey::generate("bob")?];
/// let text = format!("# The team\n{}\nno-pty {}\n", ann.public_key(), bob.public_key());
/// assert_eq!(KeyList::parse(text)?.keys, [ann.public_key().clone(), bob.public_key().clone()]);
/// # Ok::<(), audit_pack::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyList {
    /// The Ed25519 keys, in the file's order. There is at least one.
    pub keys: Vec<PublicKey>,
    /// The keys of other types.
    pub skipped: Vec<SkippedKey>,
}

/// A key that was passed over because it is not Ed25519. `Display` is a note for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SkippedKey {
    /// Its line, counted from 1.
    pub line: usize,
    /// Its type, such as `ssh-rsa`.
    pub key_type: String,
}

impl fmt::Display for SkippedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, key_type) = (self.line, self.key_type.escape_debug());
        write!(f, "line {line}: skipped a key of type {key_type}; only ssh-ed25519 is supported")
    }
}

impl KeyList {
    /// Parses the text of such a file. Options that only concern logging in are passed over.
    ///
    /// # Errors
    /// [`InvalidKey`](crate::ErrorKind::InvalidKey) if no key is Ed25519, or naming a line that is
    /// damaged or has any other option, such as `cert-authority` or `expiry-time`.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        key_files::parse_text(text.as_ref(), MAX_LIST_BYTES, Self::parse_bytes)
    }

    /// Reads such a file, of at most 16 MiB.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse), or a failed read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        key_files::parse_file(path.as_ref(), MAX_LIST_BYTES, Self::parse_bytes)
    }

    fn parse_bytes(bytes: &[u8]) -> Result<Self, KeyFault> {
        let (keys, skipped) = parse_lines(bytes, |line| {
            let (options, key) = options_and_key(line)?;
            for (name, _) in options {
                if name.contains('@') {
                    return Err(KeyFault::BadLine(
                        "it starts with a signer's name, so this is an allowed_signers file and no list of keys",
                    ));
                } else if !LOGIN_OPTIONS.contains(&name.trim_start_matches("no-")) {
                    return Err(KeyFault::UnknownOption(name));
                }
            }
            Ok(key)
        })?;
        Ok(Self { keys, skipped })
    }
}

/// What a line holds, or else the type of its key.
pub(super) enum Listed<T> {
    Ed25519(T),
    OtherType(String),
}

/// A line that cannot be understood fails the whole file: passing over it could drop a restriction.
pub(super) fn parse_lines<T>(
    bytes: &[u8],
    parse: impl Fn(&str) -> Result<Listed<T>, KeyFault>,
) -> Result<(Vec<T>, Vec<SkippedKey>), KeyFault> {
    let (mut kept, mut skipped) = (Vec::new(), Vec::new());
    let text = String::from_utf8_lossy(bytes);
    // OpenSSH would take all that follows it for a comment. UTF-16 has a message of its own.
    if text.lines().any(|line| line.trim().contains('\r')) && !text.contains('\0') {
        return Err(KeyFault::BadLine("a line ends in CR alone; save the file with LF or CRLF"));
    }
    for (line, text) in public_key::key_lines(&text) {
        let locate = |fault| KeyFault::OnLine(line, Box::new(public_key::diagnose(text, fault)));
        match parse(text).map_err(locate)? {
            Listed::Ed25519(it) => kept.push(it),
            Listed::OtherType(key_type) => skipped.push(SkippedKey { line, key_type }),
        }
    }
    match skipped.first() {
        _ if !kept.is_empty() => Ok((kept, skipped)),
        Some(other) => Err(KeyFault::Algorithm(other.key_type.clone())),
        None => Err(NotText::Empty.into()),
    }
}

/// An option's name in lower case, and its value as written.
type KeyOption<'a> = (String, &'a str);

/// Parses `[options] type base64 [comment]`.
pub(super) fn options_and_key(
    line: &str,
) -> Result<(Vec<KeyOption<'_>>, Listed<PublicKey>), KeyFault> {
    let (mut options, key) = match key_type(line) {
        Some(_) => ("", line),
        None => split_unquoted(line, &[' ', '\t']),
    };
    let key = match key_type(key.trim_start()) {
        Some("ssh-ed25519") | None => Listed::Ed25519(PublicKey::parse_line(key.trim_start())?),
        Some(other) => Listed::OtherType(text::ends(other)),
    };
    if options.ends_with(',') {
        return Err(KeyFault::BadLine("its options end in a comma"));
    }
    let mut parsed = Vec::new();
    while !options.is_empty() {
        let option;
        (option, options) = split_unquoted(options, &[',']);
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        parsed.push((text::ends(name).to_ascii_lowercase(), value));
    }
    Ok((parsed, key))
}

/// The first word, if the text starts as OpenSSH's public keys of every type do.
fn key_type(text: &str) -> Option<&str> {
    let mut words = text.split_ascii_whitespace();
    let name = words.next()?;
    let is_type = ["ssh-", "ecdsa-", "sk-"].iter().any(|start| name.starts_with(start));
    (is_type && words.next()?.starts_with("AAAA")).then_some(name)
}

/// Splits at the first separator outside double quotes. `\"` neither opens nor closes them.
pub(super) fn split_unquoted<'a>(text: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let mut is_quoted = false;
    for (at, c) in text.char_indices() {
        if c == '"' && !text[..at].ends_with('\\') {
            is_quoted = !is_quoted;
        } else if !is_quoted && separators.contains(&c) {
            return (&text[..at], &text[at + 1..]);
        }
    }
    (text, "")
}
