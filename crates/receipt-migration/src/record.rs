//! The record's exact bytes, and reading one back in any layout.

use evidence_digest::Sha256Digest;

use crate::Source;
use crate::fault::{Checked, Fault};
use crate::fields::{Fields, list, one, text, uint64};
use crate::json::{Kind, Value};

/// What every record says of its folder: that the receipt has gained no authority.
const STATEMENTS: [(&str, &str); 4] = [
    ("task_envelope", "canonical_v1_preserved"),
    ("receipt_authority", "legacy_non_authoritative"),
    ("canonical_successor", "ReceiptDocumentV1"),
    ("required_action", "reexecute_with_canonical_producer"),
];

/// Binds a task folder to the exact bytes of its five sources. It is not signed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The receipt's `task_id`.
    pub task_id: String,
    /// The receipt's `receipt_id`.
    pub receipt_id: String,
    /// The receipt's `plan_id`.
    pub plan_id: String,
    /// The sources, in the order of [`Source::ALL`].
    pub source_artifacts: [Artifact; 5],
}

/// One source as a [`Record`] pins it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Artifact {
    /// Which file.
    pub source: Source,
    /// The digest of its raw bytes.
    pub sha256: Sha256Digest,
    /// Its length.
    pub bytes: u64,
}

impl Record {
    /// The record's name inside a task folder.
    pub const FILE_NAME: &str = "leanctx-v4-task-receipt-migration.json";

    /// The text of the record file, byte for byte. It has no final newline.
    #[must_use]
    pub fn to_json(&self) -> String {
        let mut json = String::with_capacity(2048);
        json += "{\n  \"schema_version\": 1,\n";
        for (key, id) in self.ids() {
            push_member(&mut json, key, id);
        }
        let artifacts = self.source_artifacts.map(|Artifact { source, sha256, bytes }| {
            format!(
                "    {{\n      \"name\": \"{source}\",\n      \"sha256\": \"{sha256}\",\n      \
                 \"bytes\": {bytes}\n    }}"
            )
        });
        json += "  \"source_artifacts\": [\n";
        json += &artifacts.join(",\n");
        json += "\n  ],\n";
        for (key, statement) in STATEMENTS {
            push_member(&mut json, key, statement);
        }
        json + "  \"sources_retained_for_rollback\": true\n}"
    }

    pub(crate) fn ids(&self) -> [(&'static str, &str); 3] {
        [("task_id", &self.task_id), ("receipt_id", &self.receipt_id), ("plan_id", &self.plan_id)]
    }

    pub(crate) fn read(value: Value<'_>) -> Checked<Self> {
        Fields::closed(value, |fields| {
            fields.required("schema_version", one)?;
            for (key, statement) in STATEMENTS {
                fields.required(key, |value| exactly(statement, value))?;
            }
            fields.required("sources_retained_for_rollback", |value| match value.kind() {
                Kind::Bool(true) => Ok(()),
                _ => Err(Fault::must_be("true", value)),
            })?;
            Ok(Self {
                task_id: fields.required("task_id", text)?,
                receipt_id: fields.required("receipt_id", text)?,
                plan_id: fields.required("plan_id", text)?,
                source_artifacts: fields.required("source_artifacts", Artifact::read_all)?,
            })
        })
    }
}

impl Artifact {
    pub(crate) fn of(source: Source, bytes: &[u8]) -> Self {
        Self { source, sha256: Sha256Digest::of(bytes), bytes: bytes.len() as u64 }
    }

    fn read_all(value: Value<'_>) -> Checked<[Self; 5]> {
        let mut sources = Source::ALL.into_iter();
        let artifacts = list(value, |element| match sources.next() {
            Some(source) => Self::read(source, element),
            None => Err(Fault::new("is one more than the five sources")),
        })?;
        artifacts.try_into().map_err(|_| Fault::new("does not list all five sources"))
    }

    fn read(source: Source, value: Value<'_>) -> Checked<Self> {
        Fields::closed(value, |fields| {
            fields.required("name", |name| exactly(source.file_name(), name))?;
            Ok(Self {
                source,
                sha256: fields.required("sha256", lower_case_digest)?,
                bytes: fields.required("bytes", uint64)?,
            })
        })
    }
}

fn exactly(wanted: &str, value: Value<'_>) -> Checked<()> {
    match value.kind() {
        Kind::String(text) if text == wanted => Ok(()),
        _ => Err(Fault::must_be(format_args!("\"{wanted}\""), value)),
    }
}

fn lower_case_digest(value: Value<'_>) -> Checked<Sha256Digest> {
    let text = text(value)?;
    let digest = text.parse().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_uppercase()));
    digest.ok_or_else(|| Fault::must_be("64 lower-case hex digits", value))
}

fn push_member(json: &mut String, key: &str, text: &str) {
    json.extend(["  \"", key, "\": \""]);
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            // No label holds these, but an id read from an edited record can.
            ..' ' => *json += &format!("\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    *json += "\",\n";
}
