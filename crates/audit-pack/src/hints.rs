//! Looks for an ordinary cause behind a failure. Nothing here can make a check pass.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek};

use evidence_digest::Sha256Hasher;
use unicode_normalization::UnicodeNormalization;

use crate::contents::Entry;
use crate::hash::Reader;
use crate::report::{Hint, Missing, Unlisted};

/// Whether a file that now has `size` bytes would match with its line ends converted back.
pub(crate) fn line_ends(
    reader: &mut Reader<'_>,
    mut file: &File,
    entry: &Entry,
    size: u64,
) -> io::Result<Option<Hint>> {
    // A conversion at most doubles or halves a file.
    if size.abs_diff(entry.bytes) > size.min(entry.bytes) {
        return Ok(None);
    }
    let (hint, sealed_end): (_, &[u8]) = match size > entry.bytes {
        true => (Hint::ConvertedToCrlf, b"\n"),
        false => (Hint::ConvertedToLf, b"\r\n"),
    };
    file.rewind()?;
    let mut hasher = Sha256Hasher::new();
    // A CR at the end of a piece may be half of a line end.
    let mut held: &[u8] = b"";
    reader.read(file, size, |piece| {
        for line in piece.split_inclusive(|&byte| byte == b'\n') {
            if line != b"\n" {
                hasher.update(held);
            }
            held = if line.ends_with(b"\r") { b"\r" } else { b"" };
            match line {
                [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] => {
                    hasher.update(text).update(sealed_end)
                }
                [text @ .., b'\r'] | text => hasher.update(text),
            };
        }
    })?;
    Ok((hasher.update(held).digest() == entry.sha256).then_some(hint))
}

/// Points each missing file to an unlisted one whose name another system would take as the same.
pub(crate) fn suggest_names(missing: &mut [Missing], unaccounted: &[Unlisted]) {
    if missing.is_empty() {
        return;
    }
    let mut lookalikes = HashMap::new();
    for Unlisted { path, .. } in unaccounted {
        if let Some(name) = path.to_str() {
            lookalikes.entry(folded(name)).or_insert((name, path));
        }
    }
    for Missing { path, hint } in missing {
        let listed = path.as_str();
        *hint = lookalikes.get(&folded(listed)).and_then(|&(name, found)| {
            let backslashes = |name: &str| name.matches('\\').count();
            match backslashes(listed).cmp(&backslashes(name)) {
                std::cmp::Ordering::Greater => Some(Hint::Backslashes(found.clone())),
                std::cmp::Ordering::Less => None,
                _ if listed.nfd().eq(name.nfd()) => Some(Hint::UnicodeForm(found.clone())),
                _ => Some(Hint::LetterCase(found.clone())),
            }
        });
    }
}

fn folded(name: &str) -> String {
    name.nfd().flat_map(char::to_lowercase).map(|c| if c == '\\' { '/' } else { c }).collect()
}
