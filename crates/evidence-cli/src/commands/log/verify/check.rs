//! Holds a log's chains against what the caller trusts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use writer_log::{
    ChainId, Checkpoint, CheckpointNote, ErrorKind, Log, NoteVerifier, Origin, VerifyOptions,
};

use super::verdict::{ChainVerdict, Verdict};
use crate::commands::log::chains::{Listing, Selection};
use crate::commands::log::judge;
use crate::{keys, notes};

/// What an OpenSSH key is called until it gets the name of a chain.
const NAMELESS: &str = "(nameless)";

pub(super) struct Anchors<'a> {
    prefix: &'a str,
    kept: BTreeMap<ChainId, Vec<(&'a Path, CheckpointNote)>>,
    /// Those that are of no chain that this log could have.
    foreign: Vec<(&'a Path, CheckpointNote)>,
    key: Option<NoteVerifier>,
}

impl<'a> Anchors<'a> {
    pub(super) fn read(prefix: &'a str, since: &'a [PathBuf], key: Option<&Path>) -> Result<Self> {
        // A prefix that cannot be used is a slip of the caller's, and no finding about the log.
        Origin::for_chain(prefix, &ChainId::new("", "")?)?;
        let key = key.map(|path| keys::read_verifier(path, &NAMELESS.parse()?)).transpose()?;
        let mut anchors = Self { prefix, kept: BTreeMap::new(), foreign: Vec::new(), key };
        for path in since {
            let note = notes::read_checkpoint(path)?;
            match note.unverified().origin().chain(prefix) {
                Some(chain) => anchors.kept.entry(chain).or_default().push((path, note)),
                None => anchors.foreign.push((path, note)),
            }
        }
        Ok(anchors)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.foreign.is_empty() && self.key.is_none()
    }

    fn verifier(&self, origin: &Origin) -> Result<Option<NoteVerifier>> {
        Ok(match &self.key {
            Some(key) if key.name() == NAMELESS => {
                Some(NoteVerifier::new(origin.as_str(), key.public_key())?)
            }
            key => key.clone(),
        })
    }

    /// The checkpoints that the chain must extend, each with its source. One that the key did not sign is a finding.
    fn of_chain(
        &self,
        log: &mut Log,
        chain: &ChainId,
        findings: &mut Vec<String>,
    ) -> Result<Vec<(String, Checkpoint)>> {
        const STORED: &str = "the latest stored checkpoint";
        let origin = Origin::for_chain(self.prefix, chain)?;
        let verifier = self.verifier(&origin)?;
        let mut trusted = Vec::new();
        for (path, note) in self.kept.get(chain).into_iter().flatten() {
            match verifier.iter().try_for_each(|key| note.open(key, &origin).map(drop)) {
                Ok(()) => trusted.push((format!("{path:?}"), note.unverified().clone())),
                Err(cause) => findings.push(format!("{path:?}: {cause}")),
            }
        }
        // Without a key, what the log says about itself is worth nothing.
        let Some(verifier) = verifier else { return Ok(trusted) };
        let stored = log.last_checkpoint(chain).transpose();
        let is_given = self.kept.contains_key(chain);
        match stored.map(|note| note?.open(&verifier, &origin)) {
            Some(Ok(opened)) => trusted.push((STORED.to_owned(), opened.checkpoint().clone())),
            None if is_given => {}
            None => findings
                .push("it has no checkpoint, so the key has signed nothing of it".to_owned()),
            Some(Err(cause)) => match cause.kind() {
                ErrorKind::UnknownKey | ErrorKind::WrongOrigin if is_given => {}
                ErrorKind::UnknownKey
                | ErrorKind::WrongOrigin
                | ErrorKind::BadSignature
                | ErrorKind::Damaged => {
                    findings.push(format!("{STORED}: {cause}"));
                }
                _ => return Err(cause.into()),
            },
        }
        Ok(trusted)
    }
}

pub(super) fn log(log: &mut Log, selection: &Selection, anchors: &Anchors<'_>) -> Result<Verdict> {
    if anchors.is_empty() && selection.is_everything() {
        let report = log.verify_all(&VerifyOptions::new()).map_err(judge)?;
        let findings = report.malformed_names.iter().map(ToString::to_string).collect();
        let chains = report.chains.into_iter().map(|found| ChainVerdict::new(found, &[])).collect();
        return Ok(Verdict { chains, findings, is_keyed: false });
    }
    let listing = select(log, selection, anchors)?;
    let mut findings: Vec<_> = listing.malformed_names.iter().map(ToString::to_string).collect();
    findings.extend(anchors.foreign.iter().map(|(path, note)| {
        let (origin, prefix) = (note.unverified().origin(), anchors.prefix);
        format!("{path:?} is of {origin}, which is not {prefix}/STREAM/WRITER; is --prefix right?")
    }));
    if listing.chains.is_empty() && anchors.key.is_some() {
        findings.push("the log has no chains, so the key has signed nothing of it".to_owned());
    }
    // The search for hidden rows reads the whole index. For many chains, the listing has done that once.
    let options = VerifyOptions::new().check_storage(listing.chains.len() == 1);
    let chains =
        listing.chains.iter().map(|(chain, &rows)| one(log, chain, rows, anchors, &options));
    Ok(Verdict {
        chains: chains.collect::<Result<_>>()?,
        findings,
        is_keyed: anchors.key.is_some(),
    })
}

/// The chains to check, among them those that a checkpoint names and the log has lost.
fn select(log: &mut Log, selection: &Selection, anchors: &Anchors<'_>) -> Result<Listing> {
    let mut listing = match selection.named(log) {
        Some(chain) => Listing { chains: [(chain, 0)].into(), malformed_names: Vec::new() },
        None => Listing::of(log)?,
    };
    for chain in anchors.kept.keys() {
        ensure!(
            selection.matches(chain),
            "a checkpoint is of {chain}, which --stream or --writer leaves out"
        );
        listing.chains.entry(chain.clone()).or_default();
    }
    selection.narrow(listing)
}

fn one(
    log: &mut Log,
    chain: &ChainId,
    rows_listed: u64,
    anchors: &Anchors<'_>,
    options: &VerifyOptions,
) -> Result<ChainVerdict> {
    let mut findings = Vec::new();
    // Checkpoints come first: the chain can only have grown by the time that it is read.
    let trusted = anchors.of_chain(log, chain, &mut findings)?;
    let checkpoints: Vec<_> = trusted.iter().map(|(_, checkpoint)| checkpoint.clone()).collect();
    let report = match checkpoints[..] {
        [] => log.verify(chain, options),
        _ => log.verify_against(chain, anchors.prefix, &checkpoints, options),
    };
    let report = report.map_err(judge)?;
    if report.fault.is_none() && report.entries < rows_listed {
        findings
            .push(format!("it has {rows_listed} rows, and only {} can be read", report.entries));
    }
    let mut verdict = ChainVerdict::new(report, &trusted);
    verdict.findings.append(&mut findings);
    Ok(verdict)
}
