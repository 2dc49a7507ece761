//! `expected.json` lists stamps, each with a digest, the one trusted root, and OpenSSL's verdict.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use evidence_timestamp::{Fault, Imprint, Roots, Stamp};
use serde::Deserialize;

use super::{Cases, expect_eq};
use crate::files;

#[derive(Deserialize)]
struct Case {
    file: PathBuf,
    hash: Hash,
    digest: String,
    root: PathBuf,
    /// A certificate that earns no trust, for a stamp that has none of its own.
    signer: Option<PathBuf>,
    valid: bool,
    why: Option<String>,
    /// The name of the `Fault`, where the case pins one.
    fault: Option<String>,
    time: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let list: Vec<Case> = files::read_json(&folder.join("expected.json"))?;
    for (index, case) in list.iter().enumerate() {
        let group = if case.valid { "accepted" } else { "refused" };
        cases.check(group, &format!("{index} {}", case.file.display()), || check(folder, case));
    }
    Ok(())
}

fn check(folder: &Path, case: &Case) -> Result<()> {
    let pems = [&case.root].into_iter().chain(&case.signer).map(|it| files::read(&folder.join(it)));
    let roots = Roots::from_pem(pems.collect::<Result<Vec<_>>>()?.join(&b'\n'))?;
    let imprint = match case.hash {
        Hash::Sha256 => Imprint::Sha256(case.digest.parse()?),
        Hash::Sha384 => Imprint::Sha384(from_hex(&case.digest)?),
        Hash::Sha512 => Imprint::Sha512(from_hex(&case.digest)?),
    };
    let stamp = Stamp::from_der(files::read(&folder.join(&case.file))?);
    match stamp.and_then(|stamp| stamp.verify(imprint, &roots)) {
        Ok(time) if case.valid => expect_eq("the time", case.time.clone(), Some(time.to_string())),
        Ok(_) => bail!("it passed, and must fail: {}", case.why.as_deref().unwrap_or_default()),
        Err(fault) if case.valid => Err(fault.into()),
        Err(fault) => check_reason(&fault, case),
    }
}

fn check_reason(fault: &Fault, case: &Case) -> Result<()> {
    let is_expected = case.fault.as_ref().is_none_or(|name| format!("{fault:?}").starts_with(name));
    ensure!(is_expected, "it failed for another reason than {:?}: {fault}", case.fault);
    Ok(())
}

fn from_hex<const N: usize>(text: &str) -> Result<[u8; N]> {
    let byte = |pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?);
    let bytes = text.as_bytes().chunks(2).map(byte).collect::<Result<Vec<_>>>()?;
    bytes.try_into().ok().context("the digest has the wrong length")
}
