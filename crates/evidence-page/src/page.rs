//! A page that someone was sent. Every later release must write `OPENING` and the two landmarks as this
//! one does.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::{memchr, memmem};

use crate::error::{Error, ErrorKind, Result};
use crate::{RENDERING_VERSION, limits, render};

/// What comes before the version, so that no comment or stray copy can name another.
const OPENING: &[u8] = b"<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n";
/// Each occurs once, and is followed by its value, up to a quote. An agent's text cannot spell them,
/// since `<` is escaped.
const VERSION: &[u8] = br#"<meta name="evidence-page" content=""#;
const BUNDLE: &[u8] = br#"<a id="evidence-bundle" href="data:application/octet-stream;base64,"#;

/// A page that nobody has checked yet.
#[derive(Clone)]
pub struct Page {
    html: Vec<u8>,
    bundle: Option<Vec<u8>>,
}

/// How a page compares with a fresh rendering of its bundle. These three are all: yes, no, and cannot tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Comparison {
    /// It is that rendering, byte for byte, apart from line ends and a byte order mark.
    Same,
    /// It was edited.
    Differs {
        /// The first line that differs, from 1.
        line: u64,
    },
    /// It names another version of the rendering, so all but its bundle is unchecked. Anyone who edits
    /// a page can also change that number.
    OtherVersion(u32),
}

impl Page {
    /// How much of a file [`is_recognised`](Self::is_recognised) looks at.
    pub const RECOGNITION_BYTES: usize = 64 << 10;

    /// Whether a file that starts with these bytes is meant to be a page, edited or not.
    #[must_use]
    pub fn is_recognised(start: &[u8]) -> bool {
        let start = &start[..start.len().min(Self::RECOGNITION_BYTES)];
        [VERSION, BUNDLE].iter().any(|landmark| memmem::find(start, landmark).is_some())
    }

    /// Reads a file.
    ///
    /// # Errors
    /// A failed read, or a file that is larger than any page.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = |error| Error::io(format_args!("read {path:?}"), error);
        let file = File::open(path).map_err(failed)?;
        // Every line end may have become two bytes.
        limits::PAGE.check(file.metadata().map_err(failed)?.len() / 2)?;
        let mut bytes = Vec::new();
        file.take(2 * limits::PAGE.most + 2).read_to_end(&mut bytes).map_err(failed)?;
        limits::PAGE.check(bytes.len() as u64 / 2)?;
        Ok(Self::from_bytes(&bytes))
    }

    /// A page that is in memory.
    #[must_use]
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let html = as_a_browser_reads(bytes);
        let bundle = value_after(&html, BUNDLE).and_then(|lines| {
            let mut digits = lines.to_vec();
            digits.retain(|byte| !byte.is_ascii_whitespace());
            BASE64_STANDARD.decode(digits).ok()
        });
        Self { html, bundle }
    }

    /// The packed bundle inside, which is not checked yet. `None` if it is missing, is not base64,
    /// or is not the only one.
    #[must_use]
    pub fn bundle(&self) -> Option<&[u8]> {
        self.bundle.as_deref()
    }

    /// No release puts or spells a version in any other way, so anything else is an edit.
    fn version(&self) -> Option<u32> {
        self.html.strip_prefix(OPENING)?.strip_prefix(VERSION)?;
        let named = str::from_utf8(value_after(&self.html, VERSION)?).ok()?;
        named.parse().ok().filter(|version: &u32| version.to_string() == named)
    }

    /// Renders the bundle again, and compares. That says nothing of who signed: verify
    /// [`bundle`](Self::bundle) against a trusted key first.
    ///
    /// # Errors
    /// If the bundle is missing. Unless the page names another version, also if the bundle does not
    /// verify against itself, or is of a later format.
    pub fn compare(&self) -> Result<Comparison> {
        let missing = || Error::new(ErrorKind::Unverified, "the page holds no bundle");
        let bundle = self.bundle().ok_or_else(missing)?;
        if let Some(other) = self.version().filter(|&named| named != RENDERING_VERSION) {
            return Ok(Comparison::OtherVersion(other));
        }
        let fresh = match render(bundle) {
            // This version writes no page at all of that bundle.
            Err(error) if error.kind() == ErrorKind::Limit => {
                return Ok(Comparison::Differs { line: 1 });
            }
            fresh => fresh?.into_bytes(),
        };
        if fresh == self.html {
            return Ok(Comparison::Same);
        }
        let shared = fresh.iter().zip(&self.html).take_while(|(ours, theirs)| ours == theirs);
        Ok(Comparison::Differs { line: 1 + shared.filter(|it| *it.0 == b'\n').count() as u64 })
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("version", &self.version()).finish_non_exhaustive()
    }
}

/// Forgives exactly what the HTML standard drops before parsing: one byte order mark, and CR LF or CR
/// for LF. So two files that are equal here cannot look different. A rendering holds no CR.
fn as_a_browser_reads(bytes: &[u8]) -> Vec<u8> {
    let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut html = Vec::with_capacity(rest.len());
    while let Some(at) = memchr(b'\r', rest) {
        html.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        html.extend((!rest.starts_with(b"\n")).then_some(b'\n'));
    }
    html.extend_from_slice(rest);
    html
}

/// `None` if the landmark is repeated, since a browser might use the one that was not checked.
fn value_after<'a>(html: &'a [u8], landmark: &[u8]) -> Option<&'a [u8]> {
    let rest = &html[memmem::find(html, landmark)? + landmark.len()..];
    memmem::find(rest, landmark).is_none().then_some(&rest[..memchr(b'"', rest)?])
}
