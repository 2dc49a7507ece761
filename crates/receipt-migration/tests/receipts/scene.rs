//! A valid task folder, and short verbs for spoiling it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use receipt_migration::{Error, ErrorKind, Record, Source, assess, migrate};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const RECORD: &str = Record::FILE_NAME;
pub(crate) const STAGED: &str = ".leanctx-v4-task-receipt-migration.json.staged";
pub(crate) const LOCK: &str = ".leanctx-v4-task-receipt-migration.lock";
pub(crate) const MAX_BYTES: u64 = 16_777_216;

pub(crate) fn sample(source: Source) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/task");
    fs::read_to_string(folder.join(source.file_name())).unwrap()
}

pub(crate) fn write_task(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for source in Source::ALL {
        fs::write(folder.join(source.file_name()), sample(source)).unwrap();
    }
}

/// JSON text for `depth` arrays around `inner`.
pub(crate) fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

/// `count` entries, with commas between them.
pub(crate) fn entries(count: usize, entry: impl Fn(usize) -> String) -> String {
    (0..count).map(entry).collect::<Vec<_>>().join(",")
}

pub(crate) struct Task {
    pub(crate) root: TempDir,
    folder: PathBuf,
}

impl AsRef<Path> for Task {
    fn as_ref(&self) -> &Path {
        &self.folder
    }
}

impl Task {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("task");
        write_task(&folder);
        Self { root, folder }
    }

    pub(crate) fn migrated() -> Self {
        let task = Self::new();
        migrate(&task).unwrap();
        task
    }

    pub(crate) fn path(&self, name: impl ToString) -> PathBuf {
        self.folder.join(name.to_string())
    }

    pub(crate) fn read(&self, name: impl ToString) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: impl ToString, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub(crate) fn remove(&self, name: impl ToString) -> &Self {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    /// Makes a sparse file, so any length is cheap as long as nothing reads it.
    pub(crate) fn resize(&self, name: impl ToString, len: u64) -> &Self {
        fs::File::options().write(true).open(self.path(name)).unwrap().set_len(len).unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn replace(&self, name: impl ToString + Copy, from: &str, to: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(from), "no {from} in {text}");
        self.write(name, text.replacen(from, to, 1))
    }

    /// Resets a source, then gives each field (a dotted path) some JSON text, or removes it.
    pub(crate) fn edit(&self, source: Source, edits: &[(&str, Option<&str>)]) -> &Self {
        let mut text = sample(source);
        for (field, json) in edits {
            let mut document: Value = serde_json::from_str(&text).unwrap();
            let pointer = format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            let object = document.pointer_mut(parent).unwrap().as_object_mut().unwrap();
            match json {
                Some(_) => object.insert(key.to_owned(), "<edit>".into()),
                None => object.remove(key),
            };
            text = document.to_string().replace("\"<edit>\"", json.unwrap_or_default());
        }
        self.write(source, text)
    }

    pub(crate) fn set(&self, source: Source, field: &str, json: &str) -> &Self {
        self.edit(source, &[(field, Some(json))])
    }

    #[track_caller]
    pub(crate) fn accepted(&self) {
        assess(self).unwrap();
    }

    #[track_caller]
    pub(crate) fn refused(&self, kind: ErrorKind, source: Source) -> Error {
        let error = assess(self).map(|_| ()).unwrap_err();
        assert_eq!((error.kind(), error.path()), (kind, &*self.path(source)), "{error}");
        assert!(error.is_refusal());
        error
    }

    #[track_caller]
    pub(crate) fn refused_at(&self, source: Source, field: &str) {
        let error = self.refused(ErrorKind::InvalidField, source);
        assert_eq!(error.field(), Some(field), "{error}");
    }

    /// Every file but the lock.
    pub(crate) fn contents(&self) -> BTreeMap<String, String> {
        let names = fs::read_dir(self).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| name.into_string().unwrap()).filter(|name| name != LOCK);
        names.map(|name| (name.clone(), self.read(name))).collect()
    }
}
