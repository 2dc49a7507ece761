//! The two operations that change a folder.

use std::path::Path;

use crate::assess::assess_open;
use crate::error::{Cause, Error};
use crate::folder::Folder;
use crate::verify::{verify_against, verify_open};
use crate::{Assessment, Record, Warning};

/// A folder that has its record, on disk.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Migration {
    /// The record.
    pub record: Record,
    /// Whether the same record was there before.
    pub already_migrated: bool,
    /// Oddities that do not change the verdict.
    pub warnings: Vec<Warning>,
}

/// Assesses a task folder under its lock, and writes its record unless that is already there.
///
/// The sources are never changed. After a crash there is a whole record or none, and calling this
/// again finishes the job.
///
/// ```
/// # use receipt_migration::{Source, migrate, rollback, verify};
/// # let folder = tempfile::tempdir()?;
/// # for name in Source::ALL.map(Source::file_name) {
/// #     std::fs::copy(format!("examples/task/{name}"), folder.path().join(name))?;
/// # }
/// assert!(!migrate(&folder)?.already_migrated);
/// assert!(verify(&folder)?.is_verified());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Those of [`assess`](crate::assess); a record that differs in any byte, which is left alone; a
/// lock that stays taken for five seconds; a failed write or sync.
pub fn migrate(folder: impl AsRef<Path>) -> Result<Migration, Error> {
    migrate_open(&Folder::open(folder.as_ref())?)
}

pub(crate) fn migrate_open(folder: &Folder<'_>) -> Result<Migration, Error> {
    let lock = folder.lock()?;
    let Assessment { record, warnings, .. } = assess_open(folder)?;
    let existing = verify_against(folder, &record)?;
    let already_migrated = existing.has_record();
    if already_migrated {
        existing.require_match(folder)?;
        if existing.warnings.contains(&Warning::RecordReformatted) {
            return Err(folder.error(Record::FILE_NAME, Cause::RecordReformatted));
        }
    }
    lock.clear_staged()?;
    if !already_migrated {
        lock.publish_record(&record.to_json())?;
    }
    // Also when the record was there: the run that linked it may have died before this step.
    lock.sync()?;
    Ok(Migration { record, already_migrated, warnings })
}

/// Removes a folder's record under its lock, provided that [`verify`](crate::verify) holds, and
/// returns it. The sources and the lock file stay.
///
/// ```
/// # use receipt_migration::{Source, migrate, rollback, verify};
/// # let folder = tempfile::tempdir()?;
/// # for name in Source::ALL.map(Source::file_name) {
/// #     std::fs::copy(format!("examples/task/{name}"), folder.path().join(name))?;
/// # }
/// let migration = migrate(&folder)?;
/// assert_eq!(rollback(&folder)?, migration.record);
/// assert!(!verify(&folder)?.has_record());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// There is no record; the folder no longer matches it, in which case it stays as evidence of the
/// change; the lock stays taken for five seconds; a failed read, removal or sync.
pub fn rollback(folder: impl AsRef<Path>) -> Result<Record, Error> {
    rollback_open(&Folder::open(folder.as_ref())?)
}

pub(crate) fn rollback_open(folder: &Folder<'_>) -> Result<Record, Error> {
    let lock = folder.lock()?;
    let verification = verify_open(folder)?;
    if !verification.has_record() {
        // The run that removed it may have died before making that durable.
        lock.sync()?;
    }
    let record = verification.require_match(folder)?.clone();
    lock.clear_staged()?;
    lock.remove_record()?;
    lock.sync()?;
    Ok(record)
}
