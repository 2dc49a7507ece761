//! Compares a folder with the record in it.

use std::path::Path;

use crate::error::{Cause, Error, ErrorKind};
use crate::fields::Fields;
use crate::finding::{Finding, Warning};
use crate::folder::Folder;
use crate::values::text;
use crate::{Artifact, Record, Source};

/// Whether a folder still matches its record.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[must_use]
#[non_exhaustive]
pub struct VerifyReport {
    /// The record in the folder, if there is one that can be read.
    pub record: Option<Record>,
    /// Everything that stands between the folder and a match.
    pub findings: Vec<Finding>,
    /// Oddities of the record that do not change the verdict.
    pub warnings: Vec<Warning>,
}

impl VerifyReport {
    /// Whether there is a record, and the folder matches it.
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.record.is_some() && self.findings.is_empty()
    }

    /// Whether anything has the record's name, valid or not.
    #[must_use]
    pub fn has_record(&self) -> bool {
        !self.findings.contains(&Finding::NoRecord)
    }

    /// The record if the folder matches it, and otherwise the refusal.
    pub(crate) fn require_match(&self, folder: &Folder<'_>) -> Result<&Record, Error> {
        let cause = match &self.record {
            Some(record) if self.is_verified() => return Ok(record),
            _ if self.has_record() => Cause::RecordMismatch(self.findings.clone()),
            _ => Cause::NoRecord,
        };
        Err(folder.error(Record::FILE_NAME, cause))
    }

    fn without_record(finding: Finding) -> Self {
        Self { record: None, findings: vec![finding], warnings: Vec::new() }
    }
}

/// Checks that each source has the length and digest in the folder's record, and that the record's
/// ids are the receipt's. It writes nothing and takes no lock.
///
/// The rules of [`assess`](crate::assess) are not applied again. A record is not signed, so this
/// shows that the folder agrees with itself: compare [`VerifyReport::record`] with a copy kept
/// elsewhere to rule out that someone migrated it anew.
///
/// ```
/// use receipt_migration::{Finding, verify};
///
/// let report = verify("examples/task")?;
/// assert!(!report.is_verified());
/// assert_eq!(report.findings, [Finding::NoRecord]);
/// # Ok::<(), receipt_migration::Error>(())
/// ```
///
/// # Errors
/// The folder is a symbolic link, or it or one of its files cannot be read.
pub fn verify(folder: impl AsRef<Path>) -> Result<VerifyReport, Error> {
    verify_open(&Folder::open(folder.as_ref())?)
}

pub(crate) fn verify_open(folder: &Folder<'_>) -> Result<VerifyReport, Error> {
    check_record(folder, |recorded| compare_with_files(folder, recorded))
}

/// Like [`verify_open`], for sources that have just been read and gave `actual`.
pub(crate) fn verify_against(folder: &Folder<'_>, actual: &Record) -> Result<VerifyReport, Error> {
    check_record(folder, |recorded| {
        let pairs = recorded.source_artifacts.iter().zip(&actual.source_artifacts);
        let changed = pairs.filter(|(then, now)| then != now);
        let mut findings: Vec<_> = changed.map(|(then, _)| Finding::Changed(then.source)).collect();
        if !findings.contains(&Finding::Changed(Source::Receipt)) {
            findings.extend(edited_ids(recorded, actual.ids().map(|(_, id)| id)));
        }
        Ok(findings)
    })
}

fn check_record(
    folder: &Folder<'_>,
    compare: impl FnOnce(&Record) -> Result<Vec<Finding>, Error>,
) -> Result<VerifyReport, Error> {
    let parse =
        |bytes: Vec<u8>| Ok((folder.parse(Record::FILE_NAME, &bytes, Record::read)?, bytes));
    let (record, bytes) = match folder.read_record().and_then(|bytes| bytes.map(parse).transpose())
    {
        Ok(Some(read)) => read,
        Ok(None) => return Ok(VerifyReport::without_record(Finding::NoRecord)),
        Err(error) if error.is_refusal() => {
            return Ok(VerifyReport::without_record(Finding::BadRecord { reason: error.reason() }));
        }
        Err(error) => return Err(error),
    };
    let findings = compare(&record)?;
    let is_reformatted = findings.is_empty() && bytes != record.to_json().as_bytes();
    let warnings = Vec::from_iter(is_reformatted.then_some(Warning::RecordReformatted));
    Ok(VerifyReport { record: Some(record), findings, warnings })
}

fn compare_with_files(folder: &Folder<'_>, record: &Record) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    for pinned in &record.source_artifacts {
        let source = pinned.source;
        match compare_with_file(folder, record, pinned) {
            Ok(found) => findings.extend(found),
            Err(error) if error.kind() == ErrorKind::MissingSource => {
                findings.push(Finding::Missing(source));
            }
            Err(error) if error.is_refusal() => {
                findings.push(Finding::BadSource { source, reason: error.reason() });
            }
            Err(error) => return Err(error),
        }
    }
    Ok(findings)
}

fn compare_with_file(
    folder: &Folder<'_>,
    record: &Record,
    pinned: &Artifact,
) -> Result<Vec<Finding>, Error> {
    let source = pinned.source;
    let file = folder.open_source(source)?;
    let bytes = (file.len == pinned.bytes).then(|| file.read()).transpose()?;
    let Some(bytes) = bytes.filter(|bytes| Artifact::of(source, bytes) == *pinned) else {
        return Ok(vec![Finding::Changed(source)]);
    };
    if source != Source::Receipt {
        return Ok(Vec::new());
    }
    // Only the ids are read, so that a folder migrated under laxer rules can be rolled back.
    folder.parse(source.file_name(), &bytes, |receipt| {
        let keys = record.ids().map(|(key, _)| key);
        let mut fields = Fields::loose(receipt, &keys)?;
        let [task, receipt, plan] = keys.map(|key| fields.required(key, text));
        Ok(edited_ids(record, [&task?, &receipt?, &plan?]))
    })
}

fn edited_ids(record: &Record, in_receipt: [&str; 3]) -> Vec<Finding> {
    let pairs = record.ids().into_iter().zip(in_receipt);
    let edited = pairs.filter(|((_, recorded), in_receipt)| recorded != in_receipt);
    let findings = edited.map(|((field, recorded), in_receipt)| Finding::EditedId {
        field,
        recorded: recorded.to_owned(),
        in_receipt: in_receipt.to_owned(),
    });
    findings.collect()
}
