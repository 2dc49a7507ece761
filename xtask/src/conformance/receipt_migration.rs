//! `folders/<name>/` holds five sources and `expected-record.json`. Each line of `verdicts.jsonl` has
//! `files` (null: absent), `accept`, and the `record` or, optionally, what a refusal `blames`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use receipt_migration::{Error, Record, Source, assess, migrate, rollback, verify};
use serde::Deserialize;

use super::{Cases, expect_eq};
use crate::files;

const LOCK: &str = ".leanctx-v4-task-receipt-migration.lock";

type Contents = BTreeMap<String, Vec<u8>>;

#[derive(Deserialize)]
struct Verdict {
    id: String,
    files: BTreeMap<String, Option<String>>,
    accept: bool,
    record: Option<String>,
    blames: Option<Blame>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Blame {
    file: String,
    field: Option<String>,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let folders = folder.join("folders");
    if folders.exists() {
        for task in files::list(&folders)? {
            cases.check("folders", &files::name(&task), || check_folder(&task));
        }
    }
    let verdicts = folder.join("verdicts.jsonl");
    if verdicts.exists() {
        let bytes = files::read(&verdicts)?;
        let lines = (1..).zip(bytes.split(|&byte| byte == b'\n'));
        for (number, line) in lines.filter(|(_, line)| !line.trim_ascii().is_empty()) {
            match serde_json::from_slice::<Verdict>(line) {
                Ok(verdict) => {
                    let group = if verdict.accept { "accepted" } else { "refused" };
                    cases.check(group, &verdict.id, || check_verdict(&verdict));
                }
                Err(error) => cases.check("unreadable", &format!("line {number}"), || bail!(error)),
            }
        }
    }
    Ok(())
}

fn check_folder(task: &Path) -> Result<()> {
    let copy = tempfile::tempdir()?;
    files::copy_tree(task, copy.path())?;
    let record = String::from_utf8(files::read(&task.join("expected-record.json"))?)?;
    check_accepted(copy.path(), &record)
}

fn check_verdict(verdict: &Verdict) -> Result<()> {
    let task = tempfile::tempdir()?;
    for (name, text) in &verdict.files {
        ensure!(files::name(Path::new(name)) == *name, "{name:?} is not a plain file name");
        if let Some(text) = text {
            fs::write(task.path().join(name), text)?;
        }
    }
    if verdict.accept {
        check_accepted(task.path(), verdict.record.as_ref().context("no expected `record`")?)
    } else {
        check_refused(task.path(), verdict.blames.as_ref())
    }
}

/// Takes a folder through its whole life, and compares all its files after each step.
fn check_accepted(task: &Path, record: &str) -> Result<()> {
    let mut expected = contents(task)?;
    expect_eq("assessed record", record, &assess(task)?.record.to_json())?;
    ensure!(!verify(task)?.is_verified(), "verified before it was migrated");
    expect_contents("assess", task, &expected)?;

    expected.insert(LOCK.to_owned(), Vec::new());
    expected.insert(Record::FILE_NAME.to_owned(), record.into());
    for again in [false, true] {
        expect_eq("already migrated", again, migrate(task)?.already_migrated)?;
        expect_contents("migrate", task, &expected)?;
    }
    let verification = verify(task)?;
    ensure!(verification.is_verified(), "not verified: {:?}", verification.findings);

    expected.remove(Record::FILE_NAME);
    expect_eq("rolled-back record", record, &rollback(task)?.to_json())?;
    expect_contents("rollback", task, &expected)
}

fn check_refused(task: &Path, blames: Option<&Blame>) -> Result<()> {
    let mut expected = contents(task)?;
    expect_refusal("assess", assess(task).err(), blames)?;
    expect_contents("assess", task, &expected)?;

    expected.insert(LOCK.to_owned(), Vec::new());
    expect_refusal("migrate", migrate(task).err(), blames)?;
    expect_contents("migrate", task, &expected)
}

fn expect_refusal(step: &str, error: Option<Error>, blames: Option<&Blame>) -> Result<()> {
    let error = error.with_context(|| format!("{step} accepted it"))?;
    ensure!(error.is_refusal(), "{step} reached no verdict: {error}");
    let blamed = Blame { file: files::name(error.path()), field: error.field().map(str::to_owned) };
    let is_source = Source::ALL.iter().any(|source| source.file_name() == blamed.file);
    ensure!(is_source, "{step} blames no source: {error}");
    blames.map_or(Ok(()), |blames| expect_eq(&error.to_string(), blames, &blamed))
}

fn contents(task: &Path) -> Result<Contents> {
    let paths = files::list(task)?.into_iter().filter(|path| !path.is_dir());
    paths.map(|path| Ok((files::name(&path), files::read(&path)?))).collect()
}

fn expect_contents(step: &str, task: &Path, expected: &Contents) -> Result<()> {
    let actual = contents(task)?;
    let mut names = expected.keys().chain(actual.keys());
    match names.find(|name| expected.get(*name) != actual.get(*name)) {
        Some(name) => bail!("after {step}, {name} is not as expected"),
        None => Ok(()),
    }
}
