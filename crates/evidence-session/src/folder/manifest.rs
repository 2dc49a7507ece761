//! `manifest.json`, which is what makes a folder a recorded session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Folder, MANIFEST};
use crate::error::{Error, ErrorKind, Result};
use crate::{Finding, FindingKind};

const FORMAT: &str = "evidence-session";
const FORMAT_VERSION: u64 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Active,
    Completed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: String,
    format_version: u64,
    pub(crate) session_id: String,
    pub(crate) status: Status,
    updated_at: Timestamp,
    #[serde(rename = "turn_count")]
    pub(crate) runs: u64,
    #[serde(rename = "event_count")]
    pub(crate) entries: u64,
    /// Whatever else someone wrote there survives a rewrite.
    #[serde(flatten)]
    other: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    #[serde(default)]
    format_version: serde_json::Value,
}

impl Manifest {
    pub(crate) fn of_new_session() -> Result<Self> {
        let now = Timestamp::now();
        let random = || {
            getrandom::u64().map_err(|error| {
                Error::new(ErrorKind::Io, format!("cannot draw a session id: {error}"))
            })
        };
        Ok(Self {
            format: FORMAT.to_owned(),
            format_version: FORMAT_VERSION,
            session_id: format!("{}-{:016x}{:016x}", now.strftime("%Y%m%d"), random()?, random()?),
            status: Status::Active,
            updated_at: now,
            runs: 0,
            entries: 0,
            other: serde_json::Map::new(),
        })
    }

    /// The log may be ahead of an active session's counts, but never behind. `entries` is compared if known.
    pub(crate) fn disagreement(&self, runs: u64, entries: Option<u64>) -> Option<Finding> {
        let counts = [("runs", self.runs, Some(runs)), ("entries", self.entries, entries)];
        counts.into_iter().find_map(|(what, stated, found)| {
            let found = found.filter(|&found| found < stated)?;
            let problem = format_args!("counts {stated} {what}, and the log has {found}");
            Some(Finding::in_file(FindingKind::ManifestDisagrees, MANIFEST, problem))
        })
    }

    /// `None` if these are not the bytes of a session's manifest.
    pub(crate) fn parse(bytes: &[u8], folder: &Folder) -> Result<Option<Self>> {
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let Some(header) =
            serde_json::from_slice::<Header>(json).ok().filter(|header| header.format == FORMAT)
        else {
            return Ok(None);
        };
        let path = folder.shown().join(MANIFEST);
        if header.format_version != FORMAT_VERSION {
            let found = header.format_version;
            let problem =
                format!("has format_version {found}, and this release reads {FORMAT_VERSION}");
            return Err(Error::at(ErrorKind::Unsupported, &path, problem));
        }
        serde_json::from_slice(json).map(Some).map_err(|error| {
            let problem = format!("is malformed: {}", error.to_string().escape_debug());
            Error::at(ErrorKind::InvalidInput, &path, problem)
        })
    }
}

impl Folder {
    pub(crate) fn manifest_bytes(&self) -> Result<Option<Vec<u8>>> {
        self.read(MANIFEST, MAX_BYTES)
    }

    /// `None` if this is not a recorded session.
    pub(crate) fn manifest(&self) -> Result<Option<Manifest>> {
        self.manifest_bytes()?.map_or(Ok(None), |bytes| Manifest::parse(&bytes, self))
    }

    pub(crate) fn session_manifest(&self) -> Result<Manifest> {
        self.manifest()?.ok_or_else(|| self.not_a_session())
    }

    pub(crate) fn not_a_session(&self) -> Error {
        let problem =
            format!("is not a recorded session: it has no {MANIFEST} of the format {FORMAT}");
        Error::at(ErrorKind::NotASession, self.shown(), problem)
    }

    pub(crate) fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let manifest = Manifest { updated_at: Timestamp::now(), ..manifest.clone() };
        let mut json = serde_json::to_vec_pretty(&manifest).map_err(Error::unwritable)?;
        json.push(b'\n');
        self.publish(MANIFEST, &json)
    }
}
