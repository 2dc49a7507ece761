//! Three parts, each optional:
//!
//! - `cases.json` with `workspace/`: mutations of a sealed session, and what a check then finds.
//!   Each session must also pack to its stored bytes.
//! - `packs.json`: the text of a pack, and its paths or the sort of refusal.
//! - `signatures.json`: a pack, a public key and a signature, and the verdict.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use audit_pack::{
    CreateOptions, ErrorKind, Folder, Pack, PackBytes, PublicKey, SignatureVerdict, VerifyOptions,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cases, expect_eq};
use crate::files;

#[derive(Deserialize)]
struct FolderCase {
    session_id: String,
    folder: String,
    mutations: Vec<Mutation>,
    expected: Findings,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Mutation {
    Write { path: PathBuf, text: String },
    Add { path: PathBuf, text: String },
    Append { path: PathBuf, text: String },
    Remove { path: PathBuf },
}

#[derive(Debug, PartialEq, Deserialize)]
struct Findings {
    verified: bool,
    mismatches: Vec<String>,
    missing: Vec<String>,
    unaccounted: Vec<String>,
}

#[derive(Deserialize)]
struct PackCase {
    text: String,
    expected: Reading,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Reading {
    Paths(Vec<String>),
    Invalid,
    OtherVersion,
}

#[derive(Deserialize)]
struct SignatureCase {
    pack: String,
    key: String,
    signature: String,
    expected: Verdict,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Valid,
    Malformed,
    OtherKey,
    Mismatch,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let workspace = folder.join("workspace");
    each_case(&folder.join("cases.json"), "verify", cases, |case| verify(&workspace, &case))?;
    each_case(&folder.join("packs.json"), "read", cases, |case| read(&case))?;
    each_case(&folder.join("signatures.json"), "signature", cases, |case| signature(&case))?;
    if workspace.exists() {
        for session in files::list(&workspace.join(".vtcode/sessions"))? {
            cases.check("create", &files::name(&session), || create(&workspace, &session));
        }
    }
    Ok(())
}

fn each_case<C: DeserializeOwned>(
    file: &Path,
    group: &str,
    cases: &mut Cases,
    check: impl Fn(C) -> Result<()>,
) -> Result<()> {
    if file.exists() {
        let list: Vec<BTreeMap<String, Value>> = files::read_json(file)?;
        ensure!(!list.is_empty(), "{} holds no cases", file.display());
        for (index, case) in list.into_iter().enumerate() {
            let name = format!("{index} {}", case.get("name").unwrap_or(&Value::Null));
            cases.check(group, &name, || check(serde_json::from_value(Value::from_iter(case))?));
        }
    }
    Ok(())
}

fn verify(workspace: &Path, case: &FolderCase) -> Result<()> {
    let copy = tempfile::tempdir()?;
    let session = Folder::session(copy.path(), &case.session_id);
    expect_eq("the session's folder", &case.folder, &files::name(session.path()))?;
    files::copy_tree(&workspace.join(".vtcode/sessions").join(&case.folder), session.path())?;
    case.mutations.iter().try_for_each(|mutation| mutate(session.path(), mutation))?;
    let pack = session.read_pack()?.parse()?;
    for threads in [1, 4] {
        let report = session.verify(&pack, &VerifyOptions::new().threads(threads))?;
        let unaccounted = report.unaccounted.iter().map(|it| it.path.to_str().map(str::to_owned));
        let findings = Findings {
            verified: report.is_verified(),
            mismatches: report.mismatches.iter().map(|it| it.path.as_str().to_owned()).collect(),
            missing: report.missing.iter().map(|it| it.path.as_str().to_owned()).collect(),
            unaccounted: unaccounted.collect::<Option<_>>().context("a name is not UTF-8")?,
        };
        expect_eq(&format!("on {threads} threads"), &case.expected, &findings)?;
    }
    Ok(())
}

fn mutate(session: &Path, mutation: &Mutation) -> Result<()> {
    let inside = |path: &Path| {
        let is_name = |part| matches!(part, std::path::Component::Normal(_));
        ensure!(path.components().all(is_name), "{} leaves the session", path.display());
        Ok(session.join(path))
    };
    match mutation {
        Mutation::Write { path, text } | Mutation::Add { path, text } => {
            let path = inside(path)?;
            fs::create_dir_all(path.parent().unwrap_or(session))?;
            fs::write(path, text)?;
        }
        Mutation::Append { path, text } => {
            fs::File::options().append(true).open(inside(path)?)?.write_all(text.as_bytes())?;
        }
        Mutation::Remove { path } if inside(path)?.is_dir() => fs::remove_dir_all(inside(path)?)?,
        Mutation::Remove { path } => fs::remove_file(inside(path)?)?,
    }
    Ok(())
}

/// Our pack equals the stored one, but for its time and for files that the original overlooks.
fn create(workspace: &Path, session: &Path) -> Result<()> {
    let stored = Folder::new(session).read_pack()?.parse()?;
    let folder = Folder::session(workspace, &stored.summary().session_id);
    expect_eq("the session's folder", session, folder.path())?;
    let ours = folder.create(&CreateOptions::new())?.pack;
    let text = |pack: &Pack| -> Result<String> {
        let time = format!("\"generated_at\": \"{}\"", pack.generated_at());
        Ok(str::from_utf8(pack.bytes().as_bytes())?.replacen(&time, "\"generated_at\": \"\"", 1))
    };
    let mut our_text = text(&ours)?;
    for entry in ours.entries() {
        let path = entry.path.as_str();
        if path.rsplit('/').next() == Some("audit-pack.json") && stored.entry(path).is_none() {
            let lines = format!(
                "\n    {{\n      \"path\": {},\n      \"bytes\": {},\n      \"sha256\": \"{}\"\n    }}",
                Value::from(path),
                entry.bytes,
                entry.sha256
            );
            our_text = our_text.replace(&format!("{lines},"), "").replace(&format!(",{lines}"), "");
        }
    }
    expect_eq("the pack", text(&stored)?, our_text)
}

fn read(case: &PackCase) -> Result<()> {
    let reading = match PackBytes::new(case.text.as_str()).parse() {
        Ok(pack) => {
            Reading::Paths(pack.entries().iter().map(|it| it.path.as_str().to_owned()).collect())
        }
        Err(error) if error.kind() == ErrorKind::InvalidPack => Reading::Invalid,
        Err(error) if error.kind() == ErrorKind::UnsupportedVersion => Reading::OtherVersion,
        Err(error) => return Err(error.into()),
    };
    expect_eq("the reading", &case.expected, &reading)
}

fn signature(case: &SignatureCase) -> Result<()> {
    let key = PublicKey::from_openssh(&case.key)?;
    let verdict = match key.verify(&PackBytes::new(case.pack.as_str()), &case.signature) {
        SignatureVerdict::Valid => Verdict::Valid,
        SignatureVerdict::Malformed(_) => Verdict::Malformed,
        SignatureVerdict::OtherKey(_) => Verdict::OtherKey,
        SignatureVerdict::Mismatch => Verdict::Mismatch,
        other => anyhow::bail!("unexpected verdict: {other}"),
    };
    expect_eq("the verdict", &case.expected, &verdict)
}
