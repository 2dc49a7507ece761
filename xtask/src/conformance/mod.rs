//! Runs cases that are data. Each suite reads the folder of its own name.

mod audit_pack;
mod digest;
mod event_projector;
mod proofs;
mod receipt_migration;
mod span_restore;
mod stored;
mod streams;
mod timestamps;
mod transcripts;
mod writer_log;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use crate::cases::{Cases, conclude, expect_eq};
use crate::files;

type Suite = fn(&Path, &mut Cases) -> Result<()>;

const SUITES: &[(&str, Suite)] = &[
    ("audit-pack", audit_pack::run),
    ("digest", digest::run),
    ("event-projector", event_projector::run),
    ("proofs", proofs::run),
    ("receipt-migration", receipt_migration::run),
    ("span-restore", span_restore::run),
    ("stored", stored::run),
    ("streams", streams::run),
    ("timestamps", timestamps::run),
    ("transcripts", transcripts::run),
    ("writer-log", writer_log::run),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder of cases, with one subfolder per suite [default: fixtures/]
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Run only this suite
    #[arg(long, value_name = "NAME", value_parser = SUITES.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    suite: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let corpus = args.corpus.clone().unwrap_or_else(|| files::workspace_root().join("fixtures"));
    ensure!(corpus.is_dir(), "{} is not a folder", corpus.display());
    let (mut passed, mut failed) = (0, 0);
    for (name, suite) in SUITES {
        let folder = corpus.join(name);
        let wanted = args.suite.as_ref().is_none_or(|only| only == name);
        // Our own fixtures must cover every suite; an outside corpus may have any of them.
        if !wanted || (args.corpus.is_some() && !folder.exists()) {
            continue;
        }
        let mut cases = Cases::default();
        let outcome = suite(&folder, &mut cases);
        if outcome.is_err() || cases.is_empty() {
            cases.check("unreadable", &folder.display().to_string(), || {
                outcome?;
                bail!("the folder holds no cases")
            });
        }
        cases.print(name);
        passed += cases.passed();
        failed += cases.failed();
    }
    if passed + failed == 0 {
        eprintln!("error: no cases in {}", corpus.display());
    }
    Ok(conclude(passed, failed))
}
